//! Which screenshots and videos go into the file.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use tabtrace_schema::Screenshot;

use super::entries::Story;
use crate::{
    base::{
        error::Result,
        home::Home,
        text::{count, size},
    },
    store::{media, video::summary::Summary},
};

/// Of screenshots, and again of video. In the file they take a third more.
const MAX_BYTES: u64 = 30_000_000;

/// How many entries to either side of one are in view with it.
const NEARBY: usize = 12;

#[derive(Debug, Default)]
pub struct Media {
    /// The most telling first, since a browser shows each as soon as it has read it.
    pictures: Vec<PathBuf>,
    places: HashMap<String, usize>,
    pub videos: Vec<Video>,
    pub left_out: Vec<String>,
}

#[derive(Debug)]
pub struct Video {
    file: PathBuf,
    /// From the recording's start.
    pub offset_ms: i64,
}

impl Media {
    /// `focus` is the entry that the report opens at.
    pub fn choose(home: &Home, story: &Story, focus: usize) -> Result<Self> {
        let mut media = Self::default();
        media.choose_pictures(home, story, focus);
        media.choose_videos(home, story)?;
        Ok(media)
    }

    /// Where there is no room for all, those near the focus come first, then the troubled steps, then the last ones.
    fn choose_pictures(&mut self, home: &Home, story: &Story, focus: usize) {
        let mut entries: Vec<_> = story.entries.iter().enumerate().rev().collect();
        entries.sort_by_cached_key(|&(at, entry)| (at.abs_diff(focus).min(NEARBY), story.trouble(entry).is_none()));
        let shots =
            entries.iter().flat_map(|(_, entry)| entry.screenshots().into_iter().chain([story.picture_of(entry)]));
        let (mut seen, mut room, mut without_room) = (HashSet::new(), MAX_BYTES, 0);
        for Screenshot { file, .. } in shots.flatten().filter(|shot| seen.insert(&shot.file)) {
            let Ok(path) = media::frame_path(home, &story.session.session_id, file) else { continue };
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

    fn choose_videos(&mut self, home: &Home, story: &Story) -> Result<()> {
        let stored = media::videos(home, Some(&story.session.session_id))?;
        let dated =
            |video: &media::StoredVideo| Some((Summary::read(&video.folder)?.recording.started_at, video.file()?));
        let mut videos: Vec<_> = stored.iter().filter_map(dated).collect();
        videos.sort();
        let mut room = MAX_BYTES;
        for (started_at, file) in videos {
            let bytes = length(&file).unwrap_or_default();
            if let Some(rest) = room.checked_sub(bytes) {
                room = rest;
                self.videos.push(Video { file, offset_ms: started_at.0 - story.session.started_at.0 });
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

    /// Each as base64 in an element that a browser neither shows nor runs. A file that has gone meanwhile is left out.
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
