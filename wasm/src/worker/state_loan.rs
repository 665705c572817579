//! How a task that runs beside the loop reads or changes the worker's state.
//!
//! The task queues a request like any other event. When the loop reaches the request, it hands the state to the task and
//! waits until the state comes back. The task therefore sees the effect of every event that was queued earlier. The task
//! goes on only after the loop has resumed, so the write that persists its change is sent before its next browser call.

use futures_channel::oneshot;
use tabtrace_schema::Result;

use super::{
    WorkerState,
    events::{Event, EventSender},
};
use crate::platform::failure;

pub struct LoanRequest {
    borrower: oneshot::Sender<Loan>,
    loop_resumed: oneshot::Sender<()>,
}

/// Returns the state to the loop when dropped, so a task that is cancelled cannot lose it.
struct Loan(Option<(Box<WorkerState>, oneshot::Sender<Box<WorkerState>>)>);

impl LoanRequest {
    /// Returns `None` only if the borrower leaked the state.
    pub async fn lend(self, state: Box<WorkerState>) -> Option<Box<WorkerState>> {
        let (lender, returned) = oneshot::channel();
        drop(self.borrower.send(Loan(Some((state, lender)))));
        let state = returned.await.ok();
        self.loop_resumed.send(()).ok();
        state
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
    let (loop_resumed, has_resumed) = oneshot::channel();
    events.send(Event::LendState(LoanRequest { borrower, loop_resumed }));
    let mut loan = loan.await.map_err(failure)?;
    let (state, _) = loan.0.as_mut().ok_or_else(|| failure("The worker's state is gone."))?;
    let outcome = act(state).await;
    drop(loan);
    has_resumed.await.map_err(failure)?;
    Ok(outcome)
}
