//! The `delete` and `prune` commands, which delete one recording or all old ones.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::SessionSummary;
use tokio::task::block_in_place;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        files::remove,
        home::Home,
        text::{count, session_table},
    },
    runs::call::Call,
    store::{
        database::{Store, StoreResult},
        media::{self, StoredVideo},
        video::summary::Summary,
    },
};

/// Permanently delete a recording, with its screenshots and videos
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Delete {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
}

impl Command for Delete {
    const SPEC: Spec = Spec { name: "delete", route: None, effect: Effect::Manage, example: "last" };
    const SECTION: HelpSection = HelpSection::Manage;
    type Output = SessionSummary;

    async fn run(self, call: &Call) -> Result<SessionSummary> {
        let session = call.daemon.store.with(|store| store.resolve(&self.id)).await?;
        let id = &session.session_id;
        if session.ended_at.is_some() && !wait_for_videos(call, id).await {
            let message = format!("a video of {id} is still being filmed; end it with `tabtrace video stop` first");
            return Err(Error::new(ErrorCode::VideoRunning, message));
        }
        let deleted = call.daemon.store.with(|store| delete(call, store, &[id])).await;
        block_in_place(|| call.daemon.budget.measure());
        deleted.map(|()| session)
    }

    fn render(session: &SessionSummary) -> String {
        format!("Deleted {}: {}.", session.session_id, count(session.events, "event"))
    }
}

/// Waits for the videos of an ended recording to finish. Returns false if one is still running.
async fn wait_for_videos(call: &Call, id: &str) -> bool {
    call.daemon.videos.finish_recording(id).await;
    !call.daemon.videos.is_writing(id)
}

/// Removes the files before the database rows. That frees the space which the database needs, and after a failure the
/// recording is still listed and can be deleted again.
fn delete(call: &Call, store: &mut Store, ids: &[&str]) -> StoreResult<()> {
    for id in ids {
        if store.summary(id)?.is_some_and(|session| session.ended_at.is_some()) {
            call.daemon.activity.purge(id);
            remove(&media::recording_folder(&call.daemon.home, id)?)?;
        }
    }
    store.delete(ids)
}

/// Permanently delete old recordings and videos; a running one is always kept
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Prune {
    /// Delete those that ended longer ago than this, such as 90m, 12h, 30d or 8w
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
    /// The recordings that were deleted, or would be.
    pub sessions: Vec<SessionSummary>,
    /// The ids of the videos without a recording that were deleted, or would be.
    #[serde(default)]
    pub videos: Vec<String>,
}

impl Command for Prune {
    const SPEC: Spec =
        Spec { name: "prune", route: None, effect: Effect::Manage, example: "--older-than 30d --keep 20 --dry-run" };
    const SECTION: HelpSection = HelpSection::Manage;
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
        let keep = self.keep.unwrap_or(0);
        let all = call.daemon.store.with(|store| store.list(None)).await?;
        let unkept = all.into_iter().filter(|session| session.ended_at.is_some()).skip(keep);
        let mut sessions = Vec::new();
        for session in unkept.filter(|session| session.ended_at.is_some_and(|end| end.0 < cutoff)) {
            if wait_for_videos(call, &session.session_id).await {
                sessions.push(session);
            }
        }
        let videos = block_in_place(|| old_videos(&call.daemon.home, cutoff, keep))?;
        if !self.dry_run {
            let ids: Vec<_> = sessions.iter().map(|session| session.session_id.as_str()).collect();
            let pruned = call.daemon.store.with(|store| {
                videos.iter().try_for_each(|video| remove(&video.folder).map(drop))?;
                if ids.is_empty() { Ok(()) } else { delete(call, store, &ids) }
            });
            let pruned = pruned.await;
            block_in_place(|| call.daemon.budget.measure());
            pruned?;
        }
        Ok(PruneOutput { dry_run: self.dry_run, sessions, videos: videos.into_iter().map(|video| video.id).collect() })
    }

    fn render(PruneOutput { dry_run, sessions, videos }: &PruneOutput) -> String {
        let verb = if *dry_run { "Would delete" } else { "Deleted" };
        let mut parts = Vec::new();
        if !sessions.is_empty() {
            parts.push(format!("{verb} {}:\n{}", count(sessions.len() as u64, "recording"), session_table(sessions)));
        }
        if !videos.is_empty() {
            let number = count(videos.len() as u64, "video");
            parts.push(format!("{verb} {number} with no recording:\n{}", videos.join("\n")));
        }
        if parts.is_empty() { "Nothing to prune.".into() } else { parts.join("\n\n") }
    }
}

/// Returns the finished videos without a recording that stopped before `cutoff`, except for the newest `keep`.
fn old_videos(home: &Home, cutoff: i64, keep: usize) -> Result<Vec<StoredVideo>> {
    let dated = |video: StoredVideo| Some((Summary::read(&video.folder)?.recording.stopped_at, video));
    let mut videos: Vec<_> = media::videos(home, None)?.into_iter().filter_map(dated).collect();
    videos.sort_by_key(|(end, _)| Reverse(*end));
    Ok(videos.into_iter().skip(keep).filter(|(end, _)| end.0 < cutoff).map(|(_, video)| video).collect())
}

/// Parses an age. A bare number or an ambiguous unit is refused, because a wrong guess could delete too much.
fn milliseconds(age: &str) -> Result<i64> {
    const UNITS: [(char, i64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let read = |(unit, seconds)| i64::from(age.strip_suffix(unit)?.parse::<u32>().ok()?).checked_mul(seconds * 1000);
    UNITS.into_iter().find_map(read).ok_or_else(|| {
        let message = format!("{age:?} is not an age; write a number and s, m (minutes), h, d or w, such as 30d");
        Error::new(ErrorCode::InvalidInput, message)
    })
}
