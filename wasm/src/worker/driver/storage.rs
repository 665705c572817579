//! Saving and loading cookies and localStorage, in a tab of its own that is no page and is not recorded.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{Cookie, OriginState, StorageState},
};
use wasm_bindgen::JsValue;

use super::remote::Remote;
use crate::{
    chrome::{self, from_js, property},
    recorder::{TabId, TabInfo},
    worker::tap::command,
};

const STEP_WAIT_MS: i64 = 15_000;

pub struct Scratch<'a> {
    remote: &'a Remote,
    pub tab: TabId,
}

impl<'a> Scratch<'a> {
    pub async fn open(remote: &'a Remote) -> Result<Self> {
        let tab: TabInfo = chrome::call("tabs.create", (json!({ "url": "about:blank", "active": false }),)).await?;
        let scratch = Self { remote, tab: tab.id };
        remote.taps.with(tab.id, |tap| tap.watch.is_scratch = true);
        chrome::run("debugger.attach", (json!({ "tabId": tab.id }), "1.3")).await?;
        scratch.call("Network.enable", json!({})).await?;
        scratch.call("Network.setBypassServiceWorker", json!({ "bypass": true })).await?;
        scratch.call("Fetch.enable", json!({})).await?;
        Ok(scratch)
    }

    /// Waits until the tab has gone, so that the caller's next command does not take it for a page.
    pub async fn close(self) {
        chrome::within(STEP_WAIT_MS, chrome::run("tabs.remove", (self.tab,))).await;
    }

    async fn call(&self, method: &str, params: Value) -> Result<JsValue> {
        let late = || Error::new(ErrorCode::Timeout, "The browser did not answer. Try again.");
        chrome::within(STEP_WAIT_MS, command(self.tab, None, method, params)).await.ok_or_else(late)?
    }

    /// Runs a script in an empty page of the origin.
    async fn run_at(&self, origin: &str, expression: String) -> Result<JsValue> {
        self.call("Page.navigate", json!({ "url": origin })).await?;
        let outcome = self.call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true })).await?;
        match property(&outcome, "exceptionDetails.exception.className").as_string() {
            Some(name) => Err(Error::new(
                ErrorCode::BrowserFailed,
                format!("The localStorage of {origin} cannot be used ({name})."),
            )),
            None => Ok(property(&outcome, "result.value")),
        }
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        self.remote.taps.remove(self.tab);
        drop(chrome::begin("tabs.remove", (self.tab,)));
    }
}

impl Remote {
    pub(super) async fn save_state(&self) -> Result<StorageState> {
        let scratch = Scratch::open(self).await?;
        let cookies: Vec<Cookie> =
            from_js(property(&scratch.call("Network.getAllCookies", json!({})).await?, "cookies"))?;
        let (cookies, origins) = self
            .with(move |worker| {
                let (driving, grants, rules) =
                    (&worker.memory.driving, &worker.settings.grants, worker.settings.rules());
                let origins: BTreeSet<_> = driving.known_origins(grants, &rules).cloned().collect();
                let is_granted = |cookie: &Cookie| driving.has_cookies_of(&cookie.domain, grants, &rules);
                (cookies.into_iter().filter(is_granted).collect(), origins)
            })
            .await?;
        let mut state = StorageState { cookies, origins: Vec::new() };
        for origin in origins {
            let items = scratch
                .run_at(&origin, "Object.entries(localStorage).map(([name, value]) => ({ name, value }))".into())
                .await?;
            state.origins.push(OriginState { origin, local_storage: from_js(items)? });
        }
        scratch.close().await;
        state.origins.retain(|origin| !origin.local_storage.is_empty());
        Ok(state)
    }

    pub(super) async fn load_state(&self, state: StorageState) -> Result<()> {
        let scratch = Scratch::open(self).await?;
        let cookies = state.cookies.iter().map(|cookie| {
            let mut cookie = json!(cookie);
            cookie
                .as_object_mut()
                .into_iter()
                .for_each(|fields| fields.retain(|name, value| name != "expires" || value.as_f64() > Some(0.0)));
            cookie
        });
        let refused =
            |error| Error::new(ErrorCode::InvalidInput, format!("The browser refused one of the cookies: {error}"));
        scratch.call("Network.setCookies", json!({ "cookies": cookies.collect::<Vec<_>>() })).await.map_err(refused)?;
        for OriginState { origin, local_storage } in state.origins {
            scratch
                .run_at(
                    &origin,
                    format!(
                        "{}.forEach(({{ name, value }}) => localStorage.setItem(name, value))",
                        json!(local_storage)
                    ),
                )
                .await?;
        }
        scratch.close().await;
        Ok(())
    }
}
