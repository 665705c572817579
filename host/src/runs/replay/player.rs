//! Plays the steps of one replay: tracks its tabs, answers its dialogs, and notes where it differs from the recording.

use std::{
    collections::{HashMap, VecDeque},
    ops::ControlFlow,
    sync::Arc,
    time::Duration,
};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason, Event,
    drive::{Action, Changes, Dialog, Entered, GetUrl, Intent, ListPages, OpenDialog, Outcome, PageInfo, PageOptions},
    run::RunStep,
};
use tabtrace_wasm::driver::origin_of;
use tokio::time::{Instant, sleep};

use super::{
    Difference, SelectedSteps,
    compare::{is_same_error, is_same_page, is_same_question},
    inputs::Inputs,
};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        text::count,
    },
    runs::{
        lifecycle::{self, Ending, Run, now},
        page_commands::PageCommand,
    },
    traces::plan::{DialogAnswer, ReplayAction, ReplayStep},
};

/// Without `--timeout`, a step waits for its element twice as long as the recorded pause before it, within these
/// bounds.
const WAIT_BOUNDS_MS: (u64, u64) = (5000, 60_000);
/// How long to wait for a step's effects, which a timer may trigger after the page has settled.
const EFFECT_WAIT: Duration = Duration::from_secs(4);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The progress of a replay, which is still needed if the run is stopped midway.
#[derive(Default)]
pub struct ReplayState {
    pub steps_done: usize,
    pub differences: Vec<Difference>,
    /// True if the replay stopped or went somewhere else. A console error alone does not count.
    pub has_strayed: bool,
}

pub struct Player<'a> {
    pub run: &'a Arc<Run>,
    pub inputs: &'a Inputs,
    pub timeout: Option<u64>,
    /// Set for a skill's step, to tell the matcher which parts of the target come from parameters.
    pub intent: Option<Intent>,
    played: &'a mut ReplayState,
    /// The page of each recorded tab that is open, with the most recently used last.
    pages: Vec<(u32, String)>,
    /// The latest URL of every page that the player has seen, by the page's name.
    urls: HashMap<String, String>,
    current: CurrentStep,
}

/// The state of the step in progress.
#[derive(Default)]
struct CurrentStep {
    timeout_ms: u64,
    answers: VecDeque<DialogAnswer>,
    changes: Changes,
    notes: Vec<String>,
    /// The tab's URL before the step.
    from: String,
    entered: Option<Entered>,
}

pub async fn play(
    run: &Arc<Run>,
    selection: &SelectedSteps<'_>,
    inputs: &Inputs,
    timeout: Option<u64>,
    played: &mut ReplayState,
) -> Ending {
    let mut player = Player::new(run, inputs, selection.steps.first().map_or(0, |first| first.tab), played);
    player.timeout = timeout;
    for (at, step) in selection.steps.iter().enumerate() {
        run.checkpoint().await;
        let began = now();
        let outcome = player.take(step).await;
        let (thought, error) = (player.remarks(), outcome.as_ref().err().map(|error| error.message.clone()));
        run.show_step(RunStep {
            number: step.number as u32,
            words: step.words.clone(),
            thought,
            error,
            ..RunStep::default()
        });
        player.switch_to_last_open_page();
        if selection.ends_in_failure && at + 1 == selection.steps.len() {
            return player.judge_failure(step, outcome, began.0).await;
        }
        match outcome {
            Ok(()) => player.played.steps_done += 1,
            Err(error) => return player.stop(step, error),
        }
    }
    let done = count(selection.steps.len() as u64, "step");
    let summary = match player.played.differences.first() {
        Some(Difference { step, what, .. }) => format!("Did {done}. The first difference is at step {step}. {what}"),
        None if selection.is_partial => {
            format!("Did {done}, and left the page open. The recording shows no failure there.")
        }
        None => format!("Did {done}."),
    };
    Ending::new(lifecycle::Outcome::Done, EndReason::ReplayDone, summary)
}

impl<'a> Player<'a> {
    /// The run's current page takes the role of the recorded tab `first_tab`.
    pub fn new(run: &'a Arc<Run>, inputs: &'a Inputs, first_tab: u32, played: &'a mut ReplayState) -> Self {
        let (pages, urls) = (vec![(first_tab, run.page())], HashMap::from([(run.page(), String::new())]));
        Self { run, inputs, timeout: None, intent: None, played, pages, urls, current: CurrentStep::default() }
    }

    async fn take(&mut self, step: &ReplayStep) -> Result<()> {
        self.begin(step).await?;
        self.perform(&step.act).await?;
        self.finish(step).await
    }

    /// Starts a step, and switches to its tab.
    pub async fn begin(&mut self, step: &ReplayStep) -> Result<()> {
        let timeout_ms = self.timeout.unwrap_or((2 * step.pause_ms).clamp(WAIT_BOUNDS_MS.0, WAIT_BOUNDS_MS.1));
        self.current = CurrentStep {
            timeout_ms,
            answers: step.effects.dialogs.iter().cloned().collect(),
            ..CurrentStep::default()
        };
        let page = self.page_of(step).await?;
        self.adopt(step.tab, page);
        self.current.from = self.url();
        Ok(())
    }

    /// Maps a recorded tab to this page, and makes it the run's current page.
    pub fn adopt(&mut self, tab: u32, page: String) {
        self.run.set_page(&page);
        self.urls.entry(page.clone()).or_default();
        self.pages.retain(|(other, _)| *other != tab);
        self.pages.push((tab, page));
    }

    /// Marks the pages that are already open, so that none is mistaken for a page that a step opens.
    pub async fn ignore_open_pages(&mut self) -> Result<()> {
        for page in self.open_pages().await? {
            self.urls.entry(page.name).or_default();
        }
        Ok(())
    }

    /// Switches to the most recently used tab, in case the step's own tab has closed.
    pub fn switch_to_last_open_page(&self) {
        if let Some((_, page)) = self.pages.last() {
            self.run.set_page(page);
        }
    }

    /// Waits for the step's effects, and notes any error that the recording does not have.
    pub async fn finish(&mut self, step: &ReplayStep) -> Result<()> {
        let before = self.current.from.clone();
        if matches!(step.act, ReplayAction::Close) || self.await_effects(step, &before).await? {
            self.pages.retain(|(tab, _)| *tab != step.tab);
        }
        let is_known = |error: &&String| step.effects.errors.iter().any(|known| is_same_error(known, error));
        if let Some(error) = self.current.changes.errors.iter().find(|error| !is_known(error)) {
            self.differ(step, format!("It had an error that the recording does not have: {error}"));
        }
        Ok(())
    }

    /// The page for the step's tab. This waits for a tab that a page opens, and names a new page if the step opens the
    /// tab.
    async fn page_of(&mut self, step: &ReplayStep) -> Result<String> {
        if let Some((_, page)) = self.pages.iter().find(|(tab, _)| *tab == step.tab) {
            return Ok(page.clone());
        }
        let deadline = Instant::now() + Duration::from_millis(self.current.timeout_ms);
        let page = loop {
            if matches!(step.act, ReplayAction::Navigate(_) | ReplayAction::Resize(_)) {
                break format!("replay-{}-{}", self.run.id, step.number);
            }
            let mut fresh = self.open_pages().await?;
            fresh.retain(|page| !self.urls.contains_key(&page.name));
            let is_there = |page: &&PageInfo| step.at.as_ref().is_none_or(|at| is_same_page(at, &page.url));
            let is_late = Instant::now() >= deadline;
            let is_near = |page: &&PageInfo| is_late && origin_of(&page.url) == step.at.as_deref().and_then(origin_of);
            match fresh.iter().find(is_there).or(fresh.iter().find(is_near)) {
                Some(page) => break page.name.clone(),
                None if is_late => {
                    return Err(Error::new(ErrorCode::PageNotFound, "The tab in which it was done has not opened."));
                }
                None => sleep(POLL_INTERVAL).await,
            }
        };
        self.urls.insert(page.clone(), String::new());
        Ok(page)
    }

    async fn open_pages(&self) -> Result<Vec<PageInfo>> {
        Ok(self.run.command(ListPages::default()).await?.pages)
    }

    /// Waits for the dialogs, the URL and the closing of the tab that were recorded. Returns whether the tab has
    /// closed.
    async fn await_effects(&mut self, step: &ReplayStep, before: &str) -> Result<bool> {
        let (effects, deadline) = (&step.effects, Instant::now() + EFFECT_WAIT);
        loop {
            let has_moved = self.current.changes.navigated || self.url() != before || step.at == effects.arrival;
            let astray = effects.arrival.as_ref().filter(|to| !has_moved || !is_same_page(to, &self.url()));
            let lacking = match (self.current.answers.front(), astray) {
                _ if self.current.changes.closed => return Ok(true),
                (Some(answer), _) => format!("It did not bring up the {} {:?}.", answer.kind, answer.message),
                _ if effects.closes => "Its tab stayed open.".into(),
                (_, Some(to)) => format!("It led to {}, and not to {to}.", self.url()),
                (None, None) => return Ok(false),
            };
            if Instant::now() >= deadline {
                self.played.has_strayed = true;
                self.differ(step, lacking);
                return Ok(false);
            }
            sleep(POLL_INTERVAL).await;
            match self.command(GetUrl::default()).await {
                Err(error) if matches!(error.code, ErrorCode::PageNotFound | ErrorCode::DebuggerUnavailable) => {
                    self.current.changes.closed =
                        self.open_pages().await?.iter().all(|page| page.name != self.run.page());
                }
                looked => looked.map(drop)?,
            }
        }
    }

    pub fn url(&self) -> String {
        self.urls.get(&self.run.page()).cloned().unwrap_or_default()
    }

    /// The page and the timeout for a command that has to wait for an element.
    pub fn page_options(&self) -> PageOptions {
        PageOptions {
            page: Some(self.run.page()),
            timeout: Some(self.current.timeout_ms),
            profile: Some(self.run.profile.clone()),
        }
    }

    /// Adds a note on the current step to the run's progress.
    pub fn remark(&mut self, note: String) {
        self.current.notes.push(note);
    }

    /// Sets how long the rest of the current step waits for an element.
    pub fn set_timeout(&mut self, ms: u64) {
        self.current.timeout_ms = ms;
    }

    /// All notes on the current step.
    pub fn remarks(&self) -> String {
        self.current.notes.join(" ")
    }

    /// The value that the field held after the current step.
    pub fn entered(&mut self) -> &mut Option<Entered> {
        &mut self.current.entered
    }

    fn differ(&mut self, step: &ReplayStep, what: String) {
        self.remark(what.clone());
        self.played.differences.push(Difference::at(step, what));
    }

    /// Runs a command in the step's page, and answers the dialogs that it causes.
    pub async fn command<T>(&mut self, input: impl PageCommand<Output = Outcome<T>>) -> Result<T> {
        let outcome = self.run.command(input).await?;
        let dialog = self.take_in(outcome.url, outcome.changes);
        self.answer(dialog).await.map(|()| outcome.result)
    }

    /// Runs an action that only reads the page. If a late dialog blocks it, this answers the dialog and retries.
    pub async fn drive<T: DeserializeOwned>(&mut self, action: Action) -> Result<T> {
        loop {
            let dialog = match self.run.as_call().drive::<Outcome<T>>(action.clone()).await {
                Err(Error { code: ErrorCode::DialogOpen, evidence: Some(evidence), .. }) => {
                    read(evidence["dialog"].clone())?
                }
                outcome => return outcome.map(|outcome| outcome.result),
            };
            self.answer(Some(dialog)).await?;
        }
    }

    fn take_in(
        &mut self,
        url: String,
        Changes { navigated, closed, errors, dialog, .. }: Changes,
    ) -> Option<OpenDialog> {
        self.urls.insert(self.run.page(), url);
        let changes = &mut self.current.changes;
        changes.navigated |= navigated;
        changes.closed |= closed;
        changes.errors.extend(errors);
        dialog
    }

    async fn answer(&mut self, mut dialog: Option<OpenDialog>) -> Result<()> {
        while let Some(OpenDialog { kind, message }) = dialog {
            // An alert offers no choice, so its words may differ.
            let fits = |answer: &mut DialogAnswer| {
                answer.kind == kind && (kind == "alert" || is_same_question(&answer.message, &message))
            };
            let Some(DialogAnswer { accept, text, .. }) = self.current.answers.pop_front_if(fits) else {
                let message = format!("The page shows the {kind} {message:?}, for which the recording has no answer.");
                return Err(Error::new(ErrorCode::DialogOpen, message));
            };
            let text = text.map(|text| text.with_placeholder());
            let outcome = self.run.command(Dialog { accept, text, on: PageOptions::default() }).await?;
            dialog = self.take_in(outcome.url, outcome.changes);
        }
        Ok(())
    }

    fn stop(&mut self, step: &ReplayStep, error: Error) -> Ending {
        use ErrorCode::*;
        self.played.has_strayed = true;
        self.played.differences.push(Difference::at(step, error.message.clone()));
        let summary = format!("Stopped at step {} ({}). {}", step.number, step.words, error.message);
        let reason = match error.code {
            TargetNotFound | TargetAmbiguous | TargetNotVisible | TargetCovered | TargetDisabled
            | TargetNotEditable | StaleRef | DialogOpen | PageNotFound => EndReason::PageChanged,
            ValueRejected | Timeout => EndReason::StepFailed,
            NotGranted => EndReason::ApprovalDenied,
            _ => return Error { message: summary, ..error }.into(),
        };
        Ending::gave_up(reason, summary)
    }

    /// Decides whether the step that failed in the recording has failed again in the same way.
    async fn judge_failure(&mut self, step: &ReplayStep, outcome: Result<()>, began: i64) -> Ending {
        let again = match (outcome, &step.effects.error_code) {
            (Err(error), Some(code)) if json!(error.code) == *code => Some(error.message),
            (Err(error), _) => return self.stop(step, error),
            (Ok(()), Some(_)) => None,
            (Ok(()), None) => self.recurring_error(step, began).await,
        };
        self.played.steps_done += 1;
        let which = format!("The failure at step {} ({})", step.number, step.words);
        if let Some(error) = again {
            return Ending::gave_up(EndReason::FailureReproduced, format!("{which} is reproduced. {error}"));
        }
        let was = step.effects.error_code.as_ref().or(step.effects.errors.first()).cloned().unwrap_or_default();
        self.played.has_strayed = true;
        self.differ(step, format!("It went through, where the recording has: {was}"));
        Ending::new(lifecycle::Outcome::Done, EndReason::FailureNotReproduced, format!("{which} is not reproduced."))
    }

    async fn recurring_error(&self, step: &ReplayStep, began: i64) -> Option<String> {
        let (mut errors, deadline) = (self.current.changes.errors.clone(), Instant::now() + EFFECT_WAIT);
        loop {
            let found =
                errors.drain(..).find(|error| step.effects.errors.iter().any(|known| is_same_error(known, error)));
            if found.is_some() || Instant::now() >= deadline {
                return found;
            }
            sleep(4 * POLL_INTERVAL).await;
            let visit = |_, line: &str| {
                errors.extend(serde_json::from_str(line).ok().filter(Event::is_error).map(|event| event.in_words()));
                ControlFlow::Continue(())
            };
            self.run.daemon.store.with(|store| store.scan(&self.run.id, Some((began, 0)), visit)).await.ok();
        }
    }
}

fn read<T: DeserializeOwned>(outcome: Value) -> Result<T> {
    serde_json::from_value(outcome).context(ErrorCode::Internal, "a command's outcome could not be read")
}
