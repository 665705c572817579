//! Carrying out callers' commands. Each is a task beside the worker's loop, so a slow page holds up nothing else.

mod act;
mod aim;
mod annotate;
mod choose;
mod clients;
mod consent;
mod course;
mod deeds;
mod describe;
mod entry;
mod files;
mod gate;
mod held_requests;
mod job;
mod last_look;
mod new_tabs;
pub mod notification;
mod observe;
mod open;
mod pages;
mod photo;
mod questions;
mod read;
mod recognize;
mod remote;
mod run;
mod settle;
mod storage;
mod travel;
mod watch;

use std::{
    cell::Cell,
    collections::{HashMap, VecDeque},
    rc::Rc,
};

use futures_util::FutureExt;
use futures_util::lock::Mutex;
use serde_json::{Value, json};
use tabtrace_schema::{
    AUTOMATIC_TASK, EndReason, Error, ErrorCode, Result,
    drive::{Action, Probed, Terms},
    payload::{PauseReason, SessionStart},
    wire::Extras,
};
use wasm_bindgen_futures::spawn_local;

pub use self::{
    clients::Clients,
    new_tabs::BLOCKED,
    questions::open_question_on_click,
    run::{run_has_ended, run_is_active},
    watch::Watch,
};
use self::{
    job::Job,
    new_tabs::NewTabGuard,
    questions::Questions,
    remote::{Caller, Remote},
};
use super::{Worker, sync::browser_name};
use crate::{
    chrome::now,
    driver::Cancellation,
    recorder::{Session, TabId, TabInfo},
    snapshot::{Line, Refs},
};

const PROBE_WAIT_MS: u64 = 2000;
const ACTIVITY_STEP_MS: u64 = 1000;

/// What need not outlive the worker. The rest is `Driving`, in its memory.
#[derive(Default)]
pub struct Driver {
    /// Rises when the person presses Stop, which ends every command that began before.
    stops: Rc<Cell<u32>>,
    /// Each command that is under way holds one.
    under_way: Rc<()>,
    /// And each that is on a page one of these, until it has asked for its answer to be sent.
    on_pages: Rc<()>,
    questions: Questions,
    new_tabs: NewTabGuard,
    pages: HashMap<TabId, PageMemory>,
    untold: deeds::Untold,
    last_look: Option<last_look::LastLook>,
    /// The tabs as the browser last listed them.
    listed: Vec<TabInfo>,
    /// The latest, each with its time, its id and its address, and the tab that it seems to come from.
    pub downloads: VecDeque<(i64, i64, String, Option<TabId>)>,
}

struct PageMemory {
    /// Commands that act on one page take turns.
    turn: Rc<Mutex<()>>,
    /// The caller of the command whose turn it is.
    acting: Option<Caller>,
    /// Shared with the commands and questions that are about the page now.
    loss: Cancellation,
    refs: Refs,
    /// The last snapshot, and the selector that it was of.
    baseline: Option<(Option<String>, Vec<Line>)>,
    /// The tabs that it has opened.
    children: Vec<TabId>,
    /// The code of its failure to load. In a new tab that can come before the debugger is there to see it.
    failure: Option<String>,
}

impl Driver {
    pub fn is_acting(&self) -> bool {
        Rc::strong_count(&self.on_pages) > 1 || self.untold.is_fresh()
    }

    pub fn reloading_tabs(&self) -> impl Iterator<Item = TabId> {
        self.new_tabs.reloading.iter().copied()
    }

    pub fn has_question(&self) -> bool {
        self.questions.first().is_some()
    }
}

impl Worker {
    pub(super) async fn drive(&mut self, call: u64, terms: Terms, action: Action, answer_within_ms: Option<u32>) {
        let Some(cancellation) = self.host.link().and_then(|link| link.cancellation_of(call)) else { return };
        let caller =
            Caller { call: Some(call), cancellation, answer_by: answer_within_ms.map(|ms| now() + i64::from(ms)) };
        match self.prepare(terms, &action, caller.clone()).await {
            Ok(Some(job)) => {
                let token = self.driver.on_pages.clone();
                spawn_local(job.run(call, action).map(|()| drop(token)));
            }
            Ok(None) => spawn_local(self.remote().with_caller(caller).run(call, action)),
            Err(error) => self.reply(call, Err(error)),
        }
    }

    pub(super) fn probe(&mut self, call: u64, page: Option<String>, selectors: Vec<String>) {
        let tab = match page {
            Some(name) => self.memory.driving.named(&name).map(|page| page.tab),
            None => self.memory.recorder.as_ref().and_then(|recorder| recorder.current_tab()),
        };
        let Some(tab) = tab else {
            let seen: Probed = self.last_look(&selectors).unwrap_or_default();
            return self.reply(call, Ok(json!(seen)));
        };
        let job = Job::new(self, tab, Some(PROBE_WAIT_MS), Caller::default()).without_debugger();
        spawn_local(async move { job.remote.answer(call, job.probe(&selectors).await.map(|probed| json!(probed))) });
    }

    async fn prepare(&mut self, terms: Terms, action: &Action, caller: Caller) -> Result<Option<Job>> {
        let run = self.memory.driving.run.as_ref().and(self.memory.session_id());
        if terms.run.as_deref() != run {
            return Err(if terms.run.is_some() { run_has_ended() } else { run_is_active() });
        }
        if self.settings.are_callers_stopped && !matches!(action, Action::Release { .. }) {
            return Err(stopped());
        }
        let privacy_is_due = self.memory.recorder.is_none();
        (self.memory.driving.terms, self.memory.driving.last_command) = (Some(terms), now());
        if privacy_is_due && action.on().is_none() {
            self.fetch_privacy().await?;
        }
        let tab = match (action, action.on()) {
            (Action::OpenPage(open), _) => {
                self.join_recording().await?;
                self.open_page(open).await?
            }
            (Action::ClosePage(close), _) => {
                let tab = self.page_named(&close.name).await?;
                self.join_recording().await?;
                tab
            }
            (Action::SwitchPage(_) | Action::SwitchLatest(_), _) => {
                let tab = self.switch_page(action).await?;
                self.join_recording().await?;
                tab
            }
            (_, Some(on)) => {
                let tab = self.find_page(on.page.as_deref()).await?;
                let may_open = matches!(action, Action::Navigate(_));
                if tab.is_none() && !may_open {
                    return Err(self.no_page(on.page.as_deref()));
                }
                self.join_recording().await?;
                match tab {
                    Some(tab) => tab,
                    None => self.new_page(on.page.clone()).await?,
                }
            }
            (_, None) => return self.list_pages().await.map(|_| None),
        };
        self.memory.driving.page_mut(tab).into_iter().for_each(|page| (page.is_active, page.was_driven) = (true, true));
        self.tend_driver();
        self.tend_debugger();
        let timeout = action.on().and_then(|on| on.timeout);
        self.page_memory(tab);
        Ok(Some(Job::new(self, tab, timeout, caller)))
    }

    /// Why the running recording can take no step now.
    fn recording_obstacle(&self) -> Option<Error> {
        let recorder = self.memory.recorder.as_ref().filter(|recorder| recorder.session_id().is_some())?;
        if recorder.is_stopping() {
            return Some(Error::new(ErrorCode::Paused, "The recording is just being stopped. Give the command again."));
        }
        let why = if recorder.pause_reason()? == PauseReason::ScreenLocked {
            "the screen is locked"
        } else {
            "it was told to"
        };
        let message =
            format!("The recording has paused because {why}, and every command is a step of it. Resume or stop it.");
        Some(Error::new(ErrorCode::Paused, message))
    }

    /// With no recording to join, one is begun that takes in only the driven tabs.
    async fn join_recording(&mut self) -> Result<()> {
        if self.memory.session_id().is_some() {
            return self.recording_obstacle().map_or(Ok(()), Err);
        }
        let start = SessionStart {
            task: AUTOMATIC_TASK.into(),
            browser: browser_name(),
            recorder: env!("CARGO_PKG_VERSION").into(),
        };
        let extras = Extras { network: true, response_bodies: false, video: false };
        self.begin(Some(Session { id: super::memory::random_id(12)?, start, extras, is_automatic: true }), true).await
    }

    /// Keeps the recorder informed of the driven tabs, and ends the driving once commands have stopped coming.
    pub(super) fn tend_driver(&mut self) {
        self.driver.questions.drop_withdrawn();
        self.expire_grants();
        self.tend_new_tab_guard();
        let Some(recorder) = &mut self.memory.recorder else { return };
        let Some(terms) = &self.memory.driving.terms else { return };
        recorder.wants_bodies = terms.response_bodies;
        let grants = Some(&self.settings.grants)
            .filter(|grants| recorder.is_scoped() && terms.needs_grants && !grants.all_sites);
        // One that is stopping keeps what it had, for the steps that are still open.
        if !recorder.is_stopping() {
            recorder.reach = grants.map(|grants| grants.origins.union(&self.memory.driving.once).cloned().collect());
        }
        for page in self.memory.driving.active() {
            if recorder.drive_tab(page.tab, terms.actor, now()) {
                drop(super::sensors::inject(page.tab));
            }
        }
        let is_idle = Rc::strong_count(&self.driver.under_way) == 1 && self.memory.driving.is_idle(now());
        if is_idle && !self.memory.driving.active().any(|page| self.memory.videos.has_tab(page.tab)) {
            self.end_driving(EndReason::Idle);
        }
    }

    /// Grants for once lapse whether or not anything is recorded or filmed, and also under a client that stays connected.
    pub(super) fn expire_grants(&mut self) {
        if self.memory.driving.expire_grants(now()) {
            self.tend_clients();
        }
        let is_at_work = Rc::strong_count(&self.driver.on_pages) > 1 || self.debugger.clients().take_activity();
        let driving = &mut self.memory.driving;
        // Each change is a write to session storage.
        if is_at_work && now().abs_diff(driving.last_command) > ACTIVITY_STEP_MS {
            driving.last_command = now();
        }
    }

    /// Ends the commands that are at work in the page, and withdraws its questions. Later commands are not affected.
    fn interrupt_page(&mut self, tab: TabId, reason: Error) {
        if let Some(page) = self.driver.pages.get_mut(&tab) {
            std::mem::take(&mut page.loss).cancel(reason);
        }
    }

    /// The pages stay, and are taken up again by the next command.
    pub(super) fn end_driving(&mut self, reason: EndReason) {
        let released = || Error::new(ErrorCode::Stopped, "The browser was let go of. Connect again.");
        self.debugger.clients().dismiss(&if self.settings.are_callers_stopped { stopped() } else { released() });
        let driving = &mut self.memory.driving;
        driving.pages.iter_mut().for_each(|page| page.is_active = false);
        driving.once.clear();
        let filming: Vec<_> =
            self.memory.videos.all().filter(|video| video.page.is_some()).map(|video| video.id.clone()).collect();
        filming.iter().for_each(|id| self.memory.videos.begin_stop(id, now()));
        if let Some(recorder) =
            self.memory.recorder.as_mut().filter(|recorder| recorder.is_automatic() && !recorder.is_stopping())
        {
            recorder.begin_stop(now());
            self.stop_reason = reason;
        }
    }

    pub(super) fn note_load(&mut self, tab: TabId, failure: Option<&str>) {
        if self.memory.driving.page(tab).is_some() && failure != Some("net::ERR_ABORTED") {
            self.page_memory(tab).failure = failure.map(String::from);
        }
    }

    fn remote(&self) -> Remote {
        Remote::new(self)
    }

    /// For a task whose question is to go when the page does.
    fn remote_for(&mut self, tab: TabId, caller: Caller) -> Remote {
        self.page_memory(tab);
        Remote::for_page(self, tab, caller)
    }

    fn page_memory(&mut self, tab: TabId) -> &mut PageMemory {
        let last_ref = self.memory.driving.page(tab).map_or(0, |page| page.last_ref);
        let fresh = || PageMemory {
            turn: Rc::default(),
            acting: None,
            loss: Cancellation::default(),
            refs: Refs::after(last_ref),
            baseline: None,
            children: Vec::new(),
            failure: None,
        };
        self.driver.pages.entry(tab).or_insert_with(fresh)
    }
}

impl Remote {
    /// For the commands that are about no one page.
    async fn run(self, call: u64, action: Action) {
        let result: Result<Value> = match action {
            Action::SaveState { .. } => self.save_state().await.map(|state| json!(state)),
            Action::LoadState { state, .. } => self.load_state(state).await.map(|()| json!({})),
            Action::Release { .. } => {
                self.with(|worker| worker.end_driving(EndReason::UserStop)).await.map(|()| json!({}))
            }
            _ => self.pages_with_targets().await.map(|pages| json!({ "pages": pages })),
        };
        self.answer(call, result);
    }
}

pub fn stopped() -> Error {
    Error::new(
        ErrorCode::Stopped,
        "The person has stopped all callers. That lasts until they press “Allow again” in Tabtrace's popup.",
    )
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidInput, message)
}
