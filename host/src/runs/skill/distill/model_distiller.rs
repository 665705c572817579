//! The distiller that uses a model. The model reads the merged steps, may ask for screenshots and traffic, and writes
//! outlines until one is valid.

use std::{
    fs,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use tabtrace_schema::{Event, PageState, evidence::Cell, run::BudgetUsed};

use super::{
    Pictures, Source,
    build::build,
    merged_steps::MergedStep,
    outline::{Outline, Supplied},
};
use crate::{
    base::{text::clipped, tool_schema::shorten},
    runs::{
        agent::Limits,
        model::{Conversation, ConversationTurn, Model, Stop, Tool, ToolCall, ToolResult},
        skill::plan::{SkillPlan, element_name},
    },
    traces::plan::RowChoice,
};

const MAX_TURNS: u32 = 16;
const MAX_CELLS: usize = 6;
const MAX_LINES: usize = 60;
const MAX_LINE_CHARS: usize = 600;

/// The parameters that the user has asked for, and the steps whose values stay fixed.
type Wanted = (Vec<Supplied>, Vec<usize>);

/// The error says why the model made no plan.
pub async fn distill(
    model: &Model,
    limits: &Limits,
    source: &Source,
    pictures: &Pictures<'_>,
    wanted: Option<&Wanted>,
    used: &mut BudgetUsed,
) -> Result<(Outline, SkillPlan), String> {
    let lines =
        source.merged_steps.iter().zip(1..).map(|(merged, number)| describe_step(source, merged, number).to_string());
    let mut text = format!(
        "The person's title: {}\n\n<steps>\n{}\n</steps>",
        Value::from(&*source.recorded.task),
        lines.collect::<Vec<_>>().join("\n")
    );
    if let Some((params, _)) = wanted {
        let params: Vec<_> =
            params.iter().map(|it| json!({ "name": it.name, "step": it.step, "example": it.example })).collect();
        text += &format!("\n\nWhat varies is known. Besides secrets, these are the only parameters: {}", json!(params));
    }
    let last = source.merged_steps.last().and_then(|merged| picture(pictures, &merged.after));
    let text = if last.is_some() { text + "\n\nThe picture shows the page at the end." } else { text };
    let first = ConversationTurn::User { results: Vec::new(), text, jpegs: last.into_iter().collect() };
    let mut conversation =
        Conversation { system: include_str!("prompt.md").into(), tools: tools(), turns: vec![first] };
    let (began, mut trouble) = (Instant::now(), "It wrote no plan.".to_owned());
    while used.cycles < MAX_TURNS {
        if limits.reached(used, began.elapsed()).is_some() {
            return Err("A budget under [agent] in config.toml has run out.".into());
        }
        let (request_timeout, time_left) =
            (Duration::from_millis(limits.api_timeout_ms), limits.time_left(began.elapsed()));
        let (reply, call) = model.ask(&conversation, request_timeout, time_left, None).await;
        used.add(&call);
        used.cycles += 1;
        let reply = reply.map_err(|failure| failure.message())?;
        match &reply.stop {
            Stop::Whole if !reply.calls.is_empty() || !reply.text.trim().is_empty() => {}
            Stop::Refused(why) => return Err(format!("The model refused. {why}")),
            _ => return Err("The model's reply was cut off or malformed.".into()),
        }
        let (mut results, mut jpegs) = (Vec::new(), Vec::new());
        for call in &reply.calls {
            let answer = match call.name.as_str() {
                "write_plan" => match planned(call, source, wanted) {
                    Ok(made) => return Ok(made),
                    Err(faults) => {
                        trouble = format!("Its last plan had this fault: {}", clipped(&faults[0], MAX_LINE_CHARS));
                        Err(format!("The plan does not fit the recording.\n{}", faults.join("\n")))
                    }
                },
                _ => looked_up(call, source, pictures, &mut jpegs),
            };
            results.push(ToolResult {
                id: call.id.clone(),
                is_error: answer.is_err(),
                text: answer.unwrap_or_else(|fault| fault),
            });
        }
        let text = if results.is_empty() { "Answer with a tool call.".into() } else { String::new() };
        conversation.turns.extend([reply.turn, ConversationTurn::User { results, text, jpegs }]);
    }
    Err(format!("The model was not done after {MAX_TURNS} turns. {trouble}"))
}

fn planned(call: &ToolCall, source: &Source, wanted: Option<&Wanted>) -> Result<(Outline, SkillPlan), Vec<String>> {
    let mut outline: Outline =
        serde_path_to_error::deserialize(&call.input).map_err(|error| vec![error.to_string()])?;
    if let Some((params, fixed)) = wanted {
        let (own, secrets): (Vec<_>, Vec<_>) = outline.params.into_iter().partition(|param| param.example.is_some());
        let described = params.iter().map(|param| {
            match own.iter().find(|own| own.name == param.name && !own.description.is_empty()) {
                Some(own) => Supplied { description: own.description.clone(), ..param.clone() },
                None => param.clone(),
            }
        });
        outline = Outline { params: described.chain(secrets).collect(), fixed: fixed.clone(), ..outline };
    }
    build(&outline, source).map(|plan| (outline, plan))
}

fn looked_up(call: &ToolCall, source: &Source, pictures: &Pictures, jpegs: &mut Vec<String>) -> Result<String, String> {
    let number = call.input["step"].as_u64().and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
    let merged = number
        .and_then(|at| source.merged_steps.get(at))
        .ok_or(format!("`step` goes from 1 to {}.", source.merged_steps.len()))?;
    match call.name.as_str() {
        "screenshot" if !jpegs.is_empty() => Err("Ask for one picture at a time.".into()),
        "screenshot" => {
            let state = if call.input["after"] == true { &merged.after } else { &merged.before };
            jpegs.push(picture(pictures, state).ok_or("The recording has no such picture.")?);
            Ok("The picture follows.".into())
        }
        "traffic" => {
            let is_asset = |event: &&Event| {
                event
                    .data
                    .get("resource_type")
                    .is_some_and(|kind| ["image", "stylesheet", "script", "font"].iter().any(|asset| kind == asset))
            };
            let events = merged.traffic.iter().map(|at| &source.events[*at]).filter(|event| !is_asset(event));
            let line = |event: &Event| {
                let body = event.data.get("body").and_then(|body| body["text"].as_str()).unwrap_or_default();
                Value::from(clipped(format!("{} {body}", event.in_words()).trim_end(), MAX_LINE_CHARS)).to_string()
            };
            let lines: Vec<_> = events.take(MAX_LINES).map(line).collect();
            Ok(if lines.is_empty() { "It has no requests or console lines.".into() } else { lines.join("\n") })
        }
        _ => Err("There is no such tool.".into()),
    }
}

fn picture(pictures: &Pictures, state: &PageState) -> Option<String> {
    fs::read(pictures.of(state)?).ok().map(|bytes| BASE64_STANDARD.encode(bytes))
}

/// Describes a step to the model as one line of JSON, so that page text cannot forge another step or the list's end.
fn describe_step(source: &Source, merged: &MergedStep, number: usize) -> Value {
    let target = merged.target();
    let news = |now: &[String], was: &[String]| {
        now.iter().filter(|text| !was.contains(text)).take(4).cloned().collect::<Vec<_>>()
    };
    let choices = target.map(|target| RowChoice::all(target, &merged.before.rows)).unwrap_or_default();
    let mut cells: Vec<_> = choices.iter().map(|choice| choice.cell).collect();
    cells.dedup_by_key(|cell| &cell.text);
    let cell = |cell: &&Cell| json!({ "text": cell.text, "column": cell.slot.column, "in_other_rows": cell.others });
    let cells: Vec<_> = cells.iter().take(MAX_CELLS).map(cell).collect();
    let mut line = json!({
        "step": number,
        "do": merged.action.verb,
        "value": merged.action.value.as_ref().filter(|_| merged.secrets.is_empty()).map(|value| clipped(value, MAX_LINE_CHARS)),
        "secret": !merged.secrets.is_empty(),
        "role": target.map(|target| &target.role),
        "element": target.map(element_name),
        "row": target.and_then(|target| target.item.as_ref().or(target.context.as_ref())),
        "row_cells": cells,
        "adds_to_text": merged.action.edit.is_some(),
        "effect": merged.after.effect,
        "new_messages": merged.after.messages.iter().filter(|it| !merged.before.messages.contains(it)).collect::<Vec<_>>(),
        "agents_reason": merged.reason.as_ref().map(|reason| clipped(reason, MAX_LINE_CHARS)),
        "field_held": merged.before.value.as_ref().map(|value| clipped(value, MAX_LINE_CHARS)),
        "led_to": merged.arrival,
        "new_headings": news(&merged.after.headings, &merged.before.headings),
        "new_alerts": news(&merged.after.alerts, &merged.before.alerts),
        "changes_server": merged.action.once,
        "repeat": source.folded.as_ref().and_then(|folded| folded.repeat_of(number)),
        "reads": merged.read_text.as_ref().map(|text| clipped(text, MAX_LINE_CHARS)),
        "rules_would_drop": !source.numbers.contains(&number),
    });
    let is_blank = |value: &Value| [Value::Null, json!(false), json!(""), json!([])].contains(value);
    if let Some(fields) = line.as_object_mut() {
        fields.retain(|_, value| !is_blank(value));
    }
    line
}

fn tools() -> Vec<Tool> {
    let tool =
        |name: &str, description: &str, schema| Tool { name: name.into(), description: description.into(), schema };
    let of_step = |mut more: Value| {
        more["step"] = json!({ "type": "integer" });
        json!({ "type": "object", "properties": more, "required": ["step"] })
    };
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let outline = settings.into_generator().into_root_schema_for::<Outline>();
    vec![
        tool(
            "screenshot",
            "See the page before a step, or after it",
            of_step(json!({ "after": { "type": "boolean" } })),
        ),
        tool("traffic", "Read a step's requests, responses and console lines", of_step(json!({}))),
        tool("write_plan", "Make the skill", shorten(outline.as_value()).into()),
    ]
}
