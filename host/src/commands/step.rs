//! `step` and `step-picture`: one step of a recording, with all that belongs to it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Effect, HelpSection, PicturePath, Spec};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        text::count,
    },
    runs::call::{Call, Interface},
    store::media::frame_path,
    traces::report::{ParsedTrace, details::StepDetails, markdown},
};

const PICTURE_TYPE: &str = "image/jpeg";

/// Show a step with its traffic and picture
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Step {
    /// A session id, or `last`
    ///
    /// A unique prefix of an id will do.
    pub id: String,
    /// Counted from 1
    pub number: usize,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepOutput {
    pub session_id: String,
    #[serde(flatten)]
    pub step: StepDetails,
    /// The path of the picture of the page after the step, if one was kept.
    pub picture: Option<PathBuf>,
}

impl Command for Step {
    const SPEC: Spec = Spec {
        name: "step",
        route: Some(("GET", "/sessions/{id}/steps/{number}")),
        effect: Effect::Read,
        example: "last 3",
    };
    const SECTION: HelpSection = HelpSection::Inspect;
    const TOOL: Option<&'static str> = Some("step");
    type Output = StepOutput;

    async fn run(self, call: &Call) -> Result<StepOutput> {
        let session = call.daemon.store.with(|store| store.resolve(&self.id)).await?;
        let (trace, session_id) = (ParsedTrace::read(&call.daemon.store, &session).await?, session.session_id);
        let step = StepDetails::of(&trace, self.number).ok_or_else(|| {
            let steps = count(trace.steps.len() as u64, "step");
            Error::new(ErrorCode::NotFound, format!("there is no step {}: {session_id} has {steps}", self.number))
        })?;
        let picture = trace.picture_of_step(self.number);
        let picture = picture.and_then(|shot| frame_path(&call.daemon.home, &session_id, &shot.file).ok());
        Ok(StepOutput { session_id, step, picture: picture.filter(|path| path.is_file()) })
    }

    fn render(output: &StepOutput) -> String {
        let picture = output.picture.iter().map(|path| format!("\n\nPicture: {}", path.display()));
        Self::render_tool(output) + &picture.collect::<String>()
    }

    fn render_tool(output: &StepOutput) -> String {
        markdown::step_in_full(&output.step)
    }

    fn image(output: &StepOutput) -> Option<(PathBuf, String)> {
        Some((output.picture.clone()?, PICTURE_TYPE.into()))
    }
}

/// Print the path of a step's picture; over REST, return the image itself
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct StepPicture {
    /// A session id, or `last`
    ///
    /// A unique prefix of an id will do.
    pub id: String,
    /// Counted from 1
    pub number: usize,
}

impl Command for StepPicture {
    const SPEC: Spec = Spec {
        name: "step-picture",
        route: Some(("GET", "/sessions/{id}/steps/{number}/picture")),
        effect: Effect::Read,
        example: "last 3",
    };
    const SECTION: HelpSection = HelpSection::Inspect;
    const MEDIA: &'static [(&'static str, &'static [u8])] = &[(PICTURE_TYPE, b"")];
    type Output = PicturePath;

    async fn run(self, call: &Call) -> Result<PicturePath> {
        let Self { id, number } = self;
        let path = Step { id, number }.run(call).await?.picture;
        let path =
            path.ok_or_else(|| Error::new(ErrorCode::NotFound, format!("no picture of step {number} was kept")))?;
        if call.interface == Interface::Rest {
            call.send(tokio::fs::read(&path).await.context(ErrorCode::Storage, "the picture cannot be read")?).await?;
        }
        Ok(PicturePath { path: path.display().to_string() })
    }

    fn render(picture: &PicturePath) -> String {
        picture.path.clone()
    }
}
