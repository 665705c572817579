//! The shared loop for a series of runs: `replay --runs`, `eval`, `observe --runs` and `skill run --each`.
//!
//! Each of those implements [`Series`] to make a single run. [`run_series`] decides whether another run follows, and
//! [`AfterRun::of`] lists the reasons that end each kind of series.

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::EndReason;

use super::lifecycle::Ending;
use crate::base::error::{Error, ErrorCode, Result};

pub(crate) trait Series {
    /// What tells one run from the next, such as an attempt's number or a row.
    type Item;

    /// Whether the item needs no run. Skipped items do not count as missing runs.
    fn skips(&self, _: &Self::Item) -> bool {
        false
    }

    /// Whether the user has asked to stop. This is asked before each run.
    fn is_interrupted(&self) -> bool;

    /// Makes one run and keeps its result. An error aborts the series, with no summary.
    async fn run(&mut self, item: Self::Item) -> Result<AfterRun>;
}

#[derive(Clone, Copy)]
pub enum SeriesKind {
    Replay,
    /// `eval` and `observe --runs`. With `launches`, each attempt has a browser of its own.
    Evaluation {
        launches: bool,
    },
    /// `skill run --each`.
    Batch,
}

/// What one run means for the rest of its series.
#[derive(Debug)]
pub enum AfterRun {
    Continue,
    /// The run counts, but the next would fail for the same reason. The series is cut short only if runs are left.
    StopBeforeNext(CutShort),
    /// The run was ended from outside, so the series is cut short even if this was its last run.
    Stop(CutShort),
    /// The run could not begin.
    NotStarted(Error),
}

impl AfterRun {
    pub fn of(kind: SeriesKind, reason: &EndReason, summary: &str) -> Self {
        let cause = || CutShort::new(reason, summary);
        let is_stopped = matches!(reason, EndReason::UserStop | EndReason::BrowserClosed);
        let is_refused = reason.is_missing_approval() || *reason == EndReason::NotPermitted;
        match kind {
            // A refused replay says nothing about how the page behaves, so it does not count either.
            SeriesKind::Replay if is_stopped || is_refused => Self::Stop(cause()),
            SeriesKind::Evaluation { .. } if *reason == EndReason::UserStop => Self::Stop(CutShort::stopped()),
            SeriesKind::Evaluation { launches: false } if is_stopped => Self::Stop(cause()),
            SeriesKind::Evaluation { .. } if reason.is_setup_mistake() => Self::StopBeforeNext(cause()),
            SeriesKind::Batch if is_stopped => Self::Stop(cause()),
            SeriesKind::Batch if is_refused || reason.is_blocked_by_site() || reason.is_model_failure() => {
                Self::StopBeforeNext(cause())
            }
            _ => Self::Continue,
        }
    }
}

#[derive(Debug)]
pub enum SeriesEnd {
    Whole,
    CutShort(CutShort),
    /// The first run could not begin, so there is nothing to sum up.
    NotStarted(Error),
}

impl SeriesEnd {
    /// Why the series was cut short, if it was. Fails if the series never started.
    pub fn cut_short(self) -> Result<Option<CutShort>> {
        match self {
            Self::Whole => Ok(None),
            Self::CutShort(cause) => Ok(Some(cause)),
            Self::NotStarted(error) => Err(error),
        }
    }
}

/// Makes a run for each item, one after another, until the items run out or something ends the series.
pub(crate) async fn run_series<S: Series>(series: &mut S, items: Vec<S::Item>) -> Result<SeriesEnd> {
    let mut obstacle = None;
    let mut has_run = false;
    for item in items {
        if series.skips(&item) {
            continue;
        }
        if let Some(cause) = obstacle {
            return Ok(SeriesEnd::CutShort(cause));
        }
        if series.is_interrupted() {
            return Ok(SeriesEnd::CutShort(CutShort::stopped()));
        }
        match series.run(item).await? {
            AfterRun::Continue => {}
            AfterRun::StopBeforeNext(cause) => obstacle = Some(cause),
            AfterRun::Stop(cause) => return Ok(SeriesEnd::CutShort(cause)),
            AfterRun::NotStarted(error) if has_run => return Ok(SeriesEnd::CutShort(error.into())),
            AfterRun::NotStarted(error) => return Ok(SeriesEnd::NotStarted(error)),
        }
        has_run = true;
    }
    Ok(SeriesEnd::Whole)
}

/// Why a series ended before all of its runs were made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CutShort {
    /// The same code as in the `session_end` event.
    pub reason: EndReason,
    pub summary: String,
}

impl CutShort {
    pub fn new(reason: &EndReason, summary: &str) -> Self {
        Self { reason: reason.clone(), summary: summary.into() }
    }

    pub fn stopped() -> Self {
        Self::new(&EndReason::UserStop, "The series was stopped.")
    }
}

impl From<Error> for CutShort {
    fn from(error: Error) -> Self {
        if error.code == ErrorCode::Stopped {
            return Self::stopped();
        }
        let Ending { reason, summary, .. } = error.into();
        Self { reason, summary }
    }
}

/// Whether an error shows that a run was refused before its first step, as the next run would be.
pub fn is_refusal(error: &Error) -> bool {
    use ErrorCode::*;
    matches!(
        error.code,
        InvalidInput
            | InvalidConfig
            | NoBrowser
            | RunActive
            | AlreadyRecording
            | ProfileAmbiguous
            | ProfileNotFound
            | NotPermitted
    )
}

/// One signal listener for a whole series, since Ctrl-C may come between two runs.
#[derive(Clone)]
pub struct Interrupt(Shared<BoxFuture<'static, ()>>);

impl Interrupt {
    pub fn on_ctrl_c() -> Self {
        Self::on(async {
            if tokio::signal::ctrl_c().await.is_err() {
                std::future::pending().await
            }
        })
    }

    pub fn on(signal: impl Future<Output = ()> + Send + 'static) -> Self {
        let interrupt = Self(signal.boxed().shared());
        // Tokio installs a signal's handler at the first poll.
        interrupt.has_come();
        interrupt
    }

    pub fn has_come(&self) -> bool {
        self.0.clone().now_or_never().is_some()
    }

    pub async fn wait(&self) {
        self.0.clone().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each item is the reason with which its run ends, or `done` for an item to skip, or `refused`.
    struct Scripted {
        kind: SeriesKind,
        runs: usize,
    }

    impl Series for Scripted {
        type Item = &'static str;

        fn skips(&self, item: &Self::Item) -> bool {
            *item == "done"
        }

        fn is_interrupted(&self) -> bool {
            false
        }

        async fn run(&mut self, item: Self::Item) -> Result<AfterRun> {
            if item == "refused" {
                return Ok(AfterRun::NotStarted(Error::new(ErrorCode::NotPermitted, "no")));
            }
            self.runs += 1;
            Ok(AfterRun::of(self.kind, &item.into(), ""))
        }
    }

    #[tokio::test]
    async fn each_kind_of_series_ends_for_its_own_reasons() {
        use SeriesKind::*;
        for (kind, items, runs, end) in [
            (Replay, vec!["page_changed", "login_required", "replay_done"], 3, "whole"),
            (Replay, vec!["approval_denied"], 1, "approval_denied"),
            (Replay, vec!["refused", "replay_done"], 0, "not started"),
            (Replay, vec!["replay_done", "refused", "replay_done"], 1, "not_permitted"),
            (Evaluation { launches: true }, vec!["browser_closed", "approval_denied", "agent_done"], 3, "whole"),
            (Evaluation { launches: false }, vec!["browser_closed", "agent_done"], 1, "browser_closed"),
            (Evaluation { launches: true }, vec!["invalid_input", "agent_done"], 1, "invalid_input"),
            (Batch, vec!["login_required", "done"], 1, "whole"),
            (Batch, vec!["login_required", "done", "skill_done"], 1, "login_required"),
            (Batch, vec!["done", "refused"], 0, "not started"),
            (Batch, vec!["check_failed", "user_stop"], 2, "user_stop"),
        ] {
            let mut series = Scripted { kind, runs: 0 };
            let ended = match run_series(&mut series, items.clone()).await.unwrap() {
                SeriesEnd::Whole => "whole".into(),
                SeriesEnd::CutShort(cause) => cause.reason.to_string(),
                SeriesEnd::NotStarted(_) => "not started".into(),
            };
            assert_eq!((series.runs, ended.as_str()), (runs, end), "{items:?}");
        }
    }
}
