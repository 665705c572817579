//! The distiller that uses no model. It finds the login, makes a parameter of each supplied value, and words the
//! intents.

use std::ops::RangeInclusive;

use tabtrace_schema::{AUTOMATIC_TASK, Target};

use super::{
    bind::{ParamValue, bind, is_distinctive},
    merged_steps::MergedStep,
    outline::{Intent, Outline, Supplied},
    prune,
};
use crate::{
    base::text::clipped,
    runs::{
        sign_in_words::{SIGN_IN, SIGN_IN_TRANSLATED, SIGN_UP, USER_FIELDS},
        skill::{
            plan::{SkillAction, Verb, WHOLE_PAGE, element_name},
            template::{self, has_phrase, placeholder, replace_words, words},
        },
    },
};

/// How many steps before the password are searched for the user name, and how many after it for the button.
const LOGIN_REACH: usize = 4;
const MAX_LABEL_CHARS: usize = 60;

pub fn outline(task: &str, merged_steps: &[MergedStep]) -> Outline {
    let numbers: Vec<_> = prune::needed(merged_steps).into_iter().map(|at| at + 1).collect();
    let kept: Vec<_> = numbers.iter().map(|number| &merged_steps[number - 1]).collect();
    let login = login(&kept);
    let (mut outline, mut known) = (Outline::default(), Vec::<ParamValue>::new());
    let secrets: Vec<_> =
        kept.iter().flat_map(|merged| &merged.secrets).map(|secret| secret.name.to_lowercase()).collect();
    for (at, (merged, &number)) in kept.iter().zip(&numbers).enumerate() {
        let mut action = merged.action.clone();
        known.iter().for_each(|value| _ = bind(&mut action, value, false));
        if let Some((stem, description, example)) = supplied(&action, at.checked_sub(1).map(|at| kept[at]), &known) {
            let is_free = |name: &String| !secrets.contains(name) && known.iter().all(|value| value.name != *name);
            let mut names = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}_{number}") });
            let value = ParamValue { name: names.find(is_free).unwrap_or_default(), text: example.clone() };
            action = merged.action.clone();
            bind(&mut action, &value, true);
            outline.params.push(Supplied {
                name: value.name.clone(),
                description,
                step: number,
                example: Some(example),
            });
            known.push(value);
        }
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
                intent: if is_login { "Sign in".into() } else { intent(&action) },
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
    let is_own = |value: &&ParamValue| {
        outline.params.iter().any(|param| param.name == value.name && login_lacks(&outline, param.step))
    };
    let names: Vec<_> = known.iter().filter(is_own).map(|value| value.name.replace('_', " ")).collect();
    let varied =
        if names.is_empty() { String::new() } else { format!(", also with other values for: {}", names.join(", ")) };
    outline.description = format!("{chore}, in a web browser at {site}. Use it when asked to do that there{varied}.");
    outline.name = if task.is_empty() { format!("chore at {site}") } else { task };
    outline.preconditions.push(match login {
        Some(_) => format!("An account at {site}. Either the browser is signed in, or you have its details."),
        None => format!("The recording has no login. If {site} needs one, the browser is signed in already."),
    });
    outline.reads.insert("result".into(), WHOLE_PAGE.into());
    outline
}

/// A description for a recording that has no title. The last click says the most about its purpose.
fn untitled(merged_steps: &[&MergedStep]) -> String {
    let is_telling = |merged: &&&MergedStep| {
        (merged.is(Verb::Click) || merged.is(Verb::Download)) && !merged.element_name().is_empty()
    };
    match merged_steps.iter().rfind(is_telling) {
        Some(last) => format!("A recorded chore whose last click is on {}", quoted(last.element_name())),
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

/// Returns a name stem, a description and an example for a new parameter, if the action has a value that no parameter
/// covers yet.
fn supplied(
    action: &SkillAction,
    previous: Option<&MergedStep>,
    known: &[ParamValue],
) -> Option<(String, String, String)> {
    let target = action.field.as_ref().or(action.target.as_ref());
    let label = target.map_or("", element_name);
    let named = |label: &str, fallback: &str| {
        let markup = target.and_then(|target| target.attributes.get("name")).map_or("", String::as_str);
        let stems = [label, markup].map(|text| snake(&template::fill(text, |_| Some(String::new()))));
        stems.into_iter().find(|stem| template::is_name(stem)).unwrap_or(fallback.into())
    };
    let valued = |what: &str, fallback| {
        let is_open = !action.value().is_empty() && !template::has_param(action.value());
        is_open.then(|| (named(label, fallback), format!("{what} {}", quoted(label)), action.value().into()))
    };
    match action.verb {
        Verb::Fill => valued("What to enter in", "text"),
        Verb::Choose => valued("The name of the suggestion to choose in", "choice"),
        Verb::Select => valued("The option to choose in", "choice"),
        Verb::PickDate => valued("The day to pick in", "date"),
        Verb::Slide => valued("The value of", "level"),
        Verb::Upload => valued("The path of the file for", "file"),
        Verb::Click | Verb::Check | Verb::Download => {
            let target = target.filter(|target| {
                !template::has_param(label) && !target.item.as_deref().is_some_and(template::has_param)
            })?;
            match target.role.as_str() {
                "radio" => Some((named("", "choice"), "The label of the option to choose".into(), label.into())),
                "option" | "menuitemradio" => {
                    let opener = previous.filter(|opener| opener.is(Verb::Click)).map_or("", MergedStep::element_name);
                    Some((named(opener, "choice"), "The name of the option to choose".into(), label.into()))
                }
                _ => chosen_item(target, known)
                    .map(|item| ("item".into(), "The exact name of the item in the list".into(), item.into())),
            }
            .filter(|(.., example): &(_, _, String)| !example.is_empty())
        }
        _ => None,
    }
}

/// The name of the row or link, if the user chose it among similar ones.
fn chosen_item<'a>(target: &'a Target, known: &[ParamValue]) -> Option<&'a str> {
    let name = target.item.as_deref().or(Some(element_name(target)).filter(|_| target.role == "link"))?;
    let href = target.attributes.get("href").map_or("", String::as_str);
    let path = href.split_once("//").map_or(href, |(_, rest)| rest.split_once('/').map_or("", |(_, path)| path));
    let has_id = path.split(['/', '=', '&']).any(|part| part.starts_with(|c: char| c.is_ascii_digit()));
    let is_result =
        known.iter().any(|value| is_distinctive(&value.text) && replace_words(name, &value.text, "").is_some());
    let is_among_rows = target.item.is_some()
        && (target.selector.contains(":nth-child(") || target.selector.contains(|c: char| c.is_ascii_digit()));
    (has_id || is_result || is_among_rows).then_some(name)
}

fn snake(label: &str) -> String {
    let is_filler =
        |word: &String| ["your", "the", "of", "a", "enter", "please", "choose", "select"].contains(&word.as_str());
    let words = words(&label.replace("-mail", "mail")).into_iter().filter(|word| !is_filler(word)).take(3);
    words.collect::<Vec<_>>().join("_")
}

/// Quotes a page's label for use in an intent.
pub fn quoted(label: &str) -> String {
    let label = label.trim_end_matches([':', '*', ' ']).replace(['“', '”'], "\"");
    if label.is_empty() { "the unnamed element".into() } else { format!("“{}”", clipped(&label, MAX_LABEL_CHARS)) }
}

pub fn intent(action: &SkillAction) -> String {
    let label = quoted(action.field.as_ref().or(action.target.as_ref()).map_or("", element_name));
    let is_param = |text: &str| template::names(text).first().is_some_and(|name| placeholder(name) == text);
    let value = if is_param(action.value()) { action.value().into() } else { quoted(action.value()) };
    let item = action.target.as_ref().and_then(|target| target.item.as_deref()).filter(|item| is_param(item));
    let row = item.map(|item| format!(" for {item}")).unwrap_or_default();
    let sentence = match action.verb {
        Verb::Open => format!("Open {value}"),
        Verb::Back => "Go back".into(),
        Verb::Forward => "Go forward".into(),
        Verb::Reload => "Reload the page".into(),
        Verb::Close => "Close the tab".into(),
        Verb::Click if action.submits => format!("Submit with {label}"),
        Verb::Click => format!("Click {label}"),
        Verb::Hover => format!("Point at {label}"),
        Verb::Fill if action.value().is_empty() => format!("Clear {label}"),
        Verb::Fill => format!("Enter {value} in {label}"),
        Verb::Choose | Verb::Select => format!("Choose {value} in {label}"),
        Verb::PickDate => format!("Pick the date {value} in {label}"),
        Verb::Check => format!("Turn on {label}"),
        Verb::Uncheck => format!("Turn off {label}"),
        Verb::Press => format!("Press {value} in {label}"),
        Verb::Slide => format!("Set {label} to {value}"),
        Verb::Drag => format!("Drag {label}"),
        Verb::Upload => format!("Attach {value} at {label}"),
        Verb::Download => format!("Download with {label}"),
    };
    sentence + &row
}
