//! A JPEG frame of a video, and its dimensions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tabtrace_schema::video::VideoOptions;

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Milliseconds from the video's start.
    pub at: u64,
    pub jpeg: Arc<[u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    /// Reads the size from a JPEG's frame header. See ITU-T T.81, B.2.2.
    pub fn of(jpeg: &[u8]) -> Option<Self> {
        let mut rest = jpeg.strip_prefix(&[0xff, 0xd8])?;
        loop {
            let number = |at: usize| Some(u16::from_be_bytes(*rest.get(at..)?.first_chunk()?));
            match number(0)? {
                0xffc0..=0xffc2 => {
                    let size = Self { width: number(7)?.into(), height: number(5)?.into() };
                    return (size.width > 0 && size.height > 0).then_some(size);
                }
                0xff00.. => rest = rest.get(2 + usize::from(number(2)?)..)?,
                _ => return None,
            }
        }
    }

    /// Returns the size of a video whose first frame has this size, within the limits of `options`. Players need an
    /// even width and height. An odd side is rounded up where possible, because scaling down by one pixel would blur
    /// the text.
    pub fn fitted(self, options: &VideoOptions) -> Self {
        let [max_width, max_height] = [options.max_width, options.max_height].map(|side| (side & !1).max(2));
        let scale = (f64::from(max_width) / f64::from(self.width)).min(f64::from(max_height) / f64::from(self.height));
        let side = |side: u32| ((f64::from(side) * scale.min(1.0)).round() as u32).max(1).next_multiple_of(2);
        Self { width: side(self.width), height: side(self.height) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_is_read_past_other_segments_and_never_past_the_end() {
        let jpeg = [0xff, 0xd8, 0xff, 0xe0, 0, 4, 0xff, 0xc0, 0xff, 0xc0, 0, 17, 8, 2, 0xcd, 5, 0];
        assert_eq!(Size::of(&jpeg), Some(Size { width: 1280, height: 717 }));
        assert!((0..jpeg.len()).all(|length| Size::of(&jpeg[..length]).is_none()));
    }

    #[test]
    fn a_video_is_even_and_within_its_limits() {
        let fitted = |width, height, max_width, max_height| {
            let size = Size { width, height }.fitted(&VideoOptions { max_width, max_height, ..Default::default() });
            (size.width, size.height)
        };
        assert_eq!(fitted(1280, 717, 1280, 720), (1280, 718));
        assert_eq!(fitted(2560, 1440, 1280, 720), (1280, 720));
        assert_eq!(fitted(641, 361, 641, 361), (640, 360));
        assert_eq!(fitted(500, 1000, 1280, 720), (360, 720));
        assert_eq!(fitted(60_000, 1, 16, 16), (16, 2));
    }
}
