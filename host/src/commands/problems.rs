//! `problems`: lists what went wrong in a recording, with the evidence.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::error::Result,
    runs::call::Call,
    traces::report::{ParsedTrace, details::ProblemDetails, markdown},
};

const DEFAULT_LIMIT: usize = 10;

/// List what went wrong in a recording
///
/// The worst comes first, and repeats are folded. Each problem comes with its bodies or its stack.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Problems {
    /// A session id, or `last`
    ///
    /// A unique prefix of an id will do.
    pub id: String,
    /// The most problems to list [default: 10]
    #[arg(long, value_name = "N")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProblemsOutput {
    pub session_id: String,
    /// The worst comes first, and repeats are folded.
    pub problems: Vec<ProblemDetails>,
    /// How many problems there are, including those beyond the limit.
    pub total: usize,
}

impl Command for Problems {
    const SPEC: Spec = Spec {
        name: "problems",
        route: Some(("GET", "/sessions/{id}/problems")),
        effect: Effect::Read,
        example: "last",
    };
    const SECTION: HelpSection = HelpSection::Inspect;
    const TOOL: Option<&'static str> = Some("problems");
    const TOOL_OMITS: &'static [&'static str] = &["limit"];
    type Output = ProblemsOutput;

    async fn run(self, call: &Call) -> Result<ProblemsOutput> {
        let session = call.daemon.store.with(|store| store.resolve(&self.id)).await?;
        let trace = ParsedTrace::read(&call.daemon.store, &session).await?;
        let problems = ProblemDetails::all(&trace).take(self.limit.unwrap_or(DEFAULT_LIMIT)).collect();
        Ok(ProblemsOutput { session_id: session.session_id, problems, total: trace.problems.all.len() })
    }

    fn render(ProblemsOutput { session_id, problems, total }: &ProblemsOutput) -> String {
        let heading = match *total {
            0 => return format!("{session_id} has no failed request, exception, console error or error message."),
            total if total > problems.len() => format!("The worst {} of {total} problems", problems.len()),
            _ => "The problems".into(),
        };
        format!("{heading} of {session_id}:\n\n{}", markdown::problems_in_full(problems))
    }
}
