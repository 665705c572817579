//! The Network and Console views.

use maud::{Markup, html};
use tabtrace_schema::traffic::{Body, Headers};

use super::{code_fact, fact, filters, percent};
use crate::{
    base::text::size,
    traces::report::{
        entries::ParsedTrace,
        traffic::{EventContext, Log, Request},
        units::{address, clock, spaced, span},
    },
};

pub fn network(trace: &ParsedTrace) -> Markup {
    let requests = &trace.traffic.requests;
    let columns = ["At", "Step", "Status", "Method", "Address", "Type", "Size", "Time", "Waterfall"];
    html! {
        @if requests.is_empty() {
            p.empty { "No request was recorded." }
        } @else {
            (filters("requests", requests.iter().map(|request| request.sent.exchange.resource_type.as_str())))
            (table("requests", &columns, html! { @for request in requests { (request_row(trace, request)) } }))
        }
    }
}

pub fn console(trace: &ParsedTrace) -> Markup {
    let logs = &trace.traffic.logs;
    html! {
        @if logs.is_empty() {
            p.empty { "No console line was recorded." }
        } @else {
            (filters("console lines", logs.iter().map(|log| log.level.as_str())))
            (table("logs", &["At", "Step", "Level", "Message", "Source"], html! { @for log in logs { (log_row(trace, log)) } }))
        }
    }
}

fn table(id: &str, columns: &[&str], rows: Markup) -> Markup {
    html! {
        p.scope hidden { "Only what belongs to one step. " a { "Show all" } }
        div.card.sheet {
            table id=(id) {
                thead { tr { @for column in columns { th scope="col" { (column) } } } }
                tbody { (rows) }
            }
        }
    }
}

fn row(trace: &ParsedTrace, context: &EventContext, kind: &str, is_error: bool, cells: Markup) -> Markup {
    let entry = context.entry.map(|at| &trace.entries[at]);
    html! {
        tr.bad[is_error] data-kind=(kind) data-trouble[is_error] data-entry=[entry.map(|entry| &entry.anchor)] {
            td { time { (clock(trace.offset(context.ts))) } }
            td {
                @if let Some((entry, number)) = entry.and_then(|entry| Some((entry, entry.number?))) {
                    a href={ "#" (entry.anchor) } title=(entry.label()) { @if context.step.is_none() { "after " } (number) }
                }
            }
            (cells)
        }
    }
}

fn request_row(trace: &ParsedTrace, request: &Request) -> Markup {
    let (exchange, response) = (&request.sent.exchange, request.response.as_ref());
    let (start, length) = (trace.offset(request.context.ts), request.duration_ms());
    let cells = html! {
        td.status { (request.status()) }
        td { (exchange.method) }
        td { details { summary { (address(&exchange.url)) } template { (exchanged(request)) } } }
        td { (exchange.resource_type) }
        td { @if let Some(response) = response { @if response.from_cache { "cache" } @else { (size(response.size)) } } }
        td { @if let Some(ms) = length { (span(ms)) } }
        td {
            svg height="10" aria-hidden="true" {
                line x1=(percent(start, trace.duration_ms)) y1="5" y2="5"
                    x2=(percent(start.saturating_add(length.unwrap_or(0)), trace.duration_ms)) {}
            }
        }
    };
    row(trace, &request.context, &exchange.resource_type, request.is_error, cells)
}

fn exchanged(request: &Request) -> Markup {
    let headers = |headers: &Headers| {
        headers.iter().map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join("\n")
    };
    let body = |body: &Option<Body>| match body {
        Some(Body { omitted: Some(why), .. }) => format!("Not recorded: {}", spaced(why)),
        Some(body) => body.text.clone(),
        None => String::new(),
    };
    html! {
        dl {
            (code_fact("Address", &request.sent.exchange.url))
            @if let Some(failure) = &request.failure { (code_fact("Error", &failure.error)) }
            (code_fact("Request headers", headers(&request.sent.headers)))
            (code_fact("Request body", body(&request.sent.body)))
            @if let Some(response) = &request.response {
                (fact("Response", format!("{} {} {}", response.protocol, response.status, response.status_text)))
                (code_fact("Response headers", headers(&response.headers)))
                (code_fact("Response body", body(&response.body)))
                @if let Some(time) = &response.timing {
                    (fact("Timing, in ms", format!(
                        "blocked {}, DNS {}, connect {}, send {}, wait {}, receive {}",
                        time.blocked, time.dns, time.connect, time.send, time.wait, time.receive
                    )))
                }
            }
        }
    }
}

fn log_row(trace: &ParsedTrace, log: &Log) -> Markup {
    let cells = html! {
        td.status.warn[log.level == "warning"] { (log.level) }
        td {
            code { (log.text) }
            @if !log.stack.is_empty() { details { summary { "Stack" } pre { (log.stack) } } }
        }
        td { @if let Some(at) = &log.location { (address(&at.url)) ":" (at.line) } }
    };
    row(trace, &log.context, &log.level, log.is_error, cells)
}
