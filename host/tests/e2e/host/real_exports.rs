//! The Playwright trace and the spans of real recordings in Chromium: what they show, and that they hold no secret.

use std::io::{BufRead, BufReader};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    otlp::{Backend, attributes, holds, root_attributes, strict_spans},
    playwright_trace::{listed, playwright, trace_command},
    *,
};
use crate::{
    agent::{self, RunFixture},
    recording::Recording,
    support::{
        Response, Site, files_in_zip,
        model::{KEY, Model, ModelReply, done},
    },
};

const PASSWORD: &str = "Zq7wXkPe9Vm4";
const CARD: &str = "5425233430109903";
const COOKIE: &str = "c00kie5ecretValue77";
const TOKEN: &str = "header-words-key";

const CHECKOUT: &str = r#"<title>Checkout</title><body style="font: 24px sans-serif; margin: 40px"><h1>Checkout</h1>
    <p><label>Name <input id=who></label><p><label>Password <input id=pw type=password></label>
    <p><label>Card number <input id=card></label><p><button id=pay>Pay</button><p id=said role=alert></p>
    <script>pay.onclick = async () => {
        const body = JSON.stringify({ who: who.value, w: pw.value, n: card.value });
        console.error('paying with ' + body + btoa(pw.value) + document.cookie);
        await fetch('/order?w=' + pw.value, { method: 'POST', body, headers: { 'X-Api-Key': ['header-words', 'key'].join('-') } });
        said.textContent = 'Something went wrong';
        setTimeout(() => { throw new TypeError('Bad login ' + pw.value) });
    }</script>"#;

fn checkout() -> Site {
    let refusal = Response::new("application/json", json!({ "error": "Out of stock", "was": PASSWORD }).to_string());
    let page = Response::html(CHECKOUT).header("set-cookie", &format!("sid={COOKIE}"));
    Site::new().route("/", page).route("/order", refusal.status(500))
}

/// Exports the last recording both ways, and searches the unpacked zip, the spans and what was `posted`.
#[track_caller]
fn assert_exports_hold_none(home: &TestHome, posted: &[u8], secrets: &[&str]) {
    home.json(&["export", "last", "--format", "playwright-trace", "-o", "trace.zip"]);
    home.json(&["export", "last", "-o", "spans.otlp"]);
    let mut files = files_in_zip(&home.scratch("trace.zip"));
    files.insert("the spans".into(), fs::read(home.scratch("spans.otlp")).unwrap());
    files.insert("the request".into(), posted.into());
    for secret in secrets {
        for needle in [&secret[..8], &secret[secret.len() - 8..], &BASE64_STANDARD.encode(secret)[..10]] {
            assert_eq!(files.iter().find(|(_, bytes)| holds(bytes, needle)).map(|(name, _)| name), None, "{needle}");
        }
    }
}

#[test]
fn a_failed_checkout_opens_in_playwrights_viewer_and_no_export_holds_a_secret() {
    let (r, backend) = (Recording::ready(checkout()), Backend::new());
    backend.serve(&r.home, "send = 'all'\ncontent = true");
    r.home.json(&["record", "start", "--no-video", "--response-bodies", "--task", "Pay for the kettle"]);
    // The password goes into the wrong field first, so it is stored before it is known, and has to be purged.
    r.tab.fill("#who", PASSWORD);
    r.tab.press("Tab");
    r.wait_for("Typed “Zq7");
    for (field, value) in [("#pw", PASSWORD), ("#who", "Grace Plainview"), ("#card", CARD)] {
        r.tab.fill(field, value);
    }
    let has_picture = |event: &tabtrace_schema::Event| {
        event.kind == "click" && event.data["text"] == "Pay" && event.data["after"]["screenshot"].is_object()
    };
    wait_until("a screenshot of the failure", || {
        let count = |kind: &str| r.home.export("last").iter().filter(|event| event.kind == kind).count();
        let errors = count("page_error");
        r.tab.click("#pay");
        wait_until("the exception", || count("page_error") > errors);
        r.home.export("last").iter().any(has_picture)
    });
    r.stop();
    let posted = backend.next().accept();
    let secrets = [PASSWORD, CARD, COOKIE, TOKEN];
    assert_exports_hold_none(&r.home, &posted.body, &secrets);
    r.assert_nowhere(&secrets);
    assert!(["Grace Plainview", "Bad login [REDACTED]", "/order?w="].iter().all(|text| holds(&posted.body, text)));

    trace_command(&r.home, &["open", "trace.zip"]);
    let actions = listed(&r.home, "actions", &["title", "error"]);
    let pay = actions.as_array().unwrap().iter().rfind(|row| row[0] == "Clicked the “Pay” button").unwrap();
    assert!(pay[1].as_str().unwrap().contains("answered 500\n{\"error\":\"Out of stock\""), "{actions:#}");

    let mut command = playwright(&r.home, &["show-trace", "--host", "127.0.0.1", "--port", "0", "trace.zip"]);
    // Without this variable, Playwright also opens the address in the desktop's browser.
    let mut viewer = Process::spawn(command.env("PWTEST_UNDER_TEST", "1").stdout(Stdio::piped()));
    let mut said = BufReader::new(viewer.stdout.take().unwrap()).lines().map(Result::unwrap);
    let url = said.find_map(|line| Some(line.split_once("Listening on ")?.1.to_owned())).unwrap();
    // The viewer installs a service worker.
    r.browser.do_not_reuse();
    let tab = r.browser.new_tab(&url);
    tab.wait_for_text("Clicked the “Pay” button");
    tab.wait_for("document.querySelector('iframe.snapshot-visible')?.contentDocument?.images[0]?.naturalWidth > 0");
    tab.wait_for("document.querySelector('.film-strip-frame') !== null");
    tab.save_screenshots("playwright-viewer");
}

#[test]
fn an_agents_run_reaches_the_endpoint_with_its_cost_and_without_its_secrets() {
    let (b, backend) = (RunFixture::on(checkout()), Backend::new());
    backend.serve(&b.home, "content = true");
    let model = Model::new(|seen| match seen.has("Something went wrong") {
        true => done("It failed"),
        false => {
            ModelReply::Calls(vec![seen.typing("textbox \"Password", "{{PASSWORD}}"), seen.clicking("button \"Pay")])
        }
    });
    let ran = b.run(&model, &["--secret", "PASSWORD=SHOP_PASSWORD", "--yes", "--expect-text", "went wrong"]);
    ran.assert(0, "checks_passed");
    let posted = backend.next().accept();
    assert!(b.site.requests().iter().any(|request| request.body.contains(agent::PASSWORD)));
    assert_exports_hold_none(&b.home, &posted.body, &[agent::PASSWORD, COOKIE, TOKEN, KEY]);

    let (spans, used) = (strict_spans(&posted.body), &ran.result["budget_used"]);
    let root = root_attributes(&spans);
    assert_eq!(
        [&root["tabtrace.verdict"], &root["tabtrace.total.cost_usd"]],
        [&json!("passed"), &used["estimated_cost_usd"]]
    );
    let usage = spans.iter().map(|span| attributes(&span.attributes));
    let tokens =
        usage.flat_map(|span| ["input", "output"].map(|kind| span[format!("gen_ai.usage.{kind}_tokens")].as_u64()));
    assert_eq!(used["estimated_tokens"], tokens.flatten().sum::<u64>());
    assert!(spans.iter().any(|span| span.name == "POST") && holds(&posted.body, "Bad login"));
}
