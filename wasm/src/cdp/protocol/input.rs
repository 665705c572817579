use serde::Serialize;
use tabtrace_schema::payload::Button;

use super::Ignored;

request!("Input.dispatchMouseEvent" => DispatchMouseEvent {
    r#type: MouseEventType,
    x: f64,
    y: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    button: Option<Button>,
    /// The buttons that are held, as a bit field. The left one is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    buttons: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    click_count: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    modifiers: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delta_x: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delta_y: Option<f64>,
} -> Ignored);
request!("Input.dispatchKeyEvent" => DispatchKeyEvent {
    r#type: KeyEventType,
    key: String,
    code: String,
    windows_virtual_key_code: u32,
    modifiers: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// The editing commands that the key runs, such as `selectAll`.
    #[serde(skip_serializing_if = "Option::is_none")]
    commands: Option<Vec<&'static str>>,
} -> Ignored);
request!("Input.insertText" => InsertText { text: String } -> Ignored);
request!("Input.cancelDragging" => CancelDragging {} -> Ignored);

#[derive(Clone, Copy, Serialize)]
pub enum MouseEventType {
    #[serde(rename = "mousePressed")]
    Pressed,
    #[serde(rename = "mouseReleased")]
    Released,
    #[serde(rename = "mouseMoved")]
    Moved,
    #[serde(rename = "mouseWheel")]
    Wheel,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum KeyEventType {
    KeyDown,
    /// A key goes down and types nothing.
    RawKeyDown,
    KeyUp,
}

impl DispatchMouseEvent {
    /// An event with no button and no modifier, at a point of the tab's viewport in CSS pixels.
    pub fn at(r#type: MouseEventType, [x, y]: [f64; 2]) -> Self {
        let (button, buttons, click_count, modifiers, delta_x, delta_y) = Default::default();
        Self { r#type, x, y, button, buttons, click_count, modifiers, delta_x, delta_y }
    }
}
