//! The `list` command, which lists and searches the stored recordings.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::Result,
        text::{duration, table},
    },
    runs::call::Call,
    store::database::{ListedRecording, Listing, Store},
};

const TOOL_LIMIT: u32 = 20;

/// List recordings, newest first
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct List {
    /// Only the newest N
    #[arg(long, value_name = "N")]
    pub limit: Option<u32>,
    /// Skip the newest N
    #[arg(long, value_name = "N")]
    pub offset: Option<u32>,
    /// Words to search for
    ///
    /// Each has to be in the task, the sites, the steps, the id or the outcome.
    #[arg(long, value_name = "TEXT")]
    pub search: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListOutput {
    pub sessions: Vec<ListedRecording>,
    /// With `search`, the number of matches, regardless of `limit` and `offset`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<usize>,
}

impl Command for List {
    const SPEC: Spec =
        Spec { name: "list", route: Some(("GET", "/sessions")), effect: Effect::Read, example: "--limit 10" };
    const SECTION: HelpSection = HelpSection::Inspect;
    const TOOL: Option<&'static str> = Some("list_traces");
    const TOOL_OMITS: &'static [&'static str] = &["offset"];
    type Output = ListOutput;

    async fn run(self, call: &Call) -> Result<ListOutput> {
        while call.daemon.store.with(Store::index_some_earlier_events).await? {}
        let search = self.search.as_deref().unwrap_or_default();
        let (offset, limit) = (self.offset.unwrap_or(0) as usize, self.limit.unwrap_or(u32::MAX) as usize);
        let Listing { recordings, total } = call.daemon.store.with(|store| store.search(search, offset, limit)).await?;
        Ok(ListOutput { sessions: recordings, total: self.search.map(|_| total) })
    }

    fn render(output: &ListOutput) -> String {
        if output.total == Some(0) {
            return "No recording matches.".into();
        }
        if output.sessions.is_empty() {
            return "No recordings. Make one from the toolbar button, or with `tabtrace record start`.".into();
        }
        let header = ["ID", "STARTED", "LENGTH", "EVENTS", "ERRORS", "STATUS", "SITE", "TASK"];
        table(header, output.sessions.iter().map(table_row))
    }

    fn adapt_tool(input: &mut Map<String, Value>) {
        input.entry("limit").or_insert(TOOL_LIMIT.into());
    }
}

fn table_row(recording: &ListedRecording) -> [String; 8] {
    let ListedRecording { summary, site, other_sites, errors, last_step, .. } = recording;
    let started = jiff::Timestamp::from_millisecond(summary.started_at.0).unwrap_or_default();
    let length = summary.ended_at.map(|end| duration((end.0 - summary.started_at.0).max(0) as u64));
    let site = match (site, other_sites) {
        (None, _) => "-".into(),
        (Some(site), 0) => site.clone(),
        (Some(site), others) => format!("{site} +{others}"),
    };
    [
        summary.session_id.clone(),
        started.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string(),
        length.unwrap_or_else(|| "-".into()),
        summary.events.to_string(),
        errors.to_string(),
        summary.status_in_words(),
        site,
        last_step.as_ref().map_or_else(|| summary.task.clone(), |step| format!("({step})")),
    ]
}
