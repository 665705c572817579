//! Copies files through a Grid: the extension and uploads to a session's node, and its downloads back. Each travels as a
//! zip in base64.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::{self, Cursor, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{sync::Mutex, task::spawn_blocking, time::sleep};
use tokio_util::sync::CancellationToken;
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::webdriver::WebDriver;
use crate::{
    base::{
        durable,
        error::{Context, Error, ErrorCode, Result},
        home::{create_private_dir, private_file},
    },
    setup::extension,
};

/// Both sides hold a file in memory several times over.
pub(super) const MAX_FILE_BYTES: u64 = 100 << 20;
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(5 * 60);
const LIST_INTERVAL: Duration = Duration::from_secs(2);
const LIST_TIMEOUT: Duration = Duration::from_secs(15);
/// The worker's script has these bytes inlined.
const UNUSED_FILE: &str = "pkg/worker_bg.wasm";
const MAX_SAME_NAMES: u32 = 100_000;

#[derive(Clone)]
pub struct GridFiles {
    driver: WebDriver,
    session_path: String,
    /// The folder for downloads, or `None` if the session's node does not hand them out.
    downloads: Option<PathBuf>,
    /// Where each download that has been brought back is, by its name on the node.
    fetched: Arc<Mutex<HashMap<String, PathBuf>>>,
}

impl GridFiles {
    pub(super) fn new(driver: WebDriver, session_path: &str, downloads: Option<PathBuf>) -> Self {
        Self { driver, session_path: session_path.into(), downloads, fetched: Arc::default() }
    }

    /// Returns the extension's folder on the node.
    pub async fn send_extension(&self) -> Result<String> {
        self.upload("take the extension", || zipped(extension_files())).await
    }

    /// Returns the file's path on the node.
    pub async fn send(&self, file: &Path) -> Result<String> {
        let (file, name) = (file.to_owned(), file.file_name().unwrap_or_default().to_string_lossy().into_owned());
        let read = move || {
            let what = format!("cannot read {}", file.display());
            if fs::metadata(&file).context(ErrorCode::Io, &what)?.len() > MAX_FILE_BYTES {
                return Err(too_large(&name));
            }
            zipped([(name, fs::read(&file).context(ErrorCode::Io, what)?)])
        };
        self.upload("take a file to upload", read).await
    }

    async fn upload(&self, purpose: &str, zip: impl FnOnce() -> Result<String> + Send + 'static) -> Result<String> {
        let zip = spawn_blocking(zip).await.context(ErrorCode::Internal, "cannot make a zip")??;
        let path = format!("{}/se/file", self.session_path);
        match self.driver.call(Method::POST, &path, Some(json!({ "file": zip })), TRANSFER_TIMEOUT, purpose).await? {
            Value::String(path) => Ok(path),
            _ => Err(Error::new(ErrorCode::BrowserFailed, "the Grid did not say where it has put the file")),
        }
    }

    /// Brings back the download that has this path on the node, and returns its path on this machine.
    pub async fn fetch(&self, path_on_node: &str) -> Result<PathBuf> {
        let folder = self.downloads.clone().ok_or_else(|| {
            let message = "the file was downloaded on the Grid's node, which does not hand it out. Start the nodes with \
                           --enable-managed-downloads true";
            Error::new(ErrorCode::NotPermitted, message)
        })?;
        let name = path_on_node.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        let mut fetched = self.fetched.lock().await;
        if let Some(path) = fetched.get(&name) {
            return Ok(path.clone());
        }
        let (path, body) = (format!("{}/se/files", self.session_path), json!({ "name": name }));
        let reply = self.driver.call(Method::POST, &path, Some(body), TRANSFER_TIMEOUT, "hand out a download").await;
        let reply = reply.map_err(|error| Error { code: ErrorCode::DownloadFailed, ..error })?;
        let own_name = name.clone();
        let saving = spawn_blocking(move || save(reply["contents"].as_str().unwrap_or_default(), &own_name, &folder));
        let saved = saving.await.context(ErrorCode::Internal, "cannot save a download")??;
        fetched.insert(name, saved.clone());
        Ok(saved)
    }

    /// Brings back the downloads that no command waits for, such as one that a plain click began, so that a lost node
    /// takes few with it. A failure is left for [`Self::fetch_remaining`] to report.
    pub async fn fetch_new_until(&self, end: &CancellationToken) {
        let mut tried = HashSet::new();
        while end.run_until_cancelled(sleep(LIST_INTERVAL)).await.is_some() {
            for name in self.list().await.unwrap_or_default() {
                if tried.insert(name.clone()) {
                    self.fetch(&name).await.ok();
                }
            }
        }
    }

    /// Brings back every download that is still only on the node. One failure does not keep the others there.
    pub async fn fetch_remaining(&self) -> Result<()> {
        let mut outcome = Ok(());
        for name in self.list().await? {
            outcome = outcome.and(self.fetch(&name).await.map(drop));
        }
        outcome
    }

    async fn list(&self) -> Result<Vec<String>> {
        if self.downloads.is_none() {
            return Ok(Vec::new());
        }
        let path = format!("{}/se/files", self.session_path);
        let listed = self.driver.call(Method::GET, &path, None, LIST_TIMEOUT, "list the downloads").await?;
        let names = listed["names"].as_array().into_iter().flatten().filter_map(Value::as_str);
        Ok(names.filter(|name| !is_unfinished(name)).map(String::from).collect())
    }
}

/// Chromium writes a download under one of these names until it is complete.
fn is_unfinished(name: &str) -> bool {
    name.ends_with(".crdownload") || name.starts_with(".org.chromium.") || name.starts_with(".com.google.")
}

/// The Grid takes a zip with one entry at its top, so the files are in a folder. This copy cannot use native messaging,
/// and so never reaches a Tabtrace that is installed on the node.
fn extension_files() -> impl Iterator<Item = (String, Vec<u8>)> {
    extension::contents().filter(|(path, _)| *path != Path::new(UNUSED_FILE)).map(|(path, bytes)| {
        let name = format!("tabtrace/{}", path.to_string_lossy().replace('\\', "/"));
        if path != Path::new("manifest.json") {
            return (name, bytes.to_vec());
        }
        let mut manifest: Value = serde_json::from_slice(bytes).unwrap_or_default();
        if let Some(permissions) = manifest["permissions"].as_array_mut() {
            permissions.retain(|permission| permission != "nativeMessaging");
        }
        (name, manifest.to_string().into_bytes())
    })
}

fn zipped(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Result<String> {
    let write = || -> io::Result<Vec<u8>> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let options =
            SimpleFileOptions::default().compression_method(CompressionMethod::Deflated).compression_level(Some(1));
        for (name, bytes) in files {
            zip.start_file(name, options)?;
            zip.write_all(&bytes)?;
        }
        Ok(zip.finish()?.into_inner())
    };
    write().map(|bytes| BASE64_STANDARD.encode(bytes)).context(ErrorCode::Io, "cannot make a zip")
}

/// Saves the one file in a zip. Its name comes from another machine, so it can neither leave `folder` nor replace a file.
fn save(zip_base64: &str, name: &str, folder: &Path) -> Result<PathBuf> {
    let unzip = || -> io::Result<Vec<u8>> {
        let zip = BASE64_STANDARD.decode(zip_base64).map_err(io::Error::other)?;
        let mut bytes = Vec::new();
        ZipArchive::new(Cursor::new(zip))?.by_index(0)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = unzip().context(ErrorCode::DownloadFailed, "the Grid handed out a damaged download")?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(too_large(name));
    }
    create_private_dir(folder)?;
    let write = || -> io::Result<PathBuf> {
        let (path, mut file) = create_new(folder, &safe_name(name))?;
        file.write_all(&bytes)?;
        durable::sync_file(&file).and_then(|()| durable::sync_entry(&path)).map(|()| path)
    };
    write().context(ErrorCode::Io, format!("cannot save a download in {}", folder.display()))
}

fn safe_name(name: &str) -> String {
    let name = name.replace(|sign: char| sign.is_control() || r#"/\:*?"<>|"#.contains(sign), "_");
    Some(name.trim_matches(['.', ' '])).filter(|name| !name.is_empty()).unwrap_or("download").to_owned()
}

/// Numbers a name that is taken as a browser does: `report.pdf`, then `report (1).pdf`.
fn create_new(folder: &Path, name: &str) -> io::Result<(PathBuf, File)> {
    let (stem, ending) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    // The node's browser may have numbered the name already.
    let numbered = stem.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    let stem = numbered.filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(stem, |(plain, _)| plain);
    for number in 0..MAX_SAME_NAMES {
        let path = folder.join(if number == 0 { name.into() } else { format!("{stem} ({number}){ending}") });
        match private_file().create_new(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return created.map(|file| (path, file)),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

fn too_large(name: &str) -> Error {
    let message = format!("{name:?} is larger than the limit of {} MiB for a file on a Grid", MAX_FILE_BYTES >> 20);
    Error::new(ErrorCode::TooLarge, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_stays_in_its_folder_and_replaces_nothing() {
        let temp = tempfile::tempdir().unwrap();
        let folder = temp.path().join("downloads");
        for (name, saved) in [
            ("report.pdf", "report.pdf"),
            ("report.pdf", "report (1).pdf"),
            ("report (1).pdf", "report (2).pdf"),
            ("../../.profile", "_.._.profile"),
            (r"C:\a\b", "C__a_b"),
            ("..", "download"),
            (".bashrc", "bashrc"),
        ] {
            let zip = zipped([("../elsewhere".into(), saved.into())]).unwrap();
            assert_eq!(save(&zip, name, &folder).unwrap(), folder.join(saved));
            assert_eq!(fs::read_to_string(folder.join(saved)).unwrap(), saved);
        }
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 1);
        assert_eq!(save("no zip", "a", &folder).unwrap_err().code, ErrorCode::DownloadFailed);
    }

    #[test]
    fn the_copy_of_the_extension_for_a_node_cannot_start_a_program_there() {
        let files: HashMap<_, _> = extension_files().collect();
        let manifest = String::from_utf8_lossy(&files["tabtrace/manifest.json"]);
        assert!(manifest.contains("\"debugger\"") && !manifest.contains("nativeMessaging"), "{manifest}");
        assert!(files.contains_key("tabtrace/pkg/inline.js") && files.keys().all(|name| name.starts_with("tabtrace/")));
    }
}
