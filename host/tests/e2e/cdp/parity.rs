//! The same operations through Tabtrace and through a browser's own debugging port.

use std::fs;

use serde_json::{Value, json};

use super::{Client, endpoint};
use crate::support::{Browser, BrowserOptions, Response, Site, TestHome, poll};

fn site() -> Site {
    let frame = "<button onclick='this.textContent++'>0</button><iframe src='http://d.test:{port}/next'></iframe>";
    let report = Response::new("text/csv", "kettle,2").header("content-disposition", "attachment");
    Site::new()
        .page("/", include_str!("pages/main.html"))
        .page("/frame", frame)
        .page("/next", "<title>Next</title><h1>Next page</h1>")
        .route("/gone", Response::html("<h1>Gone</h1>").status(404))
        .route("/moved", Response::redirect("/next?moved"))
        .route("/data", Response::new("application/json", r#"{"stock":3}"#))
        .route("/large", Response::new("text/plain", "x".repeat(3_000_000)))
        .route("/style.css", Response::new("text/css", "h1 { color: red } h6 { color: blue }"))
        .route("/worker.js", Response::script("onmessage = () => {}; postMessage(0)"))
        .route("/report.csv", report)
}

/// Each operation's name and result.
fn results(home: &TestHome, endpoint: &str, site: &Site, library: &str, connect: &str) -> Vec<(String, Value)> {
    let folder = home.user_home().join("outbox");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("note.txt"), "Dear shop").unwrap();
    home.write_config(&format!("[policy]\nupload_folders = [{folder:?}]"));
    let client = Client::start(home, endpoint);
    client.run(connect);
    let (port, upload) = (site.port(), json!(folder.join("note.txt")));
    let names = client.run(&format!(
        "operations = (await load('./operations.mjs')).operations.{library};
        scene = {{ browser, page, upload: {upload}, url: (path, host = 'a.test') => `http://${{host}}:{port}${{path}}` }};
        return Object.keys(operations)"
    ));
    let run = |name: &Value| {
        eprintln!("{name}");
        (name.to_string(), client.run(&format!("return operations[{name}](scene)")))
    };
    names.as_array().unwrap().iter().map(run).collect()
}

fn assert_same(library: &str, connect: &str) {
    let site = site();
    // Playwright's `goBack` waits in vain for a restored page to load, however it is connected.
    let uncached = || vec!["--disable-back-forward-cache".to_owned()];
    let direct = {
        let (home, flags) = (TestHome::new(), [uncached(), vec!["--remote-debugging-port=0".into()]].concat());
        let options = BrowserOptions { without_extension: true, without_host: true, flags, ..Default::default() };
        let browser = Browser::start_with(&home, options);
        let address = poll("the debugging port", || {
            let file = fs::read_to_string(browser.user_data_dir().join("DevToolsActivePort")).ok()?;
            file.split_once('\n').map(|(port, path)| format!("ws://127.0.0.1:{port}{path}"))
        });
        results(&home, &address, &site, library, connect)
    };
    let home = TestHome::new();
    let _browser = Browser::start_with(&home, BrowserOptions { flags: uncached(), ..Default::default() });
    let ours = results(&home, &endpoint(&home), &site, library, connect);
    assert!(direct.len() >= 40 && direct.iter().all(|(_, result)| !result.is_null() && *result != false), "{direct:?}");
    assert_eq!(ours.len(), direct.len());
    ours.iter().zip(&direct).for_each(|(ours, direct)| assert_eq!(ours, direct));
}

#[test]
fn playwright_gets_the_same_results_as_directly() {
    assert_same(
        "playwright",
        "browser = await chromium.connectOverCDP(endpoint); page = await browser.contexts()[0].newPage()",
    );
}

#[test]
fn puppeteer_gets_the_same_results_as_directly() {
    assert_same(
        "puppeteer",
        "browser = await puppeteer.connect({ browserWSEndpoint: endpoint }); page = await browser.newPage()",
    );
}
