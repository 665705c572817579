//! Remembers what a failed run of a skill had already written, so that the next run can warn of it.

use std::{fs, path::PathBuf};

use sha2::{Digest, Sha256};

use super::folder::Skill;
use crate::base::{
    error::Result,
    files::{remove, write_atomically},
    home::Home,
};

fn file(home: &Home, skill: &Skill) -> PathBuf {
    home.path().join("unfinished").join(format!("{:x}.txt", Sha256::digest(skill.path.as_os_str().as_encoded_bytes())))
}

/// The warning for a run of the skill, if its last run failed after it had written something.
pub fn warning(home: &Home, skill: &Skill) -> Option<String> {
    fs::read_to_string(file(home, skill)).ok()
}

/// Keeps only the numbers of the steps, since their words hold the run's values.
pub fn remember(home: &Home, skill: &Skill, run: &str, steps: &[usize]) -> Result<()> {
    let numbers = steps.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let noun = if steps.len() == 1 { "step" } else { "steps" };
    let warning = format!(
        "The last run of this skill ({run}) did not pass, and had already written in {noun} {numbers}. This run may do that twice."
    );
    write_atomically(&file(home, skill), warning.as_bytes(), 0o600)
}

pub fn forget(home: &Home, skill: &Skill) -> Result<()> {
    remove(&file(home, skill)).map(drop)
}
