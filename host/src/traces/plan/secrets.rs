//! Names the secrets of a recording, which are the values that its trace does not contain.

use tabtrace_schema::{REDACTED, Target, WITHHELD};

use super::{NeededSecret, Text};
use crate::base::text::clipped;

const MAX_NAME_CHARS: usize = 32;
/// The lengths at which a trace truncates a URL and a value.
const CUT_LENGTHS: [usize; 2] = [2000, 20_000];

#[derive(Default)]
pub(super) struct Secrets {
    pub all: Vec<NeededSecret>,
    /// The tab, field and secret name of each field that has got a secret since its tab last submitted or navigated.
    open: Vec<(u32, Target, String)>,
}

/// Whether the trace has the complete text, neither redacted nor truncated.
pub fn is_whole(text: &str) -> bool {
    !is_cut(text) && !text.contains(REDACTED) && !text.contains(WITHHELD)
}

pub(super) fn is_cut(text: &str) -> bool {
    text.ends_with('…') && CUT_LENGTHS.iter().any(|most| text.chars().count().abs_diff(*most) <= REDACTED.len())
}

impl Secrets {
    pub fn text(&mut self, text: &str, stem: &str, purpose: &str) -> Text {
        if is_whole(text) { Text::Plain(text.into()) } else { Text::Secret(self.add(stem, purpose)) }
    }

    /// The name of the secret for a field. Retyping the field keeps the name. After a submission the field gets a new
    /// name, since the first value may have been wrong.
    pub fn of_field(&mut self, tab: u32, field: &Target) -> String {
        if let Some((.., name)) = self.open.iter().find(|(at, known, _)| *at == tab && is_same_element(known, field)) {
            return name.clone();
        }
        let names = [field.attributes.get("name"), field.attributes.get("id"), Some(&field.name)];
        let stem = names.into_iter().flatten().find(|name| is_whole(name) && !variable(name).is_empty());
        let called = [Some(&field.name), field.label.as_ref()].into_iter().flatten().find(|name| !name.is_empty());
        let purpose = format!("the field “{}”", clipped(called.unwrap_or(&field.selector), 60));
        let name = self.add(stem.map_or("SECRET", String::as_str), &purpose);
        self.open.push((tab, field.clone(), name.clone()));
        name
    }

    pub fn sent(&mut self, tab: u32) {
        self.open.retain(|(at, ..)| *at != tab);
    }

    fn add(&mut self, stem: &str, purpose: &str) -> String {
        let stem = variable(stem);
        let names = (1..).map(|n| if n == 1 { stem.clone() } else { format!("{stem}_{n}") });
        let name =
            names.into_iter().find(|name| self.all.iter().all(|secret| secret.name != *name)).unwrap_or_default();
        self.all.push(NeededSecret { name: name.clone(), purpose: clipped(purpose, 200), origin: None });
        name
    }
}

pub fn is_same_element(a: &Target, b: &Target) -> bool {
    (&a.selector, &a.shadow_hosts, &a.frames) == (&b.selector, &b.shadow_hosts, &b.frames)
}

/// Converts a field's name to the style of an environment variable: `user[password]` becomes `USER_PASSWORD`.
fn variable(name: &str) -> String {
    let name = name.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).to_ascii_uppercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("_").chars().take(MAX_NAME_CHARS).collect::<String>().trim_end_matches('_').into()
}
