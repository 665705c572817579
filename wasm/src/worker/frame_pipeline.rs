//! Moving screencast frames along: ask for stills, ask the sensors what to mask, mask it, and hand the result to
//! screenshots and videos.

use std::{collections::HashMap, rc::Rc};

use super::{debugger::Debugger, tracked::Tracked};
use crate::{
    pixels::{
        Capture, Demand, FrameBuffer, MaskedPicture, PositionReport, ScreenChange, ScreencastFrame, ScreencastOptions,
        ScreenshotRequest, ScreenshotResult, Videos,
    },
    platform::now,
    recorder::{DocumentId, ExposedScreen, Recorder, ScreenshotSlot, TabId},
};

#[derive(Default)]
pub struct FramePipeline {
    buffers: HashMap<TabId, FrameBuffer>,
    /// The tab that videos show, unless they are tied to a page.
    video_tab: Option<TabId>,
    /// The screenshots that steps refer to and that the outbox does not have yet, by file name.
    unstored_screenshots: HashMap<String, Rc<MaskedPicture>>,
}

impl FramePipeline {
    /// Notes how pictures are taken of the tab from now on, or with `None` that none are.
    pub fn set_options(&mut self, tab: TabId, options: Option<ScreencastOptions>) {
        self.buffers.entry(tab).or_default().set_options(options, now());
    }

    pub fn add_frame(&mut self, tab: TabId, frame: ScreencastFrame) {
        self.with_buffer(tab, |buffer| buffer.add(frame, now()));
    }

    pub fn screencast_refused(&mut self, tab: TabId) {
        self.with_buffer(tab, |buffer| buffer.screencast_refused(now()));
    }

    pub fn add_mask_report(&mut self, tab: TabId, document: DocumentId, report: PositionReport) {
        self.with_buffer(tab, |buffer| buffer.reported(document, report));
    }

    pub fn note_change(&mut self, tab: TabId, change: ScreenChange) {
        self.with_buffer(tab, |buffer| buffer.note_change(change));
    }

    /// Asks for a frame of each tab that a video shows, even if nothing in it changes.
    pub fn request_video_frames(&mut self) {
        self.video_tab = None;
        self.buffers.values_mut().filter(|buffer| buffer.is_stream()).for_each(|buffer| buffer.want_frame(now()));
    }

    pub fn request_frame_of(&mut self, tab: TabId) {
        self.with_buffer(tab, |buffer| buffer.want_frame(now()));
    }

    fn with_buffer(&mut self, tab: TabId, act: impl FnOnce(&mut FrameBuffer)) {
        if let Some(buffer) = self.buffers.get_mut(&tab) {
            act(buffer);
        }
    }

    pub fn is_busy(&self) -> bool {
        self.buffers.values().any(FrameBuffer::is_busy)
    }

    pub fn has_picture_since(&self, tab: TabId, ts: i64) -> bool {
        self.buffers.get(&tab).is_some_and(|buffer| buffer.has_picture_since(ts))
    }

    /// Whether the tab's newest picture is too old for a step that begins now.
    pub fn is_outdated(&self, tab: TabId) -> bool {
        self.buffers.get(&tab).is_some_and(|buffer| buffer.is_outdated(now()))
    }

    /// True once the videos have been given every frame up to `ts`.
    pub fn has_delivered_until(&self, ts: i64) -> bool {
        self.buffers.values().all(|buffer| buffer.is_past(ts, now()))
    }

    pub fn take_unstored_screenshots(&mut self) -> HashMap<String, Rc<MaskedPicture>> {
        std::mem::take(&mut self.unstored_screenshots)
    }

    pub fn reconcile(
        &mut self,
        tracked: &mut Tracked<Option<Recorder>>,
        videos: &mut Tracked<Videos>,
        debugger: &mut Debugger,
    ) {
        let Some(recorder) = tracked.for_upkeep() else { return *self = Self::default() };
        self.buffers.retain(|&tab, _| recorder.has_tab(tab));
        // A sensor can report what to mask only once it has been told to look, so this comes before any request.
        recorder.update_tracking(&debugger.captured_tabs());
        if self.video_tab != recorder.video_tab() {
            self.video_tab = recorder.video_tab();
            if let Some(tab) = self.video_tab {
                self.request_frame_of(tab);
            }
        }

        let exposed = recorder.exposed_screens().to_vec();
        self.mask_decided_frames(recorder, videos);
        let mut has_changed_a_step = false;
        recorder.take_screenshots(|tab, request| {
            let outcome = self.take_screenshot(tab, &request, &exposed);
            has_changed_a_step |= outcome.is_some();
            outcome
        });
        let busy_tabs = recorder.tabs_with_open_steps();
        for (&tab, buffer) in &mut self.buffers {
            if let Some(from) = buffer.take_report_request(now()) {
                recorder.request_mask_rects(tab, from);
            }
            let demand = Demand { has_open_step: busy_tabs.contains(&tab), busy_tabs: busy_tabs.len() };
            if let Some(capture) = buffer.take_order(demand, now()) {
                debugger.set_capture(tab, capture);
                if capture != Capture::Off {
                    recorder.announce_capture(tab);
                }
            }
        }
        // The step of a running command gets its first screenshot while the recorder waits for nothing.
        if has_changed_a_step {
            tracked.lazily_mut();
        }
    }

    fn mask_decided_frames(&mut self, recorder: &Recorder, videos: &mut Tracked<Videos>) {
        for (&tab, buffer) in &mut self.buffers {
            let is_followed = self.video_tab == Some(tab);
            let has_video = videos.screencast_options(tab, is_followed).next().is_some();
            while buffer.decide_next(|ts| recorder.scene(tab, ts), now()) {
                // Without a video, only the frames that become screenshots are worth masking.
                if has_video && let Some((ts, picture)) = buffer.picture_for_video() {
                    videos.frame(tab, is_followed, ts, &picture.jpeg);
                }
            }
        }
    }

    fn take_screenshot(
        &mut self,
        tab: TabId,
        request: &ScreenshotRequest,
        exposed: &[ExposedScreen],
    ) -> ScreenshotSlot {
        match self.buffers.get_mut(&tab).map(|buffer| buffer.shot(request, now())) {
            Some(ScreenshotResult::NotYet) => None,
            // The tab may have shown a value that was only later found to be secret.
            Some(ScreenshotResult::Taken(screenshot, picture))
                if !exposed.iter().any(|screen| screen.covers(tab, screenshot.ts.0)) =>
            {
                self.unstored_screenshots.insert(screenshot.file.clone(), picture);
                Some(Some(screenshot))
            }
            _ => Some(None),
        }
    }
}
