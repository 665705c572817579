//! The agent's repair of a plan. It is kept in the run's folder until the user saves it into the skill.

use std::{fs, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use similar::TextDiff;

use super::{
    folder::{PLAN_FILE, Skill},
    invalid,
    plan::SkillPlan,
};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        files::write_atomically,
        home::Home,
    },
    store::media::{self, REPAIR_FILE},
};

#[derive(Serialize, Deserialize)]
pub struct Repair {
    pub path: PathBuf,
    /// The hash of the plan that was run.
    hash: String,
    plan: SkillPlan,
    pub diff: String,
}

impl Repair {
    pub fn new(skill: &Skill, plan: SkillPlan) -> Self {
        let (was, is) = (skill.plan.text(), plan.text());
        let diff = TextDiff::from_lines(&was, &is).unified_diff().header(PLAN_FILE, PLAN_FILE).to_string();
        Self { path: skill.path.clone(), hash: skill.hash(), plan, diff }
    }

    pub fn keep(&self, home: &Home, session_id: &str) -> Result<()> {
        write_atomically(
            &media::recording_folder(home, session_id)?.join(REPAIR_FILE),
            json!(self).to_string().as_bytes(),
            0o600,
        )
    }

    pub fn of_run(home: &Home, session_id: &str) -> Result<Self> {
        let none = |_| Error::new(ErrorCode::NotFound, format!("{session_id} is no run of a skill that was repaired"));
        let bytes = fs::read(media::recording_folder(home, session_id)?.join(REPAIR_FILE)).map_err(none)?;
        serde_json::from_slice(&bytes).context(ErrorCode::Io, "cannot read the repair")
    }

    /// Writes the repaired plan into the skill, and returns whether SKILL.md was rewritten too.
    pub fn save(&self) -> Result<bool> {
        let skill = Skill::load(&self.path)?;
        if skill.hash() != self.hash && skill.plan != self.plan {
            return Err(invalid("the skill has been edited since that run; run it again to get a repair that fits"));
        }
        skill.replace_plan(&self.plan)
    }
}
