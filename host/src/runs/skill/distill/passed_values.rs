//! Finds the values that the user took from a page and entered in a later step. A run reads such a value from its own
//! page, so it is no parameter.

use tabtrace_schema::{REDACTED, evidence::Cell};

use super::{
    bind::pattern_around,
    found_values::{FoundValue, chosen_record},
    merged_steps::MergedStep,
    readings::{COPIED, reading},
};
use crate::runs::{
    outcome::is_distinctive,
    skill::plan::{SkillAction, Verb},
    template::{self, is_same, placeholder, replace_words, words},
};

/// Ties each entered value that came from a page to the step that reads it, and adds that step if the user only looked.
pub fn add_readings(recorded: Vec<MergedStep>) -> Vec<MergedStep> {
    let mut steps: Vec<MergedStep> = Vec::new();
    for mut merged in recorded {
        let typed = merged.action.value().trim().to_owned();
        if matches!(merged.action.verb, Verb::Fill | Verb::Choose) && merged.secrets.is_empty() && !typed.is_empty() {
            merged.passed_text = from_copy(&mut steps, &typed)
                .or_else(|| from_row(&mut steps, &typed))
                .or_else(|| typed.split_whitespace().find_map(|word| from_message(&mut steps, word, word == typed)));
        }
        steps.push(merged);
    }
    steps
}

fn was_supplied(earlier: &[MergedStep], text: &str) -> bool {
    let enters =
        |merged: &MergedStep| !merged.is(Verb::Open) && replace_words(merged.action.value(), text, "").is_some();
    earlier
        .iter()
        .any(|merged| enters(merged) || chosen_record(merged).is_some_and(|record| is_same(&record.name, text)))
}

/// Each of these returns the part of `typed` that came from the page.
fn from_copy(earlier: &mut [MergedStep], typed: &str) -> Option<String> {
    earlier.iter_mut().rev().find_map(|merged| {
        let (read, mark) = (merged.read_text.clone()?, placeholder(COPIED));
        // A trace has only the start of a long text.
        let is_cut = read
            .strip_suffix('…')
            .is_some_and(|start| words(typed).starts_with(words(start).split_last().map_or(&[], |it| it.1)));
        let text = if is_same(typed, &read) || is_cut {
            typed
        } else if is_distinctive(&read) && replace_words(typed, &read, "").is_some() {
            &read
        } else {
            let around =
                pattern_around(&read, typed, &mark, true).filter(|_| merged.is_optional && is_distinctive(typed))?;
            let outer = merged.action.pattern.take().unwrap_or(mark.clone());
            merged.action.pattern = Some(outer.replace(&mark, &with_wildcards(&around)));
            typed
        };
        (merged.read_text, merged.is_optional) = (Some(text.to_owned()), false);
        Some(text.to_owned())
    })
}

/// The value is a cell of the row that was chosen last, which is read before that row is used.
fn from_row(earlier: &mut Vec<MergedStep>, typed: &str) -> Option<String> {
    let (last, record) =
        earlier.iter().enumerate().rev().find_map(|(at, merged)| Some((at, chosen_record(merged)?)))?;
    let is_it =
        |cell: &&Cell| cell.text == typed && !cell.others.contains(&cell.text) && cell.slot != record.choice.cell.slot;
    let cell = record.choice.row.cells.iter().find(is_it).filter(|_| is_distinctive(typed))?;
    let is_on_same_row = |merged: &&MergedStep| chosen_record(merged).is_some_and(|other| other.name == record.name);
    let at = last - earlier[..last].iter().rev().take_while(is_on_same_row).count();
    let (chooser, own) = (&earlier[at], chosen_record(&earlier[at])?);
    let action = SkillAction {
        verb: Verb::Read,
        into: Some(COPIED.into()),
        target: Some(own.choice.apply(chooser.target()?)),
        cell: Some(cell.slot.clone()),
        tab: chooser.action.tab,
        ..SkillAction::default()
    };
    let reading = reading(action, &chooser.before, typed);
    earlier.insert(at, reading);
    Some(typed.into())
}

/// The word is a code, such as an order's number, that an earlier step brought up in a message, a heading or a line.
fn from_message(earlier: &mut Vec<MergedStep>, word: &str, is_whole_value: bool) -> Option<String> {
    let code = word.trim_matches(|c: char| !c.is_alphanumeric());
    if !code.contains(|c: char| c.is_ascii_digit()) || !is_distinctive(code) || was_supplied(earlier, code) {
        return None;
    }
    let pattern_in = |merged: &MergedStep| {
        let (before, after) = (&merged.before, &merged.after);
        let messages = after.messages.iter().filter(|it| !before.messages.contains(it)).map(|message| &message.text);
        let headings = after.headings.iter().filter(|heading| !before.headings.contains(heading));
        let lines = messages.chain(headings).chain(after.effect.iter().flat_map(|effect| &effect.appeared));
        let mut patterns = lines.filter_map(|line| replace_words(&template::escape_placeholders(line), code, "\0"));
        let has_words = |pattern: &String| pattern.contains(char::is_alphabetic) && pattern.matches('\0').count() == 1;
        patterns.find(has_words).map(|pattern| with_wildcards(&pattern.replace('\0', &placeholder(COPIED))))
    };
    // What a page shows whatever the user does is the same in every run.
    // A word of a longer text may be on a record's page by chance, as a year is.
    let depends_on_run = |merged: &MergedStep| {
        merged.action.once || (is_whole_value && (merged.action.submits || chosen_record(merged).is_some()))
    };
    let sources = earlier.iter().enumerate().rev().filter(|(_, merged)| depends_on_run(merged));
    let (at, pattern) = sources.filter_map(|(at, merged)| Some((at, pattern_in(merged)?))).next()?;
    let (into, pattern, tab) = (Some(COPIED.into()), Some(pattern), earlier[at].action.tab);
    let action =
        SkillAction { verb: Verb::Read, into, pattern, tab, is_new: earlier[at].action.once, ..SkillAction::default() };
    earlier.insert(at + 1, reading(action, &earlier[at].after, code));
    Some(code.into())
}

/// Other numbers around a value, and whatever was cut off or redacted, will differ in another run.
fn with_wildcards(pattern: &str) -> String {
    let varies = |word: &str| word.contains(|c: char| c.is_ascii_digit() || c == '…') || word.contains(REDACTED);
    let words = pattern.split(' ').map(|word| if varies(word) && !template::has_param(word) { "*" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

/// Marks each value that a needed step reads, and narrows it to the part that is read.
pub fn mark(found: &mut [FoundValue], kept: &[(usize, &MergedStep)]) {
    for value in found.iter_mut().filter(|value| !value.is_record) {
        let Some(at) = kept.iter().position(|(step, _)| *step == value.step) else { continue };
        let Some(text) = kept[at].1.passed_text.as_ref().filter(|text| value.text.contains(*text)) else { continue };
        if let Some((step, _)) = kept[..at].iter().rfind(|(_, merged)| merged.read_text.as_ref() == Some(text)) {
            (value.text, value.read_at) = (text.clone(), Some(*step));
        }
    }
}
