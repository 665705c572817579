//! Makes the result from the rows that were collected: drops the columns that hold only controls, gives each of the others
//! a name of its own, and redacts every text.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};
use tabtrace_schema::drive::{RowTexts, SlotText, TableContent};

use super::{
    Column,
    cell_text::{CellKind, CellText},
    view::ViewedRow,
};
use crate::secrets::Redactor;

const ACTION_HEADINGS: &[&str] =
    &["action", "actions", "operations", "options", "buttons", "aktion", "aktionen", "acciones", "select", "操作"];

/// A column with its cell in each row.
struct Filled {
    column: Column,
    cells: Vec<Option<CellText>>,
}

pub(super) fn of(columns: &[Column], rows: &[ViewedRow], redactor: Redactor, now: i64) -> TableContent {
    let mut filled = fill(columns, rows);
    filled.retain(|column| !column.holds_no_data());
    join_repeated(&mut filled);
    join_variants(&mut filled);
    filled.iter_mut().for_each(Filled::drop_common_buttons);
    filled.iter_mut().for_each(Filled::name_by_content);
    let names: Vec<_> = filled.iter().map(|filled| redactor.shown(&filled.column.name, "", now)).collect();

    let mut cache: HashMap<(&str, &str), String> = HashMap::new();
    let mut records = Vec::with_capacity(rows.len());
    let columns = distinct(&names);
    for at in 0..rows.len() {
        let (mut record, mut before) = (Map::new(), "");
        for (Filled { column, cells }, name) in filled.iter().zip(&columns) {
            let text = cells[at].as_ref().map_or("", |cell| cell.text.as_str());
            let clean = cache.entry((&column.name, text)).or_insert_with(|| redactor.cell(&column.name, text, now));
            // A cell may be the caption of the next one, as in a table of settings.
            let clean = if before.is_empty() { clean.clone() } else { redactor.captioned(before, clean, now) };
            record.insert(name.clone(), Value::String(clean));
            before = text;
        }
        records.push(record);
    }
    let evidence = rows.iter().filter_map(|row| row.evidence.as_ref()).map(|texts| redacted(texts, redactor, now));
    TableContent { columns, rows: records, evidence: evidence.collect(), ..TableContent::default() }
}

fn redacted(texts: &RowTexts, redactor: Redactor, now: i64) -> RowTexts {
    let clean = |(at, SlotText { text, slot }): (usize, &SlotText)| {
        let mut slot = slot.clone();
        let before = at.checked_sub(1).map_or("", |at| &texts.cells[at].text);
        let text =
            redactor.captioned(before, &redactor.cell(slot.column.as_deref().unwrap_or_default(), text, now), now);
        slot.column = slot.column.map(|column| redactor.text(&column));
        SlotText { text, slot }
    };
    let cells: Vec<_> = texts.cells.iter().enumerate().map(clean).collect();
    let item = texts.cells.iter().position(|cell| Some(&cell.text) == texts.item.as_ref());
    RowTexts { item: item.map(|at| cells[at].text.clone()), cells }
}

fn fill(columns: &[Column], rows: &[ViewedRow]) -> Vec<Filled> {
    let places: HashMap<_, _> = columns.iter().enumerate().map(|(at, column)| (column.key.as_str(), at)).collect();
    let mut filled: Vec<_> =
        columns.iter().map(|it| Filled { column: it.clone(), cells: vec![None; rows.len()] }).collect();
    for (at, row) in rows.iter().enumerate() {
        for (key, cell) in &row.cells {
            if let Some(place) = places.get(key.as_str()) {
                filled[*place].cells[at] = Some(cell.clone());
            }
        }
    }
    filled
}

impl Filled {
    fn present(&self) -> impl Iterator<Item = &CellText> {
        self.cells.iter().flatten()
    }

    /// True for a column that selects rows or acts on them. Links that read differently in each row are data.
    fn holds_no_data(&self) -> bool {
        let is_unnamed = self.column.name.is_empty() || self.column.is_guessed;
        let is_for_actions = ACTION_HEADINGS.contains(&self.column.name.to_lowercase().as_str()) && !is_unnamed;
        let texts: HashSet<_> = self.present().map(|cell| &cell.text).collect();
        let are_all = |kind| self.present().all(|cell| cell.kind == kind);
        let is_same_everywhere = texts.len() == 1 && self.present().count() == self.cells.len() && self.cells.len() > 1;
        match () {
            () if is_for_actions => self.present().all(|cell| cell.kind != CellKind::Data),
            () if !is_unnamed => false,
            () if self.column.is_guessed => texts.is_empty() || (are_all(CellKind::Button) && is_same_everywhere),
            () => {
                let are_controls = self.present().all(|cell| cell.kind != CellKind::Data);
                are_all(CellKind::Checkbox) || are_all(CellKind::Button) || (are_controls && is_same_everywhere)
            }
        }
    }

    /// A button that reads the same beside each value, such as "Copy", is no part of the values.
    fn drop_common_buttons(&mut self) {
        let buttons: Vec<_> =
            self.present().filter_map(|cell| cell.buttons_and_rest.as_ref()).map(|(it, _)| it).collect();
        if buttons.len() > 1 && buttons.iter().all(|text| *text == buttons[0]) {
            for cell in self.cells.iter_mut().flatten() {
                if let Some((_, rest)) = cell.buttons_and_rest.take() {
                    cell.text = rest;
                }
            }
        }
    }

    /// The markup around `#12` seldom says what that is.
    fn name_by_content(&mut self) {
        let is_number =
            |cell: &CellText| cell.text.strip_prefix('#').is_some_and(|digits| digits.parse::<u64>().is_ok());
        if self.column.is_guessed && self.present().all(is_number) {
            self.column.name = "number".into();
        }
    }

    fn take_in(&mut self, other: Self) {
        for (own, other) in self.cells.iter_mut().zip(other.cells) {
            match (own, other) {
                (Some(own), Some(other)) => {
                    *own = CellText { text: format!("{}, {}", own.text, other.text), ..CellText::default() }
                }
                (own @ None, other) => *own = other,
                _ => {}
            }
        }
    }
}

/// Like elements of which the cards have different numbers, such as tags, are one column.
fn join_repeated(filled: &mut Vec<Filled>) {
    let varies = |family: &Option<String>| {
        let counts = filled.iter().filter(|it| it.column.family == *family).map(|it| it.present().count());
        family.is_some() && counts.collect::<HashSet<_>>().len() > 1
    };
    let varying: HashSet<_> = filled.iter().map(|it| it.column.family.clone()).filter(varies).collect();
    join_where(filled, |one, other| one.column.family == other.column.family && varying.contains(&one.column.family));
}

/// Elements whose classes differ in the last word, as `status-paid` and `status-due` do, are one column if no card has both.
fn join_variants(filled: &mut Vec<Filled>) {
    let stem = |filled: &Filled| {
        let (start, _) =
            filled.column.family.as_ref()?.rsplit_once(['-', '_']).filter(|(_, end)| !end.contains('>'))?;
        Some(start.to_owned()).filter(|_| filled.column.is_guessed)
    };
    let before: Vec<_> = filled.iter().map(|it| (it.column.key.clone(), it.present().count())).collect();
    join_where(filled, |one, other| {
        let are_exclusive = one.cells.iter().zip(&other.cells).all(|(one, other)| one.is_none() || other.is_none());
        stem(one).is_some() && stem(one) == stem(other) && are_exclusive
    });
    for joined in filled.iter_mut().filter(|it| !before.contains(&(it.column.key.clone(), it.present().count()))) {
        let stem = stem(joined).unwrap_or_default();
        joined.column.name = super::words_in(&stem).pop().unwrap_or_default();
    }
}

fn join_where(filled: &mut Vec<Filled>, belong_together: impl Fn(&Filled, &Filled) -> bool) {
    for column in std::mem::take(filled) {
        match filled.iter_mut().find(|earlier| belong_together(earlier, &column)) {
            Some(earlier) => earlier.take_in(column),
            None => filled.push(column),
        }
    }
}

/// Gives a column without a name its number, and numbers those that have the name of an earlier one.
fn distinct(names: &[String]) -> Vec<String> {
    let mut taken: Vec<String> = Vec::new();
    for (at, name) in names.iter().enumerate() {
        let own = if name.is_empty() { format!("column {}", at + 1) } else { name.clone() };
        let numbered = (2..).map(|number| format!("{own} {number}")).filter(|numbered| !names.contains(numbered));
        let free = [own.clone()].into_iter().chain(numbered).find(|name| !taken.contains(name));
        taken.extend(free);
    }
    taken
}
