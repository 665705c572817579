//! `show`: prints the events of one recording.

use std::{collections::BTreeMap, ops::ControlFlow};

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
    store::{database::SharedStore, media},
    traces::{plan::ReplayPlan, redact::is_step},
};

const DEFAULT_LIMIT: u64 = 1000;
const TOOL_LIMIT: u64 = 200;
/// A page of events ends at this size whatever the `limit`, which bounds the daemon's memory.
const PAGE_BYTES: usize = 8 << 20;

/// Show a recording in plain words
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Show {
    /// A session id, or `last`
    ///
    /// A unique prefix of an id will do.
    pub id: String,
    /// At most N events [default: 1000]
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
    /// Skip the first N events
    #[arg(long, value_name = "N")]
    pub offset: Option<u64>,
    /// Also print requests, responses, console lines and page errors
    #[arg(long)]
    #[serde(skip)]
    pub all: bool,
    /// Leave out network and console events
    #[arg(skip)]
    #[serde(default)]
    pub brief: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ShowOutput {
    pub session: SessionSummary,
    pub events: Vec<Event>,
    /// The step number of each of these events that has one, by the event's id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub step_numbers: BTreeMap<String, usize>,
    /// The `offset` of the next page, if there is one.
    pub next_offset: Option<u64>,
    /// How many events of this page `brief` left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hidden: Option<u64>,
    /// The folder with the recording's screenshots and videos, if it has any.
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
    const TOOL_OMITS: &'static [&'static str] = &["limit", "brief"];
    type Output = ShowOutput;

    async fn run(self, call: &Call) -> Result<ShowOutput> {
        let (offset, limit) = (self.offset.unwrap_or(0), self.limit.unwrap_or(DEFAULT_LIMIT));
        let page = call.daemon.store.with(|store| {
            let session = store.resolve(&self.id)?;
            let (mut events, mut bytes, mut hidden, mut next_offset) = (Vec::new(), 0, 0, None);
            store.scan_skipping(&session, offset, |kind, line| {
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
            Ok(ShowOutput { session, events, step_numbers: BTreeMap::new(), next_offset, hidden, folder, video_paths })
        });
        let mut page: ShowOutput = page.await?;
        page.step_numbers = step_numbers(&call.daemon.store, &page.session.session_id, &page.events).await?;
        Ok(page)
    }

    fn render(output: &ShowOutput) -> String {
        page_text(output, "")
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
        output::print(json, &page, &page_text(&page, flags))
    }
}

async fn step_numbers(store: &SharedStore, session_id: &str, events: &[Event]) -> Result<BTreeMap<String, usize>> {
    let Some(last) = events.iter().rfind(|event| !event.is_traffic()) else { return Ok(BTreeMap::new()) };
    let plan = ReplayPlan::load_until(store, session_id, last.ts).await?;
    Ok(events.iter().filter_map(|event| Some((event.id.clone(), plan.numbers.of(&event.id)?))).collect())
}

/// `flags` are repeated in the command that is suggested for the next page.
fn page_text(page: &ShowOutput, flags: &str) -> String {
    let ShowOutput { session, events, step_numbers, next_offset, hidden, folder, video_paths } = page;
    let mut lines = vec![session_table(std::slice::from_ref(session))];
    lines.extend(folder.iter().map(|folder| format!("Files: {folder}")));
    lines.extend(video_paths.iter().map(|path| format!("Video: {path}")));
    lines.push(String::new());
    lines.extend(events.iter().map(|event| {
        let id = if is_step(event) { format!("  [{}]", one_line(&event.id)) } else { String::new() };
        let number = step_numbers.get(&event.id).map(|number| format!("  (step {number})")).unwrap_or_default();
        event_line(event) + &number + &id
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tabtrace_schema::Timestamp;

    use super::*;
    use crate::{
        runs::{eval::PathReader, replay::SelectedSteps},
        traces::{import::import, report::Report},
    };

    /// A trace in which counting events, counting inputs and counting replayed steps all give different numbers.
    fn events() -> Vec<Event> {
        let target =
            |name: &str| json!({ "role": "button", "name": name, "selector": format!("#{name}"), "tag": "input" });
        let typed = |name, value: &str| json!({ "target": target(name), "value": value, "redacted": false, "source": "keyboard" });
        let note =
            |name: &str, outcome: &str| json!({ "name": name, "arguments": {}, "duration_ms": 1, "outcome": outcome });
        let click = |name, outcome| json!({ "target": target(name), "text": "", "button": "left", "count": 1, "command": note("click", outcome) });
        let lines = [
            ("begin", "session_start", "human", json!({ "task": "Save", "browser": "Chromium" })),
            ("open", "nav", "human", json!({ "from": null, "to": "https://a.test/", "trigger": "start" })),
            ("half", "type", "human", typed("Name", "Ad")),
            ("whole", "type", "human", typed("Name", "Ada")),
            ("by-page", "type", "page", typed("Slug", "ada")),
            ("code", "command", "client", json!({ "command": note("evaluate", "ok") })),
            ("wait", "command", "client", json!({ "command": note("wait", "ok") })),
            ("covered", "click", "client", click("Offers", "target_covered")),
            ("save", "click", "client", click("Save", "ok")),
            ("submit", "submit", "client", json!({ "target": target("Form"), "text": "Save" })),
            ("address", "nav", "human", json!({ "from": null, "to": "https://a.test/list", "trigger": "typed" })),
            ("last", "click", "client", click("Done", "ok")),
            ("end", "session_end", "human", json!({ "status": "completed", "reason": "user_stop" })),
        ];
        let event = |((id, kind, actor, data), seq): (_, i64)| {
            let line = json!({ "v": 1, "session_id": "s", "id": id, "seq": seq, "ts": Timestamp(seq * 10_000), "type": kind,
                "actor": actor, "tab": 1, "data": data });
            serde_json::from_value(line).unwrap()
        };
        lines.into_iter().zip(1..).map(event).collect()
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn a_step_has_the_same_number_everywhere() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        let (store, file, events) = (SharedStore::new(&home), folder.path().join("trace.jsonl"), events());
        std::fs::write(&file, events.iter().map(|event| format!("{}\n", json!(event))).collect::<String>()).unwrap();
        import(&home, &store, &file).await.unwrap();
        let steps = [("open", 1), ("half", 2), ("wait", 3), ("covered", 4), ("save", 5), ("address", 6), ("last", 7)];
        let continuations = [("whole", 2), ("submit", 5)];
        let expected: BTreeMap<_, _> =
            steps.iter().chain(&continuations).map(|(id, number)| (id.to_string(), *number)).collect();

        // `steps`, and `replay --step`.
        let plan = ReplayPlan::load(&store, "s").await.unwrap();
        assert_eq!(plan.steps.iter().map(|step| (step.event.as_str(), step.number)).collect::<Vec<_>>(), steps);
        for (id, number) in steps {
            let selection = SelectedSteps::of(&plan, Some(&number.to_string())).unwrap();
            assert_eq!(selection.steps.last().unwrap().event, id);
        }

        // `show`, wherever its pages end.
        for size in [1, 3, events.len()] {
            let mut shown = BTreeMap::new();
            for page in events.chunks(size) {
                shown.extend(step_numbers(&store, "s", page).await.unwrap());
            }
            assert_eq!(shown, expected, "pages of {size}");
        }

        // The report, and its links.
        let session = store.with(|store| store.resolve("s")).await.unwrap();
        let entries = Report::read(&home, &store, &session).await.unwrap().trace.entries;
        let reported: BTreeMap<_, _> =
            entries.iter().filter_map(|entry| Some((entry.event.id.clone(), entry.number?))).collect();
        assert_eq!(reported, expected);
        let linked = entries
            .iter()
            .filter_map(|entry| Some((entry.event.id.as_str(), entry.anchor.strip_prefix("step-")?.parse().ok()?)));
        assert_eq!(linked.collect::<Vec<(&str, usize)>>(), steps);

        // An evaluation, which lists the commands other than `wait`.
        let mut path = PathReader::default();
        events.iter().for_each(|event| path.add(event));
        assert_eq!(path.finish().1, [None, Some(4), Some(5), Some(7)]);
    }
}
