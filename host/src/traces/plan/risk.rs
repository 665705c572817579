//! Which recorded steps look like paying, deleting or sending. This only forecasts what the worker will ask about.

use tabtrace_schema::{
    Event, PageState, Target,
    payload::{Step, Submit},
    run::Need,
};
use tabtrace_wasm::driver::risk::{self, Surroundings};

use super::{Act, Answer, Gesture, Text};

pub(super) fn of_step(event: &Event, act: &Act) -> Option<Need> {
    let page = || event.data.get("before").and_then(|page| serde_json::from_value::<PageState>(page.clone()).ok());
    let around = Surroundings::default();
    match act {
        Act::Navigate(Text::Plain(url)) => risk::of_address(url),
        Act::On(target, Gesture::Click { .. }) => risk::of_click(target, &page().unwrap_or_default(), &around),
        Act::On(target, gesture) => risk::of_key(key_of(gesture)?, target, &page().unwrap_or_default(), &around),
        _ => None,
    }
}

/// A key in a field presses the form's button.
pub(super) fn of_submission(act: &Act, submit: &Step<Submit>) -> Option<Need> {
    let Act::On(target, gesture) = act else { return None };
    let button = Target { role: "button".into(), name: submit.action.text.clone(), ..Target::default() };
    let around = Surroundings { dialog: None, submitter: Some(&button) };
    risk::of_key(key_of(gesture)?, target, &submit.before.clone().unwrap_or_default(), &around)
}

pub(super) fn of_answer(answer: &Answer) -> Option<Need> {
    risk::of_question(&answer.message).filter(|_| answer.accept && answer.kind != "alert")
}

fn key_of(gesture: &Gesture) -> Option<&str> {
    match gesture {
        Gesture::Press { key, .. } => Some(key),
        Gesture::Fill { submit: true, .. } => Some("Enter"),
        _ => None,
    }
}
