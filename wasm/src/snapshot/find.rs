//! Searches an outline for the lines that match a query, or that most resemble a selector which matched nothing.

use std::collections::BTreeSet;

use tabtrace_schema::drive::{Candidate, Found};

use super::{OutlineLine, OutlineWriter};

const NEAREST: usize = 5;
const CONTEXT_LINES: usize = 12;

#[derive(Default)]
pub struct FindQuery<'a> {
    pub role: Option<&'a str>,
    pub name: Option<&'a str>,
    pub text: Option<&'a str>,
}

impl FindQuery<'_> {
    /// The words that every match has, in lower case.
    pub fn words(&self) -> Vec<String> {
        self.name.into_iter().chain(self.text).flat_map(str::split_whitespace).map(str::to_lowercase).collect()
    }
}

pub fn find(writer: &mut OutlineWriter, lines: &[OutlineLine], wanted: &FindQuery, limit: usize) -> Found {
    let [name, text] = [wanted.name, wanted.text].map(|part| part.map(str::to_lowercase));
    // The redacted text must match too, or repeated queries could reveal a secret letter by letter.
    let mut holds = |whole: &str, part: &str| {
        whole.to_lowercase().contains(part) && writer.clean(whole).to_lowercase().contains(part)
    };
    let fits = |(_, line): &(usize, &OutlineLine)| {
        wanted.role.is_none_or(|role| role.eq_ignore_ascii_case(line.role))
            && name.as_ref().is_none_or(|name| holds(label(line), name))
            && text.as_ref().is_none_or(|text| holds(&line.name, text) || holds(&line.text, text))
    };
    let found: Vec<_> = lines.iter().enumerate().filter(fits).map(|(at, _)| at).collect();
    Found {
        total: found.len(),
        elements: found.into_iter().take(limit).map(|at| candidate(writer, lines, at)).collect(),
    }
}

pub fn nearest(writer: &mut OutlineWriter, lines: &[OutlineLine], selector: &str) -> Vec<Candidate> {
    let wanted = bigrams(selector.trim_start_matches("text="));
    let similarity = |text: &str| {
        let has = bigrams(text);
        2000 * has.intersection(&wanted).count() / (has.len() + wanted.len()).max(1)
    };
    let scores = lines.iter().enumerate().filter(|(_, line)| line.is_interactive || line.role == "heading");
    let scores =
        scores.map(|(at, line)| (line.hints.split(' ').chain([&*line.name]).map(similarity).max().unwrap_or(0), at));
    let mut scores: Vec<_> = scores.collect();
    scores.sort_by_key(|&(score, at)| (std::cmp::Reverse(score), at));
    scores.into_iter().take(NEAREST).map(|(_, at)| candidate(writer, lines, at)).collect()
}

fn bigrams(text: &str) -> BTreeSet<(char, char)> {
    let letters: Vec<_> = text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).take(100).collect();
    letters.windows(2).map(|pair| (pair[0], pair[1])).collect()
}

fn candidate(writer: &mut OutlineWriter, lines: &[OutlineLine], at: usize) -> Candidate {
    let line = &lines[at];
    let mut around = std::iter::successors(line.parent, |&at| lines[at].parent);
    let context = around.find(|&at| matches!(lines[at].role, "row" | "listitem" | "article" | "group")).map(|row| {
        let inside = lines[row + 1..].iter().take_while(|inner| inner.depth > lines[row].depth).take(CONTEXT_LINES);
        let words = [&lines[row]].into_iter().chain(inside).flat_map(|inner| [inner.name.as_str(), &inner.text]);
        words.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ")
    });
    writer.candidate(&line.handle, line.role, label(line), context.as_deref())
}

/// Returns the text that names a line in results, which is also what a name query matches.
fn label(line: &OutlineLine) -> &str {
    if line.name.is_empty() { &line.text } else { &line.name }
}
