use serde_json::{Value, json};

use super::*;

/// Makes a candidate with a role, a name and more fields. `selected` means that the recorded selector matches it.
fn element(role: &str, name: &str, mut more: Value) -> CandidateElement {
    let is_selected = more["selected"] == true;
    (more["role"], more["name"]) = (role.into(), name.into());
    more["selector"] = more["selector"].as_str().unwrap_or("div > :nth-child(2)").into();
    more["tag"] = more["tag"].as_str().unwrap_or(role).into();
    CandidateElement { target: serde_json::from_value(more).unwrap(), is_selected, ..CandidateElement::default() }
}

#[track_caller]
fn check(recorded: &CandidateElement, page: &[CandidateElement], expected: &str) {
    let found = match decide(&recorded.target, Purpose::Use, page) {
        Decision::Clear { winner, changed } if changed.is_empty() => format!("{winner}"),
        Decision::Clear { winner, changed } => format!("{winner} with another {}", changed.join(", ")),
        Decision::Doubtful { doubt, .. } => format!("{doubt:?}"),
        Decision::Missing { .. } => "missing".into(),
    };
    assert_eq!(found, expected);
}

fn buy(row: &str, selected: bool) -> CandidateElement {
    let attributes = json!({ "data-testid": "buy" });
    element("button", "Buy", json!({ "context": format!("{row} Buy"), "attributes": attributes, "selected": selected }))
}

#[test]
fn a_row_is_followed_to_its_new_place() {
    let recorded = buy("Teapot $20", true);
    check(&recorded, &[buy("Kettle $30", false), buy("Teapot $20", true)], "1");
    check(&recorded, &[buy("Teapot $20", false), buy("Kettle $30", true)], "0 with another position");
    check(&recorded, &[buy("$20 Teapot", false), buy("Teapot XL $20", true)], "0 with another position");
    check(&buy("Teapot 2 days ago", true), &[buy("Teapot 3 weeks ago", true)], "0");
}

#[test]
fn another_row_is_never_taken_for_one_that_has_gone() {
    for other in ["Kettle $30", "Teapot XL $20", "Teapot $200", "Teapot $-20", "Teapot"] {
        check(&buy("Teapot $20", true), &[buy(other, true)], "OtherRow");
    }
    let delete = |row: &str| {
        let attributes = json!({ "id": "delete-0" });
        element(
            "button",
            "Delete",
            json!({ "selector": "#delete-0", "context": row, "attributes": attributes, "selected": true }),
        )
    };
    check(&delete("Order 1041 of Ada, open Delete"), &[delete("Order 1042 of Ada, open Delete")], "OtherRow");
}

#[test]
fn new_ids_and_a_new_layout_leave_the_name() {
    let recorded = element("button", "Save", json!({ "selector": "#save", "attributes": { "id": "save" } }));
    let cancel = element("button", "Cancel", json!({}));
    let moved = element("button", "SAVE", json!({ "attributes": { "id": "store" } }));
    check(&recorded, &[cancel.clone(), moved], "1 with another name, id, selector");
    check(&recorded, &[element("link", "Save", json!({})), cancel.clone()], "0 with another id, selector, role, tag");
    check(&recorded, &[element("heading", "Save", json!({})), cancel], "missing");
    check(&recorded, &[], "missing");
}

#[test]
fn other_words_need_an_identity() {
    let field = |name: &str| {
        element(
            "textbox",
            name,
            json!({ "selector": "input[name=mail]", "attributes": { "name": "mail" }, "selected": true }),
        )
    };
    check(&field("Email"), &[element("textbox", "Phone", json!({})), field("Your address")], "1 with another name");
    let tested = |role: &str, name: &str| {
        let attributes = json!({ "data-testid": "it" });
        element(role, name, json!({ "selector": "[data-testid=it]", "attributes": attributes, "selected": true }))
    };
    check(&tested("button", "Sign in"), &[tested("button", "Log in")], "0 with another name");
    for (was, is) in [("Save", "Delete"), ("Follow", "Unfollow"), ("Like", "Liked"), ("Log out", "Log in")] {
        check(&tested("button", was), &[tested("button", is)], "OtherAction");
    }
    let renamed = element("textbox", "Your address", json!({ "attributes": { "name": "mail" } }));
    check(&field("Email"), &[renamed], "0 with another name, selector");
    check(&tested("option", "Oslo"), &[tested("option", "Bergen")], "missing");
    let placed = |name: &str| element("button", name, json!({ "selected": true }));
    for (was, is) in
        [("Page 2", "Page 3"), ("Delete Kettle", "Delete Teapot"), ("+", "-"), ("", "Delete"), ("C++", "C")]
    {
        check(&placed(was), &[placed(is)], "missing");
    }
}

#[test]
fn evidence_that_points_two_ways_is_doubtful() {
    let save = |name: &str, id: &str| {
        element("button", name, json!({ "selector": "#go", "attributes": { "id": id }, "selected": id == "go" }))
    };
    check(&save("Save", "go"), &[save("Discard", "go"), save("Save", "keep")], "Rivals");
}

#[test]
fn twins_are_told_apart_only_by_a_selector_that_finds_one() {
    let ok = |selected: bool| element("button", "OK", json!({ "selected": selected }));
    check(&ok(true), &[ok(false), ok(true), ok(false)], "1");
    check(&ok(true), &[ok(false), ok(false)], "Rivals");
    check(&ok(true), &[ok(true), ok(true)], "Rivals");
    let icon = |selected: bool| element("generic", "", json!({ "selected": selected }));
    check(&icon(true), &[icon(true)], "0");
    check(&icon(true), &[icon(false)], "TooLittleEvidence");
}

#[test]
fn a_box_around_the_winner_is_no_rival() {
    let word = |tag: &str| element("generic", "", json!({ "text": "More", "tag": tag }));
    check(
        &word("span"),
        &[word("div"), CandidateElement { inside: vec![0], ..word("span") }],
        "1 with another position",
    );
    check(&word("span"), &[word("div"), word("span")], "Rivals");
}

#[test]
fn frames_and_shadow_hosts_tell_equal_elements_apart() {
    let framed = |url: &str, name: &str| {
        let frames = json!([{ "url": url, "name": name, "selector": format!("iframe[title={name}]") }]);
        element("textbox", "Number", json!({ "frames": frames, "selected": true }))
    };
    let card = framed("https://pay.test/field?n=1", "Card");
    check(&card, &[framed("https://pay.test/field?n=1", "Gift"), framed("https://pay.test/field?n=2", "Card")], "1");
    check(&card, &[framed("https://other.test/field?n=1", "Card")], "OtherFrame");
    check(&card, &[element("textbox", "Number", json!({ "selected": true }))], "OtherFrame");
    let hosted = |host: &str| element("button", "Go", json!({ "shadow_hosts": [host], "selected": true }));
    check(&hosted("#b"), &[hosted("#a"), hosted("#b")], "1");
}

#[test]
fn a_redaction_stands_for_any_text() {
    let link = |name: &str| element("link", name, json!({ "selected": true }));
    check(&link("Card [REDACTED] of [REDACTED] Ltd"), &[link("Card 4242 of Acme Ltd")], "0");
    check(&link("Card [REDACTED] of Ada"), &[link("Card 4242 of Bob")], "missing");
}

#[test]
fn a_container_is_found_whatever_it_holds() {
    let list = |text: &str| element("generic", "", json!({ "text": text, "selected": true }));
    let decision = decide(&list("One Two").target, Purpose::Contain, &[list("Three")]);
    assert_eq!(decision, Decision::Clear { winner: 0, changed: Vec::new() });
}

#[test]
fn the_shortlist_reaches_the_right_row_of_many() {
    let rows = 0..200;
    let mut nodes =
        vec![json!({ "id": 1, "tag": "body", "children": rows.clone().map(|row| 1 + 2 * row).collect::<Vec<_>>() })];
    for row in rows {
        let (at, text) = (1 + 2 * row, format!("Order {row} "));
        nodes.push(json!({ "id": at + 1, "tag": "div", "display": "block", "parent": 0, "children": [text, at + 1] }));
        nodes.push(json!({ "id": at + 2, "tag": "button", "parent": at, "children": ["Buy"] }));
    }
    let survey = serde_json::from_value(json!({ "subject": 0, "nodes": nodes })).unwrap();
    assert_eq!(shortlist(&buy("Order 150", true).target, &survey)[0], 3 + 2 * 150);
}

/// Puts the element in a row with these pieces of text and no other element of its role.
fn in_row(mut seen: CandidateElement, pieces: &[&str]) -> CandidateElement {
    seen.target.context = Some(pieces.join(" "));
    seen.row_position = RowPosition {
        row: pieces.iter().map(|piece| piece.to_string()).collect(),
        is_alone: true,
        ..seen.row_position
    };
    seen
}

fn meant(
    wanted: &CandidateElement,
    intent: tabtrace_schema::drive::Intent,
    page: &[CandidateElement],
) -> Option<usize> {
    match decide_for(&wanted.target, intent, Purpose::Use, [None, None], page) {
        Decision::Clear { winner, .. } => Some(winner),
        _ => None,
    }
}

#[test]
fn a_supplied_row_is_found_by_its_whole_name_whatever_else_it_says() {
    let intent = tabtrace_schema::drive::Intent { supplies_item: true, ..Default::default() };
    let wanted = element("button", "Add to cart", json!({ "item": "glass kettle", "selector": "li button" }));
    let add = |label, pieces: &[&str]| in_row(element("button", label, json!({ "selected": true })), pieces);
    let lid = add("Add to cart", &["Glass kettle lid", "€4"]);
    for (label, expected) in
        [("Add to cart", Some(1)), ("Put in bag", Some(1)), ("Notify me", None), ("Remove", None), ("Buy now", None)]
    {
        assert_eq!(meant(&wanted, intent, &[lid.clone(), add(label, &["€30", "Glass kettle"])]), expected, "{label}");
    }
    assert_eq!(meant(&wanted, intent, &[lid]), None);
    let twin = add("Add to cart", &["Glass kettle"]);
    assert_eq!(meant(&wanted, intent, &[twin.clone(), twin]), None);
}

#[test]
fn a_supplied_name_takes_a_suggestion_that_only_qualifies_it() {
    let intent = tabtrace_schema::drive::Intent { supplies_name: true, ..Default::default() };
    let option = |name: &&str| element("option", name, json!({ "selector": "" }));
    for (names, expected) in [
        (&["Osaka (KIX)", "Oslo (OSL)"][..], Some(1)),
        (&["Oslo, Minnesota", "Oslo"], Some(1)),
        (&["Oslo (OSL)", "Oslo (TRF)"], None),
        (&["Oslo Street"], None),
    ] {
        assert_eq!(
            meant(&option(&"Oslo"), intent, &names.iter().map(option).collect::<Vec<_>>()),
            expected,
            "{names:?}"
        );
    }
}

#[test]
fn a_reworded_button_is_known_by_its_part_in_the_form() {
    let intent = tabtrace_schema::drive::Intent { submits: true, ..Default::default() };
    let submit = |name| CandidateElement {
        row_position: RowPosition { submits: true, ..RowPosition::default() },
        ..element("button", name, json!({}))
    };
    let (wanted, link) = (element("button", "Sign in", json!({})), element("link", "Sign in", json!({})));
    assert_eq!(meant(&wanted, intent, &[link, submit("Continue")]), Some(1));
    assert_eq!(meant(&wanted, intent, &[submit("Delete account")]), None);
    assert_eq!(meant(&wanted, Default::default(), &[submit("Continue")]), None);

    let in_card = |mut seen: CandidateElement, card: &str| {
        seen.target.context = Some(card.into());
        seen
    };
    let (wanted, now) = (in_card(wanted, "E-mail Password"), [in_card(submit("Sign in"), "Your login Password")]);
    assert_eq!((meant(&wanted, intent, &now), meant(&wanted, Default::default(), &now)), (Some(0), None));
}

#[test]
fn refusing_commits_to_less_than_closing_and_that_to_less_than_agreeing() {
    let labels = ["Accept only necessary cookies", "Continue without accepting", "×", "Accept all", "Manage options"];
    assert_eq!(labels.map(consent::commitment), [Some(0), Some(0), Some(1), Some(2), None]);
}

#[test]
fn a_rebuilt_page_spares_the_wait_only_for_a_harmless_element_that_reads_the_same() {
    let is_expected = |name: &str, changed: &[&str]| {
        is_expected_on_rebuilt_page(&Target { name: name.into(), ..Target::default() }, changed)
    };
    assert!(is_expected("Next", &["id", "position"]));
    assert!(!is_expected("Next", &["id", "name"]) && !is_expected("Delete", &["id"]));
}
