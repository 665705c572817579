//! The Huffman tables of a JPEG. See T.81, annex C.

use super::bits::{BitReader, BitWriter};

const MAX_LENGTH: u8 = 16;
/// A table of at most 162 symbols always has a code this short, unless it has room to spare.
const SHORT_LENGTH: u8 = 7;

/// Reads with the codes of the source file, and writes with those of the covered file.
///
/// The two differ because Chrome's tables have codes only for the symbols that the picture uses, and a cover needs
/// others. One short code gets a bit longer, which makes room for every missing symbol at the greatest length.
pub struct Table {
    /// The length and the symbol of the source's code with which each run of 16 bits begins.
    lookup: Vec<(u8, u8)>,
    /// The lengths and symbols of the new codes, shortest first.
    entries: Vec<(u8, u8)>,
    /// Each symbol's new code and its length.
    codes: [(u16, u8); 256],
}

impl Table {
    /// `counts` says how many of the `symbols` have a code of each length.
    pub fn new(counts: &[u8], symbols: &[u8], is_ac: bool) -> Option<Self> {
        let lengths = counts.iter().zip(1..).flat_map(|(&count, length)| std::iter::repeat_n(length, count.into()));
        let mut entries: Vec<(u8, u8)> = lengths.zip(symbols.iter().copied()).collect();
        let mut lookup = Vec::new();
        for &(length, symbol) in &entries {
            lookup.resize(Some(lookup.len() + span_of(length)).filter(|&end| end <= span_of(0))?, (length, symbol));
        }

        if let Some((length, _)) = entries.iter_mut().rfind(|(length, _)| *length <= SHORT_LENGTH) {
            *length += 1;
        }
        let is_valid = |symbol: u8| {
            if is_ac { matches!((symbol, symbol & 15), (0 | 0xF0, _) | (_, 1..=10)) } else { symbol <= 11 }
        };
        let missing = (0..=u8::MAX).filter(|&symbol| is_valid(symbol) && !symbols.contains(&symbol));
        entries.extend(missing.map(|symbol| (MAX_LENGTH, symbol)));
        let (mut codes, mut used) = ([(0, 0); 256], 0);
        for &(length, symbol) in &entries {
            codes[usize::from(symbol)] = ((used / span_of(length)) as u16, length);
            used += span_of(length);
        }
        // The code of only ones is reserved.
        (used < span_of(0)).then_some(Self { lookup, entries, codes })
    }

    /// The new table as a file has it: the counts, and then the symbols.
    pub fn to_bytes(&self) -> Vec<u8> {
        let count_of = |length| self.entries.iter().filter(|entry| entry.0 == length).count() as u8;
        (1..=MAX_LENGTH).map(count_of).chain(self.entries.iter().map(|entry| entry.1)).collect()
    }

    /// Returns the next symbol, and the bits that follow it. The symbol's lower half is the number of those.
    #[inline(always)]
    pub fn read(&self, reader: &mut BitReader) -> Option<(u8, u32)> {
        let &(length, symbol) = self.lookup.get(reader.peek())?;
        reader.take(length);
        Some((symbol, reader.take(symbol & 15)))
    }

    #[inline(always)]
    pub fn write(&self, writer: &mut BitWriter, symbol: u8, bits: u32) {
        let (code, length) = self.codes[usize::from(symbol)];
        writer.put(u32::from(code) << (symbol & 15) | bits, length + (symbol & 15));
    }

    /// Writes a number that follows a run of `zeros`.
    pub fn write_value(&self, writer: &mut BitWriter, zeros: u8, value: i32) {
        let size = (u32::BITS - value.unsigned_abs().leading_zeros()) as u8;
        let bits = if value < 0 { value + (1 << size) - 1 } else { value };
        self.write(writer, zeros << 4 | size, bits as u32);
    }
}

/// The number that a symbol and its bits stand for. See T.81, F.2.2.1.
pub fn value_of((symbol, bits): (u8, u32)) -> i32 {
    let (limit, bits) = (1 << (symbol & 15), bits as i32);
    if 2 * bits < limit { bits - limit + 1 } else { bits }
}

/// How many runs of 16 bits begin with one code of this length.
fn span_of(length: u8) -> usize {
    1 << (MAX_LENGTH - length)
}
