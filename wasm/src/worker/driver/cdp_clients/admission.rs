//! Accepting or refusing a new client.

use futures_channel::mpsc::unbounded;
use serde_json::Value;
use tabtrace_schema::{Result, cdp::ClientId, drive::CallerPolicy};

use super::{client::Client, connection::ClientConnection, reconcile::apply_caller_policy};
use crate::{
    driver::Owner,
    platform::spawn,
    recorder::TabId,
    worker::{
        WorkerState,
        driver::{
            Driver,
            tasks::{Caller, TaskHandle},
        },
        errors::host_unavailable,
        recording::Recording,
    },
};

pub const ATTACH_TIMEOUT_MS: i64 = 15_000;
pub const ATTACH_POLL_MS: i64 = 4;

impl Driver {
    /// Unless this fails, a task replies to `call` once the debugger is attached to the pages that the client may use, so
    /// that the client's first list of targets is complete.
    pub async fn admit_client(
        &mut self,
        recording: &mut Recording,
        call: u64,
        client: ClientId,
        caller_policy: CallerPolicy,
    ) -> Result<()> {
        recording.check_callers_allowed()?;
        let link = recording.host.link().cloned().ok_or_else(host_unavailable)?;
        apply_caller_policy(recording, caller_policy);
        recording.join_or_start_automatically().await?;
        self.pages.refresh(recording, Owner::Profile).await?;

        let (queue, messages) = unbounded();
        let caller = Caller::default();
        let connection =
            ClientConnection { client, task: self.tasks.handle(Owner::Profile).for_caller(caller.clone()) };
        connection.with(|mux| mux.sessions.add_client(client, |key| Client::new(client, link, queue, caller, key)));
        spawn(connection.serve(messages));

        self.reconcile(recording);
        let tabs = recording.session.driving.active_of(Owner::Profile).map(|page| page.tab).collect();
        spawn(reply_when_attached(self.tasks.handle(Owner::Profile), call, tabs));
        Ok(())
    }
}

async fn reply_when_attached(task: TaskHandle, call: u64, tabs: Vec<TabId>) {
    for tab in tabs {
        let has_outcome = |state: &mut WorkerState| !state.recording.debugger.is_attaching(tab);
        task.wait_for_state(ATTACH_TIMEOUT_MS, ATTACH_POLL_MS, has_outcome).await.ok();
    }
    task.reply(call, Ok(Value::Null));
}
