//! The port, the token, and who is turned away.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt};

use super::*;
use crate::support::Output;

#[test]
fn only_a_program_with_the_token_is_let_in() {
    let home = TestHome::new();
    let rest = Rest::of(&home);
    for path in ["/status", "/openapi.json", "/events", "/nowhere", &format!("/status?token={}", rest.token)] {
        let reply = Reply::to(rest.without_token("GET", path));
        assert!(reply.failure(401, "unauthorized").contains("tabtrace token"));
        assert_eq!(reply.headers["www-authenticate"], "Bearer");
    }
    for wrong in ["", &rest.token[1..], &"0".repeat(64)] {
        Reply::to(rest.without_token("GET", "/status").bearer_auth(wrong)).failure(401, "unauthorized");
    }
    for (header, value) in [
        ("host", "shop.test"),
        ("host", "localhost.shop.test:80"),
        ("origin", "https://shop.test"),
        ("origin", "http://localhost:1"),
        ("origin", "null"),
    ] {
        for method in ["POST", "OPTIONS"] {
            let reply = Reply::to(rest.request(method, "/activity/stop").header(header, value));
            reply.failure(403, "not_permitted");
            assert!(!reply.headers.contains_key("access-control-allow-origin"));
        }
    }
    let own = rest.request("GET", "/activity/status").header("host", "localhost:8000").header("origin", &rest.url);
    assert_eq!(Reply::to(own).success()["state"]["enabled"], true);
}

#[test]
fn the_token_is_in_one_private_file_and_lasts_until_that_is_spoilt() {
    let home = TestHome::new();
    let (rest, file) = (Rest::of(&home), home.path().join("token"));
    assert_eq!(home.text(&["token"]), format!("{}\n", rest.token));
    assert_eq!(home.files_holding(&rest.token), std::slice::from_ref(&file));
    for shown in [home.text(&["status"]), home.run(&["doctor"]).stdout, rest.get("/status").to_string()] {
        assert!(shown.contains(&rest.url) && !shown.contains(&rest.token), "{shown}");
    }
    let after_restart = || {
        home.json(&["shutdown"]);
        let token = Rest::of(&home).token;
        assert_eq!((token.len(), file.metadata().unwrap().permissions().mode() & 0o777), (64, 0o600));
        token
    };
    assert_eq!(after_restart(), rest.token);
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    let second = after_restart();
    assert_ne!(second, rest.token);
    fs::write(&file, "").unwrap();
    assert_ne!(after_restart(), second);
}

#[test]
fn a_taken_port_is_named_and_recording_goes_on() {
    let home = TestHome::new();
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = other.local_addr().unwrap().port();
    home.write_config(&format!("port = {taken}"));
    let status = Output::of(home.command(&["status", "--json"]).env_remove("TABTRACE_PORT")).json();
    let message = format!("another program has port {taken}; end it, or set another `port` in config.toml");
    assert_eq!((&status["url"], &status["url_error"]), (&Value::Null, &json!(message)));
    assert_eq!(failure(&home, &["token"], "port_taken"), message);
    assert!(home.run(&["doctor"]).stdout.contains(&format!("warning  rest        {message}")));

    Port::open(&home, "p", None).deliver(&whole("s"));
    home.write_config("port = 0");
    assert_eq!(each(&Rest::of(&home).get("/sessions")["sessions"], "events"), json!([3]));
}

#[test]
fn a_port_that_is_no_number_is_named() {
    let home = TestHome::new();
    let refusal = Output::of(home.command(&["token", "--json"]).env("TABTRACE_PORT", "http")).json();
    assert!(refusal["code"] == "invalid_config" && refusal.to_string().contains("TABTRACE_PORT"), "{refusal}");
}
