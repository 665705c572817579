//! The only owner of `chrome.debugger` on recorded and driven tabs.
//!
//! After each round, [`Debugger::reconcile`] compares what each tab needs with what it has, and sends the CDP requests
//! that close the difference. `attachment.rs` holds one tab's state machine, `requests.rs` the CDP requests,
//! `screencast.rs` the screencast, `cdp_events.rs` the listener, and `tab_activity.rs` what commands need to know of a
//! tab's loading. `details.rs` fetches what the events lack: bodies, and with `stack_resolver.rs` original stacks.
//! `message_listener.rs` reads the messages of WebSockets and event streams.

mod attachment;
mod cdp_events;
mod details;
mod message_listener;
mod requests;
mod screencast;
mod stack_resolver;
mod tab_activity;

use std::collections::{BTreeSet, HashMap};

use tabtrace_schema::Result;

use self::{
    attachment::{Attachment, Needs, State},
    details::Detail,
};
use super::{
    driver::CdpClients,
    events::EventSender,
    foreground::Foreground,
    partition::Partition,
    session_storage::{BURST_MS, MAX_SAVE_DELAY_MS, SessionState},
};
use crate::{
    cdp::protocol::runtime,
    pixels::{Capture, ScreencastFrame, ScreencastOptions},
    platform::{cdp_send, now, platform},
    recorder::{Recorder, TabId},
    traffic::{self, DebuggerLoss, Stream},
};

pub use self::{
    cdp_events::{CdpEvents, HTTP_ONLY_PATH},
    requests::{set_stream, set_viewport},
    tab_activity::{Session, TabActivity, UNSEEN_FAILURE},
};

pub enum DebuggerEvent {
    /// An attempt to attach has ended. On success, this carries the id of the tab's main frame.
    Attached(TabId, Result<String>),
    /// The page has carried out the requests that follow attaching.
    Ready(TabId),
    Detached(TabId),
    /// A network, console or dialog event for the recorder.
    Traffic {
        tab: TabId,
        session: Session,
        event: traffic::cdp::Event,
        ts: i64,
    },
    /// Messages of a WebSocket or an event stream.
    Messages {
        tab: TabId,
        request_id: String,
        messages: Vec<traffic::Message>,
        ts: i64,
    },
    Detail(Detail),
    Frame {
        tab: TabId,
        frame: ScreencastFrame,
        session_id: i64,
    },
    /// Chrome refuses to start a screencast while one page is being replaced by the next.
    ScreencastRefused(TabId),
    VisibilityChanged {
        tab: TabId,
        is_visible: bool,
    },
}

pub struct Debugger {
    /// This is up to date only while there is a recorder.
    pub foreground: Foreground,
    events: EventSender,
    cdp_events: CdpEvents,
    tabs: HashMap<TabId, Attachment>,
}

/// Returns the tabs that need the debugger. `reloading` are new tabs that are not in the recording yet.
pub fn wanted_tabs(session: &SessionState, reloading: impl Iterator<Item = TabId>) -> Vec<TabId> {
    let driving = &session.driving;
    let mut recorded = BTreeSet::from_iter(session.recorders().flat_map(Recorder::debugged_tabs));
    recorded.extend(reloading);
    recorded.retain(|&tab| {
        let Partition { recorder, videos, .. } = session.partition_of(tab);
        let needs_screencast = recorder.iter().any(Recorder::takes_screenshots) || videos.all().next().is_some();
        needs_screencast || driving.active().any(|page| page.tab == tab)
    });
    // A CDP client keeps its tabs during a pause.
    let wanted = recorded.difference(&driving.client_tabs).chain(&driving.client_tabs).copied();
    let may_attach = |partition: &Partition| partition.recorder.is_some() && !*partition.is_debugger_cancelled;
    wanted.filter(|&tab| may_attach(session.partition_of(tab))).collect()
}

/// The debugger stays attached when the worker is killed. This detaches it from the tabs that no longer need it.
pub async fn detach_from_other_tabs(wanted: &[TabId]) -> Result<()> {
    for target in platform().debugger_targets().await? {
        if let Some(tab) = target.tab_id.filter(|tab| target.attached && !wanted.contains(tab)) {
            drop(platform().detach_debugger(tab));
        }
    }
    Ok(())
}

/// Keeps the debugger off every tab, as the user has asked, and notes that in the trace. Chrome reports the Cancel once
/// for each tab; this returns true only for the first report.
pub fn cancel_for_user(session: &mut SessionState) -> bool {
    let mut is_first = false;
    for partition in session.partitions_mut().filter(|partition| !*partition.is_debugger_cancelled) {
        let Some(recorder) = partition.recorder.as_mut().filter(|recorder| !recorder.is_buffering()) else { continue };
        for tab in recorder.debugged_tabs() {
            recorder.gap(tab, now(), DebuggerLoss::Cancelled.cause(), &DebuggerLoss::Cancelled.detail(), None);
        }
        *partition.is_debugger_cancelled = true;
        is_first = true;
    }
    is_first
}

impl Debugger {
    pub fn new(events: EventSender, cdp_events: CdpEvents) -> Self {
        Self { foreground: Foreground::default(), events, cdp_events, tabs: HashMap::new() }
    }

    pub fn cdp_events(&self) -> &CdpEvents {
        &self.cdp_events
    }

    pub fn clients(&self) -> CdpClients {
        self.cdp_events.clients.clone()
    }

    /// True while a retry is scheduled or a flood is being rate limited.
    pub fn is_busy(&self) -> bool {
        self.tabs.iter().any(|(&tab, attachment)| {
            matches!(attachment.state, State::RetryAt(_))
                || self.cdp_events.if_listening(tab, |listener| listener.is_flooded()) == Some(true)
        })
    }

    /// Why some tab that should have the debugger does not.
    pub fn problem(&self) -> Option<DebuggerLoss> {
        self.tabs.values().find_map(Attachment::reported_loss)
    }

    pub fn loss_of(&self, tab: TabId) -> Option<DebuggerLoss> {
        self.tabs.get(&tab)?.reported_loss()
    }

    pub fn is_attaching(&self, tab: TabId) -> bool {
        self.tabs.get(&tab).is_some_and(|attachment| attachment.state == State::Attaching)
    }

    pub fn is_ready(&self, tab: TabId) -> bool {
        self.tabs.get(&tab).is_some_and(|attachment| attachment.state == State::Ready)
    }

    pub fn awaits_retry(&self, tab: TabId) -> bool {
        self.tabs.get(&tab).is_some_and(|attachment| matches!(attachment.state, State::RetryAt(_)))
    }

    /// Attaches in this round, because what kept the debugger out has gone.
    pub fn retry_now(&mut self, tab: TabId) {
        if let Some(Attachment { state: State::RetryAt(due), .. }) = self.tabs.get_mut(&tab) {
            *due = now();
        }
    }

    pub fn is_getting_ready(&self, partition: &Partition) -> bool {
        self.tabs.iter().any(|(&tab, attachment)| attachment.is_getting_ready() && partition.has_tab(tab))
    }

    /// The tabs that pictures are taken of, each with the settings for them.
    pub fn captured_tabs(&self) -> Vec<(TabId, ScreencastOptions)> {
        self.tabs.iter().filter_map(|(&tab, attachment)| Some((tab, attachment.screencast.options?))).collect()
    }

    /// Notes that a command is working in the tab.
    pub fn note_use(&mut self, tab: TabId) {
        self.tabs.entry(tab).or_default().last_used = Some(now());
    }

    pub fn set_capture(&mut self, tab: TabId, capture: Capture) {
        if let Some(attachment) = self.tabs.get_mut(&tab) {
            attachment.screencast.set_capture(tab, capture, &self.events);
        }
    }

    pub fn sends_frames_of(&self, tab: TabId) -> bool {
        self.tabs.get(&tab).is_some_and(Attachment::sends_frames)
    }

    /// Lets pages free the objects that they have logged, which they keep alive for the debugger. A CDP client may still
    /// want to read those objects, so its tabs are left alone.
    pub fn release_logged_objects(&self) {
        for (&tab, attachment) in &self.tabs {
            if attachment.takes_traffic && !self.cdp_events.clients.is_attached_to(tab) {
                for session in self.cdp_events.if_listening(tab, |listener| listener.sessions()).unwrap_or_default() {
                    cdp_send(tab, session.as_deref(), runtime::ReleaseObjectGroup { object_group: "console" });
                }
            }
        }
    }

    pub fn reconcile(&mut self, wanted: &[TabId], session: &mut SessionState) {
        let unwanted: Vec<_> = self.tabs.keys().copied().filter(|tab| !wanted.contains(tab)).collect();
        for tab in unwanted {
            self.detach(tab, session);
        }
        for &tab in wanted {
            let Some(needs) = Needs::of(tab, session, &self.foreground, &self.cdp_events.clients) else { continue };
            let attachment = self.tabs.entry(tab).or_default();
            let old_options = attachment.screencast.options;
            attachment.reconcile(tab, &needs, &self.events, &self.cdp_events);
            if attachment.screencast.options != old_options {
                session.partition_of_mut(tab).frames.set_options(tab, attachment.screencast.options);
            }
        }
        for partition in session.partitions_mut() {
            let owner = partition.owner();
            let Some(recorder) = partition.recorder.for_upkeep() else { continue };
            self.fetch_details(owner, recorder);
            self.report_floods(recorder, false);
        }
    }

    /// Does nothing if the tab has no debugger.
    pub fn detach(&mut self, tab: TabId, session: &mut SessionState) {
        if self.tabs.contains_key(&tab) {
            drop(platform().detach_debugger(tab));
            self.clean_up_after_detach(tab, session);
            self.tabs.remove(&tab);
        }
    }

    /// Tells the recorder how many requests and console lines the rate limit has dropped. That happens at most once a
    /// second, unless this `is_last_chance`.
    pub fn report_floods(&self, recorder: &mut Recorder, is_last_chance: bool) {
        for &tab in self.tabs.keys() {
            if !recorder.has_tab(tab) {
                continue;
            }
            let dropped = self.cdp_events.if_listening(tab, |listener| listener.messages.take_dropped(is_last_chance));
            if let Some((count, since)) = dropped.flatten() {
                recorder.record_dropped_messages(tab, count, since);
            }
            for stream in Stream::ALL {
                let flood =
                    self.cdp_events.if_listening(tab, |listener| listener.take_flood(tab, stream, is_last_chance));
                if let Some(flood) = flood.flatten() {
                    recorder.record_dropped_traffic(tab, stream, flood.dropped, flood.is_disabled, flood.since);
                }
            }
        }
    }

    pub fn handle(&mut self, event: DebuggerEvent, session: &mut SessionState) {
        if !session.has_recorder() {
            return;
        }
        match event {
            DebuggerEvent::Traffic { tab, session: cdp_session, event, ts } => {
                if let Some(recorder) = session.recorder_saved_within(session.partition_of(tab).owner(), BURST_MS) {
                    self.handle_traffic(recorder, tab, cdp_session, event, ts);
                }
            }
            // The recorder holds each message, and is saved before it releases one.
            DebuggerEvent::Messages { tab, request_id, messages, ts } => {
                if let Some(recorder) =
                    session.recorder_saved_within(session.partition_of(tab).owner(), MAX_SAVE_DELAY_MS)
                {
                    recorder.messages_reported(tab, &request_id, messages, ts);
                }
            }
            DebuggerEvent::Detail(detail) => self.handle_detail(detail, session),
            DebuggerEvent::Frame { tab, frame, session_id } => {
                if let Some(attachment) = self.tabs.get(&tab) {
                    attachment.screencast.acknowledge(tab, session_id);
                    session.partition_of_mut(tab).frames.add_frame(tab, frame);
                }
            }
            DebuggerEvent::ScreencastRefused(tab) => {
                if self.tabs.get_mut(&tab).is_some_and(|attachment| attachment.screencast.handle_refusal()) {
                    session.partition_of_mut(tab).frames.screencast_refused(tab);
                }
            }
            DebuggerEvent::VisibilityChanged { tab, is_visible } => {
                if let Some(attachment) = self.tabs.get_mut(&tab) {
                    attachment.is_hidden = !is_visible;
                }
            }
            DebuggerEvent::Ready(tab) => {
                if let Some(attachment) = self.tabs.get_mut(&tab).filter(|it| it.state == State::Attached) {
                    attachment.state = State::Ready;
                }
            }
            // The outcome of an attempt that has been given up since.
            DebuggerEvent::Attached(tab, _) if !self.is_attaching(tab) => {}
            DebuggerEvent::Attached(tab, Ok(main_frame)) => {
                if let (Some(attachment), Some(recorder)) = (self.tabs.get_mut(&tab), session.recorder_in_mut(tab)) {
                    recorder.debugger_attached(tab, main_frame);
                    attachment.handle_attached(tab, recorder);
                }
            }
            DebuggerEvent::Attached(tab, Err(error)) => {
                self.clean_up_after_detach(tab, session);
                if let (Some(attachment), Some(recorder)) = (self.tabs.get_mut(&tab), session.recorder_in_mut(tab)) {
                    attachment.handle_attach_failure(tab, error, recorder);
                }
            }
            DebuggerEvent::Detached(tab) => {
                self.clean_up_after_detach(tab, session);
                self.tabs.entry(tab).or_default().handle_detached();
            }
        }
    }

    fn clean_up_after_detach(&mut self, tab: TabId, session: &mut SessionState) {
        let Partition { recorder, frames, .. } = session.partition_of_mut(tab);
        if let Some(recorder) = recorder.as_mut() {
            self.report_floods(recorder, true);
            recorder.debugger_detached(tab, now());
        }
        self.cdp_events.forget_tab(tab);
        if self.tabs.get_mut(&tab).and_then(|attachment| std::mem::take(&mut attachment.screencast).options).is_some() {
            frames.set_options(tab, None);
        }
    }
}
