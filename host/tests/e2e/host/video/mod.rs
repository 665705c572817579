//! Screenshots and videos, through the real ffmpeg. Frames carry their times, so no test waits for a video's length.

mod blanking;
mod encoding;
mod faults;
mod storage;

use std::path::{Path, PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

const PAGE: &str = "https://shop.test/cart";

fn at(milliseconds: u64) -> Timestamp {
    Timestamp(1_577_836_800_000 + milliseconds as i64)
}

/// A video as the worker describes it. With a session, it is that recording's own.
fn video(id: &str, session: Option<&str>) -> Value {
    json!({ "id": id, "session_id": session, "is_recordings_own": session.is_some(), "options": {}, "started_at": at(0) })
}

/// What `ffmpeg` or `ffprobe` prints. No argument but the file holds a space.
#[track_caller]
fn tool(before: &str, file: impl AsRef<Path>, after: &str) -> Vec<u8> {
    let mut words = before.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(["-v", "error"]).args(words).arg(file.as_ref()).args(after.split_whitespace());
    let output = command.stdin(Stdio::null()).output().expect("ffmpeg, which scripts/setup installs");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// A JPEG of an ffmpeg source.
fn picture(source: &str) -> Vec<u8> {
    tool("ffmpeg -f lavfi -i", source, "-frames:v 1 -pix_fmt yuvj420p -q:v 2 -f mjpeg -")
}

fn plain(colour: &str) -> Vec<u8> {
    picture(&format!("color={colour}:640x360"))
}

/// A picture that no encoder can make small.
fn noise(seed: u64, size: &str) -> Vec<u8> {
    picture(&format!("color=gray:{size},noise=alls=100:all_seed={seed}"))
}

fn probe(file: &Path) -> Value {
    serde_json::from_slice(&tool("ffprobe -of json -show_format -show_streams", file, "")).unwrap()
}

#[track_caller]
fn assert_length(file: &Path, milliseconds: u64) {
    let length = probe(file)["format"]["duration"].as_str().unwrap().parse::<f64>().unwrap() * 1000.0;
    assert!((length / milliseconds as f64 - 1.0).abs() < 0.05, "{length} ms, not {milliseconds}");
}

/// Each colour that a player shows in the middle of the picture, and the millisecond at which it appears.
fn colours(file: &Path) -> Vec<(u64, &'static str)> {
    let pixels = tool("ffmpeg -i", file, "-vf fps=25,crop=2:2,format=rgb24,crop=1:1 -f rawvideo -");
    let name = |pixel: &[u8]| {
        let index = pixel.iter().fold(0, |index, &channel| index * 2 + usize::from(channel > 127));
        ["black", "blue", "lime", "cyan", "red", "magenta", "yellow", "white"][index]
    };
    let mut shown: Vec<_> = (0..).step_by(40).zip(pixels.chunks(3).map(name)).collect();
    shown.dedup_by_key(|(_, colour)| *colour);
    shown
}

fn path(value: &Value) -> PathBuf {
    value.as_str().unwrap_or_else(|| panic!("{value} is no path")).into()
}

fn read_json(file: &Path) -> Option<Value> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

fn names_in(folder: &Path) -> Vec<String> {
    tabtrace::store::media::names_in(folder).unwrap()
}

/// A port whose relay starts the daemon, with this for its ffmpeg.
fn port_with_ffmpeg(home: &TestHome, ffmpeg: &Path) -> Port {
    Port::through(home.command(&[ORIGIN]).env("TABTRACE_FFMPEG", ffmpeg), "p", None)
}

impl Port {
    fn send_video(&mut self, step: &str, mut message: Value) {
        (message["type"], message["step"]) = ("video".into(), step.into());
        self.send(&message);
    }

    fn send_frame(&mut self, ids: &[&str], milliseconds: u64, jpeg: &[u8]) {
        let jpeg = BASE64_STANDARD.encode(jpeg);
        self.send_video("frame", json!({ "videos": ids, "ts": at(milliseconds), "jpeg": jpeg }));
    }

    #[track_caller]
    fn show(&mut self, id: &str, milliseconds: u64, jpeg: &[u8]) {
        self.send_frame(&[id], milliseconds, jpeg);
        self.expect("frame_taken");
    }

    fn send_stop(&mut self, id: &Value, milliseconds: u64) {
        let page = json!({ "url": PAGE, "title": "Cart" });
        self.send_video("stop", json!({ "id": id, "stopped_at": at(milliseconds), "page": page }));
    }

    fn send_screenshot(&mut self, session: &str, name: u8, jpeg: &[u8]) {
        let (file, jpeg) = (format!("frames/{name:032x}.jpg"), BASE64_STANDARD.encode(jpeg));
        self.send(&json!({ "type": "screenshot", "session_id": session, "file": file, "jpeg": jpeg }));
    }

    /// Runs a command, and gives its output. `answer` plays the worker.
    #[track_caller]
    fn serve(&mut self, home: &TestHome, command: &str, answer: impl FnOnce(&mut Self, &Value) -> Value) -> Value {
        thread::scope(|scope| {
            let output = scope.spawn(|| home.json(&command.split(' ').collect::<Vec<_>>()));
            let call = self.expect("call");
            let result = answer(self, &call["request"]);
            self.send(&json!({ "type": "reply", "id": call["id"], "result": { "Ok": result } }));
            output.join().unwrap()
        })
    }

    #[track_caller]
    fn stop_video(&mut self, home: &TestHome, video: &Value, milliseconds: u64) -> Value {
        self.serve(home, "video stop", |port, _| {
            port.send_stop(&video["id"], milliseconds);
            video.clone()
        })
    }

    /// Gives the detail.
    #[track_caller]
    fn expect_trouble(&self, cause: &str) -> String {
        let trouble = self.expect("trouble");
        assert_eq!(trouble["cause"], cause, "{trouble}");
        trouble["detail"].as_str().unwrap().into()
    }

    /// Sends a frame each half second of the video, from `from` on, until the daemon complains. Gives the detail.
    #[track_caller]
    fn send_frames_until_gap(&mut self, id: &str, from: u64, pictures: &[Vec<u8>], cause: &str) -> String {
        let mut frames = (from..).step_by(500).zip(pictures.iter().cycle());
        let trouble = poll("the daemon to complain", || {
            let (milliseconds, jpeg) = frames.next()?;
            self.send_frame(&[id], milliseconds, jpeg);
            let message = self.messages.recv_timeout(DEADLINE).unwrap();
            (message["type"] == "trouble").then_some(message)
        });
        self.expect("frame_taken");
        assert_eq!(trouble["cause"], cause, "{trouble}");
        trouble["detail"].as_str().unwrap().into()
    }
}
