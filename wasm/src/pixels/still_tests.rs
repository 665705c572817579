//! Tests when stills are taken and which of them a step gets, with a browser that answers each request in 30 ms.

use super::{
    tests::{T, decide_all, frame},
    *,
};

const LATENCY_MS: i64 = 30;

struct Tab {
    buffer: FrameBuffer,
    now: i64,
    demand: Demand,
    /// The time of each still, counted from `T`.
    stills: Vec<i64>,
    is_drawn: bool,
}

impl Tab {
    /// At the time `T`, with a still from ten seconds before.
    fn new() -> Self {
        let mut buffer = FrameBuffer::default();
        buffer.set_options(Some(ScreencastOptions::for_screenshots()), T - 10_000);
        let mut tab = Self { buffer, now: T - 10_000, demand: Demand::default(), stills: Vec::new(), is_drawn: true };
        tab.run_until(0);
        assert_eq!(std::mem::take(&mut tab.stills), [LATENCY_MS - 10_000]);
        tab
    }

    fn run_until(&mut self, ms: i64) {
        while self.now < T + ms {
            if self.buffer.take_order(self.demand, self.now) == Some(Capture::Single) && self.is_drawn {
                self.stills.push(self.now + LATENCY_MS - T);
            }
            self.now += 10;
            if self.stills.last() == Some(&(self.now - T)) {
                self.buffer.add(frame(self.now, 0.0), self.now);
            }
            decide_all(&mut self.buffer, self.now);
        }
    }

    fn change(&mut self, ms: i64, is_attended: bool) {
        self.run_until(ms);
        self.buffer.note_change(ScreenChange::at(T + ms, is_attended));
    }

    /// The time of the screenshot for the moment `ms`, or `None` if there is none.
    fn screenshot(&mut self, ms: i64, may_be_later: bool) -> Option<i64> {
        self.run_until(ms);
        let request = ScreenshotRequest { ts: T + ms, may_be_later, document: "main", target: None };
        loop {
            match self.buffer.shot(&request, self.now) {
                ScreenshotResult::Taken(screenshot, _) => return Some(screenshot.ts.0 - T),
                ScreenshotResult::Missed => return None,
                ScreenshotResult::NotYet => self.run_until(self.now - T + 10),
            }
            assert!(self.now < T + ms + 2000, "the step still waits");
        }
    }
}

#[test]
fn the_still_after_a_step_is_new_and_serves_before_the_next_step() {
    let mut tab = Tab::new();
    assert_eq!([tab.screenshot(0, false), tab.screenshot(400, true)], [Some(-9970), Some(430)]);
    assert_eq!(tab.screenshot(5000, false), Some(430));
    assert_eq!(tab.stills, [430]);
    assert!(!tab.buffer.is_busy());
}

#[test]
fn a_page_that_changes_by_itself_is_captured_only_when_a_step_begins() {
    let mut tab = Tab::new();
    tab.change(0, false);
    tab.run_until(20_000);
    assert!(tab.stills.is_empty() && !tab.buffer.is_busy() && tab.buffer.is_outdated(tab.now));
    assert_eq!(tab.screenshot(20_000, false), Some(20_030));
}

#[test]
fn while_the_user_attends_the_picture_follows_once_a_second_unless_a_step_is_open() {
    let mut tab = Tab::new();
    (0..30).for_each(|tenth| tab.change(100 * tenth, true));
    tab.run_until(5000);
    assert_eq!(tab.stills, [1030, 2130, 3130]);
    tab.demand = Demand { has_open_step: true, busy_tabs: 1 };
    tab.change(6000, true);
    tab.run_until(9000);
    assert_eq!(tab.stills.len(), 3);
}

#[test]
fn a_still_that_may_show_the_outcome_is_never_the_picture_before() {
    for (earlier_change, expected) in [(4500, Some(-9970)), (0, None)] {
        let mut tab = Tab::new();
        tab.change(earlier_change, false);
        tab.run_until(5000);
        tab.buffer.note_change(ScreenChange { since: T + 5010, ts: T + 5095, is_attended: true });
        assert_eq!(tab.screenshot(5000, false), expected, "{earlier_change}");
    }
}

#[test]
fn a_tab_that_is_not_drawn_holds_no_step_up_and_keeps_its_picture_only_if_it_has_not_changed() {
    let mut tab = Tab::new();
    tab.is_drawn = false;
    assert_eq!(tab.screenshot(0, true), Some(-9970));
    tab.change(3000, false);
    assert_eq!(tab.screenshot(3400, true), None);
    assert!(!tab.buffer.is_busy());
}

#[test]
fn busy_tabs_share_the_rate_of_stills() {
    for (busy_tabs, expected) in [(1, 20), (2, 10), (8, 5)] {
        let mut tab = Tab::new();
        tab.demand = Demand { has_open_step: true, busy_tabs };
        for ms in (0..4000).step_by(50) {
            tab.buffer.want_frame(tab.now);
            tab.run_until(ms + 50);
        }
        assert_eq!(tab.stills.len(), expected, "{busy_tabs}");
    }
}

#[test]
fn an_outdated_still_is_no_picture_before_once_a_video_shows_the_tab() {
    let mut tab = Tab::new();
    tab.change(0, false);
    tab.run_until(5000);
    tab.is_drawn = false;
    tab.buffer.set_options(Some(ScreencastOptions::for_cdp_client()), tab.now);
    assert!(tab.buffer.is_outdated(tab.now));
    assert_eq!(tab.screenshot(5000, false), None);
    tab.buffer.add(frame(tab.now, 0.0), tab.now);
    assert!(!tab.buffer.is_outdated(tab.now));
}

#[test]
fn a_still_waits_until_the_last_change_is_drawn() {
    let mut tab = Tab::new();
    tab.change(0, true);
    assert_eq!(tab.screenshot(10, true), Some(60));
    tab.run_until(5000);
    assert!(tab.stills.len() == 1 && !tab.buffer.is_outdated(tab.now));
}
