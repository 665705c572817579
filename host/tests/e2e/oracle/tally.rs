//! Compares our role and name with those in Chromium's accessibility tree.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tabtrace_wasm::{aria, target};

use super::probe::Probe;
use crate::support::{Tab, poll};

/// An element is interactive when Chromium gives it one of these roles, or says that it can take the focus.
#[rustfmt::skip]
const WIDGETS: &[&str] = &[
    "button", "checkbox", "combobox", "gridcell", "link", "listbox", "menuitem", "menuitemcheckbox", "menuitemradio",
    "option", "radio", "scrollbar", "searchbox", "slider", "spinbutton", "switch", "tab", "textbox", "treeitem",
];

/// Chromium's own words for what has another name, or none, in ARIA.
const INTERNAL_ROLES: &[(&str, &str)] = &[
    ("image", "img"),
    ("ColorWell", "button"),
    ("DisclosureTriangle", "button"),
    ("DisclosureTriangleGrouped", "button"),
    ("Date", "textbox"),
    ("DateTime", "textbox"),
    ("InputTime", "textbox"),
    ("Iframe", "generic"),
    ("LabelText", "generic"),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Expected {
    backend_id: u64,
    role: String,
    name: String,
}

/// The figures of one page. An element counts again only when it has changed its role or name.
#[derive(Default)]
pub struct Tally {
    seen: BTreeSet<Expected>,
    pub misses: Vec<String>,
}

impl Tally {
    pub fn elements(&self) -> usize {
        self.seen.len()
    }

    /// Adds the page as it is now. Panics at a selector that does not find exactly its element.
    pub fn add(&mut self, tab: &Tab, probe: &Probe) {
        let (fresh, captures) = poll("the page to stand still", || {
            let before = interactive(tab);
            let fresh: Vec<_> = before.difference(&self.seen).cloned().collect();
            let captures: Vec<_> = fresh.iter().map(|expected| probe.capture_node(expected.backend_id)).collect();
            (interactive(tab) == before).then_some((fresh, captures))
        });
        assert!(!fresh.is_empty(), "nothing new appeared on {}", tab.eval("location.href"));
        for (expected, capture) in fresh.into_iter().zip(captures) {
            let id = capture.subject();
            let described = target::describe(&capture, id);
            assert_eq!(probe.find(&described), [id], "{described:?}");
            let ours = (aria::role(&capture, id), aria::name(&capture, id));
            if (ours.0, &ours.1) != (expected.role.as_str(), &expected.name) {
                let Expected { role, name, .. } = &expected;
                self.misses
                    .push(format!("{}: Chromium {role} {name:?}, we {} {:?}", described.selector, ours.0, ours.1));
            }
            self.seen.insert(expected);
        }
    }
}

fn interactive(tab: &Tab) -> BTreeSet<Expected> {
    let mut elements = BTreeSet::new();
    page_elements(&tab.call("DOM.getDocument", json!({ "depth": -1, "pierce": true }))["root"], &mut elements);
    let tree = tab.call("Accessibility.getFullAXTree", json!({}));
    let nodes = tree["nodes"].as_array().unwrap().iter().filter(|node| node["ignored"] == false);
    nodes
        .filter_map(|node| {
            let backend_id = node["backendDOMNodeId"].as_u64().filter(|id| elements.contains(id))?;
            let role = node["role"]["value"].as_str()?;
            let role = INTERNAL_ROLES.iter().find(|(internal, _)| *internal == role).map_or(role, |(_, aria)| aria);
            let mut properties = node["properties"].as_array().into_iter().flatten();
            let focusable =
                properties.any(|property| property["name"] == "focusable" && property["value"]["value"] == true);
            let words: Vec<_> = node["name"]["value"].as_str().unwrap_or_default().split_whitespace().collect();
            (focusable || WIDGETS.contains(&role)).then(|| Expected {
                backend_id,
                role: role.to_owned(),
                name: words.join(" "),
            })
        })
        .collect()
}

/// Leaves out the insides of Chromium's own controls, such as the parts of a date field, which no script can reach.
fn page_elements(node: &Value, elements: &mut BTreeSet<u64>) {
    if node["nodeType"] == 1 {
        elements.extend(node["backendNodeId"].as_u64());
    }
    let below = ["children", "shadowRoots"].into_iter().filter_map(|key| node[key].as_array()).flatten();
    below.filter(|child| child["shadowRootType"] != "user-agent").for_each(|child| page_elements(child, elements));
}
