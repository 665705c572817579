//! [Accessible Name and Description Computation 1.2](https://w3c.github.io/accname/#computation-steps).

use super::{
    host_language,
    role::{is_focusable, role_of},
    spacing::{Gap, Line},
    text::{collapse, transformed},
};
use crate::capture::{Content, Element};

/// Together these end the walk over any capture, however its links loop.
const MAX_DEPTH: usize = 64;
const MAX_VISITS: usize = 1000;

/// [Roles that are named by their content](https://w3c.github.io/aria/#namefromcontent).
#[rustfmt::skip]
const NAMED_BY_CONTENT: &[&str] = &[
    "button", "cell", "checkbox", "columnheader", "gridcell", "heading", "link", "menuitem", "menuitemcheckbox",
    "menuitemradio", "option", "radio", "rowheader", "switch", "tab", "term", "tooltip", "treeitem", "doc-backlink",
    "doc-biblioref", "doc-glossref", "doc-noteref",
];

/// Chromium leaves the content of these out of an ancestor's name, so that a menu item is not named by its submenu.
#[rustfmt::skip]
const CONTAINERS: &[&str] = &[
    "alert", "alertdialog", "application", "article", "banner", "blockquote", "combobox", "comment", "complementary",
    "contentinfo", "dialog", "document", "feed", "figure", "form", "grid", "group", "img", "listbox", "log", "main",
    "marquee", "menu", "menubar", "meter", "navigation", "note", "progressbar", "radiogroup", "scrollbar", "search",
    "searchbox", "separator", "slider", "spinbutton", "status", "suggestion", "tablist", "tabpanel", "textbox", "timer",
    "toolbar", "tree", "treegrid", "graphics-document", "graphics-symbol",
];

pub(crate) fn name_of(element: Element) -> String {
    let step = Step { hidden_too: element.node().invisible, ..Step::default() };
    collapse(&Walk::default().text_of(element, step).text)
}

/// The text of a control's `<label>` elements.
pub(crate) fn label_of(control: Element) -> String {
    collapse(&Walk { visited: vec![control], visits: 0 }.labels(control, Step::default()))
}

#[derive(Default)]
struct Walk<'a> {
    visited: Vec<Element<'a>>,
    visits: usize,
}

/// How the walk came to an element.
#[derive(Clone, Copy, Default)]
struct Step {
    /// 0 at the element that is being named.
    depth: usize,
    in_labelledby: bool,
    hidden_too: bool,
}

impl Step {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

#[derive(Default)]
struct Piece {
    text: String,
    /// It stands for the element rather than being its text, so it does not run on with its neighbours.
    apart: bool,
}

impl<'a> Walk<'a> {
    fn may_visit(&mut self, step: Step) -> bool {
        self.visits += 1;
        step.depth <= MAX_DEPTH && self.visits <= MAX_VISITS
    }

    fn text_of(&mut self, element: Element<'a>, step: Step) -> Piece {
        if !self.may_visit(step) {
            return Piece::default();
        }
        let nested = step.depth > 0;
        // https://w3c.github.io/accname/#comp_hidden_not_referenced
        if nested && !step.hidden_too {
            if hides_content(element) {
                return Piece::default();
            }
            if element.node().invisible {
                return Piece { text: self.content(element, step), apart: false };
            }
        }
        let is_revisit = self.visited.contains(&element);
        self.visited.push(element);
        let role = role_of(element);
        if let Some(text) = self.alternative(element, role, step, nested && !is_revisit) {
            return Piece { text, apart: true };
        }

        // https://w3c.github.io/accname/#comp_name_from_content
        let text = match &element.node().value {
            // To Chromium, a text field that lists itself among its labels has its value for content.
            Some(value) if step.in_labelledby && element.is_field() => value.clone(),
            _ if reads_content(element, role, step) => self.content(element, step),
            _ => String::new(),
        };
        if !text.trim().is_empty() {
            return Piece { text, apart: false };
        }
        // https://w3c.github.io/accname/#comp_tooltip
        let title = element.filled("title").filter(|_| takes_title(element, role, step));
        match title.or(host_language::placeholder(element)) {
            Some(title) => Piece { text: title.to_owned(), apart: true },
            None => Piece { text, apart: false },
        }
    }

    /// The steps that go before an element's content.
    fn alternative(&mut self, element: Element<'a>, role: &str, step: Step, embedded: bool) -> Option<String> {
        let filled = |text: String| Some(text).filter(|text| !text.trim().is_empty());
        if embedded && let Some(value) = self.value(element, role, step).and_then(filled) {
            return Some(value);
        }
        if let Some(text) = filled(self.labelledby(element, step)) {
            return Some(text);
        }
        // https://w3c.github.io/accname/#comp_label
        if let Some(label) = element.filled("aria-label").filter(|_| element.tag() != "slot") {
            return Some(label.to_owned());
        }
        // https://w3c.github.io/accname/#comp_host_language_label
        if role == "none" {
            return None;
        }
        filled(self.labels(element, step))
            .or_else(|| filled(self.text_of(host_language::caption(element)?, step.deeper()).text))
            .or_else(|| host_language::own_name(element))
    }

    /// <https://w3c.github.io/accname/#comp_labelledby>
    fn labelledby(&mut self, element: Element<'a>, step: Step) -> String {
        if step.in_labelledby {
            return String::new();
        }
        let texts = element.follow(&element.node().labelledby).map(|source| {
            let hidden_too = source.node().invisible || source.line().any(hides_content);
            self.text_of(source, Step { in_labelledby: true, hidden_too, ..step.deeper() }).text
        });
        texts.take(MAX_VISITS).collect::<Vec<_>>().join(" ")
    }

    fn labels(&mut self, control: Element<'a>, step: Step) -> String {
        let mut texts = Vec::new();
        for label in control.labels().take(MAX_VISITS) {
            if !self.visited.contains(&label) {
                texts.push(self.text_of(label, step.deeper()).text);
            }
        }
        texts.join(" ")
    }

    /// <https://w3c.github.io/accname/#comp_embedded_control>
    fn value(&mut self, control: Element<'a>, role: &str, step: Step) -> Option<String> {
        let own = control.node().value.as_deref();
        match role {
            "slider" | "spinbutton" | "scrollbar" | "progressbar" | "meter" => {
                let stated = control.attr("aria-valuetext").or(control.attr("aria-valuenow"));
                stated.or(own).or(control.attr("value")).map(str::to_owned)
            }
            "textbox" | "searchbox" | "combobox" | "listbox" if own.is_some() => own.map(str::to_owned),
            "textbox" | "searchbox" | "combobox" => Some(self.content(control, step)),
            "listbox" => {
                let chosen = control.children().filter(|option| option.is_true("aria-selected"));
                Some(chosen.map(|option| self.text_of(option, step.deeper()).text).collect::<Vec<_>>().join(" "))
            }
            _ => None,
        }
    }

    /// <https://w3c.github.io/accname/#comp_name_from_content_for_each_child>
    fn content(&mut self, element: Element<'a>, step: Step) -> String {
        let mut line = Line::default();
        self.add_content(&mut line, element, step);
        line.finish()
    }

    fn add_content(&mut self, line: &mut Line, element: Element<'a>, step: Step) {
        let node = element.node();
        let shows_text = step.hidden_too || !node.invisible;
        let is_closed = element.tag() == "details" && !element.has("open");
        line.add_generated(node.before.as_ref(), &node.transform);
        for child in element.content().chain(element.follow(&node.owns).map(Content::Element)) {
            match child {
                Content::Text(own) if shows_text && !is_closed => {
                    line.add(&transformed(own, &node.transform), Gap::None)
                }
                Content::Text(_) => {}
                Content::Element(child) if is_closed && child.tag() != "summary" => {}
                Content::Element(child) if child.node().svg && matches!(child.tag(), "title" | "desc" | "defs") => {}
                Content::Element(child) if child.is_undisplayed() && !step.hidden_too => {}
                Content::Element(child) if is_mere_span(child) && self.may_visit(step) => {
                    self.add_content(line, child, step.deeper());
                }
                Content::Element(child) => {
                    let is_new = step.in_labelledby || !self.visited.contains(&child);
                    let piece = if is_new { self.text_of(child, step.deeper()) } else { Piece::default() };
                    line.add(&piece.text, Gap::of(child, piece.apart));
                }
            }
        }
        line.add_generated(node.after.as_ref(), &node.transform);
    }
}

/// Chromium keeps no object for it, so its children count as siblings of what is around it.
fn is_mere_span(element: Element) -> bool {
    let node = element.node();
    let is_bare = node.before.is_none() && node.after.is_none() && node.attrs.iter().all(|(name, _)| name == "class");
    element.tag() == "span" && node.display.is_empty() && !node.editable && is_bare
}

fn hides_content(element: Element) -> bool {
    element.is_undisplayed() || element.is_true("aria-hidden") || element.has("inert")
}

fn reads_content(element: Element, role: &str, step: Step) -> bool {
    if step.in_labelledby || (NAMED_BY_CONTENT.contains(&role) && (step.depth > 0 || !element.node().editable)) {
        return true;
    }
    if step.depth > 0 {
        // Chromium does read through these tags, whatever role they imply.
        let is_plain = matches!(element.tag(), "svg" | "details" | "address" | "footer") && !element.has("role");
        return is_plain || !CONTAINERS.contains(&role);
    }
    role == "row" && element.ancestors().any(|up| matches!(up.attr("role"), Some("grid" | "treegrid")))
}

/// A tooltip does not name an element [whose role forbids a name](https://w3c.github.io/aria/#namefromprohibited).
fn takes_title(element: Element, role: &str, step: Step) -> bool {
    let is_plain = matches!(role, "generic" | "paragraph" | "strong" | "emphasis" | "code" | "time" | "mark");
    role != "none"
        && (!is_plain || step.in_labelledby || is_focusable(element) || matches!(element.tag(), "abbr" | "label"))
}
