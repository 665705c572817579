//! The secrets and files that a replay needs and a trace does not contain. All are checked before the first step.

use std::{collections::HashMap, path::Path};

use serde_json::json;
use tabtrace_schema::drive::Secret;

use super::SelectedSteps;
use crate::{
    base::{
        config::policy::Policy,
        error::{Error, ErrorCode, Result},
    },
    traces::plan::{ReplayAction, ReplayPlan, Text},
};

pub struct Inputs {
    /// Each secret may be typed only at its recorded origin, unless the user gave it another.
    pub secrets: Vec<Secret>,
    /// The local path for each recorded file name.
    pub files: HashMap<String, String>,
}

impl Inputs {
    /// Each of `uploads` is `NAME=PATH`, or just a path if the file has the recorded name or only one file is needed.
    pub fn gather(
        plan: &ReplayPlan,
        selection: &SelectedSteps,
        mut secrets: Vec<Secret>,
        uploads: &[String],
        policy: &Policy,
    ) -> Result<Self> {
        let invalid = |message: String| Error::new(ErrorCode::InvalidInput, message);
        if let Some((step, why)) = selection
            .steps
            .iter()
            .find_map(|step| if let ReplayAction::Unknown(why) = step.act { Some((step, why)) } else { None })
        {
            return Err(invalid(format!(
                "step {} cannot be done again: {why}. `--step {}` stops before it",
                step.number,
                step.number - 1
            )));
        }
        for given in &mut secrets {
            let unknown = || {
                invalid(format!("the recording has no secret {}; `tabtrace steps` lists those that it has", given.name))
            };
            let needed = plan.secrets.iter().find(|needed| needed.name == given.name).ok_or_else(unknown)?;
            given.origin = given.origin.take().or(needed.origin.clone());
        }
        let (names, mut files) = (selection.uploads(), HashMap::new());
        for upload in uploads {
            let named = names.iter().find_map(|name| Some((*name, upload.strip_prefix(name)?.strip_prefix('=')?)));
            let fits =
                |name: &&&str| names.len() == 1 || Path::new(upload).file_name().is_some_and(|own| own == **name);
            let unknown = || {
                invalid(format!(
                    "no step attaches a file like {upload:?}; write --upload NAME=PATH with a name that `tabtrace steps` lists"
                ))
            };
            let (name, path) = named.or_else(|| Some((*names.iter().find(fits)?, upload))).ok_or_else(unknown)?;
            files.insert(name.to_owned(), policy.upload_path(path)?);
        }
        let mut lacking = plan.secrets_of(&selection.steps);
        lacking.retain(|needed| secrets.iter().all(|given| given.name != needed.name));
        let lacking_files: Vec<_> = names.into_iter().filter(|name| !files.contains_key(*name)).collect();
        if lacking.is_empty() && lacking_files.is_empty() {
            return Ok(Self { secrets, files });
        }
        let flags =
            lacking.iter().map(|secret| format!("\n  --secret {}=ENV_VAR  for {}", secret.name, secret.purpose));
        let flags: String = flags
            .chain(lacking_files.iter().map(|name| format!("\n  --upload {:?}", format!("{name}=PATH"))))
            .collect();
        let evidence = json!({ "secrets": lacking.iter().map(|secret| &secret.name).collect::<Vec<_>>(), "uploads": lacking_files });
        Err(invalid(format!("a recording keeps no secret and no file, so the replay needs:{flags}"))
            .with_evidence(evidence))
    }

    /// The text with a secret's real value, for a command that takes no placeholder. The worker keeps it out of the
    /// trace.
    pub(super) fn value_of(&self, text: &Text) -> String {
        match text {
            Text::Plain(text) => text.clone(),
            Text::Secret(name) => {
                self.secrets.iter().filter(|secret| secret.name == *name).map(|secret| &*secret.value).collect()
            }
        }
    }

    pub(super) fn paths_of(&self, names: &[String]) -> Vec<&String> {
        names.iter().filter_map(|name| self.files.get(name)).collect()
    }
}
