//! The routes that the registry gives.

use std::{
    fs,
    io::{Read, Write},
    net::{Shutdown, TcpStream},
    process::Command,
};

use tabtrace::commands::COMMANDS;

use super::*;
use crate::support::{DEADLINE, Output, installed};

fn with_recording() -> (TestHome, Rest) {
    let home = TestHome::new();
    Port::open(&home, "p", None).deliver(&whole("s"));
    let rest = Rest::of(&home);
    (home, rest)
}

#[test]
fn a_route_answers_as_its_command_does() {
    let (home, rest) = with_recording();
    assert_eq!(rest.get("/sessions"), home.json(&["list"]));
    assert_eq!(rest.get("/sessions/%73?offset=1&limit=1"), home.json(&["show", "s", "--offset=1", "--limit=1"]));
    assert_eq!(rest.call("GET", "/sessions/x", Value::Null).json(), home.run(&["show", "x", "--json"]).json());
    rest.call("GET", "/sessions/x/export", Value::Null).failure(404, "session_not_found");

    let export = |query: &str| rest.call("GET", &format!("/sessions/last/export{query}"), Value::Null);
    assert_eq!(export("").bytes, home.text(&["export", "s"]).into_bytes());
    for (format, mime) in [("jsonl", "application/x-ndjson"), ("har", "application/json"), ("zip", "application/zip")] {
        assert_eq!(export(&format!("?format={format}")).headers["content-type"], mime);
    }
}

#[test]
fn a_body_is_json_whatever_it_is_called() {
    let home = TestHome::new();
    let rest = Rest::of(&home);
    let config = || rest.request("POST", "/activity/config");
    let as_form = config().header("content-type", "application/x-www-form-urlencoded");
    for (request, expected) in [
        (config().body(r#"{"autoStart":false}"#), false),
        (config(), false),
        (as_form.body("\u{feff}{\"autoStart\":true}\r\n"), true),
        (rest.request("POST", "/activity/config?autoStart=false"), false),
    ] {
        assert_eq!(Reply::to(request).success()["state"]["autoStart"], expected);
    }
}

#[test]
fn a_wrong_request_is_told_what_is_wrong() {
    let (_home, rest) = with_recording();
    for (method, path, body, status, code, words) in [
        ("GET", "/sessions?limt=1", "", 400, "invalid_input", "no field \"limt\"; it takes limit"),
        ("GET", "/sessions?limit=ten", "", 400, "invalid_input", "limit: invalid type"),
        ("GET", "/sessions/%ff", "", 400, "invalid_input", "the path"),
        ("GET", "/sessions/s/export?output=x", "", 400, "invalid_input", "no field \"output\""),
        ("GET", "/activity/poll?types=consol", "", 400, "invalid_input", "`console`"),
        ("GET", "/events?since=x", "", 400, "invalid_input", "since"),
        ("POST", "/record/start", "{\"task\":", 400, "invalid_input", "JSON object"),
        ("POST", "/record/start", "[]", 400, "invalid_input", "JSON object"),
        ("POST", "/record/start", &" ".repeat(17 << 20), 413, "too_large", "16 MiB"),
        ("GET", "/record/start", "", 405, "not_found", "no route GET /record/start"),
        ("DELETE", "/sessions/s", "", 405, "not_found", "/openapi.json"),
        ("POST", "/shutdown", "", 404, "not_found", "/openapi.json"),
        ("GET", "/token", "", 404, "not_found", "/openapi.json"),
    ] {
        let message = Reply::to(rest.request(method, path).body(body.to_owned())).failure(status, code);
        assert!(message.contains(words), "{path}: {message}");
    }
    assert_eq!(rest.call("GET", "/record/start", Value::Null).headers["allow"], "POST");
}

#[test]
fn a_caller_who_leaves_in_mid_command_disturbs_no_other() {
    let home = TestHome::new();
    let (mut port, rest) = (Port::open(&home, "p", None), Rest::of(&home));
    let mut caller = TcpStream::connect(rest.url.trim_start_matches("http://")).unwrap();
    write!(caller, "POST /record/start HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\r\n", rest.token)
        .unwrap();
    let call = port.expect("call");
    caller.shutdown(Shutdown::Write).unwrap();
    caller.set_read_timeout(Some(DEADLINE)).unwrap();
    assert_eq!(caller.read(&mut [0]).unwrap(), 0);
    port.reply(&call, "recording", "s");
    port.deliver(&[start("s")]);
    assert_eq!(rest.get("/status")["profiles"][0]["recording"], "s");
}

#[test]
fn the_openapi_document_is_valid_and_has_every_route() {
    let (home, rest) = with_recording();
    let document = rest.call("GET", "/openapi.json", Value::Null).json();
    fs::write(home.scratch("openapi.json"), document.to_string()).unwrap();
    let validator = installed("node_modules/@seriousme/openapi-schema-validator/bin/validate-api-cli.js");
    let verdict = Output::of(Command::new("node").arg(validator).arg(home.scratch("openapi.json")));
    assert_eq!((verdict.code, verdict.json()["valid"].clone()), (0, json!(true)), "{verdict:?}");

    for (method, path) in COMMANDS.iter().filter_map(|entry| entry.spec.route) {
        let parameters = each(&document["paths"][path][method.to_lowercase()]["parameters"], "in");
        let in_path = parameters.as_array().unwrap().iter().filter(|place| *place == "path").count();
        assert_eq!(in_path, path.matches('{').count(), "{path} names a field that its command does not have");
    }
}

#[test]
fn completions_offer_the_commands_and_their_flags() {
    let home = TestHome::new();
    fs::write(home.scratch("completions"), home.text(&["completions", "bash"])).unwrap();
    let offered = |words: &str| {
        let script = format!(
            "source completions; COMP_WORDS=(tabtrace {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _tabtrace tabtrace \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD - 1]}}\"; echo ${{COMPREPLY[*]}}"
        );
        let mut bash = Command::new("bash");
        home.isolate(&mut bash);
        Output::of(bash.args(["-c", &script])).stdout
    };
    assert_eq!([offered("activity po"), offered("record start --ta"), offered("daem")], ["poll\n", "--task\n", "\n"]);
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(home.json(&["completions", shell])["script"].as_str().unwrap().contains("response-bodies"), "{shell}");
    }
}
