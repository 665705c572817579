//! An opened request: the response first, then what was sent, and the messages of a connection.

use maud::{Markup, html};
use tabtrace_schema::traffic::Headers;

use super::{code_fact, copy_button};
use crate::{
    base::text::count,
    traces::report::{
        bodies::ShownBody, body_text::is_html, curl, entries::ParsedTrace, traffic::Request, units::clock,
    },
};

pub fn render(trace: &ParsedTrace, request: &Request) -> Markup {
    let exchange = &request.sent.exchange;
    html! {
        div.request-line {
            code { b { (exchange.method) } " " (exchange.url) }
            @if let Some(command) = curl::command(&request.sent) { (copy_button("Copy as curl", &command)) }
        }
        @if request.response.is_some() || request.failure.is_some() { (response(request)) }
        @if !request.messages.is_empty() { (messages(trace, request)) }
        @if request.sent.body.is_some() || !request.sent.headers.is_empty() {
            section {
                h3 { "Request" }
                @if let Some(sent) = ShownBody::sent(request) { (body(&sent)) }
                (headers(&request.sent.headers))
            }
        }
    }
}

fn response(request: &Request) -> Markup {
    html! {
        section {
            h3 {
                "Response"
                @if let Some(response) = &request.response {
                    span { (response.status) " " (response.status_text) }
                    span.quiet { (response.protocol) }
                }
            }
            @if let Some(failure) = &request.failure { p { code { (failure.error) } } }
            @if let Some(received) = ShownBody::received(request) {
                @if is_html(&received.text) {
                    (body(&received.clone().readable()))
                    details { summary { "The page's source" } pre { (received.text) } }
                } @else {
                    (body(&received))
                }
            }
            @if let Some(response) = &request.response {
                (headers(&response.headers))
                @if let Some(time) = &response.timing {
                    p.quiet {
                        "Milliseconds: blocked " (time.blocked) ", DNS " (time.dns) ", connect " (time.connect)
                        ", send " (time.send) ", wait " (time.wait) ", receive " (time.receive)
                    }
                }
            }
        }
    }
}

fn messages(trace: &ParsedTrace, request: &Request) -> Markup {
    html! {
        section {
            h3 { (count(request.messages.len() as u64, "message")) }
            ol.messages {
                @for message in &request.messages {
                    li.bad[message.content.reports_error] {
                        time { (clock(trace.offset(message.context.ts))) }
                        b { @if message.content.is_sent { "Sent" } @else { "Received" } " " (message.content.event) }
                        div { (body(&ShownBody::of(&message.content.body))) }
                    }
                }
            }
        }
    }
}

pub fn body(body: &ShownBody) -> Markup {
    html! {
        @if !body.text.is_empty() { pre.text tabindex="0" { (body.text) } }
        @if !body.note.is_empty() { p.note { (body.note) } }
    }
}

fn headers(headers: &Headers) -> Markup {
    html! { @if !headers.is_empty() { dl.headers { @for (name, value) in headers { (code_fact(name, value)) } } } }
}
