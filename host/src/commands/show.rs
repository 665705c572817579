//! One recording, step by step.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{Event, SessionSummary};

use super::{Call, Command, Effect, Spec};
use crate::{
    cli::text::{event_line, session_table},
    error::Result,
};

const DEFAULT_LIMIT: u64 = 1000;
/// A page ends here whatever its limit, which bounds the daemon's memory.
const PAGE_BYTES: usize = 8 << 20;

/// Tell a recording in plain words
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Show {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// At most N events [default: 1000]
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
    /// Leave out the first N events
    #[arg(long, value_name = "N")]
    pub offset: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ShowOutput {
    pub session: SessionSummary,
    pub events: Vec<Event>,
    /// The `offset` of the next page, if there is one.
    pub next_offset: Option<u64>,
}

impl Command for Show {
    const SPEC: Spec = Spec { name: "show", route: ("GET", "/sessions/{id}"), effect: Effect::Read, example: "last" };
    type Output = ShowOutput;

    async fn run(self, call: &Call) -> Result<ShowOutput> {
        let (offset, limit) = (self.offset.unwrap_or(0), self.limit.unwrap_or(DEFAULT_LIMIT));
        let page = call.daemon.store.with(|store| {
            let session = store.resolve(&self.id)?;
            let (mut events, mut bytes, mut next_offset) = (Vec::new(), 0, None);
            store.scan(&session.session_id, None, offset, |_, line| {
                if events.len() as u64 >= limit || bytes >= PAGE_BYTES {
                    next_offset = Some(offset + events.len() as u64);
                    return ControlFlow::Break(());
                }
                bytes += line.len();
                events.push(serde_json::from_str(line));
                ControlFlow::Continue(())
            })?;
            Ok(ShowOutput { session, events: events.into_iter().collect::<serde_json::Result<_>>()?, next_offset })
        });
        page.await
    }

    fn render(ShowOutput { session, events, next_offset }: &ShowOutput) -> String {
        let mut lines = vec![session_table(std::slice::from_ref(session)), String::new()];
        lines.extend(events.iter().map(event_line));
        lines.extend(next_offset.map(|next| {
            let more = session.events.saturating_sub(next);
            format!("… and {more} more: `tabtrace show {} --offset {next}`", session.session_id)
        }));
        lines.join("\n")
    }
}
