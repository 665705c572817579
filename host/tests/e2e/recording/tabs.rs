//! Navigation, and which tabs belong to a recording.

use serde_json::json;

use super::Recording;
use crate::support::{Response, Site};

#[test]
fn navigations_say_what_brought_them_about() {
    let site = Site::new()
        .page("/", "<a href=/old>Old</a>")
        .route("/old", Response::redirect("/app"))
        .page("/app", "<button onclick='history.pushState(0, \"\", \"/app/cart\")'>Cart</button><a href=#help>Help</a>")
        .page("/moved", "<script>location.replace('/')</script>");
    let r = Recording::on(site);
    r.tab.click("a");
    r.tab.wait_for_url("/app");
    r.tab.click("button");
    r.tab.click("a");
    r.tab.go(-1);
    r.wait_for("Went back");
    r.tab.call("Page.navigate", json!({ "url": r.site.url_on("a.test", "/moved") }));
    r.wait_for("Was sent on");
    r.tab.call("Page.reload", json!({}));
    r.wait_for("Reloaded");
    r.tab.call("Page.navigate", json!({ "url": "http://a.test:1/" }));
    r.wait_for("Failed to load");

    let trace = r.stop();
    let triggers = ["start", "link", "history", "fragment", "back_forward", "typed", "redirect", "reload", "other"];
    assert_eq!(trace.each("nav", "/trigger"), json!(triggers));
    let navs = trace.all("nav");
    let [first, old, app] = ["/", "/old", "/app"].map(|path| r.site.url_on("a.test", path));
    assert_eq!(navs[1]["data"], json!({ "from": first, "to": app, "trigger": "link", "redirected_from": old }));
    assert_eq!(navs[2]["step"], trace.all("click")[1]["id"]);
    assert_eq!(navs[8]["data"]["error"], "net::ERR_UNSAFE_PORT");
}

#[test]
fn a_page_from_the_back_forward_cache_is_recorded_also_if_it_went_there_before_record() {
    let page = "<script>addEventListener('pageshow', (event) => window.restored = event.persisted)</script>";
    let site = Site::new()
        .page("/", &format!("{page}<button>First</button>"))
        .page("/next", &format!("{page}<button>Next</button>"));
    let r = Recording::ready(site);
    r.tab.goto(&r.site.url_on("a.test", "/next"));
    let r = r.begin();
    for (direction, words) in [(-1, "Went back or forward to a.test/"), (1, "Went back or forward to a.test/next")] {
        r.tab.go(direction);
        r.tab.wait_for("window.restored");
        r.wait_for(words);
        r.tab.click("button");
    }
    assert_eq!(r.stop().each("click", "/text"), json!(["First", "Next"]));
}

#[test]
fn tabs_join_when_opened_from_a_recorded_one_or_touched_and_not_otherwise() {
    let site = Site::new()
        .page("/", "<a href=/child target=_blank>Open</a>")
        .page("/child", "<title>Child</title><button onclick='window.close()'>Done</button>")
        .page("/earlier", "<title>Earlier</title><button>Old friend</button>")
        .page("/untouched", "<title>untouched</title><input value=untouched>");
    let r = Recording::ready(site);
    let [earlier, untouched] = ["/earlier", "/untouched"].map(|path| r.browser.new_tab(&r.site.url_on("b.test", path)));
    r.tab.activate();
    let r = r.begin_with_video();

    r.tab.click("a");
    let child = r.browser.tab("/child");
    r.wait_for("Went to a.test/child");
    r.tab.activate();
    untouched.eval("location.search = '?untouched'");
    untouched.wait_for_url("?untouched");
    untouched.activate();
    earlier.activate();
    earlier.click("button");
    untouched.close();
    child.close();
    r.wait_for("Closed");

    let trace = r.stop();
    trace.assert_steps(&[
        "Clicked the “Open” link",
        "Opened tab 2",
        "Switched to tab 2",
        "Went to a.test/child",
        "Switched to tab 1",
        "Switched to tab 3",
        "Clicked the “Old friend” button",
        "Closed tab 2",
    ]);
    let opened = &trace.all("tab_open")[0];
    assert_eq!(json!([opened["data"]["opener"], opened["step"]]), json!([1, trace.all("click")[0]["id"]]));
    r.assert_nowhere(&["untouched"]);
}

#[test]
fn a_page_that_is_closed_to_extensions_is_a_gap() {
    let r = Recording::of("");
    r.tab.goto("chrome://version/");
    r.wait_for("Gap");
    assert_eq!(r.stop().each("gap", "/cause"), json!(["page_not_recordable"]));
}

#[test]
fn a_recording_that_begins_on_an_excluded_site_begins_where_that_is_left() {
    let site = Site::new()
        .page("/", "<a href='http://b.test:{port}/next'>Leave</a>")
        .page("/next", "<a href=/child target=_blank>Open</a>")
        .page("/child", "<button id=stay>Stay</button><button id=done onclick='window.close()'>Done</button>");
    let r = Recording::ready(site);
    r.home.write_config("[privacy]\nexcluded_sites = ['a.test']\n");
    let r = r.begin();
    r.tab.click("a");
    r.wait_for("Went to b.test/next");
    for (button, closed) in [("#stay", "Closed tab 2"), ("#done", "Closed tab 3")] {
        r.tab.click("a");
        let child = r.browser.tab("/child");
        child.click(button);
        if button == "#stay" {
            child.close()
        } else {
            child.wait_until_closed()
        }
        r.wait_for(closed);
    }

    let trace = r.stop();
    let first = &trace.0[1];
    assert_eq!(json!([first.kind, first.actor, first.tab, first.data.get("from")]), json!(["nav", "human", 1, null]));
    let causes: Vec<_> = trace.all("tab_close").iter().map(|close| close["step"].clone()).collect();
    assert_eq!(json!(causes), json!([null, trace.all("click")[3]["id"]]));
}
