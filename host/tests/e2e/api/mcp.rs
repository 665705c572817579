//! The tools, through the official client.

use std::thread;

use tabtrace::commands::client;
use tabtrace_schema::ErrorCode;

use super::*;
use crate::support::{Mcp, block_on};

#[test]
fn the_tools_are_listed_briefly_and_with_their_hints() {
    let home = TestHome::new();
    let mcp = Mcp::start(&home, &[]);
    assert_eq!(mcp.ask("getServerVersion", Value::Null)["name"], "tabtrace");
    let list = mcp.ask("listTools", Value::Null);
    let text = list.to_string();
    assert!(text.chars().count() < 12_000 && !text.contains("\"profile\"") && !text.contains("\"null\""), "{text}");
    let tool = |name: &str| list["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
    assert_eq!(tool("read_trace")["annotations"], json!({ "readOnlyHint": true }));
    assert_eq!(tool("read_trace")["inputSchema"]["required"], json!(["id"]));
    assert_eq!(tool("record_start")["annotations"], json!({ "destructiveHint": false }));
}

#[test]
fn a_model_records_in_the_chosen_profile_and_reads_the_trace() {
    let home = TestHome::new();
    let (_other, mut port) = (Port::open(&home, "home", None), Port::open(&home, "work", None));
    let mcp = Mcp::start(&home, &["--profile", "work"]);
    let browser = thread::spawn(move || {
        let call = port.expect("call");
        assert_eq!(call["request"]["task"], "Order a lamp");
        let [start, typed, _] = whole("s");
        port.deliver(&[start, typed, logged("s", 3, "error", "Out of stock")]);
        port.reply(&call, "recording", "s");
        let whose = port.expect("call");
        port.reply(&whose, "recording", "s");
        let call = port.expect("call");
        port.deliver(&[end("s", 4)]);
        port.reply(&call, "stopped", "s");
        port
    });
    assert!(mcp.text("record_start", json!({ "task": "Order a lamp", "no_video": null })).starts_with("Recording s"));
    assert_eq!(mcp.text("record_stop", json!({})), "Stopped s: 4 events, 0s.");
    let _port = browser.join().unwrap();

    assert!(mcp.text("list_traces", json!({})).contains("Order a lamp"));
    let steps = mcp.text("read_trace", json!({ "id": "last" }));
    assert!(steps.contains("Typed “lämp 😀” into “Search”") && !steps.contains("Out of stock"), "{steps}");
    let page = mcp.text("read_trace", json!({ "id": "s", "brief": false, "offset": 2, "limit": 1 }));
    assert!(page.ends_with("Console error: Out of stock\nThere is more, from offset 3."), "{page}");
    assert_eq!(mcp.text("activity", json!({ "types": ["console"] })), "3 console error Out of stock\nWatermark: 4");
}

#[test]
fn a_mistake_is_a_result_and_the_server_outlives_the_daemon() {
    let home = TestHome::new();
    let mcp = Mcp::start(&home, &[]);
    assert!(mcp.error("read_trace", json!({ "id": "x" })).starts_with("session_not_found: no recording has"));
    assert!(mcp.error("read_trace", json!({ "session": "x" })).starts_with("invalid_input: `show` has no field"));
    assert!(mcp.call("delete", json!({ "id": "x" }))["thrown"].as_str().unwrap().contains("no tool delete"));
    assert_eq!(home.json(&["shutdown"])["was_running"], true);
    assert!(mcp.text("list_traces", json!({})).starts_with("No recordings"));
    let ended = home.run(&["mcp"]);
    assert_eq!((ended.code, ended.stdout.as_str()), (0, ""));
}

#[test]
fn the_daemon_keeps_the_commands_of_the_shell_from_a_model() {
    let home = TestHome::new();
    let pid = home.json(&["status"])["daemon_pid"].clone();
    for command in ["token", "shutdown", "import", "delete", "prune", "redact", "tail"] {
        let refusal = block_on(client::call_as_tool(home.home(), command, json!({}), |_| ())).unwrap_err();
        assert_eq!(refusal.code, ErrorCode::NotPermitted, "{command}");
    }
    assert_eq!(home.json(&["status"])["daemon_pid"], pid);
}
