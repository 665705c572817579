//! `plan.json`: what a skill does. People edit it, so an unknown key is refused and not passed over.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Not,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    PageState, Target,
    payload::{Button, Modifier, Point},
    run::{CheckKind, Need},
};
use tabtrace_wasm::driver::risk::{self, Surroundings};

use super::template;

pub const FORMAT: u32 = 1;
/// Between the values of an action that takes `several`.
pub const SEPARATOR: &str = "; ";
/// In `reads`: the page's main part, or all of it where it has none.
pub const WHOLE_PAGE: &str = "page";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub format: u32,
    pub name: String,
    /// What it does, and when to use it.
    pub description: String,
    /// `rules`, or the name of a model.
    pub distiller: String,
    /// The id of its recording.
    pub source: String,
    pub origins: BTreeSet<String>,
    pub preconditions: Vec<String>,
    pub params: Vec<Param>,
    pub steps: Vec<Step>,
    /// What has to hold after the last step.
    pub checks: Vec<Check>,
    /// The selector of each text that a run returns.
    pub reads: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Param {
    pub name: String,
    pub description: String,
    /// What the recording had. Null for a secret.
    pub example: Option<String>,
    pub secret: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Kind,
    /// Some of those that the recording had to choose from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// The only one at which a secret is typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// With one, it need not be given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Text,
    Date,
    File,
    /// A one-time code. If it is not given, the person is asked to enter it.
    Code,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub intent: String,
    /// It is skipped when the browser is signed in.
    #[serde(skip_serializing_if = "Not::not")]
    pub login: bool,
    /// It is skipped when its first target is not there.
    #[serde(skip_serializing_if = "Not::not")]
    pub optional: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<String>,
    pub actions: Vec<Action>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Action {
    #[serde(rename = "do")]
    pub verb: Verb,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The value is a list.
    #[serde(skip_serializing_if = "Not::not")]
    pub several: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// The suggestion, the day, or where a drag ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<Target>,
    /// The field that has to hold the suggestion or the date afterwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<Target>,
    /// It sends the form that is being filled in.
    #[serde(skip_serializing_if = "Not::not")]
    pub submits: bool,
    /// It changes something on the server, and so is never tried a second time.
    #[serde(skip_serializing_if = "Not::not")]
    pub once: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Need>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dialogs: Vec<Answer>,
    /// 0 for the first tab. Any other number names another.
    #[serde(skip_serializing_if = "is_default")]
    pub tab: u32,
    /// Its tab closes itself.
    #[serde(skip_serializing_if = "Not::not")]
    pub closes: bool,
    /// Type key by key.
    #[serde(skip_serializing_if = "Not::not")]
    pub keys: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub button: Option<Button>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u8>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub modifiers: Vec<Modifier>,
    /// The place in the target, where that matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<Point>,
    /// How far a drag with no `choice` goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Point>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Open,
    Back,
    Forward,
    Reload,
    Close,
    #[default]
    Click,
    Hover,
    Fill,
    /// Types into the target, and takes the suggestion of that name.
    Choose,
    PickDate,
    Select,
    Check,
    Uncheck,
    Press,
    Slide,
    Drag,
    Upload,
    Download,
}

impl Verb {
    pub fn sets_value(self) -> bool {
        use Verb::*;
        matches!(self, Fill | Choose | PickDate | Select | Check | Uncheck | Slide)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    pub kind: String,
    pub message: String,
    pub accept: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// In each, `*` stands for anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// The path, and those pairs of the query that matter.
    Url(String),
    Shows(String),
    /// A method and a path, to which the server gave no error.
    Request(String),
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Plan {
    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name.eq_ignore_ascii_case(name))
    }

    /// Whether nothing but signing in needs it.
    pub fn is_for_login(&self, param: &Param) -> bool {
        let uses = |step: &&Step| step.actions.iter().any(|action| action.params().contains(&param.name));
        let mut steps = self.steps.iter().filter(uses).peekable();
        steps.peek().is_some() && steps.all(|step| step.login)
    }

    pub fn text(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

impl Action {
    /// Its `risk`, or what its label is taken for today. The words for deleting may have grown since the plan was made.
    pub fn likely_risk(&self) -> Option<Need> {
        let clicked = self.target.as_ref().filter(|_| matches!(self.verb, Verb::Click));
        self.risk.or_else(|| risk::of_click(clicked?, &PageState::default(), &Surroundings::default()))
    }

    /// Each text in which a parameter may stand.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let targets = [&mut self.target, &mut self.choice, &mut self.field].into_iter().flatten();
        let read = targets.flat_map(|Target { name, text, label, context, item, .. }| {
            [Some(name), text.as_mut(), label.as_mut(), context.as_mut(), item.as_mut()]
        });
        let answers = self.dialogs.iter_mut().flat_map(|answer| [Some(&mut answer.message), answer.text.as_mut()]);
        [self.value.as_mut()].into_iter().chain(read).chain(answers).flatten()
    }

    pub fn params(&self) -> BTreeSet<String> {
        self.clone().texts_mut().flat_map(|text| template::names(text)).collect()
    }

    pub fn value(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

impl Check {
    pub fn parts(&self) -> (CheckKind, &str) {
        match self {
            Self::Url(pattern) => (CheckKind::Url, pattern),
            Self::Shows(pattern) => (CheckKind::Text, pattern),
            Self::Request(pattern) => (CheckKind::Request, pattern),
        }
    }
}

/// What a person would call the element.
pub fn reading(target: &Target) -> &str {
    let texts = [Some(&target.name), target.text.as_ref(), target.label.as_ref()];
    texts.into_iter().flatten().find(|text| !text.is_empty()).map_or("", String::as_str)
}

pub fn is_field(target: &Target) -> bool {
    ["textbox", "searchbox", "combobox", "spinbutton"].contains(&target.role.as_str())
        || ["select", "textarea"].contains(&target.tag.as_str())
}
