//! Writes CSV that a spreadsheet can open safely.

use super::error::{Context, ErrorCode, Result};

/// A cell that a spreadsheet would read as a formula gets a leading `'`.
pub fn written<Row: AsRef<[String]>>(rows: impl IntoIterator<Item = Row>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.as_ref().iter().map(|cell| inert(cell))).context(ErrorCode::Io, "cannot write CSV")?;
    }
    let bytes = writer.into_inner().context(ErrorCode::Io, "cannot write CSV")?;
    String::from_utf8(bytes).context(ErrorCode::Io, "cannot write CSV")
}

fn inert(cell: &str) -> String {
    // A negative amount can be nothing but a number, and has to stay one to be added up.
    let is_number = |digits: &str| {
        digits.starts_with(|c: char| c.is_ascii_digit())
            && digits.chars().all(|c| c.is_ascii_digit() || c == '.' || c == ',')
    };
    if cell.strip_prefix('-').is_some_and(is_number) {
        return cell.into();
    }
    let guarded = |part: &str| match part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '\t', '\r']) {
        true => format!("'{part}"),
        false => part.into(),
    };
    // A spreadsheet whose delimiter is the semicolon starts a cell after each one, even inside quotes.
    cell.split_inclusive([';', '\n']).map(guarded).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_written_as_a_formula_and_a_negative_number_stays_one() {
        let row = ["=1+1", " @SUM(A1)", "a;-2", "a-b", "-12.50", "-1+1", "+47"].map(String::from);
        assert_eq!(written([row]).unwrap(), "'=1+1,' @SUM(A1),a;'-2,a-b,-12.50,'-1+1,'+47\n");
    }
}
