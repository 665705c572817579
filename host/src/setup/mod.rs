//! Getting from a binary to a browser that records. These commands run in the caller's process, never in the daemon.

pub mod browser;
pub(crate) mod doctor;
pub mod extension;
pub(crate) mod install;
pub(crate) mod launch;
pub mod launcher;
mod registration;
pub(crate) mod registration_list;

use std::{
    env,
    path::{Path, PathBuf},
    process::ExitCode,
};

pub use registration::Registration;

pub use crate::setup::launch::close_launched_browsers;
use crate::{
    base::{
        error::{Context, ErrorCode, Result},
        home::Home,
    },
    commands::observe::Observe,
    interfaces::demo::Demo,
    runs::eval::Eval,
    setup::{
        browser::System,
        install::{Install, uninstall},
        launch::{Keeper, Launch},
    },
};

#[derive(Debug, clap::Subcommand)]
pub enum SetupCommand {
    /// Try Tabtrace on a sample shop
    #[command(after_help = "Example:\n  tabtrace demo --headless")]
    Demo(Demo),
    /// Give the agent the same task many times, and report how often it passes and where it goes wrong
    #[command(
        after_help = "Example:\n  tabtrace eval \"Open the glass kettle\" --runs 10 --url shop.example --expect-title \"Glass kettle\""
    )]
    Eval(Box<Eval>),
    /// Run your own agent or script in the browser, and record, check and report what it does
    #[command(
        after_help = "Example:\n  tabtrace observe --task \"Buy a kettle\" --expect-text \"Thank you\" -- python agent.py"
    )]
    Observe(Box<Observe>),
    /// Unpack the extension, and register Tabtrace with your browsers
    #[command(after_help = "Example:\n  tabtrace install --browser brave")]
    Install(Install),
    /// Undo `install`, and keep the recordings
    #[command(after_help = "Example:\n  tabtrace uninstall")]
    Uninstall,
    /// Check every link from the browser to the database
    #[command(after_help = "Example:\n  tabtrace doctor")]
    Doctor,
    /// Start a browser that is ready to record, in a profile of its own
    #[command(after_help = "Example:\n  tabtrace launch https://example.com -- --lang=de")]
    Launch(Launch),
    #[command(hide = true)]
    KeepBrowser(Keeper),
}

pub async fn run(command: SetupCommand, home: &Home, json: bool) -> Result<ExitCode> {
    match command {
        SetupCommand::Demo(demo) => demo.run(home, json).await?,
        SetupCommand::Eval(eval) => return eval.run(home, json).await,
        SetupCommand::Observe(observe) => return observe.run(home, json).await,
        SetupCommand::Install(install) => install.run(home, json)?,
        SetupCommand::Uninstall => uninstall(home, json).await?,
        SetupCommand::Doctor => return doctor::run(home, json).await,
        SetupCommand::Launch(launch) => launch.run(home, json).await?,
        SetupCommand::KeepBrowser(keeper) => keeper.run(home).await?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Brings an unpacked extension up to this binary's build, and gives the build that its folder then holds.
pub fn refresh_extension(home: &Home) -> Result<Option<String>> {
    if !extension::folder(home).exists() {
        return Ok(None);
    }
    let before = extension::unpacked_build(home);
    // Comparing every byte would bring all of the embedded extension into the daemon's memory.
    let build = before.clone().filter(|build| build == extension::BUILD).map_or_else(|| extension::unpack(home), Ok)?;
    // The host follows the extension to a newer binary, and follows a binary that was moved.
    if launcher::target(home).is_some_and(|target| before.as_ref() != Some(&build) || !target.exists()) {
        launcher::write(home, &this_binary()?)?;
    }
    Ok(Some(build))
}

/// Lets a browser that is started on `user_data_dir` reach `home` through `binary`.
pub fn register_host(home: &Home, binary: &Path, user_data_dir: &Path) -> Result<()> {
    launcher::write(home, binary)?;
    registration_list::register(home, &Registration::in_user_data_dir(user_data_dir, System::CURRENT))
}

/// Puts the extension and the launcher into the home, unless a newer binary has put its own there.
pub(crate) fn prepare_home(home: &Home) -> Result<()> {
    let build = extension::unpack(home)?;
    let has_newer = extension::is_newer(&build)
        && launcher::path(home).exists()
        && launcher::target(home).is_some_and(|binary| binary.exists());
    if has_newer { Ok(()) } else { launcher::write(home, &this_binary()?) }
}

pub(crate) fn this_binary() -> Result<PathBuf> {
    env::current_exe().context(ErrorCode::Io, "cannot find the path of the tabtrace binary")
}
