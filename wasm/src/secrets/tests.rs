use base64::prelude::*;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use tabtrace_schema::{PrivacyRules, REDACTED};
use url::form_urlencoded::byte_serialize;

use super::*;

const LATER: i64 = 60_000;

/// Each value is typed into a field of its own, key by key, from the moment 0.
fn typed(values: &[&str]) -> Known {
    let mut known = Known::default();
    for (field, value) in values.iter().enumerate() {
        for (at, c) in value.char_indices() {
            known.learn(&field.to_string(), Kind::Password, &value[..at + c.len_utf8()], Some(at as i64));
        }
    }
    known
}

fn rules() -> PrivacyRules {
    serde_json::from_value(json!({ "secret_sites": ["bank.test"], "excluded_sites": ["clinic.test"] })).unwrap()
}

fn text(known: &Known, text: &str) -> String {
    Redactor { known, rules: &rules() }.text(text)
}

fn url(known: &Known, url: &str, ts: i64) -> String {
    Redactor { known, rules: &rules() }.url(url, ts)
}

/// In each case, what stands between « and » must go and the rest must stay.
#[track_caller]
fn check(cases: &[&str], scrub: impl Fn(&str) -> String) {
    for case in cases {
        let expected: String =
            case.split(['«', '»']).enumerate().map(|(i, s)| if i % 2 == 1 { REDACTED } else { s }).collect();
        let clean = scrub(&case.replace(['«', '»'], ""));
        assert_eq!(clean, expected);
        assert_eq!(scrub(&clean), expected, "a second pass changes nothing");
    }
}

#[test]
fn fields_are_classified_by_type_autocomplete_name_label_and_shape() {
    use Kind::*;
    let cases = [
        (json!({ "type": "PASSWORD" }), Some(Password)),
        (json!({ "type": "text", "was_password": true }), Some(Password)),
        (json!({ "type": "text", "masked": true }), Some(Password)),
        (json!({ "type": "password", "autocomplete": "username" }), Some(Password)),
        (json!({ "autocomplete": "section-a billing CC-Number" }), Some(Card)),
        (json!({ "type": "tel", "autocomplete": "one-time-code" }), Some(Code)),
        (json!({ "identifiers": ["user[newPassword2]"] }), Some(Password)),
        (json!({ "identifiers": ["pass"] }), Some(Password)),
        (json!({ "identifiers": ["cvv2"] }), Some(Cvc)),
        (json!({ "identifiers": ["card_no"] }), Some(Card)),
        (json!({ "labels": ["Credit card"] }), Some(Card)),
        (json!({ "labels": ["Security code (3 digits)"] }), Some(Cvc)),
        (json!({ "labels": ["Enter the 6-digit code"] }), Some(Code)),
        (json!({ "labels": ["2FA"] }), Some(Code)),
        (json!({ "labels": ["Mot de passe"] }), Some(Password)),
        (json!({ "labels": ["请输入密码"] }), Some(Password)),
        (json!({ "identifiers": ["code"], "value": "4819" }), Some(Code)),
        (json!({ "max_length": 1, "row": ["4", "", "", "", "", ""] }), Some(Code)),
        (json!({ "value": "4242 4242 4242 4242" }), Some(Card)),
        (json!({ "labels": ["Nickname"], "listed": true }), Some(Listed)),
        (json!({ "value": "4242 4242 4242 4241" }), None),
        (json!({ "type": "search", "labels": ["Find a password"] }), None),
        (json!({ "labels": ["Search API keys"] }), None),
        (json!({ "type": "email", "labels": ["E-mail for the password reset"] }), None),
        (json!({ "labels": ["Name on credit card"] }), None),
        (json!({ "labels": ["Passenger"], "identifiers": ["passport", "shipping", "item2fast"] }), None),
        (json!({ "labels": ["Boarding pass", "Secretary", "Card title"] }), None),
        (json!({ "labels": ["ZIP code"], "value": "90210" }), None),
        (json!({ "labels": ["PIN code"], "autocomplete": "postal-code" }), None),
        (json!({ "identifiers": ["code"], "value": "SUMMER" }), None),
    ];
    for (facts, kind) in cases {
        assert_eq!(serde_json::from_value::<Field>(facts.clone()).unwrap().secret_kind(), kind, "{facts}");
    }
}

#[test]
fn addresses_lose_their_credentials_and_nothing_else() {
    let cases = [
        "https://a.test/cb?code=«4/0AX4XfW»&state=«af0ifjsldkj3n4k5j6»&lang=en",
        "https://a.test/?jwt=«abc»&api_key=«k»&X-Amz-Signature=«1f»&csrfmiddlewaretoken=«x»",
        "https://a.test/?data=«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl»",
        "https://a.test/?t=«9f86d081884c7d659a2feaa0c55ad015»",
        "https://a.test/#access_token=«ya29»&expires_in=3600",
        "https://a.test/#/reset/«Zx81kQp0aLm3»?step=2",
        "https://a.test/reset/MQ/«cx3k1a-9f86d081884c7d659a2feaa0c55ad015»/",
        "https://a.test/invite/«123e4567-e89b-12d3-a456-426614174000»",
        "https://a.test/cart;jsessionid=«A1B2»?x=1",
        "https://a.test/login?next=%2Fdone%3Ftoken%3D«abc»%26tab%3D2",
        "https://a.test/login?next=/done?token=«abc»",
        "https://«me:hunter2»@a.test/",
        "/relative?password=«x»",
        "https://bank.test/«accounts/4471?x=1»",
        "«https://www.clinic.test/results»",
        "https://a.test/out?to=«https%3A%2F%2Fclinic.test%2Fx»",
        "https://a.test/search?q=electric+kettle&sort=price&page=2&code=DE&state=Texas&key=name&token=",
        "https://a.test/search?q=1Z999AA10123456784ABCDEFG",
        "https://a.test/p/iphone-15-pro-max-256gb?variant=iphone-15-pro-max-256gb-blue#reviews",
        "https://a.test/commit/9f86d081884c7d659a2feaa0c55ad0159f86d081",
        "https://a.test/orders?id=123e4567-e89b-12d3-a456-426614174000&author=x#/inbox/42",
        "https://a.test/admin/auth/user/12/change/?_to_field=id&_popup=1",
        "https://a.test/account/password-reset/done",
        "about:blank",
    ];
    check(&cases, |case| url(&Known::default(), case, 0));
    assert_eq!(url(&Known::default(), "data:text/html,<b>private", 0), "data:text/html,…");
}

#[test]
fn text_loses_keys_and_the_credentials_of_addresses_in_it() {
    let cases = [
        "Open (https://a.test/x?token=«abc») now",
        "a[href=\"/reset?token=«abc»\"]",
        "Bearer «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln»",
        "key «ghp_16C7e42F292c6912E7710c838347Ae178B4a»",
        "user=me&password=«x» sent",
        "sk-learn-is-a-library-for-python, 1/2 off? #sale a=b",
    ];
    check(&cases, |case| text(&Known::default(), case));
}

#[test]
fn a_typed_secret_is_found_in_each_encoding() {
    let known = typed(&["p@ss \"w/ö&1\"", "4242 4242 4242 4242", "481 902"]);
    let cases = [
        "Hello «p@ss \"w/ö&1\"»!",
        "HELLO «P@SS \"W/ö&1\"»",
        "x «p%40ss+%22w%2F%C3%B6%261%22» y",
        "x «p%2540ss%2520%2522w%252F%25C3%25B6%25261%2522» y",
        r#"{"v":"«p@ss \"w\/\u00f6&1\"»"}"#,
        "<b>«p@ss &quot;w/&#246;&amp;1&quot;»</b>",
        "btoa: «cEBzcyAidy/2JjEi»",
        "Basic «bWU6cEBzcyAidy/DtiYxIg==»",
        "«4242424242424242», «4242-4242-4242-4242», «4242\u{a0}4242\u{a0}4242\u{a0}4242», «4242%204242%204242%204242»",
        "Your code «481902» or «481-902», order 14819025",
    ];
    check(&cases, |case| text(&known, case));
}

#[test]
fn a_short_secret_leaves_unrelated_numbers_alone() {
    let known = typed(&["737", "4242424242424242"]);
    let cases = [
        "Boeing 737, order 17370, $737.50, 737 in stock, card ending 4242",
        "CVC: «737»",
        "/pay?c=«737»&id=737",
        r#"{"n":"«4242424242424242»","c":"«737»","total":737,"qty":4,"x":4}"#,
    ];
    check(&cases, |case| text(&known, case));
}

#[test]
fn the_beginning_of_a_secret_goes_while_it_is_typed_and_an_ordinary_word_stays_afterwards() {
    let known = typed(&["kettle-2024!"]);
    check(&["/log?v=«k»", "/log?v=«kett»", "/log?v=«a2U=»", "/log?v=kitchen"], |case| url(&known, case, 5));
    check(&["/search?q=kettle", "/log?v=«kettle-20»"], |case| url(&known, case, LATER));
    check(&["«k» «ke» «ket» «kettle» «kettle-2024!»"], |case| text(&known, case));
}

#[test]
fn a_value_stays_known_after_it_was_corrected_or_cleared() {
    let mut known = typed(&["first-try"]);
    for value in ["", "tulip99x", "tulip99", ""] {
        known.learn("0", Kind::Password, value, Some(20));
    }
    check(&["«first-try» «tulip99x»", "«tulip99»", "tulips"], |case| text(&known, case));
}

#[test]
fn a_card_number_in_a_note_is_learned() {
    let mut known = Known::default();
    known.learn_cards_in("Charge 5555 5555 5555 4444 12 30, call 555 0100");
    check(&["Charge «5555 5555 5555 4444» 12 30, call 0100"], |case| text(&known, case));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_stack_of_encodings_hides_a_secret(
        secret in "[a-z]{3}[ -~é€😀]{4,12}[0-9]",
        layers in prop::collection::vec(0..4usize, 0..3),
        before in "[a-z :]{0,9}",
    ) {
        let encoded = layers.iter().fold(secret.clone(), |inner, layer| match layer {
            0 => byte_serialize(inner.as_bytes()).collect(),
            1 => json!(inner).to_string(),
            2 => BASE64_STANDARD.encode(format!("{before}{inner}")),
            _ => BASE64_URL_SAFE_NO_PAD.encode(inner),
        });
        let clean = text(&typed(&[&secret]), &format!("{before} {encoded} end"));
        prop_assert!(clean.contains(REDACTED) && !clean.contains(&encoded) && clean.ends_with(" end"), "{clean}");
    }

    #[test]
    fn any_text_can_be_scrubbed(secret in "\\PC{1,8}", input in "[%\\\\&#?=/;:@a-f0-9ux é😀]{0,60}") {
        let known = typed(&[&secret]);
        let marked = format!("{input} {secret}{secret}");
        let clean = [text(&known, &marked), url(&known, &marked, 0)];
        prop_assert!(secret.trim().len() <= 8 || clean.iter().all(|clean| !clean.contains(secret.trim())), "{clean:?}");
    }
}
