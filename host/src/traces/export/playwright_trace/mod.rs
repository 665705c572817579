//! The `playwright-trace` format: a zip for Playwright's trace viewer.
//!
//! ```text
//! trace.trace       the `actions`, their `pictures`, and the console
//! trace.network     the requests (see `network`)
//! resources/        the screenshots, and the bodies of responses
//! ```
//!
//! The format has no specification. It is what `packages/isomorphic/trace/` in Playwright reads. A first pass over the
//! trace makes a `survey`, a second writes the actions, and a third the requests.

mod actions;
mod network;
mod pictures;
mod survey;

use serde_json::{Value, json};
use tabtrace_schema::{SessionSummary, Timestamp};
use tokio::task::block_in_place;

use self::{actions::Actions, pictures::Pictures, survey::Survey};
use super::{Exporter, events::EventReader, zip_stream::ZipStream};
use crate::{
    base::error::Result,
    store::{database::RequestIndex, media},
};

/// Not the newest version. A viewer upgrades older traces and refuses newer ones, and this is the first version in which
/// an action has a title of its own.
const FORMAT_VERSION: u32 = 8;
const RESOURCES: &str = "resources";

pub async fn write(session: &SessionSummary, exporter: &Exporter<'_>) -> Result<()> {
    let (id, store) = (session.session_id.as_str(), exporter.store);
    let mut requests = store.with(|_| RequestIndex::new()).await?;
    let survey = Survey::of(store, id, &mut requests).await?;
    let clock = Clock(session.started_at);
    let trace_bytes = store.with(|store| store.totals(Some(id))).await?.trace_bytes;

    let mut zip = ZipStream::new(exporter.sink.clone(), session);
    block_in_place(|| {
        zip.begin("trace.trace", trace_bytes.saturating_mul(2))?;
        write_lines(&mut zip, [context_options(session, &survey, clock)])
    })?;
    let mut actions = Actions::new(&survey, Pictures::new(exporter.home, id, clock, survey.viewport()), clock);
    let mut reader = EventReader::new(store, id);
    while let Some(events) = reader.next_piece().await? {
        block_in_place(|| events.iter().try_for_each(|event| write_lines(&mut zip, actions.lines_of(event))))?;
    }
    block_in_place(|| write_lines(&mut zip, actions.last_lines()))?;

    network::write(&mut zip, exporter, id, &mut requests, clock).await?;
    block_in_place(|| {
        for file in media::frames(exporter.home, id)? {
            let name = format!("{RESOURCES}/{}", pictures::resource_name(&file));
            zip.add_file(&name, &media::frame_path(exporter.home, id, &file)?)?;
        }
        zip.finish()
    })
}

fn write_lines(zip: &mut ZipStream, lines: impl IntoIterator<Item = Value>) -> Result<()> {
    lines.into_iter().try_for_each(|line| zip.write(format!("{line}\n").as_bytes()))
}

fn context_options(session: &SessionSummary, survey: &Survey, clock: Clock) -> Value {
    json!({
        "version": FORMAT_VERSION,
        "type": "context-options",
        "origin": "library",
        "browserName": "chromium",
        "channel": survey.start.browser,
        "platform": survey.start.system,
        "title": if session.task.is_empty() { &session.session_id } else { &session.task },
        "options": { "viewport": survey.viewport() },
        "wallTime": session.started_at.0,
        "monotonicTime": clock.time(session.started_at),
        "sdkLanguage": "javascript",
        "contextId": session.session_id,
    })
}

/// Converts to Playwright's monotonic time, given the recording's start.
#[derive(Clone, Copy)]
struct Clock(Timestamp);

impl Clock {
    /// Counts milliseconds from 1, since the viewer takes 0 for a missing time.
    fn time(self, ts: Timestamp) -> i64 {
        ts.0.saturating_sub(self.0.0).max(0) + 1
    }
}

fn page_id(tab: u32) -> String {
    format!("page@{tab}")
}
