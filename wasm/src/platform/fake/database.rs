//! The outbox's database as a sorted map.

use futures_util::future::LocalBoxFuture;
use tabtrace_schema::Result;

use super::browser::call;
use crate::platform::{Key, KeyRange, OutboxDatabase, Write};

pub struct FakeDatabase;

impl OutboxDatabase for FakeDatabase {
    fn read(&self, keys: KeyRange, limit: u32) -> LocalBoxFuture<'_, Result<Vec<String>>> {
        call("read_outbox", |browser| {
            let found = browser.outbox.iter().filter(|(key, _)| contains(&keys, key));
            Ok(found.map(|(_, text)| text.clone()).take(limit as usize).collect())
        })
    }

    fn write(&self, writes: Vec<Write>) -> LocalBoxFuture<'_, Result<()>> {
        call("write_outbox", |browser| {
            for write in writes {
                match write {
                    Write::Put(key, text) => browser.outbox_leftovers.extend(browser.outbox.insert(key, text)),
                    Write::Delete(keys) => {
                        let deleted = browser.outbox.extract_if(.., |key, _| contains(&keys, key));
                        browser.outbox_leftovers.extend(deleted.map(|(_, text)| text));
                    }
                }
            }
            Ok(())
        })
    }

    fn rebuild<'a>(&'a mut self, keeps_picture: &'a dyn Fn(&str, &str) -> bool) -> LocalBoxFuture<'a, Result<()>> {
        call("rebuild_outbox", |browser| {
            browser.outbox.retain(|key, _| match key {
                Key::Picture { session_id, file } => keeps_picture(session_id, file),
                Key::Session { .. } | Key::Event { .. } => true,
            });
            browser.outbox_leftovers.clear();
            Ok(())
        })
    }
}

fn contains(keys: &KeyRange, key: &Key) -> bool {
    match (keys, key) {
        (KeyRange::Only(only), _) => only == key,
        (KeyRange::AllSessions, Key::Session { .. }) => true,
        (KeyRange::EventsAfter { session_id: wanted, seq: after }, Key::Event { session_id, seq }) => {
            session_id == wanted && seq > after
        }
        (KeyRange::PicturesOf { session_id: wanted }, Key::Picture { session_id, .. }) => session_id == wanted,
        _ => false,
    }
}
