//! Describes and compares the markup of rows, and of the elements in them.

use std::collections::BTreeSet;

use tabtrace_schema::evidence::RowShape;

use super::tables::Tables;
use crate::{
    aria::role_of,
    capture::Element,
    target::stable::{is_stable_class, looks_generated},
};

const MAX_CLASSES: usize = 6;
const MAX_LIST_ANCESTORS: usize = 6;
const MAX_PATH_STEPS: usize = 24;

#[rustfmt::skip]
const ROW_ROLES: &[&str] = &[
    "row", "listitem", "article", "option", "treeitem", "menuitem", "menuitemcheckbox", "menuitemradio", "tab",
];

pub(crate) fn is_marked_as_row(element: Element) -> bool {
    matches!(element.tag(), "tr" | "li") || ROW_ROLES.contains(&role_of(element))
}

pub(super) fn of<'a>(row: Element<'a>, element: Element<'a>, tables: &Tables<'a>) -> RowShape {
    RowShape {
        kind: kind_of(row),
        list: list_of(row).into_iter().collect::<Vec<_>>().join(" "),
        path: path_of(row, element),
        classes: look_of(element).into_iter().collect::<Vec<_>>().join(" "),
        column: tables.column_of(row, element),
    }
}

/// The classes that other rows are likely to have too. One with a digit usually holds the row's id.
pub(crate) fn classes_of<'a>(element: Element<'a>) -> impl Iterator<Item = &'a str> {
    let classes = element.attr("class").unwrap_or_default().split_ascii_whitespace();
    classes.filter(|class| is_stable_class(class) && !has_digit(class)).take(MAX_CLASSES)
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn tag_and_role(element: Element) -> String {
    element.attr("role").map_or(element.tag().to_owned(), |role| format!("{}[{role}]", element.tag()))
}

pub(crate) fn kind_of(row: Element) -> String {
    classes_of(row).fold(tag_and_role(row), |kind, class| kind + "." + class)
}

/// Whether the element can be a row of this kind. Rows with markup of their own may have any classes.
pub(crate) fn is_of_kind(element: Element, kind: &str) -> bool {
    let mut parts = kind.split('.');
    if !kind.starts_with(element.tag()) || parts.next() != Some(&tag_and_role(element)) {
        return false;
    }
    let (wanted, own): (BTreeSet<_>, BTreeSet<_>) = (parts.collect(), classes_of(element).collect());
    let shared = wanted.intersection(&own).count();
    is_marked_as_row(element) || wanted == own || (shared > 0 && 2 * shared >= wanted.len().min(own.len()))
}

pub(crate) fn are_alike(row: Element, other: Element) -> bool {
    is_of_kind(other, &kind_of(row))
}

/// Whether `inner`, which is inside `row`, is a row of its own, as a child in a tree is.
pub(crate) fn is_nested_row(row: Element, inner: Element) -> bool {
    let is_recognisable = is_marked_as_row(row) || (classes_of(row).next().is_some() && kind_of(row) == kind_of(inner));
    inner != row && is_recognisable && are_alike(row, inner)
}

/// The tags, roles, ids and classes around a row.
pub(crate) fn list_of(row: Element) -> BTreeSet<String> {
    row.parent().map(words_around).unwrap_or_default()
}

/// The tags, roles, ids and classes of a list and of the elements around it.
pub(crate) fn words_around(list: Element) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for up in list.line().take_while(|up| up.tag() != "body").take(MAX_LIST_ANCESTORS) {
        words.insert(tag_and_role(up));
        words.extend(up.filled("id").filter(|id| is_plain_id(id)).map(|id| format!("#{id}")));
        words.extend(classes_of(up).take(3).map(|class| format!(".{class}")));
    }
    words
}

fn is_plain_id(id: &str) -> bool {
    !looks_generated(id) && !has_digit(id) && !id.contains(char::is_whitespace)
}

/// The classes of an element and of its icon, which tell apart the controls that have no name.
pub(crate) fn look_of(element: Element) -> BTreeSet<String> {
    let icons = std::iter::successors(Some(element), |outer| outer.children().next()).take(3);
    icons.flat_map(classes_of).map(String::from).collect()
}

/// The share of words that two sets have in common, from 0 to 1. Two empty sets agree.
pub(crate) fn agreement(recorded: &str, seen: &BTreeSet<String>) -> f32 {
    let recorded: BTreeSet<_> = recorded.split_whitespace().collect();
    let shared = recorded.iter().filter(|word| seen.contains(**word)).count();
    if recorded.is_empty() && seen.is_empty() {
        1.0
    } else {
        2.0 * shared as f32 / (recorded.len() + seen.len()) as f32
    }
}

/// The elements from just below `row` down to `element`.
pub(crate) fn way_down<'a>(row: Element<'a>, element: Element<'a>) -> Vec<Element<'a>> {
    let mut way: Vec<_> = element.line().take_while(|up| *up != row).take(MAX_PATH_STEPS).collect();
    way.reverse();
    way
}

/// Only displayed siblings are counted, since a survey has no others.
pub(crate) fn path_of(row: Element, element: Element) -> String {
    let step = |element: Element| {
        let earlier = element.parent().into_iter().flat_map(Element::children).take_while(|other| *other != element);
        match earlier.filter(|other| other.tag() == element.tag() && !other.is_undisplayed()).count() {
            0 => element.tag().to_owned(),
            earlier => format!("{}:{}", element.tag(), earlier + 1),
        }
    };
    way_down(row, element).into_iter().map(step).collect::<Vec<_>>().join(" ")
}

pub(crate) fn without_positions(path: &str) -> impl Iterator<Item = &str> {
    path.split_whitespace().map(|step| step.split(':').next().unwrap_or_default())
}

/// The element of `sibling` that is in the place that `element` has in `row`. It may be hidden until it is hovered.
pub(super) fn counterpart<'a>(row: Element<'a>, element: Element<'a>, sibling: Element<'a>) -> Option<Element<'a>> {
    let mut found = vec![sibling];
    for step in way_down(row, element) {
        found = found.into_iter().flat_map(Element::children).filter(|child| child.tag() == step.tag()).collect();
    }
    found.retain(|other| other.input_type() == element.input_type());
    let (name, path, look) = (super::reads(element), path_of(row, element), look_of(element));
    let likeness = |other: &Element| {
        (super::reads(*other) == name && !name.is_empty(), look_of(*other) == look, path_of(sibling, *other) == path)
    };
    found.into_iter().rev().max_by_key(likeness)
}

/// Whether two links or inputs serve the same purpose for different records: `/issues/3` and `/issues/8`, or two boxes
/// of one group.
pub(super) fn are_uniform(one: Element, other: Element) -> bool {
    if let (Some(one), Some(other)) = (one.filled("name"), other.filled("name")) {
        return without_digits(one) == without_digits(other);
    }
    let (Some(one_address), Some(other_address)) = (one.filled("href"), other.filled("href")) else { return false };
    let [one_parts, other_parts] =
        [one_address, other_address].map(|address| address.split(['/', '?', '&', '=', '#']).collect::<Vec<_>>());
    let mut differences = one_parts.iter().zip(&other_parts).filter(|(one, other)| one != other).peekable();
    let are_ids = |(one, other): (&&str, &&str)| has_digit(one) && has_digit(other);
    one_parts.len() == other_parts.len() && differences.peek().is_some() && differences.all(are_ids)
}

fn without_digits(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "")
}
