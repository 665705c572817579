//! The span of a whole recording, with its totals, its checks and its verdict.

use opentelemetry_proto::tonic::trace::v1::Span;
use serde_json::Value;
use tabtrace_schema::{
    SessionSummary, Timestamp,
    run::{RunKind, Verdict},
};

use super::{
    overview::Overview,
    span::{Builder, Texts, Trace, cut, message, provider},
};

pub fn span(trace: &Trace, session: &SessionSummary, overview: &Overview) -> Span {
    let run = overview.run.as_ref();
    let kind = match run {
        Some(run) => run.kind.to_string(),
        None if overview.is_run() => "observed".into(),
        None => "recording".into(),
    };
    // A replay or a skill follows a plan, also where it asks a model for help.
    let is_agent = run.map_or(overview.is_run() && overview.model_calls > 0, |run| run.kind == RunKind::Agent);
    let (operation, name_key) =
        if is_agent { ("invoke_agent", "gen_ai.agent.name") } else { ("invoke_workflow", "gen_ai.workflow.name") };
    let name = if kind == "agent" { "tabtrace" } else { &kind };
    let model = run.and_then(|run| run.model.as_deref());
    let task = Some(cut(&overview.start.task)).filter(|task| trace.texts >= Texts::Task && !task.is_empty());
    let result = overview.result.as_ref();
    let summary = result.map_or("", |result| &result.summary);
    let data = result.and_then(|result| result.extracted_data.as_ref()).map(Value::to_string).unwrap_or_default();
    let end = session.ended_at.unwrap_or(overview.latest);

    let mut span = trace
        .span(None, &format!("{operation} {name}"), session.started_at, end)
        .with("gen_ai.operation.name", operation)
        .with(name_key, name)
        .with("gen_ai.conversation.id", trace.session_id.as_str())
        .with("gen_ai.request.model", model)
        .with("gen_ai.provider.name", model.and_then(provider))
        .with("gen_ai.input.messages", task.as_deref().map(|task| message("user", task, None)))
        .with("gen_ai.output.messages", trace.content(summary).map(|text| message("assistant", &text, Some("stop"))))
        .with("tabtrace.kind", kind.as_str())
        .with("tabtrace.task", task)
        .with("tabtrace.source", run.and_then(|run| run.source.as_deref()))
        .with("tabtrace.browser", overview.start.browser.as_str())
        .with("tabtrace.status", session.status.to_string())
        .with("tabtrace.reason", session.reason.as_ref().map(ToString::to_string))
        .content("tabtrace.data", &data)
        // These are not `gen_ai.usage.*`, because a backend that adds up a trace's spans would count them twice.
        .with("tabtrace.total.input_tokens", overview.tokens.prompt())
        .with("tabtrace.total.output_tokens", overview.tokens.output)
        .with("tabtrace.total.cache_read_tokens", overview.tokens.cache_read)
        .with("tabtrace.total.cost_usd", overview.cost_usd())
        .with("tabtrace.total.model_calls", overview.model_calls)
        .with("tabtrace.total.steps", overview.steps.len())
        .with("tabtrace.total.errors", overview.errors)
        .dropped_events(overview.checks_left_out);
    for (ts, check) in &overview.checks {
        let verdict =
            check.passed.map_or(Verdict::Errored, |passed| if passed { Verdict::Passed } else { Verdict::Failed });
        let explanation = trace.content(&format!("Expected: {}\nFound: {}", check.expected, check.actual));
        span = evaluation(span, *ts, &format!("check.{}", check.kind), verdict, explanation);
    }
    let Some(reason) = &session.reason else { return span.finish() };
    let verdict = session.verdict();
    span =
        evaluation(span, end, "verdict", verdict, trace.content(summary)).with("tabtrace.verdict", verdict.to_string());
    match verdict {
        Verdict::Passed => span.passed(),
        Verdict::Failed | Verdict::Errored if !session.is_stopped_run() => span.failed(&reason.to_string(), ""),
        _ => span,
    }
    .finish()
}

fn evaluation<'a>(span: Builder<'a>, ts: Timestamp, name: &str, verdict: Verdict, why: Option<String>) -> Builder<'a> {
    let score = match verdict {
        Verdict::Passed => Some(1.0),
        Verdict::Failed => Some(0.0),
        Verdict::Unverified | Verdict::Errored => None,
    };
    let attributes = [
        ("gen_ai.evaluation.name", name.into()),
        ("gen_ai.evaluation.score.label", verdict.to_string().into()),
        ("gen_ai.evaluation.score.value", score.into()),
        ("gen_ai.evaluation.explanation", why.into()),
    ];
    span.event("gen_ai.evaluation.result", ts, attributes)
}
