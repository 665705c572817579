//! What has to be done to repeat a recording. A replay and the exported scripts all follow it.

mod actions;
mod planner;
mod risk;
mod secrets;
mod tabs;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, ops::ControlFlow};

use tabtrace_schema::{
    Event, Target,
    drive::{Viewport, Wait},
    payload::{Button, Choice, Modifier, Point},
    run::{FinalCheck, Need},
};
use tabtrace_wasm::driver::origin_of;

pub use self::{
    planner::Planner,
    secrets::{is_one, is_whole},
};
use crate::{base::error::Result, store::database::SharedStore};

/// How many lines are read in one turn at the database.
const PIECE_LINES: usize = 2000;

#[derive(Debug, Default)]
pub struct Plan {
    pub task: String,
    pub steps: Vec<Step>,
    pub secrets: Vec<Secret>,
    /// The recording's own final checks.
    pub checks: Vec<FinalCheck>,
    /// Where the steps may not be all that happened, in plain words.
    pub caveats: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// From 1.
    pub number: usize,
    /// The id of the event that it repeats.
    pub event: String,
    pub tab: u32,
    pub words: String,
    pub act: Act,
    /// The tab's address before it, where that is known.
    pub at: Option<String>,
    /// How long after the step before it it began.
    pub pause_ms: u64,
    /// What it looks like, if that is paying, deleting or sending.
    pub risk: Option<Need>,
    pub effects: Effects,
}

/// What came of a step in the recording.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// The code with which a caller's command failed. Such a step is done only to reproduce its failure.
    pub refusal: Option<String>,
    /// Console errors, exceptions and failed requests, in plain words.
    pub errors: Vec<String>,
    /// The last address that it took its tab to.
    pub arrival: Option<String>,
    /// Those of the pages that it went to or through, in any tab.
    pub origins: BTreeSet<String>,
    /// The tab got a new document, and not only a new address.
    pub loads: bool,
    pub dialogs: Vec<Answer>,
    /// The tabs that it opened.
    pub opens: Vec<u32>,
    /// Its tab closed itself.
    pub closes: bool,
}

#[derive(Clone, Debug)]
pub enum Act {
    /// Opens the tab if it is not open.
    Navigate(Text),
    /// Back for -1 and forward for 1, to this address if that is known.
    Traverse {
        by: i8,
        to: Option<String>,
    },
    Reload,
    Resize(Viewport),
    Close,
    Wait(Wait),
    On(Box<Target>, Gesture),
    /// A command that failed before it had an element.
    Attempt {
        command: String,
        selector: String,
    },
    /// The trace does not hold what it would take, for this reason.
    Unknown(&'static str),
}

#[derive(Clone, Debug)]
pub enum Gesture {
    Click {
        button: Button,
        count: u8,
        modifiers: Vec<Modifier>,
        place: Place,
    },
    Hover(Place),
    /// Replaces the field's text. `keys` is for a field that may listen to each key.
    Fill {
        text: Text,
        keys: bool,
        submit: bool,
    },
    /// Brings a slider that the page draws to this value.
    Slide(f64),
    /// Types into what has the focus.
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
    },
    /// The files' names.
    Upload(Vec<String>),
    Drag {
        from: Place,
        to: Destination,
    },
    /// To this offset.
    Scroll(Point),
}

/// Where in an element the pointer goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// Any point will do. This one did, if it is known.
    Anywhere(Option<Point>),
    /// From its corner.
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
    /// The name of a value that the trace does not hold.
    Secret(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    pub name: String,
    /// What it is for, in plain words.
    pub purpose: String,
    /// That of the document in which it was typed.
    pub origin: Option<String>,
}

/// A dialog, and how it was answered.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub kind: String,
    pub message: String,
    pub accept: bool,
    pub text: Option<Text>,
}

impl Plan {
    pub async fn load(store: &SharedStore, session_id: &str) -> Result<Self> {
        let (mut planner, mut from) = (Planner::default(), None);
        loop {
            let (start, mut read) = (from.take(), 0);
            let visit = |place, line: &str| {
                read += 1;
                if read > PIECE_LINES {
                    from = Some(place);
                    return Ok(ControlFlow::Break(()));
                }
                planner.add(&serde_json::from_str::<Event>(line)?);
                Ok(ControlFlow::Continue(()))
            };
            store.with(|store| store.try_scan(session_id, start, visit)).await?;
            if from.is_none() {
                return Ok(planner.finish());
            }
        }
    }

    /// All but the commands that failed.
    pub fn performed(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.effects.refusal.is_none())
    }

    pub fn has_failed_check(&self) -> bool {
        self.checks.iter().any(|check| check.decides && check.passed == Some(false))
    }

    /// Those that the steps need, in the order that they first do.
    pub fn secrets_of<'a>(&'a self, steps: &[&Step]) -> Vec<&'a Secret> {
        let is_needed = |secret: &&Secret| steps.iter().any(|step| step.secrets().any(|name| name == secret.name));
        self.secrets.iter().filter(is_needed).collect()
    }
}

impl Step {
    pub fn has_failed(&self) -> bool {
        self.effects.refusal.is_some() || !self.effects.errors.is_empty()
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let own = match &self.act {
            Act::Navigate(text) | Act::On(_, Gesture::Fill { text, .. } | Gesture::Write(text)) => text.secret(),
            Act::On(_, Gesture::SelectSecret(name)) => Some(name.as_str()),
            _ => None,
        };
        own.into_iter().chain(self.effects.dialogs.iter().filter_map(|answer| answer.text.as_ref()?.secret()))
    }

    /// Those that it works in or leads to.
    pub fn origins(&self) -> impl Iterator<Item = String> {
        let urls = match &self.act {
            Act::On(target, _) => target.frames.iter().map(|frame| &frame.url).chain(&self.at).collect(),
            Act::Navigate(Text::Plain(url)) => vec![url],
            _ => Vec::new(),
        };
        urls.into_iter().filter_map(|url| origin_of(url)).chain(self.effects.origins.iter().cloned())
    }

    pub fn uploads(&self) -> &[String] {
        if let Act::On(_, Gesture::Upload(files)) = &self.act { files } else { &[] }
    }
}

impl Text {
    pub fn secret(&self) -> Option<&str> {
        if let Self::Secret(name) = self { Some(name) } else { None }
    }

    /// A secret is `{{NAME}}`.
    pub fn with_placeholder(&self) -> String {
        match self {
            Self::Plain(text) => text.clone(),
            Self::Secret(name) => format!("{{{{{name}}}}}"),
        }
    }
}

/// Whether it is the page itself, and no element in it.
pub fn is_page(target: &Target) -> bool {
    matches!(target.tag.as_str(), "html" | "body") && target.role != "textbox"
}
