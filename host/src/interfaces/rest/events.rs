//! `GET /events`, which streams stored events as server-sent events. Each reader takes them from the activity buffer at
//! its own pace, so a slow reader blocks nothing.

use std::{convert::Infallible, sync::Arc};

use axum::{
    extract::{Query, State, rejection::QueryRejection},
    http::HeaderMap,
    response::{
        IntoResponse, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;

use super::status::Failure;
use crate::{
    base::error::{Context, ErrorCode},
    daemon::{Daemon, activity::EventBatch},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventsQuery {
    since: Option<u64>,
    #[serde(default)]
    types: String,
}

pub async fn stream(
    State(daemon): State<Arc<Daemon>>,
    headers: HeaderMap,
    wanted: Result<Query<EventsQuery>, QueryRejection>,
) -> Result<impl IntoResponse, Failure> {
    let Query(EventsQuery { since, types }) = wanted.context(ErrorCode::InvalidInput, "give `since` or `types`")?;
    let types: Vec<_> = types.split(',').map(str::trim).filter(|kind| !kind.is_empty()).map(String::from).collect();
    // A reconnecting client repeats its original URL, so `Last-Event-ID` overrides `since`.
    let last = headers.get("last-event-id").map(|id| id.to_str().unwrap_or_default().parse());
    let last = last.transpose().context(ErrorCode::InvalidInput, "Last-Event-ID must be the id of an event")?;
    let since = daemon.activity.resume_from(last.or(since));

    let reader = (since, daemon.changes(), daemon.http.hold(), daemon);
    let batches = stream::unfold(reader, async |(since, mut changes, busy, daemon)| {
        loop {
            let batch = daemon.activity.events_after(since);
            if batch.through > since {
                let since = batch.through;
                return Some((batch, (since, changes, busy, daemon)));
            }
            changes.changed().await.ok()?;
        }
    });
    // Start with a message that has only an id. It is not an event, but it lets a client resume if it is disconnected
    // before the first event.
    let start = stream::iter([Event::default().id(since.to_string())]);
    let events = start.chain(batches.flat_map(move |batch| stream::iter(frames(batch, &types))));
    Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()))
}

fn frames(EventBatch { dropped, events, .. }: EventBatch, types: &[String]) -> Vec<Event> {
    let notice = (dropped > 0).then(|| Event::default().event("dropped").data(json!({ "count": dropped }).to_string()));
    let wanted = events.iter().filter(|event| types.is_empty() || types.contains(&event.kind));
    let frames = wanted.map(|event| Event::default().id(event.id.to_string()).data(event.line.trim_end()));
    notice.into_iter().chain(frames).collect()
}
