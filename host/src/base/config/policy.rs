//! `[policy]` in `config.toml`: what callers may do, whichever interface they use.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use tabtrace_schema::drive::{UrlPattern, UrlPolicy};

use crate::base::{
    error::{Error, ErrorCode, Result},
    home::user_home,
};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    allowed_urls: Vec<UrlPattern>,
    blocked_urls: Vec<UrlPattern>,
    allow_file_urls: bool,
    read_only: bool,
    /// Unless it is set, code runs in a launched browser and not in the person's own.
    run_code: Option<bool>,
    upload_folders: Vec<PathBuf>,
}

impl Policy {
    /// Checks a command that gives a page input.
    pub fn permit_input(&self, command: &str) -> Result<()> {
        if self.read_only {
            return Err(refused(format!("`{command}` is refused while `read_only` is set")));
        }
        Ok(())
    }

    /// Checks a command that runs code, before it is known in which browser.
    pub fn permit_code(&self, command: &str) -> Result<()> {
        self.permit_input(command)?;
        if self.run_code == Some(false) {
            return Err(refused("running code is refused while `run_code` is false".into()));
        }
        Ok(())
    }

    /// A script can read what a snapshot masks, so by default code runs only in a browser that Tabtrace launched.
    pub fn permit_code_in(&self, is_launched: bool) -> Result<()> {
        if !self.run_code.unwrap_or(is_launched) {
            return Err(refused("running code in the person's own browser needs `run_code = true`".into()));
        }
        Ok(())
    }

    /// A CDP client gives input and runs code, and cannot be had without either.
    pub fn permit_cdp_client(&self, is_launched: bool) -> Result<()> {
        if self.read_only {
            let message = "a CDP client is refused while `read_only` is set under [policy] in config.toml";
            return Err(Error::new(ErrorCode::NotPermitted, message));
        }
        self.permit_code_in(is_launched).map_err(|_| {
            let message =
                "a CDP client runs code, which in this browser needs `run_code = true` under [policy] in config.toml";
            Error::new(ErrorCode::NotPermitted, message)
        })
    }

    /// The addresses that callers may open. `own_port` is that of the daemon's HTTP server.
    pub fn urls(&self, own_port: Option<u16>) -> UrlPolicy {
        UrlPolicy {
            allowed: self.allowed_urls.clone(),
            blocked: self.blocked_urls.clone(),
            allows_files: self.allow_file_urls,
            own_port,
        }
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// The file's real path, if it lies in an upload folder. A relative one is looked for in each of them.
    pub fn upload_path(&self, file: &str) -> Result<String> {
        let expand = |folder: &PathBuf| {
            folder.strip_prefix("~").map_or(Some(folder.clone()), |rest| Some(user_home().ok()?.join(rest)))
        };
        let folders: Vec<_> =
            self.upload_folders.iter().filter_map(|folder| expand(folder)?.canonicalize().ok()).collect();
        let is_inside = |path: &Path| path.is_file() && folders.iter().any(|folder| path.starts_with(folder));
        let found =
            folders.iter().filter_map(|folder| folder.join(file).canonicalize().ok()).find(|path| is_inside(path));
        // One error for both, so that it does not tell which files there are elsewhere.
        found
            .map(|path| path.display().to_string())
            .ok_or_else(|| refused(format!("{file:?} is no file inside one of the `upload_folders`")))
    }

    /// A relative folder would depend on where the daemon was started.
    pub fn check(&self) -> std::result::Result<(), String> {
        let relative = self.upload_folders.iter().find(|folder| !folder.is_absolute() && !folder.starts_with("~"));
        relative.map_or(Ok(()), |folder| {
            Err(format!("{folder:?} in `upload_folders` must be a whole path, or begin with ~/"))
        })
    }
}

fn refused(what: String) -> Error {
    Error::new(ErrorCode::NotPermitted, format!("{what} under [policy] in config.toml"))
}
