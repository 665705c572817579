//! Reads lists and pagers from markup without a layout, and walks through simulated lists. The browser tests have what
//! needs a real layout.

mod pagers;
mod reading;
mod walking;

use serde_json::Value;
use tabtrace_schema::{PrivacyRules, drive::TableContent};

use super::{Limits, ListView, Walk, WantedList};
use crate::{
    capture::{Capture, markup::page},
    secrets::{KnownSecrets, Redactor},
};

const LIMITS: Limits = Limits { pages: 100, rows: 10_000 };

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
