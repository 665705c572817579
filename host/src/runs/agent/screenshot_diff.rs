//! Decides whether two screenshots look the same, by comparing the brightness of small cells. JPEG noise and a blinking
//! caret do not count as a change, but a new word does.

use zune_jpeg::{
    JpegDecoder,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

const CELL: usize = 8;
/// The change in a cell's mean brightness, on a scale of 255, above which the cell counts as changed.
const NOTICEABLE: u32 = 6;
/// The most cells that a caret touches.
const CELLS_IGNORED: usize = 4;
const CLOSE_PERCENT: usize = 3;

#[derive(Clone, Debug)]
pub struct BrightnessGrid {
    width: usize,
    sums: Vec<u32>,
}

impl BrightnessGrid {
    pub fn of(jpeg: &[u8]) -> Option<Self> {
        let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::Luma);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(jpeg), options);
        let pixels = decoder.decode().ok()?;
        Some(Self::of_pixels(&pixels, decoder.info()?.width.into()))
    }

    fn of_pixels(pixels: &[u8], width: usize) -> Self {
        let columns = width.div_ceil(CELL);
        let mut sums = vec![0; columns * (pixels.len() / width).div_ceil(CELL)];
        for (y, row) in pixels.chunks(width).enumerate() {
            for (sum, part) in sums[y / CELL * columns..].iter_mut().zip(row.chunks(CELL)) {
                *sum += part.iter().map(|&pixel| u32::from(pixel)).sum::<u32>();
            }
        }
        Self { width, sums }
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        self.cells_changed(other) > CELLS_IGNORED
    }

    /// Whether the change is no larger than the text of a few fields and the focus ring.
    pub fn is_close_to(&self, other: &Self) -> bool {
        self.cells_changed(other) <= self.sums.len() * CLOSE_PERCENT / 100
    }

    fn cells_changed(&self, other: &Self) -> usize {
        let changed =
            self.sums.iter().zip(&other.sums).filter(|(a, b)| a.abs_diff(**b) > NOTICEABLE * (CELL * CELL) as u32);
        if (self.width, self.sums.len()) == (other.width, other.sums.len()) { changed.count() } else { usize::MAX }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(shade: impl Fn(usize, usize) -> u8) -> BrightnessGrid {
        BrightnessGrid::of_pixels(&(0..200 * 100).map(|at| shade(at % 200, at / 200)).collect::<Vec<_>>(), 200)
    }

    #[test]
    fn noise_and_a_caret_are_no_change_and_a_small_mark_is() {
        let white = picture(|_, _| 250);
        let boxed = |width: usize, height: usize| {
            picture(move |x, y| if (43..43 + width).contains(&x) && (21..21 + height).contains(&y) { 0 } else { 250 })
        };
        assert!(!white.differs_from(&picture(|x, y| 246 + ((x * 7 + y * 3) % 9) as u8)));
        assert!(!white.differs_from(&boxed(1, 20)));
        assert!(white.differs_from(&boxed(14, 14)) && white.is_close_to(&boxed(14, 14)));
        assert!(!white.is_close_to(&boxed(60, 30)));
        assert!(white.differs_from(&picture(|_, _| 235)));
    }
}
