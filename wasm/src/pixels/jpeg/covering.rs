//! Paints covers into a JPEG. Only the blocks that a cover touches are decoded, and all others are copied as they are.
//! That is several times faster than drawing the picture on a canvas, and the rest of it loses no quality.

use std::ops::Range;

use tabtrace_schema::Rect;

use super::{
    bits::{BitReader, BitWriter},
    block::{self, Coefficients, SampleSet},
    header::{ComponentTables, Header},
    huffman::value_of,
};

/// The covers' colour, #d8dbe1, as luminance and two colour differences, each counted from the middle of its range.
/// It is light because a dark block keeps OCR from reading the label beside it.
const COVER_LEVELS: [f32; 3] = [91.0, 3.5, -2.0];
const END_OF_BLOCK: u8 = 0;
const SIXTEEN_ZEROS: u8 = 0xF0;
const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];

/// Columns and rows.
type Region = [Range<usize>; 2];

/// One component of the picture, while the scan is being copied.
struct Plane<'a> {
    tables: ComponentTables<'a>,
    /// How many blocks it has in each unit of the scan, across and down.
    blocks: [usize; 2],
    level: f32,
    /// The covers, in this component's samples.
    covers: Vec<Region>,
    /// Those of the covers that reach into the current row of units.
    near_covers: Vec<Region>,
    /// A block's first coefficient is stored as its difference from that of the block before.
    last_read: i32,
    last_written: i32,
}

/// Returns the covered file, or `None` if `file` is damaged or is not of the kind that Chrome writes.
pub fn cover(file: &[u8], covers: &[Rect]) -> Option<Vec<u8>> {
    let mut header = Header::read(file)?;
    let mut reader = BitReader::new(header.scan);
    let mut writer = BitWriter::after(std::mem::take(&mut header.rewritten));
    let most_blocks = [0, 1].map(|axis| header.components.iter().map(|it| it.blocks[axis]).fold(1, usize::max));
    let mut planes = Vec::new();
    for (component, level) in header.components.iter().zip(COVER_LEVELS) {
        let pixels_per_sample = [0, 1].map(|axis| most_blocks[axis] / component.blocks[axis]);
        planes.push(Plane {
            tables: header.tables_of(component)?,
            blocks: component.blocks,
            level,
            covers: covers.iter().map(|cover| samples_under(cover, header.size, pixels_per_sample)).collect(),
            near_covers: Vec::new(),
            last_read: 0,
            last_written: 0,
        });
    }
    let [columns, rows] = [0, 1].map(|axis| header.size[axis].div_ceil(8 * most_blocks[axis]));
    for row in 0..rows {
        planes.iter_mut().for_each(|plane| plane.begin_row(row));
        for column in 0..columns {
            for plane in &mut planes {
                plane.copy_unit([column, row], &mut reader, &mut writer)?;
            }
        }
        if reader.has_overrun() {
            return None;
        }
    }
    let mut covered = writer.finish();
    covered.extend(END_OF_IMAGE);
    Some(covered)
}

/// The blocks at the picture's right and lower edges repeat its last pixels, so a cover that reaches an edge goes on
/// beyond it.
fn samples_under(cover: &Rect, size: [usize; 2], pixels_per_sample: [usize; 2]) -> Region {
    let sides = [(cover.x, cover.width), (cover.y, cover.height)];
    [0, 1].map(|axis| {
        let (start, length) = sides[axis];
        let [start, end] = [start, start.saturating_add_unsigned(length)].map(|at| at.max(0) as usize);
        start / pixels_per_sample[axis]..if end >= size[axis] {
            usize::MAX
        } else {
            end.div_ceil(pixels_per_sample[axis])
        }
    })
}

impl Plane<'_> {
    fn begin_row(&mut self, row: usize) {
        let height = 8 * self.blocks[1];
        let is_near = |[_, rows]: &&Region| rows.start < (row + 1) * height && row * height < rows.end;
        self.near_covers = self.covers.iter().filter(is_near).cloned().collect();
    }

    fn copy_unit(&mut self, [column, row]: [usize; 2], reader: &mut BitReader, writer: &mut BitWriter) -> Option<()> {
        let [across, down] = self.blocks;
        for at in 0..across * down {
            self.last_read += value_of(self.tables.dc.read(reader)?);
            if self.last_read.abs() > 1024 {
                return None;
            }
            match self.covered_samples(8 * (column * across + at % across), 8 * (row * down + at / across)) {
                0 => self.copy_block(reader, writer)?,
                covered => {
                    let mut coefficients = self.read_block(reader)?;
                    block::paint(&mut coefficients, self.tables.quantization, covered, self.level);
                    self.write_block(&coefficients, writer);
                }
            }
        }
        Some(())
    }

    fn covered_samples(&self, left: usize, top: usize) -> SampleSet {
        // Sets `step` bits for each of the block's eight columns or rows that is in the range.
        let bits = |range: &Range<usize>, origin: usize, step: usize| {
            let below = |end: usize| ((1_u128 << (end.saturating_sub(origin).min(8) * step)) - 1) as SampleSet;
            below(range.end) & !below(range.start)
        };
        let mut covered = 0;
        for [columns, rows] in &self.near_covers {
            covered |= (bits(columns, left, 1) * 0x0101_0101_0101_0101) & bits(rows, top, 8);
        }
        covered
    }

    fn copy_block(&mut self, reader: &mut BitReader, writer: &mut BitWriter) -> Option<()> {
        self.write_first_coefficient(self.last_read, writer);
        let mut at = 1;
        while at < 64 {
            let (symbol, bits) = self.tables.ac.read(reader)?;
            self.tables.ac.write(writer, symbol, bits);
            if symbol == END_OF_BLOCK {
                break;
            }
            at += (symbol >> 4) + 1;
        }
        Some(())
    }

    fn read_block(&self, reader: &mut BitReader) -> Option<Coefficients> {
        let mut coefficients = [0; 64];
        coefficients[0] = self.last_read;
        let mut at = 0;
        while at < 63 {
            let (symbol, bits) = self.tables.ac.read(reader)?;
            if symbol == END_OF_BLOCK {
                break;
            }
            at += usize::from(symbol >> 4) + 1;
            *coefficients.get_mut(at)? = value_of((symbol, bits));
        }
        Some(coefficients)
    }

    fn write_block(&mut self, coefficients: &Coefficients, writer: &mut BitWriter) {
        self.write_first_coefficient(coefficients[0], writer);
        let mut zeros = 0;
        for &value in &coefficients[1..] {
            if value == 0 {
                zeros += 1;
                continue;
            }
            for _ in 0..zeros / 16 {
                self.tables.ac.write(writer, SIXTEEN_ZEROS, 0);
            }
            self.tables.ac.write_value(writer, zeros % 16, value);
            zeros = 0;
        }
        if zeros > 0 {
            self.tables.ac.write(writer, END_OF_BLOCK, 0);
        }
    }

    fn write_first_coefficient(&mut self, value: i32, writer: &mut BitWriter) {
        self.tables.dc.write_value(writer, 0, value - self.last_written);
        self.last_written = value;
    }
}
