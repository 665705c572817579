//! The files through which processes coordinate about a launched browser. Each user data folder has its own set:
//!
//! - `.lock` is held by the owner process for as long as the browser runs.
//! - `.json` has the [`LaunchInfo`]. Removing it asks the owner process to close the browser.
//! - `.queue` is held by the `launch` command that is in progress.
//! - `.error` receives the owner process's error, for `launch` to report.
//!
//! With this design, no process sends a signal to a pid that it read from a file, which may since have been reused.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::base::{
    error::{Context, Error, ErrorCode, Result},
    files::{is_held, lock, remove, write_atomically},
    home::{Home, private_file},
};

const FOLDER: &str = "launched";
const CLOSE_TIMEOUT: Duration = Duration::from_secs(25);
const POLL_INTERVAL: Duration = Duration::from_millis(30);

#[derive(Debug, Serialize, Deserialize)]
pub struct LaunchInfo {
    pub pid: u32,
    pub headless: bool,
    pub flags: Vec<String>,
}

/// The state files of one user data folder. The field is their common path, without the file extension.
pub struct BrowserStateFiles(PathBuf);

impl BrowserStateFiles {
    pub fn of(home: &Home, user_data_dir: &Path) -> Result<Self> {
        // Use FNV-1a because, unlike the standard hasher, it gives the same result in every release.
        let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3);
        let hash = user_data_dir.as_os_str().as_encoded_bytes().iter().fold(0xcbf2_9ce4_8422_2325, step);
        Ok(Self(home.folder(FOLDER)?.join(format!("{hash:016x}"))))
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.0.with_extension(extension)
    }

    /// Takes the lock that makes concurrent `launch` commands for one profile run one at a time.
    pub fn lock_for_launch(&self) -> Result<File> {
        lock(&self.file("queue"))
    }

    pub fn is_launch_in_progress(&self) -> bool {
        is_held(&self.file("queue"))
    }

    pub fn lock_as_owner(&self) -> Result<File> {
        lock(&self.file("lock"))
    }

    fn is_owned(&self) -> bool {
        is_held(&self.file("lock"))
    }

    /// Waits until no process owns the browser.
    pub async fn released(&self) {
        while self.is_owned() {
            sleep(POLL_INTERVAL).await;
        }
    }

    pub fn write_info(&self, info: &LaunchInfo) -> Result<()> {
        write_atomically(&self.file("json"), json!(info).to_string().as_bytes(), 0o600)
    }

    pub fn info(&self) -> Option<LaunchInfo> {
        serde_json::from_slice(&fs::read(self.file("json")).ok()?).ok()
    }

    pub fn has_info(&self) -> bool {
        self.file("json").exists()
    }

    pub fn remove_info(&self) -> Result<()> {
        remove(&self.file("json")).map(drop)
    }

    /// Creates an empty file for the owner process's error.
    pub fn new_error_file(&self) -> Result<File> {
        let path = self.file("error");
        private_file().truncate(true).open(&path).context(ErrorCode::Io, format!("cannot write {}", path.display()))
    }

    pub fn error(&self) -> Option<Error> {
        let report: serde_json::Value = serde_json::from_slice(&fs::read(self.file("error")).ok()?).ok()?;
        serde_json::from_value(json!({ "code": report["code"], "message": report["error"] })).ok()
    }

    /// Removes the files of a profile that will not be used again.
    pub fn remove_all(&self) -> Result<()> {
        ["json", "lock"].into_iter().try_for_each(|extension| remove(&self.file(extension)).map(drop))
    }

    /// Asks the owner process to close its browser, and waits for that. Returns whether there was a browser.
    pub async fn close(&self) -> Result<bool> {
        let (deadline, mut was_owned) = (Instant::now() + CLOSE_TIMEOUT, false);
        while self.is_owned() {
            was_owned = true;
            // Remove the file on every pass, because an owner that is just starting may not have written it yet.
            self.remove_info()?;
            if Instant::now() > deadline {
                return Err(Error::new(ErrorCode::Timeout, "a launched browser did not close. Close it yourself."));
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(was_owned)
    }
}

/// Closes the browsers that were launched from this home, and returns how many there were.
pub async fn close_launched_browsers(home: &Home) -> Result<usize> {
    let files = fs::read_dir(home.path().join(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path());
    let locks = files.filter(|path| path.extension().is_some_and(|extension| extension == "lock"));
    let all_state_files: Vec<_> = locks.map(|path| BrowserStateFiles(path.with_extension(""))).collect();
    let closed = futures_util::future::try_join_all(all_state_files.iter().map(BrowserStateFiles::close)).await?;
    Ok(closed.into_iter().filter(|&closed| closed).count())
}
