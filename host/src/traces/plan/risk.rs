//! Predicts which recorded steps look like paying, deleting or sending. The worker makes the real decision.

use tabtrace_schema::{
    Event, PageState, Target,
    payload::{Step, Submit},
    run::Need,
};
use tabtrace_wasm::driver::risk::{self, Surroundings};

use super::{DialogAnswer, Gesture, ReplayAction, Text};

pub(super) fn of_step(event: &Event, act: &ReplayAction) -> Option<Need> {
    let page = || event.data.get("before").and_then(|page| serde_json::from_value::<PageState>(page.clone()).ok());
    let around = Surroundings::default();
    match act {
        ReplayAction::Navigate(Text::Plain(url)) => risk::of_address(url),
        ReplayAction::On(target, Gesture::Click { .. }) => risk::of_click(target, &page().unwrap_or_default(), &around),
        ReplayAction::On(target, gesture) => {
            risk::of_key(key_of(gesture)?, target, &page().unwrap_or_default(), &around)
        }
        _ => None,
    }
}

/// Judges a key press that submitted a form as a click on the form's submit button.
pub(super) fn of_submission(act: &ReplayAction, submit: &Step<Submit>) -> Option<Need> {
    let ReplayAction::On(target, gesture) = act else { return None };
    let button = Target { role: "button".into(), name: submit.action.text.clone(), ..Target::default() };
    let around = Surroundings { dialog: None, submitter: Some(&button) };
    risk::of_key(key_of(gesture)?, target, &submit.before.clone().unwrap_or_default(), &around)
}

pub(super) fn of_answer(answer: &DialogAnswer) -> Option<Need> {
    risk::of_question(&answer.message).filter(|_| answer.accept && answer.kind != "alert")
}

fn key_of(gesture: &Gesture) -> Option<&str> {
    match gesture {
        Gesture::Press { key, .. } => Some(key),
        Gesture::Fill { submit: true, .. } => Some("Enter"),
        _ => None,
    }
}
