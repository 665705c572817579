//! The problems of a recording, and one step, as data for a program or a coding agent. The ticket is written from them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    PageState, Target,
    traffic::{Headers, SourceExcerpt},
};

use super::{
    bodies::ShownBody,
    curl,
    effect::Effect,
    entries::{Entry, ParsedTrace},
    problems::{Kind, Occurrence, Severity, Source},
    traffic::{Log, Message, Request},
};

/// The most requests, messages and console lines of one step, of each. Errors are listed first.
const MAX_LISTED: usize = 100;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProblemDetails {
    pub kind: Kind,
    pub severity: Severity,
    /// The problem in one line, such as `POST /order answered 500`.
    pub words: String,
    /// The server's reason, or the place in the code.
    pub detail: Option<String>,
    /// How often it occurred. The other fields describe one of those times.
    pub count: usize,
    /// The number of the step that caused it, or else of the last step before it.
    pub step: Option<usize>,
    /// False if it merely came after that step.
    pub is_caused_by_step: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<RequestDetails>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<MessageDetails>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub console: Option<ConsoleDetails>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RequestDetails {
    pub method: String,
    pub url: String,
    pub resource_type: String,
    pub status: Option<u16>,
    /// How it ended, such as `answered 500` or `failed with net::ERR_CONNECTION_REFUSED`.
    pub outcome: String,
    pub is_error: bool,
    pub duration_ms: Option<u64>,
    pub request_headers: Headers,
    pub request_body: Option<ShownBody>,
    pub response_headers: Headers,
    pub response_body: Option<ShownBody>,
    /// A command that sends it again, with a placeholder such as `YOUR_COOKIE` for each secret.
    pub curl: Option<String>,
}

/// A message of a WebSocket or an event stream.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MessageDetails {
    pub url: String,
    /// The page sent it. Otherwise it received it.
    pub is_sent: bool,
    pub is_error: bool,
    pub body: ShownBody,
    /// For an error, the last message that the page sent before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_before: Option<ShownBody>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConsoleDetails {
    /// The console's level, or `exception`.
    pub level: String,
    pub text: String,
    /// A line for each frame, in terms of the page's sources if it has source maps.
    pub stack: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceExcerpt>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepDetails {
    pub number: usize,
    pub words: String,
    /// Why the step did not run, if it did not.
    pub failure: Option<String>,
    pub effect: Option<Effect>,
    pub target: Option<Target>,
    pub before: Option<PageState>,
    pub after: Option<PageState>,
    /// Without their requests, messages and console lines, which are listed below.
    pub problems: Vec<ProblemDetails>,
    pub requests: Vec<RequestDetails>,
    pub messages: Vec<MessageDetails>,
    pub console: Vec<ConsoleDetails>,
    /// How many requests, messages and console lines are not listed for lack of room.
    pub left_out: usize,
}

impl ProblemDetails {
    /// The worst comes first.
    pub fn all(trace: &ParsedTrace) -> impl Iterator<Item = Self> {
        trace.problems.all.iter().map(|problem| {
            let mut details = Self::summary(trace, problem.main(), problem.occurrences.len());
            let traffic = &trace.traffic;
            match problem.main().source {
                Source::Request(place) => details.request = Some(RequestDetails::of(&traffic.requests[place])),
                Source::Message { request, message } => {
                    details.message = Some(MessageDetails::last_of(&traffic.requests[request].messages[..=message]));
                }
                Source::Log(place) => details.console = Some(ConsoleDetails::of(&traffic.logs[place])),
                Source::Entry => {}
            }
            details
        })
    }

    fn summary(trace: &ParsedTrace, occurrence: &Occurrence, count: usize) -> Self {
        let entry = occurrence.entry.map(|at| &trace.entries[at]);
        Self {
            kind: occurrence.kind,
            severity: occurrence.severity,
            words: occurrence.words.clone(),
            detail: occurrence.detail.clone(),
            count,
            step: entry.and_then(|entry| entry.nearest_step),
            is_caused_by_step: occurrence.is_caused && entry.is_some_and(|entry| entry.number.is_some()),
            request: None,
            message: None,
            console: None,
        }
    }
}

impl RequestDetails {
    fn of(request: &Request) -> Self {
        let (exchange, response) = (&request.sent.exchange, request.response.as_ref());
        Self {
            method: exchange.method.clone(),
            url: exchange.url.clone(),
            resource_type: exchange.resource_type.clone(),
            status: response.map(|response| response.status),
            outcome: request.outcome(),
            is_error: request.has_failed(),
            duration_ms: request.duration_ms(),
            request_headers: request.sent.headers.clone(),
            request_body: ShownBody::sent(request),
            response_headers: response.map(|response| response.headers.clone()).unwrap_or_default(),
            response_body: ShownBody::received(request),
            curl: curl::command(&request.sent),
        }
    }
}

impl MessageDetails {
    /// Describes the last of a connection's messages, of which there has to be one.
    fn last_of(messages: &[Message]) -> Self {
        let message = &messages[messages.len() - 1].content;
        let sent = || messages.iter().rfind(|earlier| earlier.content.is_sent);
        Self {
            url: message.url.clone(),
            is_sent: message.is_sent,
            is_error: message.reports_error,
            body: ShownBody::of(&message.body),
            sent_before: message.reports_error.then(sent).flatten().map(|sent| ShownBody::of(&sent.content.body)),
        }
    }
}

impl ConsoleDetails {
    fn of(log: &Log) -> Self {
        let stack = log.frames().unwrap_or_default();
        Self { level: log.level.clone(), text: log.text.clone(), stack, source: log.excerpt.clone() }
    }
}

impl StepDetails {
    /// `None` if there is no step of that number.
    pub fn of(trace: &ParsedTrace, number: usize) -> Option<Self> {
        let step = trace.steps.get(number.checked_sub(1)?)?;
        let entries: Vec<_> = trace.entries_at_step(number).collect();
        let own = || entries.iter().filter(|entry| entry.number.is_some());
        let is_here = |entry: Option<usize>| entry.is_some_and(|at| trace.entries[at].nearest_step == Some(number));
        let mut left_out = 0;

        let requests = entries.iter().flat_map(|entry| trace.requests_of(entry));
        let requests = most_telling(requests, |request| (request.is_error, request.is_page_or_data()), &mut left_out);
        let messages = trace.traffic.requests.iter().flat_map(|request| {
            let places = (0..request.messages.len()).filter(|&place| is_here(request.messages[place].context.entry));
            places.map(|place| &request.messages[..=place])
        });
        let is_error = |messages: &&[Message]| messages.last().is_some_and(|last| last.content.reports_error);
        let messages = most_telling(messages, is_error, &mut left_out);
        let logs = most_telling(entries.iter().flat_map(|it| trace.logs_of(it)), |log| log.is_error, &mut left_out);
        let problems = entries.iter().flat_map(|entry| trace.problems.at(entry.index));
        let problems = most_telling(problems, |(problem, _)| problem.severity, &mut 0);

        let is_amiss = |entry: &&&Entry| matches!(entry.effect, Some(Effect::Missed(_) | Effect::Error(_)));
        let deciding = own().find(is_amiss).or_else(|| own().rfind(|entry| entry.effect.is_some()));
        Some(Self {
            number,
            words: step.words.clone(),
            failure: own().find_map(|entry| entry.failure()),
            effect: deciding.and_then(|entry| entry.effect.clone()),
            target: own().find_map(|entry| entry.target.clone()),
            before: own().find_map(|entry| entry.before.clone()),
            after: own().rev().find_map(|entry| entry.after.clone()),
            problems: problems.into_iter().map(|(it, count)| ProblemDetails::summary(trace, it, count)).collect(),
            requests: requests.into_iter().map(RequestDetails::of).collect(),
            messages: messages.into_iter().map(MessageDetails::last_of).collect(),
            console: logs.into_iter().map(ConsoleDetails::of).collect(),
            left_out,
        })
    }
}

/// The items of the highest `rank`, and within a rank the earliest. Adds the number of the others to `left_out`.
fn most_telling<T, R: Ord>(items: impl Iterator<Item = T>, rank: impl Fn(&T) -> R, left_out: &mut usize) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_by_key(|item| std::cmp::Reverse(rank(item)));
    *left_out += items.len().saturating_sub(MAX_LISTED);
    items.truncate(MAX_LISTED);
    items
}
