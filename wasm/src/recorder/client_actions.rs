//! Tells which of a CDP client's commands can act on a page, and keeps the times at which each was running in a tab.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A longer evaluated script is a library being installed, such as Playwright's selector engine.
const LIBRARY_BYTES: usize = 8000;
/// A client evaluates many scripts that only read, some of which wait for long. A script that acts contains one of
/// these.
const ACTING_CALLS: &[&str] =
    &["dispatchEvent(", ".click(", ".fill(", ".selectOptions(", ".setInputFiles(", "ubmit(", "execCommand("];
const SETTABLE_PROPERTIES: &[&str] =
    &[".value", ".valueAsNumber", ".valueAsDate", ".checked", ".selected", ".selectedIndex"];
/// An editor may write its text, or a form be submitted, this long after the browser has confirmed the input.
const INPUT_TAIL_MS: i64 = 500;
/// A command that has had no response for this long is waiting for something, and no longer acting.
const LONGEST_MS: i64 = 15_000;
/// The longest time from a command to the arrival of its page, or to the closing of its tab.
pub const LEAVING_MS: i64 = 60_000;
const MAX_SPANS: usize = 64;

/// A CDP command that can act on a page.
#[derive(Debug, PartialEq)]
pub enum ClientAction {
    /// Mouse or keyboard input, or files for a file input.
    Input,
    /// A script. It carries its parameters as JSON if it may set a control with no event.
    Script(Option<String>),
    Navigate(String),
    Reload,
    Traverse,
    Close,
}

impl ClientAction {
    /// Classifies a command. `params` gives its parameters as JSON, and is called only if the method is not enough.
    pub fn of(method: &str, params: impl FnOnce() -> String, main_frame: &str) -> Option<Self> {
        Some(match method {
            "Input.setIgnoreInputEvents" | "Input.setInterceptDrags" => return None,
            _ if method.starts_with("Input.") || method == "DOM.setFileInputFiles" => Self::Input,
            "Runtime.evaluate" | "Runtime.callFunctionOn" => {
                let text = Some(params()).filter(|text| method != "Runtime.evaluate" || text.len() < LIBRARY_BYTES)?;
                let sets = sets_control(&text);
                (sets || ACTING_CALLS.iter().any(|word| text.contains(word)))
                    .then(|| Self::Script(sets.then_some(text)))?
            }
            "Page.navigate" => {
                let params: Value = serde_json::from_str(&params()).ok()?;
                let is_main = params["frameId"].as_str().is_none_or(|frame| frame == main_frame);
                Self::Navigate(params["url"].as_str().filter(|_| is_main)?.into())
            }
            "Page.reload" => Self::Reload,
            "Page.navigateToHistoryEntry" => Self::Traverse,
            _ => return None,
        })
    }
}

fn sets_control(script: &str) -> bool {
    let is_assignment = |rest: &str| {
        let rest = rest.trim_start().trim_start_matches('+');
        rest.starts_with('=') && !rest.starts_with("==") && !rest.starts_with("=>")
    };
    // Scripts call the prototype's setter to get around the one that a framework has installed.
    (script.contains("getOwnPropertyDescriptor") && script.contains(".set"))
        || SETTABLE_PROPERTIES
            .iter()
            .any(|name| script.match_indices(name).any(|(at, _)| is_assignment(&script[at + name.len()..])))
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum SpanKind {
    Input,
    Script,
    /// The command leaves the page, through the history or by closing the tab.
    Leaving,
}

/// The time for which one command, or a run of input commands, was running.
#[derive(Serialize, Deserialize)]
pub struct Span {
    key: u64,
    kind: SpanKind,
    pub from: i64,
    until: Option<i64>,
    #[serde(skip)]
    pub setter: Option<String>,
}

/// One tab's recent client commands. The browser marks a client's input as trusted, so only its time distinguishes it
/// from the user's.
#[derive(Default, Serialize, Deserialize)]
pub struct ClientActivity {
    spans: VecDeque<Span>,
    /// The navigation commands that have no response yet, each with its key and the id of its step.
    pub navigations: Vec<(u64, String)>,
    /// There can be several, because a navigation's event may be handled after the client's next command.
    expected: VecDeque<ExpectedNavigation>,
}

/// A navigation that a client asked for and that has not arrived.
#[derive(Serialize, Deserialize)]
struct ExpectedNavigation {
    from: i64,
    until: i64,
    step: Option<String>,
}

impl ClientActivity {
    pub fn begin(&mut self, key: u64, kind: SpanKind, setter: Option<String>, now: i64) {
        // Consecutive input commands share one span, so that hundreds of keys do not push the other spans out.
        let is_joined = |last: &&mut Span| {
            (last.kind, kind) == (SpanKind::Input, SpanKind::Input)
                && last.covers(now, INPUT_TAIL_MS)
                && last.until.is_some()
        };
        match self.spans.back_mut().filter(is_joined) {
            Some(last) if now - last.from < LONGEST_MS / 2 => {
                last.key = key;
                last.until = None;
            }
            _ => self.spans.push_back(Span { key, kind, from: now, until: None, setter }),
        }
        self.spans.drain(..self.spans.len().saturating_sub(MAX_SPANS));
    }

    /// Returns whether the command was a script that may have set a control.
    pub fn end(&mut self, key: u64, now: i64) -> bool {
        self.spans.iter_mut().rfind(|span| span.key == key).is_some_and(|span| {
            span.until = Some(now);
            span.setter.is_some()
        })
    }

    pub fn expect_arrival(&mut self, step: Option<String>, now: i64) {
        self.expect_no_arrival(now);
        self.expected.push_back(ExpectedNavigation { from: now, until: now + LEAVING_MS, step });
        self.expected.drain(..self.expected.len().saturating_sub(MAX_SPANS));
    }

    /// Stops expecting the last navigation. If it has not arrived by `now`, it has led nowhere.
    pub fn expect_no_arrival(&mut self, now: i64) {
        if let Some(last) = self.expected.back_mut() {
            last.until = last.until.min(now);
        }
    }

    pub fn forget_navigation(&mut self, step: &str) {
        self.expected.retain(|navigation| navigation.step.as_deref() != Some(step));
    }

    /// Some if a client asked for the navigation that arrived at `ts`. The inner value is its step's id, if it has a
    /// step.
    pub fn take_arrival(&mut self, ts: i64) -> Option<Option<String>> {
        let at = self.expected.iter().position(|navigation| (navigation.from..=navigation.until).contains(&ts))?;
        self.expected.remove(at).map(|navigation| navigation.step)
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty() && self.expected.is_empty()
    }

    pub fn was_running(&self, kind: SpanKind, ts: i64, tail_ms: i64) -> bool {
        self.spans.iter().any(|span| span.kind == kind && span.covers(ts, tail_ms))
    }

    pub fn gave_input(&self, ts: i64) -> bool {
        self.was_running(SpanKind::Input, ts, INPUT_TAIL_MS)
    }

    /// The start and the text of each recent script that may have set a control, the latest first.
    pub fn setters(&self, ts: i64) -> impl Iterator<Item = (i64, &str)> {
        let recent = self.spans.iter().rev().filter(move |span| span.covers(ts, LONGEST_MS));
        recent.filter_map(|span| Some((span.from, span.setter.as_deref()?)))
    }
}

impl Span {
    fn covers(&self, ts: i64, tail_ms: i64) -> bool {
        (self.from..=self.until.unwrap_or(self.from + LONGEST_MS) + tail_ms).contains(&ts)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_script_that_only_reads_is_no_action() {
        for (code, expected) in [
            ("field.value === 'x' && list.selected == 1", None),
            ("[1].map(({ a }) => a.value)", None),
            ("injected.fill(node, value)", Some(false)),
            ("form.requestSubmit()", Some(false)),
            ("field.value = 'x'", Some(true)),
            ("box.checked=true", Some(true)),
            ("Object.getOwnPropertyDescriptor(proto, 'value').set.call(field, 'x')", Some(true)),
            (&format!("{}field.value = 'x'", " ".repeat(LIBRARY_BYTES)), None),
        ] {
            let deed = ClientAction::of("Runtime.evaluate", || json!({ "expression": code }).to_string(), "main");
            assert_eq!(deed.map(|deed| matches!(deed, ClientAction::Script(Some(_)))), expected, "{code}");
        }
    }

    #[test]
    fn an_arrival_that_is_heard_of_late_belongs_to_the_command_of_its_time() {
        let mut client_activity = ClientActivity::default();
        client_activity.expect_arrival(None, 100);
        client_activity.expect_arrival(Some("reload".into()), 200);
        client_activity.expect_no_arrival(300);
        let taken = [50, 150, 350, 250, 260].map(|ts| client_activity.take_arrival(ts));
        assert_eq!(taken, [None, Some(None), None, Some(Some("reload".into())), None]);
    }

    #[test]
    fn only_the_main_frame_is_navigated_as_a_step() {
        let of =
            |frame| ClientAction::of("Page.navigate", || json!({ "url": "u", "frameId": frame }).to_string(), "main");
        assert_eq!([of("main"), of("inner")], [Some(ClientAction::Navigate("u".into())), None]);
    }
}
