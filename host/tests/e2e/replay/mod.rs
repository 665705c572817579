//! Doing a recording again: by `replay`, and by the scripts that `export` writes.

mod changes;
mod failures;
mod order;
mod scripts;
mod user;

use serde_json::Value;

use crate::support::{Output, TestHome};

/// Patient, since other tests share the machine, unless the arguments have a timeout. Gives the exit code too.
#[track_caller]
pub fn replay(home: &TestHome, arguments: &[&str], variables: &[(&str, &str)]) -> (i32, Value) {
    let patience = if arguments.contains(&"--timeout") { &[][..] } else { &["--timeout", "30000"] };
    let mut command = home.command(&[&["--json", "replay"], arguments, patience].concat());
    let output = Output::of(command.envs(variables.iter().copied()));
    (output.code, output.json())
}

#[track_caller]
pub fn stop(home: &TestHome) -> String {
    home.json(&["record", "stop"])["session_id"].as_str().unwrap().to_owned()
}
