//! The `har` format (HAR 1.2). A first pass over the trace writes the pages (see `pages`) and indexes the requests. A
//! second pass writes an entry for each request (see `entry`), with the `messages` of a WebSocket or an event stream.

pub mod entry;
pub mod messages;
mod pages;

use std::{mem, ops::ControlFlow};

use serde_json::{Value, json};
use tabtrace_schema::{Event, Payload};

use self::{entry::Entry, pages::Pages};
use crate::{
    base::{VERSION, error::Result},
    store::database::{RequestIndex, Store, StoreResult},
    traces::export::Exporter,
};

/// The most bytes that are read or written at a time while the store's lock is held.
const PIECE_BYTES: usize = 256 << 10;

pub async fn write(session_id: &str, exporter: &Exporter<'_>) -> Result<()> {
    let mut requests = exporter.store.with(|_| RequestIndex::new()).await?;
    let creator = json!({ "name": "Tabtrace", "version": VERSION });
    exporter.send(format!(r#"{{"log":{{"version":"1.2","creator":{creator},"pages":["#).into_bytes()).await?;

    let (mut pages, mut about) = (Pages::default(), json!({ "session_id": session_id }));
    let mut browser = None;
    write_list(session_id, exporter, &mut requests, |_, requests, event| {
        let Some(payload) = event.payload() else { return Ok(None) };
        if let Some(request_id) = entry::request_id(&payload) {
            requests.add(request_id, event.seq)?;
        }
        match &payload {
            Payload::SessionStart(start) => {
                about["task"] = start.task.as_str().into();
                browser = Some(start.browser.clone());
            }
            Payload::Gap(_) => about["gaps"] = (about["gaps"].as_u64().unwrap_or(0) + 1).into(),
            _ => {}
        }
        let Some(page) = pages.follow(&event, payload) else { return Ok(None) };
        requests.add_page(event.tab.unwrap_or(0), page.start.0, event.seq)?;
        Ok(Some(page.to_har(&event)))
    })
    .await?;

    exporter.send(br#"],"entries":["#.into()).await?;
    write_list(session_id, exporter, &mut requests, |store, requests, event| {
        let Some(entry) = Entry::take(store, requests, &event)? else { return Ok(None) };
        let page = requests.page_at(event.tab.unwrap_or(0), entry.start().0)?;
        Ok(Some(entry.to_har(page.map(pages::id))))
    })
    .await?;

    let browser = browser.map(|browser| {
        let (name, version) = browser.rsplit_once(' ').unwrap_or((&browser, ""));
        format!(r#","browser":{}"#, json!({ "name": name, "version": version }))
    });
    exporter.send(format!("]{},\"_recording\":{about}}}}}\n", browser.unwrap_or_default()).into_bytes()).await
}

/// Calls `item` for each event, and sends the results as the elements of a JSON array, one per line.
async fn write_list(
    session_id: &str,
    exporter: &Exporter<'_>,
    requests: &mut RequestIndex,
    mut item: impl FnMut(&Store, &RequestIndex, Event) -> StoreResult<Option<Value>>,
) -> Result<()> {
    let (mut from, mut separator) = (None, "\n");
    loop {
        let (mut text, mut read, mut next) = (String::new(), 0, None);
        let (requests, item) = (&mut *requests, &mut item);
        let (text_so_far, next_place, separator) = (&mut text, &mut next, &mut separator);
        let piece = exporter.store.with(move |store| {
            let store = &*store;
            store.try_scan(session_id, from, |place, line| {
                if read.max(text_so_far.len()) >= PIECE_BYTES {
                    *next_place = Some(place);
                    return Ok(ControlFlow::Break(()));
                }
                read += line.len();
                if let Some(item) = item(store, requests, serde_json::from_str(line)?)? {
                    text_so_far.push_str(&format!("{}{item}", mem::replace(separator, ",\n")));
                }
                Ok(ControlFlow::Continue(()))
            })
        });
        piece.await?;
        exporter.send(text.into_bytes()).await?;
        if next.is_none() {
            return Ok(());
        }
        from = next;
    }
}
