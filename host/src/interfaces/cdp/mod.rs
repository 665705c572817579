//! The WebSocket endpoint that CDP clients such as Playwright connect to as if it were a browser.
//!
//! The worker emulates the browser. This module only forwards the messages (`connection`), and enforces the parts of
//! the policy that need the file system (`files`).

mod connection;
mod files;

use std::sync::Arc;

use axum::{
    extract::{
        Query, State,
        rejection::QueryRejection,
        ws::{WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    },
    response::Response,
};
use serde::Deserialize;

use self::connection::Connection;
use super::rest::Failure;
use crate::{
    base::error::{Context, Error, ErrorCode},
    daemon::Daemon,
};

/// The same limit that Playwright and Puppeteer use.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConnectQuery {
    /// Already checked by `rest::auth`.
    #[serde(rename = "token")]
    _token: Option<String>,
    profile: Option<String>,
}

/// Admits the client before upgrading the connection, so that a refusal is an HTTP error which the client can display.
pub async fn connect(
    State(daemon): State<Arc<Daemon>>,
    address: std::result::Result<Query<ConnectQuery>, QueryRejection>,
    upgrade: std::result::Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> std::result::Result<Response, Failure> {
    let remedy = "this is a WebSocket; give a CDP client the address that `tabtrace token --cdp` prints";
    let upgrade = upgrade.map_err(|_| Error::new(ErrorCode::InvalidInput, remedy))?;
    let Query(address) = address.context(ErrorCode::InvalidInput, "the address takes `token` and `profile`")?;
    let link = daemon.profile(address.profile.as_deref()).await?;
    let connection = Connection::open(daemon, link).await?;
    let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(|socket| connection.serve(socket)))
}
