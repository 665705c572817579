//! Renders a run in `panel.html`.

use serde_json::Value;
use tabtrace_schema::{
    EndReason,
    popup::HostState,
    run::{Need, OpenQuestion, Progress, RunKind, RunResult, RunState, RunStep, Verdict},
};
use web_sys::{Element, HtmlInputElement, HtmlTextAreaElement};

use crate::{
    dom::{self, element, set_attribute, set_text, within},
    library::{report_address, review_address},
    wording,
};

/// The log scrolls to new steps unless the user has scrolled up by more than this.
const FOLLOW_PX: i32 = 60;
/// A placeholder until a thumbnail has loaded. An image with no source would be drawn as broken.
const BLANK: &str = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>";

pub fn question_of(run: Option<&Progress>) -> Option<(&str, &OpenQuestion)> {
    run.and_then(|run| Some((run.session_id.as_str(), run.question.as_ref()?)))
}

/// Renders the view, and returns each new thumbnail element with the file to load into it.
pub fn show(host: &HostState, run: &Option<Progress>, before: Option<&Progress>) -> Vec<(Element, String)> {
    let (state, sentence) = wording::host(host);
    set_attribute(&element("host"), "data-state", state);
    dom::set_sentence(&element("host"), &sentence);
    let log = element("log");
    let is_following = log.scroll_height() - log.scroll_top() - log.client_height() < FOLLOW_PX;

    let is_over = run.as_ref().is_none_or(|run| run.result.is_some());
    element("empty").set_hidden(run.is_some());
    element("run").set_hidden(run.is_none());
    element("next").set_hidden(!is_over);
    element("controls").set_hidden(is_over);
    if question_of(run.as_ref()) != question_of(before) {
        show_question(run.as_ref().and_then(|run| run.question.as_ref()));
    }
    element("result").set_hidden(run.as_ref().is_none_or(|run| run.result.is_none()));
    let before = before.filter(|before| Some(&before.session_id) == run.as_ref().map(|run| &run.session_id));
    if before.is_none() {
        element("steps").set_text_content(None);
    }
    let Some(run) = run else { return Vec::new() };
    show_state(run);
    if let Some(result) = &run.result {
        show_result(run, result);
        // Clear the task only after a success, so that the user can edit a failed one and retry.
        if result.success && before.is_some_and(|before| before.result.is_none()) {
            dom::by_id::<HtmlTextAreaElement>("task").set_value("");
        }
    }
    let last = before.and_then(|before| before.steps.last()).map_or(0, |step| step.number);
    let pictures = run.steps.iter().filter(|step| step.number > last).filter_map(append_step).collect();
    if run.result.is_some() && before.is_none_or(|before| before.result.is_none()) {
        element("result").scroll_into_view();
    } else if is_following && run.result.is_none() {
        log.set_scroll_top(log.scroll_height());
    }
    pictures
}

/// While the daemon is disconnected, the worker gives the run a provisional result.
fn is_disconnected(run: &Progress) -> bool {
    run.result.is_some() && run.state != RunState::Ended
}

/// The tone and the words for the run's state.
pub fn state_of(run: &Progress) -> (&'static str, &'static str) {
    match run.state {
        RunState::Ended if run.result.as_ref().is_some_and(RunResult::is_stopped) => ("plain", "Stopped"),
        RunState::Ended => ("plain", "Ended"),
        _ if is_disconnected(run) => ("held", "Disconnected"),
        _ if run.question.is_some() => ("held", "Waiting for you"),
        _ if run.awaited_grant.is_some() => ("held", "Asking in the popup"),
        RunState::Paused => ("held", "Paused"),
        RunState::TakenOver => ("held", "You have the page"),
        RunState::Running if run.model_wait.is_some() => ("held", "Retrying"),
        RunState::Running => ("busy", "Working"),
    }
}

fn show_state(run: &Progress) {
    dom::set_task(&element("run-task"), &run.task);
    let (tone, state) = state_of(run);
    set_text(&element("model-wait"), run.model_wait.as_deref().filter(|_| run.result.is_none()).unwrap_or_default());
    set_attribute(&element("state"), "data-tone", tone);
    set_text(&element("state"), state);
    let used = &run.budget_used;
    let mut parts = vec![wording::counted(run.steps.last().map_or(0, |step| step.number.into()), "step")];
    if run.model.is_some() {
        parts.extend([wording::counted(used.estimated_tokens, "token"), used.cost_in_words()]);
    }
    set_text(&element("used"), &parts.join(" · "));
    element("used").set_title(run.model.as_deref().unwrap_or_default());
    let is_held = matches!(run.state, RunState::Paused | RunState::TakenOver);
    element("pause").set_hidden(is_held);
    element("resume").set_hidden(!is_held);
    element("take-over").set_hidden(run.state == RunState::TakenOver);
}

fn show_question(question: Option<&OpenQuestion>) {
    element("question").set_hidden(question.is_none());
    let Some(question) = question else { return };
    let (title, yes, no) = match question.kind {
        Need::Origin => ("Leave this site?", "Approve", "Deny"),
        Need::Pay | Need::Delete | Need::Send => ("Approve this step?", "Approve", "Deny"),
        Need::Answer => ("The agent asks", "Answer", "Skip"),
        Need::Login | Need::Code | Need::Challenge => ("Your turn in the page", "Continue", "End the run"),
    };
    for (id, text) in [("question-title", title), ("question-text", &question.text), ("approve", yes), ("deny", no)] {
        set_text(&element(id), text);
    }
    let answer = dom::by_id::<HtmlInputElement>("answer");
    answer.set_value("");
    answer.set_hidden(question.kind != Need::Answer);
}

pub fn verdict_of(run: &Progress, result: &RunResult) -> (&'static str, &'static str) {
    match result.status {
        _ if is_disconnected(run) => ("held", "Connection lost"),
        Verdict::Passed => ("good", "Passed"),
        Verdict::Unverified if result.reason == EndReason::DryRun => ("plain", "Dry run"),
        Verdict::Unverified if result.success => ("good", "Done"),
        Verdict::Unverified => ("held", "Unverified"),
        Verdict::Failed => ("bad", "Failed"),
        Verdict::Errored if result.is_stopped() => ("plain", "Stopped"),
        Verdict::Errored if result.reason == EndReason::ConnectionLost => ("bad", "Interrupted"),
        Verdict::Errored => ("bad", "Could not run"),
    }
}

fn show_result(run: &Progress, result: &RunResult) {
    let (tone, verdict) = verdict_of(run, result);
    set_attribute(&element("result"), "data-tone", tone);
    set_text(&element("verdict"), verdict);
    set_text(&element("summary"), &result.summary);
    element("report").set_hidden(is_disconnected(run));
    set_text(&element("data"), &result.extracted_data.as_ref().map(readable).unwrap_or_default());
    let is_claim = result.status == Verdict::Unverified && result.success && result.reason != EndReason::DryRun;
    set_text(&element("proof"), if is_claim { "Unverified: no check confirms this." } else { "" });
    set_attribute(&element("report"), "href", &report_address(&run.session_id));
    element("keep").set_hidden(run.kind != RunKind::Agent || !result.success);
    set_attribute(&element("keep-skill"), "href", &review_address(&run.session_id));
}

/// Formats extracted data. Multi-line texts are shown as they are, since JSON would put each on one line.
fn readable(data: &Value) -> String {
    let texts = data.as_object().and_then(|fields| {
        fields.iter().map(|(name, text)| Some(format!("{name}:\n{}", text.as_str()?))).collect::<Option<Vec<_>>>()
    });
    let has_lines = |texts: &Vec<String>| texts.iter().any(|text| text.lines().count() > 2);
    texts.filter(has_lines).map_or_else(|| format!("{data:#}"), |texts| texts.join("\n\n"))
}

fn append_step(step: &RunStep) -> Option<(Element, String)> {
    let row = dom::append_template(&element("steps"), "step");
    set_text(&within(&row, ".words"), &step.words);
    set_text(&within(&row, ".thought"), &step.thought);
    set_text(&within(&row, ".error"), step.error.as_deref().unwrap_or_default());
    let image = within(&row, "img");
    set_attribute(&image, "src", BLANK);
    image.set_hidden(step.picture.is_none());
    Some((image.into(), step.picture.clone()?))
}
