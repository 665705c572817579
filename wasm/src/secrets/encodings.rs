//! Decodes a text in the ways that a page may have encoded a secret: percent, backslash and HTML escapes, and base64.

use std::ops::Range;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};

use super::token_shapes::runs;

/// How many layers of escaping are undone. JSON inside a parameter of a nested URL has three.
const MAX_LAYERS: usize = 3;

const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Parses one escape at the start of its input, and returns the decoded bytes and the escape's length.
type Escape = fn(&[u8]) -> Option<(Vec<u8>, usize)>;

const ESCAPES: [(u8, Escape); 3] = [(b'%', percent), (b'\\', backslash), (b'&', entity)];

/// A text with some layers of escaping undone, which can map each byte back to the original text.
pub struct UnescapedView {
    pub bytes: Vec<u8>,
    /// The offset in the original text of each byte, followed by that of the end.
    origins: Vec<usize>,
}

impl UnescapedView {
    /// Returns the unchanged text, followed by every distinct way of unescaping it.
    pub fn all(text: &str) -> Vec<Self> {
        let mut views = vec![Self { bytes: text.into(), origins: (0..=text.len()).collect() }];
        let mut layer = 0..1;
        for _ in 0..MAX_LAYERS {
            for index in layer.clone() {
                for (lead, escape) in ESCAPES {
                    let view = views[index].unescaped(lead, escape);
                    views.extend(view.filter(|view| views.iter().all(|other| other.bytes != view.bytes)));
                }
            }
            layer = layer.end..views.len();
        }
        views
    }

    /// Maps a range of this view to the range of the original text that it came from.
    pub fn origin(&self, range: Range<usize>) -> Range<usize> {
        let last = self.origins[range.end - 1];
        self.origins[range.start]..self.origins[range.end..].iter().copied().find(|&end| end > last).unwrap_or(last)
    }

    fn unescaped(&self, lead: u8, escape: Escape) -> Option<Self> {
        if !self.bytes.contains(&lead) {
            return None;
        }
        let mut view = Self { bytes: Vec::new(), origins: Vec::new() };
        let mut at = 0;
        while let Some(&byte) = self.bytes.get(at) {
            if let Some((bytes, length)) = (byte == lead).then(|| escape(&self.bytes[at..])).flatten() {
                view.origins.extend(bytes.iter().map(|_| self.origins[at]));
                view.bytes.extend(bytes);
                at += length;
            } else {
                view.origins.push(self.origins[at]);
                view.bytes.push(byte);
                at += 1;
            }
        }
        view.origins.push(self.origins[at]);
        Some(view)
    }
}

fn number(digits: Option<&[u8]>, radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits?).ok()?, radix).ok()
}

fn utf8(code: u32) -> Option<Vec<u8>> {
    char::from_u32(code).map(|c| c.to_string().into_bytes())
}

fn percent(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    Some((vec![u8::try_from(number(text.get(1..3), 16)?).ok()?], 3))
}

fn backslash(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    match *text.get(1)? {
        b'u' => match number(text.get(2..6), 16)? {
            high @ 0xD800..0xDC00 => {
                let low = number(text.get(8..12), 16)?.checked_sub(0xDC00)?;
                Some((utf8(0x10000 + ((high - 0xD800) << 10) + low)?, 12))
            }
            code => Some((utf8(code)?, 6)),
        },
        b'x' => Some((utf8(number(text.get(2..4), 16)?)?, 4)),
        b'n' => Some((vec![b'\n'], 2)),
        b'r' => Some((vec![b'\r'], 2)),
        b't' => Some((vec![b'\t'], 2)),
        other => other.is_ascii_punctuation().then(|| (vec![other], 2)),
    }
}

fn entity(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let end = text.iter().take(10).position(|&byte| byte == b';')?;
    let code = match &text[1..end] {
        b"amp" => '&'.into(),
        b"lt" => '<'.into(),
        b"gt" => '>'.into(),
        b"quot" => '"'.into(),
        b"apos" => '\''.into(),
        [b'#', b'x' | b'X', digits @ ..] => number(Some(digits), 16)?,
        [b'#', digits @ ..] => number(Some(digits), 10)?,
        _ => return None,
    };
    Some((utf8(code)?, end + 1))
}

/// The result of decoding part of a text as base64.
pub struct Base64 {
    pub range: Range<usize>,
    pub text: String,
    /// True if the whole run decoded to printable text, so it is unlikely to be an ordinary word.
    pub is_printable: bool,
}

/// Decodes every run of base64 or base64url characters in `text`, skipping runs shorter than `shortest`. The encoded
/// data may begin anywhere in a run, so each alignment is tried.
pub fn base64_readings(text: &[u8], shortest: usize) -> impl Iterator<Item = Base64> {
    runs(text, |byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte))
        .filter(move |run| run.len() >= shortest)
        .flat_map(move |run| {
            let padding = text[run.end..].iter().take(2).take_while(|&&byte| byte == b'=').count();
            let range = run.start..run.end + padding;
            let offsets = match range.len() {
                0..4 => 0,
                4..8 => 1,
                _ => 4,
            };
            (0..offsets).filter_map(move |offset| {
                let standard = |&byte: &u8| {
                    if byte == b'-' {
                        b'+'
                    } else if byte == b'_' {
                        b'/'
                    } else {
                        byte
                    }
                };
                let mut encoded: Vec<u8> = text[run.start + offset..run.end].iter().map(standard).collect();
                encoded.truncate(encoded.len() - usize::from(encoded.len() % 4 == 1));
                let bytes = LENIENT_BASE64.decode(encoded).ok()?;
                // `btoa` encodes Latin-1 and other encoders use UTF-8, so accept both.
                let chunks = bytes.utf8_chunks();
                let text: String =
                    chunks.flat_map(|c| c.valid().chars().chain(c.invalid().iter().map(|&b| b.into()))).collect();
                let is_printable = offset == 0 && text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
                Some(Base64 { range: range.clone(), text, is_printable })
            })
        })
}
