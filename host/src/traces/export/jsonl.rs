//! The `jsonl` format, which is the trace itself, with one event per line.

use tabtrace_schema::wire::Chunk;

use super::Exporter;
use crate::{base::error::Result, store::database::jsonl::chunk};

pub async fn write(session_id: &str, exporter: &Exporter<'_>) -> Result<()> {
    let mut from = None;
    loop {
        let Chunk { text, next } = exporter.store.with(|store| chunk(store, session_id, from.as_deref())).await?;
        exporter.send(text.into_bytes()).await?;
        if next.is_none() {
            return Ok(());
        }
        from = next;
    }
}
