//! Runs the tool calls of one model reply in order, for as long as the page is as the model saw it, and records each.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use serde_json::Value;
use tabtrace_schema::{
    EndReason, Payload, REDACTED,
    drive::Snapshot,
    run::{AgentAction, RunStep},
};

use super::{
    Agent, Cycle, NOTED_CHARS, USER_HAD_PAGE,
    context::ModelContext,
    loop_detection::CycleKind,
    perform::{SCHEMA_FAULT, ToolOutcome},
    tools::{KEEPING_TOOLS, ToolInput, WHY},
    view::{PageView, element},
};
use crate::{
    base::text::clipped,
    runs::{
        lifecycle::{Ending, Run, now},
        model::{ToolCall, ToolResult},
    },
};

const MAX_CALLS_A_REPLY: usize = 30;

impl Agent {
    pub(super) async fn perform_all(
        &self,
        run: &Arc<Run>,
        context: &mut ModelContext,
        view: &PageView,
        number: u32,
        calls: &[ToolCall],
    ) -> std::result::Result<Cycle, Ending> {
        let (mut cycle, mut skip_reason, mut has_acted) = (Cycle::default(), None, false);
        // What the model keeps is about the page that it saw, which a new conversation may never show again. So those
        // calls come first, and the list of steps shows on which page they were made.
        let mut ordered: Vec<_> = calls.iter().enumerate().collect();
        ordered.sort_by_key(|(_, call)| !KEEPING_TOOLS.contains(&call.name.as_str()));
        let mut results = BTreeMap::new();
        for (at, call) in ordered {
            let (tool_input, only_keeps) = (ToolInput::parse(call), KEEPING_TOOLS.contains(&call.name.as_str()));
            if run.checkpoint().await {
                skip_reason = Some(USER_HAD_PAGE);
            }
            if skip_reason.is_none() && !only_keeps && at >= MAX_CALLS_A_REPLY {
                skip_reason = Some("That is too many calls for one reply.");
            }
            if let (None, true, Ok(tool_input)) = (skip_reason, has_acted, &tool_input)
                && self.has_changed_under(run, context, view, tool_input).await?
            {
                skip_reason = Some("The page has changed since you saw it.");
            }
            if let Some(why) = skip_reason.filter(|_| !only_keeps) {
                results.insert(at, ToolResult { id: call.id.clone(), text: format!("Not run. {why}"), is_error: true });
                continue;
            }
            if self.limits.time_left(run.elapsed()).is_zero() {
                return Err(self.limits.out_of_time());
            }
            let performed = self.perform_and_note(run, context, view, number, call, &tool_input).await;
            if let Some(ending) = performed.ending {
                return Err(ending);
            }
            has_acted |= performed.step.is_some();
            if performed.is_error {
                let reason = if performed.text.starts_with(SCHEMA_FAULT) {
                    EndReason::SchemaMismatch
                } else {
                    EndReason::TooManyErrors
                };
                skip_reason = Some("An earlier call has failed.");
                cycle.failure = Some((reason, performed.text.clone()));
            } else if performed.invalidates_later_calls {
                skip_reason = Some("The page has changed since you saw it.");
            }
            if let Ok(tool_input) = &tool_input {
                let (words, kind) = cycle.calls.get_or_insert((String::new(), CycleKind::Reads));
                *words += &tool_input.in_words(&view.snapshot);
                if only_keeps {
                    *words += &call.input.to_string();
                }
                if let ToolInput::Read { offset: Some(offset), .. } | ToolInput::Table { offset: Some(offset), .. } =
                    tool_input
                {
                    *words += &offset.to_string();
                }
                *kind = match tool_input {
                    _ if only_keeps => *kind,
                    ToolInput::Read { .. } | ToolInput::Find { .. } | ToolInput::Ask { .. } => *kind,
                    ToolInput::Table { all_pages: None | Some(false), .. } => *kind,
                    ToolInput::Wait { .. } if *kind != CycleKind::Acts => CycleKind::Unclear,
                    _ => CycleKind::Acts,
                };
            }
            results.insert(at, ToolResult { id: call.id.clone(), text: performed.text, is_error: performed.is_error });
        }
        cycle.results = results.into_values().collect();
        let is_entry = |call: &ToolCall| ["type", "select"].contains(&call.name.as_str());
        Ok(Cycle { only_entered: skip_reason.is_none() && calls.iter().all(is_entry), ..cycle })
    }

    /// Whether the call's target has changed since the model saw it. A page can swap in another button or other words.
    async fn has_changed_under(
        &self,
        run: &Arc<Run>,
        context: &ModelContext,
        seen: &PageView,
        tool_input: &ToolInput,
    ) -> std::result::Result<bool, Ending> {
        if tool_input.aims_at_point() {
            return Ok(context.looks_new(&PageView::of(run, self.limits.max_snapshot_chars).await?));
        }
        for target in tool_input.target().into_iter().chain(tool_input.destination()) {
            let Some(was) = element(&seen.snapshot, target) else { continue };
            let part = run
                .command(Snapshot { selector: Some(target.into()), max_chars: Some(1000), ..Snapshot::default() })
                .await;
            if part.map_or(true, |part| element(&part.result.snapshot, target).is_some_and(|is| is != was)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn perform_and_note(
        &self,
        run: &Arc<Run>,
        context: &mut ModelContext,
        view: &PageView,
        cycle: u32,
        call: &ToolCall,
        tool_input: &std::result::Result<ToolInput, String>,
    ) -> ToolOutcome {
        let mut arguments = call.input.as_object().cloned().unwrap_or_default();
        let why = arguments.shift_remove(WHY).and_then(|why| why.as_str().map(String::from)).unwrap_or_default();
        let thought = clipped(&why, NOTED_CHARS);
        let result = "The run ended before this did.".into();
        let mut action =
            AgentAction { cycle, name: clipped(&call.name, 64), arguments, thought, result, ..AgentAction::default() };
        let (ts, began) = (now(), Instant::now());
        // The typed text may be a password, so it stays redacted until the field is known not to be secret.
        let is_placeholder = |text: &Value| self.shell.secrets.iter().any(|secret| *text == secret.placeholder());
        let typed = action
            .arguments
            .get_mut("text")
            .filter(|text| ["type", "dialog"].contains(&call.name.as_str()) && !is_placeholder(text));
        let typed = typed.map(|text| std::mem::replace(text, REDACTED.into()));
        run.expect_note(ts, Payload::AgentAction(action.clone()));
        let (mut performed, mut words) = match tool_input {
            Ok(tool_input) => {
                let scale = view.picture.as_ref().map_or(1.0, |picture| picture.scale);
                (self.perform(run, context, tool_input, scale).await, tool_input.in_words(&view.snapshot))
            }
            Err(fault) => (ToolOutcome::failed(fault), format!("Call {}", action.name)),
        };
        match typed {
            Some(text) if performed.is_plain_text => action.arguments["text"] = text,
            Some(text) => words = words.replacen(&format!(" “{}”", text.as_str().unwrap_or_default()), "", 1),
            None => {}
        }
        // The list of steps has no room for so long a text, which the model surely means to keep.
        if why.chars().count() > NOTED_CHARS
            && let Err(fault) = context.notebook.add_note(&why)
        {
            performed.text += &format!("\nYour `why` is too long. {fault}");
        }
        action.ok = !performed.is_error;
        action.result = clipped(&performed.text, NOTED_CHARS);
        action.duration_ms = began.elapsed().as_millis() as u64;
        context.remember(&words, &action.thought, &performed.text);
        run.show_next_step(RunStep {
            words: clipped(&words, NOTED_CHARS),
            thought: action.thought.clone(),
            error: performed.is_error.then(|| action.result.clone()),
            picture: view.screenshot.as_ref().map(|screenshot| screenshot.file.clone()),
            ..RunStep::default()
        });
        run.note(now(), performed.step.clone(), Payload::AgentAction(action)).await;
        performed
    }
}
