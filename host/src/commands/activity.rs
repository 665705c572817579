//! The `activity` commands that read what pages have done recently. Each reply has a *watermark*, the id of the newest
//! event, which the caller passes as `since` to get only newer entries.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tabtrace_schema::wire::WorkerRequest;
use tokio::time::{Duration, timeout};

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::error::Result,
    daemon::activity::{ActivityEntry, ActivityType, EventBatch},
    runs::call::Call,
};

const FLUSH_TIMEOUT: Duration = Duration::from_secs(4);

const TOOL_LIMIT: usize = 50;

/// Asks the browser to deliver the events that it still holds. Returns the profile's full id if `profile` was given.
pub(super) async fn flush(call: &Call, profile: Option<&str>) -> Result<Option<String>> {
    if profile.is_none() && call.daemon.profiles.connected().is_empty() {
        return Ok(None);
    }
    let link = call.daemon.profile(profile).await?;
    // Ignore a failure, because the events that have already arrived are still worth returning.
    timeout(FLUSH_TIMEOUT, link.call::<()>(WorkerRequest::Flush)).await.ok();
    Ok(profile.map(|_| link.hello.profile.clone()))
}

async fn poll(call: &Call, since: Option<u64>, profile: Option<&str>) -> Result<EventBatch> {
    let profile = flush(call, profile).await?;
    Ok(call.daemon.activity.poll(since.unwrap_or(0), profile.as_deref()))
}

/// List the requests, console lines, errors, navigations, dialogs and downloads since a watermark
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ActivityPoll {
    /// The watermark of an earlier reply
    #[arg(long, value_name = "WATERMARK")]
    pub since: Option<u64>,
    /// Only these types
    #[arg(long, value_delimiter = ',')]
    #[serde(default)]
    pub types: Vec<ActivityType>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ActivityEntries {
    pub entries: Vec<ActivityEntry>,
    /// Pass this as `since` in the next call.
    pub watermark: u64,
    /// The number of `entries` of each type.
    pub summary: BTreeMap<ActivityType, usize>,
    /// Whether some entries after `since` were evicted by newer ones. They are still in their traces.
    pub dropped: bool,
    /// How many earlier entries `limit` left out.
    pub omitted: usize,
}

impl ActivityPoll {
    async fn newest(self, limit: usize, call: &Call) -> Result<ActivityEntries> {
        let EventBatch { mut events, through, dropped } = poll(call, self.since, self.profile.as_deref()).await?;
        events.retain(|event| self.types.is_empty() || event.activity.is_some_and(|kind| self.types.contains(&kind)));
        let omitted = events.len().saturating_sub(limit);
        let entries: Vec<_> = events[omitted..].iter().filter_map(|event| ActivityEntry::of(event)).collect();
        let summary = count_by_type(entries.iter().map(|entry| entry.kind));
        Ok(ActivityEntries { entries, watermark: through, summary, dropped: dropped > 0, omitted })
    }
}

fn count_by_type(kinds: impl Iterator<Item = ActivityType>) -> BTreeMap<ActivityType, usize> {
    let mut counts = BTreeMap::new();
    kinds.for_each(|kind| *counts.entry(kind).or_default() += 1);
    counts
}

impl Command for ActivityPoll {
    const SPEC: Spec = Spec {
        name: "activity poll",
        route: Some(("GET", "/activity/poll")),
        effect: Effect::Read,
        example: "--since 150 --types console,page-error",
    };
    const SECTION: HelpSection = HelpSection::ReadPage;
    type Output = ActivityEntries;

    async fn run(self, call: &Call) -> Result<ActivityEntries> {
        self.newest(usize::MAX, call).await
    }

    fn render(ActivityEntries { entries, watermark, dropped, omitted, .. }: &ActivityEntries) -> String {
        let mut lines = Vec::new();
        lines.extend(dropped.then(|| "Older entries were dropped; the trace still has them.".to_owned()));
        lines.extend((*omitted > 0).then(|| format!("Left out {omitted} earlier; raise the limit or name types.")));
        lines.extend(entries.iter().map(ActivityEntry::in_words));
        lines.push(format!("{}Watermark: {watermark}", if lines.is_empty() { "Nothing new. " } else { "" }));
        lines.join("\n")
    }
}

/// List the newest requests, console lines and errors
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ActivityLog {
    /// The watermark of an earlier reply
    #[arg(long, value_name = "WATERMARK")]
    pub since: Option<u64>,
    /// Only these types
    #[arg(long, value_delimiter = ',')]
    #[serde(default)]
    pub types: Vec<ActivityType>,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl Command for ActivityLog {
    const SPEC: Spec = Spec {
        name: "activity log",
        route: Some(("GET", "/activity/log")),
        effect: Effect::Read,
        example: "--types network-failed --limit 20",
    };
    const SECTION: HelpSection = HelpSection::ReadPage;
    const TOOL: Option<&'static str> = Some("activity");
    type Output = ActivityEntries;

    async fn run(self, call: &Call) -> Result<ActivityEntries> {
        let Self { since, types, limit, profile } = self;
        ActivityPoll { since, types, profile }.newest(limit.unwrap_or(usize::MAX), call).await
    }

    fn render(output: &ActivityEntries) -> String {
        ActivityPoll::render(output)
    }

    fn adapt_tool(input: &mut Map<String, Value>) {
        input.entry("limit").or_insert(TOOL_LIMIT.into());
    }
}

/// Say whether anything has happened or gone wrong since a watermark
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ActivityCheck {
    /// The watermark of an earlier reply
    #[arg(long, value_name = "WATERMARK")]
    pub since: Option<u64>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActivityFindings {
    pub new_entries: usize,
    pub watermark: u64,
    pub has_console_errors: bool,
    pub has_page_errors: bool,
    pub has_network_failures: bool,
    /// The time of the newest new entry, in milliseconds since the Unix epoch.
    pub last_activity_time: Option<i64>,
    /// Whether some entries after `since` were evicted by newer ones, and so were not checked.
    pub dropped: bool,
}

impl Command for ActivityCheck {
    const SPEC: Spec = Spec {
        name: "activity check",
        route: Some(("GET", "/activity/check")),
        effect: Effect::Read,
        example: "--since 150",
    };
    const SECTION: HelpSection = HelpSection::ReadPage;
    type Output = ActivityFindings;

    async fn run(self, call: &Call) -> Result<ActivityFindings> {
        let EventBatch { events, through, dropped } = poll(call, self.since, self.profile.as_deref()).await?;
        let has = |kind| events.iter().any(|event| event.activity == Some(kind));
        Ok(ActivityFindings {
            new_entries: events.len(),
            watermark: through,
            has_console_errors: events.iter().any(|event| event.is_console_error),
            has_page_errors: has(ActivityType::PageError),
            has_network_failures: has(ActivityType::NetworkFailed),
            last_activity_time: events.iter().map(|event| event.ts.0).max(),
            dropped: dropped > 0,
        })
    }

    fn render(found: &ActivityFindings) -> String {
        let problems = [
            (found.has_console_errors, ", console errors"),
            (found.has_page_errors, ", page errors"),
            (found.has_network_failures, ", failed requests"),
            (found.dropped, ", and older entries were dropped"),
        ];
        let problems: String = problems.into_iter().filter_map(|(has, words)| has.then_some(words)).collect();
        format!("{} new{problems}. Watermark: {}", found.new_entries, found.watermark)
    }
}

/// Count the entries of each type
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ActivitySummary {
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActivityCounts {
    pub summary: BTreeMap<ActivityType, usize>,
    pub entry_count: usize,
    pub watermark: u64,
    /// Whether older entries were evicted, and so are not counted.
    pub dropped: bool,
}

impl Command for ActivitySummary {
    const SPEC: Spec =
        Spec { name: "activity summary", route: Some(("GET", "/activity/summary")), effect: Effect::Read, example: "" };
    const SECTION: HelpSection = HelpSection::ReadPage;
    type Output = ActivityCounts;

    async fn run(self, call: &Call) -> Result<ActivityCounts> {
        let EventBatch { events, through, dropped } = poll(call, None, self.profile.as_deref()).await?;
        let summary = count_by_type(events.iter().filter_map(|event| event.activity));
        Ok(ActivityCounts { summary, entry_count: events.len(), watermark: through, dropped: dropped > 0 })
    }

    fn render(counts: &ActivityCounts) -> String {
        let line = |(kind, number)| format!("{number} {}\n", json!(kind).as_str().unwrap_or_default());
        format!("{}Watermark: {}", counts.summary.iter().map(line).collect::<String>(), counts.watermark)
    }
}
