//! Finds what went wrong in a recording, folds the repeats, and ranks the rest.
//!
//! `requests` judges the network, `scripts` the console, and `shown` what the steps did and the page said.

mod requests;
mod scripts;
mod shown;
#[cfg(test)]
mod tests;

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::Timestamp;

use super::{entries::ParsedTrace, traffic::EventContext};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// A missing picture, or a failure of another site's tracker.
    Minor,
    /// An error that working pages often have too, such as a console error or a read that was refused.
    Moderate,
    /// A page or its data did not load, a step failed, or the page showed an error.
    Major,
    /// An uncaught exception, or a failed write.
    Critical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ProblemKind")]
pub enum Kind {
    FailedWrite,
    FailedRequest,
    Exception,
    FailedAction,
    ErrorMessage,
    StreamError,
    ConsoleError,
    MissingFile,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::FailedWrite => "Failed write",
            Self::FailedRequest => "Failed request",
            Self::Exception => "Exception",
            Self::FailedAction => "Failed step",
            Self::ErrorMessage => "Error message",
            Self::StreamError => "Stream error",
            Self::ConsoleError => "Console error",
            Self::MissingFile => "Missing file",
        }
    }
}

/// Where the details of a problem are, as indexes into the trace's traffic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Request(usize),
    Message { request: usize, message: usize },
    Log(usize),
    Entry,
}

/// One time that something went wrong.
#[derive(Clone, Debug)]
pub struct Occurrence {
    pub kind: Kind,
    pub severity: Severity,
    /// One line, such as `POST /order answered 500`. It has page text.
    pub words: String,
    /// What the server gave as its reason, or the place in the code.
    pub detail: Option<String>,
    pub source: Source,
    pub ts: Timestamp,
    /// The index of the entry that it is listed under.
    pub entry: Option<usize>,
    /// That entry caused it. Otherwise it merely came later.
    pub is_caused: bool,
    /// Code broke, in the page or on the server, as opposed to refusing something.
    is_crash: bool,
}

impl Occurrence {
    fn new(kind: Kind, severity: Severity, words: String, source: Source, context: &EventContext) -> Self {
        let (ts, entry, is_caused) = (context.ts, context.entry, context.step.is_some());
        Self { kind, severity, words, detail: None, source, ts, entry, is_caused, is_crash: false }
    }

    /// Repeats have the same key. They may differ in ids and in the query of an address.
    fn key(&self) -> (Kind, Severity, String) {
        let detail = self.detail.as_deref().filter(|_| self.severity > Severity::Minor).unwrap_or_default();
        let (words, status) = match self.source {
            Source::Request(_) => self.words.rsplit_once(' ').unwrap_or((&self.words, "")),
            _ => (self.words.as_str(), ""),
        };
        // The place in the code tells two exceptions apart, and so keeps its numbers.
        let detail = if matches!(self.source, Source::Log(_)) { detail.into() } else { without_ids(detail) };
        (self.kind, self.severity, format!("{} {status} {detail}", without_ids(words)))
    }
}

fn without_ids(text: &str) -> String {
    let words = text.split(' ').map(|word| word.split('?').next().unwrap_or_default());
    let parts = words.flat_map(|word| word.split(|c: char| !c.is_alphanumeric() && c != '-'));
    parts.map(|part| if part.contains(|c: char| c.is_ascii_digit()) { "#" } else { part }).collect::<Vec<_>>().join(" ")
}

/// One thing that went wrong, with its repeats.
#[derive(Debug)]
pub struct Problem {
    /// The highest in rank comes first. There is at least one.
    pub occurrences: Vec<Occurrence>,
}

impl Problem {
    /// The occurrence that stands for all.
    pub fn main(&self) -> &Occurrence {
        &self.occurrences[0]
    }
}

#[derive(Debug, Default)]
pub struct Problems {
    /// The worst comes first.
    pub all: Vec<Problem>,
    /// For each entry, the indexes of its problems, each with that of its first occurrence there.
    by_entry: HashMap<usize, Vec<(usize, usize)>>,
}

impl Problems {
    /// Within a severity, what a step caused comes before what a page does by itself, and a step at which code broke
    /// before one that was refused. Then later steps come first, since people stop recording once they have seen the
    /// bug. Within a step the order is that of time, which puts a cause before its consequence.
    pub fn of(trace: &ParsedTrace) -> Self {
        let mut found: Vec<_> = requests::find(trace).chain(scripts::find(trace)).chain(shown::find(trace)).collect();
        let crashed: HashSet<_> = found.iter().filter(|it| it.is_crash && it.is_caused).map(|it| it.entry).collect();
        found.sort_by_key(|it| {
            let is_by_action = it.is_caused && it.entry.is_some_and(|at| trace.entries[at].is_action);
            (Reverse((it.severity, is_by_action, crashed.contains(&it.entry), it.entry)), it.ts)
        });
        let (mut problems, mut places) = (Self::default(), HashMap::new());
        for occurrence in found {
            let place = *places.entry(occurrence.key()).or_insert_with(|| {
                problems.all.push(Problem { occurrences: Vec::new() });
                problems.all.len() - 1
            });
            let occurrences = &mut problems.all[place].occurrences;
            if let Some(entry) = occurrence.entry
                && occurrences.iter().rev().all(|earlier| earlier.entry != Some(entry))
            {
                problems.by_entry.entry(entry).or_default().push((place, occurrences.len()));
            }
            occurrences.push(occurrence);
        }
        problems
    }

    /// The problem that a bug report is about. A missing picture does not make one.
    pub fn worst(&self) -> Option<&Occurrence> {
        self.all.first().map(Problem::main).filter(|worst| worst.severity > Severity::Minor)
    }

    /// The problems of an entry, the worst first, each with the number of times that it occurred there.
    pub fn at(&self, entry: usize) -> impl Iterator<Item = (&Occurrence, usize)> {
        self.by_entry.get(&entry).into_iter().flatten().map(move |&(problem, first)| {
            let occurrences = &self.all[problem].occurrences;
            (&occurrences[first], occurrences.iter().filter(|it| it.entry == Some(entry)).count())
        })
    }

    /// The same without the step's own failure, which the entry states itself.
    pub fn errors_at(&self, entry: usize) -> impl Iterator<Item = (&Occurrence, usize)> {
        self.at(entry).filter(|(occurrence, _)| occurrence.kind != Kind::FailedAction)
    }
}
