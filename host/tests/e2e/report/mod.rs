//! Reports, from the command to the file in real Chromium.

mod bug_report;
mod command;
mod library;
mod safety;
mod viewer;

use std::fs;

use serde_json::{Value, json};
use url::Url;

use crate::{
    host::event,
    support::{Browser, BrowserOptions, Tab, TestHome, installed},
};

const PICTURE: &str = "frames/0123456789abcdef0123456789abcdef.jpg";

/// Imports an agent's run that failed its check. `text` stands wherever a page or a model has the word.
fn import_run(home: &TestHome, id: &str, text: &str) {
    let url = |path: &str| format!("https://shop.test/{path}?{text}");
    let page = |path: &str| {
        let screenshot = json!({ "file": PICTURE, "width": 128, "height": 128, "ts": "2020-01-01T00:00:00Z",
            "box": { "x": 32, "y": 64, "width": 64, "height": 16 } });
        json!({ "url": url(path), "title": format!("{path} {text}"), "headings": [text], "screenshot": screenshot })
    };
    let click = |name: &str, outcome: &str, to: &str| {
        let error = (outcome != "ok").then(|| format!("A banner is in the way: {text}"));
        json!({ "target": { "role": "link", "name": name, "selector": text, "tag": "a", "attributes": { text: text },
                "context": text, "frames": [{ "url": text }] },
            "text": text, "button": "left", "count": 1, "before": page("list"), "after": page(to),
            "command": { "name": "click", "arguments": { text: text }, "duration_ms": 40, "outcome": outcome, "error": error } })
    };
    let call = |cycle: u32| json!({ "cycle": cycle, "model": text, "tokens": { "input": 900, "output": 50 }, "cost_usd": 0.0125, "text": text });
    let action = |cycle: u32, name: &str, thought: &str| {
        json!({ "cycle": cycle, "name": name, "arguments": { "summary": text }, "thought": format!("{thought} {text}"),
            "ok": true, "result": text, "duration_ms": 40 })
    };
    let response = |path: &str, kind: &str, status: u16| {
        json!({ "request_id": path, "method": "GET", "url": url(path), "resource_type": kind, "status": status,
            "status_text": text, "headers": { "x-shop": text }, "mime": text, "protocol": "h2", "size": 2048,
            "duration_ms": 30, "body": { "text": text } })
    };
    let events = [
        ("session_start", "", json!({ "task": format!("Open the kettle {text}"), "browser": text })),
        ("run_start", "", json!({ "kind": "agent", "model": text })),
        ("llm_call", "", call(0)),
        ("click", "", click("Kitchen", "ok", "list")),
        ("agent_action", "e4", action(0, "click", "Kettles are kitchen things.")),
        ("click", "", click("Offers", "target_covered", "list")),
        (
            "antibot_detected",
            "e6",
            json!({ "vendor": "datadome", "state": "present", "confidence": 1, "evidence": [text] }),
        ),
        ("llm_call", "", call(1)),
        ("click", "", click(&format!("Teapot {text}"), "ok", "teapot")),
        ("agent_action", "e9", action(1, "click", "This looks like a kettle.")),
        ("network_response", "e9", response("teapot", "document", 200)),
        ("nav", "e9", json!({ "from": url("list"), "to": url("teapot"), "trigger": "link" })),
        ("network_response", "e9", response("photo", "image", 404)),
        ("console", "e9", json!({ "level": "error", "text": format!("No photo {text}") })),
        (
            "console",
            "e4",
            json!({ "level": "log", "text": "Ready", "location": { "url": text, "line": 1, "column": 1 } }),
        ),
        ("question", "", json!({ "kind": "answer", "text": text, "outcome": "yes" })),
        ("llm_call", "", call(2)),
        ("agent_action", "", action(2, "done", "It is open.")),
        (
            "final_check",
            "",
            json!({ "kind": "title", "expected": "Kettle", "actual": text, "passed": false, "decides": true }),
        ),
        (
            "final_check",
            "",
            json!({ "kind": "judge", "expected": text, "actual": text, "passed": true, "decides": false }),
        ),
        (
            "run_result",
            "",
            json!({ "status": "failed", "reason": "check_failed", "success": false, "summary": text,
            "cycles": 3, "extracted_data": { text: text },
            "budget_used": { "cycles": 3, "estimated_tokens": 2850, "estimated_cost_usd": 0.0375, "duration_ms": 1 } }),
        ),
        ("session_end", "", json!({ "status": "failed", "reason": "check_failed" })),
    ];
    let lines = events.into_iter().zip(1..).map(|((kind, step, data), seq)| {
        let mut line = event(id, seq, kind, data);
        (line["actor"], line["tab"]) = ("agent".into(), 1.into());
        line["step"] = Some(step).filter(|step| !step.is_empty()).into();
        format!("{line}\n")
    });
    fs::write(home.scratch("run.jsonl"), lines.collect::<String>()).unwrap();
    home.json(&["import", "run.jsonl"]);
    // A browser goes by the content, and takes this PNG as well as a JPEG.
    let picture = home.path().join("recordings").join(id).join(PICTURE);
    fs::create_dir_all(picture.parent().unwrap()).unwrap();
    fs::copy(installed("extension/icons/128.png"), picture).unwrap();
}

/// Writes the report, and gives its address.
fn report_url(home: &TestHome, id: &str) -> String {
    Url::from_file_path(home.json(&["report", id])["path"].as_str().unwrap()).unwrap().into()
}

/// The report of [`import_run`], in a browser that knows nothing of Tabtrace.
struct Opened {
    tab: Tab,
    url: String,
    browser: Browser,
}

impl Opened {
    fn with(text: &str) -> Self {
        let home = TestHome::new();
        import_run(&home, "run", text);
        let url = report_url(&home, "run");
        home.json(&["delete", "run"]);
        let options = BrowserOptions { without_extension: true, without_host: true, ..BrowserOptions::default() };
        let browser = Browser::start_with(&home, options);
        Self { tab: browser.open(&url), url, browser }
    }
}

#[track_caller]
fn wait_for_entry(tab: &Tab, words: &str) {
    tab.wait_for(&format!("document.querySelector('#about h2')?.checkVisibility() && document.querySelector('#about h2').innerText.includes({})", json!(words)));
}

/// Fails on any finding of axe-core but a minor or moderate one, in light and in dark.
#[track_caller]
pub fn assert_accessible(tab: &Tab, what: &str) {
    if tab.eval("'axe' in window") != true {
        tab.eval(&(fs::read_to_string(installed("node_modules/axe-core/axe.min.js")).unwrap() + ";0"));
    }
    for scheme in ["light", "dark"] {
        tab.call(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
        let found = tab.eval(
            "axe.run({ iframes: false }).then(({ violations, passes }) => [passes.length, violations
                .filter(({ impact }) => ['serious', 'critical'].includes(impact))
                .map(({ id, nodes }) => [id, nodes.map((node) => node.html + node.failureSummary)])])",
        );
        assert!(found[0].as_u64() > Some(10) && found[1] == json!([]), "{what}, {scheme}: {:#}", found[1]);
    }
}

/// The text of each element that matches and can be seen.
fn texts(tab: &Tab, selector: &str) -> Value {
    let all = format!("[...document.querySelectorAll({})]", json!(selector));
    tab.eval(&format!("{all}.filter((it) => it.checkVisibility()).map((it) => it.textContent)"))
}
