//! Offering a page's lists in the popup, and recording the one that the user marks. The page is only read.

use tabtrace_schema::{
    Result,
    drive::{DEFAULT_MAX_ROWS, TableContent},
    evidence::ListIdentity,
    popup::{ListPicker, OfferedList},
};

use super::{
    Driver,
    commands::{DrivenTab, survey_for_lists},
};
use crate::{
    platform::{now, spawn},
    recorder::{LiveDocument, TabId},
    table::{Limits, ListView, Walk},
    worker::{WorkerState, errors::invalid, recording::Recording},
};

const MAX_OFFERED_LISTS: usize = 6;

#[derive(Default)]
pub struct ListMarking {
    pub picker: ListPicker,
    /// The tab of the lists that are offered, and each one's identity.
    offered: Option<(TabId, Vec<ListIdentity>)>,
}

impl ListMarking {
    pub fn mark(&mut self, recording: &mut Recording, index: usize, all_pages: bool) -> Result<()> {
        let offered = std::mem::take(self).offered;
        let chosen = offered.and_then(|(tab, lists)| Some((tab, lists.into_iter().nth(index)?)));
        let is_marked = chosen
            .zip(recording.session.main.recorder.as_mut())
            .is_some_and(|((tab, list), recorder)| recorder.mark_list(tab, list, all_pages, now()));
        if is_marked {
            Ok(())
        } else {
            Err(invalid("The list was not marked, because its page is not being recorded now."))
        }
    }
}

impl Driver {
    pub fn find_lists(&mut self, recording: &Recording, tab: Option<TabId>) {
        let readable = tab.zip(recording.session.main.recorder.as_ref()).map(|(tab, it)| (tab, it.readable_in(tab)));
        let Some((tab, documents)) = readable.filter(|(_, documents)| !documents.is_empty()) else {
            self.lists = ListMarking { picker: ListPicker::Found { lists: Vec::new() }, offered: None };
            return;
        };
        self.lists = ListMarking { picker: ListPicker::Searching, offered: None };
        let tab = self.tab_to_probe(recording, tab);
        spawn(async move {
            let (identities, lists) = offers_in(&tab, &documents).await.unwrap_or_default().into_iter().unzip();
            let show = |WorkerState { driver, .. }: &mut WorkerState| {
                if driver.lists.picker == ListPicker::Searching {
                    driver.lists =
                        ListMarking { picker: ListPicker::Found { lists }, offered: Some((tab.id, identities)) };
                }
            };
            tab.state.change(show).await.ok();
        });
    }
}

/// A document that does not answer is left out.
async fn offers_in(tab: &DrivenTab, documents: &[LiveDocument]) -> Result<Vec<(ListIdentity, OfferedList)>> {
    let parent_of = |inner: &&LiveDocument| documents.iter().find(|outer| Some(&outer.id) == inner.parent.as_ref());
    let mut views = Vec::new();
    for document in documents {
        let Ok(survey) = survey_for_lists(tab, document).await else { continue };
        for mut view in ListView::read_several(&survey, &document.url, MAX_OFFERED_LISTS) {
            view.identity.frames = std::iter::successors(Some(document), parent_of).count() - 1;
            views.push(view);
        }
    }
    views.sort_by(|one, other| other.score.total_cmp(&one.score));
    let offers = tab.state.read_recorder(|recorder| {
        let offer = |view: ListView| {
            let (identity, rows, has_more) = (view.identity.clone(), view.row_count(), view.has_more());
            let walk = Walk::of_one_view(view, Limits { pages: 1, rows: DEFAULT_MAX_ROWS });
            let TableContent { name, columns, .. } = walk.into_content(0, recorder.redactor(), now());
            (identity, OfferedList { name, columns, rows, has_more })
        };
        views.into_iter().take(MAX_OFFERED_LISTS).map(offer).collect()
    });
    offers.await
}
