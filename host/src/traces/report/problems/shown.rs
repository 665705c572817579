//! Finds the problems that the person could see: a step that failed, and an error message in the page.

use std::collections::{HashMap, HashSet};

use tabtrace_schema::{PageState, Payload, evidence::Tone};
use tabtrace_wasm::view::reads_as_error;

use super::{Kind, Occurrence, Severity, Source};
use crate::{
    base::text::clipped,
    traces::report::{
        effect::Effect,
        entries::{Entry, ParsedTrace},
        traffic::EventContext,
    },
};

const LINE_CHARS: usize = 200;

pub fn find(trace: &ParsedTrace) -> impl Iterator<Item = Occurrence> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    // For each tab, the last entry that noted the page, and what it noted.
    let mut last_noted = HashMap::new();
    let mut add = |kind, entry: &Entry, words: &str, is_caused: bool| {
        // A click and the submission that it causes note the same page.
        if !seen.insert((entry.nearest_step, words.to_owned())) && kind == Kind::ErrorMessage {
            return;
        }
        let step = is_caused.then(|| entry.event.id.clone());
        // The page is noted after the step's requests and errors, and so its messages rank after them.
        let context = EventContext { ts: trace.last_moment(), tab: entry.event.tab, step, entry: Some(entry.index) };
        found.push(Occurrence::new(kind, Severity::Major, clipped(words, LINE_CHARS), Source::Entry, &context));
    };
    for entry in &trace.entries {
        if let Some(failure) = failure_of(trace, entry) {
            add(Kind::FailedAction, entry, &failure, true);
        }
        // A message that was slow to come is first noted before the next step.
        if let Some((&(earlier, noted), before)) = last_noted.get(&entry.event.tab).zip(entry.before.as_ref()) {
            new_error_messages(noted, before).iter().for_each(|text| add(Kind::ErrorMessage, earlier, text, false));
        }
        if let Some((before, after)) = entry.before.as_ref().zip(entry.after.as_ref()) {
            new_error_messages(before, after).iter().for_each(|text| add(Kind::ErrorMessage, entry, text, true));
            last_noted.insert(entry.event.tab, (entry, after));
        }
        for payload in entry.payloads() {
            if let Payload::Dialog(dialog) = payload
                && dialog.kind == "alert"
                && reads_as_error(&dialog.message)
            {
                add(Kind::ErrorMessage, entry, &dialog.message, true);
            }
        }
    }
    let last = last_noted.into_values().max_by_key(|(entry, _)| entry.index);
    if let Some(((entry, noted), end)) = last.zip(trace.last_page.as_ref()) {
        new_error_messages(noted, end).iter().for_each(|text| add(Kind::ErrorMessage, entry, text, false));
    }
    found.into_iter()
}

/// A page that did not load is left out if its request is a problem already.
fn failure_of(trace: &ParsedTrace, entry: &Entry) -> Option<String> {
    let has_failed_page =
        trace.requests_of(entry).any(|it| it.is_error && it.sent.exchange.resource_type == "document");
    let words = match (&entry.effect, &entry.payload) {
        _ if has_failed_page => return None,
        (Some(Effect::Missed(words)), _) => words.clone(),
        (_, Some(Payload::Nav(nav))) => nav.error.clone()?,
        _ => entry.failure()?,
    };
    Some(format!("{}: {words}", entry.words_without_failure()))
}

/// The error messages that `after` has and `before` has not, each with the field that it is about.
fn new_error_messages(before: &PageState, after: &PageState) -> Vec<String> {
    let errors = |page: &PageState| {
        let toned = page.messages.iter().filter(|message| message.tone == Tone::Error).map(|message| {
            message.field.as_ref().map_or_else(|| message.text.clone(), |field| format!("{field}: {}", message.text))
        });
        // A recording that has no tones has only the words to go by.
        let plain = page.alerts.iter().filter(|alert| page.messages.is_empty() && reads_as_error(alert));
        toned.chain(plain.cloned()).collect::<Vec<_>>()
    };
    let earlier = errors(before);
    errors(after).into_iter().filter(|text| !earlier.contains(text)).collect()
}
