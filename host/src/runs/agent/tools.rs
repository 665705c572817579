//! The tools that the model can call. The doc comments on [`ToolInput`] are sent to the model as their descriptions.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_schema::payload::Button;

use crate::{
    base::tool_schema::shorten,
    runs::model::{Tool, ToolCall},
};

/// The field of every tool in which the model gives its reason.
pub const WHY: &str = "why";
const INPUT_TOOLS: [&str; 4] = ["click", "type", "keyboard", "select"];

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
    /// Press a key or a chord, such as Enter, Escape or Control+a
    Keyboard { key: String },
    /// Let time pass, for what a page does after a delay. Loading is waited for anyway
    Wait {
        /// Default 1000, at most 30000
        ms: Option<u64>,
    },
    /// Move the pointer onto an element or a point
    Hover { r#ref: Option<String>, x: Option<f64>, y: Option<f64> },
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
    /// Find elements by their words, also where the snapshot was cut short
    Find { text: String },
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
            | Self::Read { r#ref, .. } => r#ref.as_deref().filter(|text| !text.is_empty()),
            Self::Select { r#ref, .. } => Some(r#ref),
            _ => None,
        }
    }

    pub fn aims_at_point(&self) -> bool {
        matches!(self, Self::Click { .. } | Self::Hover { .. }) && self.target().is_none()
    }

    /// Describes the call for the user. `element` is the role and name of its target.
    pub fn in_words(&self, element: Option<&str>) -> String {
        let name = element.and_then(|element| serde_json::from_str::<String>(element.split_once(' ')?.1).ok());
        let name = name.map(|name| format!("“{name}”"));
        let element = name.as_deref().or(element);
        let at = |x: &Option<f64>, y: &Option<f64>| {
            element.map_or_else(|| format!("at {:.0}, {:.0}", x.unwrap_or(0.0), y.unwrap_or(0.0)), String::from)
        };
        match self {
            Self::Click { x, y, .. } => format!("Click {}", at(x, y)),
            Self::Type { text, .. } => format!("Type “{text}” into {}", element.unwrap_or("the focused field")),
            Self::Scroll { direction, .. } => format!("Scroll {direction:?}").to_lowercase().replacen('s', "S", 1),
            Self::Navigate { url } => format!("Go to {url}"),
            Self::Keyboard { key } => format!("Press {key}"),
            Self::Wait { .. } => "Wait".into(),
            Self::Hover { x, y, .. } => format!("Hover {}", at(x, y)),
            Self::Select { value, .. } => format!("Choose “{value}” in {}", element.unwrap_or_default()),
            Self::Tab { action, name, url } => {
                format!("{action:?} tab {}", url.as_ref().or(name.as_ref()).map_or("", String::as_str))
            }
            Self::Dialog { accept, .. } => if *accept { "Accept the dialog" } else { "Dismiss the dialog" }.into(),
            Self::Read { .. } => format!("Read {}", element.unwrap_or("the page")),
            Self::Find { text } => format!("Look for “{text}”"),
            Self::Ask { question, .. } => format!("Ask “{question}”"),
            Self::Done { .. } => "Finish".into(),
            Self::Fail { .. } => "Give up".into(),
        }
    }
}

/// The tool definitions. `data_type` is the `type` in the user's schema for the extracted data.
pub fn all(is_read_only: bool, data_type: Option<&str>) -> Vec<Tool> {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let schema_of_all = settings.into_generator().into_root_schema_for::<ToolInput>().to_value();
    let tool = |variant: &Value| {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (name, mut schema) =
            (text(&variant["properties"]["name"]["const"]), Value::Object(shorten(&variant["properties"]["input"])));
        match name.as_str() {
            "done" => schema["properties"]["extracted_data"]["type"] = data_type.unwrap_or("object").into(),
            "fail" | "ask" => {}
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
        let tools = all(false, None);
        for (name, fields) in [
            ("click", "ref x y button"),
            ("type", "ref text clear_first"),
            ("scroll", "direction amount"),
            ("navigate", "url"),
            ("keyboard", "key"),
            ("wait", "ms"),
            ("hover", "ref x y"),
            ("select", "ref value"),
            ("done", "success summary extracted_data"),
            ("fail", "reason"),
        ] {
            let schema = &tools.iter().find(|tool| tool.name == name).unwrap().schema;
            assert!(fields.split(' ').all(|field| schema["properties"][field]["type"].is_string()), "{schema}");
        }
        assert!(tools.iter().all(|tool| !tool.description.is_empty() && tool.schema["type"] == "object"));
        assert!(all(true, None).iter().all(|tool| tool.name != "click"));
    }
}
