//! The tabs that have the debugger, and which of them clients can see.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    access::SiteAccess,
    sessions::{SessionKey, TargetRef},
    tab_targets::TabTargets,
};
use crate::{cdp::protocol::runtime, driver::Access, recorder::TabId};

#[derive(Default)]
pub struct ClientTabs {
    /// Kept for every tab that has the debugger, because a client may connect at any time.
    targets: BTreeMap<TabId, TabTargets>,
    /// The pages that clients may use, as long as their URLs are accessible.
    offered: BTreeSet<TabId>,
    /// The tabs that a client has told to close, and that are still open.
    closing: BTreeSet<TabId>,
}

impl ClientTabs {
    pub fn get(&self, tab: TabId) -> Option<&TabTargets> {
        self.targets.get(&tab)
    }

    pub fn get_mut(&mut self, tab: TabId) -> Option<&mut TabTargets> {
        self.targets.get_mut(&tab)
    }

    pub fn get_or_add(&mut self, tab: TabId) -> &mut TabTargets {
        self.targets.entry(tab).or_default()
    }

    pub fn remove(&mut self, tab: TabId) {
        self.targets.remove(&tab);
    }

    pub fn offered(&self) -> impl Iterator<Item = TabId> {
        self.offered.iter().copied()
    }

    pub fn set_offered(&mut self, tabs: BTreeSet<TabId>) {
        self.offered = tabs;
        self.closing.retain(|tab| self.targets.contains_key(tab));
    }

    /// The tabs that clients are told of. A pop-up is among them only once its URL is known.
    pub fn visible(&self, sites: &SiteAccess) -> impl Iterator<Item = (TabId, &TabTargets)> {
        let attached = self.offered().filter_map(|tab| Some((tab, self.get(tab)?)));
        attached.filter(|(_, targets)| sites.access(targets.url()) == Access::Open)
    }

    /// Returns all the tabs that are closing, including this one.
    pub fn mark_closing(&mut self, tab: TabId) -> BTreeSet<TabId> {
        self.closing.insert(tab);
        self.closing.clone()
    }

    /// Keeps a new frame or worker paused until the session has set it up. Returns false if the target is running already.
    pub fn wait_for(&mut self, target: &TargetRef, session: SessionKey) -> bool {
        let Some(Some(sessions)) = self.awaited_sessions(target) else { return false };
        sessions.insert(session);
        true
    }

    /// Returns true if a new frame or worker has to wait for a session. If not, the caller has to resume the target.
    pub fn keep_paused_if_awaited(&mut self, target: &TargetRef) -> bool {
        let Some(sessions) = self.awaited_sessions(target) else { return false };
        sessions.take_if(|sessions| sessions.is_empty());
        sessions.is_some()
    }

    /// Resumes a new frame or worker if this is the last session that it was waiting for.
    pub fn stop_waiting_for(&mut self, target: &TargetRef, session: SessionKey) {
        if let Some(Some(sessions)) = self.awaited_sessions(target)
            && sessions.remove(&session)
            && sessions.is_empty()
        {
            self.resume(target);
        }
    }

    /// Resumes a new frame or worker, unless it is running already.
    pub fn resume(&mut self, target: &TargetRef) {
        if self.awaited_sessions(target).and_then(Option::take).is_some() {
            target.send(runtime::RunIfWaitingForDebugger {});
        }
    }

    fn awaited_sessions(&mut self, target: &TargetRef) -> Option<&mut Option<BTreeSet<SessionKey>>> {
        let TargetRef::Page(tab, Some(session)) = target else { return None };
        Some(&mut self.get_mut(*tab)?.child_mut(session)?.awaited_sessions)
    }
}
