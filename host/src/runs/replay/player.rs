//! One replay from its first step to its last: its tabs, its dialogs, and what differs from the recording.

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
    drive::{Action, Changes, Dialog, Entered, GetUrl, Intent, ListPages, On, OpenDialog, Outcome, PageInfo},
    run::RunStep,
};
use tabtrace_wasm::driver::origin_of;
use tokio::time::{Instant, sleep};

use super::{
    Difference, Route,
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
    traces::plan::{Act, Answer, Step},
};

/// Unless it is told, a step waits twice as long as the recording did before it, within these bounds.
const PATIENCE_MS: (u64, u64) = (5000, 60_000);
/// What a step leads to may come from a timer, after the page has settled.
const AFTERMATH: Duration = Duration::from_secs(4);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// What is known of a replay, however it ends.
#[derive(Default)]
pub struct Played {
    pub steps_done: usize,
    pub differences: Vec<Difference>,
    /// It stopped, or went somewhere else. An error in the console alone is not that.
    pub has_strayed: bool,
}

pub struct Player<'a> {
    pub run: &'a Arc<Run>,
    pub inputs: &'a Inputs,
    pub timeout: Option<u64>,
    /// For a skill's step: how its targets are sought.
    pub intent: Option<Intent>,
    played: &'a mut Played,
    /// The page of each recorded tab that is open, the last used at the end.
    pages: Vec<(u32, String)>,
    /// Every page that has been a tab's, with its address.
    urls: HashMap<String, String>,
    current: Turn,
}

/// What belongs to the step that is under way.
#[derive(Default)]
struct Turn {
    patience_ms: u64,
    answers: VecDeque<Answer>,
    changes: Changes,
    notes: Vec<String>,
    /// The tab's address before it.
    from: String,
    entered: Option<Entered>,
}

pub async fn play(
    run: &Arc<Run>,
    route: &Route<'_>,
    inputs: &Inputs,
    timeout: Option<u64>,
    played: &mut Played,
) -> Ending {
    let mut player = Player::new(run, inputs, route.steps.first().map_or(0, |first| first.tab), played);
    player.timeout = timeout;
    for (at, step) in route.steps.iter().enumerate() {
        run.checkpoint().await;
        let began = now();
        let outcome = player.take(step).await;
        let (thought, error) = (player.remarks(), outcome.as_ref().err().map(|error| error.message.clone()));
        run.show_step(RunStep { words: step.words.clone(), thought, error, ..RunStep::default() });
        player.turn_to_open_page();
        if route.ends_in_failure && at + 1 == route.steps.len() {
            return player.judge_failure(step, outcome, began.0).await;
        }
        match outcome {
            Ok(()) => player.played.steps_done += 1,
            Err(error) => return player.stop(step, error),
        }
    }
    let done = count(route.steps.len() as u64, "step");
    let summary = match player.played.differences.first() {
        Some(Difference { step, what, .. }) => format!("Did {done}. The first difference is at step {step}. {what}"),
        None if route.is_partial => {
            format!("Did {done}, and left the page open. The recording shows no failure there.")
        }
        None => format!("Did {done}."),
    };
    Ending::new(lifecycle::Outcome::Done, EndReason::ReplayDone, summary)
}

impl<'a> Player<'a> {
    /// The run's own page is that of `first_tab`.
    pub fn new(run: &'a Arc<Run>, inputs: &'a Inputs, first_tab: u32, played: &'a mut Played) -> Self {
        let (pages, urls) = (vec![(first_tab, run.page())], HashMap::from([(run.page(), String::new())]));
        Self { run, inputs, timeout: None, intent: None, played, pages, urls, current: Turn::default() }
    }

    async fn take(&mut self, step: &Step) -> Result<()> {
        self.begin(step).await?;
        self.perform(&step.act).await?;
        self.finish(step).await
    }

    /// Turns to the step's tab.
    pub async fn begin(&mut self, step: &Step) -> Result<()> {
        let patience_ms = self.timeout.unwrap_or((2 * step.pause_ms).clamp(PATIENCE_MS.0, PATIENCE_MS.1));
        self.current = Turn { patience_ms, answers: step.effects.dialogs.iter().cloned().collect(), ..Turn::default() };
        let page = self.page_of(step).await?;
        self.adopt(step.tab, page);
        self.current.from = self.url();
        Ok(())
    }

    /// From now on, this page is the run's and that tab's.
    pub fn adopt(&mut self, tab: u32, page: String) {
        self.run.set_page(&page);
        self.urls.entry(page.clone()).or_default();
        self.pages.retain(|(other, _)| *other != tab);
        self.pages.push((tab, page));
    }

    /// Keeps the pages that are open now from being taken for ones that a step opens.
    pub async fn overlook_open_pages(&mut self) -> Result<()> {
        for page in self.open_pages().await? {
            self.urls.entry(page.name).or_default();
        }
        Ok(())
    }

    /// Goes back to the tab that was used last, if the step's own has closed.
    pub fn turn_to_open_page(&self) {
        self.pages.last().into_iter().for_each(|(_, page)| self.run.set_page(page));
    }

    /// Waits for what the step leads to.
    pub async fn finish(&mut self, step: &Step) -> Result<()> {
        let before = self.current.from.clone();
        if matches!(step.act, Act::Close) || self.await_effects(step, &before).await? {
            self.pages.retain(|(tab, _)| *tab != step.tab);
        }
        let is_known = |error: &&String| step.effects.errors.iter().any(|known| is_same_error(known, error));
        if let Some(error) = self.current.changes.errors.iter().find(|error| !is_known(error)) {
            self.differ(step, format!("It had an error that the recording does not have: {error}"));
        }
        Ok(())
    }

    /// A tab that a page opens is waited for. Any other is opened by its first step.
    async fn page_of(&mut self, step: &Step) -> Result<String> {
        if let Some((_, page)) = self.pages.iter().find(|(tab, _)| *tab == step.tab) {
            return Ok(page.clone());
        }
        let deadline = Instant::now() + Duration::from_millis(self.current.patience_ms);
        let page = loop {
            if matches!(step.act, Act::Navigate(_) | Act::Resize(_)) {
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
                None => sleep(LOOK_EVERY).await,
            }
        };
        self.urls.insert(page.clone(), String::new());
        Ok(page)
    }

    async fn open_pages(&self) -> Result<Vec<PageInfo>> {
        Ok(self.run.command(ListPages::default()).await?.pages)
    }

    /// Waits for the dialogs, the address and the closing that the recording has. Gives whether the tab has closed.
    async fn await_effects(&mut self, step: &Step, before: &str) -> Result<bool> {
        let (effects, deadline) = (&step.effects, Instant::now() + AFTERMATH);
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
            sleep(LOOK_EVERY).await;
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

    /// For what has to wait for an element.
    pub fn on(&self) -> On {
        On {
            page: Some(self.run.page()),
            timeout: Some(self.current.patience_ms),
            profile: Some(self.run.profile.clone()),
        }
    }

    /// Tells those who follow the run something about this step.
    pub fn remark(&mut self, note: String) {
        self.current.notes.push(note);
    }

    /// For the rest of this step.
    pub fn set_patience(&mut self, ms: u64) {
        self.current.patience_ms = ms;
    }

    /// All that has been remarked on this step.
    pub fn remarks(&self) -> String {
        self.current.notes.join(" ")
    }

    /// What the field of this step held after it.
    pub fn entered(&mut self) -> &mut Option<Entered> {
        &mut self.current.entered
    }

    fn differ(&mut self, step: &Step, what: String) {
        self.remark(what.clone());
        self.played.differences.push(Difference::at(step, what));
    }

    /// Runs a command in the step's page, and answers the dialogs that come of it.
    pub async fn command<T>(&mut self, input: impl PageCommand<Output = Outcome<T>>) -> Result<T> {
        let outcome = self.run.command(input).await?;
        let dialog = self.take_in(outcome.url, outcome.changes);
        self.answer(dialog).await.map(|()| outcome.result)
    }

    /// For a reading action, which may meet a dialog that has come late.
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
        (changes.navigated, changes.closed) = (changes.navigated || navigated, changes.closed || closed);
        changes.errors.extend(errors);
        dialog
    }

    async fn answer(&mut self, mut dialog: Option<OpenDialog>) -> Result<()> {
        while let Some(OpenDialog { kind, message }) = dialog {
            // An alert offers no choice, so its words may differ.
            let fits = |answer: &mut Answer| {
                answer.kind == kind && (kind == "alert" || is_same_question(&answer.message, &message))
            };
            let Some(Answer { accept, text, .. }) = self.current.answers.pop_front_if(fits) else {
                let message = format!("The page shows the {kind} {message:?}, for which the recording has no answer.");
                return Err(Error::new(ErrorCode::DialogOpen, message));
            };
            let text = text.map(|text| text.with_placeholder());
            let outcome = self.run.command(Dialog { accept, text, on: On::default() }).await?;
            dialog = self.take_in(outcome.url, outcome.changes);
        }
        Ok(())
    }

    fn stop(&mut self, step: &Step, error: Error) -> Ending {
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

    /// For the step that failed in the recording.
    async fn judge_failure(&mut self, step: &Step, outcome: Result<()>, began: i64) -> Ending {
        let again = match (outcome, &step.effects.refusal) {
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
        let was = step.effects.refusal.as_ref().or(step.effects.errors.first()).cloned().unwrap_or_default();
        self.played.has_strayed = true;
        self.differ(step, format!("It went through, where the recording has: {was}"));
        Ending::new(lifecycle::Outcome::Done, EndReason::FailureNotReproduced, format!("{which} is not reproduced."))
    }

    async fn recurring_error(&self, step: &Step, began: i64) -> Option<String> {
        let (mut errors, deadline) = (self.current.changes.errors.clone(), Instant::now() + AFTERMATH);
        loop {
            let found =
                errors.drain(..).find(|error| step.effects.errors.iter().any(|known| is_same_error(known, error)));
            if found.is_some() || Instant::now() >= deadline {
                return found;
            }
            sleep(4 * LOOK_EVERY).await;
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
