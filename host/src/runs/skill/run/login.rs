//! Whether a plan's login is still to be done.

use std::time::Duration;

use tabtrace_schema::drive::Obstacle;
use tokio::time::Instant;

use super::{actions::is_untouched, executor::Performer};
use crate::{
    base::error::Result,
    runs::skill::plan::{Action, Step, Verb},
};

const LOOK_MS: u64 = 300;
/// A page may draw its "Sign in" after all else, so its absence has to last.
const LOOKS_WITHOUT: u32 = 3;
const WAYS_OUT: [&str; 4] = ["Sign out", "Log out", "Logout", "Sign Out"];

impl Performer<'_> {
    /// The place of the action to begin with, or None if the browser is signed in.
    pub(super) async fn login_begins_at(&mut self, login: &Step, next: Option<&Step>) -> Result<Option<usize>> {
        let (deadline, mut looks) = (Instant::now() + Duration::from_millis(self.patience_ms), 0);
        let form = login.actions.iter().position(|action| action.verb == Verb::Fill).unwrap_or(0);
        loop {
            if self.is_there(&login.actions[0], LOOK_MS).await? {
                return Ok(Some(0));
            }
            let page = self.run.probe(WAYS_OUT.map(|words| format!("text={words}")).into()).await?;
            if page.obstacle == Some(Obstacle::Login) {
                return Ok(Some(form));
            } else if page.shown.contains(&Some(true)) {
                return Ok(None);
            }
            let goes_on = match next {
                Some(next) => self.is_there(&next.actions[0], LOOK_MS).await?,
                None => false,
            };
            looks = if goes_on { looks + 1 } else { 0 };
            if self.refuse_consent().await? {
                looks = 0;
            } else if looks >= LOOKS_WITHOUT {
                return Ok(None);
            } else if looks == 0 && Instant::now() >= deadline {
                return Ok(Some(0));
            }
        }
    }

    pub(super) async fn is_there(&mut self, action: &Action, patience_ms: u64) -> Result<bool> {
        let Some(target) = &action.target else { return Ok(true) };
        self.player.set_patience(patience_ms);
        match self.find(target, action).await {
            Err(error) if is_untouched(&error) => Ok(false),
            found => found.map(|_| true),
        }
    }
}
