//! The user's settings for the rolling buffer, which keeps the last minutes of chosen sites.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub const DEFAULT_MINUTES: u8 = 2;
pub const MAX_MINUTES: u8 = 15;

/// The name of the keyboard shortcut in the manifest.
pub const SAVE_SHORTCUT: &str = "save-last-minutes";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BufferSettings {
    /// The sites that the user has switched on, such as `https://app.example.com`. Without any, the buffer is off.
    pub origins: BTreeSet<String>,
    pub minutes: u8,
    /// The debugger adds response bodies, the console and screenshots, and makes Chrome show its debugging bar.
    pub uses_debugger: bool,
}

impl Default for BufferSettings {
    fn default() -> Self {
        Self { origins: BTreeSet::new(), minutes: DEFAULT_MINUTES, uses_debugger: false }
    }
}

impl BufferSettings {
    pub fn is_on(&self) -> bool {
        !self.origins.is_empty()
    }

    pub fn length_ms(&self) -> i64 {
        i64::from(self.minutes) * 60_000
    }

    /// "the last minute" or "the last 2 minutes".
    pub fn length_in_words(&self) -> String {
        match self.minutes {
            1 => "the last minute".into(),
            minutes => format!("the last {minutes} minutes"),
        }
    }

    pub fn apply(&mut self, change: BufferChange) {
        match change {
            BufferChange::Site { origin, is_on: true } => drop(self.origins.insert(origin)),
            BufferChange::Site { origin, is_on: false } => drop(self.origins.remove(&origin)),
            BufferChange::Length { minutes } => self.minutes = minutes.clamp(1, MAX_MINUTES),
            BufferChange::Debugger { is_on } => self.uses_debugger = is_on,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum BufferChange {
    Site { origin: String, is_on: bool },
    Length { minutes: u8 },
    Debugger { is_on: bool },
}

/// What the popup shows of the buffer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BufferView {
    pub settings: BufferSettings,
    /// The origin of the tab that the popup was opened over, if the buffer can be switched on for it.
    pub active_origin: Option<String>,
    /// A tab is on one of the sites, or the buffer still holds something.
    pub is_in_use: bool,
}
