//! Leaves out the clicks that paged through a list to a row, since a run turns the pages by itself.

use super::{found_values::chosen_record, merged_steps::MergedStep};
use crate::runs::{
    skill::plan::Verb,
    template::{has_phrase, words},
};

/// The words of the query parameters and path segments that say which part of a list is shown.
const PAGE_KEYS: &[&str] =
    &["page", "paged", "p", "pg", "pagenum", "offset", "start", "pos", "skip", "cursor", "after"];
const PAGER_WORDS: &[&str] = &["pagination", "paginator", "paginate", "pager", "paging", "page", "pages"];
const MORE_LABELS: &[&str] = &["load more", "show more", "view more", "see more", "more results"];
const DIRECTIONS: &[&str] = &["next", "previous", "prev", "first", "last", "older", "newer", "page"];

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

/// A wizard has a "Next" too, so the label alone does not decide.
pub fn is_page_turn(merged: &MergedStep) -> bool {
    let Some(target) = merged.target().filter(|_| merged.is(Verb::Click) && !merged.action.once) else { return false };
    let label = merged.element_name();
    let is_number = |word: &String| word.chars().all(|c| c.is_ascii_digit());
    let is_pager_label =
        words(label).iter().all(is_number) || (words(label).len() <= 4 && has_phrase(label, DIRECTIONS));
    let lists = merged.before.rows.iter().flat_map(|row| [&row.shape.list, &row.shape.kind, &row.shape.classes]);
    let mut markup = lists.chain([&target.selector, &target.name]).chain(target.attributes.get("title"));
    let is_in_pager = markup.any(|text| has_phrase(text, PAGER_WORDS));
    let stays_in_list = merged.arrival.as_ref().is_none_or(|to| without_page(to) == without_page(&merged.at));
    let has_page_in_url = merged.arrival.as_ref().is_some_and(|to| has_phrase(path_and_query(to), PAGE_KEYS));
    let has_same_headings = merged.before.headings.first() == merged.after.headings.first();
    stays_in_list
        && (has_phrase(label, MORE_LABELS) || (is_pager_label && has_same_headings && (is_in_pager || has_page_in_url)))
}

fn path_and_query(url: &str) -> &str {
    url.splitn(4, '/').nth(3).unwrap_or_default()
}

/// The words of a URL's path, but for those that number a page.
fn without_page(url: &str) -> Vec<String> {
    let mut path = words(url.split(['?', '#']).next().unwrap_or_default());
    if path.len() >= 2 && PAGE_KEYS.contains(&&*path[path.len() - 2]) {
        path.truncate(path.len() - 2);
    }
    path
}
