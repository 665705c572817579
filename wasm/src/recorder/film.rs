//! What the recorder knows that filming needs, and giving steps their screenshots.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{Redacted, Screenshot, video::FilmedPage};

use super::{Recorder, TabId, documents::Document, timeline::Phase};
use crate::{
    capture::{Capture, NodeId},
    clock::Clock,
    pixels::{Area, Scene, SceneDocument, ShotRequest},
    sensor::{Guard, Order},
};

/// The browser may go on showing a page's picture for this long after the page was left.
const LINGER_MS: i64 = 4000;

/// A step's picture: not looked for yet, or found or not.
pub type Still = Option<Option<Screenshot>>;

/// Where a step's target was in its document's viewport.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Place {
    subject: NodeId,
    area: Area,
    pub scroll: [f64; 2],
}

/// A step's two screenshots, and what it takes to choose them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stills {
    place: Option<Place>,
    began: i64,
    ended: i64,
    /// No other step followed at once, so a later picture shows the outcome too.
    has_rested: bool,
    is_steady: bool,
    pub before: Still,
    pub after: Still,
}

impl Place {
    pub fn of(capture: &Capture, node: NodeId, scroll: [f64; 2]) -> Option<Self> {
        let [x, y, width, height] = capture.box_of(node).filter(|[.., width, height]| width * height > 0.0)?;
        Some(Self { subject: capture.subject(), area: Area(x, y, width, height), scroll })
    }
}

impl Stills {
    pub fn new(place: Option<Place>, ts: i64) -> Self {
        Self { place, began: ts, ended: ts, has_rested: false, is_steady: false, before: None, after: None }
    }

    pub fn end(&mut self, ts: i64, has_rested: bool) {
        (self.ended, self.has_rested) = (ts, has_rested);
    }

    pub fn note_steady(&mut self, subject: Option<NodeId>) {
        self.is_steady = self.place.is_some_and(|place| Some(place.subject) == subject);
    }

    /// Gives up the pictures that were taken during `time`.
    pub fn discard(&mut self, time: &RangeInclusive<i64>) {
        for still in [&mut self.before, &mut self.after].into_iter().flatten() {
            still.take_if(|screenshot| time.contains(&screenshot.ts.0));
        }
    }

    pub fn are_taken(&self) -> bool {
        self.before.is_some() && self.after.is_some()
    }
}

impl Recorder {
    /// The tab that a video shows.
    pub fn filmed_tab(&self) -> Option<TabId> {
        self.current
    }

    pub fn filmed_page(&self, tab: Option<TabId>, now: i64) -> Redacted<FilmedPage> {
        let tab = tab.or(self.current).and_then(|tab| self.recorded(tab)).filter(|_| self.pause_reason().is_none());
        let page =
            tab.map(|tab| FilmedPage { url: tab.url.clone(), title: self.page_text(&tab.url, tab.title.clone()) });
        self.redactor().filmed_page(page.unwrap_or_default(), now)
    }

    pub fn may_film(&self, id: TabId) -> bool {
        self.recorded(id).is_some_and(|tab| !self.rules.is_secret_site(&tab.url))
    }

    /// The tab's documents, unless nothing that it showed at `ts` may be kept.
    pub fn scene(&self, id: TabId, ts: i64) -> Option<Scene<'_>> {
        let tab = self.recorded(id).filter(|_| self.may_film(id) && !self.was_paused_at(ts))?;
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

    /// Whether what the tab shows, and is about to leave, may have a secret in it.
    pub(super) fn may_show_secrets(&self, id: TabId) -> bool {
        let Some(tab) = self.tabs.get(&id) else { return false };
        let is_shown = |document: &str| tab.document.as_deref() == Some(self.top_of(document));
        let mut shown = self.documents.iter().filter(|(document, _)| is_shown(document));
        self.is_listed(&tab.url)
            || !self.rules.secret_selectors.is_empty()
            || shown.any(|(_, document)| {
                !document.secret_fields.is_empty() || !document.masks.is_empty() || self.is_listed(&document.source.url)
            })
    }

    pub fn takes_screenshots(&self) -> bool {
        self.is_traced && (self.extras.network || self.extras.video)
    }

    /// Tells each sensor what has changed about its secret fields, and whether the tab is among the `filmed`.
    pub fn update_guards(&mut self, filmed: &[TabId]) {
        let hides = |(id, document): &(&String, &Document)| {
            document.source.frame != 0
                && (!document.secret_fields.is_empty()
                    || !document.masks.is_empty()
                    || self.is_within(id, |url| self.is_listed(url)))
        };
        let with_hidden_frames: Vec<TabId> =
            self.documents.iter().filter(hides).map(|(_, document)| document.source.tab).collect();
        let with_scripts = self.tabs_with_scripts();
        for (id, document) in self.documents.iter_mut().filter(|(_, document)| document.connected) {
            let guard = Guard {
                is_filmed: filmed.contains(&document.source.tab),
                secret_fields: document.secret_fields.keys().copied().collect(),
                frames_matter: with_hidden_frames.contains(&document.source.tab)
                    || !self.rules.secret_selectors.is_empty(),
                has_scripts: with_scripts.contains(&document.source.tab),
            };
            self.orders.extend(document.masks.take_order().map(|order| (id.clone(), order)));
            if document.guard.as_ref() != Some(&guard) {
                self.orders.push((id.clone(), Order::Guard(document.guard.insert(guard).clone())));
            }
        }
    }

    /// Asks the tab's sensors where things were from `from` on.
    pub fn ask_for_sightings(&mut self, tab: TabId, from: i64) {
        let documents = self.documents.iter().filter(|(_, document)| document.connected && document.source.tab == tab);
        let from = Clock::with(|clock| clock.system(from));
        self.orders.extend(documents.map(|(id, _)| (id.clone(), Order::Sightings { from })));
    }

    pub fn tab_of(&self, document: &str) -> Option<TabId> {
        Some(self.documents.get(document)?.source.tab)
    }

    /// Asks `take` for each screenshot that is due. It gives nothing while the picture is still on its way.
    pub fn take_screenshots(&mut self, mut take: impl FnMut(TabId, ShotRequest) -> Still) {
        let is_wanted = self.takes_screenshots();
        for step in self
            .timeline
            .steps_mut()
            .chain(self.running.iter_mut().map(|running| &mut running.step))
            .filter(|_| is_wanted)
        {
            let (stills, document) = (&mut step.stills, &step.document);
            let target = stills.place.map(|place| (place.area, place.scroll));
            if stills.before.is_none() {
                stills.before = take(step.tab, ShotRequest { ts: stills.began, may_be_later: false, document, target });
            }
            if stills.after.is_none() && step.phase == Phase::Done {
                let target = target.filter(|_| stills.is_steady);
                let request = ShotRequest { ts: stills.ended, may_be_later: stills.has_rested, document, target };
                let is_shown = step.after.as_ref().is_some_and(|after| !after.closed);
                stills.after = if is_shown { take(step.tab, request) } else { Some(None) };
            }
        }
    }

    /// The files of the screenshots that steps have taken which are still to leave.
    pub fn pending_screenshots(&self) -> Vec<String> {
        let steps = self.timeline.steps().chain(self.running.iter().map(|running| &running.step));
        let stills = steps.flat_map(|step| [&step.stills.before, &step.stills.after]);
        stills.flatten().flatten().map(|screenshot| screenshot.file.clone()).collect()
    }

    fn is_listed(&self, url: &str) -> bool {
        self.rules.is_secret_site(url) || self.is_hidden(url)
    }
}
