//! Leaves out the clicks that paged through a list to a row, since a run turns the pages by itself.

use std::collections::BTreeSet;

use tabtrace_wasm::table::{is_more_label, is_page_label};

use super::{found_values::chosen_record, merged_steps::MergedStep};
use crate::runs::{
    skill::plan::Verb,
    template::{has_phrase, words},
};

/// The words of the query parameters whose number says which part of a list is shown.
const PAGE_KEYS: &[&str] = &["page", "paged", "p", "pg", "pagenum", "offset", "start", "pos", "skip"];
/// These labels are as often those of a row's menu.
const BARE_MORE: &[&str] = &["more", "더보기"];
const PAGER_WORDS: &[&str] = &["pagination", "paginator", "paginate", "pager", "paging"];

/// Removes those clicks from `numbers`, which has the positions of the needed steps. The step after them gets a target that
/// is found by its row.
pub fn leave_out(merged_steps: &mut [MergedStep], numbers: &mut Vec<usize>) {
    let mut kept: Vec<usize> = Vec::new();
    for &number in numbers.iter() {
        let merged = &merged_steps[number - 1];
        let is_turn = |earlier: &&usize| {
            let earlier = &merged_steps[**earlier - 1];
            earlier.action.tab == merged.action.tab && is_page_turn(earlier)
        };
        let turns = kept.iter().rev().take_while(is_turn).count();
        if let Some((record, target)) = chosen_record(merged).zip(merged.target()).filter(|_| turns > 0) {
            merged_steps[number - 1].action.target = Some(record.choice.apply(target));
            kept.truncate(kept.len() - turns);
        }
        kept.push(number);
    }
    *numbers = kept;
}

/// A wizard has a "Next" too, and a calendar a "Next week", so the label alone does not decide.
pub fn is_page_turn(merged: &MergedStep) -> bool {
    let Some(target) = merged.target().filter(|_| merged.is(Verb::Click) && !merged.action.once) else { return false };
    let label = merged.element_name();
    let is_bare = BARE_MORE.contains(&&*words(label).into_iter().filter(|word| !is_number(word)).collect::<String>());
    let asks_for_more = is_more_label(label) && !is_bare && merged.action.effect.opens.is_none();
    let lists = merged.before.rows.iter().flat_map(|row| [&row.shape.list, &row.shape.kind, &row.shape.classes]);
    let is_in_pager = lists.chain([&target.selector]).any(|markup| has_phrase(markup, PAGER_WORDS))
        || [&target.name].into_iter().chain(target.attributes.get("title")).any(|name| has_phrase(name, &["page"]));
    let has_same_heading = merged.before.headings.first() == merged.after.headings.first();
    let (from, to) = (Place::of(&merged.at), Place::of(merged.arrival.as_ref().unwrap_or(&merged.at)));
    // A pager's links may spell out the list's default filters.
    let keeps_filters = from
        .filters
        .iter()
        .all(|filter| to.filters.iter().all(|other| other.0 != filter.0) || to.filters.contains(filter));
    let turns_page = match is_in_pager {
        true => keeps_filters,
        false => !words(label).is_empty() && from.filters == to.filters && from.page != to.page,
    };
    from.path == to.path
        && ((asks_for_more && keeps_filters) || (is_page_label(label) && has_same_heading && turns_page))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_digit())
}

/// A URL, taken apart into what says which list it is, and which page of that.
#[derive(Default)]
struct Place {
    path: Vec<String>,
    filters: BTreeSet<(String, String)>,
    page: Vec<String>,
}

impl Place {
    fn of(url: &str) -> Self {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let mut place = Self { path: words(path), ..Self::default() };
        if let [.., key, number] = &place.path[..]
            && key == "page"
            && is_number(number)
        {
            place.page = place.path.split_off(place.path.len() - 2);
        }
        for (key, value) in url::form_urlencoded::parse(query.split('#').next().unwrap_or_default().as_bytes()) {
            match has_phrase(&key, &["cursor"]) || (has_phrase(&key, PAGE_KEYS) && is_number(&value)) {
                true => place.page.push(value.into()),
                false => drop(place.filters.insert((key.into(), value.into()))),
            }
        }
        place
    }
}
