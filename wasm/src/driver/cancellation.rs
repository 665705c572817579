//! A cancellation token that carries the error with which the cancelled work fails.

use std::{cell::RefCell, future::poll_fn, pin::pin, rc::Rc, task::Waker};

use tabtrace_schema::{Error, Result};

/// Clones share their state. If the token is cancelled twice, the first reason is kept.
#[derive(Clone, Default)]
pub struct Cancellation(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    reason: Option<Error>,
    waiting: Vec<Waker>,
}

impl Cancellation {
    pub fn cancel(&self, reason: Error) {
        let waiting = {
            let mut state = self.0.borrow_mut();
            state.reason.get_or_insert(reason);
            std::mem::take(&mut state.waiting)
        };
        waiting.into_iter().for_each(Waker::wake);
    }

    /// Fails with the reason if the token has been cancelled.
    pub fn check(&self) -> Result<()> {
        self.0.borrow().reason.clone().map_or(Ok(()), Err)
    }

    /// Awaits `future`. If the token is cancelled first, this drops `future` and fails.
    pub async fn race<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        let mut future = pin!(future);
        poll_fn(|context| {
            self.check()?;
            let waker = context.waker();
            if !self.0.borrow().waiting.iter().any(|waiting| waiting.will_wake(waker)) {
                self.0.borrow_mut().waiting.push(waker.clone());
            }
            future.as_mut().poll(context).map(Ok)
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use std::{
        cell::Cell,
        task::{Context, Poll},
    };

    use tabtrace_schema::ErrorCode;

    use super::*;

    #[test]
    fn a_cancellation_wins_over_an_answer_that_came_with_it() {
        let (cancellation, answer) = (Cancellation::default(), Cell::new(Poll::Pending));
        let mut waiting = pin!(cancellation.race(poll_fn(|_| answer.get())));
        let mut context = Context::from_waker(Waker::noop());
        assert!(cancellation.check().is_ok() && waiting.as_mut().poll(&mut context).is_pending());
        answer.set(Poll::Ready("yes"));
        let first = Error::new(ErrorCode::Cancelled, "first");
        cancellation.cancel(first.clone());
        cancellation.cancel(Error::new(ErrorCode::Stopped, "second"));
        assert_eq!(waiting.poll(&mut context), Poll::Ready(Err(first)));
    }
}
