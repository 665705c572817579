//! When a pop-up gets emulated focus. Chromium can crash the opener if that happens too early.

use serde_json::json;

use super::fixture::Fixture;
use crate::{
    recorder::TabId,
    worker::tests::harness::{ORIGIN, URL, cdp_calls},
};

fn has_emulated_focus(tab: TabId) -> bool {
    let last = cdp_calls("Emulation.setFocusEmulationEnabled").into_iter().rfind(|call| call.tab == tab);
    last.is_some_and(|call| call.params["enabled"] == true)
}

/// Returns the pop-up's tab and its page's name.
fn open_blank_pop_up(test: &mut Fixture) -> (TabId, String) {
    let call = test.click_until_pressed("#save");
    let tab = test.open_pop_up();
    test.harness.load_page(tab, "about:blank");
    test.harness.sensors.last_mut().unwrap().origin = ORIGIN.into();
    let name = test.reply(call).unwrap()["new_pages"][0]["name"].as_str().unwrap().to_owned();
    test.harness.advance(1000);
    assert!(cdp_calls("Fetch.enable").iter().any(|call| call.tab == tab), "the pop-up is not driven");
    (tab, name)
}

#[test]
fn a_pop_up_that_opens_blank_gets_the_focus_with_its_first_real_page() {
    let mut test = Fixture::start();
    let (tab, _) = open_blank_pop_up(&mut test);
    assert!(!has_emulated_focus(tab));
    test.harness.load_page(tab, URL);
    test.harness.advance(10);
    assert!(has_emulated_focus(tab));
}

#[test]
fn a_pop_up_that_stays_blank_gets_the_focus_once_a_command_acts_in_it() {
    let mut test = Fixture::start();
    let (tab, name) = open_blank_pop_up(&mut test);
    test.run("click", json!({ "page": name, "selector": "#save" })).unwrap();
    assert!(has_emulated_focus(tab));
}
