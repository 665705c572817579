//! Separates the content of an event, which comes from the page or the user and may need redacting, from the field
//! names and fixed values that Tabtrace itself writes.

use std::mem;

use serde_json::{Map, Value, json};
use tabtrace_schema::{Event, Payload, REDACTED, Screenshot};
use tabtrace_wasm::secrets::event_fields::{is_free_form, is_own_word};

const STATES: [&str; 2] = ["before", "after"];

/// Whether the event is an action on an element, or an answer to a dialog.
pub fn is_step(event: &Event) -> bool {
    event.data.contains_key("target") || event.kind == "dialog"
}

/// Returns the values that were typed, chosen or uploaded in a step.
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

/// Replaces each text in an event with the result of `clean`, except Tabtrace's own fixed values. The arguments of
/// `clean` are the text's JSON pointer within `data` (empty for an object key) and the text.
pub fn map_texts(event: &mut Event, clean: &impl Fn(&str, &str) -> String) {
    let kind = event.payload().is_some().then_some(event.kind.as_str());
    map_object(&mut event.data, "", FieldPath { kind, path: &[] }, clean);
    map_object(&mut event.extra, "/..", FieldPath { kind: None, path: &[] }, clean);
}

#[derive(Clone, Copy)]
struct FieldPath<'a> {
    /// The event's type, if this release knows it. In an unknown type of event, every text counts as content.
    kind: Option<&'a str>,
    /// The keys that lead from `data` to this value.
    path: &'a [&'a str],
}

impl FieldPath<'_> {
    fn is_free_form(self) -> bool {
        self.kind.is_none() || is_free_form(self.path)
    }
}

fn map_object(object: &mut Map<String, Value>, at: &str, place: FieldPath, clean: &impl Fn(&str, &str) -> String) {
    for (mut key, mut value) in mem::take(object) {
        let path = [place.path, &[&key]].concat();
        if !place.kind.is_some_and(|kind| is_own_word(kind, &path)) {
            let at = format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"));
            map_value(&mut value, &at, FieldPath { path: &path, ..place }, clean);
        }
        if place.is_free_form() {
            key = clean("", &key);
        }
        object.insert(key, value);
    }
}

fn map_value(value: &mut Value, at: &str, place: FieldPath, clean: &impl Fn(&str, &str) -> String) {
    match value {
        Value::String(text) => *text = clean(at, text),
        Value::Number(number) if place.is_free_form() => {
            let text = clean(at, &number.to_string());
            if text != number.to_string() {
                *value = text.into();
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                map_value(item, &format!("{at}/{index}"), place, clean);
            }
        }
        Value::Object(object) => map_object(object, at, place, clean),
        _ => {}
    }
}

/// Removes everything from a step except its type, its time, and the role and tag of its target.
pub fn strip_step(step: &mut Event) {
    for key in ["before", "after", "chosen", "opened_by", "destination", "drop_rows"] {
        step.data.shift_remove(key);
    }
    if let Some(Value::Object(target)) = step.data.get_mut("target") {
        target.retain(|key, _| ["role", "tag"].contains(&key.as_str()));
        target.extend(["name", "selector"].map(|key| (key.to_owned(), json!(REDACTED))));
    }
    map_texts(step, &|at, text| if ["", "/key"].contains(&at) || text.is_empty() { text } else { REDACTED }.to_owned());
    step.data.insert("redacted".into(), true.into());
}

/// Returns an event's screenshots: those before and after a step, or the one that was shown to a model.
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
        if let Some(fields) = event.data.get_mut(state).and_then(Value::as_object_mut) {
            retain(fields);
        }
    }
    if event.kind == "llm_call" {
        retain(&mut event.data);
    }
}
