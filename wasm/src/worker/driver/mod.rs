//! Letting callers drive pages: the command line, REST, MCP, runs and CDP clients.
//!
//! [`Driver`] lives in the worker's loop and keeps track of pages, grants and questions. Work that waits for a page runs
//! as a task beside the loop, so that a slow page holds up nothing else: `commands/` carries out page commands, and
//! `cdp_clients/` serves CDP clients. The rules that need no I/O, such as who may reach which URL, are in `crate::driver`.

mod annotation;
mod cdp_clients;
mod client_actions;
mod commands;
mod consent;
mod dispatch;
mod final_probe;
mod grant_questions;
mod held_requests;
mod list_marking;
mod new_tab_guard;
mod page_access;
mod page_table;
mod permission;
mod run;
mod tasks;
mod undriven_tab;

use std::collections::{BTreeSet, VecDeque};

use serde_json::Value;
use tabtrace_schema::{EndReason, Error, ErrorCode, Result};

pub use self::{annotation::Annotation, cdp_clients::CdpClients, held_requests::DocumentRequest, run::RunRequest};
use self::{
    final_probe::FinalProbe,
    grant_questions::GrantQuestions,
    held_requests::HeldRequestAnswer,
    new_tab_guard::{BLOCKED, NewTabGuard},
    page_table::PageTable,
    tasks::Tasks,
};
use super::{
    debugger,
    errors::callers_are_stopped,
    recording::{Recording, StartedDownload},
};
use crate::{
    driver::{Cancellation, Owner},
    platform::{BrowserEvent, now, platform},
    recorder::TabId,
};

/// While callers are working, the time of their last activity is updated this often. Each update is a write to storage.
const ACTIVITY_INTERVAL_MS: u64 = 1000;
const MAX_DOWNLOADS: usize = 64;

/// What tasks and the CDP listener report to the driver.
pub enum DriverEvent {
    /// A task has the reply to one of the daemon's calls.
    TaskFinished {
        owner: Owner,
        call: u64,
        cancellation: Cancellation,
        result: Result<Value>,
    },
    ClientLeft,
    /// A CDP client needs a first frame for its screencast.
    ScreencastRequested(TabId),
    DocumentRequested(DocumentRequest),
    HeldRequestAnswered(HeldRequestAnswer),
    /// A new tab that the request rules blocked has been reloaded or refused.
    BlockedTabDecided {
        tab: TabId,
        is_refused: bool,
    },
    NewTabGuardTimerFired,
    /// The question about this origin could not be put in front of the user.
    GrantQuestionUnseen {
        origin: String,
    },
    GrantNotificationClicked,
}

/// The state that need not survive a restart of the worker. The rest is `Driving`, in the session state.
pub struct Driver {
    pub lists: list_marking::ListMarking,
    pub questions: GrantQuestions,
    pages: PageTable,
    new_tabs: NewTabGuard,
    tasks: Tasks,
    final_probe: FinalProbe,
    /// Newest first.
    downloads: VecDeque<StartedDownload>,
    /// The tabs of ended runs that Chrome has yet to close.
    closing_tabs: BTreeSet<TabId>,
}

impl Driver {
    pub fn new(recording: &Recording) -> Self {
        Self {
            questions: GrantQuestions::new(recording.events.clone()),
            lists: Default::default(),
            pages: PageTable::default(),
            new_tabs: NewTabGuard::default(),
            tasks: Tasks::new(recording.events.clone(), recording.debugger.cdp_events().clone()),
            final_probe: FinalProbe::default(),
            downloads: VecDeque::new(),
            closing_tabs: BTreeSet::new(),
        }
    }

    /// True while a command is running, or a CDP client has just acted and is likely to go on.
    pub fn is_acting(&self) -> bool {
        self.tasks.has_any_page_command() || self.tasks.client_actions.has_recent_action()
    }

    pub fn flush_client_actions(&self, recording: &mut Recording) {
        self.tasks.client_actions.flush(&mut recording.session);
    }

    pub fn note_download(&mut self, download: StartedDownload) {
        self.downloads.truncate(MAX_DOWNLOADS);
        self.downloads.push_front(download);
    }

    pub fn install_new_tab_rules(&mut self, recording: &Recording) -> impl Future<Output = Result<()>> + use<> {
        self.new_tabs.install_rules(recording)
    }

    pub fn handle(&mut self, recording: &mut Recording, event: DriverEvent) {
        match event {
            DriverEvent::TaskFinished { owner, call, cancellation, result } => {
                if owner == Owner::Profile {
                    recording.session.driving.last_command = now();
                }
                // After a cancellation the id may belong to another call, from a daemon that has started since.
                if cancellation.check().is_ok() {
                    recording.host.reply(call, result);
                }
            }
            DriverEvent::ClientLeft => recording.session.driving.last_command = now(),
            DriverEvent::ScreencastRequested(tab) => {
                recording.session.partition_of_mut(tab).frames.request_frame_of(tab)
            }
            DriverEvent::DocumentRequested(request) => request.check(recording, &mut self.pages, &self.tasks),
            DriverEvent::HeldRequestAnswered(answer) => answer.apply(recording, &self.pages),
            DriverEvent::BlockedTabDecided { tab, is_refused } => {
                self.new_tabs.handle_decision(recording, tab, is_refused);
            }
            DriverEvent::NewTabGuardTimerFired => self.new_tabs.handle_timer(),
            DriverEvent::GrantQuestionUnseen { origin } => self.questions.handle_unseen(&origin),
            DriverEvent::GrantNotificationClicked => {
                self.questions.handle_notification_click(self.tasks.handle(Owner::Profile))
            }
        }
    }

    /// Call this before the recorder is told of the event.
    pub fn handle_browser_event(&mut self, recording: &mut Recording, event: &BrowserEvent) {
        match event {
            BrowserEvent::PageOpenedTab { tab, opener, .. } => self.pages.adopt(recording, *tab, *opener),
            BrowserEvent::TabClosed { tab, .. } => {
                self.pages.forget(recording, *tab);
                recording.session.driving.spared.remove(tab);
                self.closing_tabs.remove(tab);
                self.new_tabs.forget_tab(*tab);
            }
            BrowserEvent::NavigationCommitted(navigation) if navigation.frame_id == 0 => {
                let (tab, url) = (navigation.tab_id, &navigation.url);
                self.pages.note_load(recording, tab, None);
                self.new_tabs.exempt_if_users_tab(recording, tab);
                cdp_clients::handle_page_load(recording, &mut self.pages, &self.tasks, tab, url);
                held_requests::check_unheld_page(recording, tab, url);
            }
            BrowserEvent::NavigationFailed(navigation) if navigation.frame_id == 0 => {
                let (tab, url) = (navigation.tab_id, &navigation.url);
                self.pages.note_load(recording, tab, navigation.error.as_deref());
                if navigation.error.as_deref() == Some(BLOCKED) {
                    self.new_tabs.handle_blocked_tab(recording, &mut self.pages, &self.tasks, tab, url);
                }
            }
            BrowserEvent::WindowFocused { .. } => self.questions.handle_browser_focus(),
            _ => {}
        }
    }

    /// Brings the CDP clients, the recorder and the debugger in line with the pages that are driven.
    pub fn reconcile(&mut self, recording: &mut Recording) {
        cdp_clients::reconcile(recording);
        self.reconcile_driven_pages(recording);
        self.reconcile_debugger(recording);
    }

    /// Tells the recorder which tabs are driven, and ends the driving once commands have stopped coming.
    fn reconcile_driven_pages(&mut self, recording: &mut Recording) {
        self.questions.drop_withdrawn();
        self.expire_grants(recording);
        self.new_tabs.reconcile(recording, self.pages.has_acting_caller(recording));
        page_access::sync_recorders(recording);

        let session = &recording.session;
        let has_begun =
            session.main.recorder.is_some() && !session.is_buffering() && session.driving.caller_policy.is_some();
        let has_video = session.driving.active().any(|page| session.main.videos.has_tab(page.tab));
        if has_begun && !has_video && !self.tasks.is_any_running(Owner::Profile) && session.driving.is_idle(now()) {
            self.end_driving(recording, EndReason::Idle);
        }
    }

    pub fn tabs_to_debug(&self, recording: &Recording) -> Vec<TabId> {
        let mut tabs = debugger::wanted_tabs(&recording.session, self.new_tabs.reloading_tabs());
        tabs.retain(|&tab| !recording.session.recorder_in(tab).is_some_and(|it| it.is_tab_outside_buffer(tab)));
        tabs
    }

    pub fn reconcile_debugger(&mut self, recording: &mut Recording) {
        let wanted = self.tabs_to_debug(recording);
        held_requests::abort_except(recording, &mut self.pages, &wanted);
        self.pages.tabs_in_use().filter(|tab| wanted.contains(tab)).for_each(|tab| recording.debugger.note_use(tab));
        recording.debugger.reconcile(&wanted, &mut recording.session);
    }

    fn abort_held_requests_in(&mut self, recording: &mut Recording, tab: TabId) {
        let others = recording.session.driving.held_requests.values().copied().filter(|other| *other != tab);
        let others: Vec<_> = others.collect();
        held_requests::abort_except(recording, &mut self.pages, &others);
    }

    /// Aborts the requests that a killed worker was holding. Detaching then undoes what its CDP clients had set in their
    /// tabs, which lasts as long as the debugger's session.
    pub fn clean_up_after_killed_worker(&mut self, recording: &mut Recording) {
        held_requests::abort_except(recording, &mut self.pages, &[]);
        for tab in std::mem::take(&mut recording.session.driving.client_tabs) {
            drop(platform().detach_debugger(tab));
        }
    }

    /// Ends the "allow once" grants after callers have been idle. That also happens when nothing is being recorded, and
    /// when a CDP client stays connected without doing anything.
    pub fn expire_grants(&mut self, recording: &mut Recording) {
        if !recording.session.driving.once.is_empty() && recording.session.driving.is_idle(now()) {
            recording.session.driving.expire_grants(now());
            cdp_clients::reconcile(recording);
        }
        let is_working = self.tasks.has_page_command(Owner::Profile) || recording.debugger.clients().take_activity();
        if is_working && now().abs_diff(recording.session.driving.last_command) > ACTIVITY_INTERVAL_MS {
            recording.session.driving.last_command = now();
        }
    }

    /// Lets go of the callers' pages and ends an automatic recording. The pages stay open, and the next command takes them up.
    pub fn end_driving(&mut self, recording: &mut Recording, reason: EndReason) {
        let error = if recording.settings.are_callers_stopped {
            callers_are_stopped()
        } else {
            Error::new(ErrorCode::Stopped, "The browser was let go of. Connect again.")
        };
        recording.debugger.clients().disconnect_all(&error);
        let session = &mut recording.session;
        // An idle driver gets here in every round, which must not mark the state dirty.
        if session.driving.active_of(Owner::Profile).next().is_some() || !session.driving.once.is_empty() {
            session.driving.deactivate_pages();
            session.driving.once.clear();
        }
        let page_videos = session.main.videos.all().filter(|video| video.page.is_some());
        for id in page_videos.map(|video| video.id.clone()).collect::<Vec<_>>() {
            session.main.videos.begin_stop(&id, now());
        }
        recording.begin_stop_if_automatic(reason);
    }
}
