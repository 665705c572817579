//! Stores the screenshots of steps.

use base64::{Engine, prelude::BASE64_STANDARD};
use tabtrace_schema::{Redacted, payload::Gap};

use super::{Budget, frame_path, invalid, write_failed};
use crate::base::{error::Result, files::write_atomically, home::Home};

/// A screenshot's file name is a hash of its content, so an existing file does not need to be written again.
pub fn store_screenshot(
    home: &Home,
    budget: &Budget,
    session_id: &str,
    file: &str,
    jpeg: &Redacted<String>,
) -> std::result::Result<(), Gap> {
    let read = frame_path(home, session_id, file).and_then(|path| Ok((path, decode_jpeg(jpeg)?)));
    let (path, bytes) = read.map_err(|error| Gap {
        cause: "screenshot_invalid".into(),
        detail: format!("A screenshot was not stored: {error}."),
        lost: None,
    })?;
    if path.exists() {
        return Ok(());
    }
    budget.check()?;
    write_atomically(&path, &bytes, 0o600).map_err(write_failed)?;
    budget.spend(bytes.len() as u64);
    Ok(())
}

pub fn decode_jpeg(base64: &Redacted<String>) -> Result<Vec<u8>> {
    let bytes = BASE64_STANDARD.decode(base64.as_bytes()).ok().filter(|bytes| bytes.starts_with(&[0xff, 0xd8]));
    bytes.ok_or_else(|| invalid("a picture from the browser is not a JPEG; reload the extension"))
}
