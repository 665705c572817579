//! Making a write survive a power cut, before anybody is told that it is done.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::Path,
};

/// On macOS, `sync_all` is `F_FULLFSYNC`, which also empties the drive's cache.
pub fn sync_file(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if is_unsupported(&error) => Ok(()),
        synced => synced,
    }
}

/// Makes the creation, renaming or removal of `path` last. That is a change to its folder, and no part of the file.
pub fn sync_entry(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    sync_folder(folder.unwrap_or(Path::new(".")))
}

/// Everything in a folder, for files that another program or a library has written.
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
        // Windows opens no folder as a file, and Unix none that can only be written to.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
        opened => sync_file(&opened?),
    }
}

/// Some network and FUSE file systems cannot sync. A file there is as safe as it can be made.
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
