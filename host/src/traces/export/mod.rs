//! The formats in which a recording leaves the store, one module each.

pub mod audit;
mod har;
pub mod jsonl;
mod playwright;
mod recorder;
mod script;
pub mod zip;

use std::path::Path;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::SessionSummary;
use tokio::sync::mpsc;

use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        home::Home,
    },
    store::database::SharedStore,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// One JSON event a line, in the order things happened
    #[default]
    Jsonl,
    /// The requests as HAR 1.2, for a browser's developer tools
    Har,
    /// The trace with its screenshots and videos, for `tabtrace import`
    Zip,
    /// A run of the agent as a folder, with a line and a picture for each cycle
    Audit,
    /// The steps as a test for @playwright/test
    Playwright,
    /// The steps as a flow for Chrome's Recorder panel and @puppeteer/replay
    Recorder,
}

/// Where an export reads from, and where its bytes go.
pub struct Exporter<'a> {
    pub home: &'a Home,
    pub store: &'a SharedStore,
    pub sink: &'a mpsc::Sender<Vec<u8>>,
}

impl Exporter<'_> {
    /// Sends bytes to the caller, no faster than it reads them.
    async fn send(&self, data: Vec<u8>) -> Result<()> {
        self.sink.send(data).await.context(ErrorCode::Io, "the caller has left")
    }
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok()
    }

    /// Streams the recording to the caller, a bounded piece at a time.
    pub async fn write(self, session: &SessionSummary, exporter: &Exporter<'_>) -> Result<()> {
        match self {
            Self::Jsonl => jsonl::write(&session.session_id, exporter).await,
            Self::Har => har::write(&session.session_id, exporter).await,
            Self::Zip => zip::write(session, exporter).await,
            Self::Audit => Err(Error::new(
                ErrorCode::InvalidInput,
                "an audit is a folder; write it with `tabtrace export --format audit -o DIR`",
            )),
            Self::Playwright => script::write(&session.session_id, exporter, playwright::render).await,
            Self::Recorder => script::write(&session.session_id, exporter, recorder::render).await,
        }
    }
}
