//! Forwards messages between one CDP client's WebSocket and the worker.

use std::{fs, mem, sync::Arc, time::Duration};

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::{SinkExt, Stream, StreamExt, stream::SplitSink};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tabtrace_schema::{
    cdp::{ClientId, Command, FromClient, ToClient, cut, fault},
    drive::CallerPolicy,
    wire::{MAX_BYTES_TO_WORKER, ToWorker, WorkerRequest},
};
use tokio::{sync::oneshot, time::timeout};

use super::files;
use crate::{
    base::{
        config::{self, Config, policy::Policy},
        error::{Error, ErrorCode, Result},
    },
    daemon::{Daemon, Link, cdp_clients::CdpClientReceiver},
};

/// The size of the parts that a long command is split into. Escaping can double JSON text, and the enclosing message
/// needs room too.
const PART_BYTES: usize = MAX_BYTES_TO_WORKER * 2 / 5;
const MAX_NAME_BYTES: usize = 200;
/// The WebSocket protocol's limit on the reason in a close frame.
const MAX_REASON_BYTES: usize = 123;
const ADMISSION_WAIT: Duration = Duration::from_secs(30);
const CLOSE_WAIT: Duration = Duration::from_secs(5);

pub struct Connection {
    client: AdmittedClient,
    receiver: CdpClientReceiver,
}

/// A client that the worker knows about. Dropping this tells the worker that the client has gone, even if the client
/// left before its WebSocket was established.
struct AdmittedClient {
    daemon: Arc<Daemon>,
    link: Arc<Link>,
    id: ClientId,
    /// The content of `config.toml` when `policy` was read, for detecting changes.
    config: Option<Vec<u8>>,
    policy: Policy,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    id: i64,
    method: String,
    session_id: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

impl Connection {
    pub async fn open(daemon: Arc<Daemon>, link: Arc<Link>) -> Result<Self> {
        let (id, receiver) = link.state().clients.add();
        let mut client = AdmittedClient { config: config_bytes(&daemon), daemon, link, id, policy: Policy::default() };
        let caller_policy = client.read_policy()?;
        client
            .link
            .call_within::<Value>(ADMISSION_WAIT, WorkerRequest::AdmitClient { client: id, caller_policy })
            .await?;
        Ok(Self { client, receiver })
    }

    pub async fn serve(self, socket: WebSocket) {
        let (Self { mut client, receiver }, (mut sink, stream)) = (self, socket.split());
        let (_busy, link) = (client.daemon.http.hold(), client.link.clone());
        // Signal the reading task to stop instead of aborting it, because half a message to the worker would break the
        // link. When that task ends, it drops `client`, which closes `receiver`.
        let (_reading, written) = oneshot::channel::<()>();
        tokio::spawn(async move {
            client.read(stream.take_until(written)).await;
            // The requests that the client has paused continue once it has gone, so the worker needs the latest policy.
            if client.reload_policy_if_changed().await.is_err() {
                client.send(FromClient::Terms(client.daemon.caller_policy(&client.policy, &client.link))).await.ok();
            }
        });
        let reason = write(&link, receiver, &mut sink).await;
        let frame = reason.map(|error| {
            let reason = &error.message[..error.message.floor_char_boundary(MAX_REASON_BYTES)];
            CloseFrame { code: close_code::AWAY, reason: reason.into() }
        });
        timeout(CLOSE_WAIT, sink.send(Message::Close(frame))).await.ok();
    }
}

/// Forwards the worker's messages to the client. Returns the reason for ending, or `None` if the client disconnected.
async fn write(
    link: &Link,
    mut receiver: CdpClientReceiver,
    sink: &mut SplitSink<WebSocket, Message>,
) -> Option<Error> {
    let mut partial = String::new();
    loop {
        match receiver.next().await {
            Some(ToClient::Part(text)) => partial.push_str(&text),
            Some(ToClient::Message(text)) => {
                let whole = if partial.is_empty() { text } else { mem::take(&mut partial) + &text };
                sink.send(Message::text(whole)).await.ok()?;
            }
            Some(ToClient::Download { path, folder, guid }) => {
                let copied = async {
                    let path = link.path_of_download(path).await.map_err(std::io::Error::other)?;
                    files::copy_download(&path, &folder, &guid).await
                };
                if let Err(error) = copied.await {
                    tracing::warn!(%error, "cannot hand a CDP client its download");
                }
            }
            Some(ToClient::Dismissed(reason)) => return Some(reason),
            None => return Some(Error::new(ErrorCode::NoBrowser, "the connection to the browser has ended")),
        }
    }
}

impl AdmittedClient {
    fn read_policy(&mut self) -> Result<CallerPolicy> {
        self.policy = Config::load(&self.daemon.home)?.policy;
        self.policy.permit_cdp_client(self.link.is_launched())?;
        Ok(self.daemon.caller_policy(&self.policy, &self.link))
    }

    async fn read(&mut self, mut stream: impl Stream<Item = std::result::Result<Message, axum::Error>> + Unpin) {
        while let Some(Ok(message)) = stream.next().await {
            let bytes = match message {
                Message::Text(_) | Message::Binary(_) => message.into_data(),
                Message::Ping(_) | Message::Pong(_) | Message::Close(_) => continue,
            };
            let envelope = match serde_json::from_slice::<Envelope>(&bytes) {
                Ok(envelope) => envelope,
                Err(error) => {
                    let id = serde_json::from_slice::<Value>(&bytes).unwrap_or_default()["id"].as_i64();
                    let message = format!("a command is a JSON object with `id` and `method`: {error}");
                    self.refuse(id, None, &Error::new(ErrorCode::InvalidInput, message));
                    continue;
                }
            };
            if let Err(error) = self.reload_policy_if_changed().await {
                self.refuse(Some(envelope.id), envelope.session_id.as_deref(), &error);
                return self.link.state().clients.deliver(self.id, ToClient::Dismissed(error));
            }
            if let Err(error) = self.forward(&envelope).await {
                self.refuse(Some(envelope.id), envelope.session_id.as_deref(), &error);
            }
        }
    }

    /// Reloads the policy if `config.toml` has changed. As for every caller, a change applies from the next command.
    async fn reload_policy_if_changed(&mut self) -> Result<()> {
        let config = config_bytes(&self.daemon);
        if mem::replace(&mut self.config, config) == self.config {
            return Ok(());
        }
        let caller_policy = self.read_policy()?;
        self.send(FromClient::Terms(caller_policy)).await
    }

    async fn forward(&self, Envelope { id, method, session_id, params }: &Envelope<'_>) -> Result<()> {
        if method.len() > MAX_NAME_BYTES || session_id.as_ref().is_some_and(|name| name.len() > MAX_NAME_BYTES) {
            return Err(Error::new(ErrorCode::InvalidInput, "no method and no session has so long a name"));
        }
        let params = files::check_uploads(&self.policy, &self.link, method, params.map_or("{}", RawValue::get)).await?;
        let (parts, last) = cut(&params, PART_BYTES);
        for part in parts {
            self.send(FromClient::Part(part.into())).await?;
        }
        let session = session_id.clone().filter(|name| !name.is_empty());
        self.send(FromClient::Command(Command { id: *id, session, method: method.clone(), params: last.into() })).await
    }

    async fn send(&self, message: FromClient) -> Result<()> {
        self.link.send(&ToWorker::Client { client: self.id, message }).await
    }

    fn refuse(&self, id: Option<i64>, session: Option<&str>, error: &Error) {
        let mut reply = json!({ "id": id, "error": fault(error), "sessionId": session });
        if let Some(fields) = reply.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        self.link.state().clients.deliver(self.id, ToClient::Message(reply.to_string()));
    }
}

impl Drop for AdmittedClient {
    fn drop(&mut self) {
        let (link, client) = (self.link.clone(), self.id);
        link.state().clients.remove(client);
        tokio::spawn(async move { link.send(&ToWorker::Client { client, message: FromClient::Gone }).await });
    }
}

fn config_bytes(daemon: &Daemon) -> Option<Vec<u8>> {
    fs::read(daemon.home.path().join(config::FILE)).ok()
}
