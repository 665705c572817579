//! Whether a recorded failure comes again: `--step` and `--runs`.

use serde_json::json;

use super::{replay, stop};
use crate::{
    driving::Driven,
    support::{Background, Response, Site, wait_until},
};

#[test]
fn a_failed_command_is_reproduced_until_the_page_is_mended() {
    let page =
        "<button id=open onclick=\"next.hidden = false\">Open</button><button id=next hidden disabled>Next</button>
        <button id=last onclick=\"fetch('/last')\">Last</button>";
    let driven = Driven::of(page);
    driven.click("#open");
    driven.fails("click", json!({ "selector": "#next", "timeout": 2000 }), "target_disabled");
    driven.click("#last");
    assert_eq!(replay(&driven.home, &["last"], &[]).1["code"], "session_active");
    let (home, id) = (&driven.home, stop(&driven.home));
    let lasts = || driven.site.requests().iter().filter(|request| request.path == "/last").count();

    let (code, result) = replay(home, &[&id, "--timeout", "3000", "--step"], &[]);
    assert!(code == 1 && result["reason"] == "failure_reproduced" && result["reproduced"] == true, "{result}");
    let (code, result) = replay(home, &[&id, "--step", "2"], &[]);
    assert!(code == 3 && result["steps_done"] == 2 && lasts() == 1, "{result}");
    let (code, result) = replay(home, &[&id], &[]);
    assert!(code == 3 && result["steps_done"] == 3 && lasts() == 2, "{result}");

    driven.site.set("/", Response::html(&page.replace(" disabled", "")));
    let (code, result) = replay(home, &[&id, "--step", "--runs", "2"], &[]);
    assert!(
        code == 3 && result["reason"] == "failure_not_reproduced" && result["stability"] == "not_reproduced",
        "{result}"
    );
    for wrong in [["--step", "9"], ["--step", "0"], ["--runs", "0"], ["--upload", "a.txt"]] {
        assert_eq!(replay(home, &[&[id.as_str()], &wrong[..]].concat(), &[]).0, 2, "{wrong:?}");
    }
}

#[test]
fn an_error_on_every_other_visit_is_intermittent() {
    let page = "<button onclick=\"fetch(visit % 2 ? '/broken' : '/')\">Refresh</button>
        <script>const visit = (localStorage.visits = +(localStorage.visits ?? 0) + 1)</script>";
    let driven = Driven::on(Site::new().page("/", page).route("/broken", Response::html("").status(500)));
    driven.click("button");
    let id = stop(&driven.home);

    let (code, result) = replay(&driven.home, &[&id, "--step", "--runs", "2"], &[]);
    let reproduced: Vec<_> = result["runs"].as_array().unwrap().iter().map(|run| &run["reproduced"]).collect();
    assert!(code == 1 && result["stability"] == "intermittent" && reproduced == [false, true], "{result}");
    let difference = &result["first_difference"];
    assert!(
        difference["step"] == 2 && difference["what"].as_str().unwrap().contains("Got 500 for GET a.test"),
        "{result}"
    );
}

#[test]
fn a_dialog_that_asks_something_else_is_not_answered() {
    let page = |question: &str| format!("<button onclick=\"confirm('{question}') && fetch('/agreed')\">Go</button>");
    let driven = Driven::of(&page("Archive 1 file?"));
    driven.click("button");
    driven.act("dialog", json!({ "accept": true }));
    let id = stop(&driven.home);
    let agreed = || driven.site.requests().iter().filter(|request| request.path == "/agreed").count();
    assert_eq!((replay(&driven.home, &[&id], &[]).0, agreed()), (3, 2));

    driven.site.set("/", Response::html(&page("Archive 90 files?")));
    let (code, result) = replay(&driven.home, &[&id], &[]);
    assert!(code == 1 && result["reason"] == "page_changed" && agreed() == 2, "{result}");
}

#[test]
fn a_series_that_ends_after_a_run_has_passed_does_not_pass() {
    let mut driven = Driven::of("<title>Shop</title><button>Go</button>");
    driven.click("button");
    let (home, id) = (driven.home.clone(), stop(&driven.home));
    let passes = || {
        let sessions = home.json(&["list"])["sessions"].take();
        sessions.as_array().unwrap().iter().filter(|session| session["status"] == "passed").count()
    };
    for reason in ["user_stop", "browser_closed"] {
        let arguments = ["--json", "replay", &id, "--runs", "50", "--expect-title", "Shop"];
        let (before, series) = (passes(), Background::spawn(&mut home.command(&arguments)));
        wait_until("a run to pass", || passes() > before);
        if reason == "user_stop" {
            series.interrupt()
        } else {
            driven.browser.crash()
        }
        let output = series.output();
        let result = output.json();
        assert_eq!(
            json!([output.code, result["status"], result["success"], result["is_whole"], result["stability"]]),
            json!([4, "errored", false, false, null]),
            "{output:?}"
        );
        assert!(result["cut_short"]["reason"] == reason && result["runs"][0]["status"] == "passed", "{result}");
    }
}
