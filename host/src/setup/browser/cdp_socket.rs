//! Carries a CDP connection over a WebSocket.

use std::{future::ready, time::Duration};

use futures_util::{SinkExt, StreamExt, TryStreamExt};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::mpsc,
    time::{interval, timeout},
};
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};

use super::{Cdp, CdpEvent};

/// A machine that loses its power or its network closes no socket, so the browser is asked for a sign of life. That is
/// a CDP call and not a WebSocket ping, which a proxy would answer itself, and which a Grid does not count as activity.
const PING: &str = r#"{"id":0,"method":"Browser.getVersion"}"#;
const PING_INTERVAL: Duration = Duration::from_secs(5);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);

impl Cdp {
    /// The events go to the returned queue, which loses none, and not to [`Cdp::events`]. The queue ends when the
    /// connection is lost. The connection is closed when the last clone is dropped, and the browser stays open.
    pub fn over_socket<S>(socket: WebSocketStream<S>) -> (Self, mpsc::UnboundedReceiver<CdpEvent>)
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        Self::over_socket_until_silent(socket, SILENCE_TIMEOUT)
    }

    fn over_socket_until_silent<S>(
        socket: WebSocketStream<S>,
        silence: Duration,
    ) -> (Self, mpsc::UnboundedReceiver<CdpEvent>)
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let ((cdp, mut queue, waiting), (events, received)) = (Self::unconnected(), mpsc::unbounded_channel());
        tokio::spawn(async move {
            let ((mut sink, stream), mut pings) = (socket.split(), interval(PING_INTERVAL));
            // A Grid's hub goes on sending its own pings after the node has died.
            let mut stream = stream.try_filter(|message| ready(!message.is_ping() && !message.is_pong()));
            let write = async {
                loop {
                    let text = tokio::select! { text = queue.recv() => text?, _ = pings.tick() => PING.to_owned() };
                    sink.send(Message::text(text)).await.ok()?;
                }
            };
            let read = async {
                while let Ok(Some(Ok(message))) = timeout(silence, stream.next()).await {
                    if let Some(event) = waiting.dispatch(&message.into_data()) {
                        events.send(event).ok();
                    }
                }
            };
            tokio::select! {
                None::<()> = write => {}
                () = read => {}
            }
            waiting.close();
        });
        (cdp, received)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;
    use tokio_tungstenite::tungstenite::protocol::Role;

    use super::*;

    #[tokio::test]
    async fn a_proxy_that_only_pings_does_not_pass_for_a_browser() {
        let (ours, theirs) = tokio::io::duplex(1 << 20);
        let mut proxy = WebSocketStream::from_raw_socket(theirs, Role::Server, None).await;
        tokio::spawn(async move {
            while proxy.send(Message::Ping(Default::default())).await.is_ok() {
                sleep(Duration::from_millis(2)).await;
            }
        });
        let socket = WebSocketStream::from_raw_socket(ours, Role::Client, None).await;
        let (cdp, mut events) = Cdp::over_socket_until_silent(socket, Duration::from_millis(100));
        assert!(timeout(Duration::from_secs(20), events.recv()).await.unwrap().is_none() && !cdp.is_open());
    }
}
