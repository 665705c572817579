//! Commands by which a test harness adds what the browser cannot know to a trace: labels for steps, model calls, checks
//! and failures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Map;
use tabtrace_schema::{
    Payload,
    payload::{CommandNote, CommandStep, Label},
    run::{CheckKind, FinalCheck, LlmCall, Tokens},
    wire::{Annotated, WorkerRequest},
};

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        config::Config,
        error::{Error, ErrorCode, Result},
    },
    runs::call::Call,
};

const MAX_NAME_CHARS: usize = 200;
const MAX_TEXT_CHARS: usize = 20_000;
const MAX_DURATION_MS: u32 = 24 * 60 * 60_000;

/// Name the steps that follow, in the trace and the report
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RecordLabel {
    #[arg(help = "The label")]
    pub text: String,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl RecordLabel {
    fn event(&self, _: &Config) -> Result<(u32, Payload)> {
        Ok((0, Payload::Label(Label { text: required("text", &self.text, MAX_NAME_CHARS)? })))
    }
}

/// Add a call that your own agent has made to its model
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RecordLlmCall {
    #[arg(help = "The model's name")]
    pub model: String,
    /// Input tokens that were neither read from a cache nor written to one
    #[arg(long, value_name = "N", default_value_t)]
    #[serde(default)]
    pub input_tokens: u32,
    #[arg(long, value_name = "N", default_value_t, help = "Tokens that the model wrote")]
    #[serde(default)]
    pub output_tokens: u32,
    #[arg(long, value_name = "N", default_value_t, help = "Input tokens read from a cache")]
    #[serde(default)]
    pub cache_read_tokens: u32,
    #[arg(long, value_name = "N", default_value_t, help = "Input tokens written to a cache")]
    #[serde(default)]
    pub cache_write_tokens: u32,
    /// The cost in US dollars [default: computed from the model's price, if known]
    #[arg(long, value_name = "USD")]
    pub cost_usd: Option<f64>,
    /// How long the call took, ending now
    #[arg(long, value_name = "MS", default_value_t)]
    #[serde(default)]
    pub duration_ms: u32,
    /// What the model wrote
    #[arg(long)]
    pub text: Option<String>,
    /// Why the call failed, if it did
    #[arg(long, value_name = "TEXT")]
    pub error: Option<String>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl RecordLlmCall {
    fn event(&self, config: &Config) -> Result<(u32, Payload)> {
        if self.cost_usd.is_some_and(|cost| !(0.0..1e9).contains(&cost)) {
            return Err(invalid("`cost_usd` must be a sum of dollars, 0 or more".into()));
        }
        let tokens = Tokens {
            input: self.input_tokens.into(),
            cache_write: self.cache_write_tokens.into(),
            cache_read: self.cache_read_tokens.into(),
            output: self.output_tokens.into(),
        };
        let call = LlmCall {
            model: required("model", &self.model, MAX_NAME_CHARS)?,
            tokens,
            cost_usd: self.cost_usd.or_else(|| config.prices.of(&self.model).map(|price| price.of(&tokens))),
            duration_ms: self.duration_ms.into(),
            attempts: 1,
            text: optional("text", &self.text)?.unwrap_or_default(),
            error: optional("error", &self.error)?,
            ..LlmCall::default()
        };
        Ok((self.duration_ms, Payload::LlmCall(call)))
    }
}

/// Add the result of a check that you have made yourself. It counts towards the verdict
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RecordCheck {
    /// The condition that was checked
    pub expected: String,
    /// Whether the check passed
    #[arg(required = true, action = clap::ArgAction::Set, value_name = "true|false")]
    pub passed: bool,
    /// What was found
    #[arg(long, value_name = "TEXT")]
    pub actual: Option<String>,
    /// Show the check, but do not count it towards the verdict
    #[arg(long)]
    #[serde(default)]
    pub evidence_only: bool,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl RecordCheck {
    fn event(&self, _: &Config) -> Result<(u32, Payload)> {
        let unsaid = if self.passed { "It is so." } else { "It is not so." };
        let check = FinalCheck {
            kind: CheckKind::Harness,
            expected: required("expected", &self.expected, MAX_TEXT_CHARS)?,
            actual: optional("actual", &self.actual)?.unwrap_or(unsaid.into()),
            passed: Some(self.passed),
            decides: !self.evidence_only,
        };
        Ok((0, Payload::FinalCheck(check)))
    }
}

/// Add an action that failed before it reached the page, as a step
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RecordFailure {
    /// The action's name, such as click
    pub action: String,
    /// Why the action failed
    pub error: String,
    /// The action's target, in your own terms
    #[arg(long, value_name = "TEXT")]
    pub target: Option<String>,
    /// How long the action was tried, ending now
    #[arg(long, value_name = "MS", default_value_t)]
    #[serde(default)]
    pub duration_ms: u32,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl RecordFailure {
    fn event(&self, _: &Config) -> Result<(u32, Payload)> {
        // The target is stored as `name`, because a replay would try to use a `selector`.
        let target = optional("target", &self.target)?.map(|target| ("name".to_owned(), target.into()));
        let command = CommandNote {
            name: required("action", &self.action, MAX_NAME_CHARS)?,
            arguments: Map::from_iter(target),
            duration_ms: self.duration_ms.into(),
            outcome: "action_failed".into(),
            error: Some(required("error", &self.error, MAX_TEXT_CHARS)?),
        };
        Ok((self.duration_ms, Payload::Command(CommandStep { command, before: None, after: None })))
    }
}

macro_rules! harness_command {
    ($command:ident, $name:literal, $path:literal, $example:literal) => {
        impl Command for $command {
            const SPEC: Spec =
                Spec { name: $name, route: Some(("POST", $path)), effect: Effect::Manage, example: $example };
            const SECTION: HelpSection = HelpSection::Record;
            type Output = Annotated;

            async fn run(self, call: &Call) -> Result<Annotated> {
                let config = Config::load(&call.daemon.home)?;
                annotate(call, &config, self.profile.as_deref(), self.event(&config)?).await
            }

            fn render(Annotated { session_id, .. }: &Annotated) -> String {
                format!("Added to {session_id}.")
            }
        }
    };
}

harness_command!(RecordLabel, "record label", "/record/label", "\"Sign in\"");
harness_command!(
    RecordLlmCall,
    "record llm-call",
    "/record/llm-call",
    "my-model --input-tokens 1200 --output-tokens 80"
);
harness_command!(RecordCheck, "record check", "/record/check", "\"The order is in the database\" true");
harness_command!(RecordFailure, "record failure", "/record/failure", "click \"No such button\" --target Pay");

async fn annotate(call: &Call, config: &Config, profile: Option<&str>, event: (u32, Payload)) -> Result<Annotated> {
    let (took_ms, payload) = event;
    if took_ms > MAX_DURATION_MS {
        return Err(invalid(format!("`duration_ms` cannot be over {MAX_DURATION_MS}; it is a length, not a time")));
    }
    let link = call.daemon.profile(profile).await?;
    let is_check = matches!(&payload, Payload::FinalCheck(check) if check.decides);
    let (caller_policy, is_trusted) =
        (call.daemon.caller_policy(&config.policy, &link), call.may_see_whole_browser(&link));
    let annotated: Annotated =
        link.call(WorkerRequest::Annotate { caller_policy, is_trusted, took_ms, payload: Box::new(payload) }).await?;
    if is_check {
        link.state().checked = Some(annotated.session_id.clone());
    }
    Ok(annotated)
}

fn required(field: &str, text: &str, most: usize) -> Result<String> {
    match text.trim().chars().count() {
        0 => Err(invalid(format!("`{field}` is empty; give it a text"))),
        chars if chars > most => Err(invalid(format!("`{field}` can have {most} characters; shorten it"))),
        _ => Ok(text.trim().into()),
    }
}

fn optional(field: &str, text: &Option<String>) -> Result<Option<String>> {
    text.as_deref().filter(|text| !text.trim().is_empty()).map(|text| required(field, text, MAX_TEXT_CHARS)).transpose()
}

fn invalid(message: String) -> Error {
    Error::new(ErrorCode::InvalidInput, message)
}
