//! A fake web, which has only what a test has put there.

use std::{cell::RefCell, collections::BTreeMap};

use super::{FakePlatform, browser::call};
use crate::platform::{FetchRequest, Pending, Web, failure};

thread_local! {
    /// The bodies by their URLs.
    pub static FILES: RefCell<BTreeMap<String, String>> = RefCell::default();
    pub static REQUESTS: RefCell<Vec<FetchRequest>> = RefCell::default();
}

impl Web for FakePlatform {
    fn get_from_web(&self, request: FetchRequest) -> Pending<Vec<u8>> {
        call("get_from_web", |_| {
            let body = FILES.with_borrow(|files| files.get(&request.url).cloned());
            REQUESTS.with_borrow_mut(|requests| requests.push(request));
            body.map(String::into_bytes).ok_or_else(|| failure("not found"))
        })
    }
}
