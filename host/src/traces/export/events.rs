//! Reads a trace's events in pieces of bounded size, so that an export neither holds the store's lock for long nor has
//! the whole trace in memory.

use std::ops::ControlFlow;

use serde::de::DeserializeOwned;
use tabtrace_schema::Event;

use crate::{base::error::Result, store::database::SharedStore};

const PIECE_BYTES: usize = 256 << 10;

pub struct EventReader<'a> {
    store: &'a SharedStore,
    session_id: &'a str,
    from: Option<(i64, i64)>,
    is_done: bool,
}

impl<'a> EventReader<'a> {
    pub fn new(store: &'a SharedStore, session_id: &'a str) -> Self {
        Self { store, session_id, from: None, is_done: false }
    }

    /// Returns the next events in time order, or `None` after the last.
    pub async fn next_piece(&mut self) -> Result<Option<Vec<Event>>> {
        if self.is_done {
            return Ok(None);
        }
        let (mut events, mut bytes, mut next) = (Vec::new(), 0, None);
        let read = self.store.with(|store| {
            store.try_scan(self.session_id, self.from, |place, line| {
                if bytes >= PIECE_BYTES {
                    next = Some(place);
                    return Ok(ControlFlow::Break(()));
                }
                bytes += line.len();
                events.push(serde_json::from_str(line)?);
                Ok(ControlFlow::Continue(()))
            })
        });
        read.await?;
        (self.from, self.is_done) = (next, next.is_none());
        Ok(Some(events))
    }
}

/// Whether the event is something that was done to a page. This holds for steps of an unknown type too.
pub fn is_step(event: &Event) -> bool {
    event.data.contains_key("target") || event.kind == "command"
}

/// Reads one field of an event's `data`, whatever the event's type.
pub fn field<T: DeserializeOwned>(event: &Event, name: &str) -> Option<T> {
    T::deserialize(event.data.get(name)?).ok()
}
