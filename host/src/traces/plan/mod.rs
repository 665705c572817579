//! The steps that repeat a recording. Replays and exported scripts follow this plan, the distiller starts from it, and
//! [`StepNumbers`] gives its step numbers to everything else.
//!
//! [`ReplayStep`] is the one type for a recorded step. Three other types describe an action, and differ on purpose:
//!
//! - `runs::skill::plan::SkillAction` is the stored `plan.json` format, which users edit. It is flat, its texts are
//!   templates, and it has actions that span several recorded steps, such as picking a date. A skill converts each
//!   action to a [`ReplayStep`] to perform it.
//! - `runs::skill::distill::merged_steps::MergedStep` is a `SkillAction` together with the recording's evidence.
//! - `runs::agent::tools::ToolInput` is the tool schema that the model sees. It aims at a ref or a point that is valid
//!   for one snapshot only, and includes reading and finishing, which are not steps.

mod actions;
mod command_words;
mod expectations;
mod numbering;
mod planner;
mod risk;
mod row_choice;
mod secrets;
mod tabs;
#[cfg(test)]
mod tests;
mod typing;
mod writes;

use std::{collections::BTreeSet, ops::ControlFlow};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Event, PageState, Target, Timestamp,
    drive::{Viewport, Wait},
    evidence::Edit,
    payload::{Button, Choice, Modifier, Point},
    run::{FinalCheck, Need},
};
use tabtrace_wasm::driver::origin_of;

pub use self::{
    command_words::is_command,
    expectations::ExpectedEffect,
    numbering::StepNumbers,
    planner::Planner,
    row_choice::{RowChoice, is_box_row},
    secrets::{is_same_element, is_whole},
    typing::is_keyed,
    writes::{SentRequest, site_of},
};
use crate::{base::error::Result, store::database::SharedStore};

/// How many trace lines are read before the database lock is released.
const PIECE_LINES: usize = 2000;

#[derive(Debug, Default)]
pub struct ReplayPlan {
    pub task: String,
    pub steps: Vec<ReplayStep>,
    pub numbers: StepNumbers,
    pub secrets: Vec<NeededSecret>,
    /// What the user copied or marked as a list to read. A skill reads those too, and a replay does not.
    pub readings: Vec<Reading>,
    /// The recording's own final checks.
    pub checks: Vec<FinalCheck>,
    /// Warnings, in plain words, that the steps may not cover everything that happened.
    pub caveats: Vec<String>,
    /// The last state of the page that the recording has.
    pub end: PageState,
    /// The errors and warnings that the pages showed. They do not fail a run.
    pub usual_messages: BTreeSet<String>,
    /// Whether any step has rows, messages or an effect. A recording from 0.1.0 has none.
    pub has_evidence: bool,
}

#[derive(Debug)]
pub struct Reading {
    /// How many steps were taken before it.
    pub steps_before: usize,
    pub event: Event,
}

#[derive(Clone, Debug, Default)]
pub struct ReplayStep {
    /// Counted from 1. See [`StepNumbers`].
    pub number: usize,
    /// The id of the event that the step repeats. Empty for a step that opens a tab and has no event of its own.
    pub event: String,
    pub tab: u32,
    pub words: String,
    pub act: ReplayAction,
    /// The tab's URL before the step, if known.
    pub at: Option<String>,
    /// The time from the start of the previous step to the start of this step.
    pub pause_ms: u64,
    /// Set if the step looks like paying, deleting or sending.
    pub risk: Option<Need>,
    pub effects: Effects,
    pub necessity: Necessity,
    /// The elements that were hovered just before the step, which may have revealed its target.
    pub hover_first: Vec<Target>,
}

/// Whether a run has to do a step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Necessity {
    #[default]
    Required,
    /// A hover or a scroll, which only serves to reach a later target. It is tried, and may fail.
    Means,
    /// The step closes a pop-up, and is skipped if that is not there.
    Optional,
    /// A click that only leaves a field or closes a list. If its target is missing, any blank point will do.
    ClickAway,
    /// The next step does the same by itself.
    Unneeded,
}

/// What a step caused in the recording.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// The error code, if the step is a command that failed. A replay performs such a step only to reproduce the
    /// failure.
    pub error_code: Option<String>,
    /// Console errors, exceptions and failed requests, in plain words.
    pub errors: Vec<String>,
    /// The last URL that the step navigated its tab to.
    pub arrival: Option<String>,
    /// The origins of the pages that the step loaded or was redirected through, in any tab.
    pub origins: BTreeSet<String>,
    /// True if the tab loaded a new document, as opposed to only changing its URL.
    pub loads: bool,
    pub dialogs: Vec<DialogAnswer>,
    /// The tabs that the step opened.
    pub opens: Vec<u32>,
    /// True if the page closed its own tab.
    pub closes: bool,
    /// True if the step submitted a form, and if that form's method was POST.
    pub submits: bool,
    pub posts_form: bool,
    /// When the step's last input began.
    pub last_input: i64,
    pub before: PageState,
    pub after: PageState,
    /// The step's requests that may be writes.
    pub requests: Vec<SentRequest>,
    /// The one of those that a run has to send too.
    pub write: Option<SentRequest>,
    pub expected: ExpectedEffect,
}

#[derive(Clone, Debug, Default)]
pub enum ReplayAction {
    /// Goes to a URL, and opens the tab first if needed.
    Navigate(Text),
    /// Goes back (`by` is -1) or forward (1) in the history. `to` is the recorded destination, if known.
    Traverse {
        by: i8,
        to: Option<String>,
    },
    #[default]
    Reload,
    Resize(Viewport),
    Close,
    Wait(Wait),
    On(Box<Target>, Gesture),
    /// A command that failed before it found its element.
    Attempt {
        command: String,
        selector: String,
    },
    /// The trace lacks something that repeating the step needs. The text says what.
    Unknown(&'static str),
}

#[derive(Clone, Debug)]
pub enum Gesture {
    Click {
        button: Button,
        count: u8,
        modifiers: Vec<Modifier>,
        place: Place,
        /// A selector for the inner part to click, if the target has it.
        part: Option<String>,
        is_in_editor: bool,
    },
    Hover(Place),
    /// Enters the text, in place of the field's own unless there is an `edit`. With `keys`, it is typed key by key.
    Fill {
        text: Text,
        keys: bool,
        submit: bool,
        edit: Option<Box<TextEdit>>,
    },
    /// Moves a custom slider to this value.
    Slide(f64),
    /// Types into the focused element.
    Write(Text),
    Press {
        key: String,
        count: u32,
    },
    Select(Vec<Choice>),
    SelectSecret(String),
    Check {
        checked: bool,
        was: Option<bool>,
        modifiers: Vec<Modifier>,
    },
    /// Attaches the files with these names.
    Upload(Vec<String>),
    Drag {
        from: Place,
        to: Destination,
    },
    /// Scrolls to this offset.
    Scroll(Point),
}

#[derive(Clone, Debug, Default)]
pub struct TextEdit {
    /// Where in the field's text the typed text goes.
    pub place: Edit,
    /// All that the field held afterwards in the recording, if that is known.
    pub result: Option<String>,
    /// The field does not keep what is typed: it is a code editor's hidden input, or the page takes the text out.
    pub is_typed_only: bool,
}

/// Where in an element the pointer goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// Any point of the element works. The value is the recorded point, if known.
    Anywhere(Option<Point>),
    /// Relative to the element's top left corner.
    Offset(Point),
    Viewport(Point),
}

#[derive(Clone, Debug)]
pub enum Destination {
    Element(Box<Target>, Place),
    By(Point),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Text {
    Plain(String),
    /// The name of a secret, whose value is not in the trace.
    Secret(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NeededSecret {
    pub name: String,
    /// What the secret is for, in plain words.
    pub purpose: String,
    /// The origin at which the secret was typed, and at which a replay types it.
    pub origin: Option<String>,
}

/// A dialog and the answer that it got. A skill's `plan.json` stores this type, with a template string as `T`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DialogAnswer<T = Text> {
    pub kind: String,
    pub message: String,
    pub accept: bool,
    /// The text that was entered in a prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<T>,
}

impl<T> DialogAnswer<T> {
    /// Converts between a recording's answer and a skill's.
    pub fn map<U>(&self, message: impl FnOnce(&str) -> String, text: impl FnOnce(&T) -> U) -> DialogAnswer<U> {
        DialogAnswer {
            kind: self.kind.clone(),
            message: message(&self.message),
            accept: self.accept,
            text: self.text.as_ref().map(text),
        }
    }
}

impl ReplayPlan {
    pub async fn load(store: &SharedStore, session_id: &str) -> Result<Self> {
        Self::load_until(store, session_id, Timestamp(i64::MAX)).await
    }

    /// Reads only as much of the trace as it takes to number the events up to `until`.
    pub async fn load_until(store: &SharedStore, session_id: &str, until: Timestamp) -> Result<Self> {
        let (mut planner, mut from) = (Planner::default(), None);
        loop {
            let (start, mut read) = (from.take(), 0);
            let visit = |place, line: &str| {
                read += 1;
                if read > PIECE_LINES {
                    from = Some(place);
                    return Ok(ControlFlow::Break(()));
                }
                let event = serde_json::from_str::<Event>(line)?;
                // Whether opening the start page is a step is known only once there is a first step.
                if event.ts > until && planner.has_steps() {
                    return Ok(ControlFlow::Break(()));
                }
                planner.add(&event);
                Ok(ControlFlow::Continue(()))
            };
            store.with(|store| store.try_scan(session_id, start, visit)).await?;
            if from.is_none() {
                return Ok(planner.finish());
            }
        }
    }

    /// The steps that a full replay performs, which leaves out the commands that failed.
    pub fn performed(&self) -> impl Iterator<Item = &ReplayStep> {
        self.steps.iter().filter(|step| step.effects.error_code.is_none())
    }

    /// The step that the event is or continues.
    pub fn step_of(&self, event_id: &str) -> Option<&ReplayStep> {
        self.steps.get(self.numbers.index_of(event_id)?)
    }

    pub fn has_failed_check(&self) -> bool {
        self.checks.iter().any(|check| check.decides && check.passed == Some(false))
    }

    /// The secrets that these steps need, in order of first use.
    pub fn secrets_of<'a>(&'a self, steps: &[&ReplayStep]) -> Vec<&'a NeededSecret> {
        let is_needed =
            |secret: &&NeededSecret| steps.iter().any(|step| step.secrets().any(|name| name == secret.name));
        self.secrets.iter().filter(is_needed).collect()
    }
}

impl ReplayStep {
    pub fn has_failed(&self) -> bool {
        self.effects.error_code.is_some() || !self.effects.errors.is_empty()
    }

    /// The URL of the page on which the step was taken, or else of the one that it opened.
    pub fn page(&self) -> &str {
        self.at.as_ref().or(self.effects.arrival.as_ref()).map_or("", String::as_str)
    }

    /// Whether the step has opened a page, by loading it or by following a link in an app that does its own routing.
    fn has_opened_page(&self) -> bool {
        let ReplayAction::On(target, _) = &self.act else { return true };
        // A link such as "Save" may change the URL first, and write afterwards.
        let is_plain_link = target.role == "link" && self.risk.is_none() && !is_command(&target.name);
        self.effects.loads || (is_plain_link && self.effects.arrival.as_ref().is_some_and(|url| !url.ends_with('#')))
    }

    /// The step's requests that may have changed something on a server. Those that a page sends as it loads are not
    /// the doing of the step that opened it.
    pub fn writes(&self) -> impl DoubleEndedIterator<Item = &SentRequest> {
        let is_input = matches!(self.act, ReplayAction::On(..));
        self.effects
            .requests
            .iter()
            .filter(move |request| is_input && request.is_write(self.page(), self.effects.submits))
    }

    /// The writes of a step that has a decisive one. A page may send its values in one request, and move on with another.
    pub fn accepted_writes(&self) -> impl Iterator<Item = &SentRequest> {
        let decisive = self.effects.write.as_ref();
        let is_own =
            move |request: &&SentRequest| decisive.is_some_and(|it| it.id == request.id || !request.is_routine);
        self.writes().filter(is_own).filter(|request| request.is_checkable(self.page()))
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let own = match &self.act {
            ReplayAction::Navigate(text) | ReplayAction::On(_, Gesture::Fill { text, .. } | Gesture::Write(text)) => {
                text.secret()
            }
            ReplayAction::On(_, Gesture::SelectSecret(name)) => Some(name.as_str()),
            _ => None,
        };
        own.into_iter().chain(self.effects.dialogs.iter().filter_map(|answer| answer.text.as_ref()?.secret()))
    }

    /// The origins that the step acts in or navigates to.
    pub fn origins(&self) -> impl Iterator<Item = String> {
        let urls = match &self.act {
            ReplayAction::On(target, _) => target.frames.iter().map(|frame| &frame.url).chain(&self.at).collect(),
            ReplayAction::Navigate(Text::Plain(url)) => vec![url],
            _ => Vec::new(),
        };
        urls.into_iter().filter_map(|url| origin_of(url)).chain(self.effects.origins.iter().cloned())
    }

    pub fn uploads(&self) -> &[String] {
        if let ReplayAction::On(_, Gesture::Upload(files)) = &self.act { files } else { &[] }
    }
}

impl Text {
    pub fn secret(&self) -> Option<&str> {
        if let Self::Secret(name) = self { Some(name) } else { None }
    }

    /// The text itself, or `{{NAME}}` for a secret.
    pub fn with_placeholder(&self) -> String {
        match self {
            Self::Plain(text) => text.clone(),
            Self::Secret(name) => format!("{{{{{name}}}}}"),
        }
    }
}

/// Whether the target is the page as a whole.
pub fn is_page(target: &Target) -> bool {
    matches!(target.tag.as_str(), "html" | "body") && target.role != "textbox"
}
