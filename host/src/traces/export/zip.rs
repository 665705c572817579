//! The `zip` format: the trace with its screenshots and videos, laid out as in the recording's folder. The same
//! recording always produces the same bytes.

use tabtrace_schema::{SessionSummary, wire::Chunk};
use tokio::task::block_in_place;

use super::{Exporter, zip_stream::ZipStream};
use crate::{
    base::{error::Result, home::Home},
    store::{
        database::jsonl,
        media::{self, SUMMARY_FILE, VIDEOS},
        session_id::check_session_id,
    },
};

pub const TRACE_FILE: &str = "trace.jsonl";

/// Whether a file belongs in a zip. `path` is relative to the recording's folder, and uses `/` as the separator.
pub fn is_media_file(path: &str) -> bool {
    match path.split('/').collect::<Vec<_>>()[..] {
        [VIDEOS, id, name] => media::is_video_id(id) && is_video_file(name),
        _ => media::is_frame_file(path),
    }
}

/// Whether a file in a finished video's folder can have this name.
pub fn is_video_file(name: &str) -> bool {
    let is_picture = name.ends_with(".jpg") || name.ends_with(".webm");
    // The rules for a session id also make a safe file name.
    [SUMMARY_FILE, "frames.txt"].contains(&name) || (is_picture && check_session_id(name).is_ok())
}

pub async fn write(session: &SessionSummary, exporter: &Exporter<'_>) -> Result<()> {
    let (id, store) = (session.session_id.as_str(), exporter.store);
    let trace_bytes = store.with(|store| store.totals(Some(id))).await?.trace_bytes;
    let mut archive = ZipStream::new(exporter.sink.clone(), session);
    block_in_place(|| archive.begin(TRACE_FILE, trace_bytes))?;
    let mut from = None;
    loop {
        let Chunk { text, next } = store.with(|store| jsonl::chunk(store, id, from.as_deref())).await?;
        block_in_place(|| archive.write(text.as_bytes()))?;
        from = next;
        if from.is_none() {
            break;
        }
    }
    block_in_place(|| {
        let folder = media::recording_folder(exporter.home, id)?;
        for name in media_files(exporter.home, id)? {
            archive.add_file(&name, &folder.join(&name))?;
        }
        archive.finish()
    })
}

/// Lists the files that are actually in the folder. The names in the trace are not used, because an imported trace can
/// name any path.
fn media_files(home: &Home, session_id: &str) -> Result<Vec<String>> {
    let mut names = media::frames(home, session_id)?;
    for video in media::videos(home, Some(session_id))?.iter().filter(|video| video.is_finished()) {
        let files = media::names_in(&video.folder)?.into_iter().filter(|name| is_video_file(name));
        names.extend(files.map(|name| format!("{VIDEOS}/{}/{name}", video.id)));
    }
    Ok(names)
}
