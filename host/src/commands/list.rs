//! The stored recordings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tabtrace_schema::SessionSummary;

use super::{Call, Command, Effect, Spec};
use crate::{cli::text::session_table, error::Result};

const TOOL_LIMIT: u32 = 20;

/// List recordings, newest first
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct List {
    /// Only the newest N
    #[arg(long, value_name = "N")]
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListOutput {
    pub sessions: Vec<SessionSummary>,
}

impl Command for List {
    const SPEC: Spec =
        Spec { name: "list", route: Some(("GET", "/sessions")), effect: Effect::Read, example: "--limit 10" };
    const TOOL: Option<&'static str> = Some("list_traces");
    type Output = ListOutput;

    async fn run(self, call: &Call) -> Result<ListOutput> {
        Ok(ListOutput { sessions: call.daemon.store.with(|store| store.list(self.limit)).await? })
    }

    fn render(output: &ListOutput) -> String {
        if output.sessions.is_empty() {
            return "No recordings. Make one from the toolbar button, or with `tabtrace record start`.".into();
        }
        session_table(&output.sessions)
    }

    fn adapt_tool(input: &mut Map<String, Value>) {
        input.entry("limit").or_insert(TOOL_LIMIT.into());
    }
}
