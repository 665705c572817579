//! Gets at a step's target by whatever the page needs: waiting, hovering, expanding a section, or closing a pop-up.
//!
//! A step is tried in rounds. The first is short and only hovers. The later ones also scroll through lists, and the
//! last waits for the full timeout. After each, whatever is in the way is cleared.

use tabtrace_schema::{
    Target,
    drive::{Action, Click, ConsentButton, FindWayThrough, Hover, PageOptions, PointerTarget, Purpose, WayThrough},
};

use super::player::Player;
use crate::{
    base::error::{Error, ErrorCode, Result},
    traces::plan::{Necessity, ReplayStep},
};

/// How long a short round waits for the target.
pub const SHORT_WAIT_MS: u64 = 1000;
const HOVER_WAIT_MS: u64 = 400;
const SHORT_ROUNDS: u32 = 2;
/// How often one step may click something out of its way, and how often a run may close a consent overlay.
const MAX_CLEARINGS: u32 = 4;
const MAX_REFUSALS: u32 = 10;

/// Whether the error means that the page got no input, so that a retry cannot repeat anything.
pub fn is_untouched(error: &Error) -> bool {
    use ErrorCode::*;
    match error.code {
        TargetNotFound | TargetAmbiguous | TargetNotVisible | TargetCovered | TargetDisabled | TargetNotEditable => {
            true
        }
        // A refused origin may be the redirect after a form was already submitted.
        NotGranted => error.evidence.as_ref().is_none_or(|evidence| evidence.get("origin").is_none()),
        code => code == NotPermitted,
    }
}

fn is_out_of_reach(error: &Error) -> bool {
    is_untouched(error) && !matches!(error.code, ErrorCode::NotGranted | ErrorCode::NotPermitted)
}

#[derive(Default)]
pub struct Rounds {
    failed: u32,
    clearings: u32,
}

impl Rounds {
    /// For an action that types before it looks for its choice, and so should not start over.
    pub fn patient() -> Self {
        Self { failed: SHORT_ROUNDS, clearings: 0 }
    }
}

impl Player<'_> {
    /// Performs the step's action, by whatever means.
    pub async fn reach_and_perform(&mut self, step: &ReplayStep) -> Result<()> {
        let mut rounds = Rounds::default();
        loop {
            self.begin_round(step, &rounds).await?;
            let outcome = self.perform(&step.act).await;
            if self.end_round(step, &mut rounds, outcome).await? {
                return Ok(());
            }
        }
    }

    pub async fn begin_round(&mut self, step: &ReplayStep, rounds: &Rounds) -> Result<()> {
        for target in &step.hover_first {
            self.try_to_hover(target).await?;
        }
        let is_last = rounds.failed >= SHORT_ROUNDS;
        self.set_search(
            if is_last { self.step_timeout_ms() } else { SHORT_WAIT_MS.min(self.step_timeout_ms()) },
            rounds.failed > 0,
        );
        Ok(())
    }

    /// Returns true if the step is over, and false if another round is due.
    pub async fn end_round(&mut self, step: &ReplayStep, rounds: &mut Rounds, outcome: Result<()>) -> Result<bool> {
        let error = match outcome {
            Err(error) if is_out_of_reach(&error) => error,
            done => return done.map(|()| true),
        };
        match step.necessity {
            Necessity::ClickAway => return self.click_away().await.map(|_| true),
            Necessity::Means | Necessity::Optional if rounds.failed > 0 || step.necessity == Necessity::Means => {
                self.skip("Skipped: the page does not need it.");
                return Ok(true);
            }
            _ => {}
        }
        if let Some(opener) = self.current.owed_click.take()
            && self.click_in_passing(&opener, "Did the step before after all.".into()).await?
        {
            return Ok(false);
        }
        if self.is_effect_there(None).await? {
            return Ok(true);
        }
        if self.refuse_consent().await? || (rounds.clearings < MAX_CLEARINGS && self.clear_way(&error).await?) {
            rounds.clearings += 1;
            rounds.failed = rounds.failed.clamp(1, SHORT_ROUNDS);
            return Ok(false);
        }
        rounds.failed += 1;
        if rounds.failed > SHORT_ROUNDS { Err(error) } else { Ok(false) }
    }

    async fn try_to_hover(&mut self, target: &Target) -> Result<()> {
        self.set_search(HOVER_WAIT_MS, true);
        let search = std::mem::take(&mut self.search);
        let found = self.find(target, Purpose::Use).await;
        self.search = search;
        let hovered = match found {
            Ok(found) => {
                let aim = PointerTarget { selector: Some(found.element.reference), ..PointerTarget::default() };
                self.act(Hover { aim, on: PageOptions { timeout: Some(HOVER_WAIT_MS), ..PageOptions::default() } })
                    .await
            }
            Err(error) => Err(error),
        };
        hovered.or_else(|error| {
            if is_out_of_reach(&error) || matches!(error.code, ErrorCode::StaleRef | ErrorCode::Timeout) {
                Ok(())
            } else {
                Err(error)
            }
        })
    }

    /// Declines a consent overlay, and returns whether there was one. An overlay that keeps coming back is left alone.
    pub async fn refuse_consent(&mut self) -> Result<bool> {
        let ConsentButton { button } = self.drive(Action::FindRefusal { on: self.page_options() }).await?;
        let Some(button) = button.filter(|_| self.refusals < MAX_REFUSALS) else { return Ok(false) };
        self.refusals += 1;
        self.click_in_passing(&button.reference, format!("Closed a consent overlay with {:?}.", button.name)).await
    }

    /// Expands what hides the target or closes what covers it, and returns whether there was such a thing.
    async fn clear_way(&mut self, error: &Error) -> Result<bool> {
        let hidden = error.evidence.as_ref().and_then(|evidence| evidence.get("hidden")?.as_str()).map(String::from);
        let is_covered = error.code == ErrorCode::TargetCovered;
        let Some(element) = hidden.or(self.current.last_found.clone().filter(|_| is_covered)) else { return Ok(false) };
        let way = match self.way_through(Some(element)).await {
            Err(error) if error.code == ErrorCode::StaleRef => return Ok(false),
            way => way?,
        };
        match way.control {
            Some(control) => {
                let deed = if is_covered { "Closed a pop-up with" } else { "Expanded" };
                let has_clicked =
                    self.click_in_passing(&control.reference, format!("{deed} “{}”.", control.name)).await?;
                // What expands the target may itself be under a pop-up.
                match self.way_through(Some(control.reference)).await.ok().and_then(|way| way.control) {
                    Some(closer) if !has_clicked => {
                        self.click_in_passing(&closer.reference, format!("Closed a pop-up with “{}”.", closer.name))
                            .await
                    }
                    _ => Ok(has_clicked),
                }
            }
            None if is_covered && !self.current.has_clicked_away => self.click_away().await,
            None => Ok(false),
        }
    }

    async fn way_through(&mut self, element: Option<String>) -> Result<WayThrough> {
        self.drive(Action::FindWayThrough(FindWayThrough { element, on: self.page_options() })).await
    }

    /// Clicks a blank point, and returns whether the page has one.
    async fn click_away(&mut self) -> Result<bool> {
        let Some([x, y]) = self.way_through(None).await?.blank else { return Ok(false) };
        self.current.has_clicked_away = true;
        let aim = PointerTarget { selector: None, x: Some(x), y: Some(y) };
        self.act(Click { aim, ..Click::default() }).await.map(|()| true)
    }

    async fn click_in_passing(&mut self, reference: &str, remark: String) -> Result<bool> {
        match self.click(reference).await {
            Err(error) if is_untouched(&error) || error.code == ErrorCode::StaleRef => return Ok(false),
            clicked => clicked?,
        }
        self.remark(remark);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refused_step_has_sent_nothing_but_one_whose_answer_led_to_a_refused_origin_may_have() {
        let error_code = || Error::new(ErrorCode::NotGranted, "No.");
        assert!(is_untouched(&error_code().with_evidence(json!({ "step": "e4" }))));
        assert!(!is_untouched(&error_code().with_evidence(json!({ "step": "e4", "origin": "https://pay.test" }))));
    }
}
