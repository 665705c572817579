//! Covers a frame that Chromium's screencast sent, and checks the result with an independent decoder. The frame has text
//! on white, and a magenta field at `FIELD`.

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use tabtrace_schema::Rect;
use zune_jpeg::{JpegDecoder, zune_core::bytestream::ZCursor};

use super::{cover, file_of};

const FRAME: &[u8] = include_bytes!("frame.jpg");
const WIDTH: i32 = 203;
const HEIGHT: i32 = 117;
const FIELD: Rect = Rect { x: 35, y: 43, width: 101, height: 27 };
const GREY: [u8; 3] = [0xd8, 0xdb, 0xe1];

fn pixels(file: &[u8]) -> Vec<[u8; 3]> {
    let pixels = JpegDecoder::new(ZCursor::new(file)).decode().unwrap().as_chunks().0.to_vec();
    assert_eq!(pixels.len(), (WIDTH * HEIGHT) as usize);
    pixels
}

/// Whether the pixel with this index lies in the rectangle, after that has grown by `margin` on each side.
fn is_in(at: usize, rect: &Rect, margin: i32) -> bool {
    (rect.x - margin..rect.x + rect.width as i32 + margin).contains(&(at as i32 % WIDTH))
        && (rect.y - margin..rect.y + rect.height as i32 + margin).contains(&(at as i32 / WIDTH))
}

fn difference(one: [u8; 3], other: [u8; 3]) -> u8 {
    one.into_iter().zip(other).map(|(a, b)| a.abs_diff(b)).max().unwrap()
}

#[test]
fn a_file_is_named_by_half_of_its_sha_256() {
    assert_eq!(file_of(b"abc"), "frames/ba7816bf8f01cfea414140de5dae2223.jpg");
}

#[test]
fn a_covered_field_leaves_no_trace_of_its_colour_and_the_text_beside_it_stays() {
    let has_tint = |pixels: &[[u8; 3]]| pixels.iter().any(|&[red, green, _]| red.saturating_sub(green) > 40);
    let padded = Rect { x: FIELD.x - 4, y: FIELD.y - 4, width: FIELD.width + 8, height: FIELD.height + 8 };
    let (before, after) = (pixels(FRAME), pixels(&cover(FRAME, &[padded]).unwrap()));
    assert!(has_tint(&before) && !has_tint(&after));
    assert!((0..after.len()).filter(|&at| !is_in(at, &padded, 2)).all(|at| difference(before[at], after[at]) < 64));
}

#[test]
fn a_picture_that_is_covered_whole_is_the_same_whatever_it_showed() {
    let whole = [Rect { x: -5, y: 0, width: u32::MAX, height: HEIGHT as u32 }];
    let other = cover(FRAME, &[FIELD]).unwrap();
    let covered = pixels(&cover(FRAME, &whole).unwrap());
    assert_eq!(covered, pixels(&cover(&other, &whole).unwrap()));
    assert!(covered.iter().all(|&pixel| difference(pixel, GREY) <= 3));
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    assert!((0..FRAME.len() - 4).step_by(41).all(|length| cover(&FRAME[..length], &[FIELD]).is_none()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, failure_persistence: None, ..Default::default() })]

    #[test]
    fn covers_are_grey_and_distant_pixels_do_not_change(sides in vec((-20..WIDTH, -20..HEIGHT, 1..120_u32, 1..80_u32), 0..4)) {
        let covers: Vec<_> = sides.into_iter().map(|(x, y, width, height)| Rect { x, y, width, height }).collect();
        let (before, after) = (pixels(FRAME), pixels(&cover(FRAME, &covers).unwrap()));
        for at in 0..after.len() {
            // Near a cover's edge, compression leaves ripples of what lies outside it.
            if covers.iter().any(|cover| is_in(at, cover, -17)) {
                prop_assert!(difference(after[at], GREY) <= 3);
            } else if covers.iter().any(|cover| is_in(at, cover, -2)) {
                prop_assert!(difference(after[at], GREY) <= 56, "{:?} at {at}", after[at]);
            } else if !covers.iter().any(|cover| is_in(at, cover, 17)) {
                prop_assert_eq!(after[at], before[at]);
            }
        }
    }

    #[test]
    fn a_damaged_file_causes_no_panic(damage in vec((0..FRAME.len(), any::<u8>()), 1..12)) {
        let mut file = FRAME.to_vec();
        for (at, byte) in damage {
            file[at] = byte;
        }
        prop_assert!(cover(&file, &[FIELD]).is_none_or(|covered| covered.ends_with(&[0xFF, 0xD9])));
    }
}
