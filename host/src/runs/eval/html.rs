//! An evaluation as an HTML page, which links to the attempts' reports in the same folder.

use maud::{Markup, html};
use tabtrace_schema::run::Verdict;

use super::{
    Evaluation,
    attempt::Attempt,
    summary::{Group, Totals, percent},
};
use crate::{
    base::text::{clipped, count},
    traces::report::page::{Page, badge, cost, date, span, tone},
};

pub fn render(evaluation: &Evaluation) -> String {
    let Evaluation { task, totals, attempts, failure_groups, previous, .. } = evaluation;
    let numbered = |number: u16| attempts.iter().find(|attempt| attempt.number == number);
    let counts = [
        (Verdict::Passed, totals.passed),
        (Verdict::Failed, totals.failed),
        (Verdict::Unverified, totals.unverified),
        (Verdict::Errored, totals.errored),
    ];
    let is_stopped = |number: &u16| evaluation.stopped_attempts.iter().any(|attempt| attempt.number == *number);
    let not_made: Vec<_> = evaluation.missing().filter(|number| !is_stopped(number)).collect();
    let main = html! {
        h1 dir="auto" { (task) }
        ul.meta {
            li { @if !evaluation.is_whole { (totals.runs) " of " } (count(evaluation.runs_requested.into(), "attempt")) }
            li { (date(totals.started_at)) }
            li { @if totals.runs > 0 { "Median " (span(totals.median_duration_ms)) ", " } (span(totals.total_duration_ms)) " in all" }
            li { (cost(totals.total_cost_usd)) }
        }
        @if let Some((heading, cause)) = evaluation.shortfall() {
            p.notice.warn dir="auto" { span.sign {} b { (heading) ". " } (cause) }
        }
        div.top {
            section.card {
                h2 { "Pass rate" @if !evaluation.is_whole { " of the attempts made" } }
                (rate(totals, if evaluation.is_whole { "Now" } else { "Incomplete" }))
                @if let Some(previous) = previous {
                    (rate(&previous.totals, &date(previous.totals.started_at)))
                    p.quiet { (previous.in_words()) }
                } @else if !evaluation.is_whole {
                    p.quiet { "An evaluation that was cut short is compared with no other." }
                } @else {
                    p.quiet { "There is no earlier evaluation of this task to compare with." }
                }
            }
            ul.counts {
                @for (verdict, number) in counts {
                    li.card.(tone(verdict)).none[number == 0] { b { (number) } span { span.sign {} (verdict) } }
                }
            }
        }
        div.paths {
            @if !failure_groups.is_empty() {
                section.card {
                    h2 { "Where it goes wrong" }
                    @for group in failure_groups { (failure(group, group.attempts.iter().filter_map(|&number| numbered(number)).collect())) }
                }
            }
            section.card {
                h2 { "A typical success" }
                @if let Some(typical) = evaluation.representative.and_then(numbered) {
                    ol.steps {
                        @for (step, number) in typical.steps.iter().zip(&typical.step_numbers) {
                            li.unnumbered[number.is_none()] value=[number] dir="auto" { (step) }
                        }
                    }
                    p { (link(typical)) }
                } @else {
                    p.quiet { "No attempt has passed" @if !failure_groups.is_empty() { ", so failures are grouped by their last step" } "." }
                }
            }
        }
        section.card {
            h2 { "Attempts" }
            table {
                thead { tr { @for name in ["Attempt", "Verdict", "Reason", "Steps", "Time", "Cost", "Summary"] { th scope="col" { (name) } } } }
                tbody {
                    @for attempt in attempts.iter().chain(&evaluation.stopped_attempts) {
                        tr {
                            td { (link(attempt)) }
                            td { @if numbered(attempt.number).is_some() { (badge(attempt.status)) } @else { span.quiet { "Not counted" } } }
                            td { (attempt.reason.in_words()) }
                            td { (attempt.steps.len()) }
                            td { (span(attempt.duration_ms)) }
                            td { (cost(attempt.cost_usd)) }
                            td dir="auto" { (clipped(&attempt.summary, 200)) }
                        }
                    }
                    @for span in not_made.chunk_by(|number, next| number + 1 == *next) {
                        @let (first, last) = (span[0], span[span.len() - 1]);
                        tr {
                            td { @if first == last { "Attempt " (first) } @else { "Attempts " (first) " to " (last) } }
                            td.quiet colspan="6" { "Not made" }
                        }
                    }
                }
            }
        }
    };
    Page { title: task, kind: "Evaluation", style: include_str!("eval.css"), script: "", main }.render()
}

fn rate(totals: &Totals, when: &str) -> Markup {
    let [low, high] = totals.pass_rate_interval;
    let at = |part: f64| format!("{:.1}%", part * 100.0);
    let Some(pass_rate) = totals.pass_rate else { return html! { p { "No attempt came to its end." } } };
    html! {
        div.rate {
            p { b { (percent(pass_rate)) } span.quiet { (when) " · " (totals.passed) " of " (totals.runs) " · 95% interval " (percent(low)) " to " (percent(high)) } }
            svg aria-hidden="true" {
                rect.track y="5" width="100%" height="4" rx="2" {}
                rect.interval x=(at(low)) y="2" width=(at(high - low)) height="10" rx="5" {}
                circle cx=(at(pass_rate)) cy="7" r="6" {}
            }
        }
    }
}

fn failure(group: &Group, attempts: Vec<&Attempt>) -> Markup {
    let unmet = attempts
        .iter()
        .take(1)
        .flat_map(|attempt| &attempt.checks)
        .filter(|check| check.decides && check.passed != Some(true));
    html! {
        article {
            h3 { (badge(group.status)) (count(attempts.len() as u64, "attempt")) span.quiet { (group.reason.in_words()) } }
            dl {
                @if group.index.is_some() {
                    dt { "Step" @if let Some(step) = group.step { " " (step) } } dd dir="auto" { b { (group.actual.as_deref().unwrap_or("It had ended.")) } }
                } @else {
                    dt { "Steps" } dd { (group.in_words()) }
                }
                @if let Some(expected) = &group.expected { dt { "Instead of" } dd dir="auto" { (expected) } }
                @for check in unmet { dt { "Check" } dd dir="auto" { "The " (check.kind) " “" (clipped(&check.expected, 100)) "”. Found: " (clipped(&check.actual, 200)) } }
                dt { "See" } dd.links { @for attempt in &attempts { (link(attempt)) } }
            }
        }
    }
}

fn link(attempt: &Attempt) -> Markup {
    html! {
        @if let Some(report) = &attempt.report { a href=(report) { "Attempt " (attempt.number) } } @else { span { "Attempt " (attempt.number) } }
    }
}
