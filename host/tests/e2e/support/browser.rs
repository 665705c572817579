//! Real Chromium with the real extension.

use std::{
    ffi::OsString,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicU32, Ordering},
    thread,
};

use serde_json::{Value, json};
use tabtrace::setup::{
    browser::{Cdp, PLAIN_ADDRESS_BAR, Page, TargetInfo, browser_command, find_browser},
    extension, register_host,
};
use tabtrace_schema::EXTENSION_ID;

use super::{Display, Process, Tab, TestHome, block_on, home::BINARY, poll, wait_until};

#[derive(Clone, Default)]
pub struct BrowserOptions {
    /// With a window, on a display of its own.
    pub windowed: bool,
    /// Leaves the native host unregistered.
    pub without_host: bool,
    /// Leaves the extension unloaded.
    pub without_extension: bool,
    /// Does not wait for the extension to reach the daemon.
    pub unconnected: bool,
    /// As the person's own browser, which Tabtrace did not launch.
    pub own: bool,
    /// A new one by default.
    pub user_data_dir: Option<PathBuf>,
    pub flags: Vec<String>,
}

pub struct Browser {
    process: Option<Process>,
    cdp: Cdp,
    display: Option<Display>,
    options: BrowserOptions,
    user_data_dir: PathBuf,
    home: TestHome,
}

/// Every name is this machine, so nothing leaves it.
pub const OFFLINE_FLAGS: [&str; 3] = ["--host-resolver-rules=MAP * 127.0.0.1", "--no-proxy-server", "--disable-quic"];

const FLAGS: [&str; 6] = [
    "--disable-gpu",
    "--password-store=basic",
    "--enable-unsafe-extension-debugging",
    // Chromium otherwise drops the input that a page gets before its first paint.
    "--allow-pre-commit-input",
    "--hide-crash-restore-bubble",
    "--window-position=0,0",
];

impl Browser {
    /// A headless browser whose extension is connected to the home's daemon.
    #[track_caller]
    pub fn start(home: &TestHome) -> Self {
        Self::start_with(home, BrowserOptions::default())
    }

    #[track_caller]
    pub fn start_with(home: &TestHome, options: BrowserOptions) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let fresh = || home.scratch(&format!("browser-{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        let user_data_dir = options.user_data_dir.clone().unwrap_or_else(fresh);
        write_preferences(&user_data_dir);
        if !options.without_host {
            register_host(home.home(), Path::new(BINARY), &user_data_dir).unwrap();
        }

        let template = browser_command(&find_browser().unwrap(), &user_data_dir, !options.windowed);
        let mut command = Command::new(template.get_program());
        home.isolate(&mut command);
        command.envs(template.get_envs().filter(|_| !options.own).filter_map(|(name, value)| Some((name, value?))));
        command.args(template.get_args()).args(OFFLINE_FLAGS).args(FLAGS).args(&options.flags);
        if !options.without_extension {
            extension::unpack(home.home()).unwrap();
            let mut flag = OsString::from("--load-extension=");
            flag.push(extension::folder(home.home()));
            command.arg(flag);
        }
        let display = options.windowed.then(Display::start);
        if let Some(display) = &display {
            command.env("DISPLAY", display.name()).args(["--window-size=1280,900", PLAIN_ADDRESS_BAR]);
        }
        let log = File::create(user_data_dir.join("output.log")).unwrap();
        command.stdout(log.try_clone().unwrap()).stderr(log).arg("--enable-logging=stderr");
        let cdp = Cdp::attach(&mut command).unwrap();
        let process = Some(Process::spawn(command.arg("about:blank")));
        drop(command);

        let browser = Self { process, cdp, display, options, user_data_dir, home: home.clone() };
        if !browser.options.without_extension {
            browser.target("the extension's worker", is_worker);
            if !browser.options.without_host && !browser.options.unconnected {
                browser.profile();
            }
        }
        browser
    }

    pub fn cdp(&self) -> &Cdp {
        &self.cdp
    }

    #[track_caller]
    pub fn call(&self, method: &str, params: Value) -> Value {
        block_on(self.cdp.call(method, params)).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    pub fn user_data_dir(&self) -> &Path {
        &self.user_data_dir
    }

    pub fn downloads(&self) -> PathBuf {
        self.user_data_dir.join("Downloads")
    }

    /// What the browser has logged, the consoles of its pages and of the worker included.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.user_data_dir.join("output.log")).unwrap_or_default()).into_owned()
    }

    pub fn display(&self) -> &Display {
        self.display.as_ref().expect("the browser is headless")
    }

    /// Waits until the extension is connected, and gives this browser's entry in `status`.
    #[track_caller]
    pub fn profile(&self) -> Value {
        let is_ours = |profile: &Value| {
            profile["user_data_dir"].as_str() == self.user_data_dir.to_str().filter(|_| !self.options.own)
        };
        poll("the extension to connect", || self.home.profiles().into_iter().find(is_ours))
    }

    #[track_caller]
    pub fn targets(&self) -> Vec<TargetInfo> {
        block_on(self.cdp.targets()).unwrap()
    }

    /// Waits for a target and gives its id.
    #[track_caller]
    pub fn target(&self, what: &str, matches: impl Fn(&TargetInfo) -> bool) -> String {
        poll(what, || self.targets().into_iter().find(&matches)).target_id
    }

    #[track_caller]
    fn attach(&self, target_id: &str) -> Tab {
        Tab::new(block_on(Page::attach(&self.cdp, target_id)).unwrap())
    }

    /// Opens `url` in the blank tab that the browser starts with, or in a new one if that is taken.
    #[track_caller]
    pub fn open(&self, url: &str) -> Tab {
        self.target("a first tab", |target| target.kind == "page");
        let blank = self.targets().into_iter().find(|target| target.kind == "page" && target.url == "about:blank");
        let Some(blank) = blank else { return self.new_tab(url) };
        let tab = self.attach(&blank.target_id);
        tab.goto(url);
        tab
    }

    /// Opens a tab in front.
    #[track_caller]
    pub fn new_tab(&self, url: &str) -> Tab {
        let created = self.call("Target.createTarget", json!({ "url": "about:blank" }));
        let tab = self.attach(created["targetId"].as_str().unwrap());
        tab.goto(url);
        tab
    }

    /// Waits for a tab or a pop-up window whose URL contains `part`, and for it to load.
    #[track_caller]
    pub fn tab(&self, part: &str) -> Tab {
        let id = self.target(&format!("a tab at {part}"), |target| target.kind == "page" && target.url.contains(part));
        let tab = self.attach(&id);
        tab.wait_for(&format!("location.href.includes({}) && document.readyState === 'complete'", json!(part)));
        tab
    }

    /// Opens the extension's popup as a click on its toolbar button does. `Tab::close` dismisses it.
    #[track_caller]
    pub fn popup(&self) -> Tab {
        let url = format!("chrome-extension://{EXTENSION_ID}/popup.html");
        if !self.targets().iter().any(|target| target.url == url) {
            let tabs = self.call("Target.getTargets", json!({ "filter": [{ "type": "tab" }] }));
            let is_web_page = |tab: &&Value| {
                tab["url"].as_str().is_some_and(|url| url.starts_with("http") || url.starts_with("about:"))
            };
            let tab = tabs["targetInfos"].as_array().unwrap().iter().find(is_web_page).expect("no tab is open");
            self.call("Extensions.triggerAction", json!({ "id": EXTENSION_ID, "targetId": tab["targetId"] }));
        }
        let popup = self.tab(&url);
        // Until the worker's first view has come, its buttons are deaf and have yet to find their places.
        popup.wait_for("document.querySelector('#host').dataset.state");
        popup
    }

    /// Runs a script in the extension's service worker, which must be awake.
    #[track_caller]
    pub fn eval_in_worker(&self, script: &str) -> Value {
        let worker = self.attach(&self.target("the extension's worker", is_worker));
        worker.wait_for("globalThis.chrome?.runtime?.id");
        let value = worker.eval(script);
        // A worker is kept alive for as long as it is being debugged.
        block_on(self.cdp.call("Target.detachFromTarget", json!({ "sessionId": worker.page().session() }))).ok();
        value
    }

    pub fn is_worker_running(&self) -> bool {
        self.targets().iter().any(is_worker)
    }

    /// Ends the service worker, as Chrome does with an idle one. The next event wakes it.
    #[track_caller]
    pub fn kill_worker(&self) {
        let worker = self.target("the extension's worker", is_worker);
        self.call("Target.setDiscoverTargets", json!({ "discover": true }));
        let mut events = self.cdp.events();
        self.call("Target.closeTarget", json!({ "targetId": worker }));
        wait_until("the worker to end", || {
            std::iter::from_fn(|| events.try_recv().ok())
                .any(|event| event.method == "Target.targetDestroyed" && event.params["targetId"] == worker)
        });
    }

    /// `kill -9` for the browser and its children.
    pub fn crash(&mut self) {
        self.process = None;
    }

    /// Quits as a person does, so that the profile is saved.
    #[track_caller]
    pub fn quit(&mut self) {
        if let Some(mut process) = self.process.take() {
            block_on(self.cdp.call("Browser.close", json!({}))).ok();
            poll("the browser to quit", || process.try_wait().unwrap());
        }
    }

    /// Quits, unless it has crashed, and starts again on the same profile.
    #[track_caller]
    pub fn restart(&mut self) {
        self.quit();
        let options = BrowserOptions { user_data_dir: Some(self.user_data_dir.clone()), ..self.options.clone() };
        *self = Self::start_with(&self.home, options);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.log();
            let telling: Vec<_> = log.lines().filter(|line| !line.contains("dbus")).collect();
            eprintln!("The end of the browser's log:\n{}", telling[telling.len().saturating_sub(30)..].join("\n"));
        }
    }
}

fn is_worker(target: &TargetInfo) -> bool {
    target.kind == "service_worker" && target.url.contains(EXTENSION_ID)
}

fn write_preferences(user_data_dir: &Path) {
    let path = user_data_dir.join("Default/Preferences");
    if path.exists() {
        return;
    }
    let downloads = user_data_dir.join("Downloads");
    fs::create_dir_all(&downloads).unwrap();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let preferences = json!({
        "download": { "default_directory": downloads, "prompt_for_download": false },
        "extensions": { "ui": { "developer_mode": true } },
        // Their bubbles take the focus.
        "credentials_enable_service": false,
        "autofill": { "credit_card_enabled": false, "profile_enabled": false },
    });
    fs::write(path, preferences.to_string()).unwrap();
}
