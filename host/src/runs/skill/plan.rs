//! The format of `plan.json`, which says what a skill does. Users edit the file, so an unknown key is an error.
//!
//! A skill numbers its own steps from 1, since each is an intent that may cover several recorded steps.
//! [`crate::traces::plan`] explains why [`SkillAction`] is not the type that a replay uses.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Not,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    PageState, Target,
    evidence::{Edit, ListIdentity, Slot},
    payload::{Button, Modifier, Point},
    run::Need,
};
use tabtrace_wasm::driver::risk::{self, Surroundings};

use super::control_flow::{Condition, Loop, Repeat};
use crate::{
    runs::{outcome::Check, template},
    traces::plan::{DialogAnswer, ExpectedEffect},
};

/// The format that is written. Each format only adds keys, so every earlier one is read as it is.
pub const FORMAT: u32 = 3;
/// Separates the values of an action that has `several`.
pub const SEPARATOR: &str = "; ";
/// A selector in `reads` that means the page's main element, or the whole page if there is none.
pub const WHOLE_PAGE: &str = "page";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SkillPlan {
    pub format: u32,
    pub name: String,
    /// What the skill does, and when to use it.
    pub description: String,
    /// `rules`, or the name of a model.
    pub distiller: String,
    /// The id of the recording that the skill was made from.
    pub source: String,
    pub origins: BTreeSet<String>,
    pub preconditions: Vec<String>,
    pub params: Vec<Param>,
    pub steps: Vec<SkillStep>,
    #[serde(rename = "loop", skip_serializing_if = "Option::is_none")]
    pub row_loop: Option<Loop>,
    /// The checks that must pass after the last step.
    pub checks: Vec<Check>,
    /// The errors and warnings that the recording had too, and that so do not fail a run.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub usual_messages: BTreeSet<String>,
    /// The selector of each text that a run returns, by name.
    pub reads: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Param {
    pub name: String,
    pub description: String,
    /// The recorded value. Null for a secret.
    pub example: Option<String>,
    pub secret: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Kind,
    /// Some of the options that the page offered in the recording.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// The only origin at which a secret is typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// The value to use if none is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// The parameter may be left out, and the actions that need it are then skipped.
    #[serde(skip_serializing_if = "Not::not")]
    pub optional: bool,
    /// The parameter has a value for each row of the skill's loop, between semicolons or on lines of their own.
    #[serde(skip_serializing_if = "Not::not")]
    pub list: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Text,
    Date,
    File,
    /// A one-time code. If it is not given, the user is asked to enter it.
    Code,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SkillStep {
    pub intent: String,
    /// The step signs in, and is skipped if the browser is signed in already.
    #[serde(skip_serializing_if = "Not::not")]
    pub login: bool,
    /// The step is skipped if its first target is missing.
    #[serde(skip_serializing_if = "Not::not")]
    pub optional: bool,
    /// The step is skipped unless this holds.
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub only_if: Option<Condition>,
    /// The step is skipped if this holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unless: Option<Condition>,
    /// The step belongs to the loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<String>,
    pub actions: Vec<SkillAction>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SkillAction {
    #[serde(rename = "do")]
    pub verb: Verb,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The value is a list, joined by [`SEPARATOR`].
    #[serde(skip_serializing_if = "Not::not")]
    pub several: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// The suggestion to click, the day to click, or the drop target of a drag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<Target>,
    /// The field that has to hold the suggestion or the date afterwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<Target>,
    /// The action submits the form that is being filled in.
    #[serde(skip_serializing_if = "Not::not")]
    pub submits: bool,
    /// The action changes something on the server, and so is never retried.
    #[serde(skip_serializing_if = "Not::not")]
    pub once: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Need>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dialogs: Vec<DialogAnswer<String>>,
    /// 0 for the first tab. Each other number identifies another tab.
    #[serde(skip_serializing_if = "is_default")]
    pub tab: u32,
    /// The page closes its own tab after the action.
    #[serde(skip_serializing_if = "Not::not")]
    pub closes: bool,
    /// Type key by key even a secret, or a long text.
    #[serde(skip_serializing_if = "Not::not")]
    pub keys: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub button: Option<Button>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u8>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub modifiers: Vec<Modifier>,
    /// The point within the target, if the position matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<Point>,
    /// How far a drag with no `choice` goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Point>,
    /// The point within `choice` at which a drag ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drop: Option<Point>,
    /// A selector for the inner part of the target to click, if it has that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
    /// The click puts the caret in a code editor.
    #[serde(skip_serializing_if = "Not::not")]
    pub in_editor: bool,
    /// The click only leaves a field or closes a list, so any blank point will do.
    #[serde(skip_serializing_if = "Not::not")]
    pub away: bool,
    /// Where the value goes in the field's text. Without this, it replaces that text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<Edit>,
    /// The field does not keep what is typed: it is a code editor's, or the page takes the text out.
    #[serde(skip_serializing_if = "Not::not")]
    pub typed_only: bool,
    /// Press Tab after the value, to leave the field.
    #[serde(skip_serializing_if = "Not::not")]
    pub leave: bool,
    /// The recorded option's own value, which decides among options that read the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub option: Option<String>,
    /// The page saves in response, although the action is safe to repeat. A dry run stops before it.
    #[serde(skip_serializing_if = "Not::not")]
    pub saves: bool,
    /// The elements to hover, if they are there, to reveal the target.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hover_first: Vec<Target>,
    #[serde(skip_serializing_if = "ExpectedEffect::is_empty")]
    pub effect: ExpectedEffect,
    /// The name under which the run keeps the text or the table that the action reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub into: Option<String>,
    /// The whole text around what is read, with the placeholder of `into` in its place and `*` for anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// What is read has come with the action before, so a text that the page had until then does not count.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_new: bool,
    /// What is read is this cell of the target's row, and not the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell: Option<Slot>,
    /// The list to read as a table. Without this, it is the page's main list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<Box<ListIdentity>>,
    #[serde(skip_serializing_if = "Not::not")]
    pub all_pages: bool,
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
    /// Types into the target, and clicks the suggestion of that name.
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
    /// Reads a text, for later steps to enter.
    Read,
    Table,
}

impl Verb {
    pub fn sets_value(self) -> bool {
        use Verb::*;
        matches!(self, Fill | Choose | PickDate | Select | Check | Uncheck | Slide)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Param {
    /// Whether every run needs a value from its caller, apart from one that is signed in already.
    pub fn is_required(&self) -> bool {
        self.default.is_none() && self.kind != Kind::Code && !self.optional
    }
}

impl SkillPlan {
    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name.eq_ignore_ascii_case(name))
    }

    /// Whether only the steps that sign in use the parameter.
    pub fn is_for_login(&self, param: &Param) -> bool {
        let uses = |step: &&SkillStep| step.actions.iter().any(|action| action.params().contains(&param.name));
        let mut steps = self.steps.iter().filter(uses).peekable();
        steps.peek().is_some() && steps.all(|step| step.login)
    }

    pub fn text(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

impl SkillAction {
    /// The stored `risk`, or else the risk that today's rules see in the label. The word lists may have grown since the
    /// plan was made.
    pub fn likely_risk(&self) -> Option<Need> {
        let clicked = self.target.as_ref().filter(|_| matches!(self.verb, Verb::Click));
        self.risk.or_else(|| risk::of_click(clicked?, &PageState::default(), &Surroundings::default()))
    }

    /// Every text of the action that may contain a parameter.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let targets = [&mut self.target, &mut self.choice, &mut self.field].into_iter().flatten();
        let targets = targets.chain(&mut self.hover_first);
        let read = targets.flat_map(|Target { name, text, label, context, item, .. }| {
            [Some(name), text.as_mut(), label.as_mut(), context.as_mut(), item.as_mut()]
        });
        let answers = self.dialogs.iter_mut().flat_map(|answer| [Some(&mut answer.message), answer.text.as_mut()]);
        [self.value.as_mut()].into_iter().chain(read).chain(answers).flatten().chain(&mut self.effect.shows)
    }

    /// The parameters that choose the action's target or its drop target.
    pub fn choosing_params(&self) -> Vec<String> {
        let targets = self.target.iter().chain(self.choice.iter().filter(|_| self.verb == Verb::Drag));
        let texts = targets.flat_map(|target| [element_name(target), target.item.as_deref().unwrap_or_default()]);
        texts.flat_map(template::names).collect()
    }

    /// The parameters that the action needs. One that is only in its expected effect is not among them.
    pub fn params(&self) -> BTreeSet<String> {
        Self { effect: ExpectedEffect::default(), ..self.clone() }
            .texts_mut()
            .flat_map(|text| template::names(text))
            .collect()
    }

    pub fn value(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

/// What a user would call the element: its name, or else its text or label.
pub fn element_name(target: &Target) -> &str {
    let texts = [Some(&target.name), target.text.as_ref(), target.label.as_ref()];
    texts.into_iter().flatten().find(|text| !text.is_empty()).map_or("", String::as_str)
}

pub fn is_field(target: &Target) -> bool {
    ["textbox", "searchbox", "combobox", "spinbutton"].contains(&target.role.as_str())
        || ["select", "textarea"].contains(&target.tag.as_str())
}
