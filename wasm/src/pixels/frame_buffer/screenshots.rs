//! Picks the frame that becomes a step's screenshot.

use std::rc::Rc;

use base64::{Engine, prelude::BASE64_STANDARD};
use tabtrace_schema::{Screenshot, Timestamp};

use super::{FALLBACK_MS, FrameBuffer, MaskedPicture, Slot};
use crate::pixels::{Area, file_of};

/// How long the screenshot after a step waits for a frame with exact covers.
const EXACT_WAIT_MS: i64 = 1500;
/// A change this close before a step's time is the step's own input, such as the first character that it types.
const OWN_INPUT_MS: i64 = 20;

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
    Taken(Screenshot, Rc<MaskedPicture>),
}

enum Choice<'a> {
    NotYet,
    /// A still from the request's time or later has to be taken first.
    NeedsStill,
    Made(Option<&'a Slot>),
}

impl FrameBuffer {
    pub fn shot(&mut self, request: &ScreenshotRequest, now: i64) -> ScreenshotResult {
        let choice =
            if self.takes_stills() { self.choose_still(request, now) } else { self.choose_from_stream(request, now) };
        let number = match choice {
            Choice::NotYet => return ScreenshotResult::NotYet,
            Choice::NeedsStill => {
                self.stills.want();
                return ScreenshotResult::NotYet;
            }
            Choice::Made(slot) => slot.map(|slot| slot.number),
        };
        let chosen = self.slots.iter_mut().find(|slot| Some(slot.number) == number);
        chosen.and_then(|slot| slot.shot(request)).unwrap_or(ScreenshotResult::Missed)
    }

    /// Prefers a frame with exact covers, then any kept one, and then a recent fallback.
    fn choose_from_stream(&self, request: &ScreenshotRequest, now: i64) -> Choice<'_> {
        if !self.is_past(request.ts, now) {
            return Choice::NotYet;
        }
        let split = self.slots.partition_point(|slot| slot.ts <= request.ts);
        let shown = split.checked_sub(1).map(|at| &self.slots[at]);
        let later =
            self.slots.range(split..).filter(|slot| request.may_be_later && slot.ts - request.ts < EXACT_WAIT_MS);
        let mut fresh = shown.filter(|slot| !slot.may_be_stale).into_iter().chain(later.clone());
        let exact = fresh.find(|slot| slot.is_exact);
        if exact.is_none()
            && request.may_be_later
            && (self.oldest_unfinished().is_some() || (self.is_stream() && self.pacer.expects_frame()))
            && (0..EXACT_WAIT_MS).contains(&(now - request.ts))
        {
            return Choice::NotYet;
        }
        let fallback = || {
            let at = self.slots.range(..split).rposition(|slot| slot.is_kept())?;
            let is_recent = request.ts - self.slots.get(at + 1)?.ts < FALLBACK_MS;
            (is_recent && self.slots[at].shows(request.document) && !request.may_be_later).then(|| &self.slots[at])
        };
        let any = || shown.into_iter().chain(later).find(|slot| slot.is_kept());
        Choice::Made(exact.or_else(any).or_else(fallback))
    }

    /// A still stands for the request's time if the page did not change in between. The outcome of a step that has
    /// settled gets a new still in any case, since no sensor notices what a canvas or a style rule draws.
    fn choose_still(&self, request: &ScreenshotRequest, now: i64) -> Choice<'_> {
        let kept = || self.slots.iter().filter(|slot| slot.is_kept());
        let earlier = kept().rfind(|slot| slot.ts <= request.ts);
        let outdated_for =
            earlier.map(|slot| self.stills.first_change_missing_from(slot.ts).map_or(0, |change| request.ts - change));
        let current = earlier.filter(|_| outdated_for <= Some(OWN_INPUT_MS));
        let may_wait = (0..EXACT_WAIT_MS).contains(&(now - request.ts));
        let is_unfinished = self.oldest_unfinished().is_some();
        let mut later = kept().filter(|slot| slot.ts > request.ts && slot.ts - request.ts < EXACT_WAIT_MS);
        if request.may_be_later {
            return match later.clone().find(|slot| slot.is_exact) {
                Some(exact) => Choice::Made(Some(exact)),
                None if may_wait && !self.stills.was_requested_since(request.ts) => Choice::NeedsStill,
                None if may_wait && (is_unfinished || self.stills.expects_frame()) => Choice::NotYet,
                None => Choice::Made(later.next().or(current)),
            };
        }

        if self.oldest_unfinished().is_some_and(|oldest| oldest <= request.ts) {
            return Choice::NotYet;
        }
        if current.is_none() && may_wait && !self.stills.was_requested_since(request.ts) {
            return Choice::NeedsStill;
        }
        // The notice of a change takes as long to arrive as a frame does.
        let awaits_still = current.is_none() && may_wait && later.clone().next().is_none();
        if !self.is_past(request.ts, now) || (awaits_still && (is_unfinished || self.stills.expects_frame())) {
            return Choice::NotYet;
        }
        let unchanged = later.next().filter(|slot| !self.stills.has_change_between(request.ts, slot.ts));
        let recent = earlier.filter(|slot| outdated_for < Some(FALLBACK_MS) && slot.shows(request.document));
        Choice::Made(current.or(unchanged).or(recent))
    }
}

impl Slot {
    fn shows(&self, document: &str) -> bool {
        self.documents.iter().any(|id| id == document)
    }

    fn shot(&mut self, request: &ScreenshotRequest) -> Option<ScreenshotResult> {
        let picture = self.picture()?;
        let place = request.target.zip(picture.layout.places.get(request.document));
        let target_box = place.map(|((area, then), (transform, scroll))| {
            transform.apply(area.shifted([then[0] - scroll[0], then[1] - scroll[1]])).to_rect()
        });
        let file =
            picture.file.get_or_init(|| file_of(&BASE64_STANDARD.decode(&*picture.jpeg).unwrap_or_default())).clone();
        let ([width, height], ts) = (picture.size, Timestamp(self.ts));
        Some(ScreenshotResult::Taken(Screenshot { file, width, height, ts, target_box }, picture))
    }
}
