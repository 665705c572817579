//! Gives steps their screenshots, and tells the camera and the sensors what pictures may show and have to mask.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{Redacted, Screenshot, video::FilmedPage};

use super::{Recorder, TabId, documents::Document, timeline::Phase};
use crate::{
    capture::{Capture, NodeId},
    clock::Clock,
    pixels::{Area, Scene, SceneDocument, ScreencastOptions, ScreenshotRequest},
    sensor::{Order, Tracking},
};

/// The browser may go on showing a page's picture for this long after the page was left.
const LINGER_MS: i64 = 4000;

/// A step's screenshot. The outer None means that it is still pending, and the inner None that there is none.
pub type ScreenshotSlot = Option<Option<Screenshot>>;

/// Where a step's target was in its document's viewport.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TargetBox {
    subject: NodeId,
    area: Area,
    pub scroll: [f64; 2],
}

/// A step's two screenshots, and the facts needed to choose their frames.
#[derive(Clone, Serialize, Deserialize)]
pub struct StepScreenshots {
    place: Option<TargetBox>,
    began: i64,
    ended: i64,
    /// No other step followed at once, so a later frame shows the outcome too.
    has_settled: bool,
    /// The target did not move, so its box is still valid in the screenshot after the step.
    is_target_unmoved: bool,
    pub before: ScreenshotSlot,
    pub after: ScreenshotSlot,
}

impl TargetBox {
    pub fn of(capture: &Capture, node: NodeId, scroll: [f64; 2]) -> Option<Self> {
        let [x, y, width, height] = capture.box_of(node).filter(|[.., width, height]| width * height > 0.0)?;
        Some(Self { subject: capture.subject(), area: Area(x, y, width, height), scroll })
    }
}

impl StepScreenshots {
    pub fn new(place: Option<TargetBox>, ts: i64) -> Self {
        Self { place, began: ts, ended: ts, has_settled: false, is_target_unmoved: false, before: None, after: None }
    }

    pub fn end(&mut self, ts: i64, has_settled: bool) {
        self.ended = ts;
        self.has_settled = has_settled;
    }

    pub fn note_unmoved(&mut self, unmoved: &[NodeId]) {
        self.is_target_unmoved = self.place.is_some_and(|place| unmoved.contains(&place.subject));
    }

    /// Drops the screenshots that were taken during `time`.
    pub fn discard(&mut self, time: &RangeInclusive<i64>) {
        for slot in [&mut self.before, &mut self.after].into_iter().flatten() {
            slot.take_if(|screenshot| time.contains(&screenshot.ts.0));
        }
    }

    pub fn are_taken(&self) -> bool {
        self.before.is_some() && self.after.is_some()
    }
}

impl Recorder {
    /// The tab that a video shows.
    pub fn video_tab(&self) -> Option<TabId> {
        self.current
    }

    pub fn video_page(&self, tab: Option<TabId>, now: i64) -> Redacted<FilmedPage> {
        let tab = tab.or(self.current).and_then(|tab| self.recorded(tab)).filter(|_| self.pause_reason().is_none());
        let page =
            tab.map(|tab| FilmedPage { url: tab.url.clone(), title: self.page_text(&tab.url, tab.title.clone()) });
        self.redactor().video_page(page.unwrap_or_default(), now)
    }

    pub fn may_capture(&self, id: TabId) -> bool {
        self.recorded(id).is_some_and(|tab| !self.rules.is_secret_site(&tab.url))
    }

    /// The tab's documents and what to mask in each. None if no picture of the tab at `ts` may be kept.
    pub fn scene(&self, id: TabId, ts: i64) -> Option<Scene<'_>> {
        let tab = self.recorded(id).filter(|_| self.may_capture(id) && !self.was_paused_at(ts))?;
        if self.exposed_screens().iter().any(|screen| screen.covers(id, ts)) {
            return None;
        }
        let shown = self.documents.iter().filter(|(_, document)| document.source.tab == id && document.connected);
        let documents = shown.map(|(id, document)| SceneDocument {
            id,
            parent: document.source.parent.as_deref(),
            is_secret: self.is_within(id, |url| self.is_listed(url)),
            secret_fields: document.secret_fields.keys().copied().collect(),
            mask_revision: document.masks.revision,
        });
        let follows_secrets = tab.left_secrets.is_some_and(|left| tab.committed - left < LINGER_MS);
        Some(Scene {
            main: tab.document.as_deref().unwrap_or_default(),
            documents: documents.collect(),
            follows_secrets,
        })
    }

    /// Whether the page that the tab is about to leave may show a secret.
    pub(super) fn may_show_secrets(&self, id: TabId) -> bool {
        let Some(tab) = self.tabs.get(&id) else { return false };
        let is_shown = |document: &str| tab.document.as_deref() == Some(self.main_document_of(document));
        let mut shown = self.documents.iter().filter(|(document, _)| is_shown(document));
        self.is_listed(&tab.url)
            || !self.rules.secret_selectors.is_empty()
            || shown.any(|(_, document)| {
                !document.secret_fields.is_empty() || !document.masks.is_empty() || self.is_listed(&document.source.url)
            })
    }

    pub fn takes_screenshots(&self) -> bool {
        let may_use_debugger = self.buffer.as_ref().is_none_or(|buffer| buffer.uses_debugger);
        self.is_traced && may_use_debugger && (self.extras.network || self.extras.video)
    }

    /// Sends each sensor its secret fields and masks, and how its tab is `captured`, if any of that has changed.
    pub fn update_tracking(&mut self, captured: &[(TabId, ScreencastOptions)]) {
        let hides = |(id, document): &(&String, &Document)| {
            document.source.frame != 0
                && (!document.secret_fields.is_empty()
                    || !document.masks.is_empty()
                    || self.is_within(id, |url| self.is_listed(url)))
        };
        let with_hidden_frames: Vec<TabId> =
            self.documents.iter().filter(hides).map(|(_, document)| document.source.tab).collect();
        let takes_screenshots = self.takes_screenshots();
        // The buffer has no sensor in the frames of other sites, so those are masked whole.
        let masks_frames = self.is_buffering() || !self.rules.secret_selectors.is_empty();
        let with_scripts = self.tabs_with_scripts();
        for (id, document) in self.documents.iter_mut().filter(|(_, document)| document.connected) {
            let options = captured.iter().find(|(tab, _)| *tab == document.source.tab).map(|(_, options)| options);
            let tracking = Tracking {
                is_captured: options.is_some(),
                reports_changes: takes_screenshots
                    && options.is_some_and(|options| options.frame_interval_ms.is_none()),
                secret_fields: document.secret_fields.keys().copied().collect(),
                tracks_frames: masks_frames || with_hidden_frames.contains(&document.source.tab),
                has_scripts: with_scripts.contains(&document.source.tab),
            };
            self.orders.extend(document.masks.take_order().map(|order| (id.clone(), order)));
            if document.tracking.as_ref() != Some(&tracking) {
                self.orders.push((id.clone(), Order::Tracking(document.tracking.insert(tracking).clone())));
            }
        }
    }

    /// Asks the tab's sensors where the masked elements have been since `from`.
    pub fn request_mask_rects(&mut self, tab: TabId, from: i64) {
        let from = Clock::with(|clock| clock.system_time(from));
        self.order_sensors_of(tab, || Order::Sightings { from });
    }

    pub fn announce_capture(&mut self, tab: TabId) {
        self.order_sensors_of(tab, || Order::Capture);
    }

    fn order_sensors_of(&mut self, tab: TabId, order: impl Fn() -> Order) {
        let documents = self.documents.iter().filter(|(_, document)| document.connected && document.source.tab == tab);
        self.orders.extend(documents.map(|(id, _)| (id.clone(), order())));
    }

    /// The tabs with a step that has yet to ask for the screenshot after it.
    pub fn tabs_with_open_steps(&self) -> Vec<TabId> {
        let steps = || self.timeline.steps().chain(self.running.iter().map(|running| &running.step));
        let has_open_step = |tab: &TabId| steps().any(|step| step.tab == *tab && step.phase != Phase::Done);
        self.tabs.keys().copied().filter(has_open_step).collect()
    }

    pub fn tab_of(&self, document: &str) -> Option<TabId> {
        Some(self.documents.get(document)?.source.tab)
    }

    /// Calls `take` for each screenshot that is due. `take` returns None while the frame is still on its way.
    pub fn take_screenshots(&mut self, mut take: impl FnMut(TabId, ScreenshotRequest) -> ScreenshotSlot) {
        let is_wanted = self.takes_screenshots();
        for step in self
            .timeline
            .steps_mut()
            .chain(self.running.iter_mut().map(|running| &mut running.step))
            .filter(|_| is_wanted)
        {
            let screenshots = &mut step.screenshots;
            let document = &step.document;
            let target = screenshots.place.map(|place| (place.area, place.scroll));
            if screenshots.before.is_none() {
                screenshots.before =
                    take(step.tab, ScreenshotRequest { ts: screenshots.began, may_be_later: false, document, target });
            }
            if screenshots.after.is_none() && step.phase == Phase::Done {
                let target = target.filter(|_| screenshots.is_target_unmoved);
                let request = ScreenshotRequest {
                    ts: screenshots.ended,
                    may_be_later: screenshots.has_settled,
                    document,
                    target,
                };
                let is_shown = step.after.as_ref().is_some_and(|after| !after.closed);
                screenshots.after = if is_shown { take(step.tab, request) } else { Some(None) };
            }
        }
    }

    /// The screenshot files of the steps that have not been released yet.
    pub fn pending_screenshots(&self) -> Vec<String> {
        let steps = self.timeline.steps().chain(self.running.iter().map(|running| &running.step));
        let screenshots = steps.flat_map(|step| [&step.screenshots.before, &step.screenshots.after]);
        screenshots.flatten().flatten().map(|screenshot| screenshot.file.clone()).collect()
    }

    fn is_listed(&self, url: &str) -> bool {
        self.rules.is_secret_site(url) || self.is_hidden(url)
    }
}
