//! The input of each page command. Its doc comments are its help, on the command line, in OpenAPI and over MCP.

mod input;
mod pages;
mod reading;
mod table;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{input::*, pages::*, reading::*, table::*};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
pub struct PageOptions {
    /// The page's name
    ///
    /// The current page by default.
    #[arg(long, value_name = "NAME")]
    pub page: Option<String>,
    /// In milliseconds
    ///
    /// By default 5000 for a target, and 30000 for all else.
    #[arg(long, value_name = "MS")]
    pub timeout: Option<u64>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}
