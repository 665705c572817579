//! Reads, writes and copies a skill's folder.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{
    instructions, invalid,
    plan::{FORMAT, SkillPlan},
    validate,
};
use crate::{
    base::{
        durable,
        error::{Context, ErrorCode, Result},
        files::write_atomically,
        home::create_private_dir,
    },
    store::media,
};

pub const PLAN_FILE: &str = "plan.json";
pub const MANUAL_FILE: &str = "SKILL.md";
pub const RECORDING_FILE: &str = "recording.jsonl";
const MAX_PLAN_BYTES: u64 = 2 << 20;
const MAX_PICTURE_BYTES: u64 = 3 << 20;
const MAX_FAULTS_SHOWN: usize = 10;

pub struct Skill {
    pub path: PathBuf,
    pub plan: SkillPlan,
}

impl Skill {
    pub fn is_at(path: &Path) -> bool {
        path.join(PLAN_FILE).is_file()
    }

    pub fn load(path: &Path) -> Result<Self> {
        let file = path.join(PLAN_FILE);
        let what = file.display().to_string();
        let bytes = read_at_most(&file, MAX_PLAN_BYTES)?;
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        if is_garbled {
            return Err(invalid(format!("{what} is not UTF-8; save it as UTF-8")));
        }
        let value: Value =
            serde_json::from_str(&text).context(ErrorCode::InvalidInput, format!("{what} is not JSON"))?;
        if !(1..=FORMAT).any(|known| value["format"] == known) {
            let message = format!("{what} has the format {}, and this Tabtrace reads 1 to {FORMAT}", value["format"]);
            return Err(invalid(message));
        }
        let plan = serde_path_to_error::deserialize(value).context(ErrorCode::InvalidInput, &what)?;
        let mut faults = validate::faults(&plan);
        faults.truncate(MAX_FAULTS_SHOWN);
        if !faults.is_empty() {
            return Err(invalid(format!("{what} cannot be run:\n  {}", faults.join("\n  "))));
        }
        Ok(Self { path: path.into(), plan })
    }

    /// Writes the folder atomically. `files` are those other than the plan and SKILL.md.
    pub fn create(path: &Path, plan: SkillPlan, files: &[(String, Vec<u8>)]) -> Result<Self> {
        put_in_place(path, |draft| {
            write_atomically(&draft.join(PLAN_FILE), plan.text().as_bytes(), 0o600)?;
            write_atomically(&draft.join(MANUAL_FILE), instructions::render(&plan).as_bytes(), 0o600)?;
            files.iter().try_for_each(|(name, bytes)| write_atomically(&draft.join(name), bytes, 0o600))
        })?;
        Ok(Self { path: path.into(), plan })
    }

    /// Replaces the plan, and returns whether SKILL.md was rewritten too. A SKILL.md that someone has edited is left
    /// alone.
    pub fn replace_plan(&self, plan: &SkillPlan) -> Result<bool> {
        write_atomically(&self.path.join(PLAN_FILE), plan.text().as_bytes(), 0o600)?;
        let file = self.path.join(MANUAL_FILE);
        let is_ours =
            fs::read_to_string(&file).is_ok_and(|text| text.lines().eq(instructions::render(&self.plan).lines()));
        is_ours
            .then(|| write_atomically(&file, instructions::render(plan).as_bytes(), 0o600))
            .transpose()
            .map(|_| is_ours)
    }

    /// A hash of the plan's content, which does not depend on the file's whitespace or line endings.
    pub fn hash(&self) -> String {
        format!("{:x}", Sha256::digest(self.plan.text()))
    }

    /// Reads one of the skill's screenshots. Symbolic links are refused, since a skill from elsewhere could use one to
    /// send any file to the model.
    pub fn picture(&self, name: &str) -> Option<Vec<u8>> {
        let file = self.path.canonicalize().ok()?.join(name);
        let is_own = file.canonicalize().ok()? == file;
        read_at_most(&file, MAX_PICTURE_BYTES).ok().filter(|bytes| is_own && bytes.starts_with(b"\xff\xd8\xff"))
    }

    pub fn copy_to(&self, path: &Path) -> Result<()> {
        fn copy(from: &Path, to: &Path, depth: usize) -> Result<()> {
            create_private_dir(to)?;
            for name in media::names_in(from)?.iter().filter(|name| !name.starts_with('.')) {
                let (from, to) = (from.join(name), to.join(name));
                match from.is_dir() {
                    _ if from.is_symlink() => {}
                    true if depth > 0 => copy(&from, &to, depth - 1)?,
                    _ => drop(fs::copy(&from, to).context(ErrorCode::Io, format!("cannot copy {}", from.display()))?),
                }
            }
            Ok(())
        }
        put_in_place(path, |draft| copy(&self.path, draft, 3))
    }
}

/// Lets `write` fill a temporary folder, which then replaces whatever is at `path`.
fn put_in_place(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let (parent, what) = (path.parent().unwrap_or(path), format!("cannot write {}", path.display()));
    create_private_dir(parent)?;
    let scratch = tempfile::Builder::new().prefix(".skill-").tempdir_in(parent).context(ErrorCode::Io, &what)?;
    let (draft, old) = (scratch.path().join("new"), scratch.path().join("old"));
    write(&draft)?;
    durable::sync_tree(&draft).context(ErrorCode::Io, &what)?;
    let had_one = fs::rename(path, &old).is_ok();
    let restore = |_: &_| drop(had_one.then(|| fs::rename(&old, path)));
    fs::rename(draft, path).inspect_err(restore).and_then(|()| durable::sync_entry(path)).context(ErrorCode::Io, &what)
}

pub(super) fn read_at_most(file: &Path, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|file| file.take(most + 1).read_to_end(&mut bytes));
    if read.context(ErrorCode::InvalidInput, format!("cannot read {}", file.display()))? as u64 > most {
        return Err(invalid(format!("{} is longer than the limit of {} MiB", file.display(), most >> 20)));
    }
    Ok(bytes)
}
