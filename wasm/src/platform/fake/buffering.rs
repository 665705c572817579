//! The buffer's folder as a map, and `chrome.webRequest` as a listener for each tab.

use std::rc::Rc;

use serde_json::Value;

use super::{FakePlatform, browser::call, with_browser};
use crate::{
    buffer::{RequestStage, WebRequest},
    platform::{BufferFolder, Pending, RequestEvents, Subscription, failure},
    recorder::TabId,
};

impl BufferFolder for FakePlatform {
    fn list_buffer_files(&self) -> Pending<Vec<String>> {
        call("list_buffer_files", |browser| Ok(browser.buffer_files.keys().cloned().collect()))
    }

    fn read_buffer_file(&self, name: &str) -> Pending<String> {
        call("read_buffer_file", |browser| browser.buffer_files.get(name).cloned().ok_or_else(|| failure("no file")))
    }

    fn write_buffer_file(&self, name: &str, text: &str) -> Pending<()> {
        call("write_buffer_file", |browser| {
            browser.buffer_files.insert(name.into(), text.into());
            Ok(())
        })
    }

    fn delete_buffer_file(&self, name: &str) -> Pending<()> {
        call("delete_buffer_file", |browser| {
            browser.buffer_files.remove(name).map(drop).ok_or_else(|| failure("no file"))
        })
    }
}

impl RequestEvents for FakePlatform {
    fn watch_requests(&self, tab: TabId, listener: Rc<dyn Fn(WebRequest)>) -> Subscription {
        with_browser(|browser| browser.request_listeners.insert(tab, Rc::downgrade(&listener)));
        Box::new(listener)
    }
}

/// Returns false if nobody is listening to the tab's requests.
pub fn emit_web_request(tab: TabId, stage: RequestStage, details: Value) -> bool {
    let mut request: WebRequest = serde_json::from_value(details).expect("the details of a request");
    request.stage = stage;
    let listener = with_browser(|browser| browser.request_listeners.get(&tab)?.upgrade());
    listener.map(|listener| listener(request)).is_some()
}
