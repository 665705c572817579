//! Network, console, screenshots and video, in real Chromium.

mod errors;
mod faults;
mod leaks;
mod pixels;
mod shown;
mod traffic;
mod video;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::{
    recording::{Recording, Trace, files_below},
    support::{Browser, TestHome, poll, wait_until},
};

/// A recording that has been stopped.
struct Stopped {
    trace: Trace,
    folder: PathBuf,
    video: Option<PathBuf>,
}

impl Recording {
    /// Waits until the daemon has stored an event of this type that holds `text`, and gives it.
    #[track_caller]
    pub fn wait_for_event(&self, kind: &str, text: &str) -> Value {
        let holds = |event: &Value| event["data"].to_string().contains(text);
        poll(&format!("a {kind} with {text}"), || Trace(self.home.export("last")).all(kind).into_iter().find(holds))
    }

    /// Clicks until a click has been stored with a screenshot after it, so the page as it is now is in the video.
    #[track_caller]
    fn wait_for_picture(&self, selector: &str) {
        let clicks = || Trace(self.home.export("last")).all("click");
        wait_until("a screenshot", || {
            let id = format!("mark{}", self.tab.eval("window.marks = Date.now()"));
            self.tab.eval(&format!("document.querySelector('{selector}').ariaLabel = '{id}'"));
            self.tab.click(selector);
            let click = poll("the click", || clicks().into_iter().find(|click| click["data"]["target"]["name"] == id));
            click["data"]["after"]["screenshot"].is_object()
        });
    }

    /// Whether the extension's debugger is on any tab. Only then is a command of its own carried out.
    fn is_debugged(&self) -> bool {
        let ask = "({ id }) => chrome.debugger.sendCommand({ tabId: id }, 'Target.getTargetInfo')";
        let script = format!(
            "chrome.tabs.query({{}}).then((tabs) => Promise.any(tabs.map({ask}))).then(() => true, () => false)"
        );
        self.browser.eval_in_worker(&script) == true
    }

    fn stop_with_files(&self) -> Stopped {
        let stopped = self.home.json(&["record", "stop"]);
        let id = stopped["session_id"].as_str().unwrap();
        Stopped {
            trace: Trace::checked(self.home.export(id)),
            folder: self.home.path().join("recordings").join(id),
            video: stopped["video_path"].as_str().map(PathBuf::from),
        }
    }
}

impl Stopped {
    /// The screenshots and the key frames.
    fn stills(&self) -> Vec<PathBuf> {
        files_below(&self.folder).into_iter().filter(|path| path.extension().is_some_and(|end| end == "jpg")).collect()
    }

    fn screenshot(&self, state: &Value) -> PathBuf {
        self.folder.join(state["screenshot"]["file"].as_str().unwrap_or_else(|| panic!("no screenshot in {state}")))
    }
}

#[track_caller]
fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|_| panic!("{command:?} is missing. Run scripts/setup."));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn ffmpeg(input: &Path) -> Command {
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "error", "-i"]).arg(input).args(["-fps_mode", "passthrough"]);
    command
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hue {
    Magenta,
    Green,
    Blue,
}

/// For each frame of a video or a picture, after `filter`: the share of its pixels that have the hue.
/// There is at least one frame, so a check of all frames cannot pass on none.
fn shares_after(filter: &str, file: &Path, hue: Hue) -> Vec<f64> {
    let filter = format!("{filter},scale=400:240:flags=neighbor");
    let bytes = run(ffmpeg(file).args(["-vf", &filter, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]));
    assert!(!bytes.is_empty(), "{} has no frame", file.display());
    let [red, green, blue] = match hue {
        Hue::Magenta => [true, false, true],
        Hue::Green => [false, true, false],
        Hue::Blue => [false, false, true],
    };
    let is = |channel: u8, is_high: bool| if is_high { channel > 180 } else { channel < 80 };
    let share = |frame: &[u8]| frame.chunks(3).filter(|p| is(p[0], red) && is(p[1], green) && is(p[2], blue)).count();
    bytes.chunks(400 * 240 * 3).map(|frame| share(frame) as f64 / (400.0 * 240.0)).collect()
}

pub fn shares(file: &Path, hue: Hue) -> Vec<f64> {
    shares_after("null", file, hue)
}

pub fn shows(file: &Path, hue: Hue) -> bool {
    shares(file, hue).iter().any(|&share| share > 0.0)
}

/// Installs a second extension with a page `menu.html`, and returns that page's URL.
pub fn install_password_manager(home: &TestHome, browser: &Browser, content_script: &str) -> String {
    browser.do_not_reuse();
    let folder = home.scratch("manager");
    fs::create_dir(&folder).unwrap();
    let manifest = json!({
        "manifest_version": 3, "name": "Manager", "version": "1",
        "web_accessible_resources": [{ "resources": ["menu.html"], "matches": ["<all_urls>"] }],
        "content_scripts": [{ "js": ["content.js"], "matches": ["<all_urls>"], "run_at": "document_start" }],
    });
    fs::write(folder.join("manifest.json"), manifest.to_string()).unwrap();
    fs::write(folder.join("menu.html"), "<p>Your logins").unwrap();
    fs::write(folder.join("content.js"), content_script).unwrap();
    let id = browser.call("Extensions.loadUnpacked", json!({ "path": folder }))["id"].clone();
    format!("chrome-extension://{}/menu.html", id.as_str().unwrap())
}

/// Gives a script that puts a second extension's frame in a page. The frame has no `src`, so Tabtrace cannot tell it
/// from the page's own frames, and leaves it there.
pub fn foreign_frame_script(home: &TestHome, browser: &Browser) -> String {
    let url = install_password_manager(home, browser, "");
    format!("document.body.appendChild(document.createElement('iframe')).contentWindow.location.replace('{url}')")
}
