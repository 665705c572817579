//! The `redact` command, which removes a text or a step from a stored recording. The work is done in `traces::redact`.

use std::io::{self, IsTerminal, Read};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::REDACTED;
use tokio::task::block_in_place;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        home::Home,
        output,
        text::count,
    },
    commands::client,
    runs::call::Call,
    traces::redact::{self, MAX_BYTES, MIN_CHARS, RedactionTarget, Report},
};

const OTHER_COPIES_NOTE: &str =
    "Other recordings, and copies that were downloaded, exported or streamed, are not reached.";

/// Remove a text (read from standard input) or a step from a recording, with the frames that may show it
// No `Debug`, so that the text cannot end up in a log.
#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Redact {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// Remove this step instead of a text, by the id that `show` prints in brackets
    #[arg(long, value_name = "EVENT_ID")]
    pub step: Option<String>,
    /// Remove every screenshot and video, even if the text is not in the trace
    #[arg(long)]
    #[serde(default)]
    pub all_frames: bool,
    /// The text to remove
    // This is never a command-line argument, which other users could see and the shell's history would keep.
    #[arg(skip)]
    pub text: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RedactOutput {
    pub session_id: String,
    #[serde(flatten)]
    pub report: Report,
}

impl Command for Redact {
    const SPEC: Spec = Spec { name: "redact", route: None, effect: Effect::Manage, example: "last --step e12" };
    const SECTION: HelpSection = HelpSection::Manage;
    type Output = RedactOutput;

    async fn run(self, call: &Call) -> Result<RedactOutput> {
        let subject = match (&self.step, &self.text) {
            (Some(step), None) => RedactionTarget::Step(step),
            (None, Some(text)) => RedactionTarget::Text(checked(text)?),
            _ => return Err(Error::new(ErrorCode::InvalidInput, "give either a text or a step")),
        };
        let redacted = call.daemon.store.with(|store| {
            let session = store.resolve(&self.id)?;
            let report = redact::redact(store, &call.daemon.home, &session, subject, self.all_frames)?;
            call.daemon.activity.purge(&session.session_id);
            Ok(RedactOutput { session_id: session.session_id, report })
        });
        redacted.await
    }

    fn render(RedactOutput { session_id, report }: &RedactOutput) -> String {
        let (events, files) = (count(report.events_changed, "event"), count(report.files_changed, "file"));
        let mut lines = vec![format!(
            "Changed {events} and {files} of {session_id}, and removed {}.",
            count(report.files_removed, "file")
        )];
        if report.videos_removed > 0 {
            let videos = count(report.videos_removed, "video");
            lines.push(format!("Removed {videos} whole, with the key frames: a video is not cut."));
        }
        lines.extend(report.warnings.iter().cloned());
        lines.push(OTHER_COPIES_NOTE.into());
        lines.join("\n")
    }

    async fn invoke(mut self, home: &Home, json: bool) -> Result<()> {
        if self.step.is_none() {
            self.text = Some(checked(&block_in_place(read_text)?)?.to_owned());
        }
        let output = client::call(home, self).await?;
        output::print(json, &output, &Self::render(&output))
    }
}

fn read_text() -> Result<String> {
    if io::stdin().is_terminal() {
        return rpassword::prompt_password("Text to purge (not shown): ")
            .context(ErrorCode::Io, "cannot read the text");
    }
    // Allow for UTF-16, and for a byte order mark or white space around the text.
    let limit = 4 * MAX_BYTES;
    let mut bytes = Vec::new();
    io::stdin().take(limit as u64).read_to_end(&mut bytes).context(ErrorCode::Io, "cannot read standard input")?;
    if bytes.len() == limit {
        return Err(too_long());
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        let message = "standard input is neither UTF-8 nor UTF-16 with a byte order mark; save the text as UTF-8";
        return Err(Error::new(ErrorCode::InvalidInput, message));
    }
    Ok(text.into_owned())
}

/// Trims the text and checks its length. The errors never quote the text.
fn checked(text: &str) -> Result<&str> {
    let text = text.trim();
    if text.len() > MAX_BYTES {
        return Err(too_long());
    }
    if text.chars().count() < MIN_CHARS || text == REDACTED {
        let message = format!(
            "give the text to purge on standard input, at least {MIN_CHARS} characters and not the marker itself, or \
             name a step with --step"
        );
        return Err(Error::new(ErrorCode::InvalidInput, message));
    }
    Ok(text)
}

fn too_long() -> Error {
    let message = format!("the text is longer than the limit of {MAX_BYTES} bytes; give it in parts, or use --step");
    Error::new(ErrorCode::TooLarge, message)
}
