//! The way of an event from the recorder to session storage, to the outbox, and on to the daemon.

use serde_json::{Value, json};
use tabtrace_schema::{Result, popup::HostState, wire::ToWorker};

use super::Recording;
use crate::{
    platform::{now, platform},
    worker::{
        events::Event,
        host_connection::HostEvent,
        partition::Partition,
        pending_replies::{Condition, PendingReply},
    },
};

/// While a command or a series is running, the outbox is written at most this often, since they would wait for each write.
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
        let behind = self.session.partitions().filter(|it| it.stored_drafts_source != Some(it.drafts_source()));
        let recorders = behind.filter_map(|partition| partition.recorder.as_ref());
        let drafts = recorders.filter_map(|recorder| Some((recorder.session_id()?, recorder.drafts(now())))).collect();
        let sources: Vec<_> = self.session.partitions().map(Partition::drafts_source).collect();
        self.outbox.add(&self.session.unwritten, drafts).await?;
        for (partition, source) in self.session.partitions_mut().zip(sources) {
            partition.stored_drafts_source = Some(source);
        }
        if !self.session.unwritten.is_empty() {
            self.session.unwritten.clear();
        }
        Ok(())
    }

    /// Commits, unless all that has changed can wait for a later round. A sensor keeps its messages until they are
    /// saved, so a kill of the worker loses none of them meanwhile.
    pub async fn commit_if_due(&mut self) -> Result<()> {
        self.collect_recorder_output();
        if self.session.is_save_due()? || self.is_outbox_behind() || self.has_due_reply() {
            self.commit().await
        } else {
            Ok(())
        }
    }

    fn is_outbox_behind(&self) -> bool {
        !self.session.unwritten.is_empty()
            || self.session.partitions().any(|it| it.stored_drafts_source != Some(it.drafts_source()))
    }

    /// Returns true if this round should call [`Self::save_without_outbox`] instead of committing.
    pub fn debounces_outbox_write(&mut self, is_caller_acting: bool) -> bool {
        let may_wait = (is_caller_acting || self.session.has_only_series()) && self.session.has_recorder() && {
            self.collect_recorder_output();
            !self.has_due_reply() && !self.session.partitions().any(Partition::needs_commit)
        };
        if may_wait && now() - *self.debouncing_since.get_or_insert(now()) < OUTBOX_DEBOUNCE_MS {
            return true;
        }
        self.debouncing_since = None;
        false
    }

    /// The second step of [`Self::commit`].
    ///
    /// Events queue up while the loop waits for the write, so a burst of them shares the next write. The loop does not
    /// wait if that would only hold up a task, which is likely to borrow the state again at once.
    pub async fn save_without_outbox(&mut self, resumes_tasks: bool) -> Result<()> {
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
        let captured_tabs = self.debugger.captured_tabs();
        for owner in self.session.owners() {
            let Some(recorder) = self.session.partition_mut(owner).and_then(|it| it.recorder.for_upkeep()) else {
                continue;
            };
            let finished = recorder.take_ready(now());
            // This comes before the acknowledgements, which a sensor takes to mean that it has been told its secret
            // fields.
            recorder.update_tracking(&captured_tabs);
            self.sensors.deliver(recorder.take_orders());
            self.session.add_events(owner, finished);
        }
    }

    async fn save_and_acknowledge(&mut self) -> Result<()> {
        self.session.save().await?;
        self.sensors.acknowledge();
        Ok(())
    }

    /// A screenshot that cannot be stored is reported, but does not keep the steps from being stored.
    pub async fn store_screenshots(&mut self) {
        if self.session.is_buffering() {
            for (file, picture) in self.session.main.frames.take_unstored_screenshots() {
                let stored = self.buffer.store.add_screenshot(&file, &picture.jpeg).await;
                self.note_failure(stored);
            }
        }
        let mut stored = Ok(());
        for partition in self.session.partitions_mut() {
            let screenshots = partition.frames.take_unstored_screenshots();
            let Some(session_id) = partition.session_id() else { continue };
            let jpegs = screenshots.iter().map(|(file, picture)| (file.as_str(), &picture.jpeg));
            stored = stored.and(self.outbox.add_pictures(session_id, jpegs).await);
        }
        self.note_failure(stored);
    }

    pub async fn send_outbox_to_host(&mut self) -> Result<()> {
        match self.host.ready_link() {
            Some(link) => self.outbox.send_unsent(|message| link.send(&message)).await,
            None => Ok(()),
        }
    }

    fn has_due_reply(&self) -> bool {
        self.replies.iter().any(|reply| self.is_due(reply))
    }

    fn is_due(&self, reply: &PendingReply) -> bool {
        let main = &self.session.main;
        let video_tab = main.recorder.as_ref().and_then(|recorder| recorder.video_tab());
        let video_tab = video_tab.filter(|&tab| self.debugger.sends_frames_of(tab));
        let is_met = match reply.condition {
            Condition::Started { .. } => {
                video_tab.is_none_or(|tab| main.frames.has_picture_since(tab, reply.since))
                    && !self.debugger.is_getting_ready(main)
            }
            Condition::Flushed(Some(owner)) => {
                self.session.recorder(owner).is_none_or(|it| it.has_released(reply.since))
            }
            Condition::RequestsFlushed(owner) => {
                self.session.recorder(owner).is_none_or(|it| it.has_released_requests(reply.since))
            }
            Condition::Flushed(None) => self.session.recorders().all(|recorder| recorder.has_released(reply.since)),
            Condition::VideoEnded { .. } | Condition::RecordingEnded(_) => false,
        };
        is_met || reply.has_timed_out()
    }

    pub fn reply_to_starts_and_flushes(&mut self) {
        let due: Vec<_> = self.replies.iter().filter(|reply| self.is_due(reply)).map(|reply| reply.call).collect();
        for PendingReply { call, condition, .. } in self.replies.take_if(|reply| due.contains(&reply.call)) {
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
                self.frames_in_flight.clear();
                for Partition { videos, frames, .. } in self.session.partitions_mut() {
                    videos.reconnected();
                    frames.request_video_frames();
                }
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
            ToWorker::FrameTaken => {
                let owner = self.frames_in_flight.pop_front();
                if let Some(partition) = owner.and_then(|owner| self.session.partition_mut(owner)) {
                    partition.videos.untracked_mut().frame_taken();
                }
            }
            ToWorker::Trouble(gap) => {
                self.problem = Some(gap.detail.clone());
                for recorder in self.session.partitions_mut().filter_map(|partition| partition.recorder.as_mut()) {
                    recorder.record_host_gap(gap.clone(), now());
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
        let is_recorder_free = self.session.recorders().all(|recorder| recorder.is_buffering());
        let is_buffer_written = self.session.buffered.is_empty() && self.buffer.saves.is_empty();
        if self.host.has_newer_extension && is_recorder_free && is_buffer_written && self.downloads.is_idle() {
            self.host.drain().await;
            platform().reload_extension().await?;
        }
        Ok(())
    }
}
