//! How relays and clients talk to the daemon. Every release must go on understanding these messages.

mod frame;
mod release;
pub mod socket;

use std::{collections::BTreeMap, env};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabtrace_schema::drive::Secret;

pub use self::{
    frame::{Connection, Reader, Writer},
    release::Release,
};
use crate::base::error::Result;

/// What the command line reads in its shell. The daemon never looks at its own environment for these.
pub const MODEL_VARIABLES: [&str; 5] =
    ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL"];

/// The first frame from whoever connects.
#[derive(Debug, Serialize, Deserialize)]
pub struct Greeting {
    pub release: Release,
    /// Present if the frames that follow are a service worker's. Otherwise one [`Request`] follows.
    pub relay: Option<RelayInfo>,
    /// `TABTRACE_STREAM_URL` in the sender's environment.
    pub stream_url: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RelayInfo {
    pub pid: u32,
    pub browser_pid: Option<u32>,
    pub user_data_dir: Option<String>,
}

/// The daemon's answer to a [`Greeting`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Admission {
    /// The greeting came from a newer release, so this daemon ends and leaves the home to that one.
    pub stepping_down: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub command: String,
    pub input: Value,
    /// The sender is `tabtrace mcp`, which asks for a model and not for the person at the shell.
    #[serde(default)]
    pub mcp: bool,
    #[serde(default)]
    pub shell: Option<Shell>,
    /// The sender understands [`Response::Notice`].
    #[serde(default)]
    pub takes_notices: bool,
}

/// What only the command line can bring to a run. It is no field of any command, so no other caller can give it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shell {
    /// Those that name a model's endpoint and key.
    pub variables: BTreeMap<String, String>,
    pub secrets: Vec<Secret>,
    /// It runs in a terminal, where a question can be answered.
    pub is_attended: bool,
}

impl Shell {
    /// The person's own words, with placeholders for any secret in them.
    pub fn masked(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(&secret.value, &secret.placeholder()))
    }

    pub fn variables() -> BTreeMap<String, String> {
        MODEL_VARIABLES.into_iter().filter_map(|name| Some((name.into(), env::var(name).ok()?))).collect()
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// Sent every few seconds, so that a client can tell a long command from a stuck daemon.
    Working,
    /// The next frame holds raw bytes of the command's stream.
    Data,
    /// Something to tell the user before the command has ended, such as that it waits for their answer.
    Notice(String),
    Done(Result<Value>),
}
