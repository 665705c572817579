//! Finding a recorded target again: gathering the page's candidates, for `matching` to decide among.

use futures_util::future::join_all;
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result, Target,
    drive::{Candidate, Purpose, Recognize, Recognized, Scrolled, WayOut},
    payload::Point,
};

use super::job::{Job, stale};
use crate::{
    capture::{Capture, NodeId},
    driver::{
        answers::{Geometry, Matches, PickedOut, Survey},
        origin_of,
    },
    matching::{self, Decision, Seen, Standing, consent},
    recorder::Shown,
    snapshot::Handle,
};
use crate::{
    platform::{now, sleep, timeout},
    worker::driver::page_access::Documents,
};

const MAX_PER_SELECTOR: usize = 8;
const MAX_TOLD: usize = 5;
/// An element that has changed has to stay the best for this long, since the recorded one may be yet to come.
const HOLD_MS: i64 = 500;
const RETRY_MS: i64 = 80;
/// A busy advertisement must not hold up the frames beside it.
const FRAME_WAIT_MS: i64 = 3000;

/// A page's candidates. Each is at the same place in both lists.
#[derive(Default)]
struct Field {
    handles: Vec<Handle>,
    seen: Vec<Seen>,
}

impl Job {
    pub(super) async fn recognize(&self, input: &Recognize) -> Result<Recognized> {
        let mut leader: Option<(Handle, i64)> = None;
        loop {
            let is_last = self.is_late_for_target();
            match self.try_to_recognize(input, &mut leader, is_last).await {
                Ok(Some(recognized)) => return Ok(recognized),
                Err(error) if is_last || error.code != ErrorCode::StaleRef => return Err(error),
                _ => self.guarded(sleep(RETRY_MS)).await?,
            }
        }
    }

    /// None while waiting may still help.
    async fn try_to_recognize(
        &self,
        input @ Recognize { target, purpose, intent, .. }: &Recognize,
        leader: &mut Option<(Handle, i64)>,
        is_last: bool,
    ) -> Result<Option<Recognized>> {
        let documents = self.documents_for(target).await?;
        // An element that is just as it was needs no survey of the page.
        let decide = |field: &Field| match intent {
            Some(intent) => matching::decide_for(target, *intent, *purpose, &field.seen),
            None => matching::decide(target, *purpose, &field.seen),
        };
        let mut field = self.candidates(&documents, input, false).await?;
        let mut decision = decide(&field);
        // The recorded selector says nothing about a supplied value, which another element may have too.
        let is_supplied = intent.is_some_and(|intent| intent.supplies_name || intent.supplies_item);
        if is_supplied || !matches!(&decision, Decision::Clear { changed, .. } if changed.is_empty()) {
            field = self.candidates(&documents, input, true).await?;
            decision = decide(&field);
        }
        let earlier = leader.take();
        let (code, why, places) = match decision {
            Decision::Clear { winner, changed } => {
                let handle = &field.handles[winner];
                let since = earlier.filter(|(earlier, _)| earlier == handle).map_or(now(), |(_, since)| since);
                *leader = Some((handle.clone(), since));
                match self.unreadiness(handle, *purpose).await? {
                    Some((code, why)) => (code, why.to_owned(), vec![winner]),
                    None if changed.is_empty() || is_last || now() - since >= HOLD_MS => {
                        let value = if intent.is_some() { self.read(handle, Capture::value).await? } else { None };
                        return Ok(Some(Recognized { value, ..self.recognized(&field, winner, changed).await? }));
                    }
                    None => return Ok(None),
                }
            }
            Decision::Doubtful { doubt, candidates } => {
                (ErrorCode::TargetAmbiguous, format!("is doubtful: {}", doubt.in_words()), candidates)
            }
            Decision::Missing { candidates } => (ErrorCode::TargetNotFound, "is missing".into(), candidates),
        };
        if !is_last {
            return Ok(None);
        }
        let told = join_all(places.into_iter().take(MAX_TOLD).map(|at| self.candidate(&field, at))).await;
        let candidates = told.into_iter().collect::<Result<Vec<_>>>()?;
        let nearest = candidates.iter().map(Candidate::to_string).collect::<Vec<_>>().join("; ");
        let nearest = if nearest.is_empty() { nearest } else { format!(" Nearest: {nearest}.") };
        let error = Error::new(code, format!("The recorded element {why}.{nearest}"));
        Err(error.with_evidence(json!({ "candidates": candidates })))
    }

    /// Asks the person for a frame that the target was in.
    async fn documents_for(&self, target: &Target) -> Result<Documents> {
        let Documents { open, closed } = self.documents().await?;
        let is_needed =
            |shown: &Shown| target.frames.iter().any(|frame| origin_of(&frame.url) == origin_of(&shown.url));
        match closed.into_iter().find(|(shown, _)| is_needed(shown)) {
            Some((_, access)) => self.require(access).await.and(self.documents().await),
            None => Ok(Documents { open, closed: Vec::new() }),
        }
    }

    /// Those that the recorded selector finds and, with `is_thorough`, all that come near.
    async fn candidates(&self, documents: &Documents, input: &Recognize, is_thorough: bool) -> Result<Field> {
        let target = &input.target;
        let gather = |document| async move {
            let parent = |inner: &&Shown| documents.open.iter().find(|outer| Some(&outer.id) == inner.parent.as_ref());
            let frames: Vec<_> =
                std::iter::successors(Some(document), parent).filter(|one| one.parent.is_some()).collect();
            let gathered = self.candidates_in(document, &frames, input, is_thorough);
            match frames.len() {
                depth if depth != target.frames.len() => Ok(Vec::new()),
                0 => gathered.await,
                _ => Ok(timeout(FRAME_WAIT_MS, gathered).await.and_then(Result::ok).unwrap_or_default()),
            }
        };
        let mut field = Field::default();
        for found in join_all(documents.open.iter().map(gather)).await {
            let (found, first) = (found?, field.seen.len());
            let nodes: Vec<_> = found.iter().map(|(handle, ..)| handle.node).collect();
            for (handle, mut seen, line) in found {
                let around = nodes.iter().enumerate().filter(|(_, node)| **node != handle.node && line.contains(node));
                seen.inside = around.map(|(at, _)| first + at).collect();
                field.handles.push(handle);
                field.seen.push(seen);
            }
        }
        Ok(field)
    }

    /// `frames` are the document and those around it, without the main one. Each candidate comes with its ancestors.
    async fn candidates_in(
        &self,
        document: &Shown,
        frames: &[&Shown],
        Recognize { target, purpose, intent, .. }: &Recognize,
        is_thorough: bool,
    ) -> Result<Vec<(Handle, Seen, Vec<NodeId>)>> {
        let select = async |css: &str| {
            let found: Matches = self.ask(&document.id, json!({ "kind": "locate", "css": css })).await?;
            Ok::<_, Error>(found.matches.into_iter().flatten().map(|found| found.node).collect::<Vec<_>>())
        };
        let selected = select(&target.selector).await?;
        // A selector holds in one shadow root, and may find an element in each of many.
        let most = if target.shadow_hosts.is_empty() { MAX_PER_SELECTOR } else { 8 * MAX_PER_SELECTOR };
        let mut nodes: Vec<_> = selected.iter().copied().take(most).collect();
        let (mut survey, mut submitter, has_intent) = (None, None, intent.is_some());
        if is_thorough {
            for css in matching::selectors(target, *purpose) {
                nodes.extend(select(&css).await?.into_iter().take(MAX_PER_SELECTOR));
            }
            let whole = survey.insert(self.survey_of(document).await?);
            submitter = intent.filter(|intent| intent.submits).and_then(|_| matching::submitter(whole));
            nodes.extend(matching::shortlist(target, whole).into_iter().chain(submitter));
        }
        nodes.sort_unstable();
        nodes.dedup();
        let mut path = Vec::new();
        for frame in frames.iter().rev() {
            path.push(self.ask::<i32>(&frame.id, json!({ "kind": "index" })).await?);
        }
        let capture = |&node| self.ask_and_catch_up::<Capture>(&document.id, "capture", Some(node), json!({}));
        let captures = join_all(nodes.iter().map(capture)).await.into_iter().collect::<Result<Vec<_>>>()?;
        let id = document.id.clone();
        let described = self.with_recorder(move |recorder, _| {
            let frames = recorder.frames_of(&id, &path, now());
            let describe = |capture: Capture| {
                let (node, line) = (capture.subject(), capture.line(capture.subject()));
                let standing = if has_intent { Standing::of(&capture, survey.as_ref()) } else { Standing::default() };
                let standing = Standing { submits: submitter == Some(node), ..standing };
                let target = Target { frames: frames.clone(), ..recorder.target_of(&id, capture, now())? };
                let seen = Seen { target, is_selected: selected.contains(&node), inside: Vec::new(), standing };
                Some((Handle { document: id.as_str().into(), node }, seen, line))
            };
            captures.into_iter().map(describe).collect::<Option<Vec<_>>>()
        });
        described.await?.ok_or_else(stale)
    }

    async fn unreadiness(&self, handle: &Handle, purpose: Purpose) -> Result<Option<(ErrorCode, &'static str)>> {
        Ok(match purpose {
            Purpose::Set | Purpose::Contain => None,
            Purpose::Use => {
                let is_visible: bool = self.ask_of(handle, "visible", json!({})).await?;
                (!is_visible).then_some((ErrorCode::TargetNotVisible, "is in the page, but not shown"))
            }
            Purpose::Key => {
                let focused: PickedOut = self.ask(&handle.document, json!({ "kind": "pick_out" })).await?;
                (focused.node != Some(handle.node)).then_some((ErrorCode::TargetAmbiguous, "does not have the focus"))
            }
        })
    }

    async fn candidate(&self, field: &Field, at: usize) -> Result<Candidate> {
        let (handle, Target { role, name, text, selector, context, .. }) =
            (field.handles[at].clone(), field.seen[at].target.clone());
        let name = [name, text.unwrap_or_default(), selector].into_iter().find(|text| !text.is_empty());
        self.write(move |writer, _| writer.candidate(&handle, &role, &name.unwrap_or_default(), context.as_deref()))
            .await
    }

    async fn read(&self, handle: &Handle, part: fn(&Capture, NodeId) -> Option<&str>) -> Result<Option<String>> {
        let (document, node) = (handle.document.clone(), handle.node);
        let mut capture: Capture = self.ask_and_catch_up(&document, "capture", Some(node), json!({})).await?;
        self.with_recorder(move |recorder, _| {
            recorder.conceal(&document, &mut capture);
            part(&capture, node).map(|text| recorder.redactor().text(text))
        })
        .await
    }

    async fn level(&self, handle: &Handle) -> Result<Option<f64>> {
        let level = self.read(handle, |capture, node| capture.get(node)?.attr("aria-valuenow")).await?;
        Ok(level.and_then(|level| level.trim().parse().ok()))
    }

    async fn survey_of(&self, document: &Shown) -> Result<Capture> {
        let survey: Survey = self.ask_and_catch_up(&document.id, "survey", None, json!({ "boxes": false })).await?;
        Ok(survey.capture)
    }

    pub(super) async fn find_refusal(&self) -> Result<WayOut> {
        for document in self.documents().await?.open {
            for (node, notice) in consent::answers(&self.survey_of(&document).await?).into_iter().take(MAX_TOLD) {
                let handle = Handle { document: document.id.as_str().into(), node };
                let capture: Capture = self.ask_and_catch_up(&document.id, "capture", Some(node), json!({})).await?;
                if consent::is_overlay(&capture, notice) && self.unreadiness(&handle, Purpose::Use).await?.is_none() {
                    return Ok(WayOut { button: Some(self.describe_capture(handle.document, capture).await?) });
                }
            }
        }
        Ok(WayOut::default())
    }

    async fn recognized(&self, field: &Field, at: usize, changed: Vec<&str>) -> Result<Recognized> {
        let Geometry { area, .. } = self.ask_of(&field.handles[at], "geometry", json!({})).await?;
        let Scrolled { x, y, .. } = self.ask_of(&field.handles[at], "offset", json!({})).await?;
        Ok(Recognized {
            element: self.candidate(field, at).await?,
            changed: changed.into_iter().map(String::from).collect(),
            area: [area.0, area.1, area.2, area.3],
            scrolled: Point { x: x as i32, y: y as i32 },
            level: if field.seen[at].target.role == "slider" { self.level(&field.handles[at]).await? } else { None },
            value: None,
        })
    }
}
