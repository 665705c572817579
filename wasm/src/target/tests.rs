//! The tests that need no browser. The rest are in `host/tests/e2e/oracle`.

use proptest::{collection::vec, option, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{
    stable::{is_stable_class, looks_generated},
    *,
};

fn capture(subject: usize, nodes: Value) -> Capture {
    serde_json::from_value(json!({ "subject": subject, "nodes": nodes })).unwrap()
}

#[test]
fn generated_ids_are_told_from_chosen_ones() {
    let generated = "mui-17 :r5: «r1a» _r_2_ field-:R2m:-label radix-:r0: ember412 headlessui-menu-button-3 ui-id-7 \
        react-select-2-option-0 select2-one-result-x1b2-FR select2-ab1c-container mat-input-0 downshift-1-item-2 \
        3f2504e0-4f89-11d3-9a0c-0305e82c3301 row-a3f9c1 item_1699999999 x7Gh2kQ9 kZxWqP rc_select_0 ext-gen12 42";
    for id in generated.split_whitespace() {
        assert!(looks_generated(id), "{id}");
    }
    let chosen = "search id_username id_password1 address2 step-3 firstName lookup_id_groups h1 oauth2-login facade \
        nav-toggle user[email] billingAddressLine1 members größe";
    for id in chosen.split_whitespace() {
        assert!(!looks_generated(id), "{id}");
    }
}

#[test]
fn classes_of_state_style_or_a_build_are_not_stable() {
    for class in "css-1x9k2ab sc-bdVaJa Button_root__3kF9a is-active Mui-focused ng-dirty md:w-1/2 jss12".split(' ') {
        assert!(!is_stable_class(class), "{class}");
    }
    for class in "btn-primary card__title MuiButton-root addlink".split(' ') {
        assert!(is_stable_class(class), "{class}");
    }
}

#[test]
fn shortening_neither_splits_nor_repeats_a_redaction() {
    assert_eq!(shorten("abcde", 5), "abcde");
    assert_eq!(shorten("äöüßéè", 5), "äöüß…");
    assert_eq!(shorten("a [REDACTED] [REDACTED][REDACTED] b", 50), "a [REDACTED] b");
    assert_eq!(shorten("pin [REDACTED] more", 9), "pin…");
}

#[test]
fn a_text_field_gives_its_value_to_no_part_of_its_target() {
    let attrs = [["name", "q"], ["value", "kettle"], ["id", "mui-3"], ["data-testid", "search"]];
    let clues = json!([{ "by": ["value"], "reach": 255 }, { "by": [], "reach": 255 }]);
    let field = json!({ "id": 1, "tag": "input", "attrs": attrs, "value": "kettle", "clues": clues });
    let target = describe(&capture(0, json!([field])), 1);
    assert_eq!(target.selector, "input");
    assert_eq!(json!(target.attributes), json!({ "data-testid": "search", "name": "q" }));
}

#[test]
fn checked_is_native_or_aria() {
    let state = |mut node: Value| {
        node["id"] = 1.into();
        capture(0, json!([node])).checked(1)
    };
    assert_eq!(state(json!({ "checked": false, "attrs": [["aria-checked", "true"]] })), Some(false));
    assert_eq!(state(json!({ "attrs": [["aria-checked", "TRUE"]] })), Some(true));
    assert_eq!(state(json!({ "attrs": [["aria-checked", "mixed"]] })), None);
}

#[test]
fn a_bottomless_capture_is_described_all_the_same() {
    let link =
        |at: usize| json!({ "id": at + 1, "tag": "button", "parent": at.checked_sub(1), "children": ["x", at + 1] });
    let capture = capture(19_999, (0..20_000).map(link).collect());
    assert!(describe(&capture, 1).name.starts_with("xxx"));
    assert_eq!(describe(&capture, acted_on(&capture)).name, "x");
}

fn any_node() -> impl Strategy<Value = Value> {
    let words = || {
        let known = vec!["button", "listbox", "option", "textbox", "none", "true", "password", "a b", "", REDACTED];
        prop_oneof![select(known).prop_map(String::from), ".{0,8}"]
    };
    let tags = vec!["div", "button", "label", "input", "select", "table", "caption", "li", "svg", "title", "th", ""];
    let names = || select(vec!["id", "class", "role", "type", "value", "aria-label", "aria-hidden", "aria-selected"]);
    let places = || vec(0..14_usize, 0..4);
    let child = prop_oneof![(0..14_usize).prop_map(Value::from), words().prop_map(Value::from)];
    let clue = (vec(names(), 0..3), 0..3_usize, any::<u8>());
    let tree = (0..14_u32, select(tags), option::weighted(0.9, 0..6_usize), option::of(0..14_usize), vec(child, 0..6));
    let links = (places(), places(), places(), places(), option::of(0..14_usize));
    let facts = (vec((names(), words()), 0..4), any::<[bool; 5]>(), option::of(words()), r#"["\\/(a-f0-9 ]{0,12}"#);
    (tree, links, facts, vec(clue, 0..3)).prop_map(|(tree, links, (attrs, flags, value, content), clues)| {
        let clues: Vec<_> = clues.iter().map(|(by, token, reach)| json!({ "by": by, "token": token, "reach": reach })).collect();
        json!({
            "id": tree.0, "tag": tree.1, "parent": tree.2, "host": tree.3, "children": tree.4,
            "labelledby": links.0, "owns": links.1, "labels": links.2, "peers": links.3, "control": links.4,
            "attrs": attrs, "value": value, "before": { "text": content }, "clues": clues, "rect": [1e300, -1e300, 0, 0],
            "top": flags[0], "listed": flags[1] && flags[2], "svg": flags[2], "invisible": flags[3], "pointer": flags[4],
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_capture_gives_a_bounded_target(nodes in vec(any_node(), 0..12), subject in 0..14_usize) {
        let mut capture = capture(subject, nodes.into());
        capture.conceal(|id| id == 3, |text, _| text.replace('a', REDACTED));
        for id in (0..15).chain([acted_on(&capture)]) {
            let target = describe(&capture, id);
            prop_assert!(!target.role.is_empty() && !target.selector.contains("REDACTED"));
            for text in [Some(target.name), target.text, target.label, target.context].into_iter().flatten() {
                prop_assert!(text.chars().count() <= MAX_TEXT);
            }
            prop_assert!(options(&capture, id).len() <= 20 && capture.line(id).len() <= 12);
            prop_assert!(capture.control_of(id).is_none_or(|control| capture.get(control).is_some()));
            prop_assert_eq!(capture.offset_in(id, f64::NAN, 0.0).is_some(), capture.get(id).is_some());
        }
    }
}
