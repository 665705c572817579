//! The input of each page command. Its doc comments are its help, on the command line, in OpenAPI and over MCP.

use std::str::FromStr;

use clap::{ArgAction, Args};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    evidence::Edit,
    payload::{Button, Choice, Modifier},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
pub struct PageOptions {
    /// The page's name
    ///
    /// The current page by default.
    #[arg(long, value_name = "NAME")]
    pub page: Option<String>,
    /// In milliseconds
    ///
    /// By default 5000 for a target, and 30000 for all else.
    #[arg(long, value_name = "MS")]
    pub timeout: Option<u64>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
pub struct PointerTarget {
    /// A ref (e12), CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: Option<String>,
    /// With y: a point in the viewport, or in the element
    #[arg(long, allow_negative_numbers = true)]
    pub x: Option<f64>,
    #[arg(long, allow_negative_numbers = true, help = "See --x")]
    pub y: Option<f64>,
}

/// Go to an address, and wait for the page
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Navigate {
    #[arg(help = "The address; https:// may be left out")]
    pub url: String,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Go back one page
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Back {
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Go forward one page
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Forward {
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Reload the page
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Reload {
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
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
    /// A ref (e12), CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    #[arg(allow_hyphen_values = true, help = "What the field is to hold")]
    pub text: String,
    /// Keep what is there
    #[serde(default)]
    #[arg(long)]
    pub append: bool,
    /// Press each key, for fields that listen to keys
    #[serde(default)]
    #[arg(long)]
    pub keys: bool,
    /// Then press Enter
    #[serde(default)]
    #[arg(long)]
    pub submit: bool,
    /// Keep the text out of the trace, whatever the field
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

/// Choose in a <select>
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Select {
    /// A ref (e12), CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    /// An option's value or text
    #[arg(allow_hyphen_values = true)]
    pub value: Option<String>,
    /// Several, for a list that allows them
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

/// Tick or untick a box, radio button or switch
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    /// A ref (e12), CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    /// Default true
    #[arg(long, action = ArgAction::Set)]
    pub checked: Option<bool>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Move the pointer onto an element or a point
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

/// Press a key, or type into whatever has the focus
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Keyboard {
    /// Such as Enter or Control+a
    pub key: Option<String>,
    #[arg(long, allow_hyphen_values = true, help = "To be typed key by key")]
    pub text: Option<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Scroll the page or a container by x and y pixels; with neither, scroll an element into view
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

/// Drag from an element or a point to another
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Drag {
    #[serde(flatten)]
    #[command(flatten)]
    pub aim: PointerTarget,
    /// The destination, as selector
    pub to: Option<String>,
    /// With toY: as x and y, for the destination
    #[arg(long, allow_negative_numbers = true)]
    pub to_x: Option<f64>,
    #[arg(long, allow_negative_numbers = true, help = "See --to-x")]
    pub to_y: Option<f64>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Attach files through a file input, or a button that opens the file dialog
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Upload {
    /// A ref (e12), CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    /// Paths inside the configured upload folders
    #[arg(required = true)]
    pub files: Vec<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Click, wait for the download that follows, and give its path
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Download {
    /// A ref (e12), CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Wait for an element, a text or an address; with none, for the page to settle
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
    /// Just let this much time pass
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

/// Take a picture with secret fields covered, one pixel to a CSS pixel
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Screenshot {
    /// Of its file; a JPEG if it ends in .jpg
    pub name: Option<String>,
    /// Not just the viewport
    #[serde(default)]
    #[arg(long)]
    pub full_page: bool,
    /// Only this element
    #[serde(alias = "ref")]
    #[arg(long)]
    pub selector: Option<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Run JavaScript in the page, and give its result as JSON, unredacted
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

/// Read the page as an ARIA outline, with a ref for all that can be acted on
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// Only this part
    #[serde(alias = "ref")]
    pub selector: Option<String>,
    /// Only what can be acted on
    #[serde(default)]
    #[arg(long)]
    pub interactive: bool,
    /// Only what changed since the last snapshot
    #[serde(default)]
    #[arg(long)]
    pub changes: bool,
    /// No limit of size
    #[serde(default)]
    #[arg(long)]
    pub full: bool,
    /// Default 40000, from the viewport outwards
    #[arg(long, value_name = "N")]
    pub max_chars: Option<usize>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Find elements by role, name or text, and give their refs
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Find {
    #[arg(long, help = "Such as button, link or textbox")]
    pub role: Option<String>,
    /// Part of the accessible name
    #[arg(long)]
    pub name: Option<String>,
    /// Part of the name or the text
    pub text: Option<String>,
    /// Default 20
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Read the page's text, 40000 characters at a time
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Text {
    /// Only this part
    #[serde(alias = "ref")]
    pub selector: Option<String>,
    /// Where to start
    #[arg(long, value_name = "N")]
    pub offset: Option<usize>,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Describe an element as a trace would, with the selectors that lead to it
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
pub struct Describe {
    /// A ref, CSS, or text=Save
    #[serde(alias = "ref")]
    pub selector: String,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Give the page's HTML, with secrets taken out
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Give the page's address
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct GetUrl {
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// Give the page's title
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct GetTitle {
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

/// List the pages that can be driven
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct ListPages {
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

/// Get or create a named page, in the background
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct OpenPage {
    #[arg(help = "What to call the page")]
    pub name: String,
    /// To go to
    pub url: Option<String>,
    /// In CSS pixels
    #[arg(long, value_name = "WIDTHxHEIGHT")]
    pub viewport: Option<Viewport>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

/// Make a page the current one
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct SwitchPage {
    /// The page's name
    pub name: Option<String>,
    /// Or its place in the list
    #[arg(long, value_name = "N")]
    pub index: Option<usize>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

/// Make the page that was opened last the current one
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct SwitchLatest {
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

/// Close a page, or give a shared tab back
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct ClosePage {
    #[arg(help = "The page's name")]
    pub name: String,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
}

impl FromStr for Viewport {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let size =
            |(width, height): (&str, &str)| Some(Self { width: width.parse().ok()?, height: height.parse().ok()? });
        text.split_once('x').and_then(size).ok_or("write it as 1280x720")
    }
}
