//! The redactor, which applies every rule in this folder. It is the only code that turns page data into `Redacted`.

use std::ops::Range;

use serde_json::{Map, Value};
use tabtrace_schema::{Event, PrivacyRules, REDACTED, Redacted, Target, buffered, video::FilmedPage};

use super::{
    KnownSecrets, captions, event_fields,
    field_names::is_credential,
    known_search::{self, TextSource},
    named_values, token_shapes, urls, withhold_message,
};

const MAX_URL_CHARS: usize = 2000;
const MAX_PAGE_TEXT_CHARS: usize = 200;
const MAX_VALUE_CHARS: usize = 20_000;

const URL_KEYS: &[&str] = &["url", "from", "to", "redirected_from", "redirect_to", "href", "src", "action"];

#[derive(Clone, Copy)]
pub struct Redactor<'a> {
    pub known: &'a KnownSecrets,
    pub rules: &'a PrivacyRules,
}

impl Redactor<'_> {
    /// Replaces every secret in the event's data. Long values are truncated afterwards, so no secret is cut in half.
    pub fn event(&self, mut event: Event) -> Redacted<Event> {
        if event.is_traffic() || event.kind == "dialog" {
            let began = event.ts.0 - event.data.get("duration_ms").and_then(Value::as_i64).unwrap_or(0);
            if self.is_near_secret_typing(began) {
                withhold_message(&mut event);
            }
            self.traffic(&event.kind, &mut event.data, began);
        } else {
            self.object(&event.kind, &[], &mut event.data, event.ts.0);
        }
        #[expect(clippy::disallowed_methods, reason = "this is the redactor")]
        Redacted::assume_redacted(event)
    }

    pub fn video_page(&self, page: FilmedPage, ts: i64) -> Redacted<FilmedPage> {
        let url = truncated(self.url(&page.url, ts), MAX_URL_CHARS);
        let title = truncated(self.scrub(&page.title, TextSource::Title(ts)), MAX_PAGE_TEXT_CHARS);
        #[expect(clippy::disallowed_methods, reason = "this is the redactor")]
        Redacted::assume_redacted(FilmedPage { url, title })
    }

    pub fn target(&self, target: Target, ts: i64) -> Option<Target> {
        let mut value = serde_json::json!(target);
        self.value("click", &["target"], &mut value, ts);
        buffered::from_value(&value).ok()
    }

    /// Redacts `value`, which is at `path` in the `data` of an event of this `kind`.
    pub(super) fn value(&self, kind: &str, path: &[&str], value: &mut Value, ts: i64) {
        match value {
            _ if event_fields::is_own_word(kind, path) || event_fields::is_html_word(path) => {}
            Value::String(text) => *text = self.string(path, text, ts),
            Value::Number(number) if event_fields::is_free_form(path) => {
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
        if event_fields::is_free_form(path) {
            // Among a target's attributes, only test ids have names that the page chose.
            self.keys(fields, |key| !event_fields::are_attributes(path) || key.starts_with("data-"));
        }
    }

    /// Redacts the keys for which `may_hold` is true. Keys that become equal are numbered.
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
        let is_data = event_fields::is_free_form(path) && !event_fields::are_attributes(path);
        match key {
            _ if path == ["command", "arguments", "code"] => truncated(self.markup(text), MAX_VALUE_CHARS),
            _ if is_data && !text.is_empty() && !text.contains(REDACTED) && is_credential(key, text) => REDACTED.into(),
            _ if path.first() == Some(&"extracted_data") => self.markup(text),
            _ if URL_KEYS.contains(&key) => truncated(self.url(text, ts), MAX_URL_CHARS),
            // Skip the URL rules: `#` in a selector starts no fragment, and a selector never includes a URL that needed
            // redacting.
            "selector" | "shadow_hosts" => truncated(
                self.replace_secrets(text, TextSource::Plain, named_values::find_in_prose(text)),
                MAX_VALUE_CHARS,
            ),
            "title" => truncated(self.scrub(text, TextSource::Title(ts)), MAX_PAGE_TEXT_CHARS),
            "headings" | "alerts" => truncated(self.scrub(text, TextSource::Shown(ts)), MAX_PAGE_TEXT_CHARS),
            "appeared" | "went" | "shown" | "unshown" if !is_data => self.scrub(text, TextSource::Shown(ts)),
            "text" if path.contains(&"messages") && !is_data => self.scrub(text, TextSource::Shown(ts)),
            _ if is_data || key == "value" => truncated(self.markup(text), MAX_VALUE_CHARS),
            _ => truncated(self.text(text), MAX_VALUE_CHARS),
        }
    }

    /// Redacts any text: known secrets, recognisable keys, named credentials, and credentials in the URLs that it
    /// contains.
    pub fn text(&self, text: &str) -> String {
        self.scrub(text, TextSource::Plain)
    }

    /// Redacts page text that was just read, and so may show what is being typed in `document`. An empty `document`
    /// means all documents.
    pub fn shown(&self, text: &str, document: &str, ts: i64) -> String {
        self.scrub(text, TextSource::Live { ts, document })
    }

    /// Redacts a cell of a list that was just read. `caption` is its column's name.
    pub fn cell(&self, caption: &str, text: &str, ts: i64) -> String {
        // Only a name such as "Password" makes even this word a credential. A "Code" or a "Key" is mostly ordinary data.
        if !text.is_empty() && is_credential(caption, "basic") {
            return REDACTED.into();
        }
        self.captioned(caption, text, ts)
    }

    /// Redacts page text that was just read, and that follows `caption` in the page.
    pub fn captioned(&self, caption: &str, text: &str, ts: i64) -> String {
        let both = self.shown(&format!("{}\n{text}", caption.replace('\n', " ")), "", ts);
        both.split_once('\n').map_or(REDACTED, |(_, text)| text).into()
    }

    /// Redacts a link's target, which may be relative.
    pub fn link(&self, href: &str) -> String {
        urls::scrub(&self.replace_secrets(href, TextSource::Plain, Vec::new()), self.rules)
    }

    /// Redacts markup, source code or typed text. There, a word after `password:` is more likely a value than a
    /// sentence.
    pub fn markup(&self, html: &str) -> String {
        self.scrub_also(html, TextSource::Plain, named_values::find(html))
    }

    /// Redacts a URL that was in use at `ts`.
    pub fn url(&self, url: &str, ts: i64) -> String {
        // Replace known secrets first, since the URL rules would split one that contains `&` or `#`.
        let is_text = url.contains(char::is_whitespace) && !url.starts_with("data:");
        let whole = if is_text { self.markup(url) } else { self.replace_secrets(url, TextSource::Plain, Vec::new()) };
        let (origin, path, tail) = urls::split(&whole);
        let path = self.replace_secrets(path, TextSource::Shown(ts), Vec::new());
        let tail = self.replace_secrets(tail, TextSource::Sent(ts), self.named_in(tail));
        urls::scrub(&format!("{origin}{path}{tail}"), self.rules)
    }

    fn scrub(&self, text: &str, source: TextSource) -> String {
        self.scrub_also(text, source, named_values::find_in_prose(text))
    }

    /// Finds the values in a body or a query string that are secret because of their names.
    pub(super) fn named_in(&self, text: &str) -> Vec<Range<usize>> {
        [named_values::find(text), self.known.entries().find(text)].concat()
    }

    /// Redacts `text`, including the ranges in `found`, which the caller already knows to be secret.
    pub(super) fn scrub_also(&self, text: &str, source: TextSource, found: Vec<Range<usize>>) -> String {
        let text = self.replace_secrets(text, source, found);
        if !text.contains(['/', '?', '#', '=']) {
            return text;
        }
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

    fn replace_secrets(&self, text: &str, source: TextSource, mut ranges: Vec<Range<usize>>) -> String {
        ranges.extend(known_search::find(self.known, text, source));
        ranges.extend(token_shapes::find_keys(text));
        ranges.extend(captions::find(text));
        if ranges.is_empty() {
            return text.to_owned();
        }
        // Leave existing markers intact, so that redacting twice gives the same result.
        let markers: Vec<_> = text.match_indices(REDACTED).map(|(start, _)| start..start + REDACTED.len()).collect();
        ranges.retain(|range| !markers.iter().any(|marker| marker.start <= range.start && range.end <= marker.end));
        replace(text, ranges)
    }
}

/// Replaces the ranges with markers. Overlapping ranges share one marker.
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

pub(super) fn truncated(mut text: String, chars: usize) -> String {
    if let Some((end, _)) = text.char_indices().nth(chars) {
        text.truncate(end);
        text.push('…');
    }
    text
}
