//! Screenshots, uploads, downloads and storage state.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::Driven;
use crate::{
    extras::{Hue, shares, shows},
    support::{BrowserOptions, Reply, Response, Site},
};

#[test]
fn screenshots_cover_secrets_in_the_viewport_the_whole_page_and_an_element() {
    let field = "<input type=password style='background: #f0f; width: 300px; height: 40px'>";
    let page = format!(
        "<body style='margin: 0; text-align: center'><p style='position: fixed; right: 0'>{field}</p><p style='height: 100vh'>{field}</p><p style='height: 900px'></p>
        <div id=card style='width: 400px; height: 200px; margin: auto; background: #0f0'>{field}</div><iframe src='http://b.test:{{port}}/frame'></iframe><p style='height: 900px; background: #00f'>"
    );
    let d = Driven::on_with(Site::new().page("/", &page).page("/frame", field), BrowserOptions::full_resolution());
    let take = |input: Value| {
        let shot = d.act("screenshot", input);
        let path = PathBuf::from(shot["path"].as_str().unwrap());
        assert!(!shows(&path, Hue::Magenta), "{shot}");
        (path, [shot["width"].clone(), shot["height"].clone()])
    };
    let (whole, size) = take(json!({ "name": "whole" }));
    assert!(shows(&whole, Hue::Green) && shows(&whole, Hue::Blue));
    assert_eq!(size[1], d.eval("document.documentElement.scrollHeight"));
    for zoom in [1.0, 1.5] {
        d.browser.set_zoom(zoom);
        let (card, size) = take(json!({ "selector": "#card", "name": "card.jpg" }));
        assert!(size == [400, 200] && (0.7..0.9).contains(&shares(&card, Hue::Green)[0]), "{size:?}");
        assert_eq!(json!(take(json!({ "fullPage": false, "name": "view" })).1), d.eval("[innerWidth, innerHeight]"));
        assert!(shows(&take(json!({ "name": "whole" })).0, Hue::Green));
    }

    assert_eq!(d.rest.get("/screenshots")["screenshots"], json!(["card.jpg", "view.png", "whole.png"]));
    let served = Reply::to(d.rest.request("GET", "/screenshot/whole"));
    assert!(served.headers["content-type"] == "image/png" && served.bytes == fs::read(whole).unwrap());
    d.fails("screenshot", json!({ "name": "../config" }), "invalid_input");
    assert_eq!(Reply::to(d.rest.request("GET", "/screenshot/..%2Ftoken")).json()["code"], "invalid_input");
}

#[test]
fn files_go_up_from_the_configured_folders_only_and_a_download_gives_its_path() {
    let page = "<input type=file id=plain multiple hidden><button id=pick onclick='Object.assign(window.made = document.createElement(`input`), { type: `file` }).click()'>Attach</button>
        <iframe src='http://b.test:{port}/frame'></iframe><a href=/invoice>Invoice</a><a href=/ id=none>None</a>";
    let invoice =
        Response::new("text/csv", "total,49").header("content-disposition", "attachment; filename=invoice.csv");
    let d = Driven::on(
        Site::new().page("/", page).page("/frame", "<input type=file id=framed>").route("/invoice", invoice),
    );
    let (folder, outside) = (d.home.scratch("uploads"), d.home.scratch("private.txt"));
    fs::create_dir(&folder).unwrap();
    [folder.join("a.txt"), folder.join("b.txt"), outside.clone()]
        .iter()
        .for_each(|file| fs::write(file, "content").unwrap());
    std::os::unix::fs::symlink(&outside, folder.join("link.txt")).unwrap();
    d.fails("upload", json!({ "selector": "#plain", "files": [folder.join("a.txt")] }), "not_permitted");
    d.home.write_config(&format!("[policy]\nupload_folders = [{}]", json!(folder)));
    for file in [json!(outside), json!("../private.txt"), json!("link.txt")] {
        d.fails("upload", json!({ "selector": "#plain", "files": [file] }), "not_permitted");
    }
    d.home.json(&["upload", "#plain", "uploads/a.txt", "b.txt"]);
    d.act("upload", json!({ "selector": "#pick", "files": ["a.txt"] }));
    d.act("upload", json!({ "selector": "#framed", "files": ["b.txt"] }));
    assert_eq!(d.eval("[plain.files.length, await made.files[0].text()]"), json!([2, "content"]));
    assert!(d.snapshot(&[("selector", "#framed")]).contains("b.txt"));

    let saved = d.act("download", json!({ "selector": "text=Invoice" }));
    assert_eq!(
        (fs::read_to_string(saved["path"].as_str().unwrap()).unwrap().as_str(), &saved["filename"]),
        ("total,49", &json!("invoice.csv"))
    );
    d.fails("download", json!({ "selector": "#none", "timeout": 1500 }), "timeout");
    let trace = d.trace();
    assert_eq!(trace.each("upload", "/files"), json!([["a.txt", "b.txt"], ["a.txt"], ["b.txt"]]));
    assert_eq!(trace.all("download")[0]["actor"], "client");
}

#[test]
fn a_saved_state_logs_a_launched_browser_in_and_is_stored_nowhere() {
    let login = Response::html(
        "<script>localStorage.cart = 'x'.repeat(700000); localStorage.theme = 'y'.repeat(700000) + 'dark'</script>",
    );
    let site = Site::new()
        .route("/", login.header("set-cookie", "sid=c00kie5ecretValue77; HttpOnly"))
        .page("/who", "<title>Who</title>");
    let d = Driven::on(site);
    let fresh = crate::support::TestHome::new();
    let file = fresh.path().join("auth.json");
    fresh.json(&["status"]);
    d.home.json(&["state", "save", "-o", file.to_str().unwrap()]);
    let saved: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    let cookie = json!({ "name": "sid", "value": "c00kie5ecretValue77", "domain": "a.test", "path": "/", "expires": -1.0, "httpOnly": true, "secure": false, "sameSite": "Lax" });
    assert_eq!([&saved["cookies"], &saved["origins"][0]["origin"]], [&json!([cookie]), &json!(d.url(""))]);
    d.trace();
    assert_eq!(d.home.files_holding("c00kie"), Vec::<PathBuf>::new());

    fresh.json(&[&["launch", &d.url("/who"), "--headless", "--"][..], &crate::support::OFFLINE_FLAGS].concat());
    assert_eq!(
        fresh.json(&["evaluate", "[document.title, localStorage.theme.slice(-4)]"])["result"],
        json!(["Who", "dark"])
    );
    assert_eq!(fresh.json(&["state", "save"])["cookies"], json!([cookie]));
    assert_eq!(fresh.json(&["pages", "list"])["pages"].as_array().unwrap().len(), 1);

    fs::write(&file, r#"{"cookies":[{"name":"a","value":"hush","domain":"a.test","path":"/","secure":"hush"}]}"#)
        .unwrap();
    let refused = fresh.run(&["state", "load", file.to_str().unwrap()]).stderr;
    assert!(refused.contains("cookies[0].secure") && !refused.contains("hush"), "{refused}");
}
