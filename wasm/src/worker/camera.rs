//! Moving each tab's frames along: to the sensors for their word, to the painter, and on to screenshots and videos.

use std::{collections::HashMap, rc::Rc};

use serde_json::json;

use super::{Worker, paint::paint, signals::Signal, tap::send};
use crate::{
    chrome::now,
    pixels::{CastFrame, Decided, Picture, Reel, Report, Shot},
    recorder::{DocumentId, ExposedScreen, TabId},
};

/// How long a step in a tab that has only just joined waits for its screencast.
const FIRST_FRAME_WAIT_MS: i64 = 1500;

#[derive(Default)]
pub struct Camera {
    reels: HashMap<TabId, Reel>,
    /// The tab that the videos show.
    filmed: Option<TabId>,
    /// Screenshots that steps name and the outbox does not have yet, by their files.
    pub unstored: HashMap<String, Rc<Picture>>,
}

impl Camera {
    pub fn add(&mut self, tab: TabId, frame: CastFrame) {
        self.reels.entry(tab).or_default().add(frame, now());
    }

    pub fn cut(&mut self, tab: TabId) {
        self.reels.entry(tab).and_modify(|reel| reel.cut(now()));
    }

    pub fn cast_refused(&mut self, tab: TabId) {
        self.reels.entry(tab).or_default().cast_refused(now());
    }

    pub fn reported(&mut self, tab: TabId, document: DocumentId, report: Report) {
        self.reels.entry(tab).and_modify(|reel| reel.reported(document, report));
    }

    /// Has the videos' tab sent again, even if nothing in it changes.
    pub fn want_frame(&mut self) {
        self.filmed = None;
    }

    pub fn want_frame_of(&mut self, tab: TabId) {
        self.reels.entry(tab).and_modify(|reel| reel.pace.want_frame());
    }

    pub fn is_busy(&self) -> bool {
        self.reels.values().any(Reel::is_busy)
    }

    pub fn has_picture_since(&self, tab: TabId, ts: i64) -> bool {
        self.reels.get(&tab).is_some_and(|reel| reel.has_picture_since(ts))
    }

    /// Whether the videos have been given every frame up to `ts`.
    pub fn is_past(&self, ts: i64) -> bool {
        self.reels.values().all(|reel| reel.is_past(ts, now()))
    }
}

impl Worker {
    pub(super) fn tend_camera(&mut self) {
        let Some(recorder) = &mut self.memory.recorder else { return self.camera = Camera::default() };
        let Camera { reels, filmed, unstored } = &mut self.camera;
        reels.retain(|&tab, _| recorder.has_tab(tab));
        // Ahead of any question, which a sensor can answer only once it is looking.
        recorder.update_guards(&self.debugger.casting());
        if std::mem::replace(filmed, recorder.filmed_tab()) != *filmed {
            filmed.and_then(|tab| reels.get_mut(&tab)).into_iter().for_each(|reel| reel.pace.want_frame());
        }
        let quality = self.memory.videos.cast(true).map_or(0, |cast| cast.quality);
        let develop = |tab, Decided { number, data, plan }| {
            self.signals.when(async move {
                let picture = match plan {
                    Some((size, layout)) => paint(data, size, layout, quality).await.ok(),
                    None => None,
                };
                Signal::Painted { tab, number, picture }
            });
        };
        let has_video = self.memory.videos.all().next().is_some();
        for (&tab, reel) in reels.iter_mut() {
            while let Some(frame) = reel.take_decided(|ts| recorder.scene(tab, ts), now()) {
                if has_video { develop(tab, frame) } else { reel.put_off(frame) }
            }
            if let Some(from) = reel.take_question(now()) {
                recorder.ask_for_sightings(tab, from);
            }
            if let Some(session) = reel.take_ack(now()) {
                send(tab, None, "Page.screencastFrameAck", json!({ "sessionId": session }));
            }
            if reel.take_retake(now()) {
                self.debugger.retake(tab, &self.signals);
            }
        }
        let casting = self.debugger.casting();
        let exposed = recorder.exposed_screens().to_vec();
        recorder.take_screenshots(|tab, request| {
            let is_expected = casting.contains(&tab) && (0..FIRST_FRAME_WAIT_MS).contains(&(now() - request.ts));
            match reels.get_mut(&tab).map(|reel| reel.shot(&request, now())) {
                Some(Shot::NotYet) => None,
                Some(Shot::Unpainted(frame)) => {
                    develop(tab, frame);
                    None
                }
                None if is_expected && request.may_be_later => None,
                None | Some(Shot::Missed) => Some(None),
                Some(Shot::Taken(screenshot, _)) if is_exposed(&exposed, tab, screenshot.ts.0) => Some(None),
                Some(Shot::Taken(screenshot, picture)) => {
                    unstored.insert(screenshot.file.clone(), picture);
                    Some(Some(screenshot))
                }
            }
        });
    }

    pub(super) fn painted(&mut self, tab: TabId, number: u64, picture: Option<Picture>) {
        let Some(reel) = self.camera.reels.get_mut(&tab) else { return };
        let exposed = self.memory.recorder.as_ref().map_or(&[][..], |recorder| recorder.exposed_screens());
        for (ts, picture) in
            reel.developed(number, picture).into_iter().filter(|(ts, _)| !is_exposed(exposed, tab, *ts))
        {
            self.memory.videos.frame(tab, self.camera.filmed == Some(tab), ts, &picture.jpeg);
        }
    }
}

fn is_exposed(screens: &[ExposedScreen], tab: TabId, ts: i64) -> bool {
    screens.iter().any(|screen| screen.covers(tab, ts))
}
