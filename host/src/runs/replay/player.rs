//! Plays the steps of a replay or a skill: tracks their tabs and answers their dialogs. The player's other files reach a
//! target (`means.rs`), act on it (`gestures.rs`), wait for the result (`step_end.rs`, `effects.rs`) and judge it
//! (`judging.rs`).

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tabtrace_schema::drive::{
    Action, Changes, Dialog, Entered, Intent, ListPages, OpenDialog, Outcome, PageInfo, PageOptions, PageView,
    Recognize, TextPattern,
};
use tabtrace_wasm::driver::origin_of;
use tokio::time::{Instant, sleep};

use super::{
    Difference,
    compare::{is_same_page, is_same_question},
    inputs::Inputs,
    judging::UsualMessages,
};
use crate::{
    base::error::{Context, Error, ErrorCode, Result},
    runs::{lifecycle::Run, page_commands::PageCommand},
    traces::plan::{DialogAnswer, ExpectedEffect, ReplayAction, ReplayStep},
};

/// Without `--timeout`, a step waits for its element twice as long as the recorded pause before it, within these
/// bounds.
const WAIT_BOUNDS_MS: (u64, u64) = (5000, 60_000);
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(50);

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
    pub search: SearchTerms,
    pub usual_messages: UsualMessages,
    /// Only a request since this time counts as having sent a value. In a loop, it is when the row was begun.
    pub values_since: i64,
    /// What the page showed before the latest earlier step that was judged by that.
    pub view_before_last_step: Option<PageView>,
    /// How many consent overlays have been closed.
    pub(super) refusals: u32,
    /// Each target that was found by its row.
    pub(super) chosen_rows: Vec<Recognize>,
    pub(super) played: &'a mut ReplayState,
    /// The page of each recorded tab that is open, with the most recently used last.
    pub(super) pages: Vec<(u32, String)>,
    /// The latest URL of every page that the player has seen, by the page's name.
    urls: HashMap<String, String>,
    pub(super) current: CurrentStep,
}

/// Tells the matcher which parts of a skill's target come from parameters. A replay leaves it empty.
#[derive(Clone, Default)]
pub struct SearchTerms {
    pub intent: Option<Intent>,
    pub name_pattern: Option<TextPattern>,
    pub item_pattern: Option<TextPattern>,
    /// A row that the list does not show is looked for on its other pages.
    pub turns_pages: bool,
    /// The terms for the end of a drag.
    pub destination: Option<Box<SearchTerms>>,
}

/// How a step is judged, beyond what its [`ReplayStep`] says.
#[derive(Clone, Copy, Default)]
pub struct StepRules {
    /// The step sends something or is the last, so a new error after it fails the run.
    pub may_be_refused: bool,
    /// The step wrote in the recording, so the run fails if the server refuses all that it writes.
    pub writes: bool,
    /// The step only opens or expands something, so it may be skipped or done again.
    pub is_repeatable: bool,
}

/// The state of the step in progress.
#[derive(Default)]
pub(super) struct CurrentStep {
    timeout_ms: u64,
    /// How long the search for an element waits in the current round, and whether it is thorough.
    pub search: (u64, bool),
    pub answers: VecDeque<DialogAnswer>,
    pub changes: Changes,
    notes: Vec<String>,
    /// The tab's URL before the step.
    pub from: String,
    entered: Option<Entered>,
    pub expected: ExpectedEffect,
    pub may_be_refused: bool,
    pub writes: bool,
    pub is_repeatable: bool,
    pub is_watched: bool,
    pub view_before: Option<PageView>,
    /// The ref of the element that was found last.
    pub last_found: Option<String>,
    pub has_clicked_away: bool,
    pub is_skipped: bool,
    /// The ref of the step's target, if the step was skipped because the page had the texts that it brings up.
    pub unclicked: Option<String>,
    /// The same for the step before. Those texts may have been there by chance, so that it is needed after all.
    pub owed_click: Option<String>,
}

impl<'a> Player<'a> {
    /// The run's current page takes the role of the recorded tab `first_tab`.
    pub fn new(run: &'a Arc<Run>, inputs: &'a Inputs, first_tab: u32, played: &'a mut ReplayState) -> Self {
        let (pages, urls) = (vec![(first_tab, run.page())], HashMap::from([(run.page(), String::new())]));
        let (search, usual_messages, chosen_rows, current) = Default::default();
        Self {
            run,
            inputs,
            timeout: None,
            search,
            usual_messages,
            values_since: 0,
            view_before_last_step: None,
            refusals: 0,
            chosen_rows,
            played,
            pages,
            urls,
            current,
        }
    }

    /// Starts a step, and switches to its tab.
    pub async fn begin(
        &mut self,
        step: &ReplayStep,
        StepRules { may_be_refused, writes, is_repeatable }: StepRules,
    ) -> Result<()> {
        let timeout_ms = self.timeout.unwrap_or((2 * step.pause_ms).clamp(WAIT_BOUNDS_MS.0, WAIT_BOUNDS_MS.1));
        self.view_before_last_step = self.current.view_before.take().or(self.view_before_last_step.take());
        self.current = CurrentStep {
            timeout_ms,
            search: (timeout_ms, true),
            expected: step.effects.expected.clone(),
            may_be_refused,
            writes,
            is_repeatable,
            is_watched: may_be_refused || !step.effects.expected.is_empty(),
            answers: step.effects.dialogs.iter().cloned().collect(),
            owed_click: self.current.unclicked.take(),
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

    pub(super) async fn open_pages(&self) -> Result<Vec<PageInfo>> {
        Ok(self.run.command(ListPages::default()).await?.pages)
    }

    pub fn url(&self) -> String {
        self.urls.get(&self.run.page()).cloned().unwrap_or_default()
    }

    /// The page and the timeout for a command that has to wait for an element.
    pub fn page_options(&self) -> PageOptions {
        PageOptions {
            page: Some(self.run.page()),
            timeout: Some(self.current.search.0),
            profile: Some(self.run.profile.clone()),
        }
    }

    /// Adds a note on the current step to the run's progress.
    pub fn remark(&mut self, note: String) {
        self.current.notes.push(note);
    }

    /// Sets how long a search for an element waits, and whether it scrolls through lists and looks outside them.
    pub fn set_search(&mut self, timeout_ms: u64, is_thorough: bool) {
        self.current.search = (timeout_ms, is_thorough);
    }

    pub(super) fn step_timeout_ms(&self) -> u64 {
        self.current.timeout_ms
    }

    /// Ends the current step without its input.
    pub(super) fn skip(&mut self, why: &str) {
        self.current.is_skipped = true;
        self.remark(why.into());
    }

    pub fn has_skipped(&self) -> bool {
        self.current.is_skipped
    }

    /// All notes on the current step.
    pub fn remarks(&self) -> String {
        self.current.notes.join(" ")
    }

    /// The value that the field held after the current step.
    pub fn entered(&mut self) -> &mut Option<Entered> {
        &mut self.current.entered
    }

    pub(super) fn differ(&mut self, step: &ReplayStep, what: String) {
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
}

fn read<T: DeserializeOwned>(outcome: Value) -> Result<T> {
    serde_json::from_value(outcome).context(ErrorCode::Internal, "a command's outcome could not be read")
}
