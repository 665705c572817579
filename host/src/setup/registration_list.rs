//! Persists the list of locations where this home's host is registered, so that `uninstall` and `doctor` can find them.

use std::{fs, path::PathBuf};

use serde_json::json;

use super::{Registration, launcher};
use crate::base::{
    error::Result,
    files::{lock, write_atomically},
    home::Home,
};

fn path(home: &Home) -> PathBuf {
    launcher::folder(home).join("registrations.json")
}

/// Returns the listed registrations, except those whose profile has since been deleted.
pub fn registrations(home: &Home) -> Vec<Registration> {
    let listed = fs::read(path(home)).ok().and_then(|bytes| serde_json::from_slice::<Vec<Registration>>(&bytes).ok());
    let is_there = |registration: &Registration| match registration {
        Registration::File(manifest) => manifest.ancestors().nth(2).is_some_and(|profile| profile.exists()),
        Registration::Registry(_) => true,
    };
    listed.into_iter().flatten().filter(is_there).collect()
}

pub fn register(home: &Home, registration: &Registration) -> Result<()> {
    let _lock = lock(&launcher::folder(home).join("registrations.lock"))?;
    registration.write(home)?;
    let mut all = registrations(home);
    if !all.contains(registration) {
        all.push(registration.clone());
    }
    write_atomically(&path(home), format!("{:#}\n", json!(all)).as_bytes(), 0o600)
}
