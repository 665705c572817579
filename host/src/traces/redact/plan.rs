//! Reads a trace to find where the phrase was typed, and from what time it may have been on screen.

use std::{
    collections::HashSet,
    ops::{ControlFlow, RangeInclusive},
};

use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_schema::{Actor, Event, PageState, Timestamp};

use super::{fields, phrase::Phrase};
use crate::{
    base::{
        error::{Error, ErrorCode},
        text::one_line,
    },
    store::database::{Store, StoreResult},
};

/// The margins around typing within which a page may repeat (echo) the typed text in a request or a log. A page's
/// handler can fire slightly before the step's timestamp, and a debounced handler well after it.
const ECHO_BEFORE_MS: i64 = 250;
const ECHO_AFTER_MS: i64 = 1500;
/// The JSON pointers at which a step holds the value of its field.
const FIELD_VALUES: [&str; 3] = ["/value", "/before/value", "/after/value"];
/// The JSON pointers at which a request, a console line or an error holds text from the page's script.
const SCRIPT_TEXTS: [&str; 3] = ["/body/text", "/text", "/message"];

pub const START_OF_TIME: Timestamp = Timestamp(i64::MIN);

pub struct RedactionPlan {
    pub phrase: Phrase,
    step: Option<String>,
    /// The texts of the step's rows, which later steps list as shown or not.
    cells: HashSet<String>,
    /// The form fields that held the phrase.
    fields: HashSet<String>,
    /// The time ranges in which the phrase was being typed. In these, the page may have sent or logged just a prefix of
    /// it.
    typing: Vec<RangeInclusive<i64>>,
    /// The earliest time at which the phrase may have been on screen, or `None` if the trace does not contain it.
    pub shown_from: Option<Timestamp>,
}

impl RedactionPlan {
    pub fn for_text(store: &Store, id: &str, text: &str) -> StoreResult<Self> {
        Self::new(store, id, Phrase::new([text]), None)
    }

    pub fn for_step(store: &Store, id: &str, step: &str) -> StoreResult<Self> {
        // `show` prints the id in brackets, which the user may have copied too.
        let bare = step.trim_start_matches('[').trim_end_matches(']');
        let event = store.event(id, step)?.or(store.event(id, bare)?).filter(fields::is_step).ok_or_else(|| {
            let message = format!("{id} has no step {:?}; `tabtrace show {id}` gives each in brackets", one_line(step));
            Error::new(ErrorCode::InvalidInput, message)
        })?;
        let values = fields::values(&event);
        let mut plan = Self::new(store, id, Phrase::new(values.iter().map(String::as_str)), Some(&event))?;
        // If the step has no value, the sensitive content is on the step's page, and may have been visible since that
        // page loaded.
        let mut since = if plan.phrase.is_empty() { START_OF_TIME } else { event.ts };
        each_event(store, id, |earlier| {
            if plan.phrase.is_empty() && earlier.kind == "nav" && earlier.tab == event.tab && earlier.ts < event.ts {
                let is_new_document = !matches!(
                    earlier.data.get("trigger").and_then(Value::as_str),
                    Some("history" | "fragment" | "start")
                );
                since = if is_new_document { earlier.ts } else { since };
            }
            earlier.ts < event.ts
        })?;
        plan.shown_from = Some(plan.shown_from.map_or(since, |first| first.min(since)));
        Ok(plan)
    }

    fn new(store: &Store, id: &str, phrase: Phrase, step: Option<&Event>) -> StoreResult<Self> {
        let mut fields: HashSet<_> = step.filter(|_| !phrase.is_empty()).and_then(field).into_iter().collect();
        each_event(store, id, |event| {
            if typed(&event).is_some_and(|value| phrase.begins_with(value) || phrase.purge(value) != value) {
                fields.extend(field(&event));
            }
            true
        })?;
        let before = step.and_then(|step| PageState::deserialize(step.data.get("before")?).ok()).unwrap_or_default();
        let cells = before.rows.into_iter().flat_map(|row| row.cells).map(|cell| cell.text).collect();
        let step = step.map(|step| step.id.clone());
        let mut plan = Self { phrase, step, cells, fields, typing: Vec::new(), shown_from: None };

        let mut first_entry = None;
        each_event(store, id, |event| {
            let is_entry = plan.is_entry(&event);
            // A step's timestamp is when its typing began. The typing ends at the next step that does something else.
            if let Some(open) = plan.typing.last_mut().filter(|typing| *typing.end() == i64::MAX) {
                if !is_entry && event.actor != Actor::Page && fields::is_step(&event) {
                    *open = *open.start()..=event.ts.0 + ECHO_AFTER_MS;
                }
            } else if is_entry {
                plan.typing.push(event.ts.0 - ECHO_BEFORE_MS..=i64::MAX);
            }
            if is_entry && event.actor != Actor::Page {
                first_entry.get_or_insert(event.ts);
            }
            true
        })?;

        // If the page contained the phrase before anyone typed it, it may have been on screen at any time.
        let mut shown_from = first_entry;
        each_event(store, id, |event| {
            let is_before = first_entry.is_none_or(|first| event.ts.0 < first.0 - ECHO_BEFORE_MS);
            // Ignore the task, which is never on screen, and a step's `after` state, which may have been captured after
            // the typing began.
            let mut seen = event;
            if first_entry.is_some() {
                seen.data.shift_remove("task");
                seen.data.shift_remove("after");
            }
            let mut clean = seen.clone();
            fields::map_texts(&mut clean, &|_, text| plan.phrase.purge(text));
            if is_before && clean != seen {
                shown_from = Some(START_OF_TIME);
            }
            is_before && clean == seen
        })?;
        Ok(Self { shown_from, ..plan })
    }

    /// Whether the phrase, or a prefix of it, was entered in this step.
    fn is_entry(&self, event: &Event) -> bool {
        if !fields::is_step(event) || self.phrase.is_empty() {
            return false;
        }
        let is_own_field = self.is_own_field(event);
        let holds = |value: &String| {
            *value != if is_own_field { self.phrase.purge_prefixes(value) } else { self.phrase.purge(value) }
        };
        self.step.as_ref() == Some(&event.id) || fields::values(event).iter().any(holds)
    }

    fn is_own_field(&self, event: &Event) -> bool {
        field(event).is_some_and(|field| self.fields.contains(&field))
    }

    pub fn is_the_step(&self, event: &Event) -> bool {
        self.step.as_ref() == Some(&event.id)
    }

    /// Removes the phrase from an event's texts.
    pub fn purge(&self, event: &mut Event) {
        if self.is_the_step(event) {
            return fields::strip_step(event);
        }
        for state in event.data.values_mut().filter_map(Value::as_object_mut).filter(|_| !self.cells.is_empty()) {
            let lists = state.iter_mut().filter(|(key, _)| ["shown", "unshown"].contains(&key.as_str()));
            for texts in lists.filter_map(|(_, texts)| texts.as_array_mut()) {
                texts.retain(|text| !text.as_str().is_some_and(|text| self.cells.contains(text)));
            }
        }
        let is_echo = self.typing.iter().any(|typing| typing.contains(&event.ts.0));
        let echo = is_echo.then(|| self.phrase.redact_with_and_without(event).map(|event| Value::Object(event.data)));
        let (is_own_field, values) = (self.is_own_field(event), fields::values(event));
        let is_report = is_echo && event.is_traffic();
        fields::map_texts(event, &|at, text| {
            let echoed = echo.as_ref().and_then(|[with, without]| {
                with.pointer(at).filter(|with| Some(*with) != without.pointer(at))?.as_str()
            });
            if is_own_field && FIELD_VALUES.contains(&at) {
                self.phrase.purge_prefixes(text)
            } else if is_report && SCRIPT_TEXTS.contains(&at) {
                self.phrase.purge_prefixes(echoed.unwrap_or(text))
            } else {
                self.phrase.purge(echoed.unwrap_or(text))
            }
        });
        if event.data.contains_key("redacted") && fields::values(event) != values {
            event.data.insert("redacted".into(), true.into());
        }
    }
}

/// Calls `visit` with each event in time order, until it returns false.
pub fn each_event(store: &Store, id: &str, mut visit: impl FnMut(Event) -> bool) -> StoreResult<()> {
    store.try_scan(id, None, |_, line| {
        Ok(if visit(serde_json::from_str(line)?) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })
}

fn typed(event: &Event) -> Option<&str> {
    event.data.get("value").filter(|_| event.kind == "type")?.as_str()
}

fn field(event: &Event) -> Option<String> {
    let target = event.data.get("target")?;
    Some(json!([event.tab, target["selector"], target["shadow_hosts"]]).to_string())
}
