//! How a task beside the worker's loop reaches into it.

use std::{cell::Cell, rc::Rc};

use futures_channel::oneshot;
use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use tabtrace_schema::Result;

use super::deeds::Untold;
use crate::{
    chrome::{failure, now},
    driver::Cancellation,
    recorder::TabId,
    worker::{
        Worker,
        signals::{Signal, Signals},
        tap::Taps,
    },
};

/// Whoever a task works for.
#[derive(Clone, Default)]
pub struct Caller {
    /// The daemon's call, for a command.
    pub call: Option<u64>,
    pub cancellation: Cancellation,
    /// When it has to be answered at the latest, though the person has not.
    pub answer_by: Option<i64>,
}

#[derive(Clone)]
pub struct Remote {
    pub caller: Caller,
    /// Fires when the task's page closes, or callers lose it.
    pub page_loss: Cancellation,
    signals: Signals,
    pub taps: Taps,
    pub(super) untold: Untold,
    stops: (Rc<Cell<u32>>, u32),
    _under_way: Rc<()>,
}

impl Remote {
    pub fn new(worker: &Worker) -> Self {
        let stops = (worker.driver.stops.clone(), worker.driver.stops.get());
        Self {
            caller: Caller::default(),
            page_loss: Cancellation::default(),
            signals: worker.signals.clone(),
            taps: worker.debugger.taps(),
            untold: worker.driver.untold.clone(),
            stops,
            _under_way: worker.driver.under_way.clone(),
        }
    }

    pub fn for_page(worker: &Worker, tab: TabId, caller: Caller) -> Self {
        let page_loss = worker.driver.pages.get(&tab).map(|page| page.loss.clone()).unwrap_or_default();
        Self { caller, page_loss, ..Self::new(worker) }
    }

    pub fn with_caller(self, caller: Caller) -> Self {
        Self { caller, ..self }
    }

    /// Runs something in the worker's loop.
    pub async fn with<T: 'static>(&self, act: impl FnOnce(&mut Worker) -> T + 'static) -> Result<T> {
        let (sender, outcome) = oneshot::channel();
        self.signals.send(Signal::Run(Box::new(move |worker| drop(sender.send(act(worker))))));
        outcome.await.map_err(failure)
    }

    /// The same for something that waits. The loop waits with it.
    pub async fn with_waiting<T: 'static>(
        &self,
        act: impl FnOnce(&mut Worker) -> LocalBoxFuture<'_, T> + 'static,
    ) -> Result<T> {
        let (sender, outcome) = oneshot::channel();
        self.signals
            .send(Signal::Await(Box::new(move |worker| Box::pin(async move { drop(sender.send(act(worker).await)) }))));
        outcome.await.map_err(failure)
    }

    /// Has the loop run something, and does not wait for that.
    pub fn tell(&self, act: impl FnOnce(&mut Worker) + 'static) {
        self.signals.send(Signal::Run(Box::new(act)));
    }

    pub fn answer(&self, call: u64, result: Result<Value>) {
        let cancellation = self.caller.cancellation.clone();
        self.signals.send(Signal::Run(Box::new(move |worker| {
            worker.memory.driving.last_command = now();
            // The id may be another call's by now, of a daemon that has started since.
            if cancellation.check().is_ok() {
                worker.reply(call, result);
            }
        })));
    }

    /// Whether Stop has been used since this was made.
    pub fn is_stopped(&self) -> bool {
        self.stops.0.get() != self.stops.1
    }

    /// Waits for the person, unless the caller cancels or the page is lost first. Their question then goes with `answer`.
    pub async fn unless_withdrawn<T>(&self, answer: impl Future<Output = T>) -> Result<T> {
        self.caller.cancellation.race(self.page_loss.race(answer)).await?
    }
}
