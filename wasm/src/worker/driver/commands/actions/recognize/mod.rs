//! Finding a recorded target again, for a replay or a skill. `crate::matching` decides which element it is. This file
//! repeats the search until the page has it, and meanwhile hovers what may reveal it.
//!
//! `list_search.rs` looks for a target by its row, and `page_search.rs` for that row on the list's other pages.
//! `candidates.rs` gathers the elements for any other target. `winner.rs` describes what was found, and `failure.rs`
//! words why nothing was.

mod candidates;
mod failure;
mod list_search;
mod page_search;
mod winner;

use tabtrace_schema::{
    Error, ErrorCode, Result, Target,
    drive::{Recognize, Recognized},
};

pub use self::page_search::find_row;
use self::{
    candidates::{CandidateSet, Search, gather},
    list_search::{ListOutcome, ListSearch},
    winner::{describe_winner, why_unusable},
};
use crate::{
    driver::{origin_of, queries::Locate},
    matching::{self, Decision},
    platform::{now, sleep},
    recorder::LiveDocument,
    snapshot::Handle,
    worker::driver::{
        commands::{
            actionability::hover_near,
            context::{Deadline, DrivenTab, Wait},
            documents::{require_access, wait_for_documents},
        },
        page_access::Documents,
    },
};

/// An element that differs from the recorded one has to stay the best match for this long, because the recorded one may
/// still appear.
const CONFIRMATION_MS: i64 = 500;
/// The same for a harmless element of which only the markup has changed, while the page is loading nothing.
const MARKUP_CONFIRMATION_MS: i64 = 200;
const RETRY_MS: i64 = 80;

/// The search for one target, over all its attempts.
struct Recognition<'a> {
    tab: &'a DrivenTab,
    input: &'a Recognize,
    list: ListSearch,
    /// The best match so far, and since when it has been that.
    best: Option<(Handle, i64)>,
    /// An element that may be the target, and is in the page without being shown.
    hidden: Option<Handle>,
    is_last_attempt: bool,
}

pub async fn recognize(tab: &DrivenTab, input: &Recognize) -> Result<Recognized> {
    let list = ListSearch::default();
    let mut search = Recognition { tab, input, list, best: None, hidden: None, is_last_attempt: false };
    loop {
        search.is_last_attempt = tab.progress.is_past(Deadline::Element);
        match search.attempt().await {
            Ok(Some(recognized)) => return Ok(recognized),
            Err(error) if search.is_last_attempt || error.code != ErrorCode::StaleRef => return Err(error),
            _ => tab.progress.wait_for(Wait::ElementToAppear, sleep(RETRY_MS)).await?,
        }
    }
}

impl Recognition<'_> {
    /// Returns `None` if another attempt may do better.
    async fn attempt(&mut self) -> Result<Option<Recognized>> {
        let (tab, input) = (self.tab, self.input);
        let documents = documents_for(tab, &input.target).await?;
        let (candidates, decision, list_error) = match self.list.look(tab, &documents, input).await? {
            ListOutcome::Found(element) => {
                let found = gather(tab, &documents, input, Search::Among(&[element])).await?;
                let decision = Decision::Clear { winner: 0, changed: Vec::new() };
                (found, decision, None)
            }
            ListOutcome::Among(elements, error) => {
                let found = gather(tab, &documents, input, Search::Among(&elements)).await?;
                let decision = self.decide(&found);
                (found, decision, Some(error))
            }
            ListOutcome::Moved => return Ok(None),
            ListOutcome::Anywhere(error) => {
                let (found, decision) = self.search_page(&documents).await?;
                (found, decision, error)
            }
        };
        let previous_best = self.best.take();
        let error = match decision {
            Decision::Clear { winner, changed } if winner < candidates.handles.len() => {
                let handle = &candidates.handles[winner];
                let since = previous_best.filter(|(best, _)| best == handle).map_or(now(), |(_, since)| since);
                self.best = Some((handle.clone(), since));
                let Some((code, problem)) = why_unusable(&tab.sensors, handle, input.purpose).await? else {
                    let is_sure = self.is_confirmed(&changed, since).await?;
                    return match is_sure {
                        true => describe_winner(tab, &candidates, winner, changed, input).await.map(Some),
                        false => Ok(None),
                    };
                };
                self.hidden = Some(handle.clone()).filter(|_| code == ErrorCode::TargetNotVisible);
                Error::new(code, format!("{} {problem}.", failure::subject(&input.target)))
            }
            decision => {
                self.hidden = self.hidden_namesake(&documents).await?;
                match list_error {
                    Some(error) => error,
                    None if self.is_last_attempt => failure::of_decision(tab, input, &candidates, decision).await?,
                    None => Error::new(ErrorCode::TargetNotFound, ""),
                }
            }
        };
        match &self.hidden {
            Some(hidden) if !self.is_last_attempt => hover_near(tab, &documents, hidden).await.map(|()| None),
            _ if !self.is_last_attempt => Ok(None),
            hidden => Err(failure::with_hidden(tab, error, hidden.as_ref()).await?),
        }
    }

    /// Whether to take a match that has these changes and has been the best `since` then. Once one element of the page has
    /// stayed the best match with only its markup changed, the page is known to be built differently.
    async fn is_confirmed(&self, changed: &[&str], since: i64) -> Result<bool> {
        if changed.is_empty() || self.is_last_attempt {
            return Ok(true);
        }
        let is_loading = self.tab.state.activity(|activity| activity.has_pending_load_since(since - CONFIRMATION_MS));
        let is_expected = !is_loading && matching::is_expected_on_rebuilt_page(&self.input.target, changed);
        let has_waited = now() - since >= if is_expected { MARKUP_CONFIRMATION_MS } else { CONFIRMATION_MS };
        let is_rebuilt = self.tab.state.with_page(|page, _| {
            page.has_other_markup |= has_waited && matching::is_only_markup(changed);
            page.has_other_markup
        });
        Ok((is_rebuilt.await? && is_expected) || has_waited)
    }

    fn decide(&self, candidates: &CandidateSet) -> Decision {
        let Recognize { target, purpose, intent, name_pattern, item_pattern, .. } = self.input;
        let patterns = [name_pattern.as_ref(), item_pattern.as_ref()];
        match intent {
            Some(intent) => matching::decide_for(target, *intent, *purpose, patterns, &candidates.seen),
            None => matching::decide(target, *purpose, &candidates.seen),
        }
    }

    async fn search_page(&self, documents: &Documents) -> Result<(CandidateSet, Decision)> {
        let selected = gather(self.tab, documents, self.input, Search::RecordedSelector).await?;
        let decision = self.decide(&selected);
        // An unchanged element saves the survey. That does not hold for a name or an item that a skill's input
        // supplies, which other elements than the recorded selector's may have too.
        let is_unchanged = matches!(&decision, Decision::Clear { changed, .. } if changed.is_empty());
        if is_unchanged && !self.input.intent.is_some_and(|intent| intent.supplies_name || intent.supplies_item) {
            return Ok((selected, decision));
        }
        let all = gather(self.tab, documents, self.input, Search::WholePage).await?;
        let decision = self.decide(&all);
        Ok((all, decision))
    }

    /// A survey has only what is shown. This finds the one hidden element of the main document that reads as the
    /// target or its row does, as an entry of a closed menu may.
    async fn hidden_namesake(&self, documents: &Documents) -> Result<Option<Handle>> {
        let Target { name, text, item, frames, .. } = &self.input.target;
        let wanted = [item.as_ref(), text.as_ref(), Some(name)].into_iter().flatten().find(|text| !text.is_empty());
        let (Some(wanted), Some(main)) = (wanted.filter(|_| self.input.is_thorough), documents.open.first()) else {
            return Ok(None);
        };
        let matches = self.tab.sensors.query_document(&main.id, Locate::by_text(wanted)).await?.matches;
        let mut hidden = matches
            .into_iter()
            .flatten()
            .filter(|found| !found.visible && (found.text == *wanted || found.text.is_empty()));
        let only = hidden.next().filter(|_| hidden.next().is_none() && frames.is_empty());
        Ok(only.map(|found| Handle { document: main.id.as_str().into(), node: found.node }))
    }
}

/// Asks the user for a grant if the target was recorded in a frame whose origin has none.
async fn documents_for(tab: &DrivenTab, target: &Target) -> Result<Documents> {
    let Documents { open, closed } = wait_for_documents(tab).await?;
    let is_needed =
        |document: &LiveDocument| target.frames.iter().any(|frame| origin_of(&frame.url) == origin_of(&document.url));
    match closed.into_iter().find(|(document, _)| is_needed(document)) {
        Some((_, access)) => require_access(tab, access).await.and(wait_for_documents(tab).await),
        None => Ok(Documents { open, closed: Vec::new() }),
    }
}
