//! Skills in the extension, over REST and MCP, and in `eval`.

use std::fs;

use serde_json::json;
use tabtrace_schema::EXTENSION_ID;

use super::{STORE, order_green_tea, repairs};
use crate::{
    agent::RunFixture,
    report::assert_accessible,
    support::{
        BrowserOptions, Mcp, Output, Response, Rest, Site,
        model::{Model, call},
    },
};

const ONCE_GRANTED: &str = "chrome.storage.session.get().then((it) => JSON.parse(it.tabtrace).driving.once)";

#[test]
fn a_skill_is_made_in_the_popup_and_run_approved_and_repaired_in_the_panel() {
    let b = RunFixture::own(Site::new().page("/", STORE).route("/orders", Response::html("")));
    let (tab, popup) = (b.browser.open(&b.url("/")), b.browser.popup());
    popup.fill("#task", "Order tea");
    popup.click("#record");
    popup.wait_for("document.querySelector('#stop').checkVisibility()");
    assert_eq!(popup.eval("document.querySelector('#make-skill').checkVisibility()"), false);
    popup.close();
    order_green_tea(&tab);
    let popup = b.browser.popup();
    popup.click("#stop");
    popup.wait_for_text("Saved to your downloads");
    popup.save_screenshots("popup-stopped");
    let review = b.browser.open(popup.eval("document.querySelector('#make-skill').href").as_str().unwrap());
    popup.close();
    review.wait_for("document.querySelector('#review-steps image[href]') !== null");
    review.wait_for_text("Each run asks for 2 values.");
    review.save_screenshots("review");
    assert_accessible(&review, "the review of a skill");
    review.click("#make");
    review.wait_for_text("Made the skill order-tea");
    review.save_screenshots("review-made");
    review.close();

    let panel = b.open_panel();
    panel.save_screenshots("panel-skills");
    panel.wait_for("skill.checkVisibility() && (skill.focus(), true)");
    panel.press("ArrowDown");
    panel.wait_for("document.querySelector('#skill-form').checkVisibility()");
    panel.fill("[name=note]", "<b>Soon</b>");
    panel.click("#run-skill");
    panel.wait_for("document.activeElement.matches('[name=item]:user-invalid')");
    assert_eq!(b.browser.eval_in_worker(ONCE_GRANTED), json!([]));
    panel.fill("[name=item]", "White tea");
    panel.save_screenshots("panel-skill-form");
    assert_accessible(&panel, "a skill's form");
    assert_eq!(panel.eval("intents.querySelector('var').textContent"), "note");
    panel.double_click("#run-skill");
    b.answer(&panel, "Buy now", "#approve");
    panel.wait_for("verdict.textContent === 'Passed' && result.checkVisibility()");
    panel.wait_for(
        "document.elementFromPoint(...(({ x, y }) => [x + 5, y + 5])(verdict.getBoundingClientRect())) === verdict",
    );
    panel.save_screenshots("panel-skill-passed");

    let model = Model::new(repairs::fill_in_the_note);
    b.log_in(&model);
    b.change_store(&[repairs::NEW_FIELD]);
    panel.click("#trust");
    panel.click("#run-skill");
    panel.wait_for("repair.checkVisibility() && diff.textContent.includes('Message for the courier')");
    assert_eq!(b.home.json(&["skill", "show", "order-tea"])["approved"], true);
    panel.save_screenshots("panel-skill-repair");
    assert_accessible(&panel, "a repair");
    panel.click("#save-repair");
    panel.wait_for("repair.textContent.includes('Saved') && !trust.checked");
    assert!(fs::read_to_string(b.plan_file("order-tea")).unwrap().contains("Message for the courier"));
    assert_eq!(b.orders(), ["White tea: <b>Soon</b>"; 2]);
}

#[test]
fn a_recording_in_the_library_becomes_a_skill_by_the_rules_if_the_model_fails() {
    let b = RunFixture::own(Site::new().page("/", STORE).route("/orders", Response::html("")));
    b.record("Order tea", &b.url("/"), order_green_tea);
    let stubborn = Model::new(|_| {
        call("write_plan", json!({ "name": "x", "description": "X", "intents": [{ "intent": "X", "steps": [99] }] }))
    });
    b.log_in(&stubborn);
    let library = b.browser.new_tab(&format!("chrome-extension://{EXTENSION_ID}/library.html"));
    library.wait_for_text("1 recording");
    library.save_screenshots("library");
    library.click("#recordings .make-skill");
    library.wait_for_text("Each run asks for 2 values.");
    library.click("#make");
    library.wait_for_text("The model made no skill, so the rules did.");
    library.save_screenshots("review-made-by-rules");
    assert_eq!(b.home.json(&["skill", "show", "order-tea"])["distiller"], "rules");
}

#[test]
fn rest_and_mcp_run_a_skill_by_its_name_and_eval_repeats_one() {
    let b = RunFixture::store(BrowserOptions::default());
    let (rest, mcp) = (Rest::of(&b.home), Mcp::start(&b.home, &[]));
    let params = |note: &str| json!({ "item": "Black tea", "note": note });
    assert_eq!(rest.get("/skills")["skills"][0]["name"], "order");
    rest.call("POST", "/skills/order/run", json!({ "params": { "item": "Black tea" } })).failure(400, "invalid_input");
    assert_eq!(
        rest.call("POST", "/skills/order/run", json!({ "params": params("No") })).json()["reason"],
        "approval_required"
    );
    assert!(
        mcp.error("skill_run", json!({ "skill": b.plan_file("order").parent(), "params": params("No") }))
            .contains("no skill's name")
    );

    b.home.json(&["skill", "approve", "order"]);
    assert_eq!(rest.post("/skills/order/run", json!({ "params": params("REST") }))["status"], "passed");
    assert!(mcp.text("skill_list", json!({})).contains("Ring twice"));
    mcp.text("skill_run", json!({ "skill": "order", "params": params("MCP") }));
    assert!(mcp.text("run_status", json!({ "id": "last" })).contains("Ordered Black tea"));

    let evaluation = Output::of(&mut b.home.command(&[
        "--json",
        "eval",
        "order",
        "--runs=2",
        "--param=item=White tea",
        "--param=note=Again",
    ]));
    assert_eq!((evaluation.code, &evaluation.json()["passed"]), (0, &json!(2)), "{evaluation:?}");
    assert_eq!(b.orders(), ["Black tea: REST", "Black tea: MCP", "White tea: Again", "White tea: Again"]);
}
