//! The commands that take, list and fetch screenshots for callers. The files are kept in the home's `screenshots/`
//! folder.

use std::{fs, path::PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tabtrace_schema::drive::{self, Action, Outcome, Photo};
use tokio::task::block_in_place;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        files::write_atomically,
    },
    runs::call::{Call, Interface},
    store::media::names_in,
};

const FOLDER: &str = "screenshots";
const JPEG_ENDINGS: [&str; 2] = [".jpg", ".jpeg"];

fn is_jpeg(name: &str) -> bool {
    JPEG_ENDINGS.iter().any(|end| name.to_lowercase().ends_with(end))
}

/// Returns a screenshot's path. The allowed characters ensure that a name cannot escape the folder on any system.
fn path_of(call: &Call, name: &str) -> Result<PathBuf> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c)) && !name.starts_with(['.', ' ']);
    if !is_plain || !(1..=120).contains(&name.len()) {
        let message =
            "a screenshot's name has up to 120 letters, digits, spaces, dots, dashes and underscores, and no folder";
        return Err(Error::new(ErrorCode::InvalidInput, message));
    }
    let ending = if is_jpeg(name) || name.to_lowercase().ends_with(".png") { "" } else { ".png" };
    Ok(call.daemon.home.folder(FOLDER)?.join(format!("{name}{ending}")))
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Picture {
    pub filename: String,
    pub path: String,
    pub mime: String,
    pub width: u32,
    pub height: u32,
}

impl Command for drive::Screenshot {
    const SPEC: Spec = Spec {
        name: "screenshot",
        route: Some(("POST", "/screenshot")),
        effect: Effect::Read,
        example: "after-click --full-page",
    };
    const SECTION: HelpSection = HelpSection::ReadPage;
    const TOOL: Option<&'static str> = Some("screenshot");
    const TOOL_OMITS: &'static [&'static str] = &["timeout", "name"];
    type Output = Outcome<Picture>;

    async fn run(self, call: &Call) -> Result<Outcome<Picture>> {
        block_in_place(|| call.daemon.budget.check()).map_err(|full| Error::new(ErrorCode::Storage, full.detail))?;
        let name =
            self.name.clone().unwrap_or_else(|| format!("screenshot-{}", jiff::Timestamp::now().as_microsecond()));
        let path = path_of(call, &name)?;
        let Outcome {
            result: Photo { base64, width, height },
            page,
            url,
            title,
            session_id,
            tab,
            step,
            duration_ms,
            changes,
        } = call.drive(Action::Screenshot(self)).await?;
        let bytes = BASE64_STANDARD.decode(base64).context(ErrorCode::BrowserFailed, "the picture is damaged")?;
        block_in_place(|| write_atomically(&path, &bytes, 0o600))?;
        call.daemon.budget.spend(bytes.len() as u64);
        let filename = path.file_name().unwrap_or_default().display().to_string();
        let mime = if is_jpeg(&name) { "image/jpeg" } else { "image/png" }.into();
        let result = Picture { filename, path: path.display().to_string(), mime, width, height };
        Ok(Outcome { result, page, url, title, session_id, tab, step, duration_ms, changes })
    }

    fn render(Outcome { result: Picture { path, width, height, .. }, .. }: &Outcome<Picture>) -> String {
        format!("{path} ({width}x{height})")
    }

    fn image(outcome: &Outcome<Picture>) -> Option<(PathBuf, String)> {
        Some((outcome.result.path.clone().into(), outcome.result.mime.clone()))
    }

    fn adapt_rest(input: &mut Map<String, Value>) {
        input.entry("fullPage").or_insert(true.into());
    }
}

/// List the screenshots by file name
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ListScreenshots {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Screenshots {
    pub screenshots: Vec<String>,
}

impl Command for ListScreenshots {
    const SPEC: Spec =
        Spec { name: "screenshots list", route: Some(("GET", "/screenshots")), effect: Effect::Read, example: "" };
    const SECTION: HelpSection = HelpSection::ReadPage;
    type Output = Screenshots;

    async fn run(self, call: &Call) -> Result<Screenshots> {
        let mut screenshots = names_in(&call.daemon.home.path().join(FOLDER))?;
        screenshots.retain(|name| !name.starts_with('.'));
        Ok(Screenshots { screenshots })
    }

    fn render(Screenshots { screenshots }: &Screenshots) -> String {
        if screenshots.is_empty() {
            "There is none. Take one with `tabtrace screenshot`.".into()
        } else {
            screenshots.join("\n")
        }
    }
}

/// Print a screenshot's path; over REST, return the image itself
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct GetScreenshot {
    /// A name from `screenshots list`
    name: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PicturePath {
    pub path: String,
}

impl Command for GetScreenshot {
    const SPEC: Spec = Spec {
        name: "screenshots get",
        route: Some(("GET", "/screenshot/{name}")),
        effect: Effect::Read,
        example: "after-click",
    };
    const SECTION: HelpSection = HelpSection::ReadPage;
    const MEDIA: &'static [(&'static str, &'static [u8])] = &[("image/png", b"\x89PNG"), ("image/jpeg", b"")];
    type Output = PicturePath;

    async fn run(self, call: &Call) -> Result<PicturePath> {
        let path = path_of(call, &self.name)?;
        let bytes = block_in_place(|| fs::read(&path))
            .context(ErrorCode::NotFound, format!("no screenshot {:?} can be read", self.name))?;
        if call.interface == Interface::Rest {
            call.send(bytes).await?;
        }
        Ok(PicturePath { path: path.display().to_string() })
    }

    fn render(picture: &PicturePath) -> String {
        picture.path.clone()
    }
}
