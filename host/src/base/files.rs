//! Atomic writes, removal and locks, for files that other processes use too.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::Path,
    thread,
    time::{Duration, Instant},
};

use crate::base::{
    durable,
    error::{Context, Error, ErrorCode, Result},
    home::{create_private_dir, private_file},
};

const LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// Writes a file atomically: a reader sees either the old content or the new, even after a power cut. The new content
/// is on disk when this returns. `mode` applies only on Unix.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn write_atomically(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_private_dir(folder)?;
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        #[cfg(unix)]
        file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
        durable::sync_file(file.as_file())?;
        file.into_temp_path().persist(path)?;
        durable::sync_entry(path)
    };
    write().context(ErrorCode::Io, format!("cannot write {}", path.display()))
}

/// Removes a file or a folder and persists the removal. Returns whether it existed.
pub fn remove(path: &Path) -> Result<bool> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        removed => removed
            .and_then(|()| durable::sync_entry(path))
            .map(|()| true)
            .context(ErrorCode::Io, format!("cannot remove {}", path.display())),
    }
}

/// Takes the lock at `path`, or returns `None` if another process holds it. The lock is released when the returned file
/// is dropped or the process dies.
pub fn try_lock(path: &Path) -> Result<Option<File>> {
    path.parent().map(create_private_dir).transpose()?;
    let file = private_file().open(path).context(ErrorCode::Io, format!("cannot open {}", path.display()))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(error) => Err(error).context(ErrorCode::Io, format!("cannot lock {}", path.display())),
    }
}

pub fn lock(path: &Path) -> Result<File> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    while Instant::now() < deadline {
        if let Some(file) = try_lock(path)? {
            return Ok(file);
        }
        thread::sleep(Duration::from_millis(20));
    }
    Err(Error::new(ErrorCode::Timeout, format!("another tabtrace holds {}. Try again.", path.display())))
}

pub fn is_held(lock: &Path) -> bool {
    File::open(lock).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
