//! Telling the recorder when a CDP client's commands begin and end, without a round of the loop for each command.

use std::{cell::RefCell, rc::Rc};

use tabtrace_schema::Error;

use super::tasks::TaskHandle;
use crate::{
    driver::Owner,
    platform::now,
    recorder::{ClientAction, TabId},
    worker::session_storage::{BURST_MS, SessionState},
};

const RECENT_MS: i64 = 200;

/// The loop flushes this queue before each event, so the recorder knows of an action before the sensor reports its input.
#[derive(Clone, Default)]
pub struct ClientActionQueue(Rc<RefCell<Queue>>);

#[derive(Default)]
struct Queue {
    last_key: u64,
    last_began: i64,
    updates: Vec<Update>,
}

struct Update {
    tab: TabId,
    key: u64,
    ts: i64,
    phase: Phase,
}

enum Phase {
    Began(ClientAction),
    Ended { failure: Option<Error> },
}

/// A client's action that has begun.
#[must_use]
pub struct ActionInFlight {
    task: TaskHandle,
    tab: TabId,
    key: u64,
    /// True if the action's end makes a step, or a question to the sensors, and so cannot wait for the next event.
    ends_with_round: bool,
}

impl ClientActionQueue {
    pub fn has_recent_action(&self) -> bool {
        (0..RECENT_MS).contains(&(now() - self.0.borrow().last_began))
    }

    pub fn flush(&self, session: &mut SessionState) {
        for Update { tab, key, ts, phase } in std::mem::take(&mut self.0.borrow_mut().updates) {
            let is_taken = session.driving.run_in(tab).is_some();
            let Some(recorder) = session.recorder_saved_within(Owner::Profile, BURST_MS) else { return };
            // A run may have taken the tab since the action began.
            if is_taken {
                continue;
            }
            match phase {
                Phase::Began(action) => recorder.client_action_began(tab, key, action, ts),
                Phase::Ended { failure } => recorder.client_action_ended(tab, key, failure, ts),
            }
        }
    }
}

impl ActionInFlight {
    pub fn begin(task: &TaskHandle, tab: TabId, action: ClientAction) -> Self {
        let (mut queue, ts) = (task.client_actions.0.borrow_mut(), now());
        // The key is derived from the clock, because the recorder outlives a killed worker and a counter would not.
        let key = queue.last_key.max(ts.unsigned_abs() * 1000) + 1;
        queue.last_key = key;
        queue.last_began = ts;
        let ends_with_round =
            matches!(action, ClientAction::Navigate(_) | ClientAction::Reload | ClientAction::Script(Some(_)));
        queue.updates.push(Update { tab, key, ts, phase: Phase::Began(action) });
        Self { task: task.clone(), tab, key, ends_with_round }
    }

    pub fn end(self, failure: Option<Error>) {
        let Self { task, tab, key, ends_with_round } = self;
        task.client_actions.0.borrow_mut().updates.push(Update {
            tab,
            key,
            ts: now(),
            phase: Phase::Ended { failure },
        });
        if ends_with_round {
            task.request_reconcile();
        }
    }
}
