//! The user's control over a run: questions, approvals, pausing and taking over.

use std::{collections::HashSet, time::Duration};

use futures_util::FutureExt;
use serde_json::{Value, json};
use tabtrace_schema::{
    Actor, EndReason, Payload,
    drive::{Obstacle, ProbedPage},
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

/// How often the page is polled while the user deals with a bot check or a login.
const POLL_INTERVAL: Duration = Duration::from_millis(400);
/// Many bot checks let a browser through by themselves within this time.
const CHALLENGE_GRACE: Duration = Duration::from_secs(6);

#[derive(Default)]
pub(super) struct UserControlState {
    asked: u32,
    asker: Option<oneshot::Sender<UserAnswer>>,
    /// The texts of the approvals that the user has denied. These are not asked again.
    denied: HashSet<String>,
    has_had_page: bool,
    /// True once the steps have ended. Whatever the page tries after that is refused without asking.
    pub is_closing: bool,
    pub authority: StepAuthority,
    /// How many steps that look like paying, deleting or sending have been approved.
    approved_risky_steps: u32,
    /// True if the run ended at such a step because nobody approved it.
    ended_at_unapproved_step: bool,
    loop_approval: Option<LoopApproval>,
}

/// A skill's loop asks about each kind of risk once, for all the rows that it has left.
struct LoopApproval {
    /// The sentence that tells the user which rows those are.
    rows_in_words: String,
    approved: Vec<Need>,
}

/// Whether a skill's plan or the agent is acting, and what is approved. Other runs keep the default.
#[derive(Clone, Copy, Default)]
pub enum StepAuthority {
    #[default]
    Plan,
    /// The plan is acting, and the user has approved it in advance.
    ApprovedPlan,
    /// The agent is repairing a step. Risky steps are refused once [`Run::approved_risky_steps`] reaches this limit.
    Agent { max_risky_steps: u32 },
}

impl UserControlState {
    /// The loop's approval covers the plan's own steps, and nothing that the agent does.
    fn approval_of_loop(&mut self) -> Option<&mut LoopApproval> {
        self.loop_approval.as_mut().filter(|_| !matches!(self.authority, StepAuthority::Agent { .. }))
    }

    fn has_approved(&mut self, kind: Need) -> bool {
        matches!(self.authority, StepAuthority::ApprovedPlan)
            || self.approval_of_loop().is_some_and(|approval| approval.approved.contains(&kind))
    }
}

pub struct UserAnswer {
    pub settled: Settled,
    pub text: String,
}

impl From<Settled> for UserAnswer {
    fn from(settled: Settled) -> Self {
        Self { settled, text: String::new() }
    }
}

impl Run {
    /// Whether anyone could answer a question. A notification reaches the user in their own browser, but a launched
    /// browser may be unattended.
    async fn can_reach_user(&self) -> bool {
        let Ok(link) = self.link().await else { return false };
        self.is_attended || !link.is_launched() || link.call(WorkerRequest::IsWatched).await == Ok(true)
    }

    /// Asks the user, and waits for the answer. If `resolved` finishes first, the answer is yes.
    pub async fn ask(
        &self,
        kind: Need,
        text: &str,
        origin: Option<String>,
        resolved: impl Future<Output = ()>,
    ) -> UserAnswer {
        self.ask_until(kind, text, origin, resolved.map(|()| Settled::Yes)).await
    }

    async fn ask_until(
        &self,
        kind: Need,
        text: &str,
        origin: Option<String>,
        settled: impl Future<Output = Settled>,
    ) -> UserAnswer {
        let (_asking, ts) = (self.asking.lock().await, now());
        let is_approved = kind != Need::Origin && self.state().user.has_approved(kind);
        let answer = if kind.is_approval() && (self.run_options.yes || is_approved) {
            Settled::Preapproved.into()
        } else if kind.is_approval() && self.state().user.denied.contains(text) {
            Settled::No.into()
        } else if self.can_reach_user().await {
            let (asker, answer) = oneshot::channel();
            let number = {
                let user = &mut self.state().user;
                user.asked += 1;
                user.asker = Some(asker);
                user.asked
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
        let asker = self.state().user.asker.take_if(|_| is_open);
        let answer = UserAnswer { settled: if yes { Settled::Yes } else { Settled::No }, text };
        asker
            .and_then(|asker| asker.send(answer).ok())
            .ok_or_else(|| Error::new(ErrorCode::NotFound, "that question is no longer open"))
    }

    /// Shows in the run's progress which origin the popup is asking the user about, or that it no longer asks.
    pub fn set_awaited_grant(&self, origin: Option<String>) {
        let is_news = {
            let progress = self.progress.borrow();
            progress.awaited_grant != origin && (origin.is_none() || progress.state != RunState::Ended)
        };
        if is_news {
            self.update(|progress| progress.awaited_grant = origin);
        }
    }

    /// Handles a closed tab. If the run is waiting for the user and this was its last tab, the run ends. If another tab
    /// is left, the run continues there, as after a login in a pop-up. The worker itself withdraws an approval request
    /// for a closed tab.
    pub fn page_closed(&self, page: &str, is_last: bool) {
        let progress = self.progress();
        if is_last && (progress.question.is_some() || progress.awaited_grant.is_some()) {
            self.halt(Ending::errored(EndReason::UserStop, "The run's tab was closed while it waited for the person."));
        } else if let Some(open) = progress.question.filter(|open| open.kind.is_handover() && page == self.page()) {
            self.answer(Some(open.number), true, String::new()).ok();
        }
    }

    /// Decides on a step or a navigation that the worker holds until this returns. `withdrawn` fires if the worker
    /// drops the request first.
    pub async fn approve(
        &self,
        kind: Need,
        text: String,
        origin: Option<String>,
        withdrawn: CancellationToken,
    ) -> Result<()> {
        if self.state().user.is_closing {
            return Err(Error::new(ErrorCode::NotGranted, "The run has ended."));
        }
        let authority = self.state().user.authority;
        if kind != Need::Origin
            && matches!(authority, StepAuthority::Agent { max_risky_steps } if self.approved_risky_steps() >= max_risky_steps)
        {
            return Err(Error::new(
                ErrorCode::NotGranted,
                format!("This is no part of your step, and is refused: {text}"),
            ));
        }
        let text = match self.state().user.approval_of_loop().filter(|_| kind != Need::Origin) {
            Some(approval) => format!("{text} {}", approval.rows_in_words),
            None => text,
        };
        let remedy = origin.as_ref().map_or("--yes".into(), |origin| format!("--allow {origin}"));
        let withdrawal = withdrawn.cancelled().map(|()| Settled::Unanswered);
        let message = match self.ask_until(kind, &text, origin, withdrawal).await.settled {
            _ if withdrawn.is_cancelled() => "The question was withdrawn.".into(),
            Settled::Yes | Settled::Preapproved => {
                let user = &mut self.state().user;
                user.approved_risky_steps += u32::from(kind != Need::Origin);
                if let Some(approval) = user.approval_of_loop().filter(|it| !it.approved.contains(&kind)) {
                    approval.approved.push(kind);
                }
                return Ok(());
            }
            Settled::No if self.progress.borrow().state == RunState::TakenOver => {
                "The person took the page over instead.".into()
            }
            Settled::Unanswered if self.state().user.is_closing => "The run has ended.".into(),
            Settled::No => {
                self.state().user.denied.insert(text.clone());
                format!("The person said no to this: {text}")
            }
            Settled::Unanswered => {
                let summary = format!(
                    "Nobody was there to approve this: {text} Run it in a terminal or with the side panel open, or give {remedy}."
                );
                self.state().user.ended_at_unapproved_step = kind != Need::Origin;
                self.halt(Ending::gave_up(EndReason::ApprovalRequired, summary));
                "Nobody was there to approve it.".into()
            }
        };
        Err(Error::new(ErrorCode::NotGranted, message))
    }

    pub fn approved_risky_steps(&self) -> u32 {
        self.state().user.approved_risky_steps
    }

    pub fn ended_at_unapproved_step(&self) -> bool {
        self.state().user.ended_at_unapproved_step
    }

    pub fn set_step_authority(&self, authority: StepAuthority) {
        self.state().user.authority = authority;
    }

    /// Makes an approval of a risky step hold for the rest of a loop, whose rows the sentence names. `None` ends that.
    pub fn set_loop_rows(&self, rows_in_words: Option<String>) {
        let user = &mut self.state().user;
        let approved = user.loop_approval.take().map(|approval| approval.approved).unwrap_or_default();
        user.loop_approval = rows_in_words.map(|rows_in_words| LoopApproval { rows_in_words, approved });
    }

    /// The actor to record for the next step.
    pub fn acting(&self) -> Actor {
        if matches!(self.state().user.authority, StepAuthority::Agent { .. }) { Actor::Agent } else { self.actor }
    }

    /// Hands the page to the user for a bot check, a login or a code. Returns when the user says to continue, or when
    /// the obstacle has gone.
    pub async fn hand_over(&self, kind: Need, text: &str, reason: EndReason) -> std::result::Result<(), Ending> {
        if kind == Need::Challenge && timeout(CHALLENGE_GRACE, self.wait_until_unblocked(true, true)).await.is_ok() {
            return Ok(());
        }
        // The page is probed before the user is asked, since a password manager can finish before the first poll.
        let is_bot_check = kind == Need::Challenge;
        let is_blocked = is_bot_check || self.probe(Vec::new()).await.is_ok_and(|page| page.obstacle.is_some());
        let user_has_page = self.can_reach_user().await;
        if user_has_page {
            self.set_page_handed_over(true).await?;
        }
        let settled = self.ask(kind, text, None, self.wait_until_unblocked(is_bot_check, is_blocked)).await.settled;
        if user_has_page {
            self.set_page_handed_over(false).await?;
        }
        if settled == Settled::Yes {
            return Ok(());
        }
        let how = if settled == Settled::No { "The person ended the run." } else { "Nobody was there to do that." };
        Err(Ending::gave_up(reason, format!("{text} {how}")))
    }

    /// Waits until the obstacle has gone. A login may begin on a page with no secret field, so the absence of such a
    /// field counts only after one has been seen.
    async fn wait_until_unblocked(&self, is_bot_check: bool, mut was_blocked: bool) {
        let mut clear_polls = 0;
        // Two polls in a row must be clear, since no field is visible between two pages of a login either.
        while clear_polls < 2 {
            sleep(POLL_INTERVAL).await;
            let Ok(page) = self.probe(vec!["body *".into()]).await else { continue };
            let is_blocked =
                page.obstacle.is_some_and(|obstacle| !is_bot_check || matches!(obstacle, Obstacle::Wall(_)));
            was_blocked |= is_blocked;
            clear_polls = if was_blocked && !is_blocked && page.is_open && page.shown == [Some(true)] {
                clear_polls + 1
            } else {
                0
            };
        }
    }

    /// Inspects the run's page without recording a step.
    pub async fn probe(&self, selectors: Vec<String>) -> Result<ProbedPage> {
        self.call(WorkerRequest::Probe { page: Some(self.page()), selectors }).await
    }

    async fn set_page_handed_over(&self, user_has_page: bool) -> Result<()> {
        self.state().user.has_had_page |= user_has_page;
        self.call::<Value>(WorkerRequest::RunHandOver {
            session_id: self.id.clone(),
            page: user_has_page.then(|| self.page()),
        })
        .await
        .map(drop)
    }

    /// Pauses the run, hands it over or resumes it. A step in progress finishes first, but a step that is waiting for
    /// approval is dropped when the user takes over.
    pub async fn set_state(&self, state: RunState) -> Result<()> {
        let before = self.progress();
        if before.state == RunState::Ended {
            return Err(
                Error::new(ErrorCode::NotFound, "the run has ended").with_evidence(json!({ "session_id": self.id }))
            );
        }
        let is_handed_over = before.question.as_ref().is_some_and(|open| open.kind.is_handover());
        if before.state == RunState::TakenOver && state != RunState::TakenOver && !is_handed_over {
            self.set_page_handed_over(false).await?;
        }
        self.update(|progress| {
            progress.state = if progress.state == RunState::Ended { RunState::Ended } else { state }
        });
        if let Some(open) = before.question.filter(|open| state == RunState::TakenOver && open.kind.is_approval()) {
            self.answer(Some(open.number), false, String::new()).ok();
        }
        if state == RunState::TakenOver { self.set_page_handed_over(true).await } else { Ok(()) }
    }

    /// Must be awaited before each step. Waits while the run is paused, and returns whether the user has had the page
    /// since the last checkpoint.
    pub async fn checkpoint(&self) -> bool {
        self.follow().wait_for(|progress| progress.state == RunState::Running).await.ok();
        std::mem::take(&mut self.state().user.has_had_page)
    }
}
