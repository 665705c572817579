//! Frames, shadow trees, and pages that are hard on an extension.

use serde_json::json;

use super::Recording;
use crate::support::{Response, Site};

#[test]
fn frames_of_every_kind_are_recorded_and_named_whether_early_or_late() {
    let site = Site::new()
        .page(
            "/",
            "<title>Top</title><iframe srcdoc='<button>Inline</button>' id=inline></iframe>
            <iframe title=Payment id=pay src='http://b.test:{port}/pay' width=400 height=300></iframe>
            <iframe id=boxed sandbox=allow-scripts src=/leaf></iframe><iframe id=written></iframe>",
        )
        .page("/pay", "<h2>Pay</h2><input aria-label=Name><iframe name=deep src='http://c.test:{port}/leaf'></iframe>")
        .page("/leaf", "<button>Leaf</button>");
    let r = Recording::on(site);
    r.tab.frame("#inline").click("button");
    r.tab.frame("#pay").fill("input", "Ada");
    r.tab.frame("#pay").frame("iframe").click("button");
    r.tab.frame("#boxed").click("button");
    r.tab.eval(&format!(
        "inline.remove();
        document.body.append(Object.assign(document.createElement('iframe'), {{ id: 'late', src: '{}' }}));
        with (written.contentDocument) {{ open(); write('<button>Written</button>'); close(); }}",
        r.site.url_on("d.test", "/leaf")
    ));
    r.tab.frame("#late").click("button");
    r.tab.frame("#written").click("button");

    let trace = r.stop();
    assert_eq!(trace.each("click", "/target/name"), json!(["Inline", "Name", "Leaf", "Leaf", "Leaf", "Written"]));
    assert_eq!(
        trace.each("click", "/target/frames/0/selector"),
        json!(["#inline", "#pay", "#pay", "#boxed", "#late", "#written"])
    );
    let deep = &trace.all("click")[2]["data"]["target"]["frames"];
    assert_eq!([&deep[0]["name"], &deep[1]["url"]], [&json!("Payment"), &json!(r.site.url_on("c.test", "/leaf"))]);
    let typed = &trace.all("type")[0]["data"];
    assert_eq!(
        json!([typed["value"], typed["before"]["title"], typed["before"]["headings"]]),
        json!(["Ada", "Top", ["Pay"]])
    );
    assert_eq!(trace.all("nav").len(), 1, "a frame's navigation is no step");
}

#[test]
fn open_and_closed_shadow_trees_are_seen_into() {
    let r = Recording::with_video(Site::new().page("/", "<x-outer id=outer></x-outer><script>
        const open = outer.attachShadow({ mode: 'open' });
        open.innerHTML = '<div id=inner></div>';
        window.closedRoot = open.firstChild.attachShadow({ mode: 'closed' });
        closedRoot.innerHTML = `<form onsubmit='return false'><label>Town <input id=town></label>
            <label><input type=checkbox id=near>Nearby</label><input type=password id=pw aria-label=Key><button>Find</button></form>`;
        </script>"));
    r.tab.fill("js=closedRoot.getElementById('town')", "Oslo");
    r.tab.click("js=closedRoot.getElementById('near')");
    r.tab.fill("js=closedRoot.getElementById('pw')", "shadow-secret-1");
    r.tab.click("js=closedRoot.querySelector('button')");

    let trace = r.stop();
    trace.assert_steps(&[
        "Clicked “Town”",
        "Typed “Oslo” into “Town”",
        "Checked “Nearby”",
        "Clicked “Key”",
        "Typed a secret into “Key”",
        "Clicked the “Find” button",
        "Submitted the form",
    ]);
    let target = &trace.all("type")[0]["data"]["target"];
    assert_eq!(json!([target["shadow_hosts"], target["selector"]]), json!([["#outer", "#inner"], "#town"]));
    r.assert_nowhere(&["shadow-secret"]);
}

#[test]
fn the_strictest_csp_is_no_obstacle_and_sees_nothing() {
    let page = Response::html("<input aria-label=Name><button>Go</button>").header(
        "content-security-policy",
        "default-src 'none'; require-trusted-types-for 'script'; report-uri /report",
    );
    let r = Recording::on(Site::new().route("/", page));
    r.tab.goto(&r.site.url_on("b.test", "/"));
    let snapshot = "[document.documentElement.outerHTML, Object.keys(window).length]";
    let before = r.tab.eval(snapshot);
    r.tab.fill("input", "Ada");
    r.tab.click("button");

    r.stop().assert_steps(&["Went to b.test/", "Clicked “Name”", "Typed “Ada” into “Name”", "Clicked the “Go” button"]);
    assert_eq!(r.tab.eval(snapshot), before);
    let reports =
        r.site.requests().into_iter().filter(|request| request.path == "/report" && !request.body.contains("favicon"));
    assert_eq!(reports.map(|request| request.body).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_page_that_swallows_events_or_shadows_the_dom_is_still_recorded() {
    let names = [
        "parentNode",
        "matches",
        "id",
        "children",
        "hasAttribute",
        "getAttribute",
        "localName",
        "getRootNode",
        "shadowRoot",
    ];
    let clobbering: String =
        names.iter().map(|name| format!("<input type=hidden name={name}><img name={name}>")).collect();
    let site = Site::new().page("/", "").page(
        "/hard",
        &format!(
            "<script>for (const type of ['pointerdown', 'input', 'keydown']) addEventListener(type, (e) => e.stopImmediatePropagation(), true)</script>
            <form onsubmit='return false'>{clobbering}<input id=q aria-label=Query><button>Go</button></form>"
        ),
    );
    let r = Recording::on(site);
    r.tab.goto(&r.site.url_on("a.test", "/hard"));
    r.tab.fill("#q", "tea");
    r.tab.click("button");
    r.stop().assert_steps(&[
        "Went to a.test/hard",
        "Clicked “Query”",
        "Typed “tea” into “Query”",
        "Clicked the “Go” button",
        "Submitted the form",
    ]);
}

#[test]
fn a_failure_in_the_sensor_is_shown_and_capture_goes_on() {
    let r = Recording::of("<button id=a>First</button><button id=b>Second</button>");
    let break_once = "() => { const real = Element.prototype.getBoundingClientRect;
        addEventListener('pointerup', () => Element.prototype.getBoundingClientRect = real, { once: true });
        Element.prototype.getBoundingClientRect = () => { throw new Error(); }; }";
    // The sensor's world has its own prototypes, which only the extension can reach.
    r.browser.eval_in_worker(&format!(
        "chrome.tabs.query({{ active: true }}).then(([tab]) => chrome.scripting.executeScript({{ target: {{ tabId: tab.id }}, func: {break_once} }}))"
    ));
    r.tab.click("#a");
    r.tab.click("#b");
    r.browser.popup().wait_for("document.querySelector('#problem').innerText.includes('could not be read')");

    let trace = r.stop();
    assert_eq!(trace.each("gap", "/cause"), json!(["sensor_error"]));
    assert_eq!(trace.each("click", "/text"), json!(["Second"]));
}
