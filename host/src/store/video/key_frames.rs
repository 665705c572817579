//! Picks evenly spaced still images (key frames) from a video whose length is not known until it ends.
//!
//! While the video runs, the frames that are on screen at regular intervals are saved as candidates. Whenever there
//! would be too many, the interval doubles and the candidates in between are deleted. This bounds their number, and the
//! video does not have to be decoded at the end.

use std::{
    fs, io,
    ops::Range,
    path::{Path, PathBuf},
};

use super::frame::Frame;
use crate::{base::home::private_file, store::media::names_in};

pub const MAX_KEY_FRAMES: u32 = 50;
const FINEST_GRID_MS: u64 = 40;
const CANDIDATES_EACH: u64 = 16;

pub struct KeyFrames {
    work: PathBuf,
    count: u64,
    /// The time range in which each candidate was on screen.
    candidates: Vec<Range<u64>>,
}

impl KeyFrames {
    /// Loads the candidates that are already in the folder `work`.
    pub fn open(work: &Path, count: u32) -> Self {
        let span = |name: &String| {
            let (from, until) = name.strip_prefix("shown-")?.strip_suffix(".jpg")?.split_once('-')?;
            Some(from.parse().ok()?..until.parse().ok()?)
        };
        let candidates = names_in(work).unwrap_or_default().iter().filter_map(span).collect();
        Self { work: work.to_owned(), count: count.min(MAX_KEY_FRAMES).into(), candidates }
    }

    /// Saves `frame` as a candidate if it was on screen at one of the regular intervals. It was on screen up to
    /// `until`.
    pub fn offer(&mut self, frame: &Frame, until: u64) -> io::Result<()> {
        if self.count == 0 {
            return Ok(());
        }
        let grid = FINEST_GRID_MS * until.div_ceil(FINEST_GRID_MS * CANDIDATES_EACH * self.count).next_power_of_two();
        let on_grid = |span: &Range<u64>| span.start.next_multiple_of(grid) < span.end;
        for span in self.candidates.extract_if(.., |span| !on_grid(span)) {
            fs::remove_file(candidate(&self.work, &span))?;
        }
        let span = frame.at..until;
        if on_grid(&span) && !self.candidates.contains(&span) {
            write(&candidate(&self.work, &span), &frame.jpeg)?;
            self.candidates.push(span);
        }
        Ok(())
    }

    /// Writes the key frames into `folder`, and returns their file names. `last` is the video's final frame.
    pub fn choose(&mut self, folder: &Path, last: &Frame, duration: u64) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for (index, at) in self.times(duration).enumerate() {
            let distance = |span: &&Range<u64>| span.start.saturating_sub(at).max((at + 1).saturating_sub(span.end));
            let nearest = self.candidates.iter().min_by_key(distance).filter(|span| at + distance(span) < last.at);
            let jpeg = nearest.map_or_else(|| Ok(last.jpeg.to_vec()), |span| fs::read(candidate(&self.work, span)))?;
            write(&folder.join(name(index)), &jpeg)?;
            names.push(name(index));
        }
        Ok(names)
    }

    /// Deletes the candidates that were on screen at any moment of `time`.
    pub fn remove(&mut self, time: &Range<u64>) -> io::Result<()> {
        let removed = self.candidates.extract_if(.., |span| span.start < time.end && time.start < span.end);
        removed.collect::<Vec<_>>().iter().try_for_each(|span| fs::remove_file(candidate(&self.work, span)))
    }

    /// Deletes all candidates, to free their disk space.
    pub fn discard(&mut self) {
        for span in self.candidates.drain(..) {
            fs::remove_file(candidate(&self.work, &span)).ok();
        }
    }

    /// Undoes [`Self::choose`] for a finished video that is being reopened. Returns the JPEG of its last key frame.
    pub fn take_back(&mut self, folder: &Path, duration: u64) -> Option<Vec<u8>> {
        let mut last = None;
        let half = (duration / self.count.max(1) / 2).max(1);
        for (index, at) in self.times(duration).enumerate() {
            let span = at.saturating_sub(half)..(at + half).min(duration);
            if fs::rename(folder.join(name(index)), candidate(&self.work, &span)).is_ok() {
                last = fs::read(candidate(&self.work, &span)).ok();
                self.candidates.retain(|other| *other != span);
                self.candidates.push(span);
            }
        }
        last
    }

    /// Returns the times of the key frames, evenly spaced from the start to the end. A single key frame is at the end.
    fn times(&self, duration: u64) -> impl Iterator<Item = u64> + use<> {
        let count = self.count;
        (0..count).map(move |index| (duration * index).checked_div(count - 1).unwrap_or(duration))
    }
}

fn name(index: usize) -> String {
    format!("key-frame-{index}.jpg")
}

fn candidate(work: &Path, span: &Range<u64>) -> PathBuf {
    work.join(format!("shown-{}-{}.jpg", span.start, span.end))
}

/// Removes the file if the write fails, so that a full disk leaves no partial image.
fn write(path: &Path, jpeg: &[u8]) -> io::Result<()> {
    let written = private_file().truncate(true).open(path).and_then(|mut file| io::Write::write_all(&mut file, jpeg));
    written.inspect_err(|_| drop(fs::remove_file(path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the times of the key frames that are chosen from frames at `times`.
    fn chosen(times: &[u64], duration: u64, count: u32) -> Vec<u64> {
        let folder = tempfile::tempdir().unwrap();
        let frame = |at: u64| Frame { at, jpeg: at.to_string().as_bytes().into() };
        let mut keys = KeyFrames::open(folder.path(), count);
        for pair in times.windows(2) {
            keys.offer(&frame(pair[0]), pair[1]).unwrap();
            assert!(keys.candidates.len() as u64 <= CANDIDATES_EACH * u64::from(count));
        }
        assert_eq!(names_in(folder.path()).unwrap().len(), keys.candidates.len());
        let mut keys = KeyFrames::open(folder.path(), count);
        let names = keys.choose(folder.path(), &frame(times[times.len() - 1]), duration).unwrap();
        names.iter().map(|name| fs::read_to_string(folder.path().join(name)).unwrap().parse().unwrap()).collect()
    }

    #[test]
    fn an_hour_of_motion_gives_evenly_spaced_frames_from_few_candidates() {
        let hour = 3_600_000;
        let times: Vec<_> = (0..hour).step_by(40).collect();
        for (at, quarter) in chosen(&times, hour, 5).into_iter().zip(0..) {
            assert!(at.abs_diff(hour * quarter / 4) < hour / 80, "{at}");
        }
    }

    #[test]
    fn a_key_frame_is_what_was_on_screen_at_its_time() {
        assert_eq!(chosen(&[0, 40, 80, 7000], 10_000, 5), [0, 80, 80, 7000, 7000]);
        assert_eq!(chosen(&[0], 2000, 3), [0, 0, 0]);
        assert_eq!(chosen(&[0, 500], 2000, 1), [500]);
        assert!(chosen(&[0, 500], 2000, 0).is_empty());
    }
}
