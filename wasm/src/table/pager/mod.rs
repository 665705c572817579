//! Finds the controls that lead to a list's other rows.
//!
//! A word such as "Next" is not enough, since a wizard has it too. A control is pressed only if something also shows that
//! it is about pages: its own label, `rel` or address, the name of an element around it, or page numbers, a range of
//! rows or a "Last" beside it. `ownership.rs` decides which list a control belongs to, `controls.rs` reads one control, and
//! `labels.rs` has the words.

mod controls;
mod labels;
mod ownership;

pub(super) use self::labels::is_pager_label;
pub use self::labels::{is_more_label, is_page_label};
use self::{
    controls::{Control, Lead, Source, is_control, spaced_text, with_wrapper},
    labels::{Direction, RowRange},
    ownership::{Owner, common_ancestor},
};
use super::{FoundList, class_words, has_any, words_in};
use crate::{
    capture::{Content, Element, NodeId},
    target::text::{shorten, within},
};

/// How many elements up from a control its pager reaches.
const MAX_PAGER_DEPTH: usize = 6;
const MAX_PAGER_ELEMENTS: usize = 200;
/// How many elements up from a list the element is that also holds its "more" button.
const MAX_MORE_DISTANCE: usize = 5;

#[rustfmt::skip]
const PAGER_NAMES: &[&str] = &[
    "pagination", "paginator", "paginate", "pager", "paging", "pages", "pagenav", "pagenavi", "paginação", "paginación",
    "seitennummerierung",
];
const OTHER_WIDGETS: &[&str] = &[
    "wizard",
    "stepper",
    "step",
    "steps",
    "carousel",
    "slick",
    "swiper",
    "slider",
    "calendar",
    "datepicker",
    "rating",
    "tour",
];

#[derive(Clone, Debug, Default)]
pub(super) struct Pager {
    /// The list has a pager, even if that leads nowhere now.
    pub is_present: bool,
    /// Leads to the first page, or else to the previous one.
    pub earlier: Option<NodeId>,
    pub next: Option<NodeId>,
    pub more: Option<NodeId>,
    /// The label of a control that may lead to more rows, and is not safe to press.
    pub unclear: Option<String>,
    /// The number of the page, or else of its first row.
    pub position: Option<usize>,
    pub range: Option<RowRange>,
}

/// A control, and where it leads.
type Led<'a> = (&'a Control<'a>, Lead);

/// A pager's page numbers.
struct Numbers<'a> {
    holder: Element<'a>,
    current: usize,
    others: Vec<(usize, &'a Control<'a>)>,
}

impl Pager {
    pub fn of<'a>(list: &FoundList<'a>, all: &[FoundList<'a>], url: &str) -> Self {
        let owner = Owner::of(list, all);
        let elements = owner.elements(is_control);
        let controls = elements.iter().copied().filter(|it| is_control(*it)).filter_map(Control::read);
        Self::among(&controls.collect::<Vec<_>>(), &owner, url)
    }

    fn among<'a>(controls: &'a [Control<'a>], owner: &Owner<'a>, url: &str) -> Self {
        let is_own = |control: &Control<'a>| {
            !control.opens_something() && !is_in_other_widget(owner, control.element) && owner.owns(control.element)
        };
        let leads: Vec<_> =
            controls.iter().filter_map(|it| Some((it, it.lead()?))).filter(|(it, _)| is_own(it)).collect();
        let numbered = controls.iter().filter_map(|it| Some((number_in(&it.text)?, it))).filter(|(_, it)| is_own(it));
        let numbers = numbers_among(&numbered.collect::<Vec<_>>(), owner, &leads);

        let (sure, unsure) = split_by_certainty(&leads, numbers.as_ref(), owner);
        let anchors = sure.iter().map(|(control, _)| control.element).chain(numbers.iter().map(|it| it.holder));
        let texts: Vec<_> = anchors.flat_map(|anchor| texts_around(owner, anchor)).collect();
        let range = texts.iter().find_map(|text| labels::row_range_in(text));
        let page_of_pages = texts.iter().find_map(|text| labels::page_of_pages_in(text));
        let page = numbers.as_ref().map(|numbers| numbers.current).or(page_of_pages.map(|(page, _)| page));
        let position = page.or(range.map(|range| range.from));

        let numbered =
            |wanted: usize| numbers.as_ref()?.others.iter().find(|(number, _)| *number == wanted).map(|it| it.1);
        let toward = |direction: Direction| {
            let mut found: Vec<_> = sure.iter().filter(|(_, lead)| lead.direction == direction).collect();
            let best = found.iter().map(|(_, lead)| lead.source).min();
            found.retain(|(control, lead)| Some(lead.source) == best && control.is_enabled);
            found.last().map(|(control, _)| *control)
        };
        let is_at_end = range.is_some_and(|range| range.total.is_some_and(|total| range.to >= total))
            || page_of_pages.is_some_and(|(page, pages)| pages == Some(page));
        // "Next" may also lead to the next ten pages, so the next number comes first.
        let next = page
            .and_then(|page| numbered(page.checked_add(1)?))
            .or_else(|| toward(Direction::Next))
            .filter(|_| !is_at_end);
        let earlier = numbered(1).or_else(|| toward(Direction::First)).or_else(|| toward(Direction::Previous));
        let earlier = earlier.or_else(|| numbered(page?.checked_sub(1)?)).filter(|_| position.is_none_or(|it| it > 1));
        let more = controls.iter().find(|control| is_more_button(control, owner) && is_own(control));

        let is_safe = |control: &&Control| !control.may_write(owner.start, url);
        let is_present = !sure.is_empty() || numbers.is_some() || more.is_some();
        let is_paired = |control: &Control<'a>| {
            let is_previous = |(other, lead): &Led<'a>| {
                lead.direction == Direction::Previous && are_near(owner, other.element, control.element)
            };
            unsure.iter().any(is_previous) && is_near_list(owner, control.element)
        };
        let says_next = |(control, lead): &&Led<'a>| {
            lead.direction == Direction::Next
                && control.is_enabled
                && (lead.source == Source::Words || is_paired(control))
        };
        let knows_next = sure.iter().any(|(_, lead)| lead.direction == Direction::Next);
        let is_settled = knows_next || numbers.is_some() || more.is_some() || is_at_end;
        let unsure = unsure.iter().find(says_next).map(|(control, _)| *control).filter(|_| !is_settled);
        let unclear = next.into_iter().chain(more).find(|control| !is_safe(control)).or(unsure);
        let [earlier, next, more] = [earlier, next, more].map(|it| it.filter(is_safe).map(|it| it.element.id()));
        let unclear = unclear.map(|control| shorten(control.labels.first().map_or("Next", String::as_str), 40));
        Self { is_present, earlier, next, more, unclear, position, range }
    }

    pub fn leads_elsewhere(&self) -> bool {
        self.next.or(self.more).is_some() || self.unclear.is_some() || self.is_past_first_page()
    }

    pub fn is_past_first_page(&self) -> bool {
        self.earlier.is_some() || self.is_known_past_first_page()
    }

    pub fn is_known_past_first_page(&self) -> bool {
        self.position.is_some_and(|position| position > 1)
    }
}

/// Returns the leads that belong to a pager, and the others. Where some show that themselves, being near them is not
/// enough for another, since a wizard's buttons may share a footer with a pager.
fn split_by_certainty<'a>(
    leads: &[Led<'a>],
    numbers: Option<&Numbers<'a>>,
    owner: &Owner<'a>,
) -> (Vec<Led<'a>>, Vec<Led<'a>>) {
    let is_declared = |(control, lead): &Led<'a>| lead.is_about_pages || is_named_as_pager(owner, control.element);
    if leads.iter().any(is_declared) || numbers.is_some_and(|numbers| is_named_as_pager(owner, numbers.holder)) {
        return leads.iter().copied().partition(is_declared);
    }
    let has_pager_beside = |(control, lead): &Led<'a>| {
        // A wizard has no button for its first or its last step.
        let leads_to_end = |(other, lead): &Led<'a>| {
            matches!(lead.direction, Direction::First | Direction::Last)
                && lead.source == Source::Words
                && other.element != control.element
                && are_near(owner, other.element, control.element)
        };
        let counts = |text: String| labels::row_range_in(&text).is_some() || labels::page_of_pages_in(&text).is_some();
        let has_evidence = leads.iter().any(leads_to_end)
            || numbers.is_some_and(|numbers| are_near(owner, numbers.holder, control.element))
            || texts_around(owner, control.element).any(counts);
        has_evidence && !lead.has_unknown_words && !control.is_in_steps()
    };
    leads.iter().copied().partition(has_pager_beside)
}

fn is_near_list<'a>(owner: &Owner<'a>, control: Element<'a>) -> bool {
    owner.root.line().take(MAX_MORE_DISTANCE).any(|up| up.contains(control))
}

fn number_in(text: &str) -> Option<usize> {
    let digits = text.trim_matches(['[', ']', ' ']).replace(',', "");
    digits.parse::<u32>().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit())).map(|it| it as usize)
}

fn names_of(element: Element) -> Vec<String> {
    let names = ["id", "aria-label", "data-testid"].into_iter().filter_map(|name| element.attr(name));
    class_words(element).into_iter().chain(names.chain([element.tag()]).flat_map(words_in)).collect()
}

fn is_named_as_pager(owner: &Owner, control: Element) -> bool {
    let is_named = |element: Element| {
        let words = names_of(element);
        let is_part = |pair: &[String]| {
            pair[0] == "page" && has_any(&pair[1..], &["link", "item", "numbers", "nav", "navigation"])
        };
        has_any(&words, PAGER_NAMES) || words.windows(2).any(is_part)
    };
    owner.surroundings(control).into_iter().take(MAX_PAGER_DEPTH).any(is_named)
}

fn is_in_other_widget(owner: &Owner, control: Element) -> bool {
    let mut around = owner.surroundings(control).into_iter().take(MAX_PAGER_DEPTH);
    // A pager's icons may be called `step-forward`, so only the elements around the control count.
    let is_step = with_wrapper(control).any(|part| part.attr("aria-current") == Some("step"));
    is_step
        || around.any(|up| has_any(&names_of(up), OTHER_WIDGETS) && !has_any(&names_of(up), &["forward", "backward"]))
        || texts_around(owner, control).any(|text| labels::counts_steps(&text))
}

/// The texts of the elements around a control, innermost first. For one that stands beside the list without a box
/// around it, this is the text beside it.
fn texts_around<'a>(owner: &Owner<'a>, control: Element<'a>) -> impl Iterator<Item = String> + use<'a> {
    let is_small = |element: &Element| within(*element).nth(MAX_PAGER_ELEMENTS).is_none();
    let around = owner.surroundings(control);
    let beside = around.last().filter(|_| around.len() <= 2).and_then(|outer| outer.parent()).map(|parent| {
        let part = |child| match child {
            Content::Text(text) => text.to_owned(),
            Content::Element(child) if within(child).nth(8).is_none() && !child.contains(owner.start) => spaced_text(child),
            Content::Element(_) => "|".into(),
        };
        let is_rows = |child: &Content| matches!(child, Content::Element(child) if child.contains(owner.start) || *child == owner.end);
        let content: Vec<_> = parent.content().collect();
        let is_after = control.position() > owner.end.position();
        let side = match is_after {
            true => content.iter().rposition(is_rows).map_or(0, |at| at + 1)..content.len(),
            false => 0..content.iter().position(is_rows).unwrap_or(0),
        };
        content.into_iter().take(side.end).skip(side.start).map(part).collect::<Vec<_>>().join(" ")
    });
    around.into_iter().take(MAX_PAGER_DEPTH).take_while(is_small).map(spaced_text).chain(beside)
}

/// Whether two elements are parts of one pager.
fn are_near<'a>(owner: &Owner<'a>, one: Element<'a>, other: Element<'a>) -> bool {
    let Some(common) = common_ancestor(one, other) else { return false };
    let reach = if common.contains(owner.start) { 2 } else { 4 };
    let is_after = |element: Element| element.position() > owner.start.position() || element == common;
    [one, other].iter().all(|part| part.line().take(reach).any(|up| up == common)) && is_after(one) == is_after(other)
}

/// Finds a rising run of numbers of which one is the current page.
fn numbers_among<'a>(
    numbered: &[(usize, &'a Control<'a>)],
    owner: &Owner<'a>,
    leads: &[(&Control<'a>, Lead)],
) -> Option<Numbers<'a>> {
    let is_marked = |element: Element| {
        with_wrapper(element).any(|part| {
            let words = class_words(part);
            part.attr("aria-current").is_some_and(|it| it != "false")
                || part.is_true("aria-selected")
                || has_any(&words, &["active", "current", "selected", "this"])
        })
    };
    let in_holder = |holder: Element<'a>| {
        let own: Vec<_> =
            numbered.iter().copied().filter(|(_, it)| it.element.line().take(4).any(|up| up == holder)).collect();
        // The current page is often plain text.
        let is_plain = |inner: &Element| {
            !inner.line().take_while(|up| *up != holder).any(is_control) && inner.children().next().is_none()
        };
        let parts = holder.children().filter(|child| !child.contains(owner.start) && within(*child).nth(4).is_none());
        let plain: Vec<_> = parts
            .flat_map(within)
            .filter(is_plain)
            .filter_map(|it| Some((number_in(spaced_text(it).trim())?, it)))
            .collect();
        let mut all: Vec<_> =
            own.iter().map(|(number, it)| (*number, it.element)).chain(plain.iter().copied()).collect();
        all.sort_by_key(|(_, element)| element.position());
        let disabled = own.iter().filter(|(_, it)| !it.is_enabled).map(|(number, _)| *number);
        let unmarked: Vec<_> = plain.iter().map(|(number, _)| *number).chain(disabled).collect();
        let marked = all.iter().find(|(_, element)| is_marked(*element)).map(|(number, _)| *number);
        let current = marked.or(unmarked.first().copied().filter(|_| unmarked.len() == 1))?;
        let is_run =
            all.windows(2).all(|pair| pair[0].0 < pair[1].0) && all.iter().any(|(it, _)| it.abs_diff(current) == 1);
        let is_about_pages = |(_, it): &(usize, &Control<'a>)| {
            it.has_page_address()
                || is_named_as_pager(owner, it.element)
                || it.labels.iter().any(|it| labels::names_page(it))
        };
        let has_next = || leads.iter().any(|(it, _)| are_near(owner, holder, it.element));
        let others = own.iter().copied().filter(|(number, it)| *number != current && it.is_enabled).collect();
        (is_run && (own.iter().any(is_about_pages) || has_next())).then_some(Numbers { holder, current, others })
    };
    numbered.iter().rev().take(40).find_map(|(_, control)| control.element.ancestors().take(3).find_map(in_holder))
}

/// A bare "More" is as often a menu, so it needs a page's address or a class that says more.
fn is_more_button<'a>(control: &Control<'a>, owner: &Owner<'a>) -> bool {
    let element = control.element;
    let names = with_wrapper(element).flat_map(names_of).collect::<Vec<_>>();
    let is_named = has_any(&names, &["loadmore", "morelink", "showmore"])
        || names.windows(2).any(|pair| has_any(&pair[..1], &["load", "show"]) && pair[1] == "more");
    let is_bare = |label: &String| words_in(label) == ["more"];
    let is_labelled = |label: &String| is_more_label(label) && (!is_bare(label) || control.has_page_address());
    let is_unknown = |label: &String| {
        labels::meaning_of(label) == labels::Meaning::Unknown && !label.to_lowercase().contains("less")
    };
    let goes_elsewhere = element.attr("href").is_some_and(|href| {
        !(href.is_empty() || href.starts_with('#') || href.starts_with("javascript:") || control.has_page_address())
    });
    (control.labels.iter().any(is_labelled) || (is_named && control.labels.iter().all(is_unknown)))
        && control.is_enabled
        && !goes_elsewhere
        && element.position() > owner.end.position()
        && is_near_list(owner, element)
        && !owner.has_heading_between(owner.end, element)
}
