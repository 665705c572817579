//! What to cover in one screencast frame. Where a place is uncertain, more is covered or the frame is dropped.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tabtrace_schema::Rect;

use super::{
    Area, Metadata, Report,
    geometry::Transform,
    report::{Placed, Sighting},
};
use crate::{capture::NodeId, recorder::DocumentId};

/// A frame may show the page as it was this long before the frame's timestamp, and the sensor may note it this late.
pub const BEHIND_MS: i64 = 400;
pub const AHEAD_MS: i64 = 50;
/// After a zoom each process draws its frames anew, and a busy machine shows old and new ones together for this long.
const REDRAW_MS: i64 = 2500;
/// Around every cover, and around one whose field was moving.
const MARGIN: f64 = 3.0;
const MOVING_MARGIN: f64 = 32.0;

/// A tab's documents, as the recorder knows them.
pub struct Scene<'a> {
    pub main: &'a str,
    pub documents: Vec<SceneDocument<'a>>,
    /// The page before this one may have shown a secret, and its picture lingers until this one is painted.
    pub follows_secrets: bool,
}

pub struct SceneDocument<'a> {
    pub id: &'a str,
    pub parent: Option<&'a str>,
    pub is_secret: bool,
    pub secret_fields: BTreeSet<NodeId>,
    pub mask_revision: u32,
}

/// What is where in a frame, in its own pixels.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub covers: Vec<Rect>,
    /// No more is covered than a still page would need.
    pub is_exact: bool,
    /// From each document's viewport to the picture, and the document's scroll offset in it.
    pub(super) places: HashMap<DocumentId, (Transform, [f64; 2])>,
}

pub enum Unknown {
    /// A sensor has not reported that far.
    Yet,
    Ever,
}

/// The same for one document, in its viewport.
#[derive(Default)]
struct Found {
    covers: Vec<Area>,
    is_moving: bool,
    places: Vec<(DocumentId, Transform, [f64; 2])>,
    viewport: [f64; 2],
}

pub struct Examiner<'a> {
    pub scene: &'a Scene<'a>,
    pub reports: &'a HashMap<DocumentId, Report>,
    pub ts: i64,
    /// The picture was taken at some time from `ts` to this.
    pub until: i64,
    /// It shows the whole page, and not just the viewport.
    pub is_whole_page: bool,
    /// A frame within the page whose sensor is silent is no longer waited for, and is covered whole.
    pub is_impatient: bool,
}

impl Examiner<'_> {
    pub fn layout(&self, metadata: &Metadata, [width, height]: [u32; 2]) -> Result<Layout, Unknown> {
        let main = self.scene.documents.iter().find(|document| document.id == self.scene.main).ok_or(Unknown::Yet)?;
        let found = self.examine(main, Some(metadata))?;
        let to_picture = Transform { scale: f64::from(width) / found.viewport[0], shift: [0.0; 2] };
        let picture = Area(0.0, 0.0, width.into(), height.into());
        let covers: Vec<_> =
            found.covers.iter().filter_map(|&area| to_picture.apply(area).grown(1.0).within(picture)).collect();
        let fits = (found.viewport[1] * to_picture.scale - picture.3).abs() <= 4.0 && metadata.page_scale_factor == 1.0;
        // A picture of another shape may show what lies outside the viewport, where frames were not looked into.
        if !fits && (!found.covers.is_empty() || self.scene.documents.len() > 1) {
            return Err(Unknown::Ever);
        }
        let resized = self.reports.get(main.id).and_then(|report| report.resized);
        if !found.covers.is_empty() && resized.is_some_and(|resized| self.ts < resized + REDRAW_MS) {
            return Err(Unknown::Ever);
        }
        let places = found.places.into_iter().map(|(id, transform, scroll)| (id, (transform.then(to_picture), scroll)));
        let is_exact = covers.is_empty() || !found.is_moving;
        Ok(Layout {
            covers: covers.into_iter().map(Area::to_rect).collect(),
            is_exact,
            places: places.filter(|_| fits).collect(),
        })
    }

    /// What to cover in a picture of the page that was asked for, in CSS pixels from `origin` in the main document.
    pub fn covers(&self, origin: [f64; 2], viewport_width: f64) -> Result<(Vec<Area>, bool), Unknown> {
        let main = self.scene.documents.iter().find(|document| document.id == self.scene.main).ok_or(Unknown::Yet)?;
        let metadata = Metadata {
            device_width: viewport_width,
            scroll_offset_x: origin[0],
            scroll_offset_y: origin[1],
            ..Metadata::default()
        };
        let found = self.examine(main, Some(&metadata))?;
        let is_exact = found.covers.is_empty() || !found.is_moving;
        Ok((found.covers, is_exact))
    }

    /// `metadata` is given for the main document, whose scroll offset in the frame is known exactly.
    fn examine(&self, document: &SceneDocument, metadata: Option<&Metadata>) -> Result<Found, Unknown> {
        let report = self.reports.get(document.id).filter(|report| report.until >= self.until).ok_or(Unknown::Yet)?;
        let sightings = report.around(self.ts, self.ts - BEHIND_MS, self.until).ok_or(Unknown::Ever)?;
        let is_own_picture =
            !self.scene.follows_secrets || report.shown.is_some_and(|shown| self.ts >= shown + BEHIND_MS);
        let now = sightings.iter().rfind(|sighting| sighting.ts <= self.ts).unwrap_or(&sightings[0]);
        // Until the sensor has a mask, nothing says where its text is.
        let is_incomplete = |sighting: &Sighting| sighting.unsure || sighting.masks < document.mask_revision;
        if document.is_secret || !is_own_picture || sightings.iter().any(is_incomplete) {
            return Err(Unknown::Ever);
        }
        // The frame counts its offset in device-independent pixels, which the browser's zoom sets apart from CSS ones.
        let scroll = metadata.map(|frame| frame.scroll().map(|offset| offset * now.viewport[0] / frame.device_width));
        let mut found = Found { viewport: now.viewport, ..Found::default() };
        found.places.push((
            document.id.to_owned(),
            Transform { scale: 1.0, shift: [0.0; 2] },
            scroll.unwrap_or(now.scroll),
        ));

        let is_secret = |field: &Placed| field.secret || document.secret_fields.contains(&field.node);
        for track in
            tracks(sightings, scroll, |sighting| &sighting.fields).values().filter(|track| is_secret(track.last))
        {
            found.covers.extend(track.cover());
            found.is_moving |= !track.is_still();
        }
        let is_stretched = self.is_whole_page && metadata.is_some();
        if !found.covers.is_empty()
            && !is_stretched
            && sightings.iter().any(|sighting| sighting.viewport != now.viewport)
        {
            return Err(Unknown::Ever);
        }
        let viewport = Area(0.0, 0.0, now.viewport[0], now.viewport[1]);
        for track in tracks(sightings, scroll, |sighting| &sighting.frames).values() {
            if track.cover().is_some_and(|cover| is_stretched || cover.within(viewport).is_some()) {
                self.examine_frame(document, report, track, &mut found)?;
            }
        }
        Ok(found)
    }

    fn examine_frame(
        &self,
        parent: &SceneDocument,
        report: &Report,
        track: &Track,
        found: &mut Found,
    ) -> Result<(), Unknown> {
        // Frames in shadow trees share the position -1, and are only good to show if all of them are.
        let latest = report.sightings.last().map_or(&[][..], |sighting| &sighting.frames);
        let namesakes: Vec<_> = latest.iter().filter(|frame| frame.index == track.last.index).collect();
        let is_there =
            |child: &&SceneDocument| self.reports.get(child.id).is_none_or(|report| report.index == track.last.index);
        let children = self.scene.documents.iter().filter(|child| child.parent == Some(parent.id)).filter(is_there);
        let mut inside = Vec::new();
        let mut is_known = namesakes.iter().any(|frame| frame.node == track.last.node);
        for child in children {
            match self.examine(child, None) {
                Ok(child) => inside.push(child),
                Err(Unknown::Yet) if !self.is_impatient => return Err(Unknown::Yet),
                Err(Unknown::Yet) if !self.reports.contains_key(child.id) => {}
                Err(_) => (is_known, found.is_moving) = (false, found.is_moving || !child.is_secret),
            }
        }
        is_known &= inside.len() >= namesakes.len();
        let is_clear = is_known && inside.iter().all(|child| child.covers.is_empty());
        match inside
            .pop()
            .filter(|child| is_known && inside.is_empty() && track.is_still() && track.last.upright && !child.is_moving)
        {
            Some(child) => {
                let Area(x, y, width, _) = track.hull;
                let transform = Transform { scale: width / child.viewport[0], shift: [x, y] };
                found.covers.extend(child.covers.iter().filter_map(|&area| transform.apply(area).within(track.hull)));
                found
                    .places
                    .extend(child.places.into_iter().map(|(id, inner, scroll)| (id, inner.then(transform), scroll)));
            }
            None if is_clear => {}
            None => {
                found.covers.extend(track.cover());
                found.is_moving |= is_known || !track.is_still();
            }
        }
        Ok(())
    }
}

/// Everywhere that one element may be in the frame.
struct Track<'a> {
    hull: Area,
    clip: Option<Area>,
    last: &'a Placed,
    is_gone: bool,
}

impl Track<'_> {
    fn has_moved(&self) -> bool {
        self.hull.2 - self.last.area.2 > 2.0 || self.hull.3 - self.last.area.3 > 2.0
    }

    fn is_still(&self) -> bool {
        !self.has_moved() && !self.is_gone
    }

    fn cover(&self) -> Option<Area> {
        let margin = if self.has_moved() { MOVING_MARGIN } else { MARGIN };
        let is_open = |clip: &Area| self.has_moved() || clip.2 * clip.3 > 0.0;
        match self.clip {
            Some(clip) => self.hull.grown(margin).within(Some(clip).filter(is_open)?.grown(margin)),
            None => Some(self.hull.grown(margin)),
        }
    }
}

fn tracks<'a>(
    sightings: &'a [Sighting],
    scroll: Option<[f64; 2]>,
    of: fn(&Sighting) -> &Vec<Placed>,
) -> BTreeMap<NodeId, Track<'a>> {
    let mut tracks: BTreeMap<NodeId, Track> = BTreeMap::new();
    for sighting in sightings {
        tracks.values_mut().for_each(|track| track.is_gone = true);
        let shift = scroll.map_or([0.0; 2], |[x, y]| [sighting.scroll[0] - x, sighting.scroll[1] - y]);
        for placed in of(sighting) {
            // What is pinned may or may not go with the page, depending on where the page is.
            let spread = |area: Area| if placed.pinned { area.hull(area.shifted(shift)) } else { area.shifted(shift) };
            let (mut hull, mut clip) = (spread(placed.area), placed.clip.map(spread));
            if let Some(track) = tracks.get(&placed.node) {
                (hull, clip) = (hull.hull(track.hull), clip.zip(track.clip).map(|(now, before)| now.hull(before)));
            }
            tracks.insert(placed.node, Track { hull, clip, last: placed, is_gone: false });
        }
    }
    tracks
}
