//! Makes a step of what the user copied, or marked as a list to read.

use tabtrace_schema::{
    Event, PageState, Payload, REDACTED, Target,
    payload::{Copied, TableMark},
};

use super::{
    found_values::name_from,
    merged_steps::{MergedStep, escape_placeholders},
};
use crate::{
    runs::{
        skill::plan::{SkillAction, Verb, element_name, is_field},
        template::{self, placeholder, words},
    },
    traces::plan::{RowChoice, is_same_element},
};

/// What a step calls the text that it reads, unless a later step enters that text.
pub const COPIED: &str = "copied";
const MAX_CAPTION_WORDS: usize = 5;
const SELECTING_KEYS: &[&str] = &["Control+c", "Meta+c", "Control+Insert", "Control+a", "Meta+a"];

/// Adds the step for a `copy` or a `table` event in this tab of the skill.
pub fn add(merged_steps: &mut Vec<MergedStep>, event: &Event, tab: u32) {
    let merged = match event.payload() {
        Some(Payload::Copy(copy)) => {
            while merged_steps.pop_if(|last| last.action.tab == tab && only_selects(last, &copy.target)).is_some() {}
            of_copy(*copy)
        }
        Some(Payload::Table(mark)) => Some(of_mark(mark)),
        _ => None,
    };
    if let Some(mut merged) = merged {
        merged.action.tab = tab;
        merged.origins.extend(tabtrace_wasm::driver::origin_of(&merged.at));
        // The user may have pressed the keys twice.
        merged_steps.pop_if(|last| last.action == merged.action && last.at == merged.at);
        merged_steps.push(merged);
    }
}

/// A step that reads `text` from a page in this state.
pub fn reading(action: SkillAction, page: &PageState, text: &str) -> MergedStep {
    let mut merged = MergedStep::default();
    (merged.action, merged.at, merged.read_text) = (action, page.url.clone(), Some(text.into()));
    (merged.before, merged.after) = (page.clone(), PageState { effect: None, rows: Vec::new(), ..page.clone() });
    merged
}

/// Whether the step only selected the text or pressed the keys to copy it. Its target has the recorded text.
fn only_selects(merged: &MergedStep, source: &Target) -> bool {
    let text_of = |target: &Target| target.text.clone().unwrap_or(target.name.clone());
    let is_on_text = merged.target().is_some_and(|target| {
        let (own, copied) = (text_of(target), text_of(source));
        is_same_element(target, source)
            || (!own.is_empty() && !copied.is_empty() && (own.contains(&copied) || copied.contains(&own)))
    });
    let is_selecting = match merged.action.verb {
        Verb::Press => SELECTING_KEYS.contains(&merged.action.value()),
        Verb::Click => is_on_text && merged.action.effect.is_empty(),
        Verb::Drag | Verb::Hover => is_on_text,
        _ => false,
    };
    is_selecting && !merged.action.once && merged.arrival.is_none()
}

/// The step is optional until a later one turns out to need the text.
fn of_copy(Copied { target, around, before }: Copied) -> Option<MergedStep> {
    let shown = target.text.as_deref().unwrap_or(element_name(&target));
    let text = if is_field(&target) { before.value.as_deref()? } else { shown }.trim();
    if text.is_empty() || text.contains(REDACTED) {
        return None;
    }
    let is_other_cell = |choice: &RowChoice| !choice.cell.is_own && choice.row.shape.column.is_some();
    let in_table = RowChoice::all(&target, &before.rows).into_iter().find(is_other_cell);
    let unnamed = Target { name: String::new(), text: None, context: None, item: None, ..target.clone() };
    let (found_by, pattern) = match (in_table, around.and_then(|around| captioned_pattern(&around, text))) {
        _ if is_field(&target) => (Some(target.clone()), None),
        (Some(choice), _) => (Some(RowChoice { needs_row: true, ..choice }.apply(&unnamed)), None),
        (None, Some(pattern)) => (None, Some(pattern)),
        (None, None) => (Some(unnamed), None),
    };
    let (into, target) = (Some(COPIED.into()), found_by.as_ref().map(escape_placeholders));
    let mut merged =
        reading(SkillAction { verb: Verb::Read, into, target, pattern, ..SkillAction::default() }, &before, text);
    merged.is_optional = true;
    Some(merged)
}

/// The pattern for a text that has a short caption, in its own line or in the one before. A line before it that does not
/// end like a caption may be other data, such as a name, unless it is very short.
fn captioned_pattern(around: &str, text: &str) -> Option<String> {
    let caption = around.strip_suffix(text)?;
    let most = if caption.trim_end().ends_with([':', '#']) { MAX_CAPTION_WORDS } else { MAX_CAPTION_WORDS / 2 };
    let is_caption = (1..=most).contains(&words(caption).len()) && !caption.contains(|c: char| c.is_ascii_digit());
    is_caption.then(|| template::escape_placeholders(caption) + &placeholder(COPIED))
}

fn of_mark(TableMark { list, all_pages, url }: TableMark) -> MergedStep {
    let into = Some(name_from(&[&list.name], "table"));
    let action =
        SkillAction { verb: Verb::Table, into, list: Some(Box::new(list)), all_pages, ..SkillAction::default() };
    let mut merged = reading(action, &PageState { url, ..PageState::default() }, "");
    merged.read_text = None;
    merged
}
