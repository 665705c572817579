//! The problems: their ranked list at the top of a bug report, and those of one entry above its pictures.

use maud::{Markup, html};

use super::{request::body, tables::stack};
use crate::{
    base::text::count,
    traces::report::{
        bodies::ShownBody,
        entries::{Entry, ParsedTrace},
        problems::{Kind, Occurrence, Problem, Severity, Source},
    },
};

/// How many problems are visible at the top before the others are unfolded, and how many are listed at all.
const VISIBLE: usize = 4;
const LISTED: usize = 100;
/// How many problems of an entry are listed, and how many of those come with their bodies and stacks.
const OF_ENTRY: usize = 10;
const WITH_EVIDENCE: usize = 3;
const BODY_CHARS: usize = 1500;

pub fn ranked(trace: &ParsedTrace) -> Markup {
    let problems = &trace.problems.all;
    let (visible, others) = problems.split_at(problems.len().min(VISIBLE));
    html! {
        section #problems .card.bad {
            h2 { "What went wrong" }
            ol { @for problem in visible { (row(trace, problem)) } }
            @if !others.is_empty() {
                details {
                    summary { (count(others.len() as u64, "more problem")) }
                    ol { @for problem in others.iter().take(LISTED) { (row(trace, problem)) } }
                    @if others.len() > LISTED { p.quiet { "The Network and Console views have the rest." } }
                }
            }
        }
    }
}

fn row(trace: &ParsedTrace, problem: &Problem) -> Markup {
    let main = problem.main();
    html! {
        li.(tone(main)) {
            b { span.sign {} (main.kind.name()) }
            p {
                span.words { (main.words) } (times(problem.occurrences.len()))
                @if let Some(detail) = &main.detail { " " span.quiet { (detail) } }
            }
            @if let Some(entry) = main.entry.map(|at| &trace.entries[at]) {
                a href={ "#" (entry.anchor) } title=(entry.label()) {
                    @match entry.nearest_step {
                        Some(number) if main.is_caused && entry.number.is_some() => { "Step " (number) }
                        Some(number) => { "After step " (number) }
                        None => "At the start",
                    }
                }
            }
        }
    }
}

pub fn of_entry(trace: &ParsedTrace, entry: &Entry) -> Markup {
    // The entry's effect already quotes an error message that it caused.
    let is_quoted = |error: &Occurrence| {
        error.kind == Kind::ErrorMessage && entry.effect.as_ref().is_some_and(|it| it.words().contains(&error.words))
    };
    let errors: Vec<_> = trace.problems.errors_at(entry.index).filter(|(error, _)| !is_quoted(error)).collect();
    let worst = errors.first().map_or(Severity::Major, |(worst, _)| worst.severity);
    let least_with_evidence = worst.clamp(Severity::Moderate, Severity::Major);
    html! {
        @if !errors.is_empty() {
            ul.errors aria-label="Errors" {
                @for (place, &(error, repeats)) in errors.iter().take(OF_ENTRY).enumerate() {
                    li.(tone(error)) {
                        div.line {
                            b { span.sign {} (error.kind.name()) }
                            p {
                                span.words { (error.words) } (times(repeats))
                                @if !error.is_caused && entry.is_action { span.quiet { " (later, cause not known)" } }
                            }
                            @if let Source::Request(request) | Source::Message { request, .. } = error.source {
                                a href={ "#network/request-" (request + 1) } { "Open the request" }
                            }
                        }
                        @if place < WITH_EVIDENCE && error.severity >= least_with_evidence { (evidence(trace, error)) }
                    }
                }
                @if errors.len() > OF_ENTRY { li.quiet { "And " (count((errors.len() - OF_ENTRY) as u64, "more problem")) } }
            }
        }
    }
}

fn evidence(trace: &ParsedTrace, error: &Occurrence) -> Markup {
    let traffic = &trace.traffic;
    let shown = match error.source {
        Source::Request(place) => ShownBody::received(&traffic.requests[place]),
        Source::Message { request, message } => {
            Some(ShownBody::of(&traffic.requests[request].messages[message].content.body))
        }
        Source::Log(place) => return stack(&traffic.logs[place]),
        Source::Entry => None,
    };
    html! { @if let Some(shown) = shown { (body(&shown.readable().shortened(BODY_CHARS, "Open the request for more."))) } }
}

fn times(repeats: usize) -> Markup {
    html! { @if repeats > 1 { span.count { (repeats) " times" } } }
}

fn tone(occurrence: &Occurrence) -> &'static str {
    match occurrence.severity {
        Severity::Critical | Severity::Major => "bad",
        Severity::Moderate => "warn",
        Severity::Minor => "open",
    }
}
