//! Which commands reach Chrome, and what a client sees of their results.

use serde_json::json;

use super::fixture::{BANK, Fixture, PAGE_URL, TestSession, sent, stub_result};
use crate::{
    platform::fake::with_browser,
    worker::tests::harness::{ORIGIN, WITH_NETWORK, cdp_calls},
};

#[test]
fn only_methods_on_the_allow_list_are_forwarded() {
    let (mut fixture, page) = Fixture::start();
    stub_result("Runtime.evaluate", 1, json!({ "result": { "value": 2 } }));
    let result = fixture.call(&page, "Runtime.evaluate", json!({ "expression": "1 + 1" }));
    assert_eq!(result, Ok(json!({ "result": { "value": 2 } })));
    assert_eq!(sent("Runtime.evaluate", "expression"), ["1 + 1"]);

    for method in ["Debugger.enable", "Page.setBypassCSP", "Target.createBrowserContext"] {
        fixture.assert_refused(&page, method, json!({}), "not_permitted");
    }
    fixture.assert_refused(&page.browser(), "Runtime.evaluate", json!({}), "not_permitted");
    fixture.assert_refused(&page, "Runtime.evaluate", json!("text"), "invalid_input");
}

#[test]
fn the_users_own_tab_is_no_target_even_at_a_granted_origin() {
    let (mut fixture, page) = Fixture::start();
    // The user's recording puts the debugger on their tab too.
    fixture.harness.start_recording(WITH_NETWORK);
    assert!(with_browser(|browser| browser.has_debugger(fixture.harness.tab)));
    assert_eq!(fixture.target_ids(&page), [fixture.main_frame()]);
    let params = json!({ "targetId": format!("frame-{}", fixture.harness.tab), "flatten": true });
    for method in ["Target.attachToTarget", "Target.closeTarget", "Target.activateTarget"] {
        fixture.assert_refused(&page.browser(), method, params.clone(), "page_not_found");
    }
}

#[test]
fn a_client_cannot_use_or_end_another_clients_session() {
    let (mut fixture, page) = Fixture::start();
    let other = fixture.connect().unwrap();
    let borrowed = TestSession { client: other.client, id: page.id.clone() };
    fixture.assert_refused(&borrowed, "Runtime.evaluate", json!({}), "Session with given id not found");
    fixture.assert_refused(&other, "Target.detachFromTarget", json!({ "sessionId": page.id }), "invalid_input");
    fixture.call(&page, "Runtime.evaluate", json!({})).unwrap();
}

#[test]
fn an_inaccessible_frame_and_the_frames_inside_it_can_be_set_up_but_not_used() {
    let (mut fixture, page) = Fixture::start();
    fixture.add_frame(None, "granted", ORIGIN);
    fixture.add_frame(None, "bank", BANK);
    fixture.add_frame(Some("bank"), "inside-bank", ORIGIN);
    for name in ["bank", "inside-bank"] {
        let frame = fixture.attach(&page, name).unwrap();
        fixture.enable(&frame, "Page");
        fixture.assert_refused(&frame, "Runtime.evaluate", json!({}), "not_granted");
        fixture.call(&frame, "Page.addScriptToEvaluateOnNewDocument", json!({ "source": "read()" })).unwrap();
    }
    let frame = fixture.attach(&page, "granted").unwrap();
    fixture.call(&frame, "Page.addScriptToEvaluateOnNewDocument", json!({ "source": "read()" })).unwrap();
    assert_eq!(sent("Page.addScriptToEvaluateOnNewDocument", "source"), ["", "", "read()"]);
    fixture.call(&frame, "Runtime.evaluate", json!({})).unwrap();
    assert_eq!(cdp_calls("Runtime.evaluate")[0].session.as_deref(), Some("granted"));
}

#[test]
fn a_frame_that_is_announced_without_a_url_is_judged_by_the_document_that_it_requested() {
    let (mut fixture, page) = Fixture::start();
    let request = json!({ "requestId": "1", "type": "Document", "frameId": "bank", "request": { "url": BANK } });
    fixture.emit("Network.requestWillBeSent", request);
    fixture.add_frame(None, "bank", "");
    let frame = fixture.attach(&page, "bank").unwrap();
    fixture.assert_refused(&frame, "Runtime.evaluate", json!({}), "not_granted");
}

#[test]
fn a_page_archive_is_refused_while_the_page_has_an_inaccessible_frame() {
    let (mut fixture, page) = Fixture::start();
    fixture.add_frame(None, "bank", BANK);
    fixture.assert_refused(&page, "Page.captureSnapshot", json!({}), "not_granted");
    fixture.emit("Target.detachedFromTarget", json!({ "sessionId": "bank" }));
    fixture.call(&page, "Page.captureSnapshot", json!({})).unwrap();
}

#[test]
fn a_blank_page_with_the_origin_of_an_inaccessible_opener_cannot_be_used() {
    let (mut fixture, page) = Fixture::start();
    fixture.load("about:blank");
    fixture.call(&page, "Runtime.evaluate", json!({})).unwrap();
    fixture.add_context(1, &fixture.main_frame(), BANK);
    fixture.assert_refused(&page, "Runtime.evaluate", json!({}), "not_granted");
}

#[test]
fn the_contexts_and_objects_of_an_inaccessible_frame_in_the_same_process_cannot_be_named() {
    let (mut fixture, page) = Fixture::start();
    fixture.add_context(1, &fixture.main_frame(), ORIGIN);
    fixture.add_context(2, "subdomain", "https://pay.shop.test");
    fixture.add_context(3, "subdomain", "");
    fixture.call(&page, "Runtime.callFunctionOn", json!({ "executionContextId": 1, "objectId": "-7.1.5" })).unwrap();
    for (params, error) in [
        (json!({ "contextId": 2 }), "not_granted"),
        (json!({ "executionContextId": 2.0 }), "not_granted"),
        (json!({ "uniqueContextId": "unique-2" }), "not_granted"),
        (json!({ "contextId": 3 }), "not_granted"),
        (json!({ "contextId": 4 }), "invalid_input"),
        (json!({ "objectId": "-7.2.5" }), "not_granted"),
        (json!({ "promiseObjectId": "-7.3.5" }), "not_granted"),
        (json!({ "objectId": "-7. 2.5" }), "invalid_input"),
        (json!({ "objectId": "-7.4294967298.5" }), "invalid_input"),
    ] {
        fixture.assert_refused(&page, "Runtime.callFunctionOn", params, error);
    }
}

#[test]
fn the_extensions_context_is_hidden_and_refused_even_where_every_site_is_accessible() {
    let (mut fixture, page) = Fixture::start_launched();
    let frame = fixture.main_frame();
    fixture.add_context(1, &frame, ORIGIN);
    fixture.add_context(2, &frame, "chrome-extension://tabtrace");
    fixture.enable(&page, "Runtime");
    fixture.add_context(3, &frame, "chrome-extension://tabtrace");
    fixture.assert_refused(&page, "Runtime.evaluate", json!({ "contextId": 2 }), "not_permitted");
    fixture.assert_refused(&page, "Runtime.getProperties", json!({ "objectId": "-7.3.1" }), "not_permitted");

    for id in [1, 2] {
        fixture.emit("Runtime.consoleAPICalled", json!({ "executionContextId": id }));
        fixture.emit("Runtime.executionContextDestroyed", json!({ "executionContextId": id }));
    }
    assert_eq!(fixture.event_fields(&page, "Runtime.executionContextCreated", "/context/id"), [1]);
    assert_eq!(fixture.event_fields(&page, "Runtime.consoleAPICalled", "/executionContextId"), [1]);
    assert_eq!(fixture.event_fields(&page, "Runtime.executionContextDestroyed", "/executionContextId"), [1]);
}

#[test]
fn an_isolated_world_gets_no_access_to_other_origins() {
    let (mut fixture, page) = Fixture::start();
    fixture.call(&page, "Page.createIsolatedWorld", json!({ "grantUniveralAccess": true })).unwrap();
    assert_eq!(sent("Page.createIsolatedWorld", "grantUniveralAccess"), [false]);
}

#[test]
fn input_that_can_paste_is_refused_in_the_users_browser() {
    let (mut fixture, page) = Fixture::start();
    fixture.assert_refused(&page, "Input.dispatchKeyEvent", json!({ "key": "v", "modifiers": 2 }), "not_permitted");
    fixture.assert_refused(&page, "Input.dispatchMouseEvent", json!({ "button": "middle" }), "not_permitted");
    fixture.call(&page, "Input.dispatchKeyEvent", json!({ "key": "v" })).unwrap();
}

#[test]
fn a_client_can_paste_in_a_launched_browser() {
    let (mut fixture, page) = Fixture::start_launched();
    fixture.call(&page, "Input.dispatchKeyEvent", json!({ "key": "v", "modifiers": 2 })).unwrap();
    assert_eq!(sent("Input.dispatchKeyEvent", "key"), ["v"]);
}

#[test]
fn only_the_cookies_of_accessible_sites_are_read_set_and_cleared() {
    let (mut fixture, page) = Fixture::start();
    let cookie = |domain| json!({ "name": "id", "value": "1", "domain": domain, "path": "/" });
    let (own, foreign) = (cookie("shop.test"), cookie("bank.test"));
    for method in ["Network.getAllCookies", "Network.getCookies"] {
        stub_result(method, 1, json!({ "cookies": [own, foreign] }));
    }
    for method in ["Network.getAllCookies", "Network.getCookies", "Storage.getCookies"] {
        assert_eq!(fixture.call(&page, method, json!({ "urls": [BANK] })), Ok(json!({ "cookies": [own] })));
    }

    fixture.assert_refused(&page, "Network.setCookie", foreign.clone(), "not_granted");
    fixture.assert_refused(&page, "Network.deleteCookies", json!({ "name": "id", "url": BANK }), "not_granted");
    fixture.assert_refused(&page, "Network.setCookies", json!({ "cookies": [own, foreign] }), "not_granted");
    fixture.call(&page.browser(), "Storage.setCookies", json!({ "cookies": [own] })).unwrap();
    assert_eq!(sent("Network.setCookies", "cookies"), [json!([own])]);

    fixture.call(&page, "Network.clearBrowserCookies", json!({})).unwrap();
    assert_eq!(sent("Network.deleteCookies", "domain"), ["shop.test"]);
    assert!(cdp_calls("Network.clearBrowserCookies").is_empty());
}

#[test]
fn only_the_storage_of_accessible_sites_can_be_read_and_watched() {
    let (mut fixture, page) = Fixture::start();
    for storage in [json!({ "securityOrigin": "HTTPS://bank.test" }), json!({ "storageKey": "https://bank.test/" })] {
        fixture.assert_refused(&page, "DOMStorage.getDOMStorageItems", json!({ "storageId": storage }), "not_granted");
    }
    fixture.call(&page, "DOMStorage.getDOMStorageItems", json!({ "storageId": { "securityOrigin": ORIGIN } })).unwrap();

    fixture.enable(&page, "DOMStorage");
    for origin in [BANK, ORIGIN] {
        fixture.emit("DOMStorage.domStorageItemAdded", json!({ "storageId": { "securityOrigin": origin } }));
    }
    assert_eq!(fixture.event_fields(&page, "DOMStorage.domStorageItemAdded", "/storageId/securityOrigin"), [ORIGIN]);
}

#[test]
fn the_navigation_history_does_not_name_inaccessible_pages() {
    let (mut fixture, page) = Fixture::start();
    let entry = |id: i64, url: &str, title: &str| json!({ "id": id, "url": url, "userTypedURL": url, "title": title });
    let current = entry(2, PAGE_URL, "Cart");
    stub_result("Page.getNavigationHistory", 1, json!({ "entries": [entry(1, BANK, "Balance"), current] }));
    let history = fixture.call(&page, "Page.getNavigationHistory", json!({}));
    assert_eq!(history, Ok(json!({ "entries": [entry(1, "", ""), current] })));
}

#[test]
fn a_body_can_be_read_only_if_its_request_ended_at_an_accessible_site() {
    let (mut fixture, page) = Fixture::start();
    for (id, url) in [("own", PAGE_URL), ("foreign", BANK), ("redirected", PAGE_URL), ("redirected", BANK)] {
        fixture.emit("Network.requestWillBeSent", json!({ "requestId": id, "request": { "url": url } }));
    }
    for method in ["Network.getResponseBody", "Network.getRequestPostData"] {
        fixture.call(&page, method, json!({ "requestId": "own" })).unwrap();
        for (id, error) in [("foreign", "not_granted"), ("redirected", "not_granted"), ("unknown", "invalid_input")] {
            fixture.assert_refused(&page, method, json!({ "requestId": id }), error);
        }
    }
}
