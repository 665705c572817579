//! The ticket's steps to reproduce.

use super::text::{code, prose};
use crate::{
    base::text::count,
    traces::{
        plan::{ReplayAction, ReplayStep, Text},
        report::{
            cause::Cause,
            effect::Effect,
            entries::{Entry, ParsedTrace, Trouble, hinders},
            problems::Severity,
        },
    },
};

/// A long recording is cut down to its `FIRST` and `LAST` steps, the `LEADING` steps up to the one to look at, and up
/// to `TROUBLED` others with problems.
const FIRST: usize = 10;
const LAST: usize = 10;
const LEADING: usize = 15;
const TROUBLED: usize = 10;
const NOTES_OF_STEP: usize = 4;

/// The verbs with which steps are described, and their imperatives.
#[rustfmt::skip]
const IMPERATIVES: &[(&str, &str)] = &[
    ("Clicked", "Click"), ("Typed", "Type"), ("Cleared", "Clear"), ("Chose", "Choose"), ("Checked", "Check"),
    ("Unchecked", "Uncheck"), ("Submitted", "Submit"), ("Pressed", "Press"), ("Attached", "Attach"),
    ("Dragged", "Drag"), ("Scrolled", "Scroll"), ("Hovered", "Hover"), ("Opened", "Open"), ("Closed", "Close"),
    ("Reloaded", "Reload"), ("Went", "Go"), ("Ran", "Run"),
];

/// The blocks of the list. A gap ends a list, so that the next one starts at its own number.
pub fn render(trace: &ParsedTrace, cause: &Cause) -> Vec<String> {
    let focus = cause.entry.and_then(|at| trace.entries[at].nearest_step);
    let mut entries = vec![Vec::new(); trace.steps.len() + 1];
    trace.entries.iter().for_each(|entry| entries[entry.nearest_step.unwrap_or(0)].push(entry));
    let (mut blocks, mut list, mut skipped, mut troubled) = (Vec::new(), Vec::new(), 0, 0);
    for step in &trace.steps {
        let (number, entries) = (step.number, &entries[step.number]);
        let is_kept = number <= FIRST
            || number + LAST > trace.steps.len()
            || focus.is_some_and(|focus| number <= focus && number + LEADING > focus);
        let has_trouble = || entries.iter().any(|entry| trace.trouble(entry) > Some(Trouble::SmallErrors));
        if !is_kept && (troubled == TROUBLED || !has_trouble()) {
            skipped += 1;
            continue;
        }
        troubled += usize::from(!is_kept);
        if skipped > 0 {
            blocks.extend([list.join("\n"), format!("… {} …", count(skipped, "more step"))]);
            (list, skipped) = (Vec::new(), 0);
        }
        let is_marked = cause.is_bug_report && focus == Some(number);
        let mark = if is_marked { " **← goes wrong here**" } else { "" };
        list.push(format!("{number}. {}{mark}", instruction(step)));
        let indent = " ".repeat(number.to_string().len() + 2);
        let mut notes: Vec<_> = entries.iter().flat_map(|entry| notes(entry)).collect();
        // The problems of the step that a bug report is about follow in full.
        notes.extend(worst_error(trace, entries).filter(|_| !is_marked));
        let is_new = |(place, note): &(usize, &String)| {
            let start = note.trim_end_matches(['…', '”']);
            !notes[..*place].iter().any(|earlier| earlier.contains(start))
        };
        let notes = notes.iter().enumerate().filter(is_new).take(NOTES_OF_STEP);
        list.extend(notes.map(|(_, note)| format!("{indent}- {}", prose(note))));
    }
    blocks.push(list.join("\n"));
    blocks
}

fn instruction(step: &ReplayStep) -> String {
    if let ReplayAction::Navigate(Text::Plain(url)) = &step.act {
        return format!("Open {}", code(url));
    }
    let (verb, rest) = step.words.split_once(' ').unwrap_or((&step.words, ""));
    let known = IMPERATIVES.iter().find(|(past, _)| *past == verb).map(|(_, imperative)| *imperative);
    prose(&format!("{} {rest}", known.map_or_else(|| verb.replace("-clicked", "-click"), String::from)))
}

fn notes(entry: &Entry) -> Vec<String> {
    let thought =
        entry.action.as_ref().map(|action| &action.thought).filter(|thought| !thought.is_empty() && entry.is_action);
    let mut notes = Vec::from_iter(thought.map(|thought| format!("The model's reason: {thought}")));
    notes.extend(entry.failure().map(|failure| format!("Did not run: {failure}")));
    match &entry.effect {
        Some(Effect::Missed(words)) => notes.push(format!("Missed its effect: {words}")),
        Some(effect @ (Effect::Seen(words) | Effect::Error(words))) if effect.is_news() => notes.push(words.clone()),
        _ => {}
    }
    let is_hindrance = entry.number.is_none() && entry.payload.as_ref().is_some_and(hinders);
    notes.extend(is_hindrance.then(|| entry.words.clone()));
    notes.extend(entry.notes.iter().filter(|it| it.payload.as_ref().is_some_and(hinders)).map(|it| it.words.clone()));
    notes
}

fn worst_error(trace: &ParsedTrace, entries: &[&Entry]) -> Option<String> {
    let errors = entries.iter().filter_map(|entry| trace.problems.errors_at(entry.index).next());
    let (worst, _) = errors.max_by_key(|(error, _)| error.severity)?;
    (worst.severity >= Severity::Major).then(|| worst.words.clone())
}
