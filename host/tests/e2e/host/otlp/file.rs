//! `export --format otlp`.

use super::*;
use crate::support::Rest;

fn exported(home: &TestHome, id: &str) -> Vec<u8> {
    assert_eq!(home.json(&["export", id, "-o", "out.otlp"])["format"], "otlp");
    fs::read(home.scratch("out.otlp")).unwrap()
}

/// Each span as `parent > name`, with `!` if it failed.
fn outline(spans: &[Span]) -> Vec<String> {
    let line = |span: &Span| {
        let parent =
            spans.iter().find(|parent| parent.span_id == span.parent_span_id && !parent.parent_span_id.is_empty());
        let failed = if span.status.as_ref().is_some_and(|status| status.code == 2) { " !" } else { "" };
        format!("{}{}{failed}", parent.map(|parent| format!("{} > ", parent.name)).unwrap_or_default(), span.name)
    };
    spans.iter().map(line).collect()
}

#[test]
fn an_agents_run_has_its_calls_tokens_and_verdict_and_the_same_ids_everywhere() {
    let (home, other_home) = (TestHome::new(), TestHome::new());
    import(&home, AGENT_RUN);
    let bytes = exported(&home, "last");
    let spans = strict_spans(&bytes);
    let chat = "chat scripted-demo (not a real model)";
    assert_eq!(
        outline(&spans),
        [
            "execute_tool navigate",
            "execute_tool navigate > nav",
            chat,
            "execute_tool type > type",
            "execute_tool type",
            chat,
            "execute_tool click > click",
            "click > nav",
            "execute_tool click",
            chat,
            "execute_tool done",
            "invoke_agent tabtrace !",
        ]
    );
    let (call, tool, root) =
        (attributes(&spans[2].attributes), attributes(&spans[4].attributes), root_attributes(&spans));
    assert_eq!([&call["gen_ai.usage.input_tokens"], &call["gen_ai.usage.output_tokens"]], [3423, 44]);
    assert_eq!(tool["gen_ai.tool.call.arguments"], r#"{"ref":"e6","text":"kettle"}"#);
    assert_eq!(spans[4].end_time_unix_nano - spans[4].start_time_unix_nano, 492_000_000);
    assert_eq!([&root["tabtrace.total.input_tokens"], &root["tabtrace.total.output_tokens"]], [15_570, 131]);
    assert_eq!([&root["tabtrace.verdict"], &root["error.type"]], ["failed", "check_failed"]);
    assert!(call["gen_ai.usage.cost"].is_null() && root["tabtrace.total.cost_usd"].is_null(), "the price is unknown");
    let results: Vec<_> = spans.last().unwrap().events.iter().map(|event| attributes(&event.attributes)).collect();
    assert_eq!(results[0]["gen_ai.evaluation.explanation"], "Expected: Gooseneck kettle\nFound: Glass kettle · Simmer");
    assert_eq!(
        [&results[1]["gen_ai.evaluation.name"], &results[1]["gen_ai.evaluation.score.label"]],
        ["verdict", "failed"]
    );

    import(&other_home, AGENT_RUN);
    let reply = Rest::of(&other_home).call("GET", "/sessions/last/export?format=otlp", Value::Null);
    assert!(reply.headers["content-type"] == "application/x-protobuf" && reply.bytes == bytes);
    assert!(failure(&home, &["export", "last", "--format", "otlp"], "invalid_input").contains("-o FILE"));
}

#[test]
fn each_kind_of_recording_has_its_root_and_cached_tokens_count_as_input() {
    let home = TestHome::new();
    let tokens = json!({ "input": 10, "cache_read": 200, "cache_write": 30, "output": 4 });
    let call =
        |seq| event("observed", seq, "llm_call", json!({ "model": "claude-x", "tokens": tokens, "cost_usd": 0.25 }));
    let mut skill = run("skill");
    skill[1]["data"]["kind"] = "skill".into();
    let observed = vec![by_client(start("observed")), call(2), call(3), end("observed", 4)];
    let mut trace_ids = HashSet::new();
    for (trace, name, verdict, status) in [
        (run("replay"), "invoke_workflow replay", "passed", Some(1)),
        (skill, "invoke_workflow skill", "passed", Some(1)),
        (whole("plain").to_vec(), "invoke_workflow recording", "unverified", None),
        (observed, "invoke_agent observed", "unverified", None),
    ] {
        import(&home, jsonl(&trace));
        let spans = strict_spans(&exported(&home, trace[0]["session_id"].as_str().unwrap()));
        let root = spans.last().unwrap();
        assert_eq!((root.name.as_str(), root.status.as_ref().map(|status| status.code)), (name, status));
        assert_eq!(root_attributes(&spans)["tabtrace.verdict"], verdict);
        assert!(trace_ids.insert(root.trace_id.clone()));
    }
    let spans = strict_spans(&exported(&home, "observed"));
    let call = attributes(&spans[0].attributes);
    assert_eq!([&call["gen_ai.usage.input_tokens"], &call["gen_ai.usage.cache_read.input_tokens"]], [240, 200]);
    assert_eq!([&call["gen_ai.usage.cost"], &root_attributes(&spans)["tabtrace.total.cost_usd"]], [0.25, 0.5]);
    assert_eq!(call["gen_ai.provider.name"], "anthropic");
}

#[test]
fn a_long_recording_is_one_request_and_a_flood_of_errors_is_cut() {
    let home = TestHome::new();
    let steps = (2..3002).map(|seq| typed("s", seq, "a"));
    let errors = (3002..3202).map(|seq| {
        let mut error = event("s", seq, "page_error", json!({ "message": "Uncaught TypeError: no oil" }));
        error["step"] = if seq == 3002 { "e3001" } else { "missing" }.into();
        error
    });
    import(&home, jsonl(&[start("s")].into_iter().chain(steps).chain(errors).collect::<Vec<_>>()));
    let bytes = exported(&home, "s");
    assert!(ExportTraceServiceRequest::decode(bytes.as_slice()).unwrap().resource_spans.len() > 1);
    let spans = strict_spans(&bytes);
    assert_eq!((spans.len(), &root_attributes(&spans)["tabtrace.total.errors"]), (3101, &json!(200)));
    assert_eq!(spans[3000].parent_span_id, spans[2999].span_id);
    assert_eq!(attributes(&spans[3000].events[0].attributes)["exception.type"], "TypeError");
}
