//! The way of an event from the recorder to session storage, to the outbox, and on to the daemon.

use serde_json::{Value, json};
use tabtrace_schema::{Result, popup::HostState, wire::ToWorker};

use super::Recording;
use crate::{
    platform::{now, platform},
    worker::{
        events::Event,
        host_connection::HostEvent,
        pending_replies::{Condition, PendingReply},
    },
};

/// While a command is running, the outbox is written at most this often, since the command would wait for each write.
const OUTBOX_DEBOUNCE_MS: i64 = 400;
const RESEND_AFTER_MS: i64 = 5000;

impl Recording {
    /// Persists everything that has changed. The order makes a kill of the worker at any point lose and double nothing:
    ///
    /// 1. Finished events move from the recorder to `session.unwritten`.
    /// 2. Both are saved in one write. Only then are the sensors' messages acknowledged.
    /// 3. The events are written to the outbox, which stores an event only once. Only then is `unwritten` cleared.
    pub async fn commit(&mut self) -> Result<()> {
        self.store_screenshots().await;
        self.collect_recorder_output();
        self.save_and_acknowledge().await?;
        if !self.is_outbox_behind() {
            return Ok(());
        }
        let source = self.current_drafts_source();
        let recorder = self.session.recorder.as_ref().filter(|recorder| !recorder.is_buffering());
        let drafts = recorder.map(|recorder| recorder.drafts(now())).unwrap_or_default();
        self.outbox.add(&self.session.unwritten, self.session.session_id(), drafts).await?;
        self.drafts_source = Some(source);
        if !self.session.unwritten.is_empty() {
            self.session.unwritten.clear();
        }
        Ok(())
    }

    /// Commits, unless all that has changed can wait for a later round. A sensor keeps its messages until they are
    /// saved, so a kill of the worker loses none of them meanwhile.
    pub async fn commit_if_due(&mut self) -> Result<()> {
        self.collect_recorder_output();
        if self.session.is_save_due()? || self.is_outbox_behind() { self.commit().await } else { Ok(()) }
    }

    fn is_outbox_behind(&self) -> bool {
        self.drafts_source != Some(self.current_drafts_source()) || !self.session.unwritten.is_empty()
    }

    fn current_drafts_source(&self) -> (u64, bool) {
        let recorder = &self.session.recorder;
        (recorder.revision(), recorder.as_ref().is_some_and(|recorder| recorder.is_opening(now())))
    }

    /// Returns true if this round should call [`Self::save_without_outbox`] instead of committing.
    pub fn debounces_outbox_write(&mut self, is_caller_acting: bool) -> bool {
        let recorder = self.session.recorder.as_ref();
        let is_steady = recorder.is_some_and(|recorder| !recorder.is_stopping() && !recorder.has_purge_due());
        let may_wait = is_caller_acting && is_steady && !self.replies.have_timeouts();
        if may_wait && now() - *self.debouncing_since.get_or_insert(now()) < OUTBOX_DEBOUNCE_MS {
            return true;
        }
        self.debouncing_since = None;
        false
    }

    /// The first two steps of [`Self::commit`].
    ///
    /// Events queue up while the loop waits for the write, so a burst of them shares the next write. The loop does not
    /// wait if that would only hold up a task, which is likely to borrow the state again at once.
    pub async fn save_without_outbox(&mut self, resumes_tasks: bool) -> Result<()> {
        self.collect_recorder_output();
        self.reconcile_videos();
        if !self.session.is_save_due()? {
            Ok(())
        } else if resumes_tasks && !self.sensors.have_unacknowledged_messages() {
            self.session.begin_save()
        } else {
            self.save_and_acknowledge().await
        }
    }

    fn collect_recorder_output(&mut self) {
        let Some(recorder) = self.session.recorder.for_upkeep() else { return };
        let finished = recorder.take_ready(now());
        // This comes before the acknowledgements, which a sensor takes to mean that it has been told its secret fields.
        recorder.update_tracking(&self.debugger.captured_tabs());
        self.sensors.deliver(recorder.take_orders());
        self.session.add_events(finished);
    }

    async fn save_and_acknowledge(&mut self) -> Result<()> {
        self.session.save().await?;
        self.sensors.acknowledge();
        Ok(())
    }

    /// A screenshot that cannot be stored is reported, but does not keep the steps from being stored.
    pub async fn store_screenshots(&mut self) {
        let screenshots = self.frames.take_unstored_screenshots();
        if self.session.is_buffering() {
            for (file, picture) in screenshots {
                let stored = self.buffer.store.add_screenshot(&file, &picture.jpeg).await;
                self.note_failure(stored);
            }
            return;
        }
        let Some(session_id) = self.session.session_id().filter(|_| !screenshots.is_empty()) else { return };
        let jpegs = screenshots.iter().map(|(file, picture)| (file.as_str(), &picture.jpeg));
        let stored = self.outbox.add_pictures(session_id, jpegs).await;
        self.note_failure(stored);
    }

    pub async fn send_outbox_to_host(&mut self) -> Result<()> {
        match self.host.ready_link() {
            Some(link) => self.outbox.send_unsent(|message| link.send(&message)).await,
            None => Ok(()),
        }
    }

    pub fn reply_to_starts_and_flushes(&mut self) {
        let recorder = self.session.recorder.as_ref();
        let video_tab = recorder.and_then(|recorder| recorder.video_tab());
        let video_tab = video_tab.filter(|&tab| self.debugger.sends_frames_of(tab));
        let is_met = |reply: &PendingReply| match reply.condition {
            Condition::Started { .. } => {
                video_tab.is_none_or(|tab| self.frames.has_picture_since(tab, reply.since))
                    && !self.debugger.is_getting_ready()
            }
            Condition::Flushed => recorder.is_none_or(|recorder| recorder.has_released(reply.since)),
            Condition::VideoEnded { .. } | Condition::RecordingEnded => false,
        };
        for PendingReply { call, condition, .. } in self.replies.take_if(|reply| is_met(reply) || reply.has_timed_out())
        {
            let reply = match condition {
                Condition::Started { reply } => reply.unwrap_or_else(|| json!(self.status())),
                _ => Value::Null,
            };
            self.host.reply(call, Ok(reply));
        }
    }

    pub async fn handle_host_event(&mut self, event: HostEvent) -> Result<()> {
        match event {
            HostEvent::Message(message) => self.handle_daemon_message(message).await?,
            HostEvent::Closed(port, reason) => self.host.handle_close(&port, reason),
            HostEvent::Offered(port) => {
                if self.host.handle_offer(port) {
                    self.connect_to_host();
                }
            }
            HostEvent::Reconnect if self.host.has_port() => {}
            HostEvent::Reconnect => self.connect_to_host(),
            HostEvent::Resend => self.outbox.rewind(),
            HostEvent::RecentRecordings(recordings) => self.host.recent_recordings = recordings.unwrap_or_default(),
        }
        Ok(())
    }

    async fn handle_daemon_message(&mut self, message: ToWorker) -> Result<()> {
        match message {
            ToWorker::Welcome { .. } => {
                self.host.handle_welcome();
                self.outbox.rewind();
                self.session.videos.reconnected();
                self.frames.request_video_frames();
            }
            ToWorker::Ack { session_id, through } => self.handle_acknowledgement(&session_id, through).await?,
            ToWorker::Purged { id } => {
                if let Some(session_id) = self.outbox.confirm_purge(&id).await? {
                    self.handle_acknowledgement(&session_id, 0).await?;
                }
            }
            ToWorker::Refused { error, .. } => {
                self.host.refusal =
                    Some(format!("The host cannot store the recording, so the browser keeps it. {error}"));
                if self.outbox.suspend() {
                    self.events.send_after(RESEND_AFTER_MS, Event::Host(HostEvent::Resend));
                }
            }
            ToWorker::Refresh => {
                // The daemon cannot change the files of a copy from a store, which would otherwise reload for ever.
                let installed = platform().installed_build().await;
                self.host.has_newer_extension = installed.is_ok_and(|build| build != self.host.build);
            }
            ToWorker::Bye => self.host.state = HostState::Stopped,
            ToWorker::FrameTaken => self.session.videos.untracked_mut().frame_taken(),
            ToWorker::Trouble(gap) => {
                self.problem = Some(gap.detail.clone());
                if let Some(recorder) = self.session.recorder.as_mut() {
                    recorder.record_host_gap(gap, now());
                }
            }
            // The link and the loop route these to other components.
            ToWorker::Call { .. }
            | ToWorker::Progress(_)
            | ToWorker::Reply { .. }
            | ToWorker::Client { .. }
            | ToWorker::Cancel { .. } => {}
        }
        Ok(())
    }

    async fn handle_acknowledgement(&mut self, session_id: &str, through: u64) -> Result<()> {
        self.host.refusal = None;
        if let Some(summary) = self.outbox.acknowledge(session_id, through).await? {
            self.host.recent_recordings.push(summary);
            self.host.fetch_recent_recordings();
        }
        Ok(())
    }

    /// Reloading clears session storage, so it waits until nothing is being recorded or saved. The buffer goes on
    /// from its files.
    pub async fn reload_extension_if_outdated(&self) -> Result<()> {
        let is_recorder_free = self.session.recorder.is_none() || self.session.is_buffering();
        let is_buffer_written = self.session.buffered.is_empty() && self.buffer.saves.is_empty();
        if self.host.has_newer_extension && is_recorder_free && is_buffer_written && self.downloads.is_idle() {
            self.host.drain().await;
            platform().reload_extension().await?;
        }
        Ok(())
    }
}
