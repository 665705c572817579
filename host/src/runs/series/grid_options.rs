//! The options with which a series runs on a Selenium Grid.

use std::path::{self, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    base::error::{Context, Error, ErrorCode, Result},
    setup::remote::{Address, grid::Capabilities},
};

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Selenium Grid")]
pub struct GridOptions {
    /// Give each job a session on this Selenium Grid 4. env:NAME takes the address from a variable
    #[arg(long, value_name = "URL")]
    grid: Option<String>,
    /// Load this login into each session, from `state save` or Playwright
    #[arg(long, value_name = "FILE", requires = "grid")]
    state: Option<PathBuf>,
    /// Where the sessions' downloads are brought [default: tabtrace-downloads]
    #[arg(long, value_name = "DIR", requires = "grid")]
    downloads: Option<PathBuf>,
    /// WebDriver capabilities to ask for, as a JSON object
    #[arg(long, value_name = "JSON", requires = "grid")]
    capabilities: Option<String>,
}

/// All that the process which owns a session needs to know. The paths are absolute.
#[derive(Serialize, Deserialize)]
pub struct Grid {
    pub address: Address,
    pub capabilities: Capabilities,
    pub state: Option<PathBuf>,
    pub downloads: PathBuf,
    /// Set if the process is only to close this session, for which an earlier one could not reach the Grid.
    pub unclosed_session: Option<String>,
}

impl GridOptions {
    pub fn is_given(&self) -> bool {
        self.grid.is_some()
    }

    /// Returns `None` without `--grid`. `flags` are for each session's browser.
    pub fn resolve(&self, profile: Option<&str>, flags: &[String]) -> Result<Option<Grid>> {
        let Some(argument) = &self.grid else { return Ok(None) };
        if profile.is_some() {
            return Err(Error::new(ErrorCode::InvalidInput, "--grid makes profiles of its own; leave out --profile"));
        }
        let downloads = self.downloads.clone().unwrap_or("tabtrace-downloads".into());
        Ok(Some(Grid {
            address: Address::from_argument(argument, &["http", "https"])?,
            capabilities: Capabilities::new(self.capabilities.as_deref(), flags)?,
            state: self.state.as_ref().map(path::absolute).transpose().context(ErrorCode::InvalidInput, "--state")?,
            downloads: path::absolute(downloads).context(ErrorCode::InvalidInput, "--downloads")?,
            unclosed_session: None,
        }))
    }
}

/// The address and the capabilities may hold a key.
impl std::fmt::Debug for GridOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("GridOptions").finish_non_exhaustive()
    }
}
