//! What varies in a skill, and how its verdict depends on those values.

use serde_json::json;

use super::each;
use crate::{
    agent::RunFixture,
    support::{Response, Site, Tab, poll},
};

const STOCK: &str = include_str!("pages/stock.html");

fn stock_site() -> Site {
    Site::new().page("/", STOCK).route("/retire", Response::html(""))
}

fn retire(tab: &Tab, row: usize, reason: &str) {
    tab.fill("[name=reason]", reason);
    tab.hover(&format!("tbody tr:nth-child({row}) td"));
    tab.click(&format!("tbody tr:nth-child({row}) button:last-child"));
    tab.wait_for("document.querySelectorAll('tbody tr').length === 4");
}

/// The stock page, with a recording that retires the whisk.
fn recorded() -> RunFixture {
    let b = RunFixture::on(stock_site());
    b.record("Retire", &b.url("/"), |tab| retire(tab, 4, "Bent wires"));
    b
}

fn posted(site: &Site) -> Vec<String> {
    site.requests().into_iter().filter(|request| request.method == "POST").map(|request| request.body).collect()
}

#[test]
fn a_row_is_found_by_the_column_that_names_it_and_a_refusal_fails_in_the_words_of_the_page() {
    let b = recorded();
    assert_eq!(each(&b.distill()["params"], "name"), ["reason", "product"]);
    let run =
        |product: &str| b.run_skill(&["retire", "--param", "reason=Old", "--param", &format!("product={product}")]);

    let passed = run("Kettle");
    passed.assert(0, "checks_passed");
    assert_eq!(each(&passed.result["checks"], "kind"), ["request", "sent", "gone"]);
    run("Acme").assert(1, "page_changed").assert_says("There is no row “Acme”. The list has “Kettle”, “Toaster”,");
    run("Sieve").assert(1, "page_refused").assert_says("The page refused it: An order still needs it.");
    assert_eq!(posted(&b.site)[1..], ["product=Kettle&reason=Old", "product=Sieve&reason=Old"]);
}

#[test]
fn a_value_that_does_not_reach_the_server_fails_a_skill_and_a_replay() {
    let b = recorded();
    let id = b.last_recording();
    b.distill();
    b.replay(&id, &[]).assert(0, "checks_passed");

    b.site.set("/", Response::html(&STOCK.replace(r#"document.querySelector("input").value"#, "''")));
    let arguments = ["retire", "--timeout", "500", "--param", "reason=Old stock", "--param", "product=Kettle"];
    b.run_skill(&arguments).assert(1, "check_failed").assert_says("The server did not get “Old stock”.");
    b.replay(&id, &[]).assert(1, "check_failed").assert_says("The server did not get “Bent wires”.");
}

#[test]
fn the_user_or_a_second_demonstration_says_what_varies() {
    let b = recorded();
    let first = b.last_recording();
    let distill = |more: &[&str]| b.home.run(&[&["--json", "skill", "distill", &first], more].concat());

    let told = distill(&["--param", "from=Bolt"]).json();
    assert_eq!(each(&told["params"], "name"), ["from"]);
    assert_eq!(told["caveats"], json!(["“Bent wires” stays fixed: step 2 uses it in every run."]));
    b.run_skill(&["retire", "--param", "from=Toaster"]).assert(0, "checks_passed");
    assert_eq!(posted(&b.site)[1..], ["product=Kettle&reason=Bent+wires"]);

    let refused = distill(&["--param", "product=Wisk"]);
    assert!(refused.code == 2 && refused.stdout.contains("the nearest are “Whisk”"), "{refused:?}");

    b.record("Retire", &b.url("/"), |tab| retire(tab, 2, "Bent wires"));
    assert_eq!(each(&distill(&["last"]).json()["params"], "example"), ["Whisk"]);
}

#[test]
fn a_dry_run_writes_nothing_and_another_address_gets_the_whole_run() {
    let (b, staging) = (recorded(), stock_site());
    let id = b.last_recording();
    b.distill();
    let arguments = ["retire", "--param", "reason=Old", "--param", "product=Kettle"];
    let next = "Next: Click “Retire” for Kettle, which sends POST /retire.";
    b.run_skill(&[&arguments[..], &["--dry-run"]].concat()).assert(3, "dry_run").assert_says(next);

    b.replay(&id, &["--dry-run"]).assert(3, "dry_run");
    let base = staging.url_on("b.test", "");
    b.run_skill(&[&arguments[..], &["--base-url", &base]].concat()).assert(0, "checks_passed");
    b.replay(&id, &["--base-url", &base]).assert(0, "checks_passed");
    assert_eq!(posted(&b.site).len(), 1);
    assert_eq!(posted(&staging), ["product=Kettle&reason=Old", "product=Whisk&reason=Bent+wires"]);
}

#[test]
fn a_failed_run_lists_what_it_wrote_and_the_next_run_warns_of_that() {
    let page =
        "<a href='/cart/add/7'>Add to cart</a> <button onclick=\"fetch('/done', { method: 'POST' })\">Finish</button>";
    let site = Site::new().page("/", page).route("/cart/add/7", Response::redirect("/?added")).page("/done", "");
    let b = RunFixture::on(site);
    b.record("Fill", &b.url("/"), |tab| {
        tab.click("a");
        tab.wait_for_url("added");
        tab.click("button");
        poll("the request", || posted(&b.site).pop());
    });
    b.distill();
    b.site.set("/", Response::html("<a href='/cart/add/7'>Add to cart</a>"));
    let failed = b.run_skill(&["fill", "--timeout", "300"]);
    failed.assert(1, "page_changed").assert_says("It had already written in step 2 (Click “Add to cart”).");
    assert_eq!(failed.result["may_have_committed"], true);
    assert_eq!(failed.result["written"], json!([{ "step": 2, "request": "GET /cart/add/7", "status": 302 }]));

    b.site.set("/", Response::html(page));
    b.run_skill(&["fill"]).assert(0, "checks_passed").assert_says("had already written in step 2");
    assert_eq!(b.run_skill(&["fill"]).result["warning"], json!(null));
}

#[test]
fn a_silent_refusal_by_another_host_of_the_site_fails_the_run() {
    let page = "<label>Note <input></label><button onclick=\"fetch('http://api.a.test:{port}/notes', \
        { method: 'POST', body: document.querySelector('input').value }).then(() => location = '/list')\">Keep</button>";
    let answer = |status| Response::new("text/plain", "").status(status).header("access-control-allow-origin", "*");
    let b = RunFixture::on(Site::new().page("/", page).route("/notes", answer(200)).page("/list", "All notes"));
    b.record("Note", &b.url("/"), |tab| {
        tab.fill("input", "First words");
        tab.click("button");
        tab.wait_for_text("All notes");
    });
    b.distill();
    b.site.set("/notes", answer(422));
    b.run_skill(&["note", "--param", "note=Other words"])
        .assert(1, "check_failed")
        .assert_says("The server answered 422.");
}
