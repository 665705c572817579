//! Opens a CDP connection to a browser's address, which is either its WebSocket or the HTTP server that names that.

use std::time::Duration;

use reqwest::{Response, StatusCode, header};
use serde_json::Value;
use tokio::{sync::mpsc, time::timeout};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::{client::generate_key, derive_accept_key},
        protocol::Role,
    },
};
use url::Url;

use super::address::{Address, is_encrypted, is_this_machine};
use crate::{
    base::error::{Error, ErrorCode, Result},
    setup::browser::{Cdp, CdpEvent},
};

/// A hosted service may start the browser only now.
const OPEN_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_REPLY: usize = 64 * 1024;

pub struct DevTools {
    pub cdp: Cdp,
    pub events: mpsc::UnboundedReceiver<CdpEvent>,
}

impl DevTools {
    pub async fn open(address: &Address) -> Result<Self> {
        let opening = async {
            match address.url().scheme() {
                "ws" | "wss" => open_socket(address).await,
                _ => open_socket(&find_socket(address).await?).await,
            }
        };
        timeout(OPEN_TIMEOUT, opening).await.unwrap_or_else(|_| {
            let message = format!("the browser at {address} did not answer within {} s", OPEN_TIMEOUT.as_secs());
            Err(Error::new(ErrorCode::Timeout, message))
        })
    }
}

async fn find_socket(address: &Address) -> Result<Address> {
    let request = || address.client().map(|client| client.get(address.below("json/version")));
    let mut response = request()?.send().await.map_err(|error| unreachable(address, error))?;
    // Chromium answers only under an IP address or as localhost, and so not under the name of its machine or container.
    if response.status() == StatusCode::INTERNAL_SERVER_ERROR {
        let again = request()?.header(header::HOST, "localhost").send().await;
        response = again.map_err(|error| unreachable(address, error))?;
    }
    if !response.status().is_success() {
        return Err(refused(address, response).await);
    }
    let version: Value = serde_json::from_slice(&beginning_of(response).await).unwrap_or_default();
    let named = version["webSocketDebuggerUrl"].as_str().and_then(|url| Url::parse(url).ok());
    let socket = named.and_then(|named| socket_url(address.url(), named)).ok_or_else(|| {
        let message =
            format!("{address} names no DevTools WebSocket that can be used; give the browser's ws: or wss: address");
        Error::new(ErrorCode::BrowserFailed, message)
    })?;
    Ok(Address::from_url(socket))
}

/// Behind a proxy, a tunnel or a container's port, a browser names its socket by an address that only its own machine
/// can use. The socket is then sought where the browser was found. The user's key goes to no other host.
fn socket_url(given: &Url, named: Url) -> Option<Url> {
    if !is_this_machine(&named) && named.host() != given.host() {
        let is_usable = named.scheme() == "wss" || (named.scheme() == "ws" && !is_encrypted(given));
        return is_usable.then_some(named);
    }
    let (mut socket, prefix) = (given.clone(), given.path().trim_end_matches('/'));
    socket.set_scheme(if is_encrypted(given) { "wss" } else { "ws" }).ok()?;
    let has_prefix = named.path().strip_prefix(prefix).is_some_and(|rest| rest.starts_with('/'));
    socket.set_path(&format!("{}{}", if has_prefix { "" } else { prefix }, named.path()));
    let own = named.query_pairs().filter(|(name, _)| given.query_pairs().all(|(given, _)| given != *name));
    for (name, value) in own {
        socket.query_pairs_mut().append_pair(&name, &value);
    }
    Some(socket)
}

/// The HTTP client makes the handshake, so that certificates and proxies are treated as in every other request.
async fn open_socket(address: &Address) -> Result<DevTools> {
    let (mut url, key) = (address.url().clone(), generate_key());
    url.set_scheme(if is_encrypted(&url) { "https" } else { "http" }).ok();
    let request = (address.client()?.get(url))
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, &key);
    let response = request.send().await.map_err(|error| unreachable(address, error))?;
    let accepted = response.headers().get(header::SEC_WEBSOCKET_ACCEPT);
    if accepted.is_none_or(|accepted| *accepted != derive_accept_key(key.as_bytes())) {
        return Err(refused(address, response).await);
    }
    let stream = response.upgrade().await.map_err(|error| unreachable(address, error))?;
    let (cdp, events) = Cdp::over_socket(WebSocketStream::from_raw_socket(stream, Role::Client, None).await);
    Ok(DevTools { cdp, events })
}

fn unreachable(address: &Address, error: reqwest::Error) -> Error {
    let message = format!(
        "cannot reach a browser at {address}: {}. Check the address, and that the browser runs with \
         --remote-debugging-port",
        address.describe(error)
    );
    Error::new(ErrorCode::NoBrowser, message)
}

async fn refused(address: &Address, response: Response) -> Error {
    let status = response.status();
    let (code, remedy) = match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => (ErrorCode::Unauthorized, "Check the key in the address"),
        _ => (ErrorCode::BrowserFailed, "Check that this is the DevTools address of a running browser"),
    };
    let said = address.without_key(String::from_utf8_lossy(&beginning_of(response).await).trim());
    let said = if said.is_empty() || said.starts_with('<') { String::new() } else { format!(" ({said})") };
    Error::new(code, format!("{address} answered {status}{said}. {remedy}"))
}

async fn beginning_of(mut response: Response) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < LONGEST_REPLY
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    body
}

#[cfg(test)]
mod tests {
    use axum::{Json, Router, extract::WebSocketUpgrade, http::HeaderMap, response::IntoResponse, routing::get};
    use serde_json::json;
    use tokio::net::TcpListener;

    use super::*;

    #[test]
    fn the_socket_is_sought_where_the_browser_was_found_and_the_key_goes_nowhere_else() {
        for (given, named, socket) in [
            ("http://box:9222", "ws://localhost/devtools/browser/1", Some("ws://box:9222/devtools/browser/1")),
            ("https://u:p@box/a/?key=k", "ws://0.0.0.0:3000/b?id=2", Some("wss://u:p@box/a/b?key=k&id=2")),
            ("https://box/a?key=k", "ws://box/a/b?key=k", Some("wss://box/a/b?key=k")),
            ("https://box/dev", "ws://127.0.0.1:9222/devtools", Some("wss://box/dev/devtools")),
            ("https://u:p@box/?key=k", "wss://other/b?id=2", Some("wss://other/b?id=2")),
            ("https://box", "ws://other/b", None),
            ("http://box", "file:///b", None),
        ] {
            let found = socket_url(&given.parse().unwrap(), named.parse().unwrap());
            assert_eq!(found.as_ref().map(Url::as_str), socket, "{given} {named}");
        }
    }

    async fn serve(router: Router) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        tokio::spawn(async move { axum::serve(listener, router).await });
        host
    }

    #[tokio::test]
    async fn a_browser_that_answers_only_as_localhost_is_found() {
        let version = async |headers: HeaderMap| match headers[header::HOST] == "localhost" {
            true => Json(json!({ "webSocketDebuggerUrl": "ws://localhost/socket" })).into_response(),
            false => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        };
        let socket = async |upgrade: WebSocketUpgrade| upgrade.on_upgrade(async |_| {});
        let host = serve(Router::new().route("/json/version", get(version)).route("/socket", get(socket))).await;
        let mut devtools = DevTools::open(&Address::try_from(format!("http://{host}")).unwrap()).await.unwrap();
        assert!(devtools.events.recv().await.is_none() && !devtools.cdp.is_open());
    }

    #[tokio::test]
    async fn a_refusal_that_quotes_the_address_is_shown_without_its_key() {
        let refuse = async |uri: axum::http::Uri| (StatusCode::UNAUTHORIZED, format!("bad token in {uri}"));
        let host = serve(Router::new().fallback(refuse)).await;
        for scheme in ["http", "ws"] {
            let address = Address::try_from(format!("{scheme}://me:KEY-1@{host}/KEY-22?token=KEY-333")).unwrap();
            let error = DevTools::open(&address).await.err().unwrap();
            assert_eq!(error.code, ErrorCode::Unauthorized);
            assert!(error.message.contains("bad token in /[hidden]") && !error.message.contains("KEY"), "{error}");
        }
    }
}
