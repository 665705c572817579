//! The stored recordings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::SessionSummary;

use super::{Call, Command, Effect, Spec};
use crate::{cli::text::session_table, error::Result};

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
}
