//! Computes an element's role: the `role` attribute, or else the role that [HTML-AAM](https://w3c.github.io/html-aam/)
//! gives its tag.

use crate::capture::Element;

/// [The roles that an author may use](https://w3c.github.io/aria/#role_definitions).
#[rustfmt::skip]
const ROLES: &[&str] = &[
    "alert", "alertdialog", "application", "article", "banner", "blockquote", "button", "caption", "cell", "checkbox",
    "code", "columnheader", "combobox", "comment", "complementary", "contentinfo", "definition", "deletion", "dialog",
    "document", "emphasis", "feed", "figure", "form", "generic", "grid", "gridcell", "group", "heading", "img",
    "insertion", "link", "list", "listbox", "listitem", "log", "main", "mark", "marquee", "math", "menu", "menubar",
    "menuitem", "menuitemcheckbox", "menuitemradio", "meter", "navigation", "none", "note", "option", "paragraph",
    "progressbar", "radio", "radiogroup", "region", "row", "rowgroup", "rowheader", "scrollbar", "search", "searchbox",
    "sectionfooter", "sectionheader", "separator", "slider", "spinbutton", "status", "strong", "subscript",
    "suggestion", "superscript", "switch", "tab", "table", "tablist", "tabpanel", "term", "textbox", "time", "timer",
    "toolbar", "tooltip", "tree", "treegrid", "treeitem", "doc-backlink", "doc-biblioref", "doc-glossref",
    "doc-noteref", "graphics-document", "graphics-object", "graphics-symbol",
];

const SYNONYMS: &[(&str, &str)] = &[("presentation", "none"), ("image", "img"), ("directory", "list")];

/// [Global states and properties](https://w3c.github.io/aria/#global_states).
#[rustfmt::skip]
const GLOBAL: &[&str] = &[
    "aria-atomic", "aria-braillelabel", "aria-brailleroledescription", "aria-busy", "aria-controls", "aria-current",
    "aria-describedby", "aria-description", "aria-details", "aria-flowto", "aria-keyshortcuts", "aria-label",
    "aria-labelledby", "aria-live", "aria-owns", "aria-relevant", "aria-roledescription",
];

pub(crate) fn role_of(element: Element) -> &'static str {
    match explicit(element) {
        // https://w3c.github.io/aria/#conflict_resolution_presentation_none
        Some("none") if resists_presentation(element) => implicit(element),
        Some(role) => role,
        None => implicit(element),
    }
}

/// [The first token that is a role](https://w3c.github.io/aria/#host_general_role) which the element can have.
fn explicit(element: Element) -> Option<&'static str> {
    element.attr("role")?.split_ascii_whitespace().find_map(|token| {
        let mut known = ROLES.iter().map(|&role| (role, role)).chain(SYNONYMS.iter().copied());
        let (_, role) = known.find(|(name, _)| name.eq_ignore_ascii_case(token))?;
        // https://w3c.github.io/aria/#document-handling_author-errors_roles
        (!matches!(role, "region" | "form") || has_author_name(element)).then_some(role)
    })
}

fn resists_presentation(element: Element) -> bool {
    is_focusable(element) || GLOBAL.iter().any(|name| element.has(name))
}

/// [Focusable area](https://html.spec.whatwg.org/multipage/interaction.html#focusable-area)
pub(super) fn is_focusable(element: Element) -> bool {
    match element.tag() {
        "button" | "input" | "select" | "textarea" => !element.has("disabled"),
        "a" | "area" if is_link(element) => true,
        "summary" | "iframe" => true,
        _ => element.node().editable || element.attr("tabindex").is_some_and(|at| at.trim().parse::<i32>().is_ok()),
    }
}

fn is_link(element: Element) -> bool {
    element.has("href") || element.has("xlink:href")
}

/// Chromium also treats an anchor with a click listener as a link. A content script cannot see listeners, so this
/// checks for their usual signs.
fn seems_to_listen(anchor: Element) -> bool {
    anchor.node().pointer || anchor.has("onclick") || anchor.has("title")
}

fn has_author_name(element: Element) -> bool {
    !element.node().labelledby.is_empty() || element.filled("aria-label").or(element.filled("title")).is_some()
}

/// [HTML element role mappings](https://w3c.github.io/html-aam/#html-element-role-mappings)
fn implicit(element: Element) -> &'static str {
    match element.tag() {
        "a" | "area" if is_link(element) || seems_to_listen(element) => "link",
        "address" | "details" | "fieldset" | "hgroup" | "optgroup" => "group",
        "article" => "article",
        "aside" if has_author_name(element) || !is_in_section(element, false) => "complementary",
        "blockquote" => "blockquote",
        "button" => "button",
        "caption" => "caption",
        "code" => "code",
        "datalist" => "listbox",
        "dd" => "definition",
        "del" | "s" => "deletion",
        "dfn" | "dt" => "term",
        "dialog" => "dialog",
        "em" => "emphasis",
        "figure" => "figure",
        "footer" if is_in_section(element, true) => "sectionfooter",
        "footer" => "contentinfo",
        "form" => "form",
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => "heading",
        "header" if is_in_section(element, true) => "sectionheader",
        "header" => "banner",
        "hr" => "separator",
        "html" => "document",
        "img" if element.attr("alt") == Some("") && !resists_presentation(element) && !has_author_name(element) => {
            "none"
        }
        "img" | "svg" => "img",
        "input" => of_input(element),
        "ins" => "insertion",
        "li" if element.parent().and_then(explicit) == Some("none") => "none",
        "li" => "listitem",
        "main" => "main",
        "mark" => "mark",
        "math" => "math",
        "menu" | "ol" | "ul" => "list",
        "meter" => "meter",
        "nav" => "navigation",
        "option" => "option",
        "output" => "status",
        "p" => "paragraph",
        "progress" => "progressbar",
        "search" => "search",
        "section" if has_author_name(element) => "region",
        "select" => of_select(element),
        "strong" => "strong",
        "sub" => "subscript",
        // HTML-AAM gives `summary` no role, but platforms expose it as an expandable button.
        "summary" if element.tree_parent().is_some_and(|parent| parent.tag() == "details") => "button",
        "sup" => "superscript",
        "table" => "table",
        "tbody" | "tfoot" | "thead" | "tr" | "td" | "th" => of_table_part(element),
        "textarea" => "textbox",
        "time" => "time",
        _ => "generic",
    }
}

/// Returns the role of an [`input`](https://w3c.github.io/html-aam/#el-input-button). A type with no role in HTML-AAM
/// gets the role of the control that the user sees.
fn of_input(input: Element) -> &'static str {
    match input.input_type().unwrap_or_default() {
        "button" | "image" | "reset" | "submit" | "file" | "color" => "button",
        "checkbox" => "checkbox",
        "radio" => "radio",
        "range" => "slider",
        "hidden" => "none",
        "email" | "number" | "search" | "tel" | "text" | "url" if input.node().suggests => "combobox",
        "number" => "spinbutton",
        "search" => "searchbox",
        _ => "textbox",
    }
}

/// [`select`](https://w3c.github.io/html-aam/#el-select-listbox)
fn of_select(select: Element) -> &'static str {
    let size = select.attr("size").and_then(|size| size.trim().parse::<u32>().ok()).filter(|&size| size > 0);
    if size.map_or(select.has("multiple"), |size| size > 1) { "listbox" } else { "combobox" }
}

/// [`td`](https://w3c.github.io/html-aam/#el-td) and [`th`](https://w3c.github.io/html-aam/#el-th)
fn of_table_part(part: Element) -> &'static str {
    let table = part.ancestors().find(|up| up.tag() == "table").and_then(explicit);
    let in_head = || part.ancestors().take(2).any(|up| up.tag() == "thead");
    let beside_data = || part.parent().is_some_and(|row| row.children().any(|cell| cell.tag() == "td"));
    match (part.tag(), table) {
        (_, Some("none")) => "none",
        ("tr", _) => "row",
        ("td", Some("grid" | "treegrid")) => "gridcell",
        ("td", _) => "cell",
        ("th", _) => match part.attr("scope").map(str::to_ascii_lowercase).as_deref() {
            Some("row" | "rowgroup") => "rowheader",
            Some("col" | "colgroup") => "columnheader",
            _ if !in_head() && beside_data() => "rowheader",
            _ => "columnheader",
        },
        _ => "rowgroup",
    }
}

/// Whether a [`header`](https://w3c.github.io/html-aam/#el-header), `footer` or `aside` belongs to a part of the page.
fn is_in_section(element: Element, main_counts: bool) -> bool {
    element.ancestors().any(|up| match explicit(up).unwrap_or(up.tag()) {
        "article" | "aside" | "complementary" | "nav" | "navigation" | "section" | "region" => true,
        "main" => main_counts,
        _ => false,
    })
}
