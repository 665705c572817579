//! Decides whether a skill still has to sign in.

use std::time::Duration;

use tabtrace_schema::drive::Obstacle;
use tokio::time::Instant;

use super::executor::SkillExecutor;
use crate::{
    base::error::{ErrorCode, Result},
    runs::{
        replay::is_untouched,
        sign_in_words::SIGN_OUT,
        skill::plan::{SkillAction, SkillStep, Verb},
    },
};

const POLL_MS: u64 = 300;
/// A page may render its "Sign in" last, so it has to be absent in this many polls in a row.
const POLLS_WITHOUT_SIGN_IN: u32 = 3;

impl SkillExecutor<'_> {
    /// The index of the login's action to start at, or `None` if the browser is signed in.
    pub(super) async fn login_begins_at(
        &mut self,
        login: &SkillStep,
        next: Option<&SkillStep>,
    ) -> Result<Option<usize>> {
        let (deadline, mut polls) = (Instant::now() + Duration::from_millis(self.timeout_ms), 0);
        let form = login.actions.iter().position(|action| action.verb == Verb::Fill).unwrap_or(0);
        loop {
            if self.is_there(&login.actions[0], POLL_MS).await? {
                return Ok(Some(0));
            }
            let page = self.run.probe(SIGN_OUT.map(|words| format!("text={words}")).into()).await?;
            if page.obstacle == Some(Obstacle::Login) {
                return Ok(Some(form));
            } else if page.shown.contains(&Some(true)) {
                return Ok(None);
            }
            let goes_on = match next {
                Some(next) => self.is_there(&next.actions[0], POLL_MS).await?,
                None => false,
            };
            polls = if goes_on { polls + 1 } else { 0 };
            if self.player.refuse_consent().await? {
                polls = 0;
            } else if polls >= POLLS_WITHOUT_SIGN_IN {
                return Ok(None);
            } else if polls == 0 && Instant::now() >= deadline {
                return Ok(Some(0));
            }
        }
    }

    pub(super) async fn is_there(&mut self, action: &SkillAction, timeout_ms: u64) -> Result<bool> {
        self.player.set_search(timeout_ms, true);
        let found = match &action.target {
            _ if action.verb == Verb::Read => self.read_text(action).await,
            Some(target) => self.find(target, action).await.map(drop),
            None => Ok(()),
        };
        match found {
            Err(error) if is_untouched(&error) || error.code == ErrorCode::ValueRejected => Ok(false),
            found => found.map(|()| true),
        }
    }
}
