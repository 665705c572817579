//! Finds what a list is called.

use super::shape;
use crate::{
    aria::{name_of, role_of},
    capture::Element,
    target::text::{visible, within},
};

/// How many of the elements around a row are searched.
const MAX_ANCESTORS: usize = 4;
const MAX_WORDS: usize = 6;

/// The nearest legend, label or heading of the list that the row is in.
pub(crate) fn of(row: Element) -> Option<String> {
    let is_title = |element: &Element| {
        (matches!(element.tag(), "legend" | "caption" | "label") || role_of(*element) == "heading")
            && !shape::are_alike(row, *element)
            && within(*element).all(|inner| inner.tag() != "input")
    };
    let caption = |list: Element| {
        let own = (list.has("aria-label") || list.has("aria-labelledby")).then(|| name_of(list));
        let before =
            list.parent()?.children().take_while(|other| *other != list).filter(|it| !it.is_undisplayed()).last();
        let titles = list.children().next().into_iter().chain(before).filter(is_title).map(visible);
        own.into_iter().chain(titles).find(|text| (1..=MAX_WORDS).contains(&text.split_whitespace().count()))
    };
    row.ancestors().take(MAX_ANCESTORS).find_map(caption)
}
