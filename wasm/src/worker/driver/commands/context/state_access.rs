//! A command's access to the worker's state. Each async method takes a turn in the worker's loop, so it sees the effect
//! of every event that arrived before. Use the narrowest one that will do.

use tabtrace_schema::{Error, ErrorCode, Result};

use crate::{
    platform::now,
    recorder::{Recorder, TabId},
    snapshot::OutlineWriter,
    worker::{
        WorkerState,
        debugger::TabActivity,
        driver::{commands::errors::stale_ref, page_table::PageState, tasks::TaskHandle},
        recording::Recording,
    },
};

#[derive(Clone)]
pub struct StateAccess {
    pub task: TaskHandle,
    pub(super) tab: TabId,
}

impl StateAccess {
    pub(super) fn new(task: TaskHandle, tab: TabId) -> Self {
        Self { task, tab }
    }

    pub fn has_debugger(&self) -> bool {
        self.task.cdp_events.is_listening(self.tab)
    }

    /// Does not wait for the loop. A tab without the debugger shows no activity.
    pub fn activity<T>(&self, act: impl FnOnce(&mut TabActivity) -> T) -> T {
        if !self.has_debugger() {
            return act(&mut TabActivity::default());
        }
        self.task.cdp_events.with_tab(self.tab, |listener| act(&mut listener.activity))
    }

    pub async fn change<T>(&self, act: impl FnOnce(&mut WorkerState) -> T) -> Result<T> {
        self.task.with_state(act).await
    }

    pub async fn read<T>(&self, read: impl FnOnce(&Recording) -> T) -> Result<T> {
        self.change(|state| read(&state.recording)).await
    }

    /// Fails if the recording has ended.
    pub async fn read_recorder<T>(&self, read: impl FnOnce(&Recorder) -> T) -> Result<T> {
        self.read(|recording| recording.session.recorder(self.task.owner).map(read))
            .await?
            .ok_or_else(recording_has_ended)
    }

    /// Marks the recorder dirty, so the loop serialises it afterwards. Fails if the recording has ended.
    pub async fn change_recorder<T>(&self, act: impl FnOnce(&mut Recorder) -> T) -> Result<T> {
        self.change(|state| state.recording.session.recorder_mut(self.task.owner).map(act))
            .await?
            .ok_or_else(recording_has_ended)
    }

    pub async fn with_page<T>(&self, act: impl FnOnce(&mut PageState, &Recording) -> T) -> Result<T> {
        self.change(|WorkerState { recording, driver }| act(driver.pages.state_of(recording, self.tab), recording))
            .await
    }

    /// Lends a [`OutlineWriter`], which redacts page text and gives elements their refs.
    pub async fn with_writer<T>(&self, write: impl FnOnce(&mut OutlineWriter, &Recorder) -> T) -> Result<T> {
        let written = self.with_page(|page, recording| {
            let recorder = recording.session.recorder(self.task.owner)?;
            page.refs.note_url(recorder.page_of(self.tab).map(|[url, _]| url).unwrap_or_default());
            Some(write(&mut OutlineWriter::new(recorder.redactor(), &mut page.refs, now()), recorder))
        });
        written.await?.ok_or_else(stale_ref)
    }
}

fn recording_has_ended() -> Error {
    Error::new(ErrorCode::Stopped, "The recording that this command had joined was stopped. Give the command again.")
}
