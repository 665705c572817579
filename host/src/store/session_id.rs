//! Validates the id of a recording.

use crate::base::error::{Error, ErrorCode, Result};

const MAX_ID_BYTES: usize = 100;

/// The id must be safe both as a file name and as a command-line argument, because it is used as both.
pub fn check_session_id(id: &str) -> Result<()> {
    let stem = id.split('.').next().unwrap_or(id).to_ascii_uppercase();
    let windows_device = matches!(
        stem.as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'0'..=b'9'] | [b'L', b'P', b'T', b'0'..=b'9']
    );
    let plain = id.starts_with(|first: char| first.is_ascii_alphanumeric())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if plain && id.len() <= MAX_ID_BYTES && !windows_device && id != "last" {
        return Ok(());
    }
    Err(Error::new(
        ErrorCode::InvalidTrace,
        format!(
            "`session_id` must be safe as a file name: up to {MAX_ID_BYTES} letters, digits, `-`, `_` and `.`, beginning \
         with a letter or digit, and neither `last` nor a device name such as NUL"
        ),
    ))
}
