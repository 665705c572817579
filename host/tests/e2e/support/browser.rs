//! A test's browser: real Chromium with the real extension.

use std::{
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, AtomicU32, Ordering},
    thread,
};

use serde_json::{Value, json};
use tabtrace::setup::{
    browser::{Cdp, Page, TargetInfo},
    register_host,
};
use tabtrace_schema::EXTENSION_ID;

use super::{
    Display, Tab, TestHome, block_on,
    browser_pool::{self, Lease},
    chromium::Chromium,
    home::BINARY,
    poll, wait_until,
};

#[derive(Clone, Default)]
pub struct BrowserOptions {
    /// Starts a new browser in the test's own home, and not one that other tests have used.
    pub fresh: bool,
    /// Paints one pixel for each CSS pixel. A headless browser otherwise paints at half that resolution.
    pub full_resolution: bool,
    /// Gives the browser a window, on a display of its own.
    pub windowed: bool,
    /// Leaves the native host unregistered.
    pub without_host: bool,
    /// Leaves the extension unloaded.
    pub without_extension: bool,
    /// Makes it the user's own browser, which Tabtrace did not launch.
    pub own: bool,
    /// The profile's folder, which is a new one by default.
    pub user_data_dir: Option<PathBuf>,
    pub flags: Vec<String>,
}

impl BrowserOptions {
    pub fn fresh() -> Self {
        Self { fresh: true, ..Self::default() }
    }

    /// For a test that looks at pixels.
    pub fn full_resolution() -> Self {
        Self { full_resolution: true, ..Self::default() }
    }
}

pub struct Browser {
    /// `None` only during the drop.
    chromium: Option<Chromium>,
    /// Set if the browser came from the pool.
    lease: Option<Lease>,
    is_reusable: AtomicBool,
    /// How much of the log is from earlier tests.
    log_start: usize,
    options: BrowserOptions,
    home: TestHome,
}

impl Browser {
    /// A headless browser whose extension is connected to the home's daemon.
    #[track_caller]
    pub fn start(home: &TestHome) -> Self {
        Self::start_with(home, BrowserOptions::default())
    }

    #[track_caller]
    pub fn start_with(home: &TestHome, options: BrowserOptions) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let register = |user_data_dir: &Path| {
            if !options.without_host {
                register_host(home.home(), Path::new(BINARY), user_data_dir).unwrap();
            }
        };
        let (chromium, lease, log_start) = if browser_pool::can_serve(&options) {
            if !options.without_host {
                // The relay would otherwise start the daemon, with the shared browser's `HOME` and not the test's.
                home.json(&["list"]);
            }
            let (chromium, lease) = browser_pool::take(&options, register);
            let log_start = chromium.log().len();
            (chromium, Some(lease), log_start)
        } else {
            let new_folder = || home.scratch(&format!("browser-{}", COUNT.fetch_add(1, Ordering::Relaxed)));
            let user_data_dir = options.user_data_dir.clone().unwrap_or_else(new_folder);
            register(&user_data_dir);
            (Chromium::start(home, &user_data_dir, &options), None, 0)
        };

        let is_reusable = AtomicBool::new(true);
        let browser = Self { chromium: Some(chromium), lease, is_reusable, log_start, options, home: home.clone() };
        if !browser.options.without_extension {
            browser.target("the extension's worker", is_worker);
            if !browser.options.without_host {
                browser.profile();
            }
        }
        browser
    }

    /// Keeps the browser from other tests. Call this on changing something that the pool's reset does not undo, such as
    /// the window's size or the set of extensions.
    pub fn do_not_reuse(&self) {
        self.is_reusable.store(false, Ordering::Relaxed);
    }

    fn chromium(&self) -> &Chromium {
        self.chromium.as_ref().unwrap()
    }

    pub fn cdp(&self) -> &Cdp {
        &self.chromium().cdp
    }

    #[track_caller]
    pub fn call(&self, method: &str, params: Value) -> Value {
        block_on(self.cdp().call(method, params)).unwrap()
    }

    pub fn user_data_dir(&self) -> &Path {
        &self.chromium().user_data_dir
    }

    pub fn downloads(&self) -> PathBuf {
        self.chromium().downloads()
    }

    /// What the browser has logged during this test, including the consoles of its pages and of the worker.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(self.chromium().log().get(self.log_start..).unwrap_or_default()).into_owned()
    }

    pub fn display(&self) -> &Display {
        self.chromium().display.as_ref().expect("the browser is headless")
    }

    /// Waits until the extension is connected, and gives this browser's entry in `status`.
    #[track_caller]
    pub fn profile(&self) -> Value {
        let is_ours = |profile: &Value| {
            profile["user_data_dir"].as_str() == self.user_data_dir().to_str().filter(|_| !self.options.own)
        };
        poll("the extension to connect", || self.home.profiles().into_iter().find(is_ours))
    }

    #[track_caller]
    pub fn targets(&self) -> Vec<TargetInfo> {
        block_on(self.cdp().targets()).unwrap()
    }

    /// Waits for a target and gives its id.
    #[track_caller]
    pub fn target(&self, what: &str, matches: impl Fn(&TargetInfo) -> bool) -> String {
        poll(what, || self.targets().into_iter().find(&matches)).target_id
    }

    #[track_caller]
    fn attach(&self, target_id: &str) -> Tab {
        Tab::new(block_on(Page::attach(self.cdp(), target_id)).unwrap())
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
        // Until the worker's first view has come, the popup's buttons do nothing and may still move.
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
        block_on(self.cdp().call("Target.detachFromTarget", json!({ "sessionId": worker.page().session() }))).ok();
        value
    }

    /// Ends the service worker, as Chrome does with an idle one. The next event wakes it.
    #[track_caller]
    pub fn kill_worker(&self) {
        let worker = self.target("the extension's worker", is_worker);
        self.call("Target.setDiscoverTargets", json!({ "discover": true }));
        let mut events = self.cdp().events();
        self.call("Target.closeTarget", json!({ "targetId": worker }));
        wait_until("the worker to end", || {
            std::iter::from_fn(|| events.try_recv().ok())
                .any(|event| event.method == "Target.targetDestroyed" && event.params["targetId"] == worker)
        });
    }

    /// Zooms the first tab, as the browser's menu does. Chromium remembers the zoom for that host name.
    #[track_caller]
    pub fn set_zoom(&self, zoom: f64) {
        self.do_not_reuse();
        self.eval_in_worker(&format!("chrome.tabs.query({{}}).then(([tab]) => chrome.tabs.setZoom(tab.id, {zoom}))"));
    }

    /// `kill -9` for the browser and its children.
    pub fn crash(&mut self) {
        self.chromium.as_mut().unwrap().process = None;
    }

    /// Quits as the user does, so that the profile is saved.
    #[track_caller]
    pub fn quit(&mut self) {
        if let Some(mut process) = self.chromium.as_mut().unwrap().process.take() {
            block_on(self.cdp().call("Browser.close", json!({}))).ok();
            poll("the browser to quit", || process.try_wait().unwrap());
        }
    }

    /// Quits, unless the browser has crashed, and starts again on the same profile.
    #[track_caller]
    pub fn restart(&mut self) {
        assert!(self.lease.is_none(), "a browser that is restarted has to be started with `fresh`");
        self.quit();
        let options = BrowserOptions { user_data_dir: Some(self.user_data_dir().to_owned()), ..self.options.clone() };
        *self = Self::start_with(&self.home, options);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().filter(|line| !line.contains("dbus")).collect();
            eprintln!("The end of the browser's log:\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        } else if self.is_reusable.load(Ordering::Relaxed)
            && self.chromium().process.is_some()
            && let Some(lease) = self.lease.take()
        {
            browser_pool::give_back(self.chromium.take().unwrap(), lease);
        }
    }
}

pub(super) fn is_worker(target: &TargetInfo) -> bool {
    target.kind == "service_worker" && target.url.contains(EXTENSION_ID)
}
