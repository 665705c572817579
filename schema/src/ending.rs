//! How a recording or a run ended: its status, and the reason for it.

use serde_json::json;

use crate::{ErrorCode, open_enum::open_enum, run::Verdict};

open_enum! {
    /// Whether a recording has ended, and how. The end of a run, or of a recording with final checks, is a [`Verdict`].
    SessionStatus {
        Recording = "recording",
        Completed = "completed",
        Interrupted = "interrupted",
        Passed = "passed",
        Failed = "failed",
        Unverified = "unverified",
        Errored = "errored",
    }
}

impl SessionStatus {
    /// Only a check can pass a task, so a recording that merely came to its end is unverified.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Passed => Verdict::Passed,
            Self::Failed => Verdict::Failed,
            Self::Errored | Self::Interrupted => Verdict::Errored,
            Self::Recording | Self::Completed | Self::Unverified | Self::Other(_) => Verdict::Unverified,
        }
    }
}

impl From<Verdict> for SessionStatus {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Passed => Self::Passed,
            Verdict::Failed => Self::Failed,
            Verdict::Unverified => Self::Unverified,
            Verdict::Errored => Self::Errored,
        }
    }
}

open_enum! {
    /// Why a recording or a run ended. `docs/verdicts.md` explains the reasons to users.
    EndReason {
        // The work came to its end.
        AgentDone = "agent_done",
        ReplayDone = "replay_done",
        SkillDone = "skill_done",
        CommandDone = "command_done",
        DryRun = "dry_run",
        FailureReproduced = "failure_reproduced",
        FailureNotReproduced = "failure_not_reproduced",
        // The final checks decided.
        ChecksPassed = "checks_passed",
        CheckFailed = "check_failed",
        CheckImpossible = "check_impossible",
        // The work could not be finished.
        AgentFailed = "agent_failed",
        AgentLoop = "agent_loop",
        TooManyErrors = "too_many_errors",
        SchemaMismatch = "schema_mismatch",
        StepFailed = "step_failed",
        PageRefused = "page_refused",
        PageChanged = "page_changed",
        PageClosed = "page_closed",
        RepairUnverified = "repair_unverified",
        CommandFailed = "command_failed",
        NetworkError = "network_error",
        // The user was needed.
        ApprovalRequired = "approval_required",
        ApprovalDenied = "approval_denied",
        QuestionUnanswered = "question_unanswered",
        LoginRequired = "login_required",
        SecondFactorRequired = "second_factor_required",
        // Something outside the task ended the recording.
        UserStop = "user_stop",
        BufferSaved = "buffer_saved",
        Idle = "idle",
        Superseded = "superseded",
        BrowserClosed = "browser_closed",
        ConnectionLost = "connection_lost",
        TraceTruncated = "trace_truncated",
        WorkerCrashed = "worker_crashed",
        // A command failed with the error code of this name. The other error codes become `Other`.
        InvalidInput = "invalid_input",
        NotPermitted = "not_permitted",
        BrowserFailed = "browser_failed",
        Internal = "internal",
    }
    prefixed {
        BudgetSpent(BudgetKind) = "budget_",
        Model(ModelFailure) = "model_",
        /// The sign-in failed, for this cause.
        LoginFailed(String) = "login_failed_",
        /// This vendor's bot check was in the way.
        AntibotBlocked(String) = "antibot_blocked_",
    }
}

open_enum! {
    /// The limit that a run has reached.
    BudgetKind {
        Cycles = "cycles",
        Tokens = "tokens",
        Cost = "cost",
        Time = "time",
    }
}

open_enum! {
    /// Why a model gave no usable answer.
    ModelFailure {
        NoKey = "no_key",
        KeyRefused = "key_refused",
        NotFound = "not_found",
        SpendLimit = "spend_limit",
        RateLimited = "rate_limited",
        RequestRefused = "request_refused",
        ContextTooSmall = "context_too_small",
        Unavailable = "unavailable",
        Unreachable = "unreachable",
        Timeout = "timeout",
        Refused = "refused",
        ReplyCutOff = "reply_cut_off",
        ReplyMalformed = "reply_malformed",
    }
}

impl EndReason {
    pub fn is_model_failure(&self) -> bool {
        matches!(self, Self::Model(_))
    }

    /// Whether the run may spend no more money or tokens, so that no model can be asked to judge it.
    pub fn is_spending_limit(&self) -> bool {
        matches!(self, Self::BudgetSpent(BudgetKind::Cost | BudgetKind::Tokens))
    }

    /// Whether a step needed the user's approval and did not get it.
    pub fn is_missing_approval(&self) -> bool {
        matches!(self, Self::ApprovalRequired | Self::ApprovalDenied)
    }

    /// Whether the site kept the run out, with a sign-in, a second factor or a bot check.
    pub fn is_blocked_by_site(&self) -> bool {
        matches!(
            self,
            Self::LoginRequired | Self::LoginFailed(_) | Self::SecondFactorRequired | Self::AntibotBlocked(_)
        )
    }

    /// Whether the user has to correct the input, the model's name, the key or the account before any run can work.
    pub fn is_setup_mistake(&self) -> bool {
        use ModelFailure::{KeyRefused, NoKey, NotFound, SpendLimit};
        matches!(self, Self::InvalidInput | Self::Model(NoKey | KeyRefused | NotFound | SpendLimit))
    }

    /// The code with spaces for its underscores, such as "user stop".
    pub fn in_words(&self) -> String {
        self.to_string().replace('_', " ")
    }
}

/// The reason that has the error code's name.
impl From<ErrorCode> for EndReason {
    fn from(code: ErrorCode) -> Self {
        json!(code).as_str().unwrap_or_default().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        SessionSummary,
        payload::SessionEnd,
        run::{FinalCheck, RunResult, RunStart},
    };

    fn round_trip<T: serde::Serialize + serde::de::DeserializeOwned>(value: serde_json::Value) -> T {
        let read: T = serde_json::from_value(value.clone()).unwrap();
        assert_eq!(json!(read), value);
        read
    }

    #[test]
    fn every_kind_of_reason_is_written_back_as_it_was_read() {
        for (text, reason) in [
            ("user_stop", EndReason::UserStop),
            ("budget_cost", EndReason::BudgetSpent(BudgetKind::Cost)),
            ("model_no_key", EndReason::Model(ModelFailure::NoKey)),
            ("model_retired", EndReason::Model(ModelFailure::Other("retired".into()))),
            ("antibot_blocked_datadome", EndReason::AntibotBlocked("datadome".into())),
            ("login_failed_", EndReason::LoginFailed(String::new())),
            ("User_Stop", EndReason::Other("User_Stop".into())),
            ("", EndReason::default()),
        ] {
            assert_eq!(round_trip::<EndReason>(json!(text)), reason);
        }
    }

    #[test]
    fn values_from_another_release_survive_in_every_type_that_holds_them() {
        let end: SessionEnd = round_trip(json!({ "status": "archived", "reason": "moved_away" }));
        assert_eq!(end.status, SessionStatus::Other("archived".into()));
        let summary: SessionSummary = round_trip(json!({
            "session_id": "s", "task": "", "status": "archived", "reason": "moved_away",
            "started_at": crate::Timestamp(0), "ended_at": null, "events": 2,
        }));
        assert_eq!(summary.verdict(), Verdict::Unverified);
        let mut result = json!(RunResult::default());
        result["reason"] = "moved_away".into();
        round_trip::<RunResult>(result);
        round_trip::<RunStart>(json!({ "kind": "crawl" }));
        round_trip::<FinalCheck>(
            json!({ "kind": "pixels", "expected": "", "actual": "", "passed": true, "decides": true }),
        );
    }

    #[test]
    fn an_error_code_and_a_verdict_keep_their_names() {
        assert_eq!(EndReason::from(ErrorCode::NotPermitted), EndReason::NotPermitted);
        assert_eq!(EndReason::from(ErrorCode::UrlRefused).to_string(), "url_refused");
        assert!(EndReason::from(ErrorCode::ModelFailed).is_model_failure());
        for verdict in [Verdict::Passed, Verdict::Failed, Verdict::Unverified, Verdict::Errored] {
            let status = SessionStatus::from(verdict);
            assert_eq!((status.to_string(), status.verdict()), (verdict.to_string(), verdict));
        }
    }
}
