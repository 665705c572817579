//! What all runs share, whether the agent, a replay or a skill chooses the steps: a recording of their own, commands
//! restricted by the run's policy, questions to the user, final checks and a verdict.

mod ending;
mod options;
mod recording;
mod registry;
mod user_control;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tabtrace_schema::{
    Actor, Payload, Timestamp,
    drive::{RunPolicy, StartAt, StartedRun},
    run::{LlmCall, Progress, RunStart, RunState, RunStep},
    wire::{CaptureOptions, ToWorker, WorkerRequest},
};
use tokio::sync::{mpsc, watch};

pub use self::{
    ending::{Ending, Outcome},
    options::{RunOptions, read_secrets},
    recording::{Conclusion, RunRecording},
    registry::Runs,
    user_control::{StepAuthority, UserAnswer},
};
use crate::{
    base::{
        config::Config,
        error::{Error, ErrorCode, Result},
    },
    daemon::{BrowserClock, Daemon, Link, ipc::TabsAfterRun},
    runs::{
        call::{Call, Interface},
        page_commands::PageCommand,
    },
};

const STEPS_KEPT: usize = 100;

/// The start URL of a run that begins in a new, empty page and navigates by itself.
pub const BLANK: &str = "about:blank";

/// The settings with which a run is started.
pub struct RunRequest {
    pub task: String,
    pub start: RunStart,
    pub actor: Actor,
    /// If set, the run starts at this URL in a new page.
    pub url: Option<String>,
    /// Otherwise the run starts in this page. With neither, it starts in the active tab or the current page.
    pub page: Option<String>,
    pub run_options: RunOptions,
    pub profile: Option<String>,
}

impl RunRequest {
    /// Checks that the run may begin. Returns its browser, its completed start URL and its policy.
    pub async fn admit(&self, call: &Call) -> Result<(Arc<Link>, Option<String>, RunPolicy)> {
        let (url, run_policy) = self.run_options.run_policy(call, self.url.as_deref())?;
        let link = call.daemon.profile(self.profile.as_deref()).await?;
        if self.run_options.yes && !call.may_see_whole_browser(&link) {
            return Err(Error::new(
                ErrorCode::NotPermitted,
                "in the person's own browser, only they can approve steps beforehand",
            ));
        }
        Ok((link, url, run_policy))
    }
}

pub struct Run {
    /// The id of the run's recording.
    pub id: String,
    pub actor: Actor,
    pub profile: String,
    pub is_read_only: bool,
    pub browser_clock: BrowserClock,
    pub daemon: Arc<Daemon>,
    runs: Arc<Runs>,
    url: Option<String>,
    run_options: RunOptions,
    /// True if a user is at the terminal that started the run.
    is_attended: bool,
    tabs_after_run: TabsAfterRun,
    progress: watch::Sender<Progress>,
    halt: watch::Sender<Option<Ending>>,
    /// Held while a question is open, so that only one is asked at a time.
    asking: tokio::sync::Mutex<()>,
    state: Mutex<MutableState>,
}

#[derive(Default)]
struct MutableState {
    page: String,
    /// The running time up to the last update, and the time of that update unless the clock is paused.
    clock: (Duration, Option<Instant>),
    /// The model call or action in progress, which is written to the trace if the run is stopped during it.
    under_way: Option<(Timestamp, Payload)>,
    /// True once a stop was requested, even if that was too late to change the verdict.
    is_cancelled: bool,
    /// The rows that the agent has saved so far, which are returned if it cannot finish.
    partial_data: Option<Value>,
    user: user_control::UserControlState,
}

pub fn now() -> Timestamp {
    Timestamp(jiff::Timestamp::now().as_millisecond())
}

impl Run {
    /// Starts the run's recording. The caller must then call [`Run::carry_out`].
    pub async fn begin(call: &Call, request: RunRequest) -> Result<Arc<Self>> {
        let policy = Config::load(&call.daemon.home)?.policy;
        let (link, url, run_policy) = request.admit(call).await?;
        let RunRequest { task, start, actor, page, run_options, .. } = request;
        let at = match (&url, page, call.interface) {
            (Some(_), ..) => StartAt::Blank,
            (None, Some(page), _) => StartAt::Named(page),
            (None, None, Interface::Extension) => StartAt::Front { is_granted: true },
            (None, None, Interface::Cli) if !link.is_launched() => StartAt::Front { is_granted: false },
            (None, None, _) => StartAt::Current,
        };
        let tabs_after_run = call.shell.as_ref().map(|shell| shell.tabs_after_run).unwrap_or_default();
        let (extras, caller_policy) = (
            CaptureOptions { video: run_options.video, ..CaptureOptions::default() },
            call.daemon.caller_policy(&policy, &link),
        );
        let caller_policy = tabtrace_schema::drive::CallerPolicy { actor, ..caller_policy };
        let is_from_extension = call.interface == Interface::Extension;
        let request = WorkerRequest::RunBegin {
            task: task.clone(),
            extras,
            caller_policy,
            run_policy,
            start: at,
            is_from_extension,
            is_in_series: tabs_after_run != TabsAfterRun::Kept,
        };
        call.runs.wait_for_cancelled(&link.hello.profile).await;
        let StartedRun { session_id, page, .. } = {
            let _turn = link.turn_to_begin.lock().await;
            link.state().stream_url.clone_from(&call.stream_url);
            link.call(request).await.inspect_err(|_| link.state().stream_url = None)?
        };
        let (kind, model) = (start.kind.clone(), start.model.clone());
        let mut progress = Progress { session_id: session_id.clone(), task, kind, model, ..Progress::default() };
        progress.budget_used.estimated_cost_usd = Some(0.0);
        let run = Arc::new(Self {
            id: session_id,
            actor,
            profile: link.hello.profile.clone(),
            is_read_only: run_options.read_only || policy.is_read_only(),
            browser_clock: link.clock(),
            daemon: call.daemon.clone(),
            runs: call.runs.clone(),
            url,
            run_options,
            is_attended: call.shell.as_ref().is_some_and(|shell| shell.is_attended),
            tabs_after_run,
            progress: watch::Sender::new(progress),
            halt: watch::Sender::new(None),
            asking: tokio::sync::Mutex::new(()),
            state: Mutex::new(MutableState {
                page,
                clock: (Duration::ZERO, Some(Instant::now())),
                ..MutableState::default()
            }),
        });
        call.runs.add(run.clone());
        tokio::spawn(run.clone().show_in_browser());
        run.note(now(), None, Payload::RunStart(start)).await;
        // A caller that has disconnected would never learn the run's id, and so could not stop it.
        if call.has_left() {
            run.halt(Ending::stopped());
        }
        Ok(run)
    }

    fn state(&self) -> MutexGuard<'_, MutableState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The name of the page that the run works in.
    pub fn page(&self) -> String {
        self.state().page.clone()
    }

    pub fn set_page(&self, name: &str) {
        self.state().page = name.into();
    }

    /// The running time, without the time spent paused or waiting for the user.
    pub fn elapsed(&self) -> Duration {
        let (before, since) = self.state().clock;
        before + since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn progress(&self) -> Progress {
        self.progress.borrow().clone()
    }

    pub fn follow(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    pub fn update(&self, change: impl FnOnce(&mut Progress)) {
        self.progress.send_modify(|progress| {
            change(progress);
            let waits_for_person = progress.question.is_some() || progress.awaited_grant.is_some();
            let (elapsed, is_running) = (self.elapsed(), progress.state == RunState::Running && !waits_for_person);
            self.state().clock = (elapsed, is_running.then(Instant::now));
            progress.revision += 1;
            progress.budget_used.duration_ms = elapsed.as_millis() as u64;
        });
    }

    /// Adds a step to the run's progress, under the number that it already has.
    pub fn show_step(&self, step: RunStep) {
        self.update(|Progress { steps, .. }| {
            steps.push(step);
            steps.drain(..steps.len().saturating_sub(STEPS_KEPT));
        });
    }

    /// Adds a line to the run's progress, numbered after the previous line. This is for the agent's tool calls, which
    /// include reads that are no steps of the trace, and for a skill, in which the agent can take over.
    pub fn show_next_step(&self, step: RunStep) {
        let number = self.progress.borrow().steps.last().map_or(1, |last| last.number + 1);
        self.show_step(RunStep { number, ..step });
    }

    /// Shows why the run waits to ask the model again, or with `None` that it no longer does.
    pub fn show_model_wait(&self, cause: Option<String>) {
        self.update(|progress| progress.model_wait = cause);
    }

    pub fn set_partial_data(&self, data: Option<Value>) {
        // In a skill the agent only repairs a step, and returns no data.
        self.state().partial_data = data.filter(|_| self.actor == Actor::Agent);
    }

    /// Adds a model call to the budget and to the trace.
    pub async fn spend(&self, ts: Timestamp, call: LlmCall) {
        self.update(|progress| progress.budget_used.add(&call));
        self.note(ts, None, Payload::LlmCall(call)).await;
    }

    /// Adds an event to the trace. If the browser is gone, the event is lost, and the trace's end says that it was cut
    /// short.
    pub async fn note(&self, ts: Timestamp, step: Option<String>, payload: Payload) {
        if matches!(payload, Payload::LlmCall(_) | Payload::AgentAction(_)) {
            self.state().under_way = None;
        }
        self.recording().note(ts, step, payload).await.ok();
    }

    /// Sets the event to record for a model call or action if the run ends before that has finished.
    pub fn expect_note(&self, ts: Timestamp, payload: Payload) {
        self.state().under_way = Some((ts, payload));
    }

    /// Runs a page command, in the run's page unless the input names another page or takes none.
    pub async fn command<C: PageCommand>(self: &Arc<Self>, mut input: C) -> Result<C::Output> {
        if let Some(page) = input.page_mut() {
            page.get_or_insert_with(|| self.page());
        }
        C::runner(self.runs.commands).start(input, self.as_call()).await
    }

    /// Renders a command's output as text for the model.
    pub fn render_for_model<C: PageCommand>(&self, output: &C::Output) -> String {
        C::runner(self.runs.commands).render_for_model(output)
    }

    pub fn as_call(self: &Arc<Self>) -> Call {
        Call {
            run: Some(self.clone()),
            ..Call::new(self.daemon.clone(), self.runs.clone(), Interface::Run, mpsc::channel(1).0)
        }
    }

    pub async fn call<T: serde::de::DeserializeOwned>(&self, request: WorkerRequest) -> Result<T> {
        self.link().await?.call(request).await
    }

    /// Waits until the store has every event of the run so far.
    pub async fn flush(&self) -> Result<()> {
        self.call(WorkerRequest::FlushRecording { session_id: self.id.clone() }).await
    }

    pub async fn link(&self) -> Result<Arc<Link>> {
        self.recording().link().await
    }

    fn recording(&self) -> RunRecording<'_> {
        RunRecording { daemon: &self.daemon, profile: &self.profile, session_id: &self.id }
    }

    pub async fn show_in_browser(self: Arc<Self>) {
        let mut progress = self.follow();
        loop {
            let shown = progress.borrow_and_update().clone();
            let is_last = shown.result.is_some();
            self.show_once(shown).await;
            if is_last || progress.changed().await.is_err() {
                return;
            }
        }
    }

    pub async fn show_once(&self, progress: Progress) {
        let Ok(link) = self.link().await else { return };
        if link
            .send(&ToWorker::Progress(Box::new(progress.clone())))
            .await
            .is_err_and(|error| error.code == ErrorCode::TooLarge)
        {
            let mut shorter = progress;
            if let Some(result) = &mut shorter.result {
                result.extracted_data = Some(json!("Too long to show here; it is in the trace."));
            }
            link.send(&ToWorker::Progress(Box::new(shorter))).await.ok();
        }
    }

    /// Waits for the result, and streams each progress update to a terminal as JSON. Stops the run if the caller
    /// disconnects.
    pub async fn stream_to(&self, call: &Call) -> Progress {
        let mut progress = self.follow();
        loop {
            let shown = progress.borrow_and_update().clone();
            if call.interface == Interface::Cli {
                call.send(json!(shown).to_string().into_bytes()).await.ok();
            }
            if shown.result.is_some() {
                return shown;
            }
            tokio::select! {
                _ = progress.changed() => {}
                () = call.sink.closed() => return self.cancel().await,
            }
        }
    }
}
