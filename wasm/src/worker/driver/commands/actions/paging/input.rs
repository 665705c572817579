//! Presses a pager's control, or turns the wheel over a list.

use std::cell::Cell;

use tabtrace_schema::{Error, ErrorCode, Result};

use crate::{
    cdp::protocol::input::{DispatchMouseEvent, MouseEventType},
    driver::{
        Access,
        queries::{FindWheelPoint, GetGeometry, GetScrollOffset, SetScrollOffset, WatchFrame},
    },
    platform::now,
    snapshot::Handle,
    table::Move,
    worker::driver::{
        commands::{
            actionability::{RequiredStates, by_selector, in_tab, wait_until_ready},
            actions::{
                click::{LEFT_CLICK, send_click},
                navigation::navigate,
            },
            context::CommandContext,
            documents::{enclosing_frames, require_access, wait_for_documents},
        },
        new_tab_guard,
        page_access::access_to,
    },
};

/// A wheel event takes a few frames to move a scroller, and longer where scrolling is smooth.
const WHEEL_TIMEOUT_MS: i64 = 500;
const MAX_SCROLL_ERROR_PX: f64 = 2.0;

pub struct PagingInput<'a> {
    command: &'a CommandContext<'a>,
    is_read_only: bool,
    /// The wheel has once failed to bring the list where it was to be.
    has_wheel_failed: Cell<bool>,
}

impl<'a> PagingInput<'a> {
    pub fn new(command: &'a CommandContext<'a>, is_read_only: bool) -> Self {
        Self { command, is_read_only, has_wheel_failed: Cell::new(false) }
    }

    pub async fn make(&self, document: &str, step: Move) -> Result<()> {
        let handle = |node| Handle { document: document.into(), node };
        match step {
            Move::Wait => Ok(()),
            Move::Press(control) => self.press(&handle(control)).await,
            Move::Scroll { scroller, is_sideways, from, to } => {
                self.scroll(&handle(scroller), is_sideways, from, to).await
            }
        }
    }

    /// The control needs no approval, since `crate::table` offers none that looks risky. Its address needs a grant as any.
    async fn press(&self, control: &Handle) -> Result<()> {
        let tab = self.command.tab;
        let reference = tab.state.with_writer(|writer, _| writer.candidate(control, "", "", None).reference).await?;
        loop {
            let ready = wait_until_ready(tab, &by_selector(&reference), RequiredStates::CLICKABLE).await?;
            let href = ready.inspection.map(|inspection| inspection.href).filter(|href| href.starts_with("http"));
            if self.is_read_only {
                return self.open_instead(control, href).await;
            }
            let access =
                tab.state.read(|recording| href.map_or(Access::Open, |it| access_to(recording, tab.id, &it))).await?;
            if access != Access::Open {
                require_access(tab, access).await?;
                continue;
            }
            // The guard against tabs that a click opens lasts only a few seconds.
            if tab.state.read(|recording| new_tab_guard::is_needed(recording, tab.owner())).await? {
                new_tab_guard::renew(&tab.state.task).await?;
            }
            return send_click(&tab.cdp, ready.point, LEFT_CLICK).await;
        }
    }

    async fn open_instead(&self, control: &Handle, href: Option<String>) -> Result<()> {
        let documents = wait_for_documents(self.command.tab).await?;
        match href.filter(|href| !href.ends_with('#') && enclosing_frames(&documents, &control.document).is_empty()) {
            Some(href) => navigate(self.command, &href).await,
            None => Err(Error::new(ErrorCode::NotPermitted, "Its pager needs a click, which read-only mode forbids.")),
        }
    }

    /// Where the wheel cannot reach the scroller or moves it by another distance, the offset is set by script.
    async fn scroll(&self, scroller: &Handle, is_sideways: bool, from: f64, to: f64) -> Result<()> {
        let tab = self.command.tab;
        if !self.has_wheel_failed.get() && self.turn_wheel(scroller, is_sideways, to - from).await? {
            let started_at = now();
            while now() - started_at < WHEEL_TIMEOUT_MS {
                let offset = tab.sensors.query_element(scroller, GetScrollOffset {}).await?;
                let (offset, limit) = if is_sideways { (offset.x, offset.max_x) } else { (offset.y, offset.max_y) };
                if (offset as f64 - to.min(limit as f64)).abs() <= MAX_SCROLL_ERROR_PX {
                    return Ok(());
                }
                tab.sensors.query_document(&scroller.document, WatchFrame {}).await?;
            }
            self.has_wheel_failed.set(true);
        }
        tab.progress.check()?;
        let to = Some(to.round() as i64);
        let offset = if is_sideways { SetScrollOffset { x: to, y: None } } else { SetScrollOffset { x: None, y: to } };
        tab.sensors.query_element(scroller, offset).await.map(drop)
    }

    /// Returns false if no point of the scroller takes the wheel.
    async fn turn_wheel(&self, scroller: &Handle, is_sideways: bool, by: f64) -> Result<bool> {
        let tab = self.command.tab;
        let point = tab.sensors.query_element(scroller, FindWheelPoint { is_sideways }).await?.point;
        let width = tab.sensors.query_element(scroller, GetGeometry {}).await?.viewport[0];
        let documents = wait_for_documents(tab).await?;
        let Some(point) = in_tab(&tab.sensors, &documents, &scroller.document, point, width).await? else {
            return Ok(false);
        };
        let [delta_x, delta_y] = if is_sideways { [by, 0.0] } else { [0.0, by] }.map(Some);
        let wheel = DispatchMouseEvent { delta_x, delta_y, ..DispatchMouseEvent::at(MouseEventType::Wheel, point) };
        tab.cdp.send_input([wheel]).await.map(|()| true)
    }
}
