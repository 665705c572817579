//! Presents a run's result in a terminal, as text and as an exit code.

use std::process::ExitCode;

use tabtrace_schema::{
    EndReason,
    run::{FinalCheck, RunResult, Verdict},
};

use crate::base::{
    output,
    text::{clipped, count, duration},
};

const LINE_CHARS: usize = 300;

pub fn check_line(check: &FinalCheck) -> String {
    let mark = check.passed.map_or("unknown", |passed| if passed { "passed " } else { "failed " });
    let role = if check.decides { "" } else { " (evidence only)" };
    format!("  {mark}  {} {:?}{role}: {}", check.kind, clipped(&check.expected, 80), clipped(&check.actual, LINE_CHARS))
}

/// The verdict in capitals.
pub fn verdict_word(status: Verdict, reason: &EndReason) -> String {
    if status.is_stop(reason) { "STOPPED".into() } else { status.to_string().to_uppercase() }
}

/// The result as text for the user.
pub fn tell(result: &RunResult, checks: &[FinalCheck]) -> String {
    let RunResult { status, reason, summary, extracted_data, budget_used: used, .. } = result;
    let mut lines = vec![summary.clone()];
    lines.extend(extracted_data.as_ref().map(|data| format!("{data:#}")));
    lines.extend(checks.iter().map(check_line));
    let mut parts = vec![duration(used.duration_ms)];
    if used.cycles > 0 {
        parts.extend([count(used.cycles.into(), "cycle"), count(used.estimated_tokens, "token"), used.cost_in_words()]);
    }
    lines.push(format!("{} ({reason}): {}.", verdict_word(*status, reason), parts.join(", ")));
    if *status == Verdict::Unverified
        && checks.is_empty()
        && !matches!(reason, EndReason::DryRun | EndReason::CheckImpossible)
    {
        lines.push("No check confirms it. Add one, such as --expect-text, to get a verdict.".into());
    }
    lines.join("\n")
}

/// The last line after a run of the agent that has succeeded.
pub fn skill_offer(session_id: &str) -> String {
    format!("Keep it as a skill, which repeats its steps without a model: `tabtrace skill distill {session_id}`.")
}

/// A command's error without its refs, which only a caller can use.
pub fn without_refs(message: &str) -> String {
    let mut parts = message.split(" [ref=");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + part.split_once(']').map_or("", |(_, rest)| rest))
}

pub fn exit_code(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Passed => 0,
        Verdict::Failed => output::FAILED,
        Verdict::Unverified => 3,
        Verdict::Errored => 4,
    })
}
