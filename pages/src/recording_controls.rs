//! The popup's controls for starting a recording, and its display of a running one.

use tabtrace_schema::{
    popup::{PopupView, StepLine},
    wire::{CaptureOptions, RecordState, RecordStatus},
};
use web_sys::HtmlInputElement;

use super::{
    dom::{self, element, set_text},
    wording,
};

fn is_running(status: &RecordStatus) -> bool {
    matches!(status.state, RecordState::Recording | RecordState::Paused)
}

pub fn entered_task() -> String {
    task_field().value().trim().to_owned()
}

fn task_field() -> HtmlInputElement {
    dom::by_id("task")
}

fn switches() -> [HtmlInputElement; 3] {
    ["network", "video", "response-bodies"].map(dom::by_id)
}

pub fn chosen_extras() -> CaptureOptions {
    let [network, video, response_bodies] = switches().map(|switch| switch.checked());
    CaptureOptions { network, video, response_bodies }
}

pub fn show(view: &PopupView, before: Option<&PopupView>) {
    // Set the switches only from the first view. A later one may predate a change that the user has just made.
    if before.is_none() {
        switches()
            .iter()
            .zip([view.extras.network, view.extras.video, view.extras.response_bodies])
            .for_each(|(switch, is_on)| switch.set_checked(is_on));
    }
    dom::set_disabled("response-bodies", !view.extras.network);
    element("filming").set_hidden(!view.is_filming);
    let status = &view.status;
    if before.is_none_or(|before| before.status.state != status.state) {
        switch_controls(status);
        if before.is_some() {
            set_text(&element("announcement"), wording::state(status));
        }
    }
    set_text(&element("state"), wording::state(status));
    set_text(&element("count"), &wording::counted(status.events, "event"));
    dom::set_task(&element("running-task"), status.task.as_deref().unwrap_or_default());
    if before.is_none_or(|before| before.steps != view.steps) {
        show_steps(&view.steps);
    }
}

/// Shows the elapsed recording time, `since_ms` after the worker reported `status`.
pub fn show_elapsed(status: &RecordStatus, since_ms: i64) {
    let since_ms = if status.state == RecordState::Recording { u64::try_from(since_ms).unwrap_or(0) } else { 0 };
    set_text(&element("elapsed"), &wording::clock(status.elapsed_ms + since_ms));
}

fn switch_controls(status: &RecordStatus) {
    let (running, paused) = (is_running(status), status.state == RecordState::Paused);
    // Check the focus before anything is hidden. If the focused control stays visible, it keeps the focus.
    let staying = if running { "#stop, #recent, details" } else { "#start, #recent, details" };
    let keep_focus = dom::focused_in(staying).is_some();

    element("start").set_hidden(running);
    element("running").set_hidden(!running);
    element("read-list").set_hidden(!running || paused);
    element("pause").set_hidden(paused);
    element("resume").set_hidden(!paused);
    dom::set_attribute(&element("running"), "data-state", if paused { "paused" } else { "recording" });
    if running {
        task_field().set_value("");
    }
    if !keep_focus {
        // Never focus Stop, or a second Enter would end the recording that the first one started.
        let next = match status.state {
            RecordState::Recording => "pause",
            RecordState::Paused => "resume",
            RecordState::Idle | RecordState::Stopped => "task",
        };
        dom::focus(&element(next));
    }
}

fn show_steps(steps: &[StepLine]) {
    let list = element("steps");
    list.set_text_content(None);
    for step in steps {
        let row = dom::append(&list, "li");
        dom::set_attribute(&row, "data-kind", &step.kind);
        dom::set_attribute(&row, "title", &step.words);
        set_text(&dom::append(&row, "span"), &step.words);
    }
}
