//! Replaces a recorded value with its parameter, and removes from a target whatever was true only for that value.

use tabtrace_schema::{Target, evidence::Row};
use tabtrace_wasm::matching::without_qualifier;

use crate::{
    runs::{
        dates::Day,
        outcome::{ParamValue, decoded, is_distinctive},
        skill::plan::{SkillAction, Verb, element_name, is_field},
        template::{has_param, is_same, placeholder, replace_words, words},
    },
    traces::plan::RowChoice,
};

/// These set a value off from the rest of a text, as in "Bug #1 (New): Oven runs hot".
const SEPARATORS: &[&str] = &[": ", " - ", " – ", " — ", " · ", " | ", " / ", ", ", " (", ") ", " <", " [", "] "];

const MAX_WORDS_BESIDE: usize = 3;

/// How a step relates to the one in which the user supplied a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    /// It is that step, so a match cannot be a coincidence.
    Own,
    Earlier,
    Later,
}

/// Replaces the value with its placeholder in the action, and returns whether the action had the value. `rows` are
/// those around the action's target.
pub fn bind(action: &mut SkillAction, rows: &[Row], value: &ParamValue, relation: Relation) -> bool {
    let has_it = in_value(action, value, relation);
    in_targets(action, rows, value, if has_it && relation == Relation::Own { Relation::Later } else { relation })
        || has_it
}

/// Binds what the action enters or opens.
pub fn in_value(action: &mut SkillAction, ParamValue { name, text }: &ParamValue, relation: Relation) -> bool {
    let (mark, verb, is_own) = (placeholder(name), action.verb, relation == Relation::Own);
    if !is_own && !is_distinctive(text) {
        return false;
    }
    let bound = match action.value() {
        value if verb == Verb::Press || (has_param(value) && verb != Verb::Open && !is_own) => None,
        value if verb == Verb::Open => in_address(value, text, &mark),
        value if value == text || (verb != Verb::Fill && is_same(value, text)) => Some(mark.clone()),
        value if is_own && verb == Verb::Choose && is_same(without_qualifier(value), text) => Some(mark.clone()),
        value if is_own && matches!(Day::readings(text)[..], [day] if day.to_string() == value) => Some(mark.clone()),
        value if is_own && (verb == Verb::Fill || action.several) => replace_words(value, text, &mark),
        value if is_own && verb == Verb::Select => replace_words(value, text, &mark),
        _ => None,
    };
    let mut has_it = bound.is_some();
    action.value = bound.or(action.value.take());
    for answer in &mut action.dialogs {
        has_it |= answer.text.as_mut().filter(|typed| *typed == text).map(|typed| typed.clone_from(&mark)).is_some();
    }
    has_it
}

/// Binds what the action acts on, and the texts that it expects.
pub fn in_targets(action: &mut SkillAction, rows: &[Row], value: &ParamValue, relation: Relation) -> bool {
    let (text, mark, verb) = (&value.text, placeholder(&value.name), action.verb);
    let is_submitter = action.submits && verb == Verb::Click;
    let mut has_it = false;
    if let Some(target) = &mut action.target {
        // Typing "First" into the field "First name" is a coincidence, and must not change the target.
        let is_entry = is_field(target) && target.row.is_none();
        has_it = !is_entry && in_target(target, rows, text, &mark, relation, is_submitter);
    }
    if let Some(destination) =
        action.choice.as_mut().filter(|_| verb == Verb::Drag && (!has_it || relation != Relation::Own))
    {
        let is_column =
            destination.row.is_some() && destination.item.as_deref().is_some_and(|item| is_same(item, text));
        if is_column {
            (destination.item, destination.selector) = (Some(mark.clone()), String::new());
        }
        has_it |= is_column || in_target(destination, &[], text, &mark, relation, false);
    }
    for hovered in &mut action.hover_first {
        has_it |= in_target(hovered, &[], text, &mark, if has_it { Relation::Later } else { relation }, false);
    }
    let expected = action.dialogs.iter_mut().map(|answer| &mut answer.message).chain(&mut action.effect.shows);
    let expected = expected.chain(&mut action.pattern);
    for words in expected.filter(|_| is_distinctive(text) || has_it) {
        *words = replace_words(words, text, &mark).unwrap_or(words.clone());
    }
    has_it
}

fn in_target(
    target: &mut Target,
    rows: &[Row],
    text: &str,
    mark: &str,
    relation: Relation,
    is_submitter: bool,
) -> bool {
    if let Some((choice, item)) = chosen_by(target, rows, text, mark, relation) {
        *target = choice.apply(target);
        let is_own_text = choice.cell.is_own && !choice.needs_row;
        let name = replace_words(element_name(target), text, mark).filter(|_| !is_own_text);
        let name = if is_own_text { item.clone() } else { name.unwrap_or(element_name(target).into()) };
        generalize(target, Some(name));
        target.item = Some(item);
        return true;
    }
    if relation != Relation::Own && !is_distinctive(text) {
        return false;
    }
    by_words(target, rows.is_empty(), text, mark, relation == Relation::Own, is_submitter)
}

/// The row that the value names, and the pattern of the cell that holds it.
fn chosen_by<'a>(
    target: &Target,
    rows: &'a [Row],
    text: &str,
    mark: &str,
    relation: Relation,
) -> Option<(RowChoice<'a>, String)> {
    if target.item.as_deref().is_some_and(has_param) {
        return None;
    }
    let likeliest = RowChoice::likeliest(target, rows);
    let mut choices = match relation {
        Relation::Own => RowChoice::all(target, rows),
        _ if !is_distinctive(text) => {
            likeliest.into_iter().filter(|choice| choice.needs_row && relation == Relation::Later).collect()
        }
        // Only a row that was chosen can depend on a value that was supplied in another step.
        Relation::Later => {
            RowChoice::all(target, rows).into_iter().filter(|it| it.needs_row || it.cell.is_own).collect()
        }
        Relation::Earlier => likeliest.into_iter().collect(),
    };
    choices.retain(|choice| {
        relation == Relation::Own
            || !choice.cell.role.as_deref().is_some_and(|role| role == "button" && choice.needs_row)
    });
    let whole = choices.iter().find(|choice| is_same(&choice.cell.text, text)).map(|choice| (*choice, mark.to_owned()));
    let in_part = |choice: &RowChoice<'a>| {
        // A value that is a small part of a long text is there by chance.
        let may_run_on =
            relation == Relation::Own && words(&choice.cell.text).len() <= words(text).len() + MAX_WORDS_BESIDE;
        Some((*choice, pattern_around(&choice.cell.text, text, mark, may_run_on)?))
    };
    whole.or_else(|| choices.iter().filter(|_| relation != Relation::Earlier).find_map(in_part))
}

/// The text with its value replaced. What a separator sets off from the value becomes `*`, since it is other data of
/// the same record. Words that run on with the value are kept, and only if `may_run_on`.
pub fn pattern_around(whole: &str, text: &str, mark: &str, may_run_on: bool) -> Option<String> {
    let replaced = replace_words(whole, text, mark)?;
    let (before, after) = replaced.split_once(mark)?;
    let lead =
        SEPARATORS.iter().find(|separator| before.ends_with(**separator)).map(|separator| format!("*{separator}"));
    let rest =
        SEPARATORS.iter().find(|separator| after.starts_with(**separator)).map(|separator| format!("{separator}*"));
    let is_number = |part: &str| part.contains(|c: char| c.is_ascii_digit()) && !part.contains(char::is_alphabetic);
    let kept = |part: &str, wild: String| match () {
        () if !part.contains(char::is_alphanumeric) => Some(part.to_owned()),
        () if is_number(part) && is_distinctive(text) => Some(wild),
        () => may_run_on.then(|| part.to_owned()),
    };
    let signs = |part: &str| part.chars().take_while(|c| !c.is_alphanumeric()).collect::<String>();
    let before = lead.or_else(|| kept(before, format!("{}* ", signs(before))))?;
    let after = rest.or_else(|| kept(after, format!("{}*", signs(after))))?;
    Some(before + mark + &after)
}

/// Binds a target by its own words. Its `item` and `context` count only where the recording has no rows for it.
fn by_words(target: &mut Target, lacks_rows: bool, text: &str, mark: &str, is_own: bool, is_submitter: bool) -> bool {
    let name = element_name(target).to_owned();
    let is_id = text.contains(|c: char| c.is_ascii_digit() || c == '@') && is_distinctive(text);
    let is_in_row = lacks_rows && target.context.as_ref().is_some_and(|row| replace_words(row, text, "").is_some());
    let is_name = is_same(&name, text);
    let is_item = match &target.item {
        Some(item) if has_param(item) || target.row.is_some() => false,
        Some(item) => (is_same(item, text) && (lacks_rows || is_own)) || (is_in_row && !is_name && (is_own || is_id)),
        None => is_in_row && !is_name && (is_own || is_id),
    };
    // "Add to cart" has nothing to do with a search for "cart", and a result "Glass kettle" is more than "kettle".
    let is_proper = is_id || text.contains(' ') || target.item.is_some();
    let is_quoted = is_proper && text.contains(|c: char| !c.is_lowercase()) && name.contains(text);
    let bound = match () {
        () if is_name => Some(mark.to_owned()).filter(|_| is_own || !(is_submitter || is_field(target))),
        () if target.role == "link" && !is_item => pattern_around(&name, text, mark, is_own),
        () if is_item || is_own || is_quoted => {
            replace_words(&name, text, mark).filter(|_| is_own || is_distinctive(text))
        }
        () => None,
    };
    if !is_item && bound.is_none() {
        return false;
    }
    if target.row.is_none() {
        target.item = if is_item { Some(mark.into()) } else { target.item.take().filter(|item| has_param(item)) };
    }
    generalize(target, bound);
    true
}

/// Removes what identifies the recorded record, and gives the target its new name if it has one.
fn generalize(target: &mut Target, name: Option<String>) {
    let is_general = |value: &str| !value.contains(|c: char| c.is_ascii_digit());
    let keeps_name = name.as_deref().is_none_or(|name| !has_param(name));
    target.attributes.retain(|key, value| key == "type" || (key == "name" && is_general(value)));
    target.selector = Some(without_places(&target.selector))
        .filter(|css| keeps_name && !css.contains('[') && is_general(css))
        .unwrap_or_default();
    target.context = None;
    if let Some(name) = name.filter(|_| !keeps_name) {
        (target.name, target.text, target.label) = (name, None, None);
    }
}

pub fn without_places(selector: &str) -> String {
    let mut parts = selector.split(":nth-child(");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |css, part| {
        let any = if css.is_empty() || css.ends_with(' ') { "*" } else { "" };
        css + any + part.split_once(')').map_or("", |(_, rest)| rest)
    })
}

/// Replaces the value in a URL where it is a whole path segment or query value. The origin is never a parameter.
fn in_address(url: &str, text: &str, mark: &str) -> Option<String> {
    let start = url.match_indices('/').nth(2)?.0;
    let pieces = url[start..].split_inclusive(['/', '?', '&', '=', '#']).map(|piece| {
        let (part, end) = piece.split_at(piece.trim_end_matches(['/', '?', '&', '=', '#']).len());
        if end != "=" && decoded(part) == text { format!("{mark}{end}") } else { piece.to_owned() }
    });
    Some(url[..start].to_owned() + &pieces.collect::<String>()).filter(|bound| bound != url)
}

/// Drops the text around a target, which will differ in another run. The text is kept where it may be needed to tell
/// similar rows apart.
pub fn loosen(action: &mut SkillAction) {
    for target in
        [&mut action.target, &mut action.choice, &mut action.field].into_iter().flatten().chain(&mut action.hover_first)
    {
        let is_placed = target.selector.contains(":nth-child(");
        if target.row.is_some() {
            target.context = None;
        } else if is_field(target) && !is_placed {
            target.item = target.item.take().filter(|item| has_param(item));
            target.context = None;
        } else if target.item.is_some() && !is_placed {
            target.context = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_set_off_from_a_value_may_vary_with_it() {
        for (whole, text, may_run_on, pattern) in [
            ("Bug #1 (New): Oven runs hot", "Oven runs hot", false, Some("*: {{x}}")),
            ("Ada Sample <ada@example.test>", "Ada Sample", false, Some("{{x}} <*")),
            ("#12 Oven", "Oven", false, Some("#* {{x}}")),
            ("“Oven”", "Oven", false, Some("“{{x}}”")),
            ("Glass kettle", "kettle", false, None),
            ("Version 2", "2", true, Some("Version {{x}}")),
            ("Ovens", "Oven", true, None),
        ] {
            assert_eq!(pattern_around(whole, text, "{{x}}", may_run_on).as_deref(), pattern, "{whole}");
        }
    }
}
