//! The planner's state for one tab: whether a step has opened it, and its history.

use tabtrace_schema::payload::NavTrigger;

#[derive(Default)]
pub(super) struct Tab {
    pub is_open: bool,
    /// The tab's current URL in the recording.
    pub url: Option<String>,
    /// The history entries since the tab was opened. `ahead` counts those after the current entry.
    history: Vec<String>,
    ahead: usize,
}

impl Tab {
    /// Returns -1 if the URL is the previous history entry, and 1 if it is the next.
    pub fn way_to(&self, url: &str) -> Option<i8> {
        let here = self.history.len().checked_sub(self.ahead + 1)?;
        let holds = |by: &i8| {
            here.checked_add_signed((*by).into()).and_then(|at| self.history.get(at)).is_some_and(|entry| entry == url)
        };
        [-1, 1].into_iter().find(holds)
    }

    pub fn arrive(&mut self, url: &str, trigger: NavTrigger) {
        self.url = Some(url.into());
        match (trigger, self.way_to(url)) {
            _ if !self.is_open => {}
            (NavTrigger::Reload, _) => {}
            (NavTrigger::BackForward, Some(by)) => self.ahead = self.ahead.saturating_add_signed((-by).into()),
            _ => {
                let replaced = usize::from(trigger == NavTrigger::Redirect);
                self.history.truncate(self.history.len().saturating_sub(std::mem::take(&mut self.ahead) + replaced));
                self.history.push(url.into());
            }
        }
    }
}

/// Whether a replay can navigate a new tab to the URL. The browser's internal pages are skipped.
pub(super) fn is_web(url: &str) -> bool {
    ["http://", "https://", "file://"].iter().any(|scheme| url.starts_with(scheme)) || url == tabtrace_schema::REDACTED
}
