//! A client's command to a page, a frame or a worker: checked, squared with the tab's other users, and passed on.

use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result, cdp::fault};

use super::{Asker, Hub, Standing, mirror::Mirror, session::Aim, text_of, value_of};
use crate::{
    cdp::{
        methods::{self, Kind},
        settings,
    },
    driver::Access,
    recorder::{Deed, TabId},
};
use crate::{
    platform::{RawJson, platform, sleep, spawn},
    worker::WorkerState,
    worker::driver::client_actions::ActionInFlight,
    worker::driver::tasks::TaskHandle,
    worker::driver::{DriverEvent, permission},
    worker::errors::invalid,
};

/// A command fails with these words when its frame or tab has gone.
const GONE: &[&str] = &["Detached while", "not attached", "No tab with", "Session with given id"];
/// By then the client has been told so, and takes the failure for what it is.
const GONE_WAIT_MS: i64 = 200;
const OBJECT_FIELDS: &[&str] = &["objectId", "promiseObjectId", "prototypeObjectId", "errorObjectId"];

pub struct Call {
    pub asker: Asker,
    pub tab: TabId,
    /// The debugger's session of a cross-process frame or a worker.
    pub child: Option<String>,
    pub method: String,
    pub params: RawJson,
}

impl Call {
    pub fn aim(&self) -> Aim {
        Aim::Page(self.tab, self.child.clone())
    }

    pub fn text(&self, path: &str) -> String {
        self.params.text(path)
    }

    fn set(&mut self, field: &str, value: Value) {
        self.params.set(field, RawJson::from_value(&value));
    }
}

/// What becomes of a command.
pub enum Course {
    Forward,
    /// It is done, with an empty result.
    Done,
}

impl TaskHandle {
    pub(super) async fn page_command(&self, mut call: Call) -> Result<()> {
        let Some(kind) = methods::kind_of(&call.method) else {
            self.hub(|hub| hub.answer_unknown(call.asker, &call.method));
            return Ok(());
        };
        if kind == Kind::Use {
            self.be_recorded().await?;
            self.renew_new_tab_guard().await?;
        }
        self.hub(|hub| hub.check(&mut call, kind))?;
        if call.method == "Page.navigate" {
            match self.hub(|hub| hub.reach.access(&call.text("url"))) {
                Access::Open => {
                    self.cdp_events.if_listening(call.tab, |listener| listener.activity.refusal = None);
                }
                Access::Refused(error, _) => {
                    self.refuse_navigation(&call, error);
                    return Ok(());
                }
                Access::Ask(origin) => {
                    // The client's other pages go on meanwhile.
                    let (tab, caller) = (call.tab, self.caller.clone());
                    let task = self
                        .with_state(|WorkerState { recording, driver }| {
                            driver.tasks.handle_for_page(driver.pages.state_of(recording, tab), caller)
                        })
                        .await?;
                    spawn(async move {
                        match permission::request_origin(&task, &origin).await {
                            Ok(()) => forward(&task, call).await,
                            Err(error) => task.refuse_navigation(&call, error),
                        }
                    });
                    return Ok(());
                }
            }
        }
        if call.method == "Page.startScreencast" {
            self.send(DriverEvent::ScreencastRequested(call.tab));
        }
        match self.hub(|hub| hub.share(&mut call))? {
            Course::Forward => forward(self, call).await,
            Course::Done => {
                self.hub(|hub| hub.answer(call.asker, Ok(json!({}))));
                self.cdp_events.clients.show_frames();
            }
        }
        Ok(())
    }

    /// It is a step that has failed, as for any caller.
    fn refuse_navigation(&self, call: &Call, error: Error) {
        deed_of(self, call)
            .into_iter()
            .for_each(|deed| ActionInFlight::begin(self, call.tab, deed).end(Some(error.clone())));
        self.hub(|hub| hub.answer(call.asker, Err(error)));
    }
}

/// Returns once the command is on its way, so that a client's commands reach the page in their order.
async fn forward(task: &TaskHandle, call: Call) {
    if task.caller.cancellation.check().is_err() || !task.hub(|hub| hub.sessions.contains_key(&call.asker.key)) {
        return task.hub(|hub| hub.answer_gone(call.asker));
    }
    let doing = deed_of(task, &call).map(|deed| ActionInFlight::begin(task, call.tab, deed));
    let answer = platform().send_cdp(call.tab, call.child.as_deref(), &call.method, &call.params);
    let task = task.clone();
    spawn(async move {
        let outcome = answer.await;
        let mut refusal = None;
        if call.method == "Page.navigate" {
            task.cdp_events.if_listening(call.tab, |listener| refusal = listener.activity.refusal.take());
        }
        if let Some(doing) = doing {
            let error = refusal.as_ref().or(outcome.as_ref().err()).cloned();
            doing.end(error.or_else(|| outcome.as_ref().ok().and_then(load_failure)));
        }
        match (outcome, refusal) {
            (_, Some(refusal)) => task.hub(|hub| hub.answer(call.asker, Err(refusal))),
            (Ok(result), _) => task.hub(|hub| hub.conclude(&call, &result)),
            (Err(error), _) if GONE.iter().any(|words| error.message.contains(words)) => {
                sleep(GONE_WAIT_MS).await;
                task.hub(|hub| hub.answer_gone(call.asker));
            }
            (Err(error), _) => task.hub(|hub| hub.fail(&call, &error)),
        }
    });
}

fn deed_of(task: &TaskHandle, call: &Call) -> Option<Deed> {
    let mut main_frame = String::new();
    task.cdp_events.if_listening(call.tab, |listener| main_frame.clone_from(&listener.activity.main_frame));
    let deed = Deed::of(&call.method, || text_of(&call.params), &main_frame)?;
    (call.child.is_none() || matches!(deed, Deed::Input | Deed::Script(_))).then_some(deed)
}

/// From the result of `Page.navigate`.
pub fn load_failure(result: &RawJson) -> Option<Error> {
    let why = result.read::<String>("errorText").filter(|_| !result.is_true("isDownload"))?;
    Some(Error::new(ErrorCode::NavigationFailed, format!("The page did not load ({why}).")))
}

impl Hub {
    pub(super) fn answer_unknown(&mut self, asker: Asker, method: &str) {
        let mut fault = fault(&Error::new(ErrorCode::NotPermitted, methods::refusal(method)));
        fault["code"] = json!(-32601);
        self.answer_with(asker, "error", &fault.to_string());
    }

    fn check(&self, call: &mut Call, kind: Kind) -> Result<()> {
        let Some(mirror) = self.mirrors.get(&call.tab) else { return Ok(()) };
        match mirror.require_child(call.child.as_deref(), &self.reach) {
            Err(error) if kind == Kind::Use => return Err(error),
            Err(_) if call.method == "Page.addScriptToEvaluateOnNewDocument" => call.set("source", "".into()),
            _ => {}
        }
        if kind == Kind::Use {
            self.check_contexts(mirror, call)?;
        }
        match call.method.as_str() {
            "Input.dispatchKeyEvent" | "Input.dispatchMouseEvent"
                if self.reach.is_persons_browser() && methods::pastes(&value_of(&call.params)) =>
            {
                Err(Error::new(
                    ErrorCode::NotPermitted,
                    "That can paste, and the person's clipboard is not open to callers. Type the text, or use Control and a click.",
                ))
            }
            "Page.addScriptToEvaluateOnNewDocument" if matches!(self.standing, Standing::Paused(_)) => {
                call.set("runImmediately", false.into());
                Ok(())
            }
            // The archive has the markup of every frame.
            "Page.captureSnapshot" => {
                mirror.children.iter().try_for_each(|child| mirror.require_child(Some(&child.session), &self.reach))
            }
            "Network.getResponseBody" | "Network.getRequestPostData" if !self.reach.is_unlimited() => {
                let unknown = || invalid("No resource with given identifier found");
                self.reach.require(mirror.requests.get(&call.text("requestId")).ok_or_else(unknown)?)
            }
            "Page.createIsolatedWorld" if !self.reach.is_unlimited() => {
                call.set("grantUniveralAccess", false.into());
                Ok(())
            }
            method if method.starts_with("DOMStorage.") && kind == Kind::Use => {
                self.reach.require(&call.text("storageId.securityOrigin").to_lowercase())?;
                self.reach.require(&call.text("storageId.storageKey").to_lowercase())
            }
            _ => Ok(()),
        }
    }

    fn check_contexts(&self, mirror: &Mirror, call: &Call) -> Result<()> {
        let child = call.child.as_deref();
        let unknown = || invalid("Cannot find context with specified id");
        for field in ["contextId", "executionContextId", "uniqueContextId"] {
            let named = call.params.get(field);
            if !named.is_missing() {
                let (id, unique_id) = (named.parse::<f64>().ok(), named.as_string());
                let context =
                    mirror.context(child, |it| Some(it.id as f64) == id || Some(&it.unique_id) == unique_id.as_ref());
                mirror.require_context(context.ok_or_else(unknown)?, &self.reach)?;
            }
        }
        for object in OBJECT_FIELDS.iter().map(|field| call.text(field)).filter(|object| !object.is_empty()) {
            // An object's id has its context's in the middle. The browser reads more forms of a number than this does.
            let id = object.split('.').nth(1).and_then(|id| id.parse::<i32>().ok());
            let id = id.ok_or_else(|| invalid("Invalid remote object id"))?;
            if let Some(context) = mirror.context(child, |context| context.id == i64::from(id)) {
                mirror.require_context(context, &self.reach)?;
            }
        }
        Ok(())
    }

    /// Notes what the session switches on, and keeps it from switching off what another user of the tab needs.
    fn share(&mut self, call: &mut Call) -> Result<Course> {
        let (key, aim) = (call.asker.key, call.aim());
        let (domain, name) = call.method.split_once('.').unwrap_or_default();
        match (domain, name) {
            ("Fetch", _) => return self.fetch_command(call),
            ("Page", "startScreencast" | "stopScreencast" | "screencastFrameAck") => self.cast_command(call)?,
            // A driven page always behaves as if it were in front.
            ("Emulation", "setFocusEmulationEnabled") => {}
            ("Runtime", "runIfWaitingForDebugger") => self.let_run(&aim, Some(key)),
            // Its events begin with the answer.
            ("Runtime", "enable") => return Ok(Course::Forward),
            (_, "enable") | ("DOM", "getDocument" | "getFlattenedDocument") => {
                self.change(key, |session| session.domains.insert(domain.into()));
                return Ok(Course::Forward);
            }
            (_, "disable") => {
                self.change(key, |session| session.domains.remove(domain));
                self.release_domain(&aim, domain);
            }
            ("Runtime", "addBinding") => {
                self.change(key, |session| session.bindings.insert(call.text("name")));
                return Ok(Course::Forward);
            }
            ("Runtime", "removeBinding") => {
                self.change(key, |session| session.bindings.remove(&call.text("name")));
                self.release_binding(&aim, &call.text("name"));
            }
            ("Page", "removeScriptToEvaluateOnNewDocument") => {
                let identifier = call.text("identifier");
                let own = self.change(key, |session| session.scripts.extract_if(.., |it| *it == identifier).count());
                return own.filter(|&own| own > 0).map(|_| Course::Forward).ok_or_else(|| invalid("Script not found"));
            }
            _ => return Ok(self.note_setting(call)),
        }
        Ok(Course::Done)
    }

    /// A client that asks for the browser's own value, as most do on arriving, leaves another's wish standing.
    fn note_setting(&mut self, call: &Call) -> Course {
        let Some(setting) = settings::setting_of(&call.method) else { return Course::Forward };
        let (params, aim) = (value_of(&call.params), call.aim());
        if settings::undo(setting).is_none_or(|(method, neutral)| method != call.method || neutral != params) {
            self.change(call.asker.key, |session| session.settings.insert(setting, params));
            return Course::Forward;
        }
        self.change(call.asker.key, |session| session.settings.remove(setting));
        if self.standing_value(&aim, setting).is_none() {
            return Course::Forward;
        }
        self.fall_back(&aim, setting);
        Course::Done
    }

    fn conclude(&mut self, call: &Call, result: &RawJson) {
        let key = call.asker.key;
        match call.method.as_str() {
            "Runtime.enable" if self.change(key, |session| session.domains.insert("Runtime".into())) == Some(true) => {
                let contexts = self.mirrors.get(&call.tab).into_iter().flat_map(|mirror| &mirror.contexts);
                for context in contexts.filter(|context| context.child == call.child && !context.is_extensions()) {
                    self.emit(key, "Runtime.executionContextCreated", &context.announcement);
                }
            }
            "Page.addScriptToEvaluateOnNewDocument" => {
                let identifier: String = result.read("identifier").unwrap_or_default();
                if self.change(key, |session| session.scripts.push(identifier.clone())).is_none() {
                    call.aim().send("Page.removeScriptToEvaluateOnNewDocument", json!({ "identifier": identifier }));
                }
            }
            // A shared tab has been to other sites.
            "Page.getNavigationHistory" if !self.reach.is_unlimited() => {
                let mut history = value_of(result);
                for entry in history["entries"].as_array_mut().into_iter().flatten() {
                    if self.reach.require(entry["url"].as_str().unwrap_or_default()).is_err() {
                        ["url", "userTypedURL", "title"].into_iter().for_each(|field| entry[field] = json!(""));
                    }
                }
                return self.answer(call.asker, Ok(history));
            }
            _ => {}
        }
        self.answer_with(call.asker, "result", &text_of(result));
    }

    /// The browser gives the protocol's own error as JSON in its message.
    fn fail(&mut self, call: &Call, error: &Error) {
        // The request is nobody's any more, and would wait for ever.
        if ["Fetch.continue", "Fetch.fulfill", "Fetch.fail"].iter().any(|start| call.method.starts_with(start)) {
            let failure = json!({ "requestId": call.text("requestId"), "errorReason": "Failed" });
            call.aim().send("Fetch.failRequest", failure);
        }
        match serde_json::from_str::<Value>(&error.message) {
            // It can be set once in a session, and an earlier client has done so.
            _ if call.method == "Page.setFontFamilies" => self.answer(call.asker, Ok(json!({}))),
            Ok(fault) if fault["message"].is_string() => self.answer_with(call.asker, "error", &error.message),
            _ => self.answer(call.asker, Err(error.clone())),
        }
    }
}
