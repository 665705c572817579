//! Finds the steps that a recording shows on two or more rows of one list.
//!
//! The steps that choose the rows are found first. From each of them, the steps are matched forwards and then backwards
//! for as long as all rows have alike ones. What is left between two rows may only lead back to the list.

use std::collections::HashSet;

use tabtrace_schema::run::Need;

use super::{
    bind::without_places,
    found_values::{ChosenRecord, chooses_option, chosen_record},
    merged_steps::MergedStep,
    page_turns::is_page_turn,
    prune,
};
use crate::{
    runs::{
        outcome::decoded,
        skill::plan::Verb,
        template::{has_phrase, is_same, replace_words, words},
    },
    traces::plan::is_box_row,
};

const WAY_BACK_WORDS: &[&str] = &["back", "close", "clear", "reset", "done", "ok", "dismiss"];

/// All positions are indices into the needed steps.
#[derive(Clone, Debug)]
pub struct Repetition {
    /// For each step of a row, where each of the rows has it. Some rows may lack a step.
    pub steps: Vec<Vec<Option<usize>>>,
    /// The index in `steps` of the one that chooses the row.
    pub row_step: usize,
    pub names: Vec<String>,
    /// The steps that lead from the end of the first row back to the list.
    pub way_back: Vec<usize>,
    /// The steps before the first row end here, and those after the last begin there.
    pub start: usize,
    pub end: usize,
    /// How many steps after the last row act on the rows together. Zero unless the rows' own steps only select them.
    pub joint_steps: usize,
}

/// Of several repetitions, this returns the one that covers the most steps.
pub fn find(kept: &[&MergedStep]) -> Option<Repetition> {
    let records: Vec<_> = kept.iter().map(|merged| chosen_record(merged)).collect();
    let from = |first: usize| {
        let mut rows = vec![(first, records[first].as_ref()?)];
        for (at, record) in records.iter().enumerate().skip(first + 1).filter_map(|(at, it)| Some((at, it.as_ref()?))) {
            let is_new = rows.iter().all(|(_, earlier)| !is_same(&earlier.name, &record.name));
            if is_new && is_of_same_list(rows[0].1, record) && are_alike(kept, [rows[0], (at, record)]) {
                rows.push((at, record));
            }
        }
        (2..=rows.len()).rev().find_map(|count| Matcher { kept, rows: &rows[..count] }.repetition())
    };
    (1..kept.len()).rev().filter_map(from).max_by_key(|found| found.end - found.start)
}

fn is_of_same_list(one: &ChosenRecord, other: &ChosenRecord) -> bool {
    let tag = |record: &ChosenRecord| record.choice.row.shape.kind.split(['.', '[']).next().map(String::from);
    let [own, its] = [one, other].map(|record| record.choice);
    tag(one) == tag(other)
        && own.cell.slot.column == its.cell.slot.column
        && own.row.shape.column == its.row.shape.column
        && own.row.caption.as_deref().map(without_numbers) == its.row.caption.as_deref().map(without_numbers)
}

fn without_numbers(text: &str) -> Vec<String> {
    words(text).into_iter().filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect()
}

/// Whether the steps do the same, each for its row.
fn are_alike(kept: &[&MergedStep], steps: [(usize, &ChosenRecord); 2]) -> bool {
    let [one, other] = steps.map(|(at, record)| (kept[at], record));
    if is_tick(one.0) && is_tick(other.0) && one.0.action.verb != other.0.action.verb {
        return true;
    }
    let gesture = |(merged, record): (&MergedStep, &ChosenRecord)| {
        let action = &merged.action;
        // Any other value that differs becomes a list, unless it is there for only one of the rows.
        let value = match action.verb {
            Verb::Press => action.value().to_owned(),
            Verb::Open => replace_words(&decoded(action.value()), &record.name, "").unwrap_or(action.value().into()),
            _ => action.value().is_empty().to_string(),
        };
        let refuses = action.dialogs.iter().any(|answer| !answer.accept);
        (action.verb, action.button, action.count, action.modifiers.clone(), action.cell.clone(), value, refuses)
    };
    let label = |(merged, record): (&MergedStep, &ChosenRecord)| {
        // A button's label is a cell of its row too, but one that other rows share.
        let own_cells = record.choice.row.cells.iter().filter(|cell| !cell.others.contains(&cell.text));
        let data: HashSet<_> = own_cells.filter(|cell| !cell.is_own).flat_map(|cell| words(&cell.text)).collect();
        // A number in a link or a tab is a count. In a button, it may say what the button does.
        let has_count = !merged.action.once && merged.target().is_some_and(|it| ["link", "tab"].contains(&&*it.role));
        let mut label = if has_count { without_numbers(merged.element_name()) } else { words(merged.element_name()) };
        label.retain(|word| !data.contains(word) && !words(&record.name).contains(word));
        label
    };
    let Some((target, its_target)) = one.0.target().zip(other.0.target()) else {
        return gesture(one) == gesture(other) && one.0.target().is_none() && other.0.target().is_none();
    };
    let place = |merged: &MergedStep| match merged.before.rows.first() {
        Some(row) => without_numbers(&format!("{} {}", row.shape.path, row.shape.classes)),
        None => without_numbers(&without_places(merged.target().map_or("", |target| &target.selector))),
    };
    let is_same_label = match one.0.element_name().is_empty() && other.0.element_name().is_empty() {
        true => place(one.0) == place(other.0),
        false => one.0.element_name() == other.0.element_name() || label(one) == label(other),
    };
    // A control may show its row's current value. One that writes has to say the same, as Close and Reopen do not.
    let shows_value = target.selector == its_target.selector && !one.0.action.once && !other.0.action.once;
    let are_options = steps.iter().all(|(at, _)| chooses_option(kept[*at], kept[at - 1]));
    gesture(one) == gesture(other)
        && (target.role == its_target.role || one.0.action.away && other.0.action.away)
        && (is_same_label || shows_value || are_options || one.0.action.away)
}

/// A page that keeps a box's state itself may tell the browser of one tick and not of the next.
fn is_tick(merged: &MergedStep) -> bool {
    let is_label_of_box =
        merged.target().is_some_and(|it| it.tag == "label") && merged.before.rows.first().is_some_and(is_box_row);
    // A caller's click is recorded as such, whatever it does.
    let is_empty_box = merged.target().is_some_and(|it| it.role == "checkbox") && merged.before.checked == Some(false);
    merged.is(Verb::Check) || (merged.is(Verb::Click) && (is_label_of_box || is_empty_box))
}

/// Whether the step only moves about, and changes no data.
fn is_way_back(merged: &MergedStep) -> bool {
    use Verb::*;
    let is_leaving = match merged.action.verb {
        Open | Back | Forward | Reload | Close => true,
        Click => {
            merged.arrival.is_some()
                || merged.action.away
                || merged.after.effect.as_ref().is_some_and(|effect| !effect.closed.is_empty())
                || has_phrase(merged.element_name(), WAY_BACK_WORDS)
                || is_page_turn(merged)
        }
        Press => merged.action.value() == "Escape",
        Fill => merged.action.value().is_empty(),
        _ => false,
    };
    is_leaving && !has_outcome(merged)
}

fn has_outcome(merged: &MergedStep) -> bool {
    merged.action.once || merged.action.saves || matches!(merged.action.verb, Verb::Download | Verb::Read | Verb::Table)
}

fn opens_panel(merged: &MergedStep) -> bool {
    merged.action.effect.opens.is_some()
}

/// How many of the steps after the selection act on it: those up to the first write that is final. One that only leads
/// to a dialog or a further page of its form is not. Returns `None` if there is no write, or if a purchase follows
/// another write, since that must not be made once for each page.
fn count_joint_steps(later: &[&MergedStep]) -> Option<usize> {
    let writes: Vec<_> =
        (0..later.len()).filter(|at| later[*at].action.once || later[*at].is(Verb::Download)).collect();
    let is_final = |at: &&usize| {
        let request = later[**at].request.as_ref().filter(|sent| sent.is_redirected() || !sent.is_document);
        later[**at].is(Verb::Download) || (request.is_some() && !opens_panel(later[**at]))
    };
    let last = *writes.iter().find(is_final).or(writes.last())?;
    let pays = |at: &usize| later[*at].action.risk == Some(Need::Pay);
    (pays(&writes[0]) || !writes.iter().take_while(|at| **at <= last).any(pays)).then_some(last + 1)
}

struct Matcher<'a> {
    kept: &'a [&'a MergedStep],
    /// The position of the step that chooses each row, and what it chooses.
    rows: &'a [(usize, &'a ChosenRecord<'a>)],
}

impl Matcher<'_> {
    fn repetition(&self) -> Option<Repetition> {
        let (later_steps, ends) = self.match_forwards();
        let mut steps = self.match_backwards(&ends);
        let row_step = steps.len();
        let starts: Vec<_> = self.rows.iter().map(|(at, _)| at - row_step).collect();
        steps.extend(later_steps);
        let mut gaps = ends.iter().zip(&starts[1..]).flat_map(|(end, start)| *end..*start);
        if !gaps.all(|at| is_way_back(self.kept[at])) {
            return None;
        }
        let way_back: Vec<_> = (ends[0]..starts[1]).filter(|at| !is_page_turn(self.kept[*at])).collect();
        let (start, end) = (starts[0], *ends.last()?);
        let own_steps = || steps.iter().flatten().flatten().map(|at| self.kept[*at]);
        let joint_steps = match own_steps().any(has_outcome) {
            true => 0,
            false if row_step == 0 && way_back.is_empty() && self.only_selects(own_steps()) => {
                count_joint_steps(&self.kept[end..])?
            }
            false => return None,
        };
        let names = self.rows.iter().map(|(_, record)| record.name.clone()).collect();
        // A menu for the selected rows may be opened from any one of them.
        let joint = self.kept[end..end + joint_steps].iter().filter(|merged| chosen_record(merged).is_none());
        let mut others = self.kept[..start].iter().chain(joint).chain(&self.kept[end + joint_steps..]);
        let is_apart = !others.any(|merged| self.names_a_row(merged)) && !self.goes_on_with_last_row(&ends, &way_back);
        is_apart.then_some(Repetition { steps, row_step, names, way_back, start, end, joint_steps })
    }

    fn are_alike(&self, step: &[Option<usize>]) -> bool {
        let mut own = step.iter().zip(self.rows).filter_map(|(at, (_, record))| Some(((*at)?, *record)));
        own.next().is_some_and(|first| own.all(|other| are_alike(self.kept, [first, other])))
    }

    /// Returns the steps from the choice of the row on, and the position at which each row's end.
    fn match_forwards(&self) -> (Vec<Vec<Option<usize>>>, Vec<usize>) {
        let (mut steps, mut ends): (_, Vec<_>) = (Vec::new(), self.rows.iter().map(|(at, _)| *at).collect());
        let limits: Vec<_> = ends[1..].iter().copied().chain([self.kept.len()]).collect();
        loop {
            let next: Vec<_> = ends.iter().zip(&limits).map(|(at, limit)| (at < limit).then_some(*at)).collect();
            // Only some rows may need a confirmation. It is known by the dialog that the step before it opens for them.
            let in_panel: Vec<_> = next.iter().map(|at| at.filter(|at| opens_panel(self.kept[at - 1]))).collect();
            let is_confirmation = in_panel.iter().zip(&ends).all(|(at, end)| match at {
                Some(at) => self.kept[*at].is(Verb::Click),
                None => !opens_panel(self.kept[end - 1]),
            });
            // The user opens another site once, and comes back to its tab. A run opens it for each row.
            let new_tab =
                next[0].map(|at| self.kept[at]).filter(|merged| merged.is(Verb::Open)).map(|it| it.action.tab);
            let new_tab = new_tab.filter(|tab| self.kept[..ends[0]].iter().all(|earlier| earlier.action.tab != *tab));
            let step = if !next.contains(&None) && self.are_alike(&next) {
                next
            } else if is_confirmation && in_panel.contains(&None) && self.are_alike(&in_panel) {
                in_panel
            } else if let Some(tab) = new_tab {
                for (end, limit) in ends.iter_mut().zip(&limits).skip(1) {
                    let is_return = |merged: &&&MergedStep| merged.action.tab == tab && is_way_back(merged);
                    *end += self.kept[*end..*limit].iter().take_while(is_return).count();
                }
                (0..ends.len()).map(|row| next[0].filter(|_| row == 0)).collect()
            } else {
                return (steps, ends);
            };
            ends.iter_mut().zip(&step).for_each(|(end, at)| *end += usize::from(at.is_some()));
            steps.push(step);
        }
    }

    /// The steps before the choice of the row, such as a search for it. A link to the list belongs to the way back.
    fn match_backwards(&self, ends: &[usize]) -> Vec<Vec<Option<usize>>> {
        let limits: Vec<_> = [1].iter().chain(ends).collect();
        let step_at = |distance: usize| -> Vec<_> {
            let positions = self.rows.iter().map(|(at, _)| at.checked_sub(distance));
            positions.zip(&limits).map(|(at, limit)| at.filter(|at| at >= limit)).collect()
        };
        let mut steps: Vec<_> =
            (1..).map(step_at).take_while(|step| !step.contains(&None) && self.are_alike(step)).collect();
        while steps.pop_if(|step| step[0].is_some_and(|at| is_way_back(self.kept[at]))).is_some() {}
        steps.reverse();
        steps
    }

    /// Whether the steps tick or fill in the rows, for a later step to send. Radio buttons would undo each other.
    fn only_selects<'s>(&self, mut steps: impl Iterator<Item = &'s MergedStep>) -> bool {
        let (first, record) = self.rows[0];
        record.choice.needs_row
            && (prune::sets_value(self.kept[first]) || is_tick(self.kept[first]))
            && self.kept[first].target().is_some_and(|target| target.role != "radio")
            && steps.all(|merged| merged.arrival.is_none())
    }

    fn names_a_row(&self, merged: &MergedStep) -> bool {
        let item = merged.target().filter(|target| target.row.is_some()).and_then(|target| target.item.as_deref());
        let texts = [merged.element_name(), item.unwrap_or_default(), merged.action.value()];
        self.rows.iter().any(|(_, record)| texts.iter().any(|text| is_same(text, &record.name)))
    }

    /// Whether a later step writes on the last row's own page, or in its dialog. That row then got more than the others.
    fn goes_on_with_last_row(&self, ends: &[usize], way_back: &[usize]) -> bool {
        let (Some((first, last)), Some(leaving)) = (ends.first().zip(ends.last()), way_back.first()) else {
            return false;
        };
        let is_own_place =
            self.kept[first - 1].after.url != self.kept[last - 1].after.url || self.kept[*leaving].arrival.is_none();
        is_own_place && self.kept[*last..].iter().take_while(|later| !is_way_back(later)).any(|later| later.action.once)
    }
}

impl Repetition {
    /// Whether nothing happens after the last row but going back to the list.
    pub fn ends_recording(&self, kept: &[&MergedStep]) -> bool {
        let later = &kept[self.end..];
        later.len() <= self.way_back.len() && later.iter().all(|merged| is_way_back(merged))
    }
}
