//! What each session has switched on in its target: domains, settings, init scripts and bindings.
//!
//! All sessions with a target share one debugger session with each other and with the recorder. So something is switched
//! off only when its last user is done with it, and whatever a session leaves behind has to be undone explicitly.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tabtrace_schema::Result;

use super::{
    page_commands::{ForwardedCommand, Handling},
    sessions::{SessionKey, TargetRef},
};
use crate::{
    cdp::{
        protocol::{Request, emulation, page, runtime},
        settings,
    },
    platform::RawJson,
    recorder::TabId,
    traffic::Stream,
    worker::{debugger::set_stream, errors::invalid},
};

/// The recorder needs these domains in every tab, so a client's `disable` only ends the client's own events.
const RECORDER_DOMAINS: &[&str] = &["Runtime", "Log", "Network", "Page"];

#[derive(Default)]
pub struct SharedSettings {
    sessions: BTreeMap<SessionKey, SessionSettings>,
    /// The device metrics from `pages open --viewport`.
    default_viewports: BTreeMap<TabId, Value>,
}

struct SessionSettings {
    target: TargetRef,
    domains: BTreeSet<String>,
    /// The last parameters of each setting, by the method that sets it. `cdp::settings` lists these methods.
    values: BTreeMap<&'static str, Value>,
    init_scripts: Vec<String>,
    bindings: BTreeSet<String>,
}

impl SharedSettings {
    /// Returns false if the session had the command's domain enabled already.
    pub fn enable_domain(&mut self, command: &ForwardedCommand) -> bool {
        self.of_sender(command).domains.insert(command.domain().into())
    }

    pub fn disable_domain(&mut self, command: &ForwardedCommand) {
        self.of_sender(command).domains.remove(command.domain());
        self.disable_domain_if_unused(&command.target(), command.domain());
    }

    pub fn add_binding(&mut self, command: &ForwardedCommand) {
        self.of_sender(command).bindings.insert(command.params.text("name"));
    }

    pub fn remove_binding(&mut self, command: &ForwardedCommand) {
        let name = command.params.text("name");
        self.of_sender(command).bindings.remove(&name);
        self.remove_binding_if_unused(&command.target(), name);
    }

    pub fn add_init_script(&mut self, command: &ForwardedCommand, identifier: String) {
        self.of_sender(command).init_scripts.push(identifier);
    }

    /// Fails for a script that another session has added.
    pub fn remove_init_script(&mut self, command: &ForwardedCommand) -> Result<()> {
        let identifier = command.params.text("identifier");
        let scripts = &mut self.of_sender(command).init_scripts;
        if !scripts.contains(&identifier) {
            return Err(invalid("Script not found"));
        }
        scripts.retain(|script| *script != identifier);
        Ok(())
    }

    /// Notes the command's value if the command changes a setting. Most clients reset settings to the browser's defaults
    /// when they attach, and such a reset leaves another session's value in place.
    pub fn update_setting(&mut self, command: &ForwardedCommand) -> Handling {
        let Some(setting) = settings::setting_of(&command.method) else { return Handling::Forward };
        let params = command.parse_params();
        let is_reset =
            settings::reset_command(setting).is_some_and(|reset| reset.0 == command.method && reset.1 == params);
        if !is_reset {
            self.of_sender(command).values.insert(setting, params);
            return Handling::Forward;
        }
        self.of_sender(command).values.remove(setting);
        let target = command.target();
        let Some(remaining) = self.remaining_value(&target, setting) else { return Handling::Forward };
        target.send_untyped(setting, remaining);
        Handling::ReplyEmpty
    }

    pub fn set_default_viewport(&mut self, tab: TabId, metrics: Option<Value>) {
        match metrics {
            Some(metrics) => self.default_viewports.insert(tab, metrics),
            None => self.default_viewports.remove(&tab),
        };
    }

    pub fn restore(&self, tab: TabId) {
        for session in self.sessions.values().filter(|session| session.target.tab() == Some(tab)) {
            for (method, params) in &session.values {
                session.target.send_untyped(method, params);
            }
        }
    }

    /// Returns true if the session has switched on whatever causes the event.
    pub fn wants_event(&self, key: SessionKey, method: &str, params: &RawJson) -> bool {
        let domain = method.split('.').next().unwrap_or_default();
        // Chrome sends these without `Inspector.enable`.
        if domain == "Inspector" {
            return true;
        }
        let Some(session) = self.sessions.get(&key) else { return false };
        match settings::setting_that_causes(method) {
            Some(setting) => session.values.contains_key(setting),
            None if method == "Runtime.bindingCalled" => {
                params.read("name").is_some_and(|name: String| session.bindings.contains(&name))
            }
            None => session.domains.contains(domain),
        }
    }

    /// Undoes everything that the session has switched on.
    pub fn remove_session(&mut self, key: SessionKey) {
        let Some(SessionSettings { target, domains, values, init_scripts, bindings }) = self.sessions.remove(&key)
        else {
            return;
        };
        for setting in values.into_keys() {
            if let Some(remaining) = self.remaining_value(&target, setting) {
                target.send_untyped(setting, remaining);
            } else if let Some((method, params)) = settings::reset_command(setting) {
                target.send_untyped(method, &params);
            }
        }
        for domain in domains {
            self.disable_domain_if_unused(&target, &domain);
        }
        for name in bindings {
            self.remove_binding_if_unused(&target, name);
        }
        for identifier in init_scripts {
            target.send(page::RemoveScriptToEvaluateOnNewDocument { identifier });
        }
    }

    fn of_sender(&mut self, command: &ForwardedCommand) -> &mut SessionSettings {
        self.sessions.entry(command.session).or_insert_with(|| SessionSettings {
            target: command.target(),
            domains: BTreeSet::new(),
            values: BTreeMap::new(),
            init_scripts: Vec::new(),
            bindings: BTreeSet::new(),
        })
    }

    /// Oldest first.
    fn sessions_with(&self, target: &TargetRef) -> impl DoubleEndedIterator<Item = &SessionSettings> {
        self.sessions.values().filter(move |session| session.target == *target)
    }

    /// The value of the newest session that still has one, or for the viewport, the page's default.
    fn remaining_value(&self, target: &TargetRef, setting: &str) -> Option<&Value> {
        let of_session = self.sessions_with(target).rev().find_map(|session| session.values.get(setting));
        let is_viewport = setting == emulation::SetDeviceMetricsOverride::METHOD;
        of_session.or_else(|| self.default_viewports.get(&target.tab()?).filter(|_| is_viewport))
    }

    fn disable_domain_if_unused(&self, target: &TargetRef, domain: &str) {
        if self.sessions_with(target).any(|session| session.domains.contains(domain)) {
            return;
        }
        if let (TargetRef::Page(tab, child), "Network") = (target, domain) {
            // Enabling the domain again restores the recorder's limits on the bodies that the page buffers.
            set_stream(*tab, child.as_deref(), Stream::Network, true);
        } else if !RECORDER_DOMAINS.contains(&domain) {
            target.send_untyped(&format!("{domain}.disable"), &json!({}));
        }
    }

    fn remove_binding_if_unused(&self, target: &TargetRef, name: String) {
        if !self.sessions_with(target).any(|session| session.bindings.contains(&name)) {
            target.send(runtime::RemoveBinding { name });
        }
    }
}
