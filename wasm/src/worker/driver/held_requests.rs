//! Checking where driven tabs go. Chrome pauses each of their requests for a document, including each hop of a redirect,
//! until the request has been checked here. A request for an origin without a grant is held while the user is asked.

use tabtrace_schema::{Error, ErrorCode, Result};

use super::{
    DriverEvent,
    page_access::{access_to, require_open},
    page_table::PageTable,
    permission,
    tasks::Tasks,
};
use crate::{
    cdp::protocol::fetch,
    driver::{Access, Cancellation, Provenance},
    platform::{cdp_send, platform, spawn},
    recorder::TabId,
    worker::{recording::Recording, session_storage::SessionState},
};

pub struct DocumentRequest {
    pub tab: TabId,
    pub id: String,
    pub url: String,
    pub is_main_frame: bool,
}

pub struct HeldRequestAnswer {
    request: DocumentRequest,
    waiting_tabs: Vec<TabId>,
    cancellation: Cancellation,
    answer: Result<()>,
}

impl DocumentRequest {
    pub(super) fn check(self, recording: &mut Recording, pages: &mut PageTable, tasks: &Tasks) {
        let is_checked = is_subject_to_policy(&recording.session, self.tab);
        match if is_checked { access_to(recording, self.tab, &self.url) } else { Access::Open } {
            // A frame may load from a site that is merely missing from the allow-list. Callers cannot read it.
            Access::Refused(error, is_unlisted) if self.is_main_frame || !is_unlisted => {
                self.release(recording, pages, Err(error));
            }
            Access::Ask(origin) if self.is_main_frame => self.hold(recording, pages, tasks, origin),
            _ => self.release(recording, pages, Ok(())),
        }
    }

    fn hold(self, recording: &mut Recording, pages: &mut PageTable, tasks: &Tasks, origin: String) {
        recording.session.driving.held_requests.insert(self.id.clone(), self.tab);
        let waiting_tabs = tabs_waiting_for(recording, pages, self.tab);
        let caller = pages.caller_in(recording, waiting_tabs[waiting_tabs.len() - 1]);
        let task = tasks.handle_for_page(
            recording.session.driving.owner_of(self.tab),
            pages.state_of(recording, self.tab),
            caller,
        );
        for &tab in &waiting_tabs {
            task.cdp_events.if_listening(tab, |listener| listener.activity.question_opened());
        }
        spawn(async move {
            let answer = permission::request_origin(&task, &origin).await;
            let cancellation = task.caller.cancellation.clone();
            let answer = HeldRequestAnswer { request: self, waiting_tabs, cancellation, answer };
            task.send(DriverEvent::HeldRequestAnswered(answer));
        });
    }

    fn release(self, recording: &Recording, pages: &PageTable, outcome: Result<()>) {
        let is_taken_by_client = recording.debugger.clients().handle_checked_request(&self.id, outcome.is_ok());
        let Err(error) = outcome else {
            if !is_taken_by_client {
                cdp_send(self.tab, None, fetch::ContinueRequest { request_id: self.id });
            }
            return;
        };
        if self.is_main_frame {
            for tab in tabs_waiting_for(recording, pages, self.tab) {
                let cdp_events = recording.debugger.cdp_events();
                cdp_events.if_listening(tab, |listener| listener.activity.refusal = Some(error.clone()));
            }
        }
        cdp_send(self.tab, None, fetch::FailRequest { request_id: self.id, error_reason: fetch::ErrorReason::Aborted });
    }
}

impl HeldRequestAnswer {
    pub(super) fn apply(self, recording: &mut Recording, pages: &PageTable) {
        let Self { request, waiting_tabs, cancellation, answer } = self;
        for tab in waiting_tabs {
            recording.debugger.cdp_events().if_listening(tab, |listener| listener.activity.question_closed());
        }
        // A request that is no longer held has been aborted meanwhile.
        if recording.session.driving.held_requests.remove(&request.id).is_some() {
            let outcome =
                answer.and(cancellation.check()).and_then(|()| require_open(recording, request.tab, &request.url));
            request.release(recording, pages, outcome);
        }
    }
}

/// Aborts the held requests of every tab that is not both driven and in `debugged_tabs`. Call this before the debugger
/// detaches, because Chrome then sends a paused request.
pub fn abort_except(recording: &mut Recording, pages: &mut PageTable, debugged_tabs: &[TabId]) {
    let driving = &recording.session.driving;
    let is_kept = |tab: &TabId| debugged_tabs.contains(tab) && driving.active().any(|page| page.tab == *tab);
    let lost: Vec<_> = driving.held_requests.clone().into_iter().filter(|(_, tab)| !is_kept(tab)).collect();
    for (id, tab) in lost {
        let error = Error::new(ErrorCode::Stopped, "The page was let go of before the person had answered.");
        recording.session.driving.held_requests.remove(&id);
        DocumentRequest { tab, id, url: String::new(), is_main_frame: true }.release(
            recording,
            pages,
            Err(error.clone()),
        );
        pages.interrupt(tab, error);
    }
}

/// Leaves a refused page that loaded without a paused request: one from a cache, or a pop-up that no command opened.
pub fn check_unheld_page(recording: &Recording, tab: TabId, url: &str) {
    let was_opened_by_caller =
        recording.session.driving.page(tab).is_some_and(|page| page.provenance == Provenance::Opened);
    if was_opened_by_caller
        && is_subject_to_policy(&recording.session, tab)
        && url.starts_with("http")
        && matches!(access_to(recording, tab, url), Access::Refused(..))
    {
        drop(platform().navigate_tab(tab, "about:blank"));
    }
}

/// False where the user may be the one who is navigating: in a shared tab in which no caller is working, and in a run's
/// page that has been handed over.
fn is_subject_to_policy(session: &SessionState, tab: TabId) -> bool {
    let driving = &session.driving;
    let Some(page) = driving.page(tab).filter(|page| page.is_active) else { return false };
    if let Some(run) = driving.run(page.owner) {
        return !run.is_handed_over;
    }
    page.provenance != Provenance::Shared
        || driving.client_tabs.contains(&tab)
        || session.recorder_in(tab).is_some_and(|recorder| recorder.acting_in(tab).is_some())
}

/// Returns the tab and, if this is the tab's first page, its opener, where the command that opened it is still waiting.
fn tabs_waiting_for(recording: &Recording, pages: &PageTable, tab: TabId) -> Vec<TabId> {
    let is_first_page = recording.session.recorder_in(tab).is_some_and(|recorder| recorder.is_loading_first_page(tab));
    [tab].into_iter().chain(pages.opener_of(tab).filter(|_| is_first_page)).collect()
}
