//! The browser's downloads.

use serde::Deserialize;
use tabtrace_schema::Timestamp;

use super::Pending;
use crate::recorder::DownloadItem;

pub type DownloadId = i64;

pub trait Downloads {
    /// Saves `url` below the download folder without asking, and overwrites a file of that name.
    fn start_download(&self, url: &str, filename: &str) -> Pending<DownloadId>;
    fn download(&self, id: DownloadId) -> Pending<Option<Download>>;
    /// Returns the newest downloads first.
    fn recent_downloads(&self, limit: u32) -> Pending<Vec<Download>>;
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Download {
    pub id: DownloadId,
    pub state: DownloadState,
    pub error: Option<String>,
    pub start_time: Timestamp,
    #[serde(flatten)]
    pub item: DownloadItem,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum DownloadState {
    InProgress,
    Interrupted,
    Complete,
}
