//! What the name of a field or a parameter says about its value.

use super::Kind;

/// Found anywhere in a name, with case and separators left out.
const PHRASES: &[(Kind, &[&str])] = &[
    (Kind::Cvc, &["securitycode", "cardcode", "cardverification", "prüfnummer", "prüfziffer", "cryptogramme"]),
    (Kind::Card, &["cardnumber", "cardnum", "ccnum", "kartennummer", "numérodecarte", "númerodetarjeta", "卡号"]),
    (Kind::Card, &["númerodelatarjeta", "númerodocartão", "номеркарты", "カード番号"]),
    (Kind::Code, &["onetimecode", "onetimepass", "verificationcode", "verifycode", "confirmationcode", "authcode"]),
    (Kind::Code, &["authenticationcode", "authenticator", "smscode", "logincode", "signincode", "accesscode"]),
    (
        Kind::Code,
        &["recoverycode", "backupcode", "digitcode", "twofactor", "2fa", "codewesent", "验证码", "認証コード"],
    ),
    (Kind::Code, &["bestätigungscode", "códigodeverificación", "codedevérification"]),
    (Kind::Password, &["password", "passwd", "passphrase", "passcode", "passwort", "kennwort", "contraseña"]),
    (
        Kind::Password,
        &["motdepasse", "wachtwoord", "lösenord", "hasło", "пароль", "密码", "密碼", "パスワード", "비밀번호"],
    ),
    (Kind::Password, &["apikey", "privatekey", "secretkey", "accesskey", "accesstoken", "authtoken", "userpass"]),
    (Kind::Password, &["seedphrase", "recoveryphrase", "securityanswer", "socialsecurity"]),
];

/// Too short to be looked for inside other words.
const WORDS: &[(Kind, &[&str])] = &[
    (Kind::Cvc, &["cvc", "cvv", "csc", "cvn", "ccv"]),
    (Kind::Card, &["cardno", "ccno"]),
    (Kind::Code, &["otp", "totp", "mfa", "pin"]),
    (Kind::Password, &["pwd", "pw", "secret", "token", "senha", "ssn"]),
];

/// Beside "card", these name something other than its number.
const CARD_DETAILS: &[&str] =
    &["name", "holder", "type", "brand", "exp", "expiry", "expiration", "month", "year", "zip", "address"];

/// Words that make a parameter, a header or a JSON key a credential, though nobody types one.
const CREDENTIAL_WORDS: &[&str] = &[
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "csrf",
    "xsrf",
    "jwt",
    "sig",
    "sid",
    "signature",
    "hmac",
    "assertion",
    "verifier",
];
const CREDENTIAL_ENDINGS: &[&str] =
    &["token", "secret", "session", "sessionid", "sessid", "sessionkey", "samlresponse", "subscriptionkey"];

/// The lower-case words of a label or an identifier: `cardNo_2` has `card`, `no` and `2`.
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
            words.last_mut().into_iter().for_each(|word| word.extend(c.to_lowercase()));
        }
        previous = c;
    }
    words
}

pub fn has_word(words: &[String], any_of: &[&str]) -> bool {
    words.iter().any(|word| any_of.contains(&word.as_str()))
}

/// The kind of secret that a field with this name, id or label asks for.
pub fn secret_kind(name: &str) -> Option<Kind> {
    let words = words(name);
    let joined = words.concat();
    // A phrase starts where a word does, or `item2fast` would be a second factor. Scripts without spaces are one word.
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
        return Some(Kind::Card);
    }
    matches!(letters, "pass" | "newpass" | "oldpass" | "confirmpass" | "loginpass").then_some(Kind::Password)
}

/// Whether a parameter, header or JSON key of this name, with this value, carries a credential.
pub fn is_credential(name: &str, value: &str) -> bool {
    let words = words(name);
    let joined = words.concat();
    let ambiguous_from = match joined.as_str() {
        // `code=DE`, `state=Texas` and `key=price` are ordinary; their namesakes in a sign-in flow are longer.
        "code" => Some(6),
        "key" | "state" | "nonce" | "ticket" | "hash" => Some(16),
        _ => None,
    };
    match ambiguous_from {
        Some(length) => value.len() >= length && !value.contains([' ', '+']),
        None => {
            secret_kind(name).is_some()
                || has_word(&words, CREDENTIAL_WORDS)
                || CREDENTIAL_ENDINGS.iter().any(|ending| joined.ends_with(ending))
        }
    }
}
