//! The end of each round of the loop: reconciling the browser with the worker's state, and persisting that state.

use tabtrace_schema::Result;

use super::{driver::Driver, recording::Recording};

pub struct Round {
    /// True if a task borrowed the state in this round, and now goes on.
    pub resumes_tasks: bool,
    pub is_popup_open: bool,
}

impl Round {
    pub async fn finish(self, recording: &mut Recording, driver: &mut Driver) -> Result<()> {
        recording.session.tick_recorder();
        driver.reconcile(recording);
        recording.frames.reconcile(&mut recording.session, &mut recording.debugger);
        if recording.debounces_outbox_write(driver.is_acting()) {
            return recording.save_without_outbox(self.resumes_tasks).await;
        }

        let mut purged = recording.purge_late_secrets(false).await;
        let is_ending = recording.is_ready_to_end();
        if is_ending {
            purged = purged.and(recording.purge_late_secrets(true).await);
        }
        recording.store_screenshots().await;
        let mut final_status = None;
        if is_ending {
            final_status = recording.end();
            driver.forget_run(recording);
        }
        let committed = recording.commit_if_due().await.and(purged);
        recording.reconcile_videos();
        let committed = committed.and(retire_unused_recorder(recording, driver).await);
        let committed = committed.and(recording.reconcile_buffer().await);

        // Whoever gets a reply may ask the daemon next, so the daemon gets the events first.
        recording.send_outbox_to_host().await?;
        recording.reply_to_starts_and_flushes();
        if let Some(status) = final_status {
            recording.reply_to_stops(&status, &committed);
        }
        recording.downloads.start_when_ready(&recording.outbox, &recording.host).await?;
        if !self.is_popup_open {
            recording.reload_extension_if_outdated().await?;
        }
        committed
    }
}

/// Takes the debugger and the sensors out of every page once no recording, buffer, video or CDP client needs the recorder.
async fn retire_unused_recorder(recording: &mut Recording, driver: &mut Driver) -> Result<()> {
    if !recording.drop_unused_recorder().await? {
        return Ok(());
    }
    driver.reconcile_debugger(recording);
    recording.frames.reconcile(&mut recording.session, &mut recording.debugger);
    recording.sensors.remove_all().await;
    recording.session.save().await
}
