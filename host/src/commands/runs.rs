//! The `runs` commands: starting a run in the background, following it, answering it, pausing it and stopping it.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tabtrace_schema::run::{Progress, RunKind, RunResult, RunState};
use tokio::time::timeout;

use super::{Command, Effect, HelpSection, Spec, Task};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        home::Home,
        output,
        text::clipped,
    },
    commands::client,
    daemon::ipc::Shell,
    runs::{
        call::{Call, awaiting_grant},
        lifecycle::read_secrets,
        result_text,
    },
};

const MAX_WAIT_MS: u64 = 600_000;
/// Many MCP clients time out after a minute.
const TOOL_WAIT_MS: u64 = 45_000;
const STEPS_SHOWN: usize = 10;

fn progress_text(progress: &Progress) -> String {
    let is_stopped = progress.result.as_ref().is_some_and(RunResult::is_stopped);
    let state = if is_stopped { "stopped".into() } else { format!("{:?}", progress.state).to_lowercase() };
    let mut lines = vec![format!("Run {} ({state}): {}", progress.session_id, clipped(&progress.task, 100))];
    for step in &progress.steps[progress.steps.len().saturating_sub(STEPS_SHOWN)..] {
        lines.push(format!(
            "{:>3}  {}{}",
            step.number,
            clipped(&step.words, 120),
            if step.error.is_some() { " (failed)" } else { "" }
        ));
    }
    lines.extend(
        progress.question.as_ref().map(|question| format!("It waits for the person: {}", clipped(&question.text, 600))),
    );
    lines.extend(progress.awaited_grant.as_deref().map(awaiting_grant));
    lines.extend(progress.model_wait.as_ref().map(|cause| format!("It waits for the model. {cause}")));
    lines.extend(progress.result.as_ref().map(|result| result_text::tell(result, &progress.checks)));
    lines.join("\n")
}

/// Start a task with the built-in agent
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RunsStart {
    #[serde(flatten)]
    #[command(flatten)]
    pub task: Task,
}

impl Command for RunsStart {
    const SPEC: Spec = Spec {
        name: "runs start",
        route: Some(("POST", "/runs")),
        effect: Effect::StartRun,
        example: "\"Archive the read mail\"",
    };
    const SECTION: HelpSection = HelpSection::Run;
    const TOOL: Option<&'static str> = Some("run_start");
    #[rustfmt::skip]
    const TOOL_OMITS: &'static [&'static str] = &[
        "page", "schema", "expect_url", "expect_title", "expect_text", "expect_element", "expect_data", "judge", "model",
        "provider", "max_cycles", "budget_cycles", "max_tokens", "max_cost_usd", "max_duration_ms", "max_consecutive_errors",
        "api_timeout_ms", "max_snapshot_chars", "max_context_tokens", "settle_time_ms", "allow", "block", "read_only", "yes",
        "video", "secrets", "signed_in", "no_model", "timeout", "fallback_model", "screenshots", "max_reply_tokens",
    ];
    type Output = Progress;

    async fn run(self, call: &Call) -> Result<Progress> {
        Ok(self.task.start(call).await?.progress())
    }

    fn render(progress: &Progress) -> String {
        progress_text(progress)
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let shell = Shell {
            variables: Shell::variables(),
            secrets: read_secrets(&self.task.run_options.secret)?,
            ..Shell::default()
        };
        let progress = client::stream_from(home, self, shell, |_| Ok(())).await?;
        output::print(json, &progress, &progress_text(&progress))
    }
}

/// Show a run's steps, question or result
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RunsStatus {
    #[arg(default_value = "last", help = "The run")]
    pub id: String,
    /// Wait up to this many milliseconds for the run to end or ask a question
    #[arg(long, value_name = "MS")]
    pub wait: Option<u64>,
    /// With wait: also return as soon as the run's revision is higher than this
    #[arg(long, value_name = "REVISION")]
    pub after: Option<u64>,
}

impl Command for RunsStatus {
    const SPEC: Spec =
        Spec { name: "runs status", route: Some(("GET", "/runs/{id}")), effect: Effect::Read, example: "--wait 60000" };
    const SECTION: HelpSection = HelpSection::Run;
    const TOOL: Option<&'static str> = Some("run_status");
    const TOOL_OMITS: &'static [&'static str] = &["wait", "after"];
    type Output = Progress;

    async fn run(self, call: &Call) -> Result<Progress> {
        if self.wait > Some(MAX_WAIT_MS) {
            return Err(Error::new(ErrorCode::InvalidInput, format!("the wait cannot be over {MAX_WAIT_MS} ms")));
        }
        let run = call.runs.find(&self.id)?;
        let (mut progress, before) = (run.follow(), run.progress());
        let is_news = |now: &Progress| {
            now.result.is_some()
                || (now.question.is_some() && now.question != before.question)
                || (now.awaited_grant.is_some() && now.awaited_grant != before.awaited_grant)
                || self.after.is_some_and(|after| now.revision > after)
        };
        timeout(Duration::from_millis(self.wait.unwrap_or(0)), progress.wait_for(is_news)).await.ok();
        Ok(run.progress())
    }

    fn render(progress: &Progress) -> String {
        match &progress.result {
            Some(result) if result.success && progress.kind == RunKind::Agent => {
                format!("{}\n{}", progress_text(progress), result_text::skill_offer(&progress.session_id))
            }
            _ => progress_text(progress),
        }
    }

    fn render_tool(progress: &Progress) -> String {
        progress_text(progress)
    }

    fn adapt_tool(input: &mut Map<String, Value>) {
        input.entry("wait").or_insert(TOOL_WAIT_MS.into());
    }
}

/// Stop a run
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RunsCancel {
    #[arg(default_value = "last", help = "The run")]
    pub id: String,
}

impl Command for RunsCancel {
    const SPEC: Spec =
        Spec { name: "runs cancel", route: Some(("POST", "/runs/{id}/cancel")), effect: Effect::Manage, example: "" };
    const SECTION: HelpSection = HelpSection::Run;
    const TOOL: Option<&'static str> = Some("run_cancel");
    type Output = Progress;

    async fn run(self, call: &Call) -> Result<Progress> {
        Ok(call.runs.find(&self.id)?.cancel().await)
    }

    fn render(progress: &Progress) -> String {
        progress_text(progress)
    }
}

/// Answer a run's open question
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RunsAnswer {
    /// Whether to approve or continue
    #[arg(required = true, action = clap::ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new(), value_name = "yes|no")]
    pub yes: bool,
    /// Your reply, if the model asked for text
    pub text: Option<String>,
    /// The run
    #[arg(long, default_value = "last")]
    pub id: String,
    /// Answer only if the question has this number
    #[arg(long, value_name = "N")]
    pub question: Option<u32>,
}

impl Command for RunsAnswer {
    const SPEC: Spec = Spec { name: "runs answer", route: None, effect: Effect::Manage, example: "yes" };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = Progress;

    async fn run(self, call: &Call) -> Result<Progress> {
        let run = call.runs.find_asking(&self.id)?;
        run.answer(self.question, self.yes, self.text.unwrap_or_default()).map(|()| run.progress())
    }

    fn render(_: &Progress) -> String {
        "Answered.".into()
    }
}

/// Declares a command that puts a run into a state.
macro_rules! state_command {
    ($(#[$help:meta])* $command:ident, $name:literal, $state:ident) => {
        $(#[$help])*
        #[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
        pub struct $command {
            #[arg(default_value = "last", help = "The run")]
            pub id: String,
        }

        impl Command for $command {
            const SPEC: Spec = Spec { name: $name, route: None, effect: Effect::Manage, example: "" };
            const SECTION: HelpSection = HelpSection::Run;
            type Output = Progress;

            async fn run(self, call: &Call) -> Result<Progress> {
                let run = call.runs.find(&self.id)?;
                run.set_state(RunState::$state).await.map(|()| run.progress())
            }

            fn render(progress: &Progress) -> String {
                progress_text(progress)
            }
        }
    };
}

state_command! {
    /// Pause a run before its next step
    RunsPause, "runs pause", Paused
}

state_command! {
    /// Pause a run, and bring its page to the front for you to use
    RunsTakeOver, "runs take-over", TakenOver
}

state_command! {
    /// Resume a paused run
    RunsResume, "runs resume", Running
}
