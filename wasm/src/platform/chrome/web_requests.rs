//! Listening to `chrome.webRequest` for one tab.

use std::rc::Rc;

use js_sys::{Array, ArrayBuffer, Uint8Array};
use serde_json::json;
use tabtrace_chrome::{self as chrome, property};
use wasm_bindgen::JsCast;

use super::{ChromePlatform, RawJson};
use crate::{
    buffer::{RequestStage, WebRequest},
    platform::{RequestEvents, Subscription},
    recorder::TabId,
    secrets::MAX_BODY_BYTES,
};

/// Without `extraHeaders` Chrome leaves out cookies, whose values have to be known in order to redact them elsewhere.
const EVENTS: [(&str, RequestStage, &[&str]); 5] = [
    ("webRequest.onBeforeRequest", RequestStage::Began, &["requestBody"]),
    ("webRequest.onSendHeaders", RequestStage::Sent, &["requestHeaders", "extraHeaders"]),
    ("webRequest.onBeforeRedirect", RequestStage::Answered, &["responseHeaders", "extraHeaders"]),
    ("webRequest.onResponseStarted", RequestStage::Answered, &["responseHeaders", "extraHeaders"]),
    ("webRequest.onErrorOccurred", RequestStage::Failed, &[]),
];

impl RequestEvents for ChromePlatform {
    fn watch_requests(&self, tab: TabId, listener: Rc<dyn Fn(WebRequest)>) -> Subscription {
        let filter = json!({ "urls": ["http://*/*", "https://*/*"], "tabId": tab });
        Box::new(EVENTS.map(|(path, stage, details)| {
            let listener = listener.clone();
            chrome::listen_until_dropped(path, (&filter, details), move |[details, ..]| {
                let details = RawJson(details);
                if let Ok(mut request) = details.parse::<WebRequest>() {
                    request.stage = stage;
                    request.raw_body = raw_body(&details);
                    listener(request);
                }
            })
        }))
    }
}

/// Reads more than is kept, so that a body that is cut is known to be so.
fn raw_body(details: &RawJson) -> Option<String> {
    let parts: Array = details.get("requestBody.raw").0.dyn_into().ok()?;
    let mut bytes = Vec::new();
    for part in parts.iter().filter_map(|part| property(&part, "bytes").dyn_into::<ArrayBuffer>().ok()) {
        let room = 2 * MAX_BODY_BYTES - bytes.len();
        bytes.extend(Uint8Array::new(&part).subarray(0, room as u32).to_vec());
    }
    (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into_owned())
}
