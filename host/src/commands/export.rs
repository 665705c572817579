//! The `export` command. The formats themselves are in `traces::export`.

use std::{
    io::{self, IsTerminal},
    mem,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        destination::Destination,
        error::{Error, ErrorCode, Result},
        home::Home,
        output,
        text::count,
    },
    commands::client,
    runs::call::Call,
    traces::export::{Exporter, Format, audit::Audit},
};

/// Write a recording's trace, requests, steps as a script, spans, or everything, to standard output or a file
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Export {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// The format to write [default: from the file's extension, or else jsonl]
    #[arg(long, value_enum)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// Write to this file, which only you can read
    // The command line writes the file itself, so that no caller can make the daemon write to a path.
    #[arg(short, long, value_name = "FILE")]
    #[serde(skip)]
    pub output: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExportOutput {
    pub session_id: String,
    pub format: Format,
    pub event_count: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

impl Command for Export {
    const SPEC: Spec = Spec {
        name: "export",
        route: Some(("GET", "/sessions/{id}/export")),
        effect: Effect::Read,
        example: "last -o trace.jsonl",
    };
    const SECTION: HelpSection = HelpSection::Inspect;
    const MEDIA: &'static [(&'static str, &'static [u8])] = &[
        ("application/zip", b"PK"),
        ("application/x-protobuf", b"\n"),
        ("application/json", b"{\"log\""),
        ("application/json", b"{\n"),
        ("text/javascript", b"import "),
        ("application/x-ndjson", b""),
    ];
    type Output = ExportOutput;

    async fn run(self, call: &Call) -> Result<ExportOutput> {
        let session = call.daemon.store.with(|store| store.resolve(&self.id)).await?;
        let format = self.format.unwrap_or_default();
        format
            .write(&session, &Exporter { home: &call.daemon.home, store: &call.daemon.store, sink: &call.sink })
            .await?;
        Ok(ExportOutput { session_id: session.session_id, format, event_count: session.events, path: None })
    }

    fn render(output: &ExportOutput) -> String {
        let path = output.path.as_deref().unwrap_or_default();
        let what = match output.format {
            Format::Jsonl => count(output.event_count, "event"),
            Format::Har => "the requests".into(),
            Format::Audit => "the audit".into(),
            Format::Playwright | Format::Recorder => "the steps".into(),
            Format::PlaywrightTrace => "the Playwright trace".into(),
            Format::Otlp => "the spans".into(),
            Format::Zip => format!("{} and the files", count(output.event_count, "event")),
        };
        format!("Wrote {what} of {} to {path}", output.session_id)
    }

    async fn invoke(mut self, home: &Home, json: bool) -> Result<()> {
        match self.output.take().filter(|path| path != Path::new("-")) {
            Some(folder) if self.format == Some(Format::Audit) => {
                let output = save_audit(home, &self.id, &folder).await?;
                output::print(json, &output, &Self::render(&output))
            }
            Some(path) => {
                self.format = self.format.or_else(|| Format::of_file(&path));
                let output = self.into_file(home, &path).await?;
                output::print(json, &output, &Self::render(&output))
            }
            None if self.format.is_some_and(Format::is_binary) && (json || io::stdout().is_terminal()) => {
                Err(not_text())
            }
            None if json && self.format == Some(Format::Har) => self.har_into_json(home).await,
            None if json && matches!(self.format, Some(Format::Playwright | Format::Recorder)) => {
                self.script_into_json(home).await
            }
            None if json => self.into_json(home).await,
            None if io::stdout().is_terminal() => {
                let show = |data: &[u8]| {
                    output::stream(output::escape_json_controls(&String::from_utf8_lossy(data)).as_bytes())
                };
                client::stream(home, self, show).await.map(drop)
            }
            None => client::stream(home, self, output::stream).await.map(drop),
        }
    }
}

impl Export {
    /// A failed export leaves any existing file at `path` unchanged.
    async fn into_file(self, home: &Home, path: &Path) -> Result<ExportOutput> {
        let mut file = Destination::open(path)?;
        if self.format.is_some_and(Format::is_binary) && file.is_terminal() {
            return Err(not_text());
        }
        let output = client::stream(home, self, |data| file.write(data)).await?;
        Ok(ExportOutput { path: Some(file.finish()?.display().to_string()), ..output })
    }

    /// Prints one JSON object, with the HAR in its `har` field.
    async fn har_into_json(self, home: &Home) -> Result<()> {
        let mut before = "{\"har\":";
        let add = |data: &[u8]| {
            let text = output::escape_json_controls(&String::from_utf8_lossy(data).replace('\n', ""));
            output::stream(format!("{}{text}", mem::take(&mut before)).as_bytes())
        };
        let output = client::stream(home, self, add).await?;
        output::stream(output::format(true, &output, "").replacen('{', ",", 1).as_bytes())
    }

    /// Prints one JSON object, with the script's text in its `script` field.
    async fn script_into_json(self, home: &Home) -> Result<()> {
        let mut script = Vec::new();
        let add = |data: &[u8]| {
            script.extend_from_slice(data);
            Ok(())
        };
        let output = client::stream(home, self, add).await?;
        let mut output = serde_json::json!(output);
        output["script"] = String::from_utf8_lossy(&script).into();
        output::print(true, &output, "")
    }

    /// Prints one JSON object, with the trace in its `events` field. The events are streamed, and never all held in
    /// memory.
    async fn into_json(self, home: &Home) -> Result<()> {
        let mut separator = "{\"events\":[";
        let add = |data: &[u8]| {
            let data = String::from_utf8_lossy(data);
            let lines = data.strip_suffix('\n');
            let before = mem::replace(&mut separator, if lines.is_some() { "," } else { "" });
            let events = output::escape_json_controls(&lines.unwrap_or(&data).replace('\n', ","));
            output::stream(format!("{before}{events}").as_bytes())
        };
        let output = client::stream(home, self, add).await?;
        output::stream(output::format(true, &output, "").replacen('{', "],", 1).as_bytes())
    }
}

fn not_text() -> Error {
    Error::new(ErrorCode::InvalidInput, "that format is binary, and fits neither a terminal nor JSON; give -o FILE")
}

/// Writes a run's audit folder, in the command line's own process.
pub(super) async fn save_audit(home: &Home, id: &str, folder: &Path) -> Result<ExportOutput> {
    let mut audit = Audit::default();
    let output = client::events(home, Export { id: id.into(), ..Export::default() }, |event| audit.add(&event)).await?;
    audit.write(home, &output.session_id, folder)?;
    Ok(ExportOutput { format: Format::Audit, path: Some(folder.display().to_string()), ..output })
}
