//! Replaces a recorded value with its parameter, and removes from a target whatever was true only for that value.

use tabtrace_schema::Target;
use tabtrace_wasm::matching::without_qualifier;

use crate::runs::skill::{
    plan::{SkillAction, Verb, element_name, is_field},
    template::{has_param, is_same, placeholder, replace_words},
};

/// A parameter's name and its recorded value.
#[derive(Clone, Debug)]
pub struct ParamValue {
    pub name: String,
    pub text: String,
}

/// Whether a value is unlikely to be in a page by chance.
pub fn is_distinctive(text: &str) -> bool {
    text.chars().count() >= if text.contains(char::is_alphabetic) { 3 } else { 4 }
}

/// Replaces the value with its placeholder in the action, and returns whether the action had the value. `is_own` marks
/// the action in which the user supplied the value, where a match cannot be a coincidence.
pub fn bind(action: &mut SkillAction, ParamValue { name, text }: &ParamValue, is_own: bool) -> bool {
    if !is_own && !is_distinctive(text) {
        return false;
    }
    let (mark, verb) = (placeholder(name), action.verb);
    let within = |whole: &str| replace_words(whole, text, &mark).filter(|_| is_distinctive(text));
    let bound = match action.value() {
        value if verb == Verb::Press || (has_param(value) && verb != Verb::Open && !is_own) => None,
        value if verb == Verb::Open => in_address(value, text, &mark),
        value if value == text || (verb != Verb::Fill && is_same(value, text)) => Some(mark.clone()),
        value if is_own && verb == Verb::Choose && is_same(without_qualifier(value), text) => Some(mark.clone()),
        value => within(value).filter(|_| is_own && verb == Verb::Fill),
    };
    let mut has_it = bound.is_some();
    action.value = bound.or(action.value.take());
    for answer in &mut action.dialogs {
        answer.message = within(&answer.message).unwrap_or(answer.message.clone());
        has_it |= answer.text.as_mut().filter(|typed| *typed == text).map(|typed| typed.clone_from(&mark)).is_some();
    }
    let is_submitter = action.submits && verb == Verb::Click;
    let is_chosen = is_own && !has_it;
    let targets = action.target.iter_mut().chain(action.choice.iter_mut().filter(|_| verb == Verb::Drag));
    // Typing "First" into the field "First name" is a coincidence, and must not change the target.
    for target in targets.filter(|_| is_chosen || (!is_own && is_distinctive(text))) {
        has_it |= in_target(target, text, &mark, is_chosen, is_submitter);
    }
    has_it
}

fn in_target(target: &mut Target, text: &str, mark: &str, is_own: bool, is_submitter: bool) -> bool {
    let is_id = text.contains(|c: char| c.is_ascii_digit() || c == '@') && is_distinctive(text);
    let is_in_row = target.context.as_ref().is_some_and(|row| replace_words(row, text, "").is_some());
    let is_name = is_same(element_name(target), text);
    let is_item = match &target.item {
        Some(item) if has_param(item) => false,
        Some(item) => is_same(item, text) || (is_in_row && !is_name && is_id),
        None => is_in_row && !is_name && (is_own || is_id),
    };
    // "Add to cart" has nothing to do with a search for "cart", and a result "Glass kettle" is more than "kettle".
    let is_proper = is_id || text.contains(' ') || target.item.is_some();
    let is_quoted = is_proper && text.contains(|c: char| !c.is_lowercase()) && element_name(target).contains(text);
    let may_hold_it = is_item || is_own || (is_quoted && target.role != "link");
    let name = match is_name {
        true => Some(mark.to_owned()).filter(|_| is_own || !(is_submitter || is_field(target))),
        false => replace_words(element_name(target), text, mark).filter(|_| may_hold_it && is_distinctive(text)),
    };
    if !is_item && name.is_none() {
        return false;
    }
    let is_general = |value: &str| !value.contains(|c: char| c.is_ascii_digit());
    target.attributes.retain(|key, value| key == "type" || (key == "name" && is_general(value)));
    target.selector = Some(without_places(&target.selector))
        .filter(|css| name.is_none() && !css.contains('[') && is_general(css))
        .unwrap_or_default();
    target.item = if is_item { Some(mark.into()) } else { target.item.take().filter(|item| has_param(item)) };
    target.context = None;
    if let Some(name) = name {
        target.name = name;
        target.text = None;
        target.label = None;
    }
    true
}

fn without_places(selector: &str) -> String {
    let mut parts = selector.split(":nth-child(");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |css, part| {
        let any = if css.is_empty() || css.ends_with(' ') { "*" } else { "" };
        css + any + part.split_once(')').map_or("", |(_, rest)| rest)
    })
}

pub fn decoded(part: &str) -> String {
    let part = part.replace('=', "%3D").replace('&', "%26");
    url::form_urlencoded::parse(part.as_bytes()).map(|(text, _)| text).collect()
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
    for target in [&mut action.target, &mut action.choice, &mut action.field].into_iter().flatten() {
        let is_placed = target.selector.contains(":nth-child(");
        if is_field(target) && !is_placed {
            target.item = target.item.take().filter(|item| has_param(item));
            target.context = None;
        } else if target.item.is_some() && !is_placed {
            target.context = None;
        }
    }
}
