//! The spans under a recording's root: model calls, tool calls, steps, the page's errors, and what else happened.

use opentelemetry_proto::tonic::trace::v1::Span;
use serde_json::{Value, json};
use tabtrace_schema::{
    Event, PageState, Payload, Timestamp,
    payload::CommandNote,
    run::{AgentAction, LlmCall},
    traffic::Exchange,
};

use super::{
    overview::Overview,
    span::{Builder, Trace, message, provider},
};
use crate::traces::export::{
    events::{field, is_step},
    stacks,
};

/// A page in a loop can throw thousands of errors, and backends charge by the span. The root counts them all.
const MAX_ERROR_SPANS: u32 = 100;
/// The conventions' `error.type` for an error that has no code.
const NO_CODE: &str = "_OTHER";
const METHODS: [&str; 9] = ["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"];

#[derive(Default)]
pub struct Children {
    error_spans: u32,
}

impl Children {
    pub fn span(&mut self, trace: &Trace, overview: &Overview, event: &Event) -> Option<Span> {
        let cause = event.step.as_deref().filter(|step| overview.steps.contains(*step));
        if is_step(event) {
            return Some(step(trace, event, overview.tool_calls.get(&event.id).map(String::as_str)).finish());
        }
        let span = match event.payload()? {
            Payload::LlmCall(call) => chat(trace, event, &call),
            Payload::AgentAction(action) => tool_call(trace, event, &action),
            payload if event.is_error() && self.error_spans < MAX_ERROR_SPANS => {
                self.error_spans += 1;
                error(trace, event, &payload).child_of(cause)
            }
            Payload::Nav(nav) => {
                let span = moment(trace, event).child_of(cause).content("url.full", &nav.to);
                match &nav.error {
                    Some(error) => span.failed(network_code(error), error),
                    None => span,
                }
            }
            Payload::Dialog(_)
            | Payload::Download(_)
            | Payload::Question(_)
            | Payload::AntibotDetected(_)
            | Payload::Label(_)
            | Payload::Copy(_)
            | Payload::Table(_)
            | Payload::Gap(_) => moment(trace, event).child_of(cause),
            _ => return None,
        };
        Some(span.finish())
    }
}

fn later(ts: Timestamp, milliseconds: u64) -> Timestamp {
    Timestamp(ts.0.saturating_add_unsigned(milliseconds))
}

fn earlier(ts: Timestamp, milliseconds: u64) -> Timestamp {
    Timestamp(ts.0.saturating_sub_unsigned(milliseconds))
}

fn moment<'a>(trace: &'a Trace, event: &Event) -> Builder<'a> {
    let span = trace.span(Some(&event.id), &event.kind, event.ts, event.ts);
    span.content("tabtrace.description", &event.in_words_with_whole_addresses())
}

fn chat<'a>(trace: &'a Trace, event: &Event, call: &LlmCall) -> Builder<'a> {
    let stop_reason = call.stop_reason.as_deref();
    let reply = trace.content(&call.text).map(|text| message("assistant", &text, stop_reason.or(Some("stop"))));
    let span = trace
        .span(Some(&event.id), &format!("chat {}", call.model), event.ts, later(event.ts, call.duration_ms))
        .client()
        .with("gen_ai.operation.name", "chat")
        .with("gen_ai.conversation.id", trace.session_id.as_str())
        .with("gen_ai.provider.name", provider(&call.model))
        .with("gen_ai.request.model", call.model.as_str())
        .with("gen_ai.response.finish_reasons", stop_reason.map(|reason| vec![reason]))
        // The conventions count cached tokens among the input tokens.
        .with("gen_ai.usage.input_tokens", call.tokens.prompt())
        .with("gen_ai.usage.output_tokens", call.tokens.output)
        .with("gen_ai.usage.cache_read.input_tokens", call.tokens.cache_read)
        .with("gen_ai.usage.cache_creation.input_tokens", call.tokens.cache_write)
        .with("gen_ai.usage.cost", call.cost_usd)
        .with("gen_ai.output.messages", reply)
        .with("tabtrace.attempts", call.attempts)
        .content("tabtrace.page.url", call.url.as_deref().unwrap_or_default());
    match &call.error {
        Some(error) => span.failed(NO_CODE, error),
        None => span,
    }
}

fn execute_tool<'a>(trace: &'a Trace, event: &Event, name: &str, [start, end]: [Timestamp; 2]) -> Builder<'a> {
    trace
        .span(Some(&event.id), &format!("execute_tool {name}"), start, end)
        .with("gen_ai.operation.name", "execute_tool")
        .with("gen_ai.tool.name", name)
        .with("gen_ai.tool.call.id", event.id.as_str())
}

fn tool_call<'a>(trace: &'a Trace, event: &Event, action: &AgentAction) -> Builder<'a> {
    let span = execute_tool(trace, event, &action.name, [earlier(event.ts, action.duration_ms), event.ts])
        .content("gen_ai.tool.call.arguments", &json!(action.arguments).to_string())
        .content("gen_ai.tool.call.result", &action.result)
        .content("tabtrace.thought", &action.thought);
    if action.ok { span } else { span.failed(NO_CODE, &action.result) }
}

/// A step is a tool call itself, unless it is the work of a model's `tool_call`.
fn step<'a>(trace: &'a Trace, event: &Event, tool_call: Option<&str>) -> Builder<'a> {
    let (command, words) = (field::<CommandNote>(event, "command"), event.in_words_with_whole_addresses());
    let name = command.as_ref().filter(|_| event.kind == "command").map_or(&event.kind, |command| &command.name);
    let [before, after] = ["before", "after"].map(|state| field::<PageState>(event, state));
    let settled = after.and_then(|page| page.screenshot).map_or(event.ts, |screenshot| screenshot.ts);
    let end = command.as_ref().map_or(settled, |command| later(event.ts, command.duration_ms));
    let span = match tool_call {
        Some(_) => trace.span(Some(&event.id), name, event.ts, end).child_of(tool_call),
        None => execute_tool(trace, event, name, [event.ts, end]).content("gen_ai.tool.call.result", &words),
    };
    let selector = event.data.get("target").and_then(|target| target["selector"].as_str());
    let span = span
        .with("tabtrace.actor", json!(event.actor))
        .with("tabtrace.tab", event.tab)
        .content("tabtrace.description", &words)
        .content("tabtrace.selector", selector.unwrap_or_default())
        .content("tabtrace.page.url", before.as_ref().map_or("", |page| &page.url));
    match command.as_ref().filter(|command| command.outcome != "ok") {
        Some(command) => span.failed(&command.outcome, command.error.as_deref().unwrap_or_default()),
        None => span,
    }
}

fn error<'a>(trace: &'a Trace, event: &Event, payload: &Payload) -> Builder<'a> {
    let words = event.in_words_with_whole_addresses();
    match payload {
        Payload::NetworkResponse(response) => request(trace, event, &response.exchange, response.duration_ms)
            .with("http.response.status_code", response.status)
            .failed(&if response.status < 400 { "error_in_body".into() } else { response.status.to_string() }, &words),
        Payload::NetworkFailed(failure) => {
            request(trace, event, &failure.exchange, failure.duration_ms).failed(network_code(&failure.error), &words)
        }
        Payload::PageError(error) => {
            let content = |text: &str| Value::from(trace.content(text));
            // A page can give an error any name, so that is content too.
            let name = stacks::error_type(&error.message).and_then(|(name, _)| trace.content(name));
            let attributes = [
                ("exception.type", name.as_deref().unwrap_or("Error").into()),
                ("exception.message", content(&error.message)),
                ("exception.stacktrace", content(&stacks::of_page_error(error))),
            ];
            moment(trace, event).event("exception", event.ts, attributes).failed(&event.kind, &error.message)
        }
        Payload::Console(line) => {
            moment(trace, event).failed("console_error", &stacks::with_stack(&line.text, "", line.resolved.as_ref()))
        }
        _ => moment(trace, event).failed(&event.kind, &words),
    }
}

fn request<'a>(trace: &'a Trace, event: &Event, exchange: &Exchange, duration_ms: u64) -> Builder<'a> {
    let method = METHODS.into_iter().find(|method| *method == exchange.method);
    trace
        .span(Some(&event.id), method.unwrap_or("HTTP"), earlier(event.ts, duration_ms), event.ts)
        .client()
        .with("http.request.method", method.unwrap_or(NO_CODE))
        .content("url.full", &exchange.url)
}

/// The browser's code alone, without the reason that may follow it.
fn network_code(error: &str) -> &str {
    error.split(' ').next().filter(|code| code.starts_with("net::")).unwrap_or(NO_CODE)
}
