//! `record save`, which makes a recording of the rolling buffer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::wire::WorkerRequest;

use super::{
    Command, Effect, HelpSection, Spec,
    record::{RecordStopOutput, ended},
};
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
    type Output = RecordStopOutput;

    async fn run(self, call: &Call) -> Result<RecordStopOutput> {
        let link = call.daemon.profile(self.profile.as_deref()).await?;
        if !call.may_see_whole_browser(&link) {
            let message = "only the person can save the last minutes of their own browser, in the popup or with `tabtrace record save`";
            return Err(Error::new(ErrorCode::NotPermitted, message));
        }
        ended(call, &link, link.call(WorkerRequest::RecordSave { task: self.task }).await?).await
    }

    fn render(RecordStopOutput { recording, video_path, video_note, video_error, .. }: &RecordStopOutput) -> String {
        let id = recording.session_id.as_deref().unwrap_or_default();
        let mut lines =
            vec![format!("Saved {id}: {}, {}.", count(recording.events, "event"), duration(recording.elapsed_ms))];
        lines.extend(video_path.iter().map(|path| format!("Video: {path}")));
        lines.extend(video_note.iter().chain(video_error).cloned());
        lines.push(format!("See what went wrong with `tabtrace report {id}`."));
        lines.join("\n")
    }
}
