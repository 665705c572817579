//! The address of a home's daemon: a Unix socket, or a named pipe on Windows. The address depends only on the home,
//! because a browser and a shell often have different values of `TMPDIR`.

use std::io;

use interprocess::local_socket::{
    ListenerOptions,
    tokio::{Listener, Stream, prelude::*},
};

use self::platform::Address;
use super::Connection;
use crate::base::home::Home;

pub async fn connect(home: &Home) -> io::Result<Connection> {
    let address = Address::find(home)?;
    Ok(Stream::connect(address.name()?).await?.into())
}

/// Only the holder of the daemon's lock may call this, because it replaces any existing socket.
pub fn listen(home: &Home) -> io::Result<Listener> {
    ListenerOptions::new().name(Address::claim(home)?.name()?).reclaim_name(false).create_tokio()
}

/// Removes what [`listen`] left in the home.
pub fn remove(home: &Home) {
    std::fs::remove_file(home.path().join(platform::FILE)).ok();
}

#[cfg(unix)]
mod platform {
    use std::{io, os::unix::fs::symlink, path::PathBuf};

    use interprocess::local_socket::{GenericFilePath, Name, ToFsName};
    use tempfile::TempDir;

    use crate::base::home::Home;

    pub const FILE: &str = "daemon.sock";
    /// A socket address holds 104 bytes on macOS, and 108 on Linux.
    const LONGEST_PATH: usize = 100;

    pub struct Address {
        path: PathBuf,
        _shortcut: Option<TempDir>,
    }

    impl Address {
        /// If the home's path is too long for a socket address, the address uses a temporary symlink that lasts as long
        /// as this value.
        pub fn find(home: &Home) -> io::Result<Self> {
            let path = home.path().join(FILE);
            if path.as_os_str().len() <= LONGEST_PATH {
                return Ok(Self { path, _shortcut: None });
            }
            let shortcut = tempfile::Builder::new().prefix("tabtrace").tempdir_in("/tmp")?;
            let link = shortcut.path().join("home");
            symlink(home.path(), &link)?;
            Ok(Self { path: link.join(FILE), _shortcut: Some(shortcut) })
        }

        pub fn claim(home: &Home) -> io::Result<Self> {
            super::remove(home);
            Self::find(home)
        }

        pub fn name(&self) -> io::Result<Name<'_>> {
            self.path.as_path().to_fs_name::<GenericFilePath>()
        }
    }
}

#[cfg(windows)]
mod platform {
    use std::{
        fs,
        hash::{BuildHasher, RandomState},
        io,
    };

    use interprocess::local_socket::{GenericNamespaced, Name, ToNsName};

    use crate::base::home::Home;

    pub const FILE: &str = "daemon.pipe";

    /// All named pipes share one namespace, so the name is random and is stored in the home. That stops another user
    /// from taking the name first. By default other users cannot write to a pipe, and the daemon sends nothing until it
    /// receives a greeting.
    pub struct Address(String);

    impl Address {
        pub fn find(home: &Home) -> io::Result<Self> {
            fs::read_to_string(home.path().join(FILE)).map(Self)
        }

        pub fn claim(home: &Home) -> io::Result<Self> {
            let name = format!("tabtrace-{:016x}", RandomState::new().hash_one(home.path()));
            fs::write(home.path().join(FILE), &name)?;
            Ok(Self(name))
        }

        pub fn name(&self) -> io::Result<Name<'_>> {
            self.0.as_str().to_ns_name::<GenericNamespaced>()
        }
    }
}
