//! The ticket's account of what happened: the worst problems in full, and the others in a line each.

use super::text::{block, code, prose};
use crate::{
    base::text::count,
    traces::{
        export::stacks::numbered,
        report::{
            bodies::ShownBody,
            body_text::is_json,
            details::{ConsoleDetails, MessageDetails, ProblemDetails, RequestDetails},
            entries::ParsedTrace,
            problems::{Kind, Severity},
            traffic::Request,
        },
    },
};

const IN_FULL: usize = 4;
const LISTED: usize = 12;
const BODY_CHARS: usize = 2500;
const FRAMES: usize = 12;
/// The most other requests and console lines of the worst step.
const CONTEXT_LINES: usize = 8;
const CONTEXT_BODIES: usize = 2;
const NOT_KEPT: &str = " (body not kept)";
const HOW_TO_KEEP: &str = "A recording with “All response bodies” switched on would have those bodies.";
/// The response headers by which a request is found in a server's logs, or that explain a refusal.
#[rustfmt::skip]
const TELLING_HEADERS: &[&str] = &[
    "x-request-id", "x-correlation-id", "x-trace-id", "x-amzn-requestid", "request-id", "cf-ray", "retry-after", "allow",
    "www-authenticate",
];

/// The list of problems, and then a section for each of the worst.
pub fn render(trace: &ParsedTrace) -> Vec<String> {
    let problems: Vec<_> = ProblemDetails::all(trace).take(LISTED).collect();
    let mut list: Vec<_> = problems.iter().map(|problem| format!("- {}", line(problem))).collect();
    let serious = problems.partition_point(|problem| problem.severity >= Severity::Major);
    if (1..list.len()).contains(&serious) {
        list.insert(serious, "\nLesser problems, which may be unrelated:\n".into());
    }
    let unlisted = trace.problems.all.len() - problems.len();
    list.extend((unlisted > 0).then(|| format!("- And {}.", count(unlisted as u64, "lesser problem"))));
    let mut blocks = vec![list.join("\n")];
    let Some(worst) = problems.first().filter(|worst| worst.severity > Severity::Minor) else { return blocks };
    let in_full = problems.iter().filter(|it| it.severity >= worst.severity.min(Severity::Major));
    let in_full = in_full.map(|problem| (problem, evidence(problem)));
    for (problem, evidence) in in_full.filter(|(_, evidence)| !evidence.is_empty()).take(IN_FULL) {
        blocks.push(format!("### {}", prose(&problem.words)));
        blocks.extend(evidence);
    }
    blocks.extend(worst.step.into_iter().flat_map(|step| context(trace, step)));
    blocks
}

pub fn line(problem: &ProblemDetails) -> String {
    let place = match (problem.step, problem.is_caused_by_step) {
        (Some(step), true) => format!(" in step {step}"),
        (Some(step), false) => format!(" after step {step}"),
        (None, _) => String::new(),
    };
    let times = if problem.count > 1 { format!(" ({} times in all)", problem.count) } else { String::new() };
    let words = match (&problem.detail, problem.kind) {
        (Some(frame), Kind::Exception | Kind::ConsoleError) => format!("{}, {}", prose(&problem.words), code(frame)),
        (Some(reason), _) => format!("{}: {}", prose(&problem.words), prose(&format!("“{reason}”"))),
        (None, _) => prose(&problem.words),
    };
    format!("**{}**{place}{times}: {words}", problem.kind.name())
}

pub fn evidence(problem: &ProblemDetails) -> Vec<String> {
    let (requests, messages) = (problem.request.iter().flat_map(request), problem.message.iter().flat_map(message));
    requests.chain(messages).chain(problem.console.iter().flat_map(console)).collect()
}

pub fn request(request: &RequestDetails) -> Vec<String> {
    let headers = request.response_headers.iter().filter(|(name, _)| TELLING_HEADERS.contains(&name.as_str()));
    let headers: String = headers.map(|(name, value)| format!(", {}", code(&format!("{name}: {value}")))).collect();
    let mut blocks =
        vec![format!("{} {}{headers}.", code(&format!("{} {}", request.method, request.url)), prose(&request.outcome))];
    let sent = match request.request_headers.get("content-type") {
        Some(kind) => format!("Request body ({})", code(kind.split(';').next().unwrap_or_default())),
        None => "Request body".into(),
    };
    blocks.extend(body(&sent, request.request_body.as_ref()));
    blocks.extend(body("Response body", request.response_body.as_ref()));
    blocks
}

pub fn message(message: &MessageDetails) -> Vec<String> {
    let name = if message.is_sent { "The page sent" } else { "The server sent" };
    [body("The page had sent", message.sent_before.as_ref()), body(name, Some(&message.body))].concat()
}

pub fn console(log: &ConsoleDetails) -> Vec<String> {
    let mut lines = vec![log.text.clone()];
    lines.extend(log.stack.lines().take(FRAMES).map(|frame| format!("    {frame}")));
    let more = log.stack.lines().skip(FRAMES).count() as u64;
    lines.extend((more > 0).then(|| format!("    … {}", count(more, "more frame"))));
    [lines.join("\n")].into_iter().chain(log.source.iter().map(numbered)).map(|text| block("text", &text)).collect()
}

fn body(name: &str, body: Option<&ShownBody>) -> Vec<String> {
    let Some(body) = body else { return Vec::new() };
    let language = if is_json(&body.text) { "json" } else { "text" };
    let ShownBody { text, note } = body.clone().readable().shortened(BODY_CHARS, "The recording has more.");
    let label = format!("{name}: {}", prose(&note)).trim_end().to_owned();
    [label].into_iter().chain((!text.is_empty()).then(|| block(language, &text))).collect()
}

/// What else the step sent and logged. The data that a script choked on often came from one of these requests.
fn context(trace: &ParsedTrace, step: usize) -> Vec<String> {
    let requests = trace.entries_at_step(step).flat_map(|entry| trace.requests_of(entry));
    let requests: Vec<_> = requests.filter(|it| it.is_page_or_data() && !it.is_error).collect();
    let words = |request: &Request| format!("{} {}", trace.request_in_words(request), request.outcome());
    let (mut lines, mut bodies, mut would_switch_help) = (Vec::new(), Vec::new(), false);
    for (request, repeats) in folded(requests.into_iter(), |request| words(request)) {
        let is_data = request.sent.exchange.resource_type != "document";
        let received = ShownBody::received(request).filter(|_| is_data);
        let kept = request.response_body();
        let is_missing = received.is_some() && kept.is_none_or(|body| body.text.is_empty() && body.omitted.is_some());
        // A body that was asked for and is still missing has a cause that the switch does not remove.
        would_switch_help |= is_missing && kept.is_none();
        let remark = if is_missing { NOT_KEPT } else { "" };
        lines.push(format!("- {}{}{remark}", prose(&words(request)), times(repeats)));
        let name = format!("Response body of {}", prose(&trace.request_in_words(request)));
        bodies.extend(received.filter(|body| !body.text.is_empty()).map(|received| body(&name, Some(&received))));
    }
    let logs = trace.entries_at_step(step).flat_map(|entry| trace.logs_of(entry)).filter(|log| !log.is_error);
    for (log, repeats) in folded(logs, |log| log.text.clone()) {
        lines.push(format!("- Console {}: {}{}", prose(&log.level), code(&log.text), times(repeats)));
    }
    if lines.is_empty() {
        return lines;
    }
    let hint = would_switch_help.then(|| HOW_TO_KEEP.into());
    let bodies = hint.into_iter().chain(bodies.into_iter().take(CONTEXT_BODIES).flatten());
    [format!("### Also in step {step}"), lines.join("\n")].into_iter().chain(bodies).collect()
}

/// The first [`CONTEXT_LINES`] items that differ in their `key`, each with the number of its like.
fn folded<T>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> String) -> impl Iterator<Item = (T, usize)> {
    let mut kept: Vec<(String, T, usize)> = Vec::new();
    for item in items {
        let key = key(&item);
        match kept.iter().position(|(earlier, ..)| *earlier == key) {
            Some(place) => kept[place].2 += 1,
            None if kept.len() < CONTEXT_LINES => kept.push((key, item, 1)),
            None => {}
        }
    }
    kept.into_iter().map(|(_, item, repeats)| (item, repeats))
}

fn times(repeats: usize) -> String {
    if repeats > 1 { format!(", {repeats} times") } else { String::new() }
}
