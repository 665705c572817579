//! Saving the last minutes as an ordinary recording, which then takes the usual way through the outbox.

use std::collections::HashSet;

use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Event, Redacted, Result, Timestamp,
    payload::Gap,
    video::{FilmedPage, Video, VideoMessage, VideoOptions},
    wire::{RecordState, RecordStatus, ToDaemon},
};

use super::{Recording, Requester, lifecycle::session_start};
use crate::{
    buffer::SavedTrace,
    driver::Owner,
    platform::{now, random_id},
    secrets::Redactor,
    worker::outbox::screenshot_files,
};

/// Input from just before the request may still be on its way to the worker.
const ARRIVAL_MS: i64 = 200;
/// A step that has not settled by then is saved as it stands.
const SETTLE_TIMEOUT_MS: i64 = 4000;

pub struct PendingSave {
    task: String,
    requester: Requester,
    until: i64,
    is_settling: bool,
}

impl Recording {
    pub fn begin_save(&mut self, task: String, requester: Requester) -> Result<()> {
        if !self.settings.buffer.is_on() {
            let message = "The last minutes are not being kept. Switch a site on under “Last minutes” in the popup.";
            return Err(Error::new(ErrorCode::NotRecording, message));
        }
        self.buffer.saves.push(PendingSave { task, requester, until: now() + ARRIVAL_MS, is_settling: false });
        Ok(())
    }

    pub(super) async fn finish_saves_when_ready(&mut self) {
        for mut save in std::mem::take(&mut self.buffer.saves) {
            if !self.is_ready_for(&mut save) {
                self.buffer.saves.push(save);
                continue;
            }
            match (self.save_buffer(&save.task).await, save.requester) {
                (saved, Requester::Daemon { call }) => self.host.reply(call, saved.map(|status| json!(status))),
                (Ok(status), Requester::User) => self.downloads.request(status.session_id.unwrap_or_default()),
                (Err(error), Requester::User) => self.problem = Some(error.message),
            }
        }
    }

    fn is_ready_for(&mut self, save: &mut PendingSave) -> bool {
        if now() < save.until {
            return false;
        }
        let Some(recorder) = self.session.main.recorder.as_mut().filter(|recorder| recorder.is_buffering()) else {
            return true;
        };
        if !std::mem::replace(&mut save.is_settling, true) {
            recorder.settle_for_save(now());
        }
        (recorder.has_released(save.until) && recorder.has_pages_for_save()) || now() - save.until >= SETTLE_TIMEOUT_MS
    }

    async fn save_buffer(&mut self, task: &str) -> Result<RecordStatus> {
        let start = session_start(task).await?;
        self.commit().await?;
        self.purge_late_secrets(Owner::Profile, true).await?;
        // A full disk costs the video its last frame, and is no reason to refuse the save.
        self.write_latest_frame().await.ok();

        let session_id = random_id(12)?;
        let from = now() - self.settings.buffer.length_ms();
        let recorder = self.session.main.recorder.as_ref();
        let mut latest = self.session.buffered.clone();
        latest.extend(recorder.filter(|it| it.is_buffering()).map(|it| it.drafts(now())).unwrap_or_default());
        let files = self.buffer.store.index.event_files();
        let mut trace = SavedTrace::new(session_id.clone(), from);
        for file in &files {
            self.buffer.store.events_in(file).await.iter().for_each(|event| trace.survey(event));
        }
        latest.iter().for_each(|event| trace.survey(event));

        let rules = self.settings.rules();
        let current_page = recorder.and_then(|recorder| recorder.last_buffered_page());
        let redactor = Redactor { known: self.session.known_secrets(), rules: &rules };
        let Some(beginning) = trace.begin(start, current_page, self.gaps_since(from), redactor) else {
            let length = self.settings.buffer.length_in_words();
            let message = format!("Nothing has happened in {length} on the sites that are switched on.");
            return Err(Error::new(ErrorCode::NotRecording, message));
        };
        let Timestamp(started) = beginning[0].ts;
        let task = beginning[0].data["task"].as_str().map(String::from);
        self.outbox.add(&beginning, Vec::new()).await?;
        let mut copied = HashSet::new();
        for file in &files {
            let events = self.buffer.store.events_in(file).await;
            self.copy_to_outbox(&mut trace, events, &mut copied).await?;
        }
        self.copy_to_outbox(&mut trace, latest, &mut copied).await?;
        let page = self.session.main.recorder.as_mut().and_then(|recorder| recorder.take_page_for_save());
        let end = trace.end(now(), page, Redactor { known: self.session.known_secrets(), rules: &rules });
        self.outbox.add(std::slice::from_ref(&end), Vec::new()).await?;
        self.send_outbox_to_host().await?;
        self.send_buffered_video(&session_id, started, end.ts).await?;
        Ok(RecordStatus {
            state: RecordState::Stopped,
            session_id: Some(session_id),
            task,
            started_at: Some(Timestamp(started)),
            elapsed_ms: (end.ts.0 - started).unsigned_abs(),
            events: end.seq,
            ..RecordStatus::default()
        })
    }

    async fn copy_to_outbox(
        &mut self,
        trace: &mut SavedTrace,
        events: Vec<Redacted<Event>>,
        copied_screenshots: &mut HashSet<String>,
    ) -> Result<()> {
        let store = &self.buffer.store;
        let convert = |event| trace.convert(event, |path| store.index.screenshot(path).is_some());
        let events: Vec<_> = events.into_iter().filter_map(convert).collect();
        for event in &events {
            for path in screenshot_files(event).filter(|path| copied_screenshots.insert(path.to_string())) {
                let jpeg = store.screenshot(path).await;
                self.outbox.add_pictures(&event.session_id, jpeg.iter().map(|jpeg| (path, jpeg))).await?;
            }
        }
        self.outbox.add(&events, Vec::new()).await
    }

    /// As for any recording, there is a video only if the host is there to encode it.
    async fn send_buffered_video(&self, session_id: &str, from: i64, stopped_at: Timestamp) -> Result<()> {
        let frames = self.buffer.store.index.frames_since(from);
        let (Some(link), Some(&(started, _))) = (self.host.ready_link(), frames.first()) else { return Ok(()) };
        let id = random_id(12)?;
        let send = |message| link.send(&ToDaemon::Video(message));
        send(VideoMessage::Start(Video {
            id: id.clone(),
            session_id: Some(session_id.into()),
            is_recordings_own: true,
            page: None,
            options: VideoOptions { capture_console_logs: false, ..VideoOptions::default() },
            started_at: Timestamp(started),
        }));
        for (ts, file) in frames {
            if let Some(jpeg) = self.buffer.store.picture_in(file).await {
                send(VideoMessage::PastFrame { video: id.clone(), ts: Timestamp(ts), jpeg });
            }
        }
        let redactor = Redactor { known: self.session.known_secrets(), rules: &self.settings.rules() };
        send(VideoMessage::Stop { id, stopped_at, page: redactor.video_page(FilmedPage::default(), now()) });
        Ok(())
    }

    /// What the saved recording lacks as a whole.
    fn gaps_since(&self, from: i64) -> Vec<Gap> {
        let gap = |cause: &str, detail: &str| Gap { cause: cause.into(), detail: detail.into(), lost: None };
        let mut gaps = Vec::new();
        if !self.settings.buffer.uses_debugger {
            let detail = "These minutes were kept without the debugger, so they have no response bodies, console lines \
                          or pictures.";
            gaps.push(gap("without_debugger", detail));
        }
        if self.buffer.store.index.lost_until.is_some_and(|until| until >= from) {
            gaps.push(gap(
                "buffer_full",
                "Some of these minutes are missing, because the buffer or the disk was full.",
            ));
        }
        gaps
    }
}
