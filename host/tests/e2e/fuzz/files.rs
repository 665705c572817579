//! Traces and skills, through every command that reads them.

use std::fs;

use serde_json::Value;

use super::{damage, rounds};
use crate::support::{TestHome, installed};

const SKILL: &str = "host/tests/fixtures/v1-skill/search-flights";

/// Gives whether it succeeded.
#[track_caller]
fn survives(home: &TestHome, arguments: &[&str]) -> bool {
    let output = home.run(&[arguments, &["--json"]].concat());
    let code = output.json()["code"].take();
    assert!(output.code <= 2 && code != "internal" && code != "daemon_unavailable", "{arguments:?}: {output:?}");
    output.code == 0
}

#[test]
fn a_damaged_trace_is_refused_or_read_by_every_reader() {
    let home = TestHome::new();
    let traces = [format!("{SKILL}/recording.jsonl"), "host/tests/fixtures/v1-run.jsonl".into()];
    let traces = traces.map(|path| fs::read_to_string(installed(&path)).unwrap());
    let mut imported = 0;
    for (round, mut random) in rounds(12).enumerate() {
        let id = format!("s{round}");
        let line = |line: &str| {
            let mut event: Value = serde_json::from_str(line).unwrap();
            damage(&mut event["data"], 25, &mut random);
            event["session_id"] = id.as_str().into();
            format!("{event}\n")
        };
        fs::write(home.scratch("trace.jsonl"), traces[round % 2].lines().map(line).collect::<String>()).unwrap();
        if !survives(&home, &["import", "trace.jsonl"]) {
            continue;
        }
        imported += 1;
        for format in ["har", "zip", "playwright", "recorder"] {
            survives(&home, &["export", &id, "--format", format, "-o", "out"]);
        }
        for format in ["html", "markdown"] {
            assert!(survives(&home, &["report", &id, "--format", format, "-o", "out"]));
        }
        assert!(!home.text(&["show", &id, "--all"]).is_empty());
        survives(&home, &["steps", &id]);
        survives(&home, &["skill", "distill", &id, "--no-model", "-o", &id]);
    }
    assert!(imported >= 6, "{imported}");
}

#[test]
fn a_damaged_plan_is_refused_or_shown() {
    let home = TestHome::new();
    let plan: Value = serde_json::from_slice(&fs::read(installed(SKILL).join("plan.json")).unwrap()).unwrap();
    fs::create_dir(home.scratch("search-flights")).unwrap();
    let shown = rounds(40).map(|mut random| {
        let mut plan = plan.clone();
        damage(&mut plan, 150, &mut random);
        fs::write(home.scratch("search-flights/plan.json"), plan.to_string()).unwrap();
        survives(&home, &["skill", "show", "./search-flights"])
    });
    let outcomes: Vec<_> = shown.collect();
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}
