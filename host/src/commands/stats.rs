//! The `stats` command, which prints totals for one recording or for all.

use std::{cmp::Reverse, collections::BTreeMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::Result,
        text::{count, duration, size, table},
    },
    runs::call::Call,
    store::{database::Totals, media::Storage},
};

/// Count recordings and their events, and show how much storage they use
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Stats {
    /// A session id, a unique prefix of one, or `last` [default: all recordings]
    pub id: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StatsOutput {
    #[serde(flatten)]
    pub totals: Totals,
    pub storage: Storage,
}

impl Command for Stats {
    const SPEC: Spec = Spec { name: "stats", route: Some(("GET", "/stats")), effect: Effect::Read, example: "last" };
    const SECTION: HelpSection = HelpSection::Inspect;
    type Output = StatsOutput;

    async fn run(self, call: &Call) -> Result<StatsOutput> {
        let totals = call.daemon.store.with(|store| {
            let session = self.id.map(|id| store.resolve(&id)).transpose()?;
            store.totals(session.as_ref().map(|session| session.session_id.as_str()))
        });
        Ok(StatsOutput { totals: totals.await?, storage: block_in_place(|| call.daemon.budget.measure()) })
    }

    fn render(StatsOutput { totals, storage }: &StatsOutput) -> String {
        let (sessions, events) = (count(totals.sessions, "recording"), count(totals.events, "event"));
        let headline = format!("{sessions}, {events}, {}, {}", duration(totals.duration_ms), size(totals.trace_bytes));
        let headline = format!("{headline}\nStorage: {storage}");
        if totals.sessions == 0 {
            return headline;
        }
        let mut parts = vec![headline, ranking(["STATUS", "RECORDINGS"], &totals.by_status)];
        parts.extend((!totals.by_reason.is_empty()).then(|| ranking(["REASON", "RECORDINGS"], &totals.by_reason)));
        parts.push(ranking(["TYPE", "EVENTS"], &totals.by_type));
        parts.join("\n\n")
    }
}

fn ranking(header: [&str; 2], counts: &BTreeMap<String, u64>) -> String {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(**count));
    table(header, counts.into_iter().map(|(name, count)| [name.clone(), count.to_string()]))
}
