//! Finds a target by its row: first the recorded list, then the row that has the wanted name, and then the element in
//! the target's place.

use std::collections::{HashMap, HashSet};

use tabtrace_schema::{
    Target,
    drive::{Recognize, RowTexts, SlotText},
    evidence::RowLookup,
};

use super::{
    score::display_name,
    words::{TextMatch, match_text},
};
use crate::{
    aria::role_of,
    capture::{Capture, Element, NodeId},
    rows::{
        self,
        cells::{self, FoundCell},
        shape::{self, agreement},
        tables::{self, Tables},
    },
    target::text::{visible, within},
};

/// A list needs this share of the recorded list's tags, ids and classes.
const MIN_LIST_AGREEMENT: f32 = 0.5;
/// A list that agrees this much less than the best one is another list.
const LIST_AGREEMENT_RANGE: f32 = 0.25;
const CURRENCY_SIGNS: &[char] = &['$', '€', '£', '¥', '₹'];

#[derive(Debug, PartialEq)]
pub enum RowMatch {
    Found(NodeId),
    /// The row is there, without the element. `only` is its one element of the target's role, if it has just one.
    RowWithoutTarget {
        row: NodeId,
        only: Option<NodeId>,
    },
    /// The elements of several rows with the wanted name.
    SeveralRows(Vec<NodeId>),
    /// The row shows another amount of money than in the recording.
    OtherAmount(String),
    NoSuchRow {
        names: Vec<String>,
        last_row: NodeId,
    },
    NoSuchList,
}

struct ListedRow<'a> {
    element: Element<'a>,
    cells: Vec<FoundCell<'a>>,
    list_agreement: f32,
    is_at_recorded_depth: bool,
}

pub fn find_by_row(wanted: &Recognize, lookup: &RowLookup, survey: &Capture) -> RowMatch {
    let tables = Tables::default();
    let rows = rows_of_list(lookup, survey, &tables);
    let Some(last) = rows.last() else { return RowMatch::NoSuchList };
    let naming = |row: &ListedRow| naming_cells(row, lookup).filter_map(|cell| match_item(wanted, &cell.text)).min();
    let Some(best) = rows.iter().filter_map(naming).min() else {
        let names = rows.iter().filter_map(|row| row.cells.iter().find(|cell| is_in_slot(cell, lookup)));
        let mut names: Vec<_> = names.map(|cell| cell.text.clone()).collect();
        names.dedup();
        return if names.is_empty() {
            RowMatch::NoSuchList
        } else {
            RowMatch::NoSuchRow { names, last_row: last.element.id() }
        };
    };
    let named: Vec<_> = rows.iter().filter(|row| naming(row) == Some(best)).collect();
    let has_recorded_look = rows.iter().flat_map(|row| within(row.element)).any(|element| {
        element.tag() == wanted.target.tag && agreement(&lookup.shape.classes, &shape::look_of(element)) == 1.0
    });
    let in_row = |row| element_in(row, wanted, lookup, &tables, has_recorded_look);
    let mut found: Vec<_> = named.iter().filter_map(|row| Some((*row, in_row(row.element)?))).collect();
    // Boxes that are nested in each other may all be taken for the row.
    keep_best(&mut found, |(row, _)| row.cells.iter().any(|cell| is_in_slot(cell, lookup)));
    found.dedup_by_key(|(_, element)| *element);
    keep_best(&mut found, |(row, _)| lookup.caption.is_some() && rows::caption::of(row.element) == lookup.caption);
    keep_best(&mut found, |(row, _)| row.is_at_recorded_depth);
    if !shape::is_marked_as_row(last.element) || lookup.any_name {
        keep_best(&mut found, |(row, _)| (100.0 * row.list_agreement) as u32);
    }
    match found[..] {
        [] => RowMatch::RowWithoutTarget {
            row: named[0].element.id(),
            only: only_of_role(&named, &wanted.target, lookup),
        },
        [(row, element)] => changed_amount(wanted, row).map_or(RowMatch::Found(element), RowMatch::OtherAmount),
        _ => RowMatch::SeveralRows(found.into_iter().map(|(_, element)| element).collect()),
    }
}

/// Whether a row has the wanted name exactly, and not only apart from case and punctuation.
pub fn has_exact_row(wanted: &Recognize, lookup: &RowLookup, survey: &Capture) -> bool {
    let is_exact = |cell: &FoundCell| match_item(wanted, &cell.text) == Some(TextMatch::Exact);
    rows_of_list(lookup, survey, &Tables::default()).iter().any(|row| naming_cells(row, lookup).any(is_exact))
}

/// Whether a row with this name can be the wanted one.
pub fn is_wanted_item(wanted: &Recognize, name: &str) -> bool {
    match_item(wanted, name).is_some()
}

fn match_item(wanted: &Recognize, name: &str) -> Option<TextMatch> {
    match_text(wanted.target.item.as_deref().unwrap_or_default(), wanted.item_pattern.as_ref(), name)
}

/// The rows of the recorded list that can be named, each with its texts. Of several lists that are built alike, only
/// those with the recorded caption count, if there are any.
pub(crate) fn recorded_rows<'a>(lookup: &RowLookup, survey: &'a Capture) -> Vec<(Element<'a>, RowTexts)> {
    let mut rows = rows_of_list(lookup, survey, &Tables::default());
    let has_slot = |row: &ListedRow| row.cells.iter().any(|cell| is_in_slot(cell, lookup));
    if !rows.iter().any(has_slot) {
        return Vec::new();
    }
    rows.retain(|row| has_slot(row) || shape::is_marked_as_row(row.element));
    let mut captions = HashMap::new();
    let captioned = rows.into_iter().map(|row| {
        let has_caption = || lookup.caption.is_some() && rows::caption::of(row.element) == lookup.caption;
        (*captions.entry(row.element.parent().map(Element::id)).or_insert_with(has_caption), row)
    });
    let mut captioned: Vec<_> = captioned.collect();
    keep_best(&mut captioned, |(has_caption, _)| *has_caption);
    let describe = |(_, row): (bool, ListedRow<'a>)| {
        let item = naming_cells(&row, lookup).next().map(|cell| cell.text.clone());
        let cells = row.cells.into_iter().map(|FoundCell { text, slot, .. }| SlotText { text, slot }).collect();
        (row.element, RowTexts { item, cells })
    };
    captioned.into_iter().map(describe).collect()
}

fn rows_of_list<'a>(lookup: &RowLookup, survey: &'a Capture, tables: &Tables<'a>) -> Vec<ListedRow<'a>> {
    let mut by_parent = HashMap::new();
    let is_row = |row: &Element| shape::is_of_kind(*row, &lookup.shape.kind) && !row.node().invisible;
    let rows = survey.get(survey.subject()).into_iter().flat_map(within).filter(is_row);
    let rows = rows.filter(|row| !tables::is_header(*row)).map(|row| {
        let of_list = || agreement(&lookup.shape.list, &shape::list_of(row));
        (row, *by_parent.entry(row.parent().map(Element::id)).or_insert_with(of_list))
    });
    let rows: Vec<_> = rows.collect();
    let best = rows.iter().map(|(_, agreement)| *agreement).fold(0.0, f32::max);
    let least = MIN_LIST_AGREEMENT.max(best - LIST_AGREEMENT_RANGE);
    // A tree's rows at other depths belong to it too, however much their own lists differ.
    let tree_of = |row: Element| {
        row.line()
            .filter(|up| *up == row || (is_row(up) && shape::is_nested_row(*up, row)))
            .last()
            .and_then(Element::parent)
            .map(Element::id)
    };
    let trees: HashSet<_> =
        rows.iter().filter(|(_, agreement)| *agreement >= least).map(|(row, _)| tree_of(*row)).collect();
    let listed = rows.into_iter().filter(|(row, _)| trees.contains(&tree_of(*row)));
    let describe = |(element, list_agreement)| ListedRow {
        element,
        cells: cells::of(element, tables),
        list_agreement,
        is_at_recorded_depth: list_agreement >= least,
    };
    listed.map(describe).collect()
}

fn is_in_slot(cell: &FoundCell, lookup: &RowLookup) -> bool {
    cell.slot.tags == lookup.slot.tags && is_same_column(&cell.slot.column, &lookup.slot.column)
}

fn is_same_column(one: &Option<String>, other: &Option<String>) -> bool {
    one.as_ref().zip(other.as_ref()).is_none_or(|(one, other)| one == other)
}

/// The cells that can name a row. The same text in another slot, such as an author or a label, does not name it. A row
/// that lacks the recorded slot may have its name elsewhere in the same column, as an unread message's bold subject is.
fn naming_cells<'a>(row: &'a ListedRow<'a>, lookup: &'a RowLookup) -> impl Iterator<Item = &'a FoundCell<'a>> {
    let has_slot = row.cells.iter().any(|cell| is_in_slot(cell, lookup));
    let in_column = row.cells.iter().filter(|cell| is_same_column(&cell.slot.column, &lookup.slot.column));
    let first =
        in_column.take(usize::from(!has_slot && (shape::is_marked_as_row(row.element) || row.element.has("class"))));
    row.cells.iter().filter(|cell| is_in_slot(cell, lookup)).chain(first)
}

fn element_in<'a>(
    row: Element<'a>,
    wanted: &Recognize,
    lookup: &RowLookup,
    tables: &Tables<'a>,
    has_recorded_look: bool,
) -> Option<NodeId> {
    let (target, recorded) = (&wanted.target, &lookup.shape);
    let name = display_name(target);
    let look = |element: Element| agreement(&recorded.classes, &shape::look_of(element));
    let is_in_place = |element: Element| {
        shape::without_positions(&shape::path_of(row, element)).eq(shape::without_positions(&recorded.path))
    };
    // If no column has the recorded heading any more, the element's place in its row decides.
    let column = recorded.column.clone().filter(|heading| tables.has_column(row, heading));
    let fits = |element: &Element<'a>| {
        let reads_so = |text: String| match_text(name, wanted.name_pattern.as_ref(), &text).is_some();
        is_same_control(target, *element)
            && is_same_column(&tables.column_of(row, *element), &column)
            && match () {
                () if lookup.any_name => is_in_place(*element) || (is_control(target) && look(*element) == 1.0),
                // Only its icon says what such a control does, so one that looks different is another control.
                () if name.is_empty() => {
                    rows::reads(*element).is_empty()
                        && (is_in_place(*element) || (!recorded.classes.is_empty() && look(*element) == 1.0))
                        && (!has_recorded_look || look(*element) == 1.0 || element.node().checked.is_some())
                }
                () => reads_so(rows::reads(*element)) || reads_so(visible(*element)),
            }
    };
    // A row's own controls may be in a list of their own, and then the recorded path leads through that.
    let is_own = |element: &Element| {
        shape::without_positions(&recorded.path).any(|tag| tag == row.tag())
            || !shape::way_down(row, *element).into_iter().any(|up| shape::is_nested_row(row, up))
    };
    let mut found: Vec<_> =
        within(row).filter(is_own).filter(|element| !element.node().invisible).filter(fits).collect();
    keep_best(&mut found, |element| element.tag() == target.tag);
    if lookup.any_name {
        let item = target.item.as_deref().unwrap_or_default();
        keep_best(&mut found, |element| {
            name == item && match_text(item, wanted.item_pattern.as_ref(), &visible(*element)) == Some(TextMatch::Exact)
        });
    }
    keep_best(&mut found, |element| shape::path_of(row, *element) == recorded.path && look(*element) >= 0.5);
    keep_best(&mut found, |element| (100.0 * look(*element)) as u32);
    keep_best(&mut found, |element| shape::path_of(row, *element) == recorded.path);
    found.first().filter(|_| found.len() == 1).map(|element| element.id())
}

fn is_control(target: &Target) -> bool {
    matches!(target.role.as_str(), "link" | "button" | "checkbox" | "radio")
}

/// A radio button of another group is another control, whatever it reads.
fn is_same_control(target: &Target, element: Element) -> bool {
    let group = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let names = target.attributes.get("name").zip(element.attr("name"));
    let is_other_group = target.role == "radio" && names.is_some_and(|(was, is)| group(was) != group(is));
    let role = role_of(element);
    (role == target.role || target.role.is_empty())
        && (role != "generic" || element.tag() == target.tag)
        && !is_other_group
}

fn only_of_role(named: &[&ListedRow], target: &Target, lookup: &RowLookup) -> Option<NodeId> {
    let [row] = named else { return None };
    let mut alike = within(row.element).filter(|element| role_of(*element) == target.role);
    let only = alike.next().filter(|_| alike.next().is_none() && is_control(target))?;
    is_same_column(&Tables::default().column_of(row.element, only), &lookup.shape.column).then(|| only.id())
}

/// A replay does what was recorded, and buying the same thing at another price is not that.
fn changed_amount(wanted: &Recognize, row: &ListedRow) -> Option<String> {
    let recorded = wanted.target.context.as_deref().filter(|_| wanted.intent.is_none())?;
    let text = visible(row.element);
    let is_amount = |word: &&str| word.contains(CURRENCY_SIGNS) && word.contains(|c: char| c.is_ascii_digit());
    let mut amounts = recorded.split_whitespace().filter(is_amount).filter(|word| !word.ends_with('…'));
    amounts.find(|amount| !text.split_whitespace().any(|word| word == *amount)).map(String::from)
}

fn keep_best<T, K: Ord>(items: &mut Vec<T>, rank: impl Fn(&T) -> K) {
    let best = items.iter().map(&rank).max();
    items.retain(|item| Some(rank(item)) == best);
}
