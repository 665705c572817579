//! The WebSocket that a CDP client takes for a browser's. The worker plays the browser; this carries the messages, and
//! applies the parts of the policy that need the disk.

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

/// As much as Playwright and Puppeteer take themselves.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Address {
    /// The guard has checked it.
    #[serde(rename = "token")]
    _token: Option<String>,
    profile: Option<String>,
}

/// A refusal is an HTTP reply, which a client can show, and not a connection that closes at once.
pub async fn connect(
    State(daemon): State<Arc<Daemon>>,
    address: std::result::Result<Query<Address>, QueryRejection>,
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
