//! Prints the output of commands. Much of the text comes from web pages, so control characters that a terminal would
//! act on are removed or escaped.

use std::{
    io::{self, Write},
    process::{self, ExitCode},
};

use serde::Serialize;
use serde_json::json;

use super::text::is_terminal_control;
use crate::base::{
    error::{Context, Error, ErrorCode, Result},
    json_reply, progress_bar,
};

pub const FAILED: u8 = 1;
pub const WRONG_USAGE: u8 = 2;

/// Prints a command's result: `value` as a JSON object if `json` is set, and otherwise the text `human`. The object has
/// `"success": true`, unless `value` has its own `success` field.
pub fn print(json: bool, value: &impl Serialize, human: &str) -> Result<()> {
    match write(format(json, value, human).as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context(ErrorCode::Io, "cannot write to standard output"),
    }
}

/// Returns the text that [`print`] would print.
pub fn format(json: bool, value: &impl Serialize, human: &str) -> String {
    if !json {
        return format!("{}\n", strip_controls(human));
    }
    format!("{}\n", escape_json_controls(&json_reply::success(json!(value)).to_string()))
}

/// Prints part of a long output, without escaping. If the reader has closed the pipe, as `head` does, the process exits
/// quietly.
pub fn stream(data: &[u8]) -> Result<()> {
    match write(data) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(0),
        written => written.context(ErrorCode::Io, "cannot write to standard output"),
    }
}

/// Prints a message that is not part of the result, on standard error.
pub fn note(text: &str) {
    progress_bar::print_above(|| drop(writeln!(io::stderr(), "{}", strip_controls(text))));
}

/// Prints an error, and returns the exit code for it.
pub fn fail(json: bool, error: &Error) -> ExitCode {
    if !json || print(true, &json_reply::failure(error), "").is_err() {
        note(&format!("error: {error}"));
    }
    ExitCode::from(if error.code == ErrorCode::InvalidInput { WRONG_USAGE } else { FAILED })
}

/// Escapes the terminal control characters that JSON allows unescaped. The JSON value stays the same.
pub fn escape_json_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character > '~' && is_terminal_control(character) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn strip_controls(text: &str) -> String {
    text.replace(|character| character != '\n' && is_terminal_control(character), " ")
}

fn write(data: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(data)?;
    stdout.flush()
}
