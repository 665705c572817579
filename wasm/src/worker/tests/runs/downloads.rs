//! Whose recording a download goes to, when two runs and the user share a profile.

use super::*;

fn two_runs_beside_a_recording() -> (Harness, [TestRun; 2]) {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    let runs = [SECRETS[0], SECRETS[1]].map(|secret| begin(&mut harness, policy(&[ORIGIN], secret)));
    (harness, runs)
}

/// Has Chrome save a file from `url` under each of the names, in that order.
fn name_downloads(url: &str, names: &[&str]) {
    for (download, name) in names.iter().enumerate() {
        with_browser(|browser| {
            browser.downloads.push((name.to_string(), String::new()));
            browser.download_url = url.into();
        });
        emit(PlatformEvent::Browser(BrowserEvent::DownloadNamed { download: download as i64, ts: now() }));
    }
}

/// Ends both runs and the user's recording, and returns the names of the downloads in each.
fn downloads_of(harness: &mut Harness, runs: [TestRun; 2]) -> Value {
    let [first, second] = runs.map(|run| conclude(harness, &run, false));
    json!([first, second, stop_and_read(harness, WorkerRequest::RecordStop)].map(|events| {
        Vec::from_iter(
            events.iter().filter(|event| event.kind == "download").map(|event| event.data["filename"].clone()),
        )
    }))
}

#[test]
fn a_download_goes_to_the_recording_of_the_tab_that_began_it() {
    let (mut harness, runs) = two_runs_beside_a_recording();
    for tab in [harness.tab, runs[0].tab, runs[1].tab] {
        click_in(&mut harness, tab, "Export");
    }
    let url = "blob:https://shop.test/export";
    for run in &runs {
        emit_cdp(run.tab, None, "Page.downloadWillBegin", json!({ "url": url }));
    }
    name_downloads(url, &["first.csv", "second.csv", "users.csv"]);
    assert_eq!(downloads_of(&mut harness, runs), json!([["first.csv"], ["second.csv"], ["users.csv"]]));
}

#[test]
fn a_download_from_a_pop_up_goes_to_its_opener_in_whatever_order_the_server_answers() {
    let (mut harness, runs) = two_runs_beside_a_recording();
    let [users, first, second] = [harness.tab, runs[0].tab, runs[1].tab].map(|tab| {
        click_in(&mut harness, tab, "Export");
        open_pop_up(&mut harness, tab)
    });
    let url = "https://shop.test/export";
    for tab in [first, users, second] {
        fail_navigation(tab, url, "net::ERR_ABORTED");
    }
    emit_cdp(second, None, "Page.downloadWillBegin", json!({ "url": url }));
    name_downloads(url, &["first.csv", "users.csv", "second.csv"]);
    assert_eq!(downloads_of(&mut harness, runs), json!([["first.csv"], ["second.csv"], ["users.csv"]]));
}

#[test]
fn a_pop_up_that_gave_no_file_does_not_claim_a_later_download() {
    let (mut harness, runs) = two_runs_beside_a_recording();
    let (url, users_tab) = ("https://shop.test/export", harness.tab);
    fail_navigation(open_pop_up(&mut harness, users_tab), url, "net::ERR_ABORTED");
    harness.advance(5000);
    click_in(&mut harness, runs[0].tab, "Export");
    emit_cdp(runs[0].tab, None, "Page.downloadWillBegin", json!({ "url": url }));
    name_downloads(url, &["first.csv"]);
    assert_eq!(downloads_of(&mut harness, runs), json!([["first.csv"], [], []]));
}
