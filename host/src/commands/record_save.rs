//! `record save`, which makes a recording of the rolling buffer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::wire::{RecordStatus, WorkerRequest};

use super::{Command, Effect, HelpSection, Spec, record::wait_until_stored};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        text::{count, duration},
    },
    runs::call::Call,
};

/// Save the last minutes of the sites switched on in the popup
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RecordSave {
    /// What happened, in your own words
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    #[serde(default)]
    pub task: String,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl Command for RecordSave {
    const SPEC: Spec = Spec {
        name: "record save",
        route: Some(("POST", "/record/save")),
        effect: Effect::Manage,
        example: "--task \"The cart came up empty\"",
    };
    const SECTION: HelpSection = HelpSection::Record;
    type Output = RecordStatus;

    async fn run(self, call: &Call) -> Result<RecordStatus> {
        let link = call.daemon.profile(self.profile.as_deref()).await?;
        if !call.may_see_whole_browser(&link) {
            let message = "only the person can save the last minutes of their own browser, in the popup or with `tabtrace record save`";
            return Err(Error::new(ErrorCode::NotPermitted, message));
        }
        let mut saved: RecordStatus = link.call(WorkerRequest::RecordSave { task: self.task }).await?;
        if let Some(id) = &saved.session_id {
            saved.events = wait_until_stored(call, &link, id).await?;
        }
        Ok(saved)
    }

    fn render(saved: &RecordStatus) -> String {
        let id = saved.session_id.as_deref().unwrap_or_default();
        let size = format!("{}, {}", count(saved.events, "event"), duration(saved.elapsed_ms));
        format!("Saved {id}: {size}.\nSee what went wrong with `tabtrace report {id}`.")
    }
}
