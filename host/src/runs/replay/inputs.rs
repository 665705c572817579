//! What a replay needs that a trace does not hold. All of it is there before the first step, or none is taken.

use std::{collections::HashMap, path::Path};

use serde_json::json;
use tabtrace_schema::drive::Secret;

use super::Route;
use crate::{
    base::{
        config::policy::Policy,
        error::{Error, ErrorCode, Result},
    },
    traces::plan::{Act, Plan, Text},
};

pub struct Inputs {
    /// Each may be typed where it was in the recording, unless it was given an origin.
    pub secrets: Vec<Secret>,
    /// The path for each recorded name.
    pub files: HashMap<String, String>,
}

impl Inputs {
    /// An upload is `NAME=PATH`, or the path of a file that has the recorded name or is the only one needed.
    pub fn gather(
        plan: &Plan,
        route: &Route,
        mut secrets: Vec<Secret>,
        uploads: &[String],
        policy: &Policy,
    ) -> Result<Self> {
        let invalid = |message: String| Error::new(ErrorCode::InvalidInput, message);
        if let Some((step, why)) =
            route.steps.iter().find_map(|step| if let Act::Unknown(why) = step.act { Some((step, why)) } else { None })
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
        let (names, mut files) = (route.uploads(), HashMap::new());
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
        let mut lacking = plan.secrets_of(&route.steps);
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

    /// For a command that takes no placeholder. The worker knows the value, and keeps it out of the trace.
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
