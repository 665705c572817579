//! Compares the views of a page before and after a step.

use std::collections::HashSet;

use tabtrace_schema::{
    drive::PageView,
    evidence::{Effect, Panel},
};

use super::text_of;

const MAX_LINES: usize = 12;
/// A longer line is content, and not a label that a run could look for.
const MAX_LINE_CHARS: usize = 200;

/// Both views are of the same document. The lines of the effect are as unredacted as those of the views.
pub fn effect_between(before: &PageView, after: &PageView) -> Effect {
    let changed_state =
        after.state.iter().flatten().filter(|(name, is)| {
            before.state.as_ref().is_some_and(|was| was.get(*name).copied().unwrap_or(false) != **is)
        });
    let is_whole = !before.is_partial && !after.is_partial;
    Effect {
        opened: more_panels(before, after),
        closed: more_panels(after, before),
        appeared: if is_whole { more_lines(before, after) } else { Vec::new() },
        went: if is_whole { more_lines(after, before) } else { Vec::new() },
        state: changed_state.map(|(name, is)| (name.clone(), *is)).collect(),
    }
}

fn more_panels(one: &PageView, other: &PageView) -> Vec<Panel> {
    let count = |view: &PageView, kind: Panel| view.panels.iter().filter(|panel| **panel == kind).count();
    [Panel::Dialog, Panel::Menu, Panel::Listbox]
        .into_iter()
        .filter(|kind| count(other, *kind) > count(one, *kind))
        .collect()
}

fn more_lines(one: &PageView, other: &PageView) -> Vec<String> {
    // Most steps change no text, or only some in one place.
    let is_same = |(a, b): &(&Vec<String>, &Vec<String>)| a == b;
    let head = one.lines.iter().zip(&other.lines).take_while(is_same).count();
    let tail = one.lines[head..].iter().rev().zip(other.lines[head..].iter().rev()).take_while(is_same).count();
    let changed = &other.lines[head..other.lines.len() - tail];
    if changed.is_empty() {
        return Vec::new();
    }
    let mut known: HashSet<_> = one.lines.iter().map(|line| text_of(line)).collect();
    let is_label = |text: &String| text.contains(char::is_alphanumeric) && text.chars().count() <= MAX_LINE_CHARS;
    let lines = changed.iter().map(|line| text_of(line)).filter(is_label);
    lines.filter(|text| known.insert(text.clone())).take(MAX_LINES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(lines: &[&str], panels: &[Panel], expanded: bool) -> PageView {
        PageView {
            lines: lines.iter().map(|line| vec![(*line).to_owned()]).collect(),
            panels: panels.to_vec(),
            state: Some([("expanded".into(), expanded)].into()),
            ..PageView::default()
        }
    }

    #[test]
    fn an_effect_has_what_came_went_and_changed() {
        let before = view(&["Orders", "Loading", "Edit"], &[Panel::Listbox], false);
        let after = view(&["Edit", " Orders ", "Edit", "Rename", "Rename", "×"], &[Panel::Menu], true);
        assert_eq!(
            serde_json::json!(effect_between(&before, &after)),
            serde_json::json!({
                "opened": ["menu"], "closed": ["listbox"], "appeared": ["Rename"], "went": ["Loading"],
                "state": { "expanded": true },
            })
        );
        assert_eq!(effect_between(&before, &before), Effect::default());
    }

    #[test]
    fn the_lines_of_a_page_that_was_read_in_part_are_not_compared() {
        let after = PageView { is_partial: true, ..view(&["Rename"], &[], false) };
        assert_eq!(effect_between(&view(&["Orders"], &[], false), &after), Effect::default());
    }
}
