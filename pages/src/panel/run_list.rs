//! The list from which the user chooses the run that the panel shows, while there are several.

use tabtrace_schema::run::Progress;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event};

use super::view;
use crate::dom::{self, element, set_attribute, set_text, within};

const RUN_ID: &str = "data-run";

/// The run to show: the one that the user has `chosen`, or else one that needs them, or else the one that was `shown`.
pub fn select<'a>(runs: &'a [Progress], chosen: Option<&str>, shown: Option<&str>) -> Option<&'a Progress> {
    let find = |id: Option<&str>| runs.iter().find(|run| Some(run.session_id.as_str()) == id);
    let asking = find(shown).into_iter().chain(runs).find(|run| run.question.is_some());
    find(chosen).or(asking).or(find(shown)).or(runs.last())
}

/// A run keeps its row, so that the row keeps the focus.
pub fn show(runs: &[Progress], selected: Option<&Progress>) {
    let list = element("runs");
    list.set_hidden(runs.len() < 2);
    let mut rows: Vec<_> = std::iter::successors(list.first_element_child(), Element::next_element_sibling).collect();
    for gone in rows.extract_if(.., |row| runs.iter().all(|run| !is_row_of(row, run))) {
        gone.remove();
    }
    for run in runs {
        let row = rows.iter().find(|row| is_row_of(row, run)).cloned();
        let row = row.unwrap_or_else(|| dom::append_template(&list, "run-row"));
        set_attribute(&row, RUN_ID, &run.session_id);
        let (tone, state) = run.result.as_ref().map_or_else(|| view::state_of(run), |end| view::verdict_of(run, end));
        let (button, is_selected) =
            (within(&row, "button"), selected.is_some_and(|it| it.session_id == run.session_id));
        set_attribute(&button, "data-tone", tone);
        set_attribute(&button, "aria-current", if is_selected { "true" } else { "false" });
        dom::set_task(&within(&row, ".task"), &run.task);
        set_text(&within(&row, ".state"), state);
    }
}

fn is_row_of(row: &Element, run: &Progress) -> bool {
    row.get_attribute(RUN_ID).as_ref() == Some(&run.session_id)
}

/// The id of the run whose row was clicked.
pub fn clicked(event: &Event) -> Option<String> {
    event.target()?.dyn_into::<Element>().ok()?.closest("li").ok()??.get_attribute(RUN_ID)
}

#[cfg(test)]
mod tests {
    use tabtrace_schema::run::{Need, OpenQuestion};

    use super::*;

    #[test]
    fn a_question_comes_forward_unless_the_user_has_chosen_a_run_or_is_reading_another_question() {
        let question = OpenQuestion { number: 1, kind: Need::Pay, text: String::new(), origin: None };
        let runs = ["a", "b?", "c?", "d"].map(|id| Progress {
            session_id: id.into(),
            question: id.ends_with('?').then(|| question.clone()),
            ..Progress::default()
        });
        let selected = |runs, chosen, shown| select(runs, chosen, shown).unwrap().session_id.as_str();
        assert_eq!(selected(&runs, None, Some("a")), "b?");
        assert_eq!(selected(&runs, None, Some("c?")), "c?");
        assert_eq!(selected(&runs, Some("d"), Some("b?")), "d");
        assert_eq!(selected(&runs[3..], Some("gone"), Some("gone")), "d");
    }
}
