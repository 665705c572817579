//! Opening a page in a launched browser as its user would. Nothing is driven or recorded for it.

use serde_json::{Value, json};
use tabtrace_schema::Result;
use wasm_bindgen_futures::spawn_local;

use crate::{
    chrome::{self, now, sleep},
    recorder::TabInfo,
    worker::{Worker, signals::all_tabs},
};

const LOAD_WAIT_MS: i64 = 5000;
const POLL_MS: i64 = 20;

impl Worker {
    pub(in crate::worker) fn open_tab(&self, call: u64, url: String) {
        let remote = self.remote();
        spawn_local(async move { remote.answer(call, open(&url).await.map(|()| Value::Null)) });
    }
}

/// A blank tab that is the only one makes way. Going on from it would leave it in the page's history.
async fn open(url: &str) -> Result<()> {
    let before = all_tabs().await?;
    let opened: TabInfo = chrome::call("tabs.create", (json!({ "url": url }),)).await?;
    if let [only] = &before[..]
        && ["", "about:blank"].contains(&only.url.as_str())
    {
        chrome::run("tabs.remove", (only.id,)).await?;
    }
    let deadline = now() + LOAD_WAIT_MS;
    let is_loading =
        async || chrome::call::<Value>("tabs.get", (opened.id,)).await.is_ok_and(|tab| tab["status"] == "loading");
    while now() < deadline && is_loading().await {
        sleep(POLL_MS).await;
    }
    Ok(())
}
