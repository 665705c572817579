//! From a selector or a point to an element that is ready for input.

use futures_util::future::{join, join_all};
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result, Target,
    drive::{Aim, Candidate},
};

use super::job::{Job, stale};
use crate::{
    capture::{Capture, NodeId},
    driver::{
        Selector,
        answers::{Inspection, Match, Matches, PickedOut, Reach, Spotted},
    },
    recorder::{Shown, StepAction},
    snapshot::Handle,
    target,
};
use crate::{
    platform::{now, sleep},
    worker::driver::page_access::Documents,
    worker::errors::invalid,
};

const MAX_CANDIDATES: usize = 8;
const PICTURE_WAIT_MS: i64 = 1500;
/// Where an element is scrolled to in turn, to get it out from under a bar at the edge.
const ALIGNMENTS: [Option<&str>; 4] = [None, Some("center"), Some("end"), Some("start")];

#[derive(Clone, Copy, Default)]
pub struct Demands {
    /// The kinds of control that a label or a wrapper may stand for, as a selector.
    pub control: Option<&'static str>,
    pub enabled: bool,
    pub uncovered: bool,
    /// The pointer is moved onto it, and it has to stay where it is.
    pub pointed_at: bool,
}

impl Demands {
    pub const POINTER: Self = Self { control: None, enabled: true, uncovered: true, pointed_at: true };
}

pub struct Aimed {
    pub handle: Handle,
    /// In the tab's viewport.
    pub point: [f64; 2],
    /// None for a point that was given as such.
    pub facts: Option<Inspection>,
}

impl Job {
    /// The matches as the page is now. Frames are searched when the main document shows none.
    pub(super) async fn matches(&self, documents: &Documents, selector: &str) -> Result<Vec<(Handle, Match)>> {
        let parsed = Selector::parse(selector);
        if let Selector::Ref(number) = parsed {
            let handle = self
                .with(move |worker, tab| {
                    worker.driver.pages.state_of(&worker.recording, tab).refs.handle(number).cloned()
                })
                .await?;
            let handle = handle
                .filter(|handle| documents.open.iter().any(|document| *document.id == *handle.document))
                .ok_or_else(stale)?;
            let found = Match { node: handle.node, visible: true, text: String::new() };
            return Ok(vec![(handle, found)]);
        }
        if selector.trim().trim_start_matches("text=").is_empty() {
            return Err(invalid("The selector is empty. Give a ref such as e12, CSS, or text=Save."));
        }
        let mut all = Vec::new();
        for group in [documents.open.get(..1), documents.open.get(1..)].into_iter().flatten() {
            let answers =
                join_all(group.iter().map(|document| self.ask::<Matches>(&document.id, parsed.query()))).await;
            for (document, answer) in group.iter().zip(answers) {
                let matches = match answer {
                    Err(error) if error.code == ErrorCode::StaleRef => continue,
                    answer => answer?.matches.ok_or_else(|| {
                        invalid(format!(
                            "{selector:?} is not a CSS selector. Give a ref such as e12, CSS, or text=Save."
                        ))
                    })?,
                };
                all.extend(
                    matches
                        .into_iter()
                        .map(|found| (Handle { document: document.id.as_str().into(), node: found.node }, found)),
                );
            }
            all = parsed.narrow(all);
            if all.iter().any(|(_, found)| found.visible) {
                break;
            }
        }
        Ok(all)
    }

    /// Waits until the selector means one element.
    pub(super) async fn locate(&self, selector: &str) -> Result<(Documents, Handle)> {
        loop {
            let documents = self.documents().await?;
            let mut matches = self.matches(&documents, selector).await?;
            let is_visible = matches.first().is_some_and(|(_, found)| found.visible);
            match matches.len() {
                1 => return Ok((documents, matches.remove(0).0)),
                0 if self.is_late_for_target() => {
                    let candidates = self.nearest(selector).await.unwrap_or_default();
                    return Err(with_candidates(
                        ErrorCode::TargetNotFound,
                        format!("Nothing matches {selector:?}."),
                        "Nearest",
                        candidates,
                    ));
                }
                count @ 2.. if is_visible => {
                    let described =
                        join_all(matches.iter().take(MAX_CANDIDATES).map(|(handle, _)| self.describe(handle))).await;
                    let message = format!("{selector:?} matches {count} visible elements. Use the ref of one.");
                    return Err(with_candidates(
                        ErrorCode::TargetAmbiguous,
                        message,
                        "They are",
                        described.into_iter().flatten().collect(),
                    ));
                }
                2.. if self.is_late_for_target() => return Err(not_visible()),
                _ => self.pause_a_frame().await?,
            }
        }
    }

    pub(super) async fn pause_a_frame(&self) -> Result<()> {
        sleep(25).await;
        self.pause().await
    }

    async fn describe(&self, handle: &Handle) -> Result<Candidate> {
        let capture = self.ask_and_catch_up(&handle.document, "capture", Some(handle.node), json!({})).await?;
        self.describe_capture(handle.document.clone(), capture).await
    }

    pub(super) async fn describe_capture(&self, document: std::rc::Rc<str>, mut capture: Capture) -> Result<Candidate> {
        self.write(move |writer, recorder| {
            recorder.conceal(&document, &mut capture);
            let Target { role, name, text, context, selector, .. } = target::describe(&capture, capture.subject());
            let name = [name, text.unwrap_or_default(), selector]
                .into_iter()
                .find(|text| !text.is_empty())
                .unwrap_or_default();
            writer.candidate(&Handle { document, node: capture.subject() }, &role, &name, context.as_deref())
        })
        .await
    }

    /// Waits until the element is visible, still, enabled and not covered, as far as `demands` asks.
    pub(super) async fn aim(&self, aim: &Aim, demands: Demands) -> Result<Aimed> {
        let offset = match (aim.x, aim.y) {
            (Some(x), Some(y)) => Some([x, y]),
            (None, None) => None,
            _ => return Err(invalid("Give both x and y, or neither.")),
        };
        let Some(selector) = &aim.selector else {
            let point = offset.ok_or_else(|| invalid("Give a selector or a ref, or x and y."))?;
            let handle = self.pick_out(Some(point)).await?;
            if demands.pointed_at {
                self.move_pointer(point).await?;
            }
            return Ok(Aimed { handle, point, facts: None });
        };
        let is_ref = matches!(Selector::parse(selector), Selector::Ref(_));
        for alignment in ALIGNMENTS.into_iter().cycle() {
            let (documents, handle) = self.locate(selector).await?;
            let obstacle = match self.try_aim(&documents, handle, offset, alignment, demands).await {
                Ok(Ok(aimed)) => return Ok(aimed),
                Ok(Err(obstacle)) => obstacle,
                // The page has drawn the element anew.
                Err(error) if error.code == ErrorCode::StaleRef && !is_ref => Obstacle::Moving,
                Err(error) => return Err(error),
            };
            if self.is_late_for_target() {
                return Err(self.explain(obstacle).await);
            }
            self.pause_a_frame().await?;
        }
        Err(stale())
    }

    async fn try_aim(
        &self,
        documents: &Documents,
        mut handle: Handle,
        offset: Option<[f64; 2]>,
        scroll: Option<&str>,
        demands: Demands,
    ) -> Result<std::result::Result<Aimed, Obstacle>> {
        if let Some(kinds) = demands.control {
            handle.node = self.ask_of(&handle, "control", json!({ "kinds": kinds })).await?;
        }
        let first = match self.look(documents, &handle, json!({ "offset": offset, "scroll": scroll }), demands).await? {
            Ok(first) => first,
            obstacle => return Ok(obstacle),
        };
        let pictures = self.watch(|watch| watch.pictures_asked);
        if demands.pointed_at {
            // The move waits for the page's next frame, and the step's copy of the page is taken meanwhile.
            let (moved, spotted) = join(self.move_pointer(first.point), self.spot(&handle)).await;
            self.spotted.replace(Some((handle.clone(), moved.and(spotted)?)));
        } else if !first.facts.as_ref().is_some_and(|facts| facts.animated) {
            return Ok(Ok(first));
        }
        let look_again = || self.look(documents, &handle, json!({ "offset": offset, "again": true }), demands);
        let mut second = look_again().await?;
        // An icon that is swapped under the pointer has no size until its new picture has come.
        if self.watch(|watch| watch.pictures_asked > pictures) {
            let began = now();
            while self.watch(|watch| watch.awaits_picture_after(pictures)) && now() - began < PICTURE_WAIT_MS {
                self.pause().await?;
            }
            second = look_again().await?;
        }
        let is_still = |second: &Aimed| (0..2).all(|axis| (second.point[axis] - first.point[axis]).abs() < 0.1);
        Ok(second.and_then(|second| if is_still(&second) { Ok(second) } else { Err(Obstacle::Moving) }))
    }

    async fn look(
        &self,
        documents: &Documents,
        handle: &Handle,
        query: serde_json::Value,
        demands: Demands,
    ) -> Result<std::result::Result<Aimed, Obstacle>> {
        let mut facts: Inspection = self.ask_of(handle, "inspect", query).await?;
        // A slider lies under its own thumb, and gets no pointer from `type`.
        let is_set_by_script = facts.kind == "range" && !demands.pointed_at;
        let mut reach = Reach { cover: facts.reach.cover.take(), ..facts.reach };
        let mut document = documents.open.iter().find(|document| *document.id == *handle.document).ok_or_else(stale)?;
        loop {
            let Some(point) = reach.point else { return Ok(Err(Obstacle::Hidden)) };
            if demands.enabled && facts.disabled {
                return Ok(Err(Obstacle::Disabled));
            }
            if let Some(cover) = reach.cover.filter(|_| demands.uncovered && !is_set_by_script) {
                return Ok(Err(Obstacle::Covered(document.id.clone(), Box::new(cover))));
            }
            let Some(parent) = documents.open.iter().find(|outer| Some(&outer.id) == document.parent.as_ref()) else {
                return Ok(Ok(Aimed { handle: handle.clone(), point, facts: Some(facts) }));
            };
            let index: i32 = self.ask(&document.id, json!({ "kind": "index" })).await?;
            let query = json!({ "kind": "through_frame", "index": index, "url": document.url, "point": point, "width": reach.width });
            (reach, document) = (self.ask(&parent.id, query).await?, parent);
        }
    }

    async fn explain(&self, obstacle: Obstacle) -> Error {
        match obstacle {
            Obstacle::Hidden => not_visible(),
            Obstacle::Disabled => Error::new(
                ErrorCode::TargetDisabled,
                "The element is disabled. Something else in the page may have to be done first.",
            ),
            Obstacle::Moving => Error::new(
                ErrorCode::Timeout,
                "The element kept moving, or being drawn anew. Wait for the page, or click a point.",
            ),
            Obstacle::Covered(document, cover) => match self.describe_capture(document.into(), *cover).await {
                Ok(cover) => {
                    let message = format!("The element is covered by {cover}. Close or use that first.");
                    Error::new(ErrorCode::TargetCovered, message).with_evidence(json!({ "cover": cover }))
                }
                Err(error) => error,
            },
        }
    }

    pub(super) async fn move_pointer(&self, [x, y]: [f64; 2]) -> Result<()> {
        self.cdp("Input.dispatchMouseEvent", json!({ "type": "mouseMoved", "x": x, "y": y })).await.map(drop)
    }

    /// The element at a point, or the one with the focus. Input would reach it, so each frame on the way needs its grant.
    pub(super) async fn pick_out(&self, mut point: Option<[f64; 2]>) -> Result<Handle> {
        let documents = self.documents().await?;
        let blank = || Error::new(ErrorCode::TargetNotFound, "The page is blank. Navigate first.");
        let mut document = documents.open.first().ok_or_else(blank)?.id.clone();
        loop {
            let picked: PickedOut = self.ask(&document, json!({ "kind": "pick_out", "point": point })).await?;
            let Some(frame) = picked.frame else {
                let outside = || {
                    Error::new(
                        ErrorCode::TargetNotVisible,
                        "That point is outside the viewport. Scroll first; points are in CSS pixels.",
                    )
                };
                return Ok(Handle { document: document.into(), node: picked.node.ok_or_else(outside)? });
            };
            document = self.enter_frame(&document, &frame.place).await?.id;
            point = point.map(|_| frame.point);
        }
    }

    /// The document in a frame, once the caller may reach it.
    pub(super) async fn enter_frame(&self, parent: &str, place: &(i32, String)) -> Result<Shown> {
        let Documents { open, closed } = self.documents().await?;
        let all = open.into_iter().map(|document| (document, crate::driver::Access::Open)).chain(closed);
        let mut placed = Vec::new();
        for (document, access) in all.filter(|(document, _)| document.parent.as_deref() == Some(parent)) {
            if self.ask::<i32>(&document.id, json!({ "kind": "index" })).await.ok() == Some(place.0) {
                placed.push((document, access));
            }
        }
        let is_only = placed.len() == 1;
        let closed = || {
            Error::new(
                ErrorCode::UrlRefused,
                "That frame cannot be reached: it has not loaded, or is closed to Tabtrace.",
            )
        };
        let (document, access) =
            placed.into_iter().find(|(document, _)| is_only || document.url == place.1).ok_or_else(closed)?;
        self.require(access).await.map(|()| document)
    }

    pub(super) async fn spot(&self, handle: &Handle) -> Result<Spotted> {
        self.ask_and_catch_up(&handle.document, "spot", Some(handle.node), json!({})).await
    }

    /// Makes the command's step one on this element. Gives whether that is a secret field.
    pub(super) async fn note_target(
        &self,
        handle: &Handle,
        pick: fn(&Capture) -> NodeId,
        action: impl FnOnce(&Target, bool) -> StepAction + 'static,
    ) -> Result<bool> {
        let spotted = match self.spotted.take() {
            Some((of, spotted)) if of == *handle => spotted,
            _ => self.spot(handle).await?,
        };
        self.acted_in.replace(Some(handle.document.clone()));
        let (step, document) = (self.step.borrow().clone().unwrap_or_default(), handle.document.clone());
        self.with_recorder(move |recorder, _| {
            let mut is_secret = false;
            let action = |target: &Target, secret| {
                is_secret = secret;
                action(target, secret)
            };
            recorder.aim_command(&step, &document, spotted, pick, action, now());
            is_secret
        })
        .await
    }

    /// Changes what the command's step says that it did.
    pub(super) async fn amend_step(
        &self,
        amend: impl FnOnce(&mut StepAction, &mut tabtrace_schema::PageState) + 'static,
    ) -> Result<()> {
        let step = self.step.borrow().clone().unwrap_or_default();
        self.with_recorder(move |recorder, _| {
            recorder.command_step(&step).map(|step| amend(&mut step.action, &mut step.before))
        })
        .await
        .map(drop)
    }
}

enum Obstacle {
    Hidden,
    Disabled,
    Moving,
    Covered(String, Box<Capture>),
}

fn not_visible() -> Error {
    Error::new(
        ErrorCode::TargetNotVisible,
        "The element is in the page but not visible. Open what holds it first, such as its menu or tab.",
    )
}

fn with_candidates(code: ErrorCode, mut message: String, heading: &str, candidates: Vec<Candidate>) -> Error {
    if !candidates.is_empty() {
        message +=
            &format!(" {heading}: {}.", candidates.iter().map(Candidate::to_string).collect::<Vec<_>>().join("; "));
    }
    Error::new(code, message).with_evidence(json!({ "candidates": candidates }))
}
