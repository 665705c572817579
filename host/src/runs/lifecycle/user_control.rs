//! The person's say in a run: questions and approvals, pausing, and taking over.

use std::{collections::HashSet, time::Duration};

use futures_util::FutureExt;
use serde_json::{Value, json};
use tabtrace_schema::{
    Actor, EndReason, Payload,
    drive::{Obstacle, Probed},
    run::{Need, OpenQuestion, PERSON_WAIT_MS, Question, RunState, Settled},
    wire::WorkerRequest,
};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Ending, Run, now};
use crate::base::error::{Error, ErrorCode, Result};

/// How often the page is looked at while the person deals with it.
const LOOK_EVERY: Duration = Duration::from_millis(400);
/// Many interstitials let a browser through by themselves within this time.
const WALL_GRACE: Duration = Duration::from_secs(6);

#[derive(Default)]
pub(super) struct State {
    asked: u32,
    asker: Option<oneshot::Sender<Answer>>,
    /// What the person has said no to. They are not asked twice.
    denied: HashSet<String>,
    has_had_page: bool,
    /// The steps have ended, and nothing that a page tries now is worth a question.
    pub is_closing: bool,
    pub turn: Turn,
    /// How many steps that look like paying, deleting or sending have been let through.
    deeds: u32,
    /// It has ended at such a step, which nobody approved.
    is_held_at_deed: bool,
}

/// Who takes the steps of a skill just now, and with what leave.
#[derive(Clone, Copy, Default)]
pub enum Turn {
    #[default]
    Own,
    /// The person has approved these very steps beforehand.
    Approved,
    /// The agent stands in, and may bring [`Run::deeds`] up to this and no further.
    Agent { most_deeds: u32 },
}

pub struct Answer {
    pub settled: Settled,
    pub text: String,
}

impl From<Settled> for Answer {
    fn from(settled: Settled) -> Self {
        Self { settled, text: String::new() }
    }
}

impl Run {
    /// In their own browser, a notification reaches the person. Nobody need be near one that was launched.
    async fn has_somebody(&self) -> bool {
        let Ok(link) = self.link().await else { return false };
        self.is_attended || !link.is_launched() || link.call(WorkerRequest::IsWatched).await == Ok(true)
    }

    /// Puts a question, and waits for the answer or for `resolved`.
    pub async fn ask(
        &self,
        kind: Need,
        text: &str,
        origin: Option<String>,
        resolved: impl Future<Output = ()>,
    ) -> Answer {
        self.ask_until(kind, text, origin, resolved.map(|()| Settled::Yes)).await
    }

    async fn ask_until(
        &self,
        kind: Need,
        text: &str,
        origin: Option<String>,
        settled: impl Future<Output = Settled>,
    ) -> Answer {
        let (_turn, ts) = (self.asking.lock().await, now());
        let is_approved = kind != Need::Origin && matches!(self.state().person.turn, Turn::Approved);
        let answer = if kind.is_approval() && (self.guard.yes || is_approved) {
            Settled::Preapproved.into()
        } else if kind.is_approval() && self.state().person.denied.contains(text) {
            Settled::No.into()
        } else if self.has_somebody().await {
            let (asker, answer) = oneshot::channel();
            let number = {
                let person = &mut self.state().person;
                (person.asked, person.asker) = (person.asked + 1, Some(asker));
                person.asked
            };
            self.update(|progress| progress.question = Some(OpenQuestion { number, kind, text: text.into(), origin }));
            let mut progress = self.follow();
            let answer = tokio::select! {
                answer = timeout(Duration::from_millis(PERSON_WAIT_MS), answer) => answer.ok().and_then(|answer| answer.ok()),
                settled = settled => Some(settled.into()),
                _ = progress.wait_for(|progress| progress.question.is_none()) => None,
            };
            self.update(|progress| progress.question = None);
            answer.unwrap_or(Settled::Unanswered.into())
        } else {
            Settled::Unanswered.into()
        };
        self.note(ts, None, Payload::Question(Question { kind, text: text.into(), outcome: Some(answer.settled) }))
            .await;
        answer
    }

    pub fn answer(&self, number: Option<u32>, yes: bool, text: String) -> Result<()> {
        let is_open = self
            .progress
            .borrow()
            .question
            .as_ref()
            .is_some_and(|open| number.is_none_or(|number| number == open.number));
        let asker = self.state().person.asker.take_if(|_| is_open);
        let answer = Answer { settled: if yes { Settled::Yes } else { Settled::No }, text };
        asker
            .and_then(|asker| asker.send(answer).ok())
            .ok_or_else(|| Error::new(ErrorCode::NotFound, "that question is no longer open"))
    }

    /// Shows those who follow the run that the popup has a question, or no longer.
    pub fn set_awaited_grant(&self, origin: Option<String>) {
        let is_news = {
            let progress = self.progress.borrow();
            progress.awaited_grant != origin && (origin.is_none() || progress.state != RunState::Ended)
        };
        if is_news {
            self.update(|progress| progress.awaited_grant = origin);
        }
    }

    /// Closing the last tab of a run that waits for the person ends it. With another tab left it goes on there, as after
    /// a login in a pop-up. The worker itself withdraws an approval for a tab that has closed.
    pub fn page_closed(&self, page: &str, is_last: bool) {
        let progress = self.progress();
        if is_last && (progress.question.is_some() || progress.awaited_grant.is_some()) {
            self.halt(Ending::errored(EndReason::UserStop, "The run's tab was closed while it waited for the person."));
        } else if let Some(open) = progress.question.filter(|open| open.kind.is_handover() && page == self.page()) {
            self.answer(Some(open.number), true, String::new()).ok();
        }
    }

    /// The worker holds a step or a navigation until this returns. It fires `withdrawn` if it drops that first.
    pub async fn approve(
        &self,
        kind: Need,
        text: String,
        origin: Option<String>,
        withdrawn: CancellationToken,
    ) -> Result<()> {
        if self.state().person.is_closing {
            return Err(Error::new(ErrorCode::NotGranted, "The run has ended."));
        }
        let turn = self.state().person.turn;
        if kind != Need::Origin && matches!(turn, Turn::Agent { most_deeds } if self.deeds() >= most_deeds) {
            return Err(Error::new(
                ErrorCode::NotGranted,
                format!("This is no part of your step, and is refused: {text}"),
            ));
        }
        let remedy = origin.as_ref().map_or("--yes".into(), |origin| format!("--allow {origin}"));
        let withdrawal = withdrawn.cancelled().map(|()| Settled::Unanswered);
        let message = match self.ask_until(kind, &text, origin, withdrawal).await.settled {
            _ if withdrawn.is_cancelled() => "The question was withdrawn.".into(),
            Settled::Yes | Settled::Preapproved => {
                self.state().person.deeds += u32::from(kind != Need::Origin);
                return Ok(());
            }
            Settled::No if self.progress.borrow().state == RunState::TakenOver => {
                "The person took the page over instead.".into()
            }
            Settled::Unanswered if self.state().person.is_closing => "The run has ended.".into(),
            Settled::No => {
                self.state().person.denied.insert(text.clone());
                format!("The person said no to this: {text}")
            }
            Settled::Unanswered => {
                let summary = format!(
                    "Nobody was there to approve this: {text} Run it in a terminal or with the side panel open, or give {remedy}."
                );
                self.state().person.is_held_at_deed = kind != Need::Origin;
                self.halt(Ending::gave_up(EndReason::ApprovalRequired, summary));
                "Nobody was there to approve it.".into()
            }
        };
        Err(Error::new(ErrorCode::NotGranted, message))
    }

    pub fn deeds(&self) -> u32 {
        self.state().person.deeds
    }

    pub fn is_held_at_deed(&self) -> bool {
        self.state().person.is_held_at_deed
    }

    pub fn set_turn(&self, turn: Turn) {
        self.state().person.turn = turn;
    }

    /// Whose the next step is.
    pub fn acting(&self) -> Actor {
        if matches!(self.state().person.turn, Turn::Agent { .. }) { Actor::Agent } else { self.actor }
    }

    /// Has the person deal with a bot check, a login or a code. Goes on when they say so, or when it has gone.
    pub async fn hand_over(&self, kind: Need, text: &str, reason: EndReason) -> std::result::Result<(), Ending> {
        if kind == Need::Challenge && timeout(WALL_GRACE, self.way_is_clear(true, true)).await.is_ok() {
            return Ok(());
        }
        // Before they are told, since a password manager can be done sooner than the first look.
        let is_wall = kind == Need::Challenge;
        let is_blocked = is_wall || self.probe(Vec::new()).await.is_ok_and(|page| page.obstacle.is_some());
        let is_theirs = self.has_somebody().await;
        if is_theirs {
            self.give_page(true).await?;
        }
        let settled = self.ask(kind, text, None, self.way_is_clear(is_wall, is_blocked)).await.settled;
        if is_theirs {
            self.give_page(false).await?;
        }
        let how = if settled == Settled::No { "The person ended the run." } else { "Nobody was there to do that." };
        (settled == Settled::Yes).then_some(()).ok_or_else(|| Ending::gave_up(reason, format!("{text} {how}")))
    }

    /// A login may begin on a page with no secret field, so that none is there counts only after one was.
    async fn way_is_clear(&self, is_wall: bool, mut was_blocked: bool) {
        let mut clear_looks = 0;
        // Between two pages of a login there is no field either.
        while clear_looks < 2 {
            sleep(LOOK_EVERY).await;
            let Ok(page) = self.probe(vec!["body *".into()]).await else { continue };
            let is_blocked = page.obstacle.is_some_and(|obstacle| !is_wall || matches!(obstacle, Obstacle::Wall(_)));
            was_blocked |= is_blocked;
            clear_looks = if was_blocked && !is_blocked && page.is_open && page.shown == [Some(true)] {
                clear_looks + 1
            } else {
                0
            };
        }
    }

    /// Looks at its page, which is no step.
    pub async fn probe(&self, selectors: Vec<String>) -> Result<Probed> {
        self.call(WorkerRequest::Probe { page: Some(self.page()), selectors }).await
    }

    async fn give_page(&self, is_theirs: bool) -> Result<()> {
        self.state().person.has_had_page |= is_theirs;
        self.call::<Value>(WorkerRequest::RunHandOver { page: is_theirs.then(|| self.page()) }).await.map(drop)
    }

    /// Pauses, hands over or goes on. A step that is under way is finished first, but one that waits for approval is
    /// dropped when the person takes the page.
    pub async fn set_state(&self, state: RunState) -> Result<()> {
        let before = self.progress();
        if before.state == RunState::Ended {
            return Err(
                Error::new(ErrorCode::NotFound, "the run has ended").with_evidence(json!({ "session_id": self.id }))
            );
        }
        let is_handed_over = before.question.as_ref().is_some_and(|open| open.kind.is_handover());
        if before.state == RunState::TakenOver && state != RunState::TakenOver && !is_handed_over {
            self.give_page(false).await?;
        }
        self.update(|progress| {
            progress.state = if progress.state == RunState::Ended { RunState::Ended } else { state }
        });
        if let Some(open) = before.question.filter(|open| state == RunState::TakenOver && open.kind.is_approval()) {
            self.answer(Some(open.number), false, String::new()).ok();
        }
        if state == RunState::TakenOver { self.give_page(true).await } else { Ok(()) }
    }

    /// To be awaited before each step. Waits out a pause, and gives whether the person has had the page since last time.
    pub async fn checkpoint(&self) -> bool {
        self.follow().wait_for(|progress| progress.state == RunState::Running).await.ok();
        std::mem::take(&mut self.state().person.has_had_page)
    }
}
