//! The popup's entry point. It connects to the worker, turns the controls' events into requests, and renders each view
//! that the worker sends.

use std::{cell::RefCell, rc::Rc};

use serde::Deserialize;
use serde_json::json;
use tabtrace_chrome as chrome;
use tabtrace_chrome::{Port, monotonic_time_ms, sleep};
use tabtrace_schema::{
    popup::{Consent, PORT_NAME, PopupRequest, PopupView},
    rolling_buffer::SAVE_SHORTCUT,
};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;
use web_sys::Event;

use super::{
    buffer_controls, callers,
    dom::{self, element, set_text},
    list_picker, panel_opener, privacy_form, recent, recording_controls, wording,
};

const TICK_MS: i64 = 250;
const RECORD_SHORTCUT: &str = "toggle-recording";
const NO_WORKER: &str = "Tabtrace's service worker does not answer. Reload the extension at chrome://extensions.";

#[derive(Default)]
struct App {
    port: RefCell<Option<Port>>,
    /// The latest view, and when it arrived.
    shown: RefCell<Option<(PopupView, i64)>>,
    privacy: RefCell<privacy_form::Form>,
}

#[wasm_bindgen]
pub fn start_popup() {
    let app = Rc::new(App::default());
    app.on("start", "submit", |_, _| Some(PopupRequest::Record { task: recording_controls::entered_task() }));
    app.on("save-buffer", "click", |_, _| Some(PopupRequest::SaveBuffer { task: recording_controls::entered_task() }));
    app.on("buffer", "change", |_, event| {
        Some(PopupRequest::ChangeBuffer { change: buffer_controls::changed(event)? })
    });
    app.on("pause", "click", |_, _| Some(PopupRequest::Pause));
    app.on("resume", "click", |_, _| Some(PopupRequest::Resume));
    app.on("stop", "click", |_, _| Some(PopupRequest::Stop));
    app.on("read-list", "click", |_, _| Some(list_picker::toggled()));
    app.on("offered-lists", "click", |_, event| list_picker::marked(event));
    app.on("extras", "change", |_, _| Some(PopupRequest::SaveExtras { extras: recording_controls::chosen_extras() }));
    app.on("stop-video", "click", |_, _| Some(PopupRequest::StopVideo));
    let consent_request = |consent| PopupRequest::Consent { consent };
    app.on("question", "click", move |_, event| callers::answered(event).map(consent_request));
    for list in ["grants", "driven-pages"] {
        app.on(list, "click", move |_, event| callers::withdrawn(event).map(consent_request));
    }
    app.on("share", "click", move |_, _| Some(consent_request(Consent::Share)));
    app.on("stop-callers", "click", move |_, _| Some(consent_request(Consent::Stop)));
    app.on("allow-callers", "click", move |_, _| Some(consent_request(Consent::Allow)));
    app.on("recent", "click", |_, event| Some(PopupRequest::Download { session_id: recent::clicked(event)? }));
    app.on("privacy-form", "submit", |app, _| {
        let rules = app.privacy.borrow_mut().submit()?;
        // The worker sends no new view if the rules are unchanged, so show the latest one again.
        if let Some((view, _)) = &*app.shown.borrow() {
            app.privacy.borrow_mut().show(&view.privacy);
        }
        Some(PopupRequest::SavePrivacy { rules })
    });
    app.on("privacy-form", "input", |app, _| {
        app.privacy.borrow_mut().edit();
        None
    });

    spawn_local(show_shortcuts());
    spawn_local(panel_opener::offer("open-panel", "problem", || {
        drop(chrome::invoke(&js_sys::global(), "close", [(); 0]))
    }));
    spawn_local(async move {
        loop {
            app.connect();
            app.show_elapsed();
            sleep(TICK_MS).await;
        }
    });
}

impl App {
    /// Listens for `event` on an element, and sends the worker the request that the callback returns.
    fn on(self: &Rc<Self>, id: &str, event: &str, request: impl Fn(&Self, &Event) -> Option<PopupRequest> + 'static) {
        let app = Rc::clone(self);
        dom::on(id, event, move |event| {
            // Only a form's default action is prevented, so that links still work.
            if event.type_() == "submit" {
                event.prevent_default();
            }
            if let Some(request) = request(&app, &event)
                && !app.connect().is_some_and(|port| port.post(&request))
            {
                set_text(&element("problem"), NO_WORKER);
            }
        });
    }

    /// Returns the open port, or opens a new one. Chrome closes the port when it stops the worker, and connecting
    /// restarts the worker.
    fn connect(self: &Rc<Self>) -> Option<Port> {
        if self.port.borrow().is_none() {
            let port = chrome::invoke(&chrome::chrome(), "runtime.connect", (json!({ "name": PORT_NAME }),));
            let port: Port = port.ok()?.unchecked_into();
            let (reader, closer) = (Rc::clone(self), Rc::clone(self));
            port.listen(
                move |message| match chrome::from_js(message) {
                    Ok(view) => reader.show(view),
                    Err(_) => set_text(&element("problem"), NO_WORKER),
                },
                move |reason| {
                    closer.port.take();
                    if reason.is_some() {
                        set_text(&element("problem"), NO_WORKER);
                    }
                },
            );
            self.port.replace(Some(port));
        }
        self.port.borrow().clone()
    }

    fn show(&self, view: PopupView) {
        let before = self.shown.take().map(|(view, _)| view);
        recording_controls::show(&view, before.as_ref());
        if before.as_ref().is_none_or(|before| before.driving != view.driving) {
            callers::show(&view.driving);
        }
        if before.as_ref().is_none_or(|before| before.buffer != view.buffer) {
            buffer_controls::show(&view.buffer);
        }
        if before.as_ref().is_none_or(|before| before.lists != view.lists) {
            list_picker::show(&view.lists);
        }
        if before.is_none_or(|before| before.recent != view.recent) {
            recent::show(&view.recent);
        }
        self.privacy.borrow_mut().show(&view.privacy);

        let saved = view.saved.as_ref().map(|path| format!("Saved to your downloads folder:\n{path}"));
        set_text(&element("saved"), &saved.unwrap_or_default());
        recent::offer_skill(&view);
        set_text(&element("problem"), view.problem.as_deref().unwrap_or_default());
        let (state, sentence) = wording::host(&view.host);
        dom::set_attribute(&element("host"), "data-state", state);
        dom::set_sentence(&element("host"), &sentence);

        self.shown.replace(Some((view, monotonic_time_ms())));
        self.show_elapsed();
    }

    fn show_elapsed(&self) {
        if let Some((view, arrived)) = &*self.shown.borrow() {
            recording_controls::show_elapsed(&view.status, monotonic_time_ms() - arrived);
        }
    }
}

/// Shows the shortcuts that Chrome assigned. A suggested one may be taken, or the user may have changed it.
async fn show_shortcuts() {
    #[derive(Deserialize)]
    struct Command {
        name: String,
        shortcut: String,
    }
    let commands: Vec<Command> = chrome::call("commands.getAll", [(); 0]).await.unwrap_or_default();
    for (id, name, action) in
        [("shortcut", RECORD_SHORTCUT, "Start or stop"), ("buffer-shortcut", SAVE_SHORTCUT, "Save")]
    {
        let line = element(id);
        match commands.iter().find(|command| command.name == name && !command.shortcut.is_empty()) {
            Some(command) => dom::set_sentence(&line, &format!("{action} `{}`", command.shortcut)),
            None => set_text(&line, "No shortcut set"),
        }
        line.set_title("Choose the shortcut at chrome://extensions/shortcuts");
    }
}
