//! The input of `replay`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runs::{
    lifecycle::RunOptions,
    replay::{FIRST_FAILED, RepeatOptions},
    series::GridOptions,
    verify::Expect,
};

/// Repeat a recording's steps in a new tab, with no model
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Replay {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// Stop after this step, by default the first that failed, and say whether it fails again
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = FIRST_FAILED)]
    pub step: Option<String>,
    /// Replay this many times, and say whether the outcome is stable
    #[arg(long, value_name = "N")]
    pub runs: Option<u32>,
    /// How many of those runs to make at once, up to 16 [default: 1]
    #[arg(long, value_name = "N", requires = "runs")]
    pub jobs: Option<u16>,
    /// A file for a step that attaches one, inside the configured upload folders
    #[arg(long, value_name = "[NAME=]PATH")]
    #[serde(default)]
    pub upload: Vec<String>,
    /// How long to wait for each element [default: twice the recorded pause, from 5000 to 60000]
    #[arg(long, value_name = "MS")]
    pub timeout: Option<u64>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub repeat: RepeatOptions,
    #[serde(flatten)]
    #[command(flatten)]
    pub expect: Expect,
    #[serde(flatten)]
    #[command(flatten)]
    pub run_options: RunOptions,
    // Only the command line has this, and passes it on with its `Shell`.
    #[serde(skip)]
    #[command(flatten)]
    pub grid: GridOptions,
}
