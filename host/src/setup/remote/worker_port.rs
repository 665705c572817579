//! A port to the extension's worker over CDP. The worker calls a binding to send, and the relay calls a function of the
//! worker to deliver. Each port has a CDP session and a binding of its own, so no message of an earlier port gets into it.

use std::{mem, time::Duration};

use native_messaging::host::MAX_FROM_BROWSER;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::devtools::DevTools;
use crate::{
    base::error::{Error, ErrorCode, Result},
    setup::browser::{Cdp, CdpEvent},
};

const EVALUATE_TIMEOUT: Duration = Duration::from_secs(10);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);

pub struct WorkerPort {
    cdp: Cdp,
    session: String,
    binding: String,
    /// The id of the port's object in the worker, once it has been offered.
    object: Value,
    parts: MessageParts,
}

/// What became of an offer, before the worker has accepted or refused it.
pub enum Offered {
    Waiting,
    /// The worker's script has not run yet.
    TooEarly,
    /// The extension is from before remote browsers.
    Unsupported,
}

impl WorkerPort {
    pub async fn attach(cdp: &Cdp, target: &str) -> Result<Self> {
        let attached = cdp.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true })).await?;
        Ok(Self {
            cdp: cdp.clone(),
            session: attached["sessionId"].as_str().unwrap_or_default().to_owned(),
            binding: format!("relay{:016x}", fastrand::u64(..)),
            object: Value::Null,
            parts: MessageParts::default(),
        })
    }

    /// `relay` is an id that stays the same for all the ports of one relay.
    pub async fn offer(&mut self, devtools: &mut DevTools, relay: u64) -> Result<Offered> {
        // Chromium pauses a worker that starts while DevTools is attached.
        self.cdp.send_in(Some(&self.session), "Runtime.runIfWaitingForDebugger", json!({}));
        self.call(devtools, "Runtime.addBinding", json!({ "name": self.binding })).await?;
        let has_started = "Boolean(globalThis.chrome?.runtime?.onConnect.hasListeners())";
        if self.evaluate(devtools, has_started).await? != true {
            return Ok(Offered::TooEarly);
        }
        let expression = format!("globalThis.relayPorts?.offer('{}', '{relay}')", self.binding);
        let mut offered = self.evaluate_keeping_messages(&expression).await?;
        if offered["exceptionDetails"].is_object() {
            return Ok(Offered::TooEarly);
        }
        self.object = offered["result"]["objectId"].take();
        Ok(if self.object.is_null() { Offered::Unsupported } else { Offered::Waiting })
    }

    /// The browser's time, in milliseconds since the Unix epoch.
    pub async fn read_clock(&self) -> Result<i64> {
        let time = self.evaluate_keeping_messages("Date.now()").await?["result"]["value"].as_f64();
        time.map(|ms| ms as i64).ok_or_else(worker_ended)
    }

    /// The worker's messages stay in their queue, so the end of the worker shows only as a timeout.
    async fn evaluate_keeping_messages(&self, expression: &str) -> Result<Value> {
        let reply = self.cdp.call_in(Some(&self.session), "Runtime.evaluate", json!({ "expression": expression }));
        timeout(EVALUATE_TIMEOUT, reply).await.map_err(|_| worker_ended())?
    }

    /// Use this only while the worker sends nothing that matters, since its messages are dropped meanwhile.
    pub async fn evaluate(&self, devtools: &mut DevTools, expression: &str) -> Result<Value> {
        let mut reply = self.call(devtools, "Runtime.evaluate", json!({ "expression": expression })).await?;
        Ok(reply["result"]["value"].take())
    }

    /// A worker that has been ended stays attached and answers no call, so this also watches for that.
    async fn call(&self, devtools: &mut DevTools, method: &str, params: Value) -> Result<Value> {
        let ended = async { while devtools.events.recv().await.is_some_and(|event| !self.is_end(&event)) {} };
        tokio::select! {
            reply = self.cdp.call_in(Some(&self.session), method, params) => reply,
            () = ended => Err(worker_ended()),
        }
    }

    fn is_end(&self, CdpEvent { session, method, params }: &CdpEvent) -> bool {
        match method.as_str() {
            "Inspector.targetCrashed" => session.as_ref() == Some(&self.session),
            "Target.detachedFromTarget" => params["sessionId"] == self.session,
            _ => false,
        }
    }

    /// Returns the worker's next message, or `None` once the port, the worker or the connection has ended. This is
    /// cancel-safe.
    pub async fn receive(&mut self, devtools: &mut DevTools) -> Option<String> {
        loop {
            let event = devtools.events.recv().await.filter(|event| !self.is_end(event))?;
            let is_own = event.session.as_ref() == Some(&self.session) && event.params["name"] == self.binding;
            if is_own && event.method == "Runtime.bindingCalled" {
                let (mark, part) = event.params["payload"].as_str()?.split_at_checked(1)?;
                match mark {
                    "+" => self.parts.add(part),
                    "." => match self.parts.finish(part) {
                        Some(message) => return Some(message),
                        None => continue,
                    },
                    _ => return None,
                }
            }
        }
    }

    /// Returns a function that delivers a message. The empty message only shows that the relay is still there.
    pub fn sender(&self) -> impl Fn(&str) + use<> {
        let (cdp, session, object) = (self.cdp.clone(), self.session.clone(), self.object.clone());
        move |text| {
            let function = "function (text) { this.receive(text); }";
            let call = json!({ "objectId": object, "functionDeclaration": function, "arguments": [{ "value": text }] });
            cdp.send_in(Some(&session), "Runtime.callFunctionOn", call);
        }
    }

    /// Tells the worker, which otherwise takes some seconds to notice that its relay has gone.
    pub async fn close(self, devtools: &mut DevTools) {
        let call = json!({ "objectId": self.object, "functionDeclaration": "function () { this.close(); }" });
        timeout(CLOSE_TIMEOUT, self.call(devtools, "Runtime.callFunctionOn", call)).await.ok();
    }
}

impl Drop for WorkerPort {
    fn drop(&mut self) {
        self.cdp.send_in(None, "Target.detachFromTarget", json!({ "sessionId": self.session }));
    }
}

fn worker_ended() -> Error {
    Error::new(ErrorCode::BrowserFailed, "the extension's worker has ended")
}

/// Joins the parts of a message. One that is too long for native messaging is dropped here too.
#[derive(Default)]
struct MessageParts {
    text: String,
    is_too_long: bool,
}

impl MessageParts {
    fn add(&mut self, part: &str) {
        self.is_too_long |= self.text.len() + part.len() > MAX_FROM_BROWSER;
        if !self.is_too_long {
            self.text.push_str(part);
        }
    }

    fn finish(&mut self, last_part: &str) -> Option<String> {
        self.add(last_part);
        let Self { text, is_too_long } = mem::take(self);
        (!is_too_long).then_some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_over_the_limit_is_dropped_whole_and_the_next_one_arrives() {
        let mut parts = MessageParts::default();
        parts.add(&"x".repeat(MAX_FROM_BROWSER));
        parts.add("too much");
        assert_eq!(parts.finish(""), None);
        parts.add("{\"a\"");
        assert_eq!(parts.finish(":1}").as_deref(), Some("{\"a\":1}"));
    }
}
