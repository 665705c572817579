//! The views of the network and of the console.

use maud::{Markup, html};
use tabtrace_schema::traffic::{Body, Headers};

use super::{code_fact, fact, filters, percent};
use crate::{
    base::text::size,
    traces::report::{
        entries::Story,
        traffic::{Log, Origin, Request},
        units::{address, clock, spaced, span},
    },
};

pub fn network(story: &Story) -> Markup {
    let requests = &story.traffic.requests;
    let columns = ["At", "Step", "Status", "Method", "Address", "Type", "Size", "Time", "Waterfall"];
    html! {
        @if requests.is_empty() {
            p.empty { "No request was recorded." }
        } @else {
            (filters("requests", requests.iter().map(|request| request.sent.exchange.resource_type.as_str())))
            (table("requests", &columns, html! { @for request in requests { (request_row(story, request)) } }))
        }
    }
}

pub fn console(story: &Story) -> Markup {
    let logs = &story.traffic.logs;
    html! {
        @if logs.is_empty() {
            p.empty { "No console line was recorded." }
        } @else {
            (filters("console lines", logs.iter().map(|log| log.level.as_str())))
            (table("logs", &["At", "Step", "Level", "Message", "Source"], html! { @for log in logs { (log_row(story, log)) } }))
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

fn row(story: &Story, origin: &Origin, kind: &str, is_error: bool, cells: Markup) -> Markup {
    let entry = origin.entry.map(|at| &story.entries[at]);
    html! {
        tr.bad[is_error] data-kind=(kind) data-trouble[is_error] data-entry=[entry.map(|entry| &entry.anchor)] {
            td { time { (clock(story.offset(origin.ts))) } }
            td {
                @if let Some((entry, number)) = entry.and_then(|entry| Some((entry, entry.number?))) {
                    a href={ "#" (entry.anchor) } title=(entry.label()) { @if origin.step.is_none() { "after " } (number) }
                }
            }
            (cells)
        }
    }
}

fn request_row(story: &Story, request: &Request) -> Markup {
    let (exchange, response) = (&request.sent.exchange, request.response.as_ref());
    let (start, length) = (story.offset(request.origin.ts), request.duration_ms());
    let cells = html! {
        td.status { (request.status()) }
        td { (exchange.method) }
        td { details { summary { (address(&exchange.url)) } template { (exchanged(request)) } } }
        td { (exchange.resource_type) }
        td { @if let Some(response) = response { @if response.from_cache { "cache" } @else { (size(response.size)) } } }
        td { @if let Some(ms) = length { (span(ms)) } }
        td {
            svg height="10" aria-hidden="true" {
                line x1=(percent(start, story.duration_ms)) y1="5" y2="5"
                    x2=(percent(start.saturating_add(length.unwrap_or(0)), story.duration_ms)) {}
            }
        }
    };
    row(story, &request.origin, &exchange.resource_type, request.is_error, cells)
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

fn log_row(story: &Story, log: &Log) -> Markup {
    let cells = html! {
        td.status.warn[log.level == "warning"] { (log.level) }
        td {
            code { (log.text) }
            @if !log.stack.is_empty() { details { summary { "Stack" } pre { (log.stack) } } }
        }
        td { @if let Some(at) = &log.location { (address(&at.url)) ":" (at.line) } }
    };
    row(story, &log.origin, &log.level, log.is_error, cells)
}
