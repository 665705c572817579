//! Builds the plan of a recording that has a loop. Each recorded row gives a plan of its own, and what they all have is
//! kept.

use super::{
    build::draft,
    common_parts,
    folding::{Folded, RowSource},
    found_values::name_from,
    merged_steps::MergedStep,
    outline::{Outline, Supplied},
    prune::page_of,
    rules::quoted,
};
use crate::{
    runs::{
        outcome::{Check, carries},
        skill::{
            control_flow::{Loop, ROW, ROW_COUNT, Repeat, RowFilter},
            list_value,
            plan::{Param, SkillAction, SkillPlan, SkillStep, WHOLE_PAGE},
        },
        template::{self, placeholder, replace_words},
    },
    traces::plan::ReplayPlan,
};

/// The error messages are written for a model to read.
pub fn draft_with_loop(
    outline: &Outline,
    merged_steps: &[MergedStep],
    folded: &Folded,
    recorded: &ReplayPlan,
) -> Result<SkillPlan, Vec<String>> {
    let repeats: Vec<_> =
        outline.intents.iter().map(|it| it.steps.first().and_then(|step| folded.repeat_of(*step))).collect();
    let mut faults = Vec::new();
    for (intent, repeat) in outline.intents.iter().zip(&repeats) {
        let astray = intent.steps.iter().find(|step| folded.repeat_of(**step) != *repeat);
        faults.extend(
            astray.map(|step| format!("Step {step} has another `repeat` than the steps before it in its intent.")),
        );
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    let outline = &Outline { row_names: folded.names.clone(), ..outline.clone() };
    let mut plan = draft(outline, merged_steps, recorded)?;

    // A row is judged as if the recording had ended with it.
    let judged =
        repeats.iter().rposition(|it| matches!(it, Some(Repeat::EachRow | Repeat::EachPage))).map_or(0, |at| at + 1);
    let passes = [merged_steps].into_iter().chain(folded.other_passes.iter().map(Vec::as_slice));
    let mut row_plans = passes.enumerate().map(|(row, pass)| {
        let end = folded.parts[1].1.end - 1;
        let mut row_plan = draft(&outline_of_row(outline, judged, row), &pass[..end], recorded)?;
        if !folded.parts[1].1.is_empty() {
            make_joint(&mut row_plan, &repeats, &folded.names);
        }
        Ok::<_, Vec<String>>(row_plan)
    });
    let mut common = row_plans.next().ok_or_else(Vec::new)??;
    for other in row_plans {
        let other = other?;
        common.steps.iter_mut().zip(&other.steps).for_each(|(step, other)| common_parts::keep_in_step(step, other));
        common.checks.retain(|check| other.checks.contains(check));
        plan.usual_messages.extend(other.usual_messages);
        plan.origins.extend(other.origins);
    }
    // That a list still shows the row proves nothing, and holds only for the rows of the page to which the steps lead back.
    let (row_step, last_step) = (&merged_steps[folded.row_step - 1], &merged_steps[folded.parts[1].1.end - 2]);
    let is_sent = merged_steps.iter().flat_map(|merged| &merged.writes).any(|write| carries(write, &folded.names[0]));
    if !is_sent && page_of(&last_step.after.url) == page_of(&row_step.at) {
        common.checks.retain(|check| *check != Check::Used(placeholder(ROW)));
    }
    plan.steps.splice(..judged, common.steps);
    plan.steps.iter_mut().zip(&repeats).for_each(|(step, repeat)| step.repeat = *repeat);
    plan.description += " It does the chore for any number of rows.";
    plan.row_loop = Some(Loop { checks: common.checks, ..Loop::default() });
    // The page after the last row says nothing about the others.
    if plan.loop_steps().end == plan.steps.len() {
        plan.reads.retain(|_, selector| selector != WHOLE_PAGE);
    }
    share_out_checks(&mut plan);
    add_row_source(&mut plan, outline, folded);
    Ok(plan)
}

/// The first intents of the outline, with this row's values as the examples.
fn outline_of_row(outline: &Outline, intents: usize, row: usize) -> Outline {
    let intents = outline.intents[..intents].to_vec();
    let is_in = |param: &&Supplied| intents.iter().any(|intent| intent.steps.contains(&param.step));
    let of_row = |param: &Supplied| Supplied {
        example: param.texts_of_rows.get(row).cloned().or(param.example.clone()),
        ..param.clone()
    };
    let params = outline.params.iter().filter(is_in).map(of_row).collect();
    Outline { intents, params, expect_text: Vec::new(), ..outline.clone() }
}

/// Frees the steps that act on the selected rows from the number and the names of the recorded ones.
fn make_joint(plan: &mut SkillPlan, repeats: &[Option<Repeat>], names: &[String]) {
    let number = names.len().to_string();
    let general_check = |check: &Check| match check {
        // A message has other words for one row than for several.
        Check::Shows(_) => None,
        Check::Url(_) | Check::Request(_) => Some(check.with_text(check.parts().1.replace(&placeholder(ROW), "*"))),
        _ => Some(check.clone()),
    };
    plan.checks = plan.checks.iter().filter_map(general_check).collect();
    for (step, _) in plan.steps.iter_mut().zip(repeats).filter(|(_, repeat)| **repeat == Some(Repeat::EachPage)) {
        step.checks = step.checks.iter().filter_map(general_check).collect();
        step.intent = replace_words(&step.intent, &number, &placeholder(ROW_COUNT))
            .filter(|_| step.actions.iter().all(|action| action.value.is_none() && action.params().is_empty()))
            .unwrap_or(step.intent.clone());
        for SkillAction { dialogs, target, effect, value, .. } in &mut step.actions {
            for message in dialogs.iter_mut().map(|answer| &mut answer.message) {
                let without_names =
                    names.iter().fold(message.clone(), |text, name| replace_words(&text, name, "*").unwrap_or(text));
                let (start, end) = without_names.split_once('*').unwrap_or((&without_names, ""));
                let listed = end.rsplit_once('*').map_or(without_names.clone(), |(_, end)| format!("{start}*{end}"));
                *message = with_row_count(&listed, &number).unwrap_or(listed);
            }
            if let Some(target) = target.as_mut().filter(|it| value.is_none() && it.row.is_none()) {
                target.context = None;
                target.item.take_if(|item| !template::has_param(item));
                if let Some(name) = with_row_count(&target.name, &number) {
                    (target.name, target.text) = (name, None);
                }
            }
            effect
                .shows
                .retain(|text| with_row_count(text, &number).is_none() && !names.iter().any(|it| text.contains(it)));
        }
    }
}

/// Puts the placeholder for the number of rows into a text that has the recorded number, and allows for a singular.
fn with_row_count(text: &str, number: &str) -> Option<String> {
    let counted = replace_words(text, number, &placeholder(ROW_COUNT))?;
    let (before, after) = counted.split_once(&placeholder(ROW_COUNT))?;
    let word = |word: &str| {
        let (stem, signs) = word.split_at(word.trim_end_matches(|c: char| !c.is_alphanumeric()).len());
        let singular = ["ies", "es", "s"].iter().find_map(|ending| stem.strip_suffix(ending)).filter(|it| it.len() > 2);
        singular.map_or(word.to_owned(), |singular| format!("{singular}*{signs}"))
    };
    Some(format!("{before}{}{}", placeholder(ROW_COUNT), after.split(' ').map(word).collect::<Vec<_>>().join(" ")))
}

/// A value is judged where it is used: for each row, or once.
fn share_out_checks(plan: &mut SkillPlan) {
    let (steps, repeated) = (plan.steps.clone(), plan.loop_steps());
    let is_about_value_in = |check: &Check, steps: &[SkillStep]| {
        let names = template::names(check.parts().1);
        let mut used = steps.iter().flat_map(|step| &step.actions).flat_map(SkillAction::params);
        check.is_about_value() && used.any(|name| names.contains(&name))
    };
    let writes_before = steps[..repeated.start].iter().any(|step| !step.login && step.actions.iter().any(|it| it.once));
    let Some(row_loop) = &mut plan.row_loop else { return };
    // What was written before the loop is not written again for each row.
    let is_earlier = |check: &mut Check| {
        writes_before && check.is_about_value() && !is_about_value_in(check, &steps[repeated.clone()])
    };
    let earlier: Vec<_> = row_loop.checks.extract_if(.., is_earlier).collect();
    plan.steps[repeated.start - 1].checks.extend(earlier.into_iter().filter(|check| matches!(check, Check::Sent(_))));
    let later = &steps[repeated.end..];
    plan.checks.retain(|check| !later.is_empty() && (!check.is_about_value() || is_about_value_in(check, later)));
}

/// Replaces the parameter for the row's name with the list of the rows, or with the value that they have to have.
fn add_row_source(plan: &mut SkillPlan, outline: &Outline, folded: &Folded) {
    let Some((at, row_loop)) = plan.params.iter().position(|param| param.name == ROW).zip(plan.row_loop.as_mut())
    else {
        return;
    };
    match &folded.rows {
        RowSource::List(name) => {
            for supplied in outline.params.iter().filter(|supplied| !supplied.texts_of_rows.is_empty()) {
                let Some(param) = plan.params.iter_mut().find(|param| param.name == supplied.name) else { continue };
                // A value with line breaks cannot be in a list, so all rows get the same one.
                param.list = supplied.texts_of_rows.iter().all(|text| !text.contains('\n'));
                if param.list {
                    (param.example, param.default) = (Some(list_value::join(&supplied.texts_of_rows)), None);
                    param.description += if supplied.name == ROW { "" } else { ": one for each row, or one for all" };
                }
            }
            (plan.params[at].name, plan.params[at].options) = (name.clone(), Vec::new());
            row_loop.rows = Some(name.clone());
        }
        RowSource::Where(RowFilter { column, value }) => {
            let mut name = name_from(&[column], "value");
            if name == ROW_COUNT || plan.params.iter().any(|param| param.name.eq_ignore_ascii_case(&name)) {
                name = format!("current_{name}");
            }
            row_loop.filter = Some(RowFilter { column: column.clone(), value: placeholder(&name) });
            let (description, value) =
                (format!("It is done for every row that has this in {}", quoted(column)), Some(value.clone()));
            plan.params[at] = Param { name, description, example: value.clone(), default: value, ..Param::default() };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_that_counts_the_rows_fits_any_number_of_them() {
        for (text, expected) in [
            ("Delete 2 selected entries?", Some("Delete {{row_count}} selected entr*?")),
            ("Archive (2)", Some("Archive ({{row_count}})")),
            ("Move 12 files", None),
        ] {
            assert_eq!(with_row_count(text, "2").as_deref(), expected);
        }
    }
}
