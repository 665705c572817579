//! Opens the database, and migrates its tables to the current release.

use std::path::Path;

use rusqlite::Connection;
use rusqlite_migration::{M, Migrations};

use super::{Store, StoreResult};
use crate::{
    base::{
        error::{Context, Error, ErrorCode},
        files::remove,
        home::private_file,
    },
    store::media::UNPACKING,
};

/// Add new migrations at the end. Never change or remove an existing one.
const MIGRATIONS: &[M] = &[
    M::up(include_str!("../../../migrations/0001_recordings.sql")),
    M::up(include_str!("../../../migrations/0002_library.sql")),
];

impl Store {
    pub fn open(path: &Path) -> StoreResult<Self> {
        let name = path.display();
        if !path.exists() {
            // Create the file as private first. SQLite gives its `-wal` and `-shm` files the same permissions.
            private_file().open(path).context(ErrorCode::Storage, format!("cannot create {name}"))?;
        }
        let mut db = Connection::open(path)?;
        // Check that this is a Tabtrace database before writing anything to it.
        let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version as usize > MIGRATIONS.len() {
            let message = format!("{name} was written by a newer Tabtrace and was left as it is; update Tabtrace");
            return Err(Error::new(ErrorCode::VersionMismatch, message).into());
        }
        if version == 0 && db.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
            let message = format!("{name} is another program's database and was left as it is; move it away");
            return Err(Error::new(ErrorCode::Storage, message).into());
        }
        // On macOS a plain fsync leaves the data in the drive's cache: https://sqlite.org/pragma.html#pragma_fullfsync
        db.execute_batch(
            "PRAGMA fullfsync = ON;
             PRAGMA checkpoint_fullfsync = ON;
             PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA secure_delete = ON;
             PRAGMA journal_size_limit = 16777216;",
        )?;
        db.set_prepared_statement_cache_capacity(64);
        Migrations::from_slice(MIGRATIONS)
            .to_latest(&mut db)
            .context(ErrorCode::Storage, format!("cannot upgrade {name}, which was left as it is"))?;
        let mut store = Self(db);
        store.discard_unfinished_imports()?;
        remove(&path.with_file_name(UNPACKING))?;
        Ok(store)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_waits_for_the_drive_on_every_system() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("store.db")).unwrap();
        let setting = |name| store.0.pragma_query_value(None, name, |row| row.get::<_, u8>(0)).unwrap();
        assert_eq!(["synchronous", "fullfsync", "checkpoint_fullfsync"].map(setting), [2, 1, 1]);
    }
}
