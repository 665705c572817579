//! Computes the rectangles to cover in one picture. Where a secret's position is uncertain, a larger area is covered or
//! the picture is dropped.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tabtrace_schema::Rect;

use super::{
    Area, FrameMetadata, PositionReport,
    geometry::Transform,
    report::{ElementPosition, PositionSample},
};
use crate::{capture::NodeId, recorder::DocumentId};

/// A screencast frame may show the page as it was up to this long before the frame's timestamp.
pub const BEHIND_MS: i64 = 400;
/// The sensor may record a change up to this long after the timestamp of the frame that shows it.
pub const AHEAD_MS: i64 = 50;
/// After a zoom, each renderer process redraws its own iframes. On a busy machine the screen can show a mix of old and
/// new sizes for this long.
const REDRAW_MS: i64 = 2500;
/// The padding around every cover, in CSS pixels.
const MARGIN: f64 = 3.0;
/// The padding around the cover of an element that was moving.
const MOVING_MARGIN: f64 = 32.0;

/// The documents of one tab and their secret fields, as the recorder knows them.
pub struct Scene<'a> {
    pub main: &'a str,
    pub documents: Vec<SceneDocument<'a>>,
    /// True if the previous page may have shown a secret. That page stays on screen until this one is first painted.
    pub follows_secrets: bool,
}

pub struct SceneDocument<'a> {
    pub id: &'a str,
    pub parent: Option<&'a str>,
    pub is_secret: bool,
    pub secret_fields: BTreeSet<NodeId>,
    pub mask_revision: u32,
}

/// The positions of the covers and the documents in one picture, in the picture's pixels.
#[derive(Clone, Debug, Default)]
pub struct FrameLayout {
    pub covers: Vec<Rect>,
    /// True if no cover had to be enlarged because of movement or uncertainty.
    pub is_exact: bool,
    /// For each document, the transform from its viewport to the picture, and its scroll offset in the picture.
    pub(super) places: HashMap<DocumentId, (Transform, [f64; 2])>,
}

/// Why the covers of a picture cannot be computed.
pub enum NoLayout {
    /// A sensor has not yet reported up to the picture's time.
    NotYet,
    /// Waiting will not help, so the picture must be dropped.
    Never,
}

/// Like [`FrameLayout`] for one document and its iframes, in the coordinates of that document's viewport.
#[derive(Default)]
struct DocumentLayout {
    covers: Vec<Area>,
    is_moving: bool,
    places: Vec<(DocumentId, Transform, [f64; 2])>,
    viewport: [f64; 2],
}

/// Computes the covers of one picture from the sensors' reports.
pub struct MaskPlanner<'a> {
    pub scene: &'a Scene<'a>,
    pub reports: &'a HashMap<DocumentId, PositionReport>,
    pub ts: i64,
    /// The picture was taken at some time between `ts` and `until`.
    pub until: i64,
    /// True if the picture shows the whole page, not only the viewport.
    pub is_whole_page: bool,
    /// If true, an iframe whose sensor has not reported is covered whole instead of being waited for.
    pub is_impatient: bool,
}

impl MaskPlanner<'_> {
    pub fn layout(&self, metadata: &FrameMetadata, [width, height]: [u32; 2]) -> Result<FrameLayout, NoLayout> {
        let main =
            self.scene.documents.iter().find(|document| document.id == self.scene.main).ok_or(NoLayout::NotYet)?;
        let found = self.examine(main, Some(metadata))?;
        let to_picture = Transform { scale: f64::from(width) / found.viewport[0], shift: [0.0; 2] };
        let picture = Area(0.0, 0.0, width.into(), height.into());
        let covers: Vec<_> =
            found.covers.iter().filter_map(|&area| to_picture.apply(area).grown(1.0).within(picture)).collect();
        let fits = (found.viewport[1] * to_picture.scale - picture.3).abs() <= 4.0 && metadata.page_scale_factor == 1.0;
        // A picture with another aspect ratio may show content outside the viewport, where iframes were not examined.
        if !fits && (!found.covers.is_empty() || self.scene.documents.len() > 1) {
            return Err(NoLayout::Never);
        }
        let resized = self.reports.get(main.id).and_then(|report| report.resized);
        if !found.covers.is_empty() && resized.is_some_and(|resized| self.ts < resized + REDRAW_MS) {
            return Err(NoLayout::Never);
        }
        let places = found.places.into_iter().map(|(id, transform, scroll)| (id, (transform.then(to_picture), scroll)));
        let is_exact = covers.is_empty() || !found.is_moving;
        Ok(FrameLayout {
            covers: covers.into_iter().map(Area::to_rect).collect(),
            is_exact,
            places: places.filter(|_| fits).collect(),
        })
    }

    /// Returns the covers for a screenshot that a command asked for, and whether they are exact. They are in CSS
    /// pixels, relative to `origin` in the main document.
    pub fn covers(&self, origin: [f64; 2], viewport_width: f64) -> Result<(Vec<Area>, bool), NoLayout> {
        let main =
            self.scene.documents.iter().find(|document| document.id == self.scene.main).ok_or(NoLayout::NotYet)?;
        let metadata = FrameMetadata {
            device_width: viewport_width,
            scroll_offset_x: origin[0],
            scroll_offset_y: origin[1],
            ..FrameMetadata::default()
        };
        let found = self.examine(main, Some(&metadata))?;
        let is_exact = found.covers.is_empty() || !found.is_moving;
        Ok((found.covers, is_exact))
    }

    /// `metadata` is given only for the main document, whose scroll offset in the picture is known exactly.
    fn examine(&self, document: &SceneDocument, metadata: Option<&FrameMetadata>) -> Result<DocumentLayout, NoLayout> {
        let report =
            self.reports.get(document.id).filter(|report| report.until >= self.until).ok_or(NoLayout::NotYet)?;
        let sightings = report.around(self.ts, self.ts - BEHIND_MS, self.until).ok_or(NoLayout::Never)?;
        let shows_this_document =
            !self.scene.follows_secrets || report.shown.is_some_and(|shown| self.ts >= shown + BEHIND_MS);
        let now = sightings.iter().rfind(|sample| sample.ts <= self.ts).unwrap_or(&sightings[0]);
        // Until the sensor has received the latest text masks, the position of their text is unknown.
        let is_incomplete = |sample: &PositionSample| sample.unsure || sample.masks < document.mask_revision;
        if document.is_secret || !shows_this_document || sightings.iter().any(is_incomplete) {
            return Err(NoLayout::Never);
        }
        // The metadata's offset is in device-independent pixels, which differ from CSS pixels when the page is zoomed.
        let scroll = metadata.map(|frame| frame.scroll().map(|offset| offset * now.viewport[0] / frame.device_width));
        let mut found = DocumentLayout { viewport: now.viewport, ..DocumentLayout::default() };
        found.places.push((
            document.id.to_owned(),
            Transform { scale: 1.0, shift: [0.0; 2] },
            scroll.unwrap_or(now.scroll),
        ));

        let is_secret = |field: &ElementPosition| field.secret || document.secret_fields.contains(&field.node);
        for track in tracks(sightings, scroll, |sample| &sample.fields).values().filter(|track| is_secret(track.last)) {
            found.covers.extend(track.cover());
            found.is_moving |= !track.is_still();
        }
        let is_stretched = self.is_whole_page && metadata.is_some();
        if !found.covers.is_empty() && !is_stretched && sightings.iter().any(|sample| sample.viewport != now.viewport) {
            return Err(NoLayout::Never);
        }
        let viewport = Area(0.0, 0.0, now.viewport[0], now.viewport[1]);
        for track in tracks(sightings, scroll, |sample| &sample.frames).values() {
            if track.cover().is_some_and(|cover| is_stretched || cover.within(viewport).is_some()) {
                self.examine_iframe(document, report, track, &mut found)?;
            }
        }
        Ok(found)
    }

    fn examine_iframe(
        &self,
        parent: &SceneDocument,
        report: &PositionReport,
        track: &Track,
        found: &mut DocumentLayout,
    ) -> Result<(), NoLayout> {
        // All iframes in shadow trees have the index -1, so one is safe to show only if all of them are.
        let latest = report.sightings.last().map_or(&[][..], |sample| &sample.frames);
        let same_index: Vec<_> = latest.iter().filter(|frame| frame.index == track.last.index).collect();
        let is_there =
            |child: &&SceneDocument| self.reports.get(child.id).is_none_or(|report| report.index == track.last.index);
        let children = self.scene.documents.iter().filter(|child| child.parent == Some(parent.id)).filter(is_there);
        let mut inside = Vec::new();
        let mut is_known = same_index.iter().any(|frame| frame.node == track.last.node);
        for child in children {
            match self.examine(child, None) {
                Ok(child) => inside.push(child),
                Err(NoLayout::NotYet) if !self.is_impatient => return Err(NoLayout::NotYet),
                Err(NoLayout::NotYet) if !self.reports.contains_key(child.id) => {}
                Err(_) => {
                    is_known = false;
                    found.is_moving |= !child.is_secret;
                }
            }
        }
        is_known &= inside.len() >= same_index.len();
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

/// The positions of one element over the time that a picture may show. `hull` is their bounding box.
struct Track<'a> {
    hull: Area,
    clip: Option<Area>,
    last: &'a ElementPosition,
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
    sightings: &'a [PositionSample],
    scroll: Option<[f64; 2]>,
    of: fn(&PositionSample) -> &Vec<ElementPosition>,
) -> BTreeMap<NodeId, Track<'a>> {
    let mut tracks: BTreeMap<NodeId, Track> = BTreeMap::new();
    for sample in sightings {
        tracks.values_mut().for_each(|track| track.is_gone = true);
        let shift = scroll.map_or([0.0; 2], |[x, y]| [sample.scroll[0] - x, sample.scroll[1] - y]);
        for position in of(sample) {
            // A fixed or sticky element may or may not move with the scroll, so include both positions.
            let spread =
                |area: Area| if position.pinned { area.hull(area.shifted(shift)) } else { area.shifted(shift) };
            let (mut hull, mut clip) = (spread(position.area), position.clip.map(spread));
            if let Some(track) = tracks.get(&position.node) {
                (hull, clip) = (hull.hull(track.hull), clip.zip(track.clip).map(|(now, before)| now.hull(before)));
            }
            tracks.insert(position.node, Track { hull, clip, last: position, is_gone: false });
        }
    }
    tracks
}
