//! A CDP client's work as steps. It does not say what it means to do, so the sensor's reports make its steps as they
//! make the person's, and the time of its commands tells whose they are.

use serde_json::Map;
use tabtrace_schema::{Actor, Error, ErrorCode, payload::CommandNote};

use super::{
    Recorder, TabId,
    deeds::{Deed, LEAVING_MS, Manner},
    documents::At,
    timeline::{Action, QUIET_MS},
};
use crate::sensor::{Input, Order};

/// A scroll is reported once it has come to rest.
const SCROLL_TAIL_MS: i64 = 3000;

impl Recorder {
    /// `key` is the command's own, among all in the worker's life.
    pub fn deed_began(&mut self, tab: TabId, key: u64, deed: Deed, now: i64) {
        if !self.is_driven(tab) || !self.is_on_at(now) {
            return;
        }
        let (name, arguments) = match deed {
            Deed::Input => {
                self.tab(tab).deeds.expect_no_arrival(now);
                return self.tab(tab).deeds.begin(key, Manner::Input, None, now);
            }
            Deed::Script(setter) => return self.tab(tab).deeds.begin(key, Manner::Script, setter, now),
            Deed::Close => return self.tab(tab).deeds.begin(key, Manner::Leaving, None, now),
            // It names an entry and no direction, so the `nav` is all that there is to tell.
            Deed::Traverse => return self.tab(tab).deeds.expect_arrival(None, now),
            Deed::Navigate(url) => ("navigate", Map::from_iter([("url".into(), url.into())])),
            Deed::Reload => ("reload", Map::new()),
        };
        let note = CommandNote { name: name.into(), arguments, ..CommandNote::default() };
        let id = self.begin_command(tab, note, true, now);
        let deeds = &mut self.tab(tab).deeds;
        deeds.expect_arrival(Some(id.clone()), now);
        deeds.navigations.push((key, id));
    }

    /// `failure` is why a navigation came to nothing.
    pub fn deed_ended(&mut self, tab: TabId, key: u64, failure: Option<Error>, now: i64) {
        let Some(deeds) = self.tabs.get_mut(&tab).map(|tab| &mut tab.deeds) else { return };
        if deeds.end(key, now) {
            let documents =
                self.documents.iter().filter(|(_, document)| document.connected && document.source.tab == tab);
            self.orders.extend(documents.map(|(id, _)| (id.clone(), Order::Compare)));
        }
        let Some((_, id)) = deeds.navigations.extract_if(.., |(its, _)| *its == key).next() else { return };
        // After any other failure the browser's error page arrives.
        let stays = |error: &Error| error.code != ErrorCode::NavigationFailed || error.message.contains("ERR_ABORTED");
        if failure.as_ref().is_some_and(stays) {
            deeds.forget_errand(&id);
        }
        self.end_command(&id, failure.as_ref(), now);
        // The client's next input may follow within the millisecond, and is no echo of this.
        self.tab(tab).commanded = None;
        // A reload is confirmed before the page is left.
        self.timeline.steps_mut().last().into_iter().for_each(|step| step.due = now + QUIET_MS);
    }

    /// Whether a step that the sensor has seen is a client's.
    pub(super) fn is_clients(&self, at: At, action: &Action) -> bool {
        self.is_clients_script(at)
            || self.tabs.get(&at.tab).is_some_and(|tab| match action {
                Action::Scroll(_) => tab.deeds.was_at_work(Manner::Input, at.ts, SCROLL_TAIL_MS),
                _ => tab.deeds.gave_input(at.ts),
            })
    }

    pub(super) fn is_clients_script(&self, at: At) -> bool {
        self.tabs.get(&at.tab).is_some_and(|tab| tab.deeds.was_at_work(Manner::Script, at.ts, 0))
    }

    pub(super) fn is_closed_by_client(&self, tab: TabId, ts: i64) -> bool {
        self.tabs.get(&tab).is_some_and(|tab| tab.deeds.was_at_work(Manner::Leaving, ts, LEAVING_MS))
    }

    /// The callers' tabs, in which the sensor is to report what scripts do.
    pub(super) fn tabs_with_scripts(&self) -> Vec<TabId> {
        let driven = self.tabs.iter().filter(|(_, tab)| tab.is_driven && self.commander == Some(Actor::Client));
        driven.map(|(&id, _)| id).collect()
    }

    pub(super) fn scripted(&mut self, at: At, input: Input) {
        match input {
            _ if !self.is_clients_script(at) => {}
            Input::Activate { spot, modifiers } => self.activated(at, spot, modifiers),
            Input::Check { spot, checked, .. } => self.checked(at, spot, checked, false),
            Input::Upload { spot, files, .. } => self.uploaded(at, spot, files, false),
            Input::Select(select) => self.selected(at, select),
            Input::Edit(edit) => self.edited(at, edit),
            _ => {}
        }
    }

    /// Controls that have changed with no event. The page may have set some, so each has to fit a client's script.
    pub(super) fn unannounced(&mut self, at: At, changes: Vec<Input>) {
        let is_alone = changes.len() == 1;
        for change in changes {
            let setters = || self.tabs.get(&at.tab).into_iter().flat_map(|tab| tab.deeds.setters(at.ts));
            let guessed = || setters().next().filter(|(_, script)| is_alone && !script.contains("dispatchEvent("));
            let set_at = setters().find(|(_, script)| names(script, &change)).or_else(guessed).map(|(ts, _)| ts);
            match (set_at, &change) {
                (Some(ts), _) => self.scripted(At { ts, ..at }, change),
                (None, Input::Edit(edit)) => self.learn(at, &edit.field, None),
                _ => {}
            }
        }
    }
}

/// Whether the script, which is in JSON, says what the control now holds.
fn names(script: &str, change: &Input) -> bool {
    let has = |text: &str| {
        let escaped = serde_json::Value::from(text).to_string();
        !text.is_empty() && script.contains(&escaped[1..escaped.len() - 1])
    };
    match change {
        Input::Edit(edit) => has(&edit.field.value),
        Input::Select(select) => select.chosen.iter().any(|choice| has(&choice.value)),
        _ => script.contains(".checked"),
    }
}
