//! Redacts the videos that were captured during a recording.

use std::{
    fs,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tabtrace_schema::{Actor, Event, Payload, Timestamp, traffic::Console};

use super::{Report, plan::RedactionPlan};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        files::{remove, write_atomically},
        home::Home,
    },
    store::{
        database::{Store, StoreResult},
        media::{self, SUMMARY_FILE, StoredVideo},
    },
};

/// A recording's own video stops within this many milliseconds of the recording's end.
const STOP_SLACK_MS: i64 = 1000;

pub struct Video {
    folder: PathBuf,
    /// The summary as raw JSON, which preserves fields that this release does not know. It is null if the file cannot
    /// be read.
    summary: Value,
    stopped_at: Timestamp,
}

/// Returns every video that may show the recording: its own videos, overlapping videos that belong to no recording, and
/// videos that continued after an earlier recording ended.
pub fn captured_during(
    store: &Store,
    home: &Home,
    id: &str,
    span: RangeInclusive<Timestamp>,
) -> StoreResult<Vec<Video>> {
    let mut videos = Vec::new();
    for stored in media::videos(home, Some(id))? {
        refuse_running(&stored, *span.end())?;
        videos.push(Video::read(stored.folder));
    }
    let others = store.list(None)?.into_iter().filter(|other| other.session_id != id);
    let earlier = others.filter_map(|other| Some((Some(other.session_id), other.ended_at?.0 + STOP_SLACK_MS)));
    for (owner, alone_from) in earlier.chain([(None, i64::MIN)]).filter(|(_, from)| *from <= span.end().0) {
        for stored in media::videos(home, owner.as_deref())? {
            refuse_running(&stored, *span.end())?;
            let video = Video::read(stored.folder);
            let started_at = moment(&video.summary["recording"]["startedAt"]);
            if started_at.is_some_and(|start| start <= *span.end())
                && video.stopped_at.0 >= span.start().0.max(alone_from)
            {
                videos.push(video);
            }
        }
    }
    Ok(videos)
}

fn refuse_running(video: &StoredVideo, recording_end: Timestamp) -> Result<()> {
    let started_at = || moment(&read_json(&video.folder.join("work/progress.json"))["video"]["started_at"]);
    if !video.is_finished() && started_at().is_some_and(|start| start <= recording_end) {
        let message =
            "a video that may show the recording is still being filmed; end it with `tabtrace video stop` first";
        return Err(Error::new(ErrorCode::VideoRunning, message));
    }
    Ok(())
}

impl Video {
    fn read(folder: PathBuf) -> Self {
        let summary = read_json(&folder.join(SUMMARY_FILE));
        let stopped_at = moment(&summary["recording"]["stoppedAt"]).unwrap_or(Timestamp(i64::MAX));
        Self { folder, summary, stopped_at }
    }

    /// Whether the video's summary contains the phrase at an earlier time than the trace does, or when the trace never
    /// does.
    pub fn has_phrase_earlier(&self, plan: &RedactionPlan) -> bool {
        let is_early = |ts: Timestamp| plan.shown_from.is_none_or(|from| ts < from);
        let holds = |part: &Value| {
            let mut texts = part.as_object().into_iter().flatten().filter(|(key, _)| TEXTS.contains(&key.as_str()));
            texts.any(|(_, text)| text.as_str().is_some_and(|text| plan.phrase.purge(text) != text))
        };
        let mut logs = self.summary["consoleLogs"].as_array().into_iter().flatten();
        (is_early(self.stopped_at) && holds(&self.summary["page"]))
            || logs.any(|log| moment(&log["timestamp"]).is_none_or(is_early) && holds(log))
    }

    /// Redacts the summary, and removes the video's files if they may show the phrase. Returns whether any images
    /// remain.
    pub fn purge(self, plan: &RedactionPlan, shown_from: Option<Timestamp>, report: &mut Report) -> Result<bool> {
        let may_show_it = shown_from.is_some_and(|from| self.stopped_at >= from);
        let mut files = media::names_in(&self.folder)?;
        if self.summary["recording"].is_object() {
            files.retain(|name| name != SUMMARY_FILE);
            let mut summary = self.summary.clone();
            purge_texts(&mut summary, plan, self.stopped_at);
            if may_show_it && !files.is_empty() {
                summary["recording"]["videoPath"] = Value::Null;
                summary["keyFrames"] = json!([]);
                summary["note"] = "Its pictures were removed by `tabtrace redact`.".into();
            }
            if summary != self.summary {
                write_atomically(&self.folder.join(SUMMARY_FILE), format!("{summary:#}\n").as_bytes(), 0o600)?;
                report.files_changed += 1;
            }
        }
        if may_show_it && !files.is_empty() {
            for name in &files {
                report.files_removed += u64::from(remove(&self.folder.join(name))?);
            }
            report.videos_removed += 1;
        }
        Ok(!may_show_it && !files.is_empty())
    }
}

/// The fields of a summary's `page` and console logs whose text comes from the page.
const TEXTS: [&str; 3] = ["text", "url", "title"];

fn purge_texts(summary: &mut Value, plan: &RedactionPlan, stopped_at: Timestamp) {
    let purge = |part: &mut Value| {
        // Wrap the texts in an event, so that the same prefixes are removed as from the matching line in the trace.
        let ts = moment(&part["timestamp"]).unwrap_or(stopped_at);
        let mut line = Event::new("", "", ts, Actor::Page, &Payload::Console(Console::default()));
        line.data.extend(TEXTS.iter().filter_map(|&key| Some((key.to_owned(), part.get(key)?.clone()))));
        plan.purge(&mut line);
        for key in TEXTS {
            if let (Some(text), Some(clean)) = (part.get_mut(key), line.data.shift_remove(key)) {
                *text = clean;
            }
        }
    };
    summary.get_mut("consoleLogs").and_then(Value::as_array_mut).into_iter().flatten().for_each(purge);
    if let Some(page) = summary.get_mut("page") {
        purge(page);
    }
}

fn read_json(path: &Path) -> Value {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn moment(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}
