//! The distiller that uses no model. It finds the login, and words the intents around the parameters that it is given.

use std::ops::RangeInclusive;

use tabtrace_schema::{AUTOMATIC_TASK, Target, evidence::EditKind};

use super::{
    build::bound_actions,
    merged_steps::MergedStep,
    outline::{Intent, Outline, Supplied},
};
use crate::{
    base::text::clipped,
    runs::{
        sign_in_words::{SIGN_IN, SIGN_IN_TRANSLATED, SIGN_UP, USER_FIELDS},
        skill::{
            control_flow::ROW,
            plan::{SkillAction, Verb, WHOLE_PAGE, element_name},
        },
        template::{self, has_phrase, placeholder},
    },
};

/// How many steps before the password are searched for the user name, and how many after it for the button.
const LOGIN_REACH: usize = 4;
const MAX_LABEL_CHARS: usize = 60;

/// `numbers` are the positions of the needed steps, and `fixed` those of the steps whose values stay as they are.
pub fn outline(
    task: &str,
    merged_steps: &[MergedStep],
    numbers: &[usize],
    params: Vec<Supplied>,
    fixed: Vec<usize>,
) -> Outline {
    let kept: Vec<_> = numbers.iter().map(|number| &merged_steps[number - 1]).collect();
    let login = login(&kept);
    let mut outline = Outline { params, fixed, ..Outline::default() };
    let (actions, _) = bound_actions(&outline, numbers, merged_steps);
    for (at, (merged, &number)) in kept.iter().zip(numbers).enumerate() {
        let action = &actions[number - 1];
        let is_login = login.as_ref().is_some_and(|login| login.contains(&at));
        let ends_typing =
            merged.is_enter() && at > 0 && kept[at - 1].is(Verb::Fill) && kept[at - 1].has_target_of(merged);
        match outline.intents.last_mut() {
            Some(last) if is_login && last.login => last.steps.push(number),
            Some(last) if ends_typing && !is_login && !last.login => {
                last.steps.push(number);
                last.intent += ", and press Enter";
            }
            _ => outline.intents.push(Intent {
                intent: if is_login { "Sign in".into() } else { intent(action) },
                steps: vec![number],
                login: is_login,
            }),
        }
    }
    let site = kept.first().and_then(|first| Some(url::Url::parse(first.action.value()).ok()?.host_str()?.to_owned()));
    let (site, task) = (site.unwrap_or("a site".into()), clipped(task.trim().trim_end_matches('.'), 200));
    let chore = template::escape_placeholders(&if task.is_empty() || task == AUTOMATIC_TASK {
        untitled(&kept)
    } else {
        task.clone()
    });
    let own = outline
        .params
        .iter()
        .filter(|param| login_lacks(&outline, param.step) && param.read_at.is_none() && param.name != ROW);
    let names: Vec<_> = own.map(|param| param.name.replace('_', " ")).collect();
    let varied =
        if names.is_empty() { String::new() } else { format!(", also with other values for: {}", names.join(", ")) };
    outline.description = format!("{chore}, in a web browser at {site}. Use it when asked to do that there{varied}.");
    outline.name = if task.is_empty() { format!("chore at {site}") } else { task };
    outline.preconditions.push(match login {
        Some(_) => format!("An account at {site}. Either the browser is signed in, or you have its details."),
        None => format!("The recording has no login. If {site} needs one, the browser is signed in already."),
    });
    if kept.iter().all(|merged| !merged.is(Verb::Table)) {
        outline.reads.insert("result".into(), WHOLE_PAGE.into());
    }
    outline
}

/// A description for a recording that has no title. The last click that writes, or else the last of all, says the most about its purpose.
fn untitled(merged_steps: &[&MergedStep]) -> String {
    let is_telling = |merged: &&&MergedStep| {
        (merged.is(Verb::Click) || merged.is(Verb::Download)) && !merged.element_name().is_empty()
    };
    let last_write = merged_steps.iter().filter(is_telling).rfind(|merged| merged.action.once);
    match last_write.or(merged_steps.iter().rfind(is_telling)) {
        Some(last) => format!("A recorded chore whose main click is on {}", quoted(last.element_name())),
        None => "A recorded chore".into(),
    }
}

fn login_lacks(outline: &Outline, step: usize) -> bool {
    outline.intents.iter().all(|intent| !intent.login || !intent.steps.contains(&step))
}

fn attribute<'a>(merged: &'a MergedStep, name: &str) -> &'a str {
    merged.target().and_then(|target| target.attributes.get(name)).map_or("", String::as_str)
}

pub fn is_code(merged: &MergedStep) -> bool {
    let is_called_so =
        has_phrase(merged.element_name(), &["verification code", "one time", "2fa", "otp", "authentication code"]);
    !merged.secrets.is_empty() && (attribute(merged, "autocomplete") == "one-time-code" || is_called_so)
}

fn mentions_sign_in(text: &str) -> bool {
    has_phrase(text, SIGN_IN) || has_phrase(text, SIGN_IN_TRANSLATED)
}

/// The range of steps that sign in, from the link to the form up to the button after the password or the code. Returns
/// `None` if signing in is all that the recording does.
fn login(merged_steps: &[&MergedStep]) -> Option<RangeInclusive<usize>> {
    let is_password = |merged: &&MergedStep| {
        let is_one = attribute(merged, "type") == "password" || has_phrase(merged.element_name(), &["password"]);
        merged.is(Verb::Fill)
            && !merged.secrets.is_empty()
            && is_one
            && attribute(merged, "autocomplete") != "new-password"
    };
    let password = merged_steps.iter().position(is_password)?;
    let sends = |from: usize| {
        let is_other = |at: &usize| {
            merged_steps[*at].is(Verb::Click) || merged_steps[*at].is_enter() || is_password(&merged_steps[*at])
        };
        (from + 1..merged_steps.len()).take(LOGIN_REACH).find(is_other).filter(|&at| {
            !is_password(&merged_steps[at])
                && merged_steps[at].action.risk.is_none()
                && !has_phrase(merged_steps[at].element_name(), SIGN_UP)
                && !has_phrase(merged_steps[at].element_name(), &["save", "update", "change", "apply"])
        })
    };
    let mut end = sends(password)?;
    if merged_steps.get(end + 1).is_some_and(|merged| is_code(merged)) {
        end = if merged_steps[end + 1].arrival.is_some() { end + 1 } else { sends(end + 1).unwrap_or(end + 1) };
    }
    let is_user = |merged: &MergedStep| {
        [merged.element_name(), attribute(merged, "name"), attribute(merged, "autocomplete")]
            .iter()
            .any(|text| has_phrase(text, USER_FIELDS))
    };
    let user = (0..password)
        .rev()
        .take(LOGIN_REACH)
        .find(|&at| merged_steps[at].is(Verb::Fill))
        .filter(|&at| is_user(merged_steps[at]));
    let start = user.unwrap_or(password);
    let has_link = start > 0
        && merged_steps[start - 1].is(Verb::Click)
        && mentions_sign_in(merged_steps[start - 1].element_name());
    // A password alone is not enough, since it may only confirm a change.
    let is_called_so =
        [merged_steps[end].element_name(), &merged_steps[password].at].iter().any(|text| mentions_sign_in(text));
    (end + 1 < merged_steps.len() && (user.is_some() || has_link || is_called_so))
        .then(|| start - usize::from(has_link)..=end)
}

/// Quotes a page's label for use in an intent.
pub fn quoted(label: &str) -> String {
    // An icon adds a character of its font to a label, or the label's own words once more.
    let label = label.replace(|c| ('\u{e000}'..='\u{f8ff}').contains(&c), "").replace(['“', '”'], "\"");
    let label = label.trim().trim_end_matches([':', '*', ' ']);
    let half =
        label.split_at_checked(label.len() / 2).filter(|(first, second)| second.strip_prefix(' ') == Some(first));
    let label = half.map_or(label, |(first, _)| first);
    if label.is_empty() { "the unnamed element".into() } else { format!("“{}”", clipped(label, MAX_LABEL_CHARS)) }
}

pub fn intent(action: &SkillAction) -> String {
    let name = action.field.as_ref().or(action.target.as_ref()).map_or("", element_name);
    let is_param = |text: &str| template::names(text).first().is_some_and(|name| placeholder(name) == text);
    let value = if is_param(action.value().trim()) { action.value().trim().into() } else { quoted(action.value()) };
    let item = action
        .target
        .as_ref()
        .and_then(|target| target.item.as_deref())
        .filter(|item| template::has_param(item) && !name.contains(*item));
    let row = item.map(|item| format!(" for {}", without_wildcards(item))).unwrap_or_default();
    let varies = action.target.as_ref().is_some_and(|target| target.row.as_ref().is_some_and(|row| row.any_name));
    let label = match action.target.as_ref().map_or("", |target| &target.role) {
        role if !row.is_empty() && (name.is_empty() || varies) => {
            format!("the {}", if ["generic", "paragraph"].contains(&role) { "row" } else { role })
        }
        _ if varies && !template::has_param(name) => {
            quoted(action.target.as_ref().and_then(|target| target.item.as_deref()).unwrap_or(name))
        }
        _ if template::has_param(name) => quoted(&without_wildcards(name)),
        _ if !name.contains(|c: char| c.is_alphanumeric() || c.is_ascii_punctuation()) => {
            quoted(&action.target.as_ref().map(name_in_markup).unwrap_or_default())
        }
        _ => quoted(name),
    };
    let sentence = match action.verb {
        Verb::Open => format!("Open {value}"),
        Verb::Back => "Go back".into(),
        Verb::Forward => "Go forward".into(),
        Verb::Reload => "Reload the page".into(),
        Verb::Close => "Close the tab".into(),
        Verb::Click if action.away => "Click outside".into(),
        Verb::Click if action.button.is_some() => format!("Right-click {label}"),
        Verb::Click if action.submits => format!("Submit with {label}"),
        Verb::Click => format!("Click {label}"),
        Verb::Hover => format!("Point at {label}"),
        Verb::Fill if action.value().is_empty() => format!("Clear {label}"),
        Verb::Fill
            if action.edit.as_ref().is_some_and(|edit| edit.kind != EditKind::AtCaret && edit.removed.is_empty()) =>
        {
            format!("Add {value} to {label}")
        }
        Verb::Fill => format!("Enter {value} in {label}"),
        Verb::Choose | Verb::Select => format!("Choose {value} in {label}"),
        Verb::PickDate => format!("Pick the date {value} in {label}"),
        Verb::Check => format!("Turn on {label}"),
        Verb::Uncheck => format!("Turn off {label}"),
        Verb::Press => format!("Press {value} in {label}"),
        Verb::Slide => format!("Set {label} to {value}"),
        Verb::Drag => match action
            .choice
            .as_ref()
            .and_then(|end| end.item.as_deref().filter(|item| end.row.is_some() || template::has_param(item)))
        {
            Some(place) => format!("Drag {label} to {}", quoted(place)),
            None => format!("Drag {label}"),
        },
        Verb::Upload => format!("Attach {value} at {label}"),
        Verb::Download => format!("Download with {label}"),
        Verb::Read => {
            let column = action.cell.as_ref().map_or_else(
                || action.target.as_ref()?.row.as_ref()?.shape.column.as_ref(),
                |cell| cell.column.as_ref(),
            );
            let place = column.map_or_else(
                || if name.is_empty() || action.cell.is_some() { "the page".into() } else { label },
                |column| quoted(column),
            );
            format!(
                "Read the value {} from {place}",
                quoted(&action.into.as_deref().unwrap_or_default().replace('_', " "))
            )
        }
        Verb::Table => {
            let list = action
                .list
                .as_ref()
                .filter(|list| !list.name.is_empty())
                .map_or("the list".into(), |list| quoted(&template::escape_placeholders(&list.name)));
            format!("Read {}{list} as a table", if action.all_pages { "all pages of " } else { "" })
        }
    };
    sentence + &row
}

/// Words for an element that has no label: its tooltip, its row, or those of its `name` or `id`.
fn name_in_markup(Target { attributes, item, row, name, .. }: &Target) -> String {
    let words = attributes.get("name").or(attributes.get("id")).map(|name| template::words(name)).unwrap_or_default();
    let words: Vec<_> = words.into_iter().filter(|word| word.chars().all(char::is_alphabetic)).collect();
    let known = attributes
        .get("title")
        .or(item.as_ref().filter(|_| row.is_some()))
        .map(|text| template::escape_placeholders(text));
    known.unwrap_or_else(|| if words.is_empty() { name.clone() } else { words.join(" ") })
}

/// A name's pattern without the parts that may be anything.
fn without_wildcards(pattern: &str) -> String {
    let part = pattern.split('*').find(|part| template::has_param(part)).filter(|_| pattern.contains('*'));
    part.map_or(pattern, |part| part.trim_matches(|c: char| !c.is_alphanumeric() && !"{}".contains(c))).into()
}
