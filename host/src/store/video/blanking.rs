//! Which stretch of a video has to be blanked for pictures that showed a secret.

use std::ops::Range;

/// When pictures from `taken` are on screen in a video whose picture changes at `changes`. Each stands until the next, and
/// the first from the very start.
pub fn time_on_screen(taken: &Range<u64>, changes: &[u64], step: u64) -> Range<u64> {
    // With no changes on record, the video is from an earlier daemon. Its first picture came within this time.
    const FIRST_PICTURE_MS: u64 = 5000;
    let second_picture =
        if changes.first() == Some(&0) { changes.get(1).map_or(u64::MAX, |at| *at) } else { FIRST_PICTURE_MS };
    let start = if taken.start < second_picture { 0 } else { taken.start - taken.start % step };
    // A picture may have been put off by a step, to find a free place.
    let next = changes.iter().find(|&&at| at >= taken.end + step);
    start..next.map_or(u64::MAX, |at| *at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_is_blanked_for_as_long_as_it_stands() {
        let changes = [0, 400, 1000, 1200, 9000];
        assert_eq!(time_on_screen(&(990..1500), &changes, 40), 960..9000);
        assert_eq!(time_on_screen(&(990..9000), &changes, 40), 960..u64::MAX);
        assert_eq!(time_on_screen(&(300..500), &changes, 40), 0..1000, "the first picture may be from that time");
        assert_eq!(time_on_screen(&(3000..4000), &[], 40), 0..u64::MAX);
        assert_eq!(time_on_screen(&(8000..9000), &[20_000], 40), 8000..20_000);
    }
}
