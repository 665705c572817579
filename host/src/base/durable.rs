//! Flushes writes to disk (fsync), so that work which has been reported as done survives a power cut.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::Path,
};

/// Flushes a file's content. On macOS, `sync_all` uses `F_FULLFSYNC`, which also flushes the drive's cache.
pub fn sync_file(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if is_unsupported(&error) => Ok(()),
        synced => synced,
    }
}

/// Persists the creation, renaming or removal of `path`. Such a change belongs to the parent folder, so syncing the
/// file itself is not enough.
pub fn sync_entry(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    sync_folder(folder.unwrap_or(Path::new(".")))
}

/// Flushes everything in a folder, recursively. Use this for files that another program or a library has written.
pub fn sync_tree(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let kind = entry.file_type()?;
        if kind.is_dir() {
            sync_tree(&entry.path())?;
        } else if kind.is_file() {
            // Windows flushes only a file that is open for writing.
            sync_file(&File::options().read(true).write(cfg!(windows)).open(entry.path())?)?;
        }
    }
    sync_folder(folder)
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder) {
        // Windows cannot open a folder as a file, and Unix cannot open a folder that has no read permission.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
        opened => sync_file(&opened?),
    }
}

/// Some network and FUSE file systems do not support syncing. Nothing more can be done there, so this is not an error.
fn is_unsupported(error: &io::Error) -> bool {
    #[cfg(unix)]
    {
        use rustix::io::Errno;
        matches!(Errno::from_io_error(error), Some(Errno::INVAL | Errno::NOTSUP | Errno::NOTTY | Errno::NOSYS))
    }
    #[cfg(not(unix))]
    {
        error.kind() == ErrorKind::Unsupported
    }
}
