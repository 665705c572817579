//! Holding a run's risky step until the user approves it. The step is judged on the element that is about to get the
//! input, whatever the model called that element. Commands from other callers need no approval.

use std::cell::RefCell;

use tabtrace_schema::{Result, run::Need};

use super::{
    context::{DrivenTab, TraceStep},
    errors::stale_ref,
    locate::label_of,
};
use crate::{
    driver::{
        origin_of,
        queries::{GetRiskContext, TakeSpot},
        risk::{self, Surroundings},
    },
    platform::now,
    snapshot::Handle,
    worker::driver::permission,
};

const MAX_QUOTED_CHARS: usize = 120;

#[derive(PartialEq)]
#[must_use]
pub enum Clearance {
    /// The input is harmless or has been approved, and can be sent.
    Proceed,
    /// The user has just approved the input, but the page may have changed while they were asked. Find the element
    /// again and repeat the check, which passes without a second question if nothing has changed.
    CheckAgain,
}

pub struct ApprovalGate<'a> {
    tab: &'a DrivenTab,
    /// The element and the description of the input that the user was last asked about.
    asked_about: RefCell<Option<(Handle, String)>>,
}

impl<'a> ApprovalGate<'a> {
    pub fn new(tab: &'a DrivenTab) -> Self {
        Self { tab, asked_about: RefCell::default() }
    }

    /// Checks a click on `element`, which has to be the step's target already.
    pub async fn check_click(&self, step: &TraceStep<'_>, element: &Handle) -> Result<Clearance> {
        self.check_input(step, element, None).await
    }

    /// Checks a key press in the `focused` element, which need not be the step's target.
    pub async fn check_key(&self, step: &TraceStep<'_>, focused: &Handle, key: &str) -> Result<Clearance> {
        self.check_input(step, focused, Some(key)).await
    }

    /// Makes the next risky input of this command need an approval of its own.
    pub fn use_up_approval(&self) {
        self.asked_about.take();
    }

    /// Asks the user to approve the action with this description, such as `Click “Pay”`. Fails unless they do.
    pub async fn request_approval(&self, need: Need, description: &str) -> Result<()> {
        let question = self.tab.state.read_recorder(|recorder| {
            let origin = recorder.page_of(self.tab.id).and_then(|[url, _]| origin_of(&url));
            let site = origin.map(|origin| format!(" at {origin}")).unwrap_or_default();
            recorder.redactor().text(&format!("{description}{site}? This looks like {}.", need.in_words()))
        });
        let answer = permission::request_approval(&self.tab.state.task, need, question.await?, None);
        self.tab.progress.wait_for_user(answer).await
    }

    async fn check_input(&self, step: &TraceStep<'_>, element: &Handle, key: Option<&str>) -> Result<Clearance> {
        if !self.tab.is_run {
            return Ok(Clearance::Proceed);
        }
        let Some((need, description)) = assess_risk(self.tab, step.id(), element, key).await? else {
            return Ok(Clearance::Proceed);
        };
        let subject = (element.clone(), description.clone());
        match self.asked_about.replace(Some(subject.clone())) {
            None => self.request_approval(need, &description).await.map(|()| Clearance::CheckAgain),
            Some(approved) if approved == subject => Ok(Clearance::Proceed),
            // Asking again could go on for ever, if the element changes each time that the user reads the question.
            Some(_) => Err(stale_ref()),
        }
    }
}

/// Returns the kind of risk and a description of the input, or `None` if it is harmless. Without a `key` it is a click.
async fn assess_risk(
    tab: &DrivenTab,
    step_id: &str,
    element: &Handle,
    key: Option<&str>,
) -> Result<Option<(Need, String)>> {
    let context = tab.sensors.query_element(element, GetRiskContext {}).await?;
    let focused = match key {
        Some(_) => Some(tab.sensors.query_element(element, TakeSpot {}).await?.spot.capture),
        None => None,
    };
    let assessed = tab.state.change_recorder(|recorder| {
        let focused = focused.and_then(|capture| recorder.target_of(&element.document, capture, now()));
        let submitter = context.submitter.and_then(|capture| recorder.target_of(&element.document, capture, now()));
        let surroundings = Surroundings { dialog: context.dialog.as_deref(), submitter: submitter.as_ref() };
        let step = recorder.command_step(step_id)?;
        let target = focused.as_ref().unwrap_or(&step.target);
        let (need, verb) = match key {
            Some(key) => (risk::of_key(key, target, &step.before, &surroundings)?, format!("Press {key} in")),
            None => (risk::of_click(target, &step.before, &surroundings)?, "Click".into()),
        };
        let detail = match (&submitter, &target.context) {
            (Some(button), _) if key.is_some() => format!(", which presses {}", quoted(label_of(button))),
            (_, Some(row)) => format!(" in {}", quoted(row)),
            _ => String::new(),
        };
        Some((need, format!("{verb} {}{detail}", quoted(label_of(target)))))
    });
    assessed.await
}

/// Quotes page text for a question. Its own quotation marks and line breaks are removed, so that it cannot pass for a
/// part of the question.
pub fn quoted(text: &str) -> String {
    let end = text.char_indices().nth(MAX_QUOTED_CHARS).map_or(text.len(), |(end, _)| end);
    format!("“{}{}”", text[..end].replace(['“', '”', '\n'], " "), if end < text.len() { "…" } else { "" })
}
