//! A page's text, as `extension/sensor/text-reader.js` writes it, and what pictures have to mask of it.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tabtrace_schema::REDACTED;

use super::announced;

const BLOCK: char = '\u{fdd0}';
const ROW: char = '\u{fdd1}';
const CELL: char = '\u{fdd2}';
const HEADER_CELL: char = '\u{fdd3}';
const SEAM: char = '\u{fdd4}';

/// How many characters on either side go with a value that could stand elsewhere as an ordinary word or number.
const CONTEXT_CHARS: usize = 12;
const SHORTEST_DISTINCT: usize = 8;
/// One node's share of a block is too little to go by for a shorter value.
const SHORTEST_IN_A_NODE: usize = 5;
/// Blocks are tried this many bytes at a time, since most hold nothing.
const CHUNK_BYTES: usize = 4096;
const VALUE_COLUMNS: &[&str] =
    &["value", "values", "current value", "content", "setting", "details", "wert", "valeur", "valor"];

/// Text for the sensor to mask wherever it stands between `before` and `after`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextMask {
    pub before: String,
    pub text: String,
    pub after: String,
}

/// A stretch of a page, in the order of the document.
pub struct Passage<'a>(&'a str);

/// What a passage holds.
#[derive(Default)]
pub struct Reading {
    pub masks: Vec<TextMask>,
    /// What was not masked, with a line for each block.
    pub unmasked: String,
}

impl TextMask {
    pub fn anywhere(text: &str) -> Self {
        Self { before: String::new(), text: text.into(), after: String::new() }
    }

    /// `edge` is what the sensor has on both sides of `block`, if that is known.
    fn in_block(block: &str, edge: Option<char>, range: Range<usize>) -> Self {
        let text = &block[range.clone()];
        if text.len() >= SHORTEST_DISTINCT && !text.chars().all(char::is_alphabetic) {
            return Self::anywhere(text);
        }
        let before: Vec<char> = block[..range.start].chars().rev().chain(edge).take(CONTEXT_CHARS).collect();
        let after = block[range.end..].chars().chain(edge).take(CONTEXT_CHARS).collect();
        Self { before: before.into_iter().rev().collect(), text: text.into(), after }
    }
}

impl<'a> Passage<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(text)
    }

    fn blocks(&self) -> impl Iterator<Item = &'a str> {
        self.0.split([BLOCK, ROW, CELL, HEADER_CELL]).filter(|block| !block.is_empty())
    }

    /// The values that the page itself says are secrets, by a caption, a column's name or a sentence.
    pub fn announced(&self) -> Vec<String> {
        let mut values = Vec::new();
        // Nodes that touch may be one word, or a caption and its value.
        for seam in ["", " "].into_iter().take(if self.0.contains(SEAM) { 2 } else { 1 }) {
            let text = self.as_prose(seam);
            values.extend(announced::find(&text).into_iter().map(|range| text[range].to_owned()));
        }
        values.sort_unstable();
        values.dedup();
        values
    }

    /// A line for each block. The name of a table's column stands before each of its cells, and not above them all.
    fn as_prose(&self, seam: &str) -> String {
        let lines = |part: &str| {
            // A line break before indentation is the markup's, and is not drawn.
            let part = part.replace(SEAM, seam).replace("\n ", " ").replace("\n\t", " ").replace('\u{a0}', " ");
            part.replace(BLOCK, "\n")
        };
        let mut prose = String::new();
        let mut columns: Vec<String> = Vec::new();
        for row in self.0.split(ROW) {
            let mut parts = row.split([CELL, HEADER_CELL]).map(lines);
            prose.extend(parts.next().into_iter().chain(["\n".into()]));
            let cells: Vec<String> = parts.collect();
            let is_header = row.matches(HEADER_CELL).count() >= 2 && row.matches(CELL).count() <= 1;
            if is_header && !cells.iter().any(|cell| cell.contains(|c: char| c.is_ascii_digit())) {
                columns = cells.iter().map(|cell| cell.trim().lines().next().unwrap_or_default().to_owned()).collect();
                // In a table of names and values, the name in the cell before says more.
                if columns.iter().any(|name| VALUE_COLUMNS.contains(&name.to_lowercase().as_str())) {
                    columns.clear();
                }
                continue;
            }
            for (index, cell) in cells.iter().enumerate() {
                let column = columns.get(index).filter(|_| columns.len() == cells.len());
                prose.extend(column.into_iter().chain([cell]).flat_map(|line| [line, "\n"]));
            }
        }
        prose
    }

    /// Masks what `redact` replaces, and the `announced` values. `is_new` can rule out a line of a long block.
    pub fn read(
        &self,
        redact: &impl Fn(&str) -> String,
        announced: &[String],
        mut is_new: impl FnMut(&str) -> bool,
    ) -> Reading {
        let mut reading = Reading::default();
        let mut chunk = Vec::new();
        let mut bytes = 0;
        let mut is_in_key = false;
        for block in self.blocks() {
            let is_long = block.len() > CHUNK_BYTES;
            let parts = block.split(|c| is_long && c == '\n').filter(|line| !is_long || is_new(line));
            for part in parts {
                chunk.push((part, (!is_long).then_some(BLOCK)));
                bytes += part.len();
                // The lines of a PEM key are known only together.
                is_in_key = (is_in_key || part.contains("-----BEGIN")) && !part.contains("-----END");
                if bytes >= if is_in_key { 4 * CHUNK_BYTES } else { CHUNK_BYTES } {
                    reading.add_chunk(&std::mem::take(&mut chunk), redact, announced);
                    bytes = 0;
                }
            }
        }
        reading.add_chunk(&chunk, redact, announced);
        reading
    }
}

impl Reading {
    fn add_chunk(&mut self, blocks: &[(&str, Option<char>)], redact: &impl Fn(&str) -> String, announced: &[String]) {
        let mut text = String::new();
        for (block, _) in blocks {
            text.extend(block.split(SEAM).chain(["\n"]));
            if block.contains(SEAM) {
                text.extend(block.split(SEAM).flat_map(|node| [node, "\n"]));
            }
        }
        let replaced = replaced_ranges(&text, &redact(&text));
        if replaced.is_empty() && !announced.iter().any(|value| text.contains(value)) {
            return self.unmasked.push_str(&text);
        }
        let over_lines = replaced.into_iter().map(|range| &text[range]).filter(|secret| secret.contains('\n'));
        for line in over_lines.flat_map(str::lines).map(str::trim).filter(|line| line.len() >= SHORTEST_DISTINCT) {
            self.add_mask(TextMask::anywhere(line));
        }
        for &(block, edge) in blocks {
            let whole = block.replace(SEAM, "");
            let clean = redact(&whole);
            let named =
                announced.iter().flat_map(|value| whole.match_indices(value)).map(|(at, value)| at..at + value.len());
            for range in replaced_ranges(&whole, &clean).into_iter().chain(named) {
                self.add_mask(TextMask::in_block(&whole, edge, range));
            }
            self.unmasked.extend([&clean, "\n"]);
            for node in block.split(SEAM).filter(|_| block.contains(SEAM) && clean == whole) {
                let clean = redact(node);
                for range in replaced_ranges(node, &clean).into_iter().filter(|range| range.len() >= SHORTEST_IN_A_NODE)
                {
                    self.add_mask(TextMask::anywhere(&node[range]));
                }
                self.unmasked.extend([&clean, "\n"]);
            }
        }
    }

    fn add_mask(&mut self, mask: TextMask) {
        if !self.masks.contains(&mask) {
            self.masks.push(mask);
        }
    }
}

/// The parts of `original` in whose place `clean` has a marker.
pub fn replaced_ranges(original: &str, clean: &str) -> Vec<Range<usize>> {
    if original == clean {
        return Vec::new();
    }
    // The redactor may also have encoded what it kept of an address. Then all that differs counts as replaced.
    let mut ranges = align(original, clean).unwrap_or_else(|| {
        let same = |(a, b): &(u8, u8)| a == b;
        let start = original.bytes().zip(clean.bytes()).take_while(same).count();
        let kept = original.bytes().skip(start).rev().zip(clean.bytes().skip(start).rev()).take_while(same).count();
        let range = original.floor_char_boundary(start)..original.ceil_char_boundary(original.len() - kept);
        Vec::from([range])
    });
    ranges.retain(|range| !range.is_empty() && original[range.clone()] != *REDACTED);
    ranges
}

fn align(original: &str, clean: &str) -> Option<Vec<Range<usize>>> {
    let kept: Vec<&str> = clean.split(REDACTED).collect();
    let [first, middle @ .., last] = kept.as_slice() else { return None };
    let end = original.strip_suffix(last)?.len();
    let mut start = original.starts_with(first).then_some(first.len())?;
    let mut ranges = Vec::new();
    for part in middle.iter().filter(|part| !part.is_empty()) {
        let from = original.ceil_char_boundary(start + 1);
        let at = from + original.get(from..end)?.find(part)?;
        ranges.push(start..at);
        start = at + part.len();
    }
    ranges.push(start..end);
    (start <= end).then_some(ranges)
}
