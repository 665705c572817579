//! The messages that carry a CDP client's traffic between the daemon and the worker. They are not redacted, so they go
//! only to their recipient.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, drive::CallerPolicy};

/// Identifies a CDP client. The daemon assigns one to each WebSocket.
pub type ClientId = u64;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromClient {
    /// A leading part of the next command's `params`, when they are too long for one message.
    Part(String),
    Command(Command),
    /// The caller policy has changed.
    Terms(CallerPolicy),
    Gone,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Command {
    pub id: i64,
    pub session: Option<String>,
    pub method: String,
    /// The parameters as JSON text.
    pub params: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToClient {
    /// A leading part of the next message, when that is too long to send whole.
    Part(String),
    Message(String),
    /// A finished download, which the client expects in its own folder under the name `guid`.
    Download {
        path: String,
        folder: String,
        guid: String,
    },
    Dismissed(Error),
}

/// Builds the `error` of a CDP reply. Clients show only the message, so the message begins with the error code.
pub fn fault(error: &Error) -> Value {
    let code = json!(error.code);
    json!({ "code": -32000, "message": format!("{}: {}", code.as_str().unwrap_or_default(), error.message) })
}

/// Splits text into pieces of at most `bytes`, which must be 4 or more. Returns the leading pieces and the last one.
pub fn cut(mut text: &str, bytes: usize) -> (Vec<&str>, &str) {
    let mut parts = Vec::new();
    while text.len() > bytes {
        let (part, rest) = text.split_at(text.floor_char_boundary(bytes));
        parts.push(part);
        text = rest;
    }
    (parts, text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!(super::cut("abc€😀d", 4), (vec!["abc", "€", "😀"], "d"));
        assert_eq!(super::cut("", 4), (vec![], ""));
    }
}
