//! A recording in which something broke, as a developer and a coding agent get it.

use super::*;
use crate::{
    recording::Recording,
    support::{Mcp, Response, Rest, Site},
};

const PAGE: &str = "<label>Tea <input id=tea></label><button id=order>Place order</button><p id=news role=alert></p><script>
    order.onclick = async function placeOrder() {
        for (const number of [1, 2, 3]) await fetch(`/${number}.gif`);
        const headers = { authorization: 'Bearer Zq7x4LmP09vTe2Wd' };
        const answer = await (await fetch('/order', { method: 'POST', headers, body: JSON.stringify({ tea: tea.value }) })).json();
        news.textContent = 'Sorry about that';
        answer.order.id;
    }</script>";

fn record_a_failed_order() -> Recording {
    let refusal = json!({ "message": "No oolong is left", "stock": vec!["green"; 400], "last": "rooibos" });
    let refusal = Response::new("application/json", refusal.to_string()).status(500);
    let r = Recording::on(Site::new().page("/", PAGE).route("/order", refusal));
    r.tab.fill("#tea", "oolong");
    r.tab.click("#order");
    r.wait_for_event("page_error", "placeOrder");
    r.tab.click("#tea");
    r.stop();
    r
}

/// What a click on a copy button puts on the clipboard.
fn copied_by(tab: &Tab, button: &str) -> Value {
    tab.click(button);
    tab.wait_for(&format!("document.querySelector('{button}').textContent === 'Copied'"));
    tab.eval("navigator.clipboard.readText()")
}

#[test]
fn the_report_opens_at_the_worst_problem_and_an_agent_can_ask_for_the_same() {
    let r = record_a_failed_order();
    let tab = &r.browser.new_tab(&report_url(&r.home, "last"));
    r.browser
        .call("Browser.grantPermissions", json!({ "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"] }));
    let exception = "Uncaught (in promise) TypeError: Cannot read properties of undefined (reading 'id')";
    assert_eq!(
        texts(tab, "#problems .words"),
        json!(["POST /order answered 500", exception, "GET /1.gif answered 404"])
    );
    assert_eq!(texts(tab, "#problems .count"), json!(["3 times"]));
    wait_for_entry(tab, "Place order");
    assert!(tab.text(".errors").contains("\"message\": \"No oolong is left\""));
    assert_eq!(texts(tab, "#about .good"), json!([]));
    let top = |selector| tab.eval(&format!("document.querySelector('{selector}').getBoundingClientRect().y")).as_f64();
    assert!(top(".errors") < top(".shots"));
    let words = tab.text("body");
    assert!(!words.contains('`') && !words.contains("user_stop"), "{words}");
    assert_accessible(tab, "the problems");
    let ticket = r.home.text(&["report", "last", "--format", "markdown"]);
    assert_eq!(copied_by(tab, ".heading .copy"), ticket);

    tab.click(".errors a");
    tab.wait_for_text("Copy as curl");
    assert_eq!(tab.eval("document.querySelector('.opened h3').firstChild.data"), "Response");
    let curl = copied_by(tab, ".opened .copy");
    for part in ["YOUR_AUTHORIZATION", r#"--data-raw '{"tea":"oolong"}'"#] {
        assert!(curl.as_str().unwrap().contains(part), "{curl}");
    }
    tab.click("#view-network [type=search]");
    tab.type_text("rooibos");
    tab.wait_for("document.querySelector('.opened .text').scrollTop > 1000 && CSS.highlights.get('found').size === 1");
    assert_eq!(texts(tab, "#requests .status"), json!(["500"]));
    assert_accessible(tab, "the request");

    let rest = Rest::of(&r.home);
    let problems = rest.get("/sessions/last/problems?limit=2");
    let (worst, number) = (&problems["problems"][0], &problems["problems"][0]["step"]);
    assert_eq!(
        json!([problems["total"], worst["kind"], worst["detail"]]),
        json!([3, "failed_write", "No oolong is left"])
    );
    let step = rest.get(&format!("/sessions/last/steps/{number}"));
    assert_eq!(step["effect"], json!({ "outcome": "error", "words": "The page said “Sorry about that”" }));
    assert_eq!(step["requests"].as_array().unwrap().len(), 4);
    let picture = rest.call("GET", &format!("/sessions/last/steps/{number}/picture"), Value::Null);
    assert_eq!(picture.bytes, fs::read(step["picture"].as_str().unwrap()).unwrap());
    assert!(rest.call("GET", "/sessions/last/steps/99", Value::Null).failure(404, "not_found").contains("no step 99"));

    let mcp = Mcp::start(&r.home, &[]);
    assert!(mcp.text("problems", json!({ "id": "last" })).contains("placeOrder"));
    let content = &mcp.call("step", json!({ "id": "last", "number": number }))["content"];
    assert!(content[0]["text"].as_str().unwrap().contains("\"tea\": \"oolong\""), "{}", content[0]);
    assert_eq!(content[1]["mimeType"], "image/jpeg");
}
