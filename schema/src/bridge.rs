//! The messages between the service worker and the side panel or another extension page. The worker forwards their
//! calls to the daemon.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Result, popup::HostState, run::Progress, wire::DaemonRequest};

pub const PORT_NAME: &str = "bridge";
/// The side panel's port has its own name, because an open panel means that the user can be asked questions.
pub const PANEL_PORT_NAME: &str = "panel";

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum BridgeRequest {
    Call {
        id: u32,
        request: DaemonRequest,
        /// The origins that were shown to the user. If the call starts a run, they get a one-time grant.
        #[serde(default)]
        origins: Vec<String>,
    },
    /// The user approves the origin in the run's open question, which also gives it a one-time grant.
    Grant { origin: String },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum BridgeMessage {
    Reply {
        id: u32,
        result: Result<Value>,
    },
    /// Sent to the panel on connection, and after every change.
    View(Box<PanelView>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PanelView {
    pub host: HostState,
    /// The profile's latest run.
    pub run: Option<Progress>,
}
