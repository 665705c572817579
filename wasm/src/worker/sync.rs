//! Keeping the daemon up to date, and doing what it asks.

use serde_json::json;
use tabtrace_schema::{
    Result,
    wire::{DaemonRequest, Hello, RecordStatus, ToDaemon, ToWorker, WorkerRequest},
};

use super::{Worker, control::Requester, host::HostEvent, signals::Signal, surface::RECENT_SHOWN};
use crate::{chrome, popup::HostState};

const RESEND_AFTER_MS: i64 = 5000;

impl Worker {
    pub(super) fn connect_host(&mut self) {
        self.host.connect(Hello {
            profile: self.settings.profile.clone(),
            browser: browser_name(),
            version: env!("CARGO_PKG_VERSION").into(),
            build: self.build.clone(),
            recording: self.memory.recorder.as_ref().map(|recorder| recorder.session_id().to_owned()),
        });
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
                self.fetch_recent();
            }
            HostEvent::Message(ToWorker::Ack { session_id, through }) => {
                self.surface.refusal = None;
                let summary = self.outbox.summaries().find(|summary| summary.session_id == session_id).cloned();
                if self.outbox.acknowledge(&session_id, through).await? {
                    self.recent.extend(summary);
                    self.fetch_recent();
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
            HostEvent::Message(ToWorker::Refresh) => self.wants_refresh = true,
            HostEvent::Message(ToWorker::Bye) => self.host.state = HostState::Stopped,
            HostEvent::Message(ToWorker::Reply { .. } | ToWorker::FrameTaken | ToWorker::Trouble(_)) => {}
        }
        Ok(())
    }

    async fn serve(&mut self, id: u64, request: WorkerRequest) {
        let outcome = match request {
            WorkerRequest::RecordStart { task, .. } => self.start(task).await,
            WorkerRequest::RecordPause => self.pause(),
            WorkerRequest::RecordResume => self.resume(),
            _ if !matches!(request, WorkerRequest::RecordStop) => Ok(()),
            _ => match self.stop(Requester::Daemon(id)) {
                Ok(()) => return,
                refused => refused,
            },
        };
        // Whoever is told that a recording runs may ask the daemon about it next.
        let sent = async { self.commit().await.and(self.send_to_host().await) };
        let outcome = outcome.and(sent.await);
        self.reply(id, outcome.map(|()| self.status()));
    }

    pub(super) fn reply(&self, id: u64, status: Result<RecordStatus>) {
        if let Some(link) = self.host.link() {
            link.send(&ToDaemon::Reply { id, result: status.map(|status| json!(status)) });
        }
    }

    pub(super) async fn send_to_host(&mut self) -> Result<()> {
        let Some(link) = self.host.link().filter(|_| self.host.state == HostState::Connected) else { return Ok(()) };
        while let Some(batch) = self.outbox.next_batch().await? {
            link.send(&ToDaemon::Events(batch));
        }
        Ok(())
    }

    pub(super) fn fetch_recent(&self) {
        let Some(link) = self.host.link().cloned() else { return };
        let request = DaemonRequest::Recent { limit: RECENT_SHOWN as u32 + 1 };
        self.signals.when(async move { Signal::Host(HostEvent::Recent(link.call(request).await)) });
    }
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
