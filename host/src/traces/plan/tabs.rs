//! What a plan knows of one tab: whether its steps have opened it, and where it has been.

use tabtrace_schema::payload::NavTrigger;

#[derive(Default)]
pub(super) struct Tab {
    pub is_open: bool,
    /// Its address in the recording.
    pub url: Option<String>,
    /// The entries since it was opened, and how many of them lie ahead.
    history: Vec<String>,
    ahead: usize,
}

impl Tab {
    /// -1 or 1, if the address is the entry before or after the current one.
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

/// Whether a fresh tab can be sent there. The browser's own pages are only ever passed through.
pub(super) fn is_web(url: &str) -> bool {
    ["http://", "https://", "file://"].iter().any(|scheme| url.starts_with(scheme)) || url == tabtrace_schema::REDACTED
}
