use proptest::prelude::*;
use tabtrace_schema::drive::StopReason;

use super::*;
use crate::table::{
    Column, Move,
    cell_text::CellText,
    pager::Pager,
    scrolling::{Axis, Scrolling},
    view::ViewedRow,
};

const ROW_PX: f64 = 20.0;
const VIEW_PX: f64 = 100.0;
const PREVIOUS: u32 = 1;
const NEXT: u32 = 2;
const MORE: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Paging {
    Numbered,
    More,
    Infinite,
    /// "Next" leads from the last page to the first.
    Circular,
    /// "Next" is enabled on the last page, and does nothing there.
    Stuck,
}

/// A list whose rows each have one text.
#[derive(Clone, Debug)]
struct Simulated {
    texts: Vec<u8>,
    page_size: usize,
    paging: Paging,
    /// How many rows a virtual list draws beyond its view.
    overscan: Option<usize>,
    has_indices: bool,
    page: usize,
    offset: f64,
}

impl Simulated {
    fn paged(count: u8, paging: Paging) -> Self {
        Self {
            texts: (0..count).collect(),
            page_size: 10,
            paging,
            overscan: None,
            has_indices: false,
            page: 0,
            offset: 0.0,
        }
    }

    fn is_growing(&self) -> bool {
        matches!(self.paging, Paging::More | Paging::Infinite)
    }

    fn has_next(&self) -> bool {
        (self.page + 1) * self.page_size < self.texts.len()
    }

    fn view(&self) -> ListView {
        let start = if self.is_growing() { 0 } else { self.page * self.page_size };
        let listed = &self.texts[start..self.texts.len().min((self.page + 1) * self.page_size)];
        let in_view = (self.offset / ROW_PX) as usize..((self.offset + VIEW_PX) / ROW_PX).ceil() as usize;
        let drawn = self
            .overscan
            .map_or(0..listed.len(), |more| in_view.start.saturating_sub(more)..listed.len().min(in_view.end + more));
        let row = |at: usize| ViewedRow {
            node: (at - drawn.start) as u32 + 10,
            index: self.has_indices.then_some(at as i64),
            place: [0.0, at as f64 * ROW_PX],
            cells: vec![("text".into(), CellText { text: listed[at].to_string(), ..CellText::default() })],
            evidence: None,
        };
        let max_offset = (listed.len() as f64 * ROW_PX - VIEW_PX).max(0.0);
        let is_numbered = self.paging == Paging::Numbered;
        ListView {
            columns: vec![Column { key: "text".into(), name: "Text".into(), ..Column::default() }],
            rows: drawn.clone().map(row).collect(),
            pager: Pager {
                is_present: self.paging != Paging::Infinite && (self.paging != Paging::More || self.has_next()),
                earlier: (!self.is_growing() && self.page > 0).then_some(PREVIOUS),
                next: (!self.is_growing() && (self.has_next() || !is_numbered)).then_some(NEXT),
                more: (self.paging == Paging::More && self.has_next()).then_some(MORE),
                position: is_numbered.then_some(self.page + 1),
                ..Pager::default()
            },
            scrolling: Scrolling {
                down: Axis { scroller: 9, offset: self.offset, max_offset, size: VIEW_PX },
                row_height: ROW_PX,
                drawn: [drawn.start as f64 * ROW_PX, drawn.end as f64 * ROW_PX],
                has_room: [drawn.start > 0, drawn.end < listed.len()],
                ..Scrolling::default()
            },
            ..ListView::default()
        }
    }

    fn make(&mut self, step: Move) {
        match step {
            Move::Press(PREVIOUS) => self.page -= 1,
            Move::Press(_) if self.has_next() => self.page += 1,
            Move::Press(_) if self.paging == Paging::Circular => self.page = 0,
            Move::Press(_) | Move::Wait => {}
            Move::Scroll { to, .. } => {
                self.offset = to;
                let is_at_end = to >= self.view().scrolling.down.max_offset;
                self.page += usize::from(self.paging == Paging::Infinite && is_at_end && self.has_next());
            }
        }
        let count = if self.is_growing() { usize::MAX } else { self.texts.len() - self.page * self.page_size };
        self.offset = self.offset.min((count.min(self.texts.len()) as f64 * ROW_PX - VIEW_PX).max(0.0));
    }

    fn follow(&mut self, walk: &mut Walk) {
        for _ in 0..2000 {
            let Some(step) = walk.next_move() else { return };
            self.make(step);
            walk.arrive(Some(self.view()));
        }
        panic!("the walk does not end");
    }

    fn read(mut self, limits: Limits) -> (Vec<u8>, usize, Option<StopReason>) {
        let mut walk = Walk::from_first_page(self.view(), limits);
        self.follow(&mut walk);
        let content = content_of(walk);
        let texts = content.lines().skip(1).map(|line| line[0].parse().unwrap()).collect();
        (texts, content.pages, content.stopped_short.map(|short| short.reason))
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(20), failure_persistence: None, ..ProptestConfig::default() })]

    /// With only three texts, equal rows and equal views abound.
    #[test]
    fn scrolling_and_loading_more_give_each_row_once(
        texts in prop::collection::vec(0..3_u8, 1..90),
        page_size in 6..100_usize,
        paging in prop::sample::select(vec![Paging::More, Paging::Infinite]),
        overscan in prop::option::of(0..4_usize),
        has_indices: bool,
        scrolled in 0.0..1.0_f64,
    ) {
        let mut list = Simulated { texts: texts.clone(), page_size, paging, overscan, has_indices, page: 0, offset: 0.0 };
        list.offset = (scrolled * (list.view().scrolling.down.max_offset - 2.0)).floor().max(0.0);
        let (read, _, stopped_short) = list.read(LIMITS);
        prop_assert_eq!((read, stopped_short), (texts, None));
    }

    #[test]
    fn pages_are_read_from_the_first_wherever_the_list_is(
        count in 1..120_u8,
        page_size in 2..30_usize,
        overscan in prop::option::of(0..4_usize),
        has_indices: bool,
        start in 0..60_usize,
    ) {
        let pages = usize::from(count).div_ceil(page_size);
        let list = Simulated { page_size, overscan, has_indices, page: start % pages, ..Simulated::paged(count, Paging::Numbered) };
        prop_assert_eq!(list.read(LIMITS), ((0..count).collect(), pages, None));
    }
}

#[test]
fn a_walk_says_why_it_stopped_short() {
    for (paging, limits, count, pages, reason) in [
        (Paging::Numbered, Limits { pages: 2, rows: 100 }, 20, 2, Some(StopReason::PageLimit)),
        (Paging::Numbered, Limits { pages: 3, rows: 25 }, 25, 3, None),
        (Paging::Numbered, Limits { pages: 9, rows: 15 }, 15, 2, Some(StopReason::RowLimit)),
        (Paging::More, Limits { pages: 9, rows: 20 }, 20, 2, Some(StopReason::RowLimit)),
        (Paging::Infinite, Limits { pages: 9, rows: 12 }, 12, 1, Some(StopReason::RowLimit)),
        (Paging::Circular, LIMITS, 25, 3, Some(StopReason::RepeatedPage)),
        (Paging::Stuck, LIMITS, 25, 3, Some(StopReason::NoNewRows)),
    ] {
        assert_eq!(Simulated::paged(25, paging).read(limits), ((0..count).collect(), pages, reason), "{paging:?}");
    }
}

#[test]
fn a_more_button_may_replace_the_rows_in_their_elements_and_come_back_late() {
    let view = |page: usize, more: Option<u32>| {
        let shown = Simulated { page, page_size: 4, ..Simulated::paged(12, Paging::Numbered) }.view();
        ListView { pager: Pager { more, ..Pager::default() }, ..shown }
    };
    let mut walk = Walk::from_first_page(view(0, Some(MORE)), LIMITS);
    let (press, wait) = (Move::Press(MORE), Move::Wait);
    for (step, then) in
        [(press, view(1, None)), (wait, view(1, Some(MORE))), (press, view(2, None)), (wait, view(2, None))]
    {
        assert_eq!(walk.next_move(), Some(step));
        walk.arrive(Some(then));
    }
    assert_eq!((walk.next_move(), content_of(walk).rows.len()), (None, 12));
}

#[test]
fn a_press_adds_to_the_rows_or_replaces_them_as_their_texts_show() {
    for (control, then, names) in [
        ("<a href=?page=2>Older</>", &["Ada Lee|6m", "Ben Orr|9m", "Cy Diaz|1h"], "Ada Ben Cy"),
        ("<button>Load more</>", &["Cy Diaz|5m", "Di Roth|8m", "Ed Wong|1h"], "Ada Ben Cy Di Ed"),
    ] {
        let view = |rows: &[&str], control: &str| view_of(&page(&(table(&["Name|Age"], rows) + control)));
        let mut walk = Walk::from_first_page(view(&["Ada Lee|5m", "Ben Orr|8m"], control).unwrap(), LIMITS);
        while walk.next_move().is_some() {
            walk.arrive(view(then, ""));
        }
        let read: Vec<_> =
            content_of(walk).lines().skip(1).map(|line| line[0].split(' ').next().unwrap().to_owned()).collect();
        assert_eq!(read.join(" "), names);
    }
}

#[test]
fn a_search_from_the_middle_sees_each_page_once() {
    let mut list = Simulated { page: 2, ..Simulated::paged(45, Paging::Numbered) };
    let first = list.view();
    let mut walk = Walk::from_here(first.clone(), LIMITS);
    list.follow(&mut walk);
    assert!(walk.begin_second_lap(&first));
    list.follow(&mut walk);
    assert_eq!((walk.pages(), walk.stopped_short().is_some(), content_of(walk).rows.len()), (5, false, 45));
}

#[test]
fn rows_that_the_page_states_and_does_not_show_are_missed() {
    let markup = format!("{}<div>1–2 of 7 <button disabled>Next</></>", table(&["Name|Sum"], &["Ada|1", "Ben|2"]));
    let mut walk = Walk::from_first_page(view_of(&page(&markup)).unwrap(), LIMITS);
    assert_eq!(walk.next_move(), None);
    assert_eq!(walk.stopped_short().unwrap().message, "The page states 7 rows, and 2 were found.");
}
