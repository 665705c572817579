//! The folder that holds all of Tabtrace's state.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
};

use crate::base::{
    durable,
    error::{Context, ErrorCode, Result},
};

pub const HOME_VARIABLE: &str = "TABTRACE_HOME";

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// Opens `TABTRACE_HOME`, or else `.tabtrace` in the user's home folder. The default ignores the XDG variables,
    /// because a browser started from the desktop often has different values for them than a shell.
    pub fn from_env() -> Result<Self> {
        match env::var_os(HOME_VARIABLE).filter(|value| !value.is_empty()) {
            Some(path) => Self::at(path),
            None => Self::at(user_home()?.join(".tabtrace")),
        }
    }

    /// Opens the home at `path`, and creates it if it is missing.
    pub fn at(path: impl AsRef<Path>) -> Result<Self> {
        let path = path::absolute(path).context(ErrorCode::Io, format!("{HOME_VARIABLE} is not a usable path"))?;
        create_private_dir(&path)?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Returns the path of a folder in the home, and creates the folder if it is missing.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.0.join(name);
        create_private_dir(&path)?;
        Ok(path)
    }
}

pub fn user_home() -> Result<PathBuf> {
    etcetera::home_dir().context(ErrorCode::Io, format!("set {HOME_VARIABLE}, since your home folder is unknown"))
}

/// Creates a folder and its missing parents, accessible only to the owner.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    let created = builder.recursive(true).create(path);
    created
        .and_then(|()| missing.into_iter().try_for_each(durable::sync_entry))
        .context(ErrorCode::Io, format!("cannot create {}", path.display()))
}

/// Returns options that create a file which is accessible only to the owner.
pub fn private_file() -> fs::OpenOptions {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).write(true);
    options
}
