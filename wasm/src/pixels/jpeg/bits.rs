//! Reads and writes the bits of a JPEG's scan. In a file, each byte 0xFF of the scan is followed by a zero.
//!
//! The module is optimised for size, so the functions that run for each coefficient ask to be inlined.

pub struct BitReader<'a> {
    bytes: &'a [u8],
    /// The next bits, starting at the highest.
    buffer: u64,
    /// How many bits of `buffer` are filled. It is negative once more has been read than the scan holds.
    count: i32,
}

#[derive(Default)]
pub struct BitWriter {
    bytes: Vec<u8>,
    /// The bits that do not fill a byte yet, ending at the lowest.
    buffer: u64,
    count: u32,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, buffer: 0, count: 0 }
    }

    /// Returns the next 16 bits, and makes sure that 16 more can be taken after them. The scan ends at a marker, and
    /// zeros are read from there on.
    #[inline(always)]
    pub fn peek(&mut self) -> usize {
        while self.count < 32 {
            let (byte, rest) = match self.bytes {
                [0xFF, 0, rest @ ..] => (0xFF, rest),
                [0xFF, ..] | [] => break,
                [byte, rest @ ..] => (*byte, rest),
            };
            self.bytes = rest;
            self.buffer |= u64::from(byte) << (56 - self.count);
            self.count += 8;
        }
        (self.buffer >> 48) as usize
    }

    #[inline(always)]
    pub fn take(&mut self, count: u8) -> u32 {
        let bits = (self.buffer >> 32 << count >> 32) as u32;
        self.buffer <<= count;
        self.count -= i32::from(count);
        bits
    }

    pub fn has_overrun(&self) -> bool {
        self.count < 0
    }
}

impl BitWriter {
    /// The scan is appended to `header`.
    pub fn after(header: Vec<u8>) -> Self {
        Self { bytes: header, ..Self::default() }
    }

    #[inline(always)]
    pub fn put(&mut self, bits: u32, count: u8) {
        self.buffer = self.buffer << count | u64::from(bits);
        self.count += u32::from(count);
        while self.count >= 8 {
            self.count -= 8;
            let byte = (self.buffer >> self.count) as u8;
            self.bytes.push(byte);
            if byte == 0xFF {
                self.bytes.push(0);
            }
        }
    }

    /// Fills the last byte with ones.
    pub fn finish(mut self) -> Vec<u8> {
        self.put(0x7F, 7);
        self.bytes
    }
}
