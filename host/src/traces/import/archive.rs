//! Unpacks an imported zip. Only files that belong in a recording are written, and each part of their paths is
//! validated.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufReader, Read, Seek, Write},
    path::Path,
};

use serde_json::Value;
use zip::{ZipArchive, read::Config, unstable::read::ZipIterable};

use super::{MAX_FILE_BYTES, invalid};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        files::write_atomically,
        home::{create_private_dir, private_file},
        text::{count, one_line, size},
    },
    store::media::{SUMMARY_FILE, VIDEOS, names_in},
    traces::export::zip::{TRACE_FILE, is_media_file, is_video_file},
};

const MAX_ENTRIES: usize = 200_000;
const MAX_EXPANDED_BYTES: u64 = 16 << 30;
/// Limits against zip bombs. A zip may expand to this size plus `MAX_EXPANSION` times its packed size. A trace full of
/// requests stays under that ratio, and a file of zeros does not.
const FREE_EXPANSION_BYTES: u64 = 256 << 20;
const MAX_EXPANSION: u64 = 200;
/// A video's summary has its own limit, because it is read into memory.
const MAX_SUMMARY_BYTES: u64 = 64 << 20;

const DAMAGED: &str = "the zip is damaged or cut off; copy or export it again";

/// An opened zip, with the entries that belong to the recording.
pub struct ZipImport {
    zip: ZipArchive<BufReader<File>>,
    entries: Vec<Entry>,
    pub warnings: Vec<String>,
}

struct Entry {
    index: usize,
    name: String,
    size: u64,
}

pub fn is_zip(file: &mut File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(4).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(matches!(&start[..], b"PK\x03\x04" | b"PK\x05\x06"))
}

impl ZipImport {
    /// Validates the zip's table of contents, so that a bad zip is refused before anything is unpacked.
    pub fn open(file: File) -> Result<Self> {
        let packed = file.metadata().context(ErrorCode::Io, "it cannot be read")?.len();
        let mut file = BufReader::new(file);
        if ZipIterable::try_new(&mut file, Config::default()).context(ErrorCode::InvalidTrace, DAMAGED)?.len()
            > MAX_ENTRIES
        {
            return Err(too_large(format!("it has more than the limit of {MAX_ENTRIES} entries; leave out frames")));
        }
        let zip = ZipArchive::new(file).context(ErrorCode::InvalidTrace, DAMAGED)?;
        let (entries, warnings) = select_recording_files(files_in(&zip)?)?;
        // Names that differ only in case would be one file on macOS and Windows.
        let names: HashSet<_> = entries.iter().map(|entry| entry.name.to_ascii_lowercase()).collect();
        if zip.has_duplicate_names() || names.len() < entries.len() {
            return Err(invalid("two of its entries have the same name; unpack it and pack it again"));
        }
        let archive = Self { zip, entries, warnings };
        let limit = MAX_EXPANDED_BYTES.min(FREE_EXPANSION_BYTES.saturating_add(packed.saturating_mul(MAX_EXPANSION)));
        if archive.expanded_bytes() > limit {
            return Err(too_large(format!(
                "it unpacks to {}, and the limit for a zip of its size is {}; if you trust it, unpack it yourself and \
                 import its {TRACE_FILE}",
                size(archive.expanded_bytes()),
                size(limit)
            )));
        }
        for Entry { name, size: bytes, .. } in &archive.entries {
            if (name == TRACE_FILE && *bytes > MAX_FILE_BYTES) || (is_summary(name) && *bytes > MAX_SUMMARY_BYTES) {
                return Err(too_large(format!("{name} is over the limit: 4 GiB for a trace, 64 MiB for a summary")));
            }
        }
        Ok(archive)
    }

    /// The total size that the entries declare. The zip reader fails if an entry is larger than declared.
    fn expanded_bytes(&self) -> u64 {
        self.entries.iter().fold(0, |sum, entry| sum.saturating_add(entry.size))
    }

    pub fn unpack(&mut self, folder: &Path) -> Result<()> {
        for Entry { index, name, .. } in &self.entries {
            let unreadable = format!("{name} cannot be unpacked; pack it again, with Deflate and no password");
            let mut content = self.zip.by_index(*index).context(ErrorCode::InvalidTrace, &unreadable)?;
            let (path, unwritable) = (folder.join(name), format!("cannot store {name}; check that the disk has room"));
            create_private_dir(path.parent().unwrap_or(folder))?;
            let mut file = private_file().create_new(true).open(&path).context(ErrorCode::Io, &unwritable)?;
            let mut buffer = vec![0; 64 << 10];
            loop {
                let read =
                    content.read(&mut buffer).context(ErrorCode::InvalidTrace, format_args!("{DAMAGED}: {name}"))?;
                if read == 0 {
                    break;
                }
                file.write_all(&buffer[..read]).context(ErrorCode::Io, &unwritable)?;
            }
        }
        let videos = folder.join(VIDEOS);
        names_in(&videos)?.iter().try_for_each(|id| check_summary(&videos.join(id), id))
    }
}

/// Checks that every path in a video's summary stays inside the video's folder, because other code follows those paths.
fn check_summary(folder: &Path, id: &str) -> Result<()> {
    let refuse =
        |problem| invalid(format!("{VIDEOS}/{id}/{SUMMARY_FILE} {problem}; export it again, or take that folder out"));
    let path = folder.join(SUMMARY_FILE);
    let mut text = fs::read_to_string(&path).map_err(|_| refuse("is missing or not UTF-8"))?;
    if let Some(bare) = text.strip_prefix('\u{feff}') {
        text = bare.to_owned();
        write_atomically(&path, text.as_bytes(), 0o600)?;
    }
    let summary = serde_json::from_str::<Value>(&text).ok().filter(|summary| summary["recording"].is_object());
    let summary = summary.ok_or_else(|| refuse("is not a video's summary"))?;
    let paths = summary["keyFrames"].as_array().into_iter().flatten().chain([&summary["recording"]["videoPath"]]);
    if paths.filter_map(Value::as_str).all(is_video_file) {
        Ok(())
    } else {
        Err(refuse("names a file outside its folder"))
    }
}

fn is_summary(name: &str) -> bool {
    name.rsplit('/').next() == Some(SUMMARY_FILE)
}

/// Lists the files in the zip, except metadata that desktops add, such as `.DS_Store`.
fn files_in(zip: &ZipArchive<BufReader<File>>) -> Result<Vec<Entry>> {
    let mut files = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index).context(ErrorCode::InvalidTrace, DAMAGED)?;
        // Windows PowerShell writes zip paths with backslashes.
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        let parts: Vec<_> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let has_drive = matches!(name.as_bytes(), [_, b':', ..]);
        let refusal = if name.starts_with('/') || has_drive || parts.contains(&"..") {
            Some("leads out of the zip")
        } else {
            entry.is_symlink().then_some("is a link")
        };
        if let Some(problem) = refusal {
            let remedy = "give a zip from `tabtrace export`, or pack the folder that one unpacks to";
            return Err(invalid(format!("its entry {:?} {problem}; {remedy}", one_line(&name))));
        }
        let is_clutter = |part: &&str| {
            matches!(*part, "__MACOSX" | ".DS_Store" | "Thumbs.db" | "desktop.ini") || part.starts_with("._")
        };
        if !name.ends_with('/') && !parts.iter().any(is_clutter) {
            files.push(Entry { index, name: parts.join("/"), size: entry.size() });
        }
    }
    Ok(files)
}

/// Selects the trace and its media files, and strips any enclosing folder from their names. Returns a warning if other
/// files were left out.
fn select_recording_files(files: Vec<Entry>) -> Result<(Vec<Entry>, Vec<String>)> {
    let wrapper = |file: &Entry| {
        let wrapper = file.name.strip_suffix(TRACE_FILE)?;
        (wrapper.is_empty() || wrapper.ends_with('/')).then(|| wrapper.to_owned())
    };
    let wrapper = match &files.iter().filter_map(wrapper).collect::<Vec<_>>()[..] {
        [wrapper] => wrapper.clone(),
        [] => return Err(invalid(format!("it has no {TRACE_FILE}; give a zip from `tabtrace export --format zip`"))),
        _ => return Err(invalid(format!("it has several {TRACE_FILE}; give each recording its own zip"))),
    };
    let (mut wanted, mut others) = (Vec::new(), Vec::new());
    for file in files {
        match file.name.strip_prefix(&wrapper).filter(|name| *name == TRACE_FILE || is_media_file(name)) {
            Some(name) => wanted.push(Entry { name: name.to_owned(), ..file }),
            None => others.push(file.name),
        }
    }
    let warning = others.first().map(|first| {
        let number = count(others.len() as u64, "file");
        format!("left out {number} that a recording does not have, such as {:?}", one_line(first))
    });
    Ok((wanted, warning.into_iter().collect()))
}

fn too_large(message: String) -> Error {
    Error::new(ErrorCode::TooLarge, message)
}
