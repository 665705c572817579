//! Taking a survey: a copy of a page or of one element, together with the frames inside it.

use std::{collections::HashMap, rc::Rc};

use futures_util::{FutureExt, future::join_all};
use tabtrace_schema::Result;

use super::{
    context::{Deadline, DrivenTab, Wait},
    documents::{enter_frame, wait_for_documents},
    errors::{is_stale, stale_ref},
    locate::locate,
};
use crate::{
    capture::{Capture, NodeId},
    driver::{
        Access, Selector, origin_of,
        queries::{GetFrameIndex, TakeSurvey},
    },
    platform::now,
    recorder::{LiveDocument, Recorder},
    snapshot::{self, Baselines, OutlineWriter, PageOutline, SurveyExtent, SurveyedDocument},
    worker::driver::page_access::Documents,
};

/// A busy advertisement must not hold up the page around it.
const FRAME_TIMEOUT_MS: i64 = 2000;

/// A frame's survey, or the reason why there is none.
type FrameContent = std::result::Result<SurveyedDocument, String>;

struct ChildFrame<'a> {
    index: i32,
    url: &'a str,
    content: FrameContent,
}

/// A query with positions, which copies a huge page only to `reach` pixels below the viewport.
pub fn near_viewport(reach: f64) -> TakeSurvey {
    TakeSurvey { boxes: true, reach: Some([-reach / SurveyExtent::ABOVE, reach]), ..TakeSurvey::default() }
}

/// Surveys the page, or the element that `selector` means. Returns `None` for a blank page.
pub async fn survey(
    tab: &DrivenTab,
    selector: Option<&str>,
    query: &TakeSurvey,
) -> Result<Option<(SurveyedDocument, SurveyExtent)>> {
    let is_ref = selector.is_some_and(|selector| Selector::parse(selector).is_ref());
    loop {
        let surveyed = try_survey(tab, selector, query).await;
        if !is_stale(&surveyed) || is_ref || tab.progress.is_past(Deadline::Element) {
            return surveyed;
        }
        tab.progress.pause_for_frame(Wait::Document).await?;
    }
}

/// Surveys the page or an element, blanks its secret fields and lends it to `write`. A blank page gives the default.
pub async fn with_survey<T: Default>(
    tab: &DrivenTab,
    selector: Option<&str>,
    write: impl FnOnce(&mut OutlineWriter, &SurveyedDocument) -> T,
) -> Result<T> {
    let Some((mut surveyed, _)) = survey(tab, selector, &TakeSurvey::default()).await? else {
        return Ok(T::default());
    };
    let written = tab.state.with_writer(|writer, recorder| {
        conceal_secrets(recorder, &mut surveyed);
        write(writer, &surveyed)
    });
    written.await
}

/// Lends `search` a survey of the page. Of a huge page's long lists, it first has only the rows with all of the `words`.
/// If that finds nothing, it is given every row, since a style sheet or an icon may supply the words.
pub async fn search_page<T>(
    tab: &DrivenTab,
    words: Vec<String>,
    search: impl Fn(&mut OutlineWriter, &SurveyedDocument) -> Option<T>,
) -> Result<Option<T>> {
    let mut query = TakeSurvey { words, ..TakeSurvey::default() };
    loop {
        // The future is boxed because a survey can locate an element, which can search the page in turn.
        let Some((mut surveyed, extent)) = survey(tab, None, &query).boxed_local().await? else { return Ok(None) };
        let found = tab.state.with_writer(|writer, recorder| {
            conceal_secrets(recorder, &mut surveyed);
            search(writer, &surveyed)
        });
        match found.await? {
            None if !extent.is_whole() => query.words.clear(),
            found => return Ok(found),
        }
    }
}

/// Lends `write` the outline of a survey, with the page's earlier outlines.
pub async fn with_outline<T>(
    tab: &DrivenTab,
    mut surveyed: SurveyedDocument,
    write: impl FnOnce(&mut OutlineWriter, Rc<PageOutline>, &mut Baselines) -> T,
) -> Result<T> {
    let written = tab.state.with_page(|page, recording| {
        let recorder = recording.session.recorder_in(tab.id).ok_or_else(stale_ref)?;
        let documents = recorder.documents_in(tab.id).unwrap_or_default();
        page.refs.keep_documents(|id| documents.iter().any(|document| document.id == id));
        page.refs.note_url(recorder.page_of(tab.id).map(|[url, _]| url).unwrap_or_default());
        conceal_secrets(recorder, &mut surveyed);
        let writer = &mut OutlineWriter::new(recorder.redactor(), &mut page.refs, now());
        Ok(write(writer, Rc::new(snapshot::outline(&surveyed)), &mut page.baselines))
    });
    written.await?
}

/// Surveys one document with its classes, and without its frames.
pub async fn survey_document(tab: &DrivenTab, document: &str) -> Result<Capture> {
    let query = TakeSurvey { for_matching: true, ..TakeSurvey::default() };
    Ok(tab.sensors.query_document(document, query).await?.capture)
}

fn conceal_secrets(recorder: &Recorder, surveyed: &mut SurveyedDocument) {
    recorder.conceal(&surveyed.document, &mut surveyed.capture);
    for frame in surveyed.frames.values_mut().flatten() {
        conceal_secrets(recorder, frame);
    }
}

async fn try_survey(
    tab: &DrivenTab,
    selector: Option<&str>,
    query: &TakeSurvey,
) -> Result<Option<(SurveyedDocument, SurveyExtent)>> {
    let (mut documents, document, node) = match selector {
        Some(selector) => {
            let (documents, element) = locate(tab, selector).await?;
            (documents, element.document, Some(element.node))
        }
        None => {
            let documents = wait_for_documents(tab).await?;
            let Some(main) = documents.open.first().map(|main| Rc::from(main.id.as_str())) else { return Ok(None) };
            (documents, main, None)
        }
    };
    let survey = tab.sensors.query(&document, node, query.clone()).await?;
    // A caller asks for a frame's origin by naming the frame.
    if let Some(frame) = survey.capture.get(survey.capture.subject()).and_then(|top| top.node().frame.clone()) {
        enter_frame(tab, &document, &frame).await?;
        documents = wait_for_documents(tab).await?;
    }
    let reach = query.reach.map_or(0.0, |[_, below]| below);
    let extent = SurveyExtent { height: survey.height, reach, skipped: survey.skipped, fades: survey.fades };
    let frames = survey_frames(tab, &documents, &document, &survey.capture, query.boxes).await;
    Ok(Some((SurveyedDocument { document, capture: survey.capture, frames }, extent)))
}

/// Returns the content of each frame element in `capture`, which is a survey of the document `parent`.
async fn survey_frames(
    tab: &DrivenTab,
    documents: &Documents,
    parent: &str,
    capture: &Capture,
    boxes: bool,
) -> HashMap<NodeId, FrameContent> {
    let elements = capture.frames();
    if elements.is_empty() {
        return HashMap::new();
    }
    let open = documents.open.iter().map(|document| (document, None));
    let closed = documents.closed.iter().map(|(document, access)| (document, Some(access)));
    let children = open.chain(closed).filter(|(document, _)| document.parent.as_deref() == Some(parent));
    let surveys = children.map(|(document, restriction)| {
        let survey = survey_child(tab, documents, document, restriction, boxes).boxed_local();
        tab.progress.wait_at_most(Wait::SensorAnswer, FRAME_TIMEOUT_MS, survey)
    });
    let mut children: Vec<_> = join_all(surveys).await.into_iter().flatten().flatten().collect();
    elements.into_iter().map(|(node, (index, source))| (node, take_child(&mut children, index, &source))).collect()
}

async fn survey_child<'a>(
    tab: &DrivenTab,
    documents: &Documents,
    document: &'a LiveDocument,
    restriction: Option<&Access>,
    boxes: bool,
) -> Option<ChildFrame<'a>> {
    let index = tab.sensors.query_document(&document.id, GetFrameIndex {}).await.ok()?;
    let content = match restriction {
        Some(Access::Ask(origin)) => Err(format!("{origin} is not granted; a snapshot of this ref asks the person")),
        Some(_) => Err(format!("{} is refused", origin_of(&document.url).unwrap_or_default())),
        None => {
            let survey =
                tab.sensors.query_document(&document.id, TakeSurvey { boxes, ..TakeSurvey::default() }).await.ok()?;
            let frames = survey_frames(tab, documents, &document.id, &survey.capture, boxes).await;
            Ok(SurveyedDocument { document: document.id.as_str().into(), capture: survey.capture, frames })
        }
    };
    Some(ChildFrame { index, url: &document.url, content })
}

/// Finds the document of a frame element. Frames without an index of their own share a negative one, and are told apart
/// by their URLs.
fn take_child(children: &mut Vec<ChildFrame>, index: i32, source: &str) -> FrameContent {
    let is_unique = children.iter().filter(|child| child.index == index).count() == 1;
    match children.iter().position(|child| child.index == index && (index >= 0 || is_unique || child.url == source)) {
        Some(position) => children.swap_remove(position).content,
        None => Err("it has not loaded, or is closed to Tabtrace".into()),
    }
}
