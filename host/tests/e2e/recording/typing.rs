//! Text and keys.

use serde_json::json;

use super::Recording;
use crate::support::{Site, block_on, wait_until};

#[test]
fn typing_is_stored_when_it_pauses_and_flushed_by_whatever_follows() {
    let site = Site::new()
        .page("/", "<input id=a aria-label=First value=Old><input aria-label=Second><a href='http://b.test:{port}/next'>Next</a>")
        .page("/next", "<input aria-label=Third>");
    let r = Recording::on(site);
    r.tab.click("#a");
    r.tab.press("Control+a");
    r.tab.type_text("kettlx");
    r.tab.press("Backspace");
    r.tab.type_text("e");
    r.wait_for("Typed “kettle”");
    r.tab.press("Tab");
    r.tab.type_text("two");
    r.tab.click("a");
    r.tab.wait_for_url("/next");
    r.tab.fill("input", "cut off by Stop");

    let trace = r.stop();
    trace.assert_steps(&[
        "Clicked “First”",
        "Typed “kettle” into “First”",
        "Pressed Tab",
        "Typed “two” into “Second”",
        "Clicked the “Next” link",
        "Went to b.test/next",
        "Clicked “Third”",
        "Typed “cut off by Stop” into “Third”",
    ]);
    let first = trace.0.iter().find(|event| event.kind == "type").unwrap();
    assert_eq!(first.data["before"]["value"], "Old");
    assert_eq!(trace.each("type", "/after/value"), json!(["kettle", "two", "cut off by Stop"]));
}

#[test]
fn an_ime_gives_its_committed_text_once() {
    let r = Recording::of("<input aria-label=City autofocus>");
    r.tab.click("input");
    let key = |key: &str| {
        r.tab.call("Input.dispatchKeyEvent", json!({ "type": "rawKeyDown", "key": key, "windowsVirtualKeyCode": 229 }))
    };
    for text in ["t", "と", "とうきょう"] {
        key("Process");
        r.tab.call("Input.imeSetComposition", json!({ "text": text, "selectionStart": 1, "selectionEnd": 1 }));
    }
    key("Enter");
    r.tab.call("Input.insertText", json!({ "text": "東京" }));

    let trace = r.stop();
    trace.assert_steps(&["Clicked “City”", "Typed “東京” into “City”"]);
    assert_eq!(trace.0.iter().filter(|event| event.kind == "type").count(), 1);
    assert_eq!(trace.each("type", "/source"), json!(["ime"]));
}

#[test]
fn paste_and_autofill_count() {
    let r = Recording::with_video(Site::new().page("/", "<input id=from value='copied text' aria-label=From><input id=to aria-label=To>
        <form><input id=holder autocomplete=cc-name aria-label=Holder><input id=number autocomplete=cc-number aria-label=Number>
        <input autocomplete=cc-exp-month aria-label=Month><input autocomplete=cc-exp-year aria-label=Year></form>"));
    r.tab.click("#from");
    for chord in ["Control+a", "Control+c", "Tab", "Control+v"] {
        r.tab.press(chord);
    }
    let node = r.tab.call("DOM.describeNode", json!({ "objectId": r.tab.object_id("#number") }));
    let card = json!({ "number": "4444444444444448", "name": "Card Holder", "expiryMonth": "01", "expiryYear": "2035", "cvc": "737" });
    let trigger = json!({ "fieldId": node["node"]["backendNodeId"], "card": card });
    r.tab.eval("number.focus()");
    wait_until("the browser to know the form", || {
        block_on(r.tab.page().call("Autofill.trigger", trigger.clone())).is_ok()
    });
    r.tab.wait_for("number.value");

    let trace = r.stop();
    assert_eq!(trace.each("type", "/value"), json!(["copied text", "[REDACTED]", "Card Holder", "01", "2035"]));
    assert_eq!(trace.each("type", "/source"), json!(["paste", "autofill", "autofill", "autofill", "autofill"]));
    assert!(trace.all("type").iter().all(|event| event["actor"] == "human"));
    r.assert_nowhere(&["4444444444444448"]);
}

#[test]
fn editors_count_also_when_they_cancel_the_key() {
    let r = Recording::of(
        "<div id=rich contenteditable role=textbox aria-label=Letter><p><br></p></div>
        <div id=own contenteditable role=textbox aria-label=Code style='min-height: 20px'
            onkeydown='if (event.key.length == 1) { event.preventDefault(); queueMicrotask(() => this.append(event.key.toUpperCase())) }'></div>
        <textarea id=notes aria-label=Notes></textarea>
        <textarea id=chat aria-label=Chat onkeydown='if (event.key == \"Enter\") { event.preventDefault(); this.value = \"\" }'></textarea>",
    );
    r.tab.fill("#rich", "Dear all");
    r.tab.fill("#own", "abc");
    for field in ["#notes", "#chat"] {
        r.tab.fill(field, "one");
        r.tab.press("Enter");
    }
    r.tab.fill("#notes", "two");

    let trace = r.stop();
    assert_eq!(trace.each("type", "/value"), json!(["Dear all", "ABC", "one\n", "one", "one\ntwo"]));
    assert_eq!(trace.each("type", "/target/name"), json!(["Letter", "Code", "Notes", "Chat", "Notes"]));
    assert_eq!(trace.each("key", "/target/name"), json!(["Chat"]));
}

#[test]
fn keys_that_mean_something_are_steps_and_characters_outside_fields_are_not() {
    let r = Recording::of("<input role=combobox aria-label=City><button>Go</button>");
    r.tab.click("input");
    for chord in ["ArrowLeft", "ArrowDown", "Escape", "Control+k", "Tab", "x", "Enter", "Shift+Tab"] {
        r.tab.press(chord);
    }
    r.stop().assert_steps(&[
        "Clicked “City”",
        "Pressed ArrowDown",
        "Pressed Escape",
        "Pressed Control+k",
        "Pressed Tab",
        "Clicked the “Go” button",
        "Pressed Shift+Tab",
    ]);
}

#[test]
fn half_an_emoji_costs_nothing() {
    let r = Recording::of(
        "<button></button><script>document.title = document.querySelector('button').textContent = 'Go \\ud83d'</script>",
    );
    r.tab.click("button");
    r.stop().assert_steps(&["Clicked the “Go \u{fffd}” button"]);
}
