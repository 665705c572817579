//! Picks one of a document's lists: the main one, the one at an element, or one that was seen before.

use std::collections::{BTreeSet, HashMap, HashSet};

use tabtrace_schema::{
    drive::RowTexts,
    evidence::{ListIdentity, RowLookup},
};

use super::{FoundList, box_of, cards, cell_text::CellText, class_words, grids, has_any, pager};
use crate::{
    aria::{name_of, role_of},
    capture::{Capture, Element, NodeId},
    matching::recorded_rows,
    rows::shape::{self, agreement},
    target::text::{shorten, within},
};

/// A list with a lower score is a menu or a part of the layout, and never the main list.
pub(super) const MIN_MAIN_SCORE: f32 = 0.5;
const MIN_AGREEMENT: f32 = 0.5;
const MAX_NAME_CHARS: usize = 80;
/// How many elements up a list's heading may be.
const MAX_HEADING_DISTANCE: usize = 6;

const SIDE_ROLES: &[&str] =
    &["navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "tablist", "toolbar"];
const SIDE_CLASSES: &[&str] = &["nav", "navbar", "menu", "sidebar", "breadcrumb", "breadcrumbs", "tabs", "toolbar"];

#[derive(Clone, Debug)]
pub enum WantedList {
    Main,
    /// The list that the element is, holds or is in.
    Around(NodeId),
    /// The list that a recorded row belongs to.
    Recorded(RowLookup),
    Like(ListIdentity),
}

pub(super) struct Lists<'a> {
    survey: &'a Capture,
    /// In the order of the document.
    pub all: Vec<FoundList<'a>>,
    /// For a recorded list, the texts of each row by its element.
    pub evidence: HashMap<NodeId, RowTexts>,
}

impl<'a> Lists<'a> {
    pub fn find(survey: &'a Capture, wanted: &WantedList) -> Self {
        let mut all = grids::find(survey);
        let records =
            all.iter().filter(|grid| grid.has_headings).flat_map(|grid| &grid.rows).flat_map(|row| &row.parts);
        let mut records: HashSet<_> = records.map(|part| part.id()).collect();
        if let WantedList::Around(node) = wanted {
            survey.line(*node).iter().skip(1).for_each(|up| _ = records.remove(up));
        }
        all.extend(cards::find(survey, &|element| records.contains(&element.id())));
        all.sort_by_key(|list| list.root.position());
        Self { survey, all, evidence: HashMap::new() }
    }

    /// Returns the list's index in `all`.
    pub fn pick(&mut self, wanted: &WantedList) -> Option<usize> {
        match wanted {
            WantedList::Main => self.best(|list| list.score() >= MIN_MAIN_SCORE),
            WantedList::Around(node) => self.around(self.survey.get(*node)?),
            WantedList::Recorded(lookup) => self.recorded(lookup),
            WantedList::Like(identity) => self.like(identity),
        }
    }

    fn best(&self, fits: impl Fn(&FoundList) -> bool) -> Option<usize> {
        let scores = self.all.iter().enumerate().filter(|(_, list)| fits(list)).map(|(at, list)| (at, list.score()));
        scores.rev().max_by(|(_, one), (_, other)| one.total_cmp(other)).map(|(at, _)| at)
    }

    fn around(&self, element: Element<'a>) -> Option<usize> {
        let is_row = |list: &FoundList| list.rows.len() > 1 && list.rows.iter().any(|row| row.parts.contains(&element));
        let table = element.ancestors().find_map(|up| self.best(|list| list.root == up && list.has_headings));
        let is_in_table = |list: &FoundList| table.is_none_or(|at| self.all[at].root.contains(list.root));
        let holds = |list: &FoundList| list.rows.iter().any(|row| row.parts[0].contains(element));
        let inside = self.best(|list| element.contains(list.root) && list.score() >= MIN_MAIN_SCORE);
        let outside = self.best(|list| is_in_table(list) && holds(list)).or(table);
        let score = |at: &usize| self.all[*at].score();
        let own = self.best(|list| list.root == element && (list.is_grid || list.regularity > 0.5));
        // An element may be a card with a list of tags in it, or a section with the list that is meant.
        let row = self.best(is_row).filter(|row| inside.is_none_or(|inside| score(row) > score(&inside)));
        let is_list = matches!(role_of(element), "list" | "table" | "grid" | "treegrid" | "feed");
        own.filter(|_| is_list)
            .or(row)
            .or(inside)
            .or(outside)
            .or(own)
            .or_else(|| self.best(|it| element.contains(it.root)))
    }

    fn recorded(&mut self, lookup: &RowLookup) -> Option<usize> {
        let recorded = recorded_rows(lookup, self.survey);
        let elements: Vec<_> = recorded.iter().map(|(element, _)| *element).collect();
        self.evidence = recorded.into_iter().map(|(element, texts)| (element.id(), texts)).collect();
        let is_recorded = |part: &Element| self.evidence.contains_key(&part.id());
        let count = |list: &FoundList| list.rows.iter().filter(|row| row.parts.iter().any(is_recorded)).count();
        // Rows that no single list has, such as those of a tree, are a list of their own.
        let whole = self.best(|list| count(list) > 0 && (list.is_grid || count(list) == elements.len()));
        if whole.is_some() {
            return whole;
        }
        if let Some(first) = elements.first().filter(|first| !grids::is_row(**first)) {
            let root = first.ancestors().find(|up| elements.last().is_some_and(|last| up.contains(*last)))?;
            self.all.push(cards::of_rows(root, elements)?);
            return Some(self.all.len() - 1);
        }
        // A table that has lost its last row still has the recorded column.
        let column = lookup.slot.column.as_ref()?.to_lowercase();
        self.best(|list| list.rows.is_empty() && list.columns.iter().any(|it| it.name.to_lowercase() == column))
    }

    fn like(&mut self, wanted: &ListIdentity) -> Option<usize> {
        if !wanted.kind.is_empty() {
            self.add_single_cards(wanted);
        }
        let alike = self.built_like(wanted);
        let is_named = |at: &&usize| {
            !wanted.name.is_empty() && without_digits(&self.all[**at].name()) == without_digits(&wanted.name)
        };
        let named: Vec<_> = alike.iter().filter(is_named).collect();
        match named[..] {
            [only] => Some(*only),
            // Another list must not stand in for one that has gone.
            [] if (alike.len() > 1 || wanted.has_twins) && !wanted.name.is_empty() => None,
            _ => alike.get(wanted.position).copied(),
        }
    }

    /// A list's last page may have one card, which nothing marks as a row.
    fn add_single_cards(&mut self, wanted: &ListIdentity) {
        let listed = self.all.iter().flat_map(|list| &list.rows).map(|row| row.parts[0].id());
        let listed: HashSet<_> = listed.collect();
        let elements = self.survey.get(self.survey.subject()).into_iter().flat_map(within);
        let singles = elements.filter(|it| !listed.contains(&it.id()) && shape::is_of_kind(*it, &wanted.kind));
        let singles = singles.filter(|card| agreement(&wanted.list, &shape::list_of(*card)) == 1.0);
        self.all.extend(singles.filter_map(|card| cards::of_rows(card.parent()?, vec![card])));
        self.all.sort_by_key(|list| list.root.position());
    }

    /// The lists that agree best with the markup and the columns of `wanted`.
    fn built_like(&self, wanted: &ListIdentity) -> Vec<usize> {
        let wanted_columns: BTreeSet<_> = wanted.columns.iter().map(String::as_str).collect();
        let fit = |list: &FoundList| {
            let is_same_kind = match list.rows.first().filter(|_| !list.is_grid) {
                Some(row) => shape::is_of_kind(row.parts[0], &wanted.kind),
                None => wanted.kind.is_empty(),
            };
            let own: BTreeSet<_> = list.column_names().collect();
            let columns = match own.len().max(wanted_columns.len()) {
                0 => 1.0,
                most => own.intersection(&wanted_columns).count() as f32 / most as f32,
            };
            let markup = agreement(&wanted.list, &shape::words_around(list.root));
            // A grid may draw other columns after a scroll, and cards may lack any of theirs.
            let fits = match list.is_grid {
                true => columns >= MIN_AGREEMENT || (list.lacks_columns && markup >= MIN_AGREEMENT),
                false => markup >= MIN_AGREEMENT && columns > 0.0,
            };
            (is_same_kind && fits).then_some(markup + if list.is_grid { columns } else { 0.0 })
        };
        let fits: Vec<_> = self.all.iter().map(fit).collect();
        let best = fits.iter().flatten().copied().fold(0.0, f32::max);
        (0..fits.len()).filter(|at| fits[*at] == Some(best)).collect()
    }

    pub fn identity(&self, at: usize) -> ListIdentity {
        let list = &self.all[at];
        let mut identity = ListIdentity {
            name: list.name(),
            columns: list.column_names().map(String::from).collect(),
            kind: list
                .rows
                .first()
                .filter(|_| !list.is_grid)
                .map(|row| shape::kind_of(row.parts[0]))
                .unwrap_or_default(),
            list: shape::words_around(list.root).into_iter().collect::<Vec<_>>().join(" "),
            ..ListIdentity::default()
        };
        let alike = self.built_like(&identity);
        identity.position = alike.iter().position(|other| *other == at).unwrap_or(0);
        identity.has_twins = alike.len() > 1;
        identity
    }
}

fn without_digits(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "")
}

impl FoundList<'_> {
    /// How likely this is the list that a person means by "the list". Rows and columns count up to a point, so that a
    /// long menu does not outweigh a short table.
    pub(super) fn score(&self) -> f32 {
        let cells: usize = self.rows.iter().map(|row| row.cells.len()).sum();
        let fields =
            if self.rows.is_empty() { self.columns.len() as f32 } else { cells as f32 / self.rows.len() as f32 };
        let rows = (self.rows.len() as f32).clamp(0.5, 30.0).powf(0.6);
        let width = box_of(self.root).map_or(1.0, |[_, _, width, _]| (width as f32 / 800.0).min(1.0).sqrt());
        let markup = if self.has_headings { 2.5 } else { 1.0 };
        let is_in_dialog = self.root.line().any(|up| up.tag() == "dialog" || up.attr("role") == Some("dialog"));
        let place = match () {
            () if self.is_aside() || self.is_pager() => 0.05,
            () if is_in_dialog => 3.0,
            () => 1.0,
        };
        rows * fields.min(6.0) * self.regularity.powi(2) * width * markup * place
    }

    /// A class such as `has-sidebar` may be on an element around the whole page, so only the nearest classes count.
    pub(super) fn is_aside(&self) -> bool {
        let has_side_class = |up: Element| up.tag() != "body" && has_any(&class_words(up), SIDE_CLASSES);
        let mut around = self.root.line().take_while(|up| up.tag() != "main");
        around.any(|up| SIDE_ROLES.contains(&role_of(up)))
            || (!self.is_grid && self.root.line().take(2).any(has_side_class))
    }

    pub(super) fn is_pager(&self) -> bool {
        let is_pager_item =
            |row: &&super::FoundRow| row.cells.iter().all(|(_, cell)| pager::is_pager_label(&cell.text));
        !self.has_headings && 2 * self.rows.iter().filter(is_pager_item).count() > self.rows.len()
    }

    fn column_names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str()).filter(|name| !name.is_empty())
    }

    /// The list's caption or label, or else the nearest heading before it.
    pub(super) fn name(&self) -> String {
        let is_labelled = self.root.has("aria-label") || self.root.has("aria-labelledby");
        let caption = self.root.children().find(|child| child.tag() == "caption");
        let own = caption.map(|caption| CellText::of(caption).text).or_else(|| is_labelled.then(|| name_of(self.root)));
        let heading = || {
            let first = self.rows.first().filter(|_| !self.is_grid).map_or(self.root, |row| row.parts[0]);
            let before = first.line().take(MAX_HEADING_DISTANCE).flat_map(|own| {
                let earlier =
                    own.parent().into_iter().flat_map(Element::children).take_while(move |other| *other != own);
                earlier.collect::<Vec<_>>().into_iter().rev()
            });
            // The headings of a section that has several belong to what is in that section.
            let mut headings = before.filter_map(|other| {
                let mut own = within(other).filter(|inner| role_of(*inner) == "heading");
                own.next().filter(|_| own.next().is_none())
            });
            headings.next().map(|heading| CellText::of(heading).text)
        };
        shorten(&own.filter(|name| !name.is_empty()).or_else(heading).unwrap_or_default(), MAX_NAME_CHARS)
    }
}
