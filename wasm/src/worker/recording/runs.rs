//! The recording of a run, which has a partition of its own from the run's beginning to its end.

use tabtrace_schema::{Result, drive::Secret, wire::CaptureOptions};

use super::{Recording, lifecycle::new_session};
use crate::{
    driver::Owner,
    platform::{now, platform},
    recorder::{Recorder, TabId},
    secrets::{KnownSecrets, SecretKind},
    worker::{foreground::Foreground, partition::Partition},
};

/// The next run of a series normally begins within this time.
const BETWEEN_RUNS_MS: i64 = 1000;

impl Recording {
    /// Starts a recording with no tab in it, and returns its id. Every recorder learns the run's secrets before any page
    /// can show them.
    pub async fn start_for_run(
        &mut self,
        owner: Owner,
        task: &str,
        extras: CaptureOptions,
        secrets: &[Secret],
    ) -> Result<String> {
        let (session, front) = (new_session(task, extras, false), platform().active_tab(None));
        let foreground = Foreground::read();
        let (session, front, foreground) = futures_util::future::try_join3(session, front, foreground).await?;
        self.debugger.foreground = foreground;
        self.fetch_host_privacy().await?;
        self.sensors.register_everywhere().await?;

        self.reset_clock_if_unused();
        let session_id = session.id.clone();
        let mut known = self.session.with_secrets_of_runs(self.session.known_secrets().clone());
        let mut given = KnownSecrets::default();
        for Secret { name, value, .. } in secrets {
            for known in [&mut known, &mut given] {
                known.learn(&format!("{session_id}/{name}"), SecretKind::Password, value, None);
            }
        }
        self.session.partitions_mut().for_each(|partition| partition.adopt_secrets(&given));
        let mut recorder = Recorder::new(&[], front.map(|tab| tab.id)).with_known(known);
        recorder.begin(Some(session), true, self.settings.rules(), now());
        self.session.runs.push(Partition::for_run(owner, recorder));
        self.problem = None;
        Ok(session_id)
    }

    /// Leaves the sensor registered and the badge as it is for a moment, since a series would only set them up again.
    pub fn expect_next_run(&mut self) {
        self.next_run_expected_until = Some(now() + BETWEEN_RUNS_MS);
    }

    pub fn is_between_runs(&self) -> bool {
        !self.session.has_recorder() && self.next_run_expected_until.is_some()
    }

    pub fn stop_expecting_overdue_run(&mut self) {
        self.next_run_expected_until.take_if(|until| *until <= now());
    }

    /// Moves the tab to another owner's recorder. The debugger attaches anew, so that nothing which the last owner has set
    /// up stays in force.
    pub fn move_tab(&mut self, tab: TabId, to: Owner, is_opened_by_page: bool) {
        if self.session.partition_of(tab).owner() == to {
            return;
        }
        self.debugger.detach(tab, &mut self.session);
        let moved = self.session.recorder_in_mut(tab).and_then(|recorder| recorder.take_tab(tab, now()));
        if let Some((moved, recorder)) = moved.zip(self.session.recorder_mut(to)) {
            recorder.add_tab(moved, is_opened_by_page);
        }
    }

    /// Call this when the run's recording has ended. With `leaves_pages`, a page may go on showing the run's secrets.
    pub fn remove_partition(&mut self, owner: Owner, leaves_pages: bool) {
        for tab in self.session.recorder(owner).map(Recorder::tab_ids).unwrap_or_default() {
            self.move_tab(tab, Owner::Profile, false);
        }
        let session = &mut self.session;
        let ended = session.runs.extract_if(.., |run| run.owner() == owner).next();
        if let Some(known) =
            ended.as_ref().and_then(|run| run.own_secrets.as_ref().or(run.recorder.as_ref().map(Recorder::known)))
        {
            if session.main.recorder.is_some() {
                session.main.adopt_secrets(known);
            } else if leaves_pages || self.settings.buffer.is_on() {
                session.kept_secrets.adopt(known);
            }
        }
        self.sensors.stop_unneeded(session);
    }
}
