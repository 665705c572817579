//! The sensor's capture code, run in the extension's isolated world of a tab.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::{Value, json};
use tabtrace_schema::{EXTENSION_ID, Target};
use tabtrace_wasm::capture::{Capture, NodeId};

use crate::support::{Browser, Tab};

/// `matchesOf` goes the way of someone who has only the trace: from the document, through each shadow host.
const HELPERS: &str = r#"
    const { capture } = modules["capture.js"];
    const { idOf, shadowRootOf } = modules["nodes.js"];
    const { setListedSelectors } = modules["secret-selectors.js"];
    const matchesOf = (selectors) => selectors.reduce(
      (found, selector) => found.flatMap((at) => [...(at === document ? at : shadowRootOf(at)).querySelectorAll(selector)]),
      [document],
    );
    globalThis.probe = { capture, idOf, setListedSelectors, matchesOf };"#;

pub struct Probe<'a> {
    tab: &'a Tab,
    context: Value,
}

impl<'a> Probe<'a> {
    /// The probe lasts as long as the tab's document.
    pub fn inject(browser: &Browser, tab: &'a Tab) -> Self {
        // The world only exists once the extension has run something in it.
        browser.eval_in_worker(&format!(
            "chrome.tabs.query({{}}).then((tabs) => chrome.scripting.executeScript(
               {{ target: {{ tabId: tabs.find((tab) => tab.url === {}).id }}, func: () => 0 }}))",
            tab.eval("location.href")
        ));
        let mut events = browser.cdp().events();
        tab.call("Runtime.enable", json!({}));
        tab.call("Runtime.disable", json!({}));
        let contexts = std::iter::from_fn(|| events.try_recv().ok()).map(|mut event| event.params["context"].take());
        let world =
            contexts.into_iter().find(|context| context["origin"] == format!("chrome-extension://{EXTENSION_ID}"));
        let probe = Self { tab, context: world.expect("the extension has no world in the tab")["id"].take() };
        let mut script = String::new();
        add_module("capture.js", &mut BTreeSet::new(), &mut script);
        probe.eval(&format!("{{ const modules = {{}}; {script} {HELPERS} }} null"));
        probe
    }

    #[track_caller]
    pub fn eval(&self, script: &str) -> Value {
        let call = json!({ "expression": script, "contextId": self.context, "returnByValue": true });
        result_of(self.tab.call("Runtime.evaluate", call))
    }

    /// Captures the element that the last selector finds. Those before it find its shadow hosts.
    #[track_caller]
    pub fn capture(&self, selectors: &[&str]) -> Capture {
        serde_json::from_value(self.eval(&format!("probe.capture(probe.matchesOf({})[0])", json!(selectors)))).unwrap()
    }

    pub fn capture_node(&self, backend_id: u64) -> Capture {
        let node = json!({ "backendNodeId": backend_id, "executionContextId": self.context });
        let call = json!({
            "objectId": self.tab.call("DOM.resolveNode", node)["object"]["objectId"],
            "functionDeclaration": "function () { return JSON.stringify(probe.capture(this)); }",
            "returnByValue": true,
        });
        serde_json::from_str(result_of(self.tab.call("Runtime.callFunctionOn", call)).as_str().unwrap()).unwrap()
    }

    /// All the elements that a target's selectors lead to.
    #[track_caller]
    pub fn find(&self, target: &Target) -> Vec<NodeId> {
        let selectors: Vec<_> = target.shadow_hosts.iter().chain([&target.selector]).collect();
        serde_json::from_value(self.eval(&format!("probe.matchesOf({}).map(probe.idOf)", json!(selectors)))).unwrap()
    }
}

#[track_caller]
fn result_of(mut reply: Value) -> Value {
    assert!(reply["exceptionDetails"].is_null(), "{}", reply["exceptionDetails"]["exception"]["description"]);
    reply["result"]["value"].take()
}

/// The built sensor keeps its modules to itself, so they are wrapped again here, from their source.
fn add_module(file: &str, seen: &mut BTreeSet<String>, script: &mut String) {
    if !seen.insert(file.to_owned()) {
        return;
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../extension/sensor").join(file);
    let (mut body, mut exports) = (String::new(), Vec::new());
    let source = fs::read_to_string(path).unwrap();
    for line in source.lines() {
        if let Some((names, from)) = line.strip_prefix("import ").and_then(|rest| rest.split_once(" from \"./")) {
            let from = from.trim_end_matches("\";");
            add_module(from, seen, script);
            body += &format!("const {names} = modules[{from:?}];\n");
        } else {
            exports.extend(line.strip_prefix("export ").and_then(|rest| rest.split([' ', '(']).nth(1)));
            body += &format!("{}\n", line.strip_prefix("export ").unwrap_or(line));
        }
    }
    *script +=
        &format!("modules[{file:?}] = (() => {{ 'use strict'; {body} return {{ {} }}; }})();\n", exports.join(", "));
}
