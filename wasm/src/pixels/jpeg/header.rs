//! Reads the segments that precede a JPEG's scan, and writes them again with the new Huffman tables. See T.81, B.2.

use super::huffman::Table;

const START_OF_IMAGE: [u8; 2] = [0xFF, 0xD8];
const BASELINE_FRAME: u8 = 0xC0;
const HUFFMAN_TABLES: u8 = 0xC4;
const QUANTIZATION_TABLES: u8 = 0xDB;
const START_OF_SCAN: u8 = 0xDA;

#[derive(Default)]
pub struct Header<'a> {
    pub size: [usize; 2],
    /// Luminance, and then the two of colour.
    pub components: Vec<Component>,
    /// Each table with its id, whose upper half is 1 for a table of AC coefficients.
    huffman_tables: Vec<(u8, Table)>,
    quantization_tables: Vec<(u8, &'a [u8; 64])>,
    /// The header of the covered file.
    pub rewritten: Vec<u8>,
    /// The rest of the source file.
    pub scan: &'a [u8],
}

pub struct Component {
    /// How many blocks it has in each unit of the scan, across and down.
    pub blocks: [usize; 2],
    quantization_id: u8,
    huffman_ids: [u8; 2],
}

pub struct ComponentTables<'a> {
    pub dc: &'a Table,
    pub ac: &'a Table,
    pub quantization: &'a [u8; 64],
}

impl<'a> Header<'a> {
    /// Returns `None` for anything but a baseline JPEG in colour with a single scan, which is what Chrome writes.
    pub fn read(file: &'a [u8]) -> Option<Self> {
        let mut header = Self { scan: file.strip_prefix(&START_OF_IMAGE)?, ..Self::default() };
        header.rewritten.extend(START_OF_IMAGE);
        loop {
            let &[0xFF, marker, high, low] = header.scan.first_chunk()? else { return None };
            let (segment, rest) = header.scan.split_at_checked(2 + usize::from(u16::from_be_bytes([high, low])))?;
            header.scan = rest;
            let content = segment.get(4..)?;
            match marker {
                HUFFMAN_TABLES => header.read_huffman_tables(content)?,
                QUANTIZATION_TABLES => header.read_quantization_tables(content)?,
                BASELINE_FRAME => header.read_frame(content)?,
                START_OF_SCAN => header.read_scan_header(content)?,
                // The application segments, such as the colour profile.
                0xE0..=0xEF => {}
                _ => return None,
            }
            if marker != HUFFMAN_TABLES {
                header.rewritten.extend(segment);
            }
            if marker == START_OF_SCAN {
                return Some(header);
            }
        }
    }

    pub fn tables_of(&self, component: &Component) -> Option<ComponentTables<'_>> {
        let [dc, ac] = component.huffman_ids.map(|id| self.huffman_tables.iter().rfind(|table| table.0 == id));
        let quantization = self.quantization_tables.iter().rfind(|table| table.0 == component.quantization_id)?.1;
        Some(ComponentTables { dc: &dc?.1, ac: &ac?.1, quantization })
    }

    fn read_huffman_tables(&mut self, mut content: &[u8]) -> Option<()> {
        while let [id, rest @ ..] = content {
            let (counts, rest) = rest.split_at_checked(16)?;
            let (symbols, rest) = rest.split_at_checked(counts.iter().copied().map(usize::from).sum())?;
            let table = Table::new(counts, symbols, id >> 4 == 1)?;
            let bytes = table.to_bytes();
            let [high, low] = (bytes.len() as u16 + 3).to_be_bytes();
            self.rewritten.extend([&[0xFF, HUFFMAN_TABLES, high, low, *id], &bytes[..]].concat());
            self.huffman_tables.push((*id, table));
            content = rest;
        }
        Some(())
    }

    fn read_quantization_tables(&mut self, mut content: &'a [u8]) -> Option<()> {
        while let [id @ 0..4, rest @ ..] = content {
            let (table, rest) = rest.split_first_chunk()?;
            self.quantization_tables.push((*id, table));
            content = rest;
        }
        content.is_empty().then_some(())
    }

    fn read_frame(&mut self, content: &[u8]) -> Option<()> {
        let &[8, height_high, height_low, width_high, width_low, 3, ref components @ ..] = content else { return None };
        self.size = [[width_high, width_low], [height_high, height_low]].map(|side| u16::from_be_bytes(side).into());
        for &[_, sampling, quantization_id] in components.as_chunks().0 {
            let blocks = [sampling >> 4, sampling & 15].map(usize::from);
            self.components.push(Component { blocks, quantization_id, huffman_ids: [0; 2] });
        }
        let is_usual = |component: &Component| component.blocks.iter().all(|count| matches!(count, 1 | 2));
        (self.components.len() == 3 && self.components.iter().all(is_usual)).then_some(())
    }

    fn read_scan_header(&mut self, content: &[u8]) -> Option<()> {
        let &[3, _, first, _, second, _, third, 0, 63, 0] = content else { return None };
        for (component, ids) in self.components.iter_mut().zip([first, second, third]) {
            component.huffman_ids = [ids >> 4, 0x10 | ids & 15];
        }
        (!self.components.is_empty()).then_some(())
    }
}
