//! The parameter values of one run. All are validated before the browser is used.

use std::collections::HashMap;

use serde_json::json;
use tabtrace_schema::drive::Secret;

use crate::{
    base::{config::policy::Policy, error::Result, text::clipped},
    runs::{
        dates::Day,
        outcome::Values,
        replay::Inputs,
        skill::{
            invalid,
            plan::{Kind, Param, SEPARATOR, SkillAction, SkillPlan},
        },
        template,
    },
};

const MAX_VALUE_CHARS: usize = 20_000;

impl Values {
    /// With `is_signed_in`, the parameters that only the login needs may be left out.
    pub fn gather(
        plan: &SkillPlan,
        given: &[(String, String)],
        secrets: &[Secret],
        is_signed_in: bool,
        policy: &Policy,
    ) -> Result<(Self, Inputs)> {
        let (mut values, mut inputs) = (Self::default(), Inputs { secrets: Vec::new(), files: HashMap::new() });
        for secret in secrets {
            let Param { name, origin, secret: is_secret, .. } = known(plan, &secret.name)?;
            if !is_secret {
                return Err(invalid(format!("{name} is no secret; give it with --param")));
            }
            inputs.secrets.push(Secret {
                name: name.clone(),
                value: secret.value.clone(),
                origin: secret.origin.clone().or(origin.clone()),
            });
        }
        for (name, value) in given {
            let param = known(plan, name)?;
            if param.secret {
                return Err(invalid(format!(
                    "{0} is a secret; put it in a variable, and give --secret {0}=ENV_VAR",
                    param.name
                )));
            } else if values.0.insert(param.name.clone(), value.clone()).is_some() {
                return Err(invalid(format!("the parameter {} is given twice", param.name)));
            }
        }
        for param in &plan.params {
            if let Some(value) = values.0.get(&param.name).or(param.default.as_ref()) {
                let value = checked(plan, param, value, policy, &mut inputs.files)?;
                values.0.insert(param.name.clone(), value);
            }
        }
        let may_lack = |param: &Param| param.kind == Kind::Code || (is_signed_in && plan.is_for_login(param));
        let lacking: Vec<_> =
            plan.params.iter().filter(|param| !values.has(&param.name, &inputs) && !may_lack(param)).collect();
        if lacking.is_empty() {
            return Ok((values, inputs));
        }
        let line = |Param { name, description, secret, .. }: &Param| match secret {
            true => format!("\n  --secret {name}=ENV_VAR  {}", clipped(description, 100)),
            false => format!("\n  --param {name}=VALUE  {}", clipped(description, 100)),
        };
        let is_login = lacking.iter().any(|param| plan.is_for_login(param));
        let or =
            if is_login { "\nIf the browser is signed in, --signed-in does without what the login needs." } else { "" };
        let message = format!("the skill needs:{}{or}", lacking.iter().map(|param| line(param)).collect::<String>());
        Err(invalid(message)
            .with_evidence(json!({ "missing": lacking.iter().map(|param| &param.name).collect::<Vec<_>>() })))
    }

    pub fn has(&self, name: &str, inputs: &Inputs) -> bool {
        self.0.contains_key(name) || inputs.secrets.iter().any(|secret| secret.name == name)
    }

    pub fn fill_action(&self, action: &SkillAction) -> SkillAction {
        let mut filled = action.clone();
        filled.texts_mut().for_each(|text| *text = self.fill(text));
        filled
    }
}

fn known<'a>(plan: &'a SkillPlan, name: &str) -> Result<&'a Param> {
    plan.param(name).ok_or_else(|| {
        let names: Vec<_> = plan.params.iter().map(|param| param.name.as_str()).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        invalid(format!("the skill has no parameter {:?}; it takes {names}", clipped(name, 60)))
    })
}

fn checked(
    plan: &SkillPlan,
    param: &Param,
    value: &str,
    policy: &Policy,
    files: &mut HashMap<String, String>,
) -> Result<String> {
    let name = &param.name;
    let is_only_typed = |action: &SkillAction| {
        let rest = SkillAction { value: None, ..action.clone() };
        !action.params().contains(name)
            || (action.verb == crate::runs::skill::plan::Verb::Fill && !rest.params().contains(name))
    };
    if value.chars().count() > MAX_VALUE_CHARS {
        return Err(invalid(format!("{name} is longer than the limit of {MAX_VALUE_CHARS} characters")));
    } else if value.trim().is_empty() && !plan.steps.iter().flat_map(|step| &step.actions).all(is_only_typed) {
        return Err(invalid(format!("{name} is empty, and has to name what is chosen")));
    } else if template::names(value).iter().any(|other| plan.param(other).is_some_and(|other| other.secret)) {
        return Err(invalid(format!("{name} holds the placeholder of a secret, which would be typed in its place")));
    }
    match param.kind {
        Kind::Date => match Day::readings(value)[..] {
            [day] => Ok(day.to_string()),
            [one, other] => {
                Err(invalid(format!("{name} is {value:?}, which could be {one} or {other}; write it as one of those")))
            }
            _ => Err(invalid(format!("{name} is {:?}, which is no date; write it as 2027-03-31", clipped(value, 60)))),
        },
        Kind::File => {
            for file in value.split(SEPARATOR) {
                files.insert(file.into(), policy.upload_path(file)?);
            }
            Ok(value.into())
        }
        Kind::Text | Kind::Code => Ok(value.into()),
    }
}
