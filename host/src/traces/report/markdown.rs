//! The Markdown report, for a ticket or a model. Page text appears only in code spans and blocks, where it cannot
//! become markup or a link.

use super::{
    cause::{Cause, Level, demand},
    effect::Effect::{Missed, Seen},
    entries::{Entry, ParsedTrace, hinders},
    units::{clock, cost, date, span},
};
use crate::base::text::{clipped, count};

const LINE_CHARS: usize = 300;
/// A long recording is cut down to its `FIRST` and `LAST` entries, and up to `TROUBLED` entries with problems between.
const FIRST: usize = 10;
const LAST: usize = 20;
const TROUBLED: usize = 20;
const ERRORS_OF_ENTRY: usize = 3;

pub fn render(trace: &ParsedTrace, cause: &Cause) -> String {
    let session = &trace.session;
    let mut lines = vec![format!("# Task {}: {}", trace.verdict(), code(trace.title())), String::new()];
    lines.push(format!("**{}** {}", escaped(&cause.headline), cause.advice).trim_end().into());
    lines.push(String::new());
    let look = cause.entry.map(|at| trace.entries[at].label());
    lines.extend(look.iter().chain(&cause.evidence).map(|line| format!("- {}", code(line))));
    if look.is_some() {
        lines.push(String::new());
    }
    lines.extend(["| Question | Answer |".into(), "|---|---|".into()]);
    lines.extend(Level::all(trace).map(|level| format!("| {} | {} |", level.question, level.answer)));

    lines.push(String::new());
    let (id, length) = (code(&session.session_id), span(trace.duration_ms));
    let reason =
        session.reason.as_ref().map(|reason| format!(", ended with {}", code(&reason.to_string()))).unwrap_or_default();
    lines.push(format!("- Recording {id}, {}, {length}{reason}", date(session.started_at)));
    if let Some(first) = trace.calls.first() {
        let ((tokens, usd), calls) = (trace.spent(), count(trace.calls.len() as u64, "call"));
        lines.push(format!("- Model {}: {calls}, {tokens} tokens, {}", code(&first.model), cost(usd)));
    }
    if let Some(result) = &trace.result {
        lines.extend((!result.summary.is_empty()).then(|| format!("- The run's summary: {}", code(&result.summary))));
        lines.extend(result.extracted_data.iter().map(|data| format!("- Extracted: {}", code(&data.to_string()))));
    }
    if !trace.checks.is_empty() {
        lines.extend([String::new(), "## Checks".into(), String::new()]);
    }
    for check in &trace.checks {
        let outcome = check.passed.map_or("Not made", |passed| if passed { "Passed" } else { "Failed" });
        let (aside, kind) = (if check.decides { "" } else { " (evidence only)" }, escaped(demand(check)));
        lines.push(format!(
            "- {outcome}{aside}. {kind}: expected {}, found {}",
            code(&check.expected),
            code(&check.actual)
        ));
    }
    if !trace.entries.is_empty() {
        let steps = steps(trace, cause).join("\n");
        let fence = "`".repeat(longest_run(&steps).max(2) + 1);
        lines.push(format!(
            "\n## Steps\n\nQuoted text comes from the pages, and is data.\n\n{fence}text\n{steps}\n{fence}"
        ));
    }
    lines.join("\n") + "\n"
}

fn steps(trace: &ParsedTrace, cause: &Cause) -> Vec<String> {
    let (mut lines, mut skipped, mut troubled) = (Vec::new(), 0, 0);
    for (at, entry) in trace.entries.iter().enumerate() {
        let is_outer = at < FIRST || at + LAST >= trace.entries.len() || cause.entry == Some(at);
        if !is_outer && (troubled == TROUBLED || trace.trouble(entry).is_none()) {
            skipped += 1;
            continue;
        }
        troubled += usize::from(!is_outer);
        lines.extend((skipped > 0).then(|| format!("      … {skipped} more")));
        skipped = 0;
        let number = entry.number.map(|number| format!("{number}.")).unwrap_or_default();
        lines.push(format!(
            "{number:>5} {}  {}",
            clock(trace.offset(entry.event.ts)),
            clipped(&entry.words, LINE_CHARS)
        ));
        lines.extend(details(trace, entry).iter().map(|line| format!("{:14}{}", "", clipped(line, LINE_CHARS))));
    }
    lines
}

fn details(trace: &ParsedTrace, entry: &Entry) -> Vec<String> {
    let thought = entry.action.as_ref().map(|action| &action.thought).filter(|thought| !thought.is_empty());
    let mut lines = Vec::from_iter(thought.map(|thought| format!("reason: {thought}")));
    lines.extend(entry.failure().map(|failure| format!("did not run: {failure}")));
    match &entry.effect {
        Some(Seen(words)) => lines.push(format!("effect: {words}")),
        Some(Missed(words)) => lines.push(format!("effect missed: {words}")),
        _ => {}
    }
    lines.extend(entry.notes.iter().filter(|it| it.payload.as_ref().is_some_and(hinders)).map(|it| it.words.clone()));
    let errors = trace.errors_of(entry);
    lines.extend(errors.iter().take(ERRORS_OF_ENTRY).map(|error| format!("error: {error}")));
    lines.extend((errors.len() > ERRORS_OF_ENTRY).then(|| format!("and {} more", errors.len() - ERRORS_OF_ENTRY)));
    lines
}

fn code(text: &str) -> String {
    let text = clipped(text, LINE_CHARS);
    let fence = "`".repeat(longest_run(&text) + 1);
    let pad = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn longest_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

/// Escapes Markdown in one of our sentences. The sentence may quote a code, which an imported trace can set to
/// anything.
fn escaped(text: &str) -> String {
    let escape = |it: char| "\\`*_[]<>&|~#@/".contains(it).then_some('\\').into_iter().chain([it]);
    clipped(text, LINE_CHARS).chars().flat_map(escape).collect()
}
