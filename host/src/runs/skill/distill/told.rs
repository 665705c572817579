//! Finds the steps of the values that the user says vary, and learns those values from a second demonstration.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, TextDiff};

use super::{
    found_values::{FoundValue, has_value, has_whole_value},
    merged_steps::MergedStep,
    outline::Supplied,
    rules::quoted,
};
use crate::{
    base::{error::Result, text::clipped},
    runs::{
        skill::{invalid, list_value, plan::Verb},
        template::{self, is_same},
    },
    traces::plan::RowChoice,
};

const MAX_NEAREST: usize = 3;

/// A value that is to become a parameter.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Varying {
    pub name: String,
    /// The value as the recording has it.
    pub value: String,
    /// The `step` that `skill review` gives the value. Other fields that got an equal value then stay fixed.
    #[serde(default)]
    pub step: Option<usize>,
    /// A run may leave the value out, and then skips what needs it.
    #[serde(default)]
    pub optional: bool,
}

/// Finds the step in which each value was supplied. `kept` has the needed steps with their positions.
pub fn locate(told: &[Varying], found: &[FoundValue], kept: &[(usize, &MergedStep)]) -> Result<Vec<Supplied>> {
    let mut params: Vec<Supplied> = Vec::new();
    for Varying { name, value, step, optional } in told {
        let is_told = |own: &&FoundValue| own.texts_of_rows.len() > 1 && own.texts_of_rows == list_value::split(value);
        let value = found.iter().find(is_told).map_or(value, |own| &own.text);
        if !template::is_name(name) {
            return Err(invalid(format!(
                "{:?} cannot name a parameter; use up to 40 letters, digits and _, beginning with a letter",
                clipped(name, 60)
            )));
        } else if params.iter().any(|param| param.name.eq_ignore_ascii_case(name)) {
            return Err(invalid(format!("the parameter {name} is given twice")));
        }
        // Two parameters with one value are for two steps.
        let is_free = |number: usize| {
            step.is_none_or(|step| step == number)
                && !params.iter().any(|param| {
                    param.step == number && param.example.as_deref().is_some_and(|other| is_same(other, value))
                })
        };
        let first = |fits: &dyn Fn(&MergedStep) -> bool| {
            kept.iter()
                .find(|(number, merged)| is_free(*number) && fits(merged) && has_value(merged, value))
                .map(|(number, _)| *number)
        };
        let is_cell = |merged: &MergedStep| choices_of(merged).iter().any(|choice| is_same(&choice.cell.text, value));
        let listed = found.iter().find(|own| is_free(own.step) && is_same(&own.text, value));
        let own_step = (listed.map(|own| own.step))
            .or_else(|| first(&|merged| has_whole_value(merged, value)))
            .or_else(|| first(&|merged| is_same(merged.element_name(), value)))
            .or_else(|| first(&is_cell))
            .or_else(|| first(&|merged| merged.is(Verb::Fill)))
            .or_else(|| first(&|merged| !merged.is(Verb::Open)))
            .or_else(|| first(&|_| true))
            .filter(|_| !value.trim().is_empty());
        let Some(step) = own_step else { return Err(invalid(not_recorded(name, value, found, kept))) };
        let own = listed.or(found.iter().find(|own| own.step == step));
        let description = own.map_or("The text to use in its place".into(), |own| own.description.clone());
        params.push(Supplied {
            name: name.clone(),
            description,
            step,
            example: Some(value.clone()),
            is_optional: *optional,
            texts_of_rows: listed.map(|own| own.texts_of_rows.clone()).unwrap_or_default(),
            ..Supplied::default()
        });
    }
    params.sort_by_key(|param| param.step);
    Ok(params)
}

fn choices_of(merged: &MergedStep) -> Vec<RowChoice<'_>> {
    merged.target().map(|target| RowChoice::all(target, &merged.before.rows)).unwrap_or_default()
}

fn not_recorded(name: &str, value: &str, found: &[FoundValue], kept: &[(usize, &MergedStep)]) -> String {
    let cells = kept.iter().flat_map(|(_, merged)| choices_of(merged)).map(|choice| choice.cell.text.as_str());
    let names = kept.iter().map(|(_, merged)| merged.element_name());
    let mut texts: Vec<_> =
        found.iter().map(|own| own.text.as_str()).chain(cells).chain(names).filter(|text| !text.is_empty()).collect();
    let wanted = clipped(value, 200).to_lowercase();
    let likeness = |text: &str| TextDiff::from_chars(clipped(text, 200).to_lowercase(), &wanted).ratio();
    texts.sort_by_cached_key(|text| (std::cmp::Reverse((1000.0 * likeness(text)) as u32), *text));
    texts.dedup();
    let nearest: Vec<_> = texts.into_iter().take(MAX_NEAREST).map(quoted).collect();
    let nearest = if nearest.is_empty() { String::new() } else { format!("; the nearest are {}", nearest.join(", ")) };
    format!("nothing that was typed or chosen in the recording is {}, the value of {name}{nearest}", quoted(value))
}

/// The values of the first demonstration that the second has others for. One that the second did not enter is optional.
pub fn differing(first: &[(FoundValue, Verb)], second: &[(FoundValue, Verb)]) -> Result<Vec<Varying>> {
    let kinds = |values: &[(FoundValue, Verb)]| {
        values.iter().map(|(value, verb)| format!("{verb:?} {}", value.description)).collect::<Vec<_>>()
    };
    let mut varying = Vec::new();
    let mut add = |own: &FoundValue, optional| {
        let name = own.name.trim_start_matches("fixed_").to_owned();
        let name = if varying.iter().any(|it: &Varying| it.name == name) { own.name.clone() } else { name };
        let is_supplied = own.read_at.is_none();
        varying.extend(is_supplied.then(|| Varying { name, value: own.text.clone(), step: Some(own.step), optional }));
    };
    for part in similar::capture_diff_slices(Algorithm::Lcs, &kinds(first), &kinds(second)) {
        let (at, other, count) = match part {
            DiffOp::Equal { old_index, new_index, len } => (old_index, new_index, len),
            DiffOp::Replace { old_index, old_len, new_index, new_len } if old_len == new_len => {
                (old_index, new_index, old_len)
            }
            DiffOp::Delete { .. } => {
                let entered = first[part.old_range()].iter().filter(|(own, verb)| verb.sets_value() && !own.is_record);
                entered.for_each(|(own, _)| add(own, true));
                continue;
            }
            _ => continue,
        };
        let pairs = first[at..at + count].iter().zip(&second[other..other + count]);
        for ((own, _), _) in pairs.filter(|((own, verb), (other, its_verb))| verb == its_verb && own.text != other.text)
        {
            add(own, false);
        }
    }
    if varying.is_empty() {
        return Err(invalid(
            "no typed or chosen value differs between the two recordings; record the same chore with other values",
        ));
    }
    Ok(varying)
}
