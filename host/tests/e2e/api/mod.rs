//! REST, the event stream and MCP, with a test in the browser's place.

mod access;
mod activity;
mod events;
mod mcp;
mod rest;

use serde_json::{Value, json};

use crate::{
    host::{Port, end, event, failure, start, whole},
    support::{Reply, Rest, TestHome},
};

fn logged(session: &str, seq: u64, level: &str, text: &str) -> Value {
    event(session, seq, "console", json!({ "level": level, "text": text }))
}

/// A field of each object in a list.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// More console lines than the daemon keeps in memory and the socket's buffers hold: 300 of 100 kB.
fn flood(port: &mut Port, session: &str) {
    let text = "x".repeat(100_000);
    for batch in 0..60 {
        port.deliver(&(0..5).map(|n| logged(session, 2 + batch * 5 + n, "log", &text)).collect::<Vec<_>>());
    }
}
