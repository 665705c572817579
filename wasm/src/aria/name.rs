//! [Accessible Name and Description Computation 1.2](https://w3c.github.io/accname/#computation-steps).

use super::{
    host_language,
    role::{is_focusable, role_of},
    spacing::{Gap, NameBuilder},
    text::{collapse, transformed},
};
use crate::capture::{Content, Element};

/// These two limits make the walk end on any capture, even one whose references form a cycle.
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
    let traversal = Traversal { includes_hidden: element.node().invisible, ..Traversal::default() };
    collapse(&Walk::default().text_of(element, traversal).text)
}

/// The text of a control's `<label>` elements.
pub(crate) fn label_of(control: Element) -> String {
    collapse(&Walk { visited: vec![control], visits: 0 }.labels(control, Traversal::default()))
}

#[derive(Default)]
struct Walk<'a> {
    visited: Vec<Element<'a>>,
    visits: usize,
}

/// How the walk reached an element.
#[derive(Clone, Copy, Default)]
struct Traversal {
    /// The depth of the recursion, which is 0 at the element being named.
    depth: usize,
    in_labelledby: bool,
    includes_hidden: bool,
}

impl Traversal {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

#[derive(Default)]
struct NamePart {
    text: String,
    /// True if the text is an alternative, such as a label, rather than content. It is then set apart by spaces.
    is_alternative: bool,
}

impl<'a> Walk<'a> {
    fn may_visit(&mut self, traversal: Traversal) -> bool {
        self.visits += 1;
        traversal.depth <= MAX_DEPTH && self.visits <= MAX_VISITS
    }

    fn text_of(&mut self, element: Element<'a>, traversal: Traversal) -> NamePart {
        if !self.may_visit(traversal) {
            return NamePart::default();
        }
        let nested = traversal.depth > 0;
        // https://w3c.github.io/accname/#comp_hidden_not_referenced
        if nested && !traversal.includes_hidden {
            if hides_content(element) {
                return NamePart::default();
            }
            if element.node().invisible {
                return NamePart { text: self.content(element, traversal), is_alternative: false };
            }
        }
        let is_revisit = self.visited.contains(&element);
        self.visited.push(element);
        let role = role_of(element);
        if let Some(text) = self.alternative(element, role, traversal, nested && !is_revisit) {
            return NamePart { text, is_alternative: true };
        }

        // https://w3c.github.io/accname/#comp_name_from_content
        let text = match &element.node().value {
            // In Chromium, the content of a text field that lists itself in `aria-labelledby` is its value.
            Some(value) if traversal.in_labelledby && element.is_field() => value.clone(),
            _ if reads_content(element, role, traversal) => self.content(element, traversal),
            _ => String::new(),
        };
        if !text.trim().is_empty() {
            return NamePart { text, is_alternative: false };
        }
        // https://w3c.github.io/accname/#comp_tooltip
        let title = element.filled("title").filter(|_| takes_title(element, role, traversal));
        match title.or(host_language::placeholder(element)) {
            Some(title) => NamePart { text: title.to_owned(), is_alternative: true },
            None => NamePart { text, is_alternative: false },
        }
    }

    /// Runs the steps of the computation that take precedence over an element's content.
    fn alternative(
        &mut self,
        element: Element<'a>,
        role: &str,
        traversal: Traversal,
        embedded: bool,
    ) -> Option<String> {
        let filled = |text: String| Some(text).filter(|text| !text.trim().is_empty());
        if embedded && let Some(value) = self.value(element, role, traversal).and_then(filled) {
            return Some(value);
        }
        if let Some(text) = filled(self.labelledby(element, traversal)) {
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
        filled(self.labels(element, traversal))
            .or_else(|| filled(self.text_of(host_language::caption(element)?, traversal.deeper()).text))
            .or_else(|| host_language::own_name(element))
    }

    /// <https://w3c.github.io/accname/#comp_labelledby>
    fn labelledby(&mut self, element: Element<'a>, traversal: Traversal) -> String {
        if traversal.in_labelledby {
            return String::new();
        }
        let texts = element.follow(&element.node().labelledby).map(|source| {
            let includes_hidden = source.node().invisible || source.line().any(hides_content);
            self.text_of(source, Traversal { in_labelledby: true, includes_hidden, ..traversal.deeper() }).text
        });
        texts.take(MAX_VISITS).collect::<Vec<_>>().join(" ")
    }

    fn labels(&mut self, control: Element<'a>, traversal: Traversal) -> String {
        let mut texts = Vec::new();
        for label in control.labels().take(MAX_VISITS) {
            if !self.visited.contains(&label) {
                texts.push(self.text_of(label, traversal.deeper()).text);
            }
        }
        texts.join(" ")
    }

    /// <https://w3c.github.io/accname/#comp_embedded_control>
    fn value(&mut self, control: Element<'a>, role: &str, traversal: Traversal) -> Option<String> {
        let own = control.node().value.as_deref();
        match role {
            "slider" | "spinbutton" | "scrollbar" | "progressbar" | "meter" => {
                let stated = control.attr("aria-valuetext").or(control.attr("aria-valuenow"));
                stated.or(own).or(control.attr("value")).map(str::to_owned)
            }
            "textbox" | "searchbox" | "combobox" | "listbox" if own.is_some() => own.map(str::to_owned),
            "textbox" | "searchbox" | "combobox" => Some(self.content(control, traversal)),
            "listbox" => {
                let chosen = control.children().filter(|option| option.is_true("aria-selected"));
                Some(chosen.map(|option| self.text_of(option, traversal.deeper()).text).collect::<Vec<_>>().join(" "))
            }
            _ => None,
        }
    }

    /// <https://w3c.github.io/accname/#comp_name_from_content_for_each_child>
    fn content(&mut self, element: Element<'a>, traversal: Traversal) -> String {
        let mut line = NameBuilder::default();
        self.add_content(&mut line, element, traversal);
        line.finish()
    }

    fn add_content(&mut self, line: &mut NameBuilder, element: Element<'a>, traversal: Traversal) {
        let node = element.node();
        let shows_text = traversal.includes_hidden || !node.invisible;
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
                Content::Element(child) if child.is_undisplayed() && !traversal.includes_hidden => {}
                Content::Element(child) if is_ignored_span(child) && self.may_visit(traversal) => {
                    self.add_content(line, child, traversal.deeper());
                }
                Content::Element(child) => {
                    let is_new = traversal.in_labelledby || !self.visited.contains(&child);
                    let piece = if is_new { self.text_of(child, traversal.deeper()) } else { NamePart::default() };
                    line.add(&piece.text, Gap::of(child, piece.is_alternative));
                }
            }
        }
        line.add_generated(node.after.as_ref(), &node.transform);
    }
}

/// Whether Chromium omits this span from the accessibility tree, so that its children become its parent's.
fn is_ignored_span(element: Element) -> bool {
    let node = element.node();
    let is_bare = node.before.is_none() && node.after.is_none() && node.attrs.iter().all(|(name, _)| name == "class");
    element.tag() == "span" && node.display.is_empty() && !node.editable && is_bare
}

fn hides_content(element: Element) -> bool {
    element.is_undisplayed() || element.is_true("aria-hidden") || element.has("inert")
}

fn reads_content(element: Element, role: &str, traversal: Traversal) -> bool {
    if traversal.in_labelledby
        || (NAMED_BY_CONTENT.contains(&role) && (traversal.depth > 0 || !element.node().editable))
    {
        return true;
    }
    if traversal.depth > 0 {
        // Chromium reads the content of these tags, whatever role they imply.
        let is_plain = matches!(element.tag(), "svg" | "details" | "address" | "footer") && !element.has("role");
        return is_plain || !CONTAINERS.contains(&role);
    }
    role == "row" && element.ancestors().any(|up| matches!(up.attr("role"), Some("grid" | "treegrid")))
}

/// A tooltip does not name an element [whose role forbids a name](https://w3c.github.io/aria/#namefromprohibited).
fn takes_title(element: Element, role: &str, traversal: Traversal) -> bool {
    let is_plain = matches!(role, "generic" | "paragraph" | "strong" | "emphasis" | "code" | "time" | "mark");
    role != "none"
        && (!is_plain || traversal.in_labelledby || is_focusable(element) || matches!(element.tag(), "abbr" | "label"))
}
