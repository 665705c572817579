//! One session on a Grid: a browser with a new profile on one of its nodes.

use std::{path::Path, time::Duration};

use reqwest::Method;
use serde_json::Value;
use tokio::time::{Instant, sleep};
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
const CLOSE_RETRY: Duration = Duration::from_secs(2);
const CLOSE_RETRY_TIMEOUT: Duration = Duration::from_secs(2 * 60);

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
        let driver = WebDriver::new(grid, capabilities.possible_keys())?;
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

    /// What [`Self::close_when_reachable`] needs.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub async fn close(&self) -> Result<()> {
        delete(&self.driver, &self.path).await
    }

    /// Whether [`Self::close`] failed without an answer from the Grid, so that the session may still be open.
    pub fn may_be_open_after(error: &Error) -> bool {
        matches!(error.code, ErrorCode::NoBrowser | ErrorCode::Timeout)
    }

    /// Keeps trying to close a session until the Grid answers, or for two minutes.
    pub async fn close_when_reachable(grid: &Address, path: &str) -> Result<()> {
        let (driver, deadline) = (WebDriver::new(grid, Vec::new())?, Instant::now() + CLOSE_RETRY_TIMEOUT);
        loop {
            match delete(&driver, path).await {
                Err(error) if Self::may_be_open_after(&error) && Instant::now() < deadline => sleep(CLOSE_RETRY).await,
                answered => return answered,
            }
        }
    }
}

async fn delete(driver: &WebDriver, path: &str) -> Result<()> {
    driver.call(Method::DELETE, path, None, CLOSE_TIMEOUT, "close a session").await.map(drop)
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    };

    use axum::{Json, Router, http::StatusCode, response::IntoResponse, routing};
    use serde_json::json;
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_session_is_closed_once_the_grid_can_be_reached_again() {
        let tries = Arc::new(AtomicU32::new(0));
        let counted = tries.clone();
        let answer = move || {
            let response = match counted.fetch_add(1, Ordering::Relaxed) {
                0 => StatusCode::BAD_GATEWAY.into_response(),
                _ => Json(json!({ "value": null })).into_response(),
            };
            std::future::ready(response)
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let grid = Address::try_from(format!("http://{}", listener.local_addr().unwrap())).unwrap();
        let router = Router::new().route("/session/a", routing::delete(answer));
        tokio::spawn(async move { axum::serve(listener, router).await });
        GridSession::close_when_reachable(&grid, "session/a").await.unwrap();
        assert_eq!(tries.load(Ordering::Relaxed), 2);
    }
}
