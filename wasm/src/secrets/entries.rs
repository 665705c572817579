//! Private values that may be as common as "yes" or "2": what is chosen or hidden inside a listed element, and what was
//! typed during a pause. Replacing those on sight would ruin a trace, so each is looked for as the whole value of a
//! parameter, and a short one only under its own name.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use super::{
    encodings::View,
    names::words,
    pairs::{self, Syntax},
};

const MAX_ENTRIES: usize = 500;
const MAX_VALUE_BYTES: usize = 2000;
/// From this length a value counts under any name.
const ANY_NAME: usize = 5;
/// From this length it counts anywhere in a text.
const ANYWHERE: usize = 12;
/// The ways in which a script says whether a box is checked.
const SWITCH_STATES: &[&str] = &["true", "false", "on", "off", "yes", "no", "1", "0"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entries(Vec<Entry>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// A later entry with the same owner takes this one's place.
    pub owner: String,
    /// The name and the id of its control.
    pub names: Vec<String>,
    pub value: String,
    /// A checkbox is only sent when it is checked, so its name tells as much as its value.
    pub is_checkbox: bool,
}

impl Entries {
    pub fn add(&mut self, mut entry: Entry) {
        entry.value = entry.value.trim().to_owned();
        entry.value.truncate(entry.value.floor_char_boundary(MAX_VALUE_BYTES));
        // A form is emptied before the page sends it.
        if entry.value.is_empty() {
            return;
        }
        self.0.retain(|known| known.owner != entry.owner);
        self.0.drain(..(self.0.len() + 1).saturating_sub(MAX_ENTRIES));
        self.0.push(entry);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The values that are long enough to be replaced on sight, and the long lines of those that have several.
    pub(super) fn long_values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|entry| entry.value.lines()).map(str::trim).filter(|line| line.len() >= ANYWHERE)
    }

    /// Where a body or a query holds one of the values.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for view in if self.is_empty() { Vec::new() } else { View::all(text) } {
            let text = &view.bytes[..];
            for pair in pairs::scan(text) {
                let range = pair.value(text);
                if range.is_empty() || range.len() > 3 * MAX_VALUE_BYTES {
                    continue;
                }
                let (name, raw) = (String::from_utf8_lossy(&text[pair.name.clone()]), &text[range.clone()]);
                let is_form = matches!(pair.syntax, Syntax::Query | Syntax::Equals);
                let decoded = is_form.then(|| form_urlencoded::parse(raw).next()).flatten().map(|(value, _)| value);
                let readings = [Some(String::from_utf8_lossy(raw)), decoded];
                let holds = |entry: &&Entry| readings.iter().flatten().any(|value| entry.is(&name, value));
                if let Some(entry) = self.0.iter().find(holds) {
                    let start = if entry.is_checkbox && is_form { pair.name.start } else { range.start };
                    found.push(view.origin(start..range.end));
                }
            }
        }
        found
    }
}

impl Entry {
    fn is(&self, name: &str, value: &str) -> bool {
        let is_in_array = value.starts_with('[') && value.contains(&format!("\"{}\"", self.value));
        let is_state = SWITCH_STATES.contains(&value);
        if value == self.value && value.len() >= ANY_NAME && !is_state && !self.is_checkbox {
            return true;
        }
        (value == self.value || is_in_array || (self.is_checkbox && is_state)) && self.is_called(name)
    }

    /// A script may send the control `patient[blood_group]` as `bloodGroup`.
    fn is_called(&self, name: &str) -> bool {
        let sent = words(name);
        let is_same = |own: Vec<String>| !own.is_empty() && (own.ends_with(&sent) || sent.ends_with(&own));
        !sent.is_empty() && self.names.iter().map(|own| words(own)).any(is_same)
    }
}
