//! The top of the report: the ranked problems, or else the verdict, its likely cause, the three questions and the checks.

use maud::{Markup, html};
use tabtrace_schema::{
    SessionStatus,
    run::{FinalCheck, Verdict},
};

use super::{copy_button, problems};
use crate::{
    base::text::count,
    traces::report::{
        Report,
        cause::{Level, State, demand},
        entries::ParsedTrace,
        markdown,
        page::{badge, tone},
        units::{cost, date, span},
    },
};

pub fn render(report: &Report) -> Markup {
    let Report { trace, cause, .. } = report;
    html! {
        div.heading {
            @if cause.is_bug_report {
                span.badge.tally.bad { span.sign {} (count(trace.problems.all.len() as u64, "problem")) }
            } @else if trace.session.is_stopped_run() {
                span.badge.open { span.sign {} "stopped" }
            } @else {
                (badge(trace.verdict()))
            }
            h1 title=(trace.title()) { (trace.title()) }
            (copy_button("Copy as ticket", &markdown::render(trace, cause)))
        }
        ul.meta {
            @if let Some(file) = report.evaluation { li { a href=(file) { "Back to the evaluation" } } }
            @for fact in facts(trace) { li { (fact) } }
        }
        @if cause.is_bug_report { (problems::ranked(trace)) } @else { (likely_cause(report)) }
        (outcome(trace))
        @for line in report.left_out() { p.notice { (line) " The recording itself has all of it." } }
    }
}

fn likely_cause(Report { trace, cause, .. }: &Report) -> Markup {
    let verdict = trace.verdict();
    let is_amiss = matches!(verdict, Verdict::Failed | Verdict::Errored) || cause.entry.is_some();
    html! {
        div.overview {
            section #cause .card.(tone(verdict)) {
                h2 { @if is_amiss { "Likely cause" } @else { "Verdict" } }
                p.headline { (cause.headline) }
                @if let Some(entry) = cause.entry.map(|at| &trace.entries[at]) {
                    p { a href={ "#" (entry.anchor) } { (entry.label()) } }
                }
                @for line in &cause.evidence { p.evidence { (line) } }
                @if !cause.advice.is_empty() { p.quiet { (cause.advice) } }
            }
            dl #levels .card {
                @for level in Level::all(trace) {
                    div.(match level.state { State::Good => "good", State::Bad => "bad", State::Open => "open" }) {
                        dt { span.sign {} (level.question) }
                        dd { (level.answer) }
                    }
                }
            }
        }
    }
}

fn facts(trace: &ParsedTrace) -> Vec<String> {
    let (session, run) = (&trace.session, trace.run.as_ref());
    let mut facts = vec![date(session.started_at), span(trace.duration_ms)];
    facts.extend(run.and_then(|run| run.source.as_ref()).map(|source| format!("Replay of {source}")));
    facts.extend(run.and_then(|run| run.model.as_ref()).map(|model| format!("Agent: {model}")));
    if !trace.calls.is_empty() {
        let (tokens, usd) = trace.spent();
        facts.push(format!(
            "{}, {}, {}",
            count(trace.calls.len() as u64, "model call"),
            count(tokens, "token"),
            cost(usd)
        ));
    }
    facts.extend(trace.browser_in_words());
    facts.extend(trace.window_in_words().map(|window| format!("Window {window}")));
    facts.push(format!("Recording {}", session.session_id));
    let reason = session.reason.as_ref().filter(|_| session.status != SessionStatus::Completed);
    facts.extend(reason.map(|reason| format!("Ended: {}", reason.in_words())));
    facts.retain(|fact| !fact.is_empty());
    facts
}

fn outcome(trace: &ParsedTrace) -> Markup {
    let summary = trace.result.as_ref().map(|result| result.summary.as_str()).unwrap_or_default();
    let data = trace.result.as_ref().and_then(|result| result.extracted_data.as_ref());
    html! {
        @if !trace.checks.is_empty() || !summary.is_empty() || data.is_some() {
            section #checks .card aria-label="Final checks and result" {
                @for check in &trace.checks { (row(check)) }
                @if !summary.is_empty() {
                    div.check { b { "Summary" } p.wide { (summary) } span.quiet { "Not a check" } }
                }
                @if let Some(data) = data {
                    details { summary { "Extracted data" } pre { (format!("{data:#}")) } }
                }
            }
        }
    }
}

fn row(check: &FinalCheck) -> Markup {
    let (tone, outcome) = match check.passed {
        Some(true) => ("good", "Passed"),
        Some(false) => ("bad", "Failed"),
        None => ("open", "Not made"),
    };
    html! {
        div.check.(if check.decides { tone } else { "open" }) {
            b { (demand(check)) }
            p { span.quiet { "Expected " } code { (check.expected) } }
            p { span.quiet { "Found " } code { (check.actual) } }
            span.outcome { span.sign {} (outcome) @if !check.decides { ", as evidence only" } }
        }
    }
}
