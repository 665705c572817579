//! Where a client's messages touch the disk: uploads, and its copy of a download.

use std::{io, path::Path};

use serde_json::Value;
use tokio::fs::{File, OpenOptions};

use crate::{
    error::{Context, Error, ErrorCode, Result},
    policy::Policy,
};

/// The methods that hand a page files, and where their parameters list them.
const UPLOADS: &[(&str, &str)] = &[("DOM.setFileInputFiles", "/files"), ("Input.dispatchDragEvent", "/data/files")];

/// Gives the parameters with each file's real path, if all lie in the upload folders.
pub fn vet_uploads(policy: &Policy, method: &str, params: &str) -> Result<String> {
    let Some((_, list)) = UPLOADS.iter().find(|(name, _)| *name == method) else { return Ok(params.into()) };
    let mut params: Value = serde_json::from_str(params).context(ErrorCode::InvalidInput, "invalid parameters")?;
    for file in params.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
        let path = file.as_str().ok_or_else(|| Error::new(ErrorCode::InvalidInput, "`files` is a list of paths"))?;
        *file = policy.upload_path(path)?.into();
    }
    Ok(params.to_string())
}

/// The name is the browser's random one and nothing is overwritten, so a client cannot plant a file of its choosing.
pub async fn copy_download(path: &str, folder: &str, guid: &str) -> io::Result<()> {
    if !Path::new(folder).is_absolute() || !guid.chars().all(|sign| sign.is_ascii_hexdigit() || sign == '-') {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut source = File::open(path).await?;
    let mut copy = OpenOptions::new().write(true).create_new(true).open(Path::new(folder).join(guid)).await?;
    tokio::io::copy(&mut source, &mut copy).await.map(drop)
}
