//! The user's standing approval of a skill. It is stored in the home under the hash of the plan, which includes the
//! origins. So a skill cannot ship with an approval, and an edit of the plan voids it.

use std::path::PathBuf;

use serde_json::json;

use super::folder::Skill;
use crate::{
    base::{
        error::Result,
        files::{remove, write_atomically},
        home::Home,
    },
    runs::lifecycle::now,
};

fn file(home: &Home, skill: &Skill) -> PathBuf {
    home.path().join("approvals").join(format!("{}.json", skill.hash()))
}

pub fn holds(home: &Home, skill: &Skill) -> bool {
    file(home, skill).is_file()
}

pub fn set(home: &Home, skill: &Skill, is_given: bool) -> Result<()> {
    if !is_given {
        return remove(&file(home, skill)).map(drop);
    }
    let note = json!({ "name": skill.plan.name, "origins": skill.plan.origins, "approved_at": now() });
    write_atomically(&file(home, skill), format!("{note:#}\n").as_bytes(), 0o600)
}
