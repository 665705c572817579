//! Folds the steps that a recording repeats into one pass, and finds the values that differ from row to row.

use std::ops::Range;

use super::{
    Source, Varying,
    bind::{Relation, bind},
    found_values::{FoundValue, Standing, chosen_record, has_value},
    merged_steps::MergedStep,
    outline::Supplied,
    repetition::{self, Repetition},
    rules::quoted,
};
use crate::{
    runs::{
        outcome::ParamValue,
        skill::{
            control_flow::{ROW, Repeat, RowFilter},
            list_value,
            plan::Verb,
        },
        template::{is_same, placeholder, words},
    },
    traces::plan::is_command,
};

const MAX_FILTER_WORDS: usize = 3;
pub const DEFAULT_LIST_NAME: &str = "rows";

/// The loop of a recording whose merged steps are those of the first row. Positions count from 1.
pub struct Folded {
    /// All merged steps once more for each row but the first, with that row's own steps in the loop.
    pub other_passes: Vec<Vec<MergedStep>>,
    pub names: Vec<String>,
    /// The position of the step that chooses the row.
    pub row_step: usize,
    /// The positions of the steps that are done for each row, for each page, and between rows.
    pub parts: [(Repeat, Range<usize>); 3],
    pub rows: RowSource,
}

#[derive(Clone, Debug)]
pub enum RowSource {
    /// The name of a list parameter.
    List(String),
    Where(RowFilter),
}

impl Folded {
    pub fn repeat_of(&self, number: usize) -> Option<Repeat> {
        self.parts.iter().find(|(_, part)| part.contains(&number)).map(|(repeat, _)| *repeat)
    }

    pub fn row_steps(&self) -> Range<usize> {
        self.parts[0].1.clone()
    }
}

impl Source {
    pub(super) fn repetition(&self) -> Option<Repetition> {
        repetition::find(&self.needed_steps())
    }

    fn needed_steps(&self) -> Vec<&MergedStep> {
        self.kept().into_iter().map(|(_, merged)| merged).collect()
    }

    /// The told value that lists the recorded rows, and their names in it. A row may be named by any of its cells.
    pub(super) fn told_rows<'a>(&self, found: &Repetition, told: &'a [Varying]) -> Option<(&'a Varying, Vec<String>)> {
        let kept = self.needed_steps();
        told.iter().find_map(|varying| {
            let names = list_value::split(&varying.value);
            let names_row = |(at, name): (&Option<usize>, &&str)| at.is_some_and(|at| has_value(kept[at], name));
            let lists_rows =
                names.len() == found.names.len() && found.steps[found.row_step].iter().zip(&names).all(names_row);
            lists_rows.then(|| (varying, names.into_iter().map(String::from).collect()))
        })
    }

    pub(super) fn folded(self, found: &Repetition, rows: RowSource) -> Self {
        let kept = self.needed_steps();
        let joint = found.end..found.end + found.joint_steps;
        let later = joint.end..if found.ends_recording(&kept) { joint.end } else { kept.len() };
        let pass = |row: usize| -> Vec<MergedStep> {
            let others = joint.clone().chain(found.way_back.iter().copied()).chain(later.clone());
            let mut steps: Vec<_> = kept[..found.start].iter().map(|merged| (*merged).clone()).collect();
            steps.extend(steps_of_row(&kept, found, row));
            let other = |at| if joint.contains(&at) { on_any_row(kept[at], &found.names) } else { kept[at].clone() };
            steps.extend(others.map(other));
            steps
        };
        let mut passes: Vec<_> = (0..found.names.len()).map(pass).collect();
        let (merged_steps, mut next) = (passes.remove(0), found.start + 1);
        let lengths = [
            (Repeat::EachRow, found.steps.len()),
            (Repeat::EachPage, found.joint_steps),
            (Repeat::BetweenRows, found.way_back.len()),
        ];
        let parts = lengths.map(|(repeat, length)| {
            next += length;
            (repeat, next - length..next)
        });
        let (names, row_step) = (found.names.clone(), found.start + found.row_step + 1);
        let folded = Some(Folded { other_passes: passes, names, row_step, parts, rows });
        Self { numbers: (1..=merged_steps.len()).collect(), merged_steps, folded, ..self }
    }

    /// Takes the row's name out of the first row's values, and gives each other value its text in every row.
    pub(super) fn with_texts_of_rows(&self, mut found: Vec<FoundValue>) -> Vec<FoundValue> {
        let Some(folded) = &self.folded else { return found };
        let of_pass = |pass: &Vec<MergedStep>| self.found_in(pass);
        let others: Vec<_> = folded.other_passes.iter().map(of_pass).collect();
        let steps: Vec<_> = found.iter().map(|value| value.step).collect();
        for (at, value) in found.iter_mut().enumerate().filter(|(_, value)| folded.row_steps().contains(&value.step)) {
            let ordinal = steps[..at].iter().filter(|step| **step == value.step).count();
            let text_in = |pass: &Vec<FoundValue>| {
                pass.iter()
                    .filter(|other| other.step == value.step)
                    .nth(ordinal)
                    .map_or(&value.text, |it| &it.text)
                    .clone()
            };
            let texts: Vec<_> = [value.text.clone()].into_iter().chain(others.iter().map(text_in)).collect();
            if texts.iter().any(|text| *text != value.text) {
                (value.texts_of_rows, value.standing) = (texts, Standing::Data);
            }
        }
        let is_row = |value: &FoundValue| {
            folded.row_steps().contains(&value.step)
                && (value.texts_of_rows == folded.names || (value.step == self.row_step(folded) && value.is_record))
        };
        found.retain(|value| !is_row(value));
        found
    }

    /// If the row's first step only read a cell, and is not needed, the step after it chooses the row.
    fn row_step(&self, folded: &Folded) -> usize {
        self.numbers.iter().copied().find(|number| *number >= folded.row_step).unwrap_or(folded.row_step)
    }

    /// The parameter that stands for the row's name while the plan is built.
    pub(super) fn row_param(&self) -> Option<Supplied> {
        let folded = self.folded.as_ref()?;
        let merged = &self.merged_steps[self.row_step(folded) - 1];
        let cells = merged.before.rows.iter().flat_map(|row| &row.cells);
        let column =
            cells.filter(|cell| is_same(&cell.text, &folded.names[0])).find_map(|cell| cell.slot.column.as_ref());
        Some(Supplied {
            name: ROW.into(),
            description: format!(
                "The rows to do it for, by their {}",
                column.map_or("exact names".into(), |it| quoted(it))
            ),
            step: self.row_step(folded),
            example: Some(folded.names[0].clone()),
            texts_of_rows: folded.names.clone(),
            ..Supplied::default()
        })
    }

    /// The columns in which all recorded rows have one value, and some other row has another.
    pub(super) fn likely_filters(&self) -> Vec<RowFilter> {
        let Some(folded) = &self.folded else { return Vec::new() };
        let passes = [&self.merged_steps].into_iter().chain(&folded.other_passes);
        let rows: Vec<_> =
            passes.filter_map(|pass| chosen_record(&pass[folded.row_step - 1])).map(|it| it.choice.row).collect();
        let cells = || rows.iter().flat_map(|row| &row.cells);
        let filter = |cell: &tabtrace_schema::evidence::Cell| {
            let column = cell.slot.column.clone().filter(|column| !words(column).is_empty())?;
            let mut in_column = cells().filter(|other| other.slot.column == cell.slot.column);
            let is_shared = in_column.clone().count() == rows.len() && in_column.clone().all(|it| it.text == cell.text);
            let differs = in_column.any(|own| own.others.iter().any(|other| *other != cell.text));
            let is_data = cell.role.as_deref() != Some("button")
                && words(&cell.text).len() <= MAX_FILTER_WORDS
                && (cell.role.is_none() || !is_command(&cell.text));
            (is_shared && differs && is_data).then(|| RowFilter { column, value: cell.text.clone() })
        };
        rows.first().into_iter().flat_map(|row| &row.cells).filter_map(filter).collect()
    }
}

/// If the step acts on the selected rows through one of them, a run takes the one that it has selected last.
fn on_any_row(merged: &MergedStep, names: &[String]) -> MergedStep {
    let (mut bound, choices) = (merged.clone(), chosen_record(merged).map(|record| &record.choice.row.cells));
    let name =
        names.iter().find(|name| choices.is_some_and(|cells| cells.iter().any(|cell| cell.text.starts_with(*name))));
    if let Some(name) = name {
        let value = ParamValue { name: ROW.into(), text: name.clone() };
        bind(&mut bound.action, &merged.before.rows, &value, Relation::Own);
    }
    bound
}

/// The steps of one row, with a stand-in for each that it lacks.
fn steps_of_row(kept: &[&MergedStep], found: &Repetition, row: usize) -> Vec<MergedStep> {
    let mut steps: Vec<MergedStep> = Vec::new();
    for (place, positions) in found.steps.iter().enumerate() {
        let Some(&at) = positions[row].iter().chain(positions.iter().flatten()).next() else { continue };
        let mut merged = kept[at].clone();
        let is_confirmation = positions.contains(&None) && !merged.is(Verb::Open);
        merged.is_optional |= is_confirmation;
        // Without the confirmation, the step before it has had its outcome.
        if let Some(previous) = steps.last_mut().filter(|_| is_confirmation && positions[row].is_none()) {
            (merged.request, merged.writes) = (previous.request.take(), std::mem::take(&mut previous.writes));
            (merged.arrival, merged.after) = (previous.arrival.take(), previous.after.clone());
            merged.before = previous.before.clone();
        }
        // A run searches for the whole name of its row, where the user typed only enough to bring the row up.
        let is_search_for = |(at, name): (&Option<usize>, &String)| {
            let typed = at.map(|at| kept[at].action.value().trim().to_lowercase()).unwrap_or_default();
            !typed.is_empty() && name.to_lowercase().contains(&typed)
        };
        let differs = positions.iter().flatten().any(|other| kept[*other].action.value != merged.action.value);
        let is_name =
            |(at, name): (&Option<usize>, &String)| at.is_some_and(|at| kept[at].action.value().trim() == name);
        let rows = || positions.iter().zip(&found.names);
        if merged.is(Verb::Fill) && place < found.row_step && differs && rows().all(is_search_for) {
            (merged.action.value, merged.action.edit) = (Some(placeholder(ROW)), None);
        } else if merged.action.verb.sets_value() && rows().all(is_name) {
            merged.action.value = Some(placeholder(ROW));
        }
        steps.push(merged);
    }
    steps
}
