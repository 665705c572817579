//! Reads a page's lists as records, and decides how to get to the rest of a list. All of it works on a survey for lists.
//!
//! - `grids.rs` reads HTML tables and ARIA grids, whose columns `headings.rs` names. `cards.rs` finds repeated elements,
//!   and `card_fields.rs` splits each into columns. `cell_text.rs` reads the text of one cell.
//! - `choice.rs` picks one of the lists, and `view.rs` copies it together with its `pager/` and its `scrolling.rs`.
//! - `walk/` decides each move through a list. `collection.rs` joins the views that the moves bring, and `records.rs`
//!   makes the redacted result.

mod card_fields;
mod cards;
mod cell_text;
mod choice;
mod collection;
mod grids;
mod headings;
mod pager;
mod records;
mod scrolling;
#[cfg(test)]
mod tests;
mod view;
mod walk;

use self::cell_text::CellText;
pub use self::{
    choice::WantedList,
    pager::{is_more_label, is_page_label},
    view::ListView,
    walk::{Limits, Move, Walk},
};
use crate::capture::Element;

const MAX_COLUMNS: usize = 1000;
/// The most text that a result has.
const MAX_TEXT_BYTES: usize = 8 << 20;

/// A list as one survey shows it.
struct FoundList<'a> {
    /// The table or grid, or the element around the cards.
    root: Element<'a>,
    columns: Vec<Column>,
    rows: Vec<FoundRow<'a>>,
    /// The rows that show something and are no records, such as the heading of a group.
    other_rows: Vec<Element<'a>>,
    is_grid: bool,
    /// The page names the columns.
    has_headings: bool,
    /// How alike the rows are built, from 0 to 1.
    regularity: f32,
    /// The number of rows below the header that `aria-rowcount` states.
    stated_rows: Option<usize>,
    /// The rows lack cells that the grid draws only when it is scrolled sideways.
    lacks_columns: bool,
    /// The rows have more text than is read, and the later ones are left out.
    is_cut: bool,
}

struct FoundRow<'a> {
    /// A grid with pinned columns has several elements for one row. There is at least one.
    parts: Vec<Element<'a>>,
    index: Option<i64>,
    cells: Cells,
}

/// Each cell that is not empty, with the key of its column.
type Cells = Vec<(String, CellText)>;

#[derive(Clone, Debug, Default, PartialEq)]
struct Column {
    /// Stays the same from one view of a list to the next.
    key: String,
    /// Empty if the page gives none.
    name: String,
    /// The name is a guess from the markup.
    is_guessed: bool,
    /// Columns of cards with the same family may be the values of one column, as a card's tags are.
    family: Option<String>,
}

/// Adds the columns that are new, each after the one that it follows in `seen`.
fn merge_columns(known: &mut Vec<Column>, seen: &[Column]) {
    let mut next = 0;
    for column in seen {
        match known.iter().position(|other| other.key == column.key) {
            Some(at) => {
                if known[at].name.is_empty() {
                    known[at].name.clone_from(&column.name);
                }
                next = at + 1;
            }
            None if known.len() >= MAX_COLUMNS => {}
            None => {
                known.insert(next, column.clone());
                next += 1;
            }
        }
    }
}

/// The number that a virtual list gives a row.
fn index_of(row: Element) -> Option<i64> {
    let names = ["aria-rowindex", "aria-posinset", "row-index", "data-rowindex", "data-row-index", "data-item-index"];
    let index: i32 = names.into_iter().chain(["data-index"]).find_map(|name| row.attr(name)?.trim().parse().ok())?;
    Some(index.into())
}

/// Left, top, width and height. An element with `display: contents` has the box of its first child.
fn box_of(element: Element) -> Option<[f64; 4]> {
    std::iter::successors(Some(element), |outer| outer.children().next()).find_map(|inner| inner.node().rect)
}

/// The lower-case words of a class, an id or a label. `pageLink-next` has three.
fn words_in(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The words of an element's classes. A class such as `disabled:opacity-50` tells of a style and not of the element.
fn class_words(element: Element) -> Vec<String> {
    let classes = element.attr("class").unwrap_or_default().split_ascii_whitespace();
    classes.filter(|class| !class.contains([':', '['])).flat_map(words_in).collect()
}

fn has_any(words: &[String], any_of: &[&str]) -> bool {
    words.iter().any(|word| any_of.contains(&word.as_str()))
}
