//! The `scroll` command, which turns the wheel or scrolls an element into view.

use tabtrace_schema::{
    Result,
    drive::{self, Scrolled},
    payload::{self, Point},
};

use crate::{
    cdp::protocol::input::{DispatchMouseEvent, MouseEventType},
    driver::queries::{FindScroller, GetScrollOffset},
    platform::now,
    recorder::StepAction,
    snapshot::Handle,
    worker::{
        driver::commands::{
            actionability::{RequiredStates, by_selector, wait_until_ready},
            context::{CommandContext, DrivenTab, Wait},
            documents::wait_for_main_document,
            settling::settle,
        },
        errors::invalid,
    },
};

/// A wheel event takes a few frames to start a scroll.
const SCROLL_START_TIMEOUT_MS: i64 = 400;

pub async fn scroll(CommandContext { tab, step, .. }: &CommandContext<'_>, input: &drive::Scroll) -> Result<Scrolled> {
    if input.selector.is_none() && input.x.is_none() && input.y.is_none() {
        return Err(invalid("Give x or y in pixels, or an element to scroll into view."));
    }
    let [delta_x, delta_y] = [input.x, input.y].map(Option::unwrap_or_default);
    let uses_wheel = delta_x != 0.0 || delta_y != 0.0;
    let (scroller, point) = find_scroller(tab, input.selector.as_deref(), uses_wheel).await?;
    let scrolled_to = |to| StepAction::Scroll(payload::Scroll { to });
    step.set_target(&scroller, |_, _| scrolled_to(Point::default())).await?;

    let offset = || tab.sensors.query_element(&scroller, GetScrollOffset {});
    let before = offset().await?;
    let started_at = now();
    if uses_wheel {
        let wheel = DispatchMouseEvent::at(MouseEventType::Wheel, point);
        tab.cdp.send_input([DispatchMouseEvent { delta_x: Some(delta_x), delta_y: Some(delta_y), ..wheel }]).await?;
    }
    let should_move = has_room(delta_x, before.x, before.max_x) || has_room(delta_y, before.y, before.max_y);
    while should_move
        && now() - started_at < SCROLL_START_TIMEOUT_MS
        && offset().await.is_ok_and(|offset| (offset.x, offset.y) == (before.x, before.y))
    {
        tab.progress.pause(Wait::InputEffect).await?;
    }
    tab.progress.mark_acted();
    settle(tab, started_at, step.target_document()).await?;

    let after = offset().await?;
    step.update_action(|action| *action = scrolled_to(Point { x: after.x as i32, y: after.y as i32 })).await?;
    Ok(after)
}

/// Returns the element that will scroll, and the point at which to turn the wheel.
async fn find_scroller(tab: &DrivenTab, selector: Option<&str>, uses_wheel: bool) -> Result<(Handle, [f64; 2])> {
    let Some(selector) = selector else {
        let main = wait_for_main_document(tab).await?;
        let scroller = tab.sensors.query_document(&main, FindScroller {}).await?;
        return Ok((Handle { document: main.into(), node: scroller.node }, scroller.point.unwrap_or_default()));
    };
    // Waiting for the element scrolls it into view.
    let required = RequiredStates { uncovered: uses_wheel, ..RequiredStates::VISIBLE };
    let element = wait_until_ready(tab, &by_selector(selector), required).await?;
    let scroller = tab.sensors.query_element(&element.handle, FindScroller {}).await?;
    Ok((Handle { node: scroller.node, ..element.handle }, element.point))
}

fn has_room(delta: f64, offset: i64, max_offset: i64) -> bool {
    (delta > 0.0 && offset < max_offset) || (delta < 0.0 && offset > 0)
}
