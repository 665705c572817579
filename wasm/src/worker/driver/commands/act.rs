//! Which code carries out which command, and those that use the pointer.

use serde_json::{Value, json};
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{self, Action, Aim, Scrolled},
    payload::{self, Button, Modifier, Point},
};

use super::{
    actionability::{Aimed, Demands},
    job::Job,
};
use crate::{
    capture::Capture,
    driver::{
        Access,
        answers::{Scroller, Toggled},
        modifier_bits,
    },
    recorder::StepAction,
    snapshot::Handle,
    target,
};
use crate::{
    platform::now, worker::driver::commands::send, worker::driver::page_access::access_to, worker::errors::invalid,
};

const TOGGLES: &str = "input[type=checkbox], input[type=radio], [aria-checked], [aria-pressed]";
/// A sortable list gives way by one row for each move, so a drag's moves are shorter than a row.
const DRAG_STEP_PX: f64 = 10.0;
const DRAG_STEPS: (u32, u32) = (5, 50);
/// The wheel takes a few frames to start a scroll.
const WHEEL_WAIT_MS: i64 = 400;
/// Some boxes change only once their server has agreed.
const TOGGLE_WAIT_MS: i64 = 2000;

pub fn aim_at(selector: &str) -> Aim {
    Aim { selector: Some(selector.into()), ..Aim::default() }
}

impl Job {
    pub(super) async fn perform(&self, action: &Action) -> Result<Value> {
        let plain = |()| json!({});
        match action {
            Action::Navigate(input) => self.navigate(&input.url).await.map(plain),
            Action::Back(_) => self.traverse(-1).await.map(plain),
            Action::Forward(_) => self.traverse(1).await.map(plain),
            Action::Reload(_) => self.reload().await.map(plain),
            Action::Click(input) => self.click(input).await.map(plain),
            Action::Type(input) => self.type_into(input).await.map(|entered| json!(entered)),
            Action::Select(input) => self.select(input).await.map(|entered| json!(entered)),
            Action::Check(input) => self.check_box(input).await.map(plain),
            Action::Hover(input) => self.hover(&input.aim).await.map(plain),
            Action::Keyboard(input) => self.keyboard(input).await.map(plain),
            Action::Scroll(input) => self.scroll(input).await.map(|scrolled| json!(scrolled)),
            Action::Drag(input) => self.drag(input).await.map(plain),
            Action::Upload(input) => self.upload(input).await.map(plain),
            Action::Download(input) => self.download(&input.selector).await.map(|saved| json!(saved)),
            Action::Wait(input) => self.wait(input).await.map(plain),
            Action::Dialog(input) => self.answer_dialog(input).await.map(plain),
            Action::Screenshot(input) => self.screenshot(input).await.map(|photo| json!(photo)),
            Action::Evaluate(input) => self.evaluate(&input.code).await.map(|result| json!({ "result": result })),
            Action::Snapshot(input) => self.snapshot(input).await.map(|outline| json!(outline)),
            Action::Find(input) => self.find(input).await.map(|found| json!(found)),
            Action::FindRefusal { .. } => self.find_refusal().await.map(|refusal| json!(refusal)),
            Action::Recognize(input) => self.recognize(input).await.map(|recognized| json!(recognized)),
            Action::Describe(input) => self.describe_as_target(&input.selector).await.map(|described| json!(described)),
            Action::Text(input) => self.text(input).await.map(|read| json!(read)),
            Action::Content(_) => self.content().await.map(|content| json!({ "content": content })),
            Action::Observe(input) => self.observe(input).await.map(|observation| json!(observation)),
            Action::Url(_) | Action::Title(_) => self.read_title().await.map(plain),
            Action::OpenPage(drive::OpenPage { url: Some(url), .. }) => self.navigate(url).await.map(plain),
            Action::ClosePage(_) => self.close().await.map(plain),
            Action::StartVideo { options, .. } => {
                self.start_video(*options).await.map(|video| json!({ "video": video }))
            }
            _ => Ok(json!({})),
        }
    }

    async fn click(&self, input: &drive::Click) -> Result<()> {
        let (button, count) = (input.button.unwrap_or(Button::Left), input.count.unwrap_or(1));
        if !(1..=3).contains(&count) {
            return Err(invalid("A click's count goes from 1 to 3."));
        }
        let aimed = self.aim_to_click(&input.aim, button, count, &input.modifiers).await?;
        self.press(aimed.point, button, count, &input.modifiers).await
    }

    /// Finds the target, makes it the step's, and waits for whatever word of the person the click needs.
    pub(super) async fn aim_to_click(
        &self,
        aim: &Aim,
        button: Button,
        count: u8,
        modifiers: &[Modifier],
    ) -> Result<Aimed> {
        loop {
            let aimed = self.aim(aim, Demands::POINTER).await?;
            let (kind, href) = aimed.facts.as_ref().map_or(("", ""), |facts| (&facts.kind, &facts.href));
            if kind == "file" {
                return Err(invalid("That would open the system's file dialog. Use `upload` on this element."));
            }
            // On Linux it pastes what the person last selected.
            if button == Button::Middle && self.guards_clipboard() && href.is_empty() {
                return Err(Error::new(
                    ErrorCode::NotPermitted,
                    "Here a middle click is only for links, since it can paste.",
                ));
            }
            // A link that opens a new tab would send its request before the debugger could hold it.
            if button != Button::Right && href.starts_with("http") {
                let href = href.to_owned();
                let access = self.with(move |worker, _| access_to(&worker.recording, &href)).await?;
                if access != Access::Open {
                    self.require(access).await?;
                    continue;
                }
            }
            self.note_click(&aimed, button, count, modifiers).await?;
            if button == Button::Right || !self.had_to_ask(&aimed.handle, None).await? {
                return Ok(aimed);
            }
        }
    }

    async fn note_click(&self, aimed: &Aimed, button: Button, count: u8, modifiers: &[Modifier]) -> Result<()> {
        let modifiers = modifiers.to_vec();
        let pick = if aimed.facts.is_some() { Capture::subject } else { target::acted_on };
        let step = move |target: &tabtrace_schema::Target, _| {
            let text = target.text.clone().unwrap_or_else(|| target.name.clone());
            StepAction::Click(payload::Click { text, button, count: count.into(), modifiers, offset: None })
        };
        self.note_target(&aimed.handle, pick, step).await.map(drop)
    }

    pub(super) async fn press(
        &self,
        [x, y]: [f64; 2],
        button: Button,
        count: u8,
        modifiers: &[Modifier],
    ) -> Result<()> {
        let event = |kind, count| json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": count, "modifiers": modifier_bits(modifiers) });
        let events = (1..=count).flat_map(|count| [event("mousePressed", count), event("mouseReleased", count)]);
        self.input("Input.dispatchMouseEvent", events.collect()).await
    }

    async fn check_box(&self, input: &drive::Check) -> Result<()> {
        let checked = input.checked.unwrap_or(true);
        let aimed = self.aim(&aim_at(&input.selector), Demands { control: Some(TOGGLES), ..Demands::POINTER }).await?;
        let no_box = || {
            Error::new(
                ErrorCode::TargetNotEditable,
                "The element is no checkbox, radio button or switch. Click it instead.",
            )
        };
        let was = aimed.facts.as_ref().and_then(|facts| facts.checked).ok_or_else(no_box)?;
        self.note_target(&aimed.handle, Capture::subject, move |_, _| StepAction::Check(payload::Check { checked }))
            .await?;
        if was == checked {
            return Ok(());
        }
        self.press(aimed.point, Button::Left, 1, &[]).await?;
        let began = now();
        loop {
            match self.ask_of::<Toggled>(&aimed.handle, "checked", json!({})).await {
                Ok(toggled) if toggled.checked != Some(checked) && now() - began < TOGGLE_WAIT_MS => {
                    self.pause_a_frame().await?
                }
                Ok(toggled) if toggled.checked != Some(checked) => break,
                Err(error) if error.code != ErrorCode::StaleRef => return Err(error),
                _ => return Ok(()),
            }
        }
        let is_radio = aimed.facts.is_some_and(|facts| facts.kind == "radio") && !checked;
        let hint = if is_radio { " A radio button is cleared by choosing another." } else { "" };
        Err(Error::new(ErrorCode::ValueRejected, format!("It was clicked, and stayed as it was.{hint}")))
    }

    async fn hover(&self, aim: &Aim) -> Result<()> {
        let aimed = self.aim(aim, Demands { enabled: false, ..Demands::POINTER }).await?;
        self.has_acted.set(true);
        self.note_target(&aimed.handle, Capture::subject, |_, _| StepAction::Hover).await.map(drop)
    }

    async fn drag(&self, input: &drive::Drag) -> Result<()> {
        let to = Aim { selector: input.to.clone(), x: input.to_x, y: input.to_y };
        if to.selector.is_none() && to.x.is_none() {
            return Err(invalid("Give the destination: `to`, or toX and toY."));
        }
        // Looked for first, so that no button goes down for a destination that is not there.
        let end = self.aim(&to, Demands::default()).await?;
        let from = self.aim(&input.aim, Demands::POINTER).await?;
        let spotted = self.spot(&end.handle).await?;
        let document = end.handle.document.clone();
        let destination =
            self.with_recorder(move |recorder, _| recorder.target_of(&document, spotted.spot.capture, now())).await?;
        let step = |_: &_, _| {
            StepAction::Drag(payload::Drag { destination: destination.map(Box::new), delta: Point::default() })
        };
        self.note_target(&from.handle, Capture::subject, step).await?;

        let event = |kind, [x, y]: [f64; 2]| {
            vec![json!({ "type": kind, "x": x, "y": y, "button": "left", "buttons": 1, "clickCount": 1 })]
        };
        self.input("Input.dispatchMouseEvent", event("mousePressed", from.point)).await?;
        let mut at = from.point;
        let moved = async {
            let end = self.aim(&to, Demands::default()).await?.point;
            let distance = (end[0] - from.point[0]).hypot(end[1] - from.point[1]);
            let steps = ((distance / DRAG_STEP_PX) as u32).clamp(DRAG_STEPS.0, DRAG_STEPS.1);
            // A drag library also waits for the pointer to be seen moving over its target.
            for part in (1..steps).map(|step| f64::from(step) / f64::from(steps)).chain([0.99, 1.0]) {
                at = [0, 1].map(|axis| from.point[axis] + (end[axis] - from.point[axis]) * part);
                self.input("Input.dispatchMouseEvent", event("mouseMoved", at)).await?;
            }
            self.ask::<serde::de::IgnoredAny>(&from.handle.document, json!({ "kind": "rest" })).await
        };
        let moved = moved.await;
        // Releasing the button would drop the element wherever it has got to.
        if let Err(error) = self.check_stop() {
            send(self.tab, None, "Input.cancelDragging", json!({}));
            return Err(error);
        }
        self.input("Input.dispatchMouseEvent", event("mouseReleased", at)).await?;
        moved?;
        let moved_by = Point { x: (at[0] - from.point[0]).round() as i32, y: (at[1] - from.point[1]).round() as i32 };
        self.amend_step(move |action, _| {
            if let StepAction::Drag(drag) = action {
                drag.delta = moved_by;
            }
        })
        .await
    }

    async fn scroll(&self, input: &drive::Scroll) -> Result<Scrolled> {
        let by = [input.x, input.y].map(Option::unwrap_or_default);
        let (scroller, point) = match &input.selector {
            Some(selector) => {
                let aimed =
                    self.aim(&aim_at(selector), Demands { uncovered: by != [0.0; 2], ..Demands::default() }).await?;
                let scroller: Scroller = self.ask_of(&aimed.handle, "scroller", json!({})).await?;
                (Handle { node: scroller.node, ..aimed.handle }, aimed.point)
            }
            None if by == [0.0; 2] && input.x.or(input.y).is_none() => {
                return Err(invalid("Give x or y in pixels, or an element to scroll into view."));
            }
            None => {
                let main = self.main_document().await?;
                let scroller: Scroller = self.ask(&main, json!({ "kind": "scroller" })).await?;
                (Handle { document: main.into(), node: scroller.node }, scroller.point.unwrap_or_default())
            }
        };
        self.note_target(&scroller, Capture::subject, |_, _| {
            StepAction::Scroll(payload::Scroll { to: Point::default() })
        })
        .await?;
        let offset = || self.ask_of::<Scrolled>(&scroller, "offset", json!({}));
        let (before, began) = (offset().await?, now());
        let has_room = |by: f64, at: i64, most: i64| (by > 0.0 && at < most) || (by < 0.0 && at > 0);
        if by != [0.0; 2] {
            let wheel = json!({ "type": "mouseWheel", "x": point[0], "y": point[1], "deltaX": by[0], "deltaY": by[1] });
            self.input("Input.dispatchMouseEvent", vec![wheel]).await?;
        }
        let should_move = has_room(by[0], before.x, before.max_x) || has_room(by[1], before.y, before.max_y);
        while should_move
            && now() - began < WHEEL_WAIT_MS
            && offset().await.is_ok_and(|at| (at.x, at.y) == (before.x, before.y))
        {
            self.pause().await?;
        }
        self.has_acted.set(true);
        self.settle(began).await?;
        let after = offset().await?;
        let to = Point { x: after.x as i32, y: after.y as i32 };
        self.amend_step(move |action, _| *action = StepAction::Scroll(payload::Scroll { to })).await.map(|()| after)
    }
}
