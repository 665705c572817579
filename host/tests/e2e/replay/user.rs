//! Replaying what a user did.

use serde_json::json;
use tabtrace_schema::Actor;

use super::{
    order::{self, PASSWORD},
    replay, stop,
};
use crate::{
    recording::{Recording, Trace},
    support::{Browser, Django, Site, TestHome, installed},
};

#[test]
fn an_order_is_sent_again_once_its_secret_and_its_file_are_given() {
    let (recording, id) = order::record(true);
    let Recording { home, site, .. } = &recording;
    let listed = home.text(&["steps", &id]);
    assert!(listed.contains("Needs --secret PASSWORD=ENV_VAR for the field “Password” at http://a.test:"), "{listed}");

    let (requests, secret) = (site.requests().len(), [("PW", PASSWORD)]);
    let (code, refused) = replay(home, &[&id], &[]);
    assert_eq!((code, &refused["evidence"]), (2, &json!({ "secrets": ["PASSWORD"], "uploads": ["logo.png"] })));
    assert_eq!(replay(home, &[&id, "--secret", "PIN=PW"], &secret).0, 2);
    let given = [&id, "--secret", "PASSWORD=PW", "--upload", "logo.png", "--expect-text", "Thank you"];
    assert_eq!(replay(home, &given, &secret).1["code"], "not_permitted");
    assert_eq!(site.requests().len(), requests);

    home.write_config(&format!("[policy]\nupload_folders = [{:?}]", home.scratch("")));
    let (code, result) = replay(home, &given, &secret);
    assert!(code == 0 && result["status"] == "passed" && result["first_difference"].is_null(), "{result}");
    order::assert_repeated(site);
    let trace = Trace::checked(home.export(result["session_id"].as_str().unwrap()));
    assert_eq!(trace.each("run_start", "/source"), json!([id]));
    let actors: Vec<_> = trace.0.iter().filter(|event| event.kind == "click").map(|event| event.actor).collect();
    assert!(!actors.is_empty() && actors.iter().all(|actor| *actor == Actor::Replay), "{actors:?}");
    recording.assert_nowhere(&["pa55"]);
}

#[test]
fn scrolling_hovering_sliding_and_going_back_are_done_again() {
    // The page waits for each of its requests, because two that are under way at once may arrive in either order.
    let page = r#"<style>#menu a { display: none } #menu:hover a { display: block }</style>
        <script>function say(text) { const request = new XMLHttpRequest(); request.open('GET', `/said?${text}`, false); request.send() }</script>
        <div id=terms style="height: 60px; overflow: auto" onscrollend="say(`scrolled=${scrollTop}`)"><p style="height: 900px">Terms</div>
        <canvas width=200 height=40 onclick="say(`drew=${event.offsetX >> 4}`)"></canvas>
        <input type=range aria-label=Volume onchange="say(`volume=${value}`)">
        <div id=menu>Account<a href=/profile>Profile</a></div>"#;
    let recording = Recording::on(Site::new().page("/", page).page("/profile", "<title>Profile</title>"));
    let Recording { tab, home, site, .. } = &recording;
    let said = || -> Vec<_> {
        site.requests().into_iter().filter(|request| request.path == "/said").map(|request| request.query).collect()
    };
    tab.wheel("#terms", 300.0);
    crate::support::wait_until("the scroll's end", || said().len() == 1);
    let mut corner = tab.point("canvas");
    corner.x -= 76.0;
    tab.click_at(corner, crate::support::Click::PLAIN);
    tab.eval("document.querySelector('input').focus()");
    tab.press("End");
    tab.hover("#menu");
    tab.click("#menu a");
    tab.wait_for_url("/profile");
    tab.go(-1);
    recording.wait_for("Went back");
    let id = stop(home);
    assert_eq!(said(), ["scrolled=300", "drew=1", "volume=100"]);

    let (code, result) = replay(home, &[&id], &[]);
    assert!(code == 3 && result["reproduced"] == true && result["steps_done"] == 7, "{result}");
    assert_eq!(said()[3..], said()[..3]);
}

#[test]
fn widgets_that_set_their_fields_by_script_end_with_the_same_values() {
    let page = r#"<link rel=stylesheet href=/lib/select2/dist/css/select2.min.css><link rel=stylesheet href=/lib/flatpickr/dist/flatpickr.css>
        <script src=/lib/jquery/dist/jquery.min.js></script><script src=/lib/select2/dist/js/select2.min.js></script>
        <script src=/lib/flatpickr/dist/flatpickr.js></script>
        <form method=post action=/sent><select name=country style="width: 20em"><option>France<option>Peru</select>
        <input name=day aria-label=Day value=2025-02-10><button>Go</button></form>
        <script>$('select').select2(); flatpickr('[name=day]')</script>"#;
    let recording =
        Recording::on(Site::new().page("/", page).page("/sent", "Sent").folder("/lib/", installed("node_modules")));
    let Recording { tab, home, site, .. } = &recording;
    tab.click(".select2-selection");
    tab.click(".select2-results__option:last-child");
    tab.click("[name=day]");
    tab.click("[aria-label='February 12, 2025']");
    tab.click("button");
    tab.wait_for_url("/sent");

    let (code, result) = replay(home, &[&stop(home), "--expect-text", "Sent"], &[]);
    assert_eq!((code, order::posts(site)), (0, vec!["country=Peru&day=2025-02-12".to_owned(); 2]), "{result}");
}

/// The user is deleted in between, so that only the replay can have put it in the list.
#[test]
fn adding_a_user_in_djangos_admin_is_replayed_from_its_login() {
    let (own, new) = ("Own-pa55 word&more", "Fresh-s3cret/for+them");
    let (home, django) = (TestHome::new(), Django::start("operator", own));
    let browser = Browser::start(&home);
    let tab = browser.open(&django.url("/admin/login/"));
    home.json(&["record", "start"]);
    Django::log_in(&tab, "operator", own);
    Django::add_intern(&browser, &tab, new);
    let id = stop(&home);

    tab.click(".deletelink");
    tab.wait_for_url("/delete/");
    tab.click("#content [type=submit]");
    tab.wait_for_text("was deleted successfully");
    browser.call("Storage.clearCookies", json!({}));
    let secrets = ["--secret", "PASSWORD=OWN", "--secret", "PASSWORD1=NEW", "--secret", "PASSWORD2=NEW"];
    let arguments = [&[&id, "--expect-text", "was added successfully"], &secrets[..]].concat();
    let (code, result) = replay(&home, &arguments, &[("OWN", own), ("NEW", new)]);
    assert!(code == 0 && result["reproduced"] == true, "{result}");

    tab.goto(&django.url("/admin/auth/user/?groups__id__exact=2"));
    assert_eq!(tab.text("#result_list tbody th"), "intern");
    crate::recording::assert_nowhere(&home, &browser, &["Own-pa55", "Fresh-s3"]);
}
