//! Saves the rows that a skill's run has read as a CSV file.

use std::path::Path;

use serde_json::{Map, Value};

use super::invalid;
use crate::base::{csv_text, error::Result, files::write_atomically, text::count};

/// Returns the message for the user. `data` is the run's `extracted_data`.
pub fn save(file: &Path, data: Option<&Value>) -> Result<String> {
    let lists = data.and_then(Value::as_object).into_iter().flat_map(Map::values).filter_map(Value::as_array);
    let Some(list) = lists.into_iter().find(|list| list.iter().all(Value::is_object)) else {
        return Err(invalid(format!("{} was not written, because the run has read no list", file.display())));
    };
    let records: Vec<_> = list.iter().filter_map(Value::as_object).flat_map(flattened).collect();
    write_atomically(file, csv_text::written(lines(&records))?.as_bytes(), 0o600)?;
    Ok(format!("Saved {} in {}.", count(records.len() as u64, "row"), file.display()))
}

/// A loop may read a list for each of its rows. Each row of that list then gets a line, which begins with the loop's row.
fn flattened(record: &Map<String, Value>) -> Vec<Map<String, Value>> {
    let own = || record.iter().filter(|(_, cell)| !cell.is_array()).map(|(name, cell)| (name.clone(), cell.clone()));
    let inner = record.values().filter_map(Value::as_array).flatten().filter_map(Value::as_object);
    let records: Vec<_> = inner.map(|inner| own().chain(inner.clone()).collect()).collect();
    if records.is_empty() { vec![own().collect()] } else { records }
}

fn lines(records: &[Map<String, Value>]) -> Vec<Vec<String>> {
    let mut columns: Vec<String> = Vec::new();
    for name in records.iter().flat_map(Map::keys) {
        columns.extend((!columns.contains(name)).then(|| name.clone()));
    }
    let cell =
        |record: &Map<String, Value>, name| record.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
    let rows = records.iter().map(|record| columns.iter().map(|name| cell(record, name)).collect());
    [columns.clone()].into_iter().filter(|header| !header.is_empty()).chain(rows).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_rows_of_a_list_or_of_a_loop_become_lines_with_no_formula() {
        let folder = tempfile::tempdir().unwrap();
        let saved = |data: Value| {
            let file = folder.path().join("rows.csv");
            save(&file, Some(&data)).map(|_| std::fs::read_to_string(file).unwrap())
        };
        let stock = json!({ "files": ["a.pdf"], "stock": [{ "Item": "=1+1", "Left": "3" }] });
        assert_eq!(saved(stock).unwrap(), "Item,Left\n'=1+1,3\n");
        let rows = json!({ "rows": [{ "row": "A", "parts": [{ "Part": "x" }, { "Part": "y" }] }, { "row": "B", "parts": [] }] });
        assert_eq!(saved(rows).unwrap(), "row,Part\nA,x\nA,y\nB,\n");
        assert!(saved(json!({ "result": "Done" })).unwrap_err().message.contains("has read no list"));
    }
}
