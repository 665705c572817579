//! Reads the visible text in and around an element. The values of fields are never included.

use tabtrace_schema::REDACTED;

use crate::{
    aria::{collapse, role_of, transformed},
    capture::{Content, Element},
};

const MAX_DEPTH: usize = 64;
/// How many ancestors are searched for an element's row or card.
const MAX_ANCESTORS: usize = 16;

/// Returns the element's own visible text, without that of a menu that is open inside it. It is empty for a page or a
/// form, whose text does not identify it.
pub(super) fn own(element: Element) -> String {
    if matches!(element.tag(), "html" | "body" | "form") || element.line().any(Element::is_field) {
        return String::new();
    }
    let is_open_menu = |inner: &Element| {
        (inner.node().floats || matches!(role_of(*inner), "menu" | "group")) && pieces(*inner).nth(1).is_some()
    };
    let whole = visible(element);
    let menu = within(element).skip(1).find(is_open_menu).map(visible).unwrap_or_default();
    Some(collapse(&whole.replacen(&menu, "", 1))).filter(|rest| !rest.is_empty()).unwrap_or(whole)
}

/// Returns the nearest row or card that has more text than the element itself.
pub(crate) fn row(element: Element) -> Option<Element> {
    let own = visible(element);
    let around = || {
        let outside_fields = element.ancestors().take(MAX_ANCESTORS).filter(|up| !up.line().any(Element::is_field));
        outside_fields.take_while(|up| !matches!(up.tag(), "body" | "main"))
    };
    let mut rows = around().filter(|&up| is_row(up)).chain(around().filter(|&up| looks_like_row(up)));
    rows.find(|&row| ![own.as_str(), ""].contains(&visible(row).as_str()))
}

/// Iterates over the element and its displayed descendants, in document order.
pub(crate) fn within(top: Element) -> impl Iterator<Item = Element> {
    let mut pending = vec![top];
    std::iter::from_fn(move || {
        let element = pending.pop()?;
        let first = pending.len();
        pending.extend(element.children().filter(|child| !child.is_undisplayed() && !element.is_field()));
        pending[first..].reverse();
        Some(element)
    })
}

/// Returns the visible text of each element in `top` that directly contains text.
pub(crate) fn pieces(top: Element) -> impl Iterator<Item = String> {
    let has_words = |element: &Element| {
        element.content().any(|child| matches!(child, Content::Text(own) if !own.trim().is_empty()))
    };
    within(top).filter(has_words).map(visible).filter(|text| !text.is_empty())
}

pub(crate) fn heading(row: Element) -> Option<String> {
    within(row).filter(|&inner| role_of(inner) == "heading").map(visible).find(|text| !text.is_empty())
}

/// Returns a row's title: its heading, or else its first meaningful text. Later text is never used, because it could be
/// a secret that is recognised only by the label before it.
pub(super) fn title(row: Element, element: Element) -> Option<String> {
    let is_meaningful = |text: &String| text.contains(char::is_alphabetic) || text.chars().count() > 2;
    let (own, whole) = (visible(element), visible(row));
    // Text directly in the row has no element of its own, so remove the element's text from the row's.
    let loose = |text: String| if text == whole { collapse(&text.replacen(&own, "", 1)) } else { text };
    heading(row).or_else(|| pieces(row).find(is_meaningful).map(loose))
}

fn is_row(element: Element) -> bool {
    let is_card = |class: &str| class.eq_ignore_ascii_case("card") || class.to_ascii_lowercase().ends_with("-card");
    matches!(element.tag(), "tr" | "li")
        || matches!(role_of(element), "row" | "listitem" | "article")
        || element.attr("class").is_some_and(|classes| classes.split_ascii_whitespace().any(is_card))
}

/// Whether the element is one of several similar siblings. Wrappers with no class and large layout sections do not
/// count, since they are similar only by chance.
fn looks_like_row(element: Element) -> bool {
    element.node().repeats && element.has("class") && !element.node().partial
}

pub(crate) fn visible(element: Element) -> String {
    let mut text = String::new();
    gather(element, 0, &mut text);
    collapse(&text)
}

fn gather(element: Element, depth: usize, text: &mut String) {
    let node = element.node();
    if depth > MAX_DEPTH || element.is_field() || (node.svg && matches!(element.tag(), "title" | "desc")) {
        return;
    }
    let is_closed = element.tag() == "details" && !element.has("open");
    for child in element.content() {
        match child {
            Content::Text(own) if !node.invisible && !is_closed => *text += &transformed(own, &node.transform),
            Content::Element(child) if !child.is_undisplayed() && (!is_closed || child.tag() == "summary") => {
                let gap = if child.is_inline() && child.tag() != "br" { "" } else { " " };
                *text += gap;
                gather(child, depth + 1, text);
                *text += gap;
            }
            _ => {}
        }
    }
}

/// Truncates to `limit` characters, ending in an ellipsis. Consecutive redaction markers are merged, and a marker is
/// never cut in half.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    let mut short = String::new();
    for (index, part) in text.split(REDACTED).enumerate() {
        if index > 0 && short.trim_end().ends_with(REDACTED) {
            short.truncate(short.trim_end().len());
        } else if index > 0 {
            short += REDACTED;
        }
        short += part;
    }
    if short.chars().count() <= limit {
        return short;
    }
    let end = short.char_indices().nth(limit - 1).map_or(short.len(), |(end, _)| end);
    let split_marker =
        short.match_indices(REDACTED).map(|(at, _)| at).find(|at| (at + 1..at + REDACTED.len()).contains(&end));
    format!("{}…", short[..split_marker.unwrap_or(end)].trim_end())
}
