//! How well one element fits a recorded target.

use tabtrace_schema::{FrameRef, Target, drive::Purpose};

use super::{
    Seen,
    words::{are_opposed, is_same, is_told, overlap, words},
};
use crate::driver::{origin_of, risk};

/// The points for a kind of evidence that is as it was recorded, and for one that is not. What the recording does not
/// have counts for nothing.
#[rustfmt::skip]
const SCORES: &[(&str, i32, i32)] = &[
    ("name",         40, -20),
    ("test id",      40, -20),
    ("context",      30, -40),
    ("id",           25,  -5),
    ("field name",   25, -15),
    ("selector",     20,   0),
    ("value",        15, -25),
    ("address",      15, -10),
    ("label",        15,  -5),
    ("role",         10, -30),
    ("position",      8,   0),
    ("hint",          5,  -3),
    ("frames",        5, -40),
    ("type",          4, -15),
    ("tag",           4,  -4),
    ("shadow hosts",  3,  -5),
];

/// Half way between the two, for what has changed in a way that says nothing.
const NEUTRAL: f32 = 0.6;
/// A row of an element with an identity of its own may differ from the recorded one up to here.
const LEAST_OVERLAP: f32 = 0.5;

/// A page may swap one for another of its group, and mean the same.
const KINDRED_ROLES: &[&[&str]] = &[
    &["button", "link", "menuitem", "tab", "generic"],
    &["textbox", "searchbox", "combobox", "spinbutton"],
    &["checkbox", "switch", "menuitemcheckbox"],
    &["option", "listitem", "menuitem", "generic"],
];
pub(super) const FIELD_ROLES: &[&str] = &["textbox", "searchbox", "combobox", "spinbutton", "slider", "listbox"];
/// Their words say what they are for. Those of an option or a cell are data, and other words are another thing.
pub(super) const COMMAND_ROLES: &[&str] = &["button", "link", "tab", "checkbox", "switch"];

/// Why an element cannot be taken for the recorded one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    OtherKind,
    OtherWords,
    OtherDeed,
    OtherRow,
    OtherFrame,
    Slight,
    Rivals,
}

impl Doubt {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::OtherKind => "the nearest element is of another kind",
            Self::OtherWords => "the nearest element reads differently",
            Self::OtherDeed => "the element's new words say that it does something else",
            Self::OtherRow => "the nearest element's row or card reads differently",
            Self::OtherFrame => "the nearest element is in another frame",
            Self::Slight => "too little is left of what was recorded",
            Self::Rivals => "several elements fit about as well",
        }
    }
}

pub(super) struct Fit {
    pub points: i32,
    pub changed: Vec<&'static str>,
    /// It has an attribute of the recorded element that no other is likely to have.
    pub has_identity: bool,
    /// It holds whatever the points.
    pub doubt: Option<Doubt>,
}

/// For each kind of evidence that was recorded, how far it agrees, from 0 to 1.
#[derive(Default)]
struct Evidence(Vec<(&'static str, f32)>);

impl Evidence {
    fn add(&mut self, kind: &'static str, agreement: Option<f32>) {
        self.0.extend(agreement.map(|agreement| (kind, agreement)));
    }

    fn of(&self, kind: &str) -> Option<f32> {
        self.0.iter().filter(|(known, _)| *known == kind).map(|(_, agreement)| *agreement).reduce(f32::min)
    }

    fn agrees(&self, kind: &str) -> bool {
        self.of(kind) == Some(1.0)
    }

    fn is_below(&self, kind: &str, least: f32) -> bool {
        self.of(kind).is_some_and(|agreement| agreement < least)
    }

    fn points(&self) -> i32 {
        let points = SCORES.iter().filter_map(|&(kind, same, other)| {
            self.of(kind).map(|agreement| other as f32 + (same - other) as f32 * agreement)
        });
        points.sum::<f32>().round() as i32
    }
}

pub(super) fn fit(recorded: &Target, purpose: Purpose, seen: &Seen) -> Fit {
    let evidence = gather(recorded, purpose, seen);
    let changed = SCORES.iter().map(|(kind, ..)| *kind).filter(|kind| evidence.is_below(kind, 1.0)).collect();
    let has_identity = has_identity(recorded, &evidence);
    Fit {
        points: evidence.points(),
        changed,
        has_identity,
        doubt: doubt(recorded, &seen.target, &evidence, has_identity),
    }
}

fn gather(recorded: &Target, purpose: Purpose, Seen { target: seen, is_selected, .. }: &Seen) -> Evidence {
    let whether = |holds: bool| Some(f32::from(u8::from(holds)));
    let mut evidence = Evidence::default();
    let is_kindred = KINDRED_ROLES.iter().any(|roles| [recorded, seen].iter().all(|one| roles.contains(&&*one.role)));
    evidence.add(
        "role",
        if recorded.role != seen.role && is_kindred { Some(0.75) } else { whether(recorded.role == seen.role) },
    );
    evidence.add("tag", whether(recorded.tag == seen.tag).filter(|_| !recorded.tag.is_empty()));
    if purpose == Purpose::Contain {
        evidence.add("name", likeness(&recorded.name, &seen.name));
    } else {
        let was_blank = reading(recorded).is_empty() && !reading(seen).is_empty();
        evidence.add("name", if was_blank { Some(0.0) } else { likeness(reading(recorded), reading(seen)) });
        evidence.add("context", context(recorded, seen));
    }
    let label = seen.label.as_ref().unwrap_or(&seen.name);
    evidence.add("label", recorded.label.as_ref().and_then(|recorded| likeness(recorded, label)));
    for (name, value) in recorded.attributes.iter().filter(|(_, value)| is_told(value) && **value != recorded.name) {
        let kind = match name.as_str() {
            "id" => "id",
            "name" | "for" => "field name",
            "value" => "value",
            "type" => "type",
            "href" | "action" | "src" => "address",
            _ if name.starts_with("data-") => "test id",
            _ => "hint",
        };
        let agreement = match seen.attributes.get(name) {
            Some(seen) => whether(is_same(value, seen)),
            // One that has gone says less against the element than one with another value.
            None => Some(if kind == "type" { NEUTRAL } else { 0.2 }),
        };
        evidence.add(kind, agreement);
    }
    let kind = if recorded.selector.contains(":nth-child(") { "position" } else { "selector" };
    evidence.add(kind, whether(*is_selected).filter(|_| is_told(&recorded.selector)));
    let has_hosts = !(recorded.shadow_hosts.is_empty() && seen.shadow_hosts.is_empty());
    evidence.add("shadow hosts", whether(recorded.shadow_hosts == seen.shadow_hosts).filter(|_| has_hosts));
    evidence.add("frames", frames(&recorded.frames, &seen.frames));
    evidence
}

/// What a person would call the element.
pub(super) fn reading(target: &Target) -> &str {
    let texts = [Some(&target.name), target.text.as_ref()];
    texts.into_iter().flatten().find(|text| !text.is_empty()).map_or("", String::as_str)
}

/// Case and punctuation change little. Other words change much, however many stay.
fn likeness(recorded: &str, seen: &str) -> Option<f32> {
    let (was, is) = (words(recorded), words(seen));
    is_told(recorded).then(|| match () {
        () if is_same(recorded, seen) => 1.0,
        () if was == is && !was.is_empty() => 0.9,
        () => overlap(&was, &is) * 0.5,
    })
}

/// By what the row says beside the element's own words, in any order.
fn context(recorded: &Target, seen: &Target) -> Option<f32> {
    let row = recorded.context.as_deref()?;
    let beside = |target: &Target| {
        let mut row = words(target.context.as_deref().unwrap_or_default());
        for word in [Some(reading(target)), target.label.as_deref()].into_iter().flatten().flat_map(words) {
            row.iter().position(|other| *other == word).map(|at| row.remove(at));
        }
        row.sort();
        row
    };
    let (was, is) = (beside(recorded), beside(seen));
    (!was.is_empty()).then(|| match &seen.context {
        Some(seen) if was == is || is_same(row, seen) => 1.0,
        Some(_) if !is.is_empty() => overlap(&was, &is) * NEUTRAL,
        _ => NEUTRAL * 0.75,
    })
}

fn frames(recorded: &[FrameRef], seen: &[FrameRef]) -> Option<f32> {
    let page = |frame: &FrameRef| frame.url.split(['?', '#']).next().unwrap_or_default().to_owned();
    let agreement = |(was, is): (&FrameRef, &FrameRef)| {
        let is_named_so = !was.name.is_empty() && was.name == is.name;
        let is_placed_so =
            was.selector.is_some() && (&was.selector, &was.shadow_hosts) == (&is.selector, &is.shadow_hosts);
        let shows_the_same = is_same(&page(was), &page(is));
        match () {
            () if origin_of(&was.url) != origin_of(&is.url) => 0.0,
            () if was.name == is.name && (is_placed_so || (was.selector.is_none() && shows_the_same)) => 1.0,
            () if is_named_so || is_placed_so || (shows_the_same && was.name.is_empty()) => 0.9,
            () => 0.0,
        }
    };
    if recorded.len() == seen.len() { recorded.iter().zip(seen).map(agreement).reduce(f32::min) } else { Some(0.0) }
}

fn has_identity(recorded: &Target, evidence: &Evidence) -> bool {
    let holds = |kind: &str, name: &str, fits: &dyn Fn(&str) -> bool| {
        evidence.agrees(kind) && recorded.attributes.get(name).is_some_and(|value| fits(value))
    };
    // A number in an id is mostly a row's place, which another row can take.
    let is_lasting =
        |value: &str| FIELD_ROLES.contains(&&*recorded.role) || !value.contains(|c: char| c.is_ascii_digit());
    let is_address = |href: &str| !href.ends_with('#') && !href.starts_with("javascript:");
    holds("id", "id", &is_lasting)
        || holds("address", "href", &is_address)
        || (holds("field name", "name", &is_lasting) && recorded.role != "radio" && !evidence.is_below("value", 1.0))
}

fn doubt(recorded: &Target, seen: &Target, evidence: &Evidence, has_identity: bool) -> Option<Doubt> {
    let has_role = |roles: &[&str]| roles.contains(&recorded.role.as_str());
    let (is_reworded, was, is) = (evidence.is_below("name", 0.9), reading(recorded), reading(seen));
    // Every row's button may have the same test id. The selector is only that where no other element had it.
    let has_own_test_id =
        evidence.agrees("test id") && evidence.agrees("selector") && (has_role(COMMAND_ROLES) || has_role(FIELD_ROLES));
    let least_context = if has_identity { NEUTRAL * LEAST_OVERLAP } else { 1.0 };
    if evidence.of("role") == Some(0.0) {
        Some(Doubt::OtherKind)
    } else if is_reworded && !has_identity && !has_own_test_id {
        Some(Doubt::OtherWords)
    } else if is_reworded && !has_role(FIELD_ROLES) && is_other_deed(was, is) {
        Some(Doubt::OtherDeed)
    } else if evidence.of("frames") == Some(0.0) {
        Some(Doubt::OtherFrame)
    } else {
        evidence.is_below("context", least_context).then_some(Doubt::OtherRow)
    }
}

pub(super) fn is_other_deed(was: &str, is: &str) -> bool {
    risk::of_text(was) != risk::of_text(is) || are_opposed(was, is)
}
