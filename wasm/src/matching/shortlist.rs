//! Picks the few elements of a page that are worth describing and scoring in full.

use std::collections::HashMap;

use tabtrace_schema::{Target, drive::Purpose};

use super::{
    score::display_name,
    words::{has_content, overlap, words},
};
use crate::{
    aria::{name_of, role_of},
    capture::{Capture, Content, Element, NodeId},
    target::css_string,
};

const MAX_LISTED: usize = 16;
/// This and the next limit equal those with which a target's text and row were recorded.
const MAX_CHARS: usize = 200;
const MAX_ANCESTORS: usize = 16;
const MAX_DEPTH: usize = 64;

/// Returns selectors for candidates that a survey cannot find: those with test ids, and hidden controls.
pub fn selectors(recorded: &Target, purpose: Purpose) -> Vec<String> {
    let is_wanted = |name: &str| {
        let is_test_id = name.starts_with("data-") && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        is_test_id || (purpose == Purpose::Set && matches!(name, "id" | "name" | "type"))
    };
    let wanted = recorded.attributes.iter().filter(|(name, _)| is_wanted(name));
    wanted.map(|(name, value)| format!("[{name}={}]", css_string(value))).collect()
}

/// Returns the elements of a survey that have the most in common with the target, the likeliest first.
pub fn shortlist(recorded: &Target, survey: &Capture) -> Vec<NodeId> {
    let (wanted, row) = (
        display_name(recorded),
        words(recorded.context.as_ref().or(recorded.item.as_ref()).map_or("", String::as_str)),
    );
    let wanted_words = words(wanted);
    let mut rows = HashMap::new();
    let mut listed: Vec<(i32, NodeId)> = Vec::new();
    let mut pending: Vec<_> = survey.get(survey.subject()).into_iter().collect();
    while let Some(element) = pending.pop() {
        pending.extend(element.children().collect::<Vec<_>>().into_iter().rev());
        let role = role_of(element);
        let is_alike = element.tag() == recorded.tag || (role == recorded.role && role != "generic");
        let has = |name: &str| recorded.attributes.get(name).is_some_and(|value| element.attr(name) == Some(value));
        let attributes = ["id", "name", "href", "value", "placeholder"].into_iter().filter(|name| has(name)).count();
        let may_match_text = is_alike || role != "generic" || element.node().pointer;
        if element.node().invisible || !(may_match_text || attributes > 0) {
            continue;
        }
        let reads = Some(name_of(element)).filter(|name| !name.is_empty()).unwrap_or_else(|| leading_text(element));
        let similarity = match has_content(wanted) {
            true if reads.trim() == wanted => 1.0,
            true => overlap(&wanted_words, &words(&reads)),
            false => f32::from(u8::from(is_alike && reads.trim().is_empty())),
        };
        let is_near = similarity > 0.0 || attributes > 0;
        if !is_near && (!is_alike || role == "generic") {
            continue;
        }
        let around = element.ancestors().take(if row.is_empty() { 0 } else { MAX_ANCESTORS });
        let in_row = around.map(|up| *rows.entry(up.id()).or_insert_with(|| overlap(&row, &words(&leading_text(up)))));
        let points = 40.0 * similarity + 30.0 * in_row.fold(0.0, f32::max);
        listed.push((points as i32 + 20 * attributes as i32 + 10 * i32::from(is_alike), element.id()));
    }
    listed.sort_by_key(|(points, _)| -points);
    listed.into_iter().take(MAX_LISTED).map(|(_, id)| id).collect()
}

/// Returns the first `MAX_CHARS` or so of the element's text.
fn leading_text(element: Element) -> String {
    fn gather(element: Element, depth: usize, text: &mut String) {
        let gap = if element.is_inline() || text.ends_with(' ') { "" } else { " " };
        *text += gap;
        for child in element.content() {
            match child {
                _ if text.len() >= MAX_CHARS || depth > MAX_DEPTH => return,
                Content::Text(own) if own.trim().is_empty() && text.ends_with(' ') => {}
                Content::Text(own) => text.extend(own.chars().take(MAX_CHARS)),
                Content::Element(child) => gather(child, depth + 1, text),
            }
        }
        if !element.is_inline() && !text.ends_with(' ') {
            text.push(' ');
        }
    }
    let mut text = String::new();
    gather(element, 0, &mut text);
    text
}
