//! The commands that give a page input, or wait for it.

use clap::{ArgAction, Args};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::PageOptions;
use crate::{
    evidence::Edit,
    payload::{Button, Choice, Modifier},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
pub struct PointerTarget {
    /// e12, button "Save", link "Edit" in "its row", CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: Option<String>,
    /// With y: a point in the viewport or element
    #[arg(long, allow_negative_numbers = true)]
    pub x: Option<f64>,
    #[arg(long, allow_negative_numbers = true, help = "See --x")]
    pub y: Option<f64>,
}

/// Click an element or a point
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Click {
    #[serde(flatten)]
    #[command(flatten)]
    pub aim: PointerTarget,
    #[arg(long)]
    pub button: Option<Button>,
    /// 2 for a double click
    #[arg(long, value_name = "N")]
    pub count: Option<u8>,
    #[serde(default)]
    #[arg(long = "modifier", value_name = "KEY", ignore_case = true)]
    pub modifiers: Vec<Modifier>,
    /// Return once the page has the input, without waiting for it to settle
    #[serde(default)]
    #[arg(long)]
    pub no_settle: bool,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Replace a field's text, and read it back
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Type {
    /// e12, button "Save", link "Edit" in "its row", CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    #[arg(allow_hyphen_values = true, help = "What the field is to hold")]
    pub text: String,
    /// Keep what is there
    #[serde(default)]
    #[arg(long)]
    pub append: bool,
    /// Press each key
    #[serde(default)]
    #[arg(long)]
    pub keys: bool,
    /// Then press Enter
    #[serde(default)]
    #[arg(long)]
    pub submit: bool,
    /// Keep the text out of the trace
    #[serde(default)]
    #[arg(long)]
    pub secret: bool,
    /// Return once the page has the input, without waiting for it to settle
    #[serde(default)]
    #[arg(long)]
    pub no_settle: bool,
    /// Only for a replay or a skill: where the text goes in what the field holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    #[arg(skip)]
    pub edit: Option<Edit>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Fill in several fields, lists and checkboxes
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Fill {
    #[arg(skip)]
    pub fields: Vec<FieldValue>,
    /// Each field, followed by its text, its option, or true or false
    #[serde(skip)]
    #[arg(required = true, value_names = ["TARGET", "VALUE"], num_args = 2..)]
    pub pairs: Vec<String>,
    /// Then press Enter
    #[serde(default)]
    #[arg(long)]
    pub submit: bool,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FieldValue {
    #[serde(alias = "ref")]
    pub selector: String,
    /// A text, an option, or true or false
    #[schemars(with = "String")]
    pub value: Value,
}

/// Choose in a <select>
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Select {
    /// e12, button "Save", link "Edit" in "its row", CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    /// An option's value or text
    #[arg(allow_hyphen_values = true)]
    pub value: Option<String>,
    /// Several options
    #[serde(default)]
    #[arg(long, num_args = 1..)]
    pub values: Vec<String>,
    /// Only for a replay or a skill: the options by their texts. A value decides among options that read the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    #[arg(skip)]
    pub choices: Vec<Choice>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Set a checkbox, radio button or switch
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    /// e12, button "Save", link "Edit" in "its row", CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    /// Default true
    #[arg(long, action = ArgAction::Set)]
    pub checked: Option<bool>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Hover over an element or a point
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Hover {
    #[serde(flatten)]
    #[command(flatten)]
    pub aim: PointerTarget,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Press a key, or type where the focus is
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Keyboard {
    /// Such as Enter or ControlOrMeta+a
    pub key: Option<String>,
    #[arg(long, allow_hyphen_values = true, help = "To be typed key by key")]
    pub text: Option<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Scroll by x and y pixels, or else an element into view
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Scroll {
    /// The container or element
    #[serde(alias = "ref")]
    pub selector: Option<String>,
    #[arg(long, allow_negative_numbers = true, help = "Pixels to the right")]
    pub x: Option<f64>,
    #[arg(long, allow_negative_numbers = true, help = "Pixels down")]
    pub y: Option<f64>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Drag an element or a point to another
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Drag {
    #[serde(flatten)]
    #[command(flatten)]
    pub aim: PointerTarget,
    /// The destination
    pub to: Option<String>,
    /// With toY: a point of it
    #[arg(long, allow_negative_numbers = true)]
    pub to_x: Option<f64>,
    #[arg(long, allow_negative_numbers = true, help = "See --to-x")]
    pub to_y: Option<f64>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Attach files through a file input or its button
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Upload {
    /// e12, button "Save", link "Edit" in "its row", CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    /// Paths in the configured upload folders
    #[arg(required = true)]
    pub files: Vec<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Click, and wait for the download
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Download {
    /// e12, button "Save", link "Edit" in "its row", CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Wait for an element, a text, an address, or else a settled page
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    /// To be visible
    #[serde(alias = "ref")]
    pub selector: Option<String>,
    /// To be shown
    #[arg(long)]
    pub text: Option<String>,
    /// To be part of the address
    #[arg(long)]
    pub url: Option<String>,
    /// Wait for the opposite
    #[serde(default)]
    #[arg(long)]
    pub gone: bool,
    /// Or just this long
    #[arg(long)]
    pub ms: Option<u64>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Answer the open alert, confirm or prompt
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Dialog {
    #[arg(action = ArgAction::Set)]
    pub accept: bool,
    /// For a prompt
    #[arg(long)]
    pub text: Option<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Run JavaScript in the page; its result is not redacted
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Evaluate {
    /// An expression, or statements with return; await works
    #[arg(allow_hyphen_values = true)]
    pub code: String,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}
