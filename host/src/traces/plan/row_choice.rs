//! Decides from a step's recorded rows what the user chose, and which text tells it from the others in its list.

use tabtrace_schema::{
    Target,
    evidence::{Cell, Row, RowLookup, RowShape},
};
use tabtrace_wasm::view::words_of;

use super::{command_words::is_command, is_whole};

/// Headings of the columns that name their rows.
const NAMING_COLUMNS: &[&str] =
    &["name", "title", "subject", "user", "username", "login", "label", "summary", "file", "key"];
const TIME_WORDS: &[&str] = &["ago", "now", "today", "yesterday", "am", "pm", "utc"];
const CONTROL_ROLES: &[&str] = &["link", "button", "checkbox", "radio", "switch", "menuitem", "combobox", "textbox"];

/// A row, and the cell that names it.
#[derive(Clone, Copy, Debug)]
pub struct RowChoice<'a> {
    pub row: &'a Row,
    pub cell: &'a Cell,
    /// True if other rows have such a target too, so that only its row identifies it. Otherwise its own text does.
    pub needs_row: bool,
}

impl<'a> RowChoice<'a> {
    /// What the user most likely chose by. Returns `None` if the target is not one of several like things.
    pub fn likeliest(target: &Target, rows: &'a [Row]) -> Option<Self> {
        let best_in = |row: &'a Row, needs_row: bool| {
            let cells = row.cells.iter().filter(|cell| is_telling(cell) && (needs_row || cell.is_own));
            // Of equals, this takes the first.
            let cell = cells.rev().max_by_key(|cell| rank(target, row, cell, needs_row))?;
            Some(Self { row, cell, needs_row })
        };
        let by_row = rows.iter().filter(|row| needs_row(target, row)).find_map(|row| best_in(row, true));
        // The cells of a row that is laid out as a grid look like a list too, but one with gaps.
        let is_cell = |row: &Row| {
            row.counterparts.contains(&None) && !row.shape.kind.contains('[') && row.shape.kind.starts_with("div")
        };
        let is_full = |row: &Row| !row.counterparts.is_empty() && !row.counterparts.contains(&None);
        let inner = usize::from(matches!(rows, [inner, outer, ..] if is_cell(inner) && is_full(outer)));
        by_row.or_else(|| rows[inner..].iter().find_map(|row| best_in(row, false)))
    }

    /// Every cell by which the user could have chosen, the likeliest first.
    pub fn all(target: &Target, rows: &'a [Row]) -> Vec<Self> {
        let others = rows.iter().flat_map(|row| {
            let needs_row = needs_row(target, row);
            row.cells.iter().filter(|cell| is_telling(cell)).map(move |cell| Self { row, cell, needs_row })
        });
        Self::likeliest(target, rows).into_iter().chain(others).collect()
    }

    /// The column of a board in which a drag ended, as a target that is found by the column's heading.
    pub fn board_column(destination: &Target, rows: &'a [Row]) -> Option<Target> {
        let is_heading =
            |cell: &&Cell| cell.role.as_deref() == Some("heading") && is_telling(cell) && !cell.others.is_empty();
        let (row, cell) = rows.iter().rev().find_map(|row| Some((row, row.cells.first().filter(is_heading)?)))?;
        // Another column has other cards, so the target is the part of the column that holds them.
        let path = row.shape.path.split(' ').next().unwrap_or_default().to_owned();
        let tag = [&path, &row.shape.kind]
            .into_iter()
            .find_map(|step| step.split([':', '.', '[']).next().filter(|tag| !tag.is_empty()))?;
        let target = Target {
            tag: tag.into(),
            frames: destination.frames.clone(),
            item: Some(cell.text.clone()),
            ..Target::default()
        };
        let shape = RowShape { path, classes: String::new(), column: None, ..row.shape.clone() };
        let lookup = RowLookup { shape, slot: cell.slot.clone(), caption: None, any_name: true };
        Some(Target { row: Some(Box::new(lookup)), ..target })
    }

    /// The target as one that is found by this row and cell.
    pub fn apply(&self, target: &Target) -> Target {
        let (Self { row, cell, .. }, name) = (self, name_of(target));
        let is_other_data = |other: &Cell| {
            other.text != cell.text
                && !other.others.is_empty()
                && is_telling(other)
                && !other.is_own
                && has_words(name, &other.text)
        };
        let is_data_itself = row.cells.iter().any(|own| own.is_own)
            && !has_key(name, cell)
            && (!CONTROL_ROLES.contains(&target.role.as_str()) && row.shape.column.is_some() && target.tag != "span"
                || row.counterparts.iter().flatten().any(|other| other != name)
                    && !row.counterparts.contains(&Some(name.into())));
        let any_name = cell.is_own || is_data_itself || row.cells.iter().any(is_other_data);
        let mut shape = row.shape.clone();
        // A label's row is described from its box, but a click that ticked nothing stays on the label.
        if target.tag == "label" && is_box_row(row) {
            let end =
                shape.path.rfind("label").map(|at| shape.path[at..].find(' ').map_or(shape.path.len(), |end| at + end));
            shape.path.truncate(end.unwrap_or(shape.path.len()));
            shape.classes.clear();
        }
        let lookup = RowLookup { shape, slot: cell.slot.clone(), caption: row.caption.clone(), any_name };
        Target { item: Some(cell.text.clone()), row: Some(Box::new(lookup)), ..target.clone() }
    }
}

/// Whether the row was described from a checkbox or a radio button, as it is for a click on the label of one.
pub fn is_box_row(row: &Row) -> bool {
    row.shape.path.rsplit(' ').next().is_some_and(|last| last.starts_with("input"))
}

fn name_of(target: &Target) -> &str {
    if target.name.is_empty() { target.text.as_deref().unwrap_or_default() } else { &target.name }
}

/// Whether no other row has the same text in this place.
fn is_telling(cell: &Cell) -> bool {
    is_whole(&cell.text) && !cell.others.contains(&cell.text)
}

fn has_words(text: &str, part: &str) -> bool {
    let (words, part) = (words_of(text), words_of(part));
    !part.is_empty() && words.windows(part.len()).any(|window| window == part)
}

/// Whether the target's name is a command with the row's name in it, such as "Select bruno".
fn has_key(name: &str, cell: &Cell) -> bool {
    !cell.is_own && has_words(name, &cell.text)
}

/// A form's fields are built alike, each with its label, but they are not records. An option or a box in one of them is known
/// by its own text.
fn is_choice_in_form(target: &Target, row: &Row) -> bool {
    let is_field_label = |cell: &Cell| !cell.is_own && cell.role.as_deref() == Some("label");
    ["option", "checkbox", "radio"].contains(&target.role.as_str())
        && row.shape.column.is_none()
        && row.shape.list.split(' ').any(|part| part == "form")
        && row.cells.first().is_some_and(is_field_label)
        && row.cells.iter().any(|cell| cell.is_own)
}

/// A list may have the same toolbar above and below it. Those are not two rows, as the control's own id shows.
fn is_in_twin_toolbar(target: &Target, row: &Row) -> bool {
    let is_own_id = |id: &String| {
        let mut names = row.cells.iter().filter(|cell| is_telling(cell) && !cell.is_own);
        !id.contains(|c: char| c.is_ascii_digit()) && !names.any(|cell| has_words(id, &cell.text))
    };
    row.counterparts.len() == 1 && row.shape.column.is_none() && target.attributes.get("id").is_some_and(is_own_id)
}

fn needs_row(target: &Target, row: &Row) -> bool {
    if is_in_twin_toolbar(target, row) {
        return false;
    }
    let name = name_of(target);
    let mut others = row.cells.iter().filter(|cell| is_telling(cell) && !cell.is_own).peekable();
    let is_repeated = row.counterparts.iter().flatten().any(|other| other == name);
    // Some pages draw a row's buttons only while it is hovered, and a search may leave a single row.
    let is_alone = row.counterparts.iter().all(Option::is_none) && {
        let has_own_id = target.attributes.get("id").is_some_and(|id| !id.contains(|c: char| c.is_ascii_digit()));
        let is_uniform = |cell: &Cell| cell.others.len() >= 2 && !cell.others.contains(&String::new());
        let is_record = row.shape.column.is_some() || row.cells.iter().any(|cell| !cell.is_own && is_uniform(cell));
        let is_card =
            row.counterparts.is_empty() && row.cells.iter().any(|cell| cell.role.as_deref() == Some("heading"));
        !has_own_id && !is_choice_in_form(target, row) && (is_record || is_card)
    };
    // An amount that is clicked in order to edit it does not name its row.
    let is_amount =
        row.shape.column.is_some() && target.role != "link" && !name.is_empty() && !name.contains(char::is_alphabetic);
    // A text that the target shows itself is not the row's name, although it is beside the target too.
    let is_key = |cell: &Cell| has_key(name, cell) && !row.cells.iter().any(|own| own.is_own && own.text == cell.text);
    // In "Close with Comment", the word of the button beside it is no row's name.
    let is_lone_button =
        |cell: &Cell| cell.role.as_deref() == Some("button") && cell.others.iter().all(String::is_empty);
    let is_key = |cell: &Cell| is_key(cell) && (row.shape.column.is_some() || !is_lone_button(cell));
    others.peek().is_some() && (is_repeated || is_alone || is_amount || others.any(is_key))
}

/// Orders a row's cells by how likely the user is to know the row by them.
fn rank(target: &Target, row: &Row, cell: &Cell, needs_row: bool) -> impl Ord + use<> {
    let (words, role) = (words_of(&cell.text), cell.role.as_deref().unwrap_or_default());
    let letters = cell.text.chars().filter(|c| c.is_alphabetic()).count();
    let is_time =
        words.iter().any(|word| TIME_WORDS.contains(&word.as_str())) || 2 * letters < cell.text.chars().count();
    let is_naming_column = cell
        .slot
        .column
        .as_deref()
        .map(words_of)
        .is_some_and(|heading| heading.iter().any(|word| NAMING_COLUMNS.contains(&word.as_str())));
    let mut others: Vec<_> = cell.others.iter().filter(|other| !other.is_empty()).collect();
    let is_in_most_rows = 2 * others.len() >= cell.others.len();
    let count = others.len();
    others.sort();
    others.dedup();
    let is_key = others.len() == count && is_in_most_rows;
    let is_button = role == "button" && !(is_key && is_naming_column);
    let is_action = needs_row && (is_button || is_command(&cell.text) || (cell.is_own && role != "link"));
    // "Praise" is a better name than "Praise[1]", which has its shortcut or its count.
    let has_suffix = row.cells.iter().any(|part| {
        part.text != cell.text
            && cell.text.strip_prefix(&part.text).is_some_and(|rest| !rest.contains(char::is_alphabetic))
            && part.slot.tags.starts_with(&cell.slot.tags)
            && part.slot != cell.slot
    });
    let is_in_name = needs_row && has_key(name_of(target), cell);
    let is_clicked = cell.is_own && role == "link";
    (
        !is_action,
        is_key,
        !is_time,
        is_in_name,
        is_clicked,
        role == "heading",
        is_naming_column,
        role == "link",
        !has_suffix,
        !cell.text.ends_with('…'),
    )
}
