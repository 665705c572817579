//! The commands that navigate, and that open, choose and close pages.

use std::str::FromStr;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PageOptions;

/// Go to an address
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

/// List the pages to drive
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
