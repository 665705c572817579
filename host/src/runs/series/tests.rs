use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{sync::Semaphore, time::sleep};
use tokio_util::sync::CancellationToken;

use super::*;

/// Each item is the reason with which its run ends, or `done` for an item to skip, `refused`, or `^C` for a run during
/// which Ctrl-C is pressed. `gone` finds the browser closed the first time.
struct Scripted<const STARTS_ALONE: bool = false> {
    kind: SeriesKind,
    ctrl_c: CancellationToken,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    /// The items in the order in which they began, and how many others were under way then.
    began: Vec<(usize, usize)>,
    ended: usize,
    has_found_browser_gone: bool,
}

impl<const STARTS_ALONE: bool> Series for Scripted<STARTS_ALONE> {
    type Item = (usize, &'static str);
    const STARTS_ALONE: bool = STARTS_ALONE;

    fn skips(&self, (_, item): &Self::Item) -> bool {
        *item == "done"
    }

    async fn run(&self, &(index, item): &Self::Item, slot: &Slot) -> Result<AfterRun> {
        {
            let mut log = self.log.lock().unwrap();
            if item == "refused" {
                return Ok(AfterRun::NotStarted(Error::new(ErrorCode::NotPermitted, "no")));
            } else if item == "gone" && !std::mem::replace(&mut log.has_found_browser_gone, true) {
                return Ok(AfterRun::NotStarted(Error::new(ErrorCode::NoBrowser, "gone")));
            }
            let under_way = log.began.len() - log.ended;
            log.began.push((index, under_way));
        }
        sleep(Duration::from_millis(1)).await;
        if item == "^C" {
            self.ctrl_c.cancel();
        }
        self.log.lock().unwrap().ended += 1;
        Ok(slot.after_run(self.kind, &item.into(), ""))
    }
}

/// Returns what was run, and how the series ended.
async fn run<const STARTS_ALONE: bool>(
    kind: SeriesKind,
    items: &[&'static str],
    count: u16,
    profiles: &dyn ProfileSource,
) -> (Log, String) {
    let series = Scripted::<STARTS_ALONE> { kind, ctrl_c: CancellationToken::new(), log: Mutex::default() };
    let interrupt = &Interrupt::on(series.ctrl_c.clone().cancelled_owned());
    let items: Vec<_> = items.iter().copied().enumerate().collect();
    let ended = match run_series(&series, &items, Jobs { count, profiles, interrupt }).await.unwrap() {
        SeriesEnd::Whole => "whole".into(),
        SeriesEnd::CutShort(cause) => cause.reason.to_string(),
        SeriesEnd::NotStarted(_) => "not started".into(),
    };
    let log = series.log.into_inner().unwrap();
    assert_eq!(log.ended, log.began.len(), "a run was left under way");
    (log, ended)
}

#[tokio::test]
async fn each_kind_of_series_ends_for_its_own_reasons() {
    use SeriesKind::*;
    for (kind, items, runs, end) in [
        (Replay, vec!["page_changed", "login_required", "replay_done"], 3, "whole"),
        (Replay, vec!["approval_denied"], 1, "approval_denied"),
        (Replay, vec!["refused", "replay_done"], 0, "not started"),
        (Replay, vec!["replay_done", "refused", "replay_done"], 1, "not_permitted"),
        (Evaluation { launches: true }, vec!["browser_closed", "approval_denied", "agent_done"], 3, "whole"),
        (Evaluation { launches: false }, vec!["browser_closed", "agent_done"], 1, "browser_closed"),
        (Evaluation { launches: true }, vec!["invalid_input", "agent_done"], 1, "invalid_input"),
        (Batch, vec!["login_required", "done"], 1, "whole"),
        (Batch, vec!["login_required", "done", "skill_done"], 1, "login_required"),
        (Batch, vec!["done", "refused"], 0, "not started"),
        (Batch, vec!["check_failed", "user_stop"], 2, "user_stop"),
        (Batch, vec!["^C", "skill_done"], 1, "user_stop"),
        (Batch, vec!["skill_done", "gone"], 1, "browser_closed"),
    ] {
        let (log, ended) = run::<false>(kind, &items, 1, &SharedProfile(None)).await;
        assert_eq!((log.ended, ended.as_str()), (runs, end), "{items:?}");
    }
}

#[tokio::test]
async fn jobs_begin_each_item_once_and_in_order_and_a_first_item_can_run_alone() {
    let (log, ended) = run::<true>(SeriesKind::Batch, &["skill_done"; 20], 4, &Pool::new(4, true)).await;
    let (order, others): (Vec<_>, Vec<_>) = log.began.into_iter().unzip();
    assert_eq!((order, ended.as_str()), ((0..20).collect(), "whole"));
    assert_eq!((&others[..5], others.iter().max()), (&[0, 0, 1, 2, 3][..], Some(&3)));
}

#[tokio::test]
async fn whatever_ends_a_series_lets_the_runs_under_way_finish_and_begins_no_other() {
    for (first, end) in [("user_stop", "user_stop"), ("login_required", "login_required"), ("^C", "user_stop")] {
        let items = [[first].as_slice(), &["skill_done"; 9]].concat();
        let (log, ended) = run::<false>(SeriesKind::Batch, &items, 3, &SharedProfile(None)).await;
        assert_eq!((log.ended, ended.as_str()), (3, end));
    }
}

/// Has room for a number of profiles, and makes further jobs wait. It notes how each lease was released.
struct Pool {
    room: Arc<Semaphore>,
    released: Arc<Mutex<Vec<bool>>>,
    is_reusable: bool,
}

struct PoolLease(Pool);

impl Pool {
    fn new(room: usize, is_reusable: bool) -> Self {
        Self { room: Arc::new(Semaphore::new(room)), released: Arc::default(), is_reusable }
    }
}

impl ProfileSource for Pool {
    fn acquire<'a>(&'a self, unneeded: &'a CancellationToken) -> BoxFuture<'a, Result<Box<dyn ProfileLease>>> {
        async move {
            let permit = unneeded.run_until_cancelled(self.room.acquire()).await.and_then(|permit| permit.ok());
            permit.ok_or_else(|| Error::new(ErrorCode::NoBrowser, "no room"))?.forget();
            let pool = Self { room: self.room.clone(), released: self.released.clone(), ..*self };
            Ok(Box::new(PoolLease(pool)) as Box<dyn ProfileLease>)
        }
        .boxed()
    }

    fn replaces_lost_profiles(&self) -> bool {
        true
    }
}

impl ProfileLease for PoolLease {
    fn profile(&self) -> Option<String> {
        None
    }

    fn is_reusable(&self) -> bool {
        self.0.is_reusable
    }

    fn release(self: Box<Self>, is_lost: bool) -> BoxFuture<'static, ()> {
        self.0.released.lock().unwrap().push(is_lost);
        self.0.room.add_permits(1);
        std::future::ready(()).boxed()
    }
}

#[tokio::test]
async fn a_lost_profile_is_replaced_and_costs_only_a_run_that_had_begun() {
    let pool = Pool::new(1, true);
    let items = ["browser_closed", "skill_done", "gone", "skill_done"];
    let (log, ended) = run::<false>(SeriesKind::Batch, &items, 1, &pool).await;
    assert_eq!((log.began.iter().map(|began| began.0).collect(), ended.as_str()), (vec![0, 1, 2, 3], "whole"));
    assert_eq!(*pool.released.lock().unwrap(), [true, true, false]);
}

#[tokio::test]
async fn jobs_that_wait_for_a_profile_hold_up_nothing_and_every_profile_is_released() {
    for (items, is_reusable, end) in [
        (["skill_done"; 6], true, "whole"),
        (["skill_done"; 6], false, "whole"),
        (["^C"; 6], true, "user_stop"),
        (["login_required"; 6], true, "login_required"),
    ] {
        let pool = Pool::new(2, is_reusable);
        let (log, ended) = run::<false>(SeriesKind::Batch, &items, 4, &pool).await;
        assert_eq!((log.ended, ended.as_str()), (if end == "whole" { 6 } else { 2 }, end));
        assert_eq!(pool.room.available_permits(), 2);
    }
    let closed = Pool::new(0, true);
    closed.room.close();
    assert_eq!(run::<false>(SeriesKind::Batch, &["skill_done"; 3], 2, &closed).await.1, "not started");
}
