//! Deleting recordings, by name or by rule.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::SessionSummary;

use super::{Call, Command, Effect, Spec};
use crate::{
    cli::text::{count, session_table},
    error::{Error, ErrorCode, Result},
};

/// Delete a recording for good
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Delete {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
}

impl Command for Delete {
    const SPEC: Spec =
        Spec { name: "delete", route: ("DELETE", "/sessions/{id}"), effect: Effect::Act, example: "last" };
    type Output = SessionSummary;

    async fn run(self, call: &Call) -> Result<SessionSummary> {
        let deleted = call.daemon.store.with(|store| {
            let session = store.resolve(&self.id)?;
            store.delete(&[&session.session_id])?;
            Ok(session)
        });
        deleted.await
    }

    fn render(session: &SessionSummary) -> String {
        format!("Deleted {}: {}.", session.session_id, count(session.events, "event"))
    }
}

/// Delete old recordings for good; a running one always stays
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Prune {
    /// Those that ended longer ago than this, such as 90m, 12h, 30d or 8w
    #[arg(long, value_name = "AGE")]
    pub older_than: Option<String>,
    /// Keep the newest N that have ended, whatever their age
    #[arg(long, value_name = "N")]
    pub keep: Option<usize>,
    /// Only list what would be deleted
    #[arg(long)]
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PruneOutput {
    pub dry_run: bool,
    /// What was deleted, or would be.
    pub sessions: Vec<SessionSummary>,
}

impl Command for Prune {
    const SPEC: Spec = Spec {
        name: "prune",
        route: ("POST", "/prune"),
        effect: Effect::Act,
        example: "--older-than 30d --keep 20 --dry-run",
    };
    type Output = PruneOutput;

    async fn run(self, call: &Call) -> Result<PruneOutput> {
        let cutoff = match (&self.older_than, self.keep) {
            (Some(age), _) => jiff::Timestamp::now().as_millisecond() - milliseconds(age)?,
            (None, Some(_)) => i64::MAX,
            (None, None) => {
                let message = "say what to prune with --older-than AGE, --keep N or both";
                return Err(Error::new(ErrorCode::InvalidInput, message));
            }
        };
        let pruned = call.daemon.store.with(|store| {
            let ended = store.list(None)?.into_iter().filter(|session| session.ended_at.is_some());
            let unkept = ended.skip(self.keep.unwrap_or(0));
            let sessions: Vec<_> =
                unkept.filter(|session| session.ended_at.is_some_and(|end| end.0 < cutoff)).collect();
            if !self.dry_run && !sessions.is_empty() {
                store.delete(&sessions.iter().map(|session| session.session_id.as_str()).collect::<Vec<_>>())?;
            }
            Ok(PruneOutput { dry_run: self.dry_run, sessions })
        });
        pruned.await
    }

    fn render(PruneOutput { dry_run, sessions }: &PruneOutput) -> String {
        if sessions.is_empty() {
            return "Nothing to prune.".into();
        }
        let verb = if *dry_run { "Would delete" } else { "Deleted" };
        format!("{verb} {}:\n{}", count(sessions.len() as u64, "recording"), session_table(sessions))
    }
}

/// A bare number, or a unit that could mean two things, is refused: a wrong guess would delete too much.
fn milliseconds(age: &str) -> Result<i64> {
    const UNITS: [(char, i64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let read = |(unit, seconds)| i64::from(age.strip_suffix(unit)?.parse::<u32>().ok()?).checked_mul(seconds * 1000);
    UNITS.into_iter().find_map(read).ok_or_else(|| {
        let message = format!("{age:?} is not an age; write a number and s, m (minutes), h, d or w, such as 30d");
        Error::new(ErrorCode::InvalidInput, message)
    })
}
