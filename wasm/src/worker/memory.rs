//! What the worker keeps in `chrome.storage`.

use std::collections::{HashMap, VecDeque};

use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use tabtrace_schema::{Event, Payload, PrivacyRules, Redacted, Result, wire::Extras};
use wasm_bindgen::JsValue;

use crate::{
    chrome::{self, failure},
    driver::{Driving, Grants},
    pixels::Videos,
    popup::Line,
    recorder::Recorder,
    secrets::Known,
};

const KEY: &str = "tabtrace";
pub const LINES_SHOWN: usize = 5;
const ERRORS_KEPT: usize = 50;

/// The running recording, known secrets included. `storage.session` outlives the worker and never reaches a disk.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    /// It also runs, untraced, for a video with no recording.
    pub recorder: Option<Recorder>,
    pub videos: Videos,
    pub driving: Driving,
    /// The secrets that the last recorder knew, for as long as a page that was driven stays open.
    pub driven_secrets: Known,
    /// The person pressed Cancel on the debugging bar. That holds until they resume, or start something new.
    pub is_debugger_cancelled: bool,
    /// Events that have left the recorder and may not be in the outbox yet.
    pub unwritten: Vec<Redacted<Event>>,
    pub lines: Vec<Line>,
    /// What the recording is missing on the current page.
    pub gap: Option<String>,
    /// The latest errors of pages, for commands to tell.
    #[serde(skip)]
    pub errors: VecDeque<Redacted<Event>>,
    #[serde(skip)]
    saved: String,
    /// The browser's word on the last save, while that is outstanding.
    #[serde(skip)]
    saving: Option<LocalBoxFuture<'static, Result<JsValue>>>,
}

/// What lasts as long as the profile.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub profile: String,
    pub privacy: PrivacyRules,
    /// The lists of `config.toml` as last seen. They keep applying while the daemon is away.
    pub host_privacy: PrivacyRules,
    /// The switches in the popup.
    pub extras: Extras,
    pub grants: Grants,
    /// The person pressed Stop, and has not pressed Allow again.
    pub are_callers_stopped: bool,
}

impl Memory {
    pub async fn load() -> Result<Self> {
        load("session").await
    }

    /// The browser has it before any later call of this worker, such as a command's input.
    pub fn begin_save(&mut self) -> Result<()> {
        let text = serde_json::to_string(self).map_err(failure)?;
        if text != self.saved {
            (self.saving, self.saved) = (Some(store("session", &text)), text);
        }
        Ok(())
    }

    pub async fn save(&mut self) -> Result<()> {
        self.begin_save()?;
        let Some(saving) = self.saving.take() else { return Ok(()) };
        saving.await.map(drop).inspect_err(|_| self.saved.clear())
    }

    /// The running recording.
    pub fn session_id(&self) -> Option<&str> {
        self.recorder.as_ref()?.session_id()
    }

    pub fn add(&mut self, mut events: Vec<Redacted<Event>>) {
        events.iter().for_each(|event| self.videos.hear(event, |tab| self.recorder.as_ref()?.number_of(tab)));
        self.errors.extend(events.iter().filter(|event| event.is_error()).cloned());
        self.errors.drain(..self.errors.len().saturating_sub(ERRORS_KEPT));
        // One without a number is only for the videos.
        events.retain(|event| event.seq > 0);
        for event in events.iter().filter(|event| !event.is_traffic()) {
            match event.payload() {
                // The popup shows these for as long as they last.
                Some(Payload::Gap(gap)) if gap.cause.starts_with("debugger_") => {}
                Some(Payload::Gap(gap)) => self.gap = Some(gap.detail),
                Some(Payload::Nav(_) | Payload::SessionEnd(_)) => self.gap = None,
                _ => {}
            }
        }
        self.lines.extend(events.iter().filter_map(|event| line_of(event)));
        self.lines.drain(..self.lines.len().saturating_sub(LINES_SHOWN));
        self.unwritten.extend(events);
    }
}

pub fn line_of(event: &Event) -> Option<Line> {
    (!event.kind.starts_with("session_") && !event.is_traffic())
        .then(|| Line { kind: event.kind.clone(), words: event.in_words() })
}

impl Settings {
    pub async fn load() -> Result<Self> {
        let mut settings: Self = load("local").await?;
        if settings.profile.is_empty() {
            settings.profile = random_id(8)?;
            settings.save().await?;
        }
        Ok(settings)
    }

    pub async fn save(&self) -> Result<()> {
        store("local", &json!(self).to_string()).await.map(drop)
    }

    pub fn rules(&self) -> PrivacyRules {
        let mut rules = self.privacy.clone();
        rules.extend(self.host_privacy.clone());
        rules
    }
}

/// Up to 12 random hexadecimal digits.
pub fn random_id(digits: usize) -> Result<String> {
    let uuid: String = chrome::from_js(chrome::invoke(&js_sys::global(), "crypto.randomUUID", ())?)?;
    Ok(uuid[uuid.len() - digits..].to_owned())
}

/// Values are kept as JSON text, because `chrome.storage` reorders the keys of an object.
async fn load<T: DeserializeOwned + Default>(area: &str) -> Result<T> {
    let stored: HashMap<String, String> = chrome::call(&format!("storage.{area}.get"), (KEY,)).await?;
    stored.get(KEY).map_or_else(|| Ok(T::default()), |text| serde_json::from_str(text).map_err(failure))
}

fn store(area: &str, text: &str) -> LocalBoxFuture<'static, Result<JsValue>> {
    chrome::begin(&format!("storage.{area}.set"), (HashMap::from([(KEY, text)]),))
}
