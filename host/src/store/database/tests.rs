use std::{collections::HashSet, fs, ops::ControlFlow};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason, Event, SessionStatus,
    wire::{MAX_BYTES_TO_WORKER, ToWorker},
};
use tempfile::TempDir;

use super::*;

pub const ORIGIN: RecordingBrowser = RecordingBrowser { profile: "p", browser_pid: None };

pub fn fresh() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder.path().join(FILE)).unwrap();
    store.0.execute_batch("PRAGMA synchronous = OFF").unwrap();
    (folder, store)
}

fn event(id: &str, ms: i64, data: Value) -> Value {
    let kind = if id == "end" { "session_end" } else { "note" };
    let ts = tabtrace_schema::Timestamp(ms);
    json!({ "v": 1, "session_id": "s", "id": id, "seq": 99, "ts": ts, "type": kind, "actor": "human", "data": data })
}

fn plain(id: &str, ms: i64) -> Value {
    event(id, ms, json!({}))
}

fn end(status: &str, ms: i64) -> Value {
    event("end", ms, json!({ "status": status, "reason": "own" }))
}

pub fn send_to(store: &mut Store, id: &str, running: bool, events: &[Value], drafts: &[Value]) -> Appended {
    let batch = serde_json::from_value(json!({ "session_id": id, "events": events, "drafts": drafts })).unwrap();
    store.append(batch, &ORIGIN, running).unwrap()
}

fn send(store: &mut Store, running: bool, events: &[Value], drafts: &[Value]) -> Appended {
    send_to(store, "s", running, events, drafts)
}

fn trace(store: &Store) -> Vec<Event> {
    let mut events = Vec::new();
    let keep = |_, line: &str| {
        events.push(serde_json::from_str(line).unwrap());
        ControlFlow::Continue(())
    };
    store.scan("s", None, keep).unwrap();
    events
}

fn outline(store: &Store) -> String {
    trace(store).iter().map(|event| format!("{}:{}", event.id, event.seq)).collect::<Vec<_>>().join(" ")
}

fn ending(store: &Store) -> String {
    let summary = store.resolve("s").unwrap();
    format!("{} {}", summary.status, summary.reason.unwrap_or_default())
}

/// An interrupted recording in which `a` is stored, the draft `gone` was withdrawn, and the draft `d` became an event.
fn interrupted() -> (TempDir, Store) {
    let (folder, mut store) = fresh();
    send(&mut store, true, &[plain("a", 10)], &[plain("gone", 15)]);
    send(&mut store, true, &[], &[plain("d", 20)]);
    assert_eq!(outline(&store), "a:1");
    store.interrupt("s", EndReason::BrowserClosed).unwrap();
    (folder, store)
}

#[test]
fn events_are_stored_once_numbered_by_arrival_and_read_by_time() {
    let (_folder, mut store) = fresh();
    send(&mut store, true, &[plain("a", 10), plain("nav", 30)], &[]);
    let again = send(&mut store, true, &[plain("nav", 30), plain("click", 20), plain("click", 20)], &[]);
    assert_eq!(again.lines.len(), 1);
    assert_eq!(outline(&store), "a:1 click:3 nav:2");
}

#[test]
fn an_interruption_promotes_the_drafts_and_ends_at_the_last_event() {
    let (_folder, store) = interrupted();
    assert_eq!(outline(&store), "a:1 d:2 end:3");
    assert_eq!(trace(&store)[2].ts.0, 20);
    assert_eq!(ending(&store), "interrupted browser_closed");
}

#[test]
fn a_late_outbox_goes_before_the_end_and_keeps_the_promoted_drafts() {
    let (_folder, mut store) = interrupted();
    send(&mut store, false, &[plain("a", 10), plain("b", 30)], &[]);
    assert_eq!(outline(&store), "a:1 d:3 b:2 end:4");
    send(&mut store, false, &[end("interrupted", 5)], &[]);
    assert_eq!(outline(&store), "a:1 d:3 b:2 end:4");
    assert_eq!(ending(&store), "interrupted own");
}

#[test]
fn a_final_form_replaces_its_promoted_draft() {
    let (_folder, mut store) = interrupted();
    send(&mut store, false, &[event("d", 20, json!({ "settled": true }))], &[]);
    assert_eq!(outline(&store), "a:1 d:2 end:3");
    assert_eq!(trace(&store)[1].data["settled"], true);
}

#[test]
fn a_completed_recording_has_no_draft_in_it() {
    let (_folder, mut store) = interrupted();
    send(&mut store, false, &[plain("b", 20), end("completed", 40)], &[]);
    assert_eq!(outline(&store), "a:1 b:2 end:3");
    assert_eq!(ending(&store), "completed own");
}

#[test]
fn a_restarted_browser_cannot_withdraw_the_drafts_that_it_forgot() {
    let (_folder, mut store) = fresh();
    send(&mut store, true, &[plain("a", 10)], &[plain("d", 20)]);
    send(&mut store, false, &[plain("b", 15)], &[]);
    send(&mut store, false, &[end("interrupted", 15)], &[]);
    assert_eq!(outline(&store), "a:1 b:2 d:3 end:4");
}

#[test]
fn only_a_provisional_end_is_taken_back() {
    let (_folder, mut store) = interrupted();
    store.resume("s", &ORIGIN).unwrap();
    assert_eq!((outline(&store), ending(&store)), ("a:1".into(), "recording ".into()));
    send(&mut store, true, &[end("completed", 40)], &[]);
    store.resume("s", &ORIGIN).unwrap();
    assert_eq!((outline(&store), ending(&store)), ("a:1 end:2".into(), "completed own".into()));
}

#[test]
fn a_deleted_recording_leaves_no_byte_and_stays_deleted() {
    let (folder, mut store) = fresh();
    for n in 0..600 {
        for (id, word) in [("first", "first-word"), ("s", "second-word"), ("kept", "kept-word")] {
            let data = json!({ "text": word.repeat(1 + n % 40 * 20) });
            send_to(&mut store, id, true, &[event(&format!("e{n}"), 10, data.clone())], &[event("d", 11, data)]);
        }
    }
    for id in ["first", "s"] {
        assert!(store.delete(&[id]).unwrap_err().to_string().contains("still being recorded"));
        store.interrupt(id, EndReason::BrowserClosed).unwrap();
        store.delete(&[id]).unwrap();
    }
    send(&mut store, false, &[event("late", 50, json!({ "text": "second-word" }))], &[]);
    assert_eq!(store.summary("s").unwrap(), None);
    let files = fs::read_dir(folder.path()).unwrap().flat_map(|file| fs::read(file.unwrap().path()).unwrap());
    let bytes: Vec<u8> = files.collect();
    let text = String::from_utf8_lossy(&bytes);
    assert!(text.contains("kept-word") && !text.contains("first-word") && !text.contains("second-word"));
}

#[test]
fn chunks_fit_a_message_and_join_to_the_trace() {
    let (_folder, mut store) = fresh();
    let huge = |id, text: &str| event(id, 20, json!({ "text": text.repeat(400_000) }));
    send(&mut store, true, &[plain("a", 10), huge("b", "\""), huge("c", "😀"), plain("d", 20)], &[]);
    let (mut joined, mut from) = (String::new(), None);
    loop {
        let chunk = jsonl::chunk(&store, "s", from.as_deref()).unwrap();
        let message = json!(ToWorker::Reply { id: u64::MAX, result: Ok(json!(chunk)) });
        assert!(message.to_string().len() <= MAX_BYTES_TO_WORKER);
        joined += &chunk.text;
        from = chunk.next;
        if from.is_none() {
            break;
        }
    }
    assert!(joined == tabtrace_schema::to_jsonl(trace(&store)));
}

#[test]
fn a_status_and_a_reason_from_another_release_are_kept_when_recorded_or_imported() {
    let (_folder, mut recorded) = fresh();
    send(&mut recorded, true, &[plain("a", 10), end("archived", 20)], &[]);
    let events = trace(&recorded);
    let lines: Vec<_> = events.iter().map(Event::to_line).collect();

    let (_other_folder, mut imported) = fresh();
    let staged = imported.begin_import("s", events[0].ts).unwrap();
    imported.stage(&staged, events.iter().zip(lines.iter().map(String::as_str))).unwrap();
    imported.finish_import(&staged).unwrap();

    for store in [&recorded, &imported] {
        let summary = store.resolve("s").unwrap();
        assert_eq!(summary.status, SessionStatus::Other("archived".into()));
        assert_eq!(summary.reason, Some(EndReason::Other("own".into())));
        assert_eq!(json!(trace(store)[1].data), json!({ "status": "archived", "reason": "own" }));
    }
}

#[test]
fn an_import_that_was_cut_short_is_never_seen() {
    let (folder, mut store) = fresh();
    let first: Event = serde_json::from_value(plain("a", 10)).unwrap();
    let staged = store.begin_import("s", first.ts).unwrap();
    store.stage(&staged, [(&first, first.to_line().as_str())].into_iter()).unwrap();
    assert!(store.list(None).unwrap().is_empty() && store.running().unwrap().is_empty());
    assert_eq!(store.totals(None).unwrap().events, 0);
    drop(store);
    let store = Store::open(&folder.path().join(FILE)).unwrap();
    assert!(!store.0.prepare("SELECT 1 FROM events").unwrap().exists([]).unwrap());
}

#[test]
fn a_database_of_the_first_release_opens_and_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(FILE);
    Connection::open(&path).unwrap().execute_batch(include_str!("../../../tests/fixtures/v1.sql")).unwrap();
    let mut store = Store::open(&path).unwrap();
    let done = store.resolve("done").unwrap();
    assert_eq!((done.task.as_str(), done.status, done.events), ("Order a lamp", SessionStatus::Completed, 3));
    assert!(jsonl::chunk(&store, "done", None).unwrap().text.contains(r#""to":"https://shop.example/""#));
    store.interrupt("s", EndReason::BrowserClosed).unwrap();
    assert_eq!(outline(&store), "start:1 draft:2 end:3");
    assert!(store.was_deleted("removed").unwrap());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn in_any_order_of_faults_nothing_is_lost_or_doubled(steps in prop::collection::vec((0..7u8, 0..8i64), 1..25)) {
        let (_folder, mut store) = fresh();
        send(&mut store, true, &[plain("start", 0)], &[]);
        let mut delivered = HashSet::from(["start".to_owned()]);
        for (action, n) in steps {
            let step = [plain(&format!("e{n}"), n * 5 % 7)];
            match action {
                0 | 1 => {
                    send(&mut store, action == 0, &step, &[]);
                    delivered.insert(format!("e{n}"));
                }
                2 | 3 => drop(send(&mut store, action == 2, &[], &step)),
                4 => drop(store.interrupt("s", EndReason::ConnectionLost).unwrap()),
                5 => store.resume("s", &ORIGIN).unwrap(),
                _ => drop(send(&mut store, false, &[end(if n < 4 { "completed" } else { "interrupted" }, n)], &[])),
            }
            let (trace, summary) = (trace(&store), store.resolve("s").unwrap());
            let ids: HashSet<_> = trace.iter().map(|event| event.id.clone()).collect();
            prop_assert!(ids.is_superset(&delivered));
            prop_assert_eq!((ids.len(), summary.events as usize), (trace.len(), trace.len()));
            prop_assert_eq!(trace.iter().map(|event| event.seq).max(), Some(summary.events));
            let end = trace.iter().position(|event| event.id == "end");
            prop_assert_eq!(end, summary.ended_at.map(|_| trace.len() - 1));
        }
    }
}

#[test]
fn browsing_goes_on_from_any_place_in_either_half() {
    let (_folder, mut store) = fresh();
    send(&mut store, true, &[plain("e", 30), plain("a", 10), plain("b", 20), plain("c", 20), plain("d", 20)], &[]);
    let session = store.resolve("s").unwrap();
    for skip in [0, 1, 2, 3, 4, 5, 6, u64::MAX] {
        let mut ids = String::new();
        let visit = |kind: &str, line: &str| {
            assert_eq!(kind, "note");
            ids += &serde_json::from_str::<Event>(line)?.id;
            Ok(ControlFlow::Continue(()))
        };
        store.scan_skipping(&session, skip, visit).unwrap();
        assert_eq!(ids, "abcde"[skip.min(5) as usize..]);
    }
}

#[test]
fn a_recording_belongs_to_the_profile_that_began_it_also_after_its_end() {
    let (_folder, mut store) = fresh();
    send(&mut store, false, &[plain("a", 1), end("completed", 2)], &[]);
    let owns = |id, profile| (store.was_made_by(id, profile).unwrap(), store.is_from_elsewhere(id, profile).unwrap());
    assert_eq!([owns("s", "p"), owns("s", "other"), owns("new", "p")], [(true, false), (false, true), (false, false)]);
}
