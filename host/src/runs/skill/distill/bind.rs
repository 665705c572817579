//! Putting a parameter in place of its recorded value, and taking out of a target what only held for that value.

use tabtrace_schema::Target;
use tabtrace_wasm::matching::head;

use crate::runs::skill::{
    plan::{Action, Verb, is_field, reading},
    template::{has_param, is_same, placeholder, replace_words},
};

/// A parameter, and the value that it had.
#[derive(Clone, Debug)]
pub struct Value {
    pub name: String,
    pub text: String,
}

/// Whether a value is unlikely to be in a page by chance.
pub fn is_distinctive(text: &str) -> bool {
    text.chars().count() >= if text.contains(char::is_alphabetic) { 3 } else { 4 }
}

/// Gives whether the action has the value. `is_own` is for the action in which it was supplied, where that is no chance.
pub fn bind(action: &mut Action, Value { name, text }: &Value, is_own: bool) -> bool {
    if !is_own && !is_distinctive(text) {
        return false;
    }
    let (mark, verb) = (placeholder(name), action.verb);
    let within = |whole: &str| replace_words(whole, text, &mark).filter(|_| is_distinctive(text));
    let bound = match action.value() {
        value if verb == Verb::Press || (has_param(value) && verb != Verb::Open && !is_own) => None,
        value if verb == Verb::Open => in_address(value, text, &mark),
        value if value == text || (verb != Verb::Fill && is_same(value, text)) => Some(mark.clone()),
        value if is_own && verb == Verb::Choose && is_same(head(value), text) => Some(mark.clone()),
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
    // "First" is typed into "First name" by chance.
    for target in targets.filter(|_| is_chosen || (!is_own && is_distinctive(text))) {
        has_it |= in_target(target, text, &mark, is_chosen, is_submitter);
    }
    has_it
}

fn in_target(target: &mut Target, text: &str, mark: &str, is_own: bool, is_submitter: bool) -> bool {
    let is_id = text.contains(|c: char| c.is_ascii_digit() || c == '@') && is_distinctive(text);
    let is_in_row = target.context.as_ref().is_some_and(|row| replace_words(row, text, "").is_some());
    let is_name = is_same(reading(target), text);
    let is_item = match &target.item {
        Some(item) if has_param(item) => false,
        Some(item) => is_same(item, text) || (is_in_row && !is_name && is_id),
        None => is_in_row && !is_name && (is_own || is_id),
    };
    // "Add to cart" has nothing to do with a search for "cart", and a result "Glass kettle" is more than "kettle".
    let is_proper = is_id || text.contains(' ') || target.item.is_some();
    let is_quoted = is_proper && text.contains(|c: char| !c.is_lowercase()) && reading(target).contains(text);
    let may_hold_it = is_item || is_own || (is_quoted && target.role != "link");
    let name = match is_name {
        true => Some(mark.to_owned()).filter(|_| is_own || !(is_submitter || is_field(target))),
        false => replace_words(reading(target), text, mark).filter(|_| may_hold_it && is_distinctive(text)),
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
        (target.name, target.text, target.label) = (name, None, None);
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

/// As a whole part of the path or a whole value of the query. The origin is never a parameter.
fn in_address(url: &str, text: &str, mark: &str) -> Option<String> {
    let start = url.match_indices('/').nth(2)?.0;
    let pieces = url[start..].split_inclusive(['/', '?', '&', '=', '#']).map(|piece| {
        let (part, end) = piece.split_at(piece.trim_end_matches(['/', '?', '&', '=', '#']).len());
        if end != "=" && decoded(part) == text { format!("{mark}{end}") } else { piece.to_owned() }
    });
    Some(url[..start].to_owned() + &pieces.collect::<String>()).filter(|bound| bound != url)
}

/// What else its row said will differ another time. It is kept only where it may have to tell like rows apart.
pub fn loosen(action: &mut Action) {
    for target in [&mut action.target, &mut action.choice, &mut action.field].into_iter().flatten() {
        let is_placed = target.selector.contains(":nth-child(");
        if is_field(target) && !is_placed {
            (target.item, target.context) = (target.item.take().filter(|item| has_param(item)), None);
        } else if target.item.is_some() && !is_placed {
            target.context = None;
        }
    }
}
