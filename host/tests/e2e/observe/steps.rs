//! A CDP client's work as steps.

use std::{fs, thread};

use serde_json::json;

use super::{assert_no_user_steps, form, program, steps_of};
use crate::{
    agent::{PASSWORD, RunFixture},
    recording::{Trace, assert_nowhere},
    support::{Output, Response, Site, wait_until},
};

#[test]
fn a_playwright_script_leaves_steps_with_their_pages_and_traffic_that_can_be_replayed() {
    let b = RunFixture::on(form());
    let code = format!(
        "await page.goto(site);
         await page.fill('#name', 'Ada');
         await page.fill('#password', '{PASSWORD}');
         await page.selectOption('#size', 'm');
         await page.check('#gift');
         await page.fill('#day', '2027-03-31');
         await Promise.all([page.waitForResponse('**/stock'), page.click('#check')]);
         await page.click('#send');
         await page.waitForURL('**/thanks*');"
    );
    let ran = b.observe(&["--expect-text", "Thank you"], &code);
    ran.assert(0, "checks_passed");
    let expected = [
        "client: Ran navigate",
        "client: Typed “Ada” into “Name”",
        "client: Typed a secret into “Password”",
        "client: Chose “Medium” in “Size”",
        "client: Checked “Gift”",
        "client: Typed “2027-03-31” into “Day”",
        "client: Clicked the “Check” button",
        "client: Clicked the “Send” button",
        "client: Submitted the form",
    ];
    assert_eq!(steps_of(&ran.trace), expected);
    assert_no_user_steps(&ran.trace);
    assert_eq!(ran.trace.each("type", "/source"), json!(["keyboard", "keyboard", "script"]));
    let [check, send] = &ran.trace.all("click")[..] else { panic!() };
    let pages = &send["data"];
    assert_eq!([&pages["before"]["title"], &pages["after"]["title"]], ["Order", "Thanks"]);
    assert!(pages["after"]["screenshot"]["file"].is_string(), "{pages}");
    let errors: Vec<_> =
        ran.trace.0.iter().filter(|event| event.is_error() && json!(event.step) == check["id"]).collect();
    assert!(
        ["console", "network_response"].iter().all(|kind| errors.iter().any(|event| event.kind == *kind)),
        "{errors:?}"
    );
    assert_eq!(ran.trace.all("nav").last().unwrap()["step"], ran.trace.all("submit")[0]["id"]);
    assert_nowhere(&b.home, &b.browser, &[PASSWORD]);

    let mut replay =
        b.home.command(&["--json", "replay", "last", "--yes", "--timeout", "30000", "--secret", "PASSWORD=P"]);
    b.ran(Output::of(replay.env("P", PASSWORD))).assert(0, "checks_passed");
    let orders = b.site.requests().into_iter().filter(|request| request.path == "/thanks");
    assert_eq!(orders.map(|order| order.query).collect::<Vec<_>>(), ["name=Ada&size=m"; 2]);
}

#[test]
fn what_a_clients_script_sets_is_its_step_and_what_the_page_sets_is_not() {
    let answers = "<script>size.onchange = () => { total.value = '12'; total.dispatchEvent(new Event('input')) };
        document.querySelector('#note').value = 'By the page'</script>";
    let page = format!(
        "<title>Order</title><label>Name <input id=who></label><label>Note <input id=note></label>
         <label>Password <input id=password type=password></label><label>Total <input id=total></label>
         <label>Size <select id=size><option value=s>Small<option value=medium>Medium<option value=large>Large</select></label>
         <label><input id=gift type=checkbox> Gift</label><label><input id=fast type=checkbox> Fast</label>
         <label>Photo <input id=photo type=file></label><button id=go onclick='other.click()'>Go</button><button id=other>Other</button>{answers}"
    );
    let b = RunFixture::of(&page);
    // A step is stored once it has settled, so each script waits for the one before to be in the trace.
    let code = format!(
        "await page.goto(site);
         const stored = async () => (await (await fetch(`${{process.env.TABTRACE_URL}}/sessions/last?brief`, {{ headers }})).text());
         const headers = {{ authorization: `Bearer ${{process.env.TABTRACE_TOKEN}}` }};
         const until = async (part) => {{ while (!(await stored()).includes(part)) await page.waitForTimeout(50) }};
         await page.evaluate(() => {{ who.value = 'Ada' }}); await until('#who');
         await page.evaluate((text) => {{ password.value = text }}, '{PASSWORD}'); await until('#password');
         await page.evaluate(() => {{ size.value = 'large' }}); await until('#size');
         await page.evaluate(() => {{ gift.checked = true }}); await until('#gift');
         await page.evaluate(() => {{ note.value = 'Soon'; note.dispatchEvent(new Event('input', {{ bubbles: true }})) }});
         await page.evaluate(() => fast.click());
         await page.selectOption('#size', 'medium');
         await page.setInputFiles('#photo', {{ name: 'cat.png', mimeType: 'image/png', buffer: Buffer.from('cat') }});
         await page.dispatchEvent('#go', 'click');"
    );
    let ran = b.observe(&[], &code);
    ran.assert(3, "command_done");
    let expected = [
        "client: Ran navigate",
        "client: Typed “Ada” into “Name”",
        "client: Typed a secret into “Password”",
        "client: Chose “Large” in “Size”",
        "client: Checked “Gift”",
        "client: Typed “Soon” into “Note”",
        "client: Checked “Fast”",
        "client: Chose “Medium” in “Size”",
        "page: Typed “12” into “Total” (by the page)",
        "client: Attached “cat.png”",
        "client: Clicked the “Go” button",
    ];
    assert_eq!(steps_of(&ran.trace), expected);
    assert_nowhere(&b.home, &b.browser, &[PASSWORD]);
}

#[test]
fn navigations_and_tabs_are_the_clients_too() {
    let b = RunFixture::on(form().route("/file", Response::html("").status(204)));
    let code = "await page.goto(site);
        await page.goto(`${site}/file`).catch(() => {});
        await page.goto(`${site}/thanks`);
        await page.goBack({ waitUntil: 'commit' });
        await page.waitForSelector('#name');
        await page.reload();
        const [terms] = await Promise.all([page.waitForEvent('popup'), page.click('text=Terms')]);
        await terms.waitForSelector('h1');
        await terms.close();";
    let ran = b.observe(&["--expect-title", "Order"], code);
    ran.assert(0, "checks_passed");
    assert_no_user_steps(&ran.trace);
    assert_eq!(ran.trace.each("command", "/command/name"), json!(["navigate", "navigate", "navigate", "reload"]));
    assert_eq!(ran.trace.each("command", "/command/outcome"), json!(["ok", "navigation_failed", "ok", "ok"]));
    let triggers = ran.trace.each("nav", "/trigger");
    assert!(triggers.as_array().unwrap().contains(&json!("back_forward")), "{triggers}");
    assert_eq!(ran.trace.all("tab_close")[0]["actor"], "client");
}

#[test]
fn a_puppeteer_script_leaves_steps() {
    let b = RunFixture::on(form());
    let script = program("puppeteer.mjs");
    let ran =
        b.ran(Output::of(&mut b.observer(&["--expect-url", "name=Grace&size=l"], &["node", script.to_str().unwrap()])));
    ran.assert(0, "checks_passed");
    let expected = [
        "client: Ran navigate",
        "client: Typed “Grace” into “Name”",
        "client: Chose “Large” in “Size”",
        "client: Checked “Gift”",
        "client: Pressed Enter",
        "client: Submitted the form",
    ];
    assert_eq!(steps_of(&ran.trace), expected);
    assert_no_user_steps(&ran.trace);
}

#[test]
fn a_user_and_a_client_are_told_apart_in_one_tab() {
    let page = "<title>Both</title><button id=mine onclick='window.isDone = true'>Mine</button><button id=theirs>Theirs</button>";
    let b = RunFixture::on(Site::new().page("/", page));
    let tab = b.browser.open(&b.url("/"));
    b.home.json(&["record", "start", "--no-video"]);
    let code = format!(
        "const shared = page.context().pages().find((other) => other.url().startsWith(site));
         await shared.click('#theirs');
         await shared.waitForFunction('window.isDone', null, {{ polling: 50, timeout: 0 }});
         (await import('node:fs')).writeFileSync({:?}, '');",
        b.home.scratch("seen")
    );
    let mut client = std::process::Command::new("node");
    b.home.isolate(&mut client);
    let cdp_url = b.home.json(&["token", "--cdp"])["cdp_url"].as_str().unwrap().to_owned();
    client.arg(program("playwright.mjs")).arg(code).env("TABTRACE_CDP_URL", cdp_url).env("SITE", b.url(""));
    thread::scope(|scope| {
        let client = scope.spawn(|| Output::of(&mut client));
        let is_stored = || b.home.export("last").iter().any(|event| event.kind == "click");
        wait_until("the client's click", is_stored);
        // What follows a client's input within half a second is taken for part of it.
        let since = std::time::Instant::now();
        wait_until("the client's input to be over", || since.elapsed().as_millis() > 600);
        tab.click("#mine");
        let output = client.join().unwrap();
        assert!(output.code == 0 && fs::exists(b.home.scratch("seen")).unwrap(), "{output:?}");
    });
    let trace = Trace::checked(b.home.stop_and_export());
    assert_eq!(steps_of(&trace), ["client: Clicked the “Theirs” button", "human: Clicked the “Mine” button"]);
}
