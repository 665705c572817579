//! Describes where and when a secret was exposed before it was known, and redacts the events of that time.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabtrace_schema::{Event, REDACTED, Screenshot, Timestamp, buffered};

use crate::{
    recorder::TabId,
    secrets::{KnownSecrets, Redactor, SecretKind, is_plain_word, withhold_message},
};

/// A page's debounced request, and the response to it, can come this long after the typing.
const ECHO_MS: i64 = 60_000;
const ECHO_BEFORE_MS: i64 = 1500;
const MESSAGE_ECHO_MS: i64 = 3000;
/// The JSON pointers at which a step holds the content of its own field.
const FIELD_VALUES: [&str; 3] = ["/value", "/before/value", "/after/value"];

/// A time range in which a tab's pictures may show a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExposedScreen {
    pub tab: TabId,
    /// The tab's number in the trace.
    pub number: Option<u32>,
    pub time: RangeInclusive<i64>,
}

/// A secret that was typed into an ordinary field. Steps and requests from that time may hold its prefixes.
#[derive(Clone, Serialize, Deserialize)]
pub struct ExposedTyping {
    pub number: Option<u32>,
    pub selector: Option<String>,
    /// The text just before the secret. None if the field as a whole is secret.
    pub lead: Option<String>,
    pub secret: String,
    pub typed: RangeInclusive<i64>,
    /// Until when the field held the secret.
    pub until: i64,
}

impl ExposedScreen {
    pub fn covers(&self, tab: TabId, ts: i64) -> bool {
        self.tab == tab && self.time.contains(&ts)
    }

    /// Removes the screenshots of this time range from the event, and returns their files.
    pub fn remove_screenshots(&self, event: &mut Event) -> Vec<String> {
        if event.tab.is_some() && event.tab != self.number {
            return Vec::new();
        }
        let remove = |holder: &mut serde_json::Map<String, Value>| {
            let screenshot: Screenshot = buffered::from_value(holder.get("screenshot")?).ok()?;
            self.time.contains(&screenshot.ts.0).then(|| holder.shift_remove("screenshot"))?;
            Some(screenshot.file)
        };
        let mut files: Vec<String> = remove(&mut event.data).into_iter().collect();
        for state in ["before", "after"] {
            files.extend(event.data.get_mut(state).and_then(Value::as_object_mut).and_then(remove));
        }
        files
    }
}

impl ExposedTyping {
    pub fn concerns(&self, Timestamp(ts): Timestamp) -> bool {
        // A step has the time of its first key, which may lie well before the secret's.
        (self.typed.start() - ECHO_MS..=self.until + ECHO_MS).contains(&ts)
    }

    pub fn redact(&self, mut event: Event, redactor: Redactor) -> Event {
        if !self.concerns(event.ts) {
            return event;
        }
        if (event.tab.is_none() || event.tab == self.number) && event.ts.0 <= self.until {
            self.redact_values(&mut event);
        }
        if (self.typed.start() - ECHO_BEFORE_MS..=self.typed.end() + MESSAGE_ECHO_MS).contains(&event.ts.0) {
            withhold_message(&mut event);
        }
        if is_plain_word(&self.secret) || event.ts.0 < self.typed.start() - ECHO_BEFORE_MS {
            return event;
        }
        // Redact the event as if the field had been secret all along.
        let mut known = KnownSecrets::default();
        let joined = self.lead.as_ref().filter(|lead| event.is_traffic() && lead.ends_with(char::is_alphanumeric));
        let word = joined.and_then(|lead| lead.rsplit(|c: char| !c.is_alphanumeric()).next());
        for text in word.map(|word| format!("{word}{}", self.secret)).iter().chain([&self.secret]) {
            known.learn(text, SecretKind::Password, &text[..text.ceil_char_boundary(1)], Some(*self.typed.start()));
            known.learn(text, SecretKind::Password, text, Some(*self.typed.end()));
        }
        Redactor { known: &known, ..redactor }.event(event).into_inner()
    }

    fn redact_values(&self, event: &mut Event) {
        let selector = event.data.get("target").and_then(|target| target["selector"].as_str());
        let is_own_field = self.selector.is_some() && selector == self.selector.as_deref();
        if selector.is_none() || (self.selector.is_some() && !is_own_field) {
            return;
        }
        let mut data = Value::Object(std::mem::take(&mut event.data));
        for path in FIELD_VALUES {
            let Some(Value::String(value)) = data.pointer_mut(path) else { continue };
            let Some(clean) = self.without_prefix(value, is_own_field) else { continue };
            *value = clean;
            if path == "/value" && data.get("redacted").is_some() {
                data["redacted"] = true.into();
            }
        }
        if let Value::Object(data) = data {
            event.data = data;
        }
    }

    /// `value` with its prefix of the secret replaced by a marker. None if it holds no such prefix.
    fn without_prefix(&self, value: &str, is_own_field: bool) -> Option<String> {
        let lead = self.lead.as_deref().unwrap_or_default();
        let starts =
            value.match_indices(lead).map(|(at, _)| at + lead.len()).take(if lead.is_empty() { 1 } else { 64 });
        let mut found = starts.map(|start| {
            let same = value[start..].chars().zip(self.secret.chars()).take_while(|(a, b)| a == b);
            start..start + same.map(|(c, _)| c.len_utf8()).sum::<usize>()
        });
        // Another value may begin like the secret by chance, but then continues differently.
        let range =
            found.find(|range| range.len() >= 4 || (is_own_field && !range.is_empty() && range.end == value.len()))?;
        Some(match self.lead {
            Some(_) => format!("{}{REDACTED}{}", &value[..range.start], &value[range.end..]),
            None => REDACTED.into(),
        })
    }
}
