//! Getting from a binary to a browser that records: finding browsers, unpacking the extension, registering the native
//! host, and launching a browser.

pub mod browser;
pub mod extension;
pub(crate) mod install;
pub(crate) mod launch;
pub mod launcher;
mod registration;
pub(crate) mod registration_list;

use std::{
    env,
    path::{Path, PathBuf},
};

use crate::{
    base::{
        error::{Context, ErrorCode, Result},
        home::Home,
    },
    setup::browser::System,
};
pub use registration::Registration;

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
