//! How a task that runs beside the loop reads or changes the worker's state.
//!
//! The task queues a request like any other event. When the loop reaches the request, it hands the state to the task and
//! waits until the state comes back. The task therefore sees the effect of every event that was queued earlier. The task
//! goes on only when the round has handled all its events, so the loop can begin to persist the task's change before the
//! task makes its next call to the browser.

use futures_channel::oneshot;
use tabtrace_schema::Result;

use super::{
    WorkerState,
    events::{Event, EventSender},
};
use crate::platform::failure;

pub struct LoanRequest {
    borrower: oneshot::Sender<Loan>,
    task: PausedTask,
}

/// A task that has returned the state and waits to go on.
pub struct PausedTask(oneshot::Sender<()>);

/// Returns the state to the loop when dropped, so a task that is cancelled cannot lose it.
struct Loan(Option<(Box<WorkerState>, oneshot::Sender<Box<WorkerState>>)>);

impl LoanRequest {
    /// Returns `None` only if the borrower leaked the state.
    pub async fn lend(self, state: Box<WorkerState>) -> Option<(Box<WorkerState>, PausedTask)> {
        let (lender, returned) = oneshot::channel();
        drop(self.borrower.send(Loan(Some((state, lender)))));
        Some((returned.await.ok()?, self.task))
    }
}

impl PausedTask {
    pub fn resume(self) {
        self.0.send(()).ok();
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some((state, lender)) = self.0.take() {
            drop(lender.send(state));
        }
    }
}

/// Runs `act` on the worker's state. The loop stands still meanwhile, so `act` must not wait for an event, and the
/// caller must keep polling the returned future or drop it.
pub async fn borrow_state<T>(events: &EventSender, act: impl AsyncFnOnce(&mut WorkerState) -> T) -> Result<T> {
    let (borrower, loan) = oneshot::channel();
    let (resume, resumed) = oneshot::channel();
    events.send(Event::LendState(LoanRequest { borrower, task: PausedTask(resume) }));
    let mut loan = loan.await.map_err(failure)?;
    let (state, _) = loan.0.as_mut().ok_or_else(|| failure("The worker's state is gone."))?;
    let outcome = act(state).await;
    drop(loan);
    resumed.await.map_err(failure)?;
    Ok(outcome)
}
