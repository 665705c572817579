//! Records a list that the user has marked in the popup.

use tabtrace_schema::{Actor, Payload, evidence::ListIdentity, payload::TableMark};

use super::{Recorder, TabId};

impl Recorder {
    /// Returns false if the tab's page is not being recorded now.
    pub fn mark_list(&mut self, tab: TabId, list: ListIdentity, all_pages: bool, now: i64) -> bool {
        if !self.is_recording_at(now) || self.is_buffering() || self.readable_in(tab).is_empty() {
            return false;
        }
        self.join(tab, now);
        let mark = TableMark { list, all_pages, url: self.tab(tab).url.clone() };
        let number = self.number_of(tab);
        self.timeline.add_event(now, Actor::Human, number, Payload::Table(mark));
        true
    }
}
