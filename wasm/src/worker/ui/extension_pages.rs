//! The side panel and the library: forwarding their calls to the daemon, and showing the panel the runs.

use serde_json::Value;
use tabtrace_schema::{
    bridge::{BridgeMessage, BridgeRequest, PanelView},
    run::Progress,
    wire::DaemonRequest,
};

use super::run_status::RunStatus;
use crate::{
    platform::{Port, spawn},
    worker::{
        errors::host_unavailable,
        events::{Event, EventSender},
        recording::Recording,
    },
};

pub enum ExtensionPageEvent {
    Opened {
        port: Port,
        is_panel: bool,
    },
    Request(Port, BridgeRequest),
    Closed(Port),
    /// The call that offered origins has returned.
    OfferEnded,
}

#[derive(Default)]
pub struct ExtensionPages {
    panels: Vec<Port>,
    last_view: Option<PanelView>,
    runs: RunStatus,
    /// The origins that the user allowed in the panel for the run that a call is about to begin.
    offered_origins: Vec<String>,
}

pub fn accept(events: &EventSender, port: Port, is_panel: bool) {
    events.send(Event::ExtensionPage(ExtensionPageEvent::Opened { port: port.clone(), is_panel }));
    let (on_request, asking) = (events.clone(), port.clone());
    let (on_close, closed) = (events.clone(), port.clone());
    port.listen(
        move |message| {
            if let Ok(request) = message.parse() {
                on_request.send(Event::ExtensionPage(ExtensionPageEvent::Request(asking.clone(), request)));
            }
        },
        move |_| on_close.send(Event::ExtensionPage(ExtensionPageEvent::Closed(closed.clone()))),
    );
}

impl ExtensionPages {
    pub fn has_panel(&self) -> bool {
        !self.panels.is_empty()
    }

    pub fn has_question(&self) -> bool {
        self.runs.first_question().is_some()
    }

    pub fn take_offered_origins(&mut self) -> Vec<String> {
        std::mem::take(&mut self.offered_origins)
    }

    pub fn show_progress(&mut self, progress: Progress) {
        self.runs.handle_progress(progress);
    }

    pub fn handle(&mut self, event: ExtensionPageEvent, recording: &mut Recording) {
        match event {
            ExtensionPageEvent::Opened { port, is_panel } => {
                if is_panel {
                    self.panels.push(port);
                }
                self.last_view = None;
                if !recording.host.has_port() {
                    recording.connect_to_host();
                }
            }
            ExtensionPageEvent::Request(_, BridgeRequest::Grant { session_id, origin }) => {
                let asker = self.runs.shown().find(|run| run.session_id == session_id);
                if asker.and_then(|run| run.question.as_ref()?.origin.as_ref()) == Some(&origin)
                    && let Some(owner) = recording.session.owner_of_recording(&session_id)
                    && let Some(run) = recording.session.driving.run_mut(owner)
                {
                    run.once.insert(origin);
                }
            }
            ExtensionPageEvent::Request(port, BridgeRequest::Call { id, request, origins }) => {
                self.forward_call(port, id, request, origins, recording);
            }
            ExtensionPageEvent::Closed(port) => self.panels.retain(|panel| *panel != port),
            ExtensionPageEvent::OfferEnded => self.offered_origins.clear(),
        }
    }

    fn forward_call(
        &mut self,
        port: Port,
        id: u32,
        request: DaemonRequest,
        origins: Vec<String>,
        recording: &mut Recording,
    ) {
        if recording.host.link().is_none() {
            recording.connect_to_host();
        }
        let has_offer = !origins.is_empty();
        if has_offer {
            self.offered_origins = origins;
        }
        let (link, events) = (recording.host.link().cloned(), recording.events.clone());
        spawn(async move {
            let result = match link {
                Some(link) => link.call_command::<Value>(request).await,
                None => Err(host_unavailable()),
            };
            if has_offer {
                events.send(Event::ExtensionPage(ExtensionPageEvent::OfferEnded));
            }
            port.post(&BridgeMessage::Reply { id, result });
        });
    }

    pub fn update(&mut self, recording: &Recording) {
        self.runs.notice_lost_daemon(recording);
        let host = &recording.host.state;
        let is_current = |view: &PanelView| view.host == *host && view.runs.iter().eq(self.runs.shown());
        if self.has_panel() && !self.last_view.as_ref().is_some_and(is_current) {
            let view =
                self.last_view.insert(PanelView { host: host.clone(), runs: self.runs.shown().cloned().collect() });
            self.panels.retain(|panel| panel.post(&BridgeMessage::View(Box::new(view.clone()))));
        }
    }
}
