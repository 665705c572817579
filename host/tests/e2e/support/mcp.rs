//! Calling `tabtrace mcp` through the protocol's official TypeScript client.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
};

use serde_json::{Value, json};
use tabtrace::base::home::HOME_VARIABLE;

use super::{BINARY, DEADLINE, Process, TestHome, installed};

pub struct Mcp {
    process: Process,
    answers: Receiver<String>,
}

impl Mcp {
    /// `flags` follow `tabtrace mcp`.
    #[track_caller]
    pub fn start(home: &TestHome, flags: &[&str]) -> Self {
        installed("node_modules/@modelcontextprotocol/sdk");
        let mut node = Command::new("node");
        home.isolate(&mut node);
        node.arg(installed("host/tests/e2e/support/mcp_client.mjs")).args([BINARY, "mcp"]).args(flags);
        let mut process =
            Process::spawn(node.env(HOME_VARIABLE, home.path()).stdin(Stdio::piped()).stdout(Stdio::piped()));
        let (lines, (sender, answers)) = (BufReader::new(process.stdout.take().unwrap()).lines(), mpsc::channel());
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { process, answers }
    }

    /// What a method of the client gives, such as `listTools`, or else `{"thrown": …}`.
    #[track_caller]
    pub fn ask(&self, method: &str, parameters: Value) -> Value {
        writeln!(self.process.stdin.as_ref().unwrap(), "{}", json!([method, parameters])).unwrap();
        serde_json::from_str(&self.answers.recv_timeout(DEADLINE).unwrap()).unwrap()
    }

    /// Calls a tool and returns its whole result, also if that is an error.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.ask("callTool", json!({ "name": tool, "arguments": arguments }))
    }

    /// Calls a tool without waiting for its result. `cancelTool`, `toolProgress` and `toolResult` can be asked next.
    #[track_caller]
    pub fn begin(&self, tool: &str, arguments: Value) {
        self.ask("beginTool", json!({ "name": tool, "arguments": arguments }));
    }

    /// The text of a tool that must succeed.
    #[track_caller]
    pub fn text(&self, tool: &str, arguments: Value) -> String {
        text_of(&self.call(tool, arguments), false)
    }

    /// The text of a tool that must fail. It begins with the code.
    #[track_caller]
    pub fn error(&self, tool: &str, arguments: Value) -> String {
        text_of(&self.call(tool, arguments), true)
    }
}

#[track_caller]
fn text_of(result: &Value, is_error: bool) -> String {
    assert_eq!(result["isError"], is_error, "{result}");
    result["content"][0]["text"].as_str().unwrap().to_owned()
}
