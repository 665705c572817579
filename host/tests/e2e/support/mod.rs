//! Helpers for the tests. Each call blocks, has a deadline and panics on failure, so a test is a plain `#[test]`:
//!
//! ```ignore
//! let home = TestHome::new();
//! let site = Site::new().page("/", "<button id=go>Go</button>");
//! let browser = Browser::start(&home);
//! let tab = browser.open(&site.url("/"));
//! home.json(&["record", "start", "--task", "Try it"]);
//! tab.click("#go");
//! let trace = home.stop_and_export();
//! ```
//!
//! Each value ends the processes that it started when it is dropped, except that a shared browser goes back to its pool.

mod archive;
mod background;
mod browser;
mod browser_pool;
mod chromium;
mod display;
mod django;
mod har;
mod home;
mod mcp;
pub mod model;
mod process;
mod rest;
mod rewriting_proxy;
mod site;
mod tab;

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

pub use archive::files_in_zip;
pub use background::Background;
pub use browser::{Browser, BrowserOptions};
pub use chromium::{OFFLINE_FLAGS, low_cost_browser};
pub use display::Display;
pub use django::Django;
pub use har::valid_har;
pub use home::{BINARY, Output, TestHome};
pub use mcp::Mcp;
pub use process::{Process, is_running, kill};
pub use rest::{Reply, Rest};
pub use rewriting_proxy::{Change, RewritingProxy};
pub use site::{Response, Site};
pub use tab::Tab;
pub use tabtrace::setup::browser::{Button, Click, Modifiers, Point};
use tokio::runtime::{Builder, Runtime};

/// The timeout of every wait. It is long, because it only has to end a test that has already failed.
pub const DEADLINE: Duration = Duration::from_secs(60);

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap());

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.block_on(future)
}

/// Calls `probe` until it returns a value, and panics after [`DEADLINE`].
#[track_caller]
pub fn poll<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + DEADLINE;
    let mut pause = Duration::from_millis(20);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "waited {DEADLINE:?} for {what}");
        thread::sleep(pause);
        pause = (pause * 3 / 2).min(Duration::from_millis(250));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    poll(what, || holds().then_some(()));
}

/// A file that `scripts/test` installs, by its path in the checkout.
#[track_caller]
pub fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path);
    assert!(path.exists(), "{} is missing. Run scripts/setup, which installs it.", path.display());
    path
}

/// A Python that can import Django.
#[track_caller]
pub fn django_python() -> PathBuf {
    installed("target/django/bin/python")
}
