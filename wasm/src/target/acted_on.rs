//! Decides which element a click was meant for. The pointer hits the innermost element, such as the icon in a button.

use crate::{
    aria::role_of,
    capture::{Capture, Element, NodeId},
    sensor::HANDLER_ATTRIBUTES,
};

/// [Widget roles](https://w3c.github.io/aria/#widget_roles) that are operated as one piece.
#[rustfmt::skip]
const WIDGETS: &[&str] = &[
    "button", "checkbox", "combobox", "link", "menuitem", "menuitemcheckbox", "menuitemradio", "option", "radio",
    "scrollbar", "searchbox", "slider", "spinbutton", "switch", "tab", "textbox", "treeitem", "doc-backlink",
    "doc-biblioref", "doc-glossref", "doc-noteref",
];

/// Containers that take focus or handle clicks on behalf of their content. The search stops at them.
#[rustfmt::skip]
const REGIONS: &[&str] = &[
    "alertdialog", "application", "dialog", "document", "form", "grid", "listbox", "main", "menu", "menubar",
    "navigation", "region", "table", "tablist", "tabpanel", "tree", "treegrid",
];

const MAX_PART_DEPTH: usize = 8;

/// Returns the element that a click on the capture's subject was meant for.
pub fn acted_on(capture: &Capture) -> NodeId {
    let Some(subject) = capture.get(capture.subject()) else { return capture.subject() };
    let within_region = || subject.line().take_while(|&up| up == subject || !is_region(up));
    let control = within_region().find(|&element| is_control(element));
    let interactive =
        within_region().take_while(|&element| Some(element) != control).find(|&element| looks_interactive(element));
    let drawing = || subject.line().take_while(|element| element.node().svg).last();
    match (control, interactive) {
        // The inner element has its own action, like the cross that removes a chip from a combobox.
        (Some(control), Some(inner)) if is_separate(inner, control) => inner,
        // No pointer hits a group. The sensor names one in place of the shape that was hit if it has a label.
        (None, inner) if subject.tag() == "g" && !inner.is_some_and(|inner| inner.node().svg) => subject,
        _ => control.or(interactive).or_else(drawing).unwrap_or(subject),
    }
    .id()
}

/// A selector for the inner part of `target` that a click hit, if the parts of such an element may do different things.
/// A row's arrow may expand it, while its name opens it.
pub fn part_hit(capture: &Capture, target: NodeId) -> Option<String> {
    let (subject, target) = (capture.get(capture.subject())?, capture.get(target)?);
    let acts_as_whole = is_control(target) && role_of(target) != "treeitem";
    let drawing = subject.line().take_while(|up| up.node().svg && *up != target).last();
    let way = drawing.unwrap_or(subject).line().take_while(|up| *up != target);
    let mut steps: Vec<_> = way.map(|step| format!(" > {}:nth-child({})", step.tag(), step.node().nth)).collect();
    let is_plain = subject.line().take_while(|up| *up != target).all(|step| {
        step.node().nth > 0 && !step.node().top && step.tag().chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    });
    steps.reverse();
    (!acts_as_whole && is_plain && (1..=MAX_PART_DEPTH).contains(&steps.len()))
        .then(|| format!(":scope{}", steps.concat()))
}

fn is_control(element: Element) -> bool {
    matches!(element.tag(), "button" | "input" | "select" | "textarea" | "label" | "summary")
        || element.node().editable
        || is_widget(role_of(element))
}

pub(crate) fn is_widget(role: &str) -> bool {
    WIDGETS.contains(&role)
}

fn is_region(element: Element) -> bool {
    !is_control(element) && (element.tag() == "body" || REGIONS.contains(&role_of(element)))
}

pub(crate) fn has_handler(element: Element) -> bool {
    HANDLER_ATTRIBUTES.iter().any(|name| element.has(name))
}

/// Whether this element sets the pointer cursor. The cursor is inherited, so that is the outermost element that has it.
pub(crate) fn begins_pointer(element: Element) -> bool {
    element.node().pointer && !element.parent().is_some_and(|parent| parent.node().pointer)
}

fn looks_interactive(element: Element) -> bool {
    // Scripts also give a whole pane a tabindex. A pane is recognised by being too large to capture whole.
    let takes_focus = element.has("tabindex") && !element.node().partial;
    has_handler(element)
        || takes_focus
        || element.is_true("draggable")
        || begins_pointer(element)
        || role_of(element) == "gridcell"
}

fn is_separate(inner: Element, control: Element) -> bool {
    let is_composite = matches!(role_of(control), "combobox" | "treeitem");
    !control.node().editable && (inner.has("onclick") || (is_composite && inner.has("tabindex")))
}
