//! Moving screencast frames along: ask the sensors what to mask, mask it, and hand the result to screenshots and videos.

use std::{collections::HashMap, rc::Rc};

use tabtrace_schema::{Redacted, Result};

use super::{
    debugger::Debugger,
    events::{Event, EventSender},
    session_storage::SessionState,
};
use crate::{
    cdp::protocol::page,
    pixels::{
        Area, DecidedFrame, FrameBuffer, FrameLayout, MaskedPicture, PositionReport, ScreencastFrame, ScreenshotResult,
    },
    platform::{Painting, cdp_send, now, platform},
    recorder::{DocumentId, ExposedScreen, TabId},
};

/// How long a step in a tab that has just joined the recording waits for the tab's first frame.
const FIRST_FRAME_TIMEOUT_MS: i64 = 1500;

pub struct FramePipeline {
    events: EventSender,
    buffers: HashMap<TabId, FrameBuffer>,
    /// The tab that videos show, unless they are tied to a page.
    video_tab: Option<TabId>,
    /// The screenshots that steps refer to and that the outbox does not have yet, by file name.
    unstored_screenshots: HashMap<String, Rc<MaskedPicture>>,
}

pub struct MaskingOutcome {
    tab: TabId,
    number: u64,
    /// `None` if the frame had to be dropped.
    picture: Option<MaskedPicture>,
}

impl FramePipeline {
    pub fn new(events: EventSender) -> Self {
        Self { events, buffers: HashMap::new(), video_tab: None, unstored_screenshots: HashMap::new() }
    }

    pub fn add_frame(&mut self, tab: TabId, frame: ScreencastFrame) {
        self.buffers.entry(tab).or_default().add(frame, now());
    }

    pub fn screencast_stopped(&mut self, tab: TabId) {
        if let Some(buffer) = self.buffers.get_mut(&tab) {
            buffer.cut(now());
        }
    }

    pub fn screencast_refused(&mut self, tab: TabId) {
        self.buffers.entry(tab).or_default().screencast_refused(now());
    }

    pub fn add_mask_report(&mut self, tab: TabId, document: DocumentId, report: PositionReport) {
        if let Some(buffer) = self.buffers.get_mut(&tab) {
            buffer.reported(document, report);
        }
    }

    /// Asks for a frame of the tab that videos show, even if nothing in it changes.
    pub fn request_video_frame(&mut self) {
        self.video_tab = None;
    }

    pub fn request_frame_of(&mut self, tab: TabId) {
        if let Some(buffer) = self.buffers.get_mut(&tab) {
            buffer.pacer.want_frame();
        }
    }

    pub fn is_busy(&self) -> bool {
        self.buffers.values().any(FrameBuffer::is_busy)
    }

    pub fn has_picture_since(&self, tab: TabId, ts: i64) -> bool {
        self.buffers.get(&tab).is_some_and(|buffer| buffer.has_picture_since(ts))
    }

    /// True once the videos have been given every frame up to `ts`.
    pub fn has_delivered_until(&self, ts: i64) -> bool {
        self.buffers.values().all(|buffer| buffer.is_past(ts, now()))
    }

    pub fn take_unstored_screenshots(&mut self) -> HashMap<String, Rc<MaskedPicture>> {
        std::mem::take(&mut self.unstored_screenshots)
    }

    pub fn reconcile(&mut self, session: &mut SessionState, debugger: &Debugger) {
        let Some(recorder) = session.recorder.for_upkeep() else { return *self = Self::new(self.events.clone()) };
        self.buffers.retain(|&tab, _| recorder.has_tab(tab));
        let screencast_tabs = debugger.screencast_tabs();
        // A sensor can report what to mask only once it has been told to look, so this comes before any request.
        recorder.update_tracking(&screencast_tabs);
        if self.video_tab != recorder.video_tab() {
            self.video_tab = recorder.video_tab();
            if let Some(tab) = self.video_tab {
                self.request_frame_of(tab);
            }
        }

        let quality = session.videos.screencast_options(true).map_or(0, |settings| settings.quality);
        let begin_masking = |tab, frame| self.events.send_when_ready(mask_frame(tab, frame, quality));
        let has_video = session.videos.all().next().is_some();
        for (&tab, buffer) in &mut self.buffers {
            while let Some(frame) = buffer.take_decided(|ts| recorder.scene(tab, ts), now()) {
                // Without a video, only the frames that become screenshots are worth masking.
                if has_video { begin_masking(tab, frame) } else { buffer.defer(frame) }
            }
            if let Some(from) = buffer.take_report_request(now()) {
                recorder.request_mask_rects(tab, from);
            }
            if let Some(session_id) = buffer.take_ack(now()) {
                cdp_send(tab, None, page::ScreencastFrameAck { session_id });
            }
            if buffer.take_retake(now()) {
                debugger.restart_screencast(tab);
            }
        }

        let exposed = recorder.exposed_screens().to_vec();
        let mut has_changed_a_step = false;
        // The closure returns `None` to be asked again later, and `Some(None)` if the step gets no screenshot.
        recorder.take_screenshots(|tab, request| {
            let is_frame_expected =
                screencast_tabs.contains(&tab) && (0..FIRST_FRAME_TIMEOUT_MS).contains(&(now() - request.ts));
            let outcome = match self.buffers.get_mut(&tab).map(|buffer| buffer.shot(&request, now())) {
                Some(ScreenshotResult::NotYet) => None,
                Some(ScreenshotResult::Unpainted(frame)) => {
                    begin_masking(tab, frame);
                    None
                }
                None if is_frame_expected && request.may_be_later => None,
                None | Some(ScreenshotResult::Missed) => Some(None),
                Some(ScreenshotResult::Taken(screenshot, _)) if showed_a_secret(&exposed, tab, screenshot.ts.0) => {
                    Some(None)
                }
                Some(ScreenshotResult::Taken(screenshot, picture)) => {
                    self.unstored_screenshots.insert(screenshot.file.clone(), picture);
                    Some(Some(screenshot))
                }
            };
            has_changed_a_step |= outcome.is_some();
            outcome
        });
        // The step of a running command gets its first screenshot while the recorder waits for nothing.
        if has_changed_a_step {
            session.recorder.mark_dirty();
        }
    }

    pub fn handle_masked_frame(
        &mut self,
        MaskingOutcome { tab, number, picture }: MaskingOutcome,
        session: &mut SessionState,
    ) {
        let Some(buffer) = self.buffers.get_mut(&tab) else { return };
        let exposed = session.recorder.as_ref().map_or(&[][..], |recorder| recorder.exposed_screens());
        for (ts, picture) in buffer.on_masked(number, picture) {
            if !showed_a_secret(exposed, tab, ts) {
                session.videos.frame(tab, self.video_tab == Some(tab), ts, &picture.jpeg);
            }
        }
    }
}

async fn mask_frame(tab: TabId, DecidedFrame { number, data, plan }: DecidedFrame, quality: u8) -> Event {
    let picture = match plan {
        Some((size, layout)) => paint_masks(data, size, layout, quality).await.ok(),
        None => None,
    };
    Event::FrameMasked(MaskingOutcome { tab, number, picture })
}

/// A frame with nothing to mask is passed on without being decoded.
async fn paint_masks(jpeg: String, size: [u32; 2], layout: FrameLayout, quality: u8) -> Result<MaskedPicture> {
    let source = Area(0.0, 0.0, size[0].into(), size[1].into());
    let painting = Painting { size, source, covers: &layout.covers, mime: "image/jpeg", quality };
    let jpeg = if layout.covers.is_empty() { jpeg } else { platform().repaint(&jpeg, &painting).await? };
    #[expect(clippy::disallowed_methods, reason = "every place that the layout names is masked")]
    Ok(MaskedPicture { jpeg: Redacted::assume_redacted(jpeg), size, layout })
}

/// True if the tab showed, at `ts`, a value that was only later found to be secret.
fn showed_a_secret(screens: &[ExposedScreen], tab: TabId, ts: i64) -> bool {
    screens.iter().any(|screen| screen.covers(tab, ts))
}
