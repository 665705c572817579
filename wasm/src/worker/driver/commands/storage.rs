//! Saving and loading cookies and localStorage, in a tab of its own that is no page and is not recorded.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{Cookie, OriginState, SameSite, StorageState},
};
use url::Host;

use crate::recorder::TabId;
use crate::{
    platform::{RawJson, TabPlacement, now, platform, sleep, timeout},
    worker::debugger::HTTP_ONLY_PATH,
    worker::driver::commands::command,
    worker::driver::tasks::TaskHandle,
};

const STEP_WAIT_MS: i64 = 15_000;
const POLL_MS: i64 = 20;

pub struct Scratch<'a> {
    task: &'a TaskHandle,
    pub tab: TabId,
}

impl<'a> Scratch<'a> {
    pub async fn open(task: &'a TaskHandle) -> Result<Self> {
        let tab = platform().create_tab("about:blank", TabPlacement::Background).await?;
        let scratch = Self { task, tab: tab.id };
        task.cdp_events.with_tab(tab.id, |listener| listener.activity.is_scratch = true);
        platform().attach_debugger(tab.id).await?;
        scratch.call("Network.enable", json!({})).await?;
        scratch.call("Network.setBypassServiceWorker", json!({ "bypass": true })).await?;
        scratch.call("Fetch.enable", json!({})).await?;
        Ok(scratch)
    }

    /// Waits until the tab has gone, so that the caller's next command does not take it for a page.
    pub async fn close(self) {
        timeout(STEP_WAIT_MS, platform().close_tab(self.tab)).await;
    }

    async fn call(&self, method: &str, params: Value) -> Result<RawJson> {
        let late = || Error::new(ErrorCode::Timeout, "The browser did not answer. Try again.");
        timeout(STEP_WAIT_MS, command(self.tab, None, method, params)).await.ok_or_else(late)?
    }

    async fn cookies(&self) -> Result<Vec<Cookie>> {
        self.call("Network.getAllCookies", json!({})).await?.get("cookies").parse()
    }

    /// Goes to an empty page of the origin. Gives false for an http origin that the browser only ever opens over https.
    async fn enter(&self, origin: &str) -> Result<bool> {
        let path = if origin.starts_with("http:") { HTTP_ONLY_PATH } else { "/" };
        let navigation = self.call("Page.navigate", json!({ "url": format!("{origin}{path}") })).await?;
        match navigation.get("errorText").as_string().filter(|error| !error.is_empty()) {
            Some(error) if error == "net::ERR_CONNECTION_REFUSED" => Ok(false),
            Some(error) => Err(unusable(origin, &error)),
            // The answer can come while scripts still run in the page before.
            None => self.wait_for(origin, &format!("location.origin === {}", json!(origin))).await.map(|()| true),
        }
    }

    async fn evaluate(&self, origin: &str, expression: &str) -> Result<RawJson> {
        let outcome = self.call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true })).await?;
        match outcome.get("exceptionDetails.exception.className").as_string() {
            Some(name) => Err(unusable(origin, &name)),
            None => Ok(outcome.get("result.value")),
        }
    }

    async fn wait_for(&self, origin: &str, condition: &str) -> Result<()> {
        let deadline = now() + STEP_WAIT_MS;
        while !self.evaluate(origin, condition).await?.parse().unwrap_or(false) {
            if now() > deadline {
                return Err(unusable(origin, "the browser did not confirm it in time"));
            }
            sleep(POLL_MS).await;
        }
        Ok(())
    }

    /// Chrome drops a cookie that breaks one of its rules, and reports no error for some of those.
    async fn set_cookies(&self, cookies: &[Cookie]) -> Result<()> {
        let refused =
            |error| Error::new(ErrorCode::InvalidInput, format!("The browser refused one of the cookies: {error}"));
        let parameters: Vec<_> = cookies.iter().map(cookie_parameters).collect();
        self.call("Network.setCookies", json!({ "cookies": parameters })).await.map_err(refused)?;
        let key = |cookie: &Cookie| (cookie.name.clone(), Host::parse(cookie.domain.trim_start_matches('.')).ok());
        let kept: BTreeSet<_> = self.cookies().await?.iter().map(key).collect();
        let seconds = platform().system_time_ms() as f64 / 1000.0;
        let has_expired = |cookie: &Cookie| cookie.expires.is_some_and(|at| at > 0.0 && at <= seconds);
        match cookies.iter().find(|cookie| !has_expired(cookie) && !kept.contains(&key(cookie))) {
            Some(Cookie { name, domain, .. }) => Err(Error::new(
                ErrorCode::InvalidInput,
                format!(
                    "The browser did not keep the cookie {name:?} of {domain}. Mend it, or take it out of the state."
                ),
            )),
            None => Ok(()),
        }
    }

    /// `setItem` returns before the browser's storage process has the value, and closing a tab kills its process with
    /// whatever it has not sent. So this tab stays until another has read the items.
    async fn set_items(&self, OriginState { origin, local_storage }: &OriginState) -> Result<()> {
        if !self.enter(origin).await? {
            return Err(unusable(origin, "the browser opens that site only over https"));
        }
        let items = format!("[...new Map({}.map((item) => [item.name, item.value]))]", json!(local_storage));
        // The two tabs may share a process, and so its cache. The first use of sessionStorage waits for the storage
        // process, behind the writes.
        let write =
            format!("{items}.forEach(([name, value]) => localStorage.setItem(name, value)), sessionStorage.length");
        self.evaluate(origin, &write).await?;
        let reader = Self::open(self.task).await?;
        reader.enter(origin).await?;
        reader
            .wait_for(origin, &format!("{items}.every(([name, value]) => localStorage.getItem(name) === value)"))
            .await?;
        reader.close().await;
        Ok(())
    }
}

fn unusable(origin: &str, cause: &str) -> Error {
    Error::new(ErrorCode::BrowserFailed, format!("The localStorage of {origin} cannot be used ({cause})."))
}

fn cookie_parameters(cookie: &Cookie) -> Value {
    let mut parameters = json!(cookie);
    if let Some(fields) = parameters.as_object_mut() {
        if cookie.expires.is_none_or(|at| at <= 0.0) {
            fields.remove("expires");
        }
        // Other browsers save a cookie without the attribute like this, and Chrome takes None only with Secure.
        if matches!(cookie.same_site, SameSite::None) && !cookie.secure {
            fields.remove("sameSite");
        }
    }
    parameters
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        self.task.cdp_events.forget_tab(self.tab);
        drop(platform().close_tab(self.tab));
    }
}

impl TaskHandle {
    pub async fn save_state(&self) -> Result<StorageState> {
        let scratch = Scratch::open(self).await?;
        let cookies = scratch.cookies().await?;
        let (cookies, origins) = self
            .with_state(move |worker| {
                let (driving, grants, rules) = (
                    &worker.recording.session.driving,
                    &worker.recording.settings.grants,
                    worker.recording.settings.rules(),
                );
                let origins: BTreeSet<_> = driving.known_origins(grants, &rules).cloned().collect();
                let is_granted = |cookie: &Cookie| driving.has_cookies_of(&cookie.domain, grants, &rules);
                (cookies.into_iter().filter(is_granted).collect(), origins)
            })
            .await?;
        let mut state = StorageState { cookies, origins: Vec::new() };
        for origin in origins {
            if scratch.enter(&origin).await? {
                let read = "Object.entries(localStorage).map(([name, value]) => ({ name, value }))";
                let local_storage = scratch.evaluate(&origin, read).await?.parse()?;
                state.origins.push(OriginState { origin, local_storage });
            }
        }
        scratch.close().await;
        state.origins.retain(|origin| !origin.local_storage.is_empty());
        Ok(state)
    }

    /// Succeeds only once all of the state has been read back.
    pub async fn load_state(&self, state: StorageState) -> Result<()> {
        let scratch = Scratch::open(self).await?;
        if !state.cookies.is_empty() {
            scratch.set_cookies(&state.cookies).await?;
        }
        for origin in &state.origins {
            scratch.set_items(origin).await?;
        }
        scratch.close().await;
        Ok(())
    }
}
