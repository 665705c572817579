//! In the user's own browser, a client has only what the user gives it in the real popup.

use serde_json::json;

use super::Client;
use crate::{
    driving::Driven,
    support::{BrowserOptions, Response, Site, wait_until},
};

const CONNECT: &str = "browser = await chromium.connectOverCDP(endpoint)";

fn own() -> Driven {
    let shop = "<title>Shop</title><button onclick='this.textContent++'>0</button><input>
        <a href='http://c.test:{port}/mail'>Mail</a><iframe src='http://b.test:{port}/mail'></iframe>";
    let mail = Response::html("<title>Inbox</title><h1>Private letter</h1>").header("set-cookie", "mail=unread");
    let site = Site::new().route("/mail", mail);
    site.set("/", Response::html(&shop.replace("{port}", &site.port().to_string())).header("set-cookie", "shop=1"));
    Driven::start(site, BrowserOptions { own: true, ..Default::default() })
}

#[test]
fn a_client_has_the_granted_origins_and_their_cookies_and_none_of_the_users_tabs() {
    let d = own();
    let mine = d.browser.open(&d.site.url_on("c.test", "/mail?mine"));
    Client::beside(&d).fails(CONNECT, "run_code = true");
    d.home.write_config("[policy]\nrun_code = true");
    let client = Client::playwright(&d);
    client.run("root = await browser.newBrowserCDPSession()");
    let seen =
        client.run("return [context.pages().length, await root.send('Target.getTargets'), await context.cookies()]");
    assert_eq!(seen, json!([0, { "targetInfos": [] }, []]));
    let target = json!(d.browser.target("the user's tab", |target| target.url.contains("?mine")));
    for method in ["attachToTarget", "closeTarget", "activateTarget", "getTargetInfo"] {
        client.fails(
            &format!("await root.send('Target.{method}', {{ targetId: {target}, flatten: true }})"),
            "No target",
        );
    }

    client.begin("page = await context.newPage(); await page.goto(url('/'))");
    d.answer("a.test", "deny");
    client.has_failed("not_granted");
    assert!(d.site.requests().iter().all(|request| request.host != "a.test"));
    client.begin("await page.goto(url('/')); return page.title()");
    d.answer("a.test", "always");
    assert_eq!(client.outcome().unwrap(), "Shop");

    client.run("session = await context.newCDPSession(page.frames()[1])");
    client.fails("await session.send('Runtime.evaluate', { expression: 'document.title' })", "not_granted");
    client.fails("await page.keyboard.press('Control+v')", "clipboard");
    client.begin("await page.evaluate(() => document.querySelector('a').click())");
    d.answer("c.test", "deny");
    client.outcome().unwrap();
    assert_eq!(
        d.site.requests().iter().filter(|request| request.host == "c.test" && request.path == "/mail").count(),
        1
    );

    assert_eq!(client.run("return (await context.cookies()).map((cookie) => cookie.name)"), json!(["shop"]));
    client.fails("await context.addCookies([{ name: 'mail', value: 'x', url: url('/', 'c.test') }])", "not_granted");
    assert_eq!(client.run("await context.clearCookies(); return page.evaluate('document.cookie')"), "");
    assert_eq!(mine.eval("document.cookie"), "mail=unread");
    let trace = d.trace();
    assert_eq!(trace.each("command", "/command/outcome"), json!(["not_granted", "ok"]));
    assert!(!json!(trace.0).to_string().contains("?mine"));
}

#[test]
fn a_shared_tab_is_given_back_and_not_closed_and_stop_ends_a_call_at_once() {
    let d = own();
    d.home.write_config("[policy]\nrun_code = true");
    let tab = d.browser.open(&d.url("/"));
    let share = || {
        let popup = d.access();
        popup.click("#share:enabled");
        popup.wait_for_text("Shared tab");
        popup.close();
    };
    share();
    let client = Client::playwright(&d);
    client.run("[page] = context.pages(); await page.click('button'); await page.close()");
    assert_eq!((tab.text("button"), client.run("return context.pages().length")), ("1".into(), json!(0)));

    client.run("again = context.waitForEvent('page', { timeout: 0 })");
    share();
    client.begin("page = await again; await page.evaluate(() => new Promise(() => (window.isWaiting = true)))");
    tab.wait_for("window.isWaiting");
    let popup = d.browser.popup();
    popup.wait_for_text("An agent is driving 1 tab");
    popup.click("#stop-callers");
    client.outcome().unwrap_err();
    wait_until("the connection to end", || client.run("return browser.isConnected()") == false);
    client.fails(CONNECT, "stopped");
    popup.click("#allow-callers");
    popup.wait_for("driven.hidden");
    assert_eq!(client.run(&format!("{CONNECT}; return browser.contexts()[0].pages().length")), 0);
    assert_eq!(tab.text("button"), "1");
}

#[test]
fn a_site_that_is_out_of_reach_is_not_read_by_a_way_round() {
    let d = own();
    d.home.write_config("[policy]\nrun_code = true");
    d.site.set(
        "b.test/mail",
        Response::html("<button style='position: fixed; inset: 0' onclick='window.open()'>Private letter"),
    );
    let client = Client::playwright(&d);
    client.begin(
        "page = await context.newPage(); await page.goto(url('/')); session = await context.newCDPSession(page)",
    );
    d.answer("a.test", "always");
    client.outcome().unwrap();
    client.fails("await session.send('Page.captureSnapshot')", "not_granted");
    client.fails("await page.mouse.click(5, 5, { button: 'middle' })", "clipboard");
    client.fails(
        "const { result } = await session.send('Runtime.evaluate', { expression: 'window' });
        await session.send('Runtime.getProperties', { objectId: result.objectId.replace('.', '. ') })",
        "Invalid remote object id",
    );

    let read = "return page.evaluate((url) => fetch(url).then((it) => it.text(), () => 'refused'), url('/mail', host))";
    client.run(
        "responseHeaders = [{ name: 'Access-Control-Allow-Origin', value: '*' }];
        session.on('Fetch.requestPaused', ({ requestId }) =>
            session.send('Fetch.continueResponse', { requestId, responseCode: 200, responseHeaders }).catch(() => {}));
        await session.send('Fetch.enable', { patterns: [{ requestStage: 'Response' }] })",
    );
    assert_eq!(client.run(&format!("host = 'c.test'; {read}")), "refused");
    assert!(client.run(&format!("host = 'a.test'; {read}")).to_string().contains("Inbox"));
    // An answer that the browser rejects ends its request.
    assert_eq!(client.run(&format!("responseHeaders = [{{ name: 'no name', value: '' }}]; {read}")), "refused");

    client.run(
        "await session.send('Fetch.disable'); root = await browser.newBrowserCDPSession();
        opened = context.waitForEvent('page', { timeout: 0 }); opened.catch(() => {})",
    );
    wait_until("the frame to open a window", || {
        client.run(
            "const { x, y } = await page.locator('iframe').boundingBox();
            if ((await root.send('Target.getTargets')).targetInfos.filter((it) => it.type === 'page').length > 1) return true;
            await page.mouse.click(x + 20, y + 20); return false",
        ) == true
    });
    client.fails(
        "session = await context.newCDPSession(await opened);
        return session.send('Runtime.evaluate', { expression: 'opener.document.body.innerText' })",
        "not_granted",
    );
}

#[test]
fn what_a_client_holds_or_has_asked_for_goes_on_only_while_it_is_allowed() {
    let d = own();
    d.home.write_config("[policy]\nrun_code = true");
    let client = Client::playwright(&d);
    client.begin("page = await context.newPage(); await page.goto(url('/'))");
    d.answer("a.test", "always");
    client.outcome().unwrap();
    let hold = |path: &str| {
        client.run(&format!(
            "session = await context.newCDPSession(page);
            await session.send('Fetch.enable', {{ patterns: [{{ urlPattern: '*{path}' }}] }});
            paused = new Promise((done) => session.once('Fetch.requestPaused', done));
            await page.evaluate(() => void (location = '{path}'));
            requestId = (await paused).requestId"
        ))
    };
    hold("/first");
    d.home.write_config("[policy]\nrun_code = true\nblocked_urls = ['a.test/first']");
    client.fails("await session.send('Fetch.continueRequest', { requestId })", "url_refused");

    client.begin("await page.evaluate((url) => void open(url), url('/mail', 'd.test'))");
    d.answer("d.test", "deny");
    client.outcome().unwrap();

    hold("/second");
    client.begin("await (await context.newPage()).goto(url('/mail', 'c.test'))");
    d.wait_for_question(true);
    d.home.write_config("[policy]\nrun_code = true\nblocked_urls = ['a.test/second']");
    drop(client);
    d.wait_for_question(false);
    assert_eq!(d.read("title", &[("page", "page-1")])["title"], "Shop");
    assert_eq!(["a.test", "c.test", "d.test"].map(|host| d.requests_to(host).len()), [1, 0, 0]);
}
