//! Works out which time range of a video must be blanked to hide frames that showed a secret.

use std::ops::Range;

/// Returns the time range in which the video displays the frames that were captured during `taken`. `changes` lists the
/// times at which the video's picture changes. Each frame is displayed until the next one, and the first frame is
/// displayed from time 0.
pub fn time_on_screen(taken: &Range<u64>, changes: &[u64], step: u64) -> Range<u64> {
    // If the first change is not known, an earlier daemon began the video. Assume that its first frame came within this
    // time.
    const FIRST_PICTURE_MS: u64 = 5000;
    let second_picture =
        if changes.first() == Some(&0) { changes.get(1).map_or(u64::MAX, |at| *at) } else { FIRST_PICTURE_MS };
    let start = if taken.start < second_picture { 0 } else { taken.start - taken.start % step };
    // A frame may have been delayed by one step, if its own time slot was taken.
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
