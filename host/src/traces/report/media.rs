//! Chooses the screenshots and videos to embed in the HTML report.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use tabtrace_schema::Screenshot;

use super::entries::ParsedTrace;
use crate::{
    base::{
        error::Result,
        home::Home,
        text::{count, size},
    },
    store::{media, video::summary::Summary},
};

/// The size limit for screenshots, and separately for videos. Base64 adds a third to it.
const MAX_BYTES: u64 = 30_000_000;

/// How many entries on either side of an entry are visible with it in the filmstrip.
const NEARBY: usize = 12;

#[derive(Debug, Default)]
pub struct Media {
    /// The most important come first, since a browser shows each as soon as it has read it.
    pictures: Vec<PathBuf>,
    places: HashMap<String, usize>,
    pub videos: Vec<Video>,
    pub left_out: Vec<String>,
}

#[derive(Debug)]
pub struct Video {
    file: PathBuf,
    /// When the video starts, relative to the start of the recording.
    pub offset_ms: i64,
}

impl Media {
    /// `focus` is the entry that the report opens at.
    pub fn choose(home: &Home, trace: &ParsedTrace, focus: usize) -> Result<Self> {
        let mut media = Self::default();
        media.choose_pictures(home, trace, focus);
        media.choose_videos(home, trace)?;
        Ok(media)
    }

    /// If not all screenshots fit, those near the focus are kept first, then those of steps with problems, then the
    /// latest.
    fn choose_pictures(&mut self, home: &Home, trace: &ParsedTrace, focus: usize) {
        let mut entries: Vec<_> = trace.entries.iter().enumerate().rev().collect();
        entries.sort_by_cached_key(|&(at, entry)| (at.abs_diff(focus).min(NEARBY), trace.trouble(entry).is_none()));
        let shots =
            entries.iter().flat_map(|(_, entry)| entry.screenshots().into_iter().chain([trace.picture_of(entry)]));
        let (mut seen, mut room, mut without_room) = (HashSet::new(), MAX_BYTES, 0);
        for Screenshot { file, .. } in shots.flatten().filter(|shot| seen.insert(&shot.file)) {
            let Ok(path) = media::frame_path(home, &trace.session.session_id, file) else { continue };
            match length(&path).map(|bytes| room.checked_sub(bytes)) {
                Some(Some(rest)) => {
                    room = rest;
                    self.places.insert(file.clone(), self.pictures.len());
                    self.pictures.push(path);
                }
                Some(None) => without_room += 1,
                None => {}
            }
        }
        if without_room > 0 {
            let (number, limit) = (count(without_room, "screenshot"), size(MAX_BYTES));
            self.left_out.push(format!("No room for {number}: a report holds {limit} of them."));
        }
    }

    fn choose_videos(&mut self, home: &Home, trace: &ParsedTrace) -> Result<()> {
        let stored = media::videos(home, Some(&trace.session.session_id))?;
        let dated =
            |video: &media::StoredVideo| Some((Summary::read(&video.folder)?.recording.started_at, video.file()?));
        let mut videos: Vec<_> = stored.iter().filter_map(dated).collect();
        videos.sort();
        let mut room = MAX_BYTES;
        for (started_at, file) in videos {
            let bytes = length(&file).unwrap_or_default();
            if let Some(rest) = room.checked_sub(bytes) {
                room = rest;
                self.videos.push(Video { file, offset_ms: started_at.0 - trace.session.started_at.0 });
            } else {
                let (bytes, limit) = (size(bytes), size(MAX_BYTES));
                self.left_out.push(format!("No room for a video of {bytes}: a report holds {limit} of video."));
            }
        }
        Ok(())
    }

    pub fn picture_count(&self) -> usize {
        self.pictures.len()
    }

    /// The id of the element that holds this picture, if the file has it.
    pub fn id_of(&self, screenshot: &Screenshot) -> Option<String> {
        self.places.get(&screenshot.file).map(|place| format!("picture-{place}"))
    }

    /// Each file as base64, in an element that a browser neither shows nor runs. A file deleted meanwhile is skipped.
    pub fn elements(&self) -> impl Iterator<Item = String> + Send {
        let pictures = self.pictures.iter().enumerate().map(|(place, file)| (format!("picture-{place}"), file));
        let videos = self.videos.iter().enumerate().map(|(place, video)| (format!("video-{place}"), &video.file));
        pictures.chain(videos).filter_map(|(id, file)| {
            let data = BASE64_STANDARD.encode(fs::read(file).ok()?);
            Some(format!("<script type=\"text/plain\" id=\"{id}\">{data}</script>\n"))
        })
    }
}

fn length(file: &Path) -> Option<u64> {
    fs::metadata(file).ok().map(|metadata| metadata.len())
}
