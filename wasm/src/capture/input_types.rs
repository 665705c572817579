//! The values of an `<input>`'s `type` attribute.

/// Every input type but `text`, which is also what an unknown type means.
#[rustfmt::skip]
pub(super) const INPUT_TYPES: &[&str] = &[
    "button", "checkbox", "color", "date", "datetime-local", "email", "file", "hidden", "image", "month", "number",
    "password", "radio", "range", "reset", "search", "submit", "tel", "time", "url", "week",
];

/// The input types that take no plain text. Their value is chosen in a picker or on a slider that the browser draws.
pub const PICKER_INPUT_TYPES: &[&str] = &["date", "datetime-local", "month", "week", "time", "color", "range"];

/// Whether the browser draws a control that changes an input of this type: a picker, or a number's spin buttons.
pub fn has_browser_widget(input_type: &str) -> bool {
    PICKER_INPUT_TYPES.contains(&input_type) || input_type == "number"
}
