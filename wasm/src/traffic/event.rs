//! A traffic event that has not been redacted yet. The recorder holds it until that is safe.

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Payload,
    traffic::{Body, ResolvedStack},
};

use super::BodyRequest;

#[derive(Serialize, Deserialize)]
pub struct TrafficEvent {
    pub payload: Payload,
    pub ts: i64,
    /// When the event's request began.
    pub began: i64,
    /// True if the event belongs to a site that the user lists as secret.
    pub is_secret: bool,
    /// Set while the body still has to be fetched.
    pub body: Option<BodyRequest>,
    /// The stack of a page error or a console error, as V8 writes it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stack: String,
    /// Set while that stack still has to be resolved through source maps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack_request: Option<StackRequest>,
}

/// Where an error was thrown.
#[derive(Clone, Serialize, Deserialize)]
pub struct StackRequest {
    pub session: Option<String>,
    /// The origin of the frame or the worker.
    pub origin: String,
    pub has_debugger: bool,
}

impl TrafficEvent {
    pub fn new(payload: Payload, ts: i64, is_secret: bool) -> Self {
        Self { payload, ts, began: ts, is_secret, body: None, stack: String::new(), stack_request: None }
    }

    pub fn is_script_error(&self) -> bool {
        match &self.payload {
            Payload::Console(line) => line.level == "error",
            payload => matches!(payload, Payload::PageError(_)),
        }
    }

    /// The body that the event has so far.
    pub fn kept_body(&self) -> Option<&Body> {
        match &self.payload {
            Payload::NetworkRequest(request) => request.body.as_ref(),
            Payload::NetworkResponse(response) => response.body.as_ref(),
            Payload::WebsocketMessage(message) | Payload::EventStreamMessage(message) => Some(&message.body),
            _ => None,
        }
    }

    /// The size of the parts that can be large.
    pub fn text_bytes(&self) -> usize {
        let (text, resolved) = match &self.payload {
            Payload::Console(line) => (line.text.len(), &line.resolved),
            Payload::PageError(error) => (error.message.len() + error.stack.len(), &error.resolved),
            _ => (self.kept_body().map_or(0, |body| body.text.len()), &None),
        };
        let size = |it: &ResolvedStack| it.stack.len() + it.excerpt.as_ref().map_or(0, |excerpt| excerpt.text.len());
        text + self.stack.len() + resolved.as_ref().map_or(0, size)
    }

    pub fn set_resolved(&mut self, resolved: Option<ResolvedStack>) {
        self.stack_request = None;
        match &mut self.payload {
            Payload::Console(line) => line.resolved = resolved,
            Payload::PageError(error) => error.resolved = resolved,
            _ => {}
        }
    }
}
