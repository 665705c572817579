//! The parts of the browser's own interface through which the worker reaches the user.

use super::{Pending, WindowId};

pub trait Desktop {
    fn set_badge(&self, badge: Badge);
    /// Shows a system notification, which stays until it is cleared or dismissed.
    fn show_notification(&self, id: &str, message: &str) -> Pending<()>;
    fn clear_notification(&self, id: &str);
    /// Opens the toolbar popup. Fails unless a window of the browser has the focus.
    fn open_popup(&self) -> Pending<()>;
    /// Opens the popup's page in a window of its own.
    fn open_popup_window(&self, width: u32, height: u32) -> Pending<()>;
    /// Chrome allows this only inside the listener for a user's click, before anything is awaited.
    fn open_side_panel(&self, window: WindowId);
}

/// The label on the extension's toolbar button.
#[derive(Clone, Debug, PartialEq)]
pub struct Badge {
    pub text: String,
    pub color: &'static str,
    pub tooltip: String,
}
