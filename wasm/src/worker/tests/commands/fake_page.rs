//! A list of elements that answers a command's sensor queries as a page would.

use serde_json::{Value, json};

use crate::{capture::NodeId, platform::now, worker::tests::harness::URL};

const FRAME_MS: i64 = 16;

#[derive(Default)]
pub struct FakePage {
    pub elements: Vec<FakeElement>,
    pub focused: Option<NodeId>,
    /// True while the DOM changes in every frame.
    pub is_changing: bool,
    /// The page answers no query before this time.
    pub busy_until: i64,
    last_node: NodeId,
}

#[derive(Clone, Default)]
pub struct FakeElement {
    pub node: NodeId,
    pub selector: &'static str,
    pub tag: &'static str,
    pub name: String,
    pub point: [f64; 2],
    pub is_hidden: bool,
    pub is_disabled: bool,
    pub is_moving: bool,
    /// The browser gives the pointer's moves to another frame.
    pub misses_pointer: bool,
    /// The name of the dialog that lies over the element.
    pub covered_by: Option<String>,
    pub value: String,
    /// The texts of a `<select>`'s options.
    pub options: Vec<&'static str>,
}

impl FakePage {
    /// Each element gets a new node id, and a place of its own.
    pub fn add(&mut self, tag: &'static str, selector: &'static str, name: &str) -> &mut FakeElement {
        self.last_node += 1;
        let (node, point) = (self.last_node, [100.0, f64::from(self.last_node) * 100.0]);
        self.elements.push(FakeElement { node, selector, tag, name: name.into(), point, ..FakeElement::default() });
        self.elements.last_mut().unwrap()
    }

    pub fn element(&mut self, selector: &str) -> &mut FakeElement {
        self.elements.iter_mut().find(|element| element.selector == selector).unwrap()
    }

    pub fn remove(&mut self, selector: &str) {
        self.elements.retain(|element| element.selector != selector);
    }

    pub fn focus(&mut self, selector: &str) {
        self.focused = Some(self.element(selector).node);
    }

    pub fn insert_text(&mut self, text: &str) {
        if let Some(field) = self.elements.iter_mut().find(|element| Some(element.node) == self.focused) {
            field.value.push_str(text);
        }
    }

    pub fn delay_ms(&self, query: &Value) -> i64 {
        let waits_for_frame = query["kind"] == "watch_frame" || query["after_next_frame"] == true;
        (self.busy_until - now()).max(if waits_for_frame { FRAME_MS } else { 1 })
    }

    /// Returns the envelope that the sensor would send.
    pub fn answer(&mut self, query: &Value) -> Value {
        let kind = query["kind"].as_str().unwrap();
        if query["node"].is_null() {
            return json!({ "answer": self.answer_about_document(kind, query) });
        }
        let Some(element) = self.elements.iter_mut().find(|element| query["node"] == element.node) else {
            return json!({ "gone": true });
        };
        if kind == "focus_field" {
            self.focused = Some(element.node);
        }
        json!({ "answer": element.answer(kind, query) })
    }

    fn answer_about_document(&self, kind: &str, query: &Value) -> Value {
        match kind {
            "locate" => {
                let found = self.elements.iter().filter(|element| query["css"] == element.selector);
                let describe = |it: &FakeElement| json!({ "node": it.node, "visible": !it.is_hidden, "text": "" });
                json!({ "matches": found.map(describe).collect::<Vec<_>>() })
            }
            "find_element_at" => json!({ "node": self.focused }),
            "watch_frame" => json!({ "changed": self.is_changing, "animated": false }),
            "take_survey" => json!({ "capture": capture(1000, "html", ""), "height": 720, "skipped": [0, 0] }),
            "ping" => true.into(),
            "remove_extension_frames" => false.into(),
            _ => panic!("the fake page cannot answer {kind}"),
        }
    }
}

impl FakeElement {
    fn answer(&mut self, kind: &str, query: &Value) -> Value {
        let own_capture = capture(self.node, self.tag, &self.name);
        match kind {
            "inspect" => self.inspection(),
            "find_control" => self.node.into(),
            "capture_element" => own_capture,
            "take_spot" => json!({ "spot": { "capture": own_capture, "page": { "url": URL }, "path": [] } }),
            "get_risk_context" => json!({}),
            "focus_field" => json!({ "value": self.value, "focused": true }),
            "read_field" => json!({ "value": self.value, "had_input": true, "has_moved_on": false }),
            "list_options" => {
                let describe = |&text: &&str| json!({ "value": text, "text": text, "disabled": false, "selected": text == self.value });
                json!({ "multiple": false, "options": self.options.iter().map(describe).collect::<Vec<_>>() })
            }
            "select_options" => {
                self.value = self.options[query["indices"][0].as_u64().unwrap() as usize].into();
                true.into()
            }
            _ => panic!("a fake element cannot answer {kind}"),
        }
    }

    fn inspection(&mut self) -> Value {
        if self.is_moving {
            self.point[0] += 1.0;
        }
        let kind = match self.tag {
            "input" => "text",
            "select" => "select",
            _ => "",
        };
        json!({
            "kind": kind, "disabled": self.is_disabled, "readonly": false, "href": "", "animated": self.is_moving,
            "point": (!self.is_hidden).then_some(self.point), "width": 1280,
            "pointer": {
                "was_seen": !self.misses_pointer, "was_on_target": !self.misses_pointer, "has_frames": true,
                "tag_at_point": self.tag,
            },
            "cover": self.covered_by.as_ref().map(|name| capture(2000, "dialog", name)),
        })
    }
}

fn capture(node: NodeId, tag: &str, name: &str) -> Value {
    json!({ "subject": 0, "nodes": [{ "id": node, "tag": tag, "attrs": [["aria-label", name]] }] })
}
