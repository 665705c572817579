//! The side panel and the library: forwarding their calls to the daemon, and showing the panel the current run.

use serde_json::Value;
use tabtrace_schema::{
    bridge::{BridgeMessage, BridgeRequest, PanelView},
    run::Progress,
    wire::DaemonRequest,
};

use super::run_status::RunStatus;
use crate::{
    platform::{Port, now, spawn},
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
    run: RunStatus,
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
        self.run.question().is_some()
    }

    pub fn take_offered_origins(&mut self) -> Vec<String> {
        std::mem::take(&mut self.offered_origins)
    }

    pub fn show_progress(&mut self, progress: Progress) {
        self.run.handle_progress(progress);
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
            ExtensionPageEvent::Request(_, BridgeRequest::Grant { origin }) => {
                if self.run.question().is_some_and(|question| question.origin.as_ref() == Some(&origin)) {
                    recording.session.driving.grant_once(origin, now());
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
        self.run.notice_lost_daemon(recording);
        let (host, run) = (&recording.host.state, self.run.shown());
        let is_current = self.last_view.as_ref().is_some_and(|view| view.run.as_ref() == run && view.host == *host);
        if self.has_panel() && !is_current {
            let view = self.last_view.insert(PanelView { host: host.clone(), run: run.cloned() });
            self.panels.retain(|panel| panel.post(&BridgeMessage::View(Box::new(view.clone()))));
        }
    }
}
