//! CSV as spreadsheets save it, and as they can safely open it.

use std::path::Path;

use encoding_rs::Encoding;

use crate::{
    error::{Context, ErrorCode, Result},
    skill::{folder::read_at_most, invalid},
};

const MAX_BYTES: u64 = 32 << 20;
pub const MAX_ROWS: usize = 10_000;
/// How far down the header may be, below a title and empty lines.
const MAX_TITLE_ROWS: usize = 20;
const DELIMITERS: [u8; 4] = *b",;\t|";

#[derive(Debug, PartialEq)]
pub struct Sheet {
    pub header: Vec<String>,
    /// Each with its line in the file, and as many cells as the header.
    pub rows: Vec<(u64, Vec<String>)>,
}

/// `Full name` and `full_name` are one column.
pub fn key(heading: &str) -> String {
    crate::skill::template::words(heading).concat()
}

impl Sheet {
    /// A byte order mark goes before `encoding`. The header is the first row with most of the `wanted` columns.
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
        let records = |delimiter| {
            let reader = csv::ReaderBuilder::new()
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.as_bytes());
            reader.into_records().flatten()
        };
        let fit = |record: &csv::StringRecord| {
            wanted.iter().filter(|name| record.iter().any(|cell| key(cell) == key(name))).count()
        };
        let headers = DELIMITERS.into_iter().flat_map(|delimiter| {
            records(delimiter).take(MAX_TITLE_ROWS).enumerate().map(move |(at, record)| (delimiter, at, record))
        });
        let best = headers
            .filter(|(.., record)| fit(record) > 0)
            .min_by_key(|(_, at, record)| std::cmp::Reverse((fit(record), std::cmp::Reverse(*at), record.len())));
        let (delimiter, at, header) =
            best.ok_or_else(|| format!("no row at its top names a column of {}", wanted.join(", ")))?;
        let mut header: Vec<_> = header.iter().map(|cell| cell.trim().to_owned()).collect();
        // With one column nothing shows which the delimiter is, and a spreadsheet quotes only its own.
        let delimiter = if header.len() == 1 { 0x1f } else { delimiter };
        header.truncate(header.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        if let Some(twice) = wanted.iter().find(|name| header.iter().filter(|cell| key(cell) == key(name)).count() > 1)
        {
            return Err(format!("it has the column {twice} twice"));
        }
        let (mut rows, mut counted) = (Vec::new(), (0, 1));
        for record in records(delimiter).skip(at + 1) {
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
            let passed = &text[counted.0..start];
            counted = (
                start,
                counted.1
                    + (passed.matches('\n').count() + passed.matches('\r').count() - passed.matches("\r\n").count())
                        as u64,
            );
            let mut cells: Vec<_> = record.iter().map(|cell| cell.trim().replace("\r\n", "\n")).collect();
            if cells.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
                return Err(format!(
                    "line {} has more cells than the header; put quotes around a value with a {:?}",
                    counted.1, delimiter as char
                ));
            }
            cells.resize(header.len(), String::new());
            rows.extend((cells.iter().any(|cell| !cell.is_empty()) && cells != header).then_some((counted.1, cells)));
            if rows.len() > MAX_ROWS {
                return Err(format!("it has over {MAX_ROWS} rows; split it"));
            }
        }
        Ok(Self { header, rows })
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|heading| key(heading) == key(name))
    }
}

/// With a byte order mark, by which Excel knows UTF-8, and with nothing that it would take for a formula.
pub fn written<'a>(rows: impl Iterator<Item = &'a Vec<String>>) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer("\u{feff}".as_bytes().to_vec());
    // Where the delimiter is a semicolon, a spreadsheet begins a cell after each, whatever the quotes say.
    let inert = |cell: &String| -> String {
        let guarded = |part: &str| {
            if part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '\t', '\r']) {
                format!("'{part}")
            } else {
                part.into()
            }
        };
        cell.split_inclusive([';', '\n']).map(guarded).collect()
    };
    for row in rows {
        writer.write_record(row.iter().map(inert)).context(ErrorCode::Io, "cannot write the results")?;
    }
    writer.into_inner().context(ErrorCode::Io, "cannot write the results")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(text: &str, wanted: &[&str]) -> Vec<Vec<String>> {
        Sheet::parse(text, wanted).unwrap().rows.into_iter().map(|(_, cells)| cells).collect()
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
        assert!(Sheet::parse("a,A\n1,2", &["a"]).unwrap_err().contains("twice"));
        assert!(Sheet::parse("x,y\n1,2", &["a"]).unwrap_err().contains("column of a"));
    }

    #[test]
    fn no_cell_is_written_as_a_formula() {
        let row = ["=1+1", " @SUM(A1)", "a;-2", "a-b"].map(String::from).to_vec();
        assert_eq!(written([row].iter()).unwrap(), "\u{feff}'=1+1,' @SUM(A1),a;'-2,a-b\n".as_bytes());
    }
}
