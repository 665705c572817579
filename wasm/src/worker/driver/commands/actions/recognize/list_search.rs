//! Looks for a target by its row. It hovers a row that lacks the element, and goes through a list that lacks the row.

use tabtrace_schema::{Error, ErrorCode, Result, drive::Recognize};

use super::{
    candidates::FRAME_TIMEOUT_MS,
    failure,
    page_search::{self, PageSearch},
};
use crate::{
    driver::queries::PageList,
    matching::{RowMatch, find_by_row, has_exact_row},
    snapshot::Handle,
    worker::driver::{
        commands::{
            actionability::hover_near,
            context::{DrivenTab, Wait},
            documents::enclosing_frames,
            survey::survey_document,
        },
        page_access::Documents,
    },
};

/// Outside a list of the recorded markup, only an element with one of these roles is sure to be a choice.
const CHOICE_ROLES: &[&str] = &["option", "radio", "checkbox", "menuitemradio", "menuitemcheckbox", "treeitem"];
const MAX_NAMES: usize = 1000;

pub enum ListOutcome {
    Found(Handle),
    /// The target can only be one of these. The error says what is wrong if it is none of them.
    Among(Vec<Handle>, Error),
    /// The list does not decide. There is an error if it is there and lacks the row.
    Anywhere(Option<Error>),
    /// The list has been paged or scrolled, and has to be looked at again.
    Moved,
}

#[derive(Default)]
pub struct ListSearch {
    /// The names of the rows that have been seen, in the order of the list.
    names: Vec<String>,
    has_gone_to_start: bool,
    /// What the search of the other pages came to.
    page_search: Option<PageSearch>,
}

impl ListSearch {
    pub async fn look(&mut self, tab: &DrivenTab, documents: &Documents, input: &Recognize) -> Result<ListOutcome> {
        let target = &input.target;
        let Some((document, found, is_exact)) = best_match(tab, documents, input).await? else {
            let is_waiting = target.row.is_some() && !input.is_thorough;
            let no_list = || ListOutcome::Among(Vec::new(), failure::no_such_row(target, &[]));
            return Ok(if is_waiting { no_list() } else { ListOutcome::Anywhere(None) });
        };
        // The options of a pop-up list have no pager, and the pointer's wheel could close it.
        let turns_pages = input.turns_pages && target.role != "option";
        if turns_pages && !is_exact && self.page_search.is_none() {
            return self.search_other_pages(tab, input).await.map(|()| ListOutcome::Moved);
        }
        let handle = |node| Handle { document: document.into(), node };
        let row_name = failure::row_name(target);
        Ok(match found {
            RowMatch::Found(node) => ListOutcome::Found(handle(node)),
            RowMatch::RowWithoutTarget { row, only } => {
                hover_near(tab, documents, &handle(row)).await?;
                let message = format!("{} is missing in the {row_name}.", failure::subject(target));
                let only = only.filter(|_| input.is_thorough).map(handle);
                ListOutcome::Among(only.into_iter().collect(), Error::new(ErrorCode::TargetNotFound, message))
            }
            // The rest of a recorded target tells rows of one name apart. A parameter has only the name.
            RowMatch::SeveralRows(nodes) => {
                let error = failure::several_rows(target, nodes.len());
                let rivals = nodes
                    .into_iter()
                    .filter(|_| !input.intent.is_some_and(|it| it.supplies_item))
                    .map(handle)
                    .collect();
                ListOutcome::Among(rivals, error)
            }
            RowMatch::OtherAmount(amount) => {
                let message = format!("The {row_name} no longer shows the amount {amount}.");
                ListOutcome::Among(Vec::new(), Error::new(ErrorCode::TargetAmbiguous, message))
            }
            RowMatch::NoSuchRow { names, last_row } => {
                let names = tab
                    .state
                    .read_recorder(|recorder| names.iter().map(|name| recorder.redactor().text(name)).collect());
                self.note_names(names.await?);
                if input.is_thorough && !turns_pages {
                    let from_start = !std::mem::replace(&mut self.has_gone_to_start, true);
                    tab.sensors.query_element(&handle(last_row), PageList { from_start }).await?;
                }
                let error = failure::no_such_row(target, &self.names);
                let error =
                    self.page_search.iter().filter(|it| it.matches == 0).fold(error, |error, it| it.explain(error));
                let is_own_name = target.item.as_ref() == Some(&target.name);
                match input.is_thorough && is_own_name && CHOICE_ROLES.contains(&target.role.as_str()) {
                    true => ListOutcome::Anywhere(Some(error)),
                    false => ListOutcome::Among(Vec::new(), error),
                }
            }
            RowMatch::NoSuchList => ListOutcome::Anywhere(None),
        })
    }

    async fn search_other_pages(&mut self, tab: &DrivenTab, input: &Recognize) -> Result<()> {
        let search = page_search::search_other_pages(tab, input).await?;
        self.note_names(search.names.clone());
        if search.matches > 1 {
            return Err(failure::several_rows(&input.target, search.matches));
        }
        // On its only page, the list may still be about to show the row.
        if search.matches == 0 && search.pages > 1 {
            return Err(search.explain(failure::no_such_row(&input.target, &self.names)));
        }
        self.page_search = Some(search);
        Ok(())
    }

    fn note_names(&mut self, names: Vec<String>) {
        for name in names {
            if self.names.len() < MAX_NAMES && !self.names.contains(&name) {
                self.names.push(name);
            }
        }
    }
}

/// Searches the documents that are nested as deeply as the target's was. Returns `None` if none has the list. The flag is
/// only for a search that turns pages, and says whether a row has exactly the wanted name.
async fn best_match<'a>(
    tab: &DrivenTab,
    documents: &'a Documents,
    input: &Recognize,
) -> Result<Option<(&'a str, RowMatch, bool)>> {
    let Some(lookup) = &input.target.row else { return Ok(None) };
    let mut best = None;
    for document in &documents.open {
        let frames = enclosing_frames(documents, &document.id);
        let is_like_recorded = frames.len() == input.target.frames.len()
            && frames
                .iter()
                .zip(&input.target.frames)
                .all(|(is, was)| super::origin_of(&is.url) == super::origin_of(&was.url));
        let survey = survey_document(tab, &document.id);
        let survey = match () {
            () if !is_like_recorded => None,
            () if frames.is_empty() => Some(survey.await?),
            () => tab.progress.wait_at_most(Wait::SensorAnswer, FRAME_TIMEOUT_MS, survey).await.and_then(Result::ok),
        };
        let Some(mut survey) = survey else { continue };
        tab.state.read_recorder(|recorder| recorder.conceal(&document.id, &mut survey)).await?;
        match find_by_row(input, lookup, &survey) {
            RowMatch::NoSuchList => {}
            lacking @ RowMatch::NoSuchRow { .. } => best = best.or(Some((document.id.as_str(), lacking, false))),
            found => {
                return Ok(Some((&document.id, found, input.turns_pages && has_exact_row(input, lookup, &survey))));
            }
        }
    }
    Ok(best)
}
