//! Totals over the store.

use std::{cmp::Reverse, collections::BTreeMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Command, Effect, Spec};
use crate::{
    cli::text::{count, duration, size, table},
    error::Result,
    store::Totals,
};

/// Count recordings, and their events by type
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Stats {
    /// A session id, a unique prefix of one, or `last` [default: all recordings]
    pub id: Option<String>,
}

impl Command for Stats {
    const SPEC: Spec = Spec { name: "stats", route: ("GET", "/stats"), effect: Effect::Read, example: "last" };
    type Output = Totals;

    async fn run(self, call: &Call) -> Result<Totals> {
        let totals = call.daemon.store.with(|store| {
            let session = self.id.map(|id| store.resolve(&id)).transpose()?;
            store.totals(session.as_ref().map(|session| session.session_id.as_str()))
        });
        totals.await
    }

    fn render(totals: &Totals) -> String {
        let (sessions, events) = (count(totals.sessions, "recording"), count(totals.events, "event"));
        let headline = format!("{sessions}, {events}, {}, {}", duration(totals.duration_ms), size(totals.trace_bytes));
        if totals.sessions == 0 {
            return headline;
        }
        let statuses = ranking(["STATUS", "RECORDINGS"], &totals.by_status);
        format!("{headline}\n\n{statuses}\n\n{}", ranking(["TYPE", "EVENTS"], &totals.by_type))
    }
}

fn ranking(header: [&str; 2], counts: &BTreeMap<String, u64>) -> String {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(**count));
    table(header, counts.into_iter().map(|(name, count)| [name.clone(), count.to_string()]))
}
