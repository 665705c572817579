//! The frame of a run, whoever chooses its steps: a recording of its own, commands under a charter, the person's say,
//! final checks and a verdict.

mod ending;
mod options;
mod registry;
mod user_control;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tabtrace_schema::{
    Actor, EndReason, Payload, Timestamp,
    drive::{Begun, StartAt},
    run::{LlmCall, Progress, RunStart, RunState, RunStep},
    wire::{Extras, ToWorker, WorkerRequest},
};
use tokio::{
    sync::{mpsc, watch},
    time::timeout,
};

pub use self::{
    ending::{Ending, Outcome},
    options::{Guard, read_secrets},
    registry::Runs,
    user_control::{Answer, Turn},
};
use crate::{
    base::{
        config::Config,
        error::{Error, ErrorCode, Result},
    },
    daemon::{Daemon, Link},
    runs::{
        call::{Call, Interface},
        page_commands::PageCommand,
    },
};

/// Chrome wakes a worker that it has killed within half a minute.
const RECONNECT_WAIT: Duration = Duration::from_secs(40);
const STEPS_KEPT: usize = 100;

/// The address of a run that is to begin in a new page, and finds its own way from there.
pub const BLANK: &str = "about:blank";

/// What a run is to be.
pub struct Plan {
    pub task: String,
    pub start: RunStart,
    pub actor: Actor,
    /// It begins there, in a new page.
    pub url: Option<String>,
    /// Or else in this page. With neither, in the tab in front or the current page.
    pub page: Option<String>,
    pub guard: Guard,
    pub profile: Option<String>,
}

pub struct Run {
    /// That of its recording.
    pub id: String,
    pub actor: Actor,
    pub profile: String,
    pub is_read_only: bool,
    pub daemon: Arc<Daemon>,
    runs: Arc<Runs>,
    url: Option<String>,
    guard: Guard,
    /// Somebody is at the terminal that began it.
    is_attended: bool,
    progress: watch::Sender<Progress>,
    halt: watch::Sender<Option<Ending>>,
    /// One question at a time.
    asking: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    page: String,
    /// The time spent running before the current stretch, and when that began.
    clock: (Duration, Option<Instant>),
    /// What to put in the trace if the run is stopped before it is done.
    under_way: Option<(Timestamp, Payload)>,
    /// A stop was asked for, perhaps too late to change the verdict.
    is_cancelled: bool,
    person: user_control::State,
}

pub fn now() -> Timestamp {
    Timestamp(jiff::Timestamp::now().as_millisecond())
}

impl Run {
    /// Begins its recording. [`Run::carry_out`] has to follow.
    pub async fn begin(call: &Call, plan: Plan) -> Result<Arc<Self>> {
        let Plan { task, start, actor, url, page, guard, profile } = plan;
        let policy = Config::load(&call.daemon.home)?.policy;
        let (url, charter) = guard.charter(call, url.as_deref())?;
        let link = call.daemon.profile(profile.as_deref()).await?;
        if guard.yes && !call.has_run_of(&link) {
            return Err(Error::new(
                ErrorCode::NotPermitted,
                "in the person's own browser, only they can approve steps beforehand",
            ));
        }
        let at = match (&url, page, call.interface) {
            (Some(_), ..) => StartAt::Blank,
            (None, Some(page), _) => StartAt::Named(page),
            (None, None, Interface::Extension) => StartAt::Front { is_granted: true },
            (None, None, Interface::Cli) if !link.is_launched() => StartAt::Front { is_granted: false },
            (None, None, _) => StartAt::Current,
        };
        link.state().stream_url.clone_from(&call.stream_url);
        let (extras, terms) = (Extras { video: guard.video, ..Extras::default() }, call.daemon.terms(&policy, &link));
        let terms = tabtrace_schema::drive::Terms { actor, ..terms };
        let is_from_extension = call.interface == Interface::Extension;
        let request =
            WorkerRequest::RunBegin { task: task.clone(), extras, terms, charter, start: at, is_from_extension };
        call.runs.wait_for_cancelled(&link.hello.profile).await;
        let Begun { session_id, page, .. } = link.call(request).await?;
        let mut progress =
            Progress { session_id: session_id.clone(), task, model: start.model.clone(), ..Progress::default() };
        progress.budget_used.estimated_cost_usd = Some(0.0);
        let run = Arc::new(Self {
            id: session_id,
            actor,
            profile: link.hello.profile.clone(),
            is_read_only: guard.read_only || policy.is_read_only(),
            daemon: call.daemon.clone(),
            runs: call.runs.clone(),
            url,
            guard,
            is_attended: call.shell.as_ref().is_some_and(|shell| shell.is_attended),
            progress: watch::Sender::new(progress),
            halt: watch::Sender::new(None),
            asking: tokio::sync::Mutex::new(()),
            state: Mutex::new(State { page, clock: (Duration::ZERO, Some(Instant::now())), ..State::default() }),
        });
        call.runs.add(run.clone());
        tokio::spawn(run.clone().show_in_browser());
        run.note(now(), None, Payload::RunStart(start)).await;
        // Its caller would never learn of the run, and so could not stop it.
        if call.has_left() {
            run.halt(Ending::stopped());
        }
        Ok(run)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The name of the page that it works in.
    pub fn page(&self) -> String {
        self.state().page.clone()
    }

    pub fn set_page(&self, name: &str) {
        self.state().page = name.into();
    }

    /// Without the time spent paused or waiting for the person.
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
            (progress.revision, progress.budget_used.duration_ms) = (progress.revision + 1, elapsed.as_millis() as u64);
        });
    }

    /// Shows a step to those who follow the run. It gets its number here.
    pub fn show_step(&self, step: RunStep) {
        self.update(|Progress { steps, .. }| {
            steps.push(RunStep { number: steps.last().map_or(1, |last| last.number + 1), ..step });
            steps.drain(..steps.len().saturating_sub(STEPS_KEPT));
        });
    }

    /// Counts a model's call, and puts it in the trace.
    pub async fn spend(&self, ts: Timestamp, call: LlmCall) {
        self.update(|progress| progress.budget_used.add(&call));
        self.note(ts, None, Payload::LlmCall(call)).await;
    }

    /// Adds an event to the trace. With the browser gone it is lost, and the trace's end says that it was cut short.
    pub async fn note(&self, ts: Timestamp, step: Option<String>, payload: Payload) {
        if matches!(payload, Payload::LlmCall(_) | Payload::AgentAction(_)) {
            self.state().under_way = None;
        }
        let request = WorkerRequest::Note { session_id: self.id.clone(), ts, step, payload: Box::new(payload) };
        self.call::<Value>(request).await.ok();
    }

    /// Names the model's call or action that is noted in its place if the run ends first.
    pub fn expect_note(&self, ts: Timestamp, payload: Payload) {
        self.state().under_way = Some((ts, payload));
    }

    /// Runs a command of the registry, in the run's page unless the input names another or takes none.
    pub async fn command<C: PageCommand>(self: &Arc<Self>, mut input: C) -> Result<C::Output> {
        if let Some(page) = input.page_mut() {
            page.get_or_insert_with(|| self.page());
        }
        C::runner(self.runs.commands).start(input, self.as_call()).await
    }

    /// A command's output as a model is told it.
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

    /// Waits for a worker that Chrome has killed to come back.
    pub async fn link(&self) -> Result<Arc<Link>> {
        let mut changes = self.daemon.changes();
        let found = async {
            loop {
                let link = self.daemon.profiles.connected().into_iter().find(|link| link.hello.profile == self.profile);
                if link.is_some() || self.recorded_end().await.is_some() {
                    return link;
                }
                changes.changed().await.ok();
            }
        };
        let gone = || Error::new(ErrorCode::NoBrowser, "The browser has closed, or its extension no longer answers.");
        timeout(RECONNECT_WAIT, found).await.ok().flatten().ok_or_else(gone)
    }

    /// Why its recording has ended, if it has.
    async fn recorded_end(&self) -> Option<EndReason> {
        self.daemon.store.with(|store| store.summary(&self.id)).await.ok()??.reason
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
            shorter
                .result
                .iter_mut()
                .for_each(|result| result.extracted_data = Some(json!("Too long to show here; it is in the trace.")));
            link.send(&ToWorker::Progress(Box::new(shorter))).await.ok();
        }
    }

    /// Streams its progress to a terminal, a line of JSON each time, and stops it if that has gone.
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
