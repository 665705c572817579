//! The main job on a real application.

use serde_json::json;

use super::{assert_nowhere, downloaded, parsed};
use crate::support::{Browser, Django, TestHome};

const OWN_PASSWORD: &str = "Own-pa55 word&more";
const NEW_PASSWORD: &str = "Fresh-s3cret/for+them";

#[test]
fn adding_a_user_in_djangos_admin_gives_readable_steps_with_no_password() {
    let (home, django) = (TestHome::new(), Django::start("operator", OWN_PASSWORD));
    let browser = Browser::start(&home);
    let tab = browser.open(&django.url("/admin/login/"));
    let popup = browser.popup();
    popup.click("#record");
    popup.wait_for("document.querySelector('#stop').checkVisibility()");
    popup.close();

    Django::log_in(&tab, "operator", OWN_PASSWORD);
    Django::add_intern(&browser, &tab, NEW_PASSWORD);
    browser.popup().click("#stop");

    let (id, file) = downloaded(&browser);
    assert_eq!(file, home.text(&["export", &id]));
    let trace = parsed(&file);
    trace.assert_steps(&[
        "Clicked “Username:”",
        "Typed “operator” into “Username:”",
        "Clicked “Password:”",
        "Typed a secret into “Password:”",
        "Clicked the “Log in” button",
        "Submitted the form",
        "Went to 127.0.0.1/admin/",
        "Clicked the “Users” link",
        "Went to 127.0.0.1/admin/auth/user/",
        "Clicked “Search”",
        "Typed “intern” into “Search”",
        "Pressed Enter",
        "Submitted the form",
        "Went to 127.0.0.1/admin/auth/user/?q=intern",
        "Clicked the “ADD USER” link",
        "Went to 127.0.0.1/admin/auth/user/add/?_changelist_filters=q%3Dintern",
        "Clicked “Username:”",
        "Typed “intern” into “Username:”",
        "Clicked “Password:”",
        "Typed a secret into “Password:”",
        "Clicked “Password confirmation:”",
        "Typed a secret into “Password confirmation:”",
        "Clicked the “Lookup” link",
        "Opened tab 2",
        "Switched to tab 2",
        "Went to 127.0.0.1/admin/auth/group/?_popup=1",
        "Clicked the “Reviewers” link",
        "Closed tab 2",
        "Switched to tab 1",
        "Clicked the “Save” button",
        "Submitted the form",
        "Went to 127.0.0.1/admin/auth/user/2/change/?_changelist_filters=q%3Dintern",
    ]);
    let saved = trace.all("click").pop().unwrap();
    assert!(saved["data"]["after"]["alerts"].to_string().contains("“intern” was added successfully"), "{saved}");
    assert_eq!(trace.each("tab_open", "/opener"), json!([1]));
    assert_nowhere(&home, &browser, &["Own-pa55", "word&more", "Fresh-s3", "for+them"]);
}
