//! Final checks on a user's recording.

use serde_json::json;

use super::{Recording, Trace};
use crate::support::Site;

#[test]
fn checks_give_a_recording_its_verdict_and_its_exit_code() {
    let login = "<title>Sign in</title><form method=post><input id=pw type=password><button>Enter</button></form>";
    let r = Recording::ready(
        Site::new()
            .page("/", "<title>Cart</title><h1>Order <b>placed</b></h1><p hidden>Declined</p>")
            .page("/login", login),
    );
    let stop = |flags: &[&str]| {
        let output = r.home.run(&[&["--json", "record", "stop"], flags].concat());
        let end = Trace::checked(r.home.export("last")).all("session_end").remove(0)["data"].take();
        (output.code, end["status"].clone(), end["reason"].clone())
    };
    r.home.json(&["record", "start", "--no-cdp"]);
    assert_eq!(r.home.run(&["record", "stop", "--expect-element", "h1["]).code, 2);
    let all = [
        "--expect-url",
        "a.test",
        "--expect-title",
        "cart",
        "--expect-text",
        "Order placed",
        "--expect-element",
        "h1 b",
    ];
    assert_eq!(stop(&all), (0, json!("passed"), json!("checks_passed")));
    r.home.json(&["record", "start", "--no-video"]);
    assert_eq!(stop(&["--expect-text", "Declined"]), (1, json!("failed"), json!("check_failed")));

    r.home.json(&["record", "start", "--no-cdp"]);
    r.tab.goto(&r.site.url_on("a.test", "/login"));
    r.tab.fill("#pw", "not-the-one-77");
    r.tab.click("button");
    r.tab.wait_for("document.readyState === 'complete' && pw.value === ''");
    assert_eq!(stop(&["--expect-text", "Welcome"]), (1, json!("failed"), json!("login_failed_invalid_credentials")));
    r.home.json(&["record", "start", "--no-cdp"]);
    assert_eq!(stop(&[]), (0, json!("completed"), json!("user_stop")));
}
