//! Finds the extension's service worker in a remote browser, and loads the extension or wakes the worker if necessary.

use std::time::Duration;

use serde_json::{Value, json};
use tabtrace_schema::EXTENSION_ID;
use tokio::time::{Instant, sleep};

use crate::{
    base::error::{Error, ErrorCode, Result},
    setup::browser::Cdp,
};

const START_TIMEOUT: Duration = Duration::from_secs(40);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

fn extension_url(file: &str) -> String {
    format!("chrome-extension://{EXTENSION_ID}/{file}")
}

/// Returns the worker's target id, or `None` if the browser does not have the extension.
pub async fn find_or_wake(cdp: &Cdp) -> Result<Option<String>> {
    match find(cdp).await? {
        None if wake(cdp).await? => wait_for_start(cdp, None).await.map(Some),
        found => Ok(found),
    }
}

/// Loads the extension, or loads it anew, from a folder on the browser's machine.
pub async fn load(cdp: &Cdp, folder: &str) -> Result<()> {
    let replaced = find(cdp).await?;
    let loaded = cdp.call("Extensions.loadUnpacked", json!({ "path": folder })).await.map_err(|error| {
        let remedy = match error.message.contains("not available") || error.message.contains("wasn't found") {
            true => "Loading over a port needs Chromium 149 or later; start an older one with --load-extension",
            false => "The folder has to be on the browser's machine, and given by its whole path there",
        };
        Error::new(error.code, format!("the browser did not load the extension from {folder} ({error}). {remedy}"))
    })?;
    if loaded["id"] != EXTENSION_ID {
        let message = format!("{folder} holds another extension than Tabtrace's, which the browser has now loaded");
        return Err(Error::new(ErrorCode::InvalidInput, message));
    }
    wait_for_start(cdp, replaced).await.map(drop)
}

/// Only the extension can have a worker at its own origin, so no page's worker is ever taken for it.
async fn find(cdp: &Cdp) -> Result<Option<String>> {
    let listed = cdp.call("Target.getTargets", json!({ "filter": [{ "type": "service_worker" }] })).await?;
    let is_worker = |target: &&Value| target["type"] == "service_worker" && target["url"] == extension_url("worker.js");
    let worker = listed["targetInfos"].as_array().into_iter().flatten().find(is_worker);
    Ok(worker.and_then(|target| target["targetId"].as_str()).map(String::from))
}

async fn wait_for_start(cdp: &Cdp, replaced: Option<String>) -> Result<String> {
    let deadline = Instant::now() + START_TIMEOUT;
    while Instant::now() < deadline {
        if let Some(target) = find(cdp).await?.filter(|target| Some(target) != replaced.as_ref()) {
            return Ok(target);
        }
        sleep(POLL_INTERVAL).await;
    }
    let message = format!(
        "the extension's worker did not start within {} s; see chrome://extensions in that browser",
        START_TIMEOUT.as_secs()
    );
    Err(Error::new(ErrorCode::Timeout, message))
}

/// Returns whether the browser has the extension. Only a page can start a worker, so this uses one that has no tab.
async fn wake(cdp: &Cdp) -> Result<bool> {
    let page =
        cdp.call("Target.createTarget", json!({ "url": "about:blank", "hidden": true, "background": true })).await?;
    let target = json!({ "targetId": page["targetId"] });
    let woken = async {
        let attached =
            cdp.call("Target.attachToTarget", json!({ "targetId": page["targetId"], "flatten": true })).await?;
        let session = attached["sessionId"].as_str();
        let opened = cdp.call_in(session, "Page.navigate", json!({ "url": extension_url("build.txt") })).await?;
        if opened["errorText"].is_string() {
            return Ok(false);
        }
        cdp.call_in(session, "ServiceWorker.enable", json!({})).await?;
        cdp.call_in(session, "ServiceWorker.startWorker", json!({ "scopeURL": extension_url("") })).await?;
        Ok(true)
    };
    let woken = woken.await;
    cdp.call("Target.closeTarget", target).await.ok();
    woken
}
