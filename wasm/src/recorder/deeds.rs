//! Which of a CDP client's commands can act on a page, and when each was at work in a tab.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Anything longer that is evaluated is a library being installed, such as Playwright's selector engine.
const LIBRARY_BYTES: usize = 8000;
/// A client evaluates many scripts that only read, some of which wait for long. Those that act have one of these.
const ACTING: &[&str] =
    &["dispatchEvent(", ".click(", ".fill(", ".selectOptions(", ".setInputFiles(", "ubmit(", "execCommand("];
const SETTABLE: &[&str] = &[".value", ".valueAsNumber", ".valueAsDate", ".checked", ".selected", ".selectedIndex"];
/// An editor may write the text, or a form be sent, a little after the browser has confirmed the input.
const INPUT_TAIL_MS: i64 = 500;
/// A command that has no answer by then is waiting for something, and no longer acting.
const LONGEST_MS: i64 = 15_000;
/// From a command to the arrival of its page, or the closing of its tab.
pub const LEAVING_MS: i64 = 60_000;
const MAX_SPANS: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Deed {
    /// The mouse, the keys, or files for an input.
    Input,
    /// With its parameters, if it may set a control with no event.
    Script(Option<String>),
    Navigate(String),
    Reload,
    Traverse,
    Close,
}

impl Deed {
    /// `params` is asked for their JSON only where the method alone does not tell.
    pub fn of(method: &str, params: impl FnOnce() -> String, main_frame: &str) -> Option<Self> {
        Some(match method {
            "Input.setIgnoreInputEvents" | "Input.setInterceptDrags" => return None,
            _ if method.starts_with("Input.") || method == "DOM.setFileInputFiles" => Self::Input,
            "Runtime.evaluate" | "Runtime.callFunctionOn" => {
                let text = Some(params()).filter(|text| method != "Runtime.evaluate" || text.len() < LIBRARY_BYTES)?;
                let sets = sets_control(&text);
                (sets || ACTING.iter().any(|word| text.contains(word))).then(|| Self::Script(sets.then_some(text)))?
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
    // The way round a framework's own setter.
    (script.contains("getOwnPropertyDescriptor") && script.contains(".set"))
        || SETTABLE
            .iter()
            .any(|name| script.match_indices(name).any(|(at, _)| is_assignment(&script[at + name.len()..])))
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Manner {
    Input,
    Script,
    /// Through the history, or away from the tab.
    Leaving,
}

#[derive(Serialize, Deserialize)]
pub struct Span {
    key: u64,
    manner: Manner,
    pub from: i64,
    until: Option<i64>,
    #[serde(skip)]
    pub setter: Option<String>,
}

/// One tab's latest. The browser marks a client's input as trusted, so only its time tells it from the person's.
#[derive(Default, Serialize, Deserialize)]
pub struct Deeds {
    spans: VecDeque<Span>,
    /// The navigations that have no answer yet, each with the id of its step.
    pub navigations: Vec<(u64, String)>,
    /// Several, since the browser's word of an arrival can be dealt with after the client's next command.
    errands: VecDeque<Errand>,
}

/// A navigation that was asked for and has not arrived.
#[derive(Serialize, Deserialize)]
struct Errand {
    from: i64,
    until: i64,
    step: Option<String>,
}

impl Deeds {
    pub fn begin(&mut self, key: u64, manner: Manner, setter: Option<String>, now: i64) {
        // Hundreds of keys in a row are one span.
        let is_joined = |last: &&mut Span| {
            (last.manner, manner) == (Manner::Input, Manner::Input)
                && last.covers(now, INPUT_TAIL_MS)
                && last.until.is_some()
        };
        match self.spans.back_mut().filter(is_joined) {
            Some(last) if now - last.from < LONGEST_MS / 2 => (last.key, last.until) = (key, None),
            _ => self.spans.push_back(Span { key, manner, from: now, until: None, setter }),
        }
        self.spans.drain(..self.spans.len().saturating_sub(MAX_SPANS));
    }

    /// Gives whether it was a script that may have set a control.
    pub fn end(&mut self, key: u64, now: i64) -> bool {
        self.spans.iter_mut().rfind(|span| span.key == key).is_some_and(|span| {
            span.until = Some(now);
            span.setter.is_some()
        })
    }

    pub fn expect_arrival(&mut self, step: Option<String>, now: i64) {
        self.expect_no_arrival(now);
        self.errands.push_back(Errand { from: now, until: now + LEAVING_MS, step });
        self.errands.drain(..self.errands.len().saturating_sub(MAX_SPANS));
    }

    /// What has not arrived by now has led nowhere.
    pub fn expect_no_arrival(&mut self, now: i64) {
        self.errands.back_mut().into_iter().for_each(|last| last.until = last.until.min(now));
    }

    pub fn forget_errand(&mut self, step: &str) {
        self.errands.retain(|errand| errand.step.as_deref() != Some(step));
    }

    /// Whether a client asked for the navigation that arrived at `ts`, and then its step if it has one.
    pub fn take_arrival(&mut self, ts: i64) -> Option<Option<String>> {
        let at = self.errands.iter().position(|errand| (errand.from..=errand.until).contains(&ts))?;
        self.errands.remove(at).map(|errand| errand.step)
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty() && self.errands.is_empty()
    }

    pub fn was_at_work(&self, manner: Manner, ts: i64, tail_ms: i64) -> bool {
        self.spans.iter().any(|span| span.manner == manner && span.covers(ts, tail_ms))
    }

    pub fn gave_input(&self, ts: i64) -> bool {
        self.was_at_work(Manner::Input, ts, INPUT_TAIL_MS)
    }

    /// The latest first.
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
    fn a_script_that_only_reads_is_no_deed() {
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
            let deed = Deed::of("Runtime.evaluate", || json!({ "expression": code }).to_string(), "main");
            assert_eq!(deed.map(|deed| matches!(deed, Deed::Script(Some(_)))), expected, "{code}");
        }
    }

    #[test]
    fn an_arrival_that_is_heard_of_late_belongs_to_the_command_of_its_time() {
        let mut deeds = Deeds::default();
        deeds.expect_arrival(None, 100);
        deeds.expect_arrival(Some("reload".into()), 200);
        deeds.expect_no_arrival(300);
        let taken = [50, 150, 350, 250, 260].map(|ts| deeds.take_arrival(ts));
        assert_eq!(taken, [None, Some(None), None, Some(Some("reload".into())), None]);
    }

    #[test]
    fn only_the_main_frame_is_navigated_as_a_step() {
        let of = |frame| Deed::of("Page.navigate", || json!({ "url": "u", "frameId": frame }).to_string(), "main");
        assert_eq!([of("main"), of("inner")], [Some(Deed::Navigate("u".into())), None]);
    }
}
