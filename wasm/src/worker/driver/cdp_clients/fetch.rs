//! Request interception for several users at once. A paused request goes first to the URL policy, and then to each
//! session that wants it, the newest first, until one answers it or all have let it continue.

use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_schema::Result;

use super::{
    CdpClients, Hub, Standing,
    forward::{Call, Course},
    session::{Aim, Key},
    value_of,
};
use crate::{
    cdp::{Interception, Reach, RequestPattern},
    driver::Access,
};
use crate::{platform::RawJson, worker::errors::invalid};

pub struct Held {
    pub aim: Aim,
    /// The parameters of its event.
    paused: Value,
    /// The sessions that have yet to answer. The last one has been asked.
    askers: Vec<Key>,
    /// The parameters for letting it continue, with the changes of those that have answered.
    onward: Value,
    is_auth: bool,
}

impl Held {
    fn url(&self) -> &str {
        self.paused["request"]["url"].as_str().unwrap_or_default()
    }

    fn is_departure(&self) -> bool {
        !self.is_auth && self.paused["resourceType"] == "Document" && !Interception::is_response(&self.paused)
    }

    /// Asks the server whether the page may send it a request.
    fn is_preflight(&self) -> bool {
        let headers = self.paused["request"]["headers"].as_object().into_iter().flatten();
        self.paused["request"]["method"] == "OPTIONS"
            && headers.into_iter().any(|(name, _)| name.eq_ignore_ascii_case("access-control-request-method"))
    }

    fn abort(&self) {
        self.aim.send("Fetch.failRequest", json!({ "requestId": self.paused["requestId"], "errorReason": "Aborted" }));
    }
}

impl CdpClients {
    /// The URL policy has decided on a request. Gives whether it is now with the clients.
    pub fn request_judged(&self, request: &str, is_allowed: bool) -> bool {
        self.with(|hub| {
            if !is_allowed {
                hub.held.remove(request);
            }
            hub.offer(request).is_some()
        })
    }
}

impl Hub {
    /// The command that has the browser pause what any user of the target wants paused.
    pub(super) fn interception_at(&self, aim: &Aim) -> (&'static str, Value) {
        let wishes: Vec<_> = self.sessions_at(aim).filter_map(|(_, session)| session.interception.as_ref()).collect();
        let own = matches!(aim, Aim::Page(_, None)).then(RequestPattern::documents);
        let patterns: Vec<_> = wishes.iter().flat_map(|wish| wish.patterns.clone()).chain(own).collect();
        let all = Interception { patterns, handle_auth_requests: wishes.iter().any(|wish| wish.handle_auth_requests) };
        if all.patterns.is_empty() { ("Fetch.disable", json!({})) } else { ("Fetch.enable", json!(all)) }
    }

    /// Gives false if the worker's loop has to judge it first.
    pub(super) fn request_paused(&mut self, aim: Aim, paused: Value) -> bool {
        let id = paused["requestId"].as_str().unwrap_or_default().to_owned();
        let held = Held { aim, paused, askers: Vec::new(), onward: json!({ "requestId": id }), is_auth: false };
        let access = if held.is_departure() { self.reach.access(held.url()) } else { Access::Open };
        let is_main = matches!(held.aim, Aim::Page(_, None));
        if !is_main && matches!(access, Access::Refused(_, false)) {
            held.abort();
            return true;
        }
        let needs_judging =
            is_main && held.is_departure() && (access != Access::Open || self.standing == Standing::Displaced);
        self.held.insert(id.clone(), held);
        !needs_judging && self.offer(&id).is_some()
    }

    pub(super) fn auth_required(&mut self, aim: Aim, paused: Value) -> bool {
        let id = paused["requestId"].as_str().unwrap_or_default().to_owned();
        let onward = json!({ "requestId": id, "authChallengeResponse": { "response": "Default" } });
        self.held.insert(id.clone(), Held { aim, paused, askers: Vec::new(), onward, is_auth: true });
        self.offer(&id).is_some()
    }

    fn offer(&mut self, id: &str) -> Option<()> {
        let (held, awaiting) = (self.held.get(id)?, self.awaited_responses.remove(id));
        let Aim::Page(tab, child) = &held.aim else { return None };
        let is_foreign = self.reach.require(held.url()).is_err();
        // Whoever answers for a document writes the scripts of its origin, and headers on a response can open it to the page.
        let is_closed = self.mirrors.get(tab)?.require_child(child.as_deref(), &self.reach).is_err()
            || (is_foreign
                && (held.paused["resourceType"] == "Document"
                    || Interception::is_response(&held.paused)
                    || held.is_preflight()));
        let wants = |key: Key, wish: &Interception| match held.is_auth {
            true => wish.handle_auth_requests,
            false => wish.wants(&held.paused) || awaiting == Some(key),
        };
        let sessions = self.sessions_at(&held.aim).filter(|_| !is_closed);
        let askers = sessions.filter(|(key, it)| it.interception.as_ref().is_some_and(|wish| wants(*key, wish)));
        let askers = askers.map(|(key, _)| key).collect();
        let held = self.held.get_mut(id)?;
        held.askers = askers;
        if is_foreign {
            Reach::strip_credentials(&mut held.paused);
        }
        self.ask_next(id);
        Some(())
    }

    fn ask_next(&mut self, id: &str) {
        let Some(held) = self.held.get(id) else { return };
        let (event, onward) = match held.is_auth {
            true => ("Fetch.authRequired", "Fetch.continueWithAuth"),
            false => ("Fetch.requestPaused", "Fetch.continueRequest"),
        };
        match held.askers.last() {
            Some(&key) => self.emit(key, event, &held.paused.to_string()),
            None => self.held.remove(id).into_iter().for_each(|held| held.aim.send(onward, held.onward)),
        }
    }

    /// Whether a request that a client has held may go on now. The policy and the grants may have changed meanwhile.
    fn require_still_allowed(&self, held: &Held) -> Result<()> {
        if let Some(url) = held.onward["url"].as_str().filter(|url| *url != held.url()) {
            self.reach.require(url)?;
        }
        if held.is_auth || held.paused["resourceType"] != "Document" {
            return Ok(());
        }
        let page = held.aim.tab().and_then(|tab| self.mirrors.get(&tab));
        match self.reach.access(held.url()) {
            _ if page.is_none_or(|page| page.info["targetId"] == held.paused["frameId"]) => {
                self.reach.require(held.url())
            }
            // A frame that is merely not granted or not listed loads, and cannot be read.
            Access::Refused(error, false) => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) fn abort_departures(&mut self) {
        self.held
            .extract_if(|_, held| held.is_departure() && !held.askers.is_empty())
            .for_each(|(_, held)| held.abort());
    }

    /// For a session that intercepts no longer.
    pub(super) fn release_requests(&mut self, key: Key) {
        self.awaited_responses.retain(|_, awaiting| *awaiting != key);
        let is_refused = |held: &Held| held.askers.last() == Some(&key) && self.require_still_allowed(held).is_err();
        let refused: Vec<_> = self.held.iter().filter(|(_, held)| is_refused(held)).map(|(id, _)| id.clone()).collect();
        refused.iter().filter_map(|id| self.held.remove(id)).for_each(|held| held.abort());
        let mut passed = Vec::new();
        for (id, held) in &mut self.held {
            passed.extend((held.askers.last() == Some(&key)).then(|| id.clone()));
            held.askers.retain(|asker| *asker != key);
        }
        passed.iter().for_each(|id| self.ask_next(id));
    }

    /// Turns the call into the one that the browser has to get.
    pub(super) fn fetch_command(&mut self, call: &mut Call) -> Result<Course> {
        let (key, id) = (call.asker.key, call.text("requestId"));
        if ["Fetch.enable", "Fetch.disable"].contains(&call.method.as_str()) {
            let wish = (call.method == "Fetch.enable").then(|| Interception::deserialize(value_of(&call.params)));
            let wish = wish.transpose().map_err(|error| invalid(format!("Invalid parameters: {error}.")))?;
            if wish.is_none() {
                self.release_requests(key);
            }
            self.change(key, |session| session.interception = wish);
            let (method, params) = self.interception_at(&call.aim());
            (call.method, call.params) = (method.into(), RawJson::from_value(&params));
            return Ok(Course::Forward);
        }
        if let Some(held) = self.held.get(&id).filter(|held| held.askers.last() == Some(&key))
            && call.method != "Fetch.failRequest"
            && let Err(error) = self.require_still_allowed(held)
        {
            held.abort();
            self.held.remove(&id);
            return Err(error);
        }
        let held = self.held.get_mut(&id).filter(|held| held.askers.last() == Some(&key));
        let held = held.ok_or_else(|| invalid("Invalid InterceptionId."))?;
        let reached = self.reach.require(held.url());
        match call.method.as_str() {
            "Fetch.getResponseBody" | "Fetch.takeResponseBodyAsStream" => return reached.map(|()| Course::Forward),
            "Fetch.continueRequest" => {
                let Value::Object(changes) = value_of(&call.params) else { return Ok(Course::Forward) };
                if let Some(url) = changes.get("url").and_then(Value::as_str).filter(|url| *url != held.url()) {
                    self.reach.require(url::Url::parse(url).map_err(|_| invalid("Invalid url."))?.as_str())?;
                }
                if changes.get("interceptResponse") == Some(&json!(true)) {
                    self.awaited_responses.insert(id.clone(), key);
                }
                changes.into_iter().for_each(|(field, value)| held.onward[field] = value);
                if held.askers.len() > 1 {
                    held.askers.pop();
                    self.ask_next(&id);
                    return Ok(Course::Done);
                }
                call.params = RawJson::from_value(&held.onward);
            }
            "Fetch.fulfillRequest" | "Fetch.continueResponse" if reached.is_err() => {
                let mut params = value_of(&call.params);
                params.as_object_mut().map(|fields| fields.remove("binaryResponseHeaders"));
                Reach::strip_credentials(&mut params);
                call.params = RawJson::from_value(&params);
            }
            _ => {}
        }
        self.held.remove(&id);
        Ok(Course::Forward)
    }
}
