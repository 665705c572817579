//! The end of each round of the loop: reconciling the browser with the worker's state, and persisting that state.

use tabtrace_schema::Result;

use super::{driver::Driver, partition::Partition, recording::Recording, sensor_ports};

pub struct Round {
    /// True if a task borrowed the state in this round, and now goes on.
    pub resumes_tasks: bool,
    pub is_popup_open: bool,
}

impl Round {
    pub async fn finish(self, recording: &mut Recording, driver: &mut Driver) -> Result<()> {
        recording.session.partitions_mut().for_each(Partition::tick_recorder);
        recording.session.share_secrets();
        recording.session.share_room_for_traffic();
        recording.stop_expecting_overdue_run();
        driver.reconcile(recording);
        reconcile_frames(recording);
        if recording.debounces_outbox_write(driver.is_acting()) {
            return recording.save_without_outbox(self.resumes_tasks).await;
        }

        let (mut purged, mut ended) = (Ok(()), Vec::new());
        for owner in recording.session.owners() {
            purged = purged.and(recording.purge_late_secrets(owner, false).await);
            if recording.session.partition(owner).is_some_and(Partition::is_ready_to_end) {
                purged = purged.and(recording.purge_late_secrets(owner, true).await);
                recording.store_screenshots().await;
                ended.extend(recording.end(owner).map(|status| (owner, status)));
                driver.forget_run(recording, owner).await;
            }
        }
        recording.store_screenshots().await;
        let committed = recording.commit_if_due().await.and(purged);
        recording.reconcile_videos();
        let committed = committed.and(retire_unused_recorder(recording, driver).await);
        let committed = committed.and(recording.reconcile_buffer().await);
        if !recording.is_between_runs() {
            recording.sensors.unregister_if_unneeded(&recording.session).await;
        }

        // Whoever gets a reply may ask the daemon next, so the daemon gets the events first.
        recording.send_outbox_to_host().await?;
        recording.reply_to_starts_and_flushes();
        for (owner, status) in ended {
            recording.reply_to_stops(owner, &status, &committed);
        }
        recording.downloads.start_when_ready(&recording.outbox, &recording.host).await?;
        if !self.is_popup_open {
            recording.reload_extension_if_outdated().await?;
        }
        committed
    }
}

fn reconcile_frames(recording: &mut Recording) {
    for Partition { frames, recorder, videos, .. } in recording.session.partitions_mut() {
        frames.reconcile(recorder, videos, &mut recording.debugger);
    }
}

/// Takes the debugger and the sensors out of the main partition's pages once no recording, buffer, video or CDP client
/// needs its recorder.
async fn retire_unused_recorder(recording: &mut Recording, driver: &mut Driver) -> Result<()> {
    if !recording.drop_unused_recorder().await? {
        return Ok(());
    }
    driver.reconcile_debugger(recording);
    reconcile_frames(recording);
    recording.sensors.stop_unneeded(&recording.session);
    sensor_ports::unregister_for_buffer().await;
    recording.session.save().await
}
