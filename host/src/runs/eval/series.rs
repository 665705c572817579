//! Making attempts one after another, for `eval` and `observe --runs`.

use tabtrace_schema::EndReason;

use super::Attempt;
use crate::{
    base::{error::Result, output, text::clipped},
    runs::series::{CutShort, Interrupt},
};

#[derive(Default)]
pub struct Series {
    pub requested: u16,
    /// The attempts that count.
    pub attempts: Vec<Attempt>,
    /// The attempt that was stopped from outside, which says nothing about the task.
    pub stopped: Option<Attempt>,
    pub cut_short: Option<CutShort>,
}

impl Series {
    /// With `launches`, each attempt has a browser of its own. `attempt` fails if it could not begin.
    pub async fn make(
        requested: u16,
        launches: bool,
        interrupt: &Interrupt,
        attempt: impl AsyncFn(u16) -> Result<Attempt>,
    ) -> Result<Self> {
        let mut series = Self { requested, ..Self::default() };
        for number in 1..=requested {
            if interrupt.has_come() {
                series.cut_short = Some(CutShort::stopped());
            }
            if series.cut_short.is_some() {
                break;
            }
            let place = if launches { ", in a new profile" } else { "" };
            output::note(&format!("Attempt {number} of {requested}{place}"));
            match attempt(number).await {
                Ok(attempt) => series.add(attempt, launches, interrupt.has_come()),
                Err(error) if number == 1 => return Err(error),
                Err(error) => series.cut_short = Some(error.into()),
            }
        }
        Ok(series)
    }

    fn add(&mut self, attempt: Attempt, launches: bool, is_interrupted: bool) {
        let Attempt { number, status, reason, summary, .. } = &attempt;
        output::note(&format!("{} ({reason}): {}\n", status.to_string().to_uppercase(), clipped(summary, 200)));
        // Ctrl-C reaches an observed command too, which may then exit with any code.
        let is_stopped = *reason == EndReason::UserStop || (is_interrupted && attempt.is_errored());
        if is_stopped || (*reason == EndReason::BrowserClosed && !launches) {
            self.cut_short = Some(if is_stopped { CutShort::stopped() } else { CutShort::new(reason, summary) });
            self.stopped = Some(attempt);
            return;
        }
        if reason.is_setup_mistake() && *number < self.requested {
            self.cut_short = Some(CutShort::new(reason, summary));
        }
        self.attempts.push(attempt);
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
        runs::eval::{Evaluation, html, junit},
    };

    /// Of three attempts, each of which ends for the given reason. `^C` passes, and is followed by Ctrl-C.
    async fn evaluate(reasons: &[&str]) -> Evaluation {
        let (press, mut pressed) = watch::channel(());
        let interrupt = Interrupt::on(async move { drop(pressed.changed().await) });
        let attempt = async |number: u16| {
            let reason = reasons[usize::from(number) - 1];
            match reason {
                "refused" => return Err(Error::new(ErrorCode::NoBrowser, "no browser is connected")),
                "^C" => press.send_replace(()),
                _ => {}
            }
            let status = if ["ok", "^C"].contains(&reason) { Verdict::Passed } else { Verdict::Errored };
            Ok(Attempt { number, status, reason: reason.into(), ..Attempt::default() })
        };
        let series = Series::make(3, false, &interrupt, attempt).await.unwrap();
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
    async fn a_series_is_whole_once_its_last_attempt_has_a_verdict() {
        let passed = evaluate(&["ok", "ok", "^C"]).await;
        assert!(passed.success && passed.is_whole && passed.exit_code() == ExitCode::SUCCESS);
        let errored = evaluate(&["ok", "network_error", "model_spend_limit"]).await;
        assert!(!errored.success && errored.is_whole && errored.totals.errored == 2);
    }
}
