//! Finds the tab behind a download that a pop-up began before the debugger was attached to it.
//!
//! Chrome aborts a navigation at the moment when its response turns out to be a download. So the pop-ups' aborted
//! navigations come in the order of their downloads, even if all of them ask for the same URL.

use crate::{
    platform::BrowserEvent,
    recorder::{Navigation, TabId},
};

/// A download is named only when the user has chosen where to save it, which may take this long.
pub const NAMING_MS: i64 = 60_000;
/// Without that dialog it is named at once, and an older navigation may have been aborted for another reason.
pub const PROMPT_NAMING_MS: i64 = 3000;
const MAX_POP_UPS: usize = 200;

#[derive(Default)]
pub struct PopUps {
    open: Vec<PopUp>,
    /// Oldest first. Chrome closes a pop-up that has only downloaded a file, so these outlast their tabs.
    aborted: Vec<AbortedNavigation>,
}

struct PopUp {
    tab: TabId,
    opener: TabId,
    /// When it first showed a page.
    loaded: Option<i64>,
}

struct AbortedNavigation {
    tab: TabId,
    /// The pop-up if it shows a page, and otherwise its opener.
    source: TabId,
    url: String,
    ts: i64,
}

impl PopUps {
    pub fn note(&mut self, event: &BrowserEvent) {
        match event {
            &BrowserEvent::PageOpenedTab { tab, opener, .. } => {
                self.open.drain(..self.open.len().saturating_sub(MAX_POP_UPS));
                self.open.push(PopUp { tab, opener, loaded: None });
            }
            BrowserEvent::TabClosed { tab, .. } => self.open.retain(|pop_up| pop_up.tab != *tab),
            BrowserEvent::NavigationCommitted(navigation) if navigation.url != "about:blank" => {
                if let Some(pop_up) = self.navigated_by(navigation) {
                    pop_up.loaded.get_or_insert(navigation.ts());
                }
            }
            BrowserEvent::NavigationFailed(navigation) if navigation.is_aborted() => {
                let Some(&mut PopUp { tab, opener, loaded }) = self.navigated_by(navigation) else { return };
                let (source, ts) = (if loaded.is_some() { tab } else { opener }, navigation.ts());
                self.aborted.retain(|earlier| ts - earlier.ts < NAMING_MS);
                self.aborted.drain(..self.aborted.len().saturating_sub(MAX_POP_UPS));
                self.aborted.push(AbortedNavigation { tab, source, url: navigation.url.clone(), ts });
            }
            _ => {}
        }
    }

    fn navigated_by(&mut self, navigation: &Navigation) -> Option<&mut PopUp> {
        self.open.iter_mut().find(|pop_up| pop_up.tab == navigation.tab_id && navigation.frame_id == 0)
    }

    /// Returns the pop-up that was the first to get a download from one of these URLs, and the tab that stands for it.
    pub fn take_download(&mut self, urls: [&String; 2], since: i64) -> Option<(TabId, TabId)> {
        let at = self.aborted.iter().position(|aborted| urls.contains(&&aborted.url) && aborted.ts > since)?;
        let aborted = self.aborted.remove(at);
        Some((aborted.tab, aborted.source))
    }

    /// Call this while nothing is recorded, since nobody then claims the downloads.
    pub fn forget_downloads(&mut self) {
        self.aborted.clear();
    }

    /// The pop-ups whose first page is new. Its script may have saved a file before the debugger was attached.
    pub fn just_loaded(&self, ts: i64) -> impl Iterator<Item = TabId> {
        let is_new = move |pop_up: &&PopUp| pop_up.loaded.is_some_and(|loaded| ts - loaded < PROMPT_NAMING_MS);
        self.open.iter().filter(is_new).map(|pop_up| pop_up.tab)
    }
}
