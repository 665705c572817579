//! `chrome.storage` for the worker's state, and the database behind the outbox.

use futures_util::future::LocalBoxFuture;
use tabtrace_schema::Result;

use super::Pending;

pub trait Storage {
    /// Each area holds one JSON text.
    fn load_text(&self, area: StorageArea) -> Pending<Option<String>>;
    fn save_text(&self, area: StorageArea, text: &str) -> Pending<()>;
    fn open_outbox_database(&self) -> Pending<Box<dyn OutboxDatabase>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StorageArea {
    /// Survives a restart of the worker, but not of the browser. Chrome never writes this area to disk.
    Session,
    /// Lasts as long as the profile.
    Local,
}

/// JSON texts on the browser's disk.
pub trait OutboxDatabase {
    /// Returns at most `limit` values, in the order of their keys.
    fn read(&self, keys: KeyRange, limit: u32) -> LocalBoxFuture<'_, Result<Vec<String>>>;
    /// Applies all of `writes` or none.
    fn write(&self, writes: Vec<Write>) -> LocalBoxFuture<'_, Result<()>>;
    /// Copies the values to a new database and deletes the old one, whose files still hold overwritten values.
    /// A picture is copied only if `keeps_picture` returns true for its session id and file name.
    fn rebuild<'a>(&'a mut self, keeps_picture: &'a dyn Fn(&str, &str) -> bool) -> LocalBoxFuture<'a, Result<()>>;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Session { session_id: String },
    Event { session_id: String, seq: u64 },
    Picture { session_id: String, file: String },
}

pub enum KeyRange {
    Only(Key),
    AllSessions,
    EventsAfter { session_id: String, seq: u64 },
    PicturesOf { session_id: String },
}

pub enum Write {
    Put(Key, String),
    Delete(KeyRange),
}
