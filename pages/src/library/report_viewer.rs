//! Shows one recording's report in a sandboxed iframe. The report is the same file that `tabtrace report` writes, and
//! is not stored.

use std::rc::Rc;

use futures_channel::oneshot;
use js_sys::Array;
use serde::Deserialize;
use serde_json::json;
use tabtrace_chrome as chrome;
use tabtrace_chrome::{failure, property, thrown, timeout};
use tabtrace_schema::{
    Result, SessionSummary,
    wire::{Chunk, DaemonRequest},
};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;
use web_sys::{Blob, MessageChannel, MessagePort};

use super::{location, review_address};
use crate::{
    bridge::Bridge,
    dom::{self, element, set_attribute, set_text},
};

const FRAME_WAIT_MS: i64 = 30_000;

pub fn open(bridge: Rc<Bridge>, id: String) {
    element("reader").set_hidden(false);
    set_text(&element("progress"), "Making the report…");
    spawn_local(async move {
        if let Err(error) = show(&bridge, &id).await {
            element("report").set_hidden(true);
            dom::set_sentence(&element("report-problem"), &format!("The report cannot be shown: {error}"));
        }
        set_text(&element("progress"), "");
    });
}

async fn show(bridge: &Rc<Bridge>, id: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Shown {
        session: SessionSummary,
    }
    let Shown { session } = bridge.command("show", json!({ "id": id, "limit": 0 })).await?;
    let name = Some(session.task.as_str()).filter(|task| !task.is_empty()).unwrap_or("Report");
    dom::document().set_title(&format!("{name} · Tabtrace"));

    set_attribute(&element("make-skill"), "href", &review_address(&session.session_id));
    element("make-skill").set_hidden(session.ended_at.is_none());

    let (port, pieces, mut from) = (connect_frame().await?, Array::new(), None);
    loop {
        let Chunk { text, next } =
            bridge.call(DaemonRequest::Report { session_id: session.session_id.clone(), from }).await?;
        let piece = JsValue::from(text);
        port.post_message(&piece).map_err(thrown)?;
        pieces.push(&piece);
        from = next;
        if from.is_none() {
            break;
        }
    }
    port.post_message(&JsValue::NULL).map_err(thrown)?;

    // With this type the blob can only be downloaded, and never opens as a page with the extension's origin.
    let options = chrome::to_js(&json!({ "type": "application/octet-stream" }))?;
    let file = Blob::new_with_str_sequence_and_options(&pieces, options.unchecked_ref()).map_err(thrown)?;
    let address = chrome::invoke_with(&js_sys::global(), "URL.createObjectURL", &Array::of1(&file))?;
    let link = element("download");
    set_attribute(&link, "href", &address.as_string().unwrap_or_default());
    set_attribute(&link, "download", &format!("tabtrace-{}.html", session.session_id));
    link.set_hidden(false);
    Ok(())
}

/// Loads the sandboxed iframe at the step that this page's fragment names. The report's chunks are sent through the
/// returned port, and the iframe sends back each change of its fragment.
async fn connect_frame() -> Result<MessagePort> {
    let (frame, (sender, loaded)) = (element("report"), oneshot::channel());
    frame.set_onload(Some(Closure::once_into_js(move || sender.send(()).is_ok()).unchecked_ref()));
    set_attribute(&frame, "src", &format!("report-frame.html{}", location("hash")));
    timeout(FRAME_WAIT_MS, loaded).await.ok_or_else(|| failure("its frame did not load; reload this page"))?.ok();
    frame.set_onload(None);

    let channel = MessageChannel::new().map_err(thrown)?;
    let keep_address = Closure::<dyn Fn(JsValue)>::new(|message: JsValue| {
        if let Some(hash) = property(&message, "data").as_string().filter(|hash| hash.starts_with('#')) {
            let _ = chrome::invoke(&js_sys::global(), "history.replaceState", ((), "", hash));
        }
    });
    channel.port1().set_onmessage(Some(keep_address.into_js_value().unchecked_ref()));
    // The target origin has to be "*", because a sandboxed iframe's origin is opaque.
    let arguments = Array::of3(&JsValue::NULL, &"*".into(), &Array::of1(&channel.port2()));
    chrome::invoke_with(&frame, "contentWindow.postMessage", &arguments)?;
    dom::focus(&frame);
    Ok(channel.port1())
}
