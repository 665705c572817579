//! Makes a capture from markup, for tests that need no layout.

use serde_json::json;

use super::Capture;

const INLINE_TAGS: &[&str] = &["a", "b", "i", "span", "time"];

/// Reads markup in which `</>` closes any element, and a `+` in an attribute's value is a space.
pub fn page(markup: &str) -> Capture {
    let (mut nodes, mut open) = (vec![json!({ "id": 0, "tag": "body", "display": "block", "children": [] })], vec![0]);
    for (tag, text) in markup.split('<').filter_map(|part| part.split_once('>')) {
        if tag == "/" {
            open.pop();
        } else {
            let (mut words, id, parent) = (tag.split(' '), nodes.len(), open[open.len() - 1]);
            let tag = words.next().unwrap();
            let attribute = |word: &str| {
                let (name, value) = word.split_once('=').unwrap_or((word, ""));
                [name.to_owned(), value.replace('+', " ")]
            };
            let attrs: Vec<_> = words.map(attribute).collect();
            let display = if INLINE_TAGS.contains(&tag) { "" } else { "block" };
            let mut node = json!({ "id": id, "tag": tag, "parent": parent, "display": display, "children": [] });
            for [name, value] in &attrs {
                match (name.as_str(), value.as_str()) {
                    ("type", "checkbox") => node["checked"] = false.into(),
                    ("checked", _) => node["checked"] = true.into(),
                    ("value", value) => node["value"] = value.into(),
                    _ => {}
                }
            }
            node["repeats"] = attrs.iter().any(|[_, value]| value == "card").into();
            node["attrs"] = json!(attrs);
            nodes.push(node);
            nodes[parent]["children"].as_array_mut().unwrap().push(id.into());
            open.push(id);
        }
        nodes[open[open.len() - 1]]["children"].as_array_mut().unwrap().push(text.into());
    }
    assert_eq!(open.len(), 1, "the markup is not closed: {markup}");
    serde_json::from_value(json!({ "subject": 0, "nodes": nodes })).unwrap()
}
