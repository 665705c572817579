//! The system's notifications, which reach a person who is working in another program.

use std::{cell::RefCell, collections::BTreeSet};

use serde::Deserialize;
use serde_json::json;
use wasm_bindgen_futures::spawn_local;

use crate::chrome;

thread_local! {
    /// The ids of those that should be showing.
    static WANTED: RefCell<BTreeSet<&'static str>> = RefCell::default();
}

#[derive(Deserialize)]
pub struct Window {
    pub id: i64,
    pub focused: bool,
}

/// It stays until it is cleared or dismissed.
pub fn show(id: &'static str, message: &str) {
    let options = json!({
        "type": "basic",
        "iconUrl": "icons/128.png",
        "title": "Tabtrace needs you",
        "message": message,
        "requireInteraction": true,
    });
    WANTED.with_borrow_mut(|wanted| wanted.insert(id));
    let created = chrome::begin("notifications.create", (id, options));
    spawn_local(async move {
        // Chrome loads the icon first, and a `clear` in that time finds nothing to clear.
        if created.await.is_ok() && !WANTED.with_borrow(|wanted| wanted.contains(id)) {
            clear(id);
        }
    });
}

pub fn clear(id: &str) {
    WANTED.with_borrow_mut(|wanted| wanted.remove(id));
    drop(chrome::begin("notifications.clear", (id,)));
}

/// The window with a toolbar that the person used last. On macOS the browser can run with none.
pub async fn last_window() -> Option<Window> {
    chrome::call("windows.getLastFocused", (json!({ "windowTypes": ["normal"] }),)).await.ok()
}
