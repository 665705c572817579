//! The names that HTML and SVG give, by [HTML-AAM](https://w3c.github.io/html-aam/#accname-computation).

use crate::capture::{Content, Element};

/// The child that names a [fieldset](https://w3c.github.io/html-aam/#fieldset-element-accessible-name-computation) or a
/// [table](https://w3c.github.io/html-aam/#table-element-accessible-name-computation).
pub(super) fn caption(element: Element) -> Option<Element> {
    let tag = match element.tag() {
        "fieldset" => "legend",
        "table" => "caption",
        _ => return None,
    };
    element.children().find(|child| child.tag() == tag)
}

/// Returns the name from an attribute, used when the labels gave none. Even an empty name ends the search.
pub(super) fn own_name(element: Element) -> Option<String> {
    let name = match (element.tag(), element.input_type()) {
        // https://w3c.github.io/html-aam/#input-type-button-input-type-submit-and-input-type-reset-accessible-name-computation
        (_, Some("button")) => element.filled("value"),
        (_, Some("submit")) => element.attr("value").or(Some("Submit")),
        (_, Some("reset")) => element.attr("value").or(Some("Reset")),
        // https://w3c.github.io/html-aam/#input-type-image-accessible-name-computation
        (_, Some("image")) => ["alt", "value", "title"].iter().find_map(|name| element.filled(name)).or(Some("Submit")),
        // These are the texts of Chromium's own file button.
        (_, Some("file")) if element.has("multiple") => Some("Choose Files"),
        (_, Some("file")) => Some("Choose File"),
        // https://w3c.github.io/html-aam/#img-element-accessible-name-computation
        ("img" | "area", _) => element.filled("alt"),
        ("option" | "optgroup", _) => element.filled("label"),
        ("table", _) => element.filled("summary"),
        _ if element.node().svg => return svg_title(element),
        _ => None,
    };
    name.map(str::to_owned)
}

/// <https://w3c.github.io/svg-aam/#mapping_additional_nd>
fn svg_title(element: Element) -> Option<String> {
    let title = element.children().find(|child| child.tag() == "title")?;
    let texts = title.content().filter_map(|child| if let Content::Text(text) = child { Some(text) } else { None });
    Some(texts.collect::<String>()).filter(|text| !text.trim().is_empty())
}

/// The last resort of a [text field](https://w3c.github.io/html-aam/#input-type-text-input-type-password-input-type-number-input-type-search-input-type-tel-input-type-email-input-type-url-and-textarea-element-accessible-name-computation).
pub(super) fn placeholder(element: Element<'_>) -> Option<&str> {
    let native = matches!(element.tag(), "input" | "textarea").then(|| element.filled("placeholder")).flatten();
    native.or(element.filled("aria-placeholder")).filter(|_| element.is_field())
}
