//! The side panel and the extension's other pages: carrying their calls to the daemon, and showing them the run.

use serde_json::{Value, json};
use tabtrace_schema::run::Progress;
use wasm_bindgen_futures::spawn_local;

use super::{
    Worker,
    host::unavailable,
    signals::{Signal, Signals},
};
use crate::{
    bridge::{Message, Request, View},
    chrome::{self, Port, from_js},
    popup::HostState,
};

const NOTIFICATION: &str = "question";

#[derive(Default)]
pub struct Pages {
    panels: Vec<Port>,
    shown: Option<View>,
    run: Option<Progress>,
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
    const CURRENT_WINDOW: i64 = -2;
    chrome::listen("notifications.onClicked", |_| {
        drop(chrome::begin("sidePanel.open", (json!({ "windowId": CURRENT_WINDOW }),)));
    });
}

impl Pages {
    pub fn has_panel(&self) -> bool {
        !self.panels.is_empty()
    }

    pub fn has_question(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.question.is_some())
    }

    pub fn progressed(&mut self, run: Progress) {
        if self.run.as_ref().and_then(|before| before.question.as_ref()) != run.question.as_ref() {
            drop(chrome::begin("notifications.clear", (NOTIFICATION,)));
            if let Some(question) = &run.question {
                let note = json!({ "type": "basic", "iconUrl": "icons/128.png", "title": "Tabtrace needs you", "message": question.text, "requireInteraction": true });
                drop(chrome::begin("notifications.create", (NOTIFICATION, note)));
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
            Request::Grant { origin } => drop(self.memory.driving.once.insert(origin)),
            Request::Call { id, request } => {
                if self.host.link().is_none() {
                    self.connect_host();
                }
                let link = self.host.link().cloned();
                spawn_local(async move {
                    let result = async { link.ok_or_else(unavailable)?.call_patiently::<Value>(request).await };
                    port.post(&Message::Reply { id, result: result.await });
                });
            }
        }
    }

    pub(super) fn show_in_panels(&mut self) {
        // A run does not outlive its daemon, and one that does outlive a broken link is told again.
        if self.host.state != HostState::Connected && self.pages.run.take_if(|run| run.result.is_none()).is_some() {
            drop(chrome::begin("notifications.clear", (NOTIFICATION,)));
        }
        let Pages { panels, shown, run } = &mut self.pages;
        if !panels.is_empty() && shown.as_ref().is_none_or(|shown| shown.run != *run || shown.host != self.host.state) {
            let view = shown.insert(View { host: self.host.state.clone(), run: run.clone() });
            panels.retain(|panel| panel.post(&Message::View(Box::new(view.clone()))));
        }
    }
}
