//! Moves a tab from one recorder to another, when a run takes it or gives it back. Its sensors keep running, and its
//! secret fields stay known.

use super::{DocumentId, Recorder, TabId, TabInfo, documents::Document, tabs::Tab};
use crate::sensor::Order;

pub struct MovedTab {
    id: TabId,
    tab: Tab,
    documents: Vec<(DocumentId, Document)>,
}

impl Recorder {
    /// Forgets the tab, and returns what is known of its page.
    pub fn take_tab(&mut self, id: TabId, now: i64) -> Option<MovedTab> {
        self.decide_now(Some(id), now);
        self.keep_sensors(id);
        let mut tab = self.tabs.remove(&id)?;
        // A tab that has only just opened is still on its way to its first page.
        let opening = tab.number.is_none().then(|| (tab.creation.take(), tab.pending_navigation.take()));
        tab.leave_recording();
        (tab.creation, tab.pending_navigation) = opening.unwrap_or_default();
        let documents: Vec<_> = self.documents.extract_if(.., |_, document| document.source.tab == id).collect();
        for (document, _) in &documents {
            self.late.document_left(document, now);
            self.orders.retain(|(receiver, _)| receiver != document);
        }
        self.current.take_if(|current| *current == id);
        self.forget_awaited();
        Some(MovedTab { id, tab, documents })
    }

    /// The tab joins the recording like any other that was open already, or with `is_opened_by_page` like a new one.
    pub fn add_tab(&mut self, MovedTab { id, mut tab, documents }: MovedTab, is_opened_by_page: bool) {
        tab.is_driven = is_opened_by_page;
        tab.creation = tab.creation.filter(|_| is_opened_by_page);
        self.tabs.insert(id, tab);
        for (document_id, mut document) in documents {
            if self.admits_sensor(&document.source) {
                document.tracking = None;
                self.documents.insert(document_id, document);
            } else {
                self.orders.push((document_id, Order::Stop));
            }
        }
        self.configure_where(|document| document.source.tab == id);
    }

    /// For a tab that no other recorder was following.
    pub fn add_tab_if_unknown(&mut self, info: &TabInfo) {
        self.tabs.entry(info.id).or_insert_with(|| Tab::already_open(info));
    }

    pub fn tab_ids(&self) -> Vec<TabId> {
        self.tabs.keys().copied().collect()
    }
}
