//! The events that a run adds to a trace, and the progress that it reports. A run is the agent, a replay or a skill
//! working in a recording of its own.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{EndReason, Screenshot, open_enum::open_enum};

/// How long a run waits for the user.
pub const PERSON_WAIT_MS: u64 = 10 * 60_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunStart {
    /// `agent`, `replay` or `skill`.
    pub kind: RunKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The id of the recording that is replayed, or that the skill was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

open_enum! {
    /// What chooses the steps of a run.
    RunKind {
        Agent = "agent",
        Replay = "replay",
        Skill = "skill",
    }
}

/// One request to a model, with its retries. Its `ts` is when it was sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LlmCall {
    /// From 0. Absent for a judge's call, and for a harness's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle: Option<u32>,
    pub model: String,
    pub tokens: Tokens,
    /// Null where the model's price is unknown.
    pub cost_usd: Option<f64>,
    pub duration_ms: u64,
    pub attempts: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    /// What the model wrote beside its tool calls.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The page that the model was shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<Screenshot>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tokens {
    /// Neither read from the cache nor written to it.
    pub input: u64,
    pub cache_write: u64,
    pub cache_read: u64,
    pub output: u64,
}

impl Tokens {
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_write).saturating_add(self.cache_read)
    }

    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}

/// A model's tool call, and what came of it. Its `ts` is when it ended, and its `step` the one that it made, if any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentAction {
    /// The cycle of the `llm_call` that requested the action.
    pub cycle: u32,
    pub name: String,
    pub arguments: Map<String, Value>,
    /// The model's stated reason.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub thought: String,
    pub ok: bool,
    /// The beginning of what the model was told.
    pub result: String,
    pub duration_ms: u64,
}

/// A question that a run asked the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub kind: Need,
    pub text: String,
    /// Absent while it is open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Settled>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// Approval to go to another origin.
    Origin,
    /// Approval of a step that looks like paying, deleting or sending.
    Pay,
    Delete,
    Send,
    /// An answer in words, for the model.
    Answer,
    /// The user has to sign in, enter a code or pass a bot check in the page.
    Login,
    Code,
    Challenge,
}

impl Need {
    /// Returns the word that completes "This looks like …" for a risky step.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Pay => "paying",
            Self::Delete => "deleting",
            _ => "sending",
        }
    }

    pub fn is_approval(self) -> bool {
        matches!(self, Self::Origin | Self::Pay | Self::Delete | Self::Send)
    }

    pub fn is_handover(self) -> bool {
        matches!(self, Self::Login | Self::Code | Self::Challenge)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Settled {
    /// The user approved, answered, or did what was needed.
    Yes,
    No,
    /// Approved beforehand, with `--yes`.
    Preapproved,
    /// Nobody was there, or nobody answered in time.
    Unanswered,
}

/// One test of whether the task was done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FinalCheck {
    /// `url`, `title`, `text`, `element`, `data`, `judge` or `harness`. A skill or a replay also has `request`,
    /// `download`, `sent`, `gone`, `lists`, `used` and `message`, and a skill's loop has `row`.
    pub kind: CheckKind,
    pub expected: String,
    /// What was found, why nothing could be, or the judge's grounds.
    pub actual: String,
    /// Null if the check could not be run.
    pub passed: Option<bool>,
    /// False for a judge beside deterministic checks, which is only evidence.
    pub decides: bool,
}

open_enum! {
    /// What a final check looks at, or who made it.
    CheckKind {
        Url = "url",
        Title = "title",
        Text = "text",
        Element = "element",
        Data = "data",
        Judge = "judge",
        Harness = "harness",
        Request = "request",
        Download = "download",
        Sent = "sent",
        Gone = "gone",
        Lists = "lists",
        Used = "used",
        Message = "message",
        Row = "row",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    /// Nothing proves that it passed or failed.
    #[default]
    Unverified,
    /// The model, the browser or a stop kept it from coming to an end.
    Errored,
}

impl Verdict {
    /// Whether a run with this verdict and reason was stopped by the user. It is then `errored`, but nothing went wrong.
    pub fn is_stop(self, reason: &EndReason) -> bool {
        self == Self::Errored && *reason == EndReason::UserStop
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(json!(self).as_str().unwrap_or_default())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunResult {
    pub status: Verdict,
    /// As in `session_end`.
    pub reason: EndReason,
    /// True if the run passed, or is unverified and ended normally.
    pub success: bool,
    /// The agent's own words, or why the run ended.
    pub summary: String,
    pub cycles: u32,
    pub extracted_data: Option<Value>,
    pub budget_used: BudgetUsed,
}

impl RunResult {
    pub fn is_stopped(&self) -> bool {
        self.status.is_stop(&self.reason)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BudgetUsed {
    pub cycles: u32,
    /// Input and output tokens, including those read from the cache.
    pub estimated_tokens: u64,
    /// The tokens that were read from the cache.
    #[serde(default)]
    pub cached_tokens: u64,
    /// Null where the model's price is unknown.
    pub estimated_cost_usd: Option<f64>,
    /// Excludes the time spent paused or waiting for the user.
    pub duration_ms: u64,
}

impl BudgetUsed {
    pub fn add(&mut self, call: &LlmCall) {
        self.cycles += u32::from(call.cycle.is_some());
        self.estimated_tokens = self.estimated_tokens.saturating_add(call.tokens.total());
        self.cached_tokens = self.cached_tokens.saturating_add(call.tokens.cache_read);
        self.estimated_cost_usd = self.estimated_cost_usd.zip(call.cost_usd).map(|(before, cost)| before + cost);
    }

    pub fn cost_in_words(&self) -> String {
        match self.estimated_cost_usd {
            None => "cost unknown".into(),
            Some(cost) if cost > 0.0 && cost < 0.0995 => format!("${cost:.4}"),
            Some(cost) => format!("${cost:.2}"),
        }
    }
}

/// A run as the terminal, the side panel and callers follow it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub session_id: String,
    pub task: String,
    /// `agent`, `replay` or `skill`.
    #[serde(default)]
    pub kind: RunKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub state: RunState,
    /// Rises with every change.
    pub revision: u64,
    /// The latest steps.
    pub steps: Vec<RunStep>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<OpenQuestion>,
    /// The origin that the user is being asked to grant. Only the extension's popup can answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub awaited_grant: Option<String>,
    /// Why the run is waiting to ask the model again, such as a rate limit, and for how long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_wait: Option<String>,
    pub budget_used: BudgetUsed,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<FinalCheck>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<RunResult>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    #[default]
    Running,
    Paused,
    /// Paused while the user controls the page.
    TakenOver,
    Ended,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunStep {
    /// From 1.
    pub number: u32,
    pub words: String,
    /// The model's stated reason.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub thought: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The `file` of a screenshot in the recording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenQuestion {
    /// An answer gives this number, so it cannot apply to a later question.
    pub number: u32,
    pub kind: Need,
    pub text: String,
    /// The origin that the question asks to approve.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
}
