//! What the person sees of the worker: the popup's view and the toolbar badge.

use serde_json::json;
use tabtrace_schema::{
    Result, SessionSummary,
    wire::{RecordState, RecordStatus},
};

use super::{
    Worker,
    control::Requester,
    host::HostEvent,
    memory::{LINES_SHOWN, line_of},
    signals::{Signal, Signals},
};
use crate::{
    chrome::{self, Port, from_js},
    popup::{Request, View},
    recorder::TabInfo,
    traffic::Loss,
};

pub const RECENT_SHOWN: usize = 5;

pub enum PopupEvent {
    Opened(Port),
    Request(Request),
    Closed(Port),
}

#[derive(Default)]
pub struct Surface {
    popups: Vec<Port>,
    shown: Option<View>,
    badge: Option<Badge>,
    /// The tab that the popup was opened over.
    pub front: Option<TabInfo>,
    pub saved: Option<String>,
    /// Why the last thing that was tried failed.
    pub problem: Option<String>,
    /// Why the daemon does not take the recording.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
struct Badge {
    text: &'static str,
    color: &'static str,
    title: &'static str,
}

pub fn accept(signals: &Signals, port: Port) {
    signals.send(Signal::Popup(PopupEvent::Opened(port.clone())));
    let (on_request, on_close) = (signals.clone(), (signals.clone(), port.clone()));
    port.listen(
        move |message| {
            from_js(message)
                .into_iter()
                .for_each(|request| on_request.send(Signal::Popup(PopupEvent::Request(request))))
        },
        move |_| on_close.0.send(Signal::Popup(PopupEvent::Closed(on_close.1.clone()))),
    );
}

impl Surface {
    pub fn is_open(&self) -> bool {
        !self.popups.is_empty()
    }
}

impl Worker {
    pub(super) async fn popup_event(&mut self, event: PopupEvent) -> Result<()> {
        // Each of these gets a view in answer, even if nothing in it has changed.
        self.surface.shown = None;
        match event {
            PopupEvent::Opened(port) => {
                self.surface.popups.push(port);
                let front: Vec<TabInfo> =
                    chrome::call("tabs.query", (json!({ "active": true, "lastFocusedWindow": true }),)).await?;
                self.surface.front = front.into_iter().next();
                self.signals.send(Signal::Host(HostEvent::Retry));
                self.fetch_recent();
            }
            PopupEvent::Closed(port) => {
                self.surface.popups.retain(|popup| *popup != port);
                (self.surface.problem, self.surface.saved) = (None, None);
            }
            PopupEvent::Request(request) => {
                self.surface.problem = None;
                match request {
                    Request::Record { task } => self.start(task, self.settings.extras, false).await?,
                    Request::SaveExtras { extras } => self.save_extras(extras).await?,
                    Request::StopVideo => self.stop_video(None, None)?,
                    Request::Consent { consent } => self.consent(consent).await?,
                    Request::Pause => self.pause()?,
                    Request::Resume => self.resume()?,
                    Request::Stop => self.stop(Requester::Person)?,
                    Request::Download { session_id } => self.download(session_id),
                    Request::SavePrivacy { rules } => self.save_privacy(rules).await?,
                }
            }
        }
        Ok(())
    }

    pub(super) fn show(&mut self) {
        let loss = self.memory.is_debugger_cancelled.then_some(Loss::Cancelled).or(self.debugger.problem());
        let problem = self
            .surface
            .problem
            .clone()
            .or(self.surface.refusal.clone())
            .or(loss.map(|loss| loss.detail()))
            .or(self.memory.gap.clone());
        self.show_badge(problem.is_some());
        self.show_questions();
        if !self.surface.is_open() {
            return;
        }
        let mut steps = self.memory.lines.clone();
        steps.extend(self.outbox.drafts().filter_map(|draft| line_of(draft)));
        steps.drain(
            ..if self.is_recording_by_request() { steps.len().saturating_sub(LINES_SHOWN) } else { steps.len() },
        );
        let (status, recent, saved) = (self.shown_status(), self.finished_recordings(), self.surface.saved.clone());
        let view = View {
            status,
            steps,
            recent,
            host: self.host.state.clone(),
            privacy: self.settings.privacy.clone(),
            extras: self.settings.extras,
            driving: self.driving_view(),
            is_filming: self.memory.videos.on_demand().is_some(),
            saved,
            problem,
        };
        // The popup keeps the time by itself.
        let mut timeless = view.clone();
        timeless.status.elapsed_ms = 0;
        if self.surface.shown.replace(timeless.clone()) != Some(timeless) {
            self.surface.popups.retain(|popup| popup.post(&view));
        }
    }

    /// A run's recording, and one that a command began, is shown as driving.
    fn shown_status(&self) -> RecordStatus {
        if self.is_recording_by_request() && self.memory.driving.run.is_none() {
            self.status()
        } else {
            RecordStatus::default()
        }
    }

    fn finished_recordings(&self) -> Vec<SessionSummary> {
        let in_daemon = self.recent.iter().filter(|summary| !self.outbox.holds(&summary.session_id));
        let mut all: Vec<_> =
            self.outbox.summaries().chain(in_daemon).filter(|s| s.ended_at.is_some()).cloned().collect();
        all.sort_by_key(|summary| std::cmp::Reverse(summary.started_at));
        all.dedup_by(|a, b| a.session_id == b.session_id);
        all.truncate(RECENT_SHOWN);
        all
    }

    fn show_badge(&mut self, has_problem: bool) {
        let (text, color, title) = match self.shown_status().state {
            _ if self.driver.has_question() || self.pages.has_question() => ("?", "#b45309", "Tabtrace has a question"),
            RecordState::Recording if has_problem => ("REC!", "#b45309", "Tabtrace is recording, with a problem"),
            RecordState::Recording => ("REC", "#d92d20", "Tabtrace is recording"),
            RecordState::Paused => ("II", "#57606a", "Tabtrace is paused"),
            _ if self.memory.driving.active().next().is_some() => {
                ("RUN", "#08756d", "A caller is driving this browser")
            }
            _ if self.memory.videos.on_demand().is_some() => ("VID", "#d92d20", "Tabtrace is making a video"),
            _ if has_problem => ("!", "#b45309", "Tabtrace has a problem"),
            _ => ("", "#57606a", "Tabtrace"),
        };
        let badge = Badge { text, color, title };
        if self.surface.badge.replace(badge) != Some(badge) {
            let settings = [
                ("setBadgeText", json!({ "text": text })),
                ("setBadgeBackgroundColor", json!({ "color": color })),
                ("setBadgeTextColor", json!({ "color": "#ffffff" })),
                ("setTitle", json!({ "title": title })),
            ];
            for (setter, details) in settings {
                let _ = chrome::invoke(&chrome::chrome(), &format!("action.{setter}"), (details,));
            }
        }
    }
}
