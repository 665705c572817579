//! Why a recording has its verdict, and the three levels summed up.

use tabtrace_schema::{
    EndReason, Payload,
    run::{CheckKind, FinalCheck, Verdict},
};

use super::{
    effect::Effect,
    entries::{Entry, Story, Trouble, hinders},
    reasons::{self, Look},
    units::address,
};
use crate::base::text::{clipped, count};

const EVIDENCE_CHARS: usize = 300;
const MAX_ERRORS: usize = 3;

#[derive(Debug)]
pub struct Cause {
    pub headline: String,
    /// The entry to look at first.
    pub entry: Option<usize>,
    /// What the trace says there. This is page text.
    pub evidence: Vec<String>,
    pub advice: &'static str,
}

impl Cause {
    pub fn of(story: &Story) -> Self {
        let reason = story.session.reason.clone().unwrap_or_default();
        let reasons::Meaning { mut headline, advice, look } = reasons::meaning(&story.session.status, &reason);
        let last_with =
            |holds: fn(&Payload) -> bool| story.entries.iter().rposition(|entry| entry.payloads().any(holds));
        let last_step = story.entries.iter().rposition(|entry| entry.number.is_some());
        let mut entry = match look {
            Look::Nowhere => None,
            Look::Last => last_step,
            Look::Suspect => suspect(story),
            Look::Question => last_with(|it| matches!(it, Payload::Question(_))).or(last_step),
            Look::BotCheck => last_with(|it| matches!(it, Payload::AntibotDetected(_)) && hinders(it)).or(last_step),
            Look::Network => last_with(|it| matches!(it, Payload::Nav(_)) && hinders(it)).or_else(|| suspect(story)),
            Look::Model => last_with(|it| matches!(it, Payload::LlmCall(_))),
        };
        let mut evidence = entry.map(|at| evidence(story, &story.entries[at])).unwrap_or_default();
        if reason == EndReason::CheckFailed {
            let [ran, ..] = Level::all(story);
            headline = match entry.and_then(|at| story.trouble(&story.entries[at])) {
                Some(Trouble::Failed) => "A final check failed, after an action that did not run.",
                Some(Trouble::NoEffect) => "A final check failed, after a step that missed its effect.",
                Some(Trouble::Hindered) => "A final check failed, after something got in the way.",
                Some(Trouble::Errors) => "A final check failed, after an error in the page.",
                None if ran.state == State::Good => {
                    "Every action ran, but the result is not the one that was asked for."
                }
                None => "The result is not the one that was asked for.",
            }
            .into();
            if entry.is_none() {
                entry = last_move(story).or(last_step);
                let page = story.steps().filter_map(|step| step.after.as_ref()).last();
                evidence.extend(page.map(|page| format!("It ended on “{}”, at {}", page.title, address(&page.url))));
            }
        } else if look == Look::Suspect {
            entry = entry.or(last_step);
        }
        evidence.iter_mut().for_each(|line| *line = clipped(line, EVIDENCE_CHARS));
        Self { headline, entry, evidence, advice }
    }

    /// The entry that a report opens at.
    pub fn opening(&self, story: &Story) -> usize {
        self.entry.or_else(|| story.entries.iter().position(|entry| entry.number.is_some())).unwrap_or(0)
    }
}

/// The latest entry with the gravest trouble. A failure that a later step of its kind got past is no suspect, nor is a
/// picture that did not load.
fn suspect(story: &Story) -> Option<usize> {
    let (mut succeeded, mut is_cleared) = (Vec::new(), false);
    let weigh = |(at, entry): (usize, &Entry)| {
        let kind = entry.command.as_ref().map(|note| &note.name).or(entry.action.as_ref().map(|action| &action.name));
        let (kind, trouble) = (kind.unwrap_or(&entry.event.kind).clone(), story.trouble(entry));
        let bot_check = entry.payloads().rev().find(|payload| matches!(payload, Payload::AntibotDetected(_)));
        is_cleared |= bot_check.is_some_and(|found| !hinders(found));
        let counts = match trouble {
            Some(Trouble::Failed | Trouble::NoEffect) => !succeeded.contains(&kind),
            Some(Trouble::Hindered) => bot_check.is_none() || !is_cleared,
            Some(Trouble::Errors) => {
                story.requests_of(entry).any(|request| request.is_error && request.is_essential())
                    || story.logs_of(entry).any(|log| log.level == "exception")
            }
            None => false,
        };
        if trouble < Some(Trouble::NoEffect) && !succeeded.contains(&kind) {
            succeeded.push(kind);
        }
        counts.then_some((trouble, at))
    };
    story.entries.iter().enumerate().rev().filter_map(weigh).max().map(|(_, at)| at)
}

/// The step that led to the last page.
fn last_move(story: &Story) -> Option<usize> {
    story.entries.iter().rposition(|entry| {
        let is_move = entry.before.as_ref().zip(entry.after.as_ref()).is_some_and(|(from, to)| from.url != to.url);
        is_move && entry.event.step.is_none()
    })
}

fn evidence(story: &Story, entry: &Entry) -> Vec<String> {
    let mut lines = Vec::from_iter(entry.failure());
    lines.extend(entry.effect.iter().filter(|it| matches!(it, Effect::Missed(_))).map(|it| it.words().to_owned()));
    lines.extend(entry.notes.iter().filter(|it| it.payload.as_ref().is_some_and(hinders)).map(|it| it.words.clone()));
    lines.extend(entry.after.iter().flat_map(|page| &page.alerts).map(|alert| format!("The page said “{alert}”")));
    lines.extend(story.errors_of(entry).into_iter().take(MAX_ERRORS));
    lines
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Good,
    Bad,
    Open,
}

/// One of the three questions, answered for the whole recording.
#[derive(Debug)]
pub struct Level {
    pub question: &'static str,
    pub answer: String,
    pub state: State,
}

impl Level {
    pub fn all(story: &Story) -> [Self; 3] {
        let number = |holds: fn(&Entry) -> bool| story.steps().filter(|step| holds(step)).count();
        let (steps, failed) = (number(|_| true), number(|step| step.failure().is_some()));
        let ran = match (steps, failed) {
            (0, _) => ("There were none".into(), State::Open),
            (_, 0) => (format!("{steps} of {steps} ran"), State::Good),
            _ => (format!("{} of {steps} ran, {failed} failed", steps - failed), State::Bad),
        };
        let seen = number(|step| matches!(step.effect, Some(Effect::Seen(_))));
        let missed = number(|step| matches!(step.effect, Some(Effect::Missed(_))));
        let unknown = number(|step| matches!(step.effect, Some(Effect::Unknown(_))));
        let parts = [(seen, "seen"), (missed, "missed"), (unknown, "not known")];
        let parts: Vec<_> = parts.iter().filter(|(n, _)| *n > 0).map(|(n, words)| format!("{n} {words}")).collect();
        let effects = match (seen, missed) {
            _ if parts.is_empty() => ("Nothing ran".into(), State::Open),
            (0, 0) => (parts.join(", "), State::Open),
            (_, 0) => (parts.join(", "), State::Good),
            _ => (parts.join(", "), State::Bad),
        };
        [("Did the actions run?", ran), ("Did they have their effect?", effects), ("Did the task pass?", task(story))]
            .map(|(question, (answer, state))| Self { question, answer, state })
    }
}

fn task(story: &Story) -> (String, State) {
    let deciding: Vec<&FinalCheck> = story.checks.iter().filter(|check| check.decides).collect();
    let passed = deciding.iter().filter(|check| check.passed == Some(true)).count();
    let checks = match deciding.len() as u64 {
        0 => "no check was made".into(),
        all => format!("{passed} of {} passed", count(all, "check")),
    };
    match story.verdict() {
        Verdict::Passed => (format!("Yes: {checks}"), State::Good),
        Verdict::Failed => (format!("No: {checks}"), State::Bad),
        Verdict::Unverified | Verdict::Errored => (format!("Not known: {checks}"), State::Open),
    }
}

/// What a check asks, to be followed by what it expected.
pub fn demand(check: &FinalCheck) -> &str {
    match &check.kind {
        CheckKind::Url => "Address",
        CheckKind::Title => "Title",
        CheckKind::Text => "Page text",
        CheckKind::Element => "Element",
        CheckKind::Data => "Extracted data",
        CheckKind::Judge => "Model judge",
        CheckKind::Harness => "The harness's check",
        CheckKind::Request => "request",
        CheckKind::Download => "download",
        CheckKind::Other(kind) => kind,
    }
}
