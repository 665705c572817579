//! Time, timers and background tasks.

use std::pin::pin;

use futures_util::future::{Either, LocalBoxFuture, select};

use super::platform;

pub trait Clock {
    /// Milliseconds since the Unix epoch. The user or the system can set this clock back.
    fn system_time_ms(&self) -> i64;
    /// Milliseconds since an arbitrary moment, on a clock that is never set.
    fn monotonic_time_ms(&self) -> i64;
    fn start_timer(&self, ms: i64) -> LocalBoxFuture<'static, ()>;
    fn spawn_task(&self, task: LocalBoxFuture<'static, ()>);
}

/// Milliseconds since the Unix epoch on the recording's clock, which keeps going when the system clock is set back.
pub fn now() -> i64 {
    crate::clock::Clock::with(|clock| clock.read(platform().system_time_ms(), platform().monotonic_time_ms()))
}

pub async fn sleep(ms: i64) {
    platform().start_timer(ms).await;
}

/// Returns the output of `future`, or `None` if it takes longer than `ms`.
pub async fn timeout<T>(ms: i64, future: impl Future<Output = T>) -> Option<T> {
    match select(pin!(future), pin!(sleep(ms))).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}

/// Runs `task` concurrently, on the worker's only thread.
pub fn spawn(task: impl Future<Output = ()> + 'static) {
    platform().spawn_task(Box::pin(task));
}
