//! The real binary with no browser: a test takes Chrome's end of the relay's pipes. Only `real_exports` has one.

mod cli;
mod daemon;
mod har;
mod import;
mod otlp;
mod playwright_trace;
mod real_exports;
mod recording;
mod redact;
mod relay;
mod stream;
mod video;
mod zip;

use std::{
    fs,
    io::Write,
    process::{ChildStdin, Command, Stdio},
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver},
    },
    thread,
};

use native_messaging::host::decode_message_opt;
use serde_json::{Value, json};
use tabtrace_schema::{Timestamp, wire::MAX_BYTES_TO_WORKER};

use crate::support::{DEADLINE, Output, Process, TestHome, poll, wait_until};

const ORIGIN: &str = "chrome-extension://test/";

/// A relay, spoken to as a service worker would.
pub struct Port {
    process: Process,
    stdin: Option<Arc<Mutex<ChildStdin>>>,
    messages: Receiver<Value>,
}

fn write_frame(stdin: &Mutex<ChildStdin>, body: &[u8]) -> std::io::Result<()> {
    stdin.lock().unwrap().write_all(&[&(body.len() as u32).to_ne_bytes(), body].concat())
}

impl Port {
    pub fn open(home: &TestHome, profile: &str, recording: Option<&str>) -> Self {
        Self::through(&mut home.command(&[ORIGIN]), profile, recording)
    }

    fn through(command: &mut Command, profile: &str, recording: Option<&str>) -> Self {
        let mut port = Self::spawn(command, profile, recording);
        // The answer to a later message shows that the hello has had all its effects.
        port.ask(json!({ "name": "privacy" }));
        port
    }

    fn spawn(command: &mut Command, profile: &str, recording: Option<&str>) -> Self {
        let mut process = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let (mut stdout, (sender, messages)) = (process.stdout.take().unwrap(), mpsc::channel());
        let stdin = Arc::new(Mutex::new(process.stdin.take().unwrap()));
        let answers = Arc::downgrade(&stdin);
        thread::spawn(move || {
            while let Some(text) = decode_message_opt(&mut stdout, MAX_BYTES_TO_WORKER).unwrap() {
                let message: Value = serde_json::from_str(&text).unwrap();
                // This worker holds nothing back, so a flush is done at once.
                if let Some(stdin) = answers.upgrade().filter(|_| message["request"]["name"] == "flush") {
                    let reply = json!({ "type": "reply", "id": message["id"], "result": { "Ok": null } });
                    write_frame(&stdin, reply.to_string().as_bytes()).ok();
                } else {
                    sender.send(message).ok();
                }
            }
        });
        let mut port = Self { process, stdin: Some(stdin), messages };
        port.send(&json!({
            "type": "hello", "profile": profile, "browser": "Chromium 1", "version": "0.0.1", "build": "0.0.1+0",
            "recording": recording,
        }));
        port.expect("welcome");
        port
    }

    fn send_bytes(&mut self, body: &[u8]) {
        write_frame(self.stdin.as_ref().unwrap(), body).unwrap();
    }

    fn send(&mut self, message: &Value) {
        self.send_bytes(message.to_string().as_bytes());
    }

    #[track_caller]
    pub fn expect(&self, kind: &str) -> Value {
        let message = self.messages.recv_timeout(DEADLINE).unwrap();
        assert_eq!(message["type"], kind, "{message}");
        message
    }

    fn send_batch(&mut self, events: &[Value], drafts: &[Value]) {
        self.send(
            &json!({ "type": "events", "session_id": events[0]["session_id"], "events": events, "drafts": drafts }),
        );
    }

    /// Gives the acknowledgement.
    #[track_caller]
    pub fn deliver(&mut self, events: &[Value]) -> Value {
        self.send_batch(events, &[]);
        self.expect("ack")
    }

    /// Gives `{"Ok": …}` or `{"Err": …}`.
    #[track_caller]
    fn ask(&mut self, request: Value) -> Value {
        self.send(&json!({ "type": "call", "id": 7, "request": request }));
        self.expect("reply")["result"].take()
    }

    pub fn reply(&mut self, call: &Value, state: &str, session: &str) {
        let status =
            json!({ "state": state, "session_id": session, "elapsed_ms": 0, "events": 0, "driven_tabs_only": true });
        self.send(&json!({ "type": "reply", "id": call["id"], "result": { "Ok": status } }));
    }

    fn wait_for_exit(&mut self) {
        poll("the relay to exit", || self.process.try_wait().unwrap());
    }
}

/// The event that a worker numbers `seq`, that many seconds into a day in 2020.
pub fn event(session: &str, seq: u64, kind: &str, data: Value) -> Value {
    let id = if kind == "session_end" { "end".into() } else { format!("e{seq}") };
    let ts = Timestamp(1_577_836_800_000 + seq as i64 * 1000);
    json!({ "v": 1, "session_id": session, "id": id, "seq": seq, "ts": ts, "type": kind, "actor": "human", "data": data })
}

pub fn start(session: &str) -> Value {
    event(session, 1, "session_start", json!({ "task": "Order a lamp", "browser": "Chromium 1" }))
}

fn typed(session: &str, seq: u64, value: &str) -> Value {
    let target = json!({ "role": "textbox", "name": "Search", "selector": "#q" });
    event(session, seq, "type", json!({ "target": target, "value": value, "redacted": false, "source": "keyboard" }))
}

pub fn end(session: &str, seq: u64) -> Value {
    event(session, seq, "session_end", json!({ "status": "completed", "reason": "user_stop" }))
}

pub fn whole(session: &str) -> [Value; 3] {
    [start(session), typed(session, 2, "lämp 😀"), end(session, 3)]
}

fn jsonl(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn import(home: &TestHome, bytes: impl AsRef<[u8]>) -> Output {
    fs::write(home.scratch("trace.jsonl"), bytes).unwrap();
    home.run(&["import", "trace.jsonl", "--json"])
}

fn ids(home: &TestHome, session: &str) -> Vec<String> {
    home.export(session).into_iter().map(|event| event.id).collect()
}

fn sessions(output: &Value) -> Vec<&str> {
    output["sessions"].as_array().unwrap().iter().map(|session| session["session_id"].as_str().unwrap()).collect()
}

fn daemon_pid(home: &TestHome) -> u32 {
    home.json(&["status"])["daemon_pid"].as_u64().unwrap() as u32
}

fn kill_daemon(home: &TestHome) {
    let pid = daemon_pid(home);
    crate::support::kill(pid);
    wait_until("the daemon to die", || !crate::support::is_running(pid));
}

/// Gives the message of a command that must fail with this code.
#[track_caller]
pub fn failure(home: &TestHome, arguments: &[&str], code: &str) -> String {
    let output = home.run(&[arguments, &["--json"]].concat());
    let error = output.json();
    assert_eq!((&error["success"], &error["code"]), (&json!(false), &json!(code)), "{output:?}");
    assert_eq!(output.code, if code == "invalid_input" { 2 } else { 1 });
    error["error"].as_str().unwrap().to_owned()
}
