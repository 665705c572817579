//! The one place where page data becomes `Redacted`.

use std::ops::Range;

use serde_json::{Map, Value};
use tabtrace_schema::{Event, PrivacyRules, REDACTED, Redacted, Target, video::FilmedPage};

use super::{
    Known, announced, labelled,
    names::is_credential,
    search::{self, Rigor},
    tokens, urls, vocabulary,
};

const MAX_URL_CHARS: usize = 2000;
const MAX_PAGE_TEXT_CHARS: usize = 200;
const MAX_VALUE_CHARS: usize = 20_000;

const ADDRESSES: &[&str] = &["url", "from", "to", "redirected_from", "redirect_to", "href", "src", "action"];

#[derive(Clone, Copy)]
pub struct Redactor<'a> {
    pub known: &'a Known,
    pub rules: &'a PrivacyRules,
}

impl Redactor<'_> {
    /// Replaces every secret in the event's data, and only then shortens what is long, so no secret is cut in half.
    pub fn event(&self, mut event: Event) -> Redacted<Event> {
        if event.is_traffic() || event.kind == "dialog" {
            let began = event.ts.0 - event.data.get("duration_ms").and_then(Value::as_i64).unwrap_or(0);
            self.traffic(&event.kind, &mut event.data, began);
        } else {
            self.object(&event.kind, &[], &mut event.data, event.ts.0);
        }
        #[expect(clippy::disallowed_methods, reason = "this is the redactor")]
        Redacted::vouch(event)
    }

    pub fn filmed_page(&self, page: FilmedPage, ts: i64) -> Redacted<FilmedPage> {
        let url = shortened(self.url(&page.url, ts), MAX_URL_CHARS);
        let title = shortened(self.scrub(&page.title, Rigor::Title(ts)), MAX_PAGE_TEXT_CHARS);
        #[expect(clippy::disallowed_methods, reason = "this is the redactor")]
        Redacted::vouch(FilmedPage { url, title })
    }

    pub fn target(&self, target: Target, ts: i64) -> Option<Target> {
        let mut value = serde_json::json!(target);
        self.value("click", &["target"], &mut value, ts);
        serde_json::from_value(value).ok()
    }

    /// `path` leads to the value from the `data` of an event of this `kind`.
    pub(super) fn value(&self, kind: &str, path: &[&str], value: &mut Value, ts: i64) {
        match value {
            _ if vocabulary::is_own_word(kind, path) || vocabulary::is_html_word(path) => {}
            Value::String(text) => *text = self.string(path, text, ts),
            Value::Number(number) if vocabulary::is_free_form(path) => {
                let clean = self.string(path, &number.to_string(), ts);
                if clean.contains(REDACTED) {
                    *value = clean.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(kind, path, item, ts)),
            Value::Object(fields) => self.object(kind, path, fields, ts),
            _ => {}
        }
    }

    fn object(&self, kind: &str, path: &[&str], fields: &mut Map<String, Value>, ts: i64) {
        for (key, value) in fields.iter_mut() {
            self.value(kind, &[path, &[key]].concat(), value, ts);
        }
        if vocabulary::is_free_form(path) {
            // Of a target's attributes, only test ids have names of the page's choosing.
            self.keys(fields, |key| !vocabulary::are_attributes(path) || key.starts_with("data-"));
        }
    }

    /// Replaces the secrets in those keys that `may_hold` one. Keys that become equal are numbered.
    pub(super) fn keys(&self, fields: &mut Map<String, Value>, may_hold: impl Fn(&str) -> bool) {
        for (key, value) in std::mem::take(fields) {
            let mut key = if may_hold(&key) { self.text(&key) } else { key };
            if fields.contains_key(&key) {
                key = format!("{key} {}", fields.len() + 1);
            }
            fields.insert(key, value);
        }
    }

    fn string(&self, path: &[&str], text: &str, ts: i64) -> String {
        let key = path.last().copied().unwrap_or_default();
        let is_data = vocabulary::is_free_form(path) && !vocabulary::are_attributes(path);
        match key {
            _ if path == ["command", "arguments", "code"] => shortened(self.markup(text), MAX_VALUE_CHARS),
            _ if is_data && !text.is_empty() && !text.contains(REDACTED) && is_credential(key, text) => REDACTED.into(),
            _ if path.first() == Some(&"extracted_data") => self.markup(text),
            _ if ADDRESSES.contains(&key) => shortened(self.url(text, ts), MAX_URL_CHARS),
            // Its `#` begins no fragment, and an address that had to be scrubbed is never part of one.
            "selector" | "shadow_hosts" => {
                shortened(self.replace_secrets(text, Rigor::Plain, labelled::find_in_prose(text)), MAX_VALUE_CHARS)
            }
            "title" => shortened(self.scrub(text, Rigor::Title(ts)), MAX_PAGE_TEXT_CHARS),
            "headings" | "alerts" => shortened(self.scrub(text, Rigor::Shown(ts)), MAX_PAGE_TEXT_CHARS),
            _ if is_data || key == "value" => shortened(self.markup(text), MAX_VALUE_CHARS),
            _ => shortened(self.text(text), MAX_VALUE_CHARS),
        }
    }

    /// Any text: known secrets, keys, credentials beside their names, and those in the addresses that it mentions.
    pub fn text(&self, text: &str) -> String {
        self.scrub(text, Rigor::Plain)
    }

    /// Page text that has just been read, and may show what is being typed in `document`. An empty one stands for all.
    pub fn shown(&self, text: &str, document: &str, ts: i64) -> String {
        self.scrub(text, Rigor::Live { ts, document })
    }

    /// Where a link leads, which may be relative.
    pub fn link(&self, href: &str) -> String {
        urls::scrub(&self.replace_secrets(href, Rigor::Plain, Vec::new()), self.rules)
    }

    /// Markup, source code or a typed text, in which a word after `password:` is more likely a value than a sentence.
    pub fn markup(&self, html: &str) -> String {
        self.scrub_also(html, Rigor::Plain, labelled::find(html))
    }

    /// An address that was in use at `ts`.
    pub fn url(&self, url: &str, ts: i64) -> String {
        // Known secrets go first: one that holds a `&` or a `#` would be torn apart by the rules for addresses.
        let is_text = url.contains(char::is_whitespace) && !url.starts_with("data:");
        let whole = if is_text { self.markup(url) } else { self.replace_secrets(url, Rigor::Plain, Vec::new()) };
        let (origin, path, tail) = urls::split(&whole);
        let path = self.replace_secrets(path, Rigor::Shown(ts), Vec::new());
        let tail = self.replace_secrets(tail, Rigor::Sent(ts), self.named_in(tail));
        urls::scrub(&format!("{origin}{path}{tail}"), self.rules)
    }

    fn scrub(&self, text: &str, rigor: Rigor) -> String {
        self.scrub_also(text, rigor, labelled::find_in_prose(text))
    }

    /// The values in a body or a query that are secret by the names beside them.
    pub(super) fn named_in(&self, text: &str) -> Vec<Range<usize>> {
        [labelled::find(text), self.known.entries().find(text)].concat()
    }

    /// `found` is what the caller knows to be secret in the text.
    pub(super) fn scrub_also(&self, text: &str, rigor: Rigor, found: Vec<Range<usize>>) -> String {
        let text = self.replace_secrets(text, rigor, found);
        let ends_word = |c: char| c.is_whitespace() || "\"'<>()\\".contains(c);
        let words = text.split_inclusive(ends_word).map(|piece| {
            let (word, end) = piece.split_at(piece.trim_end_matches(ends_word).len());
            let address = word.find("http://").or_else(|| word.find("https://")).unwrap_or(0);
            let is_form = word.find('=').is_some_and(|at| !word[..at].contains(['/', '?', '#']) && word.contains('&'));
            if word.contains(['/', '?', '#']) && !is_form {
                format!("{}{}{end}", &word[..address], urls::scrub(&word[address..], self.rules))
            } else if word.contains('=') {
                urls::scrub_parameters(word, self.rules) + end
            } else {
                piece.to_owned()
            }
        });
        words.collect()
    }

    fn replace_secrets(&self, text: &str, rigor: Rigor, mut ranges: Vec<Range<usize>>) -> String {
        ranges.extend(search::find(self.known, text, rigor));
        ranges.extend(tokens::find_keys(text));
        ranges.extend(announced::find(text));
        // Scrubbing twice must not eat into the first pass's markers.
        let markers: Vec<_> = text.match_indices(REDACTED).map(|(start, _)| start..start + REDACTED.len()).collect();
        ranges.retain(|range| !markers.iter().any(|marker| marker.start <= range.start && range.end <= marker.end));
        replace(text, ranges)
    }
}

/// Puts one marker in place of each stretch that the ranges cover.
fn replace(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut clean = String::new();
    let mut done = 0;
    for range in ranges {
        let start = text.floor_char_boundary(range.start);
        if start >= done {
            clean += &text[done..start];
            clean += REDACTED;
        }
        done = done.max(text.ceil_char_boundary(range.end));
    }
    clean + &text[done..]
}

pub(super) fn shortened(mut text: String, chars: usize) -> String {
    if let Some((end, _)) = text.char_indices().nth(chars) {
        text.truncate(end);
        text.push('…');
    }
    text
}
