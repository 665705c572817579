//! Looks up positions in a map's `mappings`. <https://tc39.es/ecma426/#sec-mappings>
//!
//! A bundle has up to millions of segments, and a stack needs a few. So the text is not decoded into a table. It is kept,
//! with the decoder's state at intervals.

const SEGMENTS_PER_CHECKPOINT: usize = 256;

pub struct Mappings {
    text: String,
    checkpoints: Vec<Cursor>,
}

/// A position in a source. Everything counts from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mapping {
    pub source: u32,
    pub line: u32,
    pub column: u32,
    pub name: Option<u32>,
}

/// The decoder's state after a segment.
#[derive(Clone, Copy, Default)]
struct Cursor {
    offset: usize,
    generated_line: u32,
    /// The generated column, the source, its line and column, and the name.
    fields: [u32; 5],
    /// How many of those the segment has.
    field_count: usize,
}

impl Mappings {
    /// Whatever follows a damaged segment is not mapped.
    pub fn new(text: String) -> Self {
        let checkpoints = segments(&text, Cursor::default()).step_by(SEGMENTS_PER_CHECKPOINT).collect();
        Self { text, checkpoints }
    }

    pub fn find(&self, line: u32, column: u32) -> Option<Mapping> {
        let is_at_or_before = |cursor: &Cursor| (cursor.generated_line, cursor.fields[0]) <= (line, column);
        let checkpoint = *self.checkpoints.get(self.checkpoints.partition_point(is_at_or_before).checked_sub(1)?)?;
        let following = segments(&self.text, checkpoint).take(SEGMENTS_PER_CHECKPOINT);
        let found = following.take_while(is_at_or_before).last().unwrap_or(checkpoint);
        let [_, source, source_line, source_column, name] = found.fields;
        let mapping = Mapping {
            source,
            line: source_line,
            column: source_column,
            name: (found.field_count == 5).then_some(name),
        };
        (found.generated_line == line && found.field_count >= 4).then_some(mapping)
    }
}

fn segments(text: &str, mut cursor: Cursor) -> impl Iterator<Item = Cursor> {
    std::iter::from_fn(move || cursor.advance(text.as_bytes()).map(|()| cursor)).fuse()
}

impl Cursor {
    fn advance(&mut self, text: &[u8]) -> Option<()> {
        loop {
            match text.get(self.offset)? {
                b';' => (self.generated_line, self.fields[0]) = (self.generated_line + 1, 0),
                b',' => {}
                _ => break,
            }
            self.offset += 1;
        }
        let segment = text[self.offset..].split(|byte| b",;".contains(byte)).next()?;
        self.offset += segment.len();
        let mut digits = segment.iter().copied();
        self.field_count = 0;
        while digits.len() > 0 {
            let field = self.fields.get_mut(self.field_count)?;
            *field = field.checked_add_signed(vlq::decode(&mut digits).ok()?.try_into().ok()?)?;
            self.field_count += 1;
        }
        Some(())
    }
}
