//! `tabtrace connect`. The browser has a home of its own, which stands for its machine.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};
use tabtrace::setup::extension;

use super::keyed_proxy::{KEY, KeyedProxy};
use crate::support::{Background, Browser, BrowserOptions, Output, Response, Site, TestHome, poll, wait_until};

const PASSWORD: &str = "made-up-Password-4";
const FORM: &str = "<title>Notes</title><label>Note <input id=note></label> <label>Password <input id=secret type=password></label>
    <button id=save onclick='fetch(`/notes`, { method: `POST`, body: note.value }).then(() => said.append(`Saved ${note.value}`))'>Save</button>
    <button id=other>Other</button> <input type=file id=file> <a href=/report>Report</a><p id=said role=status>";

struct Remote {
    home: TestHome,
    browser: Browser,
    proxy: KeyedProxy,
    far_home: TestHome,
}

impl Remote {
    fn start(options: BrowserOptions) -> Self {
        let far_home = TestHome::new();
        let options = BrowserOptions { own: true, flags: vec!["--remote-debugging-port=0".into()], ..options };
        let browser = Browser::start_with(&far_home, options);
        let port = poll("the browser's port", || {
            fs::read_to_string(browser.user_data_dir().join("DevToolsActivePort"))
                .ok()?
                .split_once('\n')?
                .0
                .parse()
                .ok()
        });
        Self { home: TestHome::new(), browser, proxy: KeyedProxy::to(port), far_home }
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.home.command(&[&["--json", "connect", "env:BROWSER_URL"], flags].concat());
        command.env("BROWSER_URL", self.proxy.url());
        command
    }

    fn connect(&self, flags: &[&str]) -> Background {
        let connected = Background::spawn(&mut self.command(flags));
        wait_until("the browser to be connected", || self.home.profiles().len() == 1);
        connected
    }

    /// Runs a command that must fail with this code and without showing a key, and returns its message.
    #[track_caller]
    fn refusal(&self, mut command: Command, code: &str) -> String {
        let output = Output::of(&mut command);
        assert!(output.json()["code"] == code && !format!("{output:?}").contains(KEY), "{output:?}");
        output.json()["error"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn refusal_of(&self, arguments: &[&str], code: &str) -> String {
        self.refusal(self.home.command(&[&["--json"], arguments].concat()), code)
    }

    /// The extension's folder on the browser's machine.
    fn extension_path(&self) -> String {
        extension::unpack(self.far_home.home()).unwrap();
        extension::folder(self.far_home.home()).display().to_string()
    }

    fn connections(&self) -> usize {
        fs::read_to_string(self.home.path().join("daemon.log")).unwrap().matches("a profile connected").count()
    }
}

#[test]
fn a_connected_browser_records_and_is_driven_through_interruptions_and_its_key_is_nowhere() {
    let site = Site::new().page("/", FORM).route("/notes", Response::new("application/json", "{}"));
    let r = Remote::start(BrowserOptions { without_host: true, without_extension: true, ..Default::default() });
    r.refusal_of(&["connect", &r.proxy.url().replace("-3", "-wrong")], "unauthorized");
    assert!(r.refusal(r.command(&[]), "not_installed").contains("--extension-path"));
    assert!(r.refusal(r.command(&["--extension-path", "/no/such"]), "browser_failed").contains("browser's machine"));
    let connected = r.connect(&["--extension-path", &r.extension_path(), "--dedicated"]);
    assert!(r.refusal(r.command(&[]), "not_permitted").contains("another `tabtrace connect`"));

    // A person records, while first the worker and then the connection is lost.
    let tab = r.browser.open(&site.url("/"));
    r.home.json(&["record", "start", "--task", "Save a note"]);
    tab.fill("#secret", PASSWORD);
    assert_eq!(tab.eval("Object.keys(globalThis).filter((name) => name.startsWith('relay'))"), json!([]));
    let worker = r.browser.target("the worker", |target| target.kind == "service_worker");
    r.browser.call("Target.closeTarget", json!({ "targetId": worker }));
    wait_until("the next worker to connect", || r.connections() == 2);
    tab.fill("#note", "First");
    r.proxy.cut();
    wait_until("the profile to go", || r.home.profiles().is_empty());
    tab.click("#save");
    tab.wait_for_text("Saved First");
    r.proxy.restore();
    wait_until("the profile to return", || r.home.profiles().len() == 1);
    let stopped = r.home.json(&["record", "stop"]);
    let id = stopped["session_id"].as_str().unwrap();
    let steps = r.home.export(id).into_iter().map(|event| event.kind).filter(|kind| kind == "type" || kind == "click");
    let mut steps: Vec<_> = steps.collect();
    // On a busy machine, a pause in typing makes two steps.
    steps.dedup_by(|later, earlier| later == earlier && later == "type");
    assert_eq!(steps, ["click", "type", "click", "type", "click"]);
    assert!(fs::metadata(stopped["video_path"].as_str().unwrap()).unwrap().len() > 0);

    let skill = r.home.json(&["skill", "distill", id])["path"].as_str().unwrap().to_owned();
    let mut run = r.home.command(&["--json", "skill", "run", &skill, "--param", "note=Second", "--no-model"]);
    let ran = Output::of(run.args(["--secret", "secret=PASSWORD"]).env("PASSWORD", PASSWORD));
    assert_eq!(ran.json()["status"], "passed", "{ran:?}");
    let notes = site.requests().into_iter().filter(|request| request.path == "/notes").map(|request| request.body);
    assert_eq!(notes.collect::<Vec<_>>(), ["First", "Second"]);

    // A caller drives. One of the two texts has a surrogate pair wherever a message is cut.
    r.home.json(&["navigate", &site.url("/")]);
    for start in ["", "x"] {
        let long = r.home.json(&["evaluate", &format!("'{start}' + '😀'.repeat(150000)")]);
        assert!(long["result"] == format!("{start}{}", "😀".repeat(150_000)));
    }
    assert!(Path::new(r.home.json(&["screenshot"])["path"].as_str().unwrap()).exists());
    let file = r.home.scratch("note.txt");
    fs::write(&file, "").unwrap();
    r.home.write_config(&format!("[policy]\nallow_file_urls = true\nupload_folders = [{}]", json!(file.parent())));
    assert!(r.refusal_of(&["upload", "#file", "note.txt"], "not_permitted").contains("carries no files"));
    assert!(r.refusal_of(&["download", "text=Report"], "not_permitted").contains("carries no files"));
    r.refusal_of(&["navigate", &format!("file://{}", file.display())], "url_refused");
    assert!(site.requests().iter().all(|request| request.path != "/report"));

    let status = r.home.text(&["status"]) + &r.home.text(&["--json", "status"]);
    let relay = r.home.profiles()[0]["relay_pid"].to_string();
    let process_list = Output::of(Command::new("ps").args(["-ww", "-o", "args=", "-p", &relay])).stdout;
    assert!(status.contains(&format!("127.0.0.1:{}", r.proxy.port)) && process_list.contains("connect"));
    connected.interrupt();
    let output = connected.output();
    assert!(output.code == 0 && output.stderr.contains("has dropped") && output.stderr.contains("Connected again"));
    assert!(
        r.home.json(&["list"])["sessions"].as_array().unwrap().iter().all(|session| session["ended_at"] != Value::Null)
    );
    assert!(!format!("{status}{process_list}{output:?}").contains(KEY));
    for secret in [KEY, PASSWORD] {
        assert_eq!(r.home.files_holding(secret), Vec::<std::path::PathBuf>::new());
    }
}

#[test]
fn a_browser_that_has_a_host_of_its_own_is_left_to_it() {
    let r = Remote::start(BrowserOptions::default());
    let before = r.far_home.profiles();
    let refusal = r.refusal(r.command(&["--extension-path", &r.extension_path()]), "not_permitted");
    assert!(refusal.contains("on its own machine") && r.home.profiles().is_empty(), "{refusal}");
    assert_eq!(r.far_home.profiles(), before);
}

#[test]
fn another_version_is_refused_or_replaced_and_by_default_the_browser_is_a_persons_own() {
    let r = Remote::start(BrowserOptions { without_host: true, without_extension: true, ..Default::default() });
    let folder = r.extension_path();
    let script = Path::new(&folder).join("pkg/inline.js");
    fs::write(&script, fs::read_to_string(&script).unwrap().replacen(extension::BUILD, "0.0.1+0", 1)).unwrap();
    r.browser.call("Extensions.loadUnpacked", json!({ "path": folder }));
    // A worker that is ended before it is active never starts again.
    wait_until("the worker to be active", || r.browser.eval_in_worker("serviceWorker.state") == "activated");
    r.browser.kill_worker();
    assert!(r.refusal(r.command(&[]), "version_mismatch").contains("0.0.1"));

    let connected = r.connect(&["--extension-path", &r.extension_path()]);
    assert_eq!(r.home.profiles()[0]["extension_build"], extension::BUILD);
    assert!(r.home.profiles()[0]["id"].as_str().unwrap().starts_with('r'));
    r.refusal_of(&["evaluate", "1"], "not_permitted");
    let library = r.browser.new_tab(&format!("chrome-extension://{}/library.html", tabtrace_schema::EXTENSION_ID));
    library.wait_for_text("reaches only its own recordings");
    library.save_screenshots("remote-library");
    r.home.json(&["shutdown"]);
    assert_eq!(connected.output().code, 0);
}
