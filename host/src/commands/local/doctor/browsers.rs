//! Checks the installed browsers, and whether each can find the native host.

use std::env;

use super::{Check, CheckStatus, INSTALL};
use crate::{
    base::{error::Result, home::Home},
    setup::{
        Registration,
        browser::{BROWSER_VARIABLE, Machine, browser_version, find_browser},
        install::installed_browsers::find_installed_browsers,
        launcher, registration_list, this_binary,
    },
};

/// This must equal `minimum_chrome_version` in the extension's manifest.
const OLDEST_VERSION: u32 = 140;

/// Checks the browser that `launch` and `demo` would start.
pub async fn program(machine: &Machine) -> Check {
    let program = match find_browser() {
        Ok(program) => program,
        Err(error) if env::var_os(BROWSER_VARIABLE).is_none() && !find_installed_browsers(machine).is_empty() => {
            return Check::warning("browser", error, "Only `launch` and `demo` need to find it.");
        }
        Err(error) => return Check::failed("browser", error, "Tabtrace needs Chrome, Chromium, Edge or Brave."),
    };
    let path = program.display();
    match browser_version(&program).await {
        Some(version) if major(&version).is_some_and(|major| major < OLDEST_VERSION) => Check::failed(
            "browser",
            format!("{path} is {version}"),
            format!("Update it to version {OLDEST_VERSION} or later."),
        ),
        Some(version) => Check::ok("browser", format!("{path}, {version}")),
        None if cfg!(windows) => Check::ok("browser", path),
        None => Check::failed(
            "browser",
            format!("{path} does not run"),
            format!("Install it again, or set {BROWSER_VARIABLE} to another browser."),
        ),
    }
}

fn major(version: &str) -> Option<u32> {
    version.split(' ').find_map(|word| word.split_once('.')?.0.parse().ok())
}

pub fn manifests(home: &Home, machine: &Machine) -> Result<Vec<Check>> {
    let (listed, binary) = (registration_list::registrations(home), this_binary()?);
    let has_one = listed.iter().any(|registration| registration.leads_to(home));
    let (mut checks, mut seen) = (Vec::new(), Vec::new());
    for browser in find_installed_browsers(machine) {
        if let Some(registration) = browser.registration(machine) {
            let mut check = manifest(home, &browser.name(), &registration, INSTALL);
            // If the user installed for other browsers only, this one is just a warning.
            if check.status == CheckStatus::Failed && has_one && !listed.contains(&registration) {
                check.status = CheckStatus::Warning;
            }
            checks.push(check);
            seen.push(registration);
        }
        let sandboxed = |caveat| Check::warning("sandbox", format!("{} runs in a sandbox", browser.name()), caveat);
        checks.extend(browser.caveat(home, &binary).map(sandboxed));
    }
    let remedy = "Run `tabtrace install` again, with the --browser or --user-data-dir that you gave it before.";
    let others = listed.iter().filter(|registration| !seen.contains(registration));
    checks.extend(others.map(|registration| manifest(home, "Other profile", registration, remedy)));
    if checks.iter().all(|check| check.name != "manifest") {
        checks.push(Check::failed("manifest", "the host is registered with no browser", INSTALL));
    }
    Ok(checks)
}

fn manifest(home: &Home, browser: &str, registration: &Registration, remedy: &str) -> Check {
    let failed = |detail| Check::failed("manifest", format!("{browser}: {registration} {detail}"), remedy);
    match registration.program() {
        Some(program) if program == launcher::path(home) => Check::ok("manifest", format!("{browser}: {registration}")),
        Some(program) => failed(format!("leads to {}, not to this home", program.display())),
        None if registration.exists() => failed("is damaged".into()),
        None => failed("is not installed".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_version_is_the_manifests() {
        let manifest: serde_json::Value =
            serde_json::from_str(include_str!("../../../../../extension/manifest.json")).unwrap();
        assert_eq!(manifest["minimum_chrome_version"], OLDEST_VERSION.to_string());
        assert_eq!(major("Chromium 156.0.8078.73 built on Debian GNU/Linux 12.1"), Some(156));
    }
}
