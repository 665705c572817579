//! Derives checks from what the recording sent and showed. Supplied values become parameters, and other varying parts
//! become `*`.

use tabtrace_schema::{PageState, REDACTED, evidence::Tone};
use url::Url;

use super::{
    Check,
    patterns::{REDIRECTED, decoded, route_of},
    traffic::carries,
};
use crate::{
    runs::{
        dates::{Day, is_calendar_word},
        template::{self, placeholder, replace_words, words},
    },
    traces::plan::SentRequest,
};

const MAX_TEXT_CHARS: usize = 150;
/// A query parameter with one of these words in its name says what a request does, as a path would.
const ROUTING_WORDS: &[&str] = &["action", "route", "do", "op", "cmd", "task"];

/// A parameter's name and its recorded value.
#[derive(Clone, Debug)]
pub struct ParamValue {
    pub name: String,
    pub text: String,
}

/// How the user supplied a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Supply<'a> {
    Typed,
    /// As an option of a list.
    Chosen,
    /// As a row of the page with this URL. `is_deleted` says that a later step looks like deleting.
    Row {
        page: &'a str,
        is_deleted: bool,
    },
}

/// Whether a value is unlikely to be in a page by chance.
pub fn is_distinctive(text: &str) -> bool {
    text.chars().count() >= if text.contains(char::is_alphabetic) { 3 } else { 4 }
}

#[derive(Default)]
pub struct CheckDeriver<'a> {
    pub values: &'a [ParamValue],
    /// The path segments that came from choosing an item, and so will differ for another item.
    pub chosen_parts: Vec<String>,
    /// The words in the other cells of the rows that parameters choose.
    pub row_words: Vec<String>,
}

impl CheckDeriver<'_> {
    /// Notes the segment of the URL `to` that came from choosing an item at the URL `from`.
    pub fn note_choice(&mut self, from: &str, to: &str) {
        let Some(to) = Url::parse(to).ok().map(|to| route_of(&to).unwrap_or(to)) else { return };
        let mut new = to
            .path()
            .split('/')
            .filter(|part| !part.is_empty() && !from.split(['/', '?', '#']).any(|old| old == *part));
        if !new.clone().any(|part| self.varies(&decoded(part))) && to.query().is_none() {
            self.chosen_parts.extend(new.next_back().map(decoded));
        }
    }

    pub fn request(&self, sent: &SentRequest) -> Option<Check> {
        let url = Url::parse(&sent.url).ok()?;
        let routing = url.query_pairs().filter(|(key, value)| {
            let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c));
            words(key).iter().any(|word| ROUTING_WORDS.contains(&word.as_str())) && is_plain(key) && is_plain(value)
        });
        let pairs: Vec<_> = routing
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| format!("{key}={}", self.path(&value)))
            .collect();
        let query = if pairs.is_empty() { String::new() } else { format!("?{}", pairs.join("&")) };
        let answer = if sent.is_redirected() && sent.is_document { REDIRECTED } else { "" };
        Some(Check::Request(format!("{} {}{query}{answer}", sent.method, self.path(url.path()))))
    }

    /// The checks that a value fares as the recorded `text` did. `mark` stands for it in them, `writes` are those from
    /// its step on, and `end` is the recording's last state.
    pub fn fate<'w>(
        &self,
        text: &str,
        mark: &str,
        supply: Supply,
        mut writes: impl Iterator<Item = &'w SentRequest>,
        end: &PageState,
    ) -> Vec<Check> {
        let has = |texts: &[String]| texts.iter().any(|own| template::is_same(own, text));
        let page_of = |url: &str| {
            Url::parse(url).ok().map(|url| (url.path().to_owned(), route_of(&url).map(|route| route.path().to_owned())))
        };
        // A short value may be in a request or a page by chance.
        let is_sent = is_distinctive(text) && writes.any(|request| carries(request, text));
        let (is_shown, is_typed) = (is_distinctive(text) && has(&end.shown), supply == Supply::Typed);
        let is_gone = has(&end.unshown)
            && matches!(supply, Supply::Row { page, is_deleted } if is_deleted || page_of(page) == page_of(&end.url));
        let checks = [
            (is_typed && is_sent).then(|| Check::Sent(mark.into())),
            is_gone.then(|| Check::Gone(mark.into())),
            (is_typed && is_shown).then(|| Check::Lists(mark.into())),
            // Another choice may be sent as an id, or be shown in other words, so either sign will do.
            (!is_typed && !is_gone && (is_sent || is_shown)).then(|| Check::Used(mark.into())),
        ];
        checks.into_iter().flatten().collect()
    }

    /// A check for the message of success that the page showed between these states.
    pub fn success(&self, before: &PageState, after: &PageState) -> Option<Check> {
        let new =
            after.messages.iter().filter(|message| message.tone == Tone::Success && !before.messages.contains(message));
        new.into_iter().find_map(|message| self.text(&message.text))
    }

    fn supplied(&self, part: &str) -> Option<String> {
        let mut values = self.values.iter().filter(|value| value.text == part);
        values.next().filter(|_| values.next().is_none()).map(|value| placeholder(&value.name))
    }

    fn echoes(&self, word: &str) -> bool {
        let supplied = self.values.iter().flat_map(|value| words(&value.text));
        word.chars().count() >= 3 && supplied.chain(self.row_words.iter().cloned()).any(|own| own == word)
    }

    fn varies(&self, part: &str) -> bool {
        part.contains(|c: char| c.is_ascii_digit())
            || part.contains(REDACTED)
            || self.chosen_parts.iter().any(|chosen| chosen == part)
            || words(part).iter().any(|word| self.echoes(word))
    }

    fn path(&self, path: &str) -> String {
        let part = |part: &str| match self.supplied(&decoded(part)).filter(|_| is_distinctive(part)) {
            Some(mark) => mark,
            None if self.varies(&decoded(part)) => "*".into(),
            None => part.to_owned(),
        };
        path.split('/').map(part).collect::<Vec<_>>().join("/")
    }

    pub fn address(&self, url: &str) -> Option<Check> {
        let url = Url::parse(url).ok().filter(|url| url.path().starts_with('/'))?;
        let route = route_of(&url).map(|route| format!("#{}", self.path_and_query(&route)));
        Some(Check::Url(self.path_and_query(&url) + &route.unwrap_or_default()))
    }

    fn path_and_query(&self, url: &Url) -> String {
        let pair = |(key, value): (_, std::borrow::Cow<str>)| {
            Some(format!("{key}={}", self.supplied(&value).filter(|_| is_distinctive(&value))?))
        };
        let pairs: Vec<_> =
            url.query_pairs().filter(|(key, _)| !key.contains(['&', '=', '{', '#'])).filter_map(pair).collect();
        let path = self.path(url.path());
        if pairs.is_empty() { path } else { format!("{path}?{}", pairs.join("&")) }
    }

    /// A check for the best new alert or heading. One with a parameter is preferred, and otherwise the first is taken.
    pub fn news(&self, before: &PageState, after: &PageState) -> Option<Check> {
        // A status such as "Saving…" is there only for a moment.
        let is_new = |text: &&String| {
            !before.alerts.contains(text)
                && !before.headings.contains(text)
                && !text.ends_with(['…'])
                && !text.ends_with("...")
        };
        let checks: Vec<_> =
            after.alerts.iter().chain(&after.headings).filter(is_new).filter_map(|text| self.text(text)).collect();
        let has_words =
            |check: &&Check| template::fill(check.parts().1, |_| Some(String::new())).contains(char::is_alphabetic);
        let has_param = |check: &&Check| template::has_param(check.parts().1);
        let is_alert = |check: &&Check| after.alerts.iter().any(|alert| self.text(alert).as_ref() == Some(check));
        let best = checks.iter().filter(has_words).find(has_param).or(checks.iter().find(is_alert));
        best.or(checks.iter().find(has_param)).or(checks.first()).cloned()
    }

    pub fn text(&self, text: &str) -> Option<Check> {
        let mut text = template::escape_placeholders(text).replace(REDACTED, "*");
        let mut values: Vec<_> = self.values.iter().filter(|value| is_distinctive(&value.text)).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.text.len()));
        for value in values {
            let mark = self.supplied(&value.text).unwrap_or("*".into());
            text = replace_words(&text, &value.text, &mark).unwrap_or(text);
        }
        let has_date = self.values.iter().any(|value| !Day::readings(&value.text).is_empty());
        let varies = |word: &str| {
            let is_dated = |word: &String| has_date && is_calendar_word(word);
            word.contains(|c: char| c.is_ascii_digit() || c == '…')
                || words(word).iter().any(|word| self.echoes(word) || is_dated(word))
        };
        // Only the first sentence is used, since each sentence may be in a separate element.
        let sentence = text.split_inclusive(". ").next().unwrap_or_default();
        let (mut kept, mut length) = (Vec::new(), 0);
        for word in
            sentence.split_whitespace().map(|word| if varies(word) && !template::has_param(word) { "*" } else { word })
        {
            length += word.len() + 1;
            if length <= MAX_TEXT_CHARS && (word != "*" || kept.last() != Some(&"*")) {
                kept.push(word);
            }
        }
        let text = kept.join(" ");
        (text.chars().filter(|c| c.is_alphabetic()).count() >= 3).then_some(Check::Shows(text))
    }
}
