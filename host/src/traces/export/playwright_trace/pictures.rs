//! Puts screenshots in the viewer's film strip and in its main pane.
//!
//! The main pane shows only snapshots of a DOM, which a trace does not have. So each snapshot is a small document with
//! the screenshot as its one image. The image is a `data:` URL, since any other address would have to be listed among
//! the page's requests.

use std::{
    collections::{BTreeMap, HashMap},
    fs, mem,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tabtrace_schema::{PageState, Rect, Screenshot, Timestamp, payload::WindowSize};

use super::{Clock, page_id};
use crate::{
    base::home::Home,
    store::media::{self, FRAMES},
};

/// The viewer reads `trace.trace` as one string, and V8 limits a string to 512 MiB.
const MAX_EMBEDDED_BYTES: usize = 200 << 20;
const NOT_TAKEN: &str = "The recording has no screenshot of this moment.";
const NOT_EMBEDDED: &str = "The recording has too many screenshots to show them all here. See the film strip.";
const NOTE_STYLE: &str =
    "margin: 0; padding: 20vh 40px; text-align: center; font: 28px system-ui, sans-serif; color: #555";

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Before,
    /// The page before the step, with the target marked.
    Action,
    After,
}

impl Phase {
    pub fn snapshot_name(self, call_id: &str) -> String {
        let prefix = match self {
            Self::Before => "before",
            Self::Action => "input",
            Self::After => "after",
        };
        format!("{prefix}@{call_id}")
    }
}

/// A screenshot's name in `resources/`.
pub fn resource_name(file: &str) -> &str {
    file.trim_start_matches(FRAMES).trim_start_matches('/')
}

/// What a tab showed at some moment.
#[derive(Clone, Default)]
struct View {
    url: String,
    screenshot: Option<Screenshot>,
}

impl View {
    fn of(page: &PageState) -> Self {
        Self { url: page.url.clone(), screenshot: page.screenshot.clone() }
    }
}

/// A navigation that waits for the next screenshot of its page.
struct Arrival {
    call_id: String,
    ts: Timestamp,
    url: String,
}

#[derive(Default)]
struct Tab {
    latest: View,
    arrival: Option<Arrival>,
    last_in_strip: Option<Screenshot>,
    snapshots: usize,
    /// For each screenshot, the number of the snapshot that holds its data.
    embedded: HashMap<String, usize>,
}

pub struct Pictures<'a> {
    home: &'a Home,
    session_id: &'a str,
    clock: Clock,
    viewport: WindowSize,
    tabs: BTreeMap<u32, Tab>,
    embedded_bytes: usize,
    lines: Vec<Value>,
}

impl<'a> Pictures<'a> {
    pub fn new(home: &'a Home, session_id: &'a str, clock: Clock, viewport: WindowSize) -> Self {
        Self { home, session_id, clock, viewport, tabs: BTreeMap::new(), embedded_bytes: 0, lines: Vec::new() }
    }

    /// Returns a snapshot for each phase.
    pub fn of_step(
        &mut self,
        tab: u32,
        call_id: &str,
        ts: Timestamp,
        before: Option<&PageState>,
        after: Option<&PageState>,
    ) -> Vec<Value> {
        let unknown = View { url: self.tab(tab).latest.url.clone(), screenshot: None };
        let [before, after] = [before, after].map(|page| page.map_or_else(|| unknown.clone(), View::of));
        self.show_arrival(tab, &before);
        self.snapshot(tab, call_id, Phase::Before, ts, &before);
        // This is the phase that the viewer opens on, so it has a picture if the step has any.
        let acted_on = if before.screenshot.is_some() { &before } else { &after };
        self.snapshot(tab, call_id, Phase::Action, ts, acted_on);
        self.snapshot(tab, call_id, Phase::After, ts, &after);
        self.tab(tab).latest = after;
        mem::take(&mut self.lines)
    }

    /// The snapshot of a navigation may come with a later event.
    pub fn of_navigation(&mut self, tab: u32, call_id: &str, ts: Timestamp, url: &str, has_step: bool) -> Vec<Value> {
        self.show_arrival(tab, &View::default());
        let latest = self.tab(tab).latest.clone();
        if has_step && latest.url == url {
            self.snapshot(tab, call_id, Phase::After, ts, &latest);
        } else {
            if !has_step {
                self.tab(tab).latest = View { url: url.into(), screenshot: None };
            }
            self.tab(tab).arrival = Some(Arrival { call_id: call_id.into(), ts, url: url.into() });
        }
        mem::take(&mut self.lines)
    }

    /// Returns a snapshot of the event's `own` page and screenshot, or else of the tab's latest.
    pub fn of_other_event(
        &mut self,
        tab: u32,
        call_id: &str,
        ts: Timestamp,
        own: Option<(String, Screenshot)>,
    ) -> Vec<Value> {
        if let Some((url, screenshot)) = own {
            let view = View { url, screenshot: Some(screenshot) };
            self.show_arrival(tab, &view);
            self.tab(tab).latest = view;
        }
        let latest = self.tab(tab).latest.clone();
        self.snapshot(tab, call_id, Phase::After, ts, &latest);
        mem::take(&mut self.lines)
    }

    /// Returns the snapshots that are still owed, and draws each film strip out to the recording's `end`.
    pub fn last_lines(mut self, end: Timestamp) -> Vec<Value> {
        for tab in self.tabs.keys().copied().collect::<Vec<_>>() {
            self.show_arrival(tab, &View::default());
            if let Some(last) = self.tab(tab).latest.screenshot.clone() {
                self.add_to_strip(tab, &Screenshot { ts: end, ..last });
            }
        }
        self.lines
    }

    fn tab(&mut self, tab: u32) -> &mut Tab {
        self.tabs.entry(tab).or_default()
    }

    fn show_arrival(&mut self, tab: u32, next: &View) {
        let Some(Arrival { call_id, ts, url }) = self.tab(tab).arrival.take() else { return };
        let screenshot = next.screenshot.clone().filter(|_| next.url == url);
        self.snapshot(tab, &call_id, Phase::After, ts, &View { url, screenshot });
    }

    /// The viewer searches a film strip by time, so a screenshot that is older than the last is left out of it.
    fn add_to_strip(&mut self, tab: u32, shot: &Screenshot) {
        let is_stored = media::frame_path(self.home, self.session_id, &shot.file).is_ok_and(|path| path.is_file());
        if !is_stored || self.tab(tab).last_in_strip.as_ref().is_some_and(|last| last.ts >= shot.ts) {
            return;
        }
        self.lines.push(json!({
            "type": "screencast-frame", "pageId": page_id(tab), "sha1": resource_name(&shot.file),
            "width": shot.width, "height": shot.height, "timestamp": self.clock.time(shot.ts),
        }));
        self.tab(tab).last_in_strip = Some(shot.clone());
    }

    fn snapshot(&mut self, tab: u32, call_id: &str, phase: Phase, ts: Timestamp, view: &View) {
        let shot = view.screenshot.as_ref();
        let content = match shot.ok_or(NOT_TAKEN).and_then(|shot| self.image(tab, shot)) {
            Ok(image) => {
                let target = shot.and_then(|shot| shot.target_box).filter(|_| phase == Phase::Action);
                [image].into_iter().chain(target.map(|rect| target_mark(call_id, rect))).collect()
            }
            Err(note) => vec![json!(["P", { "style": NOTE_STYLE }, note])],
        };
        let body = [json!("BODY"), json!({ "style": "margin: 0; overflow: hidden; background: #fff" })];
        let body: Value = body.into_iter().chain(content).collect();
        if let Some(shot) = shot {
            self.add_to_strip(tab, shot);
        }
        // `playwright trace screenshot` takes the film strip's frame that is closest to this time.
        let ts = shot.map_or(ts, |shot| shot.ts);
        self.lines.push(json!({
            "type": "frame-snapshot",
            "snapshot": {
                "callId": call_id, "snapshotName": phase.snapshot_name(call_id), "pageId": page_id(tab),
                "frameId": format!("frame@{tab}"), "frameUrl": view.url, "isMainFrame": true, "doctype": "html",
                "html": ["HTML", {}, body], "resourceOverrides": [], "collectionTime": 0,
                "viewport": shot.map_or(self.viewport, |shot| WindowSize { width: shot.width, height: shot.height }),
                "timestamp": self.clock.time(ts), "wallTime": ts.0,
            },
        }));
        self.tab(tab).snapshots += 1;
    }

    /// Returns the screenshot's node for the tab's next snapshot, or the words to show in its place.
    fn image(&mut self, tab: u32, shot: &Screenshot) -> Result<Value, &'static str> {
        let Tab { snapshots, embedded, .. } = self.tabs.entry(tab).or_default();
        if let Some(holder) = embedded.get(&shot.file) {
            // A reference says how many snapshots to go back, and which node to take there. Nodes are counted with
            // children before their parents, so the image is the first.
            return Ok(json!([[*snapshots - holder, 0]]));
        }
        if self.embedded_bytes > MAX_EMBEDDED_BYTES {
            return Err(NOT_EMBEDDED);
        }
        let path = media::frame_path(self.home, self.session_id, &shot.file).map_err(|_| NOT_TAKEN)?;
        let source =
            format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(fs::read(path).map_err(|_| NOT_TAKEN)?));
        self.embedded_bytes += source.len();
        embedded.insert(shot.file.clone(), *snapshots);
        Ok(json!(["IMG", { "src": source, "alt": "Screenshot", "style": "display: block; width: 100vw" }]))
    }
}

/// The viewer highlights the element that has this attribute.
fn target_mark(call_id: &str, Rect { x, y, width, height }: Rect) -> Value {
    let style = format!("position: absolute; left: {x}px; top: {y}px; width: {width}px; height: {height}px");
    json!(["DIV", { "__playwright_target__": call_id, "style": style }])
}
