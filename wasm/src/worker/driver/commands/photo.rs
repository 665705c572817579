//! A picture of the page that a caller asked for, covered by the same rules as the screencast.

use std::collections::HashMap;

use futures_util::future::{OptionFuture, join, join_all};
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Redacted, Result,
    drive::{self, Photo, Sight},
};

use super::{act::aim_at, actionability::Demands, job::Job};
use crate::platform::{Painting, now, platform, timeout};
use crate::{
    driver::answers::Geometry,
    pixels::{Area, Examiner, Report, Transform, size_of},
};

/// A canvas can be no higher.
const MAX_SIDE: f64 = 16_000.0;
const MAX_PIXELS: f64 = 50e6;
/// How long a picture with no more covered than need be is tried for.
const EXACT_WAIT_MS: i64 = 1200;
const FRAME_WAIT_MS: i64 = 700;
/// Taking the whole page hides the scrollbar for a moment, which shifts what is centred.
const SCROLLBAR: f64 = 16.0;
const QUALITY: u8 = 80;
/// A model's API shrinks a larger picture by itself, and the model's points then miss.
const MODEL_SIDE: f64 = 1568.0;
const MODEL_PIXELS: f64 = 1_150_000.0;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Png,
    Jpeg,
    /// A JPEG of bounded size.
    ForModel,
}

impl Job {
    pub(super) async fn screenshot(&self, input: &drive::Screenshot) -> Result<Photo> {
        let element = match &input.selector {
            Some(selector) => {
                let aimed = self.aim(&aim_at(selector), Demands::default()).await?;
                let (inner, local) = (
                    self.ask_of::<Geometry>(&aimed.handle, "geometry", json!({})).await?,
                    aimed.facts.and_then(|facts| facts.reach.point),
                );
                Some(inner.area.shifted([0, 1].map(|axis| aimed.point[axis] - local.unwrap_or(aimed.point)[axis])))
            }
            None => None,
        };
        let is_jpeg = input
            .name
            .as_ref()
            .is_some_and(|name| [".jpg", ".jpeg"].iter().any(|end| name.to_lowercase().ends_with(end)));
        let format = if is_jpeg { Format::Jpeg } else { Format::Png };
        self.photo(element, input.full_page, format).await.map(|(photo, _)| photo)
    }

    /// The viewport, for a model.
    pub(super) async fn sight(&self) -> Result<Sight> {
        let (Photo { base64, width, height }, scale) = self.photo(None, false, Format::ForModel).await?;
        #[expect(clippy::disallowed_methods, reason = "every secret place in a photo is covered")]
        Ok(Sight { jpeg: Redacted::vouch(base64), width, height, scale: 1.0 / scale })
    }

    /// With how many of its pixels a CSS pixel is.
    async fn photo(&self, element: Option<Area>, full_page: bool, format: Format) -> Result<(Photo, f64)> {
        let began = now();
        loop {
            match self.try_photo(element, full_page, format, now() - began > EXACT_WAIT_MS).await {
                Ok(Some(photo)) => return Ok(photo),
                Err(error) if error.code != ErrorCode::StaleRef => return Err(error),
                _ if self.is_late_for_target() => {
                    let message = "No picture could be taken in which the place of every secret field is certain. Wait for the page to come to rest, and undo any pinch zoom.";
                    return Err(Error::new(ErrorCode::Timeout, message));
                }
                _ => self.pause_a_frame().await?,
            }
        }
    }

    async fn try_photo(
        &self,
        element: Option<Area>,
        full_page: bool,
        format: Format,
        is_impatient: bool,
    ) -> Result<Option<(Photo, f64)>> {
        let documents = self.documents().await?;
        let main = documents.open.first().map(|main| self.ask::<Geometry>(&main.id, json!({ "kind": "geometry" })));
        let (metrics, geometry) = join(self.cdp("Page.getLayoutMetrics", json!({})), OptionFuture::from(main)).await;
        let metrics = metrics?;
        let number = |path: &str| metrics.read::<f64>(path).unwrap_or(1.0);
        let geometry = match geometry {
            Some(geometry) => geometry?,
            None => {
                let size = [number("cssLayoutViewport.clientWidth"), number("cssLayoutViewport.clientHeight")];
                Geometry { area: Area::default(), scroll: [0.0; 2], viewport: size, page: size }
            }
        };
        let Geometry { scroll, viewport, page, .. } = geometry;
        let in_view = Area(scroll[0], scroll[1], viewport[0], viewport[1]);
        let whole = Area(0.0, 0.0, page[0].min(MAX_SIDE), page[1].min(MAX_SIDE).min(MAX_PIXELS / page[0]));
        // All in the main document's coordinates.
        let wanted = element.map_or(if full_page { whole } else { in_view }, |area| area.shifted(scroll));
        let is_whole_page = wanted.grown(-1.0).within(in_view) != Some(wanted.grown(-1.0));
        let taken = if is_whole_page { whole } else { in_view };
        let wanted = wanted.within(taken).ok_or_else(|| {
            Error::new(ErrorCode::TooLarge, "The element lies beyond the 16,000 pixels that a picture can have.")
        })?;

        let mut params = match format {
            Format::ForModel => json!({ "format": "jpeg", "quality": QUALITY, "optimizeForSpeed": true }),
            _ => json!({ "format": "png", "optimizeForSpeed": true }),
        };
        if is_whole_page {
            let zoom = number("cssVisualViewport.zoom");
            params["clip"] = json!({ "x": 0, "y": 0, "width": whole.2 * zoom, "height": whole.3 * zoom, "scale": 1 });
            params["captureBeyondViewport"] = true.into();
        }
        let ts = now();
        let image = self.cdp("Page.captureScreenshot", params).await?.get("data").as_large_string().unwrap_or_default();
        let until = now();

        let query = json!({ "from": ts - 1000 });
        let ask = |(at, document): (usize, &crate::recorder::Shown)| {
            let (id, query) = (document.id.clone(), query.clone());
            async move {
                Some((
                    id.clone(),
                    timeout(
                        if at == 0 { 10_000 } else { FRAME_WAIT_MS },
                        self.ask_and_catch_up::<Report>(&id, "sightings", None, query),
                    )
                    .await?
                    .ok()?,
                ))
            }
        };
        let reports: HashMap<_, _> =
            join_all(documents.open.iter().enumerate().map(ask)).await.into_iter().flatten().collect();
        let (is_blank, main) = (documents.open.is_empty(), documents.open.first().map(|main| main.id.clone()));
        // A frame that the caller may not read gives no report, and so is covered whole.
        let examine = move |recorder: &mut crate::recorder::Recorder, tab| {
            recorder.review_new_secrets(now(), true);
            let scene = recorder.scene(tab, ts).filter(|scene| Some(scene.main) == main.as_deref())?;
            Examiner { scene: &scene, reports: &reports, ts, until, is_whole_page, is_impatient: true }
                .covers([taken.0, taken.1], viewport[0])
                .ok()
        };
        let found = if is_blank { Some((Vec::new(), true)) } else { self.with_recorder(examine).await? };
        let is_pinched = number("cssVisualViewport.scale") != 1.0;
        let Some((covers, _)) =
            found.filter(|(covers, is_exact)| (*is_exact || is_impatient) && (covers.is_empty() || !is_pinched))
        else {
            return Ok(None);
        };

        let crop = wanted.shifted([-taken.0, -taken.1]);
        let spare = if is_whole_page { SCROLLBAR } else { 0.0 };
        let scale = match format {
            Format::ForModel => (MODEL_PIXELS / (crop.2 * crop.3)).sqrt().min(MODEL_SIDE / crop.2.max(crop.3)).min(1.0),
            _ => 1.0,
        };
        let shrink = Transform { scale, shift: [0.0; 2] };
        let covers = covers.into_iter().map(|Area(x, y, width, height)| {
            shrink.apply(Area(x - spare - crop.0, y - crop.1, width + 2.0 * spare, height)).grown(1.0).to_rect()
        });
        let size = [crop.2, crop.3].map(|side| (side * scale).round().max(1.0) as u32);
        let painting = Painting {
            size,
            source: shrink.apply(Area(-crop.0, -crop.1, taken.2, taken.3)),
            covers: &covers.collect::<Vec<_>>(),
            mime: if format == Format::Png { "image/png" } else { "image/jpeg" },
            quality: QUALITY,
        };
        let is_ready = format == Format::ForModel && painting.covers.is_empty() && size_of(&image) == Some(size);
        let base64 = if is_ready { image } else { platform().repaint(&image, &painting).await? };
        Ok(Some((Photo { base64, width: size[0], height: size[1] }, scale)))
    }
}
