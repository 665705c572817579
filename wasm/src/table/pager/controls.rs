//! Reads one control that may be a part of a pager: where it leads, and whether it is safe to press.

use super::labels::{self, Direction, Meaning};
use crate::{
    aria::collapse,
    capture::{Content, Element},
    driver::risk,
    table::{
        cell_text::{CellText, is_ligature},
        class_words, has_any, words_in,
    },
    target::text::{visible, within},
};

/// A pager's control has no more elements in it than this.
const MAX_CONTROL_ELEMENTS: usize = 12;

pub(super) struct Control<'a> {
    pub element: Element<'a>,
    /// The text that a person sees.
    pub text: String,
    /// That text, and the names for screen readers and tooltips.
    pub labels: Vec<String>,
    pub is_enabled: bool,
}

/// Where a control leads, and how that is known.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    pub direction: Direction,
    pub source: Source,
    /// The control itself shows that it is about pages.
    pub is_about_pages: bool,
    /// Its label may be "Next" in another language, or anything else.
    pub has_unknown_words: bool,
}

/// The most certain comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Words,
    Arrow,
    DoubleArrow,
}

pub(super) fn is_control(element: Element) -> bool {
    let is_marked = matches!(element.tag(), "a" | "button")
        || matches!(element.input_type(), Some("submit" | "button" | "image"))
        || matches!(element.attr("role"), Some("button" | "link"));
    let looks_clickable = || {
        (element.node().pointer || element.has("onclick"))
            && !matches!(element.tag(), "label" | "select" | "input" | "summary")
            && within(element).nth(MAX_CONTROL_ELEMENTS).is_none()
            && within(element).skip(1).all(|inner| !matches!(inner.tag(), "a" | "button" | "input" | "select" | "li"))
    };
    !element.node().invisible && (is_marked || looks_clickable())
}

/// The element, and the one around it if that holds nothing else, as a pager's list item does.
pub(super) fn with_wrapper(element: Element) -> impl Iterator<Item = Element> {
    [element].into_iter().chain(element.parent().filter(|parent| parent.children().nth(1).is_none()))
}

impl<'a> Control<'a> {
    pub fn read(element: Element<'a>) -> Option<Self> {
        if within(element).nth(MAX_CONTROL_ELEMENTS).is_some() {
            return None;
        }
        let generated = element.node().before.iter().chain(&element.node().after).map(|it| it.text.clone());
        let text =
            Some(CellText::of(element).text).filter(|text| !text.is_empty()).unwrap_or_else(|| generated.collect());
        let named = with_wrapper(element).chain(within(element).skip(1));
        let names = named.flat_map(|part| ["aria-label", "title", "alt"].map(|name| part.filled(name))).flatten();
        let spoken = Some(visible(element)).filter(|_| !within(element).any(is_ligature));
        let mut labels: Vec<_> = [text.clone()].into_iter().chain(names.map(collapse)).chain(spoken).collect();
        labels.retain(|label| !label.is_empty());
        let is_off = |part: Element| {
            let classes = part.attr("class").unwrap_or_default();
            part.has("disabled")
                || part.node().disabled
                || part.is_true("aria-disabled")
                || has_any(&class_words(part), &["disabled", "unavailable"])
                || classes.split_ascii_whitespace().any(|class| class == "pointer-events-none")
        };
        let is_dead_link =
            element.tag() == "a" && !element.has("href") && !element.node().pointer && !element.has("onclick");
        Some(Self { element, text, labels, is_enabled: !with_wrapper(element).any(is_off) && !is_dead_link })
    }

    pub fn has_page_address(&self) -> bool {
        self.element.attr("href").is_some_and(labels::is_page_address)
    }

    pub fn lead(&self) -> Option<Lead> {
        let meanings: Vec<_> = self.labels.iter().map(|label| labels::meaning_of(label)).collect();
        let has_address = self.has_page_address();
        let names_page = meanings.iter().any(|it| matches!(it, Meaning::Direction { names_page: true, .. }));
        let by_rel =
            words_in(self.element.attr("rel").unwrap_or_default()).iter().find_map(|word| match word.as_str() {
                "next" => Some(Direction::Next),
                "prev" | "previous" => Some(Direction::Previous),
                _ => None,
            });
        let by_words = meanings.iter().find_map(|meaning| match meaning {
            Meaning::Direction { direction, .. } => Some(*direction),
            Meaning::Qualified(direction) if has_address => Some(*direction),
            _ => None,
        });
        let says_more = meanings.iter().any(|meaning| matches!(meaning, Meaning::Other | Meaning::Qualified(_)));
        let direction = by_rel.or(by_words);
        if says_more && !names_page && !(has_address && direction.is_some()) {
            return None;
        }
        if let Some(direction) = direction {
            let is_about_pages = names_page || has_address || by_rel.is_some();
            return Some(Lead { direction, source: Source::Words, is_about_pages, has_unknown_words: false });
        }
        // The class `first` or `next` of a page's number says where that is in the pager.
        if self.text.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let by_own_names =
            labels::direction_in_names(&with_wrapper(self.element).flat_map(names_of).collect::<Vec<_>>());
        let by_icon =
            || labels::direction_in_names(&within(self.element).skip(1).flat_map(names_of).collect::<Vec<_>>());
        // Any button may have an arrow beside its words, as "Approve all →" does.
        let is_only_arrow = has_address || !self.text.contains(char::is_alphabetic);
        let by_arrow = || labels::arrow_in(&self.text).or_else(by_icon).filter(|_| is_only_arrow);
        let (direction, is_double) = by_own_names.or_else(by_arrow)?;
        Some(Lead {
            direction,
            source: if is_double { Source::DoubleArrow } else { Source::Arrow },
            is_about_pages: has_address,
            has_unknown_words: self.labels.iter().any(|label| label.contains(char::is_alphabetic)),
        })
    }

    /// Whether the control is in a form with fields or in a wizard, where a script may send a step's data.
    pub fn is_in_steps(&self) -> bool {
        self.element.ancestors().any(|up| {
            has_any(&class_words(up), &["wizard", "stepper"]) || (up.tag() == "form" && within(up).any(is_entry))
        })
    }

    /// Whether pressing the control could do more than show other rows. `list` is an element of the list.
    pub fn may_write(&self, list: Element, url: &str) -> bool {
        let element = self.element;
        let is_get = |method: Option<&str>| method.is_none_or(|method| method.trim().eq_ignore_ascii_case("get"));
        let sends_request = ["hx-post", "hx-put", "hx-patch", "hx-delete"].iter().any(|name| element.has(name))
            || !is_get(element.attr("data-method").or(element.attr("data-turbo-method")));
        // A list of transfers has that word in the address of each of its pages.
        let has_risky_address =
            element.attr("href").and_then(risk::of_address).is_some_and(|need| risk::of_address(url) != Some(need));
        let submits = match element.tag() {
            "button" => element.attr("type").is_none_or(|kind| kind.eq_ignore_ascii_case("submit")),
            _ => matches!(element.input_type(), Some("submit" | "image")),
        };
        // A form that has only its buttons and hidden fields is how some servers take a page's number.
        let posts_data = |form: Element| {
            let is_scripted = !form.has("method");
            (is_scripted || !is_get(element.attr("formmethod").or(form.attr("method"))))
                && (form.contains(list) || within(form).any(is_entry))
        };
        sends_request
            || has_risky_address
            || (submits && element.has("form"))
            || self.labels.iter().any(|label| risk::of_label(label).is_some() && !labels::is_more_label(label))
            || (submits && element.ancestors().find(|up| up.tag() == "form").is_some_and(posts_data))
    }

    /// Whether the control opens a menu, a file or another tab.
    pub fn opens_something(&self) -> bool {
        let element = self.element;
        element.attr("aria-haspopup").is_some_and(|kind| kind != "false")
            || element.is_true("aria-expanded")
            || element.has("download")
            || element.attr("target").is_some_and(|target| target == "_blank")
    }
}

fn is_entry(element: Element) -> bool {
    (element.is_field() && element.input_type() != Some("hidden")) || element.node().checked.is_some()
}

/// The words of an element's classes and ids, and of the name of the icon that it is.
fn names_of(element: Element) -> Vec<String> {
    let mut words = class_words(element);
    let icons = ["data-icon", "xlink:href"].into_iter().chain((element.tag() == "use").then_some("href"));
    for name in icons.filter_map(|name| element.attr(name)) {
        words.extend(words_in(name).into_iter().chain(["icon".into()]));
    }
    words.extend(
        ["id", "data-testid", "data-test-id"].into_iter().filter_map(|name| element.attr(name)).flat_map(words_in),
    );
    if is_ligature(element) {
        words.extend(words_in(&visible(element)));
    }
    words
}

/// The element's text with a space around each of its parts, so that two numbers never run together.
pub(super) fn spaced_text(element: Element) -> String {
    let part = |child| match child {
        Content::Text(text) => text.to_owned(),
        Content::Element(child) => child.node().value.clone().unwrap_or_else(|| spaced_text(child)),
    };
    element.content().map(part).collect::<Vec<_>>().join(" ")
}
