//! The parameter values of one run. All are validated before the browser is used.

use std::collections::HashMap;

use serde_json::json;
use tabtrace_schema::drive::Secret;
use tabtrace_wasm::matching::read_alike;

use crate::{
    base::{config::policy::Policy, error::Result, text::clipped},
    runs::{
        dates::Day,
        outcome::Values,
        replay::Inputs,
        skill::{
            control_flow::ROW,
            invalid, list_value,
            plan::{Kind, Param, SEPARATOR, SkillAction, SkillPlan},
        },
        template::{self, is_same},
    },
};

const MAX_VALUE_CHARS: usize = 20_000;
const MAX_LISTED_ROWS: usize = 10_000;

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
            let value = values.0.remove(&param.name).or(param.default.clone());
            let Some(value) = value.filter(|value| !(param.optional && value.trim().is_empty())) else { continue };
            let check = if param.list { checked_list } else { checked };
            values.0.insert(param.name.clone(), check(plan, param, &value, policy, &mut inputs.files)?);
        }
        let may_lack = |param: &Param| !param.is_required() || (is_signed_in && plan.is_for_login(param));
        let lacking: Vec<_> =
            plan.params.iter().filter(|param| !values.has(&param.name, &inputs) && !may_lack(param)).collect();
        if lacking.is_empty() {
            return values.of_listed_rows(plan).map(|_| (values, inputs));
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

    /// What each row that the loop's list names adds to the run's values. A row that is named twice is done once.
    pub fn of_listed_rows(&self, plan: &SkillPlan) -> Result<Vec<Self>> {
        let Some(list_name) = plan.row_loop.as_ref().and_then(|row_loop| row_loop.rows.as_ref()) else {
            return Ok(Vec::new());
        };
        let list_of = |name: &String| self.0.get(name).map(|text| list_value::split(text)).unwrap_or_default();
        let names = list_of(list_name);
        let mut rows: Vec<_> = names.iter().map(|name| Self([(ROW.into(), (*name).into())].into())).collect();
        for param in plan.params.iter().filter(|param| param.list) {
            let list = list_of(&param.name);
            let is_for_all = self.0.get(&param.name).is_some_and(|text| list_value::is_single(text));
            if list.len() > names.len() || (!is_for_all && list.len() < names.len() && !param.optional) {
                let (name, has, wanted) = (&param.name, list.len(), names.len());
                return Err(invalid(format!(
                    "{name} has {has} values and {list_name} has {wanted}; give one for each row, or one for all"
                )));
            }
            for (at, row) in rows.iter_mut().enumerate() {
                let value = list.get(if is_for_all { 0 } else { at }).filter(|it| !(param.optional && it.is_empty()));
                row.0.extend(value.map(|value| (param.name.clone(), (*value).to_owned())));
            }
        }
        let (mut distinct, mut by_words): (Vec<Self>, HashMap<_, Vec<usize>>) = Default::default();
        for row in rows.into_iter().filter(|row| !row.row_name().is_empty()) {
            let alike = by_words.entry(template::words(row.row_name())).or_default();
            match alike
                .iter()
                .map(|at| &distinct[*at])
                .find(|earlier| may_be_one_row(earlier.row_name(), row.row_name()))
            {
                Some(earlier) if earlier.0 == row.0 => continue,
                Some(earlier) => {
                    let [one, other] = [earlier, &row].map(|row| clipped(row.row_name(), 60));
                    return Err(invalid(format!(
                        "{list_name} has {one:?} and {other:?}, which may be one row, and a row is never done twice; leave one out"
                    )));
                }
                None => alike.push(distinct.len()),
            }
            distinct.push(row);
        }
        if distinct.is_empty() { Err(invalid(format!("{list_name} names no row"))) } else { Ok(distinct) }
    }

    pub fn row_name(&self) -> &str {
        self.0.get(ROW).map_or("", String::as_str)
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

/// Whether the search for one of the names could end at the row of the other.
pub(super) fn may_be_one_row(one: &str, other: &str) -> bool {
    one == other || (is_same(one, other) && read_alike(one, other))
}

fn checked_list(
    plan: &SkillPlan,
    param: &Param,
    text: &str,
    policy: &Policy,
    files: &mut HashMap<String, String>,
) -> Result<String> {
    let list = list_value::split(text);
    if list.len() > MAX_LISTED_ROWS {
        let name = &param.name;
        return Err(invalid(format!("{name} has {} values, and the limit is {MAX_LISTED_ROWS}", list.len())));
    }
    let names_rows = plan.row_loop.as_ref().is_some_and(|row_loop| row_loop.rows.as_ref() == Some(&param.name));
    let check = |value: &str| match value.is_empty() && (param.optional || names_rows) {
        true => Ok("\n".to_owned()),
        false => checked(plan, param, value, policy, files).map(|value| value + "\n"),
    };
    let blank_places = if list_value::is_single(text) { "" } else { "\n" };
    Ok(list.into_iter().map(check).collect::<Result<String>>()? + blank_places)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(given: &[(&str, &str)]) -> std::result::Result<String, String> {
        let params = json!([{ "name": "rows", "list": true }, { "name": "fee", "list": true, "optional": true }]);
        let row = json!({ "do": "click", "target": { "role": "link", "name": "{{row}}", "selector": "" } });
        let plan = json!({ "params": params, "loop": { "rows": "rows" }, "steps": [{ "repeat": "each_row", "actions": [row] }] });
        let plan = serde_json::from_value(plan).unwrap();
        let given: Vec<_> = given.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
        let (values, _) =
            Values::gather(&plan, &given, &[], false, &Policy::default()).map_err(|error| error.message)?;
        let row = |row: &Values| format!("{}:{}", row.row_name(), row.0.get("fee").map_or("-", String::as_str));
        Ok(values.of_listed_rows(&plan).unwrap().iter().map(row).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn each_row_is_listed_once_with_its_own_values() {
        for (names, fees, expected) in [
            ("A; B; A", "", "A:- B:-"),
            ("A; B; C", "5", "A:5 B:5 C:5"),
            ("A; B; C", "5; ; 7", "A:5 B:- C:7"),
            ("A; B; C", "5; 6;", "A:5 B:6 C:-"),
            ("A; B; C", "5; ;", "A:5 B:- C:-"),
            ("A; B\n\nC++\nC", "", "A; B:- C++:- C:-"),
        ] {
            assert_eq!(rows(&[("rows", names), ("fee", fees)]).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn a_list_that_could_do_a_row_twice_or_that_does_not_add_up_is_refused() {
        let too_many = (0..=MAX_LISTED_ROWS).map(|number| format!("R{number};")).collect::<String>();
        for (names, fees, fault) in [
            ("Kettle; kettle", "", "may be one row"),
            ("A; A", "1; 2", "may be one row"),
            ("A; B", "1; 2; 3", "fee has 3 values and rows has 2"),
            (" ; ", "", "rows names no row"),
            (&too_many, "", "the limit is 10000"),
        ] {
            assert!(rows(&[("rows", names), ("fee", fees)]).unwrap_err().contains(fault), "{fault}");
        }
    }
}
