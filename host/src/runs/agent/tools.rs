//! The tools that the model can call. The doc comments on [`ToolInput`] are sent to the model as their descriptions.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_schema::payload::Button;

use super::{expected_data::ExpectedData, view::element};
use crate::{
    base::{text::count, tool_schema::shorten},
    runs::model::{Tool, ToolCall},
};

/// The field of every tool in which the model tells the user what the call is for.
pub const WHY: &str = "why";
/// The tools that only keep something for later, and so do not depend on the page as it is now.
pub const KEEPING_TOOLS: [&str; 2] = ["note", "save_rows"];
const INPUT_TOOLS: [&str; 5] = ["click", "type", "keyboard", "select", "drag"];

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "name", content = "input", rename_all = "snake_case")]
pub enum ToolInput {
    /// Click an element by its ref, or else a point of the screenshot
    Click {
        r#ref: Option<String>,
        x: Option<f64>,
        y: Option<f64>,
        button: Option<Button>,
        /// 2 for a double click
        count: Option<u8>,
    },
    /// Put text into a field
    Type {
        /// By default, whatever has the focus
        r#ref: Option<String>,
        text: String,
        /// Default true; false adds to what is there
        clear_first: Option<bool>,
        /// Then press Enter
        submit: Option<bool>,
    },
    /// Scroll the page, or the container around a ref
    Scroll {
        direction: Direction,
        /// In pixels; default 600
        amount: Option<f64>,
        r#ref: Option<String>,
    },
    /// Go to an address, or "back"
    Navigate { url: String },
    /// Press a key or a chord, such as Enter, Escape or ControlOrMeta+a
    Keyboard { key: String },
    /// Let time pass, for what a page does after a delay. Loading is waited for anyway
    Wait {
        /// Default 1000, at most 30000
        ms: Option<u64>,
    },
    /// Move the pointer onto an element or a point
    Hover { r#ref: Option<String>, x: Option<f64>, y: Option<f64> },
    /// Drag from an element or a point to another
    Drag {
        r#ref: Option<String>,
        x: Option<f64>,
        y: Option<f64>,
        to_ref: Option<String>,
        to_x: Option<f64>,
        to_y: Option<f64>,
    },
    /// Choose in a native list, by an option's text or value
    Select { r#ref: String, value: String },
    /// Switch to a tab, close it, or open an address in a new one
    Tab { action: TabAction, name: Option<String>, url: Option<String> },
    /// Answer the open alert, confirm or prompt
    Dialog { accept: bool, text: Option<String> },
    /// Read the whole text of the page, or of an element or frame
    Read {
        r#ref: Option<String>,
        /// Where to go on in a long text
        offset: Option<usize>,
    },
    /// Read the main table, grid or list of cards, or the one at a ref
    Table {
        r#ref: Option<String>,
        /// Also turn its pages, load more and scroll
        all_pages: Option<bool>,
        /// Rows to skip
        offset: Option<usize>,
        /// Add the rows, as they are, to the list with this key in extracted_data, as save_rows does
        save_as: Option<String>,
    },
    /// Find elements by their words, also where the snapshot was cut short
    Find { text: String },
    /// Keep a text for later. It is never cut
    Note { text: String },
    /// Add rows to a list in extracted_data. `done` returns them, so do not repeat them there
    SaveRows {
        /// The list's key in extracted_data
        list: Option<String>,
        rows: Vec<Value>,
        /// To correct saved rows: the number of the first one that these replace, from 1
        replace_from: Option<usize>,
        /// The last one that they replace; default replace_from
        replace_to: Option<usize>,
    },
    /// Ask the person. For `login` or `code` they act in the page themselves; never ask for a secret in words
    Ask { question: String, need: Option<Wanted> },
    /// End the task
    Done {
        success: bool,
        summary: String,
        /// What the task asked you to return
        extracted_data: Option<Value>,
    },
    /// Give up, when the task cannot be done
    Fail { reason: String },
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TabAction {
    Switch,
    Close,
    Open,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    Answer,
    Login,
    Code,
}

impl ToolInput {
    pub fn parse(call: &ToolCall) -> Result<Self, String> {
        if !call.input.is_object() {
            return Err("The arguments are no JSON object.".into());
        }
        serde_path_to_error::deserialize(json!({ "name": call.name, "input": call.input }))
            .map_err(|error| format!("The call is not valid: {error}."))
    }

    /// The ref of the element that the call acts on.
    pub fn target(&self) -> Option<&str> {
        match self {
            Self::Click { r#ref, .. }
            | Self::Type { r#ref, .. }
            | Self::Scroll { r#ref, .. }
            | Self::Hover { r#ref, .. }
            | Self::Drag { r#ref, .. }
            | Self::Table { r#ref, .. }
            | Self::Read { r#ref, .. } => r#ref.as_deref().filter(|text| !text.is_empty()),
            Self::Select { r#ref, .. } => Some(r#ref),
            _ => None,
        }
    }

    /// The ref of the element on which a drag ends.
    pub fn destination(&self) -> Option<&str> {
        match self {
            Self::Drag { to_ref, .. } => to_ref.as_deref().filter(|text| !text.is_empty()),
            _ => None,
        }
    }

    pub fn aims_at_point(&self) -> bool {
        match self {
            Self::Click { .. } | Self::Hover { .. } => self.target().is_none(),
            Self::Drag { .. } => self.target().is_none() || self.destination().is_none(),
            _ => false,
        }
    }

    /// Describes the call for the user. Its refs are looked up in `snapshot`.
    pub fn in_words(&self, snapshot: &str) -> String {
        let named = |reference: &str| {
            let element = element(snapshot, reference).unwrap_or(reference);
            let name = element.split_once(' ').and_then(|(_, name)| serde_json::from_str::<String>(name).ok());
            name.map_or_else(|| element.to_owned(), |name| format!("“{name}”"))
        };
        let name = self.target().map(named);
        let element = name.as_deref();
        let point = |x: &Option<f64>, y: &Option<f64>| format!("{:.0}, {:.0}", x.unwrap_or(0.0), y.unwrap_or(0.0));
        let at = |x, y| element.map_or_else(|| format!("at {}", point(x, y)), String::from);
        match self {
            Self::Click { x, y, .. } => format!("Click {}", at(x, y)),
            Self::Type { text, .. } => format!("Type “{text}” into {}", element.unwrap_or("the focused field")),
            Self::Scroll { direction, .. } => format!("Scroll {direction:?}").to_lowercase().replacen('s', "S", 1),
            Self::Navigate { url } => format!("Go to {url}"),
            Self::Keyboard { key } => format!("Press {key}"),
            Self::Wait { .. } => "Wait".into(),
            Self::Hover { x, y, .. } => format!("Hover {}", at(x, y)),
            Self::Drag { x, y, to_x, to_y, .. } => format!(
                "Drag {} to {}",
                element.map_or_else(|| format!("from {}", point(x, y)), String::from),
                self.destination().map_or_else(|| point(to_x, to_y), named)
            ),
            Self::Select { value, .. } => format!("Choose “{value}” in {}", element.unwrap_or_default()),
            Self::Tab { action, name, url } => {
                format!("{action:?} tab {}", url.as_ref().or(name.as_ref()).map_or("", String::as_str))
            }
            Self::Dialog { accept, .. } => if *accept { "Accept the dialog" } else { "Dismiss the dialog" }.into(),
            Self::Read { .. } => format!("Read {}", element.unwrap_or("the page")),
            Self::Table { all_pages: Some(true), .. } => format!("Read all pages of {}", element.unwrap_or("the list")),
            Self::Table { .. } => format!("Read the rows of {}", element.unwrap_or("the list")),
            Self::Find { text } => format!("Look for “{text}”"),
            Self::Note { .. } => "Make a note".into(),
            Self::SaveRows { rows, replace_from: None, .. } => format!("Save {}", count(rows.len() as u64, "row")),
            Self::SaveRows { .. } => "Correct the saved rows".into(),
            Self::Ask { question, .. } => format!("Ask “{question}”"),
            Self::Done { .. } => "Finish".into(),
            Self::Fail { .. } => "Give up".into(),
        }
    }
}

/// The tool definitions.
pub fn all(is_read_only: bool, expected: &ExpectedData) -> Vec<Tool> {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let schema_of_all = settings.into_generator().into_root_schema_for::<ToolInput>().to_value();
    let tool = |variant: &Value| {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (name, mut schema) =
            (text(&variant["properties"]["name"]["const"]), Value::Object(shorten(&variant["properties"]["input"])));
        match name.as_str() {
            "done" => {
                let description = schema["properties"]["extracted_data"]["description"].take();
                schema["properties"]["extracted_data"] = expected.tool_schema();
                schema["properties"]["extracted_data"]["description"] = description;
            }
            "save_rows" if expected.is_list() => {
                schema["properties"]["rows"] = expected.tool_schema();
                if let Some(fields) = schema["properties"].as_object_mut() {
                    fields.shift_remove("list");
                }
            }
            "save_rows" => schema["properties"]["rows"]["items"] = json!({ "type": "object" }),
            "fail" | "ask" | "note" => {}
            _ => schema["properties"][WHY] = json!({ "type": "string" }),
        }
        Tool { name, description: text(&variant["description"]), schema }
    };
    let tools = schema_of_all["oneOf"].as_array().into_iter().flatten().map(tool);
    tools.filter(|tool| !is_read_only || !INPUT_TOOLS.contains(&tool.name.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_actions_keep_their_shapes() {
        let tools = all(false, &ExpectedData::default());
        for (name, fields) in [
            ("click", "ref x y button"),
            ("type", "ref text clear_first"),
            ("scroll", "direction amount"),
            ("navigate", "url"),
            ("keyboard", "key"),
            ("wait", "ms"),
            ("hover", "ref x y"),
            ("select", "ref value"),
            ("drag", "ref x y to_ref to_x to_y"),
            ("table", "ref all_pages offset save_as"),
            ("save_rows", "list rows replace_from replace_to"),
            ("done", "success summary extracted_data"),
            ("fail", "reason"),
        ] {
            let schema = &tools.iter().find(|tool| tool.name == name).unwrap().schema;
            assert!(fields.split(' ').all(|field| schema["properties"][field]["type"].is_string()), "{schema}");
        }
        assert!(tools.iter().all(|tool| !tool.description.is_empty() && tool.schema["type"] == "object"));
        assert!(all(true, &ExpectedData::default()).iter().all(|tool| tool.name != "click" && tool.name != "drag"));
    }

    #[test]
    fn the_example_of_a_chord_selects_all_on_a_mac_too() {
        let tools = all(false, &ExpectedData::default());
        let example =
            tools.iter().find(|tool| tool.name == "keyboard").unwrap().description.rsplit(' ').next().unwrap();
        let chord = tabtrace_wasm::driver::Chord::parse(example, true).unwrap();
        assert_eq!(chord.events(true)[1]["commands"], json!(["selectAll"]));
    }
}
