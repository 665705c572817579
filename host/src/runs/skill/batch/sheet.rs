//! Reads CSV as spreadsheets save it, and writes CSV that they can open safely.

use std::{cmp::Reverse, io::Read, path::Path};

use csv::StringRecord;
use encoding_rs::Encoding;

use super::error_cell;
use crate::{
    base::{csv_text, error::Result},
    runs::skill::{folder::read_at_most, invalid},
};

const MAX_BYTES: u64 = 32 << 20;
pub const MAX_ROWS: usize = 10_000;
/// A parsed cell takes far more memory than its delimiter does in the file, so these limits apply during parsing.
const MAX_ROW_BYTES: u64 = 1 << 20;
const MAX_CELLS: usize = 2_000_000;
/// The most columns that a spreadsheet can have.
const MAX_COLUMNS: usize = 16_384;
/// How many rows are searched for the header, which may follow a title and empty lines.
const MAX_TITLE_ROWS: usize = 20;
const DELIMITERS: [u8; 4] = *b",;\t|";

#[derive(Debug, PartialEq)]
pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Debug, PartialEq)]
pub struct Row {
    pub line: usize,
    /// The row's number in a spreadsheet. It is less than `line` after a cell that has line breaks.
    number: usize,
    /// One cell for each column of the header.
    pub cells: Vec<String>,
}

/// A row as it was parsed, before it is fitted to the header.
struct Record {
    line: usize,
    number: usize,
    cells: StringRecord,
}

/// Normalises a heading, so that `Full name` and `full_name` are the same column.
pub fn key(heading: &str) -> String {
    crate::runs::template::words(heading).concat()
}

impl Sheet {
    /// Reads a file. A byte order mark overrides `encoding`. The header is the first row that has the most `wanted`
    /// columns.
    pub fn read(path: &Path, encoding: &'static Encoding, wanted: &[&str]) -> Result<Self> {
        let bytes = read_at_most(path, MAX_BYTES)?;
        let (text, encoding, is_garbled) = encoding.decode(&bytes);
        let read = match text.lines().position(|line| line.contains('\0') || (is_garbled && line.contains('\u{fffd}')))
        {
            Some(at) => Err(format!(
                "line {} is not {}; save it as CSV UTF-8, or name its encoding, as in --encoding windows-1252",
                at + 1,
                encoding.name()
            )),
            None => Self::parse(&text, wanted),
        };
        read.map_err(|why| invalid(format!("{}: {why}", path.display())))
    }

    fn parse(text: &str, wanted: &[&str]) -> std::result::Result<Self, String> {
        let (delimiter, at, header) = find_header(text, wanted)?;
        let mut header: Vec<_> = header.iter().map(|cell| cell.trim().to_owned()).collect();
        // A single column does not reveal the delimiter, and a spreadsheet quotes only its own, so lines are not split
        // at all.
        let delimiter = if header.len() == 1 { 0x1f } else { delimiter };
        header.truncate(header.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        if let Some(twice) = wanted.iter().find(|name| header.iter().filter(|cell| key(cell) == key(name)).count() > 1)
        {
            return Err(format!("it has the column {twice} twice"));
        }
        let mut rows = Vec::new();
        for record in records(text, delimiter).skip(at + 1) {
            let Record { line, number, cells } = record?;
            if cells.as_slice().trim().is_empty() {
                continue;
            }
            if cells.iter().skip(header.len()).any(|cell| !cell.trim().is_empty()) {
                return Err(format!(
                    "line {line} has more cells than the header; put quotes around a value with a {:?}",
                    delimiter as char
                ));
            }
            let mut cells: Vec<_> =
                cells.iter().take(header.len()).map(|cell| cell.trim().replace("\r\n", "\n")).collect();
            cells.resize(header.len(), String::new());
            if cells != header {
                rows.push(Row { line, number, cells });
            }
            if rows.len() > MAX_ROWS {
                return Err(format!("it has over {MAX_ROWS} rows; split it"));
            } else if rows.len() * header.len() > MAX_CELLS {
                return Err(format!("it has over {MAX_CELLS} cells; remove columns, or split it"));
            }
        }
        Ok(Self { header, rows })
    }

    /// A cell's value for a parameter. A formula error is refused, since it would be typed into a page.
    pub fn value<'a>(&self, row: &'a Row, column: usize) -> std::result::Result<&'a str, String> {
        let cell = &row.cells[column];
        let fault_of = |cell: &str| match () {
            _ if error_cell::is_error(cell) => Some(format!("the spreadsheet error {cell}; mend the cell")),
            _ if error_cell::is_rounded_number(cell) => {
                Some(format!("{cell}, which a spreadsheet saves for a long number; format the column as text"))
            }
            _ => None,
        };
        let Some(fault) = fault_of(cell) else {
            return Ok(cell.strip_prefix('\'').filter(|text| fault_of(text).is_some()).unwrap_or(cell));
        };
        let (Row { line, number, .. }, letters, heading) = (row, column_letters(column), &self.header[column]);
        Err(format!(
            "line {line}: row {number}, column {letters} ({heading}) holds {fault}, or write '{cell} if you mean that text"
        ))
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|heading| key(heading) == key(name))
    }
}

/// Returns the delimiter, the header's index among the records, and the header.
fn find_header(text: &str, wanted: &[&str]) -> std::result::Result<(u8, usize, StringRecord), String> {
    let wanted_keys: Vec<_> = wanted.iter().map(|name| key(name)).collect();
    let (mut candidates, mut unreadable) = (Vec::new(), None);
    for delimiter in DELIMITERS {
        for (at, record) in records(text, delimiter).take(MAX_TITLE_ROWS).enumerate() {
            match record {
                Ok(Record { cells, .. }) => {
                    let keys: Vec<_> = cells.iter().map(key).collect();
                    let fit = wanted_keys.iter().filter(|key| keys.contains(key)).count();
                    candidates.extend((fit > 0).then_some((fit, delimiter, at, cells)));
                }
                // The delimiter may be the wrong one, so this counts only if no header is found.
                Err(why) => {
                    unreadable.get_or_insert(why);
                    break;
                }
            }
        }
    }
    let best = candidates.into_iter().min_by_key(|(fit, _, at, cells)| (Reverse(*fit), *at, Reverse(cells.len())));
    let missing = || format!("no row at its top names a column of {}", wanted.join(", "));
    best.map(|(_, delimiter, at, cells)| (delimiter, at, cells)).ok_or_else(|| unreadable.unwrap_or_else(missing))
}

/// Parses the records, and reads no further into a row than its size limit. Records after an error are meaningless.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = std::result::Result<Record, String>> {
    let mut reader = reader_of(text.as_bytes().take(0), delimiter);
    let (mut counted_to, mut line, mut breaks_in_cells) = (0, 1, 0);
    std::iter::from_fn(move || {
        // The reader skips empty lines.
        let rest = text[reader.position().byte() as usize..].trim_start_matches(['\r', '\n']);
        let start = text.len() - rest.len();
        line += line_breaks(&text[counted_to..start]);
        counted_to = start;
        let skipped = start as u64 - reader.position().byte();
        reader.get_mut().set_limit(skipped + MAX_ROW_BYTES + 1);
        let mut cells = StringRecord::new();
        match reader.read_record(&mut cells) {
            Ok(false) => None,
            Ok(true) if reader.position().byte() - start as u64 <= MAX_ROW_BYTES && cells.len() <= MAX_COLUMNS => {
                if reader.position().byte() == text.len() as u64 && has_open_quote(&text[start..], delimiter) {
                    return Some(Err(format!("line {line} has a quote that is never closed; close it, or remove it")));
                }
                let number = line - breaks_in_cells;
                breaks_in_cells += line_breaks(cells.as_slice());
                Some(Ok(Record { line, number, cells }))
            }
            // The text is UTF-8, so the reader fails only where the limit has cut a character in two.
            _ => Some(Err(format!(
                "line {line} begins a row of over 1 MiB or {MAX_COLUMNS} cells; shorten it, or close its open quote"
            ))),
        }
    })
}

/// Whether the last row has an unclosed quote. The reader would take the rest of the file for one cell, and its rows
/// would never be run.
fn has_open_quote(last_row: &str, delimiter: u8) -> bool {
    let followed = last_row.as_bytes().chain(&b"\nnext"[..]);
    reader_of(followed, delimiter).into_byte_records().count() == 1
}

fn reader_of<R: Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(input)
}

fn line_breaks(text: &str) -> usize {
    text.matches('\n').count() + text.matches('\r').count() - text.matches("\r\n").count()
}

/// `A` for the first column, and `AA` for the 27th.
fn column_letters(column: usize) -> String {
    let before = if column < 26 { String::new() } else { column_letters(column / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

/// Writes CSV with a byte order mark, by which Excel detects UTF-8. Anything that looks like a formula is escaped.
pub fn written<'a>(rows: impl Iterator<Item = &'a Vec<String>>) -> Result<Vec<u8>> {
    Ok(format!("\u{feff}{}", csv_text::written(rows)?).into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(text: &str, wanted: &[&str]) -> Vec<Vec<String>> {
        Sheet::parse(text, wanted).unwrap().rows.into_iter().map(|row| row.cells).collect()
    }

    #[test]
    fn a_sheet_reads_alike_however_it_was_saved() {
        for text in [
            "full_name,city\n\"Lee, A\",Tromsø\n",
            "sep=;\r\nFull name;City;;\r\nLee, A;Tromsø;;\r\n;;;\r\n",
            "Orders, March\r\r FULL NAME \tcity\rLee, A\t Tromsø",
        ] {
            assert_eq!(cells(text, &["full_name", "city"]), [["Lee, A", "Tromsø"]], "{text}");
        }
        assert_eq!(cells("city\nOslo, Norway\n\"Rome; Italy\"\n", &["city"]), [["Oslo, Norway"], ["Rome; Italy"]]);
    }

    #[test]
    fn a_row_that_does_not_fit_is_refused_by_its_line() {
        let fault = Sheet::parse("a,b\r\n1,2\r\n\r\n1,2,3\r\n", &["a"]).unwrap_err();
        assert!(fault.starts_with("line 4 has more cells"), "{fault}");
        let fault = Sheet::parse("a,b\n1,\"x\"\n2,\"open\n3,lost\n", &["a"]).unwrap_err();
        assert!(fault.starts_with("line 3 has a quote that is never closed"), "{fault}");
        assert!(Sheet::parse("a,A\n1,2", &["a"]).unwrap_err().contains("twice"));
        assert!(Sheet::parse("x,y\n1,2", &["a"]).unwrap_err().contains("column of a"));
    }

    #[test]
    fn an_error_cell_is_refused_by_its_row_and_column() {
        let sheet = Sheet::parse("Prices\n\nnote,price\n\"two\nlines\",'#N/A\nx,#DIV/0!\n", &["price"]).unwrap();
        assert_eq!(sheet.value(&sheet.rows[0], 1), Ok("#N/A"));
        let fault = sheet.value(&sheet.rows[1], 1).unwrap_err();
        assert!(fault.starts_with("line 6: row 5, column B (price) holds the spreadsheet error #DIV/0!;"), "{fault}");
        assert_eq!([25, 26, 701, 702].map(column_letters), ["Z", "AA", "ZZ", "AAA"]);
    }

    #[test]
    fn a_sheet_that_would_fill_the_memory_is_refused() {
        let commas = ",".repeat(30 << 20);
        let wide = format!("a{}z\n{}", ",".repeat(MAX_COLUMNS - 1), "1\n".repeat(MAX_ROWS));
        for (text, fault) in [
            (format!("a,b\n1,2\n{commas}"), "line 3 begins a row of over 1 MiB"),
            (format!("a,b\n1,\"{}", "é\n".repeat(1 << 20)), "line 2 begins a row of over 1 MiB"),
            (format!("x{}", &commas[..MAX_COLUMNS]), "line 1 begins a row of over 1 MiB or 16384 cells"),
            (commas, "line 1 begins a row of over 1 MiB"),
            (wide, "it has over 2000000 cells"),
        ] {
            let found = Sheet::parse(&text, &["a", "z"]).map(drop).unwrap_err();
            assert!(found.starts_with(fault), "{found}");
        }
    }

    #[test]
    fn no_cell_is_written_as_a_formula() {
        let row = ["=1+1", " @SUM(A1)", "a;-2", "a-b"].map(String::from).to_vec();
        assert_eq!(written([row].iter()).unwrap(), "\u{feff}'=1+1,' @SUM(A1),a;'-2,a-b\n".as_bytes());
    }
}
