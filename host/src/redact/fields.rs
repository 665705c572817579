//! Which parts of an event are the page's and the person's, and which are Tabtrace's own.

use std::mem;

use serde_json::{Map, Value, json};
use tabtrace_schema::{Event, Payload, REDACTED, Screenshot};

/// Readers depend on these, so they stay also when the phrase is "button" or "fetch".
const OWN_WORDS: &[&str] = &[
    "role",
    "tag",
    "trigger",
    "button",
    "modifiers",
    "source",
    "status",
    "reason",
    "vendor",
    "state",
    "cause",
    "evidence",
    "request_id",
    "method",
    "resource_type",
    "protocol",
    "level",
    "kind",
    "omitted",
    "recorder",
    "outcome",
    "screenshot",
];
/// In these even the keys are the page's.
const PAGE_MAPS: &[&str] = &["headers", "attributes", "extracted_data"];
const STATES: [&str; 2] = ["before", "after"];

/// Whether it is something that was done to an element, or an answer to a dialog.
pub fn is_step(event: &Event) -> bool {
    event.data.contains_key("target") || event.kind == "dialog"
}

/// What was typed, chosen or attached in a step.
pub fn values(event: &Event) -> Vec<String> {
    match event.payload() {
        Some(Payload::Type(step)) => vec![step.action.value],
        Some(Payload::Select(step)) => {
            let chosen = step.action.chosen.into_iter().flatten().flat_map(|choice| [choice.value, choice.text]);
            chosen.chain([step.action.value, step.action.text]).collect()
        }
        Some(Payload::Upload(step)) => step.action.files,
        Some(Payload::Dialog(dialog)) => vec![dialog.response],
        Some(_) => Vec::new(),
        None => event.data.get("value").and_then(Value::as_str).map(String::from).into_iter().collect(),
    }
}

/// Replaces each text of an event that is not Tabtrace's own by what `clean` makes of it. `clean` also gets the text's
/// JSON pointer in `data`, which is empty for a key.
pub fn map_texts(event: &mut Event, clean: &impl Fn(&str, &str) -> String) {
    let is_known = event.payload().is_some();
    map_object(&mut event.data, "", is_known, clean);
    map_object(&mut event.extra, "/..", false, clean);
}

fn map_object(object: &mut Map<String, Value>, at: &str, is_ours: bool, clean: &impl Fn(&str, &str) -> String) {
    for (mut key, mut value) in mem::take(object) {
        // A model writes its own `reason` and `extracted_data` among its arguments.
        if !(is_ours && OWN_WORDS.contains(&key.as_str()) && at != "/arguments") {
            let at = format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"));
            map_value(&mut value, &at, is_ours && !PAGE_MAPS.contains(&key.as_str()), clean);
        }
        if !is_ours {
            key = clean("", &key);
        }
        object.insert(key, value);
    }
}

fn map_value(value: &mut Value, at: &str, is_ours: bool, clean: &impl Fn(&str, &str) -> String) {
    match value {
        Value::String(text) => *text = clean(at, text),
        Value::Number(number) if !is_ours => {
            let text = clean(at, &number.to_string());
            if text != number.to_string() {
                *value = text.into();
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                map_value(item, &format!("{at}/{index}"), is_ours, clean);
            }
        }
        Value::Object(object) => map_object(object, at, is_ours, clean),
        _ => {}
    }
}

/// Leaves of a step only what kind it was, when, and on what kind of element.
pub fn hollow(step: &mut Event) {
    for key in ["before", "after", "chosen", "opened_by", "destination"] {
        step.data.shift_remove(key);
    }
    if let Some(Value::Object(target)) = step.data.get_mut("target") {
        target.retain(|key, _| ["role", "tag"].contains(&key.as_str()));
        target.extend(["name", "selector"].map(|key| (key.to_owned(), json!(REDACTED))));
    }
    map_texts(step, &|at, text| if ["", "/key"].contains(&at) || text.is_empty() { text } else { REDACTED }.to_owned());
    step.data.insert("redacted".into(), true.into());
}

/// Those of a step's states, and the one that a model was shown.
pub fn screenshots(event: &Event) -> impl Iterator<Item = Screenshot> {
    let shots = STATES.iter().filter_map(|state| event.data.get(*state)?.get("screenshot"));
    shots.chain(event.data.get("screenshot")).filter_map(|shot| serde_json::from_value(shot.clone()).ok())
}

pub fn retain_screenshots(event: &mut Event, stays: impl Fn(&str) -> bool) {
    let retain = |holder: &mut Map<String, Value>| {
        if !holder.get("screenshot").and_then(|shot| shot["file"].as_str()).is_some_and(&stays) {
            holder.shift_remove("screenshot");
        }
    };
    for state in STATES {
        event.data.get_mut(state).and_then(Value::as_object_mut).into_iter().for_each(retain);
    }
    if event.kind == "llm_call" {
        retain(&mut event.data);
    }
}
