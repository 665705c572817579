//! Judges whether an action had its immediate effect. This says nothing about whether the task passed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{PageState, Payload, payload::Nav};

use super::{
    changes,
    entries::{Entry, ParsedTrace},
    problems::{Kind, Problems, Severity},
    units::address,
};
use crate::base::text::one_line;

const ARRIVED: &str = "Arrived at";
const PAGE_SAID: &str = "The page said";
const NAVIGATING: [&str; 4] = ["navigate", "back", "forward", "reload"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", content = "words", rename_all = "snake_case")]
#[schemars(rename = "StepEffect")]
pub enum Effect {
    /// The trace shows the effect.
    Seen(String),
    /// The trace shows that the effect did not happen.
    Missed(String),
    /// The action led to an error, in the page or on the server.
    Error(String),
    /// The trace shows none of these. This is not a fault, since most clicks change nothing that a trace records.
    Unknown(String),
}

impl Effect {
    /// Returns `None` for an entry that is not an action, and for an action that did not run.
    pub fn of(entry: &Entry, trace: &ParsedTrace) -> Option<Self> {
        if !entry.is_action || entry.failure().is_some() {
            return None;
        }
        let caused: Vec<_> = entry.notes.iter().filter(|note| note.is_caused).collect();
        let nav = caused.iter().rev().find_map(|note| match &note.payload {
            Some(Payload::Nav(nav)) => Some(nav),
            _ => None,
        });
        let arrival = nav.map(|nav| arrival(nav, entry, trace));
        let other = || {
            let is_outcome = |payload: &Payload| !matches!(payload, Payload::AntibotDetected(_));
            let note = caused.iter().find(|note| note.payload.as_ref().is_some_and(is_outcome))?;
            Some(Self::Seen(note.words.clone()))
        };
        Some(match (arrival, entry.after.as_ref().and_then(|after| of_field(entry, after))) {
            (_, Some(missed @ Self::Missed(_))) | (Some(missed @ Self::Missed(_)), _) => missed,
            (arrival, field) => field.or(arrival).or_else(other).unwrap_or_else(|| of_page(entry)),
        })
    }

    /// Whatever else changed, a step has not had its effect if the page answered it with an error.
    /// `entries` are the indexes of all entries of the step, such as a click and the submission that it caused.
    pub fn in_view_of(self, problems: &Problems, entries: &[usize]) -> Self {
        let errors = || entries.iter().flat_map(|&entry| problems.errors_at(entry));
        let caused = || errors().map(|(error, _)| error).filter(|error| error.is_caused);
        let message = caused().find(|error| error.kind == Kind::ErrorMessage);
        match (message, caused().find(|error| error.severity >= Severity::Major)) {
            _ if matches!(self, Self::Missed(_)) => self,
            (Some(message), _) => Self::Error(format!("{PAGE_SAID} “{}”", message.words)),
            (None, Some(_)) if self.words().starts_with(PAGE_SAID) => Self::Error(self.words().into()),
            (None, Some(_)) if self.is_news() => Self::Error(format!("{}, with an error", self.words())),
            (None, Some(_)) => Self::Error("It led to an error".into()),
            (None, None) => self,
        }
    }

    /// Whether the words tell more than the step's own: where it led, or what the page said.
    pub fn is_news(&self) -> bool {
        [ARRIVED, PAGE_SAID].iter().any(|start| self.words().starts_with(start))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Seen(_) | Self::Error(_) => "Effect",
            Self::Missed(_) => "Effect missed",
            Self::Unknown(_) => "Effect not known",
        }
    }

    pub fn words(&self) -> &str {
        let (Self::Seen(words) | Self::Missed(words) | Self::Error(words) | Self::Unknown(words)) = self;
        words
    }
}

fn arrival(nav: &Nav, entry: &Entry, trace: &ParsedTrace) -> Effect {
    let is_page = |url: &str, kind: &str| kind == "document" && nav.to.split('#').next() == Some(url);
    let responses = trace.requests_of(entry).filter_map(|request| request.response.as_ref());
    let page = responses.filter(|response| is_page(&response.exchange.url, &response.exchange.resource_type)).last();
    match (&nav.error, page) {
        (_, Some(page)) if page.status >= 400 => {
            Effect::Missed(format!("{} answered {}", address(&nav.to), page.status))
        }
        (Some(error), _) => Effect::Missed(format!("{} did not load: {error}", address(&nav.to))),
        _ => Effect::Seen(format!("{ARRIVED} {}", address(&nav.to))),
    }
}

fn of_field(entry: &Entry, after: &PageState) -> Option<Effect> {
    let holds = |value: &str| match value {
        "" => "The field is empty".into(),
        _ => format!("The field holds “{}”", one_line(value)),
    };
    let state = |is_on| if is_on { "It is checked" } else { "It is unchecked" }.to_owned();
    let (is_met, words) = match (entry.payload.as_ref()?, after.value.as_deref(), after.checked) {
        (Payload::Type(step), Some(value), _) if step.action.redacted && !value.is_empty() => {
            (true, "The field holds a secret, which is not compared".into())
        }
        (Payload::Type(step), Some(value), _) => (value == step.action.value, holds(value)),
        (Payload::Select(step), Some(value), _) if value == step.action.value => {
            (true, format!("“{}” is chosen", one_line(&step.action.text)))
        }
        (Payload::Select(_), Some(value), _) => (false, holds(value)),
        (Payload::Check(step), _, Some(is_on)) => (is_on == step.action.checked, state(is_on)),
        (Payload::Scroll(step), ..) => (true, format!("It came to rest at {}, {}", step.action.to.x, step.action.to.y)),
        _ => return None,
    };
    Some(if is_met { Effect::Seen(words) } else { Effect::Missed(words) })
}

fn of_page(entry: &Entry) -> Effect {
    let (Some(before), Some(after)) = (&entry.before, &entry.after) else {
        return Effect::Unknown("The page was not noted afterwards".into());
    };
    let changes = changes::between(before, after);
    let alert = changes.iter().find(|change| change.what == "Alerts").and_then(|change| change.new.first());
    let navigates = entry.command.as_ref().is_some_and(|note| NAVIGATING.contains(&note.name.as_str()));
    match (alert, changes.first()) {
        _ if after.closed => Effect::Seen("The tab closed".into()),
        _ if navigates || before.url != after.url => Effect::Seen(format!("{ARRIVED} {}", address(&after.url))),
        (Some(alert), _) => Effect::Seen(format!("{PAGE_SAID} “{}”", one_line(alert))),
        (None, Some(change)) => Effect::Seen(format!("The page's {} changed", change.what.to_lowercase())),
        (None, None) => Effect::Unknown("No change in address, title, headings or alerts".into()),
    }
}
