//! Enforces `max_storage_mb`. When the budget is used up, new screenshots and videos are refused. Nothing is ever
//! deleted to make room.

use std::{
    fmt, fs,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::payload::Gap;

use super::{RECORDINGS, VIDEOS};
use crate::{
    base::{
        config::{Config, DEFAULT_STORAGE_MB},
        home::Home,
        text::size,
    },
    store::database,
};

pub const MAKE_ROOM: &str =
    "Make room with `tabtrace prune` or `tabtrace delete`, or raise `max_storage_mb` in config.toml.";
const MEGABYTE: u64 = 1_000_000;
/// How often the folders are measured. In between, the daemon adds the size of what it writes to the last measurement.
const MEASURE_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Storage {
    /// The size of the database, screenshots and videos of all recordings.
    pub used_bytes: u64,
    /// The limit, from `max_storage_mb` in `config.toml`.
    pub budget_bytes: u64,
}

#[derive(Clone)]
pub struct Budget {
    home: Home,
    state: Arc<Mutex<State>>,
}

struct State {
    storage: Storage,
    measured_at: Option<Instant>,
}

impl Budget {
    pub fn new(home: &Home) -> Self {
        let storage = Storage { used_bytes: 0, budget_bytes: DEFAULT_STORAGE_MB * MEGABYTE };
        Self { home: home.clone(), state: Arc::new(Mutex::new(State { storage, measured_at: None })) }
    }

    /// Measures the disk usage now. Call this after removing files.
    pub fn measure(&self) -> Storage {
        let names = [RECORDINGS, VIDEOS, database::FILE, &format!("{}-wal", database::FILE)];
        let used = names.iter().map(|name| bytes_under(&self.home.path().join(name))).sum();
        let mut state = self.refreshed();
        state.storage.used_bytes = used;
        state.measured_at = Some(Instant::now());
        state.storage
    }

    pub fn spend(&self, bytes: u64) {
        self.state().storage.used_bytes += bytes;
    }

    /// Returns the cached disk usage, or measures it again if the last measurement is too old.
    pub fn storage(&self) -> Storage {
        let is_fresh = self.state().measured_at.is_some_and(|at| at.elapsed() < MEASURE_EVERY);
        if is_fresh { self.refreshed().storage } else { self.measure() }
    }

    /// Fails if the budget is used up. The error is a gap that can be added to the trace.
    pub fn check(&self) -> Result<(), Gap> {
        let storage = self.storage();
        if !storage.is_full() {
            return Ok(());
        }
        let detail = format!(
            "Screenshots and video are not being stored: recordings have reached their budget of {} MB. {MAKE_ROOM}",
            storage.budget_bytes / MEGABYTE
        );
        Err(Gap { cause: "storage_budget".into(), detail, lost: None })
    }

    /// Locks the state and reloads the limit from the settings. If the settings cannot be read, the previous limit
    /// stays.
    fn refreshed(&self) -> MutexGuard<'_, State> {
        let config = Config::load(&self.home);
        let mut state = self.state();
        if let Ok(config) = config {
            state.storage.budget_bytes = config.max_storage_mb.unwrap_or(DEFAULT_STORAGE_MB).saturating_mul(MEGABYTE);
        }
        state
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Storage {
    pub fn is_full(self) -> bool {
        self.used_bytes >= self.budget_bytes
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let full = if self.is_full() { ", so no screenshots or video are being stored" } else { "" };
        write!(formatter, "{} of {} (max_storage_mb){full}", size(self.used_bytes), size(self.budget_bytes))
    }
}

/// Returns the total size of a file or folder. Files that disappear during the walk count as zero.
pub fn bytes_under(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|entry| bytes_under(&entry.path())).sum()
        }
        found => found.map_or(0, |file| file.len()),
    }
}
