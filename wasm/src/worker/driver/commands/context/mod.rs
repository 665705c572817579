//! The components that a command works with. Each owns its own state, and the types here only bundle them.

mod debugger_recovery;
mod progress;
mod sensor_client;
mod state_access;
mod tab_cdp;
mod trace_step;
mod waits;

use std::rc::Rc;

use tabtrace_schema::drive::Action;

use self::progress::ProgressOptions;
pub use self::{
    progress::{Deadline, Progress},
    sensor_client::SensorClient,
    state_access::StateAccess,
    tab_cdp::TabCdp,
    trace_step::TraceStep,
    waits::Wait,
};
use super::{action_table, approval::ApprovalGate};
use crate::{
    driver::Owner,
    recorder::TabId,
    worker::{driver::tasks::TaskHandle, recording::Recording},
};

const PROBE_TIMEOUT_MS: u64 = 2000;

/// One command's access to its tab. This is enough to read the page, to wait for it and to send it input.
pub struct DrivenTab {
    pub id: TabId,
    pub progress: Rc<Progress>,
    pub state: StateAccess,
    pub cdp: TabCdp,
    pub sensors: SensorClient,
    /// True if the command came from a run.
    pub is_run: bool,
    /// False if the clipboard may hold something that the caller must not get: in the user's own browser, and in a run.
    pub may_paste: bool,
}

/// What an action needs if it has a target in the trace, or may need the user's approval.
pub struct CommandContext<'a> {
    pub tab: &'a DrivenTab,
    pub step: TraceStep<'a>,
    pub approval: ApprovalGate<'a>,
}

impl DrivenTab {
    pub fn for_action(task: TaskHandle, recording: &Recording, id: TabId, action: &Action) -> Self {
        let options = ProgressOptions {
            timeout_ms: action.page_options().and_then(|on| on.timeout),
            needs_debugger: true,
            allows_crashed_page: action_table::replaces_page(action),
        };
        Self::new(task, recording, id, options)
    }

    /// A probe works without the debugger, so it also serves a recording that the user made.
    pub fn for_probe(task: TaskHandle, recording: &Recording, id: TabId) -> Self {
        let options =
            ProgressOptions { timeout_ms: Some(PROBE_TIMEOUT_MS), needs_debugger: false, allows_crashed_page: false };
        Self::new(task, recording, id, options)
    }

    /// Whom the command works for.
    pub fn owner(&self) -> Owner {
        self.state.task.owner
    }

    fn new(task: TaskHandle, recording: &Recording, id: TabId, options: ProgressOptions) -> Self {
        let driving = &recording.session.driving;
        let is_run = task.owner != Owner::Profile;
        let state = StateAccess::new(task, id);
        let progress = Rc::new(Progress::new(state.clone(), is_run, options));
        Self {
            id,
            cdp: TabCdp::new(id, progress.clone()),
            sensors: SensorClient::new(state.clone(), progress.clone()),
            progress,
            state,
            is_run,
            may_paste: !driving.needs_grants() && !is_run,
        }
    }
}

impl<'a> CommandContext<'a> {
    pub fn new(tab: &'a DrivenTab, step_id: Option<String>) -> Self {
        Self { tab, step: TraceStep::new(&tab.state, &tab.sensors, step_id), approval: ApprovalGate::new(tab) }
    }
}
