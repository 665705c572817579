//! Decides whether a control belongs to a list, or to a row, to another list or to a dialog.

use std::collections::HashSet;

use crate::{
    aria::role_of,
    capture::{Element, NodeId},
    table::FoundList,
    target::text::within,
};

/// A list of cards with less than this share of the list's score is too slight to have a pager of its own.
const MIN_RIVAL_SHARE: f32 = 0.1;

pub(super) struct Owner<'a> {
    pub root: Element<'a>,
    /// The first and the last element of the list, between which no control of its own is.
    pub start: Element<'a>,
    pub end: Element<'a>,
    /// The list's controls are all in this element.
    region: Element<'a>,
    rivals: Vec<Element<'a>>,
    /// The records of this list and of its rivals.
    rows: HashSet<NodeId>,
}

fn is_dialog(element: Element) -> bool {
    element.tag() == "dialog" || matches!(element.attr("role"), Some("dialog" | "alertdialog"))
}

/// The innermost element that holds both.
pub(super) fn common_ancestor<'a>(one: Element<'a>, other: Element<'a>) -> Option<Element<'a>> {
    let line: Vec<_> = other.line().collect();
    one.line().find(|up| line.contains(up))
}

impl<'a> Owner<'a> {
    pub fn of(list: &FoundList<'a>, all: &[FoundList<'a>]) -> Self {
        let least = MIN_RIVAL_SHARE * list.score();
        let is_real = |other: &&FoundList| {
            let is_regular = other.regularity >= 0.7 && other.rows.len() > 2 && !other.is_aside() && !other.is_pager();
            !std::ptr::eq(*other, list) && (other.has_headings || (is_regular && other.score() >= least))
        };
        let parts = |list: &FoundList<'a>| list.rows.iter().flat_map(|row| row.parts.clone()).collect::<Vec<_>>();
        let own_rows = parts(list);
        let mut rows: HashSet<_> = own_rows.iter().map(|row| row.id()).collect();
        let own_ids = rows.clone();
        let (mut rivals, mut outer_rows) = (Vec::new(), Vec::new());
        for other in all.iter().filter(is_real).filter(|other| !other.root.line().any(|up| own_ids.contains(&up.id())))
        {
            let other_rows = parts(other);
            // The same rows may have been read in two ways, as cards and as the lines that they are in.
            let first = own_rows.first().copied().unwrap_or(list.root);
            match other_rows.iter().find(|row| row.contains(first)) {
                Some(outer) if outer.contains(list.root) => outer_rows.push(*outer),
                Some(_) => {}
                None => {
                    rivals.push(other_rows.first().copied().filter(|_| !other.is_grid).unwrap_or(other.root));
                    rows.extend(other_rows.iter().map(|row| row.id()));
                }
            }
        }
        let mut line = list.root.line();
        let region = line.find(|up| is_dialog(*up) || outer_rows.contains(up) || up.parent().is_none());
        let [start, end] = [own_rows.first(), own_rows.last()].map(|row| row.copied().unwrap_or(list.root));
        Self { root: list.root, start, end, region: region.unwrap_or(list.root), rivals, rows }
    }

    /// The elements of the region that are in no row and in no other dialog, in the order of the document. The search
    /// does not enter an element for which `is_leaf` is true.
    pub fn elements(&self, is_leaf: impl Fn(Element) -> bool) -> Vec<Element<'a>> {
        let (mut found, mut pending) = (Vec::new(), vec![self.region]);
        while let Some(element) = pending.pop() {
            found.push(element);
            if element == self.region || !is_leaf(element) {
                let first = pending.len();
                pending
                    .extend(element.children().filter(|child| !self.rows.contains(&child.id()) && !is_dialog(*child)));
                pending[first..].reverse();
            }
        }
        found
    }

    /// A control belongs to the list with which it shares the innermost element. Among several, it belongs to the last
    /// one before it, unless a heading has begun another section since.
    pub fn owns(&self, control: Element<'a>) -> bool {
        if control.attr("aria-controls").is_some_and(|id| self.root.attr("id") == Some(id)) {
            return true;
        }
        let depth = |list: Element<'a>| common_ancestor(control, list).map_or(0, |common| common.line().count());
        let own_depth = depth(self.start);
        if self.rivals.iter().any(|rival| depth(*rival) > own_depth) {
            return false;
        }
        let mut lists: Vec<_> = self.rivals.iter().copied().filter(|rival| depth(*rival) == own_depth).collect();
        if lists.is_empty() {
            return true;
        }
        lists.push(self.start);
        lists.sort_by_key(|list| list.position());
        let (before, after) = lists.split_at(lists.partition_point(|list| list.position() < control.position()));
        let last_before = before.last().filter(|list| !self.has_heading_between(**list, control));
        last_before.or(after.first()) == Some(&self.start)
    }

    pub fn has_heading_between(&self, earlier: Element<'a>, later: Element<'a>) -> bool {
        let is_between = |inner: &Element| (earlier.position()..later.position()).contains(&inner.position());
        let is_in_row = |heading: Element| heading.line().any(|up| self.rows.contains(&up.id()) || up == later);
        let mut between = common_ancestor(earlier, later).into_iter().flat_map(within).filter(is_between);
        between.any(|inner| role_of(inner) == "heading" && !is_in_row(inner) && !inner.node().clips)
    }

    /// The elements around a control that do not hold the list, innermost first, and beginning with the control.
    pub fn surroundings(&self, control: Element<'a>) -> Vec<Element<'a>> {
        let line: Vec<_> = self.start.line().collect();
        control.line().take_while(|up| !line.contains(up)).collect()
    }
}
