//! From a model's call to a command of the registry, and back to words.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason, REDACTED,
    drive::Changes,
    run::{Need, Settled},
};
use tabtrace_wasm::snapshot::Refs;
use tokio::time::sleep;

use super::{
    Agent,
    tools::{Deed, Direction, TabAction, Wanted},
};
use crate::{
    base::error::{Error, ErrorCode},
    commands::Entry,
    runs::lifecycle::{Ending, Outcome, Run},
};

const SCROLL_PX: f64 = 600.0;
const WAIT_MS: u64 = 1000;
const MAX_WAIT_MS: u64 = 30_000;

#[derive(Default)]
pub struct Performed {
    pub text: String,
    pub is_error: bool,
    /// The page is another than the model saw, so its further calls are void.
    pub is_turning_point: bool,
    pub step: Option<String>,
    /// It typed into a field that is not secret.
    pub is_plain_text: bool,
    pub ending: Option<Ending>,
}

impl Performed {
    pub fn failed(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: true, ..Self::default() }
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
    /// `scale` is that of the screenshot to which points refer.
    pub(super) async fn perform(&self, run: &Arc<Run>, deed: &Deed, scale: f64) -> Performed {
        // A selector could ask the page about a secret letter by letter.
        let target = deed.target();
        if target.is_some_and(|target| Refs::parse(target).is_none()) {
            return Performed::failed("A ref is one such as e12, from the snapshot.");
        }
        let aim = |x: &Option<f64>, y: &Option<f64>| {
            let [x, y] = [x, y].map(|part| part.map(|part| part * scale).filter(|_| target.is_none()));
            json!({ "selector": target, "x": x, "y": y })
        };
        let (command, input) = match deed {
            Deed::Click { x, y, button, count, .. } => {
                let mut input = aim(x, y);
                (input["button"], input["count"]) = (json!(button), json!(count));
                ("click", input)
            }
            Deed::Type { text, submit, .. } if target.is_none() => {
                match self.shell.secrets.iter().any(|secret| text.contains(&secret.placeholder())) {
                    true => return Performed::failed("A secret needs the ref of its field."),
                    false => (
                        "keyboard",
                        json!({ "text": format!("{text}{}", if *submit == Some(true) { "\n" } else { "" }) }),
                    ),
                }
            }
            Deed::Type { text, clear_first, submit, .. } => (
                "type",
                json!({ "selector": target, "text": text, "append": *clear_first == Some(false), "submit": *submit == Some(true) }),
            ),
            Deed::Scroll { direction, amount, .. } => {
                let (axis, sign) = match direction {
                    Direction::Up => ("y", -1.0),
                    Direction::Down => ("y", 1.0),
                    Direction::Left => ("x", -1.0),
                    Direction::Right => ("x", 1.0),
                };
                ("scroll", json!({ "selector": target, axis: sign * amount.unwrap_or(SCROLL_PX).abs() }))
            }
            Deed::Navigate { url } if url == "back" => ("back", json!({})),
            Deed::Navigate { url } => ("navigate", json!({ "url": url })),
            Deed::Keyboard { key } => ("keyboard", json!({ "key": key })),
            Deed::Wait { ms } => {
                let left = self.limits.time_left(run.elapsed()).as_millis() as u64;
                ("wait", json!({ "ms": ms.unwrap_or(WAIT_MS).min(MAX_WAIT_MS).min(left.saturating_add(1)) }))
            }
            Deed::Hover { x, y, .. } => ("hover", aim(x, y)),
            Deed::Select { value, .. } => ("select", json!({ "selector": target, "value": value })),
            Deed::Tab { action: TabAction::Open, url, .. } => {
                ("pages open", json!({ "name": format!("tab-{:04x}", fastrand::u16(..)), "url": url }))
            }
            Deed::Tab { action: TabAction::Switch, name, .. } => ("title", json!({ "page": name })),
            Deed::Tab { action: TabAction::Close, name, .. } => {
                ("pages close", json!({ "name": name.clone().unwrap_or_else(|| run.page()) }))
            }
            Deed::Dialog { accept, text } => ("dialog", json!({ "accept": accept, "text": text })),
            Deed::Read { offset, .. } => ("text", json!({ "selector": target, "offset": offset })),
            Deed::Find { text } => ("find", json!({ "text": text })),
            Deed::Ask { question, need } => return self.ask(run, question, *need).await,
            Deed::Done { success, summary, extracted_data } => {
                return self.finish(*success, summary, extracted_data.clone());
            }
            Deed::Fail { reason } => return Performed::ends(Ending::gave_up(EndReason::AgentFailed, reason)),
        };
        let output = match run.command(command, input).await {
            Ok(output) => output,
            Err(error @ Error { code: ErrorCode::Stopped, .. }) => return Performed::ends(error.into()),
            Err(error) => {
                let step = error.evidence.as_ref().and_then(|evidence| evidence["step"].as_str()).map(String::from);
                return Performed { step, ..Performed::failed(error.message) };
            }
        };
        let changes: Changes = serde_json::from_value(output.clone()).unwrap_or_default();
        let is_tab = matches!(deed, Deed::Tab { .. });
        let followed = changes
            .new_pages
            .last()
            .map(|page| page.name.as_str())
            .or(output["page"].as_str().filter(|_| is_tab && command != "pages close"));
        followed.into_iter().for_each(|page| run.set_page(page));
        let step = output["step"].as_str().map(String::from);
        let is_plain_text =
            output["value"].as_str().is_some_and(|value| !value.is_empty() && !value.contains(REDACTED));
        if step.is_some() {
            sleep(Duration::from_millis(self.limits.settle_time_ms)).await;
        }
        let told = Entry::named(command).and_then(|entry| (entry.tool_output)(output).ok());
        Performed {
            text: told.map(|told| told.text).filter(|text| !text.is_empty()).unwrap_or("There is no text.".into()),
            is_turning_point: is_tab
                || changes.navigated
                || changes.closed
                || changes.dialog.is_some()
                || !changes.new_pages.is_empty(),
            step,
            is_plain_text,
            ..Performed::default()
        }
    }

    async fn ask(&self, run: &Run, question: &str, wanted: Option<Wanted>) -> Performed {
        let told = |text: String| Performed { text, is_turning_point: true, ..Performed::default() };
        let (kind, reason) = match wanted {
            Some(Wanted::Login) => (Need::Login, EndReason::LoginRequired),
            Some(Wanted::Code) => (Need::Code, EndReason::SecondFactorRequired),
            Some(Wanted::Answer) | None => {
                let answer = run.ask(Need::Answer, question, None, std::future::pending()).await;
                return match answer.settled {
                    Settled::Yes => told(format!("The person answers: {}", self.shell.masked(&answer.text))),
                    Settled::No => told("The person gives no answer.".into()),
                    _ => Performed::ends(Ending::gave_up(
                        EndReason::QuestionUnanswered,
                        format!("Nobody was there to answer this: {question}"),
                    )),
                };
            }
        };
        run.hand_over(kind, question, reason)
            .await
            .map_or_else(Performed::ends, |()| told("The person has dealt with it.".into()))
    }

    fn finish(&self, success: bool, summary: &str, data: Option<Value>) -> Performed {
        if let Some(faults) = self.schema.as_ref().filter(|_| success).and_then(|schema| schema.faults(data.as_ref())) {
            return Performed::failed(format!("{SCHEMA_FAULT} Correct it, and call `done` again.\n{faults}"));
        }
        let ending = if success {
            Ending::new(Outcome::Done, EndReason::AgentDone, summary)
        } else {
            Ending::gave_up(EndReason::AgentFailed, summary)
        };
        Performed::ends(Ending { data, ..ending })
    }
}

pub const SCHEMA_FAULT: &str = "extracted_data does not fit its schema.";
