//! A single-threaded executor whose time moves only when the test says so.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
};

use futures_channel::oneshot;
use futures_executor::{LocalPool, LocalSpawner};
use futures_util::{FutureExt, future::LocalBoxFuture, task::LocalSpawnExt};

use super::FakePlatform;
use crate::platform::Clock;

/// 2027-01-15.
const START_TIME_MS: i64 = 1_800_000_000_000;

thread_local! {
    static POOL: RefCell<LocalPool> = RefCell::default();
    static SPAWNER: RefCell<LocalSpawner> = RefCell::new(POOL.with_borrow(LocalPool::spawner));
    static ELAPSED_MS: Cell<i64> = const { Cell::new(0) };
    static SYSTEM_OFFSET_MS: Cell<i64> = const { Cell::new(START_TIME_MS) };
    /// By the time at which they fire, in the order in which they were started.
    static TIMERS: RefCell<BTreeMap<i64, Vec<oneshot::Sender<()>>>> = RefCell::default();
}

impl Clock for FakePlatform {
    fn system_time_ms(&self) -> i64 {
        SYSTEM_OFFSET_MS.get() + ELAPSED_MS.get()
    }

    fn monotonic_time_ms(&self) -> i64 {
        ELAPSED_MS.get()
    }

    fn start_timer(&self, ms: i64) -> LocalBoxFuture<'static, ()> {
        let (fire, fired) = oneshot::channel();
        TIMERS.with_borrow_mut(|timers| timers.entry(ELAPSED_MS.get() + ms.max(0)).or_default().push(fire));
        fired.map(drop).boxed_local()
    }

    fn spawn_task(&self, task: LocalBoxFuture<'static, ()>) {
        // This fails only for a task that is spawned while the worker's tasks are being dropped.
        SPAWNER.with_borrow(|spawner| spawner.spawn_local(task)).ok();
    }
}

/// Runs the tasks until all of them wait.
pub fn run_until_stalled() {
    POOL.with_borrow_mut(LocalPool::run_until_stalled);
}

/// Moves time on by `limit_ms`, or less if a timer fires earlier. Returns how much time has passed.
pub fn advance_to_next_timer(limit_ms: i64) -> i64 {
    let (before, limit) = (ELAPSED_MS.get(), ELAPSED_MS.get() + limit_ms);
    let next =
        TIMERS.with_borrow_mut(|timers| Some(timers.first_entry().filter(|it| *it.key() <= limit)?.remove_entry()));
    let (due, timers) = next.unwrap_or((limit, Vec::new()));
    ELAPSED_MS.set(due);
    for timer in timers {
        timer.send(()).ok();
    }
    due - before
}

pub fn set_system_clock_back(ms: i64) {
    SYSTEM_OFFSET_MS.set(SYSTEM_OFFSET_MS.get() - ms);
}

pub(super) fn drop_all_tasks() {
    drop(POOL.take());
    SPAWNER.set(POOL.with_borrow(LocalPool::spawner));
    TIMERS.take();
}
