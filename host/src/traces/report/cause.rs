//! Explains a recording's verdict, and answers the report's three questions: whether the actions ran, whether they had
//! their effect, and whether the task passed.

use tabtrace_schema::{
    EndReason, Payload, SessionStatus,
    run::{CheckKind, FinalCheck, Verdict},
};

use super::{
    effect::Effect,
    entries::{Entry, ParsedTrace, Trouble, hinders},
    problems::Kind,
    reasons::{self, EntryToOpen},
    units::address,
};
use crate::base::text::{clipped, count, one_line};

const EVIDENCE_CHARS: usize = 300;
const MAX_ERRORS: usize = 3;

#[derive(Debug)]
pub struct Cause {
    pub headline: String,
    /// The index of the entry to look at first.
    pub entry: Option<usize>,
    /// Details of that entry from the trace. They contain untrusted page text.
    pub evidence: Vec<String>,
    pub advice: &'static str,
    /// Nothing judged the recording and something went wrong in it, so the report leads with its problems.
    pub is_bug_report: bool,
}

impl Cause {
    pub fn of(trace: &ParsedTrace) -> Self {
        let reason = trace.session.reason.clone().unwrap_or_default();
        let reasons::Meaning { mut headline, advice, look } = reasons::meaning(&trace.session.status, &reason);
        // A person's recording has no task to fail at, however it ended. A run's own ending explains more.
        let is_cut_short = trace.session.status == SessionStatus::Interrupted && trace.run.is_none();
        let is_unjudged = trace.checks.is_empty()
            && look != EntryToOpen::BotCheck
            && (trace.verdict() == Verdict::Unverified || is_cut_short);
        if let Some(worst) = trace.problems.worst().filter(|_| is_unjudged) {
            let detail = worst.detail.as_ref().filter(|_| !matches!(worst.kind, Kind::Exception | Kind::ConsoleError));
            let headline = match (worst.kind, detail) {
                (Kind::ErrorMessage, _) => format!("The page said “{}”.", worst.words),
                (_, Some(detail)) => format!("{}: {}.", worst.words, first_sentence(detail)),
                (_, None) => format!("{}.", worst.words.trim_end_matches('.')),
            };
            return Self { headline, entry: worst.entry, evidence: Vec::new(), advice: "", is_bug_report: true };
        }
        let last_with =
            |holds: fn(&Payload) -> bool| trace.entries.iter().rposition(|entry| entry.payloads().any(holds));
        let last_step = trace.entries.iter().rposition(|entry| entry.is_action);
        let mut entry = match look {
            EntryToOpen::Nowhere => None,
            EntryToOpen::Last => last_step,
            EntryToOpen::Suspect => suspect(trace),
            EntryToOpen::Question => last_with(|it| matches!(it, Payload::Question(_))).or(last_step),
            EntryToOpen::BotCheck => {
                last_with(|it| matches!(it, Payload::AntibotDetected(_)) && hinders(it)).or(last_step)
            }
            EntryToOpen::Network => {
                last_with(|it| matches!(it, Payload::Nav(_)) && hinders(it)).or_else(|| suspect(trace))
            }
            EntryToOpen::Model => last_with(|it| matches!(it, Payload::LlmCall(_))),
        };
        let mut evidence = entry.map(|at| evidence(trace, &trace.entries[at])).unwrap_or_default();
        if reason == EndReason::CheckFailed {
            let [ran, ..] = Level::all(trace);
            headline = match entry.and_then(|at| trace.trouble(&trace.entries[at])) {
                Some(Trouble::Failed) => "A final check failed, after an action that did not run.",
                Some(Trouble::NoEffect) => "A final check failed, after a step that missed its effect.",
                Some(Trouble::Hindered) => "A final check failed, after something got in the way.",
                Some(Trouble::Errors | Trouble::SmallErrors) => "A final check failed, after an error in the page.",
                _ if ran.state == State::Good => "Every action ran, but the result is not the one that was asked for.",
                _ => "The result is not the one that was asked for.",
            }
            .into();
            if entry.is_none() {
                entry = last_move(trace).or(last_step);
                let page = trace.actions().filter_map(|step| step.after.as_ref()).last();
                evidence.extend(page.map(|page| format!("It ended on “{}”, at {}", page.title, address(&page.url))));
            }
        } else if look == EntryToOpen::Suspect {
            entry = entry.or(last_step);
        }
        evidence.iter_mut().for_each(|line| *line = clipped(line, EVIDENCE_CHARS));
        Self { headline, entry, evidence, advice, is_bug_report: false }
    }

    /// The entry that a report opens at.
    pub fn opening(&self, trace: &ParsedTrace) -> usize {
        self.entry.or_else(|| trace.entries.iter().position(|entry| entry.is_action)).unwrap_or(0)
    }
}

fn first_sentence(text: &str) -> String {
    one_line(text.split(". ").next().unwrap_or_default().trim_end_matches('.'))
}

/// The latest entry with the most serious problem. A failure does not count if a later action of the same kind
/// succeeded, and neither does a failed request for an image or another asset.
fn suspect(trace: &ParsedTrace) -> Option<usize> {
    let (mut succeeded, mut is_cleared) = (Vec::new(), false);
    let weigh = |(at, entry): (usize, &Entry)| {
        let kind = entry.command.as_ref().map(|note| &note.name).or(entry.action.as_ref().map(|action| &action.name));
        let (kind, trouble) = (kind.unwrap_or(&entry.event.kind).clone(), trace.trouble(entry));
        let bot_check = entry.payloads().rev().find(|payload| matches!(payload, Payload::AntibotDetected(_)));
        is_cleared |= bot_check.is_some_and(|found| !hinders(found));
        let counts = match trouble {
            Some(Trouble::Failed | Trouble::NoEffect) => !succeeded.contains(&kind),
            Some(Trouble::Hindered) => bot_check.is_none() || !is_cleared,
            Some(Trouble::Errors) => true,
            Some(Trouble::SmallErrors) => trace.requests_of(entry).any(|it| it.is_error && it.is_page_or_data()),
            None => false,
        };
        if trouble < Some(Trouble::NoEffect) && !succeeded.contains(&kind) {
            succeeded.push(kind);
        }
        counts.then_some((trouble, at))
    };
    trace.entries.iter().enumerate().rev().filter_map(weigh).max().map(|(_, at)| at)
}

/// The step that led to the last page.
fn last_move(trace: &ParsedTrace) -> Option<usize> {
    trace.entries.iter().rposition(|entry| {
        let is_move = entry.before.as_ref().zip(entry.after.as_ref()).is_some_and(|(from, to)| from.url != to.url);
        is_move && entry.event.step.is_none()
    })
}

fn evidence(trace: &ParsedTrace, entry: &Entry) -> Vec<String> {
    let mut lines = Vec::from_iter(entry.failure());
    lines.extend(entry.effect.iter().filter(|it| matches!(it, Effect::Missed(_))).map(|it| it.words().to_owned()));
    lines.extend(entry.notes.iter().filter(|it| it.payload.as_ref().is_some_and(hinders)).map(|it| it.words.clone()));
    lines.extend(entry.after.iter().flat_map(|page| &page.alerts).map(|alert| format!("The page said “{alert}”")));
    let errors = trace.problems.errors_at(entry.index).filter(|(error, _)| error.kind != Kind::ErrorMessage);
    lines.extend(errors.take(MAX_ERRORS).map(|(error, _)| error.words.clone()));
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
    pub fn all(trace: &ParsedTrace) -> [Self; 3] {
        let number = |holds: fn(&Entry) -> bool| trace.actions().filter(|step| holds(step)).count();
        let (steps, failed) = (number(|_| true), number(|step| step.failure().is_some()));
        let ran = match (steps, failed) {
            (0, _) => ("There were none".into(), State::Open),
            (_, 0) => (format!("{steps} of {steps} ran"), State::Good),
            _ => (format!("{} of {steps} ran, {failed} failed", steps - failed), State::Bad),
        };
        let seen = number(|step| matches!(step.effect, Some(Effect::Seen(_))));
        let missed = number(|step| matches!(step.effect, Some(Effect::Missed(_))));
        let unknown = number(|step| matches!(step.effect, Some(Effect::Unknown(_))));
        let errors = number(|step| matches!(step.effect, Some(Effect::Error(_))));
        let parts = [(seen, "seen"), (missed, "missed"), (errors, "with an error"), (unknown, "not known")];
        let parts: Vec<_> = parts.iter().filter(|(n, _)| *n > 0).map(|(n, words)| format!("{n} {words}")).collect();
        let effects = match (seen, missed + errors) {
            _ if parts.is_empty() => ("Nothing ran".into(), State::Open),
            (0, 0) => (parts.join(", "), State::Open),
            (_, 0) => (parts.join(", "), State::Good),
            _ => (parts.join(", "), State::Bad),
        };
        [("Did the actions run?", ran), ("Did they have their effect?", effects), ("Did the task pass?", task(trace))]
            .map(|(question, (answer, state))| Self { question, answer, state })
    }
}

fn task(trace: &ParsedTrace) -> (String, State) {
    let deciding: Vec<&FinalCheck> = trace.checks.iter().filter(|check| check.decides).collect();
    let passed = deciding.iter().filter(|check| check.passed == Some(true)).count();
    let checks = match deciding.len() as u64 {
        0 => "no check was made".into(),
        all => format!("{passed} of {} passed", count(all, "check")),
    };
    match trace.verdict() {
        Verdict::Passed => (format!("Yes: {checks}"), State::Good),
        Verdict::Failed => (format!("No: {checks}"), State::Bad),
        Verdict::Unverified | Verdict::Errored => (format!("Not known: {checks}"), State::Open),
    }
}

/// The label of a check, which the report follows with the expected value.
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
        CheckKind::Sent => "Sent to the server",
        CheckKind::Gone => "No longer listed",
        CheckKind::Lists => "Shown afterwards",
        CheckKind::Used => "Sent or shown",
        CheckKind::Message => "The page's message",
        CheckKind::Row => "Row",
        CheckKind::Other(kind) => kind,
    }
}
