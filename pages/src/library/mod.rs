//! The library page, `library.html`. It shows the list of recordings (`recording_list.rs`), with `?report=ID` one
//! recording's report (`report_viewer.rs`), and with `?skill=ID` the review that makes a skill of it (`skill_review.rs`).
//!
//! `recording_row.rs` fills in one row of the list, `list_place.rs` keeps the user's place in it, and `ticket.rs`
//! copies a recording's ticket.

mod list_place;
mod recording_list;
mod recording_row;
mod report_viewer;
mod review_values;
mod skill_review;
mod ticket;

use tabtrace_chrome::property;
use tabtrace_schema::bridge::PORT_NAME;
use url::form_urlencoded;
use wasm_bindgen::prelude::*;

use super::bridge::Bridge;

#[wasm_bindgen]
pub fn start_library() {
    let bridge = Bridge::new(PORT_NAME, drop);
    let query = location("search");
    let mut pairs = form_urlencoded::parse(query.trim_start_matches('?').as_bytes());
    match pairs.find(|(name, _)| name == "report" || name == "skill") {
        Some((name, id)) if name == "report" => report_viewer::open(bridge, id.into()),
        Some((_, id)) => skill_review::open(bridge, id.into()),
        None => recording_list::open(bridge),
    }
}

pub fn report_address(session_id: &str) -> String {
    address("report", session_id)
}

pub fn review_address(session_id: &str) -> String {
    address("skill", session_id)
}

fn address(view: &str, session_id: &str) -> String {
    format!("library.html?{view}={}", form_urlencoded::byte_serialize(session_id.as_bytes()).collect::<String>())
}

fn location(part: &str) -> String {
    property(&js_sys::global(), &format!("location.{part}")).as_string().unwrap_or_default()
}
