//! Two commands on one page.

use serde_json::json;
use tabtrace_schema::ErrorCode;

use super::fixture::{Fixture, pressed_points};
use crate::{
    platform::fake::with_browser,
    worker::tests::costs::{activate, screencast_width},
};

/// Starts a click on Save that waits for up to a minute, because the button is disabled. The page also has a Help button.
fn start_with_waiting_click() -> (Fixture, u64) {
    let mut test = Fixture::start();
    test.page().element("#save").is_disabled = true;
    test.page().add("button", "#help", "Help");
    let call = test.begin("click", json!({ "selector": "#save", "timeout": 60_000 }));
    test.harness.advance(100);
    (test, call)
}

#[test]
fn acting_commands_take_turns_and_the_second_ones_timeout_starts_with_its_turn() {
    let (mut test, first) = start_with_waiting_click();
    test.page().element("#help").is_hidden = true;
    let second = test.begin("click", json!({ "selector": "#help", "timeout": 500 }));
    test.harness.advance(1000);
    test.page().element("#save").is_disabled = false;
    test.reply(first).unwrap();
    assert!(test.is_running_after(second, 400));

    test.page().element("#help").is_hidden = false;
    test.reply(second).unwrap();
    assert_eq!(pressed_points(), ["#save", "#help"].map(|selector| test.page().element(selector).point));
}

#[test]
fn a_command_that_does_not_get_its_turn_times_out_without_input() {
    let (mut test, _) = start_with_waiting_click();
    let second = test.begin("click", json!({ "selector": "#help", "timeout": 100 }));
    let (reply, ms) = test.timed_reply(second);
    let error = reply.unwrap_err();
    assert!(error.code == ErrorCode::Timeout && error.message.starts_with("Another command is still at work"));
    assert!((5000..5100).contains(&ms) && pressed_points().is_empty(), "{ms} ms");
}

#[test]
fn commands_that_read_or_wait_need_no_turn() {
    let (mut test, first) = start_with_waiting_click();
    test.run("url", json!({})).unwrap();
    test.run("wait", json!({ "selector": "#help" })).unwrap();
    assert!(test.is_running_after(first, 0));
}

#[test]
fn cancelling_the_running_command_gives_the_next_its_turn() {
    let (mut test, first) = start_with_waiting_click();
    let second = test.begin_click("#help");
    test.cancel(first);
    test.reply(second).unwrap();
    assert_eq!(pressed_points(), [test.page().element("#help").point]);
}

#[test]
fn a_command_that_is_cancelled_in_the_queue_never_acts() {
    let (mut test, first) = start_with_waiting_click();
    let second = test.begin_click("#help");
    test.harness.advance(100);
    test.cancel(second);
    test.page().element("#save").is_disabled = false;
    test.reply(first).unwrap();
    test.harness.advance(1000);
    assert_eq!(pressed_points(), [test.page().element("#save").point]);
}

#[test]
fn a_driven_tab_is_kept_drawing_only_while_it_is_in_use_and_may_be_out_of_sight() {
    let mut test = Fixture::start();
    let width_after_click = |test: &mut Fixture, ms| {
        test.run("click", json!({ "selector": "#save" })).unwrap();
        test.harness.advance(ms);
        screencast_width(test.tab)
    };
    assert_eq!([3000, 30_000].map(|ms| width_after_click(&mut test, ms)), [Some(16), None]);
    with_browser(|browser| browser.has_focus = true);
    activate(&mut test.harness, test.tab);
    assert_eq!(width_after_click(&mut test, 3000), None);
}
