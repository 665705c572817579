//! Removes a secret from a recording after it was stored, because the worker recognised it late. The recording may
//! still be running.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use futures_util::future::join_all;
use tabtrace_schema::{Event, Redacted, purge::Purge, wire::ToWorker};

use super::{Daemon, Link};
use crate::{
    base::{error::Result, files::remove},
    store::{
        database::{Store, StoreResult},
        media,
    },
    traces::redact,
};

/// Returns once the database is purged. Blanking videos takes longer and continues in the background. The worker gets
/// its reply when that is done too.
pub async fn purge_recording(daemon: &Arc<Daemon>, link: &Arc<Link>, purge: Purge) -> Result<()> {
    let Purge { id, session_id, events, screenshots, footage, erases } = purge;
    let blankings: Vec<_> = footage.into_iter().map(|footage| daemon.videos.blank(daemon, link, footage)).collect();
    if let Some(session_id) = session_id.filter(|_| erases || !events.is_empty()) {
        let events = events.into_iter().map(Redacted::into_inner).map(|event| (event.id.clone(), event)).collect();
        let purged = daemon.store.with(|store| {
            if store.contains(&session_id)? {
                replace_events(daemon, store, &session_id, &events, screenshots)?;
            }
            if erases { store.erase_earlier_text() } else { Ok(()) }
        });
        if let Err(error) = purged.await {
            tracing::warn!(%error, "cannot purge a recording");
            return link.send(&ToWorker::Refused { session_id, error }).await;
        }
        daemon.notify_changed();
    }
    let link = link.clone();
    tokio::spawn(async move {
        join_all(blankings).await;
        link.send(&ToWorker::Purged { id }).await.ok();
    });
    Ok(())
}

fn replace_events(
    daemon: &Daemon,
    store: &mut Store,
    session_id: &str,
    replacements: &HashMap<String, Event>,
    screenshots: Vec<String>,
) -> StoreResult<()> {
    if replacements.is_empty() {
        return Ok(());
    }
    let unreferenced = RefCell::new(HashSet::<String>::from_iter(screenshots));
    store.rewrite(session_id, |event| {
        if let Some(replacement) = replacements.get(&event.id) {
            event.data.clone_from(&replacement.data);
        }
        for screenshot in redact::screenshots(event) {
            unreferenced.borrow_mut().remove(&screenshot.file);
        }
    })?;
    daemon.activity.replace(session_id, replacements);
    for file in unreferenced.into_inner() {
        remove(&media::frame_path(&daemon.home, session_id, &file)?)?;
    }
    Ok(())
}
