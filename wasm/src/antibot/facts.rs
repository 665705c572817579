//! The input of the rules: the sensor's report on a document, and the head of an HTTP response.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

/// Each list in a report is truncated to this many entries.
pub const MAX_ENTRIES: usize = 64;

/// A narrower or shorter element is a tracking pixel or a placeholder.
const MIN_SIDE: f64 = 20.0;

/// One document's answer to the query. The page controls all of it, so none of its text is copied into an event.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub(super) url: String,
    /// The document is still being parsed, so a missing element may yet appear.
    pub(super) loading: bool,
    /// The sensor has watched this frame, or this document with no layout, for less than the query's `settle_ms`.
    /// It reports again when that time is over.
    pub(super) is_new: bool,
    /// The document has never been laid out in a viewport, so every element in it measures as hidden.
    pub(super) has_no_layout: bool,
    /// Set only for a small document.
    pub(super) size: Option<Size>,
    /// Each entry's `key` is the selector that found it.
    #[serde(deserialize_with = "bounded")]
    pub(super) elements: Vec<ElementFacts>,
    /// Each entry's `key` is the frame's URL.
    #[serde(deserialize_with = "bounded")]
    pub(super) frames: Vec<ElementFacts>,
    #[serde(deserialize_with = "bounded")]
    pub(super) scripts: Vec<String>,
    #[serde(deserialize_with = "bounded")]
    pub(super) markers: Vec<String>,
    #[serde(deserialize_with = "bounded")]
    pub(super) cookies: Vec<String>,
    #[serde(deserialize_with = "bounded")]
    pub(super) phrases: Vec<String>,
    /// The title, if it is one that the query lists.
    pub(super) title: Option<String>,
}

impl Facts {
    /// Whether it is too early to tell what is visible. From inside, a frame that has not been laid out yet looks
    /// the same as a frame that its parent hides, so a document counts as hidden only if it stays without a layout.
    pub(super) fn awaits_layout(&self) -> bool {
        self.is_new && self.has_no_layout
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Size {
    pub elements: u32,
    pub characters: u32,
}

/// An element as the sensor saw it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ElementFacts {
    pub key: String,
    pub width: f64,
    pub height: f64,
    /// No style hides the element, and it has been in the viewport at some time since one last did.
    pub shown: bool,
    /// The element has been shown for the query's `settle_ms`.
    pub settled: bool,
    /// The response field next to the element has a value.
    pub filled: bool,
}

impl ElementFacts {
    pub fn is_visible(&self) -> bool {
        self.shown && self.width >= MIN_SIDE && self.height >= MIN_SIDE
    }
}

#[derive(Clone, Debug, Default)]
pub struct Response {
    pub url: String,
    pub status: u16,
    /// The names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// The response is for the tab's main document, and not for a frame, a script or a fetch.
    pub main_document: bool,
}

fn bounded<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let mut entries = Vec::deserialize(deserializer)?;
    entries.truncate(MAX_ENTRIES);
    Ok(entries)
}
