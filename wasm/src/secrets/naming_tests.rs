//! Tests secrets that are recognised by the name beside them, and ordinary values that only resemble one. In each case,
//! the text between « and » must be redacted and the rest must stay.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tabtrace_schema::{Event, PrivacyRules, REDACTED};

use super::*;

const SHA: &str = "9fceb02d0ae598e95dc970b74767f19372d61af8";
const UUID: &str = "3f2b8c1e-9d4a-4e6b-a1c7-5e8f0d2b7a94";

/// Reports every case that fails, including those that a second redaction changes.
#[track_caller]
fn check(cases: &[&str], scrub: impl Fn(&str) -> String) {
    let failure = |case: &&str| {
        let case = case.replace("$SHA", SHA).replace("$UUID", UUID);
        let parts = case.split(['«', '»']).enumerate();
        let expected: String = parts.map(|(i, part)| if i % 2 == 1 { REDACTED } else { part }).collect();
        let clean = scrub(&case.replace(['«', '»'], ""));
        let again = scrub(&clean);
        (clean != expected || again != expected).then(|| format!("{case:?}\n    gave {clean:?}\n    then {again:?}"))
    };
    let failures: Vec<String> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn event(known: &KnownSecrets, kind: &str, data: Value) -> Value {
    let line = json!({ "v": 1, "session_id": "s", "id": "e", "seq": 1, "ts": "1970-01-01T00:00:01Z", "type": kind, "actor": "page", "data": data });
    let event: Event = serde_json::from_value(line).unwrap();
    json!(Redactor { known, rules: &PrivacyRules::default() }.event(event).data)
}

fn line(known: &KnownSecrets, text: &str) -> String {
    event(known, "console", json!({ "text": text }))["text"].as_str().unwrap().into()
}

#[track_caller]
fn check_data(cases: &[&str]) {
    check(cases, |case| line(&KnownSecrets::default(), case));
    check(cases, |case| {
        event(&KnownSecrets::default(), "type", json!({ "value": case }))["value"].as_str().unwrap().into()
    });
}

#[track_caller]
fn check_addresses(cases: &[&str]) {
    check(cases, |case| Redactor { known: &KnownSecrets::default(), rules: &PrivacyRules::default() }.url(case, 0));
}

#[test]
fn an_entry_is_secret_by_its_name_in_any_order_and_syntax() {
    check_data(&[
        r#"[{"name":"Authorization","value":"«Bearer abc»"},{"name":"Accept","value":"text/html"}]"#,
        r#"[{"value":"plain","key":"REGION"},{"value":"«x}y»","key":"DB_PASSWORD"},{"value":"on","key":"DEBUG"}]"#,
        r#"{"key":"SMTP_PASS","meta":{"name":"x","value":"kept"},"value":"«swordfish»"}"#,
        r#"{"key":"api_key","currentValue":"«abc»","enabled":true}"#,
        r#"{"ParameterKey":"DbPassword","ParameterValue":"«abc»"}"#,
        r#"{"key":"HOOK","value":"«abc»","type":"secret"}"#,
        r#"{"name":"HOOK","isSecret":true,"value":"«abc»"}"#,
        r#"{"name":"X-Api-Key","values":«["a","b"]»}"#,
        r#"{"body":"[{\"name\":\"host\",\"value\":\"db\"},{\"name\":\"token\",\"value\":\"«abc»\"}]"}"#,
        r#"[["Accept","text/html"],["X-Auth-Token","«abc»"],["Cookie","«a=b»"]]"#,
        "{name: 'DB_PASSWORD', value: '«abc»'}",
        "headers[0][name]=Accept&headers[0][value]=json&headers[1][name]=X-Api-Key&headers[1][value]=«abc»",
        "h%5B0%5D%5Bvalue%5D=«abc»&h%5B0%5D%5Bname%5D=Authorization&h%5B1%5D%5Bvalue%5D=de&h%5B1%5D%5Bname%5D=Language",
        "key[]=HOST&key[]=SECRET&value[]=db&value[]=«abc»",
        "name=DEPLOY_TOKEN&data=«abc»&description=ci",
        "env:\n  - name: HOST\n    value: db\n  - name: FROM_FILE\n  - name: DB_PASSWORD\n    value: «swordfish»\n",
        "<p><name>password</name><value>«abc»</value></p><p><name>city</name><value>Oslo</value></p>",
        r#"<add key="ApiKey" value="«abc»"/><add key="Theme" value="dark"/>"#,
        r#"<input value='«abc»' name='_csrf'><input name=q value=kettle><meta name="csrf-token" content="«abc»">"#,
        "<wsse:Password Type=\"text\">«abc»</wsse:Password>",
        "--x\r\nContent-Disposition: form-data; name=\"name\"\r\n\r\nAPI_TOKEN\r\n--x\r\nContent-Disposition: form-data; name=\"value\"\r\n\r\n«abc»\r\n--x--",
        "xhr.setRequestHeader('X-Api-Key', '«abc»')",
        r#"{"name":"Token name","value":"ci"}"#,
        r#"{"type":"token","content":"Hello"}"#,
        r#"{"fields":["password","email"],"field":"password","message":"Too short"}"#,
    ]);
}

#[test]
fn a_list_of_pairs_may_have_any_separator() {
    check_data(&[
        "Server=db;User Id=sa;Password=«a b,c»;Encrypt=true",
        "AccountName=shop;AccountKey=«Zm9vYmFy+9x/Q==»;EndpointSuffix=core.test",
        "user=ada,password=«p;q»,port=5432",
        "host=db password=«swordfish» dbname=shop",
        "user=ada|token=«abc»|lang=en",
        "user=ada, token=«abc», lang=en",
        "HOST=db\nDB_PASSWORD=«correct horse (battery)»\nexport API_KEY=\"«a b»\"\nPORT=5432",
        "DB_PASSWORD=«p<a'ss)!&x»",
        "spring.datasource.password = «swordfish»\nserver.port = 80",
        "Accept: text/html\nX-Api-Key: «abc»\nAuthorization: «SSWS abc»\nCookie: «a=b; c=d»\nHost: a.test",
        "User: ada\nPassword: «correct horse»\nAPI key: «k3y»",
        "deploy --user ada --password «swordfish» --api-key=«abc» --token '«a b»' --verbose",
        "curl -H \"Authorization: «Bearer abc»\" https://a.test/x",
        "DATABASE_URL=postgres://«ada:pw»@db/shop",
        "{\"password\"=>\"«abc»\", \"user\"=>\"ada\"}",
        "Login(user=ada, password=«abc»)",
        r#"{"env":"HOST=db\nSECRET_KEY=«a b»\nPORT=1"}"#,
        "text=HOST%3Ddb%0D%0ADB_PASSWORD%3D«a+b»&save=1",
        "sent Bearer «4c9e1b7f20b6d3a8» to the server",
        "-----BEGIN RSA PRIVATE KEY-----«\nMIIEowIBAAKCAQEA7\nx9fceb02d0ae598\n»-----END RSA PRIVATE KEY-----",
        "sid=1;lang=en;code=500,state=open",
        "Invalid token: please sign in again",
        "token: expired",
        "password: «wrong-horse-battery»",
        "password: «!@#$%^»",
        "Password: I forgot it\nThanks",
        "at login (https://auth:8080/token.js:12:3)",
    ]);
}

#[test]
fn an_anti_forgery_value_goes_at_any_length() {
    check_data(&[
        "action=save&_wpnonce=«c4a9e71b20»&_ajax_nonce=«1»&nonce=«ab»&closedpostboxesnonce=«0123456789»&post_ID=7",
        "_ajax_nonce-add-meta=«ab»&meta-box-order-nonce=«ab»&_wpnonce_create-user=«ab»&_inline_edit=«7be03d95fa»",
        "_csrf=«x»&authenticity_token=«x»&__RequestVerificationToken=«x»&sesskey=«x»&form_key=«x»&security=«c4a9e71b20»",
        "_wp_http_referer=%2Fwp-admin%2Fpost.php%3Fpost%3D7%26_wpnonce%3D«c4a9e71b20»&annonce=12&security=high",
        r#"<a data-nonce="«ab»" href="post.php?action=trash&amp;_wpnonce=«ab»">x</a><script nonce=«ab»>"#,
        r#"var settings = {"root":"/api","nonce":"«ab»"}; use(createNonceMiddleware( "«c4a9e71b20»" ));"#,
        "window.config = { csrfToken: '«ab»', pageData: {} }",
    ]);
    let headers = json!({ "x-wp-nonce": "7be03d95fa", "x-csrf-token": "1", "idempotency-key": UUID });
    let clean = event(&KnownSecrets::default(), "network_request", json!({ "headers": headers }));
    assert_eq!(clean["headers"], json!({ "x-wp-nonce": REDACTED, "x-csrf-token": REDACTED, "idempotency-key": UUID }));

    let target = json!({ "selector": "a[href=\"x.php?_wpnonce=ab\"]", "attributes": { "href": "x.php?_wpnonce=ab" } });
    assert!(!event(&KnownSecrets::default(), "click", json!({ "target": target })).to_string().contains("=ab"));
}

#[test]
fn ordinary_values_stay_under_names_that_secrets_also_have() {
    check_data(&[
        r#"[{"code":"INVALID_ADDRESS"},{"code":"42P01"},{"code":"rest_no_route"},{"code":"auth/wrong-password"}]"#,
        r#"[{"code":"ECONNREFUSED"},{"code":"AccessDenied"},{"code":"E11000"},{"code":"ORA-00942"},{"code":-32601}]"#,
        r#"[{"error":{"code":100001}},{"code":100001,"message":"No"},{"error_code":"100001"},{"code":"let a = 1"}]"#,
        r#"[{"code":"«481902»"},{"code":"«WDJB-MJHT»"},{"sms_code":"«4819»"},{"device_code":"«Gm9x2Lq»"}]"#,
        r#"[{"key":"shipping_method_default"},{"key":"uploads/2026/report.pdf"},{"key":"«Zx81kQp0aLm3Vb7»"}]"#,
        r#"[{"state":"awaiting_fulfillment"},{"state":"North Rhine-Westphalia"},{"state":{"open":1}}]"#,
        r#"{"max_tokens":2048,"token_type":"bearer","token_name":"ci","next_page_token":"CiAKGjBpNDd2"}"#,
        r#"{"session_count":17,"auth_method":"password","credentials":"include","signature":"Best regards, Ann"}"#,
        r#"{"password_changed_at":"2026-12-30T10:00:00Z","has_password":1,"password":"This field is required."}"#,
        r#"{"cc":"bob@a.test","card":42,"sha":"$SHA","cache_key":"$SHA","stripe_key":"«$SHA»"}"#,
        "multipart/form-data; boundary=----WebKitFormBoundary7MA4YWxkTrZu0gW",
        "multipart/mixed; boundary=---------------------------9051914041544843365972754266",
        r#"[{"code":"NoSuchKey"},{"code":"AUTH-4001"},{"code":"0x80070005"},{"code":"xmlrpc_failed"},{"key":"Shift+PageUp"}]"#,
        r#"{"token_id":"$UUID","secret_id":"«$UUID»","auth_session_id":"«$UUID»"}"#,
        "GIT_COMMIT=$SHA",
        "Upload failed, error code: 100001",
        "<code>$SHA</code>",
    ]);
    check_addresses(&[
        "/topic?sid=1&key=SHOP-123&state=in_progress_review&code=E1042&page_token=2&auth=basic&ticket=INC0012345",
        "/tree?ref=$SHA&commit=$SHA&base=$SHA&from=$SHA&hash=$SHA#diff-$SHA",
        "/doc?id=65f1c2a9b3e4d5f6a7b8c9d0&board=65f1c2a9b3e4d5f6a7b8c9d0&trace_id=4bf92f3577b34da6a3ce929d0e0e4736",
        "/pay?payment_intent=pi_3MtwBwLkdIwHu7ix28a3tqPa&userId=Xk39aaQ7Lw2X9vT4mZk8RbN1sYd5",
        "/error?code=100001",
        "/go?sid=«a81f3c»&session_id=«$SHA»&t=«$SHA»&hash=«$SHA»&code=«100001»",
        "/reset?id=«$SHA»",
    ]);
}

#[test]
fn a_key_in_a_path_goes_and_the_id_of_a_record_stays() {
    check_addresses(&[
        "https://a.test/bot7301948826:«AAFq7Lw2Kp0d3X9vT4mZk8RbN1sYd5HcE0x»/getMe",
        "https://a.test/services/T04AB12CD/B07EF34GH/«q8Zr3Nw5yHV6tLm1Xw9KpB4c»",
        "https://a.test/hooks/«xq7m3k9pz1c8wfh5r2tn6byd4e»",
        "https://a.test/hooks/catch/123456/«b7x2k9q1zp»/",
        "https://a.test/v3/«9f86d081884c7d659a2feaa0c55ad015»",
        "https://a.test/api/send/«q8Zr3Nw5yHV6tLm1Xw9KpB4c»/json",
        "https://a.test/ping/«$UUID»",
        "https://a.test/«bot7301948826%3AAAFq7Lw2Kp0d3X9vT4mZk8RbN1sYd5HcE0x»/getMe",
        "https://a.test/api/«9f86d081884c7d659a2feaa0c55ad015»/send",
        "https://a.test/alerts/«AAFq7Lw2Kp0d3X9vT4mZk8RbN1sYd5HcE0x»",
        "https://a.test/post/7/delete/_csrf/«ab12cd»/",
        "https://a.test/users/Xk39aaQ7Lw2X9vT4mZk8RbN1sYd5/tokens",
        "https://a.test/password/step2",
        "https://a.test/wiki/Dziesięć_przykazań_2026/A1B2-iPhone15ProMax256GB-case",
        "https://a.test/ical/ada/«private-9f86d081884c7d659a2feaa0c55ad015»/basic.ics",
        "https://a.test/ada/shop/commit/$SHA",
        "https://a.test/ada/shop2/raw/$SHA/src/main.rs",
        "https://a.test/orders/$UUID/items/65f1c2a9b3e4d5f6a7b8c9d0",
        "https://a.test/document/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit",
        "https://a.test/v1/customers/cus_NffrFeUfNV2Hib7x9Qk2",
        "https://a.test/Meeting-notes-9f86d081884c7d659a2feaa0c55ad015",
        "https://a.test/login/assets/index-Bq7x2Kp9.js",
        "https://a.test/admin/auth/user/100234/change/",
        "https://a.test/settings/hooks/100234",
        "https://a.test/confirm/order-20261230-0042",
    ]);
}

#[test]
fn prose_loses_a_value_beside_its_name_and_no_sentence() {
    let cases = [
        "Password: Forgot it?",
        "Token name: ci",
        "Password: Change",
        "Password: 8 characters or more",
        "Password: ••••••••",
        "Password:\nShow",
        "API key: not set",
        "Authorization: Pending approval",
        "Secret: the sauce is made with anchovies.",
        "Session: Morning, Key: C minor, State: Texas, Code: 404",
        "Session: 2026-12-30",
        "#password:nth-child(2)",
        "Use --password to give one",
        "Password: «Quince4!»",
        "Client secret: «9f86d081884c7d65»",
        "password: «swordfish»",
        "Set DB_PASSWORD=«swordfish» and restart",
        r#"Response: {"access_token": "«abc»", "scope": "read"}"#,
    ];
    check(&cases, |case| {
        Redactor { known: &KnownSecrets::default(), rules: &PrivacyRules::default() }.shown(case, "", 0)
    });
}

#[test]
fn a_credential_that_was_named_once_is_recognised_without_its_name() {
    let mut known = KnownSecrets::default();
    known.learn_traffic("https://a.test/save?_wpnonce=c4a9e71b20&id=7be03d95fa");
    known.learn_traffic(r#"{"password":"k3Fq 9xLm 27Pd Zw8c","token":"Enter a token","secret":"password1"}"#);
    known.learn_hidden("_csrf", "Zx81kQp0aLm3");
    known.learn_hidden("post", "Vb7x2Kp9Qw4z");
    known.learn_embedded("notes", "HOST=db.internal\nDB_PASSWORD=Quince4!x\nhttps://a.test/hooks/q8Zr3Nw5yHV6tLm1");
    known.learn_webhook("hook", "https://a.test/in/9f86d081884c7d65");
    known.learn_variants("header", SecretKind::Password, "Bearer opensesame");
    let cases = [
        "«c4a9e71b20» 7be03d95fa «k3Fq9xLm27PdZw8c» Enter a token password1",
        "«Zx81kQp0aLm3» Vb7x2Kp9Qw4z db.internal «Quince4!x» «q8Zr3Nw5yHV6tLm1» «opensesame» «9f86d081884c7d65»",
    ];
    check(&cases, |case| line(&known, case));
}

#[test]
fn the_digest_of_a_password_goes_and_other_digests_stay() {
    let mut known = KnownSecrets::default();
    known.learn("field", SecretKind::Password, "abc", None);
    let cases = [
        "h=%22«900150983cd24fb0d6963f7d28e17f72»%22",
        "«A9993E364706816ABA3E25717850C26C9CD0D89D» $SHA",
        r#"{"p":"«ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad»"}"#,
    ];
    check(&cases, |case| line(&known, case));
}

#[test]
fn a_common_private_value_goes_only_where_it_is_sent_as_one() {
    let mut known = KnownSecrets::default();
    let entries = [("patient[blood_group]", "A+", false), ("smoker", "on", true), ("user", "admin", false)];
    for (name, value, is_checkbox) in entries.into_iter().chain([("note", "see the doctor on Monday", false)]) {
        known.learn_entry(PrivateEntry {
            owner: name.into(),
            names: vec![name.into()],
            value: value.into(),
            is_checkbox,
        });
    }
    let cases = [
        "patient%5Bblood_group%5D=«A%2B»&«smoker=on»&grade=A%2B&news=on&who=«admin»&next=/admin/",
        r#"{"bloodGroup":"«A+»","smoker":«true»,"adult":true}"#,
        "The admin wrote: «see the doctor on Monday»!",
    ];
    check(&cases, |case| line(&known, case));
}

#[test]
fn only_our_own_words_are_exempt_and_only_at_their_own_path() {
    let mut known = KnownSecrets::default();
    known.learn("a", SecretKind::Password, "failed", None);
    known.learn("b", SecretKind::Code, "481902", None);
    let free = json!({ "reason": "failed", "status": "failed", "type": "failed", "failed": [{ "kind": 481902 }], "api_key": "k", "n": 7 });
    let clean = json!({ "reason": REDACTED, "status": REDACTED, "type": REDACTED, REDACTED: [{ "kind": REDACTED }], "api_key": REDACTED, "n": 7 });
    let cases = |free: &Value| {
        [
            ("agent_action", json!({ "arguments": free })),
            ("command", json!({ "command": { "arguments": free, "outcome": "failed" } })),
            ("run_result", json!({ "status": "failed", "reason": "failed", "extracted_data": free })),
        ]
    };
    for ((kind, data), (_, expected)) in cases(&free).into_iter().zip(cases(&clean)) {
        assert_eq!(event(&known, kind, data), expected);
    }
    let script = json!({ "command": { "arguments": { "code": "document.documentElement.outerHTML" } } });
    assert_eq!(event(&known, "command", script.clone()), script);
    let request = event(&known, "network_request", json!({ "headers": { "x-481902": "1" } }));
    assert_eq!(request["headers"], json!({ "x-[REDACTED]": "1" }));
}

#[test]
fn a_field_is_judged_by_its_label_name_value_and_surroundings_together() {
    let beside = |name: &str| json!([{ "names": ["Name"], "value": name, "distance": 1 }]);
    let secret = [
        json!({ "labels": ["Value"], "neighbours": beside("Authorization") }),
        json!({ "type": "textarea", "identifiers": ["env[0][value]"], "neighbours": beside("SMTP_PASS") }),
        json!({ "labels": ["Value"], "neighbours": beside("STRIPE_KEY"), "value": "Zx81kQp0aLm3Vb7" }),
        json!({ "neighbours": [{ "value": "X-Api-Key", "distance": 1 }] }),
        json!({ "hints": ["Value"], "neighbours": [
            { "names": ["Type"], "value": "Text", "distance": 1 }, { "names": ["Key"], "value": "TOKEN", "distance": 1 }] }),
        json!({ "labels": ["Value"], "neighbours": [
            { "names": ["Name"], "value": "HOST", "distance": 2 },
            { "names": ["Name"], "value": "SECRET", "distance": 1, "is_after": true }] }),
        json!({ "labels": ["Value"], "row_header": "DB_PASSWORD" }),
        json!({ "hints": ["e.g. 1234"], "neighbours": beside("DB_PASSWORD") }),
        json!({ "labels": ["Value"], "text_before": "Client secret" }),
        json!({ "row_header": "Authorization", "column_header": "Production" }),
        json!({ "labels": ["Row 2"], "column_header": "Password" }),
        json!({ "read_only": true, "value": "k3Fq 9xLm 27Pd Zw8c",
            "text_before": "All done. Copy it now, as you will not see it again. Your new password for the app is:" }),
        json!({ "read_only": true, "value": SHA, "text_before": "Here is your key" }),
        json!({ "identifiers": ["token"], "labels": ["Zugangsschlüssel"] }),
        json!({ "identifiers": ["token-input"], "labels": ["Paste it here"], "value": "Zx81kQp0" }),
        json!({ "labels": ["Door code"], "value": "4819" }),
        json!({ "labels": ["Your code"], "value": "4819" }),
        json!({ "labels": ["Email code"], "value": "4819" }),
        json!({ "identifiers": ["cc"], "value": "4" }),
    ];
    let ordinary = [
        json!({ "labels": ["Value"], "neighbours": beside("REGION") }),
        json!({ "type": "textarea", "labels": ["Content"], "neighbours": beside("Reset your password") }),
        json!({ "hints": ["City"], "neighbours": beside("Pin") }),
        json!({ "labels": ["Value"], "neighbours": [
            { "names": ["Value"], "distance": 1 }, { "names": ["Name"], "value": "TOKEN", "distance": 1 }] }),
        json!({ "labels": ["Value"], "neighbours": beside("TOKEN_TTL"), "value": "3600" }),
        json!({ "labels": ["Description"], "neighbours": beside("DB_PASSWORD") }),
        json!({ "labels": ["City"], "neighbours": beside("Secret"), "text_before": "Password" }),
        json!({ "labels": ["Value"], "neighbours": [
            { "names": ["Name"], "value": "HOST", "distance": 1 },
            { "names": ["Name"], "value": "SECRET", "distance": 1, "is_after": true }] }),
        json!({ "row_header": "DB_PASSWORD", "column_header": "Comment" }),
        json!({ "labels": ["Estimate"], "row_header": "Password" }),
        json!({ "read_only": true, "value": SHA, "labels": ["Client ID"], "text_before": "Keep the secret safe" }),
        json!({ "read_only": true, "value": SHA, "text_before": "Commit" }),
        json!({ "identifiers": ["components-form-token-input-0"], "labels": ["Add tag"], "value": "x86-64v2b" }),
        json!({ "identifiers": ["people-token-field"], "labels": ["Invite"], "value": "autumn" }),
        json!({ "identifiers": ["code"], "labels": ["Account code"], "value": "6200" }),
        json!({ "labels": ["HS code"], "value": "851712" }),
        json!({ "labels": ["Cc"], "identifiers": ["cc"], "value": "bob@a.test" }),
        json!({ "labels": ["Device"], "value": "356938035643809" }),
        json!({ "labels": ["Tracking number"], "value": "4242424242424242" }),
    ];
    for (facts, is_secret) in
        secret.iter().map(|facts| (facts, true)).chain(ordinary.iter().map(|facts| (facts, false)))
    {
        let field: Field = serde_json::from_value(facts.clone()).unwrap();
        assert_eq!(field.secret_kind().or_else(|| field.kind_by_surroundings()).is_some(), is_secret, "{facts}");
    }
}

#[test]
fn generated_keys_are_seldom_taken_for_words() {
    let mut state = 1_u64;
    let base64 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
    for (letters, length) in [(16, 16), (16, 32), (36, 16), (62, 16), (62, 24), (64, 22), (64, 43)] {
        let mut letter = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            char::from(base64.as_bytes()[(state >> 33) as usize % letters])
        };
        let keys = (0..10_000).map(|_| (0..length).map(|_| letter()).collect::<String>());
        let missed: Vec<_> = keys.filter(|key| !field_names::is_credential("key", key)).collect();
        assert!(missed.len() < 20, "{} such as {:?}", missed.len(), &missed[..5]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_jumble_of_names_and_punctuation_can_be_read(
        text in r#"(token|name|value|code|key|Bearer|--|%22|\r\n|[=:&?;,|"'<>/\\(){}\[\] +é1]){0,16}"#,
    ) {
        let mut known = KnownSecrets::default();
        known.learn_entry(PrivateEntry { owner: "a".into(), names: vec!["name".into()], value: "1".into(), is_checkbox: true });
        known.learn_embedded("b", &text);
        let redactor = Redactor { known: &known, rules: &PrivacyRules::default() };
        let text = format!("{text}\npassword=swordfish");
        for clean in [line(&known, &text), redactor.text(&text), redactor.url(&text, 0)] {
            prop_assert!(!clean.contains("swordfish"), "{clean}");
        }
    }
}
