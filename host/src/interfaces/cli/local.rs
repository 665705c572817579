//! The table of the commands that run in the user's own process. They are not in the registry of daemon commands.

use std::{convert::identity, process::ExitCode};

use clap::{ArgMatches, Args, Command, FromArgMatches};
use clap_complete::Shell;
use futures_util::future::LocalBoxFuture;
use serde_json::json;

use super::interface;
use crate::{
    base::{
        error::{Context, ErrorCode, Result},
        home::Home,
        output,
    },
    commands::{
        HelpSection,
        local::{
            connect::Connect, doctor, eval::Eval, grid_session, launch::Launch, observe::Observe, uninstall::uninstall,
        },
    },
    daemon,
    interfaces::{daemon_handlers::DaemonHandlers, demo::Demo, mcp},
    runs::{
        model::login::{LogIn, log_out},
        series::KEEPER_COMMAND,
    },
    setup::{install::Install, launch::BrowserOwnerProcess},
};

pub struct LocalCommand {
    pub name: &'static str,
    /// `None` hides a command that only Tabtrace itself runs.
    pub section: Option<HelpSection>,
    pub about: &'static str,
    /// For each example in `--help`, the arguments that follow the name.
    pub examples: &'static [&'static str],
    pub takes_profile: bool,
    pub add_arguments: fn(Command) -> Command,
    /// Runs the command. The parameters are its arguments, and whether `--json` was given.
    pub run: fn(&ArgMatches, bool) -> LocalBoxFuture<'_, Result<ExitCode>>,
}

pub const LOCAL_COMMANDS: &[LocalCommand] = &[
    LocalCommand {
        name: "demo",
        section: Some(HelpSection::Setup),
        about: "Try Tabtrace on a sample shop",
        examples: &["--headless"],
        takes_profile: false,
        add_arguments: Demo::augment_args,
        run: |arguments, json| {
            Box::pin(async move { parse::<Demo>(arguments)?.run(&Home::from_env()?, json).await.map(success) })
        },
    },
    LocalCommand {
        name: "install",
        section: Some(HelpSection::Setup),
        about: "Unpack the extension, and register Tabtrace with your browsers",
        examples: &["--browser brave"],
        takes_profile: false,
        add_arguments: Install::augment_args,
        run: |arguments, json| {
            Box::pin(async move { parse::<Install>(arguments)?.run(&Home::from_env()?, json).map(success) })
        },
    },
    LocalCommand {
        name: "launch",
        section: Some(HelpSection::Setup),
        about: "Start a browser that is ready to record, in a profile of its own",
        examples: &["https://example.com -- --lang=de"],
        takes_profile: false,
        add_arguments: Launch::augment_args,
        run: |arguments, json| {
            Box::pin(async move { parse::<Launch>(arguments)?.run(&Home::from_env()?, json).await.map(success) })
        },
    },
    LocalCommand {
        name: "connect",
        section: Some(HelpSection::Setup),
        about: "Use a browser on another machine as a profile, through its DevTools address",
        examples: &["http://localhost:9222 --extension-path /opt/tabtrace", "env:BROWSER_URL --dedicated"],
        takes_profile: false,
        add_arguments: Connect::augment_args,
        run: |arguments, json| {
            Box::pin(async move { parse::<Connect>(arguments)?.run(&Home::from_env()?, json).await.map(success) })
        },
    },
    LocalCommand {
        name: "doctor",
        section: Some(HelpSection::Setup),
        about: "Check every link from the browser to the database",
        examples: &[""],
        takes_profile: false,
        add_arguments: identity,
        run: |_, json| Box::pin(async move { doctor::run(&Home::from_env()?, json).await }),
    },
    LocalCommand {
        name: "uninstall",
        section: Some(HelpSection::Setup),
        about: "Undo `install`, and keep the recordings",
        examples: &[""],
        takes_profile: false,
        add_arguments: identity,
        run: |_, json| Box::pin(async move { uninstall(&Home::from_env()?, json).await.map(success) }),
    },
    LocalCommand {
        name: "eval",
        section: Some(HelpSection::Run),
        about: "Give the agent the same task many times, and report how often it passes and where it goes wrong",
        examples: &["\"Open the glass kettle\" --runs 10 --url shop.example --expect-title \"Glass kettle\""],
        takes_profile: true,
        add_arguments: Eval::augment_args,
        run: |arguments, json| Box::pin(async move { parse::<Eval>(arguments)?.run(&Home::from_env()?, json).await }),
    },
    LocalCommand {
        name: "observe",
        section: Some(HelpSection::Run),
        about: "Run your own agent or script in the browser, and record, check and report what it does",
        examples: &["--task \"Buy a kettle\" --expect-text \"Thank you\" -- python agent.py"],
        takes_profile: true,
        add_arguments: Observe::augment_args,
        run: |arguments, json| {
            Box::pin(async move { parse::<Observe>(arguments)?.run(&Home::from_env()?, json).await })
        },
    },
    LocalCommand {
        name: "login",
        section: Some(HelpSection::Run),
        about: "Keep a model's key, for runs from the side panel, REST and MCP",
        examples: &["", "--provider openai --base-url http://localhost:8080/v1 --model local"],
        takes_profile: false,
        add_arguments: LogIn::augment_args,
        run: |arguments, json| {
            Box::pin(async move { parse::<LogIn>(arguments)?.run(&Home::from_env()?, json).map(success) })
        },
    },
    LocalCommand {
        name: "logout",
        section: Some(HelpSection::Run),
        about: "Remove the key that `login` kept",
        examples: &[""],
        takes_profile: false,
        add_arguments: identity,
        run: |_, json| Box::pin(async move { log_out(&Home::from_env()?, json).map(success) }),
    },
    LocalCommand {
        name: "mcp",
        section: Some(HelpSection::Connect),
        about: "Serve the commands as MCP tools, over standard input and output",
        examples: &[],
        takes_profile: true,
        add_arguments: Mcp::augment_args,
        run: |arguments, _| Box::pin(async move { parse::<Mcp>(arguments)?.run().await.map(success) }),
    },
    LocalCommand {
        name: "completions",
        section: Some(HelpSection::Connect),
        about: "Print the script that completes these commands in a shell",
        examples: &[],
        takes_profile: false,
        add_arguments: Completions::augment_args,
        run: |arguments, json| Box::pin(async move { parse::<Completions>(arguments)?.run(json).map(success) }),
    },
    LocalCommand {
        name: "keep-browser",
        section: None,
        about: "Own a launched browser; `launch` starts this by itself",
        examples: &[],
        takes_profile: false,
        add_arguments: BrowserOwnerProcess::augment_args,
        run: |arguments, _| {
            Box::pin(async move { parse::<BrowserOwnerProcess>(arguments)?.run(&Home::from_env()?).await.map(success) })
        },
    },
    LocalCommand {
        name: KEEPER_COMMAND,
        section: None,
        about: "Own a session on a Selenium Grid; `--grid` starts this by itself",
        examples: &[],
        takes_profile: false,
        add_arguments: identity,
        run: |_, _| Box::pin(async move { grid_session::keep(&Home::from_env()?).await.map(success) }),
    },
    LocalCommand {
        name: "daemon",
        section: None,
        about: "Run the daemon; other commands start it by themselves",
        examples: &[],
        takes_profile: false,
        add_arguments: identity,
        run: |_, _| Box::pin(async move { daemon::run(Home::from_env()?, DaemonHandlers::new()).await.map(success) }),
    },
];

fn parse<T: FromArgMatches>(arguments: &ArgMatches) -> Result<T> {
    T::from_arg_matches(arguments).context(ErrorCode::InvalidInput, "the arguments cannot be read")
}

fn success((): ()) -> ExitCode {
    ExitCode::SUCCESS
}

#[derive(Args)]
#[command(after_help = "Example:\n  claude mcp add --scope user tabtrace -- tabtrace mcp")]
struct Mcp {
    #[arg(from_global)]
    profile: Option<String>,
}

impl Mcp {
    async fn run(self) -> Result<()> {
        mcp::serve(Home::from_env()?, self.profile).await
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  source <(tabtrace completions bash)")]
struct Completions {
    shell: Shell,
}

impl Completions {
    fn run(self, json: bool) -> Result<()> {
        let script = completions(self.shell);
        if json { output::print(json, &json!({ "script": script }), "") } else { output::stream(script.as_bytes()) }
    }
}

fn completions(shell: Shell) -> String {
    // Leave out the hidden commands, which the generator would otherwise offer.
    let all = interface();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut root = Command::new("tabtrace").args(all.get_arguments()).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, "tabtrace", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
