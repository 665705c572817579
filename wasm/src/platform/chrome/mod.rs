//! The real platform: each method is a call to `chrome.*` or to a web API.

mod calls;
mod events;
mod files;
mod indexed_db;
mod offscreen;
mod paint;
mod raw_json;
mod start;
mod web;
mod web_requests;

pub use self::raw_json::RawJson;
use tabtrace_chrome as chrome;

use super::{Channel, Platform};

pub struct ChromePlatform;

impl Platform for ChromePlatform {}

impl Channel for chrome::Port {
    fn post(&self, message: RawJson) -> bool {
        chrome::invoke_with(self, "postMessage", &js_sys::Array::of1(&message.0)).is_ok()
    }

    fn disconnect(&self) {
        chrome::Port::disconnect(self);
    }

    fn listen(&self, on_message: Box<dyn Fn(RawJson)>, on_close: Box<dyn Fn(Option<String>)>) {
        chrome::Port::listen(self, move |message| on_message(RawJson(message)), on_close);
    }
}
