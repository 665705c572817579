//! Reads lists and pagers from markup without a layout, and walks through simulated lists. The browser tests have what
//! needs a real layout.

mod pagers;
mod reading;
mod walking;

use serde_json::{Value, json};
use tabtrace_schema::{PrivacyRules, drive::TableContent};

use super::{Limits, ListView, Walk, WantedList};
use crate::{
    capture::Capture,
    secrets::{KnownSecrets, Redactor},
};

const LIMITS: Limits = Limits { pages: 100, rows: 10_000 };
const INLINE_TAGS: &[&str] = &["a", "b", "i", "span", "time"];

/// Reads markup in which `</>` closes any element, and a `+` in an attribute's value is a space.
fn page(markup: &str) -> Capture {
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

/// The list at the element whose `lang` is `it`, or else the main one.
fn view_of(page: &Capture) -> Option<ListView> {
    let marked = page.elements().find(|element| element.attr("lang") == Some("it"));
    ListView::read(page, "https://a.test/list", &marked.map_or(WantedList::Main, |it| WantedList::Around(it.id())))
}

fn content_of(walk: Walk) -> TableContent {
    walk.into_content(0, Redactor { known: &KnownSecrets::default(), rules: &PrivacyRules::default() }, 0)
}

/// The column names and the rows, each with `|` between its cells.
fn read(markup: &str) -> Value {
    let Some(view) = view_of(&page(markup)) else { return Value::Null };
    content_of(Walk::of_one_view(view, LIMITS)).lines().map(|line| line.join("|")).collect()
}

/// Each line is a row with `|` between its cells. A cell that begins with `<` is whole markup.
fn rows(tag: &str, lines: &[&str]) -> String {
    let cell = |cell: &str| match cell.starts_with("<t") {
        true => cell.to_owned(),
        false => format!("<{tag}>{cell}</>"),
    };
    lines.iter().map(|line| format!("<tr>{}</>", line.split('|').map(cell).collect::<String>())).collect()
}

fn table(header: &[&str], body: &[&str]) -> String {
    format!("<table><thead>{}</><tbody>{}</></>", rows("th", header), rows("td", body))
}
