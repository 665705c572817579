//! The CSV files of `skill run --each`: the sheet of rows to run, and the results file.

mod error_cell;
mod journal;
pub mod results_file;
pub mod sheet;
