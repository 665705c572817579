//! The messages between the service worker and the side panel or another extension page. The worker forwards their
//! calls to the daemon.

use std::fmt;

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
    /// The user approves the origin in a run's open question, which also gives that run a one-time grant.
    Grant { session_id: String, origin: String },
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
    /// The profile's runs that are under way, and those that have ended since the latest one began. Oldest first.
    pub runs: Vec<Progress>,
}

/// The model that runs from the side panel use. The key never comes back from the daemon.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelSetup {
    /// `None` if no run could start, because there is no key or no model's name.
    pub model: Option<String>,
    /// A value of `--provider`.
    pub provider: String,
    /// `None` for the provider's own server.
    pub base_url: Option<String>,
    pub workspace: Option<String>,
    pub is_stored: bool,
    pub has_key: bool,
}

/// What the user entered in the side panel's form for a model. An empty text is a field that was left empty.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ModelForm {
    /// A value of `--provider`.
    pub provider: String,
    pub base_url: String,
    pub key: String,
    pub model: String,
    pub workspace: String,
}

/// The fields are left out, so that no log can get the key.
impl fmt::Debug for ModelForm {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("ModelForm").finish_non_exhaustive()
    }
}

/// The evidence of an error that refuses a [`ModelForm`].
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelFormFault {
    pub field: Option<ModelFormField>,
    /// The models that the server offers, if the user has to choose one.
    pub models: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelFormField {
    BaseUrl,
    Key,
    Model,
    Workspace,
}
