//! The side panel, in which the user starts a run, follows it and answers its questions. This file handles the controls
//! and calls the daemon, `view.rs` renders a run, `run_list.rs` chooses among several, `skills.rs` has the form for skills, and `model_form.rs` the form
//! for the model.

mod model_form;
mod run_list;
mod skills;
mod view;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use serde_json::{Value, json};
use tabtrace_chrome::{monotonic_time_ms, sleep};
use tabtrace_schema::{
    Result,
    bridge::{BridgeRequest, PANEL_PORT_NAME, PanelView},
    popup::HostState,
    run::Progress,
    wire::DaemonRequest,
};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;
use web_sys::{HtmlInputElement, HtmlTextAreaElement, KeyboardEvent};

use self::{model_form::ModelSettings, skills::Skills};
use super::{
    bridge::Bridge,
    dom::{self, element, set_attribute, set_text},
};

const RECONNECT_MS: i64 = 500;
/// Clicks are ignored for this long after a question appears, since they were meant for what was there before.
const CLICK_GUARD_MS: i64 = 500;

struct Panel {
    bridge: Rc<Bridge>,
    skills: Rc<Skills>,
    model: Rc<ModelSettings>,
    view: RefCell<PanelView>,
    /// The run that is shown.
    run: RefCell<Option<Progress>>,
    /// The id of the run that the user has chosen in the list, until they answer its question.
    chosen: RefCell<Option<String>>,
    /// When another run took the place of one that was under way, without the user's choice.
    switched_at: Cell<Option<i64>>,
    /// When the open question appeared.
    question_shown_at: RefCell<i64>,
}

#[wasm_bindgen]
pub fn start_panel() {
    let panel = Rc::new_cyclic(|panel: &std::rc::Weak<Panel>| {
        let panel = panel.clone();
        let bridge = Bridge::new(PANEL_PORT_NAME, move |view| {
            if let Some(panel) = panel.upgrade() {
                panel.receive(view);
            }
        });
        let (view, run, chosen, switched_at, question_shown_at) = Default::default();
        let (skills, model) = (Skills::start(Rc::clone(&bridge)), ModelSettings::start(Rc::clone(&bridge)));
        Panel { skills, model, bridge, view, run, chosen, switched_at, question_shown_at }
    });
    panel.on("start", "submit", |panel| panel.start());
    for (button, command) in
        [("pause", "runs pause"), ("resume", "runs resume"), ("take-over", "runs take-over"), ("stop", "runs cancel")]
    {
        panel.on(button, "click", move |panel| panel.send_run_command(command, json!({})));
    }
    let listed = Rc::clone(&panel);
    dom::on("runs", "click", move |event| {
        if let Some(session_id) = run_list::clicked(&event) {
            listed.chosen.replace(Some(session_id));
            listed.show();
        }
    });
    panel.on("question", "submit", |panel| panel.answer(true));
    panel.on("deny", "click", |panel| panel.answer(false));
    dom::on("task", "keydown", |event| {
        if event
            .dyn_ref::<KeyboardEvent>()
            .is_some_and(|key| key.key() == "Enter" && !key.shift_key() && !key.is_composing())
        {
            event.prevent_default();
            element("go").click();
        }
    });
    spawn_local(async move {
        loop {
            panel.bridge.connect();
            sleep(RECONNECT_MS).await;
        }
    });
}

impl Panel {
    fn on(self: &Rc<Self>, id: &str, event: &str, act: impl Fn(&Rc<Self>) + 'static) {
        let panel = Rc::clone(self);
        dom::on(id, event, move |event| {
            event.prevent_default();
            act(&panel);
        });
    }

    fn receive(&self, view: PanelView) {
        if self.view.borrow().host != view.host && view.host == HostState::Connected {
            self.skills.refresh();
            self.model.refresh();
        }
        // The form would hide the controls and the questions of a run that was started elsewhere.
        if view.runs.iter().any(|run| run.result.is_none()) {
            self.model.close();
        }
        self.view.replace(view);
        self.show();
    }

    fn show(&self) {
        let (view, chosen, before) = (self.view.borrow(), self.chosen.borrow(), self.run.take());
        let shown = before.as_ref().map(|run| run.session_id.as_str());
        let run = run_list::select(&view.runs, chosen.as_deref(), shown).cloned();
        let id = run.as_ref().map(|run| run.session_id.as_str());
        if id != shown && id != chosen.as_deref() && before.as_ref().is_some_and(|run| run.result.is_none()) {
            self.switched_at.set(Some(monotonic_time_ms()));
        }
        if view::question_of(before.as_ref()) != view::question_of(run.as_ref()) {
            self.question_shown_at.replace(monotonic_time_ms());
        }
        self.run.replace(run.clone());
        run_list::show(&view.runs, run.as_ref());
        self.skills.follow(run.as_ref());
        for (image, file) in view::show(&view.host, &run, before.as_ref()) {
            let (bridge, session_id) = (Rc::clone(&self.bridge), id.unwrap_or_default().to_owned());
            spawn_local(async move {
                if let Ok(jpeg) = bridge.call::<String>(DaemonRequest::Picture { session_id, file }).await {
                    set_attribute(&image, "src", &format!("data:image/jpeg;base64,{jpeg}"));
                }
            });
        }
    }

    fn start(&self) {
        let (bridge, field) = (Rc::clone(&self.bridge), dom::by_id::<HtmlTextAreaElement>("task"));
        let input = json!({ "task": field.value() });
        let model = Rc::clone(&self.model);
        let start = async move {
            if model.open_if_missing().await {
                return Ok(Value::Null);
            }
            bridge.command("runs start", input).await
        };
        spawn_local(async move { show_outcome(start_once("go", start).await) });
    }

    fn send_run_command(&self, command: &'static str, mut input: Value) {
        if self.switched_at.get().is_some_and(|at| monotonic_time_ms() - at < CLICK_GUARD_MS) {
            return;
        }
        input["id"] = json!(self.run.borrow().as_ref().map(|run| &run.session_id));
        let bridge = Rc::clone(&self.bridge);
        spawn_local(async move { show_outcome(bridge.command::<Value>(command, input).await) });
    }

    fn answer(&self, yes: bool) {
        let Some(Progress { session_id, question: Some(question), .. }) = self.run.borrow().clone() else { return };
        if monotonic_time_ms() - *self.question_shown_at.borrow() < CLICK_GUARD_MS {
            return;
        }
        if let Some(origin) = question.origin.filter(|_| yes) {
            self.bridge.post(&BridgeRequest::Grant { session_id, origin });
        }
        self.chosen.take();
        let text = dom::by_id::<HtmlInputElement>("answer").value();
        self.send_run_command("runs answer", json!({ "yes": yes, "question": question.number, "text": text }));
    }
}

/// Keeps the button disabled until the run has begun or was refused, so that a double click starts one run.
async fn start_once(button: &'static str, start: impl Future<Output = Result<Value>>) -> Result<Value> {
    dom::set_disabled(button, true);
    let (started, ()) = futures_util::future::join(start, sleep(CLICK_GUARD_MS)).await;
    dom::set_disabled(button, false);
    started
}

fn show_outcome<T>(outcome: Result<T>) {
    set_text(&element("problem"), &outcome.err().map(|error| error.message).unwrap_or_default());
}
