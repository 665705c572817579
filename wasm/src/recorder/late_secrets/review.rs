//! Searches for newly known secrets in what was typed and shown before.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{
    exposure::{ExposedScreen, ExposedTyping},
    typed::Insertion,
};
use crate::{
    recorder::{Recorder, TabId},
    secrets::{KnownSecrets, KnownValue, Redactor, TextMask, ValueOrigin, replaced_ranges},
};

/// While a secret is being typed, its prefix may equal an ordinary value, such as the user name. So the search waits
/// until the user has moved on, or has paused for this long.
const TYPING_PAUSE_MS: i64 = 5000;
/// Cookies change all the time, so searches for them are rate limited. The interval grows with the text to search.
const SHORTEST_INTERVAL_MS: i64 = 1000;
const INTERVAL_MS_PER_KILOBYTE: i64 = 5;
/// The buffer keeps only the latest of the events that its recorder has counted.
const TYPICAL_BUFFERED_EVENTS: u64 = 4000;
/// A picture's time and the sensor's may differ by this much, and a picture may show a state that is this much older.
const MARGIN_BEFORE_MS: i64 = 100;
const MARGIN_AFTER_MS: i64 = 500;
const MAX_EXPOSURES: usize = 100;

impl Recorder {
    /// Runs the searches that are due. With `is_urgent`, none is postponed.
    pub fn review_new_secrets(&mut self, now: i64, is_urgent: bool) {
        let late = &mut self.late;
        // An event counts as a kilobyte.
        let events = self.timeline.count().min(if self.buffer.is_some() { TYPICAL_BUFFERED_EVENTS } else { u64::MAX });
        let kilobytes = late.shown.bytes() as i64 / 1000 + events as i64;
        let interval = SHORTEST_INTERVAL_MS + kilobytes * INTERVAL_MS_PER_KILOBYTE;
        let has_ended =
            |edit: i64| is_urgent || late.last_input > edit || !(0..TYPING_PAUSE_MS).contains(&(now - edit));
        let is_due = |value: &KnownValue| match value.origin {
            ValueOrigin::Typed { last_edit } => has_ended(last_edit),
            // The value may be part of a longer text that is still being typed.
            ValueOrigin::Found => late.secret_typed.is_none_or(has_ended),
            ValueOrigin::Traffic | ValueOrigin::Listed => {
                is_urgent || !(0..interval).contains(&(now - late.last_review))
            }
        };
        let unreviewed = self.known.values().filter(|value| !late.reviewed.contains(&hash(value)));
        let (due, waiting): (Vec<_>, Vec<_>) = unreviewed.partition(is_due);
        let has_typed_a_secret = late.secret_typed.is_some_and(has_ended);
        // Bulk values wait for the next input or heartbeat, so that an idle page costs nothing.
        late.has_unreviewed = waiting.iter().any(|value| !value.is_bulk());
        if due.is_empty() && !has_typed_a_secret {
            return;
        }
        let due: BTreeSet<u64> = due.iter().map(hash).collect();
        let all = self.known.values().map(|value| hash(&value));
        late.reviewed = all.filter(|hash| due.contains(hash) || late.reviewed.contains(hash)).collect();
        late.last_review = now;
        late.secret_typed.take_if(|_| has_typed_a_secret);

        let settled = self.known.only(|value| late.reviewed.contains(&hash(value)) && !value.may_be_ordinary());
        let distinct = self.known.only(|value| due.contains(&hash(value)) && value.is_distinct());
        late.unshared.adopt(&self.known.only(|value| due.contains(&hash(value)) && value.is_worth_sharing()));
        let screens_before = late.unreported.len();
        let was_typed = self.review_typed(&settled, now);
        self.review_shown(&distinct, now);
        let was_on_screen = self.late.unreported.len() > screens_before;
        if was_typed || was_on_screen || !distinct.is_empty() {
            let sweep = self.late.sweep.get_or_insert_default();
            sweep.secrets.extend(distinct);
            sweep.has_exposures |= was_typed || was_on_screen;
            sweep.needs_erasing |= was_on_screen;
            sweep.through = 0;
        }
    }

    /// Returns whether any secret had been typed into an ordinary field.
    fn review_typed(&mut self, known: &KnownSecrets, now: i64) -> bool {
        let redactor = Redactor { known, rules: &self.rules };
        let is_in_secret_field = |typed: &Insertion| {
            let document = self
                .documents
                .get(&typed.document)
                .filter(|_| typed.until.is_none() || typed.masked.is_some_and(|masked| Some(masked) < typed.until));
            document.is_some_and(|document| document.secret_fields.contains_key(&typed.node))
        };
        let still_typed = self.late.secret_typed;
        let is_being_typed = |typed: &Insertion| still_typed == Some(typed.last_edit);
        let found = self.late.typed.take_where(|typed| {
            if is_being_typed(typed) {
                None
            } else if is_in_secret_field(typed) || known.was_entered(&typed.text, typed.was_wiped) {
                Some(Vec::from([None]))
            } else {
                let ranges = replaced_ranges(&typed.text, &redactor.text(&typed.text));
                (!ranges.is_empty()).then(|| ranges.into_iter().map(Some).collect())
            }
        });
        for (typed, ranges) in &found {
            let until = typed.until.unwrap_or(now);
            let first_entered = typed.entered(ranges[0].as_ref().map_or(0, |range| range.start));
            if typed.masked.is_none_or(|masked| masked > first_entered) {
                self.expose_screen(typed.tab, first_entered, typed.masked.map_or(until, |masked| masked.min(until)));
            }
            if let Some(document) =
                self.documents.get_mut(&typed.document).filter(|_| typed.until.is_none() && typed.masked.is_none())
            {
                document.masks.set_field(typed.node, true);
            }
            for range in ranges {
                let secret = range.clone().unwrap_or(0..typed.text.len());
                self.late.typings.push(ExposedTyping {
                    number: self.late.tab_numbers.get(&typed.tab).copied(),
                    selector: typed.selector.clone(),
                    lead: range.as_ref().map(|range| typed.text[..range.start].to_owned()),
                    typed: typed.entered(secret.start)..=typed.last_edit,
                    secret: typed.text[secret].to_owned(),
                    until,
                });
            }
        }
        self.late.typings.drain(..self.late.typings.len().saturating_sub(MAX_EXPOSURES));
        !found.is_empty()
    }

    fn review_shown(&mut self, secrets: &KnownSecrets, now: i64) {
        let mut exposed: Vec<(TabId, i64, i64)> = Vec::new();
        for record in self.late.shown.records_mut().filter(|_| !secrets.is_empty()) {
            let ranges = secrets.ranges_in(&record.text);
            if ranges.is_empty() {
                continue;
            }
            let masks = self.documents.get_mut(&record.document).map(|document| &mut document.masks);
            match (masks, record.field) {
                (Some(masks), Some(node)) if record.until.is_none() => masks.set_field(node, true),
                (Some(masks), None) => {
                    for range in &ranges {
                        masks.add_text(TextMask::anywhere(&record.text[range.clone()]));
                    }
                }
                _ => {}
            }
            for range in ranges {
                record.text.replace_range(range.clone(), &" ".repeat(range.len()));
            }
            let until = record.until.unwrap_or(now);
            match exposed.iter_mut().find(|(tab, _, end)| *tab == record.tab && *end == until) {
                Some((_, since, _)) => *since = record.since.min(*since),
                None => exposed.push((record.tab, record.since, until)),
            }
        }
        for (tab, since, until) in exposed {
            self.expose_screen(tab, since, until);
        }
    }

    fn expose_screen(&mut self, tab: TabId, from: i64, until: i64) {
        let time = from - MARGIN_BEFORE_MS..=until + MARGIN_AFTER_MS;
        let steps = self.timeline.steps_mut().chain(self.running.iter_mut().map(|running| &mut running.step));
        for step in steps.filter(|step| step.tab == tab) {
            step.screenshots.discard(&time);
        }
        let screen = ExposedScreen { tab, number: self.late.tab_numbers.get(&tab).copied(), time };
        self.late.unreported.push(screen.clone());
        self.late.screens.push(screen);
        self.late.screens.drain(..self.late.screens.len().saturating_sub(MAX_EXPOSURES));
    }
}

fn hash(value: &KnownValue) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.text.hash(&mut hasher);
    hasher.finish()
}
