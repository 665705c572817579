//! The `Target` domain: which targets there are for clients, and telling each session of those that it has asked for.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result};

use super::{
    Asker, Hub,
    session::{Aim, AutoAttach, Key, name},
};
use crate::worker::errors::invalid;
use crate::{cdp::TargetFilter, driver::Access, recorder::TabId};

const BROWSER_ID: &str = "tabtrace-browser";

pub struct Target {
    pub aim: Aim,
    /// The target whose auto-attaching takes it in. A page is also the browser's.
    parent: Option<Aim>,
    pub info: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    target_id: Option<String>,
    session_id: Option<String>,
    filter: TargetFilter,
    discover: bool,
    auto_attach: bool,
    wait_for_debugger_on_start: bool,
    flatten: bool,
}

impl Target {
    fn id(&self) -> &str {
        self.info["targetId"].as_str().unwrap_or_default()
    }

    fn kind(&self) -> &str {
        self.info["type"].as_str().unwrap_or_default()
    }
}

impl Hub {
    /// A pop-up is shown once it is known where it has gone.
    pub(super) fn is_shown(&self, tab: TabId) -> bool {
        self.pages.contains(&tab)
            && self.mirrors.get(&tab).is_some_and(|mirror| self.reach.access(mirror.url()) == Access::Open)
    }

    fn targets(&self) -> Vec<Target> {
        let info = json!({
            "targetId": BROWSER_ID, "type": "browser", "title": "", "url": "", "attached": true, "canAccessOpener": false,
        });
        let mut targets = vec![Target { aim: Aim::Browser, parent: None, info }];
        for (&tab, mirror) in self.mirrors.iter().filter(|(tab, _)| self.is_shown(**tab)) {
            let mut info = mirror.info.clone();
            (info["targetId"], info["type"]) = (format!("{tab:032X}").into(), "tab".into());
            targets.push(Target { aim: Aim::Tab(tab), parent: Some(Aim::Browser), info });
            targets.push(Target { aim: Aim::Page(tab, None), parent: Some(Aim::Tab(tab)), info: mirror.info.clone() });
            targets.extend(mirror.children.iter().map(|child| Target {
                aim: Aim::Page(tab, Some(child.session.clone())),
                parent: Some(Aim::Page(tab, child.parent.clone())),
                info: child.info.clone(),
            }));
        }
        targets
    }

    /// With no id, the session's own.
    pub(super) fn target(&self, id: Option<&str>, own: &Aim) -> Result<Target> {
        let is_it = |target: &Target| id.map_or(target.aim == *own, |id| target.id() == id);
        let missing = || Error::new(ErrorCode::PageNotFound, "No target with given id found");
        self.targets().into_iter().rfind(is_it).ok_or_else(missing)
    }

    /// Brings every session up to date. It is called after anything that may have changed a target.
    pub(super) fn announce(&mut self) {
        if self.clients.is_empty() {
            return;
        }
        let targets = self.targets();
        for key in self.sessions.keys().copied().collect::<Vec<_>>() {
            if self.sessions.get(&key).is_some_and(|session| targets.iter().all(|target| target.aim != session.aim)) {
                self.end_session(key);
            }
        }
        for key in self.sessions.keys().copied().collect::<Vec<_>>() {
            self.tell_discoveries(key, &targets);
            self.attach_related(key, &targets);
        }
    }

    fn tell_discoveries(&mut self, key: Key, targets: &[Target]) {
        let Some((filter, mut told)) = self.change(key, |session| session.discovery.take()).flatten() else { return };
        let mut now = BTreeMap::new();
        for target in targets.iter().filter(|target| filter.admits(target.kind())) {
            let event = match told.remove(target.id()) {
                None => Some("Target.targetCreated"),
                Some(old) => (old != target.info).then_some("Target.targetInfoChanged"),
            };
            event.iter().for_each(|event| self.emit(key, event, &json!({ "targetInfo": target.info }).to_string()));
            now.insert(target.id().to_owned(), target.info.clone());
        }
        told.keys().for_each(|id| self.emit(key, "Target.targetDestroyed", &json!({ "targetId": id }).to_string()));
        self.change(key, |session| session.discovery = Some((filter, now)));
    }

    fn attach_related(&mut self, key: Key, targets: &[Target]) {
        let Some(session) = self.sessions.get_mut(&key) else { return };
        let (Some(auto), own) = (&mut session.auto_attach, &session.aim) else { return };
        let is_related =
            |target: &&Target| target.parent.as_ref() == Some(own) || (*own == Aim::Browser && target.kind() == "page");
        let related: Vec<_> = targets.iter().filter(is_related).filter(|it| auto.filter.admits(it.kind())).collect();
        let done = std::mem::replace(&mut auto.done, related.iter().map(|target| target.aim.clone()).collect());
        let waits = auto.waits;
        for target in related.into_iter().filter(|target| !done.contains(&target.aim)) {
            self.attach(key, target, waits);
        }
    }

    fn attach(&mut self, parent: Key, target: &Target, waits: bool) -> Option<Key> {
        let client = self.sessions.get(&parent)?.client;
        let key = self.add_session(client, target.aim.clone(), Some((parent, target.id().into())));
        let awaits = self.awaits(&target.aim).and_then(Option::as_mut).filter(|_| waits);
        let is_waiting = awaits.map(|awaits| awaits.insert(key)).is_some();
        let params = json!({ "sessionId": name(key), "targetInfo": target.info, "waitingForDebugger": is_waiting });
        self.emit(parent, "Target.attachedToTarget", &params.to_string());
        Some(key)
    }

    pub(super) fn awaits(&mut self, aim: &Aim) -> Option<&mut Option<BTreeSet<Key>>> {
        let Aim::Page(tab, Some(session)) = aim else { return None };
        let child = self.mirrors.get_mut(tab)?.children.iter_mut().find(|child| child.session == *session)?;
        Some(&mut child.awaits)
    }

    /// A new frame or worker runs once every session has said so. With no session named, it runs now.
    pub(super) fn let_run(&mut self, aim: &Aim, key: Option<Key>) {
        let is_last = |awaits: &mut BTreeSet<Key>| key.is_none_or(|key| awaits.remove(&key) && awaits.is_empty());
        if self.awaits(aim).and_then(|awaits| awaits.take_if(is_last)).is_some() {
            aim.send("Runtime.runIfWaitingForDebugger", json!({}));
        }
    }

    /// None for a method that is not one of these.
    pub(super) fn target_command(
        &mut self,
        asker: Asker,
        aim: &Aim,
        method: &str,
        params: &Value,
    ) -> Option<Result<Value>> {
        let method = method.strip_prefix("Target.")?;
        let params = match Params::deserialize(params) {
            Ok(params) => params,
            Err(error) => return Some(Err(invalid(format!("Invalid parameters: {error}.")))),
        };
        let mut attach = |id: Option<&str>| {
            let target = self.target(id, aim)?;
            Ok(json!({ "sessionId": self.attach(asker.key, &target, false).map(name) }))
        };
        Some(match method {
            "attachToTarget" | "setAutoAttach"
                if !params.flatten && (params.auto_attach || method == "attachToTarget") =>
            {
                Err(invalid("Only flat sessions are supported. Give `flatten: true`."))
            }
            "attachToTarget" => attach(Some(&params.target_id.unwrap_or_default())),
            "attachToBrowserTarget" => attach(Some(BROWSER_ID)),
            "detachFromTarget" => {
                match self.session_named(asker.client, Some(&params.session_id.unwrap_or_default())) {
                    Some((key, _)) if self.sessions[&key].parent.is_some() => {
                        self.end_session(key);
                        Ok(json!({}))
                    }
                    _ => Err(invalid("No session with given id")),
                }
            }
            "getBrowserContexts" => Ok(json!({ "browserContextIds": [] })),
            "getTargetInfo" => self.target(params.target_id.as_deref(), aim).map(|it| json!({ "targetInfo": it.info })),
            "getTargets" => {
                let targets = self.targets().into_iter().filter(|target| params.filter.admits(target.kind()));
                Ok(json!({ "targetInfos": targets.map(|target| target.info).collect::<Vec<_>>() }))
            }
            "setDiscoverTargets" => {
                self.change(asker.key, |session| {
                    let told = session.discovery.take().map(|(_, told)| told).unwrap_or_default();
                    session.discovery = params.discover.then_some((params.filter, told));
                });
                self.announce();
                Ok(json!({}))
            }
            "setAutoAttach" => {
                self.change(asker.key, |session| {
                    let done = session.auto_attach.take().map(|auto| auto.done).unwrap_or_default();
                    let auto = AutoAttach { filter: params.filter, waits: params.wait_for_debugger_on_start, done };
                    session.auto_attach = params.auto_attach.then_some(auto);
                });
                self.announce();
                Ok(json!({}))
            }
            _ => return None,
        })
    }
}
