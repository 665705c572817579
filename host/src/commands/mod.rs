//! The registry. A command is declared once, as its input type, and every interface is derived from that.

mod activity;
mod activity_control;
mod browser;
pub mod client;
mod driving;
mod export;
mod harness;
mod import;
mod list;
pub(crate) mod observe;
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

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use tabtrace_schema::drive;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub use self::{
    activity::*, activity_control::*, browser::*, export::*, import::*, list::*, page_video::*, pages::*, record::*,
    redact::*, registry::*, remove::*, rename::*, replay::*, report::*, run::*, runs::*, schema::*, screenshots::*,
    show::*, shutdown::*, skill_distill::*, skill_run::*, skills::*, state::*, stats::*, status::*, steps::*, tail::*,
    token::*, video::*,
};
pub use self::{driving::awaiting_grant, harness::*, script::*};
use crate::{
    base::{
        error::{Context, ErrorCode, Result},
        home::Home,
        output,
    },
    daemon::{Daemon, Link, ipc::Shell},
    runs::lifecycle::Run,
};

/// In the order of `--help`.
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
    Entry::of::<Steps>(),
    Entry::of::<List>(),
    Entry::of::<Show>(),
    Entry::of::<Tail>(),
    Entry::of::<Stats>(),
    Entry::of::<Report>(),
    Entry::of::<Export>(),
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
const UNLISTED: &[Entry] = &[Entry::of::<observe::recording::Begin>(), Entry::of::<observe::recording::End>()];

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

    /// Its name as an MCP tool, if it is one.
    const TOOL: Option<&'static str> = None;

    /// Input fields that the tool does not list, since a model pays for every word of it on every turn.
    const TOOL_OMITS: &'static [&'static str] = &[];

    /// For a command whose REST reply is the bytes that it streams through [`Call::send`]: content types, each with
    /// the bytes that such content begins with. The first that fits is taken.
    const MEDIA: &'static [(&'static str, &'static [u8])] = &[];

    /// A JSON object.
    type Output: Serialize + DeserializeOwned + JsonSchema;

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

/// The way a request came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interface {
    Cli,
    Rest,
    Mcp,
    /// The person, in one of the extension's pages.
    Extension,
    /// The agent or a replay.
    Run,
}

/// What a running command can reach.
pub struct Call {
    pub daemon: Arc<Daemon>,
    pub interface: Interface,
    /// `TABTRACE_STREAM_URL` in the caller's environment.
    pub stream_url: Option<String>,
    pub shell: Option<Shell>,
    /// The run that gives the command.
    pub run: Option<Arc<Run>>,
    pub sink: mpsc::Sender<Vec<u8>>,
    /// For what the caller should hear before the command has ended.
    pub notices: Option<mpsc::UnboundedSender<String>>,
    /// Fires when whoever started the command stops waiting for it.
    pub cancellation: CancellationToken,
}

impl Call {
    pub fn new(daemon: Arc<Daemon>, interface: Interface, sink: mpsc::Sender<Vec<u8>>) -> Self {
        let cancellation = CancellationToken::new();
        Self { daemon, interface, stream_url: None, shell: None, run: None, sink, notices: None, cancellation }
    }

    /// Whether a caller from outside the daemon has disconnected.
    pub fn has_left(&self) -> bool {
        matches!(self.interface, Interface::Cli | Interface::Rest | Interface::Mcp) && self.sink.is_closed()
    }

    /// Whether the caller may see all that happens in a browser. In the person's own, only their shell may.
    pub fn has_run_of(&self, link: &Link) -> bool {
        self.interface == Interface::Cli || link.is_launched()
    }

    /// Streams bytes to the caller, no faster than it reads them.
    pub async fn send(&self, data: Vec<u8>) -> Result<()> {
        self.sink.send(data).await.context(ErrorCode::Io, "the caller has left")
    }
}
