//! A run's risky steps, which wait for the user's approval.

use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result, popup::Consent, wire::DaemonRequest};

use super::{
    fake_page::FakePage,
    fixture::{Fixture, count_inputs, for_each_case, inputs, pressed_points},
};
use crate::worker::tests::harness::cdp_calls;

fn run_with_pay_button() -> Fixture {
    let test = Fixture::start_run();
    test.page().add("button", "#pay", "Pay $5");
    test
}

/// The id and the text of the question that the daemon has been asked to put to the user.
fn open_question(test: &Fixture) -> Option<(u64, String)> {
    test.harness.daemon.open_calls.iter().find_map(|(&id, request)| match request {
        DaemonRequest::Approve { text, .. } => Some((id, text.clone())),
        _ => None,
    })
}

#[track_caller]
fn wait_for_question(test: &mut Fixture) -> String {
    let is_question = |request: &DaemonRequest| matches!(request, DaemonRequest::Approve { .. });
    test.harness.wait_until("a question", |harness| harness.daemon.open_calls.values().any(is_question));
    open_question(test).unwrap().1
}

fn answer(test: &mut Fixture, answer: Result<Value>) {
    let (id, _) = open_question(test).unwrap();
    test.harness.daemon.answer_call(id, answer);
}

fn approve(test: &mut Fixture) {
    answer(test, Ok(Value::Null));
}

#[test]
fn a_risky_click_is_asked_about_once_and_sent_only_after_the_answer() {
    let mut test = run_with_pay_button();
    let call = test.begin_click("#pay");
    assert_eq!(wait_for_question(&mut test), "Click “Pay $5” at https://shop.test? This looks like paying.");
    // The user takes longer than the command's timeout.
    assert!(test.is_running_after(call, 35_000));
    assert_eq!(inputs(), ["mouseMoved"]);

    approve(&mut test);
    test.reply(call).unwrap();
    assert_eq!(pressed_points(), [test.page().element("#pay").point]);
}

#[test]
fn a_harmless_click_and_an_ordinary_callers_click_need_no_approval() {
    for_each_case([(Fixture::start_run as fn() -> _, "#save"), (Fixture::start, "#pay")], |(start, selector)| {
        let mut test = start();
        test.page().add("button", "#pay", "Pay $5");
        test.run("click", json!({ "selector": selector })).unwrap();
        assert_eq!(pressed_points().len(), 1);
    });
}

#[test]
fn a_denied_click_fails_with_the_daemons_error_and_its_step() {
    let mut test = run_with_pay_button();
    let call = test.begin_click("#pay");
    wait_for_question(&mut test);
    answer(&mut test, Err(Error::new(ErrorCode::NotPermitted, "Denied.")));
    let error = test.reply(call).unwrap_err();
    assert!(error.message == "Denied." && error.evidence.unwrap()["step"].is_string());
    assert!(pressed_points().is_empty());
}

#[test]
fn an_approval_does_not_hold_for_a_target_that_changed_during_the_question() {
    let changes: [fn(&mut FakePage); 2] = [
        |page| page.element("#pay").name = "Pay $500".into(),
        |page| {
            page.remove("#pay");
            page.add("button", "#pay", "Pay $5");
        },
    ];
    for_each_case(changes, |change| {
        let mut test = run_with_pay_button();
        let call = test.begin_click("#pay");
        wait_for_question(&mut test);
        change(&mut test.page());
        approve(&mut test);
        assert_eq!(test.reply(call).unwrap_err().code, ErrorCode::StaleRef);
        assert!(pressed_points().is_empty() && open_question(&test).is_none());
    });
}

#[test]
fn a_target_that_only_moved_during_the_question_is_clicked_in_its_new_place() {
    let mut test = run_with_pay_button();
    let call = test.begin_click("#pay");
    wait_for_question(&mut test);
    test.page().element("#pay").point = [7.0, 9.0];
    approve(&mut test);
    test.reply(call).unwrap();
    assert_eq!(pressed_points(), [[7.0, 9.0]]);
}

#[test]
fn cancelling_withdraws_the_question_and_beats_an_answer_that_arrives_with_it() {
    for_each_case([false, true], |is_approved| {
        let mut test = run_with_pay_button();
        let call = test.begin_click("#pay");
        wait_for_question(&mut test);
        if is_approved {
            approve(&mut test);
        }
        test.cancel(call);
        test.harness.advance(1000);
        assert!(pressed_points().is_empty() && open_question(&test).is_none());
    });
}

#[test]
fn an_approval_that_comes_after_stop_sends_no_input() {
    let mut test = run_with_pay_button();
    let call = test.begin_click("#pay");
    wait_for_question(&mut test);
    test.harness.consent(Consent::Stop);
    approve(&mut test);
    assert_eq!(test.reply(call).unwrap_err().code, ErrorCode::Stopped);
    assert!(pressed_points().is_empty());
}

#[test]
fn each_typed_key_that_would_press_a_risky_button_needs_its_own_approval() {
    let mut test = run_with_pay_button();
    test.page().focus("#pay");
    let call = test.begin("keyboard", json!({ "text": "\n\n" }));
    for keys_so_far in 0..2 {
        assert!(wait_for_question(&mut test).starts_with("Press Enter in “Pay $5”"));
        assert_eq!(count_inputs("keyDown"), keys_so_far);
        approve(&mut test);
    }
    test.reply(call).unwrap();
    assert_eq!(count_inputs("keyDown"), 2);
}

#[test]
fn an_approved_key_is_not_pressed_in_another_risky_element_that_has_taken_the_focus() {
    for_each_case([json!({ "key": "Enter" }), json!({ "text": "\n" })], |arguments| {
        let mut test = run_with_pay_button();
        test.page().add("button", "#delete", "Delete account");
        test.page().focus("#pay");
        let call = test.begin("keyboard", arguments);
        wait_for_question(&mut test);
        test.page().focus("#delete");
        approve(&mut test);
        assert_eq!(test.reply(call).unwrap_err().code, ErrorCode::StaleRef);
        assert!(inputs().is_empty());
    });
}

#[test]
fn an_approval_does_not_hold_for_a_dialog_that_replaced_the_one_asked_about() {
    let mut test = Fixture::start_run();
    test.open_dialog("Delete this draft?");
    let call = test.begin("dialog", json!({ "accept": true }));
    assert!(wait_for_question(&mut test).starts_with("Agree to “Delete this draft?”"));
    test.open_dialog("Delete everything?");
    approve(&mut test);
    assert_eq!(test.reply(call).unwrap_err().code, ErrorCode::NoDialog);
    assert!(cdp_calls("Page.handleJavaScriptDialog").is_empty());
}

#[test]
fn an_approval_holds_only_while_the_option_is_still_in_its_place() {
    let unchanged = (vec!["Keep", "Delete draft"], Ok("Delete draft"));
    let changed = (vec!["Keep", "Delete account", "Delete draft"], Err(ErrorCode::StaleRef));
    for_each_case([unchanged, changed], |(options_at_answer, expected)| {
        let mut test = Fixture::start_run();
        test.page().add("select", "#action", "Action").options = vec!["Keep", "Delete draft"];
        let call = test.begin("select", json!({ "selector": "#action", "value": "Delete draft" }));
        assert!(wait_for_question(&mut test).starts_with("Choose “Delete draft”"));
        test.page().element("#action").options = options_at_answer;
        approve(&mut test);
        let reply = test.reply(call);
        assert_eq!(test.page().element("#action").value, expected.unwrap_or_default());
        assert_eq!(reply.err().map(|error| error.code), expected.err());
    });
}
