//! Keeps of a loop's step only what held for every recorded row. The rest belonged to one row's own data.

use tabtrace_schema::Target;

use super::bind::without_places;
use crate::runs::skill::plan::{SkillAction, SkillStep};

pub fn keep_in_step(step: &mut SkillStep, other: &SkillStep) {
    step.checks.retain(|check| other.checks.contains(check));
    step.actions.iter_mut().zip(&other.actions).for_each(|(action, other)| keep_in_action(action, other));
}

fn keep_in_action(action: &mut SkillAction, other: &SkillAction) {
    action.once |= other.once;
    action.saves = !action.once && (action.saves || other.saves);
    action.risk = action.risk.or(other.risk);
    let (effect, its_effect) = (&mut action.effect, &other.effect);
    effect.opens.take_if(|panel| Some(*panel) != its_effect.opens);
    effect.closes.take_if(|panel| Some(*panel) != its_effect.closes);
    effect.shows.retain(|text| its_effect.shows.contains(text));
    effect.state.retain(|name, value| its_effect.state.get(name) == Some(value));
    for (answer, its_answer) in action.dialogs.iter_mut().zip(&other.dialogs) {
        answer.message = common_pattern(&answer.message, &its_answer.message);
    }
    action.dialogs.extend(other.dialogs.iter().skip(action.dialogs.len()).cloned());
    if let Some((pattern, its_pattern)) = action.pattern.as_mut().zip(other.pattern.as_ref()) {
        *pattern = common_pattern(pattern, its_pattern);
    }
    let targets =
        [(&mut action.target, &other.target), (&mut action.choice, &other.choice), (&mut action.field, &other.field)];
    let targets = targets.into_iter().filter_map(|(own, its)| own.as_mut().zip(its.as_ref()));
    targets
        .chain(action.hover_first.iter_mut().zip(&other.hover_first))
        .for_each(|(own, its)| keep_in_target(own, its));
}

fn keep_in_target(target: &mut Target, other: &Target) {
    target.attributes.retain(|name, value| other.attributes.get(name) == Some(value));
    if target.selector != other.selector {
        let general = without_places(&target.selector);
        target.selector = if general == without_places(&other.selector) { general } else { String::new() };
    }
    target.context.take_if(|context| Some(&*context) != other.context.as_ref());
    if target.row.is_none() {
        target.item.take_if(|item| Some(&*item) != other.item.as_ref());
    }
}

/// The words that both texts have, with `*` in place of the others.
fn common_pattern(one: &str, other: &str) -> String {
    let [words, its_words] = [one, other].map(|text| text.split(' ').collect::<Vec<_>>());
    let part = |part: similar::DiffOp| match part {
        similar::DiffOp::Equal { .. } => words[part.old_range()].join(" "),
        _ => "*".into(),
    };
    let parts: Vec<_> =
        similar::capture_diff_slices(similar::Algorithm::Lcs, &words, &its_words).into_iter().map(part).collect();
    // What one text lacks may have no space beside it either.
    if words.len() == its_words.len() { parts.join(" ") } else { parts.join(" ").replace(" *", "*") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_that_differ_between_rows_become_wildcards() {
        for (one, other, pattern) in [
            ("Delete {{row}} and its 3 files?", "Delete {{row}} and its 12 files?", "Delete {{row}} and its * files?"),
            ("Refund Kim Lee now?", "Refund Ada now?", "Refund* now?"),
            ("Sure?", "Sure?", "Sure?"),
        ] {
            assert_eq!(common_pattern(one, other), pattern);
        }
    }
}
