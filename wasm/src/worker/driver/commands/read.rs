//! Reading a page: its outline, its text and its markup.

use std::{collections::HashMap, rc::Rc};

use futures_util::{
    FutureExt,
    future::{LocalBoxFuture, join_all},
};
use serde::de::IgnoredAny;
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{self, Candidate, Found, Outline, Read},
};

use super::job::Job;
use crate::{
    capture::NodeId,
    driver::{Access, Selector, answers::Survey, origin_of},
    recorder::Recorder,
    snapshot::{self, Extent, Surveyed, Wanted, Writer},
};
use crate::{
    platform::{now, timeout},
    worker::WorkerState,
    worker::driver::page_access::Documents,
    worker::errors::invalid,
};

const DEFAULT_CHARS: usize = 40_000;
const FEWEST_CHARS: usize = 500;
/// How far from the viewport a huge page is read at first, in pixels for each character that is wanted.
const REACH_A_CHAR: f64 = 0.25;
const DEFAULT_FOUND: usize = 20;
/// A busy advertisement must not hold up the page around it.
const FRAME_WAIT_MS: i64 = 2000;
const MAX_MARKUP_BYTES: usize = 32 << 20;

impl Job {
    /// Runs `act` with what it takes to turn page text into what the caller may see.
    pub(super) async fn write<T: 'static>(&self, act: impl FnOnce(&mut Writer, &Recorder) -> T + 'static) -> Result<T> {
        let write = |worker: &mut WorkerState, tab| {
            worker.driver.pages.state_of(&worker.recording, tab);
            let (recorder, memory) = (worker.recording.session.recorder.as_ref()?, worker.driver.pages.get_mut(tab)?);
            Some(act(&mut Writer::new(recorder.redactor(), &mut memory.refs, now()), recorder))
        };
        self.with(write).await?.ok_or_else(super::job::stale)
    }

    pub(super) async fn main_document(&self) -> Result<String> {
        let blank = || Error::new(ErrorCode::TargetNotFound, "The page is blank. Navigate first.");
        self.documents().await?.open.first().map(|main| main.id.clone()).ok_or_else(blank)
    }

    /// The page or one element of it. None for a blank page.
    async fn survey(
        &self,
        selector: Option<&str>,
        boxes: bool,
        reach: Option<f64>,
    ) -> Result<Option<(Surveyed, Extent)>> {
        let query = json!({ "boxes": boxes, "reach": reach.map(|reach| [-reach / Extent::ABOVE, reach]) });
        loop {
            let surveyed = async {
                let (mut documents, document, node) = match selector {
                    Some(selector) => self
                        .locate(selector)
                        .await
                        .map(|(documents, handle)| (documents, handle.document, Some(handle.node)))?,
                    None => match self.documents().await? {
                        documents if documents.open.is_empty() => return Ok(None),
                        documents => {
                            let main: Rc<str> = documents.open[0].id.as_str().into();
                            (documents, main, None)
                        }
                    },
                };
                let survey: Survey = self.ask_and_catch_up(&document, "survey", node, query.clone()).await?;
                // Naming a frame is how a caller asks for its origin.
                let place = survey.capture.get(survey.capture.subject()).and_then(|top| top.node().frame.clone());
                if let Some(place) = place {
                    self.enter_frame(&document, &place).await?;
                    documents = self.documents().await?;
                }
                let extent =
                    Extent { height: survey.height, reach: reach.unwrap_or_default(), skipped: survey.skipped };
                let frames = self.survey_frames(&documents, &document, &survey, boxes).await;
                Ok(Some((Surveyed { document, capture: survey.capture, frames }, extent)))
            };
            let is_ref = selector.is_some_and(|selector| matches!(Selector::parse(selector), Selector::Ref(_)));
            match surveyed.await {
                Err(Error { code: ErrorCode::StaleRef, .. }) if !is_ref && !self.is_late_for_target() => {
                    self.pause_a_frame().await?
                }
                surveyed => return surveyed,
            }
        }
    }

    fn survey_frames<'a>(
        &'a self,
        documents: &'a Documents,
        parent: &'a str,
        survey: &'a Survey,
        boxes: bool,
    ) -> LocalBoxFuture<'a, HashMap<NodeId, std::result::Result<Surveyed, String>>> {
        async move {
            let elements = survey.capture.frames();
            let all = documents
                .open
                .iter()
                .map(|document| (document, None))
                .chain(documents.closed.iter().map(|(document, access)| (document, Some(access))));
            let children =
                all.filter(|(document, _)| !elements.is_empty() && document.parent.as_deref() == Some(parent));
            let read = children.map(|(document, access)| async move {
                let index: i32 = self.ask(&document.id, json!({ "kind": "index" })).await.ok()?;
                let content = match access {
                    Some(Access::Ask(origin)) => {
                        Err(format!("{origin} is not granted; a snapshot of this ref asks the person"))
                    }
                    Some(_) => Err(format!("{} is refused", origin_of(&document.url).unwrap_or_default())),
                    None => {
                        let survey: Survey = self
                            .ask_and_catch_up(&document.id, "survey", None, json!({ "boxes": boxes }))
                            .await
                            .ok()?;
                        let frames = self.survey_frames(documents, &document.id, &survey, boxes).await;
                        Ok(Surveyed { document: document.id.as_str().into(), capture: survey.capture, frames })
                    }
                };
                Some((index, document.url.as_str(), content))
            });
            let mut read: Vec<_> =
                join_all(read.map(|read| timeout(FRAME_WAIT_MS, read))).await.into_iter().flatten().flatten().collect();
            let mut take = |(index, source): &(i32, String)| {
                let at = read.iter().position(|(at, url, _)| at == index && (*index >= 0 || url == source));
                let only = (read.iter().filter(|(at, ..)| at == index).count() == 1)
                    .then(|| read.iter().position(|(at, ..)| at == index));
                at.or(only.flatten())
                    .map_or(Err("it has not loaded, or is closed to Tabtrace".into()), |at| read.swap_remove(at).2)
            };
            elements.iter().map(|(node, place)| (*node, take(place))).collect()
        }
        .boxed_local()
    }

    pub(super) async fn snapshot(&self, input: &drive::Snapshot) -> Result<Outline> {
        let budget = Some(input.max_chars.unwrap_or(DEFAULT_CHARS)).filter(|_| !input.full);
        if budget.is_some_and(|budget| budget < FEWEST_CHARS) {
            return Err(invalid(format!("maxChars cannot be under {FEWEST_CHARS}.")));
        }
        let mut reach = budget.filter(|_| !input.changes).map(|budget| budget as f64 * REACH_A_CHAR);
        loop {
            let Some((surveyed, extent)) = self.survey(input.selector.as_deref(), budget.is_some(), reach).await?
            else {
                return Ok(Outline { snapshot: "# The page is blank.".into(), omitted_lines: 0 });
            };
            match self.write_outline(input.clone(), budget, surveyed, extent).await? {
                Some(outline) => return Ok(outline),
                None => reach = reach.map(|reach| reach * 4.0),
            }
        }
    }

    /// None if the survey has not gone far enough.
    async fn write_outline(
        &self,
        input: drive::Snapshot,
        budget: Option<usize>,
        mut surveyed: Surveyed,
        extent: Extent,
    ) -> Result<Option<Outline>> {
        let write = move |worker: &mut WorkerState, tab| {
            worker.driver.pages.state_of(&worker.recording, tab);
            let (recorder, memory) = (worker.recording.session.recorder.as_ref()?, worker.driver.pages.get_mut(tab)?);
            let shown = recorder.shown_in(tab).unwrap_or_default();
            memory.refs.keep_documents(|id| shown.iter().any(|document| document.id == id));
            conceal(recorder, &mut surveyed);
            let lines = snapshot::outline(&surveyed);
            let writer = &mut Writer::new(recorder.redactor(), &mut memory.refs, now());
            // Against another part or another document, all would be a change.
            let is_same = |(selector, before): &&(_, Vec<snapshot::Line>)| {
                *selector == input.selector
                    && before.first().is_some_and(|line| line.handle.document == surveyed.document)
            };
            let outline = match memory.baseline.as_ref().filter(is_same).filter(|_| input.changes) {
                Some((_, before)) => Some(snapshot::changes(writer, before, &lines, input.interactive, budget)),
                None => snapshot::write(writer, &lines, input.interactive, budget, extent),
            };
            memory.baseline = extent.is_whole().then_some((input.selector, lines));
            Some(outline)
        };
        self.with(write).await?.ok_or_else(super::job::stale)
    }

    async fn with_outline<T: Default + 'static>(
        &self,
        selector: Option<&str>,
        act: impl FnOnce(&mut Writer, &Surveyed) -> T + 'static,
    ) -> Result<T> {
        let Some((mut surveyed, _)) = self.survey(selector, false, None).await? else { return Ok(T::default()) };
        self.write(move |writer, recorder| {
            conceal(recorder, &mut surveyed);
            act(writer, &surveyed)
        })
        .await
    }

    pub(super) async fn find(&self, input: &drive::Find) -> Result<Found> {
        let drive::Find { role, name, text, limit, .. } = input.clone();
        if [&role, &name, &text].iter().all(|part| part.is_none()) {
            return Err(invalid("Give a role, a name or a text to look for."));
        }
        self.with_outline(None, move |writer, surveyed| {
            let wanted = Wanted { role: role.as_deref(), name: name.as_deref(), text: text.as_deref() };
            snapshot::find(writer, &snapshot::outline(surveyed), &wanted, limit.unwrap_or(DEFAULT_FOUND))
        })
        .await
    }

    pub(super) fn nearest(&self, selector: &str) -> LocalBoxFuture<'_, Result<Vec<Candidate>>> {
        let selector: Rc<str> = selector.into();
        self.with_outline(None, move |writer, surveyed| {
            snapshot::nearest(writer, &snapshot::outline(surveyed), &selector)
        })
        .boxed_local()
    }

    pub(super) async fn text(&self, input: &drive::Text) -> Result<Read> {
        let whole = self.with_outline(input.selector.as_deref(), snapshot::readable).await?;
        let offset = input.offset.unwrap_or(0);
        let mut rest = whole.chars().skip(offset);
        Ok(Read {
            text: rest.by_ref().take(DEFAULT_CHARS).collect(),
            next_offset: rest.next().map(|_| offset + DEFAULT_CHARS),
        })
    }

    pub(super) async fn content(&self) -> Result<String> {
        let Some(main) = self.documents().await?.open.into_iter().next() else { return Ok(String::new()) };
        let html: String = self.ask_and_catch_up(&main.id, "markup", None, json!({})).await?;
        if html.len() > MAX_MARKUP_BYTES {
            return Err(Error::new(
                ErrorCode::TooLarge,
                "The page's HTML is longer than the limit of 32 MiB. Use `text` or `snapshot`.",
            ));
        }
        self.with_recorder(move |recorder, _| recorder.redactor().markup(&html)).await
    }

    /// The outcome of every command has the address and the title. This makes sure that they are the page's own.
    pub(super) async fn read_title(&self) -> Result<()> {
        let (_, _, documents) = self.documents_now().await?;
        if let Some(main) = documents.as_ref().and_then(|documents| documents.open.first()) {
            self.ask::<IgnoredAny>(&main.id, json!({ "kind": "nothing" })).await.ok();
        }
        Ok(())
    }
}

fn conceal(recorder: &Recorder, surveyed: &mut Surveyed) {
    recorder.conceal(&surveyed.document, &mut surveyed.capture);
    surveyed.frames.values_mut().flatten().for_each(|frame| conceal(recorder, frame));
}
