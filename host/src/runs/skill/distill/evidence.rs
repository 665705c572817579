//! Derives checks from what the recording showed. Supplied values become parameters, and other varying parts become
//! `*`.

use tabtrace_schema::{PageState, REDACTED};
use url::Url;

use super::{
    bind::{ParamValue, decoded, is_distinctive},
    merged_steps::MergedStep,
};
use crate::runs::skill::{
    dates::{Day, is_calendar_word},
    plan::{Check, Verb},
    template::{self, placeholder, replace_words, words},
};

const MAX_TEXT_CHARS: usize = 150;

pub struct Evidence<'a> {
    pub values: &'a [ParamValue],
    /// The path segments that came from choosing an item, and so will differ for another item.
    pub chosen_parts: Vec<String>,
}

impl Evidence<'_> {
    /// The checks for a step. `is_chosen` means that a parameter picks its target. `wants_text` adds a check of the
    /// page's text, where the URL alone proves too little.
    pub fn of(&mut self, merged: &MergedStep, is_chosen: bool, wants_text: bool) -> Vec<Check> {
        let arrival =
            merged.arrival.as_ref().filter(|to| **to != merged.at && !merged.action.closes && !merged.is(Verb::Open));
        if let Some(to) = arrival.filter(|_| is_chosen).and_then(|to| Url::parse(to).ok()) {
            let last = to.path().split('/').rfind(|part| !part.is_empty() && !merged.at.contains(part));
            let has_id = to.path().split('/').any(|part| self.varies(part));
            self.chosen_parts.extend(last.filter(|_| !has_id && to.query().is_none()).map(String::from));
        }
        let request = merged.request.as_ref().filter(|sent| sent.status.is_some_and(|status| status < 400));
        let request =
            request.and_then(|sent| Some(format!("{} {}", sent.method, self.path(&Url::parse(&sent.url).ok()?))));
        let text = wants_text.then(|| self.news(&merged.before, &merged.after)).flatten();
        request.map(Check::Request).into_iter().chain(arrival.and_then(|to| self.address(to))).chain(text).collect()
    }

    fn supplied(&self, part: &str) -> Option<String> {
        let mut values = self.values.iter().filter(|value| value.text == part);
        values.next().filter(|_| values.next().is_none()).map(|value| placeholder(&value.name))
    }

    fn echoes(&self, word: &str) -> bool {
        word.chars().count() >= 3 && self.values.iter().any(|value| words(&value.text).iter().any(|own| own == word))
    }

    fn varies(&self, part: &str) -> bool {
        part.contains(|c: char| c.is_ascii_digit())
            || part.contains(REDACTED)
            || self.chosen_parts.iter().any(|chosen| chosen == part)
            || words(part).iter().any(|word| self.echoes(word))
    }

    fn path(&self, url: &Url) -> String {
        let part = |part: &str| match self.supplied(&decoded(part)).filter(|_| is_distinctive(part)) {
            Some(mark) => mark,
            None if self.varies(&decoded(part)) => "*".into(),
            None => part.to_owned(),
        };
        url.path().split('/').map(part).collect::<Vec<_>>().join("/")
    }

    pub fn address(&self, url: &str) -> Option<Check> {
        let url = Url::parse(url).ok().filter(|url| url.path().starts_with('/'))?;
        let pair = |(key, value): (_, std::borrow::Cow<str>)| {
            Some(format!("{key}={}", self.supplied(&value).filter(|_| is_distinctive(&value))?))
        };
        let pairs: Vec<_> =
            url.query_pairs().filter(|(key, _)| !key.contains(['&', '=', '{'])).filter_map(pair).collect();
        Some(Check::Url(if pairs.is_empty() {
            self.path(&url)
        } else {
            format!("{}?{}", self.path(&url), pairs.join("&"))
        }))
    }

    /// A check for the best new alert or heading. One with a parameter is preferred, and otherwise the first is taken.
    pub fn news(&self, before: &PageState, after: &PageState) -> Option<Check> {
        let is_new = |text: &&String| !before.alerts.contains(text) && !before.headings.contains(text);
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
