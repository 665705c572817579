//! The vision agent's loop: observe the page, ask the model, run its tool calls, and repeat.
//!
//! Safety does not depend on this code. The extension enforces the run's policy on every command.

mod calls;
mod context;
pub mod data_schema;
mod limits;
mod loop_detection;
mod perform;
mod screenshot_diff;
mod tools;
mod view;

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tabtrace_schema::{EndReason, ModelFailure, Payload, drive::Secret, run::LlmCall};
use tokio::time::timeout;

pub use self::limits::Limits;
use self::{
    context::ModelContext,
    data_schema::DataSchema,
    loop_detection::{CycleKind, CycleRecord, Finding, LoopDetector},
    view::PageView,
};
use crate::{
    base::{
        config::{Config, agent::Options},
        error::{Error, ErrorCode, Result},
        text::clipped,
    },
    daemon::ipc::Shell,
    runs::{
        call::{Call, Interface},
        lifecycle::{Ending, Run, now},
        model::{Model, Reply, Stop, ToolResult},
    },
};

const NOTED_CHARS: usize = 500;
const USER_HAD_PAGE: &str = "The person has had the page in the meantime, and may have changed it.";

pub struct Agent {
    pub model: Model,
    limits: Limits,
    schema: Option<DataSchema>,
    pub shell: Shell,
}

/// The outcome of one model reply.
#[derive(Default)]
struct Cycle {
    results: Vec<ToolResult>,
    /// Our own notes to the model, for its next turn.
    notes: Vec<String>,
    /// Set if the cycle failed: the reason with which the run ends after too many failures, and the failure's message.
    failure: Option<(EndReason, String)>,
    /// The calls in words for the loop detector, if any ran.
    calls: Option<(String, CycleKind)>,
    /// True if the cycle only filled in fields. The tool results already tell the model their values.
    only_entered: bool,
}

impl Agent {
    pub fn new(call: &Call, options: &Options, schema: Option<Value>) -> Result<Self> {
        let config = Config::load(&call.daemon.home)?;
        let model = Model::for_call(call, &config, options.provider, options.model.clone())?;
        if model.price.is_none() && options.max_cost_usd.is_some() {
            let message = format!(
                "the price of {:?} is unknown, so no limit of cost can be kept; add it under [prices] in config.toml",
                model.name
            );
            return Err(Error::new(ErrorCode::InvalidInput, message));
        }
        Ok(Self {
            model,
            limits: Limits::new(
                options,
                &config.agent,
                matches!(call.interface, Interface::Cli | Interface::Extension),
            )?,
            schema: schema.map(DataSchema::new).transpose()?,
            shell: call.shell.clone().unwrap_or_default(),
        })
    }

    fn brief(&self, run: &Run, task: &str) -> String {
        let mut parts = vec![format!("Task: {task}")];
        if !self.shell.secrets.is_empty() {
            let names: Vec<_> = self.shell.secrets.iter().map(Secret::placeholder).collect();
            parts.push(format!(
                "Secrets that you can enter by giving their placeholder as the text of `type`: {}",
                names.join(", ")
            ));
        }
        parts.extend(
            self.schema.as_ref().map(|schema| format!("extracted_data must fit this JSON Schema: {}", schema.source)),
        );
        parts.extend(
            run.is_read_only
                .then(|| "This run is read-only: you can navigate, scroll, read and dismiss dialogs.".into()),
        );
        parts.join("\n\n")
    }

    pub async fn work(&self, run: &Arc<Run>) -> Ending {
        self.work_on(run, &run.progress().task, None).await
    }

    /// Works on one task within a run. `guide` is a base64 image that the model gets before the first screenshot.
    pub async fn work_on(&self, run: &Arc<Run>, task: &str, guide: Option<String>) -> Ending {
        if self.model.price.is_none() {
            run.update(|progress| progress.budget_used.estimated_cost_usd = None);
        }
        let data_type = self.schema.as_ref().and_then(|schema| schema.source["type"].as_str());
        let tools = tools::all(run.is_read_only, data_type);
        let mut context = ModelContext::new(self.brief(run, task), tools, self.limits.max_context_tokens);
        context.guide = guide;
        let Err(ending) = self.cycle_until_ended(run, context).await;
        ending
    }

    async fn cycle_until_ended(
        &self,
        run: &Arc<Run>,
        mut context: ModelContext,
    ) -> std::result::Result<std::convert::Infallible, Ending> {
        let (mut last, mut before, mut loop_detector, mut failures) = (Cycle::default(), 0, LoopDetector::default(), 0);
        loop {
            last.notes.extend(run.checkpoint().await.then(|| USER_HAD_PAGE.into()));
            let view = PageView::of(run, self.limits.max_snapshot_chars).await?;
            if run.checkpoint().await {
                last.notes.push(USER_HAD_PAGE.into());
                continue;
            }
            let after = view.digest();
            if let Some((calls, kind)) = last.calls.filter(|_| last.failure.is_none()) {
                let kind =
                    if kind == CycleKind::Acts && before == after && view.picture.is_some() && context.looks_new(&view)
                    {
                        CycleKind::Unclear
                    } else {
                        kind
                    };
                match loop_detector.note(CycleRecord { before, after, calls: &calls, kind }) {
                    Some(Finding::Stop(what)) => return Err(Ending::gave_up(EndReason::AgentLoop, format!("The agent was stuck: {what}."))),
                    Some(Finding::Warn(what)) => last.notes.push(format!("You are stuck in a loop: {what}. Try something else, or call `fail`. Otherwise the run will be stopped.")),
                    None => {}
                }
            }
            self.limits.reached(&run.progress().budget_used, run.elapsed()).map_or(Ok(()), Err)?;
            context.add_view(last.results, &last.notes, &view, last.only_entered);
            (last, before) = (self.cycle(run, &mut context, &view).await?, after);
            failures = if last.failure.is_some() { failures + 1 } else { 0 };
            if let Some((reason, failure)) =
                last.failure.as_ref().filter(|_| failures >= self.limits.max_consecutive_errors)
            {
                let summary =
                    format!("{failures} cycles in a row have failed. The last: {}", clipped(failure, NOTED_CHARS));
                return Err(if reason.is_model_failure() {
                    Ending::errored(reason.clone(), summary)
                } else {
                    Ending::gave_up(reason.clone(), summary)
                });
            }
        }
    }

    async fn cycle(
        &self,
        run: &Arc<Run>,
        context: &mut ModelContext,
        view: &PageView,
    ) -> std::result::Result<Cycle, Ending> {
        let number = run.progress().budget_used.cycles;
        let (reply, tokens) = self.consult(run, context, view, number).await?;
        let (reason, fault) = match &reply.stop {
            Stop::Refused(why) => {
                return Err(Ending::errored(
                    EndReason::Model(ModelFailure::Refused),
                    format!("The model refused to go on. {why}").trim_end(),
                ));
            }
            Stop::CutOff => (
                EndReason::Model(ModelFailure::ReplyCutOff),
                "The model's reply was cut off at its limit of length, and none of it was run.",
            ),
            Stop::Void => (
                EndReason::Model(ModelFailure::ReplyMalformed),
                "The model's reply was malformed, and none of it was run.",
            ),
            Stop::Whole if reply.calls.is_empty() => {
                (EndReason::Model(ModelFailure::ReplyMalformed), "The model's reply had no tool call.")
            }
            Stop::Whole => {
                context.add_reply(reply.turn, tokens);
                return self.perform_all(run, context, view, number, &reply.calls).await;
            }
        };
        // A truncated or malformed reply cannot be sent back, and earlier turns cannot be edited, so the conversation
        // restarts.
        if reply.stop == Stop::Whole && !reply.text.trim().is_empty() {
            context.add_reply(reply.turn, tokens);
        } else {
            context.forget();
        }
        let note = format!(
            "{} Answer with a tool call, briefly. To end, call `done` or `fail`.",
            fault.replace("The model's", "Your last")
        );
        Ok(Cycle { notes: vec![note], failure: Some((reason, format!("{fault} {}", reply.text))), ..Cycle::default() })
    }

    /// Asks the model. Returns its reply, and the size of the conversation in tokens including that reply.
    async fn consult(
        &self,
        run: &Run,
        context: &ModelContext,
        view: &PageView,
        cycle: u32,
    ) -> std::result::Result<(Reply, u64), Ending> {
        let (ts, left) = (now(), self.limits.time_left(run.elapsed()));
        let placed = |call: LlmCall| LlmCall {
            cycle: Some(cycle),
            url: Some(view.url.clone()),
            screenshot: view.screenshot.clone(),
            ..call
        };
        let cut_short = LlmCall {
            model: self.model.name.clone(),
            error: Some("The run ended before the reply came.".into()),
            ..LlmCall::default()
        };
        run.expect_note(ts, Payload::LlmCall(placed(cut_short)));
        let asked = self.model.ask(&context.conversation, Duration::from_millis(self.limits.api_timeout_ms), left);
        let (reply, call) = timeout(left, asked).await.map_err(|_| self.limits.out_of_time())?;
        let tokens = call.tokens.total();
        run.spend(ts, placed(call)).await;
        reply
            .map(|reply| (reply, tokens))
            .map_err(|failure| Ending::errored(EndReason::Model(failure.reason), failure.message))
    }
}
