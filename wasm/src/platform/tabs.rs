//! Tabs, windows, and the rules that block tabs' requests.

use serde::Deserialize;
use serde_json::Value;

use super::Pending;
use crate::recorder::{TabId, TabInfo};

pub type WindowId = i64;
pub type TabGroupId = i64;

pub trait Tabs {
    fn all_tabs(&self) -> Pending<Vec<TabInfo>>;
    /// Returns the active tab of `window`, or without one, of the window that had the focus last.
    fn active_tab(&self, window: Option<WindowId>) -> Pending<Option<TabInfo>>;
    fn tab_details(&self, tab: TabId) -> Pending<TabDetails>;
    fn create_tab(&self, url: &str, placement: TabPlacement) -> Pending<TabInfo>;
    fn navigate_tab(&self, tab: TabId, url: &str) -> Pending<()>;
    fn activate_tab(&self, tab: TabId) -> Pending<TabDetails>;
    fn close_tab(&self, tab: TabId) -> Pending<()>;
    /// Adds the tab to `group`, or to a new group.
    fn group_tab(&self, tab: TabId, group: Option<TabGroupId>) -> Pending<TabGroupId>;
    fn label_tab_group(&self, group: TabGroupId, title: &str, color: &str) -> Pending<()>;
    fn window(&self, window: WindowId) -> Pending<Window>;
    /// Returns the normal window that the user used last. Fails if there is none, which is possible on macOS.
    fn last_focused_window(&self) -> Pending<Window>;
    fn focus_window(&self, window: WindowId) -> Pending<()>;
    /// Atomically removes and adds `declarativeNetRequest` session rules.
    fn replace_request_rules(&self, removed_ids: &[usize], added: &[Value]) -> Pending<()>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum TabPlacement {
    Foreground,
    Background,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TabDetails {
    pub window_id: WindowId,
    pub status: LoadStatus,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum LoadStatus {
    Loading,
    #[default]
    #[serde(other)]
    NotLoading,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Window {
    pub id: WindowId,
    pub focused: bool,
    pub left: i64,
    pub top: i64,
    pub width: i64,
    pub height: i64,
    pub state: String,
}
