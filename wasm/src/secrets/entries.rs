//! Private values that may be as common as "yes" or "2": values chosen or hidden inside an element that the user lists
//! as secret, and text typed while the recording was paused.
//!
//! Replacing such values everywhere would ruin a trace. So each is matched only as the whole value of a parameter, and
//! a short one only if the parameter also has its control's name.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use super::{
    encodings::UnescapedView,
    field_names::words,
    pair_scanner::{self, Syntax},
};

const MAX_ENTRIES: usize = 500;
const MAX_VALUE_BYTES: usize = 2000;
/// A value of at least this length is matched under any parameter name.
const MIN_BYTES_UNDER_ANY_NAME: usize = 5;
/// A value of at least this length is matched anywhere in a text.
const MIN_BYTES_ANYWHERE: usize = 12;
/// The values that scripts send for the state of a checkbox.
const CHECKBOX_STATES: &[&str] = &["true", "false", "on", "off", "yes", "no", "1", "0"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entries(Vec<PrivateEntry>);

#[derive(Clone, Serialize, Deserialize)]
pub struct PrivateEntry {
    /// Identifies the control. A later entry with the same owner replaces this one.
    pub owner: String,
    /// The control's name and id.
    pub names: Vec<String>,
    pub value: String,
    /// A form sends a checkbox only when it is checked, so its name must be redacted along with its value.
    pub is_checkbox: bool,
}

impl Entries {
    pub fn add(&mut self, mut entry: PrivateEntry) {
        entry.value = entry.value.trim().to_owned();
        entry.value.truncate(entry.value.floor_char_boundary(MAX_VALUE_BYTES));
        // Keep the previous entry, since a page may clear its form before it sends the values.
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

    /// Returns the values, or lines of multi-line values, that are long enough to replace wherever they appear.
    pub(super) fn long_values(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .flat_map(|entry| entry.value.lines())
            .map(str::trim)
            .filter(|line| line.len() >= MIN_BYTES_ANYWHERE)
    }

    /// Finds the entries' values in a body or a query string.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for view in if self.is_empty() { Vec::new() } else { UnescapedView::all(text) } {
            let text = &view.bytes[..];
            for pair in pair_scanner::scan(text) {
                let range = pair.value(text);
                if range.is_empty() || range.len() > 3 * MAX_VALUE_BYTES {
                    continue;
                }
                let (name, raw) = (String::from_utf8_lossy(&text[pair.name.clone()]), &text[range.clone()]);
                let is_form = matches!(pair.syntax, Syntax::Query | Syntax::Equals);
                let decoded = is_form.then(|| form_urlencoded::parse(raw).next()).flatten().map(|(value, _)| value);
                let readings = [Some(String::from_utf8_lossy(raw)), decoded];
                let holds =
                    |entry: &&PrivateEntry| readings.iter().flatten().any(|value| entry.matches_pair(&name, value));
                if let Some(entry) = self.0.iter().find(holds) {
                    let start = if entry.is_checkbox && is_form { pair.name.start } else { range.start };
                    found.push(view.origin(start..range.end));
                }
            }
        }
        found
    }
}

impl PrivateEntry {
    fn matches_pair(&self, name: &str, value: &str) -> bool {
        let is_in_array = value.starts_with('[') && value.contains(&format!("\"{}\"", self.value));
        let is_state = CHECKBOX_STATES.contains(&value);
        if value == self.value && value.len() >= MIN_BYTES_UNDER_ANY_NAME && !is_state && !self.is_checkbox {
            return true;
        }
        (value == self.value || is_in_array || (self.is_checkbox && is_state)) && self.matches_name(name)
    }

    /// Whether `name` refers to this control. A script may send `patient[blood_group]` as `bloodGroup`.
    fn matches_name(&self, name: &str) -> bool {
        let sent = words(name);
        let is_same = |own: Vec<String>| !own.is_empty() && (own.ends_with(&sent) || sent.ends_with(&own));
        !sent.is_empty() && self.names.iter().map(|own| words(own)).any(is_same)
    }
}
