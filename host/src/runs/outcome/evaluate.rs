//! Holds a check against what a run's page shows and what it has sent.

use tabtrace_schema::{
    REDACTED,
    drive::PageView,
    run::{CheckKind, FinalCheck},
};
use tabtrace_wasm::view::{has_piece, has_words};

use super::{
    Check, RunTraffic, Values,
    patterns::{REDIRECTED, is_at, is_request},
    traffic::carries,
};
use crate::{base::text::clipped, traces::plan::SentRequest};

/// A list may cut a long value short, so only this much of its start is looked for.
const SHOWN_WORDS: usize = 6;
const MAX_QUOTED_CHARS: usize = 80;

/// What a run has seen at one moment.
pub struct Observed<'a> {
    pub url: &'a str,
    pub view: &'a PageView,
    pub traffic: &'a RunTraffic,
    /// When the step began. A request from before then does not count as the step's.
    pub step_began: i64,
}

pub struct Evaluation {
    pub check: FinalCheck,
    /// The check has failed for good, so waiting cannot help.
    pub is_final: bool,
}

impl Check {
    pub fn evaluate(&self, values: &Values, seen: &Observed) -> Evaluation {
        let (kind, pattern) = self.parts();
        let (expected, mut is_final) = (values.fill(pattern), false);
        let whether = |holds: bool, yes: &str, no: &str| (Some(holds), if holds { yes } else { no }.to_owned());
        let (passed, actual) = match self {
            Self::Url(_) => (Some(is_at(pattern, seen.url, values)), seen.url.to_owned()),
            Self::Shows(_) => {
                let parts = values.fill_parts(pattern);
                let mut parts = parts.iter().filter(|part| part.contains(char::is_alphanumeric)).peekable();
                let is_shown = parts.peek().is_some() && parts.all(|part| has_words(seen.view, part));
                whether(is_shown, "It is shown.", "It is not shown.")
            }
            Self::Request(_) => {
                let is_it = |sent: &&SentRequest| {
                    sent.ts >= seen.step_began && is_request(pattern, &sent.method, &sent.url, values)
                };
                let answered = seen.traffic.requests.iter().filter(is_it).rfind(|sent| sent.status.is_some());
                let is_accepted = |sent: &SentRequest| {
                    sent.status < Some(400) && (sent.is_redirected() || !pattern.ends_with(REDIRECTED))
                };
                let is_accepted = answered.is_some_and(is_accepted);
                is_final = answered.is_some() && !is_accepted;
                let told = answered.and_then(|sent| sent.status).map(|status| match status {
                    ..400 if !is_accepted => {
                        format!("The server answered {status}, and did not move on as in the recording.")
                    }
                    _ => format!("The server answered {status}."),
                });
                (Some(is_accepted), told.unwrap_or("No such request was answered.".into()))
            }
            Self::Sent(_) => sent(&expected, seen),
            Self::Gone(_) if seen.view.is_partial || seen.view.lines.is_empty() => {
                (None, "The page could not be read whole.".into())
            }
            Self::Gone(_) => whether(!has_piece(seen.view, &expected), "It has gone.", "It is still listed."),
            Self::Lists(_) if is_shown(&expected, seen.view) => (Some(true), "It is shown.".into()),
            Self::Lists(_) => (None, "It is not shown, although the recording showed its own.".into()),
            Self::Used(_) if seen.traffic.requests.iter().any(|request| has(request, &expected, seen)) => {
                (Some(true), "It was in a request.".into())
            }
            Self::Used(_) if is_shown(&expected, seen.view) => (Some(true), "It is shown.".into()),
            Self::Used(_) => (None, "It was in no request, and is not shown.".into()),
        };
        Evaluation { check: FinalCheck { kind, expected, actual, passed, decides: true }, is_final }
    }
}

fn is_shown(value: &str, view: &PageView) -> bool {
    has_words(view, &value.split_whitespace().take(SHOWN_WORDS).collect::<Vec<_>>().join(" "))
}

fn has(request: &SentRequest, value: &str, seen: &Observed) -> bool {
    if request.status >= Some(400) {
        return false;
    }
    let mut options =
        seen.traffic.options.iter().filter(|option| option.text.trim().eq_ignore_ascii_case(value.trim()));
    carries(request, value) || options.any(|option| carries(request, &option.value))
}

fn sent(value: &str, seen: &Observed) -> (Option<bool>, String) {
    let accepted: Vec<_> = seen.traffic.writes().filter(|request| request.status.is_some_and(|it| it < 400)).collect();
    let is_unreadable = accepted.iter().any(|request| !request.is_body_whole);
    match () {
        () if !value.contains(char::is_alphanumeric) => (Some(true), "It has no words to look for.".into()),
        () if accepted.iter().any(|request| has(request, value, seen)) => (Some(true), "The server got it.".into()),
        () if is_unreadable && is_shown(value, seen.view) => (Some(true), "It is shown.".into()),
        () if is_unreadable => (None, "What was sent could not be read whole.".into()),
        // A value that looks like a key is redacted in the run's own trace.
        () if accepted.iter().any(|request| request.body.contains(REDACTED))
            && !value.contains(' ')
            && value.len() >= 12 =>
        {
            (None, "It may be in a part of the request that was redacted.".into())
        }
        () => (Some(false), "It was in no request that the server accepted.".into()),
    }
}

/// Says what a check that has not passed means.
pub fn in_words(FinalCheck { kind, expected, actual, .. }: &FinalCheck) -> String {
    let quoted = format!("“{}”", clipped(&expected.replace('*', "…"), MAX_QUOTED_CHARS));
    match kind {
        CheckKind::Url => format!("The page is at {actual}, and not where the recording went."),
        CheckKind::Text => format!("The page does not show {quoted}."),
        CheckKind::Request if actual.starts_with("No ") => {
            "The page did not send what it sent in the recording.".into()
        }
        CheckKind::Sent => format!("The server did not get {quoted}."),
        CheckKind::Gone => format!("{quoted} is still listed."),
        CheckKind::Lists | CheckKind::Used => format!("Nothing shows that {quoted} took effect."),
        _ => actual.clone(),
    }
}
