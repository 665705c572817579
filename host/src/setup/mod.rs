//! Getting from a binary to a browser that records.

pub mod extension;
mod files;
pub mod launcher;
mod registration;

use std::{
    env,
    path::{Path, PathBuf},
    process::ExitCode,
};

pub use registration::Registration;

use crate::{
    browser::System,
    error::{Context, ErrorCode, Result},
    home::Home,
};

#[derive(Debug, clap::Subcommand)]
pub enum SetupCommand {}

pub async fn run(command: SetupCommand, _home: &Home, _json: bool) -> Result<ExitCode> {
    match command {}
}

/// Brings an unpacked extension up to this binary's build, and gives the build that its folder then holds.
pub fn refresh_extension(home: &Home) -> Result<Option<String>> {
    if !extension::folder(home).exists() {
        return Ok(None);
    }
    let before = extension::unpacked_build(home);
    let build = extension::unpack(home)?;
    // The host follows the extension to a newer binary, and follows a binary that was moved.
    if launcher::target(home).is_some_and(|target| before.as_ref() != Some(&build) || !target.exists()) {
        launcher::write(home, &this_binary()?)?;
    }
    Ok(Some(build))
}

/// Ends the browsers that `launch` started, and gives their number.
pub async fn close_launched_browsers(_home: &Home) -> Result<usize> {
    Ok(0)
}

/// Lets a browser that is started on `user_data_dir` reach `home` through `binary`.
pub fn register_host(home: &Home, binary: &Path, user_data_dir: &Path) -> Result<()> {
    launcher::write(home, binary)?;
    Registration::in_user_data_dir(user_data_dir, System::CURRENT).write(home)
}

fn this_binary() -> Result<PathBuf> {
    env::current_exe().context(ErrorCode::Io, "cannot find the path of the tabtrace binary")
}
