//! The pointer: clicks, hovers, drags and scrolls.

use serde_json::json;

use super::Recording;
use crate::support::{Modifiers, Point, Response, Site};

#[test]
fn every_kind_of_click_on_any_element() {
    let r = Recording::of(
        "<button id=mui-48213 class=css-1x9f2kq><svg width=20 height=20><rect width=20 height=20 /></svg>Save</button>
        <div id=card style='cursor: pointer'><span>Open card</span></div>
        <ul><li>Kettle <button>Remove</button></li><li>Teapot <button id=:r5:>Remove</button></li></ul>
        <p id=menu oncontextmenu='return false'>Row</p><h2 id=plain>Title</h2>",
    );
    r.tab.click("rect");
    r.tab.double_click("#card span");
    r.tab.click_with("li:last-child button", Modifiers::CONTROL.and(Modifiers::SHIFT));
    r.tab.right_click("#menu");
    r.tab.click("#plain");

    let trace = r.stop();
    trace.assert_steps(&[
        "Clicked the “Save” button",
        "Double-clicked “Open card”",
        "Control-Shift-clicked the “Remove” button",
        "Right-clicked “Row”",
        "Clicked “Title”",
    ]);
    let removal = &trace.all("click")[2]["data"]["target"];
    assert!(removal["context"].as_str().unwrap().contains("Teapot"), "{removal}");
    let selectors = trace.each("click", "/target/selector");
    assert!(["mui-", "css-", "r5"].iter().all(|generated| !selectors.to_string().contains(generated)), "{selectors}");
    let found =
        r.tab.eval(&format!("{selectors}.map((s) => [...document.querySelectorAll(s)].map((e) => e.innerText))"));
    assert_eq!(found, json!([["Save"], ["Open card"], ["Remove"], ["Row"], ["Title"]]));
}

#[test]
fn a_suggestion_that_vanishes_at_the_press_is_known_by_name_and_neighbours() {
    let r = Recording::of(
        "<input role=combobox aria-label=City><p role=status></p>
        <ul role=listbox onmousedown='this.remove(); document.querySelector(\"p\").append(\"Chosen\")'>
        <li role=option id=o-91f3a7c2><b>Os</b>lo</li><li role=option id=o-5d20be41><b>Os</b>aka</li></ul>",
    );
    r.tab.click("#o-5d20be41 b");

    let trace = r.stop();
    trace.assert_steps(&["Clicked the “Osaka” option"]);
    assert_eq!(trace.each("click", "/before/options"), json!([["Oslo", "Osaka"]]));
    assert_eq!(trace.each("click", "/before/alerts"), json!([null]));
    assert_eq!(trace.each("click", "/after/alerts"), json!([["Chosen"]]));
}

#[test]
fn what_a_page_makes_up_is_never_the_users() {
    let r = Recording::of(
        "<form onsubmit='return false'><label><input type=checkbox>Spam</label><input id=note aria-label=Note>
        <button>Send</button></form><div style='height: 3000px'></div>",
    );
    r.tab.eval(
        "document.querySelector('label').click();
        note.focus();
        document.execCommand('insertText', false, 'forged');
        for (const event of [new PointerEvent('pointerdown'), new KeyboardEvent('keydown', { key: 'Enter' })]) note.dispatchEvent(event);
        document.querySelector('button').click();
        history.pushState(0, '', '/forged');
        new Promise((done) => { addEventListener('scrollend', () => done()); scrollTo(0, 500); })",
    );
    r.wait_for("Went to");
    r.tab.eval("location.reload()");
    r.wait_for("Reloaded");

    let trace = r.stop();
    let steps = trace.steps();
    let actors: Vec<_> = steps[2..steps.len() - 1].iter().map(|event| json!([event.kind, event.actor])).collect();
    let expected = json!([["check", "page"], ["type", "page"], ["submit", "page"], ["nav", "page"], ["nav", "page"]]);
    assert_eq!(json!(actors), expected);
}

#[test]
fn the_hover_that_revealed_a_target_is_a_step_and_other_hovers_are_not() {
    let far = "nav ul { display: none; position: absolute; top: 100%; margin: 0 } nav:hover ul { display: block }";
    let site = Site::new().route("b.test/far.css", Response::new("text/css", far)).page(
        "/",
        "<link rel=stylesheet href='http://b.test:{port}/far.css'>
        <style>body > * { position: relative; width: 200px; margin-bottom: 60px } button:hover { opacity: 1 }
        #css ul { display: none; position: absolute; margin: 0 } #css:hover ul { display: block }</style>
        <div id=css><a href=#>Shop</a><ul><li><button>Kettles</button></li></ul></div>
        <div><button id=js onmouseenter='panel.hidden = false'>Account</button>
        <div id=panel hidden style='position: absolute'><button onclick='panel.hidden = true'>Orders</button></div></div>
        <nav><a href=#>Help</a><ul><li><button>Returns</button></li></ul></nav>
        <div><button id=opener onclick='list.hidden = false'>More</button>
        <div id=list hidden style='position: absolute'><button>Print</button></div></div>",
    );
    let r = Recording::on(site);
    r.tab.click("#opener");
    r.tab.click("#list button");
    for (hovered, clicked) in [("#css a", "#css button"), ("#js", "#panel button"), ("nav a", "nav button")] {
        r.tab.hover(hovered);
        r.tab.click(clicked);
    }
    r.stop().assert_steps(&[
        "Clicked the “More” button",
        "Clicked the “Print” button",
        "Hovered over the “Shop” link",
        "Clicked the “Kettles” button",
        "Hovered over the “Account” button",
        "Clicked the “Orders” button",
        "Hovered over the “Help” link",
        "Clicked the “Returns” button",
    ]);
}

#[test]
fn drags_have_a_source_and_a_destination_and_selecting_text_is_none() {
    let r = Recording::of(
        "<style>div { height: 60px; width: 200px; margin: 10px; user-select: none }</style>
        <div id=native draggable=true>Invoice</div>
        <div id=bin ondragover='event.preventDefault()' ondrop='document.title = \"dropped\"'>Archive</div>
        <div id=own onpointerdown='this.setPointerCapture(event.pointerId)'
            onpointermove='if (event.buttons) this.style.translate = `0 ${event.y - this.offsetTop - 30}px`'>Card</div>
        <div id=done>Done</div><p><span>Some words to select</span></p>",
    );
    r.tab.drag("#native", "#bin");
    r.tab.wait_for("document.title === 'dropped'");
    r.tab.drag("#own", "#done");
    let words = r.tab.point("span");
    r.tab.drag_between(Point { x: words.x - 40.0, ..words }, Point { x: words.x + 40.0, ..words });

    let trace = r.stop();
    trace.assert_steps(&[
        "Dragged “Invoice” to “Archive”",
        "Dragged “Card” to “Done”",
        "Clicked “Some words to select”",
    ]);
    assert_eq!(trace.each("drag", "/delta"), json!([{ "x": 0, "y": 70 }, { "x": 0, "y": 70 }]));
}

#[test]
fn scrolling_is_one_step_where_it_comes_to_rest() {
    let r = Recording::of(
        "<h1>Top</h1><div id=list aria-label=Results role=region style='height: 100px; overflow: auto'>
        <div style='height: 900px'></div></div><div style='height: 5000px'></div>",
    );
    r.tab.wheel("#list", 240.0);
    r.wait_for("Scrolled “Results”");
    r.tab.wheel("h1", 700.0);
    r.wait_for("Scrolled the page");

    let trace = r.stop();
    trace.assert_steps(&["Scrolled “Results”", "Scrolled the page"]);
    assert_eq!(trace.each("scroll", "/y"), json!([240, 700]));
}

#[test]
fn a_bar_that_is_always_there_needs_no_hover_however_it_changes() {
    let r = Recording::of(
        "<p id=text style='margin-top: 40px'>Text</p><div style='position: fixed; top: 0; height: 30px'><button>Buy</button></div>
        <script>ticks = 0; setInterval(() => text.nextSibling.className = `tick-${++ticks % 2}`, 20)</script>",
    );
    r.tab.hover("#text");
    r.tab.eval("ticks = 0");
    r.tab.wait_for("ticks > 1");
    r.tab.click("button");
    r.stop().assert_steps(&["Clicked the “Buy” button"]);
}

#[test]
fn the_state_of_the_page_follows_alerts_however_they_come_and_go() {
    let r = Recording::of(
        "<p id=a>A</p><p id=b>B</p><p id=c>C</p><script>for (const code of [
            `a.className = 'error'`, `b.role = 'alert'`, `c.ariaLive = 'assertive'`, `a.before(c)`, `a.className = ''`,
            `b.remove()`, `a.innerHTML = '<i><b class=success>D</b></i>'`, ``,
        ]) document.body.append(Object.assign(document.createElement('button'), { id: `n${document.querySelectorAll('button').length}`,
            textContent: 'Next', onclick: () => eval(code) }))</script>",
    );
    for n in 0..8 {
        r.tab.click(&format!("#n{n}"));
    }
    let alerts = json!([null, ["A"], ["A", "B"], ["A", "B", "C"], ["C", "A", "B"], ["C", "B"], ["C"], ["C", "D"]]);
    assert_eq!(r.stop().each("click", "/before/alerts"), alerts);
}
