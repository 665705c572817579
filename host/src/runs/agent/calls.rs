//! The calls of one reply: running them in order while they still fit the page, and noting each.

use std::{sync::Arc, time::Instant};

use serde_json::Value;
use tabtrace_schema::{
    EndReason, Payload, REDACTED,
    drive::Snapshot,
    run::{AgentAction, RunStep},
};

use super::{
    Agent, Cycle, HAD_PAGE, NOTED_CHARS,
    context::Context,
    loop_detection::Manner,
    perform::{Performed, SCHEMA_FAULT},
    tools::{Deed, WHY},
    view::{View, element},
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
        context: &mut Context,
        view: &View,
        number: u32,
        calls: &[ToolCall],
    ) -> std::result::Result<Cycle, Ending> {
        let (mut cycle, mut void, mut has_acted) = (Cycle::default(), None, false);
        for (at, call) in calls.iter().enumerate() {
            let deed = Deed::parse(call);
            if run.checkpoint().await {
                void = Some(HAD_PAGE);
            }
            if void.is_none() && at >= MAX_CALLS_A_REPLY {
                void = Some("That is too many calls for one reply.");
            }
            if let (None, true, Ok(deed)) = (void, has_acted, &deed)
                && self.has_changed_under(run, context, view, deed).await?
            {
                void = Some("The page has changed since you saw it.");
            }
            if let Some(why) = void {
                cycle.results.push(ToolResult { id: call.id.clone(), text: format!("Not run. {why}"), is_error: true });
                continue;
            }
            if self.limits.time_left(run.elapsed()).is_zero() {
                return Err(self.limits.out_of_time());
            }
            let performed = self.perform_and_note(run, context, view, number, call, &deed).await;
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
                (void, cycle.failure) = (Some("An earlier call has failed."), Some((reason, performed.text.clone())));
            } else if performed.is_turning_point {
                void = Some("The page has changed since you saw it.");
            }
            if let Ok(deed) = &deed {
                let (words, manner) = cycle.calls.get_or_insert((String::new(), Manner::Reads));
                *words += &deed.in_words(deed.target().map(|target| element(&view.snapshot, target).unwrap_or(target)));
                if let Deed::Read { offset: Some(offset), .. } = deed {
                    *words += &offset.to_string();
                }
                *manner = match deed {
                    Deed::Read { .. } | Deed::Find { .. } | Deed::Ask { .. } => *manner,
                    Deed::Wait { .. } if *manner != Manner::Acts => Manner::Unclear,
                    _ => Manner::Acts,
                };
            }
            cycle.results.push(ToolResult { id: call.id.clone(), text: performed.text, is_error: performed.is_error });
        }
        let is_entry = |call: &ToolCall| ["type", "select"].contains(&call.name.as_str());
        Ok(Cycle { only_entered: void.is_none() && calls.iter().all(is_entry), ..cycle })
    }

    /// A page can put another button, or other words, where the model aimed.
    async fn has_changed_under(
        &self,
        run: &Arc<Run>,
        context: &Context,
        seen: &View,
        deed: &Deed,
    ) -> std::result::Result<bool, Ending> {
        if deed.aims_at_point() {
            return Ok(context.looks_new(&View::of(run, self.limits.max_snapshot_chars).await?));
        }
        let Some((target, was)) = deed.target().and_then(|target| Some((target, element(&seen.snapshot, target)?)))
        else {
            return Ok(false);
        };
        let part =
            run.command(Snapshot { selector: Some(target.into()), max_chars: Some(1000), ..Snapshot::default() }).await;
        Ok(part.map_or(true, |part| element(&part.result.snapshot, target).is_some_and(|is| is != was)))
    }

    async fn perform_and_note(
        &self,
        run: &Arc<Run>,
        context: &mut Context,
        view: &View,
        cycle: u32,
        call: &ToolCall,
        deed: &std::result::Result<Deed, String>,
    ) -> Performed {
        let mut arguments = call.input.as_object().cloned().unwrap_or_default();
        let thought = arguments
            .shift_remove(WHY)
            .and_then(|why| why.as_str().map(|why| clipped(why, NOTED_CHARS)))
            .unwrap_or_default();
        let result = "The run ended before this did.".into();
        let mut action =
            AgentAction { cycle, name: clipped(&call.name, 64), arguments, thought, result, ..AgentAction::default() };
        let (ts, began) = (now(), Instant::now());
        // What it types may be a password, until the field is known to be no secret one.
        let is_placeholder = |text: &Value| self.shell.secrets.iter().any(|secret| *text == secret.placeholder());
        let typed = action
            .arguments
            .get_mut("text")
            .filter(|text| ["type", "dialog"].contains(&call.name.as_str()) && !is_placeholder(text));
        let typed = typed.map(|text| std::mem::replace(text, REDACTED.into()));
        run.expect_note(ts, Payload::AgentAction(action.clone()));
        let (performed, mut words) = match deed {
            Ok(deed) => {
                let words =
                    deed.in_words(deed.target().map(|target| element(&view.snapshot, target).unwrap_or(target)));
                (self.perform(run, deed, view.picture.as_ref().map_or(1.0, |picture| picture.scale)).await, words)
            }
            Err(fault) => (Performed::failed(fault), format!("Call {}", action.name)),
        };
        match typed {
            Some(text) if performed.is_plain_text => action.arguments["text"] = text,
            Some(text) => words = words.replacen(&format!(" “{}”", text.as_str().unwrap_or_default()), "", 1),
            None => {}
        }
        (action.ok, action.result, action.duration_ms) =
            (!performed.is_error, clipped(&performed.text, NOTED_CHARS), began.elapsed().as_millis() as u64);
        context.remember(&format!("{} ({}) → {}", clipped(&words, 120), action.thought, action.result));
        run.show_step(RunStep {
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
