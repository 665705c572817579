//! Records a CDP client's actions as steps. A client does not say what it means to do, so its steps are built from the
//! sensor's reports, as the user's are. A step is the client's if one of its commands was running at the time.

use serde_json::Map;
use tabtrace_schema::{Actor, Error, ErrorCode, payload::CommandNote};

use super::{
    Recorder, TabId,
    client_actions::{ClientAction, LEAVING_MS, SpanKind},
    documents::MessageContext,
    timeline::{QUIET_MS, StepAction},
};
use crate::sensor::{Input, Order, SCROLL_MOMENTUM_MS};

impl Recorder {
    /// Notes that a client's command has begun. `key` identifies the command, and is unique for the worker's life.
    pub fn client_action_began(&mut self, tab: TabId, key: u64, deed: ClientAction, now: i64) {
        if !self.is_driven(tab) || !self.is_recording_at(now) {
            return;
        }
        let (name, arguments) = match deed {
            ClientAction::Input => {
                self.tab(tab).client_activity.expect_no_arrival(now);
                return self.tab(tab).client_activity.begin(key, SpanKind::Input, None, now);
            }
            ClientAction::Script(setter) => {
                return self.tab(tab).client_activity.begin(key, SpanKind::Script, setter, now);
            }
            ClientAction::Close => return self.tab(tab).client_activity.begin(key, SpanKind::Leaving, None, now),
            // The command names a history entry and no direction, so only the resulting `nav` is recorded.
            ClientAction::Traverse => return self.tab(tab).client_activity.expect_arrival(None, now),
            ClientAction::Navigate(url) => ("navigate", Map::from_iter([("url".into(), url.into())])),
            ClientAction::Reload => ("reload", Map::new()),
        };
        let note = CommandNote { name: name.into(), arguments, ..CommandNote::default() };
        let id = self.begin_command(tab, note, true, now);
        let client_activity = &mut self.tab(tab).client_activity;
        client_activity.expect_arrival(Some(id.clone()), now);
        client_activity.navigations.push((key, id));
    }

    /// Notes that a client's command has ended. `failure` is set if it was a navigation that failed.
    pub fn client_action_ended(&mut self, tab: TabId, key: u64, failure: Option<Error>, now: i64) {
        let Some(client_activity) = self.tabs.get_mut(&tab).map(|tab| &mut tab.client_activity) else { return };
        if client_activity.end(key, now) {
            let documents =
                self.documents.iter().filter(|(_, document)| document.connected && document.source.tab == tab);
            self.orders.extend(documents.map(|(id, _)| (id.clone(), Order::Compare)));
        }
        let Some((_, id)) = client_activity.navigations.extract_if(.., |(its, _)| *its == key).next() else { return };
        // The page stays after these failures. After any other, the browser navigates to its error page.
        let stays = |error: &Error| error.code != ErrorCode::NavigationFailed || error.message.contains("ERR_ABORTED");
        if failure.as_ref().is_some_and(stays) {
            client_activity.forget_navigation(&id);
        }
        self.end_command(&id, failure.as_ref(), now);
        // The client's next input may follow within the millisecond, and must not be ignored as this command's own.
        self.tab(tab).last_command = None;
        // The browser confirms a reload before it leaves the page, so the state after the step is read a little later.
        if let Some(step) = self.timeline.steps_mut().last() {
            step.due = now + QUIET_MS;
        }
    }

    /// Whether a client caused this step, which the sensor reported.
    pub(super) fn is_by_client(&self, at: MessageContext, action: &StepAction) -> bool {
        self.is_in_client_script(at)
            || self.tabs.get(&at.tab).is_some_and(|tab| match action {
                StepAction::Scroll(_) => tab.client_activity.was_running(SpanKind::Input, at.ts, SCROLL_MOMENTUM_MS),
                _ => tab.client_activity.gave_input(at.ts),
            })
    }

    pub(super) fn is_in_client_script(&self, at: MessageContext) -> bool {
        self.tabs.get(&at.tab).is_some_and(|tab| tab.client_activity.was_running(SpanKind::Script, at.ts, 0))
    }

    pub(super) fn is_closed_by_client(&self, tab: TabId, ts: i64) -> bool {
        self.tabs.get(&tab).is_some_and(|tab| tab.client_activity.was_running(SpanKind::Leaving, ts, LEAVING_MS))
    }

    /// The tabs in which a CDP client may run scripts, whose effects the sensor has to report.
    pub(super) fn tabs_with_scripts(&self) -> Vec<TabId> {
        let driven = self.tabs.iter().filter(|(_, tab)| tab.is_driven && self.last_caller == Some(Actor::Client));
        driven.map(|(&id, _)| id).collect()
    }

    pub(super) fn scripted(&mut self, at: MessageContext, input: Input) {
        match input {
            _ if !self.is_in_client_script(at) => {}
            Input::Activate { spot, modifiers } => self.activated(at, spot, modifiers),
            Input::Check { spot, checked, .. } => self.checked(at, spot, checked, false),
            Input::Upload { spot, files, .. } => self.uploaded(at, spot, files, false),
            Input::Select(select) => self.selected(at, select),
            Input::Edit(edit) => self.edited(at, edit),
            _ => {}
        }
    }

    /// Handles controls that changed with no event. The page may have set some of them itself, so a change becomes a
    /// step only if a client's recent script accounts for it.
    pub(super) fn unannounced(&mut self, at: MessageContext, changes: Vec<Input>) {
        let is_alone = changes.len() == 1;
        for change in changes {
            let setters = || self.tabs.get(&at.tab).into_iter().flat_map(|tab| tab.client_activity.setters(at.ts));
            let guessed = || setters().next().filter(|(_, script)| is_alone && !script.contains("dispatchEvent("));
            let set_at =
                setters().find(|(_, script)| mentions_value(script, &change)).or_else(guessed).map(|(ts, _)| ts);
            match (set_at, &change) {
                (Some(ts), _) => self.scripted(MessageContext { ts, ..at }, change),
                (None, Input::Edit(edit)) => self.learn(at, &edit.field, None),
                _ => {}
            }
        }
    }
}

/// Whether the script, which is JSON-encoded, mentions the control's new value.
fn mentions_value(script: &str, change: &Input) -> bool {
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
