//! Storing the pictures of steps.

use base64::{Engine, prelude::BASE64_STANDARD};
use tabtrace_schema::Redacted;

use super::{frame_path, invalid};
use crate::{error::Result, home::Home, setup::files::write_whole};

/// A picture is named for its content, so one that is there already is left alone.
pub fn store_screenshot(home: &Home, session_id: &str, file: &str, jpeg: &Redacted<String>) -> Result<()> {
    let path = frame_path(home, session_id, file)?;
    if path.exists() {
        return Ok(());
    }
    write_whole(&path, &decode_jpeg(jpeg)?, 0o600)
}

pub fn decode_jpeg(base64: &Redacted<String>) -> Result<Vec<u8>> {
    let bytes = BASE64_STANDARD.decode(base64.as_bytes()).ok().filter(|bytes| bytes.starts_with(&[0xff, 0xd8]));
    bytes.ok_or_else(|| invalid("a picture from the browser is not a JPEG; reload the extension"))
}
