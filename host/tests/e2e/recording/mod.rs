//! Recording a user's browsing, through real input.

mod checks;
mod clicks;
mod django;
mod echoes;
mod evidence;
mod faults;
mod fields;
mod forms;
mod frames;
pub mod popup;
mod secrets;
mod tabs;
mod typing;
mod widgets;

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tabtrace_schema::{EXTENSION_ID, Event};

use crate::support::{Browser, BrowserOptions, Site, Tab, TestHome, poll, wait_until};

/// A browser that is recording, with one tab on a site.
pub struct Recording {
    pub tab: Tab,
    pub browser: Browser,
    pub site: Site,
    pub home: TestHome,
}

impl Recording {
    pub fn of(html: &str) -> Self {
        Self::on(Site::new().page("/", html))
    }

    pub fn on(site: Site) -> Self {
        Self::ready(site).begin()
    }

    /// For a test of leaks, since a video's summary is one more place that a secret could reach.
    pub fn with_video(site: Site) -> Self {
        Self::ready(site).begin_with_video()
    }

    /// For a test that looks at pixels: with video, and at full resolution.
    pub fn for_pixels(site: Site) -> Self {
        Self::ready_with(site, BrowserOptions::full_resolution()).begin_with_video()
    }

    /// The site's `/` is open, and Record has not been pressed yet.
    pub fn ready(site: Site) -> Self {
        Self::ready_with(site, BrowserOptions::default())
    }

    pub fn ready_with(site: Site, options: BrowserOptions) -> Self {
        let home = TestHome::new();
        let browser = Browser::start_with(&home, options);
        Self { tab: browser.open(&site.url_on("a.test", "/")), browser, site, home }
    }

    /// Records all but video, whose encoder is costly.
    pub fn begin(self) -> Self {
        self.home.json(&["record", "start", "--no-video"]);
        self
    }

    pub fn begin_with_video(self) -> Self {
        self.home.json(&["record", "start"]);
        self
    }

    /// Waits until the daemon has stored an event whose words begin so.
    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        wait_until(words, || Trace(self.home.export("last")).words().iter().any(|line| line.starts_with(words)));
    }

    pub fn stop(&self) -> Trace {
        Trace::checked(self.home.stop_and_export())
    }

    #[track_caller]
    pub fn assert_nowhere(&self, texts: &[&str]) {
        assert_nowhere(&self.home, &self.browser, texts);
    }

    #[track_caller]
    pub fn wait_until_purged(&self, texts: &[&str]) {
        wait_until(&format!("the purge of {texts:?}"), || find_stored(&self.home, &self.browser, texts).is_none());
    }
}

/// Where in a profile Chrome keeps the origin private file systems, and so the rolling buffer.
pub const BUFFER_FOLDER: &str = "/File System/";

pub struct Trace(pub Vec<Event>);

impl Trace {
    /// Checks what must hold for every finished trace.
    #[track_caller]
    pub fn checked(events: Vec<Event>) -> Self {
        let kinds = [events.first(), events.last()].map(|event| event.unwrap().kind.as_str());
        assert_eq!(kinds, ["session_start", "session_end"], "{:?}", &events[events.len().saturating_sub(4)..]);
        let mut numbers: Vec<u64> = events.iter().map(|event| event.seq).collect();
        numbers.sort();
        numbers.dedup();
        assert_eq!(numbers.len(), events.len());
        let mut earlier = HashSet::new();
        for event in &events {
            assert!(event.payload().is_some(), "{event:?}");
            assert!(event.step.as_ref().is_none_or(|id| earlier.contains(id)), "{event:?} stands before its cause");
            assert!(earlier.insert(&event.id), "{event:?} is there twice");
        }
        Self(events)
    }

    /// The events apart from traffic. On a loaded machine a test's typing can pause for long enough to end a step, so a
    /// `type` event that the next one continues is left out. One that is merely repeated stays, for the test to see.
    fn steps(&self) -> Vec<&Event> {
        let events: Vec<&Event> = self.0.iter().filter(|event| !event.is_traffic()).collect();
        let field = |event: &Event| (event.tab, event.actor, event.data["target"]["selector"].clone());
        let continues = |later: &Event, earlier: &Event| {
            let is_same_field = later.kind == "type" && earlier.kind == "type" && field(later) == field(earlier);
            let has_new_text = || later.data["redacted"] == true || later.data["value"] != earlier.data["value"];
            is_same_field && has_new_text() && later.ts != earlier.ts
        };
        let is_continued = |index: usize| events.get(index + 1).is_some_and(|next| continues(next, events[index]));
        (0..events.len()).filter(|&index| !is_continued(index)).map(|index| events[index]).collect()
    }

    fn words(&self) -> Vec<String> {
        let without_port = |words: String| match words.split_once(".test:").or(words.split_once(".0.1:")) {
            Some((head, rest)) => {
                words[..head.len() + 5].replace(".0.1:", ".0.1") + rest.trim_start_matches(char::is_numeric)
            }
            None => words,
        };
        self.steps().iter().map(|event| without_port(event.in_words())).collect()
    }

    /// Compares the steps between the first page and the end, in plain words and without port numbers.
    #[track_caller]
    pub fn assert_steps(&self, expected: &[&str]) {
        let words = self.words();
        let is_start_or_end =
            |line: &&String| ["Started", "Began on", "Recording "].iter().any(|start| line.starts_with(start));
        let steps: Vec<&str> = words.iter().filter(|line| !is_start_or_end(line)).map(String::as_str).collect();
        assert!(steps == expected, "the steps are {steps:#?}\nand not {expected:#?}");
    }

    /// The events of one type, as JSON.
    pub fn all(&self, kind: &str) -> Vec<Value> {
        let traffic = self.0.iter().filter(|event| event.is_traffic());
        self.steps().into_iter().chain(traffic).filter(|event| event.kind == kind).map(|event| json!(event)).collect()
    }

    /// One field of the `data` of each event of one type, by its JSON pointer.
    pub fn each(&self, kind: &str, pointer: &str) -> Value {
        self.all(kind).iter().map(|event| event["data"].pointer(pointer).cloned().unwrap_or_default()).collect()
    }
}

/// No byte that Tabtrace stored holds any of `texts`: in its home, in the extension's own storage, or in a download.
#[track_caller]
pub fn assert_nowhere(home: &TestHome, browser: &Browser, texts: &[&str]) {
    // Chrome removes the files that a purge has replaced in the background.
    let is_in_outbox = |(_, path): &(&str, PathBuf)| path.to_string_lossy().contains("IndexedDB");
    let found = poll(&format!("the outbox to be without {texts:?}"), || {
        Some(find_stored(home, browser, texts)).filter(|found| !found.as_ref().is_some_and(is_in_outbox))
    });
    assert_eq!(found, None);
}

#[track_caller]
fn find_stored<'a>(home: &TestHome, browser: &Browser, texts: &[&'a str]) -> Option<(&'a str, PathBuf)> {
    let is_ours = |path: &PathBuf| {
        [EXTENSION_ID, BUFFER_FOLDER].iter().any(|part| path.to_string_lossy().contains(part))
            || path.starts_with(browser.downloads())
    };
    let in_browser: Vec<_> = files_below(browser.user_data_dir()).into_iter().filter(is_ours).collect();
    assert!(in_browser.iter().any(|path| path.to_string_lossy().contains("IndexedDB")), "the outbox was not found");
    let is_state = |path: &PathBuf| !path.starts_with(home.path().join("extension"));
    files_below(home.path()).into_iter().filter(is_state).chain(in_browser).find_map(|path| {
        // Chrome stores some strings as UTF-16.
        let content = String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).replace('\0', "");
        texts.iter().find(|text| content.contains(*text)).map(|text| (*text, path))
    })
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .flat_map(|entry| if entry.path().is_dir() { files_below(&entry.path()) } else { vec![entry.path()] })
        .collect()
}

/// Waits for the one file in `Downloads/tabtrace`, and gives its session id and its text.
pub fn downloaded(browser: &Browser) -> (String, String) {
    let is_trace = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "jsonl");
    poll("the download", || {
        let path = files_below(&browser.downloads().join("tabtrace")).into_iter().find(is_trace)?;
        let text = fs::read_to_string(&path).ok().filter(|text| text.contains("session_end"))?;
        Some((path.file_stem()?.to_str()?.to_owned(), text))
    })
}

pub fn parsed(jsonl: &str) -> Trace {
    Trace::checked(jsonl.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}
