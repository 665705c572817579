//! Showing all of an app whose content scrolls in a box, for a screenshot. Such an app is as high as the viewport, so
//! the viewport is made higher for a moment. The page's DOM is left alone.

use tabtrace_schema::Result;

use crate::{
    cdp::protocol::{emulation::SetDeviceMetricsOverride, page::GetLayoutMetrics},
    driver::queries::{
        FindScroller, GetGeometry, GetScrollOffset, Inspect, ScrollAlignment, SetScrollOffset, WatchFrame,
    },
    pixels::Area,
    platform::now,
    snapshot::Handle,
    worker::{
        debugger::set_viewport,
        driver::commands::{context::DrivenTab, documents::wait_for_documents, locate::locate, settling::settle},
    },
};

const MAX_HEIGHT_PX: f64 = 16_000.0;
const MAX_PIXELS: f64 = 50e6;
/// Content can grow with the viewport, as a virtual list's estimate of its height does.
const MAX_ENLARGEMENTS: usize = 3;
/// A page that scrolls by no more than this has only a stray margin.
const MAX_STRAY_SCROLL_PX: i64 = 50;
/// A horizontal scrollbar takes this much of a box's height.
const SCROLLBAR_PX: f64 = 20.0;
const MAX_RESIZE_FRAMES: usize = 60;

pub struct ScrollingBox {
    scroller: Handle,
    /// The element that has to fit into the box. Without one, all of its content has to.
    element: Option<Handle>,
}

/// The box in the middle of a page that does not scroll itself.
pub async fn of_page(tab: &DrivenTab) -> Result<Option<ScrollingBox>> {
    let Some(main) = wait_for_documents(tab).await?.open.into_iter().next() else { return Ok(None) };
    if tab.sensors.query_document(&main.id, GetScrollOffset {}).await?.max_y > MAX_STRAY_SCROLL_PX {
        return Ok(None);
    }
    let scroller = tab.sensors.query_document(&main.id, FindScroller {}).await?;
    Ok((!scroller.is_page)
        .then(|| ScrollingBox { scroller: Handle { document: main.id.into(), node: scroller.node }, element: None }))
}

/// The box around an element, if it shows only a part of the element.
pub async fn around(tab: &DrivenTab, selector: &str) -> Result<Option<ScrollingBox>> {
    let (_, element) = locate(tab, selector).await?;
    let scroller = tab.sensors.query_element(&element, FindScroller {}).await?;
    if scroller.is_page || scroller.node == element.node {
        return Ok(None);
    }
    let scroller = Handle { node: scroller.node, ..element.clone() };
    let [inner, outer] = [area_of(tab, &element).await?, area_of(tab, &scroller).await?];
    let is_cut_off = inner.1 < outer.1 || inner.1 + inner.3 > outer.1 + outer.3;
    Ok(is_cut_off.then_some(ScrollingBox { scroller, element: Some(element) }))
}

async fn area_of(tab: &DrivenTab, element: &Handle) -> Result<Area> {
    Ok(tab.sensors.query_element(element, GetGeometry {}).await?.area)
}

impl ScrollingBox {
    /// Runs `act` while the box shows all that it can. Also returns the height of the content that stayed out of view,
    /// as it does in a box of a fixed height.
    pub async fn while_unrolled<T>(&self, tab: &DrivenTab, act: impl AsyncFnOnce() -> Result<T>) -> Result<(T, u32)> {
        let offset = tab.sensors.query_element(&self.scroller, GetScrollOffset {}).await?;
        let usual = tab.state.read(|recording| recording.session.driving.page(tab.id)?.viewport).await?;
        let restore_viewport = || {
            let clients = &tab.state.task.cdp_events.clients;
            set_viewport(tab.id, usual, clients);
            clients.restore_settings(tab.id);
        };
        let height = self.viewport(tab).await?[1];
        let outcome = async {
            let hidden_before = self.hidden_height(tab).await?;
            let hidden = self.enlarge_viewport(tab, hidden_before).await?;
            if hidden >= hidden_before {
                restore_viewport();
                self.wait_for_height(tab, |now| now == height).await?;
            }
            if let Some(element) = &self.element {
                let centring = Inspect { offset: None, scroll: Some(ScrollAlignment::Center), after_next_frame: false };
                tab.sensors.query_element(element, centring).await?;
            }
            Ok((act().await?, hidden.min(hidden_before).max(0) as u32))
        }
        .await;
        restore_viewport();
        self.wait_for_height(tab, |now| now == height).await.ok();
        tab.sensors.query_element(&self.scroller, SetScrollOffset { x: None, y: Some(offset.y) }).await.ok();
        outcome
    }

    async fn hidden_height(&self, tab: &DrivenTab) -> Result<i64> {
        Ok(match &self.element {
            Some(element) => (area_of(tab, element).await?.3 - area_of(tab, &self.scroller).await?.3).ceil() as i64,
            None => tab.sensors.query_element(&self.scroller, GetScrollOffset {}).await?.max_y,
        })
    }

    /// Returns the height that is still hidden.
    async fn enlarge_viewport(&self, tab: &DrivenTab, mut hidden: i64) -> Result<i64> {
        let metrics = tab.cdp.call(GetLayoutMetrics {}).await?;
        let zoom = metrics.css_visual_viewport.zoom.unwrap_or(1.0);
        let margin = if self.element.is_some() { SCROLLBAR_PX } else { 0.0 };
        for _ in 0..MAX_ENLARGEMENTS {
            let [width, height] = self.viewport(tab).await?;
            let wanted = (height + hidden as f64 + margin).min(MAX_HEIGHT_PX).min(MAX_PIXELS / width);
            if hidden <= 0 || wanted <= height {
                break;
            }
            let started_at = now();
            let [width, wanted] = [(width * zoom).round() as u32, (wanted * zoom).ceil() as u32];
            let metrics = SetDeviceMetricsOverride { width, height: wanted, device_scale_factor: 0, mobile: false };
            tab.cdp.call(metrics).await?;
            self.wait_for_height(tab, |now| now != height).await?;
            settle(tab, started_at, None).await?;
            let before = std::mem::replace(&mut hidden, self.hidden_height(tab).await?);
            if hidden >= before {
                break;
            }
        }
        Ok(hidden)
    }

    async fn viewport(&self, tab: &DrivenTab) -> Result<[f64; 2]> {
        let main = wait_for_documents(tab).await?.open.into_iter().next().map(|main| main.id).unwrap_or_default();
        Ok(tab.sensors.query_document(&main, GetGeometry {}).await?.viewport)
    }

    async fn wait_for_height(&self, tab: &DrivenTab, is_reached: impl Fn(f64) -> bool) -> Result<()> {
        for _ in 0..MAX_RESIZE_FRAMES {
            let has_height = is_reached(self.viewport(tab).await?[1]);
            // A page that lays itself out by script does so in the frame after the resize.
            tab.sensors.query_document(&self.scroller.document, WatchFrame {}).await?;
            if has_height {
                break;
            }
        }
        Ok(())
    }
}
