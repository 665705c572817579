//! Gathers the elements that could be a recorded target, each described as a recording would describe it.

use futures_util::future::join_all;
use tabtrace_schema::{
    Result, Target,
    drive::{Candidate, Recognize},
};

use crate::{
    capture::{Capture, NodeId},
    driver::queries::{CaptureElements, Locate},
    matching::{self, CandidateElement, RowPosition},
    platform::now,
    recorder::LiveDocument,
    snapshot::Handle,
    worker::driver::{
        commands::{
            context::{DrivenTab, SensorClient, StateAccess, Wait},
            documents::{enclosing_frames, frame_path},
            errors::stale_ref,
            locate::target_to_candidate,
            survey::survey_document,
        },
        page_access::Documents,
    },
};

const MAX_MATCHES_PER_SELECTOR: usize = 8;
/// A selector is relative to its shadow root, and may match in each of many roots.
const MAX_MATCHES_IN_SHADOW_ROOTS: usize = 8 * MAX_MATCHES_PER_SELECTOR;
/// A busy advertisement must not hold up the frames beside it.
pub const FRAME_TIMEOUT_MS: i64 = 3000;

/// The elements that could be the target. An element has the same index in both lists.
#[derive(Default)]
pub struct CandidateSet {
    pub handles: Vec<Handle>,
    pub seen: Vec<CandidateElement>,
}

struct GatheredElement {
    handle: Handle,
    seen: CandidateElement,
    self_and_ancestors: Vec<NodeId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Search<'a> {
    /// Only the elements that the recorded selector matches.
    RecordedSelector,
    /// Also every similar element, which takes a survey of the page.
    WholePage,
    /// Only these elements, which were found by their rows.
    Among(&'a [Handle]),
}

/// Searches the documents that are nested as deeply as the target's was.
pub async fn gather(
    tab: &DrivenTab,
    documents: &Documents,
    input: &Recognize,
    search: Search<'_>,
) -> Result<CandidateSet> {
    let search_document = async |document: &LiveDocument| {
        let frames = enclosing_frames(documents, &document.id);
        if frames.len() != input.target.frames.len() {
            return Ok(Vec::new());
        }
        let gathered = gather_in_document(tab, &document.id, &frames, input, search);
        if frames.is_empty() {
            return gathered.await;
        }
        let gathered = tab.progress.wait_at_most(Wait::SensorAnswer, FRAME_TIMEOUT_MS, gathered).await;
        Ok(gathered.and_then(Result::ok).unwrap_or_default())
    };
    let mut candidates = CandidateSet::default();
    for elements in join_all(documents.open.iter().map(search_document)).await {
        candidates.add_document(elements?);
    }
    Ok(candidates)
}

async fn gather_in_document(
    tab: &DrivenTab,
    document: &str,
    frames: &[&LiveDocument],
    Recognize { target, purpose, intent, .. }: &Recognize,
    search: Search<'_>,
) -> Result<Vec<GatheredElement>> {
    let selected = nodes_matching(&tab.sensors, document, &target.selector).await?;
    let limit = if target.shadow_hosts.is_empty() { MAX_MATCHES_PER_SELECTOR } else { MAX_MATCHES_IN_SHADOW_ROOTS };
    let mut nodes: Vec<_> = selected.iter().copied().take(limit).collect();
    let (mut survey, mut submitter) = (None, None);
    if let Search::Among(handles) = search {
        nodes = handles.iter().filter(|handle| *handle.document == *document).map(|handle| handle.node).collect();
    }
    if search == Search::WholePage {
        for css in matching::selectors(target, *purpose) {
            nodes
                .extend(nodes_matching(&tab.sensors, document, &css).await?.into_iter().take(MAX_MATCHES_PER_SELECTOR));
        }
        let page = survey.insert(survey_document(tab, document).await?);
        submitter = intent.filter(|intent| intent.submits).and_then(|_| matching::submitter(page));
        nodes.extend(matching::shortlist(target, page).into_iter().chain(submitter));
    }
    nodes.sort_unstable();
    nodes.dedup();

    let path = frame_path(&tab.sensors, frames).await?;
    let captures = tab.sensors.query_document(document, CaptureElements { nodes }).await?;
    let described = tab.state.read_recorder(|recorder| {
        let frames = recorder.frames_of(document, &path, now());
        let describe = |capture: Option<Capture>| {
            let capture = capture?;
            let node = capture.subject();
            let self_and_ancestors = capture.line(node);
            let row_position =
                if intent.is_some() { RowPosition::of(&capture, survey.as_ref()) } else { RowPosition::default() };
            let row_position = RowPosition { submits: submitter == Some(node), ..row_position };
            let target = Target { frames: frames.clone(), ..recorder.target_of(document, capture, now())? };
            let seen =
                CandidateElement { target, is_selected: selected.contains(&node), inside: Vec::new(), row_position };
            Some(GatheredElement { handle: Handle { document: document.into(), node }, seen, self_and_ancestors })
        };
        captures.into_iter().map(describe).collect::<Option<Vec<_>>>()
    });
    described.await?.ok_or_else(stale_ref)
}

async fn nodes_matching(sensors: &SensorClient, document: &str, css: &str) -> Result<Vec<NodeId>> {
    let matches = sensors.query_document(document, Locate::by_css(css)).await?.matches;
    Ok(matches.into_iter().flatten().map(|found| found.node).collect())
}

impl CandidateSet {
    /// Adds one document's elements, and notes for each which of the others contain it.
    fn add_document(&mut self, elements: Vec<GatheredElement>) {
        let indexed_nodes: Vec<_> = (self.seen.len()..).zip(elements.iter().map(|it| it.handle.node)).collect();
        for GatheredElement { handle, mut seen, self_and_ancestors } in elements {
            let containers =
                indexed_nodes.iter().filter(|(_, node)| *node != handle.node && self_and_ancestors.contains(node));
            seen.inside = containers.map(|(index, _)| *index).collect();
            self.handles.push(handle);
            self.seen.push(seen);
        }
    }

    pub async fn describe(&self, state: &StateAccess, index: usize) -> Result<Candidate> {
        state.with_writer(|writer, _| target_to_candidate(writer, &self.handles[index], &self.seen[index].target)).await
    }
}
