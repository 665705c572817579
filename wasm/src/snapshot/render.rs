//! Writes an outline as YAML within a budget of characters, and redacts every text as it does so.

use std::collections::HashMap;

use tabtrace_schema::drive::{Candidate, Outline};

use super::{Handle, OutlineLine, Refs};
use crate::secrets::Redactor;

const MAX_NAME_CHARS: usize = 200;
const MAX_URL_CHARS: usize = 150;
const MAX_CONTEXT_CHARS: usize = 120;
/// This and the next limit do not apply to a full snapshot.
const MAX_TEXT_CHARS: usize = 2000;
const MAX_OPTIONS: usize = 30;
/// The part of the budget reserved for the line that says what was left out.
const NOTE_CHARS: usize = 200;
/// The texts that a page repeats are among its first, and caching the others only costs time.
const MAX_CACHED_TEXTS: usize = 2000;

pub struct OutlineWriter<'a> {
    redactor: Redactor<'a>,
    now: i64,
    refs: &'a mut Refs,
    /// A cache of redacted texts. Redacting is the slow part, and a page repeats most of its texts.
    cleaned: HashMap<String, String>,
    is_full: bool,
}

impl<'a> OutlineWriter<'a> {
    pub fn new(redactor: Redactor<'a>, refs: &'a mut Refs, now: i64) -> Self {
        Self { redactor, now, refs, cleaned: HashMap::new(), is_full: false }
    }

    pub(super) fn clean(&mut self, text: &str) -> String {
        if let Some(clean) = self.cleaned.get(text) {
            return clean.clone();
        }
        let clean = self.redactor.shown(text, "", self.now);
        if self.cleaned.len() < MAX_CACHED_TEXTS {
            self.cleaned.insert(text.to_owned(), clean.clone());
        }
        clean
    }

    fn line(&mut self, line: &OutlineLine, depth: usize, has_children: bool) -> String {
        let mut key = String::from(line.role);
        if !line.name.is_empty() {
            key.push(' ');
            key += &quoted(&truncated(self.clean(&line.name), MAX_NAME_CHARS));
        }
        key += &line.states;
        if line.has_ref {
            key.extend([" [ref=", &self.refs.name(&line.handle), "]"]);
        }
        if has_yaml_mark(&key) {
            key = format!("'{}'", key.replace('\'', "''"));
        }
        let (most_text, most_options) =
            if self.is_full { (usize::MAX, usize::MAX) } else { (MAX_TEXT_CHARS, MAX_OPTIONS) };
        let text = (!line.text.is_empty()).then(|| scalar(truncated(self.clean(&line.text), most_text)));
        let mut below = Vec::new();
        for (name, value) in line.properties.iter().take(most_options) {
            below.push(match *name {
                "url" => format!("/url: {}", scalar(truncated(self.redactor.link(value), MAX_URL_CHARS))),
                _ => format!("/{name}: {}", scalar(truncated(self.clean(value), MAX_NAME_CHARS))),
            });
        }
        below.extend(
            line.properties
                .len()
                .checked_sub(most_options)
                .filter(|more| *more > 0)
                .map(|more| format!("/more: {more}")),
        );
        let indent = "  ".repeat(depth);
        match text {
            Some(text) if below.is_empty() && !has_children => [&indent, "- ", &key, ": ", &text, "\n"].concat(),
            None if below.is_empty() && !has_children => [&indent, "- ", &key, "\n"].concat(),
            _ => {
                let below = text.map(|text| format!("text: {text}")).into_iter().chain(below);
                below.fold([&indent, "- ", &key, ":\n"].concat(), |yaml, item| yaml + &indent + "  - " + &item + "\n")
            }
        }
    }

    pub fn candidate(&mut self, handle: &Handle, role: &str, name: &str, context: Option<&str>) -> Candidate {
        let name = truncated(self.clean(name), MAX_NAME_CHARS);
        let context =
            context.map(|context| truncated(self.clean(context), MAX_CONTEXT_CHARS)).filter(|context| *context != name);
        Candidate { reference: self.refs.name(handle), role: role.into(), name, context }
    }
}

/// Says how much of a page a survey covered. A survey of a long page skips rows that are far from the viewport.
#[derive(Clone, Copy, Default)]
pub struct SurveyExtent {
    /// The viewport's height.
    pub height: f64,
    /// Every skipped row is farther than this from the viewport.
    pub reach: f64,
    /// How many rows were skipped above the viewport, and how many below.
    pub skipped: [usize; 2],
}

impl SurveyExtent {
    /// Distances above the viewport are multiplied by this, so that content below it is preferred.
    pub const ABOVE: f64 = 4.0;

    pub fn is_whole(&self) -> bool {
        self.skipped == [0, 0]
    }

    fn distance(&self, [top, bottom]: [f64; 2]) -> f64 {
        (top - self.height).max(-bottom * Self::ABOVE).max(0.0)
    }
}

/// Writes the outline. With a `budget` of characters, the lines nearest the viewport are kept, preferring those below
/// it. Returns `None` if a row that the survey skipped might have fitted, so that a wider survey is needed.
pub fn write(
    writer: &mut OutlineWriter,
    lines: &[OutlineLine],
    only_interactive: bool,
    budget: Option<usize>,
    extent: SurveyExtent,
) -> Option<Outline> {
    writer.is_full = budget.is_none();
    if budget.is_none() && !only_interactive {
        let mut snapshot = String::new();
        for (at, line) in lines.iter().enumerate() {
            snapshot += &writer.line(line, line.depth, has_children(lines, at));
        }
        snapshot.pop();
        return Some(Outline { snapshot, omitted_lines: 0 });
    }
    let mut order: Vec<usize> = (0..lines.len()).filter(|&at| !only_interactive || lines[at].is_interactive).collect();
    let wanted = order.len();
    if budget.is_some() {
        order.sort_by_key(|&at| extent.distance(lines[at].span) as u64);
    }
    let mut written: Vec<Option<String>> = vec![None; lines.len()];
    let mut left = budget.map_or(usize::MAX, |budget| budget.saturating_sub(NOTE_CHARS));
    let mut taken = 0;
    for &at in &order {
        let around = std::iter::successors(Some(at), |&at| lines[at].parent.filter(|_| !only_interactive));
        let missing: Vec<_> = around.take_while(|&at| written[at].is_none()).collect();
        let write = |&at: &usize| {
            let has_children = !only_interactive && has_children(lines, at);
            (at, writer.line(&lines[at], if only_interactive { 0 } else { lines[at].depth }, has_children))
        };
        let texts: Vec<_> = missing.iter().rev().map(write).collect();
        let Some(rest) = left.checked_sub(texts.iter().map(|(_, text)| text.chars().count()).sum()) else { break };
        left = rest;
        taken += texts.len();
        texts.into_iter().for_each(|(at, text)| written[at] = Some(text));
    }
    let first_left_out = order.iter().find(|&&at| written[at].is_none());
    if !extent.is_whole() && first_left_out.is_none_or(|&at| extent.distance(lines[at].span) > extent.reach) {
        return None;
    }
    let above = order.iter().filter(|&&at| written[at].is_none() && lines[at].span[1] < 0.0).count();
    let (above, below) = (above + extent.skipped[0], wanted - taken - above + extent.skipped[1]);
    let mut snapshot: String = written.into_iter().flatten().collect();
    if above + below > 0 {
        let about = if extent.is_whole() { "" } else { "roughly " };
        snapshot += &format!(
            "# Left out: {about}{above} lines above and {below} below. Scroll, use find, give a selector, or ask for full=true.\n",
        );
    }
    snapshot.pop();
    Some(Outline { snapshot, omitted_lines: above + below })
}

fn has_children(lines: &[OutlineLine], at: usize) -> bool {
    lines.get(at + 1).is_some_and(|next| next.parent == Some(at))
}

/// Writes the lines that are new or changed since `before`, and those that are gone.
pub fn changes(
    writer: &mut OutlineWriter,
    before: &[OutlineLine],
    now: &[OutlineLine],
    only_interactive: bool,
    budget: Option<usize>,
) -> Outline {
    fn key(line: &OutlineLine) -> impl std::hash::Hash + Eq {
        (line.role, &line.name, &line.states, &line.text, &line.properties, line.has_ref.then_some(&line.handle))
    }
    fn missing<'a>(from: &'a [OutlineLine], lines: &'a [OutlineLine]) -> Vec<&'a OutlineLine> {
        let mut counts = HashMap::new();
        from.iter().for_each(|line| *counts.entry(key(line)).or_insert(0) += 1);
        let is_missing = |line: &&'a OutlineLine| {
            let count = counts.entry(key(line)).or_insert(0);
            *count -= 1;
            *count < 0
        };
        lines.iter().filter(is_missing).collect()
    }
    writer.is_full = budget.is_none();
    let (mut added, mut removed) = (missing(before, now), missing(now, before));
    let still_there: std::collections::HashSet<_> =
        added.iter().filter(|line| line.has_ref).map(|line| &line.handle).collect();
    removed.retain(|line| !(line.has_ref && still_there.contains(&line.handle)));
    [&mut added, &mut removed]
        .into_iter()
        .for_each(|lines| lines.retain(|line| line.is_interactive || !only_interactive));
    let (mut snapshot, mut omitted_lines) = (String::new(), 0);
    let limit = budget.map_or(usize::MAX, |budget| budget.saturating_sub(NOTE_CHARS));
    for (title, lines) in [("new or changed:\n", added), ("gone:\n", removed)] {
        for (at, line) in lines.into_iter().enumerate() {
            let text = if omitted_lines == 0 { writer.line(line, 1, false) } else { String::new() };
            if omitted_lines > 0 || snapshot.len() + text.len() > limit {
                omitted_lines += 1;
            } else {
                snapshot.extend([if at == 0 { title } else { "" }, &text]);
            }
        }
    }
    match omitted_lines {
        0 if snapshot.is_empty() => snapshot += "# Nothing has changed.",
        0 => drop(snapshot.pop()),
        more => snapshot += &format!("# Left out: {more} more changes. Take a snapshot of the page as it is."),
    }
    Outline { snapshot, omitted_lines }
}

fn truncated(mut text: String, chars: usize) -> String {
    if let Some((end, _)) = (text.len() > chars).then(|| text.char_indices().nth(chars)).flatten() {
        text.truncate(end);
        text.push('…');
    }
    text
}

/// Writes a YAML scalar, in JSON quotes unless YAML would read it back unchanged. Page text can therefore never pose as
/// a line of the outline.
fn scalar(text: String) -> String {
    let begins_well = text.starts_with(|c: char| c.is_alphabetic() || "/$(€£".contains(c));
    let is_keyword = text.len() <= 5
        && ["true", "false", "null", "yes", "no", "on", "off", "y", "n"].contains(&text.to_lowercase().as_str());
    let is_special = has_yaml_mark(&text)
        || text.ends_with([':', ' '])
        || text.contains(|c: char| c.is_control() || "\u{2028}\u{2029}".contains(c));
    if begins_well && !is_keyword && !is_special { text } else { quoted(&text) }
}

/// Whether the text has what begins a value or a comment in YAML.
fn has_yaml_mark(text: &str) -> bool {
    text.as_bytes().windows(2).any(|pair| matches!(pair, b": " | b" #"))
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}
