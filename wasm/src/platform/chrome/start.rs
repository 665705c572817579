//! The entry point that `extension/worker.js` calls.

use std::panic::PanicHookInfo;

use tabtrace_chrome as chrome;
use tabtrace_chrome::Supervisor;
use wasm_bindgen::prelude::*;

/// `crashes` lists the crashes of earlier instances of this module in the same service worker.
#[wasm_bindgen]
pub fn start_worker(build: String, supervisor: Supervisor, crashes: JsValue) {
    chrome::supervise_with(supervisor);
    std::panic::set_hook(Box::new(|panic| chrome::report_crash(&describe(panic))));
    crate::worker::start(build, chrome::from_js(crashes).unwrap_or_default());
}

/// Includes the panic's message only if it is a literal, because a formatted one may quote a page.
fn describe(panic: &PanicHookInfo) -> String {
    let place = panic.location().map_or_else(String::new, |place| {
        // The full path of a dependency would name the home folder of whoever built it.
        let parts: Vec<_> = place.file().split(['/', '\\']).collect();
        format!(" at {}:{}", parts[parts.len().saturating_sub(4)..].join("/"), place.line())
    });
    let message = panic.payload().downcast_ref::<&str>().map_or_else(String::new, |message| format!(": {message}"));
    format!("panic{place}{message}")
}
