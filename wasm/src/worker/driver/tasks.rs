//! The tasks that run beside the worker's loop: what each one holds to reach the worker, and what can stop it.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use serde_json::Value;
use tabtrace_schema::Result;

use super::{DriverEvent, client_actions::ClientActionQueue, page_table::PageState};
use crate::{
    driver::{Cancellation, Owner},
    platform::{now, sleep},
    worker::{
        WorkerState,
        debugger::CdpEvents,
        events::{Event, EventSender},
        state_loan::borrow_state,
    },
};

/// Whoever a task works for.
#[derive(Clone, Default)]
pub struct Caller {
    /// The daemon's call, if the task is a command.
    pub call: Option<u64>,
    pub cancellation: Cancellation,
    /// The time by which the caller needs a reply, even if the user has not answered a question by then.
    pub answer_by: Option<i64>,
}

/// Makes [`TaskHandle`]s, and counts those that exist.
pub struct Tasks {
    pub client_actions: ClientActionQueue,
    events: EventSender,
    cdp_events: CdpEvents,
    groups: RefCell<HashMap<Owner, TaskGroup>>,
}

/// The tasks of one owner.
#[derive(Default)]
struct TaskGroup {
    /// How often they have been stopped.
    stops: Rc<Cell<u32>>,
    /// Each handle holds a clone.
    running: Rc<()>,
    /// Each page command holds a clone.
    page_commands: Rc<()>,
}

#[derive(Clone)]
pub struct TaskHandle {
    /// Whose recorder and policy the task works with. That stays so when its tab closes or changes hands.
    pub owner: Owner,
    pub caller: Caller,
    /// Fires when the task's page closes, or when callers lose access to it.
    pub page_lost: Cancellation,
    pub cdp_events: CdpEvents,
    pub(super) client_actions: ClientActionQueue,
    events: EventSender,
    stops: Rc<Cell<u32>>,
    stops_at_start: u32,
    _running: Rc<()>,
}

impl Tasks {
    pub fn new(events: EventSender, cdp_events: CdpEvents) -> Self {
        Self { client_actions: ClientActionQueue::default(), events, cdp_events, groups: RefCell::default() }
    }

    fn with_group<T>(&self, owner: Owner, act: impl FnOnce(&TaskGroup) -> T) -> T {
        act(self.groups.borrow_mut().entry(owner).or_default())
    }

    pub fn handle(&self, owner: Owner) -> TaskHandle {
        self.with_group(owner, |group| TaskHandle {
            owner,
            caller: Caller::default(),
            page_lost: Cancellation::default(),
            cdp_events: self.cdp_events.clone(),
            client_actions: self.client_actions.clone(),
            events: self.events.clone(),
            stops: group.stops.clone(),
            stops_at_start: group.stops.get(),
            _running: group.running.clone(),
        })
    }

    pub fn handle_for_page(&self, owner: Owner, page: &PageState, caller: Caller) -> TaskHandle {
        TaskHandle { caller, page_lost: page.lost.clone(), ..self.handle(owner) }
    }

    /// Counts one page command as running until the returned value is dropped.
    pub fn count_page_command(&self, owner: Owner) -> Rc<()> {
        self.with_group(owner, |group| group.page_commands.clone())
    }

    pub fn has_page_command(&self, owner: Owner) -> bool {
        self.with_group(owner, |group| Rc::strong_count(&group.page_commands) > 1)
    }

    pub fn has_any_page_command(&self) -> bool {
        self.groups.borrow().values().any(|group| Rc::strong_count(&group.page_commands) > 1)
    }

    pub fn is_any_running(&self, owner: Owner) -> bool {
        self.with_group(owner, |group| Rc::strong_count(&group.running) > 1)
    }

    /// Tasks that start later are not affected.
    pub fn stop(&self, owner: Owner) {
        if let Some(group) = self.groups.borrow().get(&owner) {
            group.stops.set(group.stops.get() + 1);
        }
    }

    /// Stops the tasks of a run that has ended.
    pub fn forget(&self, owner: Owner) {
        self.stop(owner);
        self.groups.borrow_mut().remove(&owner);
    }
}

impl TaskHandle {
    pub fn for_caller(self, caller: Caller) -> Self {
        Self { caller, ..self }
    }

    /// Reads or changes the worker's state, after the events that are queued now have been handled.
    pub async fn with_state<T>(&self, act: impl FnOnce(&mut WorkerState) -> T) -> Result<T> {
        borrow_state(&self.events, async |state| act(state)).await
    }

    /// The same for work that awaits the browser or the daemon. The loop waits with it.
    pub async fn with_state_async<T>(&self, act: impl AsyncFnOnce(&mut WorkerState) -> T) -> Result<T> {
        borrow_state(&self.events, act).await
    }

    /// Polls the worker's state until `condition` holds. Running out of time is not an error.
    pub async fn wait_for_state(
        &self,
        timeout_ms: i64,
        poll_ms: i64,
        condition: impl Fn(&mut WorkerState) -> bool,
    ) -> Result<()> {
        let deadline = now() + timeout_ms;
        while now() < deadline && !self.with_state(&condition).await? {
            sleep(poll_ms).await;
        }
        Ok(())
    }

    pub fn send(&self, event: DriverEvent) {
        self.events.send(Event::Driver(event));
    }

    /// Starts a round, so that the loop notices a change that the task has made to shared state.
    pub fn request_reconcile(&self) {
        self.events.send(Event::Reconcile);
    }

    pub fn reply(&self, call: u64, result: Result<Value>) {
        let cancellation = self.caller.cancellation.clone();
        self.send(DriverEvent::TaskFinished { owner: self.owner, call, cancellation, result });
    }

    /// True if the user has pressed Stop, or the run has ended, since the task began.
    pub fn is_stopped(&self) -> bool {
        self.stops.get() != self.stops_at_start
    }

    /// Awaits `answer`, unless the caller cancels or the page is lost first. Dropping `answer` withdraws its question.
    pub async fn unless_withdrawn<T>(&self, answer: impl Future<Output = T>) -> Result<T> {
        self.caller.cancellation.race(self.page_lost.race(answer)).await?
    }
}
