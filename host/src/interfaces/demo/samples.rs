//! Makes sample reports from real runs on the sample shop, some of which fail on purpose. A script replaces the model.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use axum::{Json, Router, extract::DefaultBodyLimit, routing::post};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::shop;
use crate::{
    base::{
        config::agent::{Options, Provider},
        error::{Context, ErrorCode, Result},
        home::Home,
        output,
    },
    commands::{Task, local::eval::Eval},
    daemon::ipc::Shell,
    runs::verify::Expect,
};

const MODEL: &str = "scripted-demo (not a real model)";
const WANTED: &str = "Gooseneck kettle";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Sample {
    /// One run in which every action succeeds, but the wrong product is opened
    Failure,
    /// Six attempts: three pass, two fail in the same way and one is unverified
    Evaluation,
}

/// What the scripted model does once the search suggestions appear.
#[derive(Clone, Copy)]
enum ScriptedChoice {
    Open(&'static str),
    CloseTab,
}

impl Sample {
    pub async fn run(self, home: &Home, output: Option<PathBuf>, json: bool) -> Result<()> {
        const RIGHT: ScriptedChoice = ScriptedChoice::Open(WANTED);
        const WRONG: ScriptedChoice = ScriptedChoice::Open("Glass kettle");
        let (name, choices): (_, &[ScriptedChoice]) = match self {
            Self::Failure => ("failure", &[WRONG]),
            Self::Evaluation => ("evaluation", &[RIGHT, WRONG, RIGHT, ScriptedChoice::CloseTab, WRONG, RIGHT]),
        };
        output::note("A script stands in for the model. The browser, its steps and the checks are real.\n");
        let task = Task {
            task: format!("Open the gooseneck kettle (a sample {name}, with a scripted model)"),
            url: Some(shop::serve().await?),
            expect: Expect { expect_title: vec![WANTED.into()], ..Expect::default() },
            options: Options { model: Some(MODEL.into()), provider: Some(Provider::Openai), ..Options::default() },
            ..Task::default()
        };
        let shell =
            Shell { variables: [("OPENAI_BASE_URL".into(), serve_script(choices).await?)].into(), ..Shell::default() };
        let evaluation = Eval {
            runs: choices.len() as u16,
            jobs: 1,
            output,
            launch: true,
            task,
            given: Default::default(),
            flags: Vec::new(),
            grid: Default::default(),
        }
        .evaluate(home, shell)
        .await?;
        let first = evaluation
            .attempts
            .first()
            .filter(|_| self == Self::Failure)
            .and_then(|attempt| Some((attempt, attempt.report.as_ref()?)));
        let Some((attempt, report)) = first else {
            let mut shown = json!(evaluation);
            shown["success"] = true.into();
            return output::print(json, &shown, &evaluation.tell());
        };
        let path = PathBuf::from(&evaluation.report_path).with_file_name(report);
        let shown = json!({ "session_id": attempt.session_id, "status": attempt.status, "reason": attempt.reason, "report_path": path });
        output::print(
            json,
            &shown,
            &format!(
                "Each action ran and the agent said that it was done. The final check says: {}.\nReport: {}",
                attempt.status,
                path.display()
            ),
        )
    }
}

/// Serves a scripted chat completions API on a free loopback port until the process ends. Returns its URL.
async fn serve_script(choices: &'static [ScriptedChoice]) -> Result<String> {
    let what = "cannot open a port for the scripted model";
    let listener = TcpListener::bind("127.0.0.1:0").await.context(ErrorCode::Io, what)?;
    let address = listener.local_addr().context(ErrorCode::Io, what)?;
    let begun = Arc::new(AtomicUsize::new(0));
    let answer = async move |Json(request): Json<Value>| {
        let messages = request["messages"].as_array().cloned().unwrap_or_default();
        let is_first = messages.iter().all(|message| message["role"] != "assistant");
        let attempt = begun.fetch_add(is_first.into(), Ordering::Relaxed) + usize::from(is_first);
        let (name, input) = decide(&messages, choices[attempt.saturating_sub(1) % choices.len()]);
        let call = json!({ "id": format!("call_{}", messages.len()), "type": "function", "function": { "name": name, "arguments": input.to_string() } });
        Json(
            json!({ "choices": [{ "finish_reason": "tool_calls", "message": { "role": "assistant", "tool_calls": [call] } }] }),
        )
    };
    let router = Router::new().route("/chat/completions", post(answer)).layer(DefaultBodyLimit::disable());
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(format!("http://{address}"))
}

fn decide(messages: &[Value], chosen: ScriptedChoice) -> (&'static str, Value) {
    let has_called = |tool: &str| messages.iter().any(|message| message["tool_calls"][0]["function"]["name"] == tool);
    let conversation = json!(messages).to_string();
    let reference = |line: &str| Some(conversation.rsplit_once(line)?.1.split_once("[ref=")?.1.split_once(']')?.0);
    match chosen {
        _ if !has_called("type") => {
            ("type", json!({ "ref": reference("Search products"), "text": "kettle", "why": "Search for kettles." }))
        }
        _ if has_called("click") => ("done", json!({ "success": true, "summary": "The gooseneck kettle is open." })),
        ScriptedChoice::CloseTab => ("tab", json!({ "action": "close", "why": "This tab is no longer needed." })),
        ScriptedChoice::Open(name) => match reference(&format!("option \\\"{name}")) {
            Some(option) => ("click", json!({ "ref": option, "why": "This suggestion looks like the one." })),
            None => ("wait", json!({ "ms": 300, "why": "The suggestions have yet to come." })),
        },
    }
}
