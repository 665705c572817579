//! The `browser` commands, which start and stop a launched browser for callers that have no shell. The user's own
//! browser is never closed. Stopping only releases Tabtrace's control of it.

use std::{path::Path, sync::Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tabtrace_schema::{
    drive::{Action, Plain, complete_url},
    wire::WorkerRequest,
};
use tokio::time::{Duration, timeout};

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        home::HOME_VARIABLE,
    },
    runs::call::Call,
    setup::{browser::has_display, launch::BrowserStateFiles, this_binary},
};

const LEAVE_TIMEOUT: Duration = Duration::from_secs(10);

/// The `launch` arguments of the browser that was stopped last, so that it restarts with the same options.
static STOPPED: Mutex<Option<Vec<String>>> = Mutex::new(None);

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BrowserState {
    pub message: String,
}

fn state(message: &str) -> BrowserState {
    BrowserState { message: message.into() }
}

async fn launch(call: &Call) -> Result<BrowserState> {
    let stopped = STOPPED.lock().ok().and_then(|mut stopped| stopped.take());
    let arguments = stopped.unwrap_or_else(|| Vec::from_iter((!has_display()).then(|| "--headless".into())));
    let mut command = tokio::process::Command::new(this_binary()?);
    command.args(["--json", "launch"]).args(arguments).env(HOME_VARIABLE, call.daemon.home.path());
    let output = command.output().await.context(ErrorCode::BrowserFailed, "cannot run `tabtrace launch`")?;
    let reply: Value =
        serde_json::from_slice(&output.stdout).context(ErrorCode::BrowserFailed, "`tabtrace launch` gave no answer")?;
    match serde_json::from_value::<Error>(json!({ "code": reply["code"], "message": reply["error"] })) {
        Ok(error) => Err(error),
        Err(_) => Ok(state("The browser has started.")),
    }
}

/// Returns whether a browser was closed.
async fn stop(call: &Call, profile: Option<String>) -> Result<bool> {
    let (link, mut changes) = (call.daemon.profile(profile.as_deref()).await?, call.daemon.changes());
    call.drive::<Plain>(Action::Release { profile: profile.clone() }).await?;
    let Some(folder) = &link.relay.user_data_dir else { return Ok(false) };
    let state_files = BrowserStateFiles::of(&call.daemon.home, Path::new(folder))?;
    let Some(info) = state_files.info() else { return Ok(false) };
    // Give a recording that a command started time to end cleanly.
    let ended = async { while !link.state().recordings.is_empty() && changes.changed().await.is_ok() {} };
    timeout(Duration::from_secs(3), ended).await.ok();
    let arguments = [format!("--user-data-dir={folder}")].into_iter().chain(info.headless.then(|| "--headless".into()));
    if let Ok(mut stopped) = STOPPED.lock() {
        *stopped = Some(arguments.chain(["--".into()]).chain(info.flags).collect());
    }
    state_files.close().await?;
    let left =
        async { while call.daemon.profiles.is_connected(&link.hello.profile) && changes.changed().await.is_ok() {} };
    timeout(LEAVE_TIMEOUT, left).await.ok();
    Ok(true)
}

/// Launch a browser, unless one is connected
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct BrowserStart {}

impl Command for BrowserStart {
    const SPEC: Spec =
        Spec { name: "browser start", route: Some(("POST", "/browser/start")), effect: Effect::Manage, example: "" };
    const SECTION: HelpSection = HelpSection::Browser;
    type Output = BrowserState;

    async fn run(self, call: &Call) -> Result<BrowserState> {
        if call.daemon.profiles.connected().iter().all(|link| link.is_on_grid()) {
            launch(call).await
        } else {
            Ok(state("A browser is connected already."))
        }
    }

    fn render(state: &BrowserState) -> String {
        state.message.clone()
    }
}

/// Open a page in a launched browser, without driving it
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct BrowserOpen {
    /// The URL to open
    pub url: String,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl Command for BrowserOpen {
    const SPEC: Spec = Spec { name: "browser open", route: None, effect: Effect::Manage, example: "shop.example" };
    const SECTION: HelpSection = HelpSection::Browser;
    type Output = BrowserState;

    async fn run(self, call: &Call) -> Result<BrowserState> {
        let (url, link) = (complete_url(&self.url)?, call.daemon.profile(self.profile.as_deref()).await?);
        if !link.is_launched() {
            return Err(Error::new(ErrorCode::NotPermitted, "that browser is your own; use `tabtrace navigate`"));
        }
        link.call::<Value>(WorkerRequest::OpenTab { url }).await?;
        Ok(state("The page is open."))
    }

    fn render(state: &BrowserState) -> String {
        state.message.clone()
    }
}

/// Close a launched browser, or stop driving your own
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct BrowserStop {
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl Command for BrowserStop {
    const SPEC: Spec =
        Spec { name: "browser stop", route: Some(("POST", "/browser/stop")), effect: Effect::Manage, example: "" };
    const SECTION: HelpSection = HelpSection::Browser;
    type Output = BrowserState;

    async fn run(self, call: &Call) -> Result<BrowserState> {
        Ok(state(if stop(call, self.profile).await? {
            "The browser has closed."
        } else {
            "The browser has been let go of, and stays open."
        }))
    }

    fn render(state: &BrowserState) -> String {
        state.message.clone()
    }
}

/// Close a launched browser, and launch it again
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct BrowserRestart {
    /// The browser profile, where several are connected
    #[arg(from_global)]
    profile: Option<String>,
}

impl Command for BrowserRestart {
    const SPEC: Spec = Spec {
        name: "browser restart",
        route: Some(("POST", "/browser/restart")),
        effect: Effect::Manage,
        example: "",
    };
    const SECTION: HelpSection = HelpSection::Browser;
    type Output = BrowserState;

    async fn run(self, call: &Call) -> Result<BrowserState> {
        if call.daemon.profiles.connected().iter().all(|link| link.is_on_grid()) || stop(call, self.profile).await? {
            return launch(call).await;
        }
        Ok(state("The browser has been let go of, and stays open."))
    }

    fn render(state: &BrowserState) -> String {
        state.message.clone()
    }
}
