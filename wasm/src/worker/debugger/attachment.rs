//! The state machine of the debugger on one tab.
//!
//! ```text
//! New ──► Attaching ──► Attached ──► Ready
//!            ▲  │          │           │
//!            │  ▼ failed   ▼ detached  ▼
//!           RetryAt ◄──────────────────┘
//! ```

use tabtrace_schema::{Error, drive::Viewport};

use super::{CdpEvents, requests, screencast::Screencast};
use crate::{
    pixels::ScreencastOptions,
    platform::now,
    recorder::{Recorder, TabId},
    traffic::DebuggerLoss,
    worker::{
        driver::CdpClients, events::EventSender, foreground::Foreground, partition::Partition,
        session_storage::SessionState,
    },
};

/// A tab loses the debugger just before it closes or goes to a `chrome://` page. By the first retry the recorder knows
/// about that.
const FIRST_RETRY_MS: i64 = 300;
const RETRY_MS: i64 = 1500;
/// For a tab that is younger than this, the console lines from before attaching are recorded too.
const NEW_TAB_MS: i64 = 5000;
/// A driven tab in the background is drawn at full speed for at least this long after a command.
const IN_USE_MS: i64 = 5000;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    #[default]
    New,
    Attaching,
    Attached,
    Ready,
    RetryAt(i64),
}

/// What a tab has been set up for.
#[derive(Default)]
pub struct Attachment {
    pub state: State,
    pub takes_traffic: bool,
    pub screencast: Screencast,
    /// When a command last worked in the tab.
    pub last_used: Option<i64>,
    pub is_hidden: bool,
    driven: Option<Driven>,
    emulates_focus: bool,
    outage: Option<Outage>,
}

/// What a tab should be set up for.
pub struct Needs {
    takes_traffic: bool,
    pictures: Option<ScreencastOptions>,
    may_be_out_of_sight: bool,
    driven: Option<Driven>,
    has_client: bool,
    /// True for a new tab whose first page has not committed, or may be about to be requested.
    awaits_first_page: bool,
    opened_at: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
struct Driven {
    viewport: Option<Viewport>,
}

/// A time during which the tab should have the debugger and does not.
struct Outage {
    since: i64,
    /// The cause, once it has been written to the trace.
    reported: Option<DebuggerLoss>,
}

impl Needs {
    /// Returns `None` if there is no recorder.
    pub fn of(tab: TabId, session: &SessionState, foreground: &Foreground, clients: &CdpClients) -> Option<Self> {
        let Partition { recorder, videos, .. } = session.partition_of(tab);
        let recorder = recorder.as_ref()?;
        let has_client = session.driving.client_tabs.contains(&tab);
        let page = session.driving.page(tab).filter(|page| page.is_active || has_client);
        // A command has to see the page's requests.
        let takes_traffic = recorder.takes_traffic() || videos.want_console() || page.is_some();
        // A tab that the user has left rests, and the video keeps its last frame.
        let is_followed = recorder.video_tab() == Some(tab) && (page.is_some() || foreground.is_active(tab));
        let pictures = (videos.screencast_options(tab, is_followed))
            .chain(clients.has_screencast_of(tab).then(ScreencastOptions::for_cdp_client))
            .chain((recorder.takes_screenshots() || page.is_some()).then(ScreencastOptions::for_screenshots))
            .reduce(ScreencastOptions::merged_with);
        Some(Self {
            takes_traffic,
            pictures: pictures.filter(|_| recorder.may_capture(tab)),
            may_be_out_of_sight: !foreground.is_in_focused_window(tab),
            driven: page.map(|page| Driven { viewport: page.viewport }),
            has_client,
            awaits_first_page: recorder.is_loading_first_page(tab) || recorder.is_unused_blank_pop_up(tab),
            opened_at: recorder.opened_at(tab),
        })
    }
}

impl Attachment {
    pub fn reported_loss(&self) -> Option<DebuggerLoss> {
        self.outage.as_ref()?.reported.clone()
    }

    pub fn is_getting_ready(&self) -> bool {
        matches!(self.state, State::Attaching | State::Attached) && self.outage.is_none()
    }

    pub fn sends_frames(&self) -> bool {
        self.screencast.options.is_some() && !self.is_hidden && self.outage.is_none()
    }

    /// Attaches if that is due, and sends the requests for whatever differs from `needs`.
    pub fn reconcile(&mut self, tab: TabId, needs: &Needs, events: &EventSender, cdp_events: &CdpEvents) {
        let is_attaching = match self.state {
            // A retry that lies further ahead than that means that the clock was set back.
            State::RetryAt(due) if (1..=RETRY_MS).contains(&(due - now())) => return,
            State::New | State::RetryAt(_) => true,
            State::Attaching | State::Attached | State::Ready => false,
        };
        if is_attaching {
            requests::attach(tab, events, cdp_events);
        }
        cdp_events.with_tab(tab, |listener| listener.has_client = needs.has_client);
        self.reconcile_driving(tab, needs, is_attaching, cdp_events);
        if is_attaching || self.takes_traffic != needs.takes_traffic {
            let is_new_tab = |opened: &i64| self.state == State::New && now() - opened < NEW_TAB_MS;
            let console_from = needs.opened_at.filter(is_new_tab).unwrap_or_else(now);
            cdp_events.with_tab(tab, |listener| listener.console_from = console_from);
            requests::set_traffic(tab, needs.takes_traffic, events);
            self.takes_traffic = needs.takes_traffic;
        }
        if is_attaching {
            self.state = State::Attaching;
        }
        let is_filmed = needs.pictures.is_some_and(|options| options.frame_interval_ms.is_some());
        let is_in_use = is_filmed
            || needs.has_client
            || self.last_used.is_some_and(|used| (0..IN_USE_MS).contains(&(now() - used)));
        self.screencast.set_options(needs.pictures);
        self.screencast.keeps_tab_drawing = is_in_use && needs.driven.is_some() && needs.may_be_out_of_sight;
        if is_attaching {
            self.screencast.restart(tab, events);
        }
        self.screencast.reconcile(tab, events);
    }

    /// A new debugger session starts from Chrome's defaults, so `is_attaching` has a driven tab set up again.
    fn reconcile_driving(&mut self, tab: TabId, needs: &Needs, is_attaching: bool, cdp_events: &CdpEvents) {
        let was_driven = std::mem::replace(&mut self.driven, needs.driven);
        let is_driven = needs.driven.is_some();
        if was_driven.is_some() != is_driven || (is_attaching && is_driven) {
            requests::set_document_interception(tab, is_driven);
        }
        // Chromium can crash the process of a pop-up and its opener, if the pop-up leaves that process with emulated focus
        // just after the debugger has attached. So a new tab gets the focus only once its first page has committed, or, if
        // it stays blank, once a caller acts in it.
        let had_focus = self.emulates_focus && !is_attaching;
        self.emulates_focus = is_driven && (had_focus || !needs.awaits_first_page);
        if self.emulates_focus != had_focus {
            requests::set_focus_emulation(tab, self.emulates_focus);
        }
        if was_driven != needs.driven || (is_attaching && is_driven) {
            requests::set_viewport(tab, needs.driven.and_then(|driven| driven.viewport), &cdp_events.clients);
        }
    }

    pub fn handle_attached(&mut self, tab: TabId, recorder: &mut Recorder) {
        self.report_outage(tab, DebuggerLoss::Interrupted, recorder);
        self.outage = None;
        self.state = State::Attached;
    }

    pub fn handle_attach_failure(&mut self, tab: TabId, error: Error, recorder: &mut Recorder) {
        // The first failure is not reported. Its cause may be a page that the tab is going to, which gets its own gap.
        if self.outage.is_none() || recorder.is_going_to_undebuggable_page(tab) {
            return self.handle_detached();
        }
        self.state = State::RetryAt(now() + RETRY_MS);
        self.report_outage(tab, DebuggerLoss::of(error.message), recorder);
    }

    pub fn handle_detached(&mut self) {
        self.state = State::RetryAt(now() + FIRST_RETRY_MS);
        self.outage.get_or_insert(Outage { since: now(), reported: None });
    }

    /// Writes a gap to the trace, once for each outage.
    fn report_outage(&mut self, tab: TabId, loss: DebuggerLoss, recorder: &mut Recorder) {
        if let Some(outage) = &mut self.outage
            && outage.reported.is_none()
            && recorder.is_recorded(tab)
        {
            recorder.gap(tab, outage.since, loss.cause(), &loss.detail(), None);
            outage.reported = Some(loss);
        }
    }
}
