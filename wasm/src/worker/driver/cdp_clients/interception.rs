//! The `Fetch` domain for several clients at once. A paused request is first checked against the policy and the grants.
//! It then goes to each session that intercepts it, newest first, until one answers it or all have let it continue.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use tabtrace_schema::{Result, buffered};

use super::{
    access::{self, SiteAccess, credentials, requests::FirstCheck},
    page_commands::{ForwardedCommand, Handling},
    sessions::{SessionKey, Sessions, TargetRef},
    tabs::ClientTabs,
};
use crate::{
    cdp::{
        Interception, RequestPattern,
        protocol::{Request, fetch},
        special_methods::FetchMethod,
    },
    platform::RawJson,
    recorder::TabId,
    worker::errors::invalid,
};

#[derive(Default)]
pub struct Interceptor {
    /// The sessions that have called `Fetch.enable`.
    subscriptions: BTreeMap<SessionKey, (TargetRef, Interception)>,
    /// By request id.
    paused: HashMap<String, PausedRequest>,
    /// For each request that was continued with `interceptResponse`, the session that asked for the response.
    response_subscribers: HashMap<String, SessionKey>,
}

pub struct PausedRequest {
    pub target: TargetRef,
    /// The parameters of `Fetch.requestPaused` or `Fetch.authRequired`.
    pub event: Value,
    pub is_auth_challenge: bool,
    /// The parameters for `Fetch.continueRequest`, with the changes of the sessions that have let the request continue.
    pub continue_params: Value,
    /// The sessions that have not answered yet. Only the last one has been sent the request.
    pending_sessions: Vec<SessionKey>,
}

impl PausedRequest {
    pub fn new(target: TargetRef, event: Value, is_auth_challenge: bool) -> Self {
        let continue_params = json!({ "requestId": event["requestId"] });
        Self { target, event, is_auth_challenge, continue_params, pending_sessions: Vec::new() }
    }

    pub fn url(&self) -> &str {
        self.event["request"]["url"].as_str().unwrap_or_default()
    }

    pub fn is_for_document(&self) -> bool {
        self.event["resourceType"] == "Document"
    }

    /// True for a request for a document that has not been sent yet.
    pub fn is_navigation(&self) -> bool {
        self.is_for_document() && !self.is_auth_challenge && !Interception::is_response(&self.event)
    }

    fn id(&self) -> String {
        self.event["requestId"].as_str().unwrap_or_default().into()
    }

    fn waits_for(&self, key: SessionKey) -> bool {
        self.pending_sessions.last() == Some(&key)
    }

    fn abort(&self) {
        self.target.send(fetch::FailRequest { request_id: self.id(), error_reason: fetch::ErrorReason::Aborted });
    }

    fn resume(&self) {
        if self.is_auth_challenge {
            let auth_challenge_response = fetch::AuthChallengeResponse::Default;
            self.target.send(fetch::ContinueWithAuth { request_id: self.id(), auth_challenge_response });
        } else {
            self.target.send_untyped(fetch::ContinueRequest::METHOD, &self.continue_params);
        }
    }
}

impl Interceptor {
    /// Returns false if the worker's loop has to check the request first. The loop then calls [`Self::offer`].
    pub fn handle_paused(
        &mut self,
        request: PausedRequest,
        sessions: &Sessions,
        tabs: &ClientTabs,
        sites: &SiteAccess,
    ) -> bool {
        let id = request.id();
        match access::requests::first_check(&request, sites) {
            FirstCheck::Abort => {
                request.abort();
                true
            }
            FirstCheck::LeaveToLoop => {
                self.paused.insert(id, request);
                false
            }
            FirstCheck::Pass => {
                self.paused.insert(id.clone(), request);
                self.offer(&id, sessions, tabs, sites)
            }
        }
    }

    /// Starts passing a request along the sessions that intercept it. Returns false if the request is not known here.
    pub fn offer(&mut self, id: &str, sessions: &Sessions, tabs: &ClientTabs, sites: &SiteAccess) -> bool {
        let Some(request) = self.paused.get_mut(id) else { return false };
        let response_subscriber = self.response_subscribers.remove(id);
        let Some(targets) = request.target.tab().and_then(|tab| tabs.get(tab)) else { return false };
        request.pending_sessions.clear();
        if access::requests::may_intercept(request, targets, sites) {
            for (&key, (target, interception)) in &self.subscriptions {
                let is_wanted = || match request.is_auth_challenge {
                    true => interception.handle_auth_requests,
                    false => interception.matches(&request.event) || response_subscriber == Some(key),
                };
                if *target == request.target && is_wanted() {
                    request.pending_sessions.push(key);
                }
            }
        }
        if !sites.allows(request.url()) {
            credentials::strip(&mut request.event);
        }
        self.pass_to_next_session(id, sessions);
        true
    }

    pub fn forget_request(&mut self, id: &str) {
        self.paused.remove(id);
    }

    pub fn forget_tab(&mut self, tab: TabId) {
        self.paused.retain(|_, request| request.target.tab() != Some(tab));
    }

    /// Aborts the navigations that are waiting for a client.
    pub fn abort_navigations(&mut self) {
        for (_, request) in self.paused.extract_if(|_, it| it.is_navigation() && !it.pending_sessions.is_empty()) {
            request.abort();
        }
    }

    pub fn remove_session(&mut self, key: SessionKey, sessions: &Sessions, tabs: &ClientTabs, sites: &SiteAccess) {
        let Some((target, _)) = self.subscriptions.remove(&key) else { return };
        self.release_requests_of(key, sessions, tabs, sites);
        match self.combined_patterns(&target) {
            Some(enable) => target.send(enable),
            None => target.send(fetch::Disable {}),
        }
    }

    /// May rewrite the command into the one that Chrome has to get.
    pub fn run_command(
        &mut self,
        method: FetchMethod,
        command: &mut ForwardedCommand,
        sessions: &Sessions,
        tabs: &ClientTabs,
        sites: &SiteAccess,
    ) -> Result<Handling> {
        match method {
            FetchMethod::Enable => {
                let interception = buffered::from_value::<Interception>(&command.parse_params());
                let interception = interception.map_err(|error| invalid(format!("Invalid parameters: {error}.")))?;
                self.subscriptions.insert(command.session, (command.target(), interception));
            }
            FetchMethod::Disable => {
                self.subscriptions.remove(&command.session);
                self.release_requests_of(command.session, sessions, tabs, sites);
            }
            _ => return self.answer_request(method, command, sessions, tabs, sites),
        }
        match self.combined_patterns(&command.target()) {
            Some(enable) => command.replace_with(enable),
            None => command.replace_with(fetch::Disable {}),
        }
        Ok(Handling::Forward)
    }

    fn answer_request(
        &mut self,
        method: FetchMethod,
        command: &mut ForwardedCommand,
        sessions: &Sessions,
        tabs: &ClientTabs,
        sites: &SiteAccess,
    ) -> Result<Handling> {
        let id = command.params.text("requestId");
        let request = self.paused.get_mut(&id).filter(|request| request.waits_for(command.session));
        let request = request.ok_or_else(|| invalid("Invalid InterceptionId."))?;
        if method != FetchMethod::Fail
            && let Err(error) = access::requests::require_still_allowed(request, tabs, sites)
        {
            request.abort();
            self.paused.remove(&id);
            return Err(error);
        }
        match method {
            FetchMethod::ReadBody => return sites.require(request.url()).map(|()| Handling::Forward),
            FetchMethod::ContinueRequest => {
                let Value::Object(changes) = command.parse_params() else { return Ok(Handling::Forward) };
                if let Some(url) = changes.get("url").and_then(Value::as_str) {
                    access::requests::require_rewritten_url(request, url, sites)?;
                }
                if changes.get("interceptResponse") == Some(&Value::Bool(true)) {
                    self.response_subscribers.insert(id.clone(), command.session);
                }
                for (field, value) in changes {
                    request.continue_params[field] = value;
                }
                if request.pending_sessions.len() > 1 {
                    request.pending_sessions.pop();
                    self.pass_to_next_session(&id, sessions);
                    return Ok(Handling::ReplyEmpty);
                }
                command.params = RawJson::from_value(&request.continue_params);
            }
            FetchMethod::Respond if !sites.allows(request.url()) => {
                command.params = RawJson::from_value(&credentials::strip_from_response(command.parse_params()));
            }
            _ => {}
        }
        self.paused.remove(&id);
        Ok(Handling::Forward)
    }

    /// Resumes the request if no session is left.
    fn pass_to_next_session(&mut self, id: &str, sessions: &Sessions) {
        let Some(request) = self.paused.get(id) else { return };
        let Some(&key) = request.pending_sessions.last() else {
            request.resume();
            self.paused.remove(id);
            return;
        };
        let event = if request.is_auth_challenge { "Fetch.authRequired" } else { "Fetch.requestPaused" };
        sessions.send_event(key, event, &request.event.to_string());
    }

    /// Passes on the requests that wait for a session that has stopped intercepting.
    fn release_requests_of(&mut self, key: SessionKey, sessions: &Sessions, tabs: &ClientTabs, sites: &SiteAccess) {
        self.response_subscribers.retain(|_, subscriber| *subscriber != key);
        let mut released = Vec::new();
        self.paused.retain(|id, request| {
            if request.waits_for(key) {
                if access::requests::require_still_allowed(request, tabs, sites).is_err() {
                    request.abort();
                    return false;
                }
                released.push(id.clone());
            }
            request.pending_sessions.retain(|pending| *pending != key);
            true
        });
        for id in released {
            self.pass_to_next_session(&id, sessions);
        }
    }

    /// The request that has Chrome pause whatever any session with the target wants, and in a page, also the documents
    /// that the worker checks. Returns `None` if there is nothing to pause.
    fn combined_patterns(&self, target: &TargetRef) -> Option<fetch::EnableWithAuth> {
        let mut enable = fetch::EnableWithAuth { patterns: Vec::new(), handle_auth_requests: false };
        for (_, interception) in self.subscriptions.values().filter(|(subscribed, _)| subscribed == target) {
            enable.patterns.extend_from_slice(&interception.patterns);
            enable.handle_auth_requests |= interception.handle_auth_requests;
        }
        if matches!(target, TargetRef::Page(_, None)) {
            enable.patterns.push(RequestPattern::documents());
        }
        (!enable.patterns.is_empty()).then_some(enable)
    }
}
