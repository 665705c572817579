//! The `Target` domain: listing the targets that clients can see, attaching to them, and announcing changes.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result, buffered};

use super::{
    access::SiteAccess,
    browser_commands::BrowserCommand,
    multiplexer::Multiplexer,
    sessions::{AttachedThrough, ClientSession, SessionKey, Sessions, TargetRef},
    tabs::ClientTabs,
};
use crate::{
    cdp::{TargetFilter, special_methods::TargetMethod},
    worker::errors::invalid,
};

const BROWSER_TARGET_ID: &str = "tabtrace-browser";

pub struct VisibleTarget {
    pub target: TargetRef,
    /// The target's `TargetInfo`.
    pub info: Value,
    /// The target whose sessions auto-attach to this one. The browser's sessions also auto-attach to every page.
    parent: Option<TargetRef>,
}

/// The parameters of all the domain's methods.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetParams {
    pub target_id: Option<String>,
    session_id: Option<String>,
    filter: TargetFilter,
    discover: bool,
    auto_attach: bool,
    wait_for_debugger_on_start: bool,
    flatten: bool,
}

/// The sessions that have called `Target.setDiscoverTargets` or `Target.setAutoAttach`.
#[derive(Default)]
pub struct TargetSubscriptions(BTreeMap<SessionKey, Subscription>);

#[derive(Default)]
struct Subscription {
    discovery: Option<Discovery>,
    auto_attach: Option<AutoAttach>,
}

struct Discovery {
    filter: TargetFilter,
    /// The last `TargetInfo` that the session was sent, by target id.
    reported: BTreeMap<String, Value>,
}

struct AutoAttach {
    filter: TargetFilter,
    /// True if a new frame or worker stays paused until the client resumes it.
    pauses_new_targets: bool,
    /// The targets that have been attached once. If the client detaches from one, it is not attached again.
    seen: BTreeSet<TargetRef>,
}

impl VisibleTarget {
    pub fn id(&self) -> &str {
        self.info["targetId"].as_str().unwrap_or_default()
    }

    fn kind(&self) -> &str {
        self.info["type"].as_str().unwrap_or_default()
    }
}

impl TargetParams {
    pub fn parse(params: &Value) -> Result<Self> {
        buffered::from_value(params).map_err(|error| invalid(format!("Invalid parameters: {error}.")))
    }
}

pub fn list_targets(tabs: &ClientTabs, sites: &SiteAccess) -> Vec<VisibleTarget> {
    let info = json!({
        "targetId": BROWSER_TARGET_ID, "type": "browser", "title": "", "url": "", "attached": true,
        "canAccessOpener": false,
    });
    let mut list = vec![VisibleTarget { target: TargetRef::Browser, info, parent: None }];
    for (tab, targets) in tabs.visible(sites) {
        let mut tab_info = targets.page_info().clone();
        tab_info["targetId"] = format!("{tab:032X}").into();
        tab_info["type"] = "tab".into();
        list.push(VisibleTarget { target: TargetRef::Tab(tab), info: tab_info, parent: Some(TargetRef::Browser) });
        list.push(VisibleTarget {
            target: TargetRef::Page(tab, None),
            info: targets.page_info().clone(),
            parent: Some(TargetRef::Tab(tab)),
        });
        list.extend(targets.children().iter().map(|child| VisibleTarget {
            target: TargetRef::Page(tab, Some(child.session.clone())),
            info: child.info.clone(),
            parent: Some(TargetRef::Page(tab, child.parent.clone())),
        }));
    }
    list
}

/// Finds the target with this id, or without an id, `default`.
pub fn find_target(mux: &Multiplexer, id: Option<&str>, default: &TargetRef) -> Result<VisibleTarget> {
    let matches = |candidate: &VisibleTarget| id.map_or(candidate.target == *default, |id| candidate.id() == id);
    let found = list_targets(&mux.tabs, &mux.sites).into_iter().rfind(matches);
    found.ok_or_else(|| Error::new(ErrorCode::PageNotFound, "No target with given id found"))
}

pub fn run_command(mux: &mut Multiplexer, method: TargetMethod, command: &BrowserCommand) -> Result<Value> {
    let params = TargetParams::parse(&command.params)?;
    let attaches =
        method == TargetMethod::AttachToTarget || (method == TargetMethod::SetAutoAttach && params.auto_attach);
    if attaches && !params.flatten {
        return Err(invalid("Only flat sessions are supported. Give `flatten: true`."));
    }
    match method {
        TargetMethod::AttachToTarget => attach_by_id(mux, command, &params.target_id.unwrap_or_default()),
        TargetMethod::AttachToBrowserTarget => attach_by_id(mux, command, BROWSER_TARGET_ID),
        TargetMethod::DetachFromTarget => {
            let found = mux.sessions.find(command.reply_to.client, Some(&params.session_id.unwrap_or_default()));
            let found = found.filter(|(_, session)| session.parent.is_some());
            let (key, _) = found.ok_or_else(|| invalid("No session with given id"))?;
            mux.end_session(key);
            Ok(json!({}))
        }
        TargetMethod::GetBrowserContexts => Ok(json!({ "browserContextIds": [] })),
        TargetMethod::GetTargetInfo => {
            Ok(json!({ "targetInfo": find_target(mux, params.target_id.as_deref(), &command.target)?.info }))
        }
        TargetMethod::GetTargets => {
            let targets = list_targets(&mux.tabs, &mux.sites).into_iter().filter(|it| params.filter.admits(it.kind()));
            Ok(json!({ "targetInfos": targets.map(|target| target.info).collect::<Vec<_>>() }))
        }
        TargetMethod::SetDiscoverTargets => {
            mux.target_subscriptions.set_discovery(command.session, params);
            mux.sync_targets();
            Ok(json!({}))
        }
        TargetMethod::SetAutoAttach => {
            mux.target_subscriptions.set_auto_attach(command.session, params);
            mux.sync_targets();
            Ok(json!({}))
        }
    }
}

fn attach_by_id(mux: &mut Multiplexer, command: &BrowserCommand, id: &str) -> Result<Value> {
    let target = find_target(mux, Some(id), &command.target)?;
    let key = attach(command.session, &target, false, &mut mux.sessions, &mut mux.tabs);
    Ok(json!({ "sessionId": key.map(|key| key.to_string()) }))
}

/// Creates a session with `target`, and announces it to the `parent` session.
fn attach(
    parent: SessionKey,
    target: &VisibleTarget,
    pauses_new_target: bool,
    sessions: &mut Sessions,
    tabs: &mut ClientTabs,
) -> Option<SessionKey> {
    let key = sessions.add(ClientSession {
        client: sessions.get(parent)?.client,
        target: target.target.clone(),
        parent: Some(AttachedThrough { session: parent, target_id: target.id().into() }),
    });
    let is_waiting = pauses_new_target && tabs.wait_for(&target.target, key);
    let params = json!({ "sessionId": key.to_string(), "targetInfo": target.info, "waitingForDebugger": is_waiting });
    sessions.send_event(parent, "Target.attachedToTarget", &params.to_string());
    Some(key)
}

pub fn report_detached(key: SessionKey, parent: &AttachedThrough, sessions: &Sessions) {
    let params = json!({ "sessionId": key.to_string(), "targetId": parent.target_id });
    sessions.send_event(parent.session, "Target.detachedFromTarget", &params.to_string());
}

impl TargetSubscriptions {
    fn set_discovery(&mut self, key: SessionKey, params: TargetParams) {
        let discovery = &mut self.0.entry(key).or_default().discovery;
        let reported = discovery.take().map(|old| old.reported).unwrap_or_default();
        *discovery = params.discover.then_some(Discovery { filter: params.filter, reported });
    }

    fn set_auto_attach(&mut self, key: SessionKey, params: TargetParams) {
        let auto_attach = &mut self.0.entry(key).or_default().auto_attach;
        let seen = auto_attach.take().map(|old| old.seen).unwrap_or_default();
        let pauses_new_targets = params.wait_for_debugger_on_start;
        *auto_attach = params.auto_attach.then_some(AutoAttach { filter: params.filter, pauses_new_targets, seen });
    }

    pub fn remove_session(&mut self, key: SessionKey) {
        self.0.remove(&key);
    }

    /// Tells each subscriber how `targets` differ from what it knows, and auto-attaches it to the new ones.
    pub fn notify(&mut self, targets: &[VisibleTarget], sessions: &mut Sessions, tabs: &mut ClientTabs) {
        for (&key, subscription) in &mut self.0 {
            if let Some(discovery) = &mut subscription.discovery {
                discovery.report_changes(key, targets, sessions);
            }
            if let Some(auto_attach) = &mut subscription.auto_attach {
                auto_attach.attach_new_targets(key, targets, sessions, tabs);
            }
        }
    }
}

impl Discovery {
    fn report_changes(&mut self, key: SessionKey, targets: &[VisibleTarget], sessions: &Sessions) {
        let mut previous = std::mem::take(&mut self.reported);
        for target in targets.iter().filter(|target| self.filter.admits(target.kind())) {
            self.reported.insert(target.id().to_owned(), target.info.clone());
            let event = match previous.remove(target.id()) {
                None => "Target.targetCreated",
                Some(info) if info != target.info => "Target.targetInfoChanged",
                Some(_) => continue,
            };
            sessions.send_event(key, event, &json!({ "targetInfo": target.info }).to_string());
        }
        for id in previous.keys() {
            sessions.send_event(key, "Target.targetDestroyed", &json!({ "targetId": id }).to_string());
        }
    }
}

impl AutoAttach {
    fn attach_new_targets(
        &mut self,
        key: SessionKey,
        targets: &[VisibleTarget],
        sessions: &mut Sessions,
        tabs: &mut ClientTabs,
    ) {
        let Some(own) = sessions.get(key).map(|session| session.target.clone()) else { return };
        let is_related = |target: &&VisibleTarget| {
            target.parent.as_ref() == Some(&own) || (own == TargetRef::Browser && target.kind() == "page")
        };
        let seen_before = std::mem::take(&mut self.seen);
        for target in targets.iter().filter(is_related).filter(|target| self.filter.admits(target.kind())) {
            self.seen.insert(target.target.clone());
            if !seen_before.contains(&target.target) {
                attach(key, target, self.pauses_new_targets, sessions, tabs);
            }
        }
    }
}
