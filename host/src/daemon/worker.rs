//! Handles the messages that a worker sends through its relay. Messages are handled in order, so when a reply follows a
//! batch of events, that batch is already on disk.

use std::{io, sync::Arc};

use serde_json::Value;
use tabtrace_schema::{
    END_ID, Redacted,
    payload::Gap,
    video::VideoMessage,
    wire::{Batch, DaemonRequest, GrantQuestion, ToDaemon, ToWorker},
};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::{Daemon, Link, link::RefusedBatch, otlp, purge};
use crate::{
    base::{
        VERSION,
        error::{Error, ErrorCode, Result},
    },
    daemon::ipc::{Connection, RelayInfo},
    store::media,
};

pub async fn serve(
    daemon: &Arc<Daemon>,
    Connection { mut reader, writer }: Connection,
    relay: RelayInfo,
    stream_url: Option<String>,
) -> io::Result<()> {
    let mut hello = loop {
        if let Ok(ToDaemon::Hello(hello)) = serde_json::from_slice(&reader.frame().await?) {
            break hello;
        }
    };
    if relay.remote.is_some() {
        daemon.remove_foreign_recordings(&mut hello).await;
    }
    let worker = Worker { daemon, link: Arc::new(Link::new(hello, relay, writer)), stream_url };
    worker.welcome().await;
    // Stop after a failed write. The worker keeps all unacknowledged events, and resends them when it reconnects.
    while !worker.link.is_broken().await
        && let Ok(frame) = reader.frame().await
    {
        worker.handle(&frame).await.ok();
    }
    daemon.profiles.remove(&worker.link);
    daemon.videos.disconnect(&worker.link);
    worker.link.close().await;
    worker.grant_questions_changed(Vec::new());
    daemon.notify_changed();
    tracing::info!(relay = worker.link.relay.pid, "a profile disconnected");
    Ok(())
}

struct Worker<'a> {
    daemon: &'a Arc<Daemon>,
    link: Arc<Link>,
    /// `TABTRACE_STREAM_URL` in the browser's environment.
    stream_url: Option<String>,
}

impl Worker<'_> {
    async fn welcome(&self) {
        let Self { daemon, link, .. } = self;
        tracing::info!(relay = link.relay.pid, "a profile connected");
        if let Some(cause) = &link.hello.crash {
            tracing::error!(cause, "its worker has crashed and started again");
        }
        link.send(&ToWorker::Welcome { version: VERSION.into() }).await.ok();
        daemon.activity.note_browser(&link.hello.profile, link.relay.browser_pid);
        daemon.profiles.add(link.clone());
        for id in link.hello.recordings() {
            if let Err(error) = daemon.store.with(|store| store.resume(id, &link.recording_browser())).await {
                tracing::warn!(%error, "cannot resume a recording");
            }
        }
        daemon.notify_changed();
        daemon.handlers.worker_connected(link.clone());
        // A remote browser has its own copy of the extension, which its relay has checked.
        if link.is_remote() {
            return;
        }
        // Take a lock, because two profiles that connect at the same time would both unpack into the same folder.
        let _turn = daemon.refreshing.lock().await;
        match block_in_place(|| daemon.handlers.refresh_extension(&daemon.home)) {
            Ok(Some(build)) if build != link.hello.build => drop(link.send(&ToWorker::Refresh).await),
            Ok(_) => {}
            Err(error) => tracing::warn!(%error, "cannot refresh the extension's folder"),
        }
    }

    async fn handle(&self, frame: &[u8]) -> Result<()> {
        let message = serde_json::from_slice(frame);
        if let Ok(message) = &message
            && self.link.is_remote()
            && self.daemon.touches_foreign_recording(&self.link.hello.profile, message).await
        {
            tracing::warn!("ignored a remote browser's message about a recording that is not its own");
            return Ok(());
        }
        match message {
            Ok(ToDaemon::Hello(_)) => Ok(()),
            Ok(ToDaemon::Video(message)) => self.video(message).await,
            Ok(ToDaemon::Screenshot { session_id, file, jpeg }) => self.screenshot(&session_id, &file, &jpeg).await,
            Ok(ToDaemon::Events(batch)) => self.store(batch).await,
            Ok(ToDaemon::Purge(request)) => purge::purge_recording(self.daemon, &self.link, request).await,
            Ok(ToDaemon::Client { client, message }) => {
                self.link.state().clients.deliver(client, message);
                Ok(())
            }
            Ok(ToDaemon::Call { id, request }) => {
                let cancellation = CancellationToken::new();
                self.link.state().incoming.insert(id, cancellation.clone());
                tokio::spawn(answer(self.daemon.clone(), self.link.clone(), id, request, cancellation));
                Ok(())
            }
            Ok(ToDaemon::Cancel { id }) => {
                if let Some(cancellation) = self.link.state().incoming.get(&id) {
                    cancellation.cancel();
                }
                Ok(())
            }
            Ok(ToDaemon::GrantQuestions { open }) => {
                self.grant_questions_changed(open);
                Ok(())
            }
            Ok(ToDaemon::RunPageClosed { session_id, page, is_last }) => {
                self.daemon.handlers.run_page_closed(&session_id, &page, is_last)
            }
            Ok(ToDaemon::Reply { id, result }) => {
                self.link.resolve_call(id, result);
                Ok(())
            }
            Err(_) => self.refuse_unreadable(frame).await,
        }
    }

    fn grant_questions_changed(&self, open: Vec<GrantQuestion>) {
        self.daemon.handlers.grant_questions_changed(&self.link.hello.profile, &open);
        self.link.grant_questions.send_replace(open);
    }

    async fn video(&self, message: VideoMessage) -> Result<()> {
        let is_frame = matches!(message, VideoMessage::Frame { .. });
        if let Err(error) = self.daemon.videos.handle_message(self.daemon, &self.link, message).await {
            let detail = format!("Part of a video was not stored: {error}.");
            let gap = Gap { cause: "video_invalid".into(), detail, lost: None };
            self.daemon.storage_warnings.send_once(&self.link, &self.link.hello.profile, &gap).await;
        }
        if is_frame { self.link.send(&ToWorker::FrameTaken).await } else { Ok(()) }
    }

    async fn screenshot(&self, session_id: &str, file: &str, jpeg: &Redacted<String>) -> Result<()> {
        let Daemon { home, store, budget, storage_warnings, .. } = &**self.daemon;
        // Hold the store's lock, so that this cannot recreate the folder of a recording that is being deleted.
        let keep = || media::store_screenshot(home, budget, session_id, file, jpeg);
        let stored = store.with(|store| Ok(if store.was_deleted(session_id)? { Ok(()) } else { keep() })).await;
        // If the database has failed, store the screenshot anyway. The worker resends a refused batch, but not its
        // screenshots.
        if let Err(gap) = stored.unwrap_or_else(|_| block_in_place(keep)) {
            storage_warnings.send_once(&self.link, session_id, &gap).await;
        }
        Ok(())
    }

    async fn store(&self, batch: Batch) -> Result<()> {
        let Self { daemon, link, .. } = self;
        let session_id = batch.session_id.clone();
        let through = batch.events.iter().map(|event| event.seq).max();
        let from = batch.events.iter().map(|event| event.seq).min();
        // An acknowledgement covers all earlier events too, so later batches are refused until a refused batch has been
        // stored.
        let overtakes = |refusal: &&RefusedBatch| from.is_none_or(|from| from > refusal.from);
        let earlier =
            link.state().refused_batches.get(&session_id).filter(overtakes).map(|refusal| refusal.error.clone());
        if let Some(error) = earlier {
            return link.send(&ToWorker::Refused { session_id, error }).await;
        }
        // Update the link while holding the store's lock, so that the watchdog never sees a new recording that has no
        // worker.
        let stored = daemon.store.with(|store| {
            if batch.events.iter().any(|event| event.id == END_ID) {
                otlp::queue_ended(daemon, link, &session_id);
            }
            let appended = store.append(batch, &link.recording_browser(), link.is_recording(&session_id))?;
            let mut state = link.state();
            state.refused_batches.remove(&session_id);
            let mut variable = self.stream_url.clone();
            if appended.began {
                state.recordings.insert(session_id.clone());
                variable = state.stream_url.take().or(variable);
            }
            if appended.ended {
                state.recordings.remove(&session_id);
            }
            daemon.activity.add(&link.hello.profile, &session_id, &appended.lines);
            daemon.streams.post(&daemon.home, variable, &session_id, appended.lines, appended.ended);
            Ok(())
        });
        if let Err(error) = stored.await {
            tracing::warn!(%error, "cannot store a batch");
            return self.refuse(session_id, from, error).await;
        }
        daemon.notify_changed();
        let Some(through) = through else { return Ok(()) };
        link.send(&ToWorker::Ack { session_id, through }).await
    }

    async fn refuse(&self, session_id: String, from: Option<u64>, error: Error) -> Result<()> {
        if let Some(from) = from {
            self.link.state().refused_batches.insert(session_id.clone(), RefusedBatch { from, error: error.clone() });
            self.daemon.notify_changed();
        }
        self.link.send(&ToWorker::Refused { session_id, error }).await
    }

    /// Handles a message that cannot be parsed, probably from another release. If the message expects a reply, it gets
    /// one, so that the worker does not wait forever.
    async fn refuse_unreadable(&self, frame: &[u8]) -> Result<()> {
        // Do not log the parser's error, because it would quote the message.
        tracing::warn!(bytes = frame.len(), "ignored a message that cannot be read");
        let message: Value = serde_json::from_slice(frame).unwrap_or_default();
        let error = Error::new(
            ErrorCode::VersionMismatch,
            "the host cannot read the extension's message; update Tabtrace and run `tabtrace install`",
        );
        match (message["type"].as_str(), message["id"].as_u64(), message["session_id"].as_str()) {
            (Some("call"), Some(id), _) => self.link.send(&ToWorker::Reply { id, result: Err(error) }).await,
            (Some("events"), _, Some(id)) => self.refuse(id.into(), message["events"][0]["seq"].as_u64(), error).await,
            (Some("video"), ..) if message["step"] == "frame" => self.link.send(&ToWorker::FrameTaken).await,
            _ => Ok(()),
        }
    }
}

/// Answers a call from the worker. This runs as a separate task, because some calls wait for the user, or for the same
/// worker.
async fn answer(
    daemon: Arc<Daemon>,
    link: Arc<Link>,
    id: u64,
    request: DaemonRequest,
    cancellation: CancellationToken,
) {
    let result = daemon.handlers.clone().answer_worker(daemon, link.clone(), request, cancellation).await;
    link.state().incoming.remove(&id);
    if let Err(error) = link.send(&ToWorker::Reply { id, result }).await {
        link.send(&ToWorker::Reply { id, result: Err(error) }).await.ok();
    }
}
