//! Moving through the pages of a list, for `table` and for the search for a row. `crate::table::Walk` decides each move.
//! `reader.rs` looks at the list, `input.rs` makes a move, and this file waits for its effect.

mod input;
mod reader;

use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{PAGING_TIMEOUT_MS, StopReason, StoppedShort},
};

use self::input::PagingInput;
pub use self::reader::{ListReader, Sighting, survey_for_lists};
use crate::{
    platform::{now, sleep},
    table::{Move, Walk},
    worker::driver::commands::{
        context::{CommandContext, Deadline, DrivenTab, Wait},
        documents::load_failure,
        settling::settle,
    },
};

const POLL_MS: i64 = 60;
/// How long a control may be covered, moving or drawn anew.
const OBSTACLE_TIMEOUT_MS: i64 = 5000;
/// A caller that needs its reply by a certain time gets it this much earlier.
const REPLY_MARGIN_MS: i64 = 8000;

pub struct Paging<'a> {
    tab: &'a DrivenTab,
    reader: ListReader<'a>,
    input: PagingInput<'a>,
    /// The document in which the list was seen last.
    document: String,
    started_at: i64,
    deadline: i64,
}

impl<'a> Paging<'a> {
    pub fn new(command: &'a CommandContext<'a>, reader: ListReader<'a>, document: String, is_read_only: bool) -> Self {
        let tab = command.tab;
        let deadline = now() + tab.progress.limit_ms(Deadline::Command).max(PAGING_TIMEOUT_MS as i64);
        let deadline = tab.state.task.caller.answer_by.map_or(deadline, |by| deadline.min(by - REPLY_MARGIN_MS));
        Self { tab, reader, input: PagingInput::new(command, is_read_only), document, started_at: now(), deadline }
    }

    /// Makes the walk's moves until it ends, or until `is_enough` is true for what a move has brought. Returns that
    /// sighting. What keeps a page from being turned ends the walk, and only what ends the command is an error.
    pub async fn follow(&mut self, walk: &mut Walk, is_enough: impl Fn(&Sighting) -> bool) -> Result<Option<Sighting>> {
        let mut blocked_since = None;
        while let Some(step) = walk.next_move() {
            if now() > self.deadline {
                let message = format!("Paging took more than {} s.", (self.deadline - self.started_at).max(0) / 1000);
                walk.end(Some(StoppedShort::new(StopReason::TimeLimit, message)));
                break;
            }
            self.tab.progress.restart_deadlines();
            let moved_at = now();
            let sighting = match self.input.make(&self.document, step).await {
                Ok(()) => self.wait_for_arrival(walk, step, moved_at).await,
                Err(error)
                    if is_obstacle(&error) && now() - *blocked_since.get_or_insert(moved_at) < OBSTACLE_TIMEOUT_MS =>
                {
                    match self.look_again(walk).await {
                        Ok(()) => continue,
                        Err(error) => Err(error),
                    }
                }
                Err(error) => Err(error),
            };
            blocked_since = None;
            match sighting {
                Ok(Some(sighting)) => {
                    self.document.clone_from(&sighting.document);
                    walk.arrive(Some(sighting.view.clone()));
                    if is_enough(&sighting) {
                        return Ok(Some(sighting));
                    }
                }
                Ok(None) => walk.arrive(None),
                Err(error) if ends_command(&error) => return Err(error),
                Err(error) => {
                    let message =
                        format!("The page after page {} could not be reached. {}", walk.pages(), error.message);
                    walk.end(Some(StoppedShort::new(StopReason::Interrupted, message)));
                }
            }
        }
        self.tab.progress.restart_deadlines();
        Ok(None)
    }

    async fn look_again(&mut self, walk: &mut Walk) -> Result<()> {
        self.tab.progress.wait_for(Wait::ElementToStopMoving, sleep(POLL_MS)).await?;
        if let Some(sighting) = self.reader.look().await? {
            self.document = sighting.document;
            walk.refresh(sighting.view);
        }
        Ok(())
    }

    /// Looks at the list until the move has had its effect, or has had none for too long.
    async fn wait_for_arrival(&self, walk: &Walk, step: Move, moved_at: i64) -> Result<Option<Sighting>> {
        let tab = self.tab;
        let mut idle_since = None;
        loop {
            settle(tab, moved_at, Some(self.document.as_str().into())).await?;
            if let Some(refusal) = tab.state.activity(|activity| activity.refusal.take()) {
                return Err(refusal);
            }
            if let Some(code) = load_failure(tab).await? {
                return Err(Error::new(ErrorCode::NavigationFailed, format!("It failed to load ({code}).")));
            }
            let sighting = self.reader.look().await?;
            let view = sighting.as_ref().map(|sighting| &sighting.view);
            if view.is_some_and(|view| walk.has_arrived(view)) {
                return Ok(sighting);
            }
            let is_loading = tab.state.activity(|it| it.is_navigating() || it.has_pending_load_since(moved_at));
            let is_loading = is_loading && now() - moved_at < tab.progress.limit_ms(Deadline::Page);
            if is_loading {
                idle_since = None;
            } else if now() - *idle_since.get_or_insert(now()) >= walk.patience_ms(view) {
                return Ok(sighting);
            }
            tab.progress.restart_deadlines();
            let wait = if matches!(step, Move::Press(_)) { Wait::ElementToAppear } else { Wait::InputEffect };
            tab.progress.wait_for(wait, sleep(POLL_MS)).await?;
        }
    }
}

/// These errors come before any input has been given, so the move can be tried again.
fn is_obstacle(error: &Error) -> bool {
    use ErrorCode::*;
    matches!(error.code, StaleRef | TargetCovered | TargetNotVisible | TargetDisabled)
}

fn ends_command(error: &Error) -> bool {
    use ErrorCode::*;
    matches!(error.code, Cancelled | Stopped | PageNotFound | DebuggerUnavailable | BrowserFailed)
}
