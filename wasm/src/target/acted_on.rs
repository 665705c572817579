//! Which element a click means. The pointer hits the innermost one, such as the icon in a button.

use crate::{
    aria::role_of,
    capture::{Capture, Element, NodeId},
};

/// [Widget roles](https://w3c.github.io/aria/#widget_roles) that are operated as one piece.
#[rustfmt::skip]
const WIDGETS: &[&str] = &[
    "button", "checkbox", "combobox", "link", "menuitem", "menuitemcheckbox", "menuitemradio", "option", "radio",
    "scrollbar", "searchbox", "slider", "spinbutton", "switch", "tab", "textbox", "treeitem", "doc-backlink",
    "doc-biblioref", "doc-glossref", "doc-noteref",
];

/// These take focus or handle clicks on behalf of all that is in them.
#[rustfmt::skip]
const REGIONS: &[&str] = &[
    "alertdialog", "application", "dialog", "document", "form", "grid", "listbox", "main", "menu", "menubar",
    "navigation", "region", "table", "tablist", "tabpanel", "tree", "treegrid",
];

#[rustfmt::skip]
const HANDLERS: &[&str] = &[
    "onclick", "ondblclick", "oncontextmenu", "onmousedown", "onmouseup", "onpointerdown", "onpointerup", "jsaction",
    "ng-click",
];

/// The element that a click on the capture's subject means.
pub fn acted_on(capture: &Capture) -> NodeId {
    let Some(subject) = capture.get(capture.subject()) else { return capture.subject() };
    let within_region = || subject.line().take_while(|&up| up == subject || !is_region(up));
    let control = within_region().find(|&element| is_control(element));
    let reacting = within_region().take_while(|&element| Some(element) != control).find(|&element| reacts(element));
    let drawing = || subject.line().take_while(|element| element.node().svg).last();
    match (control, reacting) {
        // The inner element has a job of its own, like the cross that removes a chip from a combobox.
        (Some(control), Some(inner)) if is_separate(inner, control) => inner,
        _ => control.or(reacting).or_else(drawing).unwrap_or(subject),
    }
    .id()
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
    HANDLERS.iter().any(|name| element.has(name))
}

/// The cursor is inherited, so the element that asked for it is the outermost that has it.
pub(crate) fn begins_pointer(element: Element) -> bool {
    element.node().pointer && !element.parent().is_some_and(|parent| parent.node().pointer)
}

fn reacts(element: Element) -> bool {
    // A negative tabindex is also how scripts make a whole pane focusable; a pane is too large to be copied whole.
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
