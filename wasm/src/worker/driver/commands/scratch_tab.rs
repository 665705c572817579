//! A temporary background tab for reaching cookies and localStorage. The tab is not a page and is not recorded, and each
//! of its requests is answered with an empty document without asking a server.

use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result};

use crate::{
    cdp::{
        RequestPattern,
        protocol::{Request, fetch, network, page, runtime},
    },
    platform::{TabPlacement, cdp_call, now, platform, sleep, timeout},
    recorder::TabId,
    worker::{debugger::HTTP_ONLY_PATH, driver::tasks::TaskHandle},
};

const REQUEST_TIMEOUT_MS: i64 = 15_000;
const POLL_MS: i64 = 20;

/// Dropping this closes the tab.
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
        scratch.call(network::EnableWithDefaults {}).await?;
        scratch.call(network::SetBypassServiceWorker { bypass: true }).await?;
        // The default pattern matches every request.
        scratch.call(fetch::Enable { patterns: vec![RequestPattern::default()] }).await?;
        Ok(scratch)
    }

    /// Waits until the tab has gone, so that the caller's next command does not take it for a page.
    pub async fn close(self) {
        timeout(REQUEST_TIMEOUT_MS, platform().close_tab(self.tab)).await;
    }

    pub(super) async fn call<R: Request>(&self, request: R) -> Result<R::Reply> {
        let timed_out = || Error::new(ErrorCode::Timeout, "The browser did not answer. Try again.");
        timeout(REQUEST_TIMEOUT_MS, cdp_call(self.tab, None, request)).await.ok_or_else(timed_out)?
    }

    /// Opens an empty page of the origin. Returns false for an http origin that the browser opens only over https.
    pub(super) async fn visit(&self, origin: &str) -> Result<bool> {
        let path = if origin.starts_with("http:") { HTTP_ONLY_PATH } else { "/" };
        let reply = self.call(page::Navigate { url: format!("{origin}{path}") }).await?;
        match reply.error_text.filter(|error| !error.is_empty()) {
            Some(error) if error == "net::ERR_CONNECTION_REFUSED" => Ok(false),
            Some(error) => Err(storage_unusable(origin, &error)),
            // Chrome can reply while scripts still run in the previous page.
            None => self.wait_until(origin, &format!("location.origin === {}", json!(origin))).await.map(|()| true),
        }
    }

    /// `origin` is only for the error message.
    pub(super) async fn evaluate(&self, origin: &str, expression: &str) -> Result<Value> {
        let request = runtime::Evaluate { expression: expression.into(), return_by_value: true, ..Default::default() };
        let evaluation = self.call(request).await?;
        match evaluation.exception_details.and_then(|details| details.exception.class_name) {
            Some(name) => Err(storage_unusable(origin, &name)),
            None => Ok(evaluation.result.value.unwrap_or_default()),
        }
    }

    pub(super) async fn wait_until(&self, origin: &str, condition: &str) -> Result<()> {
        let deadline = now() + REQUEST_TIMEOUT_MS;
        while self.evaluate(origin, condition).await? != true {
            if now() > deadline {
                return Err(storage_unusable(origin, "the browser did not confirm it in time"));
            }
            sleep(POLL_MS).await;
        }
        Ok(())
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        self.task.cdp_events.forget_tab(self.tab);
        drop(platform().close_tab(self.tab));
    }
}

pub fn storage_unusable(origin: &str, cause: &str) -> Error {
    Error::new(ErrorCode::BrowserFailed, format!("The localStorage of {origin} cannot be used ({cause})."))
}
