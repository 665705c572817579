//! The formats in which a recording leaves the store, one file each.

pub mod jsonl;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{commands::Call, error::Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// One JSON event a line, in the order things happened
    #[default]
    Jsonl,
}

impl Format {
    /// Streams the recording to the caller, a bounded piece at a time.
    pub async fn write(self, session_id: &str, call: &Call) -> Result<()> {
        match self {
            Self::Jsonl => jsonl::write(session_id, call).await,
        }
    }
}
