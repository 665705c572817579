//! Handles the CDP messages that involve local files: uploads, and the client's copy of a download.

use std::io;

use serde_json::Value;
use tokio::fs::{self, File, OpenOptions};

use crate::{
    base::{
        config::policy::Policy,
        error::{Context, Error, ErrorCode, Result},
    },
    daemon::Link,
};

/// The CDP methods that pass files to a page, each with the JSON pointer to its list of files.
const UPLOADS: &[(&str, &str)] = &[("DOM.setFileInputFiles", "/files"), ("Input.dispatchDragEvent", "/data/files")];
const ARTIFACTS: &str = "playwright-artifacts-";

/// Checks that every file is in an upload folder, and returns the parameters with the paths that the browser can open.
pub async fn check_uploads(policy: &Policy, link: &Link, method: &str, params: &str) -> Result<String> {
    let Some((_, list)) = UPLOADS.iter().find(|(name, _)| *name == method) else { return Ok(params.into()) };
    let mut params: Value = serde_json::from_str(params).context(ErrorCode::InvalidInput, "invalid parameters")?;
    for file in params.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
        let path = file.as_str().ok_or_else(|| Error::new(ErrorCode::InvalidInput, "`files` is a list of paths"))?;
        *file = link.path_for_upload(policy.upload_path(path)?).await?.into();
    }
    Ok(params.to_string())
}

/// Copies a download into the folder that the client chose. Only Playwright's temporary folder is allowed, because in
/// some folders any file gets executed, whatever its name.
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
