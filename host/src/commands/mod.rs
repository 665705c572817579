//! Every command. Those that run in the daemon form the registry: each is declared once, as its input type, and the
//! command line, REST and MCP are derived from that. Those that run in the user's own process are in `local`.

mod activity;
mod activity_control;
mod browser;
pub mod client;
mod driving;
mod export;
mod harness;
mod help_section;
mod import;
mod list;
pub(crate) mod local;
mod observe_recording;
mod page;
mod page_video;
mod pages;
mod record;
mod redact;
mod registry;
mod remove;
mod rename;
mod replay;
mod report;
mod run;
mod runs;
mod schema;
mod screenshots;
mod script;
mod show;
mod shutdown;
mod skill_batch;
mod skill_distill;
mod skill_run;
mod skills;
mod state;
mod stats;
mod status;
mod steps;
mod tail;
pub mod terminal;
mod token;
mod video;

use std::{path::PathBuf, process::ExitCode};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use tabtrace_schema::drive;

pub use self::{
    activity::*, activity_control::*, browser::*, export::*, import::*, list::*, page_video::*, pages::*, record::*,
    redact::*, registry::*, remove::*, rename::*, report::*, run::*, runs::*, schema::*, screenshots::*, show::*,
    shutdown::*, skill_distill::*, skill_run::*, skills::*, state::*, stats::*, status::*, steps::*, tail::*, token::*,
    video::*,
};
pub use self::{harness::*, help_section::HelpSection, script::*};
use crate::{
    base::{error::Result, home::Home, output},
    runs::{call::Call, replay::Replay},
};

/// Each section of `--help` lists its commands in this order.
pub const COMMANDS: &[Entry] = &[
    Entry::of::<RecordStart>(),
    Entry::of::<RecordPause>(),
    Entry::of::<RecordResume>(),
    Entry::of::<RecordStop>(),
    Entry::of::<RecordStatus>(),
    Entry::of::<RecordLabel>(),
    Entry::of::<RecordLlmCall>(),
    Entry::of::<RecordCheck>(),
    Entry::of::<RecordFailure>(),
    Entry::of::<RunTask>(),
    Entry::of::<RunsStart>(),
    Entry::of::<RunsStatus>(),
    Entry::of::<RunsAnswer>(),
    Entry::of::<RunsPause>(),
    Entry::of::<RunsTakeOver>(),
    Entry::of::<RunsResume>(),
    Entry::of::<RunsCancel>(),
    Entry::of::<SkillDistill>(),
    Entry::of::<SkillRun>(),
    Entry::of::<SkillStart>(),
    Entry::of::<SkillList>(),
    Entry::of::<SkillShow>(),
    Entry::of::<SkillApprove>(),
    Entry::of::<SkillRepair>(),
    Entry::of::<SkillInstall>(),
    Entry::of::<VideoStart>(),
    Entry::of::<VideoStop>(),
    Entry::of::<VideoStatus>(),
    Entry::of::<drive::Navigate>(),
    Entry::of::<drive::Back>(),
    Entry::of::<drive::Forward>(),
    Entry::of::<drive::Reload>(),
    Entry::of::<drive::Snapshot>(),
    Entry::of::<drive::Find>(),
    Entry::of::<drive::Describe>(),
    Entry::of::<drive::Text>(),
    Entry::of::<drive::Content>(),
    Entry::of::<drive::GetUrl>(),
    Entry::of::<drive::GetTitle>(),
    Entry::of::<drive::Click>(),
    Entry::of::<drive::Type>(),
    Entry::of::<drive::Select>(),
    Entry::of::<drive::Check>(),
    Entry::of::<drive::Hover>(),
    Entry::of::<drive::Keyboard>(),
    Entry::of::<drive::Scroll>(),
    Entry::of::<drive::Drag>(),
    Entry::of::<drive::Upload>(),
    Entry::of::<drive::Download>(),
    Entry::of::<drive::Wait>(),
    Entry::of::<drive::Dialog>(),
    Entry::of::<drive::Screenshot>(),
    Entry::of::<ListScreenshots>(),
    Entry::of::<GetScreenshot>(),
    Entry::of::<drive::Evaluate>(),
    Entry::of::<ScriptRun>(),
    Entry::of::<ScriptSave>(),
    Entry::of::<ScriptExecute>(),
    Entry::of::<drive::ListPages>(),
    Entry::of::<drive::OpenPage>(),
    Entry::of::<drive::SwitchPage>(),
    Entry::of::<drive::SwitchLatest>(),
    Entry::of::<drive::ClosePage>(),
    Entry::of::<PageConsole>(),
    Entry::of::<ClearPageConsole>(),
    Entry::of::<PageVideoStart>(),
    Entry::of::<PageVideoStop>(),
    Entry::of::<PageVideoStatus>(),
    Entry::of::<StateSave>(),
    Entry::of::<StateLoad>(),
    Entry::of::<BrowserStart>(),
    Entry::of::<BrowserOpen>(),
    Entry::of::<BrowserStop>(),
    Entry::of::<BrowserRestart>(),
    Entry::of::<ActivityPoll>(),
    Entry::of::<ActivityCheck>(),
    Entry::of::<ActivityLog>(),
    Entry::of::<ActivitySummary>(),
    Entry::of::<ActivityStatus>(),
    Entry::of::<ActivityStart>(),
    Entry::of::<ActivityStop>(),
    Entry::of::<ActivityConfig>(),
    Entry::of::<ActivityClear>(),
    Entry::of::<Replay>(),
    Entry::of::<List>(),
    Entry::of::<Show>(),
    Entry::of::<Tail>(),
    Entry::of::<Report>(),
    Entry::of::<Export>(),
    Entry::of::<Steps>(),
    Entry::of::<Stats>(),
    Entry::of::<Import>(),
    Entry::of::<Rename>(),
    Entry::of::<Redact>(),
    Entry::of::<Delete>(),
    Entry::of::<Prune>(),
    Entry::of::<Schema>(),
    Entry::of::<Status>(),
    Entry::of::<Token>(),
    Entry::of::<Shutdown>(),
];

/// The daemon's halves of commands that run in the caller's process. No interface lists them.
const UNLISTED: &[Entry] = &[Entry::of::<observe_recording::Begin>(), Entry::of::<observe_recording::End>()];

/// The first words of commands that have two, each with its description.
pub const GROUPS: &[(&str, &str)] = &[
    ("record", "Start, pause and stop a recording in a connected browser, and add your own events to it"),
    ("runs", "Start the agent without waiting, and follow, answer, pause or stop a run"),
    ("skill", "Turn a recording into a skill with parameters, and run, approve or install it"),
    ("video", "Film a connected browser, with or without a recording"),
    ("pages", "List, open, switch, close and film the pages that callers drive"),
    ("screenshots", "List and fetch the pictures that `screenshot` took"),
    ("script", "Run Playwright code in Node, against the pages that callers drive"),
    ("state", "Save and load cookies and localStorage, in Playwright's format"),
    ("browser", "Start and stop a launched browser, or let go of your own"),
    ("activity", "Poll the requests, console lines and errors of recorded and driven pages"),
];

/// A command's input. Its doc comments are its help.
pub trait Command: Serialize + DeserializeOwned + JsonSchema + clap::Args + Send + 'static {
    const SPEC: Spec;

    /// Where `tabtrace --help` lists it. Commands that share their first word share their section.
    const SECTION: HelpSection;

    /// Its name as an MCP tool, if it is one.
    const TOOL: Option<&'static str> = None;

    /// Input fields that the tool does not list, since a model pays for every word of it on every turn.
    const TOOL_OMITS: &'static [&'static str] = &[];

    /// For a command whose REST reply is the bytes that it streams through [`Call::send`]: content types, each with
    /// the bytes that such content begins with. The first that fits is taken.
    const MEDIA: &'static [(&'static str, &'static [u8])] = &[];

    /// A JSON object.
    type Output: Serialize + DeserializeOwned + JsonSchema + Send + 'static;

    /// Does the work, in the daemon.
    fn run(self, call: &Call) -> impl Future<Output = Result<Self::Output>> + Send;

    /// The output for people.
    fn render(output: &Self::Output) -> String;

    /// The output for a model, where [`Self::render`] speaks of the command line.
    fn render_tool(output: &Self::Output) -> String {
        Self::render(output)
    }

    /// A picture that the MCP tool gives beside its text: the file and its content type.
    fn image(_output: &Self::Output) -> Option<(PathBuf, String)> {
        None
    }

    /// Whether a run may give this input even in read-only mode.
    fn is_always_permitted_in_run(&self) -> bool {
        false
    }

    /// Fills in the defaults that only the REST route has.
    fn adapt_rest(_input: &mut Map<String, Value>) {}

    /// Fills in the defaults that only the MCP tool has.
    fn adapt_tool(_input: &mut Map<String, Value>) {}

    /// What the command line does, in the user's own process.
    fn invoke(self, home: &Home, json: bool) -> impl Future<Output = Result<()>> {
        async move {
            let output = client::call(home, self).await?;
            output::print(json, &output, &Self::render(&output))
        }
    }

    /// As [`Self::invoke`], for a command whose exit code is a verdict.
    fn conclude(self, home: &Home, json: bool) -> impl Future<Output = Result<ExitCode>> {
        async move { self.invoke(home, json).await.map(|()| ExitCode::SUCCESS) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// Its words on the command line.
    pub name: &'static str,
    /// HTTP method and path, where `{name}` is the input's field of that name. A command with none is for the shell
    /// alone, as any must be that names a path on this machine or destroys what is stored.
    pub route: Option<(&'static str, &'static str)>,
    pub effect: Effect,
    /// Arguments that follow the name in `--help`.
    pub example: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// Changes what is shown, and destroys nothing.
    Browse,
    /// Gives a page input, which can do whatever its user could.
    Act,
    RunCode,
    /// Controls Tabtrace itself.
    Manage,
}
