//! What the model is shown, and how its calls are carried out.

use serde_json::json;
use zune_jpeg::{JpegDecoder, zune_core::bytestream::ZCursor};

use super::RunFixture;
use crate::support::{
    BrowserOptions, Site,
    model::{Model, ModelReply, ModelRequest, call, done},
};

pub const COUNTER: &str = "<title>Counter</title><button onclick='n.textContent++'>Add</button><button>Idle</button><h1 id=n style='font-size: 60px'>0</h1>";

/// The middle of all that is red in the screenshot, and the screenshot's width.
fn red_spot(seen: &ModelRequest) -> ([f64; 2], usize) {
    let mut decoder = JpegDecoder::new(ZCursor::new(&seen.picture));
    let (pixels, width) = (decoder.decode().unwrap(), usize::from(decoder.info().unwrap().width));
    let red: Vec<_> = pixels
        .chunks(3)
        .enumerate()
        .filter(|(_, rgb)| rgb[0] > 180 && rgb[1] < 90)
        .map(|(at, _)| [at % width, at / width])
        .collect();
    ([0, 1].map(|axis| red.iter().map(|point| point[axis]).sum::<usize>() as f64 / red.len() as f64), width)
}

#[test]
fn a_point_of_the_screenshot_is_hit_at_any_zoom_scale_and_size() {
    let page = "<body style='height: 3000px'><div style='position: fixed; right: 60px; bottom: 50px; width: 9px; height: 9px; background: red' onclick='document.title = `Hit`'></div>";
    let model = Model::new(|seen| {
        let ([x, y], width) = red_spot(seen);
        assert!(width <= 1568);
        if seen.turn == 0 { call("click", json!({ "x": x, "y": y })) } else { done("Clicked") }
    });
    let flags = ["--force-device-scale-factor=2", "--window-size=1400,900"].map(String::from).into();
    let b = RunFixture::start(Site::new().page("/", page), BrowserOptions { flags, ..Default::default() });
    for zoom in [1.0, 0.67, 1.5] {
        b.home.json(&["navigate", &b.url("/")]);
        b.browser.eval_in_worker(&format!(
            "chrome.tabs.query({{ url: 'http://a.test/*' }}).then(([tab]) => chrome.tabs.setZoom(tab.id, {zoom}))"
        ));
        b.browser.tab("a.test").wait_for(&format!("Math.abs(devicePixelRatio - 2 * {zoom}) < 0.01"));
        b.ran(crate::support::Output::of(&mut b.command(&model, &["run", "Hit it", "--expect-title", "Hit"])))
            .assert(0, "checks_passed");
    }
}

#[test]
fn only_what_has_changed_is_sent_and_a_long_run_begins_its_conversation_anew() {
    let rows: String = (0..60).map(|row| format!("<li><a href=/{row}>Row number {row}</a>")).collect();
    let b = RunFixture::of(&format!("{COUNTER}<ul>{rows}</ul>"));
    let model = Model::new(|seen| match () {
        _ if seen.has("heading \"9\"") => done("Nine"),
        _ if seen.turn == 0 && seen.has("heading \"0\"") => call("find", json!({ "text": "number 59" })),
        _ => seen.click("Add"),
    });
    b.run(&model, &["--max-context-tokens", "7000", "--expect-text", "9"]).assert(0, "checks_passed");
    let requests = model.requests();
    assert!(
        !requests[1].has_new_picture && requests[1].latest.contains("Snapshot: no change."),
        "{}",
        requests[1].latest
    );
    assert!(
        requests[2].has_new_picture
            && requests[2].latest.contains("Snapshot changes:")
            && !requests[2].latest.contains("Row number 30")
    );
    let anew = requests.iter().skip(1).find(|seen| seen.turn == 0).expect("the conversation was never dropped");
    assert!(anew.has_new_picture && anew.has("Row number 30") && anew.text.contains("(To use Add)"), "{}", anew.text);
    assert!(requests.iter().all(|seen| seen.tokens < 9000));
    let marked = |message: &serde_json::Value| {
        message["content"].as_array().unwrap().last().unwrap()["cache_control"].is_object()
    };
    assert!(requests.iter().all(|seen| marked(seen.request["messages"].as_array().unwrap().last().unwrap())));
}

#[test]
fn calls_run_in_order_until_one_fails_or_the_page_changes_under_them() {
    let page = "<input aria-label=Name value=A><button onclick='b.textContent = `Empty the cart`'>Step</button>\
        <button id=b onclick='document.title = `Wrong`'>Next</button><a href=/two>Two</a>";
    let b = RunFixture::on(Site::new().page("/", page).page("/two", "<title>Two</title>"));
    let model = Model::new(|seen| match seen.turn {
        0 => ModelReply::Calls(vec![
            ("type", json!({ "ref": seen.find("Name"), "text": "da", "clear_first": false })),
            ("select", json!({ "ref": seen.find("Name"), "value": "x" })),
            seen.clicking("Step"),
        ]),
        1 => ModelReply::Calls(vec![("keyboard", json!({ "key": "!" })), seen.clicking("Step"), seen.clicking("Next")]),
        2 => ModelReply::Calls(vec![("click", json!({ "ref": "input[value^=A]" }))]),
        3 => ModelReply::Calls(vec![("evaluate", json!({ "code": "1" }))]),
        4 => ModelReply::Calls(vec![
            ("hover", json!({ "ref": seen.find("Step") })),
            seen.clicking("Two"),
            ("done", json!({ "success": true, "summary": "Blind" })),
        ]),
        _ => done("Seen"),
    });
    let ran = b.run(&model, &[]);
    ran.assert_says("Seen");
    assert_eq!(ran.trace.each("agent_action", "/ok"), json!([true, false, true, true, false, false, true, true, true]));
    let told: Vec<_> = model.requests().into_iter().map(|seen| seen.latest).collect();
    assert!(
        told[1].contains("It holds \"Ada\"") && told[1].contains("Not run. An earlier call has failed."),
        "{}",
        told[1]
    );
    assert!(
        told[2].contains("Not run. The page has changed") && told[2].contains("Ada!") && !told[2].contains("Wrong"),
        "{}",
        told[2]
    );
    assert_eq!(ran.trace.all("agent_action")[1]["step"], ran.trace.all("command")[1]["id"]);

    let filling = Model::new(|seen| {
        if seen.turn == 0 { ModelReply::Calls(vec![seen.typing("Name", "Ada Lovelace")]) } else { done("Filled") }
    });
    b.run(&filling, &[]);
    assert!(!filling.last().has_new_picture && filling.last().has("Ada Lovelace"));
}

#[test]
fn it_follows_new_tabs_answers_dialogs_scrolls_and_reads() {
    let first = "<title>First</title><a href=/terms target=_blank>Terms</a><button onclick='document.title = prompt(`Name?`)'>Sign</button><div style='height: 3000px'></div>";
    let b =
        RunFixture::on(Site::new().page("/", first).page("/terms", "<title>Terms</title><p>The code word is heron."));
    b.home.json(&["pages", "open", "private", &b.url("/terms?private")]);
    let model = Model::new(|seen| match seen.turn {
        0 => seen.click("Terms"),
        1 => call("read", json!({})),
        2 => call("tab", json!({ "action": "switch", "name": "private" })),
        3 => call("tab", json!({ "action": "close" })),
        4 => seen.click("Sign"),
        5 => call(
            "dialog",
            json!({ "accept": true, "text": seen.text.split("word is ").nth(1).unwrap().split('.').next() }),
        ),
        6 => call("scroll", json!({ "direction": "down", "amount": 500 })),
        7 => call("tab", json!({ "action": "open", "url": seen.url })),
        8 => call(
            "tab",
            json!({ "action": "switch", "name": seen.latest.split("Tabs: ").nth(1).unwrap().split(' ').next() }),
        ),
        _ => done("Signed"),
    });
    let ran = b.run(&model, &["--expect-title", "heron"]);
    assert_eq!(
        ran.assert(0, "checks_passed").trace.each("agent_action", "/ok").to_string().matches("false").count(),
        1
    );
    let requests = model.requests();
    assert!(
        requests[1].url.ends_with("/terms")
            && requests[5].latest.contains("Name?")
            && requests[7].latest.contains("Scrolled: 500 of")
    );
    assert!(requests[3].latest.contains("not one of this run's") && !model.last().text.contains("?private"));
}

#[test]
fn a_tick_that_only_pixels_show_earns_a_picture_but_a_spinner_hides_no_loop() {
    let style = "<style>button { all: unset; display: block } .on::after { content: ''; display: inline-block; width: 3px; \
        height: 3px; background: gray } @keyframes spin { to { rotate: 360deg } }</style>";
    let ticks: String =
        (0..6).map(|row| format!("<button onclick='classList.toggle(`on`)'>Tick {row}</button>")).collect();
    let spinner = "<div style='margin: 200px; width: 20px; height: 4px; background: red; animation: spin 1.3s linear infinite'></div>";
    let b = RunFixture::on(
        Site::new()
            .page("/", &format!("{style}{ticks}"))
            .page("/busy", &format!("{style}<button>Idle</button>{spinner}")),
    );
    let ticking = Model::new(|seen| match seen.turn {
        turn @ 0..9 => seen.click(&format!("Tick {}", turn.saturating_sub(3))),
        _ => done("Ticked"),
    });
    b.run(&ticking, &[]).assert(3, "agent_done");
    let is_told = |seen: &ModelRequest| seen.has_new_picture && seen.latest.contains("Pixels have changed within x ");
    assert!(ticking.requests()[1..].iter().all(is_told) && !ticking.last().text.contains("stuck"));
    b.run_at(&Model::new(|seen| seen.click("Idle")), &b.url("/busy"), &[]).assert(1, "agent_loop");
}

#[test]
fn it_drags_to_an_element_and_to_a_point() {
    let page = "<button draggable=true>Card</button><button style='margin: 90px; padding: 40px; background: red' \
        ondragover='return false' ondrop='document.title += ` dropped`'>Column</button>";
    let model = Model::new(|seen| {
        let ([x, y], card) = (red_spot(seen).0, seen.find("Card"));
        match seen.turn {
            0 => call("drag", json!({ "ref": card, "to_ref": seen.find("Column") })),
            1 => call("drag", json!({ "ref": card, "to_x": x, "to_y": y })),
            2 => call("drag", json!({ "ref": card, "to_ref": "button[style]" })),
            _ => done("Moved"),
        }
    });
    let ran = RunFixture::of(page).run(&model, &["--expect-title", "dropped dropped"]);
    assert_eq!(ran.assert(0, "checks_passed").trace.each("agent_action", "/ok"), json!([true, true, false, true]));
    assert!(ran.stderr.contains("Drag “Card” to “Column”"), "{}", ran.stderr);
}

#[test]
fn it_saves_all_pages_of_a_list_without_writing_its_rows() {
    let list = |name: &str, below: &str| format!("<table><tr><th>Name<th>Sum<tr><td>{name}<td>3</table>{below}");
    let site = Site::new().page("/", &list("Ada", "<a href=/page/2>Next</a>")).page("/page/2", &list("Ben", ""));
    let b = RunFixture::on(site);
    let model = Model::new(|seen| match seen.turn {
        0 => call("table", json!({ "all_pages": true, "save_as": "people" })),
        _ => done("Saved"),
    });
    let saved = b.run(&model, &[]).trace.each("run_result", "/extracted_data/people");
    assert_eq!(saved, json!([[{ "Name": "Ada", "Sum": "3" }, { "Name": "Ben", "Sum": "3" }]]));
}
