//! The worker's side of `extension/offscreen.js`.

use std::cell::Cell;

use serde_json::json;
use tabtrace_schema::Result;

use super::calls::{call, run};
use crate::platform::{OffscreenPage, Pending};

thread_local! {
    static HANDLES: Cell<u32> = const { Cell::new(0) };
}

/// An extension can have only one offscreen page, so all handles share it.
pub struct Offscreen(());

impl Offscreen {
    pub async fn open() -> Result<Self> {
        let is_first = HANDLES.replace(HANDLES.get() + 1) == 0;
        let handle = Self(());
        if is_first {
            // A killed worker may have left its page open.
            run("offscreen.closeDocument", ()).await.ok();
            let justification = "Holds a trace while it is saved, and checks the syntax of secret selectors";
            let page =
                json!({ "url": "offscreen.html", "reasons": ["BLOBS", "DOM_PARSER"], "justification": justification });
            run("offscreen.createDocument", (page,)).await?;
        }
        Ok(handle)
    }
}

impl OffscreenPage for Offscreen {
    fn append_to_blob(&self, text: &str) -> Pending<()> {
        // Unlike `run`, this fails if the page is not there to reply with its count of pieces.
        let count = call::<u32>("runtime.sendMessage", (json!({ "append": text }),));
        Box::pin(async { count.await.map(drop) })
    }

    fn blob_url(&self) -> Pending<String> {
        call("runtime.sendMessage", (json!({}),))
    }

    fn invalid_selectors(&self, selectors: &[String]) -> Pending<Vec<String>> {
        call("runtime.sendMessage", (json!({ "selectors": selectors }),))
    }
}

impl Drop for Offscreen {
    fn drop(&mut self) {
        if HANDLES.replace(HANDLES.get() - 1) == 1 {
            drop(run("offscreen.closeDocument", ()));
        }
    }
}
