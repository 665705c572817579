//! `[policy]` in `config.toml`: what callers may do, whichever interface they use.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use tabtrace_schema::{
    Actor,
    drive::{Terms, UrlPattern, UrlPolicy},
};

use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        home::user_home,
    },
    commands::{Effect, Spec},
    daemon::{Daemon, Link},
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
    pub fn permit(&self, spec: &Spec) -> Result<()> {
        match spec.effect {
            Effect::Act | Effect::RunCode if self.read_only => {
                Err(refused(format!("`{}` is refused while `read_only` is set", spec.name)))
            }
            Effect::RunCode if self.run_code == Some(false) => {
                Err(refused("running code is refused while `run_code` is false".into()))
            }
            _ => Ok(()),
        }
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// A script can read what a snapshot masks.
    pub fn permit_code_in(&self, link: &Link) -> Result<()> {
        let is_allowed = self.run_code.unwrap_or(link.is_launched());
        is_allowed
            .then_some(())
            .ok_or_else(|| refused("running code in the person's own browser needs `run_code = true`".into()))
    }

    pub fn terms(&self, daemon: &Daemon, link: &Link) -> Terms {
        let urls = UrlPolicy {
            allowed: self.allowed_urls.clone(),
            blocked: self.blocked_urls.clone(),
            allows_files: self.allow_file_urls,
            own_port: daemon.http.port(),
        };
        Terms {
            actor: Actor::Client,
            needs_grants: !link.is_launched(),
            urls,
            response_bodies: daemon.activity.captures_bodies(),
            run: None,
        }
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
