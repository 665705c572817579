//! `report`: writes the report on a recording.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::run::Verdict;
use tokio::task::block_in_place;

use super::{Command, Effect, HelpSection, Show, Spec};
use crate::{
    base::{destination::Destination, error::Result, home::Home, output},
    commands::client,
    runs::{call::Call, eval},
    traces::report::{self, Format},
};

/// The largest piece of a report that is sent at once. Pieces are split at character boundaries.
pub const REPORT_PIECE_BYTES: usize = 64 << 10;

/// Write a report that says what went wrong or whether the task was done, and what each step changed
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Report {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// What to write [default: markdown for a file that ends in .md, or else html]
    #[arg(long, value_enum)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// Write this file, which only you can read, or `-` for standard output [default: tabtrace-ID.html; for markdown, -]
    // The command line writes the file, so that no caller can make the daemon write to an arbitrary path.
    #[arg(short, long, value_name = "FILE")]
    #[serde(skip)]
    pub output: Option<PathBuf>,
    /// Link back to the evaluation whose folder the report is written to
    #[arg(skip)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_evaluation: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReportOutput {
    pub session_id: String,
    pub format: Format,
    pub verdict: Verdict,
    /// The reason for the verdict, in one sentence.
    pub cause: String,
    /// The number of the step to look at first, as `steps` lists it.
    pub step: Option<usize>,
    /// What was left out of the file because of its size limits.
    pub left_out: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The report itself, if it was not written to a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Command for Report {
    const SPEC: Spec = Spec {
        name: "report",
        route: Some(("GET", "/sessions/{id}/report")),
        effect: Effect::Read,
        example: "last -o report.html",
    };
    const SECTION: HelpSection = HelpSection::Inspect;
    const MEDIA: &'static [(&'static str, &'static [u8])] =
        &[("text/html; charset=utf-8", b"<"), ("text/markdown; charset=utf-8", b"")];
    type Output = ReportOutput;

    async fn run(self, call: &Call) -> Result<ReportOutput> {
        let session = call.daemon.store.with(|store| store.resolve(&self.id)).await?;
        // A video that is still being encoded would be missing from the report.
        if session.ended_at.is_some() {
            call.daemon.videos.finish_recording(&session.session_id).await;
        }
        let mut report = report::Report::read(&call.daemon.home, &call.daemon.store, &session).await?;
        report.evaluation = self.in_evaluation.then_some(eval::REPORT_FILE);
        let format = self.format.unwrap_or_default();
        let mut pieces = block_in_place(|| report.pieces(format));
        while let Some(piece) = block_in_place(|| pieces.next()) {
            let mut rest = piece.as_str();
            while !rest.is_empty() {
                let (part, later) = rest.split_at(rest.floor_char_boundary(REPORT_PIECE_BYTES));
                call.send(part.into()).await?;
                rest = later;
            }
        }
        Ok(ReportOutput {
            session_id: session.session_id,
            format,
            verdict: report.trace.verdict(),
            cause: report.cause.headline.clone(),
            step: report.cause.entry.and_then(|at| report.trace.entries[at].number),
            left_out: if format == Format::Html { report.left_out() } else { Vec::new() },
            path: None,
            text: None,
        })
    }

    fn render(ReportOutput { session_id, verdict, cause, step, left_out, path, .. }: &ReportOutput) -> String {
        let step = step.map(|step| format!(" See step {step}.")).unwrap_or_default();
        let mut lines = vec![format!("{session_id}: {verdict}. {cause}{step}")];
        lines.extend(left_out.iter().cloned());
        lines.extend(path.iter().map(|path| format!("Wrote the report to {path}")));
        lines.join("\n")
    }

    async fn invoke(mut self, home: &Home, json: bool) -> Result<()> {
        let mut path = self.output.take();
        self.format = self.format.or_else(|| Format::of_file(path.as_ref()?));
        if path.is_none() && self.format != Some(Format::Markdown) {
            self.id =
                client::call(home, Show { id: self.id, limit: Some(0), ..Show::default() }).await?.session.session_id;
            path = Some(format!("tabtrace-{}.html", self.id).into());
        }
        let Some(path) = path.filter(|path| path != Path::new("-")) else { return self.print(home, json).await };
        let mut file = Destination::open(&path)?;
        let output = client::stream(home, self, |data| file.write(data)).await?;
        let output = ReportOutput { path: Some(file.finish()?.display().to_string()), ..output };
        output::print(json, &output, &Self::render(&output))
    }
}

impl Report {
    async fn print(self, home: &Home, json: bool) -> Result<()> {
        if !json {
            return client::stream(home, self, output::stream).await.map(drop);
        }
        let mut text = String::new();
        let collect = |data: &[u8]| {
            text.push_str(&String::from_utf8_lossy(data));
            Ok(())
        };
        let output = client::stream(home, self, collect).await?;
        output::print(true, &ReportOutput { text: Some(text), ..output }, "")
    }
}
