//! The words that mark a field's name, id or label as asking for a secret. Parameter names, headers and captions are
//! checked against the same lists.

use super::{SecretKind, parameter_names::Sensitivity};

/// Phrases that match anywhere in a name, ignoring case, accents and separators. Write them in that form.
const PHRASES: &[(SecretKind, &[&str])] = &[
    (SecretKind::Cvc, &["securitycode", "cardcode", "cardverification", "prufnummer", "prufziffer", "cryptogramme"]),
    (SecretKind::Cvc, &["cv2", "securitynumber", "sicherheitscode", "sicherheitsnummer", "beveiligingscode", "安全码"]),
    (
        SecretKind::Cvc,
        &["codigodeseguridad", "codigodeseguranca", "codedesecurite", "codicedisicurezza", "セキュリティコード"],
    ),
    (SecretKind::Card, &["cardnumber", "cardnum", "ccnum", "kartennummer", "numerodecarte", "numerodetarjeta", "卡号"]),
    (SecretKind::Card, &["numerodelatarjeta", "numerodocartao", "номеркарты", "カード番号"]),
    (
        SecretKind::Code,
        &["onetimecode", "onetimepass", "verificationcode", "verifycode", "confirmationcode", "authcode"],
    ),
    (SecretKind::Code, &["authenticationcode", "authenticator", "smscode", "logincode", "signincode", "accesscode"]),
    (
        SecretKind::Code,
        &["recoverycode", "backupcode", "digitcode", "twofactor", "2fa", "codewesent", "验证码", "認証コード"],
    ),
    (SecretKind::Code, &["bestatigungscode", "codigodeverificacion", "codedeverification"]),
    (SecretKind::Code, &["activationcode", "resetcode", "unlockcode", "pairingcode", "pinpad"]),
    (SecretKind::Password, &["password", "passwd", "passphrase", "passcode", "passwort", "kennwort", "contrasena"]),
    (
        SecretKind::Password,
        &["motdepasse", "wachtwoord", "losenord", "hasło", "пароль", "密码", "密碼", "パスワード", "비밀번호"],
    ),
    (SecretKind::Password, &["apikey", "privatekey", "secretkey", "accesskey", "accesstoken", "authtoken", "userpass"]),
    (
        SecretKind::Password,
        &["seedphrase", "recoveryphrase", "securityanswer", "socialsecurity", "memorableword", "memorableinfo"],
    ),
];

/// Words that are too short to match inside other words, and so match only as whole words.
const WORDS: &[(SecretKind, &[&str])] = &[
    (SecretKind::Cvc, &["cvc", "cvv", "csc", "cvn", "ccv"]),
    (SecretKind::Card, &["cardno", "ccno"]),
    (SecretKind::Code, &["otp", "totp", "mfa", "pin"]),
    (SecretKind::Password, &["pwd", "pw", "secret", "token", "senha", "ssn"]),
];

/// Next to "card", these words name something other than the card's number.
pub const CARD_DETAILS: &[&str] =
    &["name", "holder", "type", "brand", "exp", "expiry", "expiration", "month", "year", "zip", "address"];

/// Splits a label or an identifier into lower-case words: `cardNo_2` gives `card`, `no` and `2`.
pub fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut previous = ' ';
    for c in name.chars() {
        let breaks = !previous.is_alphanumeric()
            || (previous.is_lowercase() && c.is_uppercase())
            || previous.is_numeric() != c.is_numeric();
        if c.is_alphanumeric() {
            if breaks {
                words.push(String::new());
            }
            if let Some(word) = words.last_mut() {
                word.extend(c.to_lowercase());
            }
        }
        previous = c;
    }
    words
}

pub fn has_word(words: &[String], any_of: &[&str]) -> bool {
    words.iter().any(|word| any_of.contains(&word.as_str()))
}

fn without_accent(c: char) -> char {
    match c {
        'á' | 'ã' | 'ä' => 'a',
        'ç' => 'c',
        'é' => 'e',
        'ñ' => 'n',
        'ó' | 'ö' => 'o',
        'ú' | 'ü' => 'u',
        _ => c,
    }
}

/// Returns the kind of secret that a field with this name, id or label asks for.
pub fn secret_kind(name: &str) -> Option<SecretKind> {
    let words = words(name);
    let joined: String = words.iter().flat_map(|word| word.chars()).map(without_accent).collect();
    // A short phrase must equal two adjacent words, or `item2fast` would match "2fa". A longer one may match anywhere,
    // which also covers languages that are written without spaces.
    let has_phrase = |phrase: &&str| {
        if phrase.len() > 5 { joined.contains(phrase) } else { words.windows(2).any(|pair| pair.concat() == *phrase) }
    };
    let by_phrase = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(has_phrase));
    let by_word = || WORDS.iter().find(|(_, any_of)| has_word(&words, any_of));
    if let Some((kind, _)) = by_phrase.or_else(by_word) {
        return Some(*kind);
    }
    let letters = joined.trim_end_matches(char::is_numeric);
    let names_a_card = ["creditcard", "debitcard"].iter().any(|card| joined.contains(card))
        || words.windows(2).any(|pair| matches!(pair[0].as_str(), "card" | "cc") && pair[1] == "no")
        || matches!(letters, "card" | "cc" | "pan");
    if names_a_card && !has_word(&words, CARD_DETAILS) {
        return Some(SecretKind::Card);
    }
    matches!(letters, "pass" | "newpass" | "oldpass" | "confirmpass" | "loginpass").then_some(SecretKind::Password)
}

/// Whether the name is only `card`, `cc` or `pan`. These can also mean a kanban card, an email's copy and panning.
pub fn is_bare_card_name(name: &str) -> bool {
    matches!(words(name).concat().trim_end_matches(char::is_numeric), "card" | "cc" | "pan")
}

/// Whether a parameter, header or JSON key with this name and value carries a credential.
pub fn is_credential(name: &str, value: &str) -> bool {
    Sensitivity::of(name).is_secret_value(value)
}
