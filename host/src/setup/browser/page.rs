//! A CDP session with one target: a tab, a popup, an out-of-process frame or a worker.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Cdp;
use crate::base::error::{Error, ErrorCode, Result};

const WAIT_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(40);

#[derive(Clone)]
pub struct Page {
    cdp: Cdp,
    target_id: String,
    session: String,
    /// The execution context that scripts run in, if it is not the target's default one.
    context: Option<u64>,
}

/// Returns a JavaScript expression for the first element that matches a CSS selector.
pub fn query(selector: &str) -> String {
    format!("document.querySelector({})", Value::from(selector))
}

impl Page {
    pub async fn attach(cdp: &Cdp, target_id: &str) -> Result<Self> {
        let reply = cdp.call("Target.attachToTarget", json!({ "targetId": target_id, "flatten": true })).await?;
        let session = reply["sessionId"].as_str().unwrap_or_default().to_owned();
        Ok(Self { cdp: cdp.clone(), target_id: target_id.to_owned(), session, context: None })
    }

    /// Returns a handle to the same session whose scripts run in another execution context.
    pub fn in_context(&self, context: u64) -> Self {
        Self { context: Some(context), ..self.clone() }
    }

    pub fn cdp(&self) -> &Cdp {
        &self.cdp
    }

    pub fn target_id(&self) -> &str {
        &self.target_id
    }

    pub fn session(&self) -> &str {
        &self.session
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.cdp.call_in(Some(&self.session), method, params).await
    }

    /// Goes to `url` as if it had been typed into the address bar, and waits until it has loaded.
    pub async fn goto(&self, url: &str) -> Result<()> {
        let reply = self.call("Page.navigate", json!({ "url": url, "transitionType": "typed" })).await?;
        if let Some(cause) = reply["errorText"].as_str() {
            return Err(Error::new(ErrorCode::BrowserFailed, format!("cannot open {url}: {cause}")));
        }
        self.wait_for("document.readyState === 'complete'").await.map(drop)
    }

    /// Runs a script and returns its value. A promise is awaited.
    pub async fn eval(&self, script: &str) -> Result<Value> {
        Ok(self.evaluate(script, true).await?["value"].take())
    }

    /// Like [`Self::eval`], but returns a `Runtime.RemoteObject`.
    pub async fn evaluate(&self, script: &str, by_value: bool) -> Result<Value> {
        let mut params = json!({ "expression": script, "returnByValue": by_value, "awaitPromise": true });
        if let Some(context) = self.context {
            params["contextId"] = context.into();
        }
        let mut reply = self.call("Runtime.evaluate", params).await?;
        if let Some(details) = reply.get("exceptionDetails") {
            let cause = details["exception"]["description"].as_str().or(details["text"].as_str()).unwrap_or_default();
            return Err(Error::new(ErrorCode::BrowserFailed, format!("a script in the page failed: {cause}")));
        }
        Ok(reply["result"].take())
    }

    /// Evaluates an expression repeatedly until it is truthy, and returns its value. An exception or a navigation only
    /// causes a retry.
    pub async fn wait_for(&self, condition: &str) -> Result<Value> {
        self.poll(&format!("(async () => (await ({condition})) || null)()"), condition).await
    }

    /// Runs a script repeatedly until it returns something other than null.
    pub(super) async fn poll(&self, script: &str, what: &str) -> Result<Value> {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        loop {
            let cause = match self.eval(script).await {
                Ok(Value::Null) => String::new(),
                Ok(value) => return Ok(value),
                Err(error) if !self.cdp.is_open() => return Err(error),
                Err(error) => format!(" ({error})"),
            };
            if Instant::now() >= deadline {
                let message = format!("waited {} s for {what}{cause}", WAIT_TIMEOUT.as_secs());
                return Err(Error::new(ErrorCode::Timeout, message));
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Sends an input event. An event that closes its page gets no reply, which counts as success.
    pub(super) async fn input(&self, method: &str, params: Value) -> Result<()> {
        let Err(error) = self.call(method, params).await else { return Ok(()) };
        let is_attached = self.call("Target.getTargetInfo", json!({})).await.is_ok();
        if is_attached || !self.cdp.is_open() { Err(error) } else { Ok(()) }
    }
}
