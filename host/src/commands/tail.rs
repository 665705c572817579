//! The `tail` command, which follows a recording while it is being made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tabtrace_schema::{Event, SessionSummary};
use tokio::sync::watch;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        home::Home,
        output,
        text::event_line,
    },
    commands::client,
    runs::call::Call,
};

const DEFAULT_LINES: u64 = 10;

/// Print a recording's events as they arrive, until it ends
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Tail {
    /// A session id, a unique prefix of one, or `last` [default: the running recording, or else the next]
    pub id: Option<String>,
    /// Begin with the last N events that are already stored [default: 10]
    #[arg(short = 'n', long, value_name = "N")]
    pub lines: Option<u64>,
    /// Also print requests, responses, console lines and page errors
    #[arg(long)]
    #[serde(skip)]
    pub all: bool,
    /// Leave out network and console events
    #[arg(skip)]
    #[serde(default)]
    pub brief: bool,
    /// The browser profile, where several are recording
    #[arg(from_global)]
    pub profile: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TailOutput {
    pub session: SessionSummary,
}

impl Command for Tail {
    const SPEC: Spec = Spec { name: "tail", route: None, effect: Effect::Read, example: "last -n 50" };
    const SECTION: HelpSection = HelpSection::Record;
    type Output = TailOutput;

    /// Streams one trace line at a time. An empty piece tells the client that no recording has started yet.
    async fn run(self, call: &Call) -> Result<TailOutput> {
        let store = &call.daemon.store;
        let mut changes = call.daemon.changes();
        let (id, lines) = match self.current(call).await? {
            Some(id) => (id, self.lines.unwrap_or(DEFAULT_LINES)),
            None => (self.next(call, &mut changes).await?, u64::MAX),
        };
        let is_wanted =
            |line: &str| !self.brief || serde_json::from_str(line).is_ok_and(|event: Event| !event.is_traffic());
        let mut seq = store.with(|store| store.seq_before_last(&id, lines, is_wanted)).await?;
        loop {
            let (arrivals, session) =
                store.with(|store| Ok((store.lines_after(&id, seq)?, store.resolve(&id)?))).await?;
            if arrivals.is_empty() {
                if session.ended_at.is_some() {
                    return Ok(TailOutput { session });
                }
                changed(call, &mut changes).await?;
            }
            for (own, line) in arrivals {
                seq = own;
                if is_wanted(&line) {
                    call.send(line.into_bytes()).await?;
                }
            }
        }
    }

    /// Prints nothing, because the last event already says how the recording ended.
    fn render(_: &TailOutput) -> String {
        String::new()
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let print = |line: &[u8]| {
            if line.is_empty() {
                output::note("Waiting for a recording to start. Ctrl-C ends the wait.");
                return Ok(());
            }
            let event: Event = serde_json::from_slice(line).context(ErrorCode::VersionMismatch, "update Tabtrace")?;
            output::stream(output::format(json, &json!({ "event": event }), &event_line(&event)).as_bytes())
        };
        client::stream(home, Self { brief: !json && !self.all, ..self }, print).await.map(drop)
    }
}

impl Tail {
    async fn current(&self, call: &Call) -> Result<Option<String>> {
        if let Some(id) = &self.id {
            return Ok(Some(call.daemon.store.with(|store| store.resolve(id)).await?.session_id));
        }
        let mut running = call.daemon.store.with(|store| store.running()).await?;
        if let Some(wanted) = &self.profile {
            let link = call.daemon.profile(Some(wanted)).await?;
            running.retain(|recording| recording.profile == link.hello.profile);
        }
        if running.len() > 1 {
            let ids: Vec<_> = running.iter().map(|recording| recording.session_id.as_str()).collect();
            let message = format!("several recordings are running; name one: {}", ids.join(", "));
            return Err(Error::new(ErrorCode::SessionAmbiguous, message));
        }
        Ok(running.pop().map(|recording| recording.session_id))
    }

    async fn next(&self, call: &Call, changes: &mut watch::Receiver<()>) -> Result<String> {
        call.send(Vec::new()).await?;
        loop {
            changed(call, changes).await?;
            if let Some(id) = self.current(call).await? {
                return Ok(id);
            }
        }
    }
}

/// Waits for the next change. There is no timeout, because the wait ends when the caller disconnects.
async fn changed(call: &Call, changes: &mut watch::Receiver<()>) -> Result<()> {
    tokio::select! {
        _ = changes.changed() => Ok(()),
        () = call.sink.closed() => Err(Error::new(ErrorCode::Io, "the caller has left")),
    }
}
