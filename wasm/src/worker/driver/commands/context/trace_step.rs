//! A command's step in the trace. A command records its own step, and the recorder ignores the input events that it
//! causes. `lifecycle.rs` begins the step and `outcome.rs` ends it. In between, the action says what it did, and to what.

use std::{cell::RefCell, rc::Rc};

use tabtrace_schema::{Result, Target};

use super::{SensorClient, StateAccess};
use crate::{
    capture::{Capture, NodeId},
    driver::{answers::Spotted, queries::TakeSpot},
    platform::now,
    recorder::StepAction,
    snapshot::Handle,
};

pub struct TraceStep<'a> {
    state: &'a StateAccess,
    sensors: &'a SensorClient,
    /// `None` for a command that only reads, which makes no step.
    id: Option<String>,
    target_document: RefCell<Option<Rc<str>>>,
}

impl<'a> TraceStep<'a> {
    pub(super) fn new(state: &'a StateAccess, sensors: &'a SensorClient, id: Option<String>) -> Self {
        Self { state, sensors, id, target_document: RefCell::default() }
    }

    /// Empty for a command that makes no step. The recorder has no step with that id.
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }

    /// The document of the element that the command acts on.
    pub fn target_document(&self) -> Option<Rc<str>> {
        self.target_document.borrow().clone()
    }

    /// Makes `element` the step's target. `action` is told whether the element is a secret field, and so is the caller.
    pub async fn set_target(&self, element: &Handle, action: impl FnOnce(&Target, bool) -> StepAction) -> Result<bool> {
        self.set_target_from(element, None, Capture::subject, action).await
    }

    /// The same as [`Self::set_target`], using the `spot` of the element if one has been taken already. `pick` chooses
    /// the target among the element and its ancestors.
    pub async fn set_target_from(
        &self,
        element: &Handle,
        spot: Option<Spotted>,
        pick: fn(&Capture) -> NodeId,
        action: impl FnOnce(&Target, bool) -> StepAction,
    ) -> Result<bool> {
        let spot = match spot {
            Some(spot) => spot,
            None => self.sensors.query_element(element, TakeSpot {}).await?,
        };
        self.target_document.replace(Some(element.document.clone()));
        let mut is_secret_field = false;
        let action = |target: &Target, is_secret| {
            is_secret_field = is_secret;
            action(target, is_secret)
        };
        self.state
            .change_recorder(|recorder| {
                recorder.set_command_target(self.id(), &element.document, spot, pick, action, now())
            })
            .await?;
        Ok(is_secret_field)
    }

    /// Completes the step's action with what is known only after the input, such as how far the page scrolled.
    pub async fn update_action(&self, update: impl FnOnce(&mut StepAction)) -> Result<()> {
        self.state
            .change_recorder(|recorder| {
                if let Some(step) = recorder.command_step(self.id()) {
                    update(&mut step.action);
                }
            })
            .await
    }
}
