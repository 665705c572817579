//! The database of recordings. All SQL is in this module and in `migrations/`.

mod append;
mod delete;
mod exchanges;
mod import;
pub mod jsonl;
mod open;
mod read;
mod redact;
mod rename;
mod rows;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use rusqlite::Connection;
use tokio::{sync::Mutex, task::block_in_place};

pub use self::{
    append::{Appended, Origin},
    exchanges::Exchanges,
    import::{Clash, Staged},
    read::{Running, Totals},
};
use crate::base::{
    error::{Error, ErrorCode, Result},
    home::Home,
};

pub const FILE: &str = "tabtrace.db";

pub struct Store(Connection);

/// What a query can fail with, before it is known which file to name.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error("a stored event cannot be read")]
    Line(#[from] serde_json::Error),
    #[error(transparent)]
    Refused(#[from] Error),
}

pub type Outcome<T> = std::result::Result<T, Fault>;

/// The daemon's one connection. It opens on first use, so a daemon with a bad database still runs, and can say so.
pub struct SharedStore {
    path: PathBuf,
    store: Mutex<Option<Store>>,
}

impl SharedStore {
    pub fn new(home: &Home) -> Self {
        Self { path: home.path().join(FILE), store: Mutex::new(None) }
    }

    /// Callers take turns in the order they came, so long work that is done in pieces starves nobody.
    pub async fn with<T>(&self, work: impl FnOnce(&mut Store) -> Outcome<T>) -> Result<T> {
        let mut slot = self.store.lock().await;
        let outcome = block_in_place(|| match &mut *slot {
            Some(store) => work(store),
            None => work(slot.insert(Store::open(&self.path)?)),
        });
        outcome.map_err(|fault| self.explain(fault))
    }

    /// Folds the write-ahead log into the database file.
    pub async fn close(&self) {
        self.store.lock().await.take();
    }

    fn explain(&self, fault: Fault) -> Error {
        use rusqlite::ErrorCode::{DatabaseBusy, DatabaseCorrupt, DiskFull, NotADatabase};
        const DAMAGED: &str = "It is damaged and was left as it is: run `tabtrace shutdown`, then restore it from a \
                               backup, or move it away to start afresh";
        let remedy = match &fault {
            Fault::Refused(error) => return error.clone(),
            Fault::Line(_) => DAMAGED,
            Fault::Sql(error) => match error.sqlite_error_code() {
                Some(DatabaseCorrupt | NotADatabase) => DAMAGED,
                Some(DiskFull) => "Free some disk space",
                Some(DatabaseBusy) => "Close the other program that has it open",
                _ => "Check that the file can be written and that its disk has room",
            },
        };
        Error::new(ErrorCode::Storage, format!("{}: {fault}. {remedy}", self.path.display()))
    }
}
