//! Clients come and go, and the browser and the tab's other users are none the worse.

use serde_json::json;

use super::Client;
use crate::{
    driving::Driven,
    support::{BrowserOptions, Response, Site, wait_until},
};

fn site() -> Site {
    let page = "<title>Shop</title><button onclick=\"this.textContent++; console.log('Clicked', this.textContent);
        fetch('/data?' + this.textContent)\">0</button>";
    Site::new().page("/", page).route("/data", Response::new("text/plain", "real"))
}

#[test]
fn a_client_that_closes_or_dies_leaves_the_browser_and_its_pages_as_they_were() {
    let d = Driven::on_with(site(), BrowserOptions::full_resolution());
    let state = || d.eval("[navigator.userAgent, innerWidth, typeof early, await (await fetch('/data')).text()]");
    let before = state();
    let meddle = "[page] = await browser.pages();
        await page.setUserAgent({ userAgent: 'Other/1' });
        await page.setViewport({ width: 333, height: 444 });
        await page.evaluateOnNewDocument('early = 1');
        await page.setRequestInterception(true);
        page.on('request', (it) => it.url().endsWith('/data') ? it.respond({ body: 'mock' }) : it.continue());
        await page.reload()";
    for is_killed in [false, true] {
        let client = Client::puppeteer(&d);
        client.run(meddle);
        assert_eq!(state(), json!(["Other/1", 333, "number", "mock"]));
        if !is_killed {
            assert_eq!(client.run("await browser.close(); return browser.connected"), false);
        }
        drop(client);
        wait_until("the client's settings to be taken back", || d.eval("navigator.userAgent") == before[0]);
        d.go("/");
        assert_eq!(state(), before);
    }

    let client = Client::playwright(&d);
    client.run("await context.newPage(); await Promise.all(context.pages().map((page) => page.close())); await browser.close()");
    assert_eq!(d.go("/")["title"], "Shop");
}

#[test]
fn two_clients_and_a_recording_keep_their_events_and_frames() {
    let d = Driven::start(site(), BrowserOptions::default());
    d.browser.open(&d.url("/"));
    d.home.json(&["record", "start"]);
    let (stays, leaves) = (Client::playwright(&d), Client::puppeteer(&d));
    stays.run(
        "page = context.pages().find((page) => page.url() === url('/'));
        await page.route('**/mine', (route) => route.fulfill({ body: 'first' }));
        session = await context.newCDPSession(page);
        session.on('Page.screencastFrame', ({ sessionId }) => session.send('Page.screencastFrameAck', { sessionId }).catch(() => {}));
        await session.send('Page.startScreencast', { format: 'jpeg' })",
    );
    let fetched = leaves.run(
        "page = (await browser.pages()).find((page) => page.url() === url('/'));
        await page.setRequestInterception(true);
        page.on('request', (it) => it.url().endsWith('/theirs') ? it.respond({ body: 'second' }) : it.continue());
        return page.evaluate(() => Promise.all(['/mine', '/theirs', '/data'].map(async (path) => (await fetch(path)).text())))",
    );
    assert_eq!(fetched, json!(["first", "second", "real"]));
    let click = "const frame = new Promise((done) => session.once('Page.screencastFrame', done));
        const [line] = await Promise.all([page.waitForEvent('console'), page.waitForResponse('**/data?*'), page.click('button'), frame]);
        return line.text()";
    leaves.run(
        "session = await page.createCDPSession();
        for (const verb of ['enable', 'disable']) {
            for (const domain of ['Network', 'Runtime', 'Page', 'Log']) await session.send(`${domain}.${verb}`);
        }
        for (const method of ['Fetch.disable', 'Page.startScreencast', 'Page.stopScreencast']) await session.send(method)",
    );
    assert_eq!(stays.run(click), "Clicked 1");
    leaves.run("await browser.disconnect()");
    assert_eq!(stays.run(click), "Clicked 2");
    assert_eq!(stays.run("return page.evaluate(async () => (await fetch('/mine')).text())"), "first");
    stays.run("await session.send('Page.stopScreencast'); await browser.close()");
    d.click("button");

    let trace = d.trace();
    assert_eq!(trace.each("console", "/text"), json!(["Clicked 1", "Clicked 2", "Clicked 3"]));
    let urls = trace.each("network_request", "/url").to_string();
    assert!((1..=3).all(|count| urls.contains(&format!("/data?{count}"))), "{urls}");
    let last = trace.all("click").pop().unwrap();
    assert!(last["data"]["after"]["screenshot"]["file"].is_string(), "{last}");
}

#[test]
fn a_client_outlasts_a_recording_and_connects_again_after_a_killed_worker() {
    let d = Driven::on(site());
    let client = Client::playwright(&d);
    client.run("[page] = context.pages(); await page.click('button')");
    assert_eq!(d.trace().each("click", "/target/name"), json!(["0"]));
    client.run("await page.route('**/data', () => {}); await page.click('button')");
    assert_eq!(d.trace().each("click", "/target/name"), json!(["1"]));

    d.browser.kill_worker();
    wait_until("the connection to end", || client.run("return browser.isConnected()") == false);
    d.browser.popup().close();
    d.browser.profile();
    let again = "browser = await chromium.connectOverCDP(endpoint); [page] = browser.contexts()[0].pages();
        return page.evaluate(async () => (await fetch('/data')).text())";
    assert_eq!(client.run(again), "real");
}
