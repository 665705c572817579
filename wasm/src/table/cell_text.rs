//! Reads a cell as a person sees it: without what is meant for screen readers or shows only on hover. The text keeps the
//! case that the page wrote, whatever a style sheet makes of it.

use super::{box_of, class_words, has_any};
use crate::{
    aria::{collapse, role_of},
    capture::{Content, Element},
    target::text::{visible, within},
};

const MAX_DEPTH: usize = 64;
/// Text for screen readers is clipped to a box of this size or less.
const MAX_UNSEEN_PX: f64 = 2.0;
/// An element that is this far outside its parent has been moved out of sight.
const OUT_OF_SIGHT_PX: f64 = 900.0;
const LOADING_WORDS: &[&str] = &["loading", "loading more", "wird geladen", "chargement", "cargando", "загрузка"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct CellText {
    pub text: String,
    /// The text of the cell's buttons and its other text, if it has both.
    pub buttons_and_rest: Option<(String, String)>,
    pub kind: CellKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum CellKind {
    #[default]
    Data,
    /// All of the text is in links, or in links and buttons.
    Link,
    /// All of the text is in buttons.
    Button,
    /// The cell has only a checkbox, and the text is `true` or `false`.
    Checkbox,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Nothing,
    Link,
    Button,
}

#[derive(Default)]
struct Gathered {
    whole: String,
    buttons: String,
    rest: String,
    has_data: bool,
    has_link: bool,
}

impl CellText {
    pub fn of(cell: Element) -> Self {
        Self::of_content(cell, &|_| true)
    }

    /// Reads the element's own text and that of the children which are `wanted`.
    pub fn of_content(cell: Element, wanted: &dyn Fn(Element) -> bool) -> Self {
        let mut gathered = Gathered::default();
        gathered.add(cell, Within::Nothing, 0, wanted);
        let [text, buttons, rest] = [&gathered.whole, &gathered.buttons, &gathered.rest].map(|text| clean(text));
        if text.is_empty() {
            return Self::of_textless(cell, wanted);
        }
        let kind = match () {
            () if rest.is_empty() => CellKind::Button,
            () if gathered.has_link && !gathered.has_data => CellKind::Link,
            () => CellKind::Data,
        };
        Self { text, buttons_and_rest: (!buttons.is_empty() && !rest.is_empty()).then_some((buttons, rest)), kind }
    }

    /// A cell without text may still show a checkbox, or a picture that has a name. The icon of a control is no data.
    fn of_textless(cell: Element, wanted: &dyn Fn(Element) -> bool) -> Self {
        let parts = || [cell].into_iter().chain(cell.children().filter(|child| wanted(*child)).flat_map(within));
        let is_checked = |part: Element| part.node().checked.or_else(|| part.attr("aria-checked")?.parse().ok());
        if let Some(checked) = parts().find_map(is_checked) {
            return Self { text: checked.to_string(), kind: CellKind::Checkbox, ..Self::default() };
        }
        let is_in_control = |part: &Element| {
            let mut around = part.line().take_while(|up| Some(*up) != cell.parent());
            around.any(|up| control_kind(up) != Within::Nothing || up.node().invisible)
        };
        let name = |part: Element| {
            let is_picture = matches!(part.tag(), "img" | "svg" | "i") || (part != cell && visible(part).is_empty());
            let names = ["alt", "aria-valuenow", "aria-label", "title"].into_iter().filter(|_| is_picture);
            let label = names.into_iter().find_map(|name| part.filled(name)).map(clean);
            label.or_else(|| is_clipped(part).then(|| visible(part))).filter(|name| !name.is_empty())
        };
        Self { text: parts().filter(|part| !is_in_control(part)).find_map(name).unwrap_or_default(), ..Self::default() }
    }
}

impl Gathered {
    fn add(&mut self, element: Element, around: Within, depth: usize, wanted: &dyn Fn(Element) -> bool) {
        let node = element.node();
        let around = if around == Within::Nothing { control_kind(element) } else { around };
        if let Some(value) = node.value.as_ref().filter(|_| !node.invisible && element.input_type() != Some("image")) {
            return self.push(value, around);
        }
        for child in element.content() {
            match child {
                Content::Text(text) if !node.invisible && !node.hides_text => self.push(text, around),
                Content::Element(child) if depth < MAX_DEPTH && (depth > 0 || wanted(child)) && !is_unseen(child) => {
                    let gap = if child.is_inline() && child.tag() != "br" { "" } else { " " };
                    self.push(gap, around);
                    self.add(child, around, depth + 1, wanted);
                    self.push(gap, around);
                }
                _ => {}
            }
        }
    }

    fn push(&mut self, text: &str, around: Within) {
        self.whole += text;
        *(if around == Within::Button { &mut self.buttons } else { &mut self.rest }) += text;
        self.has_link |= around != Within::Nothing;
        self.has_data |= around == Within::Nothing && text.contains(char::is_alphanumeric);
    }
}

fn control_kind(element: Element) -> Within {
    if !matches!(element.tag(), "a" | "button" | "input" | "summary") && !element.has("role") {
        return Within::Nothing;
    }
    match role_of(element) {
        "button" => Within::Button,
        "link" => Within::Link,
        _ => Within::Nothing,
    }
}

/// Collapses white space, and drops the glyphs of icon fonts and the characters that only steer line breaks.
fn clean(text: &str) -> String {
    let is_filler = |c: char| matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{feff}' | '\u{200b}' | '\u{ad}');
    if text.is_ascii() { collapse(text) } else { collapse(&text.replace(is_filler, "")) }
}

/// Whether a person sees none of the element's text.
pub(super) fn is_unseen(element: Element) -> bool {
    let node = element.node();
    element.is_undisplayed()
        || node.transparent
        || (node.svg && matches!(element.tag(), "title" | "desc" | "defs"))
        || matches!(element.attr("role"), Some("menu" | "tooltip"))
        || is_clipped(element)
        || is_ligature(element)
        || is_out_of_sight(element)
}

fn is_clipped(element: Element) -> bool {
    element.node().clips && element.node().rect.is_some_and(|[.., width, height]| width.min(height) <= MAX_UNSEEN_PX)
}

fn is_out_of_sight(element: Element) -> bool {
    let Some(([x, y, width, height], [left, top, outer_width, _])) =
        element.node().rect.zip(element.parent().and_then(box_of))
    else {
        return false;
    };
    let distance = (left - x - width).max(top - y - height).max(x - left - outer_width - OUT_OF_SIGHT_PX);
    distance > OUT_OF_SIGHT_PX && width + height > 0.0
}

/// An icon font may draw a word, such as `chevron_right`, as one picture.
pub(super) fn is_ligature(element: Element) -> bool {
    let is_icon = element.tag() == "mat-icon" || element.attr("class").is_some_and(|class| class.contains("material-"));
    is_icon && (element.tag() == "mat-icon" || has_any(&class_words(element), &["icons", "symbols"]))
}

/// Whether the text only says that content is on its way.
pub(super) fn says_loading(text: &str) -> bool {
    text.len() < 24 && LOADING_WORDS.contains(&text.trim_end_matches(['.', '…', ' ']).to_lowercase().as_str())
}
