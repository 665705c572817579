//! What every series of runs shares: `replay --runs`, `eval`, `observe --runs` and `skill run --each`.

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::EndReason;

use super::lifecycle::Ending;
use crate::base::error::{Error, ErrorCode};

/// Why a series ended before all of its runs were made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CutShort {
    /// As in `session_end`.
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
