//! Purging a secret that became known late from the outbox, and having the daemon purge its copy and the videos.

use tabtrace_schema::{Result, wire::ToDaemon};

use super::{Worker, memory::random_id, outbox::PendingPurge};
use crate::chrome::now;

/// Steps share the thread, so a long recording is swept over many rounds.
const EVENTS_A_ROUND: u32 = 300;

impl Worker {
    /// With `is_final`, every secret is dealt with before it returns, as the recorder is about to forget them.
    pub(super) async fn purge_late_secrets(&mut self, is_final: bool) -> Result<()> {
        let Some(recorder) = &mut self.memory.recorder else { return Ok(()) };
        if is_final || recorder.is_stopping() || self.memory.videos.is_stopping() {
            recorder.review_new_secrets(now(), true);
        }
        if !recorder.has_purge_due() {
            return Ok(());
        }
        self.purge_videos().await?;
        // The sweep reads the outbox, so that must have all that has left the recorder.
        self.commit().await?;
        while self.sweep_outbox().await? && is_final {}
        self.send_to_host().await
    }

    async fn purge_videos(&mut self) -> Result<()> {
        let Some(recorder) = &mut self.memory.recorder else { return Ok(()) };
        let screens = recorder.take_unreported_screens();
        // The last picture before a still page may be among those that go.
        screens.iter().for_each(|screen| self.camera.want_frame_of(screen.tab));
        let mut footage: Vec<_> =
            screens.iter().flat_map(|screen| self.memory.videos.footage_of(screen.tab, &screen.time)).collect();
        if recorder.sweep().is_some_and(|sweep| sweep.through == 0) {
            footage.extend(self.memory.videos.take_console_lines(|line| recorder.swept(line).is_some()));
        }
        if footage.is_empty() {
            return Ok(());
        }
        let purge = PendingPurge { id: random_id(12)?, footage, ..PendingPurge::default() };
        self.outbox.add_purge(self.memory.session_id(), &[], purge).await
    }

    /// Mends the next events. Gives whether more are left.
    async fn sweep_outbox(&mut self) -> Result<bool> {
        let Some(recorder) = &mut self.memory.recorder else { return Ok(false) };
        let Some(session_id) = recorder.session_id().map(str::to_owned) else {
            recorder.advance_sweep(None);
            return Ok(false);
        };
        let Some(through) = recorder.sweep().map(|sweep| sweep.through) else { return Ok(false) };
        let stored = self.outbox.events_after(&session_id, through, EVENTS_A_ROUND).await?;
        let (events, screenshots): (Vec<_>, Vec<_>) = stored.iter().filter_map(|event| recorder.swept(event)).unzip();
        let is_done = stored.len() < EVENTS_A_ROUND as usize;
        let kept_screenshots = recorder.pending_screenshots();
        let Some(sweep) = recorder.sweep() else { return Ok(false) };
        sweep.needs_erasing |= !events.is_empty();
        let erases = is_done && sweep.needs_erasing;
        if erases || !events.is_empty() {
            // After a kill, the events that are mended by now would no longer show that there is something to erase.
            self.memory.save().await?;
            let seqs = events.iter().map(|event| event.seq).collect();
            let purge = PendingPurge {
                id: random_id(12)?,
                seqs,
                screenshots: screenshots.concat(),
                erases,
                ..PendingPurge::default()
            };
            self.outbox.add_purge(Some(&session_id), &events, purge).await?;
        }
        if let Some(recorder) = &mut self.memory.recorder {
            recorder.advance_sweep(stored.last().filter(|_| !is_done).map(|event| event.seq));
        }
        if !events.is_empty() {
            // The popup's lines, and the errors that commands tell, may hold it too.
            self.memory.lines.clear();
            self.memory.errors.retain(|error| events.iter().all(|event| event.id != error.id));
        }
        if erases {
            self.outbox.erase_earlier_values(&session_id, &kept_screenshots).await?;
        }
        Ok(!is_done)
    }

    /// Call this after the batches, so that the daemon has every event that a purge names.
    pub(super) async fn send_purges(&mut self) -> Result<()> {
        let Some(link) = self.host.welcomed_link() else { return Ok(()) };
        while let Some(purge) = self.outbox.next_purge().await? {
            link.send(&ToDaemon::Purge(purge));
        }
        Ok(())
    }
}
