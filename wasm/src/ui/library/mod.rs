//! The library page, `library.html`. It shows the list of recordings (`recording_list.rs`) or, with `?report=ID`, one
//! recording's report (`report_viewer.rs`).

mod recording_list;
mod report_viewer;

use wasm_bindgen::prelude::*;

use super::bridge::Bridge;
use crate::{bridge::PORT_NAME, chrome::property};

#[wasm_bindgen]
pub fn start_library() {
    let bridge = Bridge::new(PORT_NAME, drop);
    let query = location("search");
    match url::form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).find(|(name, _)| name == "report") {
        Some((_, id)) => report_viewer::open(bridge, id.into()),
        None => recording_list::open(bridge),
    }
}

pub fn report_address(session_id: &str) -> String {
    format!("library.html?report={}", url::form_urlencoded::byte_serialize(session_id.as_bytes()).collect::<String>())
}

fn location(part: &str) -> String {
    property(&js_sys::global(), &format!("location.{part}")).as_string().unwrap_or_default()
}
