//! Builds the lines of an outline from the sensors' surveys. Secret fields are already concealed in a survey, but other
//! text is redacted only when the lines are written.

use std::{collections::HashMap, rc::Rc};

use super::Handle;
use crate::{
    aria::{collapse, name_of, role_of},
    capture::{Capture, Content, Element, NodeId, PICKER_INPUT_TYPES},
    target::{begins_pointer, has_handler, is_widget},
};

/// Roles that add nothing to their text, and so get no line of their own.
#[rustfmt::skip]
const TEXT_ONLY_ROLES: &[&str] = &[
    "generic", "none", "document", "rowgroup", "strong", "emphasis", "code", "time", "mark", "subscript", "superscript",
    "insertion", "sectionheader", "sectionfooter",
];
/// Roles that take their name from their content, which the lines below them would repeat.
const CELLS: &[&str] = &["cell", "gridcell", "columnheader", "rowheader", "row", "term", "tooltip"];
/// Roles whose line is kept even when it is empty.
const KEPT_WHEN_EMPTY: &[&str] = &["cell", "gridcell", "columnheader", "separator", "progressbar", "meter", "iframe"];
/// Containers that get a ref, because a caller may want to read only that part of the page.
const CONTAINERS_WITH_REFS: &[&str] =
    &["alertdialog", "dialog", "form", "grid", "listbox", "main", "menu", "navigation", "table", "tree"];
/// Running text is split into lines of about this length, at a break between blocks.
const LINE_BYTES: usize = 160;

/// The survey of one document, with those of its iframes.
pub struct SurveyedDocument {
    pub document: Rc<str>,
    pub capture: Capture,
    /// For each iframe element, the survey of its document or the reason why there is none.
    pub frames: HashMap<NodeId, Result<SurveyedDocument, String>>,
}

#[derive(Clone, Debug)]
pub struct OutlineLine {
    pub parent: Option<usize>,
    pub depth: usize,
    /// The ARIA role, or `text` for running text.
    pub role: &'static str,
    pub name: String,
    /// The element's states as they are written, such as ` [level=1] [focused]`.
    pub states: String,
    /// The element's text or value.
    pub text: String,
    pub properties: Vec<(&'static str, String)>,
    /// The line's element. For running text, this is the element in which the text begins.
    pub handle: Handle,
    pub has_ref: bool,
    pub is_interactive: bool,
    /// The element's `id` and `name` attributes, used to guess what a failed selector meant.
    pub hints: String,
    /// The element's top and bottom, relative to the tab's viewport.
    pub span: [f64; 2],
}

pub fn outline(surveyed: &SurveyedDocument) -> Vec<OutlineLine> {
    let mut builder = Builder::default();
    builder.document(
        surveyed,
        WalkContext {
            surveyed,
            parent: None,
            depth: 0,
            top: 0.0,
            span: [0.0; 2],
            is_in_control: false,
            is_in_label: false,
        },
    );
    builder.lines
}

#[derive(Default)]
struct Builder {
    lines: Vec<OutlineLine>,
    /// Running text that has not been added as a line yet.
    pending: Option<OutlineLine>,
}

/// The state that an element inherits from its ancestors during the walk.
#[derive(Clone, Copy)]
struct WalkContext<'a> {
    surveyed: &'a SurveyedDocument,
    parent: Option<usize>,
    depth: usize,
    /// The top of the document's viewport, relative to the tab's.
    top: f64,
    span: [f64; 2],
    is_in_control: bool,
    /// True inside a label whose text is already written as its control's name.
    is_in_label: bool,
}

impl WalkContext<'_> {
    fn line(self, role: &'static str, element: Element) -> OutlineLine {
        let (name, states, text, properties, hints) = Default::default();
        let handle = Handle { document: self.surveyed.document.clone(), node: element.id() };
        let Self { parent, depth, span, .. } = self;
        OutlineLine {
            parent,
            depth,
            role,
            name,
            states,
            text,
            properties,
            handle,
            has_ref: false,
            is_interactive: false,
            hints,
            span,
        }
    }
}

impl Builder {
    fn document<'a>(&mut self, surveyed: &'a SurveyedDocument, context: WalkContext<'a>) {
        if let Some(top) = surveyed.capture.get(surveyed.capture.subject()) {
            self.element(top, WalkContext { surveyed, ..context });
            self.flush();
        }
    }

    fn flush(&mut self) {
        if let Some(line) = self.pending.take() {
            self.lines.push(OutlineLine { text: collapse(&line.text), ..line });
        }
    }

    fn add_text(&mut self, text: &str, holder: Element, context: WalkContext) {
        if self.pending.is_some() || !text.trim().is_empty() {
            self.pending.get_or_insert_with(|| context.line("text", holder)).text += text;
        }
    }

    fn add_break(&mut self) {
        match &mut self.pending {
            Some(line) if line.text.len() < LINE_BYTES => line.text.push(' '),
            _ => self.flush(),
        }
    }

    fn content(&mut self, element: Element, context: WalkContext) {
        for child in element.content() {
            match child {
                Content::Text(text) if !element.node().invisible && !context.is_in_label => {
                    self.add_text(text, element, context)
                }
                Content::Text(_) => {}
                Content::Element(child) => self.element(child, context),
            }
        }
    }

    fn element(&mut self, element: Element, mut context: WalkContext) {
        let node = element.node();
        if is_hidden(element) {
            return;
        }
        context.span = node.rect.map_or(context.span, |[_, y, _, height]| [context.top + y, context.top + y + height]);
        let role = role_in_outline(element);
        let is_control = is_widget(role) || node.editable || element.tag() == "select";
        let is_clickable = !is_control && is_clickable(element, role, context.is_in_control);
        let has_ref = is_control || is_clickable || node.scrolls || matches!(role, "iframe" | "canvas");
        let is_own_name = |control: Element| control.has("aria-label") || control.has("aria-labelledby");
        context.is_in_label |=
            element.follow(node.control.as_slice()).any(|control| !is_own_name(control) && !control.node().invisible);
        if node.invisible || (TEXT_ONLY_ROLES.contains(&role) && !has_ref) {
            let breaks = !element.is_inline() || element.tag() == "br";
            breaks.then(|| self.add_break());
            self.content(element, context);
            breaks.then(|| self.add_break());
            return;
        }

        self.flush();
        let at = self.lines.len();
        let has_own_name = ["aria-label", "aria-labelledby", "title"].iter().any(|name| element.has(name));
        let is_named =
            has_own_name || !(CELLS.contains(&role) || matches!(role, "generic" | "paragraph" | "listitem" | "list"));
        let name = if node.stands_for.is_empty() && is_named { name_of(element) } else { String::new() };
        self.lines.push(OutlineLine {
            states: states(element, role, is_clickable),
            text: value(element, role),
            properties: properties(element, role, &name),
            has_ref: has_ref || CONTAINERS_WITH_REFS.contains(&role),
            is_interactive: has_ref,
            hints: ["id", "name"]
                .iter()
                .filter(|_| has_ref)
                .filter_map(|name| element.attr(name))
                .collect::<Vec<_>>()
                .join(" "),
            name,
            ..context.line(role, element)
        });
        let is_in_control = context.is_in_control || is_control;
        let inside =
            WalkContext { parent: Some(at), depth: context.depth + 1, is_in_control, is_in_label: false, ..context };
        match context.surveyed.frames.get(&element.id()) {
            Some(Ok(frame)) => {
                self.document(frame, WalkContext { top: context.span[0], is_in_control: false, ..inside })
            }
            Some(Err(reason)) => self.lines[at].properties.push(("unread", reason.clone())),
            None => self.content(element, inside),
        }
        self.flush();
        self.fold(at, (is_clickable || CELLS.contains(&role) || !node.stands_for.is_empty()) && !node.editable);
        // Add the id of an icon with no text, which could not otherwise be told from other icons.
        if let [line] = &mut self.lines[at..]
            && (is_clickable || matches!(role, "button" | "link"))
            && line.name.is_empty()
            && line.text.is_empty()
            && line.properties.is_empty()
            && !node.listed
        {
            line.properties.extend(element.filled("id").map(|id| ("id", id.to_owned())));
        }
    }

    /// Simplifies the line at `at` and its descendants, which are the last lines, by removing what is repeated or
    /// empty.
    fn fold(&mut self, at: usize, is_named_by_text: bool) {
        let (head, below) = self.lines[at..].split_at_mut(1);
        let line = &mut head[0];
        let squeezed =
            |text: &str| text.chars().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase).collect::<String>();
        let repeats_name = || {
            let name = squeezed(&line.name);
            let is_in_name = |text: &String| text.is_empty() || name.contains(&squeezed(text));
            below.iter().all(|inner| !inner.has_ref && is_in_name(&inner.name) && is_in_name(&inner.text))
        };
        if (1..8).contains(&below.len()) && !line.name.is_empty() && line.name.len() <= LINE_BYTES && repeats_name() {
            return self.lines.truncate(at + 1);
        }
        match below {
            [only] if only.role == "text" && line.text.is_empty() => {
                let place = if is_named_by_text && line.name.is_empty() && only.text.len() <= LINE_BYTES {
                    &mut line.name
                } else {
                    &mut line.text
                };
                *place = std::mem::take(&mut only.text);
                self.lines.truncate(at + 1);
            }
            [] if line.name.is_empty()
                && line.text.is_empty()
                && !line.is_interactive
                && !KEPT_WHEN_EMPTY.contains(&line.role) =>
            {
                self.lines.truncate(at);
            }
            _ => {}
        }
    }
}

pub(super) fn is_hidden(element: Element) -> bool {
    let is_svg_note = element.node().svg && matches!(element.tag(), "title" | "desc" | "defs" | "metadata");
    element.is_undisplayed() || element.is_true("aria-hidden") || element.has("inert") || is_svg_note
}

fn role_in_outline(element: Element) -> &'static str {
    match (role_of(element), element.node().stands_for.as_str()) {
        _ if element.node().frame.is_some() => "iframe",
        (_, "checkbox") => "checkbox",
        (_, "radio") => "radio",
        ("generic" | "paragraph", _) if element.node().editable => "textbox",
        ("generic", _) if element.tag() == "canvas" => "canvas",
        ("none", _) => "generic",
        (role, _) => role,
    }
}

/// Guesses whether an element is clickable. A content script cannot see listeners, only their usual signs.
fn is_clickable(element: Element, role: &str, is_in_control: bool) -> bool {
    let is_in_tab_order = element.attr("tabindex").is_some_and(|index| !index.trim().starts_with('-'));
    let has_sign = has_handler(element)
        || element.is_true("draggable")
        || (!is_in_control && (begins_pointer(element) || is_in_tab_order));
    has_sign
        && element.node().control.is_none()
        && !matches!(element.tag(), "html" | "body")
        && !matches!(role, "iframe" | "tabpanel")
}

fn states(element: Element, role: &str, is_clickable: bool) -> String {
    let node = element.node();
    let is_mixed = node.mixed || element.attr("aria-checked") == Some("mixed");
    let flags = [
        ("checked", !is_mixed && node.checked.unwrap_or_else(|| element.is_true("aria-checked"))),
        ("checked=mixed", is_mixed),
        (
            "disabled",
            node.disabled || element.is_true("aria-disabled") || (role == "button" && element.has("disabled")),
        ),
        ("readonly", element.has("readonly")),
        ("multiline", element.tag() == "textarea" || element.is_true("aria-multiline")),
        ("multiple", (element.tag() == "select" && element.has("multiple")) || element.is_true("aria-multiselectable")),
        ("submenu", role == "menuitem" && element.filled("aria-haspopup").is_some_and(|popup| popup != "false")),
        ("invalid", element.is_true("aria-invalid")),
        (
            "expanded",
            element.is_true("aria-expanded")
                || (element.tag() == "summary" && element.parent().is_some_and(|details| details.has("open"))),
        ),
        ("pressed", element.is_true("aria-pressed")),
        ("selected", element.is_true("aria-selected")),
        ("focused", node.focused),
        ("upload", element.input_type() == Some("file")),
        ("draggable", element.is_true("draggable")),
        ("clickable", is_clickable && !element.is_true("draggable")),
        ("scrollable", node.scrolls),
    ];
    let level =
        element.attr("aria-level").or(element.tag().strip_prefix('h')).and_then(|level| level.parse::<u8>().ok());
    let mut states = level.filter(|_| role == "heading").map(|level| format!(" [level={level}]")).unwrap_or_default();
    for (name, _) in flags.iter().filter(|(_, is_on)| *is_on) {
        states.extend([" [", name, "]"]);
    }
    states
}

fn value(element: Element, role: &str) -> String {
    let stated = || {
        element
            .attr("aria-valuetext")
            .or(element.attr("aria-valuenow"))
            .or(element.attr("value").filter(|_| matches!(role, "progressbar" | "meter")))
    };
    let own = element.node().value.as_deref().filter(|_| element.is_field());
    own.or_else(stated).unwrap_or_default().to_owned()
}

fn properties(element: Element, role: &str, name: &str) -> Vec<(&'static str, String)> {
    let url = element.filled("href").filter(|href| role == "link" && *href != "#" && !href.starts_with("javascript:"));
    let placeholder = element.filled("placeholder").filter(|placeholder| *placeholder != name);
    let kind = element.input_type().filter(|kind| *kind != "range" && PICKER_INPUT_TYPES.contains(kind));
    let texts = [("url", url), ("placeholder", placeholder), ("type", kind)]
        .into_iter()
        .filter_map(|(name, text)| Some((name, text?.to_owned())));
    let options =
        element.node().options.iter().filter(|_| !element.node().listed).map(|option| ("option", option.clone()));
    texts.chain(options).collect()
}
