//! Series that make several runs at once, and a batch that loses its browser.

use std::{fs, time::Duration};

use serde_json::{Value, json};

use crate::{
    agent::RunFixture,
    support::{
        Background, BrowserOptions, Output, Response, Site,
        model::{Model, done},
        wait_until,
    },
};

const CUSTOMERS: [&str; 5] = ["Alder", "Birch", "Cedar", "Damson", "Elder"];

/// The cells of one column of a results file.
fn results_column(b: &RunFixture, file: &str, column: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_path(b.home.scratch(file)).unwrap();
    let at = reader.headers().unwrap().iter().position(|heading| heading == column).unwrap();
    reader.records().map(|record| record.unwrap()[at].to_owned()).collect()
}

#[test]
fn rows_that_download_through_a_new_tab_at_once_each_get_their_own_file() {
    let row = |name: &str| format!("<tr><td>{name}<td><a href=/{name}.csv target=_blank>Statement</a>");
    let mut site =
        Site::new().page("/", &format!("<table><tr><th>Customer<th>{}</table>", CUSTOMERS.map(row).concat()));
    // Of the rows that begin together, the first gets its answer last.
    for (name, delay_ms) in CUSTOMERS.into_iter().zip([0, 2500, 1500, 500, 0]) {
        let file = Response::new("text/csv", name).header("Content-Disposition", "attachment");
        site = site.route(&format!("/{name}.csv"), file.after(Duration::from_millis(delay_ms)));
    }
    let b = RunFixture::on(site);
    b.record("Statement", &b.url("/"), |tab| {
        tab.click("a");
        wait_until("the download", || b.home.export("last").iter().any(|event| event.kind == "download"));
    });
    b.home.json(&["skill", "distill", "last", "--param", "customer=Alder"]);
    fs::write(b.home.scratch("all.csv"), format!("customer\n{}", CUSTOMERS.join("\n"))).unwrap();

    let batch = Output::of(&mut b.skill_command(&["statement", "--each", "all.csv", "--jobs", "3"]));
    assert_eq!((batch.code, &batch.json()["passed"]), (0, &json!(5)), "{batch:?}");
    for (id, name) in results_column(&b, "all.results.csv", "run_id").iter().zip(CUSTOMERS) {
        let downloads = b.home.export(id).into_iter().filter(|event| event.kind == "download");
        let urls: Vec<Value> = downloads.map(|event| event.data["url"].clone()).collect();
        assert_eq!(urls, [b.url(&format!("/{name}.csv"))]);
    }
    assert_eq!(b.home.json(&["pages", "list"])["pages"].as_array().unwrap().len(), 1);
}

#[test]
fn attempts_and_replays_share_the_browser() {
    let b = RunFixture::store(BrowserOptions::default());
    let recording = b.last_recording();
    let replays = b.home.json(&["replay", &recording, "--runs=3", "--jobs=3", "--yes", "--expect-text=Ordered Green"]);
    assert_eq!((replays["runs"].as_array().unwrap().len(), b.orders()), (3, vec!["Green tea: Ring twice".into(); 3]));

    // No attempt gets its first answer before all three are under way.
    let all_begun = std::sync::Barrier::new(3);
    let model = Model::new(move |_| {
        all_begun.wait();
        done("Seen")
    });
    let flags = ["--url", &b.url("/"), "--runs=3", "--jobs=3", "--expect-text=Green tea"];
    let evaluation = Output::of(b.command(&model, &["eval", "Look"]).args(flags));
    assert_eq!((evaluation.code, &evaluation.json()["passed"]), (0, &json!(3)), "{evaluation:?}");
}

#[test]
fn a_row_whose_browser_crashes_after_its_first_page_is_not_run_again() {
    let page = "<label>Note <input name=note></label><button onclick='out.append(`Kept`)'>Keep</button><p id=out></p>";
    let mut b = RunFixture::start(Site::new().page("/", page).page("/typed", ""), BrowserOptions::fresh());
    b.record("Note", &b.url("/"), |tab| {
        tab.fill("input", "First");
        tab.click("button");
    });
    b.distill();
    // The field now saves by itself, and the row then waits for a button that has gone.
    b.site.set("/", Response::html("<label>Note <input name=note oninput='fetch(`/typed`)'></label>"));
    fs::write(b.home.scratch("notes.csv"), "note\nSecond").unwrap();
    let batch = Background::spawn(&mut b.skill_command(&["note", "--each", "notes.csv", "--timeout=50000"]));
    wait_until("the typing", || b.site.requests().iter().any(|request| request.path == "/typed"));
    b.browser.crash();
    assert_eq!(batch.output().json()["cut_short"]["reason"], "browser_closed");
    assert_eq!(results_column(&b, "notes.results.csv", "run_again"), ["no"]);
}
