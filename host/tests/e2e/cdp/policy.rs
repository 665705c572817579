//! The token, the policy in `config.toml`, and the list of methods.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::Client;
use crate::{
    driving::Driven,
    support::{BrowserOptions, Response, Site, wait_until},
};

#[test]
fn the_url_policy_holds_however_a_client_sends_a_page_somewhere() {
    let page = "<title>Shop</title><a href=/admin>Admin</a><iframe src='http://b.test:{port}/admin'></iframe>";
    let site = Site::new().page("/", page).page("/admin", "Admin").route("/moved", Response::redirect("/admin"));
    let d = Driven::start(site, BrowserOptions::default());
    d.home.write_config("[policy]\nblocked_urls = ['*/admin']");
    let file = d.home.scratch("note.html");
    fs::write(&file, "A note").unwrap();
    let client = Client::playwright(&d);
    client
        .run("page = await context.newPage(); await page.goto(url('/')); root = await browser.newBrowserCDPSession()");
    for url in [&d.url("/admin"), &d.url("/moved"), "chrome://version", &format!("file://{}", file.display())] {
        client.fails(&format!("await page.goto({url:?})"), "url_refused");
    }
    client.fails("await root.send('Target.createTarget', { url: url('/admin') })", "url_refused");
    client.run("await Promise.all([page.waitForEvent('requestfailed'), page.click('a', { noWaitAfter: true })])");
    client.run(
        "refusal = new Promise((done) => page.route('**/other', (route) => route.continue({ url: url('/admin') }).then(done, done)));
        page.goto(url('/other')).catch(() => {});
        await refusal",
    );
    assert!(d.site.requests().iter().all(|request| request.path != "/admin"));

    // A page that the policy comes to refuse is the client's no longer.
    d.home.write_config("[policy]\nblocked_urls = ['a.test']");
    client.run("await root.send('Browser.getVersion')");
    wait_until("the page to be taken away", || client.run("return page.isClosed()") == true);
    // It stays open, and the request that the client still held is not sent.
    let tab = d.browser.tab("a.test");
    assert_eq!(tab.text("a"), "Admin");
    assert!(d.site.requests().iter().all(|request| request.path != "/other"));
}

#[test]
fn a_client_needs_the_token_and_is_refused_in_read_only_mode() {
    let d = Driven::of("<button onclick='this.textContent++'>0</button>");
    let client = Client::playwright(&d);
    client.fails("await chromium.connectOverCDP(endpoint + '0')", "401");
    client.fails("await chromium.connectOverCDP(endpoint.split('?')[0])", "401");
    client.fails("await chromium.connectOverCDP(endpoint, { headers: { origin: url('') } })", "403");
    assert!(d.rest.call("GET", "/cdp", json!(null)).failure(400, "invalid_input").contains("token --cdp"));
    assert_eq!(d.home.text(&["token", "--cdp"]).trim(), client.run("return endpoint"));

    client.run("[page] = context.pages(); await page.click('button')");
    d.home.write_config("[policy]\nread_only = true");
    client.begin("await page.click('button')");
    client.outcome().unwrap_err();
    wait_until("the connection to end", || client.run("return browser.isConnected()") == false);
    client.fails("await chromium.connectOverCDP(endpoint)", "read_only");
    assert_eq!(d.browser.tab("a.test").text("button"), "1");
}

#[test]
fn what_cannot_work_is_told_at_once_and_the_connection_lasts() {
    let d = Driven::of("<title>Shop</title>");
    let client = Client::playwright(&d);
    client.run("[page] = context.pages(); session = await context.newCDPSession(page)");
    client.fails("await browser.newContext()", "there is one context");
    client.fails("await context.grantPermissions(['geolocation'])", "only the person");
    for (method, words) in [
        ("Page.setBypassCSP", "never weakened"),
        ("Debugger.enable", "beyond the page"),
        ("Browser.crash", "not supported"),
        ("Storage.clearDataForOrigin", "not supported"),
        ("No.such", "not supported"),
    ] {
        client.fails(&format!("await session.send('{method}')"), words);
    }

    // The sensor is in the page, in a world of its own, which no id reaches.
    let worlds = client.run(
        "origins = [];
        session.on('Runtime.executionContextCreated', ({ context }) => origins.push(context.origin));
        await session.send('Runtime.enable');
        const ask = (contextId) => session.send('Runtime.evaluate', { contextId, expression: 'typeof chrome.runtime?.id' });
        const answers = [...Array(20).keys()].map((id) => ask(id).then((it) => it.result.value, (error) => error.message));
        return [...origins, ...await Promise.all(answers)].join()",
    );
    let has = |words| worlds.as_str().unwrap().contains(words);
    assert!(
        has("An extension's scripts") && has("undefined") && !has("string") && !has("chrome-extension"),
        "{worlds}"
    );

    let replies = client.run(
        r#"const socket = new (await load('ws')).WebSocket(endpoint), { once } = await load('node:events'), replies = [];
        await once(socket, 'open');
        for (const text of ['{', '{"id":1}', '{"id":2,"method":"Page.enable","sessionId":"x"}',
            '{"id":3,"method":"Target.getTargets","params":7}', '{"id":4,"method":"Browser.getVersion"}']) {
            socket.send(text);
            const { error, result } = JSON.parse((await once(socket, 'message'))[0]);
            replies.push(error?.message ?? result.product);
        }
        return replies"#,
    );
    for (at, words) in ["JSON object", "`method`", "not found", "`params`", "Chrome/"].iter().enumerate() {
        assert!(replies[at].as_str().unwrap().contains(words), "{replies}");
    }
    assert_eq!(client.run("return page.title()"), "Shop");
}

#[test]
fn the_browser_reads_files_for_a_client_only_from_the_upload_folders() {
    let d = Driven::of("<input id=file type=file>");
    let (folder, outside) = (d.home.scratch("outbox"), d.home.scratch("diary.txt"));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("note.txt"), "Dear shop").unwrap();
    fs::write(&outside, "Dear diary").unwrap();
    symlink(&outside, folder.join("link.txt")).unwrap();
    let client = Client::puppeteer(&d);
    client.run("[page] = await browser.pages(); input = await page.$('#file')");
    let upload = |name: &str| format!("await input.uploadFile({:?})", folder.join(name));
    client.fails(&upload("note.txt"), "upload_folders");
    d.home.write_config(&format!("[policy]\nupload_folders = [{folder:?}]"));
    for name in ["../diary.txt", "link.txt", "."] {
        client.fails(&upload(name), "upload_folders");
    }
    let drop = format!("{{ items: [], files: [{outside:?}], dragOperationsMask: 1 }}");
    client.fails(&format!("await page.mouse.drop({{ x: 20, y: 20 }}, {drop})"), "upload_folders");
    assert_eq!(client.run("return page.evaluate('file.files.length')"), 0);
    client.run(&upload("note.txt"));
    assert_eq!(client.run("return page.evaluate('file.files[0].text()')"), "Dear shop");
}
