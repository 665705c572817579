//! "Copy as ticket", which puts the text of `tabtrace report --format markdown` on the clipboard.

use std::{cell::Cell, rc::Rc};

use serde_json::json;
use tabtrace_chrome as chrome;
use tabtrace_schema::{
    Result,
    wire::{Chunk, DaemonRequest},
};
use web_sys::Element;

use crate::{
    bridge::Bridge,
    dom::{element, set_sentence, set_text},
};

const CONFIRMATION_MS: i64 = 5000;
const FAILURE_MS: i64 = 15_000;

thread_local! {
    /// Counts the clicks, so that a slow ticket cannot replace a later one on the clipboard, or remove its notice.
    static LATEST_CLICK: Cell<u32> = const { Cell::new(0) };
}

pub async fn copy(bridge: &Rc<Bridge>, id: &str, button: &Element) {
    let click = LATEST_CLICK.get() + 1;
    LATEST_CLICK.set(click);
    show_notice("Writing the ticket…", false);
    let copied = match fetch(bridge, id).await {
        _ if LATEST_CLICK.get() != click => return,
        Ok(text) => write_to_clipboard(&text).await.map_err(|_| {
            format!("Chrome refused the clipboard. Try again and stay in this tab, or run `tabtrace report {id} --format markdown`")
        }),
        Err(error) => Err(error.to_string()),
    };
    match &copied {
        Ok(()) => show_notice("Ticket copied. Read it over before you share it.", false),
        Err(cause) => show_notice(&format!("The ticket was not copied: {cause}"), true),
    }
    let _ = button.toggle_attribute_with_force("data-copied", copied.is_ok());
    chrome::sleep(if copied.is_ok() { CONFIRMATION_MS } else { FAILURE_MS }).await;
    let _ = button.remove_attribute("data-copied");
    if LATEST_CLICK.get() == click {
        set_text(&element("notice"), "");
    }
}

async fn fetch(bridge: &Rc<Bridge>, id: &str) -> Result<String> {
    let Chunk { mut text, mut next } = bridge.command("report", json!({ "id": id, "format": "markdown" })).await?;
    while next.is_some() {
        let chunk: Chunk = bridge.call(DaemonRequest::Report { session_id: id.into(), from: next }).await?;
        text += &chunk.text;
        next = chunk.next;
    }
    Ok(text)
}

async fn write_to_clipboard(text: &str) -> Result<()> {
    chrome::settled(chrome::invoke(&js_sys::global(), "navigator.clipboard.writeText", (text,))?).await.map(drop)
}

fn show_notice(sentence: &str, is_failure: bool) {
    set_sentence(&element("notice"), sentence);
    let _ = element("notice").class_list().toggle_with_force("failed", is_failure);
}
