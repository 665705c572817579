//! The `Browser` domain's download events, made from the `Page` domain's. A file is saved where the user's settings say,
//! whatever folder a client asks for. The daemon then copies it to where the client expects it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use tabtrace_schema::{Error, ErrorCode, Result, cdp::ToClient};

use super::{
    CdpClients,
    access::SiteAccess,
    sessions::{SessionKey, Sessions},
};
use crate::{
    platform::{Download, DownloadId, DownloadState, now, platform, sleep},
    recorder::TabId,
};

/// `chrome.downloads` may list a download as complete a little later than the page reports it.
const FILE_TIMEOUT_MS: i64 = 5000;
const POLL_MS: i64 = 25;

#[derive(Default)]
pub struct DownloadTracker {
    subscriptions: BTreeMap<SessionKey, DownloadSubscription>,
    /// By tab and guid.
    running: HashMap<(TabId, String), DownloadStart>,
    /// The downloads whose files have been reported, so that no file is taken for two downloads.
    reported: BTreeSet<DownloadId>,
}

struct DownloadSubscription {
    /// The folder in which the client expects each file, named by its guid.
    folder: Option<String>,
}

struct DownloadStart {
    url: String,
    ts: i64,
}

/// A download that has completed or was cancelled, and that clients have not been told of yet.
pub struct EndedDownload {
    start: DownloadStart,
    /// The parameters of its last `Page.downloadProgress`.
    params: Value,
}

impl DownloadTracker {
    /// Takes the parameters of `Browser.setDownloadBehavior`.
    pub fn set_behavior(&mut self, key: SessionKey, params: &Value, sessions: &Sessions) -> Result<()> {
        if params["behavior"] == "deny" {
            return Err(Error::new(ErrorCode::NotPermitted, "Downloads cannot be turned off through Tabtrace."));
        }
        self.unsubscribe(key);
        if params["eventsEnabled"] == true && sessions.get(key).is_some() {
            let folder = params["downloadPath"].as_str().filter(|_| params["behavior"] == "allowAndName");
            self.subscriptions.insert(key, DownloadSubscription { folder: folder.map(String::from) });
        }
        Ok(())
    }

    pub fn unsubscribe(&mut self, key: SessionKey) {
        self.subscriptions.remove(&key);
    }

    pub fn forget_tab(&mut self, tab: TabId) {
        self.running.retain(|(download_tab, _), _| *download_tab != tab);
    }

    /// Clients are not told of a download from an inaccessible site.
    pub fn handle_start(&mut self, tab: TabId, params: &Value, sessions: &Sessions, sites: &SiteAccess) {
        let url = params["url"].as_str().unwrap_or_default();
        if sites.allows(url) {
            self.running.insert((tab, guid_of(params)), DownloadStart { url: url.into(), ts: now() });
            self.notify("Browser.downloadWillBegin", params, None, sessions);
        }
    }

    pub fn handle_progress(&mut self, tab: TabId, params: Value, sessions: &Sessions) -> Option<EndedDownload> {
        let id = (tab, guid_of(&params));
        if params["state"] == "inProgress" && self.running.contains_key(&id) {
            self.notify("Browser.downloadProgress", &params, None, sessions);
            return None;
        }
        Some(EndedDownload { start: self.running.remove(&id)?, params })
    }

    fn notify(&self, method: &str, params: &Value, path: Option<&str>, sessions: &Sessions) {
        for (&key, subscription) in &self.subscriptions {
            let Some(client) = sessions.client_of(key) else { continue };
            if let (Some(path), Some(folder), Some(guid)) = (path, &subscription.folder, params["guid"].as_str()) {
                client.send(ToClient::Download { path: path.into(), folder: folder.clone(), guid: guid.into() });
            }
            client.send_event(key, method, &params.to_string());
        }
    }
}

impl EndedDownload {
    /// A download whose file cannot be found is reported as cancelled.
    pub async fn report(mut self, clients: CdpClients) {
        let path = if self.params["state"] == "completed" { self.find_file(&clients).await } else { None };
        match &path {
            Some(path) => self.params["filePath"] = path.as_str().into(),
            None => self.params["state"] = "canceled".into(),
        }
        clients
            .with(|mux| mux.downloads.notify("Browser.downloadProgress", &self.params, path.as_deref(), &mux.sessions));
    }

    /// `chrome.downloads` does not give a download's guid, so the download is matched by its URL and its start time.
    async fn find_file(&self, clients: &CdpClients) -> Option<String> {
        let DownloadStart { url, ts } = &self.start;
        let is_candidate = |download: &Download| {
            (download.item.final_url == *url || download.item.url == *url)
                && clients.with(|mux| !mux.downloads.reported.contains(&download.id))
        };
        for _ in 0..FILE_TIMEOUT_MS / POLL_MS {
            let candidates = platform().recent_downloads(100).await.ok()?.into_iter().filter(is_candidate);
            let nearest = candidates.min_by_key(|download| (download.start_time.0 - ts).abs());
            if let Some(download) = nearest.filter(|download| download.state == DownloadState::Complete) {
                clients.with(|mux| mux.downloads.reported.insert(download.id));
                return Some(download.item.filename);
            }
            sleep(POLL_MS).await;
        }
        None
    }
}

fn guid_of(params: &Value) -> String {
    params["guid"].as_str().unwrap_or_default().into()
}
