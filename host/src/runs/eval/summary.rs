//! The totals of an evaluation, and its failures grouped by where they went wrong.

use std::{cmp::Reverse, path::Path};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{EndReason, Timestamp, run::Verdict};

use super::{Attempts, REPORT_FILE, attempt::Attempt};
use crate::{
    base::text::{clipped, count},
    runs::series::CutShort,
    traces::report::page::{cost, span},
};

/// The z-score for 95% confidence.
const Z: f64 = 1.959_964;

#[derive(Debug, Serialize)]
pub struct Evaluation {
    /// True if all the requested attempts passed.
    pub success: bool,
    /// True if every requested attempt was made, and none was stopped.
    pub is_whole: bool,
    pub runs_requested: u16,
    /// Why attempts are missing, if any are.
    pub cut_short: Option<CutShort>,
    pub task: String,
    #[serde(flatten)]
    pub totals: Totals,
    /// The number of the passing attempt that took the most typical steps.
    pub representative: Option<u16>,
    pub failure_groups: Vec<Group>,
    pub previous: Option<Comparison>,
    pub attempts: Vec<Attempt>,
    /// The attempts that were running when the series was cut short. Only the total time and cost include them.
    pub stopped_attempts: Vec<Attempt>,
    /// The first of those.
    pub stopped_attempt: Option<Attempt>,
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
    /// The share of attempts that passed, from 0 to 1, followed by its Wilson interval. `None` if there is no attempt.
    pub pass_rate: Option<f64>,
    pub pass_rate_interval: [f64; 2],
    pub median_duration_ms: u64,
    pub total_duration_ms: u64,
    pub total_cost_usd: Option<f64>,
}

/// Attempts that went wrong in the same way.
#[derive(Debug, PartialEq, Serialize)]
pub struct Group {
    pub status: Verdict,
    pub reason: EndReason,
    /// The index in `Attempt::steps` at which the attempts first differ from the representative. With no
    /// representative, the index of their last step.
    #[serde(skip)]
    pub index: Option<usize>,
    /// The number of that step in the group's first attempt. If the attempt had ended by then, the number
    /// is that of the representative's step.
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
        Attempts { requested, attempts, stopped, cut_short }: Attempts,
        previous: Option<Totals>,
        folder: &Path,
    ) -> Self {
        let with = |status| attempts.iter().filter(move |attempt| attempt.status == status);
        let mut durations: Vec<_> = attempts.iter().map(|attempt| attempt.duration_ms).collect();
        durations.sort_unstable();
        let (runs, passed) = (attempts.len(), with(Verdict::Passed).count());
        let paid_for = || attempts.iter().chain(&stopped);
        let totals = Totals {
            started_at,
            runs,
            passed,
            failed: with(Verdict::Failed).count(),
            unverified: with(Verdict::Unverified).count(),
            errored: with(Verdict::Errored).count(),
            pass_rate: (runs > 0).then(|| passed as f64 / runs as f64),
            pass_rate_interval: wilson(passed as f64, runs as f64),
            median_duration_ms: if runs == 0 { 0 } else { (durations[(runs - 1) / 2] + durations[runs / 2]) / 2 },
            total_duration_ms: paid_for().map(|attempt| attempt.duration_ms).sum(),
            total_cost_usd: paid_for().try_fold(0.0, |sum, attempt| Some(sum + attempt.cost_usd?)),
        };
        // The representative took the most common sequence of steps to success. The shortest sequence wins a tie.
        let attempts_with_same_steps =
            |attempt: &Attempt| with(Verdict::Passed).filter(|other| other.steps == attempt.steps).count();
        let typical = with(Verdict::Passed)
            .min_by_key(|attempt| (Reverse(attempts_with_same_steps(attempt)), attempt.steps.len()));
        let mut failure_groups: Vec<Group> = Vec::new();
        for attempt in attempts.iter().filter(|attempt| attempt.status != Verdict::Passed) {
            let own = Group::of(attempt, typical);
            let is_alike = |group: &&mut Group| {
                (group.status, &group.reason, group.index, &group.actual)
                    == (own.status, &own.reason, own.index, &own.actual)
            };
            match failure_groups.iter_mut().find(is_alike) {
                Some(group) => group.attempts.push(attempt.number),
                None => failure_groups.push(own),
            }
        }
        failure_groups.sort_by_key(|group| Reverse(group.attempts.len()));
        let [low, high] = totals.pass_rate_interval;
        let is_whole = cut_short.is_none();
        let previous = previous.filter(|_| is_whole).map(|totals| {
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
            (typical.map(|typical| typical.number), folder.join(REPORT_FILE).display().to_string());
        Self {
            success: is_whole && passed == runs,
            is_whole,
            runs_requested: requested,
            cut_short,
            task,
            totals,
            representative,
            failure_groups,
            previous,
            attempts,
            stopped_attempt: stopped.first().cloned(),
            stopped_attempts: stopped,
            report_path,
        }
    }

    /// A heading and its explanation, if attempts are missing.
    pub fn shortfall(&self) -> Option<(String, String)> {
        let CutShort { summary, .. } = self.cut_short.as_ref()?;
        let heading =
            format!("Cut short after {} of {}", self.totals.runs, count(self.runs_requested.into(), "attempt"));
        let mut cause = clipped(summary.trim_end_matches('.'), 300) + ".";
        match &Vec::from_iter(self.stopped_attempts.iter().map(|attempt| attempt.number.to_string()))[..] {
            [] => {}
            [only] => cause += &format!(" Attempt {only} was under way, and is not counted."),
            several => cause += &format!(" Attempts {} were under way, and are not counted.", several.join(", ")),
        }
        Some((heading, cause))
    }

    /// The numbers of the attempts that do not count, the stopped ones included.
    pub fn missing(&self) -> impl Iterator<Item = u16> {
        (1..=self.runs_requested).filter(|number| self.attempts.iter().all(|attempt| attempt.number != *number))
    }

    pub fn tell(&self) -> String {
        let Totals { passed, failed, unverified, errored, median_duration_ms, total_cost_usd, .. } = self.totals;
        let mut lines = Vec::from_iter(self.shortfall().map(|(heading, cause)| format!("{heading}: {cause}")));
        let (missing, scope) = match self.missing().count() {
            0 => Default::default(),
            missing => (format!(", {missing} missing"), format!(" over the {} made", self.totals.runs)),
        };
        lines.push(format!("{passed} passed, {failed} failed, {unverified} unverified, {errored} errored{missing}."));
        if self.totals.runs > 0 {
            let (rate, median, cost) = (self.totals.rate(), span(median_duration_ms), cost(total_cost_usd));
            lines.push(format!("Pass rate {rate}{scope}. Median {median}, {cost} in all."));
        }
        lines.extend(
            self.previous
                .as_ref()
                .map(|previous| format!("Before: {}. {}", previous.totals.rate(), previous.in_words())),
        );
        for group in &self.failure_groups {
            let size = count(group.attempts.len() as u64, "attempt");
            lines.push(format!("  {size} {} ({}). {}", group.status, group.reason, clipped(&group.in_words(), 300)));
        }
        lines.push(format!("Report: {}", self.report_path));
        lines.join("\n")
    }
}

impl Totals {
    pub fn rate(&self) -> String {
        let [low, high] = self.pass_rate_interval.map(percent);
        format!("{} (95% interval {low} to {high})", self.pass_rate.map_or("unknown".into(), percent))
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
    fn of(attempt: &Attempt, typical: Option<&Attempt>) -> Self {
        let at = match typical {
            Some(typical) => (0..attempt.steps.len().max(typical.steps.len()))
                .find(|&at| attempt.steps.get(at) != typical.steps.get(at)),
            None => attempt.steps.len().checked_sub(1),
        };
        let step = |of: &Attempt| of.steps.get(at?).cloned();
        let number = |of: &Attempt| of.step_numbers.get(at?).copied();
        let (status, reason) = (attempt.status, attempt.reason.clone());
        Self {
            status,
            reason,
            index: at,
            step: number(attempt).or_else(|| number(typical?)).flatten(),
            expected: typical.and_then(step),
            actual: step(attempt),
            attempts: vec![attempt.number],
        }
    }

    pub fn in_words(&self) -> String {
        match (self.step, &self.expected, &self.actual) {
            (_, None, None) => "No step differs.".into(),
            (Some(step), Some(expected), None) => format!("Ended before step {step}: {expected}"),
            (None, Some(expected), None) => format!("Ended before: {expected}"),
            (Some(step), _, Some(actual)) => format!("Step {step}: {actual}"),
            (None, _, Some(actual)) => actual.clone(),
        }
    }
}

/// The Wilson score interval. Unlike the normal approximation, it holds for few attempts and for rates near 0 or 1.
fn wilson(successes: f64, trials: f64) -> [f64; 2] {
    if trials == 0.0 {
        return [0.0, 1.0];
    }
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
            step_numbers: (1..=steps.len()).map(Some).collect(),
            ..Attempt::default()
        };
        let attempts: Vec<_> = (1..).zip(attempts).map(attempt).collect();
        let series = Attempts { requested: attempts.len() as u16, attempts, ..Attempts::default() };
        Evaluation::of(String::new(), Timestamp(0), series, previous, Path::new(""))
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
    fn a_group_ignores_idle_steps_and_names_the_step_as_its_first_attempt_numbers_it() {
        let attempt = |number, status, last: &str, last_number| Attempt {
            number,
            status,
            steps: vec!["a".into(), last.into()],
            step_numbers: vec![Some(1), Some(last_number)],
            ..Attempt::default()
        };
        let attempts = vec![attempt(1, Passed, "b", 2), attempt(2, Failed, "x", 4), attempt(3, Failed, "x", 2)];
        let series = Attempts { requested: 3, attempts, ..Attempts::default() };
        let groups = Evaluation::of(String::new(), Timestamp(0), series, None, Path::new("")).failure_groups;
        assert_eq!((groups.len(), &groups[0].attempts, groups[0].step), (1, &vec![2, 3], Some(4)));
    }

    #[test]
    fn only_a_difference_beyond_chance_is_a_change() {
        let before = Some(evaluate(&[(Failed, "a"); 10], None).totals);
        assert_eq!(evaluate(&[(Passed, "a"); 10], before.clone()).previous.unwrap().change, "better");
        assert_eq!(evaluate(&[(Passed, "a")], before).previous.unwrap().change, "unclear");
    }
}
