//! Keeping the daemon up to date, and doing what it asks.

use serde_json::{Value, json};
use tabtrace_schema::{
    Event, Result,
    wire::{DaemonRequest, Hello, ToDaemon, ToWorker, WorkerRequest},
};

use super::{
    Worker,
    control::Requester,
    driver::{run_has_ended, stopped},
    host::HostEvent,
    signals::Signal,
    surface::RECENT_SHOWN,
};
use crate::{
    chrome::{self, now},
    clock::Clock,
    popup::HostState,
};

const RESEND_AFTER_MS: i64 = 5000;
/// A page that shows a dialog, or is busy, answers the debugger late or never.
const START_WAIT_MS: i64 = 5000;
const FLUSH_WAIT_MS: i64 = 3000;

/// A call that has started or resumed something, and waits for its answer.
pub struct Starter {
    call: u64,
    since: i64,
    /// The recording's status if there is none.
    answer: Option<Value>,
}

impl Worker {
    pub(super) fn connect_host(&mut self) {
        self.host.connect(Hello {
            profile: self.settings.profile.clone(),
            browser: browser_name(),
            version: env!("CARGO_PKG_VERSION").into(),
            build: self.build.clone(),
            recording: self.memory.session_id().map(str::to_owned),
            crash: self.unlogged_crash.take(),
            is_run: self.memory.driving.run.is_some(),
        });
    }

    /// Chrome drops what is still queued on a port that closes. The answer to a later call shows that nothing is.
    pub(super) async fn drain_port(&self) {
        if let Some(link) = self.host.welcomed_link() {
            link.call::<Value>(DaemonRequest::Privacy).await.ok();
        }
    }

    pub(super) async fn host_event(&mut self, event: HostEvent) -> Result<()> {
        match event {
            HostEvent::Closed(port, reason) => self.host.closed(&port, reason),
            HostEvent::Retry if self.host.has_port() => {}
            HostEvent::Retry => self.connect_host(),
            HostEvent::Resend => self.outbox.rewind(),
            HostEvent::Recent(recent) => self.recent = recent.unwrap_or_default(),
            HostEvent::Message(ToWorker::Welcome { .. }) => {
                self.host.welcomed();
                self.outbox.rewind();
                self.memory.videos.reconnected();
                self.camera.want_frame();
                self.fetch_recent();
            }
            HostEvent::Message(ToWorker::Ack { session_id, through }) => {
                self.acknowledged(&session_id, through).await?
            }
            HostEvent::Message(ToWorker::Purged { id }) => {
                if let Some(session_id) = self.outbox.confirm_purge(&id).await? {
                    self.acknowledged(&session_id, 0).await?;
                }
            }
            HostEvent::Message(ToWorker::Refused { error, .. }) => {
                self.surface.refusal =
                    Some(format!("The host cannot store the recording, so the browser keeps it. {error}"));
                if self.outbox.hold() {
                    self.signals.after(RESEND_AFTER_MS, Signal::Host(HostEvent::Resend));
                }
            }
            HostEvent::Message(ToWorker::Call { id, request }) => self.serve(id, request).await,
            HostEvent::Message(ToWorker::Progress(progress)) => self.pages.progressed(*progress),
            HostEvent::Message(ToWorker::Refresh) => self.wants_refresh = self.has_other_files().await,
            HostEvent::Message(ToWorker::Bye) => self.host.state = HostState::Stopped,
            HostEvent::Message(ToWorker::FrameTaken) => self.memory.videos.frame_taken(),
            HostEvent::Message(ToWorker::Trouble(gap)) => {
                self.surface.problem = Some(gap.detail.clone());
                self.memory.recorder.iter_mut().for_each(|recorder| recorder.host_trouble(gap.clone(), now()));
            }
            HostEvent::Message(ToWorker::Reply { .. } | ToWorker::Client { .. } | ToWorker::Cancel { .. }) => {}
        }
        Ok(())
    }

    async fn acknowledged(&mut self, session_id: &str, through: u64) -> Result<()> {
        self.surface.refusal = None;
        let summary = self.outbox.summaries().find(|summary| summary.session_id == session_id).cloned();
        if self.outbox.acknowledge(session_id, through).await? {
            self.recent.extend(summary);
            self.fetch_recent();
        }
        Ok(())
    }

    /// A store's copy has files of its own, which the daemon cannot change. It would reload for ever.
    async fn has_other_files(&self) -> bool {
        let read = async {
            let response = chrome::settled(chrome::invoke(&js_sys::global(), "fetch", ("build.txt",))?).await?;
            chrome::settled(chrome::invoke(&response, "text", ())?).await
        };
        read.await.is_ok_and(|build| build != self.build.as_str())
    }

    async fn serve(&mut self, id: u64, request: WorkerRequest) {
        let is_start = match request {
            WorkerRequest::RecordResume => self.status().pause_reason.is_some(),
            _ => matches!(request, WorkerRequest::RecordStart { .. } | WorkerRequest::VideoStart { .. }),
        };
        // A worker that has slept has had no round in which to do this.
        self.expire_grants();
        let outcome = match request {
            WorkerRequest::RecordStart { .. } | WorkerRequest::RecordResume | WorkerRequest::VideoStart { .. }
                if self.settings.are_callers_stopped =>
            {
                Err(stopped())
            }
            WorkerRequest::RecordStart { task, extras, is_scoped } => {
                self.start(task, extras, is_scoped).await.map(|()| None)
            }
            WorkerRequest::RecordPause => self.pause().map(|()| None),
            WorkerRequest::RecordResume => self.resume().map(|()| None),
            WorkerRequest::RecordStatus => Ok(None),
            WorkerRequest::VideoStart { options } => self.start_video(options).await.map(|video| Some(json!(video))),
            WorkerRequest::VideoStatus => Ok(Some(json!(self.memory.videos.all().collect::<Vec<_>>()))),
            WorkerRequest::RecordStop => {
                return self.stop(Requester::Daemon(id)).unwrap_or_else(|error| self.reply(id, Err(error)));
            }
            WorkerRequest::Drive { terms, action, answer_within_ms } => {
                return self.drive(id, terms, *action, answer_within_ms).await;
            }
            WorkerRequest::AdmitClient { client, terms } => return self.admit_client(id, client, terms).await,
            WorkerRequest::RunBegin { task, extras, terms, charter, start, is_from_extension } => {
                let granted = if is_from_extension { self.pages.take_offered_origins() } else { Vec::new() };
                self.begin_run(task, extras, terms, charter, start, granted).await.map(|begun| Some(json!(begun)))
            }
            WorkerRequest::RunHandOver { page } => self.hand_over(page).await.map(|()| None),
            WorkerRequest::OpenTab { url } => return self.open_tab(id, url),
            WorkerRequest::IsWatched => return self.reply(id, Ok(self.pages.has_panel().into())),
            WorkerRequest::Note { session_id, ts, step, payload } => {
                let recorder =
                    self.memory.recorder.as_mut().filter(|recorder| recorder.session_id() == Some(&session_id));
                let noted =
                    recorder.map(|recorder| recorder.note(Clock::with(|clock| clock.own(ts.0)), step, *payload));
                return self.reply(id, noted.map(|()| Value::Null).ok_or_else(run_has_ended));
            }
            WorkerRequest::Annotate { terms, is_trusted, took_ms, payload } => {
                self.annotate(terms, is_trusted, took_ms, *payload).await.map(Some)
            }
            WorkerRequest::KeepLastLook { selectors } => self.keep_last_look(selectors).await.map(|()| None),
            WorkerRequest::Probe { page, selectors } => return self.probe(id, page, selectors),
            WorkerRequest::Conclude { session_id, .. } if self.memory.session_id() != Some(&session_id) => {
                Err(run_has_ended())
            }
            WorkerRequest::Conclude { end, .. } => {
                return self
                    .conclude(end, Some(Requester::Daemon(id)))
                    .unwrap_or_else(|error| self.reply(id, Err(error)));
            }
            WorkerRequest::Flush => return self.flushers.push((now(), id)),
            WorkerRequest::PageVideoStop { page } => {
                return self.stop_video(Some(&page), Some(id)).unwrap_or_else(|error| self.reply(id, Err(error)));
            }
            WorkerRequest::VideoStop => {
                return self.stop_video(None, Some(id)).unwrap_or_else(|error| self.reply(id, Err(error)));
            }
        };
        // Whoever is told that a recording runs may ask the daemon about it next.
        let sent = self.commit().await.and(self.send_to_host().await);
        match outcome.and_then(|answer| sent.map(|()| answer)) {
            Ok(answer) if is_start => self.starters.push(Starter { call: id, since: now(), answer }),
            outcome => self.reply(id, outcome.map(|answer| answer.unwrap_or_else(|| json!(self.status())))),
        }
    }

    /// A caller who is told that all has begun may act at once, so it is told when the debugger sees the page.
    pub(super) fn answer_starters(&mut self) {
        let filmed = self.memory.recorder.as_ref().and_then(|recorder| recorder.filmed_tab());
        let filmed = filmed.filter(|&tab| self.debugger.sends_frames_of(tab));
        let is_due = |starter: &mut Starter| {
            let has_picture = filmed.is_none_or(|tab| self.camera.has_picture_since(tab, starter.since));
            (has_picture && !self.debugger.is_getting_ready()) || !(0..START_WAIT_MS).contains(&(now() - starter.since))
        };
        for Starter { call, answer, .. } in self.starters.extract_if(.., is_due).collect::<Vec<_>>() {
            self.reply(call, Ok(answer.unwrap_or_else(|| json!(self.status()))));
        }
    }

    pub(super) fn answer_flushers(&mut self) {
        let is_due = |(asked, _): &mut (i64, u64)| {
            self.memory.recorder.as_ref().is_none_or(|recorder| recorder.has_released(*asked))
                || !(0..FLUSH_WAIT_MS).contains(&(now() - *asked))
        };
        for (_, call) in self.flushers.extract_if(.., is_due).collect::<Vec<_>>() {
            self.reply(call, Ok(Value::Null));
        }
    }

    pub(super) fn reply(&self, id: u64, result: Result<Value>) {
        if let Some(link) = self.host.link() {
            link.reply(id, result);
        }
    }

    pub(super) async fn send_to_host(&mut self) -> Result<()> {
        let Some(link) = self.host.welcomed_link() else { return Ok(()) };
        while let Some(batch) = self.outbox.next_batch().await? {
            for file in batch.events.iter().flat_map(|event| screenshot_files(event)) {
                if let Some(jpeg) = self.outbox.unsent_picture(&batch.session_id, file).await? {
                    link.send(&ToDaemon::Screenshot { session_id: batch.session_id.clone(), file: file.into(), jpeg });
                }
            }
            link.send(&ToDaemon::Events(batch));
        }
        self.send_purges().await
    }

    pub(super) fn fetch_recent(&self) {
        let Some(link) = self.host.link().cloned() else { return };
        let request = DaemonRequest::Recent { limit: RECENT_SHOWN as u32 + 1 };
        self.signals.when(async move { Signal::Host(HostEvent::Recent(link.call(request).await)) });
    }
}

pub(super) fn screenshot_files(event: &Event) -> impl Iterator<Item = &str> {
    ["before", "after"].into_iter().filter_map(|state| event.data.get(state)?["screenshot"]["file"].as_str())
}

/// Browsers built on Chromium list that brand beside their own, and a made-up one.
pub fn browser_name() -> String {
    #[derive(serde::Deserialize)]
    struct Brand {
        brand: String,
        version: String,
    }
    let brands: Vec<Brand> =
        chrome::from_js(chrome::property(&js_sys::global(), "navigator.userAgentData.brands")).unwrap_or_default();
    let brand = brands.iter().filter(|b| !b.brand.contains("Brand")).min_by_key(|b| b.brand == "Chromium");
    brand.map_or_else(|| "Chromium".into(), |b| format!("{} {}", b.brand, b.version))
}
