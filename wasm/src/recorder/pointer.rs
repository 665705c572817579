//! Clicks, drags, hovers and scrolls.

use tabtrace_schema::{
    Actor, Target,
    payload::{Button, Click, Drag, Modifier, Point, Scroll},
};

use super::{
    Recorder,
    describe::Located,
    documents::At,
    film::Place,
    timeline::{Action, DOUBLE_CLICK_MS, Phase, Step},
};
use crate::{
    capture::Capture,
    sensor::{Press, Release, Reveal, RevealedBy, Spot},
    target::acted_on,
};

/// A pointer that moves this far while pressed is dragging.
const DRAG_PX: i64 = 10;
/// A menu opens no further than this from what opens it.
pub(super) const MENU_GAP_PX: i32 = 32;
/// A change this soon after the pointer's arrival answers it. A later one may be the late answer to a click or a key.
const PROMPT_MS: i64 = 60;
const CALM_MS: i64 = 1000;
/// The browser's own click for a key or a label follows within this time.
const ECHO_MS: i64 = 1000;
/// Turns of the wheel are further apart than keystrokes.
const SCROLL_PAUSE_MS: i64 = 800;

impl Recorder {
    pub(super) fn pressed(&mut self, at: At, mut press: Press) {
        let button = match press.button {
            0 => Button::Left,
            1 => Button::Middle,
            2 => Button::Right,
            _ => return,
        };
        if self.typed_on_keypad(at, &mut press.spot) {
            return;
        }
        let located = self.locate(at, &mut press.spot, acted_on);
        self.add_hovers(at, &located, press.reveals);
        // Opening a list is no step. Choosing from it is.
        if matches!(located.target.tag.as_str(), "select" | "option" | "optgroup") && button == Button::Left {
            return self.join(at.tab, at.ts);
        }
        let offset = press.spot.capture.offset_in(located.node, press.at.x.into(), press.at.y.into());
        let click = Click { text: reading(&located.target), button, count: 1, modifiers: press.modifiers, offset };
        // A context menu swallows the release.
        if let Some(step) =
            self.add_step(at, Actor::Human, located, Action::Click(click)).filter(|_| button == Button::Left)
        {
            step.phase = Phase::Pressed(press.at);
        }
    }

    pub(super) fn released(&mut self, at: At, release: Release) {
        let over = release.over.map(|mut capture| self.describe(at, &mut capture, acted_on));
        let Some(step) = self.timeline.recent(Actor::Human, 0, at.document) else { return };
        let Phase::Pressed(from) = step.phase else { return };
        step.reopen(at.ts);
        let delta = Point { x: release.at.x.saturating_sub(from.x), y: release.at.y.saturating_sub(from.y) };
        let has_moved = i64::from(delta.x).abs().max(i64::from(delta.y).abs()) >= DRAG_PX;
        let is_field = matches!(step.target.role.as_str(), "textbox" | "searchbox");
        let is_control = matches!(step.target.role.as_str(), "button" | "link" | "checkbox" | "radio");
        let slipped = is_control && over.as_ref().is_some_and(|(node, _)| *node == step.node);
        // Selecting text moves the pointer too, and leaves it a click where the selection began.
        if release.dragged || (has_moved && !release.selected && !is_field && !slipped) {
            let destination = over.map(|(_, target)| Box::new(Target { frames: step.target.frames.clone(), ..target }));
            step.action = Action::Drag(Drag { destination, delta });
        }
        self.touch(at);
    }

    pub(super) fn press_cancelled(&mut self, at: At) {
        if self
            .timeline
            .recent(Actor::Human, 0, at.document)
            .is_some_and(|step| matches!(step.phase, Phase::Pressed(_)))
        {
            self.withdraw(at);
        }
    }

    /// The browser counts the clicks of a double click, by the person's own settings.
    pub(super) fn clicked(&mut self, at: At, count: u32) {
        let node_of_click = |step: Option<&mut Step>, counted: u32| {
            step.filter(|step| matches!(&step.action, Action::Click(click) if click.count == counted))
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
            if let Action::Click(click) = &mut step.action {
                click.count = count;
            }
        }
    }

    /// A click without a pointer: Enter or Space on a control, a screen reader, or an echo of the step just before.
    pub(super) fn activated(&mut self, at: At, mut spot: Spot, modifiers: Vec<Modifier>) {
        if self.typed_on_keypad(at, &mut spot) {
            return;
        }
        let located = self.locate(at, &mut spot, acted_on);
        let click = Click { text: reading(&located.target), button: Button::Left, count: 1, modifiers, offset: None };
        let last = self.timeline.recent(Actor::Human, 0, at.document).filter(|step| at.ts - step.touched < ECHO_MS);
        match last {
            Some(step) if matches!(step.action, Action::Key(_)) => {
                // On another element it is the browser's doing, as when Enter in a field clicks the submit button.
                if step.node == located.node {
                    step.action = Action::Click(click);
                    step.reopen(at.ts);
                }
            }
            Some(step) if step.control == Some(located.node) => {}
            _ => drop(self.add_step(at, Actor::Human, located, Action::Click(click))),
        }
    }

    pub(super) fn scrolled(&mut self, at: At, mut spot: Spot, to: Point) {
        let mut located = self.locate(at, &mut spot, Capture::subject);
        (located.target.text, located.target.context, located.target.item) = (None, None, None);
        let scroll = Action::Scroll(Scroll { to });
        let step = match self.timeline.recent(Actor::Human, 0, at.document) {
            Some(step) if matches!(step.action, Action::Scroll(_)) && step.node == located.node => Some(step),
            _ => self.add_step(at, Actor::Human, located, scroll.clone()),
        };
        if let Some(step) = step {
            step.reopen(at.ts);
            (step.action, step.due) = (scroll, at.ts + SCROLL_PAUSE_MS);
        }
    }

    pub(super) fn withdraw(&mut self, at: At) -> Option<Step> {
        if let Some(id) = self.timeline.latest_step_id() {
            self.tabs.entry(at.tab).or_default().causes.forget(id);
        }
        let step = self.timeline.withdraw();
        self.touch(at);
        step
    }

    fn add_hovers(&mut self, at: At, pressed: &Located, reveals: Vec<Reveal>) {
        let mut hovered = vec![pressed.node];
        for mut reveal in reveals.into_iter().filter(Reveal::is_convincing) {
            let (node, target) = self.describe(at, &mut reveal.capture, acted_on);
            if !hovered.contains(&node) {
                hovered.push(node);
                let target = Target { frames: pressed.target.frames.clone(), ..target };
                let place = Place::of(&reveal.capture, node, pressed.place.map_or([0.0; 2], |place| place.scroll));
                let mut located = Located { node, control: None, target, place, ..pressed.clone() };
                (located.page.options, located.page.checked) = (Vec::new(), None);
                // It is found out only now, and so cannot stand before what is in the trace already.
                let ts = reveal.ts.max(self.timeline.latest()).min(at.ts);
                self.add_step(At { ts, ..at }, Actor::Human, located, Action::Hover);
            }
        }
    }
}

impl Reveal {
    fn is_convincing(&self) -> bool {
        let is_near = self.gap.is_some_and(|gap| gap <= MENU_GAP_PX);
        match self.by {
            RevealedBy::StyleSheet => self.gap.is_some(),
            RevealedBy::Layout => is_near,
            RevealedBy::Script if self.delay_ms.is_some_and(|ms| ms <= PROMPT_MS) => is_near,
            RevealedBy::Script => is_near && self.floating && self.since_action_ms.is_some_and(|ms| ms > CALM_MS),
        }
    }
}

fn reading(target: &Target) -> String {
    target.text.clone().unwrap_or_else(|| target.name.clone())
}
