//! The controls of a value in a skill's review, with which the user keeps it fixed or makes it a parameter.

use serde::Deserialize;
use serde_json::{Value, json};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, HtmlInputElement};

use crate::dom::{self, set_attribute, set_text, within};

/// The kind of the value that lists a loop's rows.
const ROWS: &str = "rows";

#[derive(Deserialize)]
pub struct ReviewValue {
    step: usize,
    value: String,
    name: String,
    varies: bool,
    kind: String,
}

pub struct ValueRow {
    value: ReviewValue,
    row: HtmlElement,
    varies: HtmlInputElement,
    name: HtmlInputElement,
    is_optional: HtmlInputElement,
}

impl ValueRow {
    pub fn append(list: &Element, value: ReviewValue) -> Self {
        let row: HtmlElement = dom::append_template(list, "review-value").unchecked_into();
        let [varies, name, is_optional] = [".varies", "[type=text]", ".optional input"]
            .map(|selector| within(&row, selector).unchecked_into::<HtmlInputElement>());
        set_attribute(&row, "data-kind", &value.kind);
        set_text(&within(&row, "q"), &value.value);
        within(&row, "q").set_title(&value.value);
        varies.set_checked(value.varies);
        varies.set_disabled(value.kind == ROWS);
        name.set_value(&value.name.replace('_', " "));
        set_attribute(&name, "aria-label", &format!("Name for {}", value.value));
        Self { value, row, varies, name, is_optional }
    }

    /// A loop that takes every row with some value has no list of rows.
    pub fn show_if_rows_are_named(&self, are_named: bool) {
        if self.value.kind == ROWS {
            self.row.set_hidden(!are_named);
            self.varies.set_checked(are_named);
        }
    }

    fn name(&self) -> String {
        self.name.value().split_whitespace().collect::<Vec<_>>().join("_")
    }

    /// What `skill distill` is told about the value, if it varies.
    pub fn to_param(&self) -> Option<Value> {
        let ReviewValue { step, value, .. } = &self.value;
        let param =
            json!({ "name": self.name(), "value": value, "step": step, "optional": self.is_optional.checked() });
        self.varies.checked().then_some(param)
    }
}

/// Enables the name of each value that varies, and refuses a name that two of them have. Returns how many vary.
pub fn check_names(rows: &[ValueRow]) -> u64 {
    let mut names: Vec<String> = Vec::new();
    for row in rows {
        let name = row.name().to_lowercase();
        row.name.set_disabled(!row.varies.checked());
        row.name.set_custom_validity(if names.contains(&name) { "Another value has this name." } else { "" });
        names.extend(row.varies.checked().then_some(name));
    }
    names.len() as u64
}
