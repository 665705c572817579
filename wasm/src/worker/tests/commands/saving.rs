//! Saving the worker's state while a command is running.

use serde_json::json;

use super::fixture::{Fixture, count_inputs};
use crate::{
    platform::{StorageArea, fake::with_browser},
    worker::tests::harness::{ORIGIN, count_calls},
};

const SAVE_MS: i64 = 20;

fn start_with_slow_storage() -> Fixture {
    let test = Fixture::start();
    with_browser(|browser| browser.slow_calls.insert("save_session", SAVE_MS));
    test
}

#[test]
fn a_burst_of_requests_shares_its_writes_and_all_of_it_is_saved() {
    let mut test = start_with_slow_storage();
    let call = test.begin("wait", json!({ "ms": 5000 }));
    test.harness.advance(200);
    let saves_before = count_calls("save_session");
    let urls: Vec<_> = (0..60).map(|number| format!("{ORIGIN}/picture-{number}.png")).collect();
    for url in &urls {
        let request = json!({ "url": url, "method": "GET", "headers": {} });
        test.emit("Network.requestWillBeSent", json!({ "requestId": url, "type": "Image", "request": request }));
        test.harness.advance(1);
    }
    assert!(test.is_running_after(call, 2 * SAVE_MS));

    let saves = count_calls("save_session") - saves_before;
    assert!(saves <= 6, "{saves} writes");
    let saved = with_browser(|browser| browser.storage[&StorageArea::Session].clone());
    assert!(urls.iter().all(|url| saved.contains(url)));
}

#[test]
fn a_click_does_not_wait_for_its_own_writes() {
    let mut test = start_with_slow_storage();
    test.begin_click("#save");
    test.harness.advance(2 * SAVE_MS);
    assert_eq!(count_inputs("mousePressed"), 1);
}
