//! `[scripts]` in `config.toml`: whether callers may run Playwright code, and with which Node.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::error::{Error, ErrorCode, Result};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    enabled: bool,
    /// The path of Node. This may be needed because a daemon that the browser started does not have the shell's `PATH`.
    node: Option<PathBuf>,
}

impl Settings {
    pub fn permit(&self) -> Result<()> {
        let message = "scripts run as programs on this machine, so they are off until the person sets `enabled = true` \
                       under [scripts] in config.toml";
        if self.enabled { Ok(()) } else { Err(Error::new(ErrorCode::NotPermitted, message)) }
    }

    pub fn node(&self) -> Result<PathBuf> {
        let name = self.node.as_deref().unwrap_or(Path::new("node"));
        which::which(name).map_err(|_| {
            let message = format!(
                "scripts need Node.js, and the daemon finds no {name:?}; install Node 20 or later from https://nodejs.org, \
                 or give its whole path as `node` under [scripts] in config.toml"
            );
            Error::new(ErrorCode::NotInstalled, message)
        })
    }
}
