//! Works on the JPEG files that the screencast sends, without decoding them to pixels. This file reads a JPEG's size and
//! derives its file name. `covering.rs` paints covers into it, with the help of the other files.
//!
//! The format is that of ITU-T T.81: <https://www.w3.org/Graphics/JPEG/itu-t81.pdf>.

mod bits;
mod block;
mod covering;
mod header;
mod huffman;

#[cfg(test)]
mod tests;

use base64::{Engine, prelude::BASE64_STANDARD};
use sha2::{Digest, Sha256};

pub use self::covering::cover;

/// How many base64 characters to decode: enough for a colour profile and the tables before the frame header.
const HEAD_CHARS: usize = 8192;

/// Returns the width and height of a base64 JPEG. See T.81, B.2.2.
pub fn size_of(base64: &str) -> Option<[u32; 2]> {
    let head = BASE64_STANDARD.decode(base64.get(..HEAD_CHARS.min(base64.len()))?).ok()?;
    let number = |at: usize| Some(u16::from_be_bytes([*head.get(at)?, *head.get(at + 1)?]));
    let mut at = 2;
    while !matches!(number(at)?, 0xFFC0..=0xFFC2) {
        at += 2 + usize::from(number(at + 2)?);
    }
    Some([number(at + 7)?.into(), number(at + 5)?.into()])
}

/// Returns a screenshot's path in its recording's folder. The name is a content hash, so equal pictures share a file.
pub fn file_of(bytes: &[u8]) -> String {
    format!("frames/{:.32x}.jpg", Sha256::digest(bytes))
}
