//! The debugger's events, handed to the sessions that have asked for them and may see them.

use serde_json::Value;

use super::{
    CdpClients, Hub,
    mirror::{Context, remember},
    session::{Aim, Session},
    text_of, value_of,
};
use crate::platform::{RawJson, sleep, spawn};
use crate::{
    cdp::{Reach, settings::cause_of},
    recorder::TabId,
};

/// A new frame or worker runs after this long, whatever a client says.
const START_WAIT_MS: i64 = 10_000;
/// What a client is told of a frame that is out of reach. Without these it would wait for the frame for ever.
const OUTLINE: &[&str] = &["Page.frame", "Page.lifecycleEvent", "Runtime.executionContext", "Inspector."];
/// Likewise, the ends of requests, since the frame's own document was asked for by its parent.
const ENDS: &[&str] = &["Network.loadingFinished", "Network.loadingFailed"];

impl CdpClients {
    pub fn debugger_attached(&self, tab: TabId, info: Value) {
        self.with(|hub| {
            let mirror = hub.mirrors.entry(tab).or_default();
            mirror.attached(info);
            hub.announce();
        });
    }

    pub fn debugger_left(&self, tab: TabId) {
        self.with(|hub| {
            hub.mirrors.remove(&tab);
            hub.held.retain(|_, held| held.aim.tab() != Some(tab));
            hub.announce();
        });
    }

    pub fn set_viewport(&self, tab: TabId, metrics: Option<Value>) {
        self.with(|hub| hub.mirrors.entry(tab).or_default().viewport = metrics);
    }

    /// Gives whether a client has taken charge: of a paused request, or of letting a new frame or worker run.
    pub fn hear(&self, tab: TabId, child: Option<String>, method: &str, params: &RawJson) -> bool {
        let is_taken = self.with(|hub| hub.hear(tab, child, method, params));
        match method {
            "Target.attachedToTarget" => return self.is_awaited(Aim::Page(tab, params.read("sessionId"))),
            "Page.screencastFrame" => self.show_frames(),
            "Page.downloadProgress" => self.hand_over_downloads(),
            _ => {}
        }
        is_taken
    }

    fn is_awaited(&self, aim: Aim) -> bool {
        let is_awaited = self.with(|hub| {
            let Some(awaits) = hub.awaits(&aim) else { return false };
            awaits.take_if(|sessions| sessions.is_empty());
            awaits.is_some()
        });
        if is_awaited {
            let clients = self.clone();
            spawn(async move {
                sleep(START_WAIT_MS).await;
                clients.with(|hub| hub.let_run(&aim, None));
            });
        }
        is_awaited
    }
}

impl Hub {
    fn hear(&mut self, tab: TabId, child: Option<String>, method: &str, params: &RawJson) -> bool {
        let is_watched = self.is_in(tab);
        let is_passed = is_watched && self.may_pass(tab, child.as_deref(), method, params);
        if self.mirrors.entry(tab).or_default().note(child.as_deref(), method, params) {
            // First, so that a page that has gone out of reach is closed before its address is told.
            self.announce();
        }
        if !is_watched {
            return false;
        }
        let aim = Aim::Page(tab, child);
        match method {
            "Fetch.requestPaused" => return self.request_paused(aim, value_of(params)),
            "Fetch.authRequired" => return self.auth_required(aim, value_of(params)),
            "Page.screencastFrame" => self.frame_came(&aim, params),
            _ if is_passed => self.pass(tab, &aim, method, params),
            _ => {}
        }
        false
    }

    fn may_pass(&self, tab: TabId, child: Option<&str>, method: &str, params: &RawJson) -> bool {
        let Some(mirror) = self.mirrors.get(&tab) else { return false };
        let context = |path: &str| {
            let id = params.read::<i64>(path);
            mirror.context(child, |context| Some(context.id) == id)
        };
        let is_open = |path| context(path).is_none_or(|context| mirror.require_context(context, &self.reach).is_ok());
        let is_allowed = match method {
            "Runtime.executionContextCreated" => {
                let unique_id = params.read::<String>("context.uniqueId");
                let is_known = mirror.context(child, |known| Some(&known.unique_id) == unique_id.as_ref()).is_some();
                !is_known
                    && !params.read::<String>("context.origin").unwrap_or_default().starts_with("chrome-extension:")
            }
            "Runtime.executionContextDestroyed" => !context("executionContextId").is_some_and(Context::is_extensions),
            "Runtime.consoleAPICalled" | "Runtime.bindingCalled" => is_open("executionContextId"),
            "Runtime.exceptionThrown" => is_open("exceptionDetails.executionContextId"),
            _ if method.starts_with("DOMStorage.") => {
                self.reach.require(&params.read::<String>("storageId.securityOrigin").unwrap_or_default()).is_ok()
            }
            _ => !method.starts_with("Target."),
        };
        let is_needed = OUTLINE.iter().chain(ENDS).any(|start| method.starts_with(start));
        is_allowed && (is_needed || self.reach.is_unlimited() || mirror.require_child(child, &self.reach).is_ok())
    }

    fn pass(&mut self, tab: TabId, aim: &Aim, method: &str, params: &RawJson) {
        let domain = method.split('.').next().unwrap_or_default();
        let stripped =
            (domain == "Network" && !self.reach.is_unlimited()).then(|| self.vet_traffic(tab, method, params));
        let wants = |session: &Session| match (method, cause_of(method)) {
            (_, Some(setting)) => session.settings.contains_key(setting),
            ("Runtime.bindingCalled", _) => {
                params.read("name").is_some_and(|name: String| session.bindings.contains(&name))
            }
            _ => domain == "Inspector" || session.domains.contains(domain),
        };
        let mut text = stripped.flatten();
        for (key, _) in self.sessions_at(aim).filter(|(_, session)| wants(session)) {
            self.emit(key, method, text.get_or_insert_with(|| text_of(params)));
        }
        if method.starts_with("Page.download") {
            self.download_changed(tab, method, value_of(params));
        }
    }

    /// Gives the event without its credentials, if its request is to a site that is out of reach.
    fn vet_traffic(&mut self, tab: TabId, method: &str, params: &RawJson) -> Option<String> {
        let (mirror, text) = (self.mirrors.get_mut(&tab)?, |path| params.get(path).as_string());
        let id = text("requestId")?;
        let is_foreign = |url: Option<&String>| url.is_none_or(|url| self.reach.require(url).is_err());
        let was_foreign = text("redirectResponse.url").is_some_and(|url| is_foreign(Some(&url)));
        if let Some(url) = text("request.url").or_else(|| text("url")) {
            if text("type").is_some_and(|kind| kind == "Document") {
                remember(&mut mirror.requested, text("frameId").unwrap_or_default(), url.clone());
            }
            remember(&mut mirror.requests, id.clone(), url);
        }
        let is_foreign = match method {
            "Network.dataReceived" | "Network.loadingFinished" => false,
            // It can come ahead of its request, and names its host itself.
            "Network.requestWillBeSentExtraInfo" => self.reach.names_foreign_site(&value_of(params)),
            // That of a redirect can come after the next request, and names no host.
            "Network.responseReceivedExtraInfo" if matches!(params.read::<u16>("statusCode"), Some(300..400)) => true,
            _ => was_foreign || is_foreign(mirror.requests.get(&id)),
        };
        let mut params = is_foreign.then(|| value_of(params))?;
        Reach::strip_credentials(&mut params);
        Some(params.to_string())
    }
}
