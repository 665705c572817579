//! All that a command prints. Pages write much of it, so nothing passes that could steer a terminal.

use std::{
    io::{self, Write},
    process::{self, ExitCode},
};

use serde::Serialize;
use serde_json::json;

use super::text::steers_terminal;
use crate::base::{
    error::{Context, Error, ErrorCode, Result},
    json_reply,
};

pub const FAILED: u8 = 1;
pub const WRONG_USAGE: u8 = 2;

/// Prints a command's result: with `json` the fields of `value`, and otherwise `human`. The object has
/// `"success": true`, unless `value` has a `success` of its own.
pub fn print(json: bool, value: &impl Serialize, human: &str) -> Result<()> {
    match write(format(json, value, human).as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context(ErrorCode::Io, "cannot write to standard output"),
    }
}

/// What [`print`] prints.
pub fn format(json: bool, value: &impl Serialize, human: &str) -> String {
    if !json {
        return format!("{}\n", inert(human));
    }
    format!("{}\n", inert_json(&json_reply::success(json!(value)).to_string()))
}

/// Prints a piece of a long output as it is. Once the reader has left, as `head` does, the process ends quietly.
pub fn stream(data: &[u8]) -> Result<()> {
    match write(data) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(0),
        written => written.context(ErrorCode::Io, "cannot write to standard output"),
    }
}

/// Says something beside the result, on standard error.
pub fn note(text: &str) {
    writeln!(io::stderr(), "{}", inert(text)).ok();
}

/// Reports an error, and gives the exit code for it.
pub fn fail(json: bool, error: &Error) -> ExitCode {
    if !json || print(true, &json_reply::failure(error), "").is_err() {
        note(&format!("error: {error}"));
    }
    ExitCode::from(if error.code == ErrorCode::InvalidInput { WRONG_USAGE } else { FAILED })
}

/// The same JSON, with escapes for the controls that JSON itself lets through.
pub fn inert_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character > '~' && steers_terminal(character) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn inert(text: &str) -> String {
    text.replace(|character| character != '\n' && steers_terminal(character), " ")
}

fn write(data: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(data)?;
    stdout.flush()
}
