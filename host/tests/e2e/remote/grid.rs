//! A batch on a real Selenium Grid, which `grid.mjs` starts.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use tabtrace::setup::browser::find_browser;

use crate::support::{Browser, Output, Process, Response, Site, TestHome, installed, wait_until};

const GRID_PASSWORD: &str = "made-up-Grid-7";
const LOGIN: &str = "made-up-login-5";
const FORM: &str = "<title>Claims</title><label>Receipt <input type=file id=receipt></label>
    <button id=send onclick='send()'>Send</button><p id=said role=status></p><a id=copy href=/copy>Copy</a>
    <script>async function send() {
        await fetch('/claims', { method: 'POST', body: `${await receipt.files[0].text()} ${document.cookie.length}` });
        said.append('Claim sent');
    }</script>";

#[test]
fn a_batch_on_a_grid_is_logged_in_sends_uploads_brings_downloads_back_and_closes_its_sessions() {
    let home = TestHome::new();
    let mut starter = Command::new("node");
    home.isolate(&mut starter);
    starter.arg(installed("host/tests/e2e/remote/grid.mjs")).arg(home.scratch("grid")).arg(find_browser().unwrap());
    let mut grid = Process::spawn(starter.args(["tester", GRID_PASSWORD]).stdout(Stdio::piped()));

    let copy = Response::new("text/plain", "Your copy").header("content-disposition", "attachment; filename=copy.txt");
    let site =
        Site::new().page("/", FORM).route("/claims", Response::new("application/json", "{}")).route("/copy", copy);
    let receipts = home.scratch("receipts");
    fs::create_dir(&receipts).unwrap();
    ["a", "b", "c"].iter().for_each(|name| fs::write(receipts.join(format!("{name}.txt")), name).unwrap());
    home.write_config(&format!("[policy]\nupload_folders = [{}]", json!(receipts)));
    let browser = Browser::start(&home);
    let tab = browser.open(&site.url("/"));
    home.json(&["record", "start", "--no-video", "--task", "Claim"]);
    tab.set_files("#receipt", &[&receipts.join("a.txt")]);
    tab.click("#send");
    tab.wait_for_text("Claim sent");
    tab.click("#copy");
    wait_until("the download", || home.text(&["export", "last"]).contains(r#""type":"download""#));
    home.json(&["record", "stop"]);
    let skill = home.json(&["skill", "distill", "last"])["path"].as_str().unwrap().to_owned();
    drop((tab, browser));

    let cookie = json!({ "name": "session", "value": LOGIN, "domain": "127.0.0.1", "path": "/" });
    fs::write(home.scratch("auth.json"), json!({ "cookies": [cookie], "origins": [] }).to_string()).unwrap();
    fs::write(home.scratch("rows.csv"), "receipt\nb.txt\nc.txt\n").unwrap();
    let started = BufReader::new(grid.stdout.take().unwrap()).lines().next().expect("the Grid did not start").unwrap();
    let started: Value = serde_json::from_str(&started).unwrap();
    let url = started["url"].as_str().unwrap().replace("://", &format!("://tester:{GRID_PASSWORD}@"));
    let flags = ["--each", "rows.csv", "--grid", &url, "--state", "auth.json", "--no-model", "--yes"];
    let ran = home.run(&[&["--json", "skill", "run", &skill][..], &flags].concat());
    assert!(ran.json()["passed"] == 2 && !format!("{ran:?}").contains(GRID_PASSWORD), "{ran:?}");

    let claims = site.requests().into_iter().filter(|request| request.path == "/claims").map(|request| request.body);
    let logged_in = format!("session={LOGIN}").len();
    assert_eq!(claims.collect::<Vec<_>>(), ["a 0".into(), format!("b {logged_in}"), format!("c {logged_in}")]);
    let downloads = fs::read_dir(home.scratch("tabtrace-downloads")).unwrap();
    let downloads: Vec<_> = downloads.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert_eq!(downloads, ["Your copy"; 2]);
    assert_eq!(home.json(&["list"])["sessions"].as_array().unwrap().len(), 3);
    assert!(home.files_holding(GRID_PASSWORD).is_empty() && home.files_holding(LOGIN).is_empty());
    for node in started["nodes"].as_array().unwrap() {
        let status = format!("{}/status", node["url"].as_str().unwrap());
        let status = Output::of(Command::new("curl").args(["--silent", "--noproxy", "*", &status])).json();
        assert!(
            status["value"]["node"]["slots"][0]["session"].is_null() && status["value"]["ready"] == true,
            "{status}"
        );
    }
}
