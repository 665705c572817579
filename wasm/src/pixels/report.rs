//! A sensor's account of where things were. Areas are in CSS pixels of the document's viewport.

use serde::Deserialize;

use super::Area;
use crate::capture::NodeId;

#[derive(Clone, Deserialize)]
pub struct Report {
    /// The account is complete up to this time.
    #[serde(deserialize_with = "crate::clock::millis")]
    pub until: i64,
    /// When the document first appeared on screen, if it has.
    #[serde(default, deserialize_with = "crate::clock::optional_millis")]
    pub shown: Option<i64>,
    /// When its viewport last changed its width, as by a zoom.
    #[serde(default, deserialize_with = "crate::clock::optional_millis")]
    pub resized: Option<i64>,
    /// Its position among its parent's frames.
    pub index: i32,
    /// One for each change, oldest first.
    pub sightings: Vec<Sighting>,
}

#[derive(Clone, Deserialize)]
pub struct Sighting {
    #[serde(deserialize_with = "crate::clock::millis")]
    pub ts: i64,
    /// When the sensor last looked before this. The change happened between the two.
    #[serde(deserialize_with = "crate::clock::millis")]
    pub previous: i64,
    /// The page was too busy to look while something scrolled or was animated past it.
    pub unsure: bool,
    /// The revision of the masks that the sensor was following.
    #[serde(default)]
    pub masks: u32,
    pub viewport: [f64; 2],
    pub scroll: [f64; 2],
    pub fields: Vec<Placed>,
    pub frames: Vec<Placed>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Placed {
    pub node: NodeId,
    /// For a frame, its content box.
    pub area: Area,
    /// What it cannot be seen outside of, such as a box that scrolls.
    pub clip: Option<Area>,
    /// It is fixed or sticky, or in something that is.
    pub pinned: bool,
    /// It is listed or masked. A field that is neither is covered if the recorder finds it secret.
    pub secret: bool,
    /// For a frame: its position among the document's frames, and whether it is drawn upright.
    pub index: i32,
    pub upright: bool,
}

impl Report {
    /// The sightings that may describe the screen between two times, if the account reaches back to `ts`.
    pub fn around(&self, ts: i64, from: i64, to: i64) -> Option<&[Sighting]> {
        self.sightings.first().filter(|first| first.ts <= ts)?;
        let start = self.sightings.iter().rposition(|sighting| sighting.ts <= from).unwrap_or(0);
        let later = self.sightings[start + 1..].iter().take_while(|sighting| sighting.previous < to).count();
        Some(&self.sightings[start..=start + later])
    }
}
