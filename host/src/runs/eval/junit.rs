//! An evaluation as JUnit XML, with a test case for each attempt.

use maud::html;
use tabtrace_schema::run::Verdict;

use super::Evaluation;

/// An unverified attempt is a failure here, and a missing attempt an error. Marking either as skipped would let a CI
/// build pass.
pub fn render(evaluation: &Evaluation) -> String {
    let Evaluation { task, totals, attempts, runs_requested, cut_short, .. } = evaluation;
    let errors = totals.errored + evaluation.missing().count();
    let seconds = |ms: u64| format!("{:.3}", ms as f64 / 1000.0);
    let suite = html! {
        testsuites {
            testsuite name=(task) tests=(runs_requested) failures=(totals.failed + totals.unverified) errors=(errors)
                time=(seconds(totals.total_duration_ms)) timestamp=(totals.started_at) {
                @for attempt in attempts {
                    @let (message, steps) = (format!("{}: {}", attempt.status, attempt.summary), attempt.steps.join("\n"));
                    testcase classname=(task) name={ "attempt " (attempt.number) } time=(seconds(attempt.duration_ms)) {
                        @match attempt.status {
                            Verdict::Passed => {}
                            Verdict::Errored => error type=(attempt.reason) message=(message) { (steps) },
                            _ => failure type=(attempt.reason) message=(message) { (steps) },
                        }
                    }
                }
                @if let Some(cut) = cut_short {
                    @for number in evaluation.missing() {
                        testcase classname=(task) name={ "attempt " (number) } time="0.000" {
                            error type=(cut.reason) message={ "missing, as the series was cut short: " (cut.summary) } {}
                        }
                    }
                }
            }
        }
    };
    // XML cannot represent these characters, even escaped.
    let is_banned = |c: char| (c < ' ' && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}');
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", suite.into_string().replace(is_banned, " "))
}
