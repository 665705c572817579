//! Waits until a step has had the effects that it had in the recording.

use std::time::Duration;

use tabtrace_schema::drive::GetUrl;
use tokio::time::{Instant, sleep};

use super::{
    compare::{is_same_error, is_same_page},
    effects,
    player::{POLL_INTERVAL, Player},
};
use crate::{
    base::error::{Error, ErrorCode, Result},
    traces::plan::{Gesture, ReplayAction, ReplayStep},
};

/// How long to wait for a step's effects, which a timer may trigger after the page has settled.
pub(super) const EFFECT_WAIT: Duration = Duration::from_secs(4);

/// What a step has not done.
enum Shortfall {
    /// The page did something else. Later steps may still work, as they do after a redirect to another page.
    Difference(String),
    /// The page did not react at all, or kept its dialog open.
    NoEffect(String),
}

impl Player<'_> {
    /// Waits for the step's effects, and notes any console error that the recording does not have. A click that only
    /// opens something is made once more if it is lost, as it is on a button that has no handler yet.
    pub async fn finish(&mut self, step: &ReplayStep) -> Result<()> {
        let is_closing = matches!(step.act, ReplayAction::Close);
        let mut shortfall = if is_closing || self.current.is_skipped { None } else { self.await_effects(step).await? };
        if matches!(shortfall, Some(Shortfall::NoEffect(_))) && self.current.is_repeatable {
            self.remark("The page did not react, so this was done again.".into());
            self.reach_and_perform(step).await?;
            shortfall = if self.current.is_skipped { None } else { self.await_effects(step).await? };
        }
        if is_closing || self.current.changes.closed {
            self.pages.retain(|(tab, _)| *tab != step.tab);
        }
        match shortfall {
            Some(Shortfall::NoEffect(what)) => return Err(Error::new(ErrorCode::Timeout, what)),
            Some(Shortfall::Difference(what)) => {
                self.played.has_strayed = true;
                self.differ(step, what);
            }
            None => {}
        }
        let is_known = |error: &&String| step.effects.errors.iter().any(|known| is_same_error(known, error));
        if let Some(error) = self.current.changes.errors.iter().find(|error| !is_known(error)) {
            self.differ(step, format!("It had an error that the recording does not have: {error}"));
        }
        Ok(())
    }

    async fn await_effects(&mut self, step: &ReplayStep) -> Result<Option<Shortfall>> {
        let deadline = Instant::now() + EFFECT_WAIT;
        loop {
            let shortfall = self.shortfall(step).await?;
            if shortfall.is_none() || Instant::now() >= deadline {
                return Ok(shortfall);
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

    async fn shortfall(&mut self, step: &ReplayStep) -> Result<Option<Shortfall>> {
        let (effects, url) = (&step.effects, self.url());
        let has_moved = self.current.changes.navigated || url != self.current.from;
        let astray =
            effects.arrival.as_ref().filter(|to| !is_same_page(to, &url) || !(has_moved || step.at == effects.arrival));
        let shortfall = match (self.current.answers.front(), astray) {
            _ if self.current.changes.closed => return Ok(None),
            (Some(answer), _) => {
                Some(Shortfall::Difference(format!("It did not bring up the {} {:?}.", answer.kind, answer.message)))
            }
            _ if effects.closes => Some(Shortfall::Difference("Its tab stayed open.".into())),
            (_, Some(to)) if !has_moved && !is_same_page(to, &url) => {
                Some(Shortfall::NoEffect(format!("The page stayed at {url}. In the recording, it went to {to}.")))
            }
            (_, Some(to)) => Some(Shortfall::Difference(format!("It led to {url}, and not to {to}."))),
            (None, None) => None,
        };
        // A box has its own state to go by.
        let is_box = matches!(step.act, ReplayAction::On(_, Gesture::Check { .. }));
        let is_watched = !has_moved && (shortfall.is_some() || !(is_box || effects.expected.is_empty()));
        let Some(before) = self.current.view_before.clone().filter(|_| is_watched) else { return Ok(shortfall) };
        let after = self.read_view().await?;
        // The step's judgement tells a refusal in the page's own words.
        if self.current.may_be_refused && self.new_error(&after).is_some() {
            return Ok(None);
        }
        Ok(shortfall.or(effects::lacking(&effects.expected, &before, &after).map(Shortfall::NoEffect)))
    }
}
