//! How a task beside the worker's loop reaches into it.

use std::{cell::Cell, rc::Rc};

use futures_channel::oneshot;
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result, drive::QUESTION_WAIT_MS, run::Need};

use super::deeds::Untold;
use crate::{
    chrome::{self, failure, now},
    driver::Grant,
    worker::{
        Worker,
        signals::{Signal, Signals},
        tap::Taps,
    },
};

#[derive(Clone)]
pub struct Remote {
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
            signals: worker.signals.clone(),
            taps: worker.debugger.taps(),
            untold: worker.driver.untold.clone(),
            stops,
            _under_way: worker.driver.under_way.clone(),
        }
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
        self.signals.send(Signal::Run(Box::new(move |worker| {
            worker.memory.driving.last_command = now();
            worker.reply(call, result);
        })));
    }

    /// Whether Stop has been used since this was made.
    pub fn is_stopped(&self) -> bool {
        self.stops.0.get() != self.stops.1
    }

    /// A run needs the person's approval to leave its origins, and then their grant like any caller.
    pub async fn ask_person(&self, origin: String) -> Result<()> {
        let asked = origin.clone();
        if self.with(move |worker| worker.memory.driving.is_beyond_run(&asked)).await? {
            let approval = self.approve(Need::Origin, format!("Go to {origin}?"), Some(origin.clone())).await;
            approval.map_err(|error| error.with_evidence(json!({ "origin": origin })))?;
            let approved = origin.clone();
            let widen = |worker: &mut Worker| {
                worker.memory.driving.run.as_mut().map(|run| run.charter.origins.insert(approved));
                worker.fence_new_tabs()
            };
            self.with(widen).await?.await?;
        }
        let asked = origin.clone();
        if self.with(move |worker| worker.memory.driving.is_granted(&asked, &worker.settings.grants)).await? {
            return Ok(());
        }
        let asked = origin.clone();
        let answer =
            chrome::within(QUESTION_WAIT_MS as i64, self.with(move |worker| worker.put_question(asked)).await?).await;
        // Has the question taken down, if it is still up.
        self.with(|_| ()).await?;
        let why = match answer {
            Some(Ok(grant)) if grant != Grant::Deny => return Ok(()),
            Some(_) => "The person has refused",
            None => "The person has not answered whether to allow",
        };
        let error = Error::new(
            ErrorCode::NotGranted,
            format!("{why} access to {origin}. They can grant it in Tabtrace's popup."),
        );
        Err(error.with_evidence(json!({ "origin": origin })))
    }
}
