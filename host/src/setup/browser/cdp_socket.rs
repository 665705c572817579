//! Carries a CDP connection over a WebSocket.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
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
        let ((cdp, mut queue, waiting), (events, received)) = (Self::unconnected(), mpsc::unbounded_channel());
        tokio::spawn(async move {
            let ((mut sink, mut stream), mut pings) = (socket.split(), interval(PING_INTERVAL));
            let write = async {
                loop {
                    let text = tokio::select! { text = queue.recv() => text?, _ = pings.tick() => PING.to_owned() };
                    sink.send(Message::text(text)).await.ok()?;
                }
            };
            let read = async {
                while let Ok(Some(Ok(message))) = timeout(SILENCE_TIMEOUT, stream.next()).await {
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
