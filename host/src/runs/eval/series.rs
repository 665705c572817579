//! The series of attempts that `eval` and `observe --runs` make.

use std::cell::RefCell;

use super::Attempt;
use crate::{
    base::{error::Result, output, progress_bar::ProgressBar, text::clipped},
    runs::{
        result_text::verdict_word,
        series::{AfterRun, CutShort, Interrupt, Jobs, Series, SeriesKind, Slot, run_series},
    },
};

#[derive(Default)]
pub struct Attempts {
    pub requested: u16,
    /// The attempts that count towards the totals, by their numbers.
    pub attempts: Vec<Attempt>,
    /// The attempts that were stopped from outside, which say nothing about the task.
    pub stopped: Vec<Attempt>,
    pub cut_short: Option<CutShort>,
}

impl Attempts {
    /// With `launches`, each attempt has a browser of its own. `attempt` returns an error if the attempt could not
    /// start.
    pub async fn make(
        requested: u16,
        launches: bool,
        jobs: Jobs<'_>,
        attempt: impl AsyncFn(u16, &Slot) -> Result<Attempt>,
    ) -> Result<Self> {
        let (made, bar) = (RefCell::default(), ProgressBar::show(requested.into(), "attempts"));
        let maker = AttemptMaker { requested, made, launches, interrupt: jobs.interrupt, attempt, bar };
        let cut_short = run_series(&maker, &Vec::from_iter(1..=requested), jobs).await?.cut_short()?;
        let mut made = Self { requested, cut_short, ..maker.made.into_inner() };
        made.attempts.sort_by_key(|attempt| attempt.number);
        made.stopped.sort_by_key(|attempt| attempt.number);
        Ok(made)
    }
}

struct AttemptMaker<'a, F> {
    requested: u16,
    made: RefCell<Attempts>,
    launches: bool,
    interrupt: &'a Interrupt,
    attempt: F,
    bar: ProgressBar,
}

impl<F: AsyncFn(u16, &Slot) -> Result<Attempt>> Series for AttemptMaker<'_, F> {
    type Item = u16;

    async fn run(&self, &number: &u16, slot: &Slot) -> Result<AfterRun> {
        let heading = format!("Attempt {number} of {}", self.requested);
        if !slot.has_company {
            output::note(&format!("{heading}{}", if self.launches { ", in a new profile" } else { "" }));
        }
        let attempt = match (self.attempt)(number, slot).await {
            Ok(attempt) => attempt,
            Err(error) => return Ok(AfterRun::NotStarted(error)),
        };
        let Attempt { status, reason, summary, .. } = &attempt;
        let verdict = format!("{} ({reason}): {}", verdict_word(*status, reason), clipped(summary, 200));
        output::note(&if slot.has_company { format!("{heading}: {verdict}") } else { verdict + "\n" });
        self.bar.advance();
        // Ctrl-C reaches an observed command too, which may then exit with any code.
        let after = if self.interrupt.has_come() && attempt.is_errored() {
            AfterRun::Stop(CutShort::stopped())
        } else {
            slot.after_run(SeriesKind::Evaluation { launches: self.launches }, reason, summary)
        };
        let mut made = self.made.borrow_mut();
        match after {
            AfterRun::Stop(_) => made.stopped.push(attempt),
            _ => made.attempts.push(attempt),
        }
        Ok(after)
    }
}

#[cfg(test)]
mod tests {
    use std::{path::Path, process::ExitCode};

    use serde_json::json;
    use tabtrace_schema::{Timestamp, run::Verdict};
    use tokio::sync::watch;

    use super::*;
    use crate::{
        base::error::{Error, ErrorCode},
        runs::{
            eval::{Evaluation, html, junit},
            series::SharedProfile,
        },
    };

    /// Evaluates three attempts, each of which ends for the given reason. `^C` passes, and is followed by Ctrl-C.
    async fn evaluate(reasons: &[&str]) -> Evaluation {
        evaluate_at_once(1, reasons).await
    }

    /// Among attempts that are made at once, the later ones end first.
    async fn evaluate_at_once(count: u16, reasons: &[&str]) -> Evaluation {
        let (press, mut pressed) = watch::channel(());
        let interrupt = Interrupt::on(async move { drop(pressed.changed().await) });
        let attempt = async |number: u16, _: &Slot| {
            tokio::time::sleep(std::time::Duration::from_millis((3 - number).into())).await;
            let reason = reasons[usize::from(number) - 1];
            match reason {
                "refused" => return Err(Error::new(ErrorCode::NoBrowser, "no browser is connected")),
                "^C" => press.send_replace(()),
                _ => {}
            }
            let status = if ["ok", "^C"].contains(&reason) { Verdict::Passed } else { Verdict::Errored };
            Ok(Attempt { number, status, reason: reason.into(), ..Attempt::default() })
        };
        let jobs = Jobs { count, profiles: &SharedProfile(None), interrupt: &interrupt };
        let series = Attempts::make(3, false, jobs, attempt).await.unwrap();
        Evaluation::of("Task".into(), Timestamp(0), series, None, Path::new(""))
    }

    #[tokio::test]
    async fn a_series_with_attempts_missing_says_so_in_every_form_and_counts_none_of_them() {
        for (reasons, counted, cause) in [
            (&["ok", "ok", "user_stop"][..], 2, "user_stop"),
            (&["ok", "^C"], 2, "user_stop"),
            (&["ok", "browser_closed"], 1, "browser_closed"),
            (&["ok", "refused"], 1, "browser_closed"),
            (&["user_stop"], 0, "user_stop"),
        ] {
            let evaluation = evaluate(reasons).await;
            assert_eq!(evaluation.exit_code(), ExitCode::from(4), "{reasons:?}");
            let written = json!(evaluation);
            let fields = ["success", "is_whole", "runs_requested", "runs", "errored", "pass_rate", "failure_groups"];
            assert_eq!(
                json!(fields.map(|field| &written[field])),
                json!([false, false, 3, counted, 0, (counted > 0).then_some(1.0), []]),
                "{reasons:?}"
            );
            assert_eq!(written["cut_short"]["reason"], cause);
            let heading = format!("Cut short after {counted} of 3 attempts");
            assert!(evaluation.tell().starts_with(&heading), "{}", evaluation.tell());
            assert!(html::render(&evaluation).contains(&heading));
            let xml = junit::render(&evaluation);
            assert!(xml.contains(&format!("tests=\"3\" failures=\"0\" errors=\"{}\"", 3 - counted)), "{xml}");
            assert_eq!([xml.matches("<testcase").count(), xml.matches("<error").count()], [3, 3 - counted], "{xml}");
        }
    }

    #[tokio::test]
    async fn attempts_that_are_made_at_once_are_listed_by_number_and_any_of_them_can_be_missing() {
        let numbers = |attempts: &[Attempt]| Vec::from_iter(attempts.iter().map(|attempt| attempt.number));
        assert_eq!(numbers(&evaluate_at_once(3, &["ok"; 3]).await.attempts), [1, 2, 3]);
        let stopped = evaluate_at_once(3, &["user_stop", "ok", "user_stop"]).await;
        assert_eq!([numbers(&stopped.attempts), numbers(&stopped.stopped_attempts)], [vec![2], vec![1, 3]]);
        assert!(stopped.tell().contains("Attempts 1, 3 were under way"), "{}", stopped.tell());
        let xml = junit::render(&stopped);
        assert_eq!([1, 2, 3].map(|number| xml.matches(&format!("attempt {number}")).count()), [1; 3], "{xml}");
    }

    #[tokio::test]
    async fn a_series_is_whole_once_its_last_attempt_has_a_verdict() {
        let passed = evaluate(&["ok", "ok", "^C"]).await;
        assert!(passed.success && passed.is_whole && passed.exit_code() == ExitCode::SUCCESS);
        let errored = evaluate(&["ok", "network_error", "model_spend_limit"]).await;
        assert!(!errored.success && errored.is_whole && errored.totals.errored == 2);
    }
}
