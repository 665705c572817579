use std::{fs, path::Path};

use serde_json::{Value, json};
use tabtrace_schema::{AUTOMATIC_TASK, EndReason, Event, REDACTED, Timestamp};

use super::{
    tests::{ORIGIN, fresh, send_to},
    *,
};

fn event(number: i64, kind: &str, data: Value) -> Value {
    let id = if kind == "session_end" { "end".into() } else { format!("e{number}") };
    json!({ "v": 1, "session_id": "s", "id": id, "seq": number, "ts": Timestamp(number), "type": kind,
        "actor": "human", "data": data })
}

fn start(task: &str) -> Value {
    event(1, "session_start", json!({ "task": task, "browser": "Chromium" }))
}

fn end() -> Value {
    event(9999, "session_end", json!({ "status": "completed", "reason": "user_stop" }))
}

fn nav(number: i64, to: &str) -> Value {
    event(number, "nav", json!({ "from": null, "to": to, "trigger": "link" }))
}

fn typed(number: i64, value: &str, url: &str) -> Value {
    let (target, before) =
        (json!({ "role": "textbox", "name": "Note", "selector": "#n" }), json!({ "url": url, "title": "Cart" }));
    let data = json!({ "target": target, "before": before, "value": value, "redacted": false, "source": "keyboard" });
    event(number, "type", data)
}

fn console(number: i64, level: &str) -> Value {
    event(number, "console", json!({ "level": level, "text": "Unheard" }))
}

fn record(store: &mut Store, id: &str, task: &str, events: &[Value]) {
    send_to(store, id, true, &[&[start(task)], events, &[end()]].concat(), &[]);
}

fn found(store: &Store, search: &str) -> Vec<String> {
    let recordings = store.search(search, 0, usize::MAX).unwrap().recordings;
    recordings.into_iter().map(|recording| recording.summary.session_id).collect()
}

fn row(store: &Store, search: &str) -> Value {
    let listed = store.search(search, 0, 1).unwrap().recordings.remove(0);
    json!([listed.site, listed.other_sites, listed.errors, listed.last_step, listed.matching_step])
}

/// All bytes of the database's files, in lower case.
fn stored_text(folder: &Path) -> String {
    let files = fs::read_dir(folder).unwrap().flat_map(|file| fs::read(file.unwrap().path()).unwrap());
    String::from_utf8_lossy(&files.collect::<Vec<_>>()).to_lowercase()
}

fn open_dump(dump: &str) -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    Connection::open(folder.path().join(FILE)).unwrap().execute_batch(dump).unwrap();
    let store = Store::open(&folder.path().join(FILE)).unwrap();
    (folder, store)
}

#[test]
fn a_row_has_the_site_of_most_steps_its_errors_and_without_a_task_its_last_action() {
    let (_folder, mut store) = fresh();
    let response = |number, status: u16, reports_error: bool| {
        let data = json!({ "request_id": "r", "method": "POST", "url": "https://api.test/", "resource_type": "fetch",
            "status": status, "status_text": "", "headers": {}, "mime": "", "protocol": "h2", "size": 0,
            "duration_ms": 1, "reports_error": reports_error });
        event(number, "network_response", data)
    };
    let events = [
        nav(2, "chrome://newtab/"),
        nav(3, "https://login.test:443/"),
        nav(4, "http://localhost:3000/cart"),
        typed(5, "first", "http://localhost:3000/cart"),
        typed(6, "Gift", "http://localhost:3000/cart"),
        nav(7, "http://localhost:3000/thanks"),
        console(8, "error"),
        console(9, "warning"),
        response(10, 500, false),
        response(11, 200, true),
        response(12, 200, false),
    ];
    let last = "Typed “Gift” into “Note” on “Cart”";
    for (id, task, last_step) in [("id1", "", Some(last)), ("id2", AUTOMATIC_TASK, Some(last)), ("id3", "Pay", None)] {
        record(&mut store, id, task, &events);
        assert_eq!(row(&store, id), json!(["localhost:3000", 1, 3, last_step, null]));
    }
    record(&mut store, "id4", "", &[nav(2, "file:///notes.html")]);
    assert_eq!(row(&store, "id4"), json!([null, 0, 0, "Went to file:///notes.html", null]));
    record(&mut store, "id5", "", &[]);
    assert_eq!(row(&store, "id5"), json!([null, 0, 0, null, null]));
}

#[test]
fn each_word_may_be_in_the_task_a_site_or_a_step_and_no_character_is_special() {
    let (_folder, mut store) = fresh();
    let steps = [nav(2, "https://shop.test/"), typed(3, "50% o’clock ΟΔΟΣ", "https://shop.test/"), console(4, "error")];
    record(&mut store, "one", "Order a lamp", &steps);
    record(&mut store, "two", "Order tea", &[typed(2, "500 a_b \\d*", "https://tea.test/")]);
    for (search, ids) in [
        ("", &["two", "one"][..]),
        ("ORDER cart", &["two", "one"]),
        ("lamp SHOP.test typed", &["one"]),
        ("lamp tea.test", &[]),
        ("50%", &["one"]),
        ("%", &["one"]),
        ("5_0", &[]),
        ("a_b \\d*", &["two"]),
        ("o'clock \"note\" οδος", &["one"]),
        ("\"lamp\"", &[]),
        ("' OR 1=1 --", &[]),
        ("typed\0", &[]),
        ("unheard", &[]),
    ] {
        assert_eq!(found(&store, search), ids, "{search}");
    }
    assert_eq!(row(&store, "lamp shop.test")[4], Value::Null);
    assert_eq!(row(&store, "lamp to 50%")[4], "Typed “50% o’clock ΟΔΟΣ” into “Note” on “Cart”");
    let page = store.search("note", 1, 5).unwrap();
    assert_eq!((page.total, page.recordings.len(), &*page.recordings[0].summary.session_id), (2, 1, "one"));
}

#[test]
fn a_draft_is_found_only_while_it_is_part_of_the_trace() {
    let (_folder, mut store) = fresh();
    send_to(&mut store, "s", true, &[start("")], &[typed(2, "teap", "https://draft.test/")]);
    assert!(found(&store, "teap").is_empty());
    store.interrupt("s", EndReason::BrowserClosed).unwrap();
    assert_eq!(row(&store, "teap")[0], "draft.test");
    store.resume("s", &ORIGIN).unwrap();
    assert!(found(&store, "teap").is_empty());
    store.interrupt("s", EndReason::BrowserClosed).unwrap();
    send_to(&mut store, "s", false, &[typed(2, "kettle", "https://final.test/"), end()], &[]);
    assert!(found(&store, "teap").is_empty());
    assert_eq!(row(&store, "kettle"), json!(["final.test", 0, 0, "Typed “kettle” into “Note” on “Cart”", null]));
}

#[test]
fn the_list_follows_an_import_a_new_name_and_a_deletion() {
    let (folder, mut store) = fresh();
    let import = |store: &mut Store, value: &str| {
        let events = [start("Old name"), typed(2, value, "https://shop.test/"), console(3, "error"), end()];
        let events = events.map(|event| serde_json::from_value::<Event>(event).unwrap());
        let (staged, lines) = (store.begin_import("s", Timestamp(1)).unwrap(), events.each_ref().map(Event::to_line));
        store.stage(&staged, events.iter().zip(lines.iter().map(String::as_str))).unwrap();
        assert!(found(store, value).is_empty());
        staged
    };
    let discarded = import(&mut store, "Abandoned");
    store.discard_import(&discarded).unwrap();
    let kept = import(&mut store, "Marmalade");
    store.finish_import(&kept).unwrap();
    assert_eq!(row(&store, "old marmalade").as_array().unwrap()[..3], [json!("shop.test"), json!(0), json!(1)]);

    store.rename("s", "New name").unwrap();
    assert_eq!([found(&store, "old").len(), found(&store, "new marmalade").len()], [0, 1]);

    store.delete(&["s"]).unwrap();
    let text = stored_text(folder.path());
    assert!(["abandoned", "marmalade", "shop.test"].iter().all(|word| !text.contains(word)));
}

/// The late purge and `redact` both rewrite events, and then erase the earlier text.
#[test]
fn a_text_that_is_purged_is_in_no_search_and_in_no_byte() {
    let (folder, mut store) = fresh();
    let steps = (2..600).map(|number| match number % 3 {
        0 => typed(number, "Swordfish", "https://shop.test/"),
        1 => nav(number, "https://Swordfish.test/?q=Swordfish"),
        _ => typed(number, "Harmless", "https://shop.test/"),
    });
    send_to(&mut store, "s", true, &steps.chain([console(600, "error")]).collect::<Vec<_>>(), &[]);
    assert!(found(&store, "swordfish.test") == ["s"] && stored_text(folder.path()).contains("swordfish"));

    let purge = |event: &mut Event| {
        let data = json!(event.data).to_string().replace("Swordfish", REDACTED).replace("Unheard", REDACTED);
        event.data = serde_json::from_str(&data).unwrap();
    };
    store.rewrite("s", purge).unwrap();
    store.erase_earlier_text().unwrap();
    assert!(found(&store, "swordf").is_empty() && !stored_text(folder.path()).contains("swordf"));
    assert_eq!(row(&store, "harmless"), json!(["shop.test", 0, 1, "Typed “Harmless” into “Note” on “Cart”", null]));
}

#[test]
fn a_database_of_version_1_is_indexed_in_batches_while_it_is_in_use() {
    let errors = step_index::EVENTS_PER_BATCH + 10;
    let lines = ["{ damaged".into()].into_iter().chain((0..errors).map(|number| console(number, "error").to_string()));
    let insert = |(line, seq)| format!("INSERT INTO events VALUES (1, {seq}, 'x{seq}', 5, 'console', 0, '{line}');");
    let added: String = lines.zip(4..).map(insert).collect();
    let (folder, mut store) =
        open_dump(&format!("{} BEGIN; {added} COMMIT;", include_str!("../../../tests/fixtures/v1.sql")));
    assert!(store.index_some_earlier_events().unwrap());
    store.interrupt("s", EndReason::BrowserClosed).unwrap();
    drop(store);

    let mut store = Store::open(&folder.path().join(FILE)).unwrap();
    assert!(!store.index_some_earlier_events().unwrap());
    assert_eq!(row(&store, "lamp shop.example"), json!(["shop.example", 0, errors, null, null]));
    assert_eq!(found(&store, "shop.example"), ["s", "done"]);
}

#[test]
fn a_database_of_version_2_opens_and_goes_on() {
    let (_folder, mut store) = open_dump(include_str!("../../../tests/fixtures/v2.sql"));
    while store.index_some_earlier_events().unwrap() {}
    assert_eq!(
        row(&store, "checkout"),
        json!(["localhost:3000", 0, 1, "Clicked the “Pay” button on “Checkout”", null])
    );
    assert!(
        jsonl::chunk(&store, "bug", None).unwrap().text.contains("No total") && store.was_deleted("removed").unwrap()
    );
    record(&mut store, "new", "", &[nav(2, "https://shop.example/")]);
    store.delete(&["s"]).unwrap();
    assert_eq!(found(&store, "shop.example"), ["done", "new"]);
}
