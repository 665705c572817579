//! Events that a test harness adds to the recording, such as its own steps and model calls.

use tabtrace_schema::{Error, ErrorCode, Payload, Result, drive::CallerPolicy, payload::CommandNote, wire::Annotated};

use crate::{
    platform::now,
    worker::{errors::callers_are_stopped, recording::Recording},
};

pub struct Annotation {
    pub caller_policy: CallerPolicy,
    /// True if the caller may add to a recording of the user's own browsing.
    pub is_trusted: bool,
    pub took_ms: u32,
    pub payload: Payload,
}

impl Annotation {
    /// Like a command, an annotation starts an automatic recording if none is running.
    pub async fn record(self, recording: &mut Recording) -> Result<Annotated> {
        recording.check_callers_allowed()?;
        let recorder = recording.session.main.recorder.as_ref();
        if !self.is_trusted && recorder.is_some_and(|recorder| recorder.session_id().is_some() && !recorder.is_scoped())
        {
            let message = "The person is recording their own browsing, and only they can add to that trace.";
            return Err(Error::new(ErrorCode::NotPermitted, message));
        }
        recording.session.driving.set_caller_policy(self.caller_policy, now());
        recording.join_or_start_automatically().await?;
        let recorder = recording.session.main.recorder.as_mut().ok_or_else(callers_are_stopped)?;
        let began = now() - i64::from(self.took_ms);
        let id = match (self.payload, recorder.current_tab()) {
            // Recorded as a step of the tab, a command gets the page's state and screenshots.
            (Payload::Command(step), Some(tab)) => {
                let CommandNote { outcome, error, .. } = step.command.clone();
                let id = recorder.begin_command(tab, step.command, false, began);
                recorder.end_command_as(&id, outcome, error, now());
                id
            }
            (payload, _) => recorder.annotate(began, payload),
        };
        Ok(Annotated { session_id: recorder.session_id().unwrap_or_default().into(), id })
    }
}
