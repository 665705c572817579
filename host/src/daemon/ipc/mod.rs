//! The protocol between the daemon and the relays and clients that connect to it. Different releases can meet on the
//! socket, so these messages must stay compatible.
//!
//! This file has the messages. `socket` finds the socket, `frame` reads and writes frames, and `release` decides which
//! of two binaries is newer.

mod frame;
mod release;
pub mod socket;

use std::{collections::BTreeMap, env};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabtrace_schema::drive::Secret;

pub use self::{
    frame::{Connection, Reader, Writer},
    release::Release,
};
use crate::base::error::Result;

/// The model settings that the command line reads from its environment. The daemon never reads them from its own.
pub const MODEL_VARIABLES: [&str; 6] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
];
/// The command line passes these on as well, since a daemon that the browser started has none of them.
const PROXY_VARIABLES: [&str; 8] =
    ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"];

/// The first message on every connection, sent by the side that connects.
#[derive(Debug, Serialize, Deserialize)]
pub struct Greeting {
    pub release: Release,
    /// Set by a relay, whose later frames are a worker's messages. If this is `None`, one [`Request`] follows.
    pub relay: Option<RelayInfo>,
    /// `TABTRACE_STREAM_URL` in the sender's environment.
    pub stream_url: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RelayInfo {
    pub pid: u32,
    pub browser_pid: Option<u32>,
    pub user_data_dir: Option<String>,
    /// Set if the relay reaches the browser over CDP.
    #[serde(default)]
    pub remote: Option<RemoteBrowser>,
}

/// A browser that may be on another machine, and so shares neither this machine's files nor its clock.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RemoteBrowser {
    /// The host and the port of its address. The rest of the address may hold a key, and the daemon never gets it.
    pub host: String,
    /// Whether the browser is nobody's own, and is therefore trusted like one that Tabtrace launched.
    pub is_dedicated: bool,
    /// Whether it is a series' session on a Selenium Grid.
    pub is_on_grid: bool,
    /// How far the browser's clock is ahead of this machine's.
    pub clock_offset_ms: i64,
}

/// The daemon's call to the relay of a browser on a Grid. The relay answers as a worker would, with a `Reply`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToRelay {
    /// Copies a file of this machine to the browser's machine, and returns its path there.
    SendFile { id: u64, path: String },
    /// Copies a download from the browser's machine, and returns its path here.
    FetchDownload { id: u64, path: String },
}

/// The daemon's answer to a [`Greeting`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Admission {
    /// Whether this daemon is about to exit because the greeting came from a newer release, which then starts its own
    /// daemon.
    pub stepping_down: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub command: String,
    pub input: Value,
    /// Whether the sender is `tabtrace mcp`, which acts for a model and not for the user.
    #[serde(default)]
    pub mcp: bool,
    #[serde(default)]
    pub shell: Option<Shell>,
    /// Whether the sender understands [`Response::Notice`].
    #[serde(default)]
    pub takes_notices: bool,
}

/// Settings from the user's shell, which only the command line can pass to a run. They are not part of any command's
/// input, so no other caller can set them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shell {
    /// The environment variables that give a model's endpoint, its key and the proxy.
    pub variables: BTreeMap<String, String>,
    pub secrets: Vec<Secret>,
    /// Whether the command runs in a terminal, where the user can answer questions.
    pub is_attended: bool,
    /// The Selenium Grid on which to run, as JSON. Its address may hold a key.
    #[serde(default)]
    pub grid: Option<String>,
    #[serde(default)]
    pub tabs_after_run: TabsAfterRun,
}

/// What becomes of the tabs that a run has opened.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TabsAfterRun {
    #[default]
    Kept,
    Closed,
    /// The page of a row that ends its batch stays open, so that the user can see what is in the way.
    ClosedUnlessBatchEnds,
}

impl Shell {
    /// Replaces each secret in a text that the user wrote with its placeholder.
    pub fn masked(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(&secret.value, &secret.placeholder()))
    }

    pub fn proxy_variables(&self) -> BTreeMap<String, String> {
        self.variables.clone().into_iter().filter(|(name, _)| PROXY_VARIABLES.contains(&name.as_str())).collect()
    }

    pub fn variables() -> BTreeMap<String, String> {
        MODEL_VARIABLES
            .into_iter()
            .chain(PROXY_VARIABLES)
            .filter_map(|name| Some((name.into(), env::var(name).ok()?)))
            .collect()
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// A heartbeat, sent every few seconds so that a client can tell a long command from a stuck daemon.
    Working,
    /// The next frame holds raw bytes of the command's stream.
    Data,
    /// A message for the user while the command is still running, for example that it is waiting for their answer.
    Notice(String),
    Done(Result<Value>),
}
