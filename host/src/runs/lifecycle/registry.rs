//! The runs that a daemon keeps in memory: those in progress, and the latest that have ended.

use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::join_all;

use super::Run;
use crate::{
    base::error::{Error, ErrorCode, Result},
    runs::page_commands::PageCommands,
};

const ENDED_KEPT: usize = 20;

pub struct Runs {
    /// Oldest first.
    runs: Mutex<Vec<Arc<Run>>>,
    pub(super) commands: &'static dyn PageCommands,
}

impl Runs {
    pub fn new(commands: &'static dyn PageCommands) -> Self {
        Self { runs: Mutex::default(), commands }
    }

    pub(super) fn add(&self, run: Arc<Run>) {
        let mut runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        let has_ended = |run: &Arc<Run>| run.progress.borrow().result.is_some();
        let excess = (runs.iter().filter(|run| has_ended(run)).count() + 1).saturating_sub(ENDED_KEPT);
        runs.extract_if(.., |run| has_ended(run)).take(excess).for_each(drop);
        runs.push(run);
    }

    pub fn all(&self) -> Vec<Arc<Run>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Like [`Self::find`], for an answer. Where several runs have a question open, `last` could approve the wrong one.
    pub fn find_asking(&self, id: &str) -> Result<Arc<Run>> {
        let asking: Vec<_> = self.all().into_iter().filter(|run| run.progress.borrow().question.is_some()).collect();
        match &asking[..] {
            [only] if id == "last" => Ok(only.clone()),
            [_, _, ..] if id == "last" => {
                let ids = asking.iter().map(|run| run.id.as_str()).collect::<Vec<_>>().join(", ");
                let message = format!("several runs have a question open ({ids}); name one with --id");
                Err(Error::new(ErrorCode::SessionAmbiguous, message))
            }
            _ => self.find(id),
        }
    }

    /// Finds a run by its recording's id, a prefix of that id, or `last`.
    pub fn find(&self, id: &str) -> Result<Arc<Run>> {
        let mut fitting: Vec<_> =
            self.all().into_iter().filter(|run| id == "last" || (!id.is_empty() && run.id.starts_with(id))).collect();
        match fitting.pop() {
            Some(run) if id == "last" || fitting.is_empty() => Ok(run),
            Some(_) => {
                Err(Error::new(ErrorCode::SessionAmbiguous, format!("{id:?} fits several runs; give more of the id")))
            }
            None => Err(Error::new(
                ErrorCode::SessionNotFound,
                format!("the daemon has no run {id:?}; `tabtrace show` has those from before it started"),
            )),
        }
    }

    /// Waits for a profile's cancelled runs, which keep their pages until their traces are complete.
    pub(super) async fn wait_for_cancelled(&self, profile: &str) {
        for run in self.all().into_iter().filter(|run| run.profile == profile && run.is_cancelled()) {
            run.wait_for_result().await;
        }
    }

    pub async fn cancel_all(&self) {
        join_all(self.all().iter().map(|run| run.cancel())).await;
    }
}
