//! Queues the messages from a profile's worker to each of its CDP clients. The worker's connection never waits for a
//! slow client, because it also carries the recording. A client that falls too far behind is disconnected.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use tabtrace_schema::cdp::{ClientId, ToClient};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::base::error::{Error, ErrorCode};

const MAX_BACKLOG_BYTES: usize = 512 << 20;

#[derive(Default)]
pub struct CdpClients {
    last_id: ClientId,
    senders: HashMap<ClientId, (UnboundedSender<ToClient>, Arc<AtomicUsize>)>,
}

pub struct CdpClientReceiver {
    messages: UnboundedReceiver<ToClient>,
    backlog: Arc<AtomicUsize>,
}

impl CdpClients {
    pub fn add(&mut self) -> (ClientId, CdpClientReceiver) {
        let ((sender, messages), backlog) = (unbounded_channel(), Arc::<AtomicUsize>::default());
        self.last_id += 1;
        self.senders.insert(self.last_id, (sender, backlog.clone()));
        (self.last_id, CdpClientReceiver { messages, backlog })
    }

    pub fn remove(&mut self, client: ClientId) {
        self.senders.remove(&client);
    }

    pub fn clear(&mut self) {
        self.senders.clear();
    }

    pub fn deliver(&mut self, client: ClientId, message: ToClient) {
        let Some((sender, backlog)) = self.senders.get(&client) else { return };
        if backlog.fetch_add(size_of(&message), Ordering::Relaxed) <= MAX_BACKLOG_BYTES {
            return drop(sender.send(message));
        }
        sender.send(ToClient::Dismissed(Error::new(ErrorCode::TooLarge, "the client has stopped reading"))).ok();
        self.remove(client);
    }
}

impl CdpClientReceiver {
    /// Returns the next message, or `None` once the browser has disconnected.
    pub async fn next(&mut self) -> Option<ToClient> {
        let message = self.messages.recv().await?;
        self.backlog.fetch_sub(size_of(&message), Ordering::Relaxed);
        Some(message)
    }
}

fn size_of(message: &ToClient) -> usize {
    match message {
        ToClient::Part(text) | ToClient::Message(text) => text.len(),
        ToClient::Download { .. } | ToClient::Dismissed(_) => 0,
    }
}
