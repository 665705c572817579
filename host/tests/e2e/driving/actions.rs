//! Each action gives real input, waits for its target and for the page, and is one step.

use std::time::Duration;

use serde_json::{Value, json};

use super::Driven;
use crate::{
    recording::Trace,
    support::{BrowserOptions, Response, Site},
};

const LOG: &str = "<script>const log = []; const hear = (...types) => types.forEach((type) =>
    addEventListener(type, (e) => log.push([type, e.target.id, e.isTrusted, e.key ?? e.detail].join(' ').trim()), true))</script>";

#[test]
fn a_form_is_filled_and_each_command_is_one_step_of_the_callers() {
    let form = "<form action=/done method=post><label>Name <input name=name value=old></label><label>Password <input type=password name=pw></label>
        <select name=size aria-label=Size><option value=s>Small<option value=l>Large</select><input type=date name=day aria-label=Day>
        <label><input type=checkbox name=gift style='opacity: 0; position: absolute; width: 1px'><span>Gift</span></label>
        <div contenteditable aria-label=Note id=note><p>old</p></div><button>Send</button></form>";
    let d = Driven::on(Site::new().page("/", form).page("/done", "<title>Done</title><h1>Thanks</h1>"));
    assert_eq!(d.fill("[name=name]", "Ada")["value"], "Ada");
    assert_eq!(d.act("type", json!({ "selector": "text=Name", "text": " L.", "append": true }))["value"], "Ada L.");
    assert_eq!(d.fill("[name=pw]", "tulip-garden-9")["value"], "[REDACTED]");
    assert_eq!(d.act("select", json!({ "selector": "select", "value": "large" }))["value"], "Large");
    d.fill("[name=day]", "2026-03-31");
    d.act("check", json!({ "selector": "[name=gift]" }));
    d.act("check", json!({ "selector": "text=Gift" }));
    assert_eq!(d.fill("#note", "Two\nlines")["differs"], Value::Null);
    d.fails(
        "type",
        json!({ "selector": "#pasword", "text": "meant-for-the-password", "timeout": 0 }),
        "target_not_found",
    );
    let sent = d.click("text=Send");
    assert_eq!(
        [&sent["navigated"], &sent["status"], &sent["title"], &sent["url"]],
        [&json!(true), &json!(200), &json!("Done"), &json!(d.url("/done"))]
    );
    let posted = d.site.requests().into_iter().find(|request| request.method == "POST").unwrap();
    assert_eq!(posted.body, "name=Ada+L.&pw=tulip-garden-9&size=l&day=2026-03-31&gift=on");

    let trace = d.trace();
    let steps: Vec<_> = trace.0.iter().filter(|event| event.data.contains_key("command")).collect();
    let kinds: Vec<_> = steps.iter().map(|step| step.kind.as_str()).collect();
    assert_eq!(
        kinds,
        ["command", "type", "type", "type", "select", "type", "check", "check", "type", "command", "click"]
    );
    assert!(
        trace.0.iter().all(|event| json!(event.actor) != "human"),
        "{:#?}",
        trace.0.iter().map(|e| (e.actor, e.in_words())).collect::<Vec<_>>()
    );
    assert_eq!(trace.0.iter().filter(|event| event.data.contains_key("target")).count(), 9);
    assert_eq!(steps[9].data["command"]["outcome"], "target_not_found");
    let click = json!(steps[10]);
    assert_eq!(
        [&click["actor"], &click["id"], &click["data"]["target"]["name"]],
        [&json!("client"), &sent["step"], &json!("Send")]
    );
    assert_eq!(click["data"]["command"]["arguments"], json!({ "selector": "text=Send", "timeout": 30_000 }));
    assert_eq!(click["data"]["after"]["headings"], json!(["Thanks"]));
    assert!(click["data"]["command"]["duration_ms"].as_u64() > Some(0));
    assert_eq!(trace.all("nav").last().unwrap()["step"], click["id"]);
    assert!(
        trace
            .all("network_request")
            .iter()
            .any(|request| request["data"]["method"] == "POST" && request["step"] == click["id"])
    );
    crate::recording::assert_nowhere(&d.home, &d.browser, &["tulip", "meant-for"]);
}

#[test]
fn pointer_and_keys_are_real_input() {
    let page = format!(
        "{LOG}<style>#menu a {{ display: none }} #menu:hover a {{ display: inline }} div {{ height: 60px }}</style>
        <button id=b>Press</button><input id=i><input id=masked onkeydown='if (event.key.length === 1) this.value += event.key' onbeforeinput='return false'>
        <p id=menu>Menu <a id=item href=#x>Item</a></p><div id=from draggable=true>From</div>
        <div id=to ondragover='return false' ondrop='this.textContent = `Dropped`'>To</div><input id=range type=range value=0 style='width: 400px'>
        <div id=box style='overflow: auto'><p style='height: 900px'></p></div><p style='height: 3000px'></p>"
    );
    let d = Driven::of(&page);
    d.eval("hear('dblclick', 'contextmenu', 'keydown')");
    d.act("click", json!({ "selector": "#b", "count": 2 }));
    d.act("click", json!({ "selector": "#b", "button": "right" }));
    d.act("type", json!({ "selector": "#i", "text": "ab", "keys": true, "submit": true }));
    d.act("keyboard", json!({ "key": "ctrl+A" }));
    d.act("keyboard", json!({ "text": "Z" }));
    let keys = ["a", "b", "Enter", "Control", "a", "Z"].map(|key| format!("keydown i true {key}"));
    assert_eq!(
        d.eval("[i.value, ...log]"),
        json!([&["Z", "dblclick b true 2", "contextmenu b true 0"].map(String::from)[..], &keys].concat())
    );
    assert_eq!(d.fill("#masked", "12")["value"], "12");

    d.act("hover", json!({ "selector": "#menu" }));
    assert_eq!(d.click("#item")["navigated"], true);
    d.act("drag", json!({ "selector": "#from", "to": "#to" }));
    d.act("drag", json!({ "selector": "#range", "x": 8, "y": 8, "to": "#range" }));
    assert_eq!(d.eval("[to.textContent, range.value]"), json!(["Dropped", "50"]));
    let point =
        d.eval("return (({ x, y }) => ({ x: x + 5, y: y + 5, modifiers: ['Shift'] }))(b.getBoundingClientRect())");
    d.eval("b.onclick = (event) => (b.textContent = event.shiftKey)");
    d.act("click", point);
    assert_eq!(d.eval("await Promise.resolve(b.textContent)"), "true");

    assert_eq!(d.act("scroll", json!({ "selector": "#box", "y": 200 }))["y"], 200);
    assert_eq!(d.act("scroll", json!({ "x": 0, "y": 500 }))["y"], 500);
    assert_eq!(d.eval("[box.scrollTop, scrollY]"), json!([200, 500]));
}

#[test]
fn an_action_waits_for_its_target_and_returns_when_the_page_has_answered() {
    let page = "<div id=veil style='position: fixed; inset: 0'></div><p style='height: 2000px'></p><p id=out></p><script>
        const after = (frames) => new Promise((done) => { const step = () => frames-- ? requestAnimationFrame(step) : done(); step() });
        async function play() {
            await after(10); out.insertAdjacentHTML('beforebegin', '<button id=go disabled>Go</button>');
            go.onclick = async () => { window.was = go.getAnimations().length; out.textContent = await (await fetch('/one')).text(); out.append(await (await fetch('/two')).text()) };
            await after(10); go.disabled = false; await after(10); veil.remove(); go.animate({ transform: 'translateX(300px)' }, 400);
        }</script><button id=bad onclick='console.error(`No stock`); fetch(`/missing`); null.x'>Bad</button><a target=_blank href=/one>New</a>";
    let d = Driven::on(Site::new().page("/", page).page("/one", "1").page("/two", "2"));
    d.eval("void play()");
    d.click("#go");
    assert_eq!(d.eval("[was, out.textContent.replaceAll('<!doctype html>', '')]"), json!([0, "12"]));

    let errors = d.click("#bad")["errors"].to_string();
    assert!(
        ["Console error: No stock", "Page error: Uncaught TypeError", "Got 404 for GET http://a.test"]
            .iter()
            .all(|error| errors.contains(error)),
        "{errors}"
    );
    let opened = d.click("text=New")["new_pages"][0].take();
    assert_eq!(opened["url"], d.url("/one"));
    assert_eq!(d.read("text", &[("page", opened["name"].as_str().unwrap())])["text"], "1");

    d.eval("setTimeout(() => { out.textContent = 'Order placed'; history.pushState(0, '', '/placed'); bad.remove() }, 200)");
    d.act("wait", json!({ "text": "order placed", "url": "/placed" }));
    d.act("wait", json!({ "selector": "#bad", "gone": true }));
    d.fails("wait", json!({ "selector": "#never", "timeout": 100 }), "timeout");
}

#[test]
fn an_action_that_is_told_not_to_settle_returns_while_the_page_is_still_changing_and_is_recorded() {
    let d = Driven::of(
        "<input aria-label=Note><button onclick='window.ticker = setInterval(() => out.append(`.`), 5)'>Go</button><p id=out></p>",
    );
    d.home.json(&["type", "input", "Ring", "--no-settle"]);
    d.act("click", json!({ "selector": "button", "noSettle": true }));
    assert_eq!(d.eval("[document.querySelector('input').value, ticker > 0]"), json!(["Ring", true]));
    let trace = Trace::checked(d.home.stop_and_export());
    assert_eq!((trace.each("type", "/value"), trace.each("click", "/target/name")), (json!(["Ring"]), json!(["Go"])));
}

#[test]
fn an_icon_that_has_no_size_until_its_hover_picture_has_come_is_hit() {
    let svg = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 14 14' width='14' height='14'/>";
    let picture = Response::new("image/svg+xml", svg);
    let page = "<style>i { content: url(/rest.svg); height: 14px }</style><script>hits = 0; for (let n = 0; n < 4; n++)
        document.write(`<style>#i${n}:hover { content: url(/hover.svg?${n}) }</style><p><i id=i${n} onclick=hits++></i>`)</script>";
    let site = Site::new().page("/", page).route("/rest.svg", picture.clone());
    let d = Driven::on(site.route("/hover.svg", picture.after(Duration::from_millis(150))));
    for n in 0..4 {
        d.click(&format!("#i{n}"));
    }
    assert_eq!(d.eval("hits"), 4);
}

#[test]
fn history_redirects_and_failures_to_load() {
    let site = Site::new()
        .page("/", "<title>One</title>")
        .page("/two", "<title>Two</title>")
        .route("/old", Response::redirect("/two"));
    let d = Driven::on(site);
    assert_eq!(d.go("/old")["url"], d.url("/two"));
    assert_eq!(
        ["back", "forward", "reload"].map(|command| d.act(command, json!({}))["title"].take()),
        ["One", "Two", "Two"]
    );
    d.fails("forward", json!({}), "navigation_failed");
    assert_eq!(d.go("/missing")["status"], 404);
    let closed = Site::new().url("/");
    let error = d.fails("navigate", json!({ "url": closed }), "navigation_failed");
    assert!(error["error"].as_str().unwrap().contains("net::ERR_"), "{error}");
    d.fails("click", json!({ "selector": "a" }), "navigation_failed");
    d.go("/");
    d.eval(&format!("document.body.innerHTML = '<a href={closed}>Gone</a>'"));
    d.fails("click", json!({ "selector": "a" }), "navigation_failed");
    assert_eq!(d.act("navigate", json!({ "url": d.site.url("/").replace("http://", "") }))["title"], "One");
}

#[test]
fn elements_in_frames_are_reached_at_any_zoom() {
    let page = "<p style='height: 1500px'></p><iframe src='http://b.test:{port}/outer' style='border: 20px solid; scale: .8; height: 300px'></iframe>";
    let inner = "<p style='height: 600px'></p><input aria-label=Code><button onclick='this.textContent++' style='width: 24px; padding: 0'>0</button>";
    let d = Driven::on(
        Site::new()
            .page("/", page)
            .page("/outer", "<iframe src='http://c.test:{port}/inner' width=250></iframe>")
            .page("/inner", inner),
    );
    for (zoom, count) in [(1.0, "1"), (0.8, "2"), (2.0, "3")] {
        d.browser.set_zoom(zoom);
        d.click("button");
        assert_eq!(d.read("find", &[("role", "button")])["elements"][0]["name"], count);
    }
    assert_eq!(d.fill("input", "In here")["value"], "In here");
    d.act("keyboard", json!({ "key": "Backspace" }));
    assert!(d.snapshot(&[]).contains(": In her\n"));
    assert_eq!(d.trace().all("click")[0]["data"]["target"]["frames"].as_array().unwrap().len(), 2);
}

#[test]
fn nothing_is_pressed_unless_the_pointer_has_arrived_on_the_element() {
    let page = "<iframe src='http://b.test:{port}/pair' style='scale: -1 1'></iframe>
        <div id=player style='width: fit-content; margin: 900px 0'><iframe src='http://c.test:{port}/cover'></iframe></div>
        <iframe sandbox srcdoc='<input type=checkbox id=inert>'></iframe><iframe id=own></iframe><button id=off disabled>Off</button>
        <select id=list><option>A<option>B</select><video id=film controls></video>
        <embed id=drawing src='data:image/svg+xml,<svg xmlns=\"http://www.w3.org/2000/svg\"/>'>
        <p id=corner onclick='said.append(`corner `)' style='margin: 10.3px'>Corner</p>
        <p id=said></p><script>onmessage = ({ data }) => said.append(data)</script>";
    let say = "<body onclick='top.postMessage(event.target.id, `*`)' style='display: flex; margin: 0; height: 100vh'>";
    let pair =
        format!("{say}<button id=keep style='flex: 1'>Keep</button><button id=erase style='flex: 1'>Erase</button>");
    let cover = format!("{say}<b id=played style='flex: 1'></b>");
    let d = Driven::on(Site::new().page("/", page).page("/pair", &pair).page("/cover", &cover));

    // In the mirrored frame, the point of one button is on the other.
    // For a point in the body, the pointer arrives on the body, but at another point.
    for mut aim in [json!({ "selector": "#keep" }), json!({ "selector": "body:has(#keep)", "x": 20, "y": 20 })] {
        aim["timeout"] = 2000.into();
        let reply = d.fails("click", aim, "target_not_visible");
        assert!(reply.to_string().contains("did not arrive"), "{reply}");
    }

    d.act("check", json!({ "selector": "#inert" }));
    for selector in ["#off", "#off", "#film", "#drawing"] {
        d.act("hover", json!({ "selector": selector }));
    }
    for selector in ["#list", "#film", "[sandbox]", "#own"] {
        d.click(selector);
    }
    d.act("click", json!({ "selector": "#corner", "x": 0.5, "y": 0.5 }));
    d.click("#player");
    d.act("wait", json!({ "text": "played" }));
    assert_eq!(d.eval("said.textContent"), "corner played");
}

#[test]
fn a_page_that_keeps_the_pointers_moves_from_the_sensor_is_still_clicked() {
    let page = |frame: &str, types: &str| {
        format!(
            "{frame}<button onclick='this.textContent++'>0</button>
            <script>for (const type of {types}) addEventListener(type, (event) => event.stopImmediatePropagation(), true)</script>"
        )
    };
    let with_frame = page("<iframe></iframe>", "['pointermove']");
    let d = Driven::on(Site::new().page("/", &with_frame).page("/plain", &page("", "['pointermove', 'mousemove']")));
    for path in ["/", "/plain"] {
        d.go(path);
        // The sensor of the next recording adds its listeners after the page's.
        d.trace();
        d.click("button");
        assert_eq!(d.eval("document.querySelector('button').textContent"), "1");
    }
}

#[test]
fn fields_that_do_things_of_their_own_are_told_truly() {
    let boxes = "<input class=box maxlength=1 oninput='this.nextElementSibling.focus()'>".repeat(6);
    let d = Driven::of(&format!(
        "<input id=tags oninput='made.append(`[${{this.value}}]`); this.value = ``'><p id=made></p><p>{boxes}<button>Go</button></p>
        <input id=locked value=10.00 onbeforeinput='return false'><input id=digits oninput='this.value = this.value.replace(/\\D/g, ``)'>
        <select onchange='this.selectedIndex = 0'><option>A<option>B</select><iframe srcdoc='<body contenteditable id=tiny>old'></iframe>
        <p style='position: relative'><input type=range id=slider><span style='position: absolute; inset: 0'></span></p>
        <input type=checkbox id=slow onclick='setTimeout(() => (this.checked = true), 300); return false'>
        <input id=expiry maxlength=4 oninput='this.value.length === 4 && cvc.focus()'><p><input id=cvc autocomplete=cc-csc></p>"
    ));
    assert_eq!(d.fill("#tags", "tea")["differs"], true);
    d.fill(".box:first-child", "482913");
    d.fails("type", json!({ "selector": "#locked", "text": "1000" }), "value_rejected");
    d.fails("type", json!({ "selector": "#digits", "text": "abc", "keys": true }), "value_rejected");
    let kept = d.act("select", json!({ "selector": "select", "value": "B" }));
    assert_eq!([&kept["value"], &kept["differs"]], [&json!("A"), &json!(true)]);
    assert_eq!([d.fill("#tiny", "new")["value"].take(), d.fill("#slider", "70")["value"].take()], ["new", "70"]);
    d.act("check", json!({ "selector": "#slow" }));
    d.click("#expiry");
    d.act("keyboard", json!({ "text": "1229737" }));
    let state = d.eval("[made.textContent, [...document.querySelectorAll('.box')].map((box) => box.value).join(''), slow.checked, cvc.value]");
    assert_eq!(state, json!(["[tea]", "482913", true, "737"]));
    d.trace();
    crate::recording::assert_nowhere(&d.home, &d.browser, &["1229737", "482913"]);
}

#[test]
fn what_was_typed_stays_secret_after_its_recording_has_ended() {
    let d = Driven::on_with(
        Site::new().page(
            "/",
            "<input type=password id=pw><input id=note><h1 id=shown style='color: #f0f; font-size: 60px'></h1>
        <h1 style='color: #00f'>████</h1>
        <button onclick='document.title = location.hash = shown.textContent = pw.value'>Echo</button>",
        ),
        BrowserOptions::full_resolution(),
    );
    d.fill("#pw", "Marmot-Plinth-93");
    d.act("type", json!({ "selector": "#note", "text": "Declared-Lemur-18", "secret": true }));
    d.click("button");
    d.trace();
    let told = [d.rest.get("/pages"), d.read("snapshot", &[])].map(|reply| reply.to_string()).concat();
    assert!(!told.contains("Marmot") && !told.contains("Lemur"), "{told}");
    let shot = d.act("screenshot", json!({}));
    let shows = |hue| crate::extras::shows(shot["path"].as_str().unwrap().as_ref(), hue);
    assert!(shows(crate::extras::Hue::Blue) && !shows(crate::extras::Hue::Magenta));
    d.trace();
    d.home.json(&["record", "start"]);
    d.trace();
    crate::recording::assert_nowhere(&d.home, &d.browser, &["Marmot", "Lemur"]);
}

#[test]
fn a_drag_takes_a_row_of_a_sortable_list_past_several_others() {
    let page = "<script src=/lib/jquery/dist/jquery.js></script><script src=/lib/jquery-ui-dist/jquery-ui.js></script>
        <ul><li id=a>a<li id=b>b<li id=c>c<li id=d>d<li id=e>e<li id=f>f<li id=g>g<li id=h>h<li id=i>i</ul>
        <style>li { height: 30px }</style><script>$('ul').sortable()</script>";
    let d = Driven::on(Site::new().page("/", page).folder("/lib/", crate::support::installed("node_modules")));
    for (from, to, y, order) in [("#a", "#d", 22, "bcdaefghi"), ("#i", "#c", 8, "bicdaefgh")] {
        d.act("drag", json!({ "selector": from, "to": to, "toX": 600, "toY": y }));
        assert_eq!(d.eval("document.querySelector('ul').textContent"), order);
    }
}
