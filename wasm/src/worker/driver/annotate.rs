//! A harness's own events, which join the recording as a command does.

use serde_json::json;
use tabtrace_schema::{Error, ErrorCode, Payload, Result, drive::Terms, payload::CommandNote, wire::Annotated};

use super::{run_is_active, stopped};
use crate::{chrome::now, worker::Worker};

impl Worker {
    /// `is_trusted` is whether the caller may add to a recording of the person's own browsing.
    pub(in crate::worker) async fn annotate(
        &mut self,
        terms: Terms,
        is_trusted: bool,
        took_ms: u32,
        payload: Payload,
    ) -> Result<serde_json::Value> {
        if self.memory.driving.run.is_some() {
            return Err(run_is_active());
        }
        if self.settings.are_callers_stopped {
            return Err(stopped());
        }
        let is_persons =
            |recorder: &crate::recorder::Recorder| recorder.session_id().is_some() && !recorder.is_scoped();
        if !is_trusted && self.memory.recorder.as_ref().is_some_and(is_persons) {
            let message = "The person is recording their own browsing, and only they can add to that trace.";
            return Err(Error::new(ErrorCode::NotPermitted, message));
        }
        (self.memory.driving.terms, self.memory.driving.last_command) = (Some(terms), now());
        self.join_recording().await?;
        let (began, recorder) = (now() - i64::from(took_ms), self.memory.recorder.as_mut().ok_or_else(stopped)?);
        let id = match (payload, recorder.current_tab()) {
            // As a step of its tab, it gets the page's state and pictures.
            (Payload::Command(step), Some(tab)) => {
                let CommandNote { outcome, error, .. } = step.command.clone();
                let id = recorder.begin_command(tab, step.command, false, began);
                recorder.end_command_as(&id, outcome, error, now());
                id
            }
            (payload, _) => recorder.annotate(began, payload),
        };
        Ok(json!(Annotated { session_id: recorder.session_id().unwrap_or_default().into(), id }))
    }
}
