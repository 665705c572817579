//! The browser's download events, made from a page's. A file goes where the person's settings say, whatever a client asks.

use serde_json::Value;
use tabtrace_schema::{Error, ErrorCode, Result, cdp::ToClient, wire::ToDaemon};

use super::{CdpClients, Hub};
use crate::platform::{Download, DownloadState, now, platform, sleep, spawn};
use crate::recorder::TabId;

/// The browser may list a download a little before the page tells of it, and as complete a little after.
const SLACK_MS: i64 = 5000;
const POLL_MS: i64 = 25;

/// A session wants the events.
pub struct Wish {
    /// Where it expects each file, named by its id.
    folder: Option<String>,
}

impl Wish {
    /// From the parameters of `Browser.setDownloadBehavior`.
    pub fn read(params: &Value) -> Result<Option<Self>> {
        if params["behavior"] == "deny" {
            return Err(Error::new(ErrorCode::NotPermitted, "Downloads cannot be turned off through Tabtrace."));
        }
        let folder = params["downloadPath"].as_str().filter(|_| params["behavior"] == "allowAndName").map(String::from);
        Ok((params["eventsEnabled"] == true).then_some(Self { folder }))
    }
}

impl Hub {
    pub(super) fn download_changed(&mut self, tab: TabId, method: &str, params: Value) {
        let Some(downloads) = self.mirrors.get_mut(&tab).map(|mirror| &mut mirror.downloads) else { return };
        let [guid, url] = ["guid", "url"].map(|field| params[field].as_str().unwrap_or_default().to_owned());
        if method == "Page.downloadWillBegin" {
            if self.reach.require(&url).is_ok() {
                downloads.insert(guid, (url, now()));
                self.tell_download("Browser.downloadWillBegin", &params, None);
            }
        } else if params["state"] == "inProgress" && downloads.contains_key(&guid) {
            self.tell_download("Browser.downloadProgress", &params, None);
        } else if let Some((url, began)) = downloads.remove(&guid) {
            self.ended_downloads.push((url, began, params));
        }
    }

    fn tell_download(&self, method: &str, params: &Value, path: Option<&str>) {
        for (&key, session) in &self.sessions {
            let (Some(wish), Some(client)) = (&session.downloads, self.clients.get(&session.client)) else { continue };
            if let (Some(path), Some(folder), Some(guid)) = (path, wish.folder.clone(), params["guid"].as_str()) {
                let message = ToClient::Download { path: path.into(), folder, guid: guid.into() };
                client.link.send(&ToDaemon::Client { client: session.client, message });
            }
            self.emit(key, method, &params.to_string());
        }
    }
}

impl CdpClients {
    /// Tells of each download that has ended, once its file has been found.
    pub(super) fn hand_over_downloads(&self) {
        for (url, began, mut params) in self.with(|hub| std::mem::take(&mut hub.ended_downloads)) {
            let clients = self.clone();
            spawn(async move {
                let path = if params["state"] == "completed" { clients.find_file(&url, began).await } else { None };
                match &path {
                    Some(path) => params["filePath"] = path.as_str().into(),
                    None => params["state"] = "canceled".into(),
                }
                clients.with(|hub| hub.tell_download("Browser.downloadProgress", &params, path.as_deref()));
            });
        }
    }

    /// An extension is not told a download's guid, so it is known by its address and its time.
    async fn find_file(&self, url: &str, began: i64) -> Option<String> {
        for _ in 0..SLACK_MS / POLL_MS {
            let downloads = platform().recent_downloads(100).await.ok()?;
            let is_free = |it: &Download| self.with(|hub| !hub.downloads_taken.contains(&it.id));
            let fitting =
                downloads.into_iter().filter(|it| (it.item.final_url == url || it.item.url == url) && is_free(it));
            let nearest = fitting.min_by_key(|it| (it.start_time.0 - began).abs());
            if let Some(download) = nearest.filter(|it| it.state == DownloadState::Complete) {
                self.with(|hub| hub.downloads_taken.insert(download.id));
                return Some(download.item.filename);
            }
            sleep(POLL_MS).await;
        }
        None
    }
}
