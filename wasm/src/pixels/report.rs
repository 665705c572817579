//! A sensor's report of where its fields and iframes were over time. Areas are in CSS pixels of the document's
//! viewport.

use serde::Deserialize;

use super::Area;
use crate::capture::NodeId;

#[derive(Clone, Deserialize)]
pub struct PositionReport {
    /// The report is complete up to this time.
    #[serde(deserialize_with = "crate::clock::millis")]
    pub until: i64,
    /// When the document first appeared on screen, if it has.
    #[serde(default, deserialize_with = "crate::clock::optional_millis")]
    pub shown: Option<i64>,
    /// When the viewport's width last changed, for example by a zoom.
    #[serde(default, deserialize_with = "crate::clock::optional_millis")]
    pub resized: Option<i64>,
    /// The document's index among its parent's iframes.
    pub index: i32,
    /// One sample for each change, oldest first.
    pub sightings: Vec<PositionSample>,
}

/// The positions of a document's fields and iframes at one rendering.
#[derive(Clone, Deserialize)]
pub struct PositionSample {
    #[serde(deserialize_with = "crate::clock::millis")]
    pub ts: i64,
    /// When the sensor last measured before this sample. The change happened between the two times.
    #[serde(deserialize_with = "crate::clock::millis")]
    pub previous: i64,
    /// True if the page was too busy to measure while something scrolled or was animated.
    pub unsure: bool,
    /// The revision of the text masks that the sensor was tracking.
    #[serde(default)]
    pub masks: u32,
    pub viewport: [f64; 2],
    pub scroll: [f64; 2],
    pub fields: Vec<ElementPosition>,
    pub frames: Vec<ElementPosition>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ElementPosition {
    pub node: NodeId,
    /// The element's box. For an iframe, this is its content box.
    pub area: Area,
    /// The area outside which the element cannot be seen, such as a scroll container.
    pub clip: Option<Area>,
    /// True if the element or an ancestor is fixed or sticky.
    pub pinned: bool,
    /// True if the element is listed as secret or masked. Any other field is covered if the recorder finds it secret.
    pub secret: bool,
    /// For an iframe, its index among the document's iframes.
    pub index: i32,
    /// For an iframe, whether it is drawn upright.
    pub upright: bool,
}

impl PositionReport {
    /// Returns the samples that may describe the screen between `from` and `to`, or `None` if the report starts after
    /// `ts`.
    pub fn around(&self, ts: i64, from: i64, to: i64) -> Option<&[PositionSample]> {
        self.sightings.first().filter(|first| first.ts <= ts)?;
        let start = self.sightings.iter().rposition(|sample| sample.ts <= from).unwrap_or(0);
        let later = self.sightings[start + 1..].iter().take_while(|sample| sample.previous < to).count();
        Some(&self.sightings[start..=start + later])
    }
}
