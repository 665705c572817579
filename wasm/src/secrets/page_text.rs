//! Decides which parts of a page's text must be masked in screenshots and video.
//!
//! The sensor (`extension/sensor/text-reader.js`) sends the text with marker characters where blocks, rows and cells
//! begin. The worker answers with [`TextMask`]s, which the sensor locates on the screen.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tabtrace_schema::REDACTED;

use super::captions;
use crate::sensor::{BLOCK_MARK, CELL_MARK, HEADER_CELL_MARK, NODE_BOUNDARY_MARK, ROW_MARK};

/// How many characters of context on each side go with a value that could also be an ordinary word or number.
const CONTEXT_CHARS: usize = 12;
const SHORTEST_DISTINCT: usize = 8;
/// A shorter match inside a single node of a block is too weak to mask.
const SHORTEST_IN_A_NODE: usize = 5;
/// Blocks are checked in chunks of this size first, since most contain no secret.
const CHUNK_BYTES: usize = 4096;
const VALUE_COLUMNS: &[&str] =
    &["value", "values", "current value", "content", "setting", "details", "wert", "valeur", "valor"];

/// Text that the sensor must mask wherever it appears between `before` and `after`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextMask {
    pub before: String,
    pub text: String,
    pub after: String,
}

/// A part of a page's text, in document order and with the sensor's marker characters.
pub struct Passage<'a>(&'a str);

/// The result of scanning a passage.
#[derive(Default)]
pub struct PassageScan {
    pub masks: Vec<TextMask>,
    /// The text that was not masked, with one line for each block.
    pub unmasked: String,
}

impl TextMask {
    pub fn anywhere(text: &str) -> Self {
        Self { before: String::new(), text: text.into(), after: String::new() }
    }

    /// Makes the mask for `range` of `block`. `edge` is the marker on both sides of the block, if that is known.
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
        self.0.split([BLOCK_MARK, ROW_MARK, CELL_MARK, HEADER_CELL_MARK]).filter(|block| !block.is_empty())
    }

    /// Returns the values that the page itself describes as secrets, by a caption, a column header or a sentence.
    pub fn announced(&self) -> Vec<String> {
        let mut values = Vec::new();
        // Adjacent nodes may form one word, or a caption and its value, so try both.
        for boundary in ["", " "].into_iter().take(if self.0.contains(NODE_BOUNDARY_MARK) { 2 } else { 1 }) {
            let text = self.as_prose(boundary);
            values.extend(captions::find(&text).into_iter().map(|range| text[range].to_owned()));
        }
        values.sort_unstable();
        values.dedup();
        values
    }

    /// Returns the text with one line for each block. A table's column header is repeated before each of its cells.
    fn as_prose(&self, boundary: &str) -> String {
        let lines = |part: &str| {
            // A line break followed by indentation comes from the HTML source and is not rendered.
            let part = part
                .replace(NODE_BOUNDARY_MARK, boundary)
                .replace("\n ", " ")
                .replace("\n\t", " ")
                .replace('\u{a0}', " ");
            part.replace(BLOCK_MARK, "\n")
        };
        let mut prose = String::new();
        let mut columns: Vec<String> = Vec::new();
        for row in self.0.split(ROW_MARK) {
            let mut parts = row.split([CELL_MARK, HEADER_CELL_MARK]).map(lines);
            prose.extend(parts.next().into_iter().chain(["\n".into()]));
            let cells: Vec<String> = parts.collect();
            let is_header = row.matches(HEADER_CELL_MARK).count() >= 2 && row.matches(CELL_MARK).count() <= 1;
            if is_header && !cells.iter().any(|cell| cell.contains(|c: char| c.is_ascii_digit())) {
                columns = cells.iter().map(|cell| cell.trim().lines().next().unwrap_or_default().to_owned()).collect();
                // In a table of names and values, the preceding cell is a better caption than the header.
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

    /// Makes masks for whatever `redact` replaces and for the `announced` values. Lines of a long block are skipped if
    /// `is_new` returns false.
    pub fn read(
        &self,
        redact: &impl Fn(&str) -> String,
        announced: &[String],
        mut is_new: impl FnMut(&str) -> bool,
    ) -> PassageScan {
        let mut scan = PassageScan::default();
        let mut chunk = Vec::new();
        let mut bytes = 0;
        let mut is_in_key = false;
        for block in self.blocks() {
            let is_long = block.len() > CHUNK_BYTES;
            let parts = block.split(|c| is_long && c == '\n').filter(|line| !is_long || is_new(line));
            for part in parts {
                chunk.push((part, (!is_long).then_some(BLOCK_MARK)));
                bytes += part.len();
                // Keep a PEM key in one chunk, since its lines are recognised only together.
                is_in_key = (is_in_key || part.contains("-----BEGIN")) && !part.contains("-----END");
                if bytes >= if is_in_key { 4 * CHUNK_BYTES } else { CHUNK_BYTES } {
                    scan.add_chunk(&std::mem::take(&mut chunk), redact, announced);
                    bytes = 0;
                }
            }
        }
        scan.add_chunk(&chunk, redact, announced);
        scan
    }
}

impl PassageScan {
    fn add_chunk(&mut self, blocks: &[(&str, Option<char>)], redact: &impl Fn(&str) -> String, announced: &[String]) {
        let mut text = String::new();
        for (block, _) in blocks {
            text.extend(block.split(NODE_BOUNDARY_MARK).chain(["\n"]));
            if block.contains(NODE_BOUNDARY_MARK) {
                text.extend(block.split(NODE_BOUNDARY_MARK).flat_map(|node| [node, "\n"]));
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
            let whole = block.replace(NODE_BOUNDARY_MARK, "");
            let clean = redact(&whole);
            let named =
                announced.iter().flat_map(|value| whole.match_indices(value)).map(|(at, value)| at..at + value.len());
            for range in replaced_ranges(&whole, &clean).into_iter().chain(named) {
                self.add_mask(TextMask::in_block(&whole, edge, range));
            }
            self.unmasked.extend([&clean, "\n"]);
            for node in block.split(NODE_BOUNDARY_MARK).filter(|_| block.contains(NODE_BOUNDARY_MARK) && clean == whole)
            {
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

/// Returns the ranges of `original` that were replaced by a marker in `clean`.
pub fn replaced_ranges(original: &str, clean: &str) -> Vec<Range<usize>> {
    if original == clean {
        return Vec::new();
    }
    // Alignment fails if the redactor re-encoded the rest of a URL. All that differs then counts as replaced.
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
