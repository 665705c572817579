//! Assigns frames, which arrive at irregular times, to a video's fixed time slots, so that the video plays in real
//! time.

use super::frame::Frame;

/// How often the current frame is repeated at first while the page does not change, to flush it through ffmpeg's buffers.
const REPEAT_MS: u64 = 1000;
const FLUSHING_REPEATS: u32 = 3;
/// After that it is repeated only to give players positions to seek to, so that a page at rest costs next to nothing.
const RESTING_REPEAT_MS: u64 = 10_000;

pub struct Timeline {
    step: u64,
    /// The time of the first free slot.
    next: u64,
    /// The newest frame, which is held back in case an even newer frame falls into the same slot.
    held: Option<Frame>,
    shown: Option<Frame>,
    /// How often `shown` has been repeated.
    repeats: u32,
}

impl Timeline {
    pub fn new(step: u64, next: u64, shown: Option<Frame>) -> Self {
        Self { step, next, held: None, shown, repeats: 0 }
    }

    pub fn next(&self) -> u64 {
        self.next
    }

    /// Adds a frame, and returns the previous frame if that is now ready to be written. The video's first frame is
    /// placed at time 0, however late it came.
    pub fn push(&mut self, frame: Frame) -> Option<Frame> {
        let is_first = self.next == 0 && self.held.is_none();
        let at = if is_first { 0 } else { self.place(frame.at) };
        let due = self.held.take().filter(|held| held.at < at).map(|held| self.show(held));
        self.held = Some(Frame { at, ..frame });
        self.repeats = 0;
        due
    }

    /// Returns the held frame, or a repeat of the current frame if one is due. No frame from before `settled` may
    /// arrive afterwards.
    pub fn idle(&mut self, settled: u64) -> Option<Frame> {
        let interval = if self.repeats < FLUSHING_REPEATS { REPEAT_MS } else { RESTING_REPEAT_MS };
        match self.held.take() {
            Some(held) => Some(self.show(held)),
            None if settled + self.step >= self.next + interval => self.repeat(self.place(settled)),
            None => None,
        }
    }

    /// Stops repeating the current frame.
    pub fn forget_shown(&mut self) {
        self.shown = None;
    }

    /// Returns the final frames that are needed to make the video `duration` milliseconds long.
    pub fn end(&mut self, duration: u64) -> Vec<Frame> {
        let last = self.place(duration.saturating_sub(self.step / 2));
        let held = self.held.take().map(|held| self.show(Frame { at: held.at.min(last), ..held }));
        let falls_short = self.next + self.step / 2 <= duration;
        held.into_iter().chain(falls_short.then(|| self.repeat(last)).flatten()).collect()
    }

    fn place(&self, at: u64) -> u64 {
        (at - at % self.step).max(self.next)
    }

    fn repeat(&mut self, at: u64) -> Option<Frame> {
        self.repeats += 1;
        self.shown.take().map(|shown| self.show(Frame { at, ..shown }))
    }

    fn show(&mut self, frame: Frame) -> Frame {
        self.next = frame.at + self.step;
        self.shown.insert(frame).clone()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn play(times: &[u64], duration: u64) -> Vec<(u64, u8)> {
        let mut timeline = Timeline::new(40, 0, None);
        let frames = times.iter().zip(0..).map(|(&at, name)| Frame { at, jpeg: [name].into() });
        let mut shown: Vec<_> = frames.filter_map(|frame| timeline.push(frame)).collect();
        shown.extend(timeline.end(duration));
        shown.iter().map(|frame| (frame.at, frame.jpeg[0])).collect()
    }

    #[test]
    fn the_first_frame_opens_the_video_and_the_newest_takes_a_shared_place() {
        assert_eq!(play(&[1500], 2000), [(0, 0), (1960, 0)]);
        assert_eq!(play(&[0, 400, 410, 430, 1990], 2000), [(0, 0), (400, 3), (1960, 4)]);
        assert_eq!(play(&[], 2000), []);
    }

    #[test]
    fn a_still_picture_is_repeated_once_a_second_and_a_late_frame_follows_it() {
        let mut timeline = Timeline::new(40, 0, None);
        timeline.push(Frame { at: 0, jpeg: [0].into() });
        let due = [0, 500, 1000, 1500, 60_000].map(|settled| timeline.idle(settled).map(|frame| frame.at));
        assert_eq!(due, [Some(0), None, Some(1000), None, Some(60_000)]);
        timeline.push(Frame { at: 59_000, jpeg: [1].into() });
        assert_eq!(timeline.idle(0), Some(Frame { at: 60_040, jpeg: [1].into() }));
    }

    #[test]
    fn a_page_at_rest_is_encoded_only_every_ten_seconds() {
        let mut timeline = Timeline::new(40, 0, None);
        timeline.push(Frame { at: 0, jpeg: [0].into() });
        let written: Vec<_> = (0..30).filter_map(|second| timeline.idle(second * 1000)).map(|frame| frame.at).collect();
        assert_eq!(written, [0, 1000, 2000, 3000, 13_000, 23_000]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_frames_give_the_right_length_and_end_on_the_last(times in vec(0..3000_u64, 1..200), idle in 0..500_u64) {
            let mut times = times;
            times.sort_unstable();
            let duration = times[times.len() - 1] + idle;
            let shown = play(&times, duration);
            prop_assert!(shown[0].0 == 0 && shown.is_sorted_by(|a, b| a.0 < b.0));
            let (at, name) = shown[shown.len() - 1];
            prop_assert!((at + 40).abs_diff(duration) <= 40);
            prop_assert_eq!(usize::from(name), times.len() - 1);
        }
    }
}
