//! Skills: a recording distilled into intents with parameters, and run again on a page that may have changed.

pub mod approval;
pub mod batch;
mod dates;
pub mod distill;
pub mod folder;
pub mod instructions;
pub mod library;
pub mod plan;
pub mod repairs;
pub mod run;
mod template;
mod validate;

use crate::base::error::{Error, ErrorCode};

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidInput, message)
}
