//! Recordings with their files: out, in again, and as users pack them.

use std::{collections::BTreeMap, io::Cursor};

use ::zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::*;
use crate::support::files_in_zip;

pub type Files = BTreeMap<String, Vec<u8>>;

pub fn frame(number: u64) -> String {
    format!("frames/{number:032x}.jpg")
}

/// A video's files as the daemon leaves them in `folder`, for the seconds in which [`event`] counts.
pub fn video(folder: &str, seconds: [i64; 2], logged: &str) -> Files {
    let [start, stop] = seconds.map(|second| Timestamp(1_577_836_800_000 + second * 1000));
    let summary = json!({
        "recording": { "videoPath": "video.webm", "startedAt": start, "stoppedAt": stop },
        "consoleLogs": [{ "timestamp": stop, "level": "log", "text": logged, "url": "" }],
        "keyFrames": ["key-frame-0.jpg"],
        "page": { "url": "http://a.test/", "title": logged },
    });
    [("summary.json", summary.to_string()), ("video.webm", "a film".into()), ("key-frame-0.jpg", "a still".into())]
        .map(|(name, content)| (format!("{folder}/{name}"), content.into_bytes()))
        .into()
}

fn packed(files: &Files) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        if name.ends_with('/') {
            zip.add_directory(name, SimpleFileOptions::default()).unwrap();
        } else {
            zip.start_file(name, SimpleFileOptions::default()).unwrap();
            zip.write_all(content).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

pub fn import_files(home: &TestHome, files: &Files) -> Value {
    import(home, packed(files)).json()
}

fn recording() -> Files {
    let mut files = video("videos/ab", [1, 3], "Ready");
    files.insert("trace.jsonl".into(), jsonl(&whole("s")).into());
    files.insert(frame(1), b"\xff\xd8 a picture".into());
    files
}

pub fn exported(home: &TestHome, id: &str) -> Files {
    home.json(&["export", id, "-o", "out.zip"]);
    files_in_zip(&home.scratch("out.zip"))
}

fn with(mut files: Files, name: &str, content: impl Into<Vec<u8>>) -> Files {
    files.insert(name.into(), content.into());
    files
}

#[track_caller]
fn assert_refused(home: &TestHome, zip: Vec<u8>, code: &str, cause: &str) {
    let error = import(home, zip).json();
    assert!(error["code"] == code && error["error"].as_str().unwrap().contains(cause), "{error}");
    assert_eq!(home.json(&["stats"])["events"], 0);
    assert_eq!(home.files_holding("a picture"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_zip_comes_back_whole_in_another_home() {
    let (first, second) = (TestHome::new(), TestHome::new());
    assert_eq!(import_files(&first, &recording())["warnings"], json!([]));
    assert_eq!(exported(&first, "s"), recording());
    let zip = first.command(&["export", "s", "--format", "zip"]).output().unwrap().stdout;
    assert_eq!(zip, fs::read(first.scratch("out.zip")).unwrap());
    assert_eq!(import(&second, &zip).code, 0);
    assert_eq!(exported(&second, "s"), recording());

    let video = second.path().join("recordings/s/videos/ab/video.webm");
    assert!(second.text(&["show", "s"]).contains(&format!("Video: {}", video.display())));

    assert_eq!(import_files(&second, &with(recording(), &frame(2), "other"))["code"], "session_exists");
    assert_eq!(exported(&second, "s"), recording());
    failure(&second, &["export", "s", "--format", "zip"], "invalid_input");
    fs::remove_dir_all(second.path().join("recordings/s")).unwrap();
    assert_eq!(exported(&second, "s").keys().collect::<Vec<_>>(), ["trace.jsonl"]);
}

#[test]
fn a_zip_that_a_desktop_packed_again_reads_like_a_clean_one() {
    let home = TestHome::new();
    for (wrapper, separator) in [("./", "/"), ("Lämp order (1)/", "/"), ("", "\\"), ("Downloads/order/", "\\")] {
        let mut files: Files = recording().into_iter().map(|(name, data)| (format!("{wrapper}{name}"), data)).collect();
        for clutter in ["videos/", "frames/", ".DS_Store", "frames/Thumbs.db", "._trace.jsonl"] {
            files.insert(format!("{wrapper}{clutter}"), Vec::new());
        }
        files.insert(format!("__MACOSX/{wrapper}._trace.jsonl"), "fork".into());
        let files = files.into_iter().map(|(name, data)| (name.replace('/', separator), data)).collect();
        assert_eq!(import_files(&home, &files)["warnings"], json!([]));
        assert_eq!(exported(&home, "s"), recording());
        home.json(&["delete", "s"]);
    }
    let noted = with(with(recording(), "notes.txt", "Remember"), "videos/ab/run.sh", "Remember");
    assert!(import_files(&home, &noted)["warnings"][0].as_str().unwrap().starts_with("left out 2 files"));
    assert!(home.files_holding("Remember").is_empty());
}

#[test]
fn a_bad_zip_is_refused_and_nothing_stays() {
    let home = TestHome::new();
    let outside = home.scratch("outside.jpg").display().to_string();
    for (name, cause) in [
        ("../../../outside.jpg", "leads out"),
        ("frames/../../outside.jpg", "leads out"),
        (&outside, "leads out"),
        ("C:/outside.jpg", "leads out"),
        ("frames\\..\\..\\outside.jpg", "leads out"),
        ("\\outside.jpg", "leads out"),
        ("videos\\ab\\video.webm", "same name"),
        ("other/trace.jsonl", "several"),
        ("trace.jsonl", "line 1"),
        ("videos/ab/summary.json", "summary.json"),
    ] {
        assert_refused(&home, packed(&with(recording(), name, "x")), "invalid_trace", cause);
    }
    assert!(!home.scratch("outside.jpg").exists());
    let summary = json!({ "recording": { "videoPath": "../../other/video.webm" } }).to_string();
    assert_refused(&home, packed(&with(recording(), "videos/ab/summary.json", summary)), "invalid_trace", "outside");
    let late_fault = jsonl(&[start("s"), typed("s", 2, &"a".repeat(600_000))]) + "garbage";
    assert_refused(&home, packed(&with(recording(), "trace.jsonl", late_fault)), "invalid_trace", "line 3");
    assert_refused(&home, packed(&Files::new()), "invalid_trace", "no trace.jsonl");
    let good = packed(&recording());
    assert_refused(&home, good[..good.len() - 30].into(), "invalid_trace", "cut off");

    let mut flipped = good.clone();
    flipped[ZipArchive::new(Cursor::new(&good)).unwrap().by_name("trace.jsonl").unwrap().central_header_start()
        as usize
        + 16] ^= 1;
    assert_refused(&home, flipped, "invalid_trace", "damaged");

    let mut linked = ZipWriter::new_append(Cursor::new(good)).unwrap();
    linked.add_symlink(frame(2), &outside, SimpleFileOptions::default()).unwrap();
    assert_refused(&home, linked.finish().unwrap().into_inner(), "invalid_trace", "is a link");
}

#[test]
fn expansion_is_capped_whatever_a_zip_declares() {
    let home = TestHome::new();
    let honest = packed(&with(recording(), &frame(2), vec![0; 1 << 20]));
    let declaring = |size: u32| {
        let mut archive = ZipArchive::new(Cursor::new(&honest)).unwrap();
        let at = archive.by_name(&frame(2)).unwrap().central_header_start() as usize + 24;
        [&honest[..at], &size.to_le_bytes(), &honest[at + 4..]].concat()
    };
    assert_refused(&home, declaring(1 << 30), "too_large", "the limit for a zip of its size");
    assert_refused(&home, declaring(100), "invalid_trace", "larger than its declared");
}

#[test]
fn a_recording_in_format_1_opens_whole() {
    let (home, fixture) = (TestHome::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1.zip"));
    assert_eq!(home.json(&["import", fixture])["warnings"], json!([]));
    let events = home.export("last");
    assert_eq!((events.len(), events.iter().find(|event| event.payload().is_none())), (181, None));
    assert!(home.text(&["show", "last"]).contains("Typed a secret into “Card number”"));
    home.text(&["export", "last", "--format", "zip", "-o", "again.zip"]);
    assert!(files_in_zip(&home.scratch("again.zip")) == files_in_zip(fixture.as_ref()));
}

#[test]
fn a_run_in_format_1_opens_whole() {
    let (home, fixture) = (TestHome::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1-run.jsonl"));
    assert_eq!(home.json(&["import", fixture])["status"], "failed");
    let events = home.export("last");
    assert_eq!((events.len(), events.iter().find(|event| event.payload().is_none())), (17, None));
    assert!(home.text(&["report", "last", "--format", "markdown"]).contains("This suggestion looks like the one."));
    home.text(&["export", "last", "--format", "audit", "-o", "audit"]);
    assert_eq!(std::fs::read_to_string(home.scratch("audit/cycles.jsonl")).unwrap().lines().count(), 3);
}
