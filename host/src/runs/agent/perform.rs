//! Runs a model's tool call as a page command, and describes the outcome to the model.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason, REDACTED,
    drive::{
        self, Back, Changes, Click, ClosePage, Dialog, Drag, Entered, Find, GetTitle, Hover, Keyboard, Navigate,
        OpenPage, PageOptions, PointerTarget, Scroll, Select, Table, Text, Type, Wait,
    },
    run::{Need, Settled},
};
use tabtrace_wasm::snapshot::Refs;
use tokio::time::sleep;

use super::{
    Agent,
    context::ModelContext,
    tools::{Direction, TabAction, ToolInput, Wanted},
};
use crate::{
    base::error::{Error, ErrorCode, Result},
    runs::{
        lifecycle::{Ending, Outcome, Run},
        page_commands::PageCommand,
    },
};

const SHOWN_TABLE_ROWS: usize = 200;
const SAMPLE_TABLE_ROWS: usize = 3;
const SCROLL_PX: f64 = 600.0;
const WAIT_MS: u64 = 1000;
const MAX_WAIT_MS: u64 = 30_000;

#[derive(Default)]
pub struct ToolOutcome {
    pub text: String,
    pub is_error: bool,
    /// True if the page is no longer the one that the model saw, so that the reply's remaining calls are skipped.
    pub invalidates_later_calls: bool,
    pub step: Option<String>,
    /// True if the call typed into a field that is not secret.
    pub is_plain_text: bool,
    pub ending: Option<Ending>,
}

impl ToolOutcome {
    pub fn failed(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: true, ..Self::default() }
    }

    fn told(outcome: std::result::Result<String, String>) -> Self {
        outcome.map_or_else(Self::failed, |text| Self { text, ..Self::default() })
    }

    fn ends(ending: Ending) -> Self {
        Self {
            text: ending.summary.clone(),
            is_error: ending.outcome == Outcome::Errored,
            ending: Some(ending),
            ..Self::default()
        }
    }
}

impl Agent {
    /// `scale` converts the coordinates of the model's screenshot to those of the page.
    pub(super) async fn perform(
        &self,
        run: &Arc<Run>,
        context: &mut ModelContext,
        tool_input: &ToolInput,
        scale: f64,
    ) -> ToolOutcome {
        // Only refs are accepted, because a selector could probe a secret field's value one letter at a time.
        let target = tool_input.target();
        if target.into_iter().chain(tool_input.destination()).any(|target| Refs::parse(target).is_none()) {
            return ToolOutcome::failed("A ref is one such as e12, from the snapshot.");
        }
        let selector = target.map(String::from);
        let aim = |x: &Option<f64>, y: &Option<f64>| {
            let [x, y] = [x, y].map(|part| part.map(|part| part * scale).filter(|_| target.is_none()));
            PointerTarget { selector: selector.clone(), x, y }
        };
        let on = PageOptions::default();
        let reply = match tool_input {
            ToolInput::Click { x, y, button, count, .. } => {
                run_command(
                    run,
                    Click {
                        aim: aim(x, y),
                        button: *button,
                        count: *count,
                        modifiers: Vec::new(),
                        no_settle: false,
                        on,
                    },
                )
                .await
            }
            ToolInput::Type { text, submit, .. } if target.is_none() => {
                if self.shell.secrets.iter().any(|secret| text.contains(&secret.placeholder())) {
                    return ToolOutcome::failed("A secret needs the ref of its field.");
                }
                let text = format!("{text}{}", if *submit == Some(true) { "\n" } else { "" });
                run_command(run, Keyboard { key: None, text: Some(text), on }).await
            }
            ToolInput::Type { text, clear_first, submit, .. } => {
                let typing = Type {
                    selector: selector.unwrap_or_default(),
                    text: text.clone(),
                    append: *clear_first == Some(false),
                    submit: *submit == Some(true),
                    ..Type::default()
                };
                enter(run, typing).await
            }
            ToolInput::Scroll { direction, amount, .. } => {
                let pixels = amount.unwrap_or(SCROLL_PX).abs();
                let (x, y) = match direction {
                    Direction::Up => (None, Some(-pixels)),
                    Direction::Down => (None, Some(pixels)),
                    Direction::Left => (Some(-pixels), None),
                    Direction::Right => (Some(pixels), None),
                };
                run_command(run, Scroll { selector, x, y, on }).await
            }
            ToolInput::Navigate { url } if url == "back" => run_command(run, Back { on }).await,
            ToolInput::Navigate { url } => run_command(run, Navigate { url: url.clone(), on }).await,
            ToolInput::Keyboard { key } => run_command(run, Keyboard { key: Some(key.clone()), text: None, on }).await,
            ToolInput::Wait { ms } => {
                let left = self.limits.time_left(run.elapsed()).as_millis() as u64;
                let ms = ms.unwrap_or(WAIT_MS).min(MAX_WAIT_MS).min(left.saturating_add(1));
                run_command(run, Wait { ms: Some(ms), ..Wait::default() }).await
            }
            ToolInput::Hover { x, y, .. } => run_command(run, Hover { aim: aim(x, y), on }).await,
            ToolInput::Drag { x, y, to_x, to_y, .. } => {
                let to = tool_input.destination().map(String::from);
                let [to_x, to_y] = [to_x, to_y].map(|part| part.map(|part| part * scale).filter(|_| to.is_none()));
                if to.is_none() && to_x.zip(to_y).is_none() {
                    return ToolOutcome::failed("Give the destination: to_ref, or to_x and to_y.");
                }
                run_command(run, Drag { aim: aim(x, y), to, to_x, to_y, on }).await
            }
            ToolInput::Select { value, .. } => {
                let selector = selector.unwrap_or_default();
                enter(run, Select { selector, value: Some(value.clone()), on, ..Select::default() }).await
            }
            ToolInput::Tab { action: TabAction::Open, url, .. } => {
                let name = format!("tab-{:04x}", fastrand::u16(..));
                run_command(run, OpenPage { name, url: url.clone(), ..OpenPage::default() }).await
            }
            ToolInput::Tab { action: TabAction::Switch, name, .. } => {
                run_command(run, GetTitle { on: PageOptions { page: name.clone(), ..on } }).await
            }
            ToolInput::Tab { action: TabAction::Close, name, .. } => {
                run_command(run, ClosePage { name: name.clone().unwrap_or_else(|| run.page()), profile: None }).await
            }
            ToolInput::Dialog { accept, text } => {
                run_command(run, Dialog { accept: *accept, text: text.clone(), on }).await
            }
            ToolInput::Read { offset, .. } => {
                run_command(run, Text { selector, offset: *offset, max_chars: None, on }).await
            }
            ToolInput::Table { all_pages, offset, save_as, .. } => {
                let table =
                    Table { selector, all_pages: *all_pages == Some(true), offset: *offset, ..Table::default() };
                match save_as {
                    Some(list) => self.save_table(run, context, table, list).await,
                    None => run_command(run, Table { max_rows: Some(SHOWN_TABLE_ROWS), ..table }).await,
                }
            }
            ToolInput::Find { text } => run_command(run, Find { text: Some(text.clone()), ..Find::default() }).await,
            ToolInput::Note { text } => {
                return ToolOutcome::told(context.notebook.add_note(text).map(|()| "Kept.".into()));
            }
            ToolInput::SaveRows { list, rows, replace_from, replace_to } => {
                let replaced = replace_from.map(|first| [first, replace_to.unwrap_or(first)]);
                let saved = context.notebook.save_rows(&self.expected, list.as_deref(), rows, replaced);
                run.set_partial_data(context.notebook.saved_data(&self.expected));
                return ToolOutcome::told(saved);
            }
            ToolInput::Ask { question, need } => return self.ask(run, context, question, *need).await,
            ToolInput::Done { success, summary, extracted_data } => {
                return self.finish(run, context, *success, summary, extracted_data.clone());
            }
            ToolInput::Fail { reason } => return ToolOutcome::ends(Ending::gave_up(EndReason::AgentFailed, reason)),
        };
        let CommandReply { text, page, step, changes, is_plain_text } = match reply {
            Ok(reply) => reply,
            Err(error @ Error { code: ErrorCode::Stopped, .. }) => return ToolOutcome::ends(error.into()),
            Err(error) => {
                let step = error.evidence.as_ref().and_then(|evidence| evidence["step"].as_str()).map(String::from);
                return ToolOutcome { step, ..ToolOutcome::failed(error.message) };
            }
        };
        if let Some(opened) = changes.new_pages.last() {
            run.set_page(&opened.name);
        } else if matches!(tool_input, ToolInput::Tab { action: TabAction::Open | TabAction::Switch, .. }) {
            run.set_page(&page);
        }
        if step.is_some() {
            sleep(Duration::from_millis(self.limits.settle_time_ms)).await;
        }
        ToolOutcome {
            text: if text.is_empty() { "There is no text.".into() } else { text },
            invalidates_later_calls: matches!(
                tool_input,
                ToolInput::Tab { .. } | ToolInput::Table { all_pages: Some(true), .. }
            ) || changes.navigated
                || changes.closed
                || changes.dialog.is_some()
                || !changes.new_pages.is_empty(),
            step,
            is_plain_text,
            ..ToolOutcome::default()
        }
    }

    /// The rows go to the notebook without passing through the model, which sees only the first few.
    async fn save_table(
        &self,
        run: &Arc<Run>,
        context: &mut ModelContext,
        table: Table,
        list: &str,
    ) -> Result<CommandReply> {
        let mut outcome = run.command(table).await?;
        let rows: Vec<_> = outcome.result.rows.iter().cloned().map(Value::Object).collect();
        let saved = context.notebook.save_rows(&self.expected, Some(list), &rows, None);
        let saved = saved.map_err(|fault| Error::new(ErrorCode::InvalidInput, fault))?;
        run.set_partial_data(context.notebook.saved_data(&self.expected));
        outcome.result.rows.truncate(SAMPLE_TABLE_ROWS);
        let reply = CommandReply::of::<Table, _>(run, outcome);
        Ok(CommandReply { text: format!("{saved} These are the first ones.\n{}", reply.text), ..reply })
    }

    async fn ask(&self, run: &Run, context: &mut ModelContext, question: &str, wanted: Option<Wanted>) -> ToolOutcome {
        let told = |text: String| ToolOutcome { text, invalidates_later_calls: true, ..ToolOutcome::default() };
        let (kind, reason) = match wanted {
            Some(Wanted::Login) => (Need::Login, EndReason::LoginRequired),
            Some(Wanted::Code) => (Need::Code, EndReason::SecondFactorRequired),
            Some(Wanted::Answer) | None => {
                let answer = run.ask(Need::Answer, question, None, std::future::pending()).await;
                return match answer.settled {
                    Settled::Yes => {
                        let text = self.shell.masked(&answer.text);
                        context.notebook.add_note(&format!("Asked “{question}”, the person answered: {text}")).ok();
                        told(format!("The person answers: {text}"))
                    }
                    Settled::No => told("The person gives no answer.".into()),
                    _ => ToolOutcome::ends(Ending::gave_up(
                        EndReason::QuestionUnanswered,
                        format!("Nobody was there to answer this: {question}"),
                    )),
                };
            }
        };
        run.hand_over(kind, question, reason)
            .await
            .map_or_else(ToolOutcome::ends, |()| told("The person has dealt with it.".into()))
    }

    fn finish(
        &self,
        run: &Run,
        context: &mut ModelContext,
        success: bool,
        summary: &str,
        given: Option<Value>,
    ) -> ToolOutcome {
        let has_saved_rows = context.notebook.saved_data(&self.expected).is_some();
        let data = match context.notebook.complete(&self.expected, given) {
            // The rows of an unfinished task are only a part of the data, which must not pass a final check.
            Ok(data) if !success && has_saved_rows => {
                run.set_partial_data(data);
                None
            }
            Ok(data) => data,
            Err(fault) if success => return ToolOutcome::failed(fault),
            Err(_) => None,
        };
        let schema = self.expected.schema.as_ref().filter(|_| success);
        if let Some(faults) = schema.and_then(|schema| schema.faults(data.as_ref())) {
            return ToolOutcome::failed(format!("{SCHEMA_FAULT} Correct it, and call `done` again.\n{faults}"));
        }
        // The model is told only once, so that it is not pressed to invent a value that the page does not have.
        let missing = self.expected.missing_paths(data.as_ref());
        if success && !missing.is_empty() && !std::mem::replace(&mut context.was_told_of_missing_data, true) {
            return ToolOutcome::failed(format!(
                "extracted_data has no value at {}. Add what you have found there, invent nothing, and call `done` again.",
                json!(missing)
            ));
        }
        let ending = if success {
            Ending::new(Outcome::Done, EndReason::AgentDone, summary)
        } else {
            Ending::gave_up(EndReason::AgentFailed, summary)
        };
        ToolOutcome::ends(Ending { data, ..ending })
    }
}

pub const SCHEMA_FAULT: &str = "extracted_data does not fit its schema.";

/// What the agent needs of a command's output, whichever command it was.
struct CommandReply {
    text: String,
    page: String,
    step: Option<String>,
    changes: Changes,
    is_plain_text: bool,
}

impl CommandReply {
    fn of<C: PageCommand<Output = drive::Outcome<T>>, T>(run: &Run, outcome: drive::Outcome<T>) -> Self {
        // A tab's name, such as `page-2`, would read like the number of a list's page.
        let text = run.render_for_model::<C>(&outcome).replace(&format!("Went to {}: ", outcome.page), "Went to ");
        Self { text, page: outcome.page, step: outcome.step, changes: outcome.changes, is_plain_text: false }
    }
}

async fn run_command<C: PageCommand<Output = drive::Outcome<T>>, T>(run: &Arc<Run>, input: C) -> Result<CommandReply> {
    Ok(CommandReply::of::<C, T>(run, run.command(input).await?))
}

/// Like [`run_command`], for a command that puts a value into a field.
async fn enter<C: PageCommand<Output = drive::Outcome<Entered>>>(run: &Arc<Run>, input: C) -> Result<CommandReply> {
    let outcome = run.command(input).await?;
    let is_plain_text = !outcome.result.value.is_empty() && !outcome.result.value.contains(REDACTED);
    Ok(CommandReply { is_plain_text, ..CommandReply::of::<C, Entered>(run, outcome) })
}
