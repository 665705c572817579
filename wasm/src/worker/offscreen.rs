//! A hidden page that does for the worker what only a document can.

use std::cell::Cell;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tabtrace_schema::Result;

use crate::chrome;

thread_local! {
    static USERS: Cell<u32> = const { Cell::new(0) };
}

/// An extension has one such page. It is open for as long as one of these exists.
pub struct Offscreen(());

impl Offscreen {
    pub async fn open() -> Result<Self> {
        let is_first = USERS.replace(USERS.get() + 1) == 0;
        let user = Self(());
        if is_first {
            // A killed worker may have left one behind.
            let _ = chrome::run("offscreen.closeDocument", ()).await;
            let justification = "Holds a trace while it is saved, and checks the syntax of secret selectors";
            let page =
                json!({ "url": "offscreen.html", "reasons": ["BLOBS", "DOM_PARSER"], "justification": justification });
            chrome::run("offscreen.createDocument", (page,)).await?;
        }
        Ok(user)
    }

    pub async fn append(&self, text: &str) -> Result<()> {
        self.ask::<u32>(json!({ "append": text })).await.map(drop)
    }

    /// An address for all that was appended.
    pub async fn blob_url(&self) -> Result<String> {
        self.ask(json!({})).await
    }

    pub async fn invalid_selectors(&self, selectors: &[String]) -> Result<Vec<String>> {
        self.ask(json!({ "selectors": selectors })).await
    }

    async fn ask<T: DeserializeOwned>(&self, request: Value) -> Result<T> {
        chrome::call("runtime.sendMessage", (request,)).await
    }
}

impl Drop for Offscreen {
    fn drop(&mut self) {
        if USERS.replace(USERS.get() - 1) == 1 {
            wasm_bindgen_futures::spawn_local(async { drop(chrome::run("offscreen.closeDocument", ()).await) });
        }
    }
}
