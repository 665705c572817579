//! The bearer token for the HTTP server. It is persisted in the home, so that scripts can keep using it after the
//! daemon restarts.

use std::{fs, path::Path};

use crate::base::{
    error::{Context, ErrorCode, Result},
    files::write_atomically,
    home::Home,
};

const FILE: &str = "token";
const BYTES: usize = 32;

/// Reads the home's token. A new token is generated if the file is missing, damaged or accessible to other users.
pub fn load(home: &Home) -> Result<String> {
    let path = home.path().join(FILE);
    let kept = fs::read_to_string(&path).unwrap_or_default().trim().to_owned();
    if kept.len() == 2 * BYTES && kept.bytes().all(|byte| byte.is_ascii_hexdigit()) && is_private(&path) {
        return Ok(kept);
    }
    let mut random = [0; BYTES];
    getrandom::fill(&mut random).context(ErrorCode::Io, "the system gives no random bytes for a token")?;
    let token: String = random.iter().map(|byte| format!("{byte:02x}")).collect();
    write_atomically(&path, token.as_bytes(), 0o600)?;
    Ok(token)
}

#[cfg(unix)]
fn is_private(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o077 == 0)
}

/// On Windows, a file inherits the permissions of its folder.
#[cfg(windows)]
fn is_private(_path: &Path) -> bool {
    true
}
