//! One recording, step by step.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tabtrace_schema::{Event, SessionSummary};

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::Result,
        home::Home,
        output,
        text::{count, event_line, one_line, session_table},
    },
    commands::client,
    runs::call::Call,
    store::media,
    traces::redact::is_step,
};

const DEFAULT_LIMIT: u64 = 1000;
const TOOL_LIMIT: u64 = 200;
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
    /// Also print requests, responses, console lines and page errors
    #[arg(long)]
    #[serde(skip)]
    pub all: bool,
    /// Leave out the events of the network and the console
    #[arg(skip)]
    #[serde(default)]
    pub brief: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ShowOutput {
    pub session: SessionSummary,
    pub events: Vec<Event>,
    /// The `offset` of the next page, if there is one.
    pub next_offset: Option<u64>,
    /// How many events of this page `brief` left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hidden: Option<u64>,
    /// Where its screenshots and videos are, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub video_paths: Vec<String>,
}

impl Command for Show {
    const SPEC: Spec =
        Spec { name: "show", route: Some(("GET", "/sessions/{id}")), effect: Effect::Read, example: "last" };
    const SECTION: HelpSection = HelpSection::Inspect;
    const TOOL: Option<&'static str> = Some("read_trace");
    const TOOL_OMITS: &'static [&'static str] = &["limit"];
    type Output = ShowOutput;

    async fn run(self, call: &Call) -> Result<ShowOutput> {
        let (offset, limit) = (self.offset.unwrap_or(0), self.limit.unwrap_or(DEFAULT_LIMIT));
        let page = call.daemon.store.with(|store| {
            let session = store.resolve(&self.id)?;
            let (mut events, mut bytes, mut hidden, mut next_offset) = (Vec::new(), 0, 0, None);
            store.browse(&session, offset, |kind, line| {
                if events.len() as u64 >= limit || bytes >= PAGE_BYTES {
                    next_offset = Some(offset + events.len() as u64 + hidden);
                    return Ok(ControlFlow::Break(()));
                }
                if self.brief && Event::is_type_of_traffic(kind) {
                    hidden += 1;
                } else {
                    bytes += line.len();
                    events.push(serde_json::from_str(line)?);
                }
                Ok(ControlFlow::Continue(()))
            })?;
            let (home, id) = (&call.daemon.home, &session.session_id);
            let folder = Some(media::recording_folder(home, id)?).filter(|folder| folder.is_dir());
            let videos = media::videos(home, Some(id))?.into_iter().filter(|video| video.is_finished());
            let video_paths = videos.filter_map(|video| Some(video.file()?.display().to_string())).collect();
            let folder = folder.map(|folder| folder.display().to_string());
            let hidden = (hidden > 0).then_some(hidden);
            Ok(ShowOutput { session, events, next_offset, hidden, folder, video_paths })
        });
        page.await
    }

    fn render(output: &ShowOutput) -> String {
        tell(output, "")
    }

    fn render_tool(ShowOutput { session, events, next_offset, hidden, video_paths, .. }: &ShowOutput) -> String {
        let mut lines = vec![session_table(std::slice::from_ref(session))];
        lines.extend(video_paths.iter().map(|path| format!("Video: {path}")));
        lines.extend(events.iter().map(event_line));
        lines
            .extend(hidden.map(|hidden| format!("Left out {hidden} of the network and the console: set brief false.")));
        lines.extend(next_offset.map(|next| format!("There is more, from offset {next}.")));
        lines.join("\n")
    }

    fn adapt_tool(input: &mut Map<String, Value>) {
        input.entry("brief").or_insert(true.into());
        input.entry("limit").or_insert(TOOL_LIMIT.into());
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let flags = if self.all { " --all" } else { "" };
        let page = client::call(home, Self { brief: !json && !self.all, ..self }).await?;
        output::print(json, &page, &tell(&page, flags))
    }
}

/// `flags` are those that the next page has to be asked for with.
fn tell(ShowOutput { session, events, next_offset, hidden, folder, video_paths }: &ShowOutput, flags: &str) -> String {
    let mut lines = vec![session_table(std::slice::from_ref(session))];
    lines.extend(folder.iter().map(|folder| format!("Files: {folder}")));
    lines.extend(video_paths.iter().map(|path| format!("Video: {path}")));
    lines.push(String::new());
    lines.extend(events.iter().map(|event| {
        let id = if is_step(event) { format!("  [{}]", one_line(&event.id)) } else { String::new() };
        event_line(event) + &id
    }));
    if let Some(hidden) = hidden {
        lines.push(format!("Left out {} of the network and the console: add --all.", count(*hidden, "event")));
    }
    lines.extend(next_offset.map(|next| {
        let more = session.events.saturating_sub(next);
        format!("… and {more} more: `tabtrace show {} --offset {next}{flags}`", session.session_id)
    }));
    lines.join("\n")
}
