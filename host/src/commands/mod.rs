//! All commands. Each file has one command, or a group of related ones.
//!
//! Most commands run in the daemon. Each of those is declared once, as an input type that implements [`Command`], and
//! is listed in [`COMMANDS`] (the *registry*). The command line, REST and MCP are all derived from that declaration.
//! `registry` runs these commands, and `client` calls them from another process. Commands that run in the user's own
//! process are in `local`.
//!
//! # Adding a command
//!
//! 1. Add a file here with the input struct and its [`Command`] implementation. `stats.rs` is a short example. The doc
//!    comments on the struct and its fields are the help text. [`Spec::route`] makes the command a REST route, and
//!    [`Command::TOOL`] makes it an MCP tool.
//! 2. Declare and re-export the module below, and add an entry to [`COMMANDS`]. If the command's name has two words and
//!    the first word is new, add that word to [`GROUPS`].
//! 3. Describe the command in the manual (usually `docs/cli.md`), and regenerate `docs/reference.md` as
//!    `CONTRIBUTING.md` explains. Tests fail until both are done.
//!
//! # Adding a page command
//!
//! A page command, such as `click`, is carried out by the worker. The host only forwards it.
//!
//! 1. Add the input struct in `schema/src/drive/actions/`, any new result type in `drive/outcome.rs`, and a variant
//!    of `Action` in `mod.rs`. If an argument can hold text that the user enters, make `Action::to_note` leave it out.
//! 2. Add a file in `wasm/src/worker/driver/commands/actions/`. The compiler then asks for an arm in
//!    `Action::page_options`, and in `perform` and `kind_of` in the worker's `action_table.rs`.
//! 3. Add a `page_command!` line in `page.rs`, and an entry to [`COMMANDS`].
//! 4. Describe the command in `docs/driving.md`, and regenerate `docs/reference.md`.
//! 5. If runs should be able to use it too, list it in `runs/page_commands.rs`. The agent also needs a tool for it, in
//!    `runs/agent/tools.rs` and `perform.rs`.
//! 6. If replays should repeat it, have it record one of the trace's step types, as `click` does, or map it in
//!    `traces/plan/actions.rs`. A replay leaves out any other command.

mod activity;
mod activity_control;
mod browser;
pub mod client;
mod export;
mod fill;
mod harness;
mod help_section;
mod import;
mod list;
pub(crate) mod local;
mod observe_recording;
mod outcome_text;
mod page;
mod page_video;
mod pages;
mod problems;
mod record;
mod record_save;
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
mod step;
mod steps;
mod table;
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

/// The registry of the commands that run in the daemon. Each section of `--help` lists its commands in this order.
pub const COMMANDS: &[Entry] = &[
    Entry::of::<RecordStart>(),
    Entry::of::<RecordPause>(),
    Entry::of::<RecordResume>(),
    Entry::of::<RecordStop>(),
    Entry::of::<record_save::RecordSave>(),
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
    Entry::of::<SkillReview>(),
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
    Entry::of::<drive::Table>(),
    Entry::of::<drive::Content>(),
    Entry::of::<drive::GetUrl>(),
    Entry::of::<drive::GetTitle>(),
    Entry::of::<drive::Click>(),
    Entry::of::<drive::Type>(),
    Entry::of::<drive::Fill>(),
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
    Entry::of::<problems::Problems>(),
    Entry::of::<step::Step>(),
    Entry::of::<step::StepPicture>(),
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

/// Internal commands that local commands call in the daemon. No interface lists them.
const UNLISTED: &[Entry] = &[Entry::of::<observe_recording::Begin>(), Entry::of::<observe_recording::End>()];

/// The first words of the two-word commands, each with its description for `--help`.
pub const GROUPS: &[(&str, &str)] = &[
    ("record", "Start, pause and stop a recording in a connected browser, and add your own events to it"),
    ("runs", "Start the agent without waiting, and follow, answer, pause or stop a run"),
    ("skill", "Turn a recording into a skill with parameters, and run, approve or install it"),
    ("video", "Capture a video of a connected browser, with or without a recording"),
    ("pages", "List, open, switch and close the pages that callers drive, or capture a video of one"),
    ("screenshots", "List and fetch the images that `screenshot` took"),
    ("script", "Run Playwright code in Node, against the pages that callers drive"),
    ("state", "Save and load cookies and localStorage, in Playwright's format"),
    ("browser", "Start and stop a launched browser, or stop driving your own"),
    ("activity", "Poll the requests, console lines and errors of recorded and driven pages"),
];

/// A command that runs in the daemon. The implementing type is the command's input, and its doc comments are the help
/// text.
pub trait Command: Serialize + DeserializeOwned + JsonSchema + clap::Args + Send + 'static {
    const SPEC: Spec;

    /// The section of `tabtrace --help` that lists the command. Commands with the same first word must have the same
    /// section.
    const SECTION: HelpSection;

    /// The command's name as an MCP tool, or `None` if it is not a tool.
    const TOOL: Option<&'static str> = None;

    /// Input fields to leave out of the tool's schema, because every word of the schema costs tokens on every turn.
    const TOOL_OMITS: &'static [&'static str] = &[];

    /// Set this if the REST response is the bytes that the command streams through [`Call::send`]. Each entry is a
    /// content type and the bytes that such content starts with. The first match is used.
    const MEDIA: &'static [(&'static str, &'static [u8])] = &[];

    /// The command's result, which must serialize as a JSON object.
    type Output: Serialize + DeserializeOwned + JsonSchema + Send + 'static;

    /// Runs the command, in the daemon.
    fn run(self, call: &Call) -> impl Future<Output = Result<Self::Output>> + Send;

    /// Formats the output as text for the user.
    fn render(output: &Self::Output) -> String;

    /// Formats the output for a model. Override this if [`Self::render`] refers to the command line.
    fn render_tool(output: &Self::Output) -> String {
        Self::render(output)
    }

    /// The path and content type of an image that the MCP tool returns along with its text.
    fn image(_output: &Self::Output) -> Option<(PathBuf, String)> {
        None
    }

    /// Whether a run may use this input even in read-only mode.
    fn is_always_permitted_in_run(&self) -> bool {
        false
    }

    /// Fills in the defaults that apply only to the REST route.
    fn adapt_rest(_input: &mut Map<String, Value>) {}

    /// Fills in the defaults that apply only to the MCP tool.
    fn adapt_tool(_input: &mut Map<String, Value>) {}

    /// The command line's part, which runs in the user's own process. By default it calls the daemon and prints the
    /// result.
    fn invoke(self, home: &Home, json: bool) -> impl Future<Output = Result<()>> {
        async move {
            let output = client::call(home, self).await?;
            output::print(json, &output, &Self::render(&output))
        }
    }

    /// Like [`Self::invoke`], but returns an exit code. Override this if the exit code reports a verdict.
    fn invoke_with_exit_code(self, home: &Home, json: bool) -> impl Future<Output = Result<ExitCode>> {
        async move { self.invoke(home, json).await.map(|()| ExitCode::SUCCESS) }
    }
}

/// The parts of a command's declaration that all interfaces share.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// The command's name on the command line, such as `record start`.
    pub name: &'static str,
    /// The HTTP method and path, in which `{name}` stands for the input field of that name. A command without a route
    /// is not available over REST or MCP. A command that takes a local path or destroys stored data must have no route.
    pub route: Option<(&'static str, &'static str)>,
    pub effect: Effect,
    /// The arguments of the example in `--help`, without the command's name.
    pub example: &'static str,
}

/// What a command can do. This decides which policy checks apply to it, and the hints of its MCP tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// Changes what the browser shows, for example by navigating or scrolling, but destroys nothing.
    Browse,
    /// Sends input to a page, and so can do anything that the user could do there.
    Act,
    RunCode,
    /// Starts a run, which may send input. The policy is checked for each of the run's own commands.
    StartRun,
    /// Controls Tabtrace itself.
    Manage,
}
