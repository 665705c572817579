//! The text that a person sees in and around an element. What fields hold is never part of it.

use tabtrace_schema::REDACTED;

use crate::{
    aria::{collapse, role_of, transformed},
    capture::{Content, Element},
};

const MAX_DEPTH: usize = 64;
/// How far above an element its row or card is sought.
const MAX_CLIMB: usize = 16;

/// The element's own visible text. That of a page or a form says nothing about which one it is.
pub(super) fn own(element: Element) -> String {
    let is_whole = matches!(element.tag(), "html" | "body" | "form");
    if is_whole || element.line().any(Element::is_field) { String::new() } else { visible(element) }
}

/// The nearest row or card that says more than the element itself.
pub(crate) fn row(element: Element) -> Option<Element> {
    let own = visible(element);
    let around = || {
        let outside_fields = element.ancestors().take(MAX_CLIMB).filter(|up| !up.line().any(Element::is_field));
        outside_fields.take_while(|up| !matches!(up.tag(), "body" | "main"))
    };
    let mut rows = around().filter(|&up| is_row(up)).chain(around().filter(|&up| looks_like_row(up)));
    rows.find(|&row| ![own.as_str(), ""].contains(&visible(row).as_str()))
}

/// The element and all that is shown in it, in the order of the page.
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

/// The text of each element in it that has words of its own.
pub(crate) fn pieces(top: Element) -> impl Iterator<Item = String> {
    let has_words = |element: &Element| {
        element.content().any(|child| matches!(child, Content::Text(own) if !own.trim().is_empty()))
    };
    within(top).filter(has_words).map(visible).filter(|text| !text.is_empty())
}

pub(crate) fn heading(row: Element) -> Option<String> {
    within(row).filter(|&inner| role_of(inner) == "heading").map(visible).find(|text| !text.is_empty())
}

/// What a row is called. No later piece is taken, which could be a secret without the label that gives it away.
pub(super) fn title(row: Element, element: Element) -> Option<String> {
    let is_telling = |text: &String| text.contains(char::is_alphabetic) || text.chars().count() > 2;
    let (own, whole) = (visible(element), visible(row));
    // Words that stand loose in the row have no element, so the row's text has the element's own in it.
    let loose = |text: String| if text == whole { collapse(&text.replacen(&own, "", 1)) } else { text };
    heading(row).or_else(|| pieces(row).find(is_telling).map(loose))
}

fn is_row(element: Element) -> bool {
    let is_card = |class: &str| class.eq_ignore_ascii_case("card") || class.to_ascii_lowercase().ends_with("-card");
    matches!(element.tag(), "tr" | "li")
        || matches!(role_of(element), "row" | "listitem" | "article")
        || element.attr("class").is_some_and(|classes| classes.split_ascii_whitespace().any(is_card))
}

/// One of several alike. Bare wrappers are alike by chance, and so are the large parts of a layout.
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

/// At most `limit` characters, with an ellipsis where some were dropped. A run of redactions becomes one, and none is
/// cut in half.
pub(super) fn shorten(text: &str, limit: usize) -> String {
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
