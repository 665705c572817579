//! A worker that drives one [`FakePage`], which starts with a Save button.
//!
//! The fake browser replies to input a millisecond after it is sent. A test can therefore wait for the input, and then
//! play the page's reaction before the command goes on:
//!
//! ```ignore
//! let mut test = Fixture::start();
//! let call = test.click_until_pressed("#save");
//! test.start_request("save");
//! assert!(test.is_running_after(call, 1000));
//! ```

use std::{
    cell::{RefCell, RefMut},
    rc::Rc,
    thread,
};

use serde_json::{Value, json};
use tabtrace_schema::{
    Result,
    drive::{CallerPolicy, RunPolicy, StartAt},
    wire::{ToWorker, WorkerRequest},
};

use super::fake_page::FakePage;
use crate::{
    platform::{
        BrowserEvent, PlatformEvent,
        fake::{emit, emit_cdp, reply_after, with_browser},
        now,
    },
    recorder::TabId,
    worker::tests::harness::{Harness, ORIGIN, STEPS_ONLY, URL},
};

/// The input events of one click, including the move onto the element.
pub const CLICK: [&str; 3] = ["mouseMoved", "mousePressed", "mouseReleased"];

pub struct Fixture {
    pub harness: Harness,
    pub tab: TabId,
    pub caller_policy: CallerPolicy,
    page: Rc<RefCell<FakePage>>,
}

impl Fixture {
    /// The commands come from an ordinary caller, in a browser that Tabtrace launched.
    pub fn start() -> Self {
        let mut harness = Harness::start();
        let caller_policy = harness.caller_policy(false);
        harness.command(caller_policy.clone(), "open_page", json!({ "name": "work" })).unwrap();
        harness.command(caller_policy.clone(), "switch_page", json!({ "name": "work" })).unwrap();
        Self::load(harness, caller_policy)
    }

    /// The commands come from a run that may use [`ORIGIN`].
    pub fn start_run() -> Self {
        let mut harness = Harness::start();
        let begun = harness.call(WorkerRequest::RunBegin {
            task: "Test".into(),
            extras: STEPS_ONLY,
            caller_policy: harness.caller_policy(false),
            run_policy: RunPolicy { origins: [ORIGIN.into()].into(), ..RunPolicy::default() },
            start: StartAt::Blank,
            is_from_extension: false,
            is_in_series: false,
        });
        let caller_policy = CallerPolicy {
            run: begun.unwrap()["session_id"].as_str().map(String::from),
            ..harness.caller_policy(false)
        };
        Self::load(harness, caller_policy)
    }

    fn load(mut harness: Harness, caller_policy: CallerPolicy) -> Self {
        let page = Rc::new(RefCell::new(FakePage::default()));
        page.borrow_mut().add("button", "#save", "Save");
        let (queried, typed_into) = (page.clone(), page.clone());
        let tab = with_browser(|browser| {
            browser.on_sensor_query(move |call| {
                let mut page = queried.borrow_mut();
                Some(reply_after(page.delay_ms(&call.query), Ok(page.answer(&call.query))))
            });
            browser.on_cdp(move |call| {
                typed_into.borrow_mut().insert_text(call.params["text"].as_str().unwrap_or_default());
                None
            });
            *browser.tabs.keys().last().unwrap()
        });
        harness.load_page(tab, URL);
        harness.advance(100);
        Self { harness, tab, caller_policy, page }
    }

    pub fn page(&self) -> RefMut<'_, FakePage> {
        self.page.borrow_mut()
    }

    pub fn begin(&mut self, name: &str, arguments: Value) -> u64 {
        self.harness.begin_command(self.caller_policy.clone(), name, arguments)
    }

    pub fn begin_click(&mut self, selector: &str) -> u64 {
        self.begin("click", json!({ "selector": selector }))
    }

    /// Returns once the click's events have been sent, and before Chrome replies to them.
    #[track_caller]
    pub fn click_until_pressed(&mut self, selector: &str) -> u64 {
        let call = self.begin_click(selector);
        self.wait_for_inputs("mousePressed", count_inputs("mousePressed") + 1);
        call
    }

    #[track_caller]
    pub fn wait_for_inputs(&mut self, event_type: &str, count: usize) {
        self.harness.wait_until(event_type, |_| count_inputs(event_type) >= count);
    }

    #[track_caller]
    pub fn reply(&mut self, call: u64) -> Result<Value> {
        self.harness.reply_to(call)
    }

    /// Also returns how many milliseconds the reply took from now.
    #[track_caller]
    pub fn timed_reply(&mut self, call: u64) -> (Result<Value>, i64) {
        let started_at = now();
        (self.reply(call), now() - started_at)
    }

    #[track_caller]
    pub fn run(&mut self, name: &str, arguments: Value) -> Result<Value> {
        let call = self.begin(name, arguments);
        self.reply(call)
    }

    pub fn is_running_after(&mut self, call: u64, ms: i64) -> bool {
        self.harness.advance(ms);
        !self.harness.daemon.replies.contains_key(&call)
    }

    /// Cancels the call as the daemon does when its caller disconnects.
    pub fn cancel(&mut self, call: u64) {
        self.harness.daemon.send(ToWorker::Cancel { id: call });
    }

    pub fn emit(&self, method: &str, params: Value) {
        emit_cdp(self.tab, None, method, params);
    }

    pub fn main_frame(&self) -> String {
        format!("frame-{}", self.tab)
    }

    pub fn start_request(&self, id: &str) {
        self.start_request_of_type(id, "Fetch");
    }

    pub fn start_request_of_type(&self, id: &str, resource_type: &str) {
        let params = json!({ "requestId": id, "type": resource_type, "frameId": self.main_frame() });
        self.emit("Network.requestWillBeSent", params);
    }

    pub fn finish_request(&self, id: &str) {
        self.emit("Network.loadingFinished", json!({ "requestId": id }));
    }

    /// Has the page open a tab, which is still waiting for its first page.
    pub fn open_pop_up(&self) -> TabId {
        self.emit("Page.windowOpen", json!({}));
        let tab = with_browser(|browser| browser.add_tab(""));
        emit(PlatformEvent::Browser(BrowserEvent::TabOpened { tab, opener: Some(self.tab), ts: now() }));
        emit(PlatformEvent::Browser(BrowserEvent::PageOpenedTab { tab, opener: self.tab, ts: now() }));
        tab
    }

    pub fn open_dialog(&self, message: &str) {
        self.emit("Page.javascriptDialogOpening", json!({ "type": "confirm", "message": message, "url": URL }));
    }

    pub fn detach_debugger(&self) {
        with_browser(|browser| browser.remove_debugger(self.tab));
        emit(PlatformEvent::DebuggerDetached { tab: self.tab, by_user: false });
    }
}

/// The type of each input event that has reached a tab. A request without a type is listed by its method.
pub fn inputs() -> Vec<String> {
    with_browser(|browser| {
        let calls = browser.cdp_calls.iter().filter(|call| call.method.starts_with("Input."));
        calls.map(|call| call.params["type"].as_str().unwrap_or(&call.method).to_owned()).collect()
    })
}

pub fn count_inputs(event_type: &str) -> usize {
    inputs().iter().filter(|input| *input == event_type).count()
}

/// Where the mouse button has been pressed.
pub fn pressed_points() -> Vec<[f64; 2]> {
    with_browser(|browser| {
        let presses = browser.cdp_calls.iter().filter(|call| call.params["type"] == "mousePressed");
        presses.map(|call| ["x", "y"].map(|axis| call.params[axis].as_f64().unwrap())).collect()
    })
}

pub fn queries() -> Vec<Value> {
    with_browser(|browser| browser.sensor_calls.iter().map(|call| call.query.clone()).collect())
}

/// Runs `check` once for each case. Each run has a thread, and so a fake browser, of its own.
pub fn for_each_case<T: Send>(cases: impl IntoIterator<Item = T>, check: impl Fn(T) + Sync) {
    for (index, case) in cases.into_iter().enumerate() {
        let passed = thread::scope(|scope| scope.spawn(|| check(case)).join().is_ok());
        assert!(passed, "the case at index {index} failed");
    }
}
