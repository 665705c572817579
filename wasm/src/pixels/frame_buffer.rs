//! Buffers one tab's screencast frames, and picks screenshots from them.
//!
//! A frame passes through three queues: `waiting` until the sensors have reported past its time, `masking` while the
//! worker paints its covers, and `slots`, which holds the last few seconds of finished frames.

use std::{
    collections::{HashMap, VecDeque},
    rc::Rc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use tabtrace_schema::{Redacted, Screenshot, Timestamp};

use super::{
    Area, FrameLayout, PositionReport, Scene, jpeg,
    masking::{AHEAD_MS, BEHIND_MS, MaskPlanner, NoLayout},
    pacing::FramePacer,
};
use crate::{recorder::DocumentId, sensor::MASK_HISTORY_MS};

/// How long a frame waits for an iframe's sensor before that iframe is covered whole.
const IFRAME_WAIT_MS: i64 = 600;
/// How long a frame waits for the main document's sensor before it is dropped.
const MAIN_WAIT_MS: i64 = 2000;
const ASK_AGAIN_MS: i64 = 300;
/// How long a frame may take to reach the worker after it was captured.
pub const ARRIVAL_MS: i64 = 150;
/// How long the screenshot after a step waits for a frame with exact covers.
const EXACT_WAIT_MS: i64 = 1500;
/// While frames have been dropped for less than this, the last good picture of the same page is used instead.
const FALLBACK_MS: i64 = 1000;
/// While this many frames are unfinished, none is acknowledged, so Chrome sends no more.
const MAX_BACKLOG: usize = 6;

/// The parameters of a `Page.screencastFrame` event.
pub struct ScreencastFrame {
    pub data: String,
    pub metadata: FrameMetadata,
    pub session_id: i64,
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
}

pub struct ScreenshotRequest<'a> {
    pub ts: i64,
    /// True if a slightly later picture is acceptable, because the page had settled.
    pub may_be_later: bool,
    pub document: &'a str,
    /// The target's area in the document's viewport, and the document's scroll offset at that time.
    pub target: Option<(Area, [f64; 2])>,
}

pub enum ScreenshotResult {
    NotYet,
    Missed,
    /// The best frame was deferred and has not been painted. Paint it, pass it to `on_masked`, and ask again.
    Unpainted(DecidedFrame),
    Taken(Screenshot, Rc<MaskedPicture>),
}

#[derive(Default)]
pub struct FrameBuffer {
    pub pacer: FramePacer,
    waiting: VecDeque<(ScreencastFrame, Slot)>,
    /// The frames being masked, each with whether it is done. They leave the queue in order.
    masking: VecDeque<(Slot, bool)>,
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
    /// Chrome may have skipped a frame right after this one.
    may_be_stale: bool,
    is_exact: bool,
    image: Image,
}

enum Image {
    Dropped,
    /// Painting is deferred until a step needs the frame. Most are never needed, and painting one costs as much as a
    /// click.
    Deferred(DecidedFrame),
    BeingPainted,
    Painted(Rc<MaskedPicture>),
}

/// A frame whose covers have been computed. The caller must pass its `number` to `on_masked`, or the frame to `defer`.
pub struct DecidedFrame {
    pub number: u64,
    pub data: String,
    /// The frame's size and covers, or `None` if it must be dropped.
    pub plan: Option<([u32; 2], FrameLayout)>,
}

impl FrameMetadata {
    pub(super) fn scroll(&self) -> [f64; 2] {
        [self.scroll_offset_x, self.scroll_offset_y]
    }
}

impl FrameBuffer {
    pub fn add(&mut self, frame: ScreencastFrame, now: i64) {
        let ts = (frame.metadata.timestamp * 1000.0) as i64;
        let may_be_stale = self.pacer.arrived(frame.session_id, ts, now);
        self.enqueue(frame, ts, may_be_stale);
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

    /// Marks the end of the screencast, so that the last frame is not used for any later time.
    pub fn cut(&mut self, now: i64) {
        let blank = ScreencastFrame { data: String::new(), metadata: FrameMetadata::default(), session_id: 0 };
        self.enqueue(blank, now, false);
        self.pacer = FramePacer::default();
    }

    /// Handles a screencast that failed to start, by scheduling a retry.
    pub fn screencast_refused(&mut self, now: i64) {
        self.cut(now);
        self.pacer = FramePacer::retaking(now);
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

    /// Returns the id to acknowledge now, if any. The acknowledgement lets Chrome send another frame.
    pub fn take_ack(&mut self, now: i64) -> Option<i64> {
        (self.waiting.len() + self.masking.len() < MAX_BACKLOG).then(|| self.pacer.take_ack(now))?
    }

    /// Takes the oldest waiting frame, once its covers are known or its wait has timed out. `scene` returns `None` for
    /// a time at which the tab must not be captured.
    pub fn take_decided<'a>(&mut self, scene: impl FnOnce(i64) -> Option<Scene<'a>>, now: i64) -> Option<DecidedFrame> {
        let (frame, Slot { ts, .. }) = self.waiting.front()?;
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
        if matches!(layout, Err(NoLayout::NotYet)) && (now - ts).abs() < MAIN_WAIT_MS {
            return None;
        }
        let (frame, slot) = self.waiting.pop_front()?;
        let decided = DecidedFrame { number: slot.number, data: frame.data, plan: size.zip(layout.ok()) };
        let documents = scene.iter().flat_map(|scene| &scene.documents).map(|document| document.id.into()).collect();
        self.masking.push_back((Slot { documents, ..slot }, false));
        Some(decided)
    }

    /// Stores the result of painting a frame. Returns the pictures that are now ready, in order and with their times.
    pub fn on_masked(&mut self, number: u64, picture: Option<MaskedPicture>) -> Vec<(i64, Rc<MaskedPicture>)> {
        let is_exact = picture.as_ref().is_some_and(|picture| picture.layout.is_exact);
        self.keep(number, is_exact, picture.map_or(Image::Dropped, |picture| Image::Painted(Rc::new(picture))))
    }

    /// Stores a frame unpainted, in case a step needs it later.
    pub fn defer(&mut self, frame: DecidedFrame) {
        match &frame.plan {
            Some((_, layout)) => self.keep(frame.number, layout.is_exact, Image::Deferred(frame)),
            None => self.on_masked(frame.number, None),
        };
    }

    fn keep(&mut self, number: u64, is_exact: bool, image: Image) -> Vec<(i64, Rc<MaskedPicture>)> {
        if let Some((slot, is_done)) = self.masking.iter_mut().find(|(slot, _)| slot.number == number) {
            slot.is_exact = is_exact;
            slot.image = image;
            *is_done = true;
        } else if let Some(slot) = self.slots.iter_mut().find(|slot| slot.number == number) {
            slot.is_exact = is_exact;
            slot.image = image;
        }
        let mut ready = Vec::new();
        while let Some((slot, _)) = self.masking.pop_front_if(|(_, is_done)| *is_done) {
            self.pacer.set_exact(slot.is_exact);
            if let Image::Painted(picture) = &slot.image {
                ready.push((slot.ts, picture.clone()));
            }
            while self.slots.get(1).is_some_and(|next| slot.ts - next.ts > MASK_HISTORY_MS) {
                self.slots.pop_front();
            }
            self.slots.push_back(slot);
        }
        ready
    }

    /// Whether to make Chrome send the current screen again now.
    pub fn take_retake(&mut self, now: i64) -> bool {
        self.oldest_unfinished().is_none() && self.pacer.take_retake(now)
    }

    /// Returns the time of the oldest frame that has been neither kept nor dropped.
    fn oldest_unfinished(&self) -> Option<i64> {
        self.masking.front().map(|(slot, _)| slot.ts).or(self.waiting.front().map(|(_, slot)| slot.ts))
    }

    /// Whether every frame up to `ts` has arrived and been kept or dropped.
    pub fn is_past(&self, ts: i64, now: i64) -> bool {
        !(0..ARRIVAL_MS).contains(&(now - ts)) && self.oldest_unfinished().is_none_or(|oldest| oldest > ts)
    }

    pub fn has_picture_since(&self, ts: i64) -> bool {
        self.slots.back().is_some_and(|slot| slot.ts >= ts && slot.is_kept())
    }

    pub fn is_busy(&self) -> bool {
        self.oldest_unfinished().is_some() || self.pacer.is_busy()
    }

    /// Picks the best frame for a step's screenshot: one with exact covers, else any kept one, else a recent fallback.
    pub fn shot(&mut self, request: &ScreenshotRequest, now: i64) -> ScreenshotResult {
        if !self.is_past(request.ts, now) {
            return ScreenshotResult::NotYet;
        }
        let split = self.slots.partition_point(|slot| slot.ts <= request.ts);
        let shown = split.checked_sub(1).map(|at| &self.slots[at]);
        let later =
            self.slots.range(split..).filter(|slot| request.may_be_later && slot.ts - request.ts < EXACT_WAIT_MS);
        let mut fresh = shown.filter(|slot| !slot.may_be_stale).into_iter().chain(later.clone());
        let exact = fresh.find(|slot| slot.is_exact);
        if exact.is_none()
            && request.may_be_later
            && (self.oldest_unfinished().is_some() || self.pacer.expects_frame())
            && (0..EXACT_WAIT_MS).contains(&(now - request.ts))
        {
            return ScreenshotResult::NotYet;
        }
        let fallback = || {
            let at = self.slots.range(..split).rposition(|slot| slot.is_kept())?;
            let is_recent = request.ts - self.slots.get(at + 1)?.ts < FALLBACK_MS;
            let is_same_page = self.slots[at].documents.iter().any(|id| id == request.document);
            (is_recent && is_same_page && !request.may_be_later).then(|| &self.slots[at])
        };
        let any = || shown.into_iter().chain(later).find(|slot| slot.is_kept());
        let number = exact.or_else(any).or_else(fallback).map(|slot| slot.number);
        let chosen = self.slots.iter_mut().find(|slot| Some(slot.number) == number);
        chosen.and_then(|slot| slot.shot(request)).unwrap_or(ScreenshotResult::Missed)
    }
}

impl Slot {
    fn is_kept(&self) -> bool {
        !matches!(self.image, Image::Dropped)
    }

    fn shot(&mut self, request: &ScreenshotRequest) -> Option<ScreenshotResult> {
        let Image::Painted(picture) = &self.image else {
            return Some(match std::mem::replace(&mut self.image, Image::BeingPainted) {
                Image::Deferred(frame) => ScreenshotResult::Unpainted(frame),
                _ => ScreenshotResult::NotYet,
            });
        };
        let place = request.target.zip(picture.layout.places.get(request.document));
        let target_box = place.map(|((area, then), (transform, scroll))| {
            transform.apply(area.shifted([then[0] - scroll[0], then[1] - scroll[1]])).to_rect()
        });
        let file = super::file_of(&BASE64_STANDARD.decode(&*picture.jpeg).ok()?);
        let ([width, height], ts) = (picture.size, Timestamp(self.ts));
        Some(ScreenshotResult::Taken(Screenshot { file, width, height, ts, target_box }, picture.clone()))
    }
}
