//! Waiting until an element is ready for input: visible, enabled, not covered and not moving.
//!
//! Each attempt locates the element afresh and inspects it. If the action uses the pointer, the pointer is then moved
//! onto the element, and a second inspection one frame later has to find it in the same place, with the pointer on it.
//! Attempts repeat until one succeeds or the deadline passes, and the error names the last obstacle.

use futures_util::future::join;
use serde_json::json;
use tabtrace_schema::{Error, ErrorCode, Result, drive::PointerTarget};

use super::{
    context::{Deadline, DrivenTab, SensorClient, TabCdp, Wait},
    documents::find_document,
    errors::stale_ref,
    locate::{capture_to_candidate, element_at, locate},
};
use crate::{
    capture::Capture,
    cdp::protocol::input::{DispatchMouseEvent, MouseEventType},
    driver::{
        Selector,
        answers::{HitTest, Inspection, Spotted},
        queries::{
            FindControl, FindHoverPoint, GetFrameIndex, GetGeometry, Inspect, MapPointFromFrame, ScrollAlignment,
            TakeSpot,
        },
    },
    platform::now,
    recorder::DocumentId,
    snapshot::Handle,
    worker::{driver::page_access::Documents, errors::invalid},
};

const HOVER_IMAGE_TIMEOUT_MS: i64 = 1500;
/// An element that has moved less than this between two frames is standing still.
const MAX_DRIFT_PX: f64 = 0.1;
/// Successive attempts scroll the element to these positions, to get it out from under a sticky header or footer.
const ALIGNMENTS: [Option<ScrollAlignment>; 4] =
    [None, Some(ScrollAlignment::Center), Some(ScrollAlignment::End), Some(ScrollAlignment::Start)];

/// What an action requires of its element, besides being visible.
#[derive(Clone, Copy)]
pub struct RequiredStates {
    /// A CSS selector for the controls that the action works on. If the caller names the label of such a control, or a
    /// wrapper around it, the control is used instead.
    pub control: Option<&'static str>,
    pub enabled: bool,
    pub uncovered: bool,
    /// The pointer is moved onto the element, which has to see it arrive and then stay in place.
    pub hovered: bool,
}

impl RequiredStates {
    pub const VISIBLE: Self = Self { control: None, enabled: false, uncovered: false, hovered: false };
    pub const CLICKABLE: Self = Self { control: None, enabled: true, uncovered: true, hovered: true };

    /// For a control that gets its input without the pointer.
    pub const fn editable(control: &'static str) -> Self {
        Self { control: Some(control), hovered: false, ..Self::CLICKABLE }
    }
}

pub struct ReadyElement {
    pub handle: Handle,
    /// Where to give the input, in the tab's viewport.
    pub point: [f64; 2],
    /// `None` if the caller gave a point instead of a selector.
    pub inspection: Option<Inspection>,
    /// The copy of the element for the step, if it was taken while the pointer moved.
    pub spot: Option<Spotted>,
}

enum Obstacle {
    /// With a point in the tab's viewport at which hovering may show the element.
    Hidden(Option<[f64; 2]>),
    Disabled,
    Moving,
    PointerMissed,
    Covered {
        document: DocumentId,
        cover: Box<Capture>,
        /// Set if the element ignores the pointer, which hovering there may change.
        hover_point: Option<[f64; 2]>,
    },
}

type Attempt = std::result::Result<ReadyElement, Obstacle>;

pub fn by_selector(selector: &str) -> PointerTarget {
    PointerTarget { selector: Some(selector.into()), ..PointerTarget::default() }
}

/// A point without a selector is used as it is, with no checks.
pub async fn wait_until_ready(tab: &DrivenTab, aim: &PointerTarget, required: RequiredStates) -> Result<ReadyElement> {
    let offset = match (aim.x, aim.y) {
        (Some(x), Some(y)) => Some([x, y]),
        (None, None) => None,
        _ => return Err(invalid("Give both x and y, or neither.")),
    };
    let Some(selector) = &aim.selector else {
        let point = offset.ok_or_else(|| invalid("Give a selector or a ref, or x and y."))?;
        let handle = element_at(tab, point).await?;
        if required.hovered {
            move_pointer(&tab.cdp, point).await?;
        }
        return Ok(ReadyElement { handle, point, inspection: None, spot: None });
    };
    let mut alignments = ALIGNMENTS.into_iter().cycle();
    let mut scroll = alignments.next().flatten();
    loop {
        let (documents, element) = locate(tab, selector).await?;
        let query = Inspect { offset, scroll, after_next_frame: false };
        let obstacle = match attempt(tab, &documents, element, query, required).await {
            Ok(Ok(ready)) => return Ok(ready),
            Ok(Err(obstacle)) => obstacle,
            // The page has replaced the element. A selector can find the new one, but a ref means only the old one.
            Err(error) if error.code == ErrorCode::StaleRef && !Selector::parse(selector).is_ref() => Obstacle::Moving,
            Err(error) => return Err(error),
        };
        if let Obstacle::Hidden(Some(point)) | Obstacle::Covered { hover_point: Some(point), .. } = obstacle
            && required.uncovered
        {
            move_pointer(&tab.cdp, point).await?;
        }
        // The pointer misses until Chrome has drawn the last scroll, so another scroll would not help.
        scroll = if matches!(obstacle, Obstacle::PointerMissed) { None } else { alignments.next().flatten() };
        wait_for_obstacle_to_go(tab, obstacle).await?;
    }
}

/// Pauses before the next attempt, or fails with an error that names the obstacle if there is no time for one.
async fn wait_for_obstacle_to_go(tab: &DrivenTab, obstacle: Obstacle) -> Result<()> {
    let wait = match obstacle {
        Obstacle::Hidden(_) => Wait::ElementToBeVisible,
        Obstacle::Disabled => Wait::ElementToBeEnabled,
        Obstacle::Moving => Wait::ElementToStopMoving,
        Obstacle::PointerMissed => Wait::PointerToArrive,
        Obstacle::Covered { document, cover, .. } => {
            if !tab.progress.is_past(Deadline::Element) {
                return tab.progress.pause_for_frame(Wait::ElementToBeUncovered).await;
            }
            let cover = capture_to_candidate(&tab.state, document.into(), *cover).await?;
            let message = format!("The element is covered by {cover}. Close or use that first.");
            return Err(Error::new(ErrorCode::TargetCovered, message).with_evidence(json!({ "cover": cover })));
        }
    };
    tab.progress.check_deadline(wait, Deadline::Element)?;
    tab.progress.pause_for_frame(wait).await
}

async fn attempt(
    tab: &DrivenTab,
    documents: &Documents,
    mut element: Handle,
    query: Inspect,
    required: RequiredStates,
) -> Result<Attempt> {
    if let Some(kinds) = required.control {
        element.node = tab.sensors.query_element(&element, FindControl { kinds }).await?;
    }
    let second_query = Inspect { offset: query.offset, scroll: None, after_next_frame: true };
    let first = match inspect(&tab.sensors, documents, &element, query, required).await? {
        Ok(first) => first,
        Err(obstacle) => return Ok(Err(obstacle)),
    };
    let images_before = tab.state.activity(|activity| activity.image_request_count);
    let mut spot = None;
    if required.hovered {
        // Chrome replies to the move only after the page's next frame. The step's copy is taken in that time.
        let take_spot = tab.sensors.query_element(&element, TakeSpot {});
        let (moved, taken) = join(move_pointer(&tab.cdp, first.point), take_spot).await;
        spot = Some(moved.and(taken)?);
    } else if !first.inspection.as_ref().is_some_and(|inspection| inspection.animated) {
        return Ok(Ok(first));
    }

    let inspect_again = || inspect(&tab.sensors, documents, &element, second_query.clone(), required);
    let mut second = inspect_again().await?;
    // An icon that swaps its image under the pointer has no size until the new image has loaded.
    if tab.state.activity(|activity| activity.image_request_count > images_before) {
        let deadline = now() + HOVER_IMAGE_TIMEOUT_MS;
        while tab.state.activity(|activity| activity.has_pending_image_since(images_before)) && now() < deadline {
            tab.progress.pause(Wait::HoverImage).await?;
        }
        second = inspect_again().await?;
    }
    Ok(second.and_then(|second| {
        let is_still = (0..2).all(|axis| (second.point[axis] - first.point[axis]).abs() < MAX_DRIFT_PX);
        if !is_still {
            Err(Obstacle::Moving)
        } else if required.hovered && second.inspection.as_ref().is_some_and(|it| it.pointer.has_missed()) {
            Err(Obstacle::PointerMissed)
        } else {
            Ok(ReadyElement { spot, ..second })
        }
    }))
}

/// Inspects the element, and then follows its point out through each enclosing frame, any of which can be covered too.
async fn inspect(
    sensors: &SensorClient,
    documents: &Documents,
    element: &Handle,
    query: Inspect,
    required: RequiredStates,
) -> Result<Attempt> {
    let mut inspection = sensors.query_element(element, query).await?;
    // A slider is covered by its own thumb, which does not matter when its value is set without the pointer.
    let may_be_covered = !required.uncovered || (inspection.kind == "range" && !required.hovered);
    let mut hit_test = HitTest { cover: inspection.hit_test.cover.take(), ..inspection.hit_test };
    let mut document = find_document(documents, &element.document).ok_or_else(stale_ref)?;
    loop {
        let Some(point) = hit_test.point else {
            let near = in_tab(sensors, documents, &element.document, inspection.hover_point, inspection.hit_test.width);
            return Ok(Err(Obstacle::Hidden(near.await?)));
        };
        if required.enabled && inspection.disabled {
            return Ok(Err(Obstacle::Disabled));
        }
        if let Some(cover) = hit_test.cover.filter(|_| !may_be_covered) {
            let near = in_tab(sensors, documents, &element.document, inspection.hover_point, inspection.hit_test.width);
            let (document, cover) = (document.id.clone(), Box::new(cover));
            return Ok(Err(Obstacle::Covered { document, cover, hover_point: near.await? }));
        }
        let Some(parent) = document.parent.as_ref().and_then(|parent| find_document(documents, parent)) else {
            return Ok(Ok(ReadyElement { handle: element.clone(), point, inspection: Some(inspection), spot: None }));
        };
        let index = sensors.query_document(&document.id, GetFrameIndex {}).await?;
        let query = MapPointFromFrame { index, url: document.url.clone(), point, width: hit_test.width };
        hit_test = sensors.query_document(&parent.id, query).await?;
        document = parent;
    }
}

/// Moves the pointer onto the element, or if that is hidden, onto its nearest visible ancestor.
pub async fn hover_near(tab: &DrivenTab, documents: &Documents, element: &Handle) -> Result<()> {
    let point = tab.sensors.query_element(element, FindHoverPoint {}).await?.point;
    let width = tab.sensors.query_element(element, GetGeometry {}).await?.viewport[0];
    match in_tab(&tab.sensors, documents, &element.document, point, width).await? {
        Some(point) => move_pointer(&tab.cdp, point).await,
        None => Ok(()),
    }
}

/// Converts a point in a document's viewport, which is `width` wide, to the tab's.
pub async fn in_tab(
    sensors: &SensorClient,
    documents: &Documents,
    document: &str,
    mut point: Option<[f64; 2]>,
    mut width: f64,
) -> Result<Option<[f64; 2]>> {
    let mut document = find_document(documents, document).ok_or_else(stale_ref)?;
    while let Some((inner, parent)) = point.zip(document.parent.as_ref().and_then(|id| find_document(documents, id))) {
        let index = sensors.query_document(&document.id, GetFrameIndex {}).await?;
        let query = MapPointFromFrame { index, url: document.url.clone(), point: inner, width };
        let outer = sensors.query_document(&parent.id, query).await?;
        (point, width, document) = (outer.point, outer.width, parent);
    }
    Ok(point)
}

async fn move_pointer(cdp: &TabCdp, point: [f64; 2]) -> Result<()> {
    cdp.call(DispatchMouseEvent::at(MouseEventType::Moved, point)).await.map(drop)
}
