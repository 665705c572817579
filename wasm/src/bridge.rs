//! What the side panel and the extension's other pages say to the service worker, and through it to the daemon.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabtrace_schema::{Result, run::Progress, wire::DaemonRequest};

use crate::popup::HostState;

pub const PORT_NAME: &str = "bridge";
/// The side panel's port has a name of its own, since an open panel is somebody to ask.
pub const PANEL_PORT_NAME: &str = "panel";

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    Call {
        id: u32,
        request: DaemonRequest,
        /// The origins that the person was shown. They are granted for once if the call begins a run.
        #[serde(default)]
        origins: Vec<String>,
    },
    /// The person approves the origin of the run's open question, which is also their grant for once.
    Grant { origin: String },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    Reply {
        id: u32,
        result: Result<Value>,
    },
    /// Sent to the panel on connection, and after every change.
    View(Box<View>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub host: HostState,
    /// The profile's latest run.
    pub run: Option<Progress>,
}
