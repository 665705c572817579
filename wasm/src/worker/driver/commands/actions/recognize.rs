//! Finding a recorded target again, for a replay or a skill. This gathers the page's candidates, and `crate::matching`
//! decides among them.

use futures_util::future::join_all;
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result, Target,
    drive::{Candidate, Purpose, Recognize, Recognized},
    payload::Point,
};

use crate::{
    capture::{Capture, NodeId},
    driver::{
        origin_of,
        queries::{CaptureElement, CaptureElements, FindElementAt, GetGeometry, GetScrollOffset, IsVisible, Locate},
    },
    matching::{self, CandidateElement, Decision, RowPosition},
    pixels::Area,
    platform::{now, sleep},
    recorder::LiveDocument,
    snapshot::Handle,
    worker::driver::{
        commands::{
            context::{Deadline, DrivenTab, SensorClient, StateAccess, Wait},
            documents::{enclosing_frames, frame_path, require_access, wait_for_documents},
            errors::stale_ref,
            locate::{list_candidates, target_to_candidate},
            survey::survey_document,
        },
        page_access::Documents,
    },
};

const MAX_MATCHES_PER_SELECTOR: usize = 8;
/// A selector is relative to its shadow root, and may match in each of many roots.
const MAX_MATCHES_IN_SHADOW_ROOTS: usize = 8 * MAX_MATCHES_PER_SELECTOR;
const MAX_LISTED_CANDIDATES: usize = 5;
/// An element that differs from the recorded one has to stay the best match for this long, because the recorded one may
/// still appear.
const CONFIRMATION_MS: i64 = 500;
const RETRY_MS: i64 = 80;
/// A busy advertisement must not hold up the frames beside it.
const FRAME_TIMEOUT_MS: i64 = 3000;

/// The elements that could be the target. An element has the same index in both lists.
#[derive(Default)]
struct CandidateSet {
    handles: Vec<Handle>,
    seen: Vec<CandidateElement>,
}

struct GatheredElement {
    handle: Handle,
    seen: CandidateElement,
    self_and_ancestors: Vec<NodeId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Search {
    /// Only the elements that the recorded selector matches.
    RecordedSelector,
    /// Also every similar element, which takes a survey of the page.
    WholePage,
}

struct BestMatch {
    handle: Handle,
    since: i64,
}

pub async fn recognize(tab: &DrivenTab, input: &Recognize) -> Result<Recognized> {
    let mut best = None;
    loop {
        let is_last_attempt = tab.progress.is_past(Deadline::Element);
        match attempt(tab, input, &mut best, is_last_attempt).await {
            Ok(Some(recognized)) => return Ok(recognized),
            Err(error) if is_last_attempt || error.code != ErrorCode::StaleRef => return Err(error),
            _ => tab.progress.wait_for(Wait::ElementToAppear, sleep(RETRY_MS)).await?,
        }
    }
}

/// Returns `None` if another attempt may do better.
async fn attempt(
    tab: &DrivenTab,
    input: &Recognize,
    best: &mut Option<BestMatch>,
    is_last_attempt: bool,
) -> Result<Option<Recognized>> {
    let Recognize { target, purpose, intent, .. } = input;
    let documents = documents_for(tab, target).await?;
    let decide = |candidates: &CandidateSet| match intent {
        Some(intent) => matching::decide_for(target, *intent, *purpose, &candidates.seen),
        None => matching::decide(target, *purpose, &candidates.seen),
    };
    let mut candidates = gather(tab, &documents, input, Search::RecordedSelector).await?;
    let mut decision = decide(&candidates);
    // An unchanged element saves the survey. That does not hold for a name or an item that a skill's input supplies,
    // which other elements than the recorded selector's may have too.
    let is_unchanged = matches!(&decision, Decision::Clear { changed, .. } if changed.is_empty());
    if !is_unchanged || intent.is_some_and(|intent| intent.supplies_name || intent.supplies_item) {
        candidates = gather(tab, &documents, input, Search::WholePage).await?;
        decision = decide(&candidates);
    }

    let previous_best = best.take();
    let (code, problem, nearest) = match decision {
        Decision::Clear { winner, changed } => {
            let handle = &candidates.handles[winner];
            let since = previous_best.filter(|best| best.handle == *handle).map_or(now(), |best| best.since);
            *best = Some(BestMatch { handle: handle.clone(), since });
            match why_unusable(&tab.sensors, handle, *purpose).await? {
                Some((code, problem)) => (code, problem.to_owned(), vec![winner]),
                None if changed.is_empty() || is_last_attempt || now() - since >= CONFIRMATION_MS => {
                    return describe_winner(tab, &candidates, winner, changed, intent.is_some()).await.map(Some);
                }
                None => return Ok(None),
            }
        }
        Decision::Doubtful { doubt, candidates } => {
            (ErrorCode::TargetAmbiguous, format!("is doubtful: {}", doubt.in_words()), candidates)
        }
        Decision::Missing { candidates } => (ErrorCode::TargetNotFound, "is missing".into(), candidates),
    };
    if !is_last_attempt {
        return Ok(None);
    }
    let listed = nearest.into_iter().take(MAX_LISTED_CANDIDATES).map(|index| candidates.describe(&tab.state, index));
    let listed = join_all(listed).await.into_iter().collect::<Result<Vec<_>>>()?;
    let message = format!("The recorded element {problem}.{}", list_candidates("Nearest", &listed));
    Err(Error::new(code, message).with_evidence(json!({ "candidates": listed })))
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

/// Searches the documents that are nested as deeply as the target's was.
async fn gather(tab: &DrivenTab, documents: &Documents, input: &Recognize, search: Search) -> Result<CandidateSet> {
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
    search: Search,
) -> Result<Vec<GatheredElement>> {
    let selected = nodes_matching(&tab.sensors, document, &target.selector).await?;
    let limit = if target.shadow_hosts.is_empty() { MAX_MATCHES_PER_SELECTOR } else { MAX_MATCHES_IN_SHADOW_ROOTS };
    let mut nodes: Vec<_> = selected.iter().copied().take(limit).collect();
    let (mut survey, mut submitter) = (None, None);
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

    async fn describe(&self, state: &StateAccess, index: usize) -> Result<Candidate> {
        state.with_writer(|writer, _| target_to_candidate(writer, &self.handles[index], &self.seen[index].target)).await
    }
}

/// Returns an error code and the end of the sentence "The recorded element …" if the element cannot serve `purpose` yet.
async fn why_unusable(
    sensors: &SensorClient,
    element: &Handle,
    purpose: Purpose,
) -> Result<Option<(ErrorCode, &'static str)>> {
    Ok(match purpose {
        Purpose::Set | Purpose::Contain => None,
        Purpose::Use => {
            let is_visible = sensors.query_element(element, IsVisible {}).await?;
            (!is_visible).then_some((ErrorCode::TargetNotVisible, "is in the page, but not shown"))
        }
        Purpose::Key => {
            let focused = sensors.query_document(&element.document, FindElementAt { point: None }).await?;
            (focused.node != Some(element.node)).then_some((ErrorCode::TargetAmbiguous, "does not have the focus"))
        }
    })
}

async fn describe_winner(
    tab: &DrivenTab,
    candidates: &CandidateSet,
    winner: usize,
    changed: Vec<&str>,
    wants_value: bool,
) -> Result<Recognized> {
    let handle = &candidates.handles[winner];
    let value = if wants_value { read_redacted(tab, handle, Capture::value).await? } else { None };
    let Area(x, y, width, height) = tab.sensors.query_element(handle, GetGeometry {}).await?.area;
    let offset = tab.sensors.query_element(handle, GetScrollOffset {}).await?;
    let element = candidates.describe(&tab.state, winner).await?;
    let mut level = None;
    if candidates.seen[winner].target.role == "slider" {
        let text = read_redacted(tab, handle, |capture, node| capture.get(node)?.attr("aria-valuenow")).await?;
        level = text.and_then(|text| text.trim().parse().ok());
    }
    Ok(Recognized {
        element,
        changed: changed.into_iter().map(String::from).collect(),
        area: [x, y, width, height],
        scrolled: Point { x: offset.x as i32, y: offset.y as i32 },
        level,
        value,
    })
}

async fn read_redacted(
    tab: &DrivenTab,
    element: &Handle,
    read: fn(&Capture, NodeId) -> Option<&str>,
) -> Result<Option<String>> {
    let mut capture = tab.sensors.query_element(element, CaptureElement {}).await?;
    let text = tab.state.read_recorder(|recorder| {
        recorder.conceal(&element.document, &mut capture);
        read(&capture, element.node).map(|text| recorder.redactor().text(text))
    });
    text.await
}
