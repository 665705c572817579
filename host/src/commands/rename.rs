//! The `rename` command, which changes a recording's task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::SessionSummary;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        text::one_line,
    },
    runs::call::Call,
};

const MAX_CHARS: usize = 2000;

/// Change a recording's task, in the list and in its trace
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Rename {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// The new task, which is stored without redaction
    #[arg(value_name = "TEXT")]
    pub task: String,
}

impl Command for Rename {
    const SPEC: Spec = Spec { name: "rename", route: None, effect: Effect::Manage, example: "last \"Order a kettle\"" };
    const SECTION: HelpSection = HelpSection::Manage;
    type Output = SessionSummary;

    async fn run(self, call: &Call) -> Result<SessionSummary> {
        let task = self.task.trim();
        if !(1..=MAX_CHARS).contains(&task.chars().count()) {
            return Err(Error::new(ErrorCode::InvalidInput, format!("give a name of 1 to {MAX_CHARS} characters")));
        }
        let renamed = call.daemon.store.with(|store| {
            let session = store.resolve(&self.id)?;
            store.rename(&session.session_id, task)?;
            Ok(SessionSummary { task: task.into(), ..session })
        });
        renamed.await
    }

    fn render(session: &SessionSummary) -> String {
        format!("Renamed {} to “{}”.", session.session_id, one_line(&session.task))
    }
}
