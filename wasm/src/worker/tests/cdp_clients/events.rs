//! Which events reach a client, and what is removed from them.

use serde_json::json;

use super::fixture::{BANK, Fixture, PAGE_URL, stub_result};
use crate::worker::tests::harness::ORIGIN;

#[test]
fn a_page_that_goes_to_an_inaccessible_site_appears_to_close_and_its_url_is_not_sent() {
    let (mut fixture, page) = Fixture::start();
    fixture.call(&page.browser(), "Target.setDiscoverTargets", json!({ "discover": true })).unwrap();
    fixture.enable(&page, "Page");
    fixture.load("https://bank.test/account");
    assert_eq!(fixture.event_fields(&page.browser(), "Target.detachedFromTarget", "/sessionId"), [json!(page.id)]);
    assert_eq!(fixture.event_fields(&page.browser(), "Target.targetDestroyed", "/targetId"), [fixture.main_frame()]);
    assert!(!fixture.has_sent("bank.test"));
}

#[test]
fn an_inaccessible_frame_reports_only_its_lifecycle() {
    let (mut fixture, page) = Fixture::start();
    fixture.add_frame(None, "bank", BANK);
    let frame = fixture.attach(&page, "bank").unwrap();
    for domain in ["Log", "Network", "Page"] {
        fixture.enable(&frame, domain);
    }
    for (method, expected) in [
        ("Log.entryAdded", 0),
        ("Network.requestWillBeSent", 0),
        ("Network.loadingFinished", 1),
        ("Page.frameStoppedLoading", 1),
    ] {
        fixture.emit_from(Some("bank"), method, json!({ "requestId": "1" }));
        assert_eq!(fixture.events(&frame, method).len(), expected, "{method}");
    }
}

#[test]
fn the_console_and_exceptions_of_an_inaccessible_context_are_not_sent() {
    let (mut fixture, page) = Fixture::start();
    fixture.enable(&page, "Runtime");
    fixture.add_context(1, &fixture.main_frame(), ORIGIN);
    fixture.add_context(2, "subdomain", "https://pay.shop.test");
    for id in [1, 2] {
        fixture.emit("Runtime.consoleAPICalled", json!({ "executionContextId": id }));
        fixture.emit("Runtime.exceptionThrown", json!({ "exceptionDetails": { "executionContextId": id } }));
    }
    assert_eq!(fixture.event_fields(&page, "Runtime.consoleAPICalled", "/executionContextId"), [1]);
    assert_eq!(fixture.event_fields(&page, "Runtime.exceptionThrown", "/exceptionDetails/executionContextId"), [1]);
}

#[test]
fn each_context_is_announced_once_even_if_it_appears_while_runtime_is_being_enabled() {
    let (mut fixture, page) = Fixture::start();
    let frame = fixture.main_frame();
    fixture.add_context(1, &frame, ORIGIN);
    stub_result("Runtime.enable", 500, json!({}));
    let enable = fixture.send(&page, "Runtime.enable", json!({}));
    fixture.settle();
    fixture.add_context(2, &frame, "");
    fixture.reply_to(enable).unwrap();
    fixture.add_context(2, &frame, "");
    fixture.add_context(3, &frame, "");
    fixture.enable(&page, "Runtime");
    assert_eq!(fixture.event_fields(&page, "Runtime.executionContextCreated", "/context/id"), [1, 2, 3]);
}

#[test]
fn only_the_traffic_of_inaccessible_sites_loses_its_credentials() {
    let (mut fixture, page) = Fixture::start();
    fixture.enable(&page, "Network");
    for (id, url, host) in [("own", PAGE_URL, "shop.test"), ("foreign", BANK, "bank.test")] {
        let secret = format!("{id}-secret");
        let headers = json!({ "Host": host, "Cookie": secret, "Authorization": secret, "Set-Cookie": secret });
        // The raw headers can arrive before their request.
        fixture.emit("Network.requestWillBeSentExtraInfo", json!({ "requestId": id, "headers": headers }));
        let request = json!({ "url": url, "headers": headers });
        fixture.emit("Network.requestWillBeSent", json!({ "requestId": id, "request": request }));
        let response = json!({ "requestId": id, "statusCode": 200, "headers": headers });
        fixture.emit("Network.responseReceivedExtraInfo", response);
    }
    for (method, pointer) in [
        ("Network.requestWillBeSentExtraInfo", "/headers"),
        ("Network.requestWillBeSent", "/request/headers"),
        ("Network.responseReceivedExtraInfo", "/headers"),
    ] {
        let headers = fixture.event_fields(&page, method, pointer);
        assert_eq!(headers[0]["Cookie"], "own-secret", "{method}");
        assert_eq!(headers[1], json!({ "Host": "bank.test" }), "{method}");
    }
}

#[test]
fn a_redirect_from_an_inaccessible_site_loses_its_cookies_even_if_its_headers_arrive_late() {
    let (mut fixture, page) = Fixture::start();
    fixture.enable(&page, "Network");
    let headers = json!({ "Set-Cookie": "bank-secret" });
    fixture.emit("Network.requestWillBeSent", json!({ "requestId": "1", "request": { "url": BANK } }));
    let redirect = json!({ "url": BANK, "headers": headers });
    let next_request = json!({ "requestId": "1", "request": { "url": PAGE_URL }, "redirectResponse": redirect });
    fixture.emit("Network.requestWillBeSent", next_request);
    fixture
        .emit("Network.responseReceivedExtraInfo", json!({ "requestId": "1", "statusCode": 302, "headers": headers }));
    assert_eq!(fixture.events(&page, "Network.requestWillBeSent").len(), 2);
    assert_eq!(fixture.events(&page, "Network.responseReceivedExtraInfo").len(), 1);
    assert!(!fixture.has_sent("bank-secret"));
}

#[test]
fn only_downloads_from_accessible_sites_are_reported() {
    let (mut fixture, page) = Fixture::start();
    let browser = page.browser();
    fixture.assert_refused(&browser, "Browser.setDownloadBehavior", json!({ "behavior": "deny" }), "not_permitted");
    fixture.call(&browser, "Browser.setDownloadBehavior", json!({ "eventsEnabled": true })).unwrap();
    for url in [BANK, PAGE_URL] {
        fixture.emit("Page.downloadWillBegin", json!({ "guid": url, "url": url }));
        for state in ["inProgress", "canceled"] {
            fixture.emit("Page.downloadProgress", json!({ "guid": url, "state": state }));
        }
    }
    assert_eq!(fixture.event_fields(&browser, "Browser.downloadWillBegin", "/url"), [PAGE_URL]);
    assert_eq!(fixture.event_fields(&browser, "Browser.downloadProgress", "/state"), ["inProgress", "canceled"]);
}
