//! Detects an agent that is stuck in a loop.

use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
};

/// The counts at which the model is warned and at which the run ends. `REPEATS` counts identical cycles, and `IDLE`
/// counts consecutive cycles that change nothing.
const REPEATS: [usize; 2] = [3, 5];
const IDLE: [usize; 2] = [4, 8];
const CYCLES_KEPT: usize = 30;

/// What the loop detector needs to know about one cycle.
pub struct CycleRecord<'a> {
    /// Hashes of the page before and after the cycle.
    pub before: u64,
    pub after: u64,
    /// The cycle's calls in words. Refs are left out, since a reload changes them.
    pub calls: &'a str,
    pub kind: CycleKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CycleKind {
    Acts,
    /// The cycle waited, or changed only the screenshot, as in a canvas. The thresholds are doubled for such cycles.
    Unclear,
    /// The cycle was not meant to change the page.
    Reads,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    Warn(&'static str),
    Stop(&'static str),
}

#[derive(Default)]
pub struct LoopDetector {
    cycles: VecDeque<u64>,
    idle: usize,
}

impl LoopDetector {
    /// Records a cycle. The same calls between the same two page states are a repeat even if other cycles came between,
    /// so A-B-A-B counts as a loop.
    pub fn note(&mut self, CycleRecord { before, after, calls, kind }: CycleRecord) -> Option<Finding> {
        let key = digest((before, after, calls));
        self.cycles.truncate(CYCLES_KEPT);
        self.cycles.push_front(key);
        self.idle = if before == after { self.idle + usize::from(kind != CycleKind::Reads) } else { 0 };
        let repeats = self.cycles.iter().filter(|other| **other == key).count();
        let what = if before == after {
            "the same action again and again, with no effect"
        } else {
            "going back and forth between the same states"
        };
        let tolerance = if kind == CycleKind::Unclear { 2 } else { 1 };
        let reached = |level: usize| {
            let is_idle = kind != CycleKind::Reads && self.idle >= IDLE[level] * tolerance;
            (repeats >= REPEATS[level] * tolerance)
                .then_some(what)
                .or(is_idle.then_some("one action after another that changes nothing"))
        };
        reached(1).map(Finding::Stop).or(reached(0).map(Finding::Warn))
    }
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cycles, from 1, of the first warning and of the stop.
    fn course(kind: CycleKind, cycle: impl Fn(u64) -> (u64, u64, String)) -> [Option<u64>; 2] {
        let (mut loop_detector, mut found) = (LoopDetector::default(), [None; 2]);
        for number in 1..=40 {
            let (before, after, calls) = cycle(number);
            if let Some(finding) = loop_detector.note(CycleRecord { before, after, calls: &calls, kind }) {
                found[usize::from(matches!(finding, Finding::Stop(_)))].get_or_insert(number);
            }
        }
        found
    }

    #[test]
    fn circles_are_found_and_progress_is_left_alone() {
        assert_eq!(course(CycleKind::Acts, |_| (0, 0, "click".into())), [Some(3), Some(5)]);
        assert_eq!(course(CycleKind::Acts, |n| (n % 2, (n + 1) % 2, "click".into())), [Some(5), Some(9)]);
        assert_eq!(course(CycleKind::Acts, |n| (0, 0, format!("click {n}"))), [Some(4), Some(8)]);
        assert_eq!(course(CycleKind::Unclear, |_| (0, 0, "wait".into())), [Some(6), Some(10)]);
        assert_eq!(course(CycleKind::Acts, |n| (n, n + 1, "click next".into())), [None, None]);
        assert_eq!(course(CycleKind::Reads, |n| (0, 0, format!("read {n}"))), [None, None]);
        let each_item = |n: u64| if n % 2 == 1 { (0, n, "click".into()) } else { (n - 1, 0, "back".into()) };
        assert_eq!(course(CycleKind::Acts, each_item), [None, None]);
    }
}
