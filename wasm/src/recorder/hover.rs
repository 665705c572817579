//! Records a hover as a step, if it revealed the element that the user then pressed. The sensor sends its evidence with
//! the press.

use tabtrace_schema::{Actor, REDACTED, Target};

use super::{Recorder, documents::MessageContext, pictures::TargetBox, targets::ResolvedTarget, timeline::StepAction};
use crate::{
    sensor::{Edges, HoverEvidence, RevealedBy},
    target::acted_on,
};

/// A menu opens at most this far from the element that opens it.
pub(super) const MENU_GAP_PX: i32 = 32;
/// A change this soon after the pointer's arrival is a reaction to it.
const IMMEDIATE_MS: i64 = 60;
/// A slower change may be a late reaction to a click or a key, unless the last of those was this long before it.
const LATE_REACTION_MS: i64 = 1000;
/// A menu may overlap the edge of its parent by this much.
const OVERLAP_PX: f64 = 2.0;

impl Recorder {
    pub(super) fn add_hovers(&mut self, at: MessageContext, pressed: &ResolvedTarget, reveals: Vec<HoverEvidence>) {
        let mut hovered = vec![pressed.node];
        for mut reveal in reveals.into_iter().filter(HoverEvidence::is_convincing) {
            let (node, target) = self.describe(at, &mut reveal.capture, acted_on);
            if hovered.contains(&node) {
                continue;
            }
            hovered.push(node);
            let target = Target { frames: pressed.target.frames.clone(), ..target };
            let place = TargetBox::of(&reveal.capture, node, pressed.place.map_or([0.0; 2], |place| place.scroll));
            let mut resolved = ResolvedTarget { node, control: None, target, place, ..pressed.clone() };
            resolved.page.options = Vec::new();
            let excerpt = reveal.excerpt.as_mut().filter(|_| !at.is_secret && pressed.target.selector != REDACTED);
            resolved.page.rows = excerpt.map(|excerpt| self.rows_around(at, excerpt, None, node)).unwrap_or_default();
            resolved.page.checked = None;
            // The hover is discovered only at the press, and cannot go before an event that is already in the trace.
            let ts = reveal.ts.max(self.timeline.latest()).min(at.ts);
            self.add_step(MessageContext { ts, ..at }, Actor::Human, resolved, StepAction::Hover);
        }
    }
}

impl HoverEvidence {
    fn is_convincing(&self) -> bool {
        let is_near = self.gap.is_some_and(|gap| gap <= MENU_GAP_PX);
        match &self.by {
            RevealedBy::StyleSheet => self.gap.is_some(),
            RevealedBy::Script { delay_ms, .. } if *delay_ms <= IMMEDIATE_MS => is_near,
            RevealedBy::Script { since_action_ms, .. } => {
                is_near && self.floating && *since_action_ms > LATE_REACTION_MS
            }
            // After a click or a key in the parent, that input is the likelier cause.
            RevealedBy::Layout { panel, parent, follows_action_in_parent } => {
                is_near && !follows_action_in_parent && hangs_out_of(panel, parent)
            }
        }
    }
}

/// Whether the panel lies below or to the right of its parent, as a drop-down menu or a submenu does.
fn hangs_out_of(panel: &Edges, parent: &Edges) -> bool {
    panel.top >= parent.bottom - OVERLAP_PX || panel.left >= parent.right - OVERLAP_PX
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::recorder::tests::{Fixture, press, release, spot};

    /// Whether a press with this evidence is recorded with a hover before it.
    fn gives_hover(mut evidence: Value, gap: Option<i32>, floating: bool) -> bool {
        let mut fixture = Fixture::new();
        evidence["capture"] = spot(2, "button", "Menu")["capture"].take();
        evidence["ts"] = fixture.now.into();
        evidence["gap"] = gap.into();
        evidence["floating"] = floating.into();
        let mut press = press();
        press["reveals"] = json!([evidence]);
        fixture.send(press);
        fixture.send(release());
        fixture.wait(600);
        let kinds: Vec<_> = fixture.events.iter().map(|event| event.kind.as_str()).collect();
        assert!(kinds == ["click"] || kinds == ["hover", "click"], "{kinds:?}");
        kinds[0] == "hover"
    }

    #[test]
    fn a_hover_rule_counts_at_any_distance_but_not_on_the_background() {
        assert!(gives_hover(json!({ "by": "style_sheet" }), Some(400), false));
        assert!(!gives_hover(json!({ "by": "style_sheet" }), None, false));
    }

    #[test]
    fn a_scripts_change_counts_if_it_is_near_and_cannot_be_a_reaction_to_other_input() {
        for (delay_ms, since_action_ms, gap, floating, expected) in [
            (60, 100, 32, false, true),
            (60, 100, 33, false, false),
            (61, 1001, 0, true, true),
            (61, 1000, 0, true, false),
            (61, 1001, 0, false, false),
            (61, 1001, 33, true, false),
        ] {
            let evidence = json!({ "by": "script", "delay_ms": delay_ms, "since_action_ms": since_action_ms });
            assert_eq!(gives_hover(evidence.clone(), Some(gap), floating), expected, "{evidence} {gap} {floating}");
        }
    }

    #[test]
    fn without_readable_styles_a_panel_counts_if_it_hangs_out_of_a_parent_that_got_no_input() {
        let edges =
            |left: f64, top: f64| json!({ "left": left, "top": top, "right": left + 100.0, "bottom": top + 20.0 });
        for (panel, follows_action, gap, expected) in [
            (edges(0.0, 18.0), false, 0, true),
            (edges(98.0, 0.0), false, 0, true),
            (edges(97.5, 17.5), false, 0, false),
            (edges(0.0, 20.0), true, 0, false),
            (edges(0.0, 53.0), false, 33, false),
        ] {
            let evidence = json!({
                "by": "layout", "panel": panel, "parent": edges(0.0, 0.0), "follows_action_in_parent": follows_action,
            });
            assert_eq!(gives_hover(evidence.clone(), Some(gap), true), expected, "{evidence}");
        }
    }
}
