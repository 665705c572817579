//! How a command finds its element and waits until that can take input.

use serde_json::json;
use tabtrace_schema::ErrorCode;

use super::{
    fake_page::FakeElement,
    fixture::{CLICK, Fixture, for_each_case, inputs, pressed_points, queries},
};
use crate::platform::{
    fake::{reply_after, with_browser},
    now,
};

/// Switches an obstacle on or off.
type SetObstacle = fn(&mut FakeElement, bool);

/// Each obstacle, with the code and a part of the message of its error.
const OBSTACLES: [(SetObstacle, ErrorCode, &str); 6] = [
    (|it, is_on| it.selector = if is_on { "#other" } else { "#save" }, ErrorCode::TargetNotFound, "Nothing matches"),
    (|it, is_on| it.is_hidden = is_on, ErrorCode::TargetNotVisible, "not visible"),
    (|it, is_on| it.is_disabled = is_on, ErrorCode::TargetDisabled, "is disabled"),
    (|it, is_on| it.covered_by = is_on.then(|| "Cookies".into()), ErrorCode::TargetCovered, "dialog \"Cookies\""),
    (|it, is_on| it.is_moving = is_on, ErrorCode::Timeout, "kept moving"),
    (|it, is_on| it.misses_pointer = is_on, ErrorCode::TargetNotVisible, "did not arrive"),
];

#[test]
fn a_click_on_a_ready_element_takes_five_queries_and_becomes_a_step() {
    let mut test = Fixture::start();
    let outcome = test.run("click", json!({ "selector": "#save" })).unwrap();
    let kinds: Vec<_> = queries().iter().map(|query| query["kind"].clone()).collect();
    assert_eq!(kinds, ["locate", "inspect", "take_spot", "inspect", "watch_frame"]);
    assert_eq!(inputs(), CLICK);
    assert_eq!(pressed_points(), [test.page().element("#save").point]);

    test.harness.wait_until("the step", |harness| !harness.daemon.events_of("click").is_empty());
    let step = test.harness.daemon.events_of("click")[0];
    assert_eq!(outcome["step"], step.id);
    assert_eq!(step.data["target"]["name"], "Save");
}

#[test]
fn a_click_waits_until_an_obstacle_has_gone() {
    for_each_case(OBSTACLES, |(set_obstacle, ..)| {
        let mut test = Fixture::start();
        set_obstacle(&mut test.page().elements[0], true);
        let call = test.begin_click("#save");
        assert!(test.is_running_after(call, 1000) && pressed_points().is_empty());

        set_obstacle(&mut test.page().elements[0], false);
        test.reply(call).unwrap();
        assert_eq!(pressed_points(), [test.page().elements[0].point]);
    });
}

#[test]
fn the_error_at_the_timeout_names_the_obstacle() {
    for_each_case(OBSTACLES, |(set_obstacle, code, words)| {
        let mut test = Fixture::start();
        set_obstacle(&mut test.page().elements[0], true);
        let call = test.begin("click", json!({ "selector": "#save", "timeout": 300 }));
        let (reply, ms) = test.timed_reply(call);
        let error = reply.unwrap_err();
        assert!(error.code == code && error.message.contains(words), "{error:?}");
        assert!((300..400).contains(&ms), "{ms} ms");
        assert!(pressed_points().is_empty());
    });
}

#[test]
fn after_five_seconds_by_default_the_error_names_the_last_of_several_obstacles() {
    let mut test = Fixture::start();
    let call = test.begin_click("#save");
    for is_hidden in [false, true, false] {
        test.page().element("#save").is_disabled = true;
        test.page().element("#save").is_hidden = is_hidden;
        test.harness.advance(1000);
    }
    let (reply, ms) = test.timed_reply(call);
    assert!(reply.unwrap_err().code == ErrorCode::TargetDisabled && (2000..2100).contains(&ms), "{ms} ms");
}

#[test]
fn a_secret_in_the_name_of_a_cover_is_redacted() {
    const SECRET: &str = "plum-Harbour-71";
    let mut test = Fixture::start();
    test.page().add("input", "#key", "Key");
    test.run("type", json!({ "selector": "#key", "text": SECRET, "secret": true })).unwrap();
    test.page().element("#save").covered_by = Some(format!("Is {SECRET} right?"));
    let error = test.run("click", json!({ "selector": "#save", "timeout": 100 })).unwrap_err();
    assert!(!format!("{error:?}").contains(SECRET));
    assert_eq!(error.evidence.unwrap()["cover"]["name"], "Is [REDACTED] right?");
}

#[test]
fn a_covered_element_is_scrolled_to_each_position_in_turn() {
    let mut test = Fixture::start();
    test.page().element("#save").covered_by = Some("Header".into());
    test.run("click", json!({ "selector": "#save", "timeout": 300 })).unwrap_err();
    let inspections = queries().into_iter().filter(|query| query["kind"] == "inspect");
    let positions: Vec<_> = inspections.take(5).map(|query| query["scroll"].clone()).collect();
    assert_eq!(json!(positions), json!([null, "center", "end", "start", null]));
}

#[test]
fn an_element_that_the_pointer_misses_is_not_scrolled_again() {
    let mut test = Fixture::start();
    test.page().element("#save").misses_pointer = true;
    test.run("hover", json!({ "selector": "#save", "timeout": 300 })).unwrap_err();
    let inspections: Vec<_> = queries().into_iter().filter(|query| query["kind"] == "inspect").collect();
    assert!(inspections.len() > 4 && inspections.iter().all(|query| query["scroll"].is_null()));
}

#[test]
fn a_hover_does_not_need_its_element_to_be_enabled() {
    let mut test = Fixture::start();
    test.page().element("#save").is_disabled = true;
    test.run("hover", json!({ "selector": "#save" })).unwrap();
    assert_eq!(inputs(), ["mouseMoved"]);
}

#[test]
fn a_selector_finds_an_element_that_was_replaced_under_the_pointer() {
    let mut test = Fixture::start();
    let call = test.begin_click("#save");
    test.wait_for_inputs("mouseMoved", 1);
    test.page().remove("#save");
    let replacement = test.page().add("button", "#save", "Save").point;
    test.reply(call).unwrap();
    assert_eq!(pressed_points(), [replacement]);
}

#[test]
fn several_visible_matches_fail_at_once_with_a_ref_for_each() {
    let mut test = Fixture::start();
    test.page().add("button", "#save", "Save a hidden copy").is_hidden = true;
    let copy = test.page().add("button", "#save", "Save a copy").point;
    let call = test.begin_click("#save");
    let (reply, ms) = test.timed_reply(call);
    let error = reply.unwrap_err();
    assert!(error.code == ErrorCode::TargetAmbiguous && ms < 50 && inputs().is_empty());
    assert!(error.message.ends_with(r#"They are: button "Save" [ref=e1]; button "Save a copy" [ref=e2]."#), "{error}");

    test.run("click", json!({ "selector": "e2" })).unwrap();
    assert_eq!(pressed_points(), [copy]);
}

#[test]
fn a_ref_does_not_follow_its_elements_replacement() {
    let mut test = Fixture::start();
    test.page().add("button", "#save", "Save a copy");
    test.run("click", json!({ "selector": "#save" })).unwrap_err();
    let call = test.begin_click("e1");
    test.wait_for_inputs("mouseMoved", 1);
    test.page().remove("#save");
    test.page().add("button", "#save", "Save");
    assert_eq!(test.reply(call).unwrap_err().code, ErrorCode::StaleRef);
    assert!(pressed_points().is_empty());
}

#[test]
fn a_click_waits_for_an_image_that_loads_under_the_pointer_but_not_for_ever() {
    for_each_case([(true, 0..50), (false, 500..600)], |(does_load, expected_ms)| {
        let mut test = Fixture::start();
        let call = test.begin_click("#save");
        test.wait_for_inputs("mouseMoved", 1);
        test.start_request_of_type("icon", "Image");
        assert!(test.is_running_after(call, 1000) && pressed_points().is_empty());
        if does_load {
            test.finish_request("icon");
        }
        let (reply, ms) = test.timed_reply(call);
        assert!(reply.is_ok() && expected_ms.contains(&ms), "{ms} ms");
    });
}

#[test]
fn a_page_that_does_not_answer_times_out_after_a_grace_period() {
    let mut test = Fixture::start();
    test.page().busy_until = now() + 5000;
    let call = test.begin("click", json!({ "selector": "#save", "timeout": 1000 }));
    let (reply, ms) = test.timed_reply(call);
    assert!(reply.unwrap_err().message.starts_with("The page did not answer within 1000 ms."));
    assert!((4000..4100).contains(&ms), "{ms} ms");
}

#[test]
fn a_runs_short_timeout_does_not_give_up_on_a_busy_page() {
    let mut test = Fixture::start_run();
    test.page().busy_until = now() + 5000;
    test.run("click", json!({ "selector": "#save", "timeout": 1000 })).unwrap();
    assert_eq!(inputs(), CLICK);
}

#[test]
fn an_answer_with_page_content_is_not_used_before_the_recorder_has_caught_up() {
    let mut test = Fixture::start();
    let tab = test.tab;
    let sensor = test.harness.sensors.iter().position(|sensor| sensor.tab == tab).unwrap();
    test.harness.sensors[sensor].type_into("Name", "text", "Ada");
    let next_message = test.harness.sensors[sensor].unacknowledged.last().unwrap()["n"].as_u64().unwrap() + 1;
    let answer = json!({ "answer": "<p>plum-Harbour-71</p>", "posted": next_message });
    with_browser(|browser| browser.on_sensor_query(move |_| Some(reply_after(1, Ok(answer.clone())))));
    let call = test.begin("content", json!({}));
    assert!(test.is_running_after(call, 20));

    test.harness.sensors[sensor].type_into("Password", "password", "plum-Harbour-71");
    assert_eq!(test.reply(call).unwrap()["content"], "<p>[REDACTED]</p>");
}
