//! What a number of attempts add up to.

use std::{cmp::Reverse, path::Path};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{Timestamp, run::Verdict};

use super::{REPORT_FILE, attempt::Attempt};
use crate::{
    cli::text::{clipped, count},
    report::page::{cost, span},
};

/// For 95% confidence.
const Z: f64 = 1.959_964;

#[derive(Debug, Serialize)]
pub struct Evaluation {
    /// All have passed.
    pub success: bool,
    /// Every attempt that was asked for was made.
    pub is_whole: bool,
    pub task: String,
    #[serde(flatten)]
    pub totals: Totals,
    /// The number of the attempt that shows best how it works.
    pub representative: Option<u16>,
    pub failure_groups: Vec<Group>,
    pub previous: Option<Comparison>,
    pub attempts: Vec<Attempt>,
    pub report_path: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Totals {
    pub started_at: Timestamp,
    pub runs: usize,
    pub passed: usize,
    pub failed: usize,
    pub unverified: usize,
    pub errored: usize,
    /// Of all attempts, from 0 to 1, with its Wilson interval.
    pub pass_rate: f64,
    pub pass_rate_interval: [f64; 2],
    pub median_duration_ms: u64,
    pub total_duration_ms: u64,
    pub total_cost_usd: Option<f64>,
}

/// Attempts that went wrong in the same way.
#[derive(Debug, PartialEq, Serialize)]
pub struct Group {
    pub status: Verdict,
    pub reason: String,
    /// The first step, from 1, that is not the representative's. With no such attempt, their last step.
    pub step: Option<usize>,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub attempts: Vec<u16>,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    #[serde(flatten)]
    pub totals: Totals,
    /// `better` or `worse` if the two intervals do not overlap, and otherwise `unclear`.
    pub change: &'static str,
}

impl Evaluation {
    pub(super) fn of(
        task: String,
        started_at: Timestamp,
        attempts: Vec<Attempt>,
        previous: Option<Totals>,
        folder: &Path,
    ) -> Self {
        let with = |status| attempts.iter().filter(move |attempt| attempt.status == status);
        let mut durations: Vec<_> = attempts.iter().map(|attempt| attempt.duration_ms).collect();
        durations.sort_unstable();
        let (runs, passed) = (attempts.len(), with(Verdict::Passed).count());
        let totals = Totals {
            started_at,
            runs,
            passed,
            failed: with(Verdict::Failed).count(),
            unverified: with(Verdict::Unverified).count(),
            errored: with(Verdict::Errored).count(),
            pass_rate: passed as f64 / runs as f64,
            pass_rate_interval: wilson(passed as f64, runs as f64),
            median_duration_ms: (durations[(runs - 1) / 2] + durations[runs / 2]) / 2,
            total_duration_ms: durations.iter().sum(),
            total_cost_usd: attempts.iter().try_fold(0.0, |sum, attempt| Some(sum + attempt.cost_usd?)),
        };
        // Of the most travelled paths to success, the shortest.
        let travellers = |attempt: &Attempt| with(Verdict::Passed).filter(|other| other.steps == attempt.steps).count();
        let model = with(Verdict::Passed).min_by_key(|attempt| (Reverse(travellers(attempt)), attempt.steps.len()));
        let mut failure_groups: Vec<Group> = Vec::new();
        for attempt in attempts.iter().filter(|attempt| attempt.status != Verdict::Passed) {
            let own = Group::of(attempt, model);
            let is_alike = |group: &&mut Group| {
                (group.status, &group.reason, group.step, &group.actual)
                    == (own.status, &own.reason, own.step, &own.actual)
            };
            match failure_groups.iter_mut().find(is_alike) {
                Some(group) => group.attempts.push(attempt.number),
                None => failure_groups.push(own),
            }
        }
        failure_groups.sort_by_key(|group| Reverse(group.attempts.len()));
        let [low, high] = totals.pass_rate_interval;
        let previous = previous.map(|totals| {
            let [was_low, was_high] = totals.pass_rate_interval;
            Comparison {
                totals,
                change: if low > was_high {
                    "better"
                } else if high < was_low {
                    "worse"
                } else {
                    "unclear"
                },
            }
        });
        let (representative, report_path) =
            (model.map(|model| model.number), folder.join(REPORT_FILE).display().to_string());
        Self {
            success: passed == runs,
            is_whole: true,
            task,
            totals,
            representative,
            failure_groups,
            previous,
            attempts,
            report_path,
        }
    }

    pub fn tell(&self) -> String {
        let Totals { passed, failed, unverified, errored, median_duration_ms, total_cost_usd, .. } = self.totals;
        let mut lines = vec![
            format!("{passed} passed, {failed} failed, {unverified} unverified, {errored} errored."),
            format!(
                "Pass rate {}. Median {}, {} in all.",
                self.totals.rate(),
                span(median_duration_ms),
                cost(total_cost_usd)
            ),
        ];
        lines.extend(
            self.previous
                .as_ref()
                .map(|previous| format!("Before: {}. {}", previous.totals.rate(), previous.in_words())),
        );
        for group in &self.failure_groups {
            let size = count(group.attempts.len() as u64, "attempt");
            lines.push(format!("  {size} {} ({}). {}", group.status, group.reason, clipped(&group.in_words(), 300)));
        }
        lines.extend((!self.is_whole).then(|| "It was cut short.".into()));
        lines.push(format!("Report: {}", self.report_path));
        lines.join("\n")
    }
}

impl Totals {
    pub fn rate(&self) -> String {
        let [low, high] = self.pass_rate_interval.map(percent);
        format!("{} (95% interval {low} to {high})", percent(self.pass_rate))
    }
}

pub fn percent(part: f64) -> String {
    format!("{:.0}%", part * 100.0)
}

impl Comparison {
    pub fn in_words(&self) -> &'static str {
        match self.change {
            "better" => "It is better now.",
            "worse" => "It is worse now.",
            _ => "The intervals overlap, so any difference may be chance.",
        }
    }
}

impl Group {
    fn of(attempt: &Attempt, model: Option<&Attempt>) -> Self {
        let at = match model {
            Some(model) => {
                (0..attempt.steps.len().max(model.steps.len())).find(|&at| attempt.steps.get(at) != model.steps.get(at))
            }
            None => attempt.steps.len().checked_sub(1),
        };
        let step = |of: &Attempt| of.steps.get(at?).cloned();
        let (status, reason) = (attempt.status, attempt.reason.clone());
        Self {
            status,
            reason,
            step: at.map(|at| at + 1),
            expected: model.and_then(step),
            actual: step(attempt),
            attempts: vec![attempt.number],
        }
    }

    pub fn in_words(&self) -> String {
        match (self.step, &self.expected, &self.actual) {
            (None, ..) => "No step differs.".into(),
            (Some(step), Some(expected), None) => format!("Ended before step {step}: {expected}"),
            (Some(step), _, actual) => format!("Step {step}: {}", actual.as_deref().unwrap_or_default()),
        }
    }
}

/// Unlike the usual approximation, it holds for few attempts and for rates near 0 or 1.
fn wilson(successes: f64, trials: f64) -> [f64; 2] {
    let centre = successes + Z * Z / 2.0;
    let reach = Z * (successes * (trials - successes) / trials + Z * Z / 4.0).sqrt();
    [centre - reach, centre + reach].map(|end| (end / (trials + Z * Z)).clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    fn evaluate(attempts: &[(Verdict, &str)], previous: Option<Totals>) -> Evaluation {
        let attempt = |(number, &(status, steps)): (u16, &(Verdict, &str))| Attempt {
            number,
            status,
            steps: steps.chars().map(String::from).collect(),
            ..Attempt::default()
        };
        Evaluation::of(String::new(), Timestamp(0), (1..).zip(attempts).map(attempt).collect(), previous, Path::new(""))
    }

    #[test]
    fn the_interval_is_wilsons() {
        for (passed, runs, expected) in
            [(3.0, 6.0, ["19%", "81%"]), (0.0, 5.0, ["0%", "43%"]), (10.0, 10.0, ["72%", "100%"])]
        {
            assert_eq!(wilson(passed, runs).map(percent), expected);
        }
    }

    #[test]
    fn failures_are_grouped_by_where_they_leave_the_usual_path() {
        let evaluation = evaluate(
            &[
                (Passed, "ac"),
                (Failed, "ab"),
                (Passed, "abc"),
                (Failed, "axc"),
                (Passed, "abc"),
                (Failed, "axy"),
                (Failed, "abc"),
            ],
            None,
        );
        assert_eq!(evaluation.representative, Some(3));
        let groups: Vec<_> =
            evaluation.failure_groups.iter().map(|group| (group.attempts.clone(), group.in_words())).collect();
        assert_eq!(
            groups,
            [
                (vec![4, 6], "Step 2: x".into()),
                (vec![2], "Ended before step 3: c".into()),
                (vec![7], "No step differs.".into())
            ]
        );
    }

    #[test]
    fn only_a_difference_beyond_chance_is_a_change() {
        let before = Some(evaluate(&[(Failed, "a"); 10], None).totals);
        assert_eq!(evaluate(&[(Passed, "a"); 10], before.clone()).previous.unwrap().change, "better");
        assert_eq!(evaluate(&[(Passed, "a")], before).previous.unwrap().change, "unclear");
    }
}
