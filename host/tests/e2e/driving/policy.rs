//! One policy for every interface.

use serde_json::json;

use super::Driven;
use crate::support::{Mcp, Response, Site};

#[test]
fn a_refused_address_is_never_asked_for_however_the_page_gets_there() {
    let page = "<a id=link href=/admin/users>Admin</a><a id=blank target=_blank href=/admin/new>New</a><a id=hop href=/hop>Hop</a>
        <button id=script onclick='location = `http://b.test:{port}/`'>Away</button><form action=/admin/save method=post><button id=save>Save</button></form>
        <iframe src=/admin/framed></iframe><iframe src='http://b.test:{port}/widget'></iframe>";
    let d = Driven::start(
        Site::new()
            .page("/", page)
            .page("/widget", "<button>Inside</button>")
            .route("/hop", Response::redirect("/admin/hopped")),
        Default::default(),
    );
    d.home.write_config("[policy]\nallowed_urls = ['a.test', '127.0.0.1']\nblocked_urls = ['a.test/admin']\n[privacy]\nexcluded_sites = ['bank.a.test']");
    d.go("/");
    for selector in ["#link", "#blank", "#hop", "#script", "#save"] {
        assert_eq!(d.fails("click", json!({ "selector": selector }), "url_refused")["success"], false);
        assert_eq!(d.read("url", &[])["url"], d.url("/"), "{selector}");
    }
    let notes = d.home.scratch("notes.html");
    std::fs::write(&notes, "<title>Notes</title>").unwrap();
    let file = format!("file://{}", notes.display());
    for url in [
        d.url("/hop"),
        d.url("/ADMIN"),
        d.site.url_on("bank.a.test", "/"),
        d.rest.url.clone(),
        file.clone(),
        "chrome://version".into(),
        "javascript:1".into(),
    ] {
        d.fails("navigate", json!({ "url": url }), "url_refused");
    }
    assert!(!d.snapshot(&[]).contains("Inside"));
    let asked: Vec<_> = d
        .site
        .requests()
        .into_iter()
        .filter(|request| {
            request.path.to_lowercase().starts_with("/admin") || (request.host != "a.test" && request.path != "/widget")
        })
        .collect();
    assert!(asked.is_empty(), "{asked:?}");

    d.home.write_config("[policy]\nallow_file_urls = true");
    assert_eq!(d.act("navigate", json!({ "url": file }))["title"], "Notes");
}

#[test]
fn read_only_and_the_switch_for_code_hold_on_all_three_interfaces() {
    let d = Driven::of("<button onclick='this.textContent = `Pressed`'>Press</button>");
    let mcp = Mcp::start(&d.home, &[]);
    for (policy, command, tool, route, field) in [
        ("read_only = true", "click", "click", "click", "selector"),
        ("run_code = false", "evaluate", "evaluate", "execute/inline", "code"),
    ] {
        d.home.write_config(&format!("[policy]\n{policy}"));
        assert_eq!(d.home.run(&["--json", command, "button"]).json()["code"], "not_permitted");
        d.fails(route, json!({ field: "button" }), "not_permitted");
        assert!(mcp.error(tool, json!({ field: "button" })).starts_with("not_permitted"));
        assert!(d.snapshot(&[]).contains("\"Press\""));
        d.go("/");
    }
}
