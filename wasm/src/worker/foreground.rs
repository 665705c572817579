//! Which tabs the user can see. Chrome draws only those, unless it is made to draw another.

use tabtrace_schema::Result;

use crate::{platform::platform, recorder::TabId};

#[derive(Default)]
pub struct Foreground {
    /// The tab that is in front in each window.
    active_tabs: Vec<TabId>,
    /// The one among them whose window has the focus. Any other window may be minimised or covered.
    focused_tab: Option<TabId>,
}

impl Foreground {
    pub async fn read() -> Result<Self> {
        let (tabs, window) = (platform().all_tabs(), platform().last_focused_window());
        let mut tabs = tabs.await?;
        tabs.retain(|tab| tab.active);
        let window = window.await.ok().filter(|window| window.focused).map(|window| window.id);
        let focused_tab = tabs.iter().find(|tab| Some(tab.window_id) == window).map(|tab| tab.id);
        Ok(Self { active_tabs: tabs.iter().map(|tab| tab.id).collect(), focused_tab })
    }

    pub fn is_active(&self, tab: TabId) -> bool {
        self.active_tabs.contains(&tab)
    }

    pub fn is_in_focused_window(&self, tab: TabId) -> bool {
        self.focused_tab == Some(tab)
    }
}
