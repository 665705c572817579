//! The report on a recording: whether the task was done, why not, and what each step changed.
//!
//! `entries` groups the events. `effect`, `changes`, `problems` and `cause` judge them. `html`, `markdown` and `details`
//! only present the result.

mod bodies;
mod body_budget;
mod body_text;
mod cause;
mod changes;
mod curl;
pub mod details;
mod effect;
mod entries;
mod html;
pub mod markdown;
mod media;
pub mod page;
mod problems;
mod reasons;
#[cfg(test)]
mod tests;
mod traffic;
mod units;

use std::{ops::ControlFlow, path::Path};

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::SessionSummary;
use tokio::task::block_in_place;

pub use self::{cause::Cause, entries::ParsedTrace};
use self::{entries::Reader, media::Media};
use crate::{
    base::{error::Result, home::Home},
    store::database::SharedStore,
};

/// How much of a trace is read before the database lock is released, so that a running recording can write.
const READ_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ReportFormat")]
pub enum Format {
    /// One file with the screenshots and the video, which works offline
    #[default]
    Html,
    /// A ticket, for a developer or a model
    Markdown,
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "md" | "markdown" => Some(Self::Markdown),
            _ => None,
        }
    }
}

pub struct Report {
    pub trace: ParsedTrace,
    pub cause: Cause,
    /// A relative link to the report of the evaluation that the recording is an attempt of.
    pub evaluation: Option<&'static str>,
    media: Media,
}

impl ParsedTrace {
    pub async fn read(store: &SharedStore, session: &SessionSummary) -> Result<Self> {
        let (id, mut reader, mut from) = (&session.session_id, Reader::default(), None);
        loop {
            let (mut lines, mut bytes, start) = (Vec::new(), 0, from.take());
            let scanned = store.with(|store| {
                store.try_scan(id, start, |place, line| {
                    if bytes >= READ_BYTES {
                        from = Some(place);
                        return Ok(ControlFlow::Break(()));
                    }
                    bytes += line.len();
                    lines.push(serde_json::from_str(line)?);
                    Ok(ControlFlow::Continue(()))
                })
            });
            scanned.await?;
            block_in_place(|| lines.into_iter().for_each(|event| reader.add(event)));
            if from.is_none() {
                break;
            }
        }

        Ok(block_in_place(|| reader.finish(session.clone())))
    }
}

impl Report {
    pub async fn read(home: &Home, store: &SharedStore, session: &SessionSummary) -> Result<Self> {
        let trace = ParsedTrace::read(store, session).await?;
        block_in_place(|| {
            let cause = Cause::of(&trace);
            Ok(Self { media: Media::choose(home, &trace, cause.opening(&trace))?, trace, cause, evaluation: None })
        })
    }

    /// The report in pieces, so that at most one screenshot or video is in memory at a time.
    pub fn pieces(&self, format: Format) -> Box<dyn Iterator<Item = String> + Send + '_> {
        match format {
            Format::Html => Box::new(html::pieces(self)),
            Format::Markdown => Box::new([markdown::render(&self.trace, &self.cause)].into_iter()),
        }
    }

    /// Describes what was left out of the HTML file because of its size limits.
    pub fn left_out(&self) -> Vec<String> {
        [self.media.left_out.as_slice(), &self.trace.traffic.left_out()].concat()
    }
}
