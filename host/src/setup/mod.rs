//! Sets up a browser so that it can record.
//!
//! - `extension` unpacks the embedded extension into the home.
//! - `launcher` writes the script that browsers start as the native host. `registration` tells a browser where that
//!   script is, and `registration_list` remembers which browsers were told.
//! - `install` does all of this for the user's own browsers, and `launch` does it for a browser that Tabtrace starts.
//! - `browser` finds and starts browser executables, and `browser_policies` reads what an administrator forbids them.
//! - `remote` connects a browser on another machine, by its DevTools address or through a Selenium Grid.
//! - `registry` is the Windows registry.

pub mod browser;
pub(crate) mod browser_policies;
pub mod extension;
pub(crate) mod install;
pub(crate) mod launch;
pub mod launcher;
mod registration;
pub(crate) mod registration_list;
mod registry;
pub mod remote;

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

/// Updates the unpacked extension, if there is one, to this binary's build. Returns the build that its folder holds
/// afterwards.
pub fn refresh_extension(home: &Home) -> Result<Option<String>> {
    if !extension::folder(home).exists() {
        return Ok(None);
    }
    let before = extension::unpacked_build(home);
    // Compare only the build ids. Comparing every byte would load the whole embedded extension into the daemon's
    // memory.
    let build = before.clone().filter(|build| build == extension::BUILD).map_or_else(|| extension::unpack(home), Ok)?;
    // Point the launcher at this binary if the extension was just updated, or if the old binary no longer exists.
    if launcher::target(home).is_some_and(|target| before.as_ref() != Some(&build) || !target.exists()) {
        launcher::write(home, &this_binary()?)?;
    }
    Ok(Some(build))
}

/// Registers `binary` and `home` as the native host of any browser that is started with `user_data_dir`.
pub fn register_host(home: &Home, binary: &Path, user_data_dir: &Path) -> Result<()> {
    launcher::write(home, binary)?;
    registration_list::register(home, &Registration::in_user_data_dir(user_data_dir, System::CURRENT))
}

/// Writes the extension and the launcher into the home, unless a newer binary has already written its own.
pub(crate) fn prepare_home(home: &Home) -> Result<()> {
    let build = extension::unpack(home)?;
    let has_newer = extension::is_newer(&build) && launcher::has_binary(&launcher::path(home));
    if has_newer { Ok(()) } else { launcher::write(home, &this_binary()?) }
}

pub(crate) fn this_binary() -> Result<PathBuf> {
    env::current_exe().context(ErrorCode::Io, "cannot find the path of the tabtrace binary")
}
