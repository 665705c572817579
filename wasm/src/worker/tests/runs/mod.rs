//! Several runs in one profile, beside the user's recording, the buffer and other callers.

mod downloads;

use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason, ErrorCode, Event, Result,
    drive::{CallerPolicy, RunPolicy, Secret, StartAt},
    payload::SessionEnd,
    popup::{Consent, Grant, PopupRequest},
    rolling_buffer::BufferChange,
    wire::{DaemonRequest, MAX_RUNS_AT_ONCE, WorkerRequest},
};

use super::{
    delivery::{click_and_wait, clicked_names, restart_if_killed, with_a_kill_at_every_call},
    fake_sensor::FakeSensor,
    harness::{Harness, ORIGIN, STEPS_ONLY, URL, cdp_calls},
};
use crate::{
    platform::{
        BrowserEvent, PlatformEvent, StorageArea,
        fake::{emit, emit_cdp, with_browser},
        now, platform,
    },
    recorder::{Navigation, TabId},
};

const BANK: &str = "https://bank.test";
const SECRETS: [&str; 3] = ["Mango-Tree-77x", "Papaya-Bush-12y", "Guava-Grove-45z"];

struct TestRun {
    id: String,
    page: String,
    tab: TabId,
    caller_policy: CallerPolicy,
}

fn begin_at(harness: &mut Harness, start: StartAt, run_policy: RunPolicy, needs_grants: bool) -> Result<TestRun> {
    begin_as(harness, start, run_policy, needs_grants, false)
}

fn begin_as(
    harness: &mut Harness,
    start: StartAt,
    run_policy: RunPolicy,
    needs_grants: bool,
    is_in_series: bool,
) -> Result<TestRun> {
    let caller_policy = harness.caller_policy(needs_grants);
    let begun = harness.call(WorkerRequest::RunBegin {
        task: "Test".into(),
        extras: STEPS_ONLY,
        caller_policy: caller_policy.clone(),
        run_policy,
        start,
        is_from_extension: false,
        is_in_series,
    })?;
    let [id, page] = ["session_id", "page"].map(|field| begun[field].as_str().unwrap().to_owned());
    Ok(TestRun { caller_policy: CallerPolicy { run: Some(id.clone()), ..caller_policy }, id, page, tab: newest_tab() })
}

fn newest_tab() -> TabId {
    with_browser(|browser| *browser.tabs.keys().last().unwrap())
}

fn policy(origins: &[&str], secret: &str) -> RunPolicy {
    RunPolicy {
        origins: origins.iter().map(|origin| origin.to_string()).collect(),
        secrets: vec![Secret { name: "PIN".into(), value: secret.into(), origin: None }],
        ..RunPolicy::default()
    }
}

/// Begins a run of a series, in a new page that shows [`URL`].
fn begin(harness: &mut Harness, run_policy: RunPolicy) -> TestRun {
    let run = begin_as(harness, StartAt::Blank, run_policy, false, true).unwrap();
    harness.load_page(run.tab, URL);
    harness.advance(100);
    run
}

fn conclude(harness: &mut Harness, run: &TestRun, closes_pages: bool) -> Vec<Event> {
    let end = SessionEnd::errored(EndReason::UserStop);
    harness.call(WorkerRequest::Conclude { session_id: run.id.clone(), end, closes_pages }).unwrap();
    trace(harness, &run.id)
}

fn trace(harness: &Harness, session_id: &str) -> Vec<Event> {
    harness.daemon.events.iter().filter(|event| event.session_id == session_id).cloned().collect()
}

fn sensor_in(harness: &mut Harness, tab: TabId) -> &mut FakeSensor {
    harness.sensors.iter_mut().find(|sensor| sensor.tab == tab).unwrap()
}

fn click_in(harness: &mut Harness, tab: TabId, name: &str) {
    sensor_in(harness, tab).click(name);
    harness.advance(1000);
}

fn stop_and_read(harness: &mut Harness, request: WorkerRequest) -> Vec<Event> {
    let status = harness.call(request).unwrap();
    trace(harness, status["session_id"].as_str().unwrap())
}

/// Has the tab request a document, and returns what became of the request.
fn request_document(harness: &mut Harness, tab: TabId, url: &str) -> &'static str {
    let id = format!("{tab} {url} {}", now());
    let params = json!({ "requestId": id, "frameId": format!("frame-{tab}"), "request": { "url": url } });
    emit_cdp(tab, None, "Fetch.requestPaused", params);
    harness.advance(50);
    let is_answered = |method| cdp_calls(method).iter().any(|call| call.params["requestId"] == id);
    match (is_answered("Fetch.continueRequest"), is_answered("Fetch.failRequest")) {
        (true, _) => "sent",
        (_, true) => "refused",
        _ => "held",
    }
}

fn open_pop_up(harness: &mut Harness, opener: TabId) -> TabId {
    let tab = with_browser(|browser| browser.add_tab(""));
    emit(PlatformEvent::Browser(BrowserEvent::TabOpened { tab, opener: Some(opener), ts: now() }));
    emit(PlatformEvent::Browser(BrowserEvent::PageOpenedTab { tab, opener, ts: now() }));
    harness.advance(50);
    tab
}

fn fail_navigation(tab: TabId, url: &str, error: &str) {
    let (url, error) = (url.into(), Some(error.into()));
    let failed = Navigation { tab_id: tab, url, time_stamp: now() as f64, error, ..Navigation::default() };
    emit(PlatformEvent::Browser(BrowserEvent::NavigationFailed(failed)));
}

#[test]
fn each_trace_has_its_own_tabs_and_nobodys_secrets() {
    let mut harness = Harness::start();
    let first = begin(&mut harness, policy(&[ORIGIN], SECRETS[0]));
    harness.start_recording(STEPS_ONLY);
    harness.load_page(harness.tab, URL);
    let second = begin(&mut harness, policy(&[ORIGIN], SECRETS[1]));
    let pop_up = open_pop_up(&mut harness, first.tab);
    harness.load_page(pop_up, URL);
    harness.advance(100);
    emit(PlatformEvent::Browser(BrowserEvent::TabActivated { tab: pop_up, ts: now() }));

    // The user's password is shown in the runs' pages before it is known to be one.
    let all_secrets = SECRETS.join(" ");
    for (tab, name) in [(first.tab, "First"), (second.tab, "Second"), (pop_up, "Pop-up"), (harness.tab, "User")] {
        click_in(&mut harness, tab, &format!("{name} {all_secrets}"));
    }
    harness.sensor().type_into("Password", "password", SECRETS[2]);
    harness.advance(100);
    click_and_wait(&mut harness, "Login");

    let traces = [
        conclude(&mut harness, &first, false),
        stop_and_read(&mut harness, WorkerRequest::RecordStop),
        conclude(&mut harness, &second, false),
    ];
    let first_words = |events| Vec::from_iter(clicked_names(events).iter().map(|name| name.split(' ').next().unwrap()));
    assert_eq!(
        traces.each_ref().map(|it| first_words(it)),
        [vec!["First", "Pop-up"], vec!["User", "Login"], vec!["Second"]]
    );
    assert_eq!(traces.each_ref().map(|events| events.iter().filter_map(|event| event.tab).max()), [2, 1, 1].map(Some));
    let stored = json!(traces).to_string();
    assert_eq!(SECRETS.map(|secret| stored.contains(secret)), [false; 3]);
}

#[test]
fn a_run_that_ends_while_the_user_is_still_in_a_password_field_loses_that_password_too() {
    let mut harness = Harness::start();
    let run = begin(&mut harness, policy(&[ORIGIN], SECRETS[0]));
    harness.start_recording(STEPS_ONLY);
    harness.load_page(harness.tab, URL);
    click_in(&mut harness, run.tab, &format!("Shown {}", SECRETS[2]));
    harness.sensor().type_into("Password", "password", SECRETS[2]);
    harness.advance(100);
    let stored = json!(conclude(&mut harness, &run, false)).to_string();
    assert_eq!((stored.contains("Shown"), stored.contains(SECRETS[2])), (true, false));
}

/// A run types a plain word, which the user then types as a password.
fn assert_plain_password_is_purged_from_run(before_end_of_run: fn(&mut Harness)) {
    let mut harness = Harness::start();
    let run = begin(&mut harness, policy(&[ORIGIN], SECRETS[0]));
    harness.start_recording(STEPS_ONLY);
    harness.load_page(harness.tab, URL);
    sensor_in(&mut harness, run.tab).type_into("Note", "text", "marmalade");
    click_in(&mut harness, run.tab, "Save");
    harness.sensor().type_into("Password", "password", "marmalade");
    harness.advance(100);
    before_end_of_run(&mut harness);
    let stored = json!(conclude(&mut harness, &run, false)).to_string();
    assert_eq!((stored.contains("Note"), stored.contains("marmalade")), (true, false));
}

#[test]
fn a_password_that_is_a_plain_word_reaches_a_run_that_is_under_way() {
    assert_plain_password_is_purged_from_run(|harness| click_and_wait(harness, "Login"));
}

#[test]
fn a_plain_word_that_is_still_in_its_password_field_reaches_a_run_that_ends() {
    assert_plain_password_is_purged_from_run(|_| {});
}

#[test]
fn the_start_of_a_password_does_not_become_a_secret_because_a_run_ends_meanwhile() {
    let mut harness = Harness::start();
    let runs = [SECRETS[0], SECRETS[1]].map(|secret| begin(&mut harness, policy(&[ORIGIN], secret)));
    harness.start_recording(STEPS_ONLY);
    harness.load_page(harness.tab, URL);
    sensor_in(&mut harness, runs[1].tab).type_into("User", "text", "admin");
    click_in(&mut harness, runs[1].tab, "Save");
    harness.sensor().type_into("Password", "password", "admin");
    harness.advance(100);
    conclude(&mut harness, &runs[0], false);
    harness.advance(1500);
    harness.call(WorkerRequest::FlushRecording { session_id: runs[1].id.clone() }).unwrap();
    assert!(json!(trace(&harness, &runs[1].id)).to_string().contains("admin"));
}

#[test]
fn a_runs_limits_and_approvals_hold_in_its_own_pages_only() {
    let mut harness = Harness::start();
    let strict = begin(&mut harness, RunPolicy { blocked: vec!["admin".into()], ..policy(&[ORIGIN], SECRETS[0]) });
    let wide = begin(&mut harness, policy(&[ORIGIN, BANK], SECRETS[1]));
    harness.command(harness.caller_policy(false), "open_page", json!({ "name": "own" })).unwrap();
    let tabs = [strict.tab, wide.tab, newest_tab()];
    let mut outcomes = |url| tabs.map(|tab| request_document(&mut harness, tab, url));
    assert_eq!(outcomes("https://shop.test/admin"), ["refused", "sent", "sent"]);
    assert_eq!(outcomes("https://mail.test/"), ["held", "held", "sent"]);

    let is_wides = |request: &DaemonRequest| matches!(request, DaemonRequest::Approve { session_id, .. } if *session_id == wide.id);
    let (&question, _) = harness.daemon.open_calls.iter().find(|(_, request)| is_wides(request)).unwrap();
    harness.daemon.answer_call(question, Ok(Value::Null));
    harness.advance(50);
    let mut outcomes = |url| tabs.map(|tab| request_document(&mut harness, tab, url));
    assert_eq!(outcomes("https://mail.test/"), ["held", "sent", "sent"]);
    assert_eq!(outcomes(BANK), ["held", "sent", "sent"]);
}

#[test]
fn a_grant_for_once_is_for_the_run_that_asked() {
    let mut harness = Harness::start();
    let [asking, other] = SECRETS[..2]
        .iter()
        .map(|secret| begin_at(&mut harness, StartAt::Blank, policy(&[BANK], secret), true).unwrap())
        .collect::<Vec<_>>()
        .try_into()
        .ok()
        .unwrap();
    harness.advance(100);
    assert_eq!(request_document(&mut harness, asking.tab, BANK), "held");
    assert_eq!(harness.daemon.grant_questions[0].run.as_ref(), Some(&asking.id));
    assert_eq!(request_document(&mut harness, other.tab, BANK), "held");
    let shown = harness.popup().driving.clone();
    assert_eq!((shown.asking_run.as_ref(), shown.other_askers), (Some(&asking.id), 1));
    let allow_once = || Consent::Answer { origin: BANK.into(), grant: Grant::Once, run: Some(asking.id.clone()) };
    harness.consent(allow_once());
    assert_eq!([asking.tab, other.tab].map(|tab| request_document(&mut harness, tab, BANK)), ["sent", "held"]);
    conclude(&mut harness, &asking, false);
    // The click that comes just after its run has ended is for nobody.
    harness.consent(allow_once());
    assert!(harness.popup().driving.grants.is_empty());
    assert_eq!(harness.popup().driving.question.as_deref(), Some(BANK));
}

#[test]
fn a_pop_up_that_only_another_runs_rules_have_blocked_is_loaded_again() {
    let mut harness = Harness::start();
    let runs =
        [begin(&mut harness, policy(&[ORIGIN], SECRETS[0])), begin(&mut harness, policy(&[ORIGIN, BANK], SECRETS[1]))];
    assert!(!json!(with_browser(|browser| browser.request_rules.clone())).to_string().contains(BANK));
    let reloads = runs.map(|run| {
        let tab = open_pop_up(&mut harness, run.tab);
        fail_navigation(tab, BANK, "net::ERR_BLOCKED_BY_CLIENT");
        harness.advance(200);
        cdp_calls("Page.reload").iter().filter(|call| call.tab == tab).count()
    });
    assert_eq!(reloads, [0, 1]);
}

#[test]
fn only_a_page_that_is_taken_is_refused() {
    let mut harness = Harness::start();
    let (run, other) = (begin(&mut harness, policy(&[ORIGIN], SECRETS[0])), begin(&mut harness, RunPolicy::default()));
    let caller = harness.caller_policy(false);
    let mut error_in = |policy: &CallerPolicy, page: &str| {
        harness.command(policy.clone(), "close_page", json!({ "name": page })).unwrap_err().code
    };
    assert_eq!(
        [&caller, &other.caller_policy].map(|it| error_in(it, &run.page)),
        [ErrorCode::RunActive, ErrorCode::PageNotFound]
    );
    let on_same_page = begin_at(&mut harness, StartAt::Named(run.page.clone()), RunPolicy::default(), false);
    assert_eq!(on_same_page.err().unwrap().code, ErrorCode::RunActive);
    let listed = harness.command(run.caller_policy.clone(), "list_pages", json!({})).unwrap();
    assert_eq!(json!([listed["pages"].as_array().unwrap().len(), listed["pages"][0]["name"]]), json!([1, run.page]));

    harness.start_recording(STEPS_ONLY);
    let in_recorded_tab = begin_at(&mut harness, StartAt::Front { is_granted: true }, RunPolicy::default(), true);
    assert_eq!(in_recorded_tab.err().unwrap().code, ErrorCode::AlreadyRecording);
    let further = (2..=MAX_RUNS_AT_ONCE).map(|_| begin_at(&mut harness, StartAt::Blank, RunPolicy::default(), false));
    assert_eq!(further.filter_map(|begun| Some(begun.err()?.code)).collect::<Vec<_>>(), [ErrorCode::TooLarge]);
}

#[test]
fn stopping_one_run_leaves_the_other() {
    let mut harness = Harness::start();
    let runs = SECRETS.map(|secret| begin(&mut harness, policy(&[ORIGIN], secret)));
    let waits = runs
        .each_ref()
        .map(|run| harness.begin_command(run.caller_policy.clone(), "wait", json!({ "ms": 5000, "page": run.page })));
    harness.consent(Consent::StopRun { session_id: runs[0].id.clone() });
    conclude(&mut harness, &runs[1], false);
    let codes = waits.map(|call| harness.reply_to(call).err().map(|error| error.code));
    assert_eq!(codes, [Some(ErrorCode::Stopped), Some(ErrorCode::Stopped), None]);
}

#[test]
fn the_buffer_goes_on_beside_a_run_and_has_a_tab_again_once_the_run_gives_it_back() {
    let mut harness = Harness::start();
    harness.press_in_popup(PopupRequest::ChangeBuffer {
        change: BufferChange::Site { origin: ORIGIN.into(), is_on: true },
    });
    harness.advance(1000);
    let in_new_page = begin(&mut harness, policy(&[ORIGIN], SECRETS[0]));
    click_in(&mut harness, in_new_page.tab, "New page");
    click_and_wait(&mut harness, &format!("Before {}", SECRETS[0]));
    let in_front = begin_at(&mut harness, StartAt::Front { is_granted: true }, RunPolicy::default(), true).unwrap();
    harness.advance(100);
    click_and_wait(&mut harness, "During");
    assert_eq!(clicked_names(&conclude(&mut harness, &in_front, false)), ["During"]);
    click_and_wait(&mut harness, "After");
    assert_eq!(clicked_names(&conclude(&mut harness, &in_new_page, false)), ["New page"]);
    let saved = stop_and_read(&mut harness, WorkerRequest::RecordSave { task: "A bug".into() });
    assert_eq!(clicked_names(&saved), [&format!("Before {}", tabtrace_schema::REDACTED), "After"]);
    assert!(with_browser(|browser| browser.has_sensor_for_origins && !browser.has_sensor_everywhere));
}

#[test]
fn the_users_tab_is_loaded_again_once_if_the_run_that_blocked_it_has_just_ended() {
    let mut harness = Harness::start();
    let run = begin(&mut harness, policy(&[ORIGIN], SECRETS[0]));
    let tab = with_browser(|browser| browser.add_tab(""));
    conclude(&mut harness, &run, false);
    let urls = [BANK, "https://ads.test/"].map(|url| {
        fail_navigation(tab, url, "net::ERR_BLOCKED_BY_CLIENT");
        harness.advance(50);
        with_browser(|browser| browser.tabs[&tab].url.clone())
    });
    assert_eq!(urls, [BANK; 2]);
}

#[test]
fn runs_that_end_together_leave_the_browser_a_tab() {
    let mut harness = Harness::start();
    let runs = [SECRETS[0], SECRETS[1]].map(|secret| begin(&mut harness, policy(&[ORIGIN], secret)));
    drop(platform().close_tab(harness.tab));
    for run in &runs {
        conclude(&mut harness, run, true);
    }
    let staying = with_browser(|browser| Vec::from_iter(browser.tabs.keys().copied()));
    assert_eq!(staying.iter().filter(|&&tab| runs.iter().all(|run| run.tab != tab)).count(), 1);
}

#[test]
fn taking_a_shared_tab_back_takes_its_grant_from_a_run_too() {
    let mut harness = Harness::start();
    harness.consent(Consent::Share);
    let run = begin_at(&mut harness, StartAt::Blank, policy(&[ORIGIN], SECRETS[0]), true).unwrap();
    harness.advance(100);
    assert_eq!(request_document(&mut harness, run.tab, URL), "sent");
    let page = harness.popup().driving.pages.iter().find(|page| page.is_shared).unwrap().name.clone();
    harness.consent(Consent::TakeBack { page });
    assert_eq!(request_document(&mut harness, run.tab, URL), "held");
}

#[test]
fn a_kill_at_any_point_leaves_each_run_its_steps_and_its_limits() {
    with_a_kill_at_every_call(|calls| {
        let mut harness = Harness::start();
        let runs = [&[ORIGIN][..], &[ORIGIN, BANK]].map(|origins| begin(&mut harness, policy(origins, SECRETS[0])));
        with_browser(|browser| browser.calls_until_kill = Some(calls));
        for run in &runs {
            sensor_in(&mut harness, run.tab).click(&run.page);
        }
        harness.advance(1000);
        let was_killed = restart_if_killed(&mut harness);
        with_browser(|browser| browser.calls_until_kill = None);
        assert_eq!(harness.daemon.hellos.last().unwrap().runs.len(), if was_killed { 2 } else { 0 });
        assert_eq!(runs.each_ref().map(|run| request_document(&mut harness, run.tab, BANK)), ["held", "sent"]);
        for run in &runs {
            assert_eq!(clicked_names(&conclude(&mut harness, run, false)), [&run.page]);
        }
        was_killed
    });
}

#[test]
fn a_flush_does_not_wait_for_the_next_write_of_a_series() {
    let mut harness = Harness::start();
    let run = begin(&mut harness, policy(&[ORIGIN], SECRETS[0]));
    for name in ["One", "Two", "Three"] {
        sensor_in(&mut harness, run.tab).click(name);
        harness.advance(10);
        harness.call(WorkerRequest::FlushRecording { session_id: run.id.clone() }).unwrap();
        assert_eq!(clicked_names(&trace(&harness, &run.id)).last(), Some(&name));
    }
}

#[test]
fn the_sensor_stays_registered_between_the_runs_of_a_series_and_no_longer() {
    let mut harness = Harness::start();
    let run = begin(&mut harness, policy(&[ORIGIN], SECRETS[0]));
    conclude(&mut harness, &run, true);
    let is_registered = [100, 1000].map(|ms| {
        harness.advance(ms);
        with_browser(|browser| browser.is_sensor_registered())
    });
    assert_eq!(is_registered, [true, false]);
}

#[test]
fn a_series_of_runs_leaves_no_tab_and_no_state_behind() {
    let mut harness = Harness::start();
    with_browser(|browser| {
        browser.on_cdp(|call| {
            drop((call.method == "Target.closeTarget").then(|| platform().close_tab(call.tab)));
            None
        });
    });
    let mut previous = begin(&mut harness, policy(&[ORIGIN], SECRETS[0]));
    let mut sizes = Vec::new();
    for _ in 0..30 {
        let next = begin(&mut harness, policy(&[ORIGIN], SECRETS[0]));
        let pop_up = open_pop_up(&mut harness, next.tab);
        harness.load_page(pop_up, URL);
        conclude(&mut harness, &std::mem::replace(&mut previous, next), true);
        harness.advance(1000);
        sizes.push(with_browser(|browser| browser.storage[&StorageArea::Session].len()));
    }
    assert!(sizes[29] <= sizes[12] + 20, "{sizes:?}");
    conclude(&mut harness, &previous, true);
    harness.advance(5000);
    with_browser(|browser| {
        assert_eq!((browser.tabs.len(), browser.request_rules.len(), browser.outbox.len()), (1, 0, 0));
        assert!(!browser.is_sensor_registered() && !browser.storage[&StorageArea::Session].contains(SECRETS[0]));
    });
}
