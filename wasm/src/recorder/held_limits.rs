//! How much traffic the recorders may hold. The limits keep their state below the quota of `storage.session`.

use super::Recorder;

const MAX_FOR_ONE: HeldAmount = HeldAmount { items: 2500, body_bytes: 2 << 20 };
const MAX_FOR_ALL: HeldAmount = HeldAmount { items: 3500, body_bytes: 3 << 20 };

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeldAmount {
    pub items: usize,
    pub body_bytes: usize,
}

impl HeldAmount {
    /// The limit of each recorder, given what each holds now.
    pub fn limits(held: &[Self]) -> impl Iterator<Item = Self> {
        let share =
            |of: fn(&Self) -> usize| of(&MAX_FOR_ALL).saturating_sub(held.iter().map(of).sum()) / held.len().max(1);
        let (items, body_bytes) = (share(|it| it.items), share(|it| it.body_bytes));
        held.iter().map(move |own| Self {
            items: MAX_FOR_ONE.items.min(own.items + items),
            body_bytes: MAX_FOR_ONE.body_bytes.min(own.body_bytes + body_bytes),
        })
    }
}

impl Recorder {
    pub fn held_amount(&self) -> HeldAmount {
        HeldAmount { items: self.held.len(), body_bytes: self.held_bytes() }
    }

    pub fn limit_held_traffic(&mut self, limit: HeldAmount) {
        self.shared_held_limit = Some(limit);
    }

    pub(super) fn held_limit(&self) -> HeldAmount {
        self.shared_held_limit.unwrap_or(MAX_FOR_ONE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTHING: HeldAmount = HeldAmount { items: 0, body_bytes: 0 };

    #[test]
    fn one_recorder_has_its_whole_limit() {
        assert_eq!(Vec::from_iter(HeldAmount::limits(&[NOTHING])), [MAX_FOR_ONE]);
    }

    #[test]
    fn recorders_that_all_fill_their_limits_stay_within_the_common_one() {
        let full: Vec<_> = HeldAmount::limits(&[NOTHING; 17]).collect();
        let fuller: Vec<_> = HeldAmount::limits(&full).collect();
        let body_bytes: usize = fuller.iter().map(|it| it.body_bytes).sum();
        assert!((MAX_FOR_ALL.body_bytes - 17..=MAX_FOR_ALL.body_bytes).contains(&body_bytes));
        assert!(fuller.iter().map(|it| it.items).sum::<usize>() <= MAX_FOR_ALL.items);
    }

    #[test]
    fn a_busy_recorder_gets_the_room_that_idle_ones_leave() {
        let mut held = [NOTHING; 4];
        for _ in 0..5 {
            let busy = HeldAmount::limits(&held).next().unwrap();
            held[0] = busy;
        }
        assert_eq!(held[0], MAX_FOR_ONE);
    }
}
