//! One session on a Grid: a browser with a new profile on one of its nodes.

use std::{path::Path, time::Duration};

use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::{Capabilities, GridFiles, capabilities::manages_downloads, webdriver::WebDriver};
use crate::{
    base::error::{Error, ErrorCode, Result},
    setup::remote::{Address, address::is_encrypted},
};

const STATUS_TIMEOUT: Duration = Duration::from_secs(30);
/// The Grid ends the wait itself, by default after five minutes.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(60 * 60);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(15);

pub struct GridSession {
    driver: WebDriver,
    /// `session/ID`.
    path: String,
    /// The Grid's own idea of the session's CDP address.
    named_socket: Option<Url>,
    manages_downloads: bool,
}

impl GridSession {
    /// Waits in the Grid's queue. Do not drop this future: the Grid may still grant the session, and nobody would close it.
    pub async fn request(grid: &Address, capabilities: &Capabilities) -> Result<Self> {
        let driver = WebDriver::new(grid)?;
        let status = driver.call(Method::GET, "status", None, STATUS_TIMEOUT, "tell its status").await?;
        let request = capabilities.request(&status);
        let manages_downloads = manages_downloads(&request);
        let granted = driver.call(Method::POST, "session", Some(request), QUEUE_TIMEOUT, "give a session").await?;
        let is_plain =
            |id: &&str| !id.is_empty() && id.chars().all(|sign| sign.is_ascii_alphanumeric() || "-_".contains(sign));
        let id = granted["sessionId"].as_str().filter(is_plain).ok_or_else(|| {
            Error::new(
                ErrorCode::BrowserFailed,
                format!("{grid} gave no session's id; check that it is a Selenium Grid 4"),
            )
        })?;
        let named_socket =
            granted.pointer("/capabilities/se:cdp").and_then(Value::as_str).and_then(|url| url.parse().ok());
        Ok(Self { driver, path: format!("session/{id}"), named_socket, manages_downloads })
    }

    /// The address of the browser's CDP WebSocket.
    pub fn devtools_address(&self) -> Result<Address> {
        let grid = &self.driver.address;
        let named = self.named_socket.as_ref().ok_or_else(|| {
            let message = format!(
                "the session from the Grid at {grid} has no CDP address. It needs a Chromium, on a node that is not \
                 started with --enable-cdp false"
            );
            Error::new(ErrorCode::BrowserFailed, message)
        })?;
        // A Grid often names a host that only its nodes can reach, and its hub forwards the same path.
        let mut socket = grid.url().clone();
        socket.set_path(named.path());
        socket.set_scheme(if is_encrypted(grid.url()) { "wss" } else { "ws" }).ok();
        Ok(Address::from_url(socket))
    }

    /// `downloads` is the folder on this machine to which the session's downloads are brought.
    pub fn files(&self, downloads: &Path) -> GridFiles {
        GridFiles::new(self.driver.clone(), &self.path, self.manages_downloads.then(|| downloads.to_owned()))
    }

    pub async fn close(self) -> Result<()> {
        self.driver.call(Method::DELETE, &self.path, None, CLOSE_TIMEOUT, "close a session").await.map(drop)
    }
}
