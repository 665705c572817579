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
use url::form_urlencoded::Serializer;

use self::connection::Connection;
use super::rest::{Access, Failure};
pub use crate::daemon::cdp_clients::Switchboard;
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        policy::Policy,
    },
    daemon::{Daemon, Link},
};

pub const PATH: &str = "/cdp";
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

/// The token is part of it, since a client is given nothing but an address.
pub fn url(access: &Access, profile: Option<&str>) -> String {
    let mut query = Serializer::new(String::new());
    query.append_pair("token", &access.token).extend_pairs(profile.map(|profile| ("profile", profile)));
    format!("{}{PATH}?{}", access.url().replacen("http", "ws", 1), query.finish())
}

/// A client gives input and runs code, and cannot be had without either.
pub fn permit(policy: &Policy, link: &Link) -> Result<()> {
    if policy.is_read_only() {
        let message = "a CDP client is refused while `read_only` is set under [policy] in config.toml";
        return Err(Error::new(ErrorCode::NotPermitted, message));
    }
    policy.permit_code_in(link).map_err(|_| {
        let message =
            "a CDP client runs code, which in this browser needs `run_code = true` under [policy] in config.toml";
        Error::new(ErrorCode::NotPermitted, message)
    })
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
