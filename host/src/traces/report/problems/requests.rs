//! Judges failed requests, and messages that report an error.

use tabtrace_wasm::view::words_of;

use super::{Kind, Occurrence, Severity, Source};
use crate::{
    base::text::clipped,
    traces::{
        plan::{SentRequest, site_of},
        report::{body_text::reason_in, entries::ParsedTrace, traffic::Request},
    },
};

const REASON_CHARS: usize = 200;
/// A beacon with one of these in its address is surely not what the person meant to send.
const TRACKING_WORDS: &[&str] = &["analytics", "beacon", "metrics", "rum", "stats", "telemetry", "tracking"];
/// A page may load a picture or a font with `fetch` too.
#[rustfmt::skip]
const DECORATION_ENDINGS: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "ico", "woff", "woff2", "ttf", "otf", "mp3", "mp4", "webm", "map",
];

pub fn find(trace: &ParsedTrace) -> impl Iterator<Item = Occurrence> {
    trace.traffic.requests.iter().enumerate().flat_map(move |(place, request)| {
        request.has_failed().then(|| of_request(trace, place, request)).into_iter().chain(of_messages(trace, place))
    })
}

fn of_request(trace: &ParsedTrace, place: usize, request: &Request) -> Occurrence {
    let page = trace.page_of(&request.context).unwrap_or(&request.sent.exchange.url);
    let (kind, severity) = judge(request, page);
    let words = format!("{} {}", trace.request_in_words(request), request.outcome());
    let reason = request.response_body().filter(|_| severity > Severity::Minor).and_then(|body| reason_in(&body.text));
    Occurrence {
        detail: reason.map(|reason| clipped(&reason, REASON_CHARS)),
        is_crash: severity == Severity::Critical && !is_refused(request),
        ..Occurrence::new(kind, severity, words, Source::Request(place), &request.context)
    }
}

fn is_refused(request: &Request) -> bool {
    request.response.as_ref().is_some_and(|response| (400..500).contains(&response.status))
}

fn is_tracking(url: &str) -> bool {
    words_of(url.split('?').next().unwrap_or_default()).iter().any(|word| TRACKING_WORDS.contains(&word.as_str()))
}

fn judge(request: &Request, page: &str) -> (Kind, Severity) {
    let exchange = &request.sent.exchange;
    let sent = SentRequest {
        method: exchange.method.clone(),
        url: exchange.url.clone(),
        body: request.sent.body.as_ref().map(|body| body.text.clone()).unwrap_or_default(),
        is_document: exchange.resource_type == "document",
        ..SentRequest::default()
    };
    let ending = exchange.url.split(['?', '#']).next().and_then(|path| path.rsplit('.').next()).unwrap_or_default();
    let is_decoration = exchange.method == "GET" && DECORATION_ENDINGS.contains(&ending.to_lowercase().as_str());
    let is_own = site_of(&exchange.url) == site_of(page);
    let is_caused = request.context.step.is_some();
    let is_blocked = request.failure.as_ref().is_some_and(|failure| failure.error.contains("BLOCKED_BY_CLIENT"));
    match exchange.resource_type.as_str() {
        "script" if is_own => (Kind::MissingFile, Severity::Major),
        "stylesheet" if is_own => (Kind::MissingFile, Severity::Moderate),
        "ping" | "cspviolationreport" => (Kind::FailedRequest, Severity::Minor),
        "websocket" | "eventsource" | "preflight" => (Kind::FailedRequest, Severity::Moderate),
        _ if !request.is_page_or_data() || (is_decoration && !sent.is_document) => (Kind::MissingFile, Severity::Minor),
        _ if sent.is_beacon() && is_tracking(&exchange.url) && !sent.is_document => {
            (Kind::FailedRequest, Severity::Minor)
        }
        _ if !is_own && (is_blocked || sent.is_beacon() || !is_caused) && !sent.is_document => {
            (Kind::FailedRequest, Severity::Minor)
        }
        // An app's own `/events` may be a calendar's, so it counts if a step caused it, though less than a sure write.
        _ if sent.is_beacon() && is_caused => (Kind::FailedWrite, Severity::Major),
        _ if sent.is_beacon() => (Kind::FailedRequest, Severity::Minor),
        // An API often has a site of its own, so the request is judged as if its own site had sent it.
        _ if sent.is_write(&exchange.url, true) => (Kind::FailedWrite, Severity::Critical),
        _ if sent.is_document || !is_refused(request) => (Kind::FailedRequest, Severity::Major),
        _ => (Kind::FailedRequest, Severity::Moderate),
    }
}

fn of_messages(trace: &ParsedTrace, place: usize) -> impl Iterator<Item = Occurrence> {
    let request = &trace.traffic.requests[place];
    let errors = request.messages.iter().enumerate().filter(|(_, message)| message.content.reports_error);
    errors.map(move |(index, message)| {
        let words = format!("{} sent an error", trace.address_in_words(request));
        let source = Source::Message { request: place, message: index };
        Occurrence {
            detail: reason_in(&message.content.body.text).map(|reason| clipped(&reason, REASON_CHARS)),
            ..Occurrence::new(Kind::StreamError, Severity::Major, words, source, &message.context)
        }
    })
}
