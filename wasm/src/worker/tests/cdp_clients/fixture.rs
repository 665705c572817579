//! A page with a client attached to it, and ways to play the client's part and Chrome's.

use serde_json::{Value, json};
use tabtrace_schema::{
    Error,
    cdp::{ClientId, Command, FromClient, ToClient},
    drive::{RunPolicy, StartAt},
    popup::{Consent, Grant},
    wire::{ToWorker, WorkerRequest},
};

use crate::{
    platform::fake::{emit_cdp, reply_after, with_browser},
    recorder::TabId,
    worker::tests::harness::{Harness, ORIGIN, STEPS_ONLY, cdp_calls},
};

/// An origin without a grant.
pub const BANK: &str = "https://bank.test";
pub const PAGE_URL: &str = "https://shop.test/cart";
/// Long enough for the worker to finish what a message has set off.
const SETTLE_MS: i64 = 50;

/// The user's own browser, in which [`ORIGIN`] is granted and a caller has opened a page at [`PAGE_URL`]. The user's own tab
/// is at the same origin.
pub struct Fixture {
    pub harness: Harness,
    pub tab: TabId,
    needs_grants: bool,
    last_id: i64,
}

#[derive(Clone)]
pub struct TestSession {
    pub client: ClientId,
    /// `None` for the session with the browser.
    pub id: Option<String>,
}

impl TestSession {
    pub fn browser(&self) -> Self {
        Self { client: self.client, id: None }
    }
}

impl Fixture {
    /// Returns the session of a client that is attached to the page.
    pub fn start() -> (Self, TestSession) {
        Self::start_in(true)
    }

    /// The same in a browser that Tabtrace launched, where every site is accessible.
    pub fn start_launched() -> (Self, TestSession) {
        Self::start_in(false)
    }

    fn start_in(needs_grants: bool) -> (Self, TestSession) {
        let mut harness = Harness::start();
        harness.consent(Consent::Answer { origin: ORIGIN.into(), grant: Grant::Always, run: None });
        harness.command(harness.caller_policy(needs_grants), "open_page", json!({ "name": "work" })).unwrap();
        let tab = with_browser(|browser| *browser.tabs.keys().last().unwrap());
        let mut fixture = Self { harness, tab, needs_grants, last_id: 0 };
        fixture.load(PAGE_URL);
        let session = fixture.connect_to_page();
        (fixture, session)
    }

    pub fn connect(&mut self) -> Result<TestSession, Error> {
        self.last_id += 1;
        let client = self.last_id as ClientId;
        self.harness.call(WorkerRequest::AdmitClient {
            client,
            caller_policy: self.harness.caller_policy(self.needs_grants),
        })?;
        Ok(TestSession { client, id: None })
    }

    pub fn connect_to_page(&mut self) -> TestSession {
        let browser = self.connect().unwrap();
        self.attach(&browser, &self.main_frame()).unwrap()
    }

    pub fn attach(&mut self, session: &TestSession, target_id: &str) -> Result<TestSession, String> {
        let result = self.call(session, "Target.attachToTarget", json!({ "targetId": target_id, "flatten": true }))?;
        Ok(TestSession { client: session.client, id: result["sessionId"].as_str().map(String::from) })
    }

    pub fn post(&mut self, session: &TestSession, message: FromClient) {
        self.harness.daemon.send(ToWorker::Client { client: session.client, message });
    }

    pub fn leave(&mut self, session: &TestSession) {
        self.post(session, FromClient::Gone);
        self.settle();
    }

    pub fn settle(&mut self) {
        self.harness.advance(SETTLE_MS);
    }

    /// Returns the command's id. The worker has not run yet when this returns.
    pub fn send(&mut self, session: &TestSession, method: &str, params: Value) -> i64 {
        self.last_id += 1;
        let (id, method, params) = (self.last_id, method.into(), params.to_string());
        self.post(session, FromClient::Command(Command { id, session: session.id.clone(), method, params }));
        id
    }

    /// Returns the result, or the error's message. The message of Tabtrace's own errors begins with their code.
    #[track_caller]
    pub fn reply_to(&mut self, id: i64) -> Result<Value, String> {
        let find = |harness: &mut Harness| messages(harness).map(|(_, message)| message).find(|it| it["id"] == id);
        let mut reply = self.harness.wait_for("a reply to the client", find);
        self.settle();
        match reply["error"]["message"].as_str() {
            Some(message) => Err(message.into()),
            None => Ok(reply["result"].take()),
        }
    }

    #[track_caller]
    pub fn call(&mut self, session: &TestSession, method: &str, params: Value) -> Result<Value, String> {
        let id = self.send(session, method, params);
        self.reply_to(id)
    }

    #[track_caller]
    pub fn enable(&mut self, session: &TestSession, domain: &str) {
        self.call(session, &format!("{domain}.enable"), json!({})).unwrap();
    }

    /// Asserts that the command fails with a message that begins with `error`, and does not reach Chrome.
    #[track_caller]
    pub fn assert_refused(&mut self, session: &TestSession, method: &str, params: Value, error: &str) {
        let sent_before = cdp_calls(method).len();
        let outcome = self.call(session, method, params.clone());
        assert!(outcome.as_ref().is_err_and(|message| message.starts_with(error)), "{method} {params}: {outcome:?}");
        assert_eq!(cdp_calls(method).len(), sent_before, "{method} {params}");
    }

    /// The parameters of the events with this method that the session has been sent.
    pub fn events(&self, session: &TestSession, method: &str) -> Vec<Value> {
        let is_wanted = |(client, message): &(ClientId, Value)| {
            *client == session.client && message["method"] == method && message["sessionId"] == json!(session.id)
        };
        messages(&self.harness).filter(is_wanted).map(|(_, mut message)| message["params"].take()).collect()
    }

    /// The value at a JSON pointer in each of those events.
    pub fn event_fields(&self, session: &TestSession, method: &str, pointer: &str) -> Vec<Value> {
        self.events(session, method).iter().map(|params| params.pointer(pointer).unwrap().clone()).collect()
    }

    /// True if any message to any client has contained `text`.
    pub fn has_sent(&self, text: &str) -> bool {
        messages(&self.harness).any(|(_, message)| message.to_string().contains(text))
    }

    pub fn target_ids(&mut self, session: &TestSession) -> Vec<String> {
        let result = self.call(&session.browser(), "Target.getTargets", json!({})).unwrap();
        result["targetInfos"].as_array().unwrap().iter().map(|it| it["targetId"].as_str().unwrap().into()).collect()
    }

    pub fn answer(&mut self, origin: &str, grant: Grant) {
        self.harness.consent(Consent::Answer { origin: origin.into(), grant, run: None });
        self.settle();
    }

    pub fn revoke(&mut self, origin: &str) {
        self.harness.consent(Consent::Revoke { origin: Some(origin.into()) });
    }

    /// Changes the policy, and tells the worker as the daemon does before the client's next command.
    pub fn block(&mut self, session: &TestSession, host: &str) {
        self.harness.daemon.url_policy.blocked = serde_json::from_value(json!([host])).unwrap();
        self.post(session, FromClient::Terms(self.harness.caller_policy(self.needs_grants)));
        self.settle();
    }

    pub fn begin_run(&mut self, start: StartAt) {
        let request = WorkerRequest::RunBegin {
            task: "Test".into(),
            extras: STEPS_ONLY,
            caller_policy: self.harness.caller_policy(self.needs_grants),
            run_policy: RunPolicy::default(),
            start,
            is_from_extension: false,
            is_in_series: false,
        };
        self.harness.call(request).unwrap();
        self.settle();
    }

    /// Also the id of the page's target.
    pub fn main_frame(&self) -> String {
        format!("frame-{}", self.tab)
    }

    /// Has Chrome send an event from the page.
    pub fn emit(&mut self, method: &str, params: Value) {
        self.emit_from(None, method, params);
    }

    pub fn emit_from(&mut self, child: Option<&str>, method: &str, params: Value) {
        emit_cdp(self.tab, child, method, params);
        self.settle();
    }

    pub fn load(&mut self, url: &str) {
        self.harness.load_page(self.tab, url);
        self.emit("Page.frameNavigated", json!({ "frame": { "id": self.main_frame(), "url": url } }));
    }

    /// Adds a cross-process frame, which is paused. `name` is both its target id and the id of the debugger's session.
    pub fn add_frame(&mut self, parent: Option<&str>, name: &str, url: &str) {
        let info = json!({ "targetId": name, "type": "iframe", "url": url });
        let params = json!({ "sessionId": name, "targetInfo": info, "waitingForDebugger": true });
        self.emit_from(parent, "Target.attachedToTarget", params);
    }

    /// Adds a script context to the page's process. Its unique id is `unique-{id}`. An empty origin makes an isolated world.
    pub fn add_context(&mut self, id: i64, frame: &str, origin: &str) {
        let aux_data = json!({ "frameId": frame, "isDefault": origin.starts_with("http") });
        let context = json!({ "id": id, "uniqueId": format!("unique-{id}"), "origin": origin, "auxData": aux_data });
        self.emit("Runtime.executionContextCreated", json!({ "context": context }));
    }

    /// Has Chrome pause a request of the main frame, whose id is its URL. `fields` are added to the event.
    pub fn pause_request(&mut self, url: &str, resource_type: &str, fields: Value) {
        let request = json!({ "url": url, "method": "GET", "headers": {} });
        let mut params = json!({ "requestId": url, "frameId": self.main_frame(), "resourceType": resource_type, "request": request });
        params.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.emit("Fetch.requestPaused", params);
    }
}

fn messages(harness: &Harness) -> impl Iterator<Item = (ClientId, Value)> {
    harness.daemon.client_messages.iter().filter_map(|(client, message)| match message {
        ToClient::Message(text) => Some((*client, serde_json::from_str(text).unwrap())),
        _ => None,
    })
}

/// Has Chrome answer this method with `result`, after `delay_ms`.
pub fn stub_result(method: &'static str, delay_ms: i64, result: Value) {
    with_browser(|browser| {
        browser.on_cdp(move |call| (call.method == method).then(|| reply_after(delay_ms, Ok(result.clone()))));
    });
}

/// One parameter of each request with this method that has reached Chrome.
pub fn sent(method: &str, field: &str) -> Vec<Value> {
    cdp_calls(method).into_iter().map(|mut call| call.params[field].take()).collect()
}
