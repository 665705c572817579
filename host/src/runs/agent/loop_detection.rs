//! Noticing that the agent goes round in circles.

use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
};

/// The counts at which the model is told, and at which the run ends: of the same move, and of moves that change nothing.
const REPEATS: [usize; 2] = [3, 5];
const IDLE: [usize; 2] = [4, 8];
const MOVES_KEPT: usize = 30;

/// One cycle.
pub struct Move<'a> {
    /// Digests of the page.
    pub before: u64,
    pub after: u64,
    /// Its calls, without refs, which a reload renews.
    pub calls: &'a str,
    pub manner: Manner,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Acts,
    /// It waited, or only the picture changed, as in a canvas. Twice as many of these are borne.
    Unclear,
    /// It was not meant to change the page.
    Reads,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    Warn(&'static str),
    Stop(&'static str),
}

#[derive(Default)]
pub struct Watch {
    moves: VecDeque<u64>,
    idle: usize,
}

impl Watch {
    /// The same calls between the same two states are a repeat, whatever came between: so A-B-A-B is one too.
    pub fn note(&mut self, Move { before, after, calls, manner }: Move) -> Option<Finding> {
        let key = digest((before, after, calls));
        self.moves.truncate(MOVES_KEPT);
        self.moves.push_front(key);
        self.idle = if before == after { self.idle + usize::from(manner != Manner::Reads) } else { 0 };
        let repeats = self.moves.iter().filter(|other| **other == key).count();
        let what = if before == after {
            "the same action again and again, with no effect"
        } else {
            "going back and forth between the same states"
        };
        let patience = if manner == Manner::Unclear { 2 } else { 1 };
        let reached = |level: usize| {
            let is_idle = manner != Manner::Reads && self.idle >= IDLE[level] * patience;
            (repeats >= REPEATS[level] * patience)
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
    fn course(manner: Manner, cycle: impl Fn(u64) -> (u64, u64, String)) -> [Option<u64>; 2] {
        let (mut watch, mut found) = (Watch::default(), [None; 2]);
        for number in 1..=40 {
            let (before, after, calls) = cycle(number);
            if let Some(finding) = watch.note(Move { before, after, calls: &calls, manner }) {
                found[usize::from(matches!(finding, Finding::Stop(_)))].get_or_insert(number);
            }
        }
        found
    }

    #[test]
    fn circles_are_found_and_progress_is_left_alone() {
        assert_eq!(course(Manner::Acts, |_| (0, 0, "click".into())), [Some(3), Some(5)]);
        assert_eq!(course(Manner::Acts, |n| (n % 2, (n + 1) % 2, "click".into())), [Some(5), Some(9)]);
        assert_eq!(course(Manner::Acts, |n| (0, 0, format!("click {n}"))), [Some(4), Some(8)]);
        assert_eq!(course(Manner::Unclear, |_| (0, 0, "wait".into())), [Some(6), Some(10)]);
        assert_eq!(course(Manner::Acts, |n| (n, n + 1, "click next".into())), [None, None]);
        assert_eq!(course(Manner::Reads, |n| (0, 0, format!("read {n}"))), [None, None]);
        let each_item = |n: u64| if n % 2 == 1 { (0, n, "click".into()) } else { (n - 1, 0, "back".into()) };
        assert_eq!(course(Manner::Acts, each_item), [None, None]);
    }
}
