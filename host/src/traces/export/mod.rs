//! The export formats, with one module for each. `script` has the code that `playwright` and `recorder` share,
//! `zip_stream` writes both kinds of zip, and `events` serves `otlp` and `playwright_trace`, and `stacks` serves those and
//! reports.
//!
//! # Adding a format
//!
//! 1. Add a module here with an `async fn write(session_id, exporter)`. It reads events from `exporter.store`, and
//!    passes its output to `exporter.send` in pieces of bounded size. `jsonl` is the smallest example. For a format
//!    that repeats the recorded steps, write only a `fn render(&ReplayPlan) -> String` and pass it to `script::write`.
//! 2. Add a variant to [`Format`], and an arm to [`Format::write`]. The variant's doc comment is its help text. Its
//!    name is the value of `--format`, and also the file extension that selects the format.
//! 3. In `commands/export.rs`, add an arm to `render`, and add the format's content type and first bytes to `MEDIA` for
//!    REST, where the first row that matches is used. Unless the output is JSON Lines or binary, also say in `invoke` how `--json`
//!    wraps it.
//! 4. Describe the format in `docs/export.md`, and regenerate `docs/reference.md` as `CONTRIBUTING.md` explains.

pub mod audit;
mod events;
mod har;
pub mod jsonl;
pub mod otlp;
mod playwright;
mod playwright_trace;
mod recorder;
mod script;
pub mod stacks;
pub mod zip;
mod zip_stream;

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
    /// One JSON event per line, in time order
    #[default]
    Jsonl,
    /// The requests as HAR 1.2, for a browser's developer tools
    Har,
    /// The trace with its screenshots and videos, for `tabtrace import`
    Zip,
    /// An agent run as a folder, with a line and a screenshot for each cycle
    Audit,
    /// The steps as a test for @playwright/test
    Playwright,
    /// The steps as a flow for Chrome's Recorder panel and @puppeteer/replay
    Recorder,
    /// The steps, screenshots, requests and console as a zip for Playwright's trace viewer
    #[serde(rename = "playwright-trace")]
    PlaywrightTrace,
    /// OpenTelemetry spans, as the protobuf body of a request to /v1/traces
    Otlp,
}

/// The source that an export reads from, and the channel that it writes to.
pub struct Exporter<'a> {
    pub home: &'a Home,
    pub store: &'a SharedStore,
    pub sink: &'a mpsc::Sender<Vec<u8>>,
}

impl Exporter<'_> {
    /// Sends bytes to the caller, and waits if the caller is not reading them fast enough.
    async fn send(&self, data: Vec<u8>) -> Result<()> {
        self.sink.send(data).await.context(ErrorCode::Io, "the caller has left")
    }
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok()
    }

    /// Whether the output fits neither a terminal nor JSON.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Zip | Self::PlaywrightTrace | Self::Otlp)
    }

    /// Streams the recording to the caller, in pieces of bounded size.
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
            Self::PlaywrightTrace => playwright_trace::write(session, exporter).await,
            Self::Otlp => otlp::write(session, exporter).await,
        }
    }
}
