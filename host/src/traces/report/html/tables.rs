//! The Network and Console views.

use maud::{Markup, html};

use super::{filters, percent, request};
use crate::{
    base::text::size,
    traces::report::{
        entries::ParsedTrace,
        traffic::{EventContext, Log, Request},
        units::{address, clock, span},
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
            (table("requests", &columns, html! { @for (request, number) in requests.iter().zip(1..) { (request_row(trace, request, number)) } }))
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

fn request_row(trace: &ParsedTrace, request: &Request, number: usize) -> Markup {
    let (exchange, response) = (&request.sent.exchange, request.response.as_ref());
    let (start, length) = (trace.offset(request.context.ts), request.duration_ms());
    let cells = html! {
        td.status { (request.status()) }
        td { (exchange.method) }
        td {
            button.unfold id={ "request-" (number) } type="button" aria-expanded="false" {
                @if exchange.url.is_empty() { (trace.address_in_words(request)) } @else { (address(&exchange.url)) }
            }
            template { tr.opened { td colspan="9" { (request::render(trace, request)) } } }
        }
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

fn log_row(trace: &ParsedTrace, log: &Log) -> Markup {
    let cells = html! {
        td.status.warn[log.level == "warning"] { (log.level) }
        td {
            @if log.stack.is_empty() {
                code { (log.text) }
            } @else {
                code { (log.text.trim().lines().next().unwrap_or_default()) }
                details { summary { "Stack" } (stack(log)) }
            }
        }
        td { @if let Some(at) = &log.location { (address(&at.url)) ":" (at.line) } }
    };
    row(trace, &log.context, &log.level, log.is_error, cells)
}

/// The stack, and the lines of source around its top.
pub fn stack(log: &Log) -> Markup {
    let more = log.text.trim().split_once('\n').map(|(_, rest)| rest).into_iter();
    let frames = log.frames();
    let text = more.chain(frames.as_deref()).collect::<Vec<_>>().join("\n");
    html! {
        @if let Some(excerpt) = &log.excerpt {
            pre.text tabindex="0" {
                @for (line, number) in excerpt.text.lines().zip(u64::from(excerpt.first_line)..) {
                    @let line = format!("{number:4}  {line}\n");
                    @if number == u64::from(excerpt.line) { mark { (line) } } @else { (line) }
                }
            }
        }
        @if !text.is_empty() { pre.text tabindex="0" { (text) } }
    }
}
