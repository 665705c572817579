//! The side panel and the extension's other pages: carrying their calls to the daemon, and showing them the run.

use std::cell::Cell;

use serde_json::{Value, json};
use tabtrace_schema::run::Progress;
use wasm_bindgen_futures::spawn_local;

use super::{
    Worker,
    driver::notification,
    host::unavailable,
    signals::{Signal, Signals},
};
use crate::{
    bridge::{Message, Request, View},
    chrome::{self, Port, from_js, now},
    popup::HostState,
};

const NOTIFICATION: &str = "question";

thread_local! {
    /// The window whose panel the notification opens. `sidePanel.open` takes no alias for the current one.
    static PANEL_WINDOW: Cell<Option<i64>> = const { Cell::new(None) };
}

#[derive(Default)]
pub struct Pages {
    panels: Vec<Port>,
    shown: Option<View>,
    run: Option<Progress>,
    /// Those of a call that is about to begin a run.
    offered_origins: Vec<String>,
}

pub fn accept(signals: &Signals, port: Port, is_panel: bool) {
    fn run(signals: &Signals, port: &Port, act: impl FnOnce(&mut Worker, Port) + 'static) {
        let port = port.clone();
        signals.send(Signal::Run(Box::new(move |worker| act(worker, port))));
    }
    run(signals, &port, move |worker, port| worker.page_opened(port, is_panel));
    let (asking, closing) = ((signals.clone(), port.clone()), (signals.clone(), port.clone()));
    port.listen(
        move |message| {
            if let Ok(request) = from_js(message) {
                run(&asking.0, &asking.1, move |worker, port| worker.page_asks(port, request));
            }
        },
        move |_| run(&closing.0, &closing.1, |worker, port| worker.pages.panels.retain(|panel| *panel != port)),
    );
}

/// A click on the notification opens the panel. Chrome allows that only in the listener itself, with nothing awaited.
pub fn open_panel_on_click() {
    chrome::listen("notifications.onClicked", |[id, ..]| {
        if let Some(window) = PANEL_WINDOW.get().filter(|_| id == NOTIFICATION) {
            drop(chrome::begin("sidePanel.open", (json!({ "windowId": window }),)));
            drop(chrome::begin("windows.update", (window, json!({ "focused": true }))));
        }
    });
}

impl Pages {
    pub fn has_panel(&self) -> bool {
        !self.panels.is_empty()
    }

    pub fn has_question(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.question.is_some())
    }

    pub fn take_offered_origins(&mut self) -> Vec<String> {
        std::mem::take(&mut self.offered_origins)
    }

    pub fn progressed(&mut self, run: Progress) {
        if self.run.as_ref().and_then(|before| before.question.as_ref()) != run.question.as_ref() {
            notification::clear(NOTIFICATION);
            if let Some(question) = &run.question {
                spawn_local(async { PANEL_WINDOW.set(notification::last_window().await.map(|window| window.id)) });
                notification::show(NOTIFICATION, &question.text);
            }
        }
        self.run = Some(run);
    }
}

impl Worker {
    fn page_opened(&mut self, port: Port, is_panel: bool) {
        self.pages.panels.extend(is_panel.then_some(port));
        self.pages.shown = None;
        if !self.host.has_port() {
            self.connect_host();
        }
    }

    fn page_asks(&mut self, port: Port, request: Request) {
        match request {
            Request::Grant { origin } => {
                let question = self.pages.run.as_ref().and_then(|run| run.question.as_ref());
                if question.is_some_and(|question| question.origin.as_ref() == Some(&origin)) {
                    self.memory.driving.grant_once(origin, now());
                }
            }
            Request::Call { id, request, origins } => {
                if self.host.link().is_none() {
                    self.connect_host();
                }
                let (link, signals, has_offer) = (self.host.link().cloned(), self.signals.clone(), !origins.is_empty());
                if has_offer {
                    self.pages.offered_origins = origins;
                }
                spawn_local(async move {
                    let result = async { link.ok_or_else(unavailable)?.call_patiently::<Value>(request).await };
                    let result = result.await;
                    if has_offer {
                        signals.send(Signal::Run(Box::new(|worker| worker.pages.offered_origins.clear())));
                    }
                    port.post(&Message::Reply { id, result });
                });
            }
        }
    }

    pub(super) fn show_in_panels(&mut self) {
        // A run does not outlive its daemon, and one that does outlive a broken link is told again.
        if self.host.state != HostState::Connected && self.pages.run.take_if(|run| run.result.is_none()).is_some() {
            notification::clear(NOTIFICATION);
        }
        let Pages { panels, shown, run, .. } = &mut self.pages;
        if !panels.is_empty() && shown.as_ref().is_none_or(|shown| shown.run != *run || shown.host != self.host.state) {
            let view = shown.insert(View { host: self.host.state.clone(), run: run.clone() });
            panels.retain(|panel| panel.post(&Message::View(Box::new(view.clone()))));
        }
    }
}
