//! The Chrome DevTools Protocol, as `chrome.debugger` offers it: one session for each tab.

use serde::Deserialize;
use tabtrace_schema::Result;

use super::{Pending, RawJson, platform};
use crate::{cdp::protocol::Request, recorder::TabId};

pub trait Cdp {
    fn attach_debugger(&self, tab: TabId) -> Pending<()>;
    fn detach_debugger(&self, tab: TabId) -> Pending<()>;
    fn debugger_targets(&self) -> Pending<Vec<DebuggerTarget>>;
    /// `session` names a cross-process frame or a worker of the tab. Prefer [`cdp_call`], which is typed.
    fn send_cdp(&self, tab: TabId, session: Option<&str>, method: &str, params: &RawJson) -> Pending<RawJson>;
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DebuggerTarget {
    pub id: String,
    pub attached: bool,
    pub tab_id: Option<TabId>,
}

/// Sends `request` at once, and returns its reply.
pub fn cdp_call<R: Request>(
    tab: TabId,
    session: Option<&str>,
    request: R,
) -> impl Future<Output = Result<R::Reply>> + use<R> {
    let reply = platform().send_cdp(tab, session, R::METHOD, &RawJson::from_value(&request));
    async { reply.await?.parse() }
}

/// Sends `request` and ignores the reply. Use this where a failure only means that the frame or the debugger is gone.
pub fn cdp_send<R: Request>(tab: TabId, session: Option<&str>, request: R) {
    drop(platform().send_cdp(tab, session, R::METHOD, &RawJson::from_value(&request)));
}
