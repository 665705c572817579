//! Builds a CSS selector that matches exactly one element in its document or shadow root, and is likely to match the
//! same element on a later visit.

use std::iter;

use tabtrace_schema::REDACTED;

use super::stable::{is_stable_class, looks_generated};
use crate::capture::{Element, SelectorCandidate};

/// The cost of one part of a selector, by the attribute that it tests. The selector with the lowest total wins.
const SCORES: &[(&str, u32)] = &[
    ("data-testid", 1),
    ("data-", 2),
    ("id", 10),
    ("name", 20),
    ("value", 25),
    ("for", 30),
    ("aria-label", 40),
    ("placeholder", 45),
    ("alt", 50),
    ("title", 55),
    ("href", 60),
    ("action", 60),
    ("src", 70),
    ("class", 100),
    ("role", 110),
    ("type", 110),
];
const TAG_SCORE: u32 = 120;
/// A bare `div` or `span` is a weak selector, since the page can easily gain a second one.
const PLAIN_TAG_SCORE: u32 = 300;
/// A tag may be unique only by chance, so prefer to anchor it to an identifiable ancestor.
const LONE_TAG_PENALTY: u32 = 100;
const POSITION_SCORE: u32 = 1000;

/// One compound selector, such as `input[name="q"]`. `reach` is as in [`SelectorCandidate`].
struct SelectorPart {
    css: String,
    score: u32,
    reach: u8,
}

/// The best selector for one element in a chain of ancestors: its last part, and the index of the ancestor whose
/// selector precedes that part.
struct Choice {
    css: String,
    total: u32,
    after: Option<usize>,
}

pub(super) fn selector(element: Element) -> String {
    let mut line: Vec<_> = iter::successors(Some(element), |element| element.tree_parent()).collect();
    line.reverse();
    let mut choices: Vec<Choice> = Vec::with_capacity(line.len());
    for element in line {
        choices.push(choose(element, &choices));
    }
    let chain = iter::successors(choices.last(), |choice| choices.get(choice.after?));
    let mut steps: Vec<_> = chain.map(|choice| choice.css.as_str()).collect();
    steps.reverse();
    steps.concat()
}

/// `above` holds the choices for the element's ancestors, outermost first.
fn choose(element: Element, above: &[Choice]) -> Choice {
    let mut best = Choice { css: ":root".to_owned(), total: u32::MAX, after: None };
    let mut offer = |joint: &str, step: &SelectorPart, after: Option<usize>, extra: u32| {
        let total = step.score + extra + after.map_or(0, |ancestor| above[ancestor].total);
        if total < best.total {
            best = Choice { css: format!("{joint}{}", step.css), total, after };
        }
    };
    let clues = element.node().clues.iter().filter_map(|clue| step(element, clue));
    for step in clues.chain([position(element)]) {
        if step.reach == SelectorCandidate::WHOLE_ROOT {
            let is_lone_tag = step.score >= TAG_SCORE && !matches!(element.tag(), "html" | "body" | "main");
            offer("", &step, None, if is_lone_tag { LONE_TAG_PENALTY } else { 0 });
        }
        if step.reach == SelectorCandidate::WHOLE_ROOT && above.is_empty() {
            continue;
        } else if above.is_empty() && element.node().top {
            offer(":host > ", &step, None, TAG_SCORE);
        } else if above.is_empty() {
            let (css, score) =
                if element.tag() == "html" { ("html:root", TAG_SCORE + 1) } else { (":root", POSITION_SCORE) };
            offer("", &SelectorPart { css: css.to_owned(), score, reach: 0 }, None, 0);
        } else {
            offer(" > ", &step, Some(above.len() - 1), 0);
            for ancestor in (0..above.len()).rev().take(step.reach.into()) {
                offer(" ", &step, Some(ancestor), 0);
            }
        }
    }
    best
}

fn position(element: Element) -> SelectorPart {
    // Omit a tag with capitals. Selectors compare tags in lower case, so it would never match an HTML element.
    let tag = if element.tag().contains(|c: char| c.is_ascii_uppercase()) {
        String::new()
    } else {
        identifier(element.tag())
    };
    let css = match element.node().nth {
        0 => tag,
        nth => format!("{tag}:nth-child({nth})"),
    };
    SelectorPart { css, score: POSITION_SCORE, reach: 0 }
}

fn step(element: Element, clue: &SelectorCandidate) -> Option<SelectorPart> {
    let mut css = identifier(element.tag());
    let mut score = if matches!(element.tag(), "div" | "span") { PLAIN_TAG_SCORE } else { TAG_SCORE };
    for name in &clue.by {
        let value = element.attr(name).filter(|value| !value.contains(REDACTED))?;
        score = SCORES.iter().find(|(known, _)| known == name || (*known == "data-" && name.starts_with(known)))?.1;
        match name.as_str() {
            "class" => {
                let class = value.split_ascii_whitespace().nth(clue.token).filter(|class| is_stable_class(class))?;
                css += &format!(".{}", identifier(class));
            }
            "id" | "name" | "for" | "href" | "src" | "action" if looks_generated(value) => return None,
            "value" if element.is_field() => return None,
            "id" => css = format!("#{}", identifier(value)),
            _ => css += &format!("[{}={}]", identifier(name), string(value)),
        }
    }
    Some(SelectorPart { css, score, reach: clue.reach })
}

/// <https://drafts.csswg.org/cssom/#serialize-an-identifier>
fn identifier(name: &str) -> String {
    let mut css = String::with_capacity(name.len());
    for (index, c) in name.chars().enumerate() {
        let leads = index == 0 || (index == 1 && name.starts_with('-'));
        match c {
            _ if c.is_ascii_control() || (leads && c.is_ascii_digit()) => css += &format!("\\{:x} ", u32::from(c)),
            '-' if name.len() == 1 => css += "\\-",
            _ if c.is_ascii_alphanumeric() || matches!(c, '-' | '_') || !c.is_ascii() => css.push(c),
            _ => css.extend(['\\', c]),
        }
    }
    css
}

/// <https://drafts.csswg.org/cssom/#serialize-a-string>
pub(crate) fn string(value: &str) -> String {
    let mut css = String::from('"');
    for c in value.chars() {
        match c {
            _ if c.is_ascii_control() => css += &format!("\\{:x} ", u32::from(c)),
            '"' | '\\' => css.extend(['\\', c]),
            _ => css.push(c),
        }
    }
    css + "\""
}
