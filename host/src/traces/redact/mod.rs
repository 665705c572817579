//! Removes a text or a step from a recording that has ended, for `tabtrace redact`. Redaction during recording is done
//! by the worker, and is not in this module.
//!
//! `plan` reads the trace to find where the text was typed and when it was on screen. `phrase` removes the text from
//! one string, `fields` finds the strings in an event, and `videos` handles the recording's videos.

mod fields;
mod phrase;
mod plan;
mod videos;

use std::{collections::HashSet, fs::File, io::BufReader};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{Event, SessionSummary, Timestamp};

use self::plan::{RedactionPlan, START_OF_TIME, each_event};
pub use self::{
    fields::{is_step, screenshots},
    phrase::{MAX_BYTES, MIN_CHARS},
};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        files::remove,
        home::Home,
    },
    store::{
        database::{Store, StoreResult},
        media::{self, FRAMES, TOUR_FILE},
    },
};

#[derive(Clone, Copy)]
pub enum RedactionTarget<'a> {
    Text(&'a str),
    /// The id of the step's event.
    Step(&'a str),
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// This includes events that only lost a screenshot.
    pub events_changed: u64,
    pub files_changed: u64,
    pub files_removed: u64,
    pub videos_removed: u64,
    /// What may remain, and what to do about it.
    pub warnings: Vec<String>,
}

/// Redacts the files first and the events last. If this is interrupted, running the same command again still finds the
/// text in the events, and finishes the job.
pub fn redact(
    store: &mut Store,
    home: &Home,
    session: &SessionSummary,
    subject: RedactionTarget,
    all_frames: bool,
) -> StoreResult<Report> {
    let id = &session.session_id;
    let Some(ended_at) = session.ended_at else {
        let message = format!("{id} is still being recorded; end it with `tabtrace record stop` first");
        return Err(Error::new(ErrorCode::SessionActive, message).into());
    };
    let plan = match subject {
        RedactionTarget::Text(text) => RedactionPlan::for_text(store, id, text)?,
        RedactionTarget::Step(step) => RedactionPlan::for_step(store, id, step)?,
    };
    let videos = videos::captured_during(store, home, id, session.started_at..=ended_at)?;
    let was_logged_earlier = videos.iter().any(|video| video.has_phrase_earlier(&plan));
    let shown_from = if all_frames || was_logged_earlier { Some(START_OF_TIME) } else { plan.shown_from };

    let mut report = Report::default();
    let mut has_frames = false;
    for video in videos {
        has_frames |= video.purge(&plan, shown_from, &mut report)?;
    }
    let kept = shown_from.map(|from| earlier_screenshots(store, id, &plan, from)).transpose()?;
    let stays = |file: &str| kept.as_ref().is_none_or(|kept| kept.contains(file));
    let folder = media::recording_folder(home, id)?;
    for file in media::names_in(&folder.join(FRAMES))?.iter().map(|name| format!("{FRAMES}/{name}")) {
        has_frames |= stays(&file);
        report.files_removed += u64::from(!stays(&file) && remove(&folder.join(file))?);
    }
    report.files_removed += u64::from(remove(&folder.join(media::REPAIR_FILE))?);
    report.files_removed += u64::from(shown_from.is_some() && remove_tour_copy(home, id)?);
    report.events_changed = store.rewrite(id, |event| {
        plan.purge(event);
        if kept.is_some() {
            fields::retain_screenshots(event, stays);
        }
    })?;
    store.erase_earlier_text()?;

    let frames = match shown_from {
        None if has_frames => Some(
            "The text is not in the trace, so every screenshot and video stays. Pictures are not searched: if it was \
             on screen, repeat this with --all-frames.",
        ),
        None => Some("The text is not in the trace."),
        Some(_) if has_frames => Some(
            "Screenshots and videos from before that point in the recording stay. If it was on screen earlier, \
             repeat this with --all-frames.",
        ),
        Some(_) => None,
    };
    report.warnings.extend(frames.map(String::from));
    report.warnings.extend(plan.phrase.has_short_value().then(|| {
        format!("A value of under {MIN_CHARS} characters went only from its field and from what was sent meanwhile.")
    }));
    Ok(report)
}

/// Returns the files of the screenshots that were taken before `moment`, except those of the step being redacted.
fn earlier_screenshots(
    store: &Store,
    id: &str,
    plan: &RedactionPlan,
    moment: Timestamp,
) -> StoreResult<HashSet<String>> {
    let (mut earlier, mut the_steps_own) = (HashSet::new(), HashSet::new());
    each_event(store, id, |event| {
        for screenshot in fields::screenshots(&event) {
            if plan.is_the_step(&event) {
                the_steps_own.insert(screenshot.file);
            } else if event.ts.max(screenshot.ts) < moment {
                earlier.insert(screenshot.file);
            }
        }
        true
    })?;
    Ok(&earlier - &the_steps_own)
}

/// `demo` leaves a copy of its trace in the home. Removes that copy if it is of this recording.
fn remove_tour_copy(home: &Home, id: &str) -> Result<bool> {
    let path = home.path().join(TOUR_FILE);
    let first = |file| serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter::<Event>().next()?.ok();
    let is_this_recording = File::open(&path).ok().and_then(first).is_some_and(|event| event.session_id == id);
    Ok(is_this_recording && remove(&path)?)
}
