//! Where a client's messages touch the disk: uploads, and its copy of a download.

use std::io;

use serde_json::Value;
use tokio::fs::{self, File, OpenOptions};

use crate::base::{
    config::policy::Policy,
    error::{Context, Error, ErrorCode, Result},
};

/// The methods that hand a page files, and where their parameters list them.
const UPLOADS: &[(&str, &str)] = &[("DOM.setFileInputFiles", "/files"), ("Input.dispatchDragEvent", "/data/files")];
const ARTIFACTS: &str = "playwright-artifacts-";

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

/// Only into Playwright's own temporary folder, since there are folders in which any file is run, whatever its name.
pub async fn copy_download(path: &str, folder: &str, guid: &str) -> io::Result<()> {
    let folder = fs::canonicalize(folder).await?;
    let is_playwrights = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(ARTIFACTS));
    if !is_playwrights || !guid.chars().all(|sign| sign.is_ascii_hexdigit() || sign == '-') {
        return Err(io::Error::other(format!("its folder's name does not begin with {ARTIFACTS}")));
    }
    let mut source = File::open(path).await?;
    let mut copy = OpenOptions::new().write(true).create_new(true).open(folder.join(guid)).await?;
    tokio::io::copy(&mut source, &mut copy).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_download_is_copied_into_no_folder_but_playwrights() {
        let temp = tempfile::tempdir().unwrap();
        let path = |name: &str| temp.path().join(name).display().to_string();
        std::fs::write(path("download"), "bytes").unwrap();
        ["rc.d", "playwright-artifacts-1"].iter().for_each(|name| std::fs::create_dir(path(name)).unwrap());
        for (folder, is_copied) in
            [("rc.d", false), ("playwright-artifacts-1/../rc.d", false), ("playwright-artifacts-1", true)]
        {
            assert_eq!(copy_download(&path("download"), &path(folder), "a-1").await.is_ok(), is_copied, "{folder}");
            assert_eq!(temp.path().join(folder).join("a-1").exists(), is_copied, "{folder}");
        }
    }
}
