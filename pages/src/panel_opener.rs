//! A button that opens the side panel.

use serde_json::json;
use tabtrace_chrome as chrome;
use wasm_bindgen_futures::spawn_local;

use super::dom::{self, element, set_text};

/// Chrome opens the panel only synchronously in a click, so the window is looked up beforehand. `problem` is the id of
/// the element that shows a failure.
pub async fn offer(button: &str, problem: &'static str, on_open: fn()) {
    let window = chrome::begin("windows.getCurrent", [(); 0]).await.unwrap_or_default();
    let window = chrome::property(&window, "id").as_f64().map(|id| id as i64);
    dom::on(button, "click", move |_| {
        let opened = chrome::begin("sidePanel.open", (json!({ "windowId": window }),));
        spawn_local(async move {
            match opened.await {
                Ok(_) => on_open(),
                Err(error) => set_text(&element(problem), &error.message),
            }
        });
    });
}
