//! The `table` command, on what needs a real layout and real input.

use serde_json::{Value, json};

use super::Driven;
use crate::support::{Mcp, Response, Site, installed};

/// Each row with `|` between its cells.
fn lines(content: &Value) -> Vec<String> {
    let line = |row: &Value| {
        row.as_object().unwrap().values().map(|cell| cell.as_str().unwrap()).collect::<Vec<_>>().join("|")
    };
    content["rows"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_list_is_read_as_a_person_sees_it_through_frames_and_shadow_roots() {
    let row = |name: &str, note: &str| {
        format!(
            "<tr><td><input type=checkbox><td><a href=#>{name}</a><span class=reader> (opens)</span>
             <div class=actions><a href=#>Trash</a></div><td>{note}<td><input type=password value=hunter2-{name}>"
        )
    };
    let main = format!(
        "<style>.reader {{ position: absolute; width: 1px; height: 1px; overflow: hidden }} th {{ text-transform: uppercase }}
         .actions {{ position: relative; left: -9999em }} .line {{ display: grid; grid-template-columns: 9em 9em }}</style>
         <nav><ul><li><a href=#>One</a><li><a href=#>Two</a><li><a href=#>Three</a></ul></nav>
         <table style='width: 100%'><thead><tr><th><th>Name<th>Note<th>Door</thead>{}{}</table><a href=?page=2>Next</a>
         <div id=boxes><div class='line head'><b>City</b><b>Size</b></div><div class=line><div>Oslo</div><div>7</div></div></div>
         <iframe src=/cards></iframe>",
        row("Ada", "=1+1"),
        row("Ben", "-4.50")
    );
    let cards = "<div id=host></div><script>host.attachShadow({ mode: 'closed' }).innerHTML = ['Rye', 'Oat', 'Corn']
        .map((name) => `<article><h3>${name}</h3><span class=price>€4</span></article>`).join('')</script>";
    let d = Driven::on(Site::new().page("/", &main).page("/cards", cards));

    let printed = d.home.run(&["table"]);
    assert_eq!(printed.stdout, "Name,Note,Door\nAda,'=1+1,[REDACTED]\nBen,-4.50,[REDACTED]\n");
    assert!(printed.stderr.starts_with("Stopped short, at 2 rows from 1 page."), "{}", printed.stderr);
    let boxes: Value = serde_json::from_str(&d.home.text(&["table", "#boxes", "--format", "json"])).unwrap();
    assert_eq!(boxes, json!([{ "City": "Oslo", "Size": "7" }]));
    let framed = Mcp::start(&d.home, &[]).text("table", json!({ "selector": "iframe", "offset": 1 }));
    assert!(framed.ends_with("[\"title\",\"price\"]\n[\"Oat\",\"€4\"]\n[\"Corn\",\"€4\"]"), "{framed}");
}

#[test]
fn all_pages_are_read_through_pagers_buttons_and_scrolling() {
    let data = "const rows = Array.from({ length: 70 }, (_, at) => ({ name: `Item ${at - (at % 10 === 9)}`, size: String(at >> 1) }));";
    let expected: Vec<_> = (0..70).map(|at| format!("Item {}|{}", at - usize::from(at % 10 == 9), at / 2)).collect();
    let paged = format!(
        "<script src=/lib/jquery/dist/jquery.min.js></script><script src=/lib/datatables.net/js/dataTables.min.js></script>
         <table id=list></table><script>{data} new DataTable('#list', {{ data: rows, order: [], pageLength: 25, displayStart: 25,
         columns: [{{ data: 'name', title: 'Name' }}, {{ data: 'size', title: 'Size' }}] }})</script>"
    );
    let virtual_grid = format!(
        "<link rel=stylesheet href=/lib/tabulator-tables/dist/css/tabulator.min.css><div id=grid></div>
         <script src=/lib/tabulator-tables/dist/js/tabulator.min.js></script>
         <script>{data} new Tabulator('#grid', {{ data: rows, height: 300, autoColumns: true }})</script>"
    );
    // The button is there for the second batch, and the last one comes with a real scroll to the end.
    let growing = format!(
        "<div id=list></div><button id=more onclick='event.isTrusted && (add(), this.remove())'>Load more</button><script>{data}
         const add = () => setTimeout(() => list.insertAdjacentHTML('beforeend', rows.splice(0, 25)
           .map((row) => `<div class=card><h3>${{row.name}}</h3><p>${{row.size}}</p></div>`).join('')), 150);
         add(); onscrollend = () => !window.more && scrollY + innerHeight > document.body.scrollHeight - 50 && add()</script>"
    );
    let site = Site::new().folder("/lib/", installed("node_modules"));
    let d = Driven::on(site.page("/", &paged).page("/virtual", &virtual_grid).page("/growing", &growing));
    for (path, pages) in [("/", 3), ("/virtual", 1), ("/growing", 2)] {
        d.go(path);
        assert_eq!(d.act("table", json!({}))["stopped_short"]["reason"], "more_rows", "{path}");
        let content = d.act("table", json!({ "allPages": true }));
        assert_eq!(
            (lines(&content), &content["pages"], &content["stopped_short"]),
            (expected.clone(), &json!(pages), &Value::Null),
            "{path}"
        );
    }
    let trace = d.trace();
    assert_eq!([trace.each("click", "/target/name"), trace.each("scroll", "/to")], [json!([]), json!([])]);
}

#[test]
fn paging_keeps_to_the_policy_and_presses_nothing_unclear() {
    let list = |name: &str, below: &str| format!("<table><tr><th>Name<th>Size<tr><td>{name}<td>1</table>{below}");
    let site = Site::new()
        .page("/", &list("Ada", "<button onclick='fetch(`/write`)'>Next</button>"))
        .page("/page/1", &list("Ada", "<a href=/page/2 onclick='fetch(`/write`)'>Next</a>"))
        .page("/page/2", &list("Ben", "<a href=/page/3>Next</a>"))
        .page("/page/3", &list("Cy", ""))
        .page("/last", &list("Di", "<a href=/page/9>Next</a>"))
        .route("/page/9", Response::redirect("/page/9"));
    let d = Driven::on(site);
    assert_eq!(d.act("table", json!({ "allPages": true }))["stopped_short"]["reason"], "unclear_pager");

    d.go("/last");
    let content = d.act("table", json!({ "allPages": true }));
    assert_eq!((lines(&content), &content["stopped_short"]["reason"]), (vec!["Di|1".into()], &json!("interrupted")));

    d.home.write_config("[policy]\nread_only = true\nblocked_urls = ['a.test/page/3']\n");
    d.go("/page/1");
    let content = d.act("table", json!({ "allPages": true }));
    assert_eq!(
        (lines(&content), &content["stopped_short"]["reason"]),
        (vec!["Ada|1".into(), "Ben|1".into()], &json!("interrupted"))
    );
    assert!(d.site.requests().iter().all(|request| !["/write", "/page/3"].contains(&request.path.as_str())));
}
