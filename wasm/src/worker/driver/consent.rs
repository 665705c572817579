//! The user's decisions in the popup: granting and revoking origins, sharing a tab and taking it back, and Stop.

use tabtrace_schema::{
    EndReason, Error, ErrorCode, Result,
    popup::{Consent, Grant},
};

use super::{Driver, page_access::documents_of};
use crate::{
    driver::{Driving, Owner, Provenance},
    platform::now,
    recorder::{TabId, TabInfo},
    worker::recording::Recording,
};

impl Driver {
    /// `active_tab` is the tab that the popup was opened over.
    pub async fn apply_consent(
        &mut self,
        recording: &mut Recording,
        consent: Consent,
        active_tab: Option<&TabInfo>,
    ) -> Result<()> {
        let readable_before = count_readable_documents(recording);
        match consent {
            Consent::Answer { origin, grant, run } => {
                let asker = run.map_or(Some(Owner::Profile), |run| recording.session.owner_of_recording(&run));
                self.questions.answer(&origin, grant, asker);
                // A run that has just ended takes its grant for once with it.
                if let Some(owner) = asker.or((grant != Grant::Once).then_some(Owner::Profile)) {
                    recording.session.driving.grant(owner, &origin, grant, &mut recording.settings.grants, now());
                }
            }
            Consent::Revoke { origin } => {
                match origin {
                    Some(origin) => {
                        let Driving { runs, once, .. } = &mut *recording.session.driving;
                        for once in runs.iter_mut().map(|run| &mut run.once).chain([once]) {
                            once.remove(&origin);
                        }
                        recording.settings.grants.origins.remove(&origin);
                    }
                    None => recording.settings.grants.all_sites = false,
                }
                self.interrupt_pages_that_lost_access(recording, readable_before);
            }
            Consent::Share => {
                if let Some(tab) = active_tab.filter(|tab| recording.session.driving.run_in(tab.id).is_none()) {
                    recording.session.driving.share(tab.id, &tab.url, now());
                }
            }
            Consent::TakeBack { page } => {
                self.take_back(recording, &page);
                self.interrupt_pages_that_lost_access(recording, readable_before);
            }
            Consent::StopRun { session_id } => {
                let owner = recording.session.owner_of_recording(&session_id);
                if let Some(owner) = owner.filter(|owner| *owner != Owner::Profile) {
                    self.cancel_run(recording, owner);
                }
            }
            Consent::Stop => self.stop_callers(recording),
            Consent::Allow => {
                recording.settings.are_callers_stopped = false;
                *recording.session.main.is_debugger_cancelled = false;
            }
        }
        recording.settings.save().await
    }

    fn take_back(&mut self, recording: &mut Recording, name: &str) {
        let Some(page) = recording.session.driving.named(name).cloned() else { return };
        if page.owner != Owner::Profile {
            self.cancel_run(recording, page.owner);
        }
        self.pages.interrupt(page.tab, Error::new(ErrorCode::NotGranted, "The person has taken the tab back."));
        self.pages.give_back(recording, page.tab);
    }

    /// A running command does not check its access again, for example between two keys, so it has to be interrupted.
    fn interrupt_pages_that_lost_access(&mut self, recording: &Recording, readable_before: Vec<(TabId, usize)>) {
        for (tab, count) in readable_before {
            if readable_documents(recording, tab) < count {
                self.pages
                    .interrupt(tab, Error::new(ErrorCode::NotGranted, "The person has revoked the page's grant."));
            }
        }
    }

    /// Ends all driving, and refuses callers until the user allows them again. The caller of this saves the settings.
    pub fn stop_callers(&mut self, recording: &mut Recording) {
        let is_callers_recording =
            recording.session.main.recorder.as_ref().is_some_and(|recorder| recorder.is_scoped());
        for run in &recording.session.driving.runs {
            self.cancel_run(recording, run.owner);
        }
        if is_callers_recording && recording.was_started_on_request() {
            // The caller's recording would otherwise go on recording the user in the tabs that were driven.
            recording.begin_stop(Owner::Profile, None).ok();
        }
        self.tasks.stop(Owner::Profile);
        self.questions.clear();
        recording.settings.are_callers_stopped = true;
        self.end_driving(recording, EndReason::UserStop);
        let shared = recording.session.driving.pages.iter().filter(|page| page.provenance == Provenance::Shared);
        for tab in shared.map(|page| page.tab).collect::<Vec<_>>() {
            self.pages.give_back(recording, tab);
        }
    }
}

fn count_readable_documents(recording: &Recording) -> Vec<(TabId, usize)> {
    recording.session.driving.active().map(|page| (page.tab, readable_documents(recording, page.tab))).collect()
}

fn readable_documents(recording: &Recording, tab: TabId) -> usize {
    let (_, _, documents) = documents_of(recording, tab);
    documents.map_or(0, |documents| documents.open.len())
}
