//! Hands the items of a series to its jobs, each of which makes one run after another.

use std::{
    collections::VecDeque,
    pin::pin,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use futures_util::future::join_all;
use tokio::time::sleep_until;
use tokio_util::sync::CancellationToken;

use super::{AfterRun, CutShort, Interrupt, ProfileLease, ProfileSource, Series, SeriesEnd, Slot, pacing::Pacing};
use crate::base::error::{Error, ErrorCode, Result};

/// How a series is run.
#[derive(Clone, Copy)]
pub struct Jobs<'a> {
    /// How many runs are made at once.
    pub count: u16,
    pub profiles: &'a dyn ProfileSource,
    pub interrupt: &'a Interrupt,
}

/// Makes a run for each item, until the items run out or something ends the series. The runs begin in the items' order.
/// Whatever ends the series, the runs that are under way are awaited, so that none is left without a result.
pub(crate) async fn run_series<S: Series>(series: &S, items: &[S::Item], jobs: Jobs<'_>) -> Result<SeriesEnd> {
    let waiting = (0..items.len()).filter(|&index| !series.skips(&items[index])).collect();
    let state = Mutex::new(State { waiting, ..State::default() });
    let queue = Queue { series, items, jobs, state, others_may_start: CancellationToken::new() };
    if !S::STARTS_ALONE {
        queue.others_may_start.cancel();
    }
    let mut workers = Vec::new();
    for job in 0..jobs.count {
        workers.push(queue.work(job));
    }
    join_all(workers).await;
    queue.state.into_inner().unwrap_or_else(PoisonError::into_inner).into_end(jobs.interrupt)
}

struct Queue<'a, S: Series> {
    series: &'a S,
    items: &'a [S::Item],
    jobs: Jobs<'a>,
    state: Mutex<State>,
    others_may_start: CancellationToken,
}

#[derive(Default)]
struct State {
    /// The indexes of the items that no job has taken.
    waiting: VecDeque<usize>,
    /// How many jobs are waiting for a profile, and what tells them that they need not.
    acquiring: usize,
    unneeded: CancellationToken,
    has_run: bool,
    pacing: Pacing,
    /// The first of each kind of reason not to begin another run.
    failure: Option<Error>,
    stop: Option<CutShort>,
    refusal: Option<Error>,
    obstacle: Option<CutShort>,
    /// Why a job got no profile that works.
    unavailable: Option<Error>,
}

/// What a job does with its profile after a run.
#[derive(PartialEq)]
enum Next {
    Keep,
    Replace,
    GiveUp,
}

impl<S: Series> Queue<'_, S> {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn work(&self, job: u16) {
        if job > 0 {
            self.others_may_start.cancelled().await;
        }
        while let Some(lease) = self.acquire().await {
            let next = self.run_items_on(&*lease).await;
            lease.release(next != Next::Keep).await;
            if next == Next::GiveUp {
                break;
            }
        }
        self.others_may_start.cancel();
    }

    async fn acquire(&self) -> Option<Box<dyn ProfileLease>> {
        let unneeded = {
            let mut state = self.state();
            if state.is_ending() || self.jobs.interrupt.has_come() || state.waiting.len() <= state.acquiring {
                return None;
            }
            state.acquiring += 1;
            state.unneeded.clone()
        };
        let mut acquiring = pin!(self.jobs.profiles.acquire(&unneeded));
        let acquired = tokio::select! {
            biased;
            acquired = &mut acquiring => acquired,
            () = self.jobs.interrupt.wait() => {
                unneeded.cancel();
                acquiring.await
            }
        };
        let mut state = self.state();
        state.acquiring -= 1;
        acquired.map_err(|error| state.unavailable = Some(error)).ok()
    }

    async fn run_items_on(&self, lease: &dyn ProfileLease) -> Next {
        let slot = Slot {
            profile: lease.profile(),
            is_replaceable: self.jobs.profiles.replaces_lost_profiles(),
            has_company: self.jobs.count > 1,
        };
        let mut has_served = false;
        while let Some(index) = self.take_item_in_turn(&slot).await {
            let began = Instant::now();
            let after = self.series.run(&self.items[index], &slot).await;
            self.state().pacing.note_run(began.elapsed(), self.jobs.count);
            let next = self.state().note(index, after, &slot, has_served);
            self.others_may_start.cancel();
            has_served = true;
            if next != Next::Keep || !lease.is_reusable() {
                return next;
            }
        }
        Next::Keep
    }

    /// Only jobs that share one browser take turns.
    async fn take_item_in_turn(&self, slot: &Slot) -> Option<usize> {
        let turn = {
            let mut state = self.state();
            let takes_turns =
                slot.has_company && !slot.is_replaceable && !state.is_ending() && !state.waiting.is_empty();
            takes_turns.then(|| state.pacing.reserve_beginning(Instant::now()))
        };
        if let Some(turn) = turn.filter(|turn| *turn > Instant::now()) {
            tokio::select! { () = sleep_until(turn.into()) => {}, () = self.jobs.interrupt.wait() => {} }
        }
        self.take_item()
    }

    fn take_item(&self) -> Option<usize> {
        let mut state = self.state();
        let index = if state.is_ending() || self.jobs.interrupt.has_come() { None } else { state.waiting.pop_front() };
        if state.waiting.is_empty() {
            std::mem::take(&mut state.unneeded).cancel();
        }
        index
    }
}

impl State {
    fn is_ending(&self) -> bool {
        self.failure.is_some() || self.stop.is_some() || self.refusal.is_some() || self.obstacle.is_some()
    }

    fn note(&mut self, index: usize, after: Result<AfterRun>, slot: &Slot, has_served: bool) -> Next {
        self.has_run |= !matches!(after, Err(_) | Ok(AfterRun::NotStarted(_)));
        match after {
            Ok(AfterRun::Continue) => {}
            Ok(AfterRun::ProfileLost) => return Next::Replace,
            Ok(AfterRun::StopBeforeNext(cause)) => self.obstacle = self.obstacle.take().or(Some(cause)),
            Ok(AfterRun::Stop(cause)) => self.stop = self.stop.take().or(Some(cause)),
            // The browser went between two runs. The item has not begun, so another profile can have it.
            Ok(AfterRun::NotStarted(error))
                if slot.is_replaceable && matches!(error.code, ErrorCode::NoBrowser | ErrorCode::ProfileNotFound) =>
            {
                self.waiting.push_front(index);
                self.unavailable = Some(error);
                return if has_served { Next::Replace } else { Next::GiveUp };
            }
            Ok(AfterRun::NotStarted(error)) => self.refusal = self.refusal.take().or(Some(error)),
            Err(error) => self.failure = self.failure.take().or(Some(error)),
        }
        if self.is_ending() {
            self.unneeded.cancel();
        }
        Next::Keep
    }

    fn into_end(self, interrupt: &Interrupt) -> Result<SeriesEnd> {
        let has_run = self.has_run;
        let not_started = |error: Error| match has_run {
            true => SeriesEnd::CutShort(error.into()),
            false => SeriesEnd::NotStarted(error),
        };
        Ok(match self {
            Self { failure: Some(error), .. } => return Err(error),
            Self { stop: Some(cause), .. } => SeriesEnd::CutShort(cause),
            Self { refusal: Some(error), .. } => not_started(error),
            Self { ref waiting, .. } if waiting.is_empty() => SeriesEnd::Whole,
            Self { obstacle: Some(cause), .. } => SeriesEnd::CutShort(cause),
            Self { unavailable: Some(error), .. } if !interrupt.has_come() => not_started(error),
            _ => SeriesEnd::CutShort(CutShort::stopped()),
        })
    }
}
