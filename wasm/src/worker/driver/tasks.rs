//! The tasks that run beside the worker's loop: what each one holds to reach the worker, and what can stop it.

use std::{cell::Cell, rc::Rc};

use serde_json::Value;
use tabtrace_schema::Result;

use super::{DriverEvent, client_actions::ClientActionQueue, page_table::PageState};
use crate::{
    driver::Cancellation,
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
    /// How often all tasks have been stopped.
    stops: Rc<Cell<u32>>,
    /// Each handle holds a clone.
    running: Rc<()>,
    /// Each page command holds a clone.
    page_commands: Rc<()>,
}

#[derive(Clone)]
pub struct TaskHandle {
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
        let (client_actions, stops, running, page_commands) = Default::default();
        Self { client_actions, events, cdp_events, stops, running, page_commands }
    }

    pub fn handle(&self) -> TaskHandle {
        TaskHandle {
            caller: Caller::default(),
            page_lost: Cancellation::default(),
            cdp_events: self.cdp_events.clone(),
            client_actions: self.client_actions.clone(),
            events: self.events.clone(),
            stops: self.stops.clone(),
            stops_at_start: self.stops.get(),
            _running: self.running.clone(),
        }
    }

    pub fn handle_for_page(&self, page: &PageState, caller: Caller) -> TaskHandle {
        TaskHandle { caller, page_lost: page.lost.clone(), ..self.handle() }
    }

    /// Counts one page command as running until the returned value is dropped.
    pub fn count_page_command(&self) -> Rc<()> {
        self.page_commands.clone()
    }

    pub fn has_page_command(&self) -> bool {
        Rc::strong_count(&self.page_commands) > 1
    }

    pub fn is_any_running(&self) -> bool {
        Rc::strong_count(&self.running) > 1
    }

    /// Tasks that start later are not affected.
    pub fn stop_all(&self) {
        self.stops.set(self.stops.get() + 1);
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
        self.send(DriverEvent::TaskFinished { call, cancellation: self.caller.cancellation.clone(), result });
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
