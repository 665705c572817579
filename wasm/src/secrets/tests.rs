use base64::prelude::*;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tabtrace_schema::{PrivacyRules, REDACTED};
use url::form_urlencoded::byte_serialize;

use super::*;

const LATER: i64 = 60_000;

/// Types each value into its own field, key by key, starting at time 0.
fn typed(values: &[&str]) -> KnownSecrets {
    let mut known = KnownSecrets::default();
    for (field, value) in values.iter().enumerate() {
        for (at, c) in value.char_indices() {
            known.learn(&field.to_string(), SecretKind::Password, &value[..at + c.len_utf8()], Some(at as i64));
        }
    }
    known
}

fn rules() -> PrivacyRules {
    serde_json::from_value(json!({ "secret_sites": ["bank.test"], "excluded_sites": ["clinic.test"] })).unwrap()
}

fn text(known: &KnownSecrets, text: &str) -> String {
    Redactor { known, rules: &rules() }.text(text)
}

fn url(known: &KnownSecrets, url: &str, ts: i64) -> String {
    Redactor { known, rules: &rules() }.url(url, ts)
}

/// In each case, the text between « and » must be redacted and the rest must stay.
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
    use SecretKind::*;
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
        (json!({ "max_length": 1, "row": { "boxes": [{ "value": "4" }, {}, {}, {}] } }), Some(Code)),
        (json!({ "value": "4242 4242 4242 4242" }), Some(Card)),
        (json!({ "labels": ["Nickname"], "listed": true }), Some(Listed)),
        (json!({ "labels": ["Token de acceso"] }), Some(Password)),
        (json!({ "labels": ["Secret key"] }), Some(Password)),
        (json!({ "labels": ["Client secret (required)"] }), Some(Password)),
        (json!({ "labels": ["Name and password"] }), Some(Password)),
        (json!({ "labels": ["Enter the code"], "value": "K7" }), Some(Code)),
        (json!({ "type": "textarea", "hints": ["Paste your private key here, with its header"] }), Some(Password)),
        (json!({ "text_before": "Passphrase", "hints": ["At least 8 characters"] }), Some(Password)),
        (json!({ "text_before": "What is the PIN of this account?", "hints": ["0000"] }), Some(Code)),
        (json!({ "type": "select", "identifiers": ["password1"], "option_lengths": vec![1; 36] }), Some(Password)),
        (json!({ "type": "select", "group": ["Two digits of your PIN"], "option_lengths": vec![1; 10] }), Some(Code)),
        (json!({ "type": "select", "identifiers": ["password1"], "option_lengths": vec![7; 12] }), None),
        (json!({ "type": "select", "labels": ["Initial"], "option_lengths": vec![1; 26] }), None),
        (json!({ "labels": ["Gate code"] }), None),
        (json!({ "labels": ["Airport code"], "value": "O" }), None),
        (json!({ "labels": ["Course code"], "value": "101" }), None),
        (json!({ "labels": ["Referral code"], "hints": ["Enter code"], "value": "7" }), None),
        (json!({ "type": "textarea", "hints": ["Tell us what happened when you typed your password"] }), None),
        (json!({ "type": "textarea", "hints": ["Your message. Never include a password."] }), None),
        (json!({ "text_before": "Forgot your password?", "hints": ["User name"] }), None),
        (json!({ "text_before": "We will mail you a link to set a password", "hints": ["Address"] }), None),
        (
            json!({ "labels": ["Token name", "API key description", "Name of the token"], "identifiers": ["token_name"] }),
            None,
        ),
        (json!({ "labels": ["Secret Santa"], "identifiers": ["secret_santa", "cid"] }), None),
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
        assert_eq!(field(facts.clone()).secret_kind(), kind, "{facts}");
    }
}

fn field(facts: Value) -> Field {
    serde_json::from_value(facts).unwrap()
}

#[test]
fn a_cvc_is_known_by_its_many_names() {
    let names =
        "CV2, CID, Security number, Sicherheitscode, Código de seguridad, Code de sécurité, codigo_de_seguridad";
    for label in names.split(", ") {
        assert_eq!(field(json!({ "labels": [label] })).secret_kind(), Some(SecretKind::Cvc), "{label}");
    }
    let cases = [
        (json!({ "value": "7" }), true),
        (json!({ "max_length": 4, "hints": ["XXX"] }), true),
        (json!({ "max_length": 3, "labels": ["Kontrollkod"] }), true),
        (json!({}), false),
        (json!({ "value": "A" }), false),
        (json!({ "max_length": 2, "value": "1" }), false),
        (json!({ "max_length": 4, "identifiers": ["exp_year"] }), false),
        (json!({ "labels": ["House number"], "value": "12" }), false),
    ];
    for (facts, may_be) in cases {
        assert_eq!(field(facts.clone()).may_be_cvc(), may_be, "{facts}");
    }
}

#[test]
fn a_row_of_boxes_is_secret_by_its_shape_or_its_legend() {
    use SecretKind::*;
    let (alike, sizes) = (["Digit 1", "Digit 2", "Digit 3", "Digit 4"], ["S", "M", "L", "XL"]);
    let cases = [
        (None, alike, "4", json!({ "narrow": true }), Some(Code)),
        (None, alike, "4", json!({ "labels": ["Verification code"] }), Some(Code)),
        (Some(2), alike, "48", json!({ "labels": ["Code"] }), Some(Code)),
        (Some(4), alike, "4", json!({}), Some(Card)),
        (Some(4), alike, "", json!({ "labels": ["Card number"] }), Some(Card)),
        (None, alike, "4", json!({}), None),
        (None, alike, "4", json!({ "narrow": true, "in_cells": true }), None),
        (None, sizes, "4", json!({ "narrow": true }), None),
        (None, sizes, "4", json!({ "labels": ["Change your password"] }), None),
        (Some(2), alike, "4", json!({ "labels": ["Sort code"] }), None),
        (Some(4), alike, "", json!({}), None),
        (Some(4), alike, "NO93", json!({}), None),
        (Some(4), ["Born", "Married", "Moved", "Retired"], "2", json!({}), None),
    ];
    for (max_length, names, value, mut row, kind) in cases {
        row["boxes"] = names.iter().zip([value, "", "", ""]).map(|(n, v)| json!({ "name": n, "value": v })).collect();
        let facts = json!({ "max_length": max_length, "value": value, "row": row });
        assert_eq!(field(facts.clone()).secret_kind(), kind, "{facts}");
    }
}

#[test]
fn a_keypad_is_secret_if_it_has_all_keys_and_something_says_so() {
    let digits = "7391502468";
    let cases = [
        (json!({ "keys": digits }), Some(SecretKind::Password), true),
        (json!({ "keys": digits, "headings": ["Enter your PIN"] }), None, true),
        (json!({ "keys": digits, "identifiers": ["pinpad"] }), None, true),
        (json!({ "keys": digits, "headings": ["Calculator"], "identifiers": ["csrf_token"] }), None, false),
        (json!({ "keys": "123456789SMTWF" }), Some(SecretKind::Password), false),
    ];
    for (facts, of_field, is_secret) in cases {
        let keypad: Keypad = serde_json::from_value(facts.clone()).unwrap();
        assert_eq!(keypad.secret_kind(of_field).is_some(), is_secret, "{facts}");
    }
}

#[test]
fn generated_tokens_are_seldom_taken_for_words() {
    let mut state = 1_u64;
    let mut letter = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        char::from(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"[(state >> 33) as usize % 62])
    };
    let tokens = (0..100_000).map(|_| (0..24).map(|_| letter()).collect::<String>());
    let missed: Vec<_> = tokens.filter(|token| word_shapes::is_camel_case(token)).collect();
    assert!(missed.len() < 10, "{} such as {}", missed.len(), missed[0]);
}

#[test]
fn a_page_that_shows_what_is_typed_loses_even_one_character_and_also_after_a_pause() {
    let shown =
        |known: &KnownSecrets, text: &str, document, ts| Redactor { known, rules: &rules() }.shown(text, document, ts);
    check(&["You typed «Z»", "Zebra"], |case| shown(&typed(&["Z"]), case, "0", 5000));
    check(&["Was «Z», is «Zq»"], |case| shown(&typed(&["Zq"]), case, "0", 5));
    check(&["Changed to «7391»", "Order 7391"], |case| shown(&typed(&["7391"]), case, "", 5000));
    check(&["Boeing 737"], |case| shown(&typed(&["737"]), case, "another", 5000));
    check(&["Boeing 737"], |case| shown(&typed(&["737"]), case, "0", 2 * LATER));
}

#[test]
fn a_weak_password_leaves_the_pages_own_words_alone() {
    let mut known = typed(&["password", "admin123", "Xk39aaQ"]);
    for (owner, word) in [("0", "password"), ("1", "admin"), ("2", "Xk39aaQ")] {
        known.note_familiar(owner, [word]);
    }
    let redactor = Redactor { known: &known, rules: &rules() };
    let addresses = ["/admin/password_change/?next=/admin/", "/go?x=«password»&y=«admin123»"];
    check(&addresses, |case| redactor.url(case, 5));
    let texts = ["Change password", "Site admin", "You typed: «password»", "Hi «admin123»", "Copy «Xk39aaQ»"];
    check(&texts, |case| redactor.shown(case, "", 5));
    check(&["input[name=\"password\"]", "id_password"], |case| redactor.text(case));
}

#[test]
fn html_vocabulary_and_long_ids_stay_in_a_target() {
    let target = json!({
        "selector": "#billingAddressStreetLine1 #x9f86d081884c7d659a2feaa0c55",
        "attributes": { "type": "submit", "autocomplete": "current-password" },
    });
    let mut clean = target.clone();
    Redactor { known: &typed(&["submit", "password"]), rules: &rules() }.value("click", &["target"], &mut clean, 0);
    assert_eq!(clean, target);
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
        "https://a.test/order-confirmation/100234?code=SUMMER&session=morning&item=AirPodsPro2ndGenerationWhite",
        "https://a.test/cart?code=SAVE20#billingAddressStreetLine1",
        "https://a.test/confirm/«481902»?code=«QXKZPT»&session=«abc123»",
        "https://a.test/checkout/verify/«481902»",
        "about:blank",
    ];
    check(&cases, |case| url(&KnownSecrets::default(), case, 0));
    assert_eq!(url(&KnownSecrets::default(), "data:text/html,<b>private", 0), "data:text/html,…");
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
    check(&cases, |case| text(&KnownSecrets::default(), case));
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
        "Your PIN was changed to «737»",
        "Your PIN was changed. There are 737 left.",
        "«737» is your new security code",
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
        known.learn("0", SecretKind::Password, value, Some(20));
    }
    check(&["«first-try» «tulip99x»", "«tulip99»", "tulips"], |case| text(&known, case));
}

#[test]
fn a_card_number_in_a_note_is_learned() {
    let mut known = KnownSecrets::default();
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
