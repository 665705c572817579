//! The shared loop for a series of runs: `replay --runs`, `eval`, `observe --runs` and `skill run --each`.
//!
//! Each of those implements [`Series`] to make a single run. [`run_series`] makes several at once and decides whether
//! another follows, and [`AfterRun::of`] lists the reasons that end each kind of series.

mod grid_options;
mod grid_sessions;
mod interrupt;
mod jobs;
mod pacing;
mod profiles;

#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{EndReason, wire::MAX_RUNS_AT_ONCE};

pub(crate) use self::jobs::run_series;
pub use self::{
    grid_options::{Grid, GridOptions},
    grid_sessions::{GridSessions, KEEPER_COMMAND, KeeperReport, profile_source},
    interrupt::Interrupt,
    jobs::Jobs,
    profiles::{ProfileLease, ProfileSource, SharedProfile},
};
use super::lifecycle::Ending;
use crate::base::error::{Error, ErrorCode, Result};

/// The most runs that a series makes at once.
pub const MAX_JOBS: u16 = MAX_RUNS_AT_ONCE;

/// Parses the value of `--jobs`.
pub fn jobs_parser() -> clap::builder::RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(1..=i64::from(MAX_JOBS))
}

pub(crate) trait Series {
    /// What tells one run from the next, such as an attempt's number or a row.
    type Item;

    /// Whether the first run has to end before any other begins.
    const STARTS_ALONE: bool = false;

    /// Whether the item needs no run. Skipped items do not count as missing runs.
    fn skips(&self, _: &Self::Item) -> bool {
        false
    }

    /// Makes one run and keeps its result. Several may be under way at once. An error aborts the series, with no summary.
    async fn run(&self, item: &Self::Item, slot: &Slot) -> Result<AfterRun>;
}

/// Where a run is made.
pub struct Slot {
    pub profile: Option<String>,
    /// True if the series goes on in another profile when this one's browser has gone.
    pub is_replaceable: bool,
    /// True if other runs of the series may be under way.
    pub has_company: bool,
}

impl Slot {
    pub fn after_run(&self, kind: SeriesKind, reason: &EndReason, summary: &str) -> AfterRun {
        match reason {
            EndReason::BrowserClosed if self.is_replaceable => AfterRun::ProfileLost,
            _ => AfterRun::of(kind, reason, summary),
        }
    }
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
    /// The run counts, and its job needs another profile.
    ProfileLost,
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
            | TooLarge
            | AlreadyRecording
            | ProfileAmbiguous
            | ProfileNotFound
            | NotPermitted
    )
}
