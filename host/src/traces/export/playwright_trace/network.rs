//! Writes `trace.network`, whose lines are HAR entries with a few fields of Playwright's own. The viewer reads the body
//! of a response only from a file in `resources/`.

use std::io::{BufWriter, Seek, Write};

use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::{Clock, RESOURCES, page_id};
use crate::{
    base::error::{Context, ErrorCode, Result},
    store::database::RequestIndex,
    traces::export::{
        Exporter,
        events::EventReader,
        har::entry::{Entry, set},
        zip_stream::ZipStream,
    },
};

const CANNOT_LIST: &str = "cannot write the list of requests to a temporary file";

pub async fn write(
    zip: &mut ZipStream,
    exporter: &Exporter<'_>,
    session_id: &str,
    requests: &mut RequestIndex,
    clock: Clock,
) -> Result<()> {
    // A zip takes one file at a time, so the list waits in a file that has no name while the bodies are added.
    let mut list = BufWriter::new(tempfile::tempfile_in(exporter.home.path()).context(ErrorCode::Io, CANNOT_LIST)?);
    let mut reader = EventReader::new(exporter.store, session_id);
    while let Some(events) = reader.next_piece().await? {
        for event in events.iter().filter(|event| event.data.contains_key("request_id")) {
            let requests = &mut *requests;
            let Some(entry) = exporter.store.with(move |store| Entry::take(store, requests, event)).await? else {
                continue;
            };
            block_in_place(|| {
                let mut resource = resource(&entry, clock);
                if let Some(body) = take_body(&entry, &mut resource["response"]["content"]) {
                    let name = format!("response-{}.txt", event.seq);
                    zip.begin(&format!("{RESOURCES}/{name}"), body.len() as u64)?;
                    zip.write(body.as_bytes())?;
                    resource["response"]["content"]["_sha1"] = name.into();
                    resource["response"]["bodySize"] = body.len().into();
                }
                let line = json!({ "type": "resource-snapshot", "snapshot": resource });
                writeln!(list, "{line}").context(ErrorCode::Io, CANNOT_LIST)
            })?;
        }
    }
    block_in_place(|| {
        let mut list = list.into_inner().context(ErrorCode::Io, CANNOT_LIST)?;
        list.rewind().context(ErrorCode::Io, CANNOT_LIST)?;
        zip.add_open_file("trace.network", list, CANNOT_LIST)
    })
}

fn resource(entry: &Entry, clock: Clock) -> Value {
    let mut resource = entry.to_har(entry.tab().map(page_id));
    resource["_monotonicTime"] = clock.time(entry.start()).into();
    if entry.is_websocket() {
        resource["_webSocketMessages"] = entry.messages().of_websocket(|ts| ts.0 as f64);
    }
    if let Some(fields) = resource.as_object_mut() {
        fields.shift_remove("_eventSourceMessages");
    }
    if let Some(posted) = resource["request"].get_mut("postData") {
        posted["text"] = with_note(posted).unwrap_or_default().into();
    }
    let response = &mut resource["response"];
    let error = response.get("_error").cloned();
    set(response, "_failureText", error);
    if response["status"] == 0 {
        response["status"] = (-1).into();
    }
    resource
}

/// Removes the text from a response's `content`, and returns what the viewer should show as the body.
fn take_body(entry: &Entry, content: &mut Value) -> Option<String> {
    let has_text = content["text"].as_str().is_some_and(|text| !text.is_empty());
    // The viewer would try to draw the words of a note.
    let is_drawn = content["mimeType"].as_str().is_some_and(|mime| mime.contains("image") || mime.contains("font"));
    let body = if !entry.is_websocket() && !entry.messages().is_empty() {
        Some(entry.messages().event_stream_text())
    } else {
        with_note(content).filter(|_| has_text || !is_drawn)
    };
    content.as_object_mut()?.shift_remove("text");
    body
}

/// The text of a HAR's body. The viewer has no field for an incomplete body, so the text itself says so.
fn with_note(body: &Value) -> Option<String> {
    if let Some(cause) = body["_omitted"].as_str() {
        return Some(format!("[The body was not kept: {}]", cause.replace('_', " ")));
    }
    let note = if body["_truncated"] == true { "\n[The rest of the body was not kept]" } else { "" };
    Some(format!("{}{note}", body["text"].as_str()?))
}
