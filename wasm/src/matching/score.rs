//! Scores how well one element matches a recorded target.

use tabtrace_schema::{FrameRef, Target, drive::Purpose};

use super::{
    CandidateElement,
    words::{are_opposed, has_content, is_same, overlap, words},
};
use crate::driver::{origin_of, risk};

/// Each kind of evidence, with its points when it matches the recording and when it differs. Evidence that was not
/// recorded scores nothing.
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

/// The agreement, about half way between a match and a mismatch, of a change that is evidence for neither.
const NEUTRAL: f32 = 0.6;
/// The share of its row's words that an element with an identifying attribute must still have.
const MIN_ROW_OVERLAP: f32 = 0.5;

/// Groups of roles that a page may swap for each other without changing the meaning.
const INTERCHANGEABLE_ROLES: &[&[&str]] = &[
    &["button", "link", "menuitem", "tab", "generic"],
    &["textbox", "searchbox", "combobox", "spinbutton"],
    &["checkbox", "switch", "menuitemcheckbox"],
    &["option", "listitem", "menuitem", "generic"],
];
pub(super) const FIELD_ROLES: &[&str] = &["textbox", "searchbox", "combobox", "spinbutton", "slider", "listbox"];
/// Roles whose text describes an action, and so may be reworded. The text of an option or a cell is data, so other text
/// means another element.
pub(super) const COMMAND_ROLES: &[&str] = &["button", "link", "tab", "checkbox", "switch"];

/// Why an element cannot be accepted as the recorded one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RejectionReason {
    OtherKind,
    OtherWords,
    OtherAction,
    OtherRow,
    OtherFrame,
    TooLittleEvidence,
    Rivals,
}

impl RejectionReason {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::OtherKind => "the nearest element is of another kind",
            Self::OtherWords => "the nearest element reads differently",
            Self::OtherAction => "the element's new words say that it does something else",
            Self::OtherRow => "the nearest element's row or card reads differently",
            Self::OtherFrame => "the nearest element is in another frame",
            Self::TooLittleEvidence => "too little is left of what was recorded",
            Self::Rivals => "several elements fit about as well",
        }
    }
}

pub(super) struct MatchScore {
    pub points: i32,
    pub changed: Vec<&'static str>,
    /// True if the element shares an attribute with the recorded one that no other element is likely to have.
    pub has_identity: bool,
    /// A reason to reject the element, whatever its points.
    pub doubt: Option<RejectionReason>,
}

/// For each kind of evidence that was recorded, how well it agrees, from 0 to 1.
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

pub(super) fn fit(recorded: &Target, purpose: Purpose, seen: &CandidateElement) -> MatchScore {
    let mut evidence = gather(recorded, purpose, seen);
    let changed = SCORES.iter().map(|(kind, ..)| *kind).filter(|kind| evidence.is_below(kind, 1.0)).collect();
    let has_identity = has_identity(recorded, &evidence);
    // An element that reads differently has only taken over a numbered id.
    if evidence.agrees("id") && !has_identity && evidence.is_below("name", 0.9) && !evidence.agrees("test id") {
        evidence.0.retain(|(kind, _)| !["id", "selector"].contains(kind));
    }
    MatchScore {
        points: evidence.points(),
        changed,
        has_identity,
        doubt: doubt(recorded, &seen.target, &evidence, has_identity),
    }
}

fn gather(
    recorded: &Target,
    purpose: Purpose,
    CandidateElement { target: seen, is_selected, .. }: &CandidateElement,
) -> Evidence {
    let whether = |holds: bool| Some(f32::from(u8::from(holds)));
    let mut evidence = Evidence::default();
    let is_interchangeable =
        INTERCHANGEABLE_ROLES.iter().any(|roles| [recorded, seen].iter().all(|one| roles.contains(&&*one.role)));
    evidence.add(
        "role",
        if recorded.role != seen.role && is_interchangeable { Some(0.75) } else { whether(recorded.role == seen.role) },
    );
    // A node of a diagram is not its entry in a palette or a legend.
    evidence.add("role", ((recorded.tag == "g") != (seen.tag == "g") && recorded.role == "generic").then_some(0.0));
    evidence.add("tag", whether(recorded.tag == seen.tag).filter(|_| !recorded.tag.is_empty()));
    if purpose == Purpose::Contain {
        evidence.add("name", similarity(&recorded.name, &seen.name));
    } else {
        let was_blank = display_name(recorded).is_empty() && !display_name(seen).is_empty();
        // A menu that was open inside the element is in its recorded name, and not in its text.
        let is_without_menu = recorded.text.as_deref().is_some_and(|text| {
            text == display_name(seen)
                && recorded.name.strip_prefix(text).is_some_and(|menu| menu.split(' ').count() > 2)
        });
        let name = if is_without_menu { Some(1.0) } else { similarity(display_name(recorded), display_name(seen)) };
        evidence.add("name", if was_blank { Some(0.0) } else { name });
        evidence.add("context", context(recorded, seen));
    }
    let label = seen.label.as_ref().unwrap_or(&seen.name);
    evidence.add("label", recorded.label.as_ref().and_then(|recorded| similarity(recorded, label)));
    for (name, value) in recorded.attributes.iter().filter(|(_, value)| has_content(value) && **value != recorded.name)
    {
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
            // A missing attribute counts less against the element than a different value does.
            None => Some(if kind == "type" { NEUTRAL } else { 0.2 }),
        };
        evidence.add(kind, agreement);
    }
    let kind = if recorded.selector.contains(":nth-child(") { "position" } else { "selector" };
    evidence.add(kind, whether(*is_selected).filter(|_| has_content(&recorded.selector)));
    let has_hosts = !(recorded.shadow_hosts.is_empty() && seen.shadow_hosts.is_empty());
    evidence.add("shadow hosts", whether(recorded.shadow_hosts == seen.shadow_hosts).filter(|_| has_hosts));
    evidence.add("frames", frames(&recorded.frames, &seen.frames));
    evidence
}

/// Returns the element's accessible name or, if it has none, its text.
pub(super) fn display_name(target: &Target) -> &str {
    let texts = [Some(&target.name), target.text.as_ref()];
    texts.into_iter().flatten().find(|text| !text.is_empty()).map_or("", String::as_str)
}

/// Compares two texts, from 0 to 1. Case and punctuation matter little, but any changed word at least halves the
/// result.
fn similarity(recorded: &str, seen: &str) -> Option<f32> {
    let (was, is) = (words(recorded), words(seen));
    has_content(recorded).then(|| match () {
        () if is_same(recorded, seen) => 1.0,
        () if was == is && !was.is_empty() => 0.9,
        () => overlap(&was, &is) * 0.5,
    })
}

/// Compares the words of the two rows in any order, leaving out each element's own words.
fn context(recorded: &Target, seen: &Target) -> Option<f32> {
    let row = recorded.context.as_deref()?;
    let beside = |target: &Target| {
        let mut row = words(target.context.as_deref().unwrap_or_default());
        for word in [Some(display_name(target)), target.label.as_deref()].into_iter().flatten().flat_map(words) {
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

fn is_address(href: &str) -> bool {
    !href.ends_with('#') && !href.starts_with("javascript:")
}

/// A page may offer one link twice, such as above and below a text.
pub(super) fn are_same_link(one: &Target, other: &Target) -> bool {
    let href = one.attributes.get("href").filter(|href| is_address(href) && !href.contains(['#', '…']));
    href.is_some() && href == other.attributes.get("href") && (&one.name, &one.item) == (&other.name, &other.item)
}

fn has_identity(recorded: &Target, evidence: &Evidence) -> bool {
    let holds = |kind: &str, name: &str, fits: &dyn Fn(&str) -> bool| {
        evidence.agrees(kind) && recorded.attributes.get(name).is_some_and(|value| fits(value))
    };
    // A number in an id is usually a row's index, which another row can take over.
    let is_stable =
        |value: &str| FIELD_ROLES.contains(&&*recorded.role) || !value.contains(|c: char| c.is_ascii_digit());
    holds("id", "id", &is_stable)
        || holds("address", "href", &is_address)
        || (holds("field name", "name", &is_stable) && recorded.role != "radio" && !evidence.is_below("value", 1.0))
}

fn doubt(recorded: &Target, seen: &Target, evidence: &Evidence, has_identity: bool) -> Option<RejectionReason> {
    let has_role = |roles: &[&str]| roles.contains(&recorded.role.as_str());
    let (is_reworded, was, is) = (evidence.is_below("name", 0.9), display_name(recorded), display_name(seen));
    // Every row's button may have the same test id. The recorded selector uses it only if it was unique.
    let has_own_test_id =
        evidence.agrees("test id") && evidence.agrees("selector") && (has_role(COMMAND_ROLES) || has_role(FIELD_ROLES));
    let least_context = if has_identity { NEUTRAL * MIN_ROW_OVERLAP } else { 1.0 };
    if evidence.of("role") == Some(0.0) {
        Some(RejectionReason::OtherKind)
    } else if is_reworded && !has_identity && !has_own_test_id {
        Some(RejectionReason::OtherWords)
    } else if is_reworded && !has_role(FIELD_ROLES) && is_other_action(was, is) {
        Some(RejectionReason::OtherAction)
    } else if evidence.of("frames") == Some(0.0) {
        Some(RejectionReason::OtherFrame)
    } else {
        evidence.is_below("context", least_context).then_some(RejectionReason::OtherRow)
    }
}

pub(super) fn is_other_action(was: &str, is: &str) -> bool {
    risk::of_text(was) != risk::of_text(is) || are_opposed(was, is)
}
