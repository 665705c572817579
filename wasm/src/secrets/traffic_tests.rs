//! Tests the redaction of traffic. In each case, the text between « and » must be redacted and the rest must stay.

use serde_json::{Value, json};
use tabtrace_schema::{Event, PrivacyRules, REDACTED};

use super::*;

fn redacted(known: &KnownSecrets, kind: &str, data: Value) -> Value {
    let line = json!({ "v": 1, "session_id": "s", "id": "e", "seq": 1, "ts": "1970-01-01T00:00:01Z", "type": kind, "actor": "page", "data": data });
    let event: Event = serde_json::from_value(line).unwrap();
    json!(Redactor { known, rules: &PrivacyRules::default() }.event(event).data)
}

fn body(known: &KnownSecrets, text: &str) -> String {
    redacted(known, "network_request", json!({ "body": { "text": text } }))["body"]["text"].as_str().unwrap().into()
}

#[track_caller]
fn check(known: &KnownSecrets, cases: &[&str]) {
    for case in cases {
        let parts = case.split(['«', '»']).enumerate();
        let expected: String = parts.map(|(i, part)| if i % 2 == 1 { REDACTED } else { part }).collect();
        assert_eq!(body(known, &case.replace(['«', '»'], "")), expected);
    }
}

#[test]
fn a_credential_is_known_by_its_name_in_any_kind_of_body() {
    check(
        &KnownSecrets::default(),
        &[
            r#"{"user":"ada","password":"«a \" b»","remember":true,"token":null}"#,
            r#"{"wrapped":"{\"client_secret\":\"«plain»\"}"}"#,
            r#"{"cut off":1,"refresh_token":"«half of i»"#,
            "user=ada&passwd=«plain»&next=%2Fhome",
            "payload=%7B%22api_key%22%3A%22«plain»%22%7D",
            "--x\r\nContent-Disposition: form-data; name=\"pin\"\r\n\r\n«12»\r\n--x\r\nContent-Disposition: form-data; name=\"city\"\r\n\r\nOslo\r\n--x--",
            "--x\r\nContent-Disposition: form-data; name=\"cv\"; filename=\"cv.txt\"\r\n\r\n«My life»\r\n--x--",
            r#"<input name="csrfmiddlewaretoken" value="«plain»"><password>«plain»</password><b>kept</b>"#,
        ],
    );
    assert_eq!(body(&KnownSecrets::default(), r#"{"cvv":123,"qty":123}"#), r#"{"cvv":"[REDACTED]","qty":123}"#);
}

#[test]
fn a_cookie_or_token_is_followed_out_of_its_header_and_a_preference_is_not() {
    let mut known = KnownSecrets::default();
    known.learn_header("cookie", "sid=a1b2c3d4e5; zone=Europe/Amsterdam; seen=1798629000");
    known.learn_header("authorization", "Bearer tok3n-of-ours");
    check(&known, &["«a1b2c3d4e5» «tok3n-of-ours» in Europe/Amsterdam at 1798629000"]);

    let headers = json!({ "set-cookie": "a=b", "x-api-key": "k", "x-csrftoken": "t", "accept": "*/*", "access-control-allow-credentials": "true" });
    let clean = redacted(&known, "network_response", json!({ "headers": headers }));
    let kept: Vec<_> = clean["headers"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, value)| *value != REDACTED)
        .map(|(name, _)| name)
        .collect();
    assert_eq!(kept, ["accept", "access-control-allow-credentials"]);
}

#[test]
fn single_keys_go_while_a_secret_is_typed_and_json_stays_json() {
    let mut known = KnownSecrets::default();
    known.learn("field", SecretKind::Password, "q\"7x", Some(1000));
    check(
        &known,
        &["pressed «x»", r#"{"key":"«7»","page":7}"#, r#"{"key":"«\"»","n":"a "}"#, "Digit«7»", "seventy 77"],
    );
}

#[test]
fn a_secret_across_the_end_of_a_long_body_leaves_no_beginning() {
    let mut known = KnownSecrets::default();
    known.learn("field", SecretKind::Password, "tulip-garden-9", None);
    let clean = body(&known, &format!("{}tulip-garden-9", " ".repeat(MAX_BODY_BYTES - 4)));
    assert_eq!((clean.len(), clean.trim()), (MAX_BODY_BYTES, "[RED"));
}

#[test]
fn a_title_keeps_its_own_short_words_while_a_secret_is_typed() {
    let mut known = KnownSecrets::default();
    known.learn("field", SecretKind::Password, "Sample-pass", Some(1000));
    let cases = [
        ("Sign in - Git with a cup of tea", "Sign in - Git with a cup of tea"),
        ("Pressed a", "Pressed [REDACTED]"),
        ("You typed Sa so far", "You typed [REDACTED] so far"),
    ];
    for (title, stored) in cases {
        assert_eq!(redacted(&known, "tab_switch", json!({ "title": title }))["title"], stored);
    }
}

#[test]
fn a_resolved_stack_keeps_its_code_and_loses_its_keys() {
    let stack = "    at checkPassword (src/auth/token.ts:12:9)\n    at async login (src/session/password.ts:3:1)";
    let key_line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7";
    let long = "a + ".repeat(100);
    let text = format!("{key_line}\nconst apiKey =\n  \"plain-words-4471\";\nreturn user.profile.name;\n{long}");
    let data = json!({ "resolved": { "stack": stack, "excerpt": { "file": "src/auth/token.ts", "text": text } } });
    let resolved = &redacted(&KnownSecrets::default(), "page_error", data)["resolved"];
    assert_eq!([&resolved["stack"], &resolved["excerpt"]["file"]], [stack, "src/auth/token.ts"]);
    let expected =
        format!("{REDACTED}\nconst apiKey =\n  \"{REDACTED}\";\nreturn user.profile.name;\n{}…", &long[..200]);
    assert_eq!(resolved["excerpt"]["text"], expected);
}

#[test]
fn a_message_is_redacted_like_a_body() {
    let mut known = KnownSecrets::default();
    known.learn("field", SecretKind::Password, "tulip-garden-9", None);
    for kind in ["websocket_message", "event_stream_message"] {
        let data =
            json!({ "event": "tulip-garden-9", "body": { "text": r#"{"token":"plain","was":"tulip-garden-9"}"# } });
        let expected = json!({ "event": REDACTED, "body": { "text": r#"{"token":"[REDACTED]","was":"[REDACTED]"}"# } });
        assert_eq!(redacted(&known, kind, data), expected);
    }
}
