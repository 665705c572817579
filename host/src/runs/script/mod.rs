//! Runs a caller's Playwright code in Node, as a client of Tabtrace's CDP endpoint.

use std::{fs, path::Path, process::Stdio, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
    time::timeout,
};

use crate::base::{
    child::{self, Child},
    error::{Context, Error, ErrorCode, Result},
    home::Home,
    text::clipped,
};

const RUNNER: &str = include_str!("runner.mjs");
const MAX_OUTPUT_BYTES: u64 = 64 << 10;
const MAX_RESULT_BYTES: u64 = 32 << 20;
/// How long to wait for the rest of the output after Node has exited.
const DRAIN_WAIT: Duration = Duration::from_secs(1);

/// The input of runner.mjs.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScriptJob {
    pub code: String,
    pub cdp_url: String,
    /// The CDP target id of the page that the code gets as `page`.
    pub target_id: String,
}

/// The outcome that runner.mjs writes.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ended {
    Result(Value),
    Thrown(String),
    NoPlaywright(String),
    NoConnection(String),
}

/// Returns the code's result and what it printed.
pub async fn run(home: &Home, node: &Path, job: ScriptJob, limit: Duration) -> Result<(Value, String)> {
    // The result is not redacted, so it passes through a temporary folder and not through the home.
    let folder = tempfile::tempdir().context(ErrorCode::Io, "cannot make a temporary folder for the script")?;
    let file = folder.path().join("ended.json");
    let mut command = Command::new(node);
    command.args(["--input-type=module", "--eval", RUNNER]).arg(&file).current_dir(home.path());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        Child::spawn(command, true).context(ErrorCode::NotInstalled, format!("cannot start {}", node.display()))?;
    let printed = [
        tokio::spawn(beginning_of(child.process.stdout.take())),
        tokio::spawn(beginning_of(child.process.stderr.take())),
    ];
    // The runner exits when its standard input closes, so it does not outlive a daemon that is killed.
    let mut input = child.process.stdin.take();
    let ran = async {
        if let Some(input) = &mut input {
            input.write_all(format!("{}\n", json!(job)).as_bytes()).await.ok();
        }
        child.wait().await
    };
    let status = timeout(limit, ran).await;
    drop(child);
    let mut output = String::new();
    for part in printed {
        output.extend(timeout(DRAIN_WAIT, part).await.ok().and_then(|text| text.ok()));
    }
    let failed = |code, message: String| Err(Error::new(code, message).with_evidence(json!({ "output": output })));
    let Ok(status) = status else {
        let message = format!("the script was ended after {} ms; give a longer `timeout`", limit.as_millis());
        return failed(ErrorCode::Timeout, message);
    };
    if file.metadata().is_ok_and(|file| file.len() > MAX_RESULT_BYTES) {
        return failed(ErrorCode::TooLarge, "the script's result is over 32 MiB; return less".into());
    }
    match fs::read(&file).ok().map(|bytes| serde_json::from_slice(&bytes)) {
        Some(Ok(Ended::Result(result))) => Ok((result, output)),
        Some(Ok(Ended::Thrown(error))) => failed(ErrorCode::ScriptFailed, clipped(&error, 2000)),
        Some(Ok(Ended::NoPlaywright(error))) => {
            let home = home.path().display();
            let message = format!(
                "scripts need playwright-core ({error}); run `npm install --prefix \"{home}\" playwright-core`"
            );
            failed(ErrorCode::NotInstalled, message)
        }
        Some(Ok(Ended::NoConnection(error))) => {
            failed(ErrorCode::BrowserFailed, format!("Playwright could not connect: {}", clipped(&error, 2000)))
        }
        Some(Err(error)) => failed(ErrorCode::ScriptFailed, format!("the script's result cannot be read: {error}")),
        None => {
            let how = child::describe_exit(status.context(ErrorCode::Io, "the script was lost")?);
            failed(ErrorCode::ScriptFailed, format!("Node {how} before the script had returned"))
        }
    }
}

/// Returns the start of a stream. The rest is read and discarded, so that a full pipe never blocks the script.
async fn beginning_of(stream: Option<impl AsyncRead + Unpin>) -> String {
    let (Some(mut stream), mut bytes) = (stream, Vec::new()) else { return String::new() };
    (&mut stream).take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await.ok();
    let is_cut = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.is_ok_and(|rest| rest > 0);
    String::from_utf8_lossy(&bytes).into_owned() + if is_cut { "…\n" } else { "" }
}
