//! Splits a card into its pieces of text, and gives each a column that is the same in the other cards.

use std::collections::HashMap;

use super::{
    Cells, Column,
    cell_text::{CellKind, CellText, is_unseen},
    class_words, has_any, words_in,
};
use crate::{
    aria::role_of,
    capture::{Content, Element},
    rows::shape,
};

const MAX_DEPTH: usize = 40;
const MAX_FIELDS: usize = 100;
const MAX_LABEL_CHARS: usize = 40;

/// A class that begins with one of these words says how an element looks, and not what it holds.
#[rustfmt::skip]
const STYLE_CLASSES: &[&str] = &[
    "text", "font", "flex", "grid", "col", "row", "d", "m", "p", "mt", "mb", "ml", "mr", "ms", "me", "mx", "my", "pt", "pb",
    "pl", "pr", "px", "py", "w", "h", "bg", "fw", "fs", "border", "rounded", "shadow", "align", "justify", "items", "gap",
    "float", "pull", "truncate", "leading", "tracking", "whitespace", "overflow", "inline", "block", "relative", "absolute",
    "is", "has", "js", "ng", "tw", "u", "ui", "mui", "btn", "hover", "space", "line", "self", "shrink", "grow", "min", "max",
];
/// These words of a class tell nothing of its content.
#[rustfmt::skip]
const EMPTY_WORDS: &[&str] = &[
    "card", "item", "list", "cell", "field", "value", "text", "content", "body", "inner", "wrapper", "wrap", "container",
    "box", "left", "right", "main", "small", "large", "muted", "bold", "link", "root", "group", "table", "row", "col",
    "primary", "secondary", "info", "header", "footer", "top", "bottom", "uppercase", "italic", "underline", "clearfix",
    "dropdown", "menu", "icon",
];

struct Field<'a> {
    holder: Element<'a>,
    text: CellText,
}

pub(super) fn of(card: Element) -> (Vec<Column>, Cells) {
    let mut fields = Vec::new();
    collect(card, card, 0, &mut fields);
    let (mut columns, mut cells) = (Vec::new(), Vec::new());
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut fields = fields.into_iter().peekable();
    while let Some(mut field) = fields.next() {
        let label = match label_in(&field).filter(|_| fields.peek().is_some_and(|next| label_in(next).is_none())) {
            Some(label) => fields.next().map(|value| field = value).and(Some(label)),
            None => take_leading_label(&mut field),
        };
        let label = label.or_else(|| stated_name(card, field.holder));
        let path = label.as_ref().map_or_else(|| path_of(card, field.holder), |label| format!("={label}"));
        let count = counts.entry(path.clone()).or_default();
        let key = format!("{path} {count}");
        *count += 1;
        let may_repeat = shape::classes_of(field.holder).next().is_some() || matches!(field.holder.tag(), "a" | "li");
        let (is_guessed, family) = (label.is_none(), may_repeat.then_some(path));
        let name = label.unwrap_or_else(|| guessed_name(card, field.holder));
        columns.push(Column { key: key.clone(), name, is_guessed, family });
        cells.push((key, field.text));
    }
    (columns, cells)
}

/// An element's own text and the inline elements in it are one field. Each other child has fields of its own.
fn collect<'a>(card: Element<'a>, element: Element<'a>, depth: usize, fields: &mut Vec<Field<'a>>) {
    if depth > MAX_DEPTH || fields.len() >= MAX_FIELDS {
        return;
    }
    let has_words = |child| matches!(child, Content::Text(text) if text.contains(char::is_alphanumeric));
    let is_styling = |child: Element| matches!(child.tag(), "b" | "strong" | "em" | "mark" | "sup" | "sub");
    let is_run = element.content().any(has_words) || element.children().all(is_styling);
    // What has a class and follows all the words is a badge or a tag, and no part of them.
    let is_after_words = |child: &Content| !matches!(child, Content::Text(text) if !text.trim().is_empty());
    let content: Vec<_> = element.content().collect();
    let trailing = content.iter().rev().take_while(|child| is_after_words(child));
    let badges: Vec<_> = trailing
        .filter_map(|child| if let Content::Element(child) = child { Some(*child) } else { None })
        .filter(|child| child.tag() == "span" && shape::classes_of(*child).next().is_some())
        .collect();
    let runs_on = |child: Element| {
        is_run && child.is_inline() && child.children().all(Element::is_inline) && !badges.contains(&child)
    };
    let is_leaf = element.children().next().is_none();
    let mut own = Some(CellText::of_content(element, &runs_on)).filter(|own| {
        is_run
            && own.kind != CellKind::Checkbox
            && own.text.contains(char::is_alphanumeric)
            && !(is_leaf && matches!(element.tag(), "img" | "svg"))
    });
    if let Some(own) = &mut own
        && shape::way_down(card, element).into_iter().any(is_button)
    {
        own.kind = CellKind::Button;
    }
    for child in element.content() {
        match child {
            Content::Element(child)
                if is_unseen(child)
                    || child.node().svg
                    || shape::is_nested_row(card, child) && is_tree(card, child) => {}
            Content::Element(child) if !runs_on(child) => collect(card, child, depth + 1, fields),
            Content::Text(text) if text.trim().is_empty() => {}
            _ => fields.extend(own.take().map(|text| Field { holder: element, text })),
        }
    }
    fields.extend(own.map(|text| Field { holder: element, text }));
}

fn is_button(element: Element) -> bool {
    element.tag() == "button"
        || element.attr("role") == Some("button")
        || has_any(&class_words(element), &["btn", "button"])
}

/// A nested item that is built like its card is a row of its own, as a reply is. Any other is a value, as a tag is.
fn is_tree(card: Element, inner: Element) -> bool {
    let outline = |row: Element| (shape::kind_of(row), row.children().next().map(shape::kind_of));
    outline(card) == outline(inner)
}

fn label_in(field: &Field) -> Option<String> {
    let text = field.text.text.as_str();
    let label = if field.holder.tag() == "dt" { Some(text.trim_end_matches(':')) } else { text.strip_suffix(':') };
    label.map(str::trim).filter(|label| label.chars().count() <= MAX_LABEL_CHARS).map(String::from)
}

/// Splits `<b>Price:</b> 12`. A colon in plain text may be a part of the value, as in "Re: lunch".
fn take_leading_label(field: &mut Field) -> Option<String> {
    let holder = field.holder.children().next()?;
    let label = label_in(&Field { holder, text: CellText::of(holder) })?;
    let value = field.text.text.strip_prefix(&label)?.trim_start().strip_prefix(':')?.trim();
    field.text.text = Some(value.to_owned()).filter(|value| !value.is_empty())?;
    Some(label)
}

fn stated_name(card: Element, holder: Element) -> Option<String> {
    let name = ["data-label", "data-field", "itemprop"].into_iter().find_map(|name| holder.filled(name));
    name.filter(|name| holder != card && name.chars().count() <= MAX_LABEL_CHARS).map(String::from)
}

/// The tags and first classes from the card down to the text. A link or a bold face that only some cards have around a
/// text does not make it another column.
fn path_of(card: Element, holder: Element) -> String {
    let step = |element: Element| match shape::classes_of(element).next() {
        Some(class) => Some(format!("{}.{class}", element.tag())),
        None => Some(element.tag().to_owned()).filter(|tag| !matches!(tag.as_str(), "b" | "strong" | "em")),
    };
    shape::way_down(card, holder).into_iter().filter_map(step).collect::<Vec<_>>().join(">")
}

fn guessed_name(card: Element, holder: Element) -> String {
    let card_words: Vec<_> = shape::classes_of(card).flat_map(words_in).collect();
    let name_in = |class: &str| {
        // In `block__element--modifier`, only the element is a name.
        let element = class.split("--").next()?.rsplit("__").next()?;
        let mut words = words_in(element);
        let is_style = STYLE_CLASSES.contains(&words.first()?.as_str()) && !card_words.contains(&words[0]);
        words.retain(|word| word.len() > 1 && !EMPTY_WORDS.contains(&word.as_str()) && !card_words.contains(word));
        Some(words.join(" ")).filter(|name| !name.is_empty() && !is_style)
    };
    let is_wrapper = |up: &Element| *up == holder || up.children().nth(1).is_none();
    let around: Vec<_> = holder.line().take_while(|up| *up != card).take_while(is_wrapper).collect();
    let by_class = around.iter().find_map(|element| shape::classes_of(*element).find_map(name_in));
    let by_markup = || {
        let mut line = holder.line().take_while(|up| Some(*up) != card.parent());
        line.find_map(|up| match up.tag() {
            _ if role_of(up) == "heading" => Some("title"),
            "time" | "relative-time" => Some("date"),
            "address" => Some("address"),
            _ => None,
        })
    };
    let plain = if holder.tag() == "a" { "link" } else { "text" };
    by_class.unwrap_or_else(|| by_markup().unwrap_or(plain).into())
}
