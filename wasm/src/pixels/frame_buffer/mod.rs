//! Buffers one tab's screencast frames, and picks screenshots from them (`screenshots.rs`). The frames are either a
//! *stream*, while a video shows the tab, or single stills.
//!
//! A frame passes through two queues: `waiting` until the sensors have reported past its time, and `slots`, which holds
//! the last few seconds of frames whose covers are known.

mod screenshots;

use std::{
    cell::OnceCell,
    collections::{HashMap, VecDeque},
    rc::Rc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use tabtrace_schema::Redacted;

use super::{
    Capture, Demand, FrameLayout, PositionReport, Scene, ScreenChange, ScreencastOptions, jpeg,
    masking::{AHEAD_MS, BEHIND_MS, MaskPlanner, NoLayout},
    pacing::FramePacer,
    stills::{MAX_STEP_INTERVAL_MS, StillSchedule},
};
use crate::{recorder::DocumentId, sensor::MASK_HISTORY_MS};

pub use self::screenshots::{ScreenshotRequest, ScreenshotResult};

/// How long a frame waits for an iframe's sensor before that iframe is covered whole.
const IFRAME_WAIT_MS: i64 = 600;
/// How long a frame waits for the main document's sensor before it is dropped.
const MAIN_WAIT_MS: i64 = 2000;
const ASK_AGAIN_MS: i64 = 300;
/// How long a frame may take to reach the worker after it was captured.
pub const ARRIVAL_MS: i64 = 150;
/// A picture that has been out of date for less than this is used if there is no better one of the same page.
const FALLBACK_MS: i64 = 1000;
/// A video leaves out a frame that is so brief that more than this many would fit in its interval.
const BRIEF_FRAMES_PER_INTERVAL: i64 = 3;

/// The parameters of a `Page.screencastFrame` event.
pub struct ScreencastFrame {
    pub data: String,
    pub metadata: FrameMetadata,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FrameMetadata {
    #[serde(deserialize_with = "crate::clock::seconds")]
    pub timestamp: f64,
    pub device_width: f64,
    pub page_scale_factor: f64,
    pub scroll_offset_x: f64,
    pub scroll_offset_y: f64,
}

/// A frame with its secrets covered.
pub struct MaskedPicture {
    pub jpeg: Redacted<String>,
    pub size: [u32; 2],
    pub layout: FrameLayout,
    /// The name under which it is stored as a screenshot.
    file: OnceCell<String>,
}

#[derive(Default)]
pub struct FrameBuffer {
    /// `None` while no pictures are taken of the tab.
    options: Option<ScreencastOptions>,
    pacer: FramePacer,
    stills: StillSchedule,
    /// The stream's last frame as Chrome sent it.
    last_data: String,
    waiting: VecDeque<(ScreencastFrame, Slot)>,
    slots: VecDeque<Slot>,
    reports: HashMap<DocumentId, PositionReport>,
    asked: Option<i64>,
    last_number: u64,
}

/// One frame, which represents the screen from `ts` until the next frame.
struct Slot {
    number: u64,
    ts: i64,
    /// The tab's documents when the frame was decided.
    documents: Vec<DocumentId>,
    /// The screencast was stopped after this frame, so the screen may have changed before the next.
    may_be_stale: bool,
    is_exact: bool,
    image: Image,
}

enum Image {
    Dropped,
    /// Painting is deferred until a step or a video needs the frame. Many are never needed.
    Unpainted {
        jpeg: String,
        size: [u32; 2],
        layout: FrameLayout,
    },
    Painted(Rc<MaskedPicture>),
}

impl FrameMetadata {
    pub(super) fn scroll(&self) -> [f64; 2] {
        [self.scroll_offset_x, self.scroll_offset_y]
    }
}

impl FrameBuffer {
    pub fn set_options(&mut self, options: Option<ScreencastOptions>, now: i64) {
        let (was_stream, outdated_since) = (self.is_stream(), self.still_outdated_since());
        let had_pictures = std::mem::replace(&mut self.options, options).is_some();
        if had_pictures && options.is_none() {
            self.cut(now, now);
        } else if let Some(change) = outdated_since.filter(|_| self.is_stream()) {
            self.cut(change, now);
        } else if !had_pictures || was_stream != self.is_stream() {
            self.reset_schedules(now);
        }
        if !had_pictures && options.is_some() && !self.is_stream() {
            self.stills.want();
        }
    }

    pub fn note_change(&mut self, change: ScreenChange) {
        self.stills.note_change(ScreenChange { is_attended: change.is_attended && self.takes_stills(), ..change });
    }

    pub fn is_stream(&self) -> bool {
        self.frame_interval_ms().is_some()
    }

    fn frame_interval_ms(&self) -> Option<i64> {
        self.options?.frame_interval_ms
    }

    fn takes_stills(&self) -> bool {
        self.options.is_some() && !self.is_stream()
    }

    /// Asks for a frame even if the screen does not change.
    pub fn want_frame(&mut self, now: i64) {
        if self.takes_stills() { self.stills.want() } else { self.pacer.want_frame(now) }
    }

    pub fn add(&mut self, frame: ScreencastFrame, now: i64) {
        if self.options.is_none() {
            return;
        }
        let ts = (frame.metadata.timestamp * 1000.0) as i64;
        self.stills.end_request();
        if let Some(interval_ms) = self.frame_interval_ms() {
            if !self.pacer.arrived(ts, frame.data == self.last_data, interval_ms, now) {
                // The frame before has turned out to be the screen at rest.
                let newest = self.waiting.back_mut().map(|(_, slot)| slot).or(self.slots.back_mut());
                return newest.into_iter().for_each(|slot| slot.may_be_stale = false);
            }
            self.last_data.clone_from(&frame.data);
        }
        self.enqueue(frame, ts, self.pacer.is_blind());
    }

    fn enqueue(&mut self, frame: ScreencastFrame, ts: i64, may_be_stale: bool) {
        self.last_number += 1;
        let slot = Slot {
            number: self.last_number,
            ts,
            documents: Vec::new(),
            may_be_stale,
            is_exact: false,
            image: Image::Dropped,
        };
        self.waiting.push_back((frame, slot));
    }

    /// Marks the end of the tab's pictures at `ts`, so that the last frame is not used for any later time.
    fn cut(&mut self, ts: i64, now: i64) {
        let blank = ScreencastFrame { data: String::new(), metadata: FrameMetadata::default() };
        self.enqueue(blank, ts, false);
        self.stills.note_change(ScreenChange::at(ts, false));
        self.reset_schedules(now);
    }

    fn reset_schedules(&mut self, now: i64) {
        self.pacer = FramePacer::starting_at(now);
        self.last_data.clear();
        self.stills.cancel();
    }

    /// Handles a screencast that failed to start, by scheduling a retry.
    pub fn screencast_refused(&mut self, now: i64) {
        self.cut(now, now);
        if self.is_stream() { self.pacer.refused(now) } else { self.stills.want() }
    }

    pub fn reported(&mut self, document: DocumentId, report: PositionReport) {
        self.reports.insert(document, report);
    }

    /// If it is time to ask the sensors for a report, returns the time from which they should report.
    pub fn take_report_request(&mut self, now: i64) -> Option<i64> {
        let oldest = self.waiting.front()?.1.ts;
        let is_covered = |asked: i64| asked >= oldest + AHEAD_MS && (0..ASK_AGAIN_MS).contains(&(now - asked));
        if (0..AHEAD_MS).contains(&(now - oldest)) || self.asked.is_some_and(is_covered) {
            return None;
        }
        self.asked = Some(now);
        Some(oldest - BEHIND_MS)
    }

    /// Keeps or drops the oldest waiting frame, once its covers are known or its wait has timed out. Returns false if
    /// there is no such frame. `scene` returns `None` for a time at which the tab must not be captured.
    pub fn decide_next<'a>(&mut self, scene: impl FnOnce(i64) -> Option<Scene<'a>>, now: i64) -> bool {
        let Some((frame, Slot { ts, .. })) = self.waiting.front() else { return false };
        let (ts, size) = (*ts, jpeg::size_of(&frame.data));
        let scene = scene(ts);
        let layout = scene.as_ref().zip(size).ok_or(NoLayout::Never).and_then(|(scene, size)| {
            self.reports.retain(|id, _| scene.documents.iter().any(|document| document.id == id));
            let examiner = MaskPlanner {
                scene,
                reports: &self.reports,
                ts,
                until: ts + AHEAD_MS,
                is_whole_page: false,
                is_impatient: now - ts >= IFRAME_WAIT_MS,
            };
            examiner.layout(&frame.metadata, size)
        });
        let must_wait = matches!(layout, Err(NoLayout::NotYet)) && (now - ts).abs() < MAIN_WAIT_MS;
        let Some((frame, mut slot)) = self.waiting.pop_front_if(|_| !must_wait) else { return false };
        slot.documents = scene.iter().flat_map(|scene| &scene.documents).map(|document| document.id.into()).collect();
        if let Some((size, layout)) = size.zip(layout.ok()) {
            slot.is_exact = layout.is_exact;
            slot.image = Image::Unpainted { jpeg: frame.data, size, layout };
        }
        if self.is_stream() {
            self.pacer.set_exact(slot.is_exact);
        } else if self.takes_stills() && size.is_some() {
            self.stills.set_exact(slot.is_exact);
        }
        while self.slots.get(1).is_some_and(|next| slot.ts - next.ts > MASK_HISTORY_MS) {
            self.slots.pop_front();
        }
        self.slots.push_back(slot);
        true
    }

    /// The frame that was decided last, with its time, unless it was dropped or is too brief to be worth painting.
    pub fn picture_for_video(&mut self) -> Option<(i64, Rc<MaskedPicture>)> {
        let brief_ms = self.frame_interval_ms()? / BRIEF_FRAMES_PER_INTERVAL;
        let next = self.waiting.front().filter(|(frame, _)| !frame.data.is_empty()).map(|(_, slot)| slot.ts);
        let slot = self.slots.back_mut().filter(|slot| next.is_none_or(|next| next - slot.ts >= brief_ms))?;
        Some((slot.ts, slot.picture()?))
    }

    /// Returns how the screencast has to run from now on, if it has to be started anew or stopped.
    pub fn take_order(&mut self, demand: Demand, now: i64) -> Option<Capture> {
        match self.options?.frame_interval_ms {
            Some(interval_ms) => self.pacer.take_order(interval_ms, now),
            None => self.stills.take_order(demand, now),
        }
    }

    /// Returns the time of the oldest frame that has been neither kept nor dropped.
    fn oldest_unfinished(&self) -> Option<i64> {
        self.waiting.front().map(|(_, slot)| slot.ts)
    }

    /// Whether every frame up to `ts` has arrived and been kept or dropped.
    pub fn is_past(&self, ts: i64, now: i64) -> bool {
        !(0..ARRIVAL_MS).contains(&(now - ts)) && self.oldest_unfinished().is_none_or(|oldest| oldest > ts)
    }

    #[cfg(test)]
    pub(super) fn latest_covers(&self) -> Option<Vec<tabtrace_schema::Rect>> {
        if let Image::Unpainted { layout, .. } = &self.slots.back()?.image { Some(layout.covers.clone()) } else { None }
    }

    pub fn has_picture_since(&self, ts: i64) -> bool {
        self.slots.back().is_some_and(|slot| slot.ts >= ts && slot.is_kept())
    }

    pub fn is_busy(&self) -> bool {
        self.oldest_unfinished().is_some() || (self.is_stream() && self.pacer.is_busy()) || self.stills.is_busy()
    }

    /// Whether a step that began now would have no picture from before it.
    pub fn is_outdated(&self, now: i64) -> bool {
        let awaits_stream = self.is_stream() && self.last_data.is_empty();
        awaits_stream || self.still_outdated_since().is_some_and(|change| now - change > MAX_STEP_INTERVAL_MS)
    }

    /// The time from which the newest still no longer shows the page as it is.
    fn still_outdated_since(&self) -> Option<i64> {
        let newest = self.waiting.back().map(|(_, slot)| slot).or(self.slots.back()).filter(|_| self.takes_stills())?;
        Some(self.stills.first_change_missing_from(newest.ts)?.max(newest.ts))
    }
}

impl Slot {
    fn is_kept(&self) -> bool {
        !matches!(self.image, Image::Dropped)
    }

    /// Paints the covers if that has not been done yet. A frame with nothing to cover is not even decoded, and one that
    /// cannot be painted is dropped.
    fn picture(&mut self) -> Option<Rc<MaskedPicture>> {
        let picture = match std::mem::replace(&mut self.image, Image::Dropped) {
            Image::Dropped => return None,
            Image::Painted(picture) => picture,
            Image::Unpainted { mut jpeg, size, layout } => {
                if !layout.covers.is_empty() {
                    jpeg = BASE64_STANDARD.encode(jpeg::cover(&BASE64_STANDARD.decode(jpeg).ok()?, &layout.covers)?);
                }
                #[expect(clippy::disallowed_methods, reason = "every place that the layout names is covered")]
                Rc::new(MaskedPicture { jpeg: Redacted::assume_redacted(jpeg), size, layout, file: OnceCell::new() })
            }
        };
        self.image = Image::Painted(picture.clone());
        Some(picture)
    }
}
