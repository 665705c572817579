//! Tests secrets that a page displays.

use proptest::{prelude::*, test_runner::RngSeed};
use tabtrace_schema::{PrivacyRules, REDACTED};

use super::*;

const KEY: &str = "7be41c09d2f85a36c1e7b0a94d62f358";
const SHA: &str = "9fceb02d0ae598e95dc970b74767f19372d61af8";

/// Asserts that exactly the text between « and » is found.
#[track_caller]
fn check(cases: &[&str]) {
    let mut wrong = Vec::new();
    for case in cases {
        let case = case.replace("$KEY", KEY).replace("$SHA", SHA);
        let expected: Vec<&str> = case.split(['«', '»']).skip(1).step_by(2).collect();
        let text = case.replace(['«', '»'], "");
        let found: Vec<&str> = captions::find(&text).into_iter().map(|range| &text[range]).collect();
        if found != expected {
            wrong.push(format!("{case:?} gave {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Builds a passage, with `|` for a block, `/` for a row, `;` for a cell, `#` for a header cell and `~` for a boundary
/// between nodes.
fn marked(text: &str) -> String {
    let mark = |c| "|/;#~".find(c).and_then(|index| char::from_u32(0xfdd0 + index as u32)).unwrap_or(c);
    text.replace("$KEY", KEY).replace("$SHA", SHA).chars().map(mark).collect()
}

fn masks(known: &KnownSecrets, text: &str) -> Vec<String> {
    let (text, rules) = (marked(text), PrivacyRules::default());
    let passage = Passage::new(&text);
    let reading = passage.read(&|text| Redactor { known, rules: &rules }.text(text), &passage.announced(), |_| true);
    reading
        .masks
        .iter()
        .map(|mask| format!("{}«{}»{}", mask.before, mask.text, mask.after).replace('\u{fdd0}', "|"))
        .collect()
}

#[test]
fn a_value_is_secret_by_its_caption() {
    check(&[
        "Client secret\n«$KEY»\nCopy",
        "Client secret: «$KEY» Copy",
        "API key «$KEY»",
        "Signing key\nUse it to verify what we send you.\n«$KEY»",
        "Secret access key (shown once)\n«wJalr3XUtnFEMI/K7MDENG+bPxRfi9YQz»",
        "Your new password for Backups is:\n«x7Kd 92mQ pLwA c8Rt Hq2v ZZ0p»",
        "App password\n«qwzt kdjf pxmv bnrt»",
        "The temporary password is «Quince4jam!». Change it soon.",
        "Password has been reset to «hunter22»",
        "Ihr neues Passwort lautet: «MangoTree4278»",
        "Your verification code is «846291».",
        "Console password\n«aB3{x9]Qz»",
        "Password\n«k7=Rp2!vLm»",
        "PIN code: «560001»",
        "PIN\n«7391»",
        "Setup key: «JBSW Y3DP EHPK 3PXP»",
        "Webhook token\n«3f2b8c1e-9d4a-4e6b-a1c7-5e8f0d2b7a94»",
    ]);
}

#[test]
fn a_value_is_secret_by_a_sentence_that_hands_it_out() {
    check(&[
        "Your new token has been generated. Copy it now as it will not be shown again.\n«$SHA»\nManage Access Tokens",
        "Copy your new API token now. You will not see it again.\n«Tz7HarborKm42Nimbus9XwRp3Sienna6»\nCopy",
        "«$KEY»\nCopy\nMake sure to save this key: you won’t see it again.",
        "Copy your credentials now.\nClient ID\n$SHA\nClient secret\n«$KEY»",
        "Recovery codes\nEach can be used once.\n«4f9a1-07bc3»\n«9d2e7-b81c5» «a0c44-1f9e2»\nDownload",
        "Save your backup codes\n1. «4821 9930»\n2. «7710 2458»",
    ]);
}

#[test]
fn what_only_stands_near_a_secrets_name_stays() {
    check(&[
        "Token name\nci-deploy-2024",
        "Access Tokens\nOAuth2Apps1",
        "Token ID: $KEY",
        "Public key\n$KEY",
        "Idempotency key: $KEY",
        "Fix the generated token\ncommit\n$SHA",
        "Your new token has been generated.\nFingerprint: $KEY",
        "Password changed by: admin2024x",
        "Password reset requested for: user123abc",
        "Change password\nuser123abc",
        "Password policy: 12-character",
        "Password\nv1.25.0-dev3",
        "Token: HS256",
        "The secret is base64 encoded",
        "Password: argon2id",
        "Delivery address\n12 MG Road\nPIN code: 560001",
        "Primary key\n3f2b8c1e-9d4a-4e6b-a1c7-5e8f0d2b7a94",
        "Max token: 4096",
        "Error code: 50312",
        "API key\nsk-****a1b2c3",
        "Password: ada@example.test",
        "Secret\n2026-01-15T10:00:00Z",
        "Token\nthat will only work",
        "Request $KEY failed with an invalid token",
        "Generate new token\n$SHA",
    ]);
}

#[test]
fn a_column_or_a_neighbouring_node_names_a_secret() {
    let table = "/#Name#Commit#API key/;web;$SHA;|$KEY|Copy|/";
    for text in [
        table,
        "/#Name#Value/;DB_PASSWORD;$KEY/",
        "|API key~$KEY|",
        "|Client secret|7be41c09d2f85a36~c1e7b0a94d62f358|",
    ] {
        assert!(Passage::new(&marked(text)).announced().contains(&KEY.into()), "{text}");
    }
    assert_eq!(masks(&KnownSecrets::default(), "/#Key#Value/;cluster;$KEY/"), [""; 0]);
    assert_eq!(masks(&KnownSecrets::default(), table), [format!("«{KEY}»")]);
}

#[test]
fn pictures_mask_what_the_redactor_replaces_and_a_short_value_only_in_its_place() {
    let mut known = KnownSecrets::default();
    known.learn("password", SecretKind::Password, "MangoTree4278", None);
    known.learn("pin", SecretKind::Code, "7391", None);
    known.learn("key", SecretKind::Password, "QuartzTundra2468\nAmberMeadow3579", None);
    let key = "ghp_MangoTree4278WalnutPond8532CedarHarb".replace("Mango", "Lemon");
    let log = format!("|{}login with MangoTree4278\n|", "connecting to the server\n".repeat(400));
    for (text, expected) in [
        ("|Made|Hello Mango~Tree4278!|Total 7391|", vec!["«MangoTree4278»".to_owned()]),
        (&log, vec!["«MangoTree4278»".into()]),
        ("|Then AmberMeadow3579|", vec!["«AmberMeadow3579»".into()]),
        ("|Your PIN is now 7391|", vec![" PIN is now «7391»|".into()]),
        (&format!("|Label~{key}|"), vec![format!("«{key}»")]),
        ("|Open ?access_token=f00dfeed42&page=2|", vec!["«f00dfeed42»".into()]),
        ("|Nothing here|[REDACTED]|$SHA|", vec![]),
    ] {
        assert_eq!(masks(&known, text), expected, "{text}");
    }
}

#[test]
fn a_short_password_in_a_long_log_and_a_key_on_many_lines_are_masked() {
    let mut known = KnownSecrets::default();
    known.learn("password", SecretKind::Password, "hunter2", None);
    let log = format!("|{}as hunter2\nnext|", "connecting to the server\n".repeat(400));
    assert_eq!(masks(&known, &log), ["as «hunter2»"]);

    let lines: Vec<String> = (0..90)
        .map(|line| format!("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8c{line:02}"))
        .collect();
    let masks = masks(&known, &format!("|-----BEGIN PRIVATE KEY-----|{}|-----END PRIVATE KEY-----|", lines.join("|")));
    assert!(lines.iter().all(|line| masks.contains(&format!("«{line}»"))), "{masks:#?}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_replaced_character_is_in_a_range(parts in prop::collection::vec(("[a-cé ]{1,6}", "[X-Zß]{1,6}"), 1..5)) {
        let original: String = parts.iter().flat_map(|(kept, secret)| [kept.as_str(), secret]).collect();
        let clean: String = parts.iter().flat_map(|(kept, _)| [kept, REDACTED]).collect();
        let covered: String = replaced_ranges(&original, &clean).into_iter().map(|range| &original[range]).collect();
        prop_assert_eq!(covered, parts.iter().map(|(_, secret)| secret.as_str()).collect::<String>());
    }

    #[test]
    fn any_text_can_be_read(text in "([|/;#~ :\né.-]|token|is|[$]KEY|x7Kd|[0-9]{3}){0,40}") {
        let plain = marked(&text).replace('\u{fdd4}', "");
        for mask in masks(&KnownSecrets::default(), &text) {
            prop_assert!(plain.contains(mask.split(['«', '»']).nth(1).unwrap()), "{mask}");
        }
    }
}
