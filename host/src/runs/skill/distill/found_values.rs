//! Lists what the user typed or chose in a recording, with a name for each value and how likely it is to vary.

use tabtrace_schema::{PageState, Target};

use super::{
    bind::{self, Relation, bind},
    merged_steps::MergedStep,
    passed_values,
    rules::quoted,
};
use crate::{
    runs::{
        outcome::{ParamValue, decoded, is_distinctive},
        skill::plan::{SEPARATOR, SkillAction, Verb, element_name, is_field},
        template::{self, has_phrase, is_same, replace_words, words},
    },
    traces::plan::{RowChoice, is_command},
};

const ORDINALS: &[&str] =
    &["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"];
const CHOICE_ROLES: &[&str] = &["option", "radio", "treeitem", "menuitemradio", "menuitemcheckbox"];
const DATA_CONTAINERS: &[&str] = &["table", "grid", "treegrid", "tree", "listbox", "radiogroup"];
const COMMAND_CONTAINERS: &[&str] = &["navigation", "menubar", "tablist", "toolbar", "banner", "contentinfo"];
/// A list with one of these words in the tags, ids or classes around it leads to the sections of a site.
const NAVIGATION_WORDS: &[&str] = &["nav", "navbar", "menu", "tabs", "sidebar", "header", "footer", "breadcrumb"];
const SEARCH_WORDS: &[&str] = &["search", "filter", "find", "query", "q", "look up"];
const REPEAT_WORDS: &[&str] = &["confirm", "confirmation", "repeat", "again", "retype", "verify"];
const PROCEED_WORDS: &[&str] = &["to confirm", "to proceed", "to continue"];
/// How many steps may lie between a search's text and the choice of its result.
const MAX_SEARCH_STEPS: usize = 3;

/// How likely a value is to differ when the chore is done again, the likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Standing {
    /// It was typed, or chosen among data.
    Data,
    /// It is a link among like ones, which may be a record or a section of the site. Its parameter has a default.
    Likely,
    /// It is one of several, and nothing says that they are data. It stays fixed, with a warning.
    Doubtful,
}

#[derive(Clone, Debug)]
pub struct FoundValue {
    /// The position of its step among the merged steps, from 1.
    pub step: usize,
    pub text: String,
    pub name: String,
    pub description: String,
    pub standing: Standing,
    /// The value names a row of a list of records, and not an option.
    pub is_record: bool,
    /// The position of the step that reads the value from a page, if it came from one.
    pub read_at: Option<usize>,
    /// The value in each recorded row of a loop, if it is not the same in all.
    pub texts_of_rows: Vec<String>,
}

/// The row of a list of records that a step acts on.
pub struct ChosenRecord<'a> {
    pub choice: RowChoice<'a>,
    pub name: String,
}

pub fn chosen_record(merged: &MergedStep) -> Option<ChosenRecord<'_>> {
    let value = chosen(&merged.action, merged, None, None, &PageState::default())?;
    let choices = RowChoice::all(merged.target()?, &merged.before.rows);
    let choice = choices.into_iter().find(|choice| choice.cell.text.starts_with(&value.text))?;
    (value.is_record && value.standing < Standing::Doubtful).then_some(ChosenRecord { choice, name: value.text })
}

/// Whether the step chooses among data, such as the options of a list, and not among commands.
pub fn chooses_option(merged: &MergedStep, previous: &MergedStep) -> bool {
    let value = chosen(&merged.action, merged, Some(previous), None, &merged.after);
    value.is_some_and(|value| value.standing < Standing::Doubtful && !value.is_record)
}

/// `kept` has the needed steps with their positions. A value that only repeats another is not listed.
pub fn found_values(kept: &[(usize, &MergedStep)], end: &PageState) -> Vec<FoundValue> {
    let mut found: Vec<FoundValue> = Vec::new();
    for (at, &(step, merged)) in kept.iter().enumerate() {
        let mut action = merged.action.clone();
        for earlier in found.iter().filter(|earlier| earlier.standing < Standing::Doubtful) {
            let value = ParamValue { name: "known".into(), text: earlier.text.clone() };
            let source = kept.iter().find(|(step, _)| *step == earlier.step).map(|(_, source)| *source);
            if source.is_some_and(|source| repeats(merged, source)) {
                bind::in_value(&mut action, &value, Relation::Later);
            }
            bind::in_targets(&mut action, &merged.before.rows, &value, Relation::Later);
        }
        let previous = at.checked_sub(1).map(|at| kept[at].1);
        let next = kept.get(at + 1).map(|(_, next)| *next);
        let chosen = chosen(&action, merged, previous, next, end);
        let is_search_for = |value: &FoundValue, own: &FoundValue| {
            let from = kept.iter().position(|(step, _)| *step == value.step).unwrap_or(at);
            let steps: Vec<_> = kept[from..=at].iter().map(|(_, merged)| *merged).collect();
            // The words of a search that is sent to the server are a value of their own.
            leads_to(&steps, &own.text)
                && steps[..steps.len() - 1].iter().all(|step| step.arrival.is_none() && !step.action.submits)
        };
        for mut own in chosen.into_iter().chain(entered(&action)).chain(dropped_on(&action)) {
            own.step = step;
            // A login's field and a list's column may both be "Username", and are not a first and a second of anything.
            let is_typed_namesake = |other: &FoundValue| {
                other.name == own.name && kept.iter().any(|(step, merged)| *step == other.step && merged.is(Verb::Fill))
            };
            if merged.action.value.is_none() && found.iter().any(is_typed_namesake) {
                own.name = "item".into();
            }
            if let Some(search) = found.pop_if(|last| last.step < step && is_search_for(last, &own)) {
                own.standing = Standing::Data;
                own.name = if own.name == "item" || own.name == "choice" { search.name } else { own.name };
            }
            found.push(own);
        }
    }
    passed_values::mark(&mut found, kept);
    found
}

/// Whether entering the value of `source` again in `merged` is the same value, and not another that is equal by chance.
fn repeats(merged: &MergedStep, source: &MergedStep) -> bool {
    let was_entered = source.action.value.is_some();
    !was_entered
        || merged.is(Verb::Open)
        || merged.has_target_of(source)
        || is_search_field(merged)
        || is_search_field(source)
        || has_phrase(merged.element_name(), REPEAT_WORDS)
}

fn is_search_field(merged: &MergedStep) -> bool {
    merged.target().is_some_and(|field| {
        let names = ["name", "id", "placeholder", "type"].into_iter().filter_map(|name| field.attributes.get(name));
        field.role == "searchbox" || names.chain([&field.name]).any(|name| has_phrase(name, SEARCH_WORDS))
    })
}

/// Whether the first step types a part of `chosen` only to bring it up, for the last step to choose it.
pub fn leads_to(steps: &[&MergedStep], chosen: &str) -> bool {
    let [typing, between @ .., choice] = steps else { return false };
    let typed = typing.action.value().trim().to_lowercase();
    let has_changed_page = typing.after.effect.is_some() || between.iter().any(|step| step.arrival.is_some());
    let is_searching = |step: &&MergedStep| {
        !step.action.once
            && (step.is(Verb::Press) || step.action.submits || has_phrase(step.element_name(), SEARCH_WORDS))
    };
    typing.is(Verb::Fill)
        && choice.action.value.is_none()
        && !typed.is_empty()
        && chosen.to_lowercase().contains(&typed)
        && between.len() <= MAX_SEARCH_STEPS
        && between.iter().all(is_searching)
        && (has_changed_page
            || is_search_field(typing)
            || typing.target().is_some_and(|field| field.role == "combobox"))
}

fn value(name: String, description: String, text: &str, standing: Standing) -> FoundValue {
    let text = text.into();
    FoundValue {
        step: 0,
        text,
        name,
        description,
        standing,
        is_record: false,
        read_at: None,
        texts_of_rows: Vec::new(),
    }
}

fn entered(action: &SkillAction) -> Vec<FoundValue> {
    let target = action.field.as_ref().or(action.target.as_ref());
    let label = target.map_or("", element_name);
    let attribute = |name| target.and_then(|target| target.attributes.get(name)).map_or("", String::as_str);
    let column = target.and_then(|target| target.row.as_ref()?.shape.column.as_deref()).unwrap_or_default();
    let caption =
        target.filter(|target| target.row.is_some()).and_then(|target| target.item.as_deref()).unwrap_or_default();
    let (what, fallback) = match action.verb {
        Verb::Fill if action.edit.as_ref().is_some() => ("What to add in", "text"),
        Verb::Fill => ("What to enter in", "text"),
        Verb::Choose => ("The name of the suggestion to choose in", "choice"),
        Verb::Select => ("The option to choose in", "choice"),
        Verb::PickDate => ("The day to pick in", "date"),
        Verb::Slide => ("The value of", "level"),
        Verb::Upload => ("The path of the file for", "file"),
        _ => ("", ""),
    };
    // The space or the line that joins added text to the old, and the comma that ends a tag, are not the value's.
    let text = match action.edit.is_some() || action.typed_only {
        true => action.value().trim().trim_end_matches(if action.edit.is_none() && !action.value().contains('\n') {
            &[','][..]
        } else {
            &[]
        }),
        false => action.value(),
    };
    let column = if target.is_some_and(is_named_by_its_row) { caption } else { column };
    let name = name_from(&[label, column, attribute("name"), attribute("id"), caption], fallback);
    // A field such as `Type "delete" to proceed` takes no other text.
    let is_dictated = has_phrase(label, PROCEED_WORDS) && has_phrase(label, &[&words(text).join(" ")]);
    let standing = if is_dictated { Standing::Doubtful } else { Standing::Data };
    let own = value(name, format!("{what} {}", quoted(label)), text, standing);
    let answers = action.dialogs.iter().filter_map(|answer| {
        let text = answer.text.as_deref().filter(|text| !text.is_empty() && !template::has_param(text))?;
        Some(value(
            name_from(&[&answer.message], "answer"),
            format!("The answer to {}", quoted(&answer.message)),
            text,
            Standing::Data,
        ))
    });
    let is_open = !what.is_empty() && !text.is_empty() && !template::has_param(text);
    is_open.then_some(own).into_iter().chain(answers).collect()
}

/// The one of several like things on which a drag ended.
fn dropped_on(action: &SkillAction) -> Option<FoundValue> {
    let place = action.choice.as_ref().filter(|place| {
        action.verb == Verb::Drag
            && (place.row.is_some()
                || place.selector.contains(":nth-child(")
                || place.item.as_deref() == Some(element_name(place)))
    })?;
    let text =
        place.item.as_deref().filter(|item| !template::has_param(item) && !template::has_param(element_name(place)))?;
    Some(value("destination".into(), "The exact name of the place to drop it on".into(), text, Standing::Likely))
}

/// What the step chose among like things, if no known value covers that.
fn chosen(
    action: &SkillAction,
    merged: &MergedStep,
    previous: Option<&MergedStep>,
    next: Option<&MergedStep>,
    end: &PageState,
) -> Option<FoundValue> {
    let target = action
        .target
        .as_ref()
        .filter(|_| !action.away && !matches!(action.verb, Verb::Choose | Verb::PickDate | Verb::Press))?;
    if template::has_param(element_name(target)) || target.item.as_deref().is_some_and(template::has_param) {
        return None;
    }
    // A text that is copied does not choose itself. Only its row in a table is a choice.
    if action.verb == Verb::Read && action.cell.is_none() {
        let (row, item) = (target.row.as_ref().filter(|_| !is_field(target))?, target.item.as_ref()?);
        let column = row.slot.column.as_deref().unwrap_or_default();
        let description = format!("The row to use, by its {}", quoted(column));
        return Some(FoundValue {
            is_record: true,
            ..value(name_from(&[column], "item"), description, item, Standing::Data)
        });
    }
    let opener = previous.filter(|opener| opener.is(Verb::Click) && !opener.action.effect.is_empty());
    let opener_name = opener.map_or("", MergedStep::element_name);
    let group = target
        .attributes
        .get("name")
        .filter(|_| ["radio", "checkbox"].contains(&&*target.role))
        .map_or("", String::as_str);
    let Some(choice) = RowChoice::likeliest(target, &merged.before.rows) else {
        return without_rows(action, merged, target, previous);
    };
    let RowChoice { row, cell, needs_row } = choice;
    let (column, caption) =
        (cell.slot.column.as_deref().unwrap_or_default(), row.caption.as_deref().unwrap_or_default());
    let standing = if needs_row {
        row_standing(choice, target, merged, next)?
    } else {
        own_standing(choice, target, merged, opener.is_some(), end)?
    };
    let is_record = needs_row
        || (opener.is_none() && (target.role == "link" || (target.role == "generic" && target.tag != "label")));
    let name = if is_record {
        name_from(&[column], "item")
    } else {
        name_from(&[caption, opener_name, column, group], "choice")
    };
    let list = [caption, opener_name]
        .into_iter()
        .find(|text| !text.is_empty() && !is_record)
        .map(|text| format!(" in {}", quoted(text)));
    let description = match () {
        () if !column.is_empty() => format!("The row to use, by its {}", quoted(column)),
        () if is_record => "The exact name of the item in the list".into(),
        () => format!("The option to choose{}", list.unwrap_or_default()),
    };
    // A count in brackets is not part of a record's name.
    let counted =
        cell.text.split_once(" (").filter(|(_, rest)| is_record && rest.starts_with(|c: char| c.is_ascii_digit()));
    Some(FoundValue { is_record, ..value(name, description, counted.map_or(&cell.text, |(name, _)| name), standing) })
}

/// For a target that every row has, such as a box or a Delete button.
fn row_standing(
    RowChoice { row, cell, .. }: RowChoice,
    target: &Target,
    merged: &MergedStep,
    next: Option<&MergedStep>,
) -> Option<Standing> {
    let is_in_table = cell.slot.column.is_some();
    // A form that opens between a table's rows is a row too, but no other row has its labels or its controls.
    let is_form_in_table = cell.role.as_deref() == Some("label")
        && !cell.others.is_empty()
        && cell.others.iter().all(String::is_empty)
        && row.counterparts.iter().all(Option::is_none);
    // The fields and the drop-downs of a form are built alike too, each with its label.
    let opens_options = merged.is(Verb::Click)
        && !merged.action.effect.is_empty()
        && next.filter(|next| !next.target().is_some_and(is_field)).is_some_and(|next| {
            next.target().is_some_and(|option| {
                RowChoice::likeliest(option, &next.before.rows)
                    .is_some_and(|it| !it.needs_row && !is_command(&it.cell.text))
            })
        });
    match () {
        () if is_named_by_its_row(target) || is_form_in_table => None,
        () if is_in_table => Some(Standing::Data),
        () if is_field(target) || cell.role.as_deref() == Some("label") && target.role != "checkbox" => None,
        () if row.within.as_deref().is_some_and(|role| COMMAND_CONTAINERS.contains(&role))
            || is_command(&cell.text) =>
        {
            Some(Standing::Doubtful)
        }
        () if opens_options && row.cells.len() <= 2 => Some(Standing::Doubtful),
        () => Some(Standing::Data),
    }
}

/// A table of names and values is a form. The name in a row is the label of that row's field, and is not a choice.
fn is_named_by_its_row(target: &Target) -> bool {
    let column = target.row.as_ref().and_then(|row| row.shape.column.as_deref());
    is_field(target) && column.is_some_and(|column| is_same(column, "value"))
}

/// For a target that its own text identifies, such as an option or a link.
fn own_standing(
    RowChoice { row, cell, .. }: RowChoice,
    target: &Target,
    merged: &MergedStep,
    was_revealed: bool,
    end: &PageState,
) -> Option<Standing> {
    let is_within = |roles: &[&str]| row.within.as_deref().is_some_and(|role| roles.contains(&role));
    let others = || cell.others.iter().filter(|other| !other.is_empty());
    let are_commands =
        is_command(&cell.text) && 2 * others().filter(|other| is_command(other)).count() >= others().count();
    // What was picked from a list that has closed again, and is shown in the end, has become a value of the record.
    let has_stayed = (was_revealed || !merged.action.hover_first.is_empty())
        && (merged.arrival.is_none() || merged.action.once)
        && end.shown.iter().any(|shown| is_same(shown, &cell.text));
    let is_box_of_group = target.role == "checkbox"
        && (row.is_uniform || (!target.attributes.contains_key("name") && others().count() >= 2));
    let is_in_navigation = has_phrase(&row.shape.list, NAVIGATION_WORDS);
    let is_in_address =
        target.attributes.get("href").is_some_and(|href| has_phrase(&decoded(href), &[&words(&cell.text).join(" ")]));
    let is_record = row.cells.iter().any(|cell| !cell.is_own)
        || is_within(DATA_CONTAINERS)
        || (is_in_address && !is_in_navigation && others().count() >= 2);
    let opens_menu =
        merged.action.effect.state.get("expanded") == Some(&true) && has_phrase(&row.shape.kind, &["menu", "dropdown"]);
    match () {
        () if opens_menu && !CHOICE_ROLES.contains(&&*target.role) => None,
        () if is_field(target) || merged.is(Verb::Uncheck) && !row.is_uniform => None,
        () if ["option", "radio"].contains(&&*target.role) => Some(Standing::Data),
        () if is_command(&cell.text) && (are_commands || !row.is_uniform && cell.slot.column.is_none()) => None,
        () if CHOICE_ROLES.contains(&&*target.role) || is_box_of_group => Some(Standing::Data),
        () if row.is_uniform && target.role == "link" => Some(Standing::Data),
        () if is_within(COMMAND_CONTAINERS) || target.role == "tab" => None,
        () if has_stayed && target.role != "checkbox" => Some(Standing::Data),
        () if target.tag == "button" || target.role == "checkbox" || target.tag == "input" => None,
        () if is_record && target.role != "menuitem" => Some(Standing::Likely),
        () if (was_revealed || merged.has_closed_something())
            && merged.action.once
            && !is_command(&cell.text)
            && others().count() >= 2 =>
        {
            Some(Standing::Likely)
        }
        () if target.role == "menuitem" && merged.arrival.is_some() => None,
        // Only its text says what such an element is, as in a tree of plain `div`s.
        () if target.role == "generic" && others().count() >= 2 => Some(Standing::Likely),
        () => Some(Standing::Doubtful).filter(|_| others().count() > 0),
    }
}

/// For a recording from before rows were recorded, and for a choice that has no neighbours.
fn without_rows(
    action: &SkillAction,
    merged: &MergedStep,
    target: &Target,
    previous: Option<&MergedStep>,
) -> Option<FoundValue> {
    let label = element_name(target);
    let (name, description, text) = match target.role.as_str() {
        _ if !matches!(action.verb, Verb::Click | Verb::Check | Verb::Download) => return None,
        "radio" => (
            name_from(&[target.attributes.get("name").map_or("", String::as_str)], "choice"),
            "The label of the option to choose",
            label,
        ),
        "option" | "menuitemradio" => {
            let opener = previous.filter(|opener| opener.is(Verb::Click)).map_or("", MergedStep::element_name);
            (name_from(&[opener], "choice"), "The name of the option to choose", label)
        }
        _ => {
            let item =
                target.item.as_deref().filter(|_| merged.before.rows.is_empty() && merged.after.effect.is_none());
            let name = item.or(Some(label).filter(|_| target.role == "link"))?;
            let href = target.attributes.get("href").map_or("", String::as_str);
            let path =
                href.split_once("//").map_or(href, |(_, rest)| rest.split_once('/').map_or("", |(_, path)| path));
            let has_id = path.split(['/', '=', '&']).any(|part| part.starts_with(|c: char| c.is_ascii_digit()));
            let typed = previous.filter(|typing| typing.is(Verb::Fill)).map(|typing| typing.action.value());
            let is_result =
                typed.is_some_and(|typed| is_distinctive(typed) && name.to_lowercase().contains(&typed.to_lowercase()));
            let is_among_rows = item.is_some()
                && (target.selector.contains(":nth-child(") || target.selector.contains(|c: char| c.is_ascii_digit()));
            if !(has_id || is_result || is_among_rows) || is_command(name) {
                return None;
            }
            ("item".into(), "The exact name of the item in the list", name)
        }
    };
    (!text.is_empty()).then(|| value(name, description.into(), text, Standing::Data))
}

/// The first of the labels that makes a name.
pub fn name_from(labels: &[&str], fallback: &str) -> String {
    let is_filler = |word: &String| {
        ["your", "the", "of", "a", "an", "enter", "please", "choose", "select", "add", "for"].contains(&word.as_str())
    };
    let snake = |label: &&str| {
        let label = template::fill(label, |_| Some(String::new())).replace("-mail", "mail");
        let label = label.split(['(', ';', '.', ',']).next().unwrap_or_default();
        words(label).into_iter().filter(|word| !is_filler(word)).take(3).collect::<Vec<_>>().join("_")
    };
    labels.iter().map(snake).find(|name| template::is_name(name) && name.len() <= 30).unwrap_or(fallback.into())
}

/// Values of one name are told apart by their order, as `first_title` and `second_title`.
pub fn name_apart(found: &mut [FoundValue], kept: &[(usize, &MergedStep)]) {
    let secrets: Vec<_> =
        kept.iter().flat_map(|(_, merged)| &merged.secrets).map(|secret| secret.name.to_lowercase()).collect();
    let stems: Vec<_> = found.iter().map(|value| (value.name.clone(), value.standing == Standing::Doubtful)).collect();
    for (at, value) in found.iter_mut().enumerate() {
        let namesakes = |range: &[(String, bool)]| {
            range.iter().filter(|(stem, is_fixed)| *stem == stems[at].0 && (!is_fixed || stems[at].1)).count()
        };
        if namesakes(&stems) > 1 || secrets.contains(&value.name) {
            let place = namesakes(&stems[..at]);
            let ordinal = ORDINALS.get(place).map_or(format!("n{}", place + 1), |ordinal| (*ordinal).to_owned());
            value.name = format!("{}{ordinal}_{}", if stems[at].1 { "fixed_" } else { "" }, value.name)
                .chars()
                .take(40)
                .collect();
            value.description += &format!(" (the {ordinal})");
        }
    }
}

/// Whether the action has the value, and it is not yet a parameter there.
pub fn has_value(merged: &MergedStep, text: &str) -> bool {
    let value = ParamValue { name: "x".into(), text: text.into() };
    bind(&mut merged.action.clone(), &merged.before.rows, &value, Relation::Own)
}

/// Whether the action enters exactly this value, or chooses by it.
pub fn has_whole_value(merged: &MergedStep, text: &str) -> bool {
    let entered = merged.action.value.iter().filter(|_| !merged.is(Verb::Press) && !merged.is(Verb::Open));
    entered
        .flat_map(|value| [value.as_str()].into_iter().chain(value.split(SEPARATOR)))
        .any(|value| is_same(value, text) && replace_words(value, text, "").is_some())
}
