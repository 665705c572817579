//! The SQLite database of recordings. All SQL is in this module and in `host/migrations/`. The code and the tables
//! call a recording a *session*.
//!
//! The daemon reaches the database through [`SharedStore::with`]. The methods of [`Store`] are grouped by purpose:
//! `append` stores what a browser sends, `read` and `jsonl` query it, and `import`, `rename`, `redact` and `delete`
//! serve the commands of those names. `rows` has the row operations that they share, and `open` runs the migrations.
//! `request_index` serves the HAR export. `listing` searches recordings, with what `step_index` derives from events.
//!
//! A *draft* is the latest state of a step that is not finished, such as a field in which the user is still typing.
//! Drafts are stored apart from events, and become *provisional* events if the recording is interrupted.

mod append;
mod delete;
mod import;
pub mod jsonl;
mod listing;
#[cfg(test)]
mod listing_tests;
mod open;
mod read;
mod redact;
mod rename;
mod request_index;
mod rows;
mod step_index;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use rusqlite::Connection;
use tokio::{sync::Mutex, task::block_in_place};

pub use self::{
    append::{Appended, RecordingBrowser},
    import::{DuplicateField, StagedImport},
    listing::{ListedRecording, Listing},
    read::{RunningRecording, Totals},
    request_index::RequestIndex,
};
use crate::base::{
    error::{Error, ErrorCode, Result},
    home::Home,
};

pub const FILE: &str = "tabtrace.db";

pub struct Store(Connection);

/// The error of a database operation. [`SharedStore::with`] adds the file's path and a remedy.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error("a stored event cannot be read")]
    Line(#[from] serde_json::Error),
    #[error(transparent)]
    Refused(#[from] Error),
}

pub type StoreResult<T> = std::result::Result<T, StoreError>;

/// The daemon's single database connection, behind a lock. It is opened on first use, so that a daemon with a damaged
/// database still starts and can report the problem.
pub struct SharedStore {
    path: PathBuf,
    store: Mutex<Option<Store>>,
}

impl SharedStore {
    pub fn new(home: &Home) -> Self {
        Self { path: home.path().join(FILE), store: Mutex::new(None) }
    }

    /// Runs `work` while holding the store's lock. The lock is fair, so a long job that is split into several calls
    /// does not starve other callers.
    pub async fn with<T>(&self, work: impl FnOnce(&mut Store) -> StoreResult<T>) -> Result<T> {
        let mut slot = self.store.lock().await;
        let outcome = block_in_place(|| match &mut *slot {
            Some(store) => work(store),
            None => work(slot.insert(Store::open(&self.path)?)),
        });
        outcome.map_err(|store_error| self.explain(store_error))
    }

    /// Closes the connection, which makes SQLite merge the write-ahead log into the database file.
    pub async fn close(&self) {
        self.store.lock().await.take();
    }

    fn explain(&self, store_error: StoreError) -> Error {
        use rusqlite::ErrorCode::{DatabaseBusy, DatabaseCorrupt, DiskFull, NotADatabase};
        const DAMAGED: &str = "It is damaged and was left as it is: run `tabtrace shutdown`, then restore it from a \
                               backup, or move it away to start afresh";
        let remedy = match &store_error {
            StoreError::Refused(error) => return error.clone(),
            StoreError::Line(_) => DAMAGED,
            StoreError::Sql(error) => match error.sqlite_error_code() {
                Some(DatabaseCorrupt | NotADatabase) => DAMAGED,
                Some(DiskFull) => "Free some disk space",
                Some(DatabaseBusy) => "Close the other program that has it open",
                _ => "Check that the file can be written and that its disk has room",
            },
        };
        Error::new(ErrorCode::Storage, format!("{}: {store_error}. {remedy}", self.path.display()))
    }
}
