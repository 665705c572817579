//! Skills: recordings distilled into steps with parameters, which can be run on a page that has since changed.

pub mod approval;
pub mod batch;
pub mod control_flow;
pub mod distill;
pub mod folder;
pub mod instructions;
pub mod library;
pub mod list_value;
pub mod plan;
pub mod repairs;
pub mod run;
pub mod table_file;
pub mod unfinished;
mod validate;

use crate::base::error::{Error, ErrorCode};

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidInput, message)
}
