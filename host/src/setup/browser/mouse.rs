//! Sends trusted mouse input through CDP, for the demo and the tests.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Modifiers, Page, query};
use crate::base::error::{Context, ErrorCode, Result};

/// CSS pixels from the top left of the viewport.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Button {
    Left,
    Right,
    Middle,
}

#[derive(Clone, Copy, Debug)]
pub struct Click {
    pub button: Button,
    pub count: u8,
    pub modifiers: Modifiers,
}

impl Click {
    pub const PLAIN: Self = Self { button: Button::Left, count: 1, modifiers: Modifiers::NONE };
}

/// Returns an element's centre once the element is in view and has not moved for two frames. Waiting for a frame has a
/// timeout, because a hidden tab paints no frames.
const LOCATE: &str = "async (element) => {
    const centre = () => {
        const box = [...element.getClientRects()].find((box) => box.width > 0 && box.height > 0);
        return box && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
    };
    const isAt = ({ x, y }) => element.getRootNode().elementsFromPoint(x, y).some((hit) => element.contains(hit));
    const frame = () => new Promise((done) => { requestAnimationFrame(done); setTimeout(done, 500); });
    if (!element || !centre()) return null;
    if (!isAt(centre())) element.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
    const before = centre();
    await frame();
    await frame();
    const after = centre();
    return after && after.x === before.x && after.y === before.y && isAt(after) ? after : null;
}";

impl Page {
    /// Waits until the mouse can reach the element that a JavaScript expression returns, and scrolls to it if
    /// necessary.
    pub async fn locate(&self, element: &str) -> Result<Point> {
        let point = self.poll(&format!("({LOCATE})({element})"), &format!("{element} to be in view")).await?;
        serde_json::from_value(point).context(ErrorCode::BrowserFailed, format!("{element} has no position"))
    }

    pub async fn click(&self, selector: &str) -> Result<()> {
        self.click_at(self.locate(&query(selector)).await?, Click::PLAIN).await
    }

    pub async fn click_at(&self, point: Point, click: Click) -> Result<()> {
        self.hover_at(point).await?;
        for count in 1..=click.count {
            for kind in ["mousePressed", "mouseReleased"] {
                let event = json!({
                    "type": kind, "x": point.x, "y": point.y,
                    "button": click.button, "clickCount": count, "modifiers": click.modifiers,
                });
                self.input("Input.dispatchMouseEvent", event).await?;
            }
        }
        Ok(())
    }

    pub async fn hover_at(&self, point: Point) -> Result<()> {
        self.input("Input.dispatchMouseEvent", json!({ "type": "mouseMoved", "x": point.x, "y": point.y })).await
    }
}
