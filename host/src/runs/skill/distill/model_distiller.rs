//! The distiller that uses a model. The model reads the merged steps, may ask for screenshots and traffic, and writes
//! outlines until one is valid.

use std::{
    fs,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use tabtrace_schema::{Event, PageState, run::BudgetUsed};

use super::{Source, build::build, merged_steps::MergedStep, outline::Outline, prune};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        text::clipped,
        tool_schema::shorten,
    },
    runs::{
        agent::Limits,
        model::{Conversation, ConversationTurn, Model, Stop, Tool, ToolCall, ToolResult},
        skill::plan::{SkillPlan, element_name},
    },
};

const MAX_TURNS: u32 = 16;
const MAX_LINES: usize = 60;
const MAX_LINE_CHARS: usize = 600;

pub async fn distill(
    model: &Model,
    limits: &Limits,
    source: &Source<'_>,
    used: &mut BudgetUsed,
) -> Result<(Outline, SkillPlan)> {
    let needed = prune::needed(&source.merged_steps);
    let lines = source
        .merged_steps
        .iter()
        .enumerate()
        .map(|(at, merged)| describe_step(merged, at + 1, needed.contains(&at)).to_string());
    let text = format!(
        "The person's title: {}\n\n<steps>\n{}\n</steps>",
        Value::from(&*source.task),
        lines.collect::<Vec<_>>().join("\n")
    );
    let last = source.merged_steps.last().and_then(|merged| picture(source, &merged.after));
    let text = if last.is_some() { text + "\n\nThe picture shows the page at the end." } else { text };
    let first = ConversationTurn::User { results: Vec::new(), text, jpegs: last.into_iter().collect() };
    let mut conversation =
        Conversation { system: include_str!("prompt.md").into(), tools: tools(), turns: vec![first] };
    let (began, mut trouble) = (Instant::now(), "It wrote no plan.".to_owned());
    let failed = |why: &str| {
        Error::new(ErrorCode::ModelFailed, format!("No skill was made. {why} --no-model makes one by rules."))
    };
    while used.cycles < MAX_TURNS {
        if limits.reached(used, began.elapsed()).is_some() {
            return Err(failed("A budget under [agent] in config.toml has run out."));
        }
        let (request_timeout, time_left) =
            (Duration::from_millis(limits.api_timeout_ms), limits.time_left(began.elapsed()));
        let (reply, call) = model.ask(&conversation, request_timeout, time_left).await;
        used.add(&call);
        used.cycles += 1;
        let reply = reply.map_err(|failure| failed(&failure.message))?;
        match &reply.stop {
            Stop::Whole if !reply.calls.is_empty() || !reply.text.trim().is_empty() => {}
            Stop::Refused(why) => return Err(failed(&format!("The model refused. {why}"))),
            _ => return Err(failed("The model's reply was cut off or malformed.")),
        }
        let (mut results, mut jpegs) = (Vec::new(), Vec::new());
        for call in &reply.calls {
            let answer = match call.name.as_str() {
                "write_plan" => match planned(call, source) {
                    Ok(made) => return Ok(made),
                    Err(faults) => {
                        trouble = format!("Its last plan had this fault: {}", clipped(&faults[0], MAX_LINE_CHARS));
                        Err(format!("The plan does not fit the recording.\n{}", faults.join("\n")))
                    }
                },
                _ => looked_up(call, source, &mut jpegs),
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
    Err(failed(&format!("The model was not done after {MAX_TURNS} turns. {trouble}")))
}

fn planned(call: &ToolCall, source: &Source) -> std::result::Result<(Outline, SkillPlan), Vec<String>> {
    let outline: Outline = serde_path_to_error::deserialize(&call.input).map_err(|error| vec![error.to_string()])?;
    build(&outline, &source.merged_steps, &source.expected).map(|plan| (outline, plan))
}

fn looked_up(call: &ToolCall, source: &Source, jpegs: &mut Vec<String>) -> std::result::Result<String, String> {
    let number = call.input["step"].as_u64().and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
    let merged = number
        .and_then(|at| source.merged_steps.get(at))
        .ok_or(format!("`step` goes from 1 to {}.", source.merged_steps.len()))?;
    match call.name.as_str() {
        "screenshot" if !jpegs.is_empty() => Err("Ask for one picture at a time.".into()),
        "screenshot" => {
            let state = if call.input["after"] == true { &merged.after } else { &merged.before };
            jpegs.push(picture(source, state).ok_or("The recording has no such picture.")?);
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

fn picture(source: &Source, state: &PageState) -> Option<String> {
    fs::read(source.picture(state)?).ok().map(|bytes| BASE64_STANDARD.encode(bytes))
}

/// Describes a step to the model as one line of JSON, so that page text cannot forge another step or the list's end.
fn describe_step(merged: &MergedStep, number: usize, is_needed: bool) -> Value {
    let target = merged.target();
    let news = |now: &[String], was: &[String]| {
        now.iter().filter(|text| !was.contains(text)).take(4).cloned().collect::<Vec<_>>()
    };
    let mut line = json!({
        "step": number,
        "do": merged.action.verb,
        "value": merged.action.value.as_ref().filter(|_| merged.secrets.is_empty()).map(|value| clipped(value, MAX_LINE_CHARS)),
        "secret": !merged.secrets.is_empty(),
        "role": target.map(|target| &target.role),
        "element": target.map(element_name),
        "row": target.and_then(|target| target.item.as_ref().or(target.context.as_ref())),
        "field_held": merged.before.value,
        "led_to": merged.arrival,
        "new_headings": news(&merged.after.headings, &merged.before.headings),
        "new_alerts": news(&merged.after.alerts, &merged.before.alerts),
        "changes_server": merged.action.once,
        "rules_would_drop": !is_needed,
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
