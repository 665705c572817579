//! One command under way: its reach into the worker, the debugger and the sensors, and what cuts its waits short.

use std::{
    cell::{Cell, RefCell},
    pin::pin,
    rc::Rc,
};

use futures_util::future::{Either, select};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tabtrace_schema::{Error, ErrorCode, Result, drive::DEFAULT_TIMEOUT_MS};

use crate::{
    capture::NodeId,
    driver::{
        Access,
        answers::{Reply, Spotted},
    },
    recorder::{Recorder, TabId},
    snapshot::Handle,
};
use crate::{
    platform::{Pending, RawJson, failure, now, platform, sleep},
    worker::WorkerState,
    worker::debugger::{TabActivity, UNSEEN_FAILURE},
    worker::driver::page_access::{Documents, access_to, documents_of},
    worker::driver::permission,
    worker::driver::tasks::TaskHandle,
    worker::errors::{callers_are_stopped, run_has_ended},
    worker::recording::Recording,
};

const TARGET_WAIT_MS: i64 = 5000;
/// How often a condition is looked at that nothing announces.
const POLL_MS: i64 = 8;
const INJECT_AGAIN_MS: i64 = 300;
/// Left between a wait that has run out and the end of the command, to gather the evidence.
const GRACE_MS: i64 = 3000;
pub const TRY_AGAIN: &str = "Give the command again.";

pub struct Job {
    pub task: TaskHandle,
    pub tab: TabId,
    pub needs_grants: bool,
    /// A run gave it.
    pub is_runs: bool,
    needs_debugger: bool,
    /// The deed that the person has approved, and on which element.
    pub approved: RefCell<Option<(Handle, String)>>,
    pub step: RefCell<Option<String>>,
    /// The page has been given input, so a dialog or a closed tab from here on is an outcome and no obstacle.
    pub has_acted: Cell<bool>,
    /// The debugger turned input down, so the page has not had it.
    pub was_refused: Cell<bool>,
    /// It has no need of the page that is there.
    pub leaves_page: Cell<bool>,
    /// The main document's address and title, as its sensor last gave them, after the tab's count of navigations then.
    pub page: RefCell<Option<(u64, [String; 2])>>,
    main: RefCell<String>,
    /// The copy of an element that was taken ahead of need.
    pub spotted: RefCell<Option<(Handle, Spotted)>>,
    /// The document of the element that it acted on.
    pub acted_in: RefCell<Option<Rc<str>>>,
    timeout: Option<i64>,
    /// Waiting for the person does not count, and moves this on.
    began: Cell<i64>,
}

impl Job {
    pub fn new(task: TaskHandle, recording: &Recording, tab: TabId, timeout: Option<u64>) -> Self {
        let (step, has_acted, leaves_page, page, main, acted_in, spotted, approved) = Default::default();
        let needs_grants = recording.session.driving.needs_grants();
        let timeout = timeout.map(|ms| ms as i64);
        Self {
            task,
            tab,
            needs_grants,
            is_runs: recording.session.driving.run.is_some(),
            needs_debugger: true,
            approved,
            step,
            has_acted,
            was_refused: Cell::new(false),
            leaves_page,
            page,
            main,
            acted_in,
            spotted,
            timeout,
            began: now().into(),
        }
    }

    pub fn without_debugger(self) -> Self {
        Self { needs_debugger: false, ..self }
    }

    /// Whether the clipboard may hold what the caller must not get at.
    pub fn guards_clipboard(&self) -> bool {
        self.needs_grants || self.is_runs
    }

    pub async fn with<T>(&self, act: impl FnOnce(&mut WorkerState, TabId) -> T) -> Result<T> {
        let tab = self.tab;
        self.task.with_state(move |worker| act(worker, tab)).await
    }

    pub async fn with_recorder<T>(&self, act: impl FnOnce(&mut Recorder, TabId) -> T) -> Result<T> {
        let ended = || {
            Error::new(
                ErrorCode::Stopped,
                "The recording that this command had joined was stopped. Give the command again.",
            )
        };
        self.with(|worker, tab| worker.recording.session.recorder.as_mut().map(|recorder| act(recorder, tab)))
            .await?
            .ok_or_else(ended)
    }

    pub fn watch<T>(&self, look: impl FnOnce(&mut TabActivity) -> T) -> T {
        match self.task.cdp_events.is_listening(self.tab) {
            true => self.task.cdp_events.with_tab(self.tab, |listener| look(&mut listener.activity)),
            false => look(&mut TabActivity::default()),
        }
    }

    pub fn restart_clock(&self) {
        self.began.set(now());
    }

    pub fn patience_ms(&self) -> i64 {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT_MS as i64)
    }

    /// A run's short timeout is a glance for an element, and no reason to give up on a page that is busy.
    fn answer_wait_ms(&self) -> i64 {
        self.patience_ms().max(if self.is_runs { DEFAULT_TIMEOUT_MS as i64 } else { 0 })
    }

    pub fn is_late_for_page(&self) -> bool {
        now() - self.began.get() >= self.answer_wait_ms()
    }

    pub fn is_late(&self) -> bool {
        now() - self.began.get() >= self.patience_ms()
    }

    pub fn is_late_for_target(&self) -> bool {
        now() - self.began.get() >= self.timeout.unwrap_or(TARGET_WAIT_MS)
    }

    /// Fails once the person or the caller has ended the command. Every input comes directly after this.
    pub fn check_stop(&self) -> Result<()> {
        let cancelled = self.task.caller.cancellation.check();
        if self.is_runs && (self.task.is_stopped() || cancelled.is_err()) {
            return Err(run_has_ended());
        }
        if self.task.is_stopped() {
            return Err(callers_are_stopped());
        }
        match cancelled.and(self.task.page_lost.check()) {
            // A tab that closes may be what the command brought about.
            Err(error) if error.code == ErrorCode::PageNotFound => Ok(()),
            outcome => outcome,
        }
    }

    fn check(&self) -> Result<()> {
        self.check_stop()?;
        if self.watch(|watch| watch.asking > 0) {
            // The page may have raised the question by itself, so that it has no deadline of this caller's.
            if self.task.caller.answer_by.is_some_and(|deadline| now() > deadline + GRACE_MS) {
                let message = "The page is going to an origin that the person has not yet allowed. Ask them to click Tabtrace's \
                               notification or open its popup in the browser, and then give the command again.";
                return Err(Error::new(ErrorCode::NotGranted, message));
            }
            self.restart_clock();
        }
        if self.watch(|watch| watch.dialog.is_some()) {
            Err(Error::new(
                ErrorCode::DialogOpen,
                "The page shows a dialog, and does nothing until the `dialog` command answers it.",
            ))
        } else if !self.leaves_page.get() && self.watch(|watch| watch.has_crashed) {
            Err(Error::new(ErrorCode::NavigationFailed, "The page has crashed. Reload it, or go elsewhere."))
        } else if self.needs_debugger && !self.task.cdp_events.is_listening(self.tab) {
            Err(detached())
        } else if now() - self.began.get() > self.answer_wait_ms() + GRACE_MS {
            let message = format!(
                "The page did not answer within {} ms. It may be busy or still loading; try again, or close it if it hangs.",
                self.answer_wait_ms()
            );
            Err(Error::new(ErrorCode::Timeout, message))
        } else {
            Ok(())
        }
    }

    /// What `future` gives, unless a dialog, Stop, a lost debugger or the deadline comes first.
    pub async fn guarded<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        let interrupted = async {
            loop {
                sleep(3 * POLL_MS).await;
                if let Err(error) = self.check() {
                    return error;
                }
            }
        };
        match select(pin!(future), pin!(interrupted)).await {
            Either::Left((output, _)) => Ok(output),
            Either::Right((error, _)) => Err(error),
        }
    }

    /// Between two looks at a condition.
    pub async fn pause(&self) -> Result<()> {
        sleep(POLL_MS).await;
        self.check()
    }

    pub async fn cdp(&self, method: &str, params: Value) -> Result<RawJson> {
        self.check()?;
        let is_detached = |error: &Error| {
            ["Detached", "not attached", "Cannot access"].iter().any(|words| error.message.contains(words))
        };
        self.guarded(command(self.tab, None, method, params))
            .await?
            .map_err(|error| if is_detached(&error) { detached() } else { error })
    }

    /// Sends all at once, so that a dialog which the first one opens leaves no key or button held.
    pub async fn input(&self, method: &str, events: Vec<Value>) -> Result<()> {
        self.check()?;
        self.has_acted.set(true);
        let sent: Vec<_> = events.into_iter().map(|event| command(self.tab, None, method, event)).collect();
        let answers = self.guarded(futures_util::future::join_all(sent)).await?;
        let Some((place, Err(error))) = answers.into_iter().enumerate().find(|(_, answer)| answer.is_err()) else {
            return Ok(());
        };
        // Chrome says this of an event that was on its way, as when the event closes the tab.
        self.was_refused.set(place == 0 && !error.message.contains("Detached while"));
        Err(Error::new(ErrorCode::DebuggerUnavailable, format!("The browser did not take the input: {error}")))
    }

    /// Asks a document's sensor. An element or a document that has gone is a stale ref.
    pub async fn ask<T: DeserializeOwned>(&self, document: &str, query: Value) -> Result<T> {
        self.ask_for_reply(document, query).await.map(|(answer, _)| answer)
    }

    pub async fn ask_of<T: DeserializeOwned>(&self, handle: &Handle, kind: &str, mut more: Value) -> Result<T> {
        (more["kind"], more["node"]) = (kind.into(), handle.node.into());
        self.ask(&handle.document, more).await
    }

    /// For an answer with page content in it: by the time it is given, the recorder knows which fields are secret.
    pub async fn ask_and_catch_up<T: DeserializeOwned>(
        &self,
        document: &str,
        kind: &str,
        node: Option<NodeId>,
        mut more: Value,
    ) -> Result<T> {
        (more["kind"], more["node"]) = (kind.into(), node.into());
        let (answer, posted) = self.ask_for_reply(document, more).await?;
        let id: Rc<str> = document.into();
        while posted > 0
            && !self
                .with_recorder({
                    let id = id.clone();
                    move |recorder, _| recorder.has_heard(&id, posted)
                })
                .await?
        {
            self.pause().await?;
        }
        Ok(answer)
    }

    async fn ask_for_reply<T: DeserializeOwned>(&self, document: &str, query: Value) -> Result<(T, u64)> {
        self.check()?;
        let asked = platform().query_sensor(self.tab, document, &RawJson::from_value(&query));
        let text = self.guarded(asked).await?.ok().flatten().ok_or_else(stale)?;
        let reply: Reply<T> =
            serde_json::from_str(&text).map_err(|_| failure("The page's answer could not be read."))?;
        if *self.main.borrow() == document && reply.page.is_some() {
            self.page.replace(reply.page.map(|page| (self.watch(|watch| watch.navigations), page)));
        }
        match (reply.answer, reply.failure) {
            (Some(answer), _) => Ok((answer, reply.posted)),
            (None, Some(name)) if !reply.gone => Err(failure(format!("The page could not be read ({name:.40})."))),
            (None, _) => Err(stale()),
        }
    }

    /// Waits for the person to grant the origin.
    pub async fn ask_person(&self, origin: String) -> Result<()> {
        let outcome = permission::request_origin(&self.task, &origin).await;
        self.restart_clock();
        self.check_stop().and(outcome)
    }

    pub async fn require(&self, access: Access) -> Result<()> {
        match access {
            Access::Open => Ok(()),
            Access::Ask(origin) => self.ask_person(origin).await,
            Access::Refused(error, _) => Err(error),
        }
    }

    pub async fn require_url(&self, url: &str) -> Result<()> {
        let url = url.to_owned();
        self.require(self.with(move |worker, _| access_to(&worker.recording, &url)).await?).await
    }

    /// The page's documents as they are now, without waiting or asking. None while the main one has no sensor.
    pub async fn documents_now(&self) -> Result<(Access, String, Option<Documents>)> {
        let (access, url, documents) = self.with(|worker, tab| documents_of(&worker.recording, tab)).await?;
        self.main.replace(
            documents
                .as_ref()
                .and_then(|documents| documents.open.first())
                .map(|main| main.id.clone())
                .unwrap_or_default(),
        );
        Ok((access, url, documents))
    }

    async fn is_arriving(&self) -> Result<bool> {
        self.with(|worker, tab| {
            worker.recording.session.recorder.as_ref().is_some_and(|recorder| recorder.is_arriving(tab))
        })
        .await
    }

    /// Where the debugger came too late to see the request fail, the browser's own report has the code.
    pub async fn load_failure(&self) -> Result<Option<String>> {
        let (failure, navigations) = self.watch(|watch| (watch.failure.clone(), watch.navigations));
        if failure.as_deref().map_or(navigations > 0, |code| code != UNSEEN_FAILURE) {
            return Ok(failure);
        }
        Ok(self
            .with(|worker, tab| worker.driver.pages.state_of(&worker.recording, tab).failure.clone())
            .await?
            .or(failure))
    }

    /// The page's documents, once it may be read. A blank page has none.
    pub async fn documents(&self) -> Result<Documents> {
        let mut injected = now();
        loop {
            let is_leaving = self.watch(|watch| watch.is_leaving()) && !self.is_late_for_target();
            match self.documents_now().await? {
                _ if is_leaving => {}
                // A pop-up sets out before the debugger is there to see it.
                (_, url, _) if url == "about:blank" && !self.is_late_for_target() && self.is_arriving().await? => {}
                (access @ (Access::Ask(_) | Access::Refused(..)), ..) => self.require(access).await?,
                (_, _, Some(documents)) => return Ok(documents),
                (_, url, None) if url == "about:blank" => return Ok(Documents::default()),
                _ => {
                    if let Some(code) = self.load_failure().await? {
                        return Err(Error::new(
                            ErrorCode::NavigationFailed,
                            format!("The page failed to load ({code}). Reload it, or go elsewhere."),
                        ));
                    }
                    if now() - injected > INJECT_AGAIN_MS {
                        injected = now();
                        drop(platform().inject_sensor(self.tab));
                    }
                }
            }
            self.pause().await?;
        }
    }
}

pub fn stale() -> Error {
    Error::new(
        ErrorCode::StaleRef,
        "That element is not in the page, or no longer. Take a new snapshot, and use a ref from it.",
    )
}

fn detached() -> Error {
    Error::new(ErrorCode::DebuggerUnavailable, format!("The debugger was detached from the page. {TRY_AGAIN}"))
}

pub fn command(tab: TabId, session: Option<&str>, method: &str, params: Value) -> Pending<RawJson> {
    platform().send_cdp(tab, session, method, &RawJson::from_value(&params))
}

pub fn send(tab: TabId, session: Option<&str>, method: &str, params: Value) {
    drop(command(tab, session, method, params));
}
