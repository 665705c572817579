//! Records clicks, drags and scrolls.

use tabtrace_schema::{
    Actor, REDACTED, Target,
    payload::{Button, Click, Drag, Modifier, Point, Scroll},
};

use super::{
    Recorder,
    documents::MessageContext,
    timeline::{DOUBLE_CLICK_MS, OpenStep, Phase, StepAction},
};
use crate::{
    capture::Capture,
    sensor::{InputSnapshot, Press, Release},
    target::{acted_on, part_hit},
};

/// A pointer that moves this far while pressed is dragging.
const DRAG_PX: i64 = 10;
/// The browser's synthetic click for a key or a label follows within this time.
const SYNTHETIC_CLICK_MS: i64 = 1000;
/// Scrolling is one step until it has paused for this long. Turns of the wheel are further apart than keystrokes.
const SCROLL_PAUSE_MS: i64 = 800;

fn is_native_list(target: &Target) -> bool {
    matches!(target.tag.as_str(), "select" | "option" | "optgroup")
}

impl Recorder {
    pub(super) fn pressed(&mut self, at: MessageContext, mut press: Press) {
        let button = match press.button {
            0 => Button::Left,
            1 => Button::Middle,
            2 => Button::Right,
            _ => return,
        };
        if self.typed_on_keypad(at, &mut press.spot) {
            return;
        }
        let resolved = self.resolve_target(at, &mut press.spot, acted_on);
        self.add_hovers(at, &resolved, press.reveals);
        // Opening a select is not a step. Choosing from it is.
        if is_native_list(&resolved.target) && button == Button::Left && !press.is_taken_over {
            return self.join(at.tab, at.ts);
        }
        let offset = press.spot.capture.offset_in(resolved.node, press.at.x.into(), press.at.y.into());
        let is_identified = resolved.target.selector != REDACTED;
        let click = Click {
            offset,
            part: part_hit(&press.spot.capture, resolved.node).filter(|_| is_identified && !press.is_in_editor),
            is_in_editor: press.is_in_editor,
            ..Click::on(&resolved.target, button, press.modifiers)
        };
        let control = resolved.control.filter(|control| *control != resolved.node && is_identified);
        let control_target = control.map(|control| {
            let target = self.describe(at, &mut press.spot.capture, |_| control).1;
            Box::new(Target { frames: resolved.target.frames.clone(), ..target })
        });
        // A context menu swallows the release.
        if let Some(step) =
            self.add_step(at, Actor::Human, resolved, StepAction::Click(click)).filter(|_| button == Button::Left)
        {
            step.phase = Phase::Pressed(press.at);
            step.control_target = control_target;
        }
    }

    pub(super) fn released(&mut self, at: MessageContext, release: Release) {
        let over = release.over.map(|mut capture| {
            let (node, target) = self.describe(at, &mut capture, acted_on);
            (node, target, capture.offset_in(node, release.at.x.into(), release.at.y.into()))
        });
        let around = release
            .excerpt
            .zip(over.as_ref())
            .filter(|(_, (_, target, _))| !at.is_secret && target.selector != REDACTED);
        let drop_rows =
            around.map(|(mut excerpt, (node, ..))| self.rows_around(at, &mut excerpt, None, *node)).unwrap_or_default();
        let Some(step) = self.timeline.recent(Actor::Human, 0, at.document) else { return };
        let Phase::Pressed(from) = step.phase else { return };
        step.reopen(at.ts);
        let delta = Point { x: release.at.x.saturating_sub(from.x), y: release.at.y.saturating_sub(from.y) };
        let has_moved = i64::from(delta.x).abs().max(i64::from(delta.y).abs()) >= DRAG_PX;
        let is_field = matches!(step.target.role.as_str(), "textbox" | "searchbox");
        let is_control = matches!(step.target.role.as_str(), "button" | "link" | "checkbox" | "radio");
        let slipped = is_control && over.as_ref().is_some_and(|(node, ..)| *node == step.node);
        // Selecting text moves the pointer too. That stays a click at the point where the selection began.
        if release.dragged || (has_moved && !release.selected && !is_field && !slipped) {
            let drop = over.as_ref().and_then(|(.., drop)| *drop);
            let destination =
                over.map(|(_, target, _)| Box::new(Target { frames: step.target.frames.clone(), ..target }));
            let offset = if let StepAction::Click(click) = &step.action { click.offset } else { None };
            step.action = StepAction::Drag(Drag { destination, delta, offset, drop, drop_rows });
        }
        self.make_latest_step_the_cause(at);
    }

    pub(super) fn press_cancelled(&mut self, at: MessageContext) {
        if self
            .timeline
            .recent(Actor::Human, 0, at.document)
            .is_some_and(|step| matches!(step.phase, Phase::Pressed(_)))
        {
            self.withdraw(at);
        }
    }

    /// Merges the clicks of a double click. `count` comes from the browser, which applies the user's own settings.
    pub(super) fn clicked(&mut self, at: MessageContext, count: u32) {
        let node_of_click = |step: Option<&mut OpenStep>, counted: u32| {
            step.filter(|step| matches!(&step.action, StepAction::Click(click) if click.count == counted))
                .map(|step| step.node)
        };
        let latest = node_of_click(self.timeline.recent(Actor::Human, 0, at.document), 1);
        let earlier = node_of_click(self.timeline.recent(Actor::Human, 1, at.document), count.saturating_sub(1));
        if latest.is_none() || latest != earlier {
            return;
        }
        self.withdraw(at);
        if let Some(step) = self.timeline.recent(Actor::Human, 0, at.document) {
            step.reopen(at.ts);
            step.due = at.ts + DOUBLE_CLICK_MS;
            if let StepAction::Click(click) = &mut step.action {
                click.count = count;
            }
        }
    }

    /// Handles a click without a pointer: Enter or Space on a control, a screen reader, or the browser's synthetic
    /// click for the previous step.
    pub(super) fn activated(&mut self, at: MessageContext, mut spot: InputSnapshot, modifiers: Vec<Modifier>) {
        if self.typed_on_keypad(at, &mut spot) {
            return;
        }
        let resolved = self.resolve_target(at, &mut spot, acted_on);
        // The browser clicks a select when a key closes its list.
        if is_native_list(&resolved.target) {
            return;
        }
        let click = Click::on(&resolved.target, Button::Left, modifiers);
        let last = self
            .timeline
            .recent(Actor::Human, 0, at.document)
            .filter(|step| at.ts - step.last_input < SYNTHETIC_CLICK_MS);
        match last {
            Some(step) if matches!(step.action, StepAction::Key(_)) => {
                // A click on another element is synthetic, as when Enter in a field clicks the submit button.
                if step.node == resolved.node {
                    step.action = StepAction::Click(click);
                    step.reopen(at.ts);
                }
            }
            Some(step) if step.control == Some(resolved.node) => {}
            _ => {
                self.add_step(at, Actor::Human, resolved, StepAction::Click(click));
            }
        }
    }

    pub(super) fn scrolled(&mut self, at: MessageContext, mut spot: InputSnapshot, to: Point) {
        spot.excerpt = None;
        let mut resolved = self.resolve_target(at, &mut spot, Capture::subject);
        resolved.target.text = None;
        resolved.target.context = None;
        resolved.target.item = None;
        let scroll = StepAction::Scroll(Scroll { to });
        let step = match self.timeline.recent(Actor::Human, 0, at.document) {
            Some(step) if matches!(step.action, StepAction::Scroll(_)) && step.node == resolved.node => Some(step),
            _ => self.add_step(at, Actor::Human, resolved, scroll.clone()),
        };
        if let Some(step) = step {
            step.reopen(at.ts);
            step.action = scroll;
            step.due = at.ts + SCROLL_PAUSE_MS;
        }
    }

    /// Removes the user's latest step, and makes the step before it the cause of what follows.
    pub(super) fn withdraw(&mut self, at: MessageContext) -> Option<OpenStep> {
        if let Some(id) = self.timeline.latest_step_id() {
            self.tabs.entry(at.tab).or_default().causes.forget(id);
        }
        let step = self.timeline.withdraw();
        self.make_latest_step_the_cause(at);
        step
    }
}
