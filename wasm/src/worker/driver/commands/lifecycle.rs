//! The course of every page command: its turn, its step in the trace, the wait for the page, and what changed.

use serde_json::{Value, json};
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{Action, Changes, OpenDialog, Outcome},
    payload::CommandNote,
};

use super::{
    job::{Job, TRY_AGAIN},
    navigation::{EMPTY_ERROR_PAGE, not_loaded},
    settle::Start,
};
use crate::{
    driver::{Access, origin_of},
    recorder::{TabId, is_debuggable},
};
use crate::{
    platform::{now, platform, sleep, timeout},
    worker::WorkerState,
    worker::driver::new_tab_guard,
    worker::driver::page_access::{access_to, documents_of, redact_url_and_title},
    worker::errors::page_has_closed,
};

const TURN_WAIT_MS: i64 = 5000;
const MAX_ERRORS: usize = 10;
const MAX_VISITED: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Manner {
    /// It is no step.
    Reads,
    /// It is a step that leaves the page alone, and so needs no turn.
    Waits,
    Acts,
}

fn manner_of(action: &Action) -> Manner {
    use Action::*;
    match action {
        Snapshot(_)
        | Find(_)
        | Text(_)
        | Content(_)
        | Url(_)
        | Title(_)
        | Observe(_)
        | Recognize(_)
        | Describe(_)
        | FindRefusal { .. } => Manner::Reads,
        Wait(_) | SwitchPage(_) | SwitchLatest(_) | StartVideo { .. } => Manner::Waits,
        _ => Manner::Acts,
    }
}

fn leaves_page(action: &Action) -> bool {
    use Action::*;
    matches!(action, Navigate(_) | Reload(_) | Back(_) | Forward(_) | OpenPage(_) | ClosePage(_))
}

impl Job {
    pub async fn run(self, call: u64, action: Action) {
        let result = self.carry_out(&action).await;
        self.task.reply(call, result);
    }

    async fn carry_out(&self, action: &Action) -> Result<Value> {
        let manner = manner_of(action);
        self.leaves_page.set(leaves_page(action));
        let (name, arguments) = action.to_note();
        let turn = self.with(|worker, tab| worker.driver.pages.state_of(&worker.recording, tab).lock.clone()).await?;
        let busy = || {
            Error::new(
                ErrorCode::Timeout,
                "Another command is still at work on this page, or waits for the person's answer. Try again, or use another page.",
            )
        };
        let _turn = match manner {
            Manner::Acts => {
                let taken = timeout(self.patience_ms().max(TURN_WAIT_MS), turn.lock());
                Some(self.task.caller.cancellation.race(taken).await?.ok_or_else(busy)?)
            }
            _ => None,
        };
        self.restart_clock();
        self.check_stop()?;
        let note = CommandNote { name, arguments, ..CommandNote::default() };
        let caller = self.task.caller.clone();
        let begin = move |worker: &mut WorkerState, tab| {
            if manner == Manner::Acts {
                worker.driver.pages.state_of(&worker.recording, tab).acting = Some(caller);
            }
            let children = worker.driver.pages.state_of(&worker.recording, tab).children.len();
            let recorder = worker.recording.session.recorder.as_mut().filter(|_| manner != Manner::Reads);
            let step = recorder.map(|recorder| recorder.begin_command(tab, note, manner == Manner::Acts, now()));
            (
                step,
                children,
                worker.identify(tab),
                worker.recording.debugger.is_ready(tab),
                new_tab_guard::is_needed(&worker.recording),
            )
        };
        let ts = now();
        let (step, children, mut outcome, is_ready, needs_guard) = self.with(begin).await?;
        self.step.replace(step.clone());

        let mut start = Start { ts, navigations: 0, errors: 0, windows: 0 };
        let mut result = async {
            if !is_ready && !matches!(action, Action::ClosePage(_)) {
                self.wait_for_debugger(action).await?;
            }
            if needs_guard && manner == Manner::Acts {
                new_tab_guard::renew(&self.task).await?;
            }
            self.check_stop()?;
            start = self.watch(|watch| {
                (watch.refusal, watch.download) = (
                    watch.refusal.take().filter(|_| manner != Manner::Acts),
                    watch.download.take().filter(|_| manner != Manner::Acts),
                );
                Start { ts, navigations: watch.navigations, errors: watch.errors, windows: watch.windows }
            });
            self.perform(action).await
        }
        .await;
        if self.has_acted.get() {
            let settled = if result.is_ok() { self.settle(start.ts).await } else { Ok(true) };
            result = self.reconsider(result, settled, start, &mut outcome.changes).await;
            self.wait_for_news(start, children).await?;
            // A tab that it opened has been refused.
            result = self.watch(|watch| watch.refusal.take()).map_or(result, Err);
        }
        self.watch(|watch| {
            outcome.changes.navigated = watch.navigations > start.navigations;
            outcome.changes.status = watch.status.take().filter(|_| outcome.changes.navigated);
            outcome.changes.dialog.clone_from(&watch.dialog);
        });
        let page = self
            .page
            .take()
            .filter(|(navigations, _)| self.watch(|watch| watch.navigations == *navigations))
            .map(|(_, page)| page);
        (outcome.step, outcome.duration_ms) = (step, (now() - ts).unsigned_abs());
        self.with(move |worker, tab| {
            worker.conclude_command(tab, outcome, result, page, ts, children, manner == Manner::Acts)
        })
        .await?
    }

    async fn wait_for_debugger(&self, action: &Action) -> Result<()> {
        let mut is_blanked = false;
        loop {
            self.check_stop()?;
            let look = |worker: &mut WorkerState, tab| {
                let url = worker
                    .recording
                    .session
                    .recorder
                    .as_ref()
                    .and_then(|recorder| recorder.page_of(tab))
                    .map(|[url, _]| url);
                let is_closed = url
                    .as_ref()
                    .is_some_and(|url| !is_debuggable(url) || worker.recording.settings.rules().is_excluded(url));
                (
                    worker.recording.debugger.is_ready(tab),
                    worker.recording.debugger.loss_of(tab),
                    url.map(|url| access_to(&worker.recording, &url)),
                    is_closed,
                )
            };
            match self.with(look).await? {
                (true, ..) => return Ok(()),
                (.., None, _) => return Err(page_has_closed()),
                // A page that the debugger cannot be on can still be left.
                (_, loss, _, is_closed)
                    if (is_closed || loss.is_some()) && matches!(action, Action::Navigate(_)) && !is_blanked =>
                {
                    is_blanked = true;
                    platform().navigate_tab(self.tab, "about:blank").await?;
                }
                _ if is_blanked => {}
                (_, _, Some(access), true) => {
                    let refused = Error::new(
                        ErrorCode::UrlRefused,
                        "The browser lets no extension into this page. Navigate elsewhere.",
                    );
                    return self.require(access).await.and(Err(refused));
                }
                (_, Some(loss), ..) if self.is_late_for_target() => {
                    return Err(Error::new(ErrorCode::DebuggerUnavailable, loss.for_caller()));
                }
                _ => {}
            }
            if self.is_late_for_page() {
                return Err(Error::new(
                    ErrorCode::Timeout,
                    "The page does not answer the debugger. It may show a dialog from before; answer that in the browser.",
                ));
            }
            sleep(10).await;
        }
    }

    /// Once the page has had its input, a dialog or a closed tab is what came of it, and a refused navigation a failure.
    async fn reconsider(
        &self,
        result: Result<Value>,
        settled: Result<bool>,
        start: Start,
        changes: &mut Changes,
    ) -> Result<Value> {
        if let Some(refusal) = self.watch(|watch| watch.refusal.take()) {
            return Err(refusal);
        }
        if result.is_ok() && settled.is_ok() && self.watch(|watch| watch.navigations > start.navigations) {
            if let Some(code) = self.load_failure().await?.filter(|code| code != EMPTY_ERROR_PAGE) {
                return Err(not_loaded(&code));
            }
            // A page's own routes make no request that could have been held.
            if let (Access::Refused(error, _), ..) = self.documents_now().await? {
                return Err(error);
            }
        }
        let (value, error) = match (result, settled) {
            (Ok(value), Ok(is_settled)) => {
                changes.unsettled = !is_settled;
                return Ok(value);
            }
            (Ok(value), Err(error)) => (Some(value), error),
            (Err(error), _) => (None, error),
        };
        let is_browsers_fault = matches!(error.code, ErrorCode::DebuggerUnavailable | ErrorCode::BrowserFailed);
        if self.was_refused.get() {
            return Err(error);
        }
        changes.closed = is_browsers_fault && self.has_closed().await?;
        match (value, error.code) {
            (value, code) if changes.closed || code == ErrorCode::DialogOpen => Ok(value.unwrap_or_else(|| json!({}))),
            // All of the input was taken, and a caller who was told that it had failed would give it again.
            (Some(value), ErrorCode::DebuggerUnavailable | ErrorCode::Cancelled) => {
                changes.unsettled = true;
                Ok(value)
            }
            (None, ErrorCode::DebuggerUnavailable) => {
                let cause = error.message.trim_end_matches(TRY_AGAIN).trim_end_matches([' ', '.']);
                let advice =
                    "The page may have had a part of the input, so look at it before giving the command again.";
                Err(Error { message: format!("{cause}. {advice}"), ..error })
            }
            _ => Err(error),
        }
    }

    /// The debugger leaves a closing tab a moment before the browser reports it closed.
    async fn has_closed(&self) -> Result<bool> {
        for _ in 0..20 {
            if !self.with(|worker, tab| worker.recording.session.driving.page(tab).is_some()).await? {
                return Ok(true);
            }
            sleep(15).await;
        }
        Ok(false)
    }
}

impl WorkerState {
    fn identify(&self, tab: TabId) -> Outcome<Value> {
        Outcome {
            page: self.recording.session.driving.page(tab).map(|page| page.name.clone()).unwrap_or_default(),
            session_id: self.recording.session.session_id().unwrap_or_default().into(),
            tab: self
                .recording
                .session
                .recorder
                .as_ref()
                .and_then(|recorder| recorder.number_of(tab))
                .unwrap_or_default(),
            ..Outcome::default()
        }
    }

    #[expect(clippy::too_many_arguments, reason = "all that a command has gathered")]
    fn conclude_command(
        &mut self,
        tab: TabId,
        mut outcome: Outcome<Value>,
        result: Result<Value>,
        page: Option<[String; 2]>,
        began: i64,
        children: usize,
        acts: bool,
    ) -> Result<Value> {
        let mut result = result;
        if let Some(memory) = self.driver.pages.get_mut(tab).filter(|_| acts) {
            memory.acting = None;
        }
        if outcome.changes.dialog.is_some() && documents_of(&self.recording, tab).0 != Access::Open {
            outcome.changes.dialog.iter_mut().for_each(|dialog| dialog.message.clear());
        }
        if let Some(recorder) = self.recording.session.recorder.as_mut() {
            let redactor = recorder.redactor();
            outcome
                .changes
                .dialog
                .iter_mut()
                .for_each(|OpenDialog { message, .. }| *message = redactor.shown(message, "", now()));
            if let Err(error) = &mut result {
                error.message = redactor.text(&error.message);
                if let Some(dialog) = outcome.changes.dialog.as_ref().filter(|_| error.code == ErrorCode::DialogOpen) {
                    error.message += &format!(" The {} says {}.", dialog.kind, json!(dialog.message));
                    error.evidence = Some(json!({ "dialog": dialog }).into());
                }
            }
            outcome.step.iter().for_each(|step| recorder.end_command(step, result.as_ref().err(), now()));
        }
        let known = self.recording.session.recorder.as_ref().and_then(|recorder| recorder.page_of(tab));
        [outcome.url, outcome.title] =
            page.or(known).map(|page| redact_url_and_title(&self.recording, page)).unwrap_or_default();
        if self.recording.session.driving.visited.len() < MAX_VISITED {
            self.recording.session.driving.visited.extend(origin_of(&outcome.url));
        }
        if let Some(memory) = self.driver.pages.get(tab) {
            self.recording.session.driving.page_mut(tab).into_iter().for_each(|page| page.last_ref = memory.refs.last);
            let opened = memory.children.get(children..).unwrap_or_default();
            let is_new = |index: usize| opened.contains(&self.recording.session.driving.pages[index].tab);
            outcome.changes.new_pages = if opened.is_empty() {
                Vec::new()
            } else {
                self.driver.pages.infos(&self.recording).into_iter().filter(|info| is_new(info.index)).collect()
            };
        }
        let errors = self
            .recording
            .session
            .page_errors
            .iter()
            .filter(|error| acts && error.tab == Some(outcome.tab) && error.ts.0 >= began);
        outcome.changes.errors = errors.take(MAX_ERRORS).map(|error| error.in_words()).collect();
        outcome.result = result.map_err(|mut error| {
            if self.recording.session.driving.run.is_some() {
                error.evidence.get_or_insert_with(|| json!({}).into())["step"] = json!(outcome.step);
            }
            error
        })?;
        Ok(json!(outcome))
    }
}
