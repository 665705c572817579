//! Finds a browser's executable.

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Family, Machine};
use crate::base::error::{Error, ErrorCode, Result};

pub const BROWSER_VARIABLE: &str = "TABTRACE_BROWSER";

/// Returns the executable that `TABTRACE_BROWSER` names, or else that of the first browser found.
pub fn find_browser() -> Result<PathBuf> {
    let not_found = |message: String| Error::new(ErrorCode::BrowserNotFound, message);
    if let Some(named) = env::var_os(BROWSER_VARIABLE).filter(|value| !value.is_empty()) {
        return which::which(&named).map_err(|_| {
            not_found(format!(
                "{BROWSER_VARIABLE} is {}, which is not a program. Set it to a browser's path, or unset it.",
                named.display()
            ))
        });
    }
    let machine = Machine::current()?;
    Family::ALL.into_iter().find_map(|family| find_family(family, &machine)).ok_or_else(|| {
        not_found(format!(
            "found no Chrome, Chromium, Edge or Brave. Install one (not as a Snap or Flatpak, whose sandbox keeps \
             Tabtrace out), or set {BROWSER_VARIABLE} to its path."
        ))
    })
}

/// Returns this browser's executable, unless it is missing or is a Snap.
pub fn find_family(family: Family, machine: &Machine) -> Option<PathBuf> {
    let on_path = family.commands().iter().filter_map(|command| which::which(command).ok());
    on_path.chain(family.programs(machine)).find(|program| program.is_file() && !is_snap(program))
}

/// Returns the output of `--version`, such as `Chromium 156.0.1`. Returns `None` on Windows, where that flag opens a
/// window.
pub async fn browser_version(program: &Path) -> Option<String> {
    if cfg!(windows) {
        return None;
    }
    let output = tokio::process::Command::new(program).arg("--version").kill_on_drop(true).output();
    let output = tokio::time::timeout(Duration::from_secs(20), output).await.ok()?.ok()?;
    let version = String::from_utf8_lossy(&output.stdout).lines().next_back()?.trim().to_owned();
    output.status.success().then_some(version)
}

/// Ubuntu's `chromium-browser` is a short script that starts the Snap.
fn is_snap(program: &Path) -> bool {
    const LONGEST_SCRIPT: u64 = 16 * 1024;
    program.starts_with("/snap")
        || program.metadata().is_ok_and(|file| file.len() < LONGEST_SCRIPT)
            && std::fs::read_to_string(program).is_ok_and(|script| script.contains("exec /snap/bin/"))
}
