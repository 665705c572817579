//! Loops that are learned from two rows, and the values that steps pass on.

use serde_json::json;
use tabtrace_schema::EXTENSION_ID;

use super::each;
use crate::{
    agent::{FinishedRun, RunFixture},
    report::assert_accessible,
    support::{
        Click, Output, Response, Site, Tab,
        model::{Model, call},
        wait_until,
    },
};

const INVOICES: &str = include_str!("pages/invoices.html");
const REMINDER: &str = "<h1>Reminder</h1><form method=post action=/sent><label>Reference <input name=reference></label> \
    <label>Fee <input name=fee></label> <label>Note <input name=note></label> <button>Send</button></form>";

fn invoice_site() -> Site {
    let site = Site::new().page("/", INVOICES).page("/reminder", REMINDER).route("/sent", Response::redirect("/saved"));
    let site = site.page("/saved", "<h1>Reminder saved</h1><a href=/>All invoices</a>");
    site.page("/delete", "").page("/archive", "")
}

fn cell(tab: &Tab, customer: &str, selector: &str) -> String {
    let row =
        tab.wait_for(&format!("document.querySelector('[aria-label=\"Select {customer}\"]')?.closest('tr').rowIndex"));
    format!("tbody tr:nth-child({row}) {selector}")
}

fn delete(tab: &Tab, customer: &str) {
    tab.click(&cell(tab, customer, "button"));
    tab.wait_for(&format!("!document.body.innerText.includes('{customer}')"));
}

/// The bodies of the writes, after those of the recording.
fn posted(b: &RunFixture, recorded: usize) -> Vec<String> {
    let writes = b.site.requests().into_iter().filter(|request| request.method == "POST");
    writes.skip(recorded).map(|request| request.body).collect()
}

fn outcomes(run: &FinishedRun) -> String {
    let (rows, statuses) = (each(&run.result["rows"], "row"), each(&run.result["rows"], "status"));
    rows.iter().zip(statuses).map(|(row, status)| format!("{row} {status}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_loop_finds_rows_on_every_page_as_they_vanish_and_reports_each() {
    let b = RunFixture::on(invoice_site());
    b.record("Delete", &b.url("/"), |tab| {
        delete(tab, "Birch");
        tab.click("nav a");
        delete(tab, "Elder");
    });
    let skill = b.distill();
    assert_eq!(each(&skill["steps"], "intent")[1..], ["Click “Delete” for {{row}}"]);
    assert_eq!(each(&skill["params"], "example"), ["Birch; Elder"]);
    b.sign_out(&b.url(""));
    let run = |flags: &[&str]| {
        b.run_skill(&[&["delete", "--timeout=1500", "--param=rows=Ivy; Alder; Oak; Gorse; Ivy; Fir"], flags].concat())
    };

    let dry_run = run(&["--dry-run"]);
    dry_run.assert(3, "dry_run");
    assert_eq!(outcomes(&dry_run), "Ivy would_do, Alder would_do, Oak missing, Gorse would_do, Fir would_do");
    let unasked = run(&[]);
    unasked
        .assert(1, "approval_required")
        .assert_says("Your answer holds for every step of this kind in 5 rows: “Ivy”, “Alder”,");
    assert_eq!((posted(&b, 2).len(), &unasked.result["may_have_committed"]), (0, &json!(false)));

    let done = run(&["--yes"]);
    done.assert(1, "page_changed").assert_says("Did 3 of 5 rows. Failed: “Gorse”. Missing: “Oak”.");
    assert_eq!(outcomes(&done), "Ivy passed, Alder passed, Oak missing, Gorse failed, Fir passed");
    assert_eq!(posted(&b, 2), ["Ivy", "Alder", "Gorse", "Fir"]);
}

#[test]
fn a_models_outline_makes_a_loop_that_leaves_rows_alone_which_somebody_else_has_changed() {
    let b = RunFixture::on(invoice_site());
    b.record("Delete", &b.url("/"), |tab| ["Alder", "Birch"].iter().for_each(|customer| delete(tab, customer)));
    let model = Model::new(|_| {
        let intents =
            json!([{ "intent": "Open the invoices", "steps": [1] }, { "intent": "Drop {{row}}", "steps": [2] }]);
        call("write_plan", json!({ "name": "drop", "description": "Drops invoices.", "intents": intents }))
    });
    let skill = Output::of(&mut b.command(&model, &["skill", "distill", "last", "--where", "Status=Unpaid"])).json();
    assert_eq!(each(&skill["steps"], "intent")[1..], ["Drop {{row}}"], "{skill}");

    // While the first row is deleted, a colleague deletes a second, and a third is paid.
    let colleague = "localStorage.Elder = localStorage.Gorse = 'gone'; localStorage.paid = 'Hazel'; names.forEach";
    let page =
        INVOICES.replace("names.forEach", colleague).replace("PAID.includes", "[...PAID, localStorage.paid].includes");
    b.site.set("/", Response::html(&page));
    let run = b.run_skill(&["drop", "--yes", "--timeout=1500"]);
    run.assert(0, "checks_passed");
    assert_eq!(outcomes(&run), "Damson passed, Elder skipped, Gorse skipped, Hazel skipped");

    b.edit_plan("drop", |plan| plan["steps"][1]["unless"] = json!({ "equals": ["{{row}}", "Cedar"] }));
    let run = b.run_skill(&["drop", "--yes", "--param=status=Paid"]);
    assert_eq!(outcomes(&run), "Cedar skipped, Fir passed, Hazel passed, Ivy passed");
    assert_eq!(posted(&b, 2), ["Damson", "Fir", "Hazel", "Ivy"]);
}

#[test]
fn ticked_rows_become_a_loop_in_the_review_that_acts_on_each_page_for_every_row_with_a_value() {
    let b = RunFixture::on(invoice_site());
    b.record("Archive", &b.url("/"), |tab| {
        ["Alder", "Birch"].iter().for_each(|customer| tab.click(&cell(tab, customer, "input")));
        tab.call("Page.enable", json!({}));
        let mut events = b.browser.cdp().events();
        tab.click("#archive");
        wait_until("the dialog", || {
            std::iter::from_fn(|| events.try_recv().ok()).any(|event| event.method == "Page.javascriptDialogOpening")
        });
        tab.call("Page.handleJavaScriptDialog", json!({ "accept": true }));
        tab.wait_for("!document.body.innerText.includes('Alder')");
    });
    let review =
        b.browser.new_tab(&format!("chrome-extension://{EXTENSION_ID}/library.html?skill={}", b.last_recording()));
    review.wait_for("document.querySelector('#loop-steps image[href]') !== null");
    review.wait_for_text("You did the same steps for 2 rows.");
    review.save_screenshots("review-loop");
    review.click("#loop-none");
    review.wait_for_text("Each run asks for 2 values.");
    review.click("#loop-where");
    assert_eq!(
        review.eval("[...document.querySelectorAll('#loop-choice [type=text]')].map((it) => it.value)"),
        json!(["Status", "Unpaid"])
    );
    review.save_screenshots("review-loop-where");
    assert_accessible(&review, "the review of a loop");
    review.click("#make");
    review.wait_for_text("Made the skill");
    review.close();

    let run = b.run_skill(&["archive", "--yes"]);
    run.assert(0, "checks_passed").assert_says("Did 4 rows.");
    assert_eq!(posted(&b, 1), ["Damson,Elder", "Gorse", "Hazel"]);
    b.run_skill(&["archive"]).assert(0, "checks_passed").assert_says("No row has “Unpaid” in the column “Status”.");
}

#[test]
fn a_cell_is_passed_on_and_each_row_gets_its_own_value_from_the_panel_with_one_approval() {
    let b = RunFixture::own(invoice_site());
    b.record("Remind", &b.url("/"), |tab| {
        for (customer, reference, fee) in [("Alder", "RF-4100", "5.00"), ("Birch", "RF-4101", "7.50")] {
            tab.click(&cell(tab, customer, "button:last-child"));
            tab.wait_for_text("Fee");
            tab.fill("[name=reference]", reference);
            tab.fill("[name=fee]", fee);
            tab.fill("[name=note]", "Second notice");
            tab.click("button");
            tab.wait_for_text("Reminder saved");
            (customer == "Alder").then(|| tab.click("a"));
        }
    });
    let skill = b.home.json(&["skill", "distill", "last", "--optional", "note"]);
    assert_eq!(each(&skill["params"], "example"), ["Alder; Birch", "5.00; 7.50", "Second notice"]);
    b.edit_plan("remind", |plan| {
        let mut steps = plan["steps"].as_array_mut().unwrap().iter_mut();
        steps.find(|step| step["actions"][0]["value"] == "{{fee}}").unwrap()["unless"] =
            json!({ "equals": ["{{fee}}", "none"] });
    });

    let panel = b.open_panel();
    panel.wait_for("skill.checkVisibility() && (skill.focus(), true)");
    panel.press("ArrowDown");
    panel.wait_for("document.querySelector('#skill-form').checkVisibility()");
    for (field, lines) in [("[name=rows]", ["Hazel", "Damson"]), ("[name=fee]", ["9.25", "none"])] {
        panel.fill(field, lines[0]);
        panel.press("Enter");
        panel.type_text(lines[1]);
    }
    panel.save_screenshots("panel-loop-form");
    panel.click("#run-skill");
    assert!(
        b.question("send").ends_with("Your answer holds for every step of this kind in 2 rows: “Hazel”, “Damson”.")
    );
    panel.wait_for_text("Your answer holds for every step of this kind in 2 rows: “Hazel”, “Damson”.");
    panel.save_screenshots("panel-loop-approval");
    b.answer(&panel, "2 rows", "#approve");
    panel.wait_for("verdict.textContent === 'Passed' && result.checkVisibility()");
    panel.save_screenshots("panel-loop-passed");
    assert_eq!(posted(&b, 2), ["reference=RF-4107&fee=9.25&note=", "reference=RF-4103&fee=&note="]);
}

#[test]
fn an_action_of_a_plan_saves_all_pages_of_a_list_as_csv() {
    let b = RunFixture::on(invoice_site());
    b.record("Export", &b.url("/?page=3"), |tab| {
        tab.click("nav a");
        tab.wait_for_text("Damson");
    });
    b.distill();
    b.edit_plan("export", |plan| {
        let read = json!({ "do": "table", "into": "invoices", "all_pages": true });
        plan["steps"][1] = json!({ "intent": "Read", "if": { "shows": "Hazel" }, "unless": { "element": "dialog" }, "actions": [read] });
        plan["checks"] = json!([]);
    });
    b.run_skill(&["export", "--table", "invoices.csv"]).assert(0, "checks_passed");
    let saved = std::fs::read_to_string(b.home.scratch("invoices.csv")).unwrap();
    assert_eq!(
        (saved.lines().count(), saved.lines().nth(1).unwrap().contains("Alder,RF-4100,Unpaid")),
        (10, true),
        "{saved}"
    );
}

#[test]
fn what_was_copied_or_announced_on_one_site_is_entered_on_another() {
    let order = |number: u32, email: &str| {
        Response::html(&format!(
            "<dl><dt>Customer<dd>Kim<dt>Email<dd>{email}</dl><p role=status></p><button onclick=\"fetch('/ship', {{ method: 'POST' }})\
             .then(() => document.querySelector('p').textContent = 'Parcel PX-{number} leaves at 9:{number}')\">Ship</button>"
        ))
    };
    let form = "<form method=post action=/sent><label>To <input name=to></label><label>Text <input name=text></label><button>Keep</button></form>";
    let b = RunFixture::on(
        Site::new()
            .route("/", order(17, "kim@shop.test"))
            .page("/notify", form)
            .page("/ship", "")
            .page("/sent", "<h1>Kept</h1>"),
    );
    b.record("Ship", &b.url("/"), |tab| {
        tab.click("button");
        tab.wait_for_text("PX-17");
        tab.click_at(tab.point("dd:last-child"), Click { count: 3, ..Click::PLAIN });
        tab.press("Control+c");
        let other = b.browser.new_tab(&b.site.url_on("b.test", "/notify"));
        other.click("[name=to]");
        other.press("Control+v");
        other.fill("[name=text]", "Your parcel is PX-17");
        other.click("button");
        other.wait_for_text("Kept");
    });
    let skill = b.distill();
    assert_eq!(skill["params"], json!([]));
    b.site.set("/", order(42, "ada@shop.test"));
    let run = b.run_skill(&["ship", "--yes"]);
    run.assert(0, "checks_passed");
    assert_eq!(posted(&b, 2), ["", "to=ada%40shop.test&text=Your+parcel+is+PX-42"]);
    assert_eq!(
        [&run.result["extracted_data"]["to"], &run.result["extracted_data"]["text"]],
        ["ada@shop.test", "PX-42"]
    );
}
