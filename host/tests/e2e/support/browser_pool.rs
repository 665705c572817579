//! Browsers that are reused from test to test, since starting one costs more than most tests do.
//!
//! A test has its browser to itself. Afterwards the browser is reset: it keeps one new blank tab, its cookies and
//! downloads are deleted, and the extension's worker is stopped and its storage emptied. The next test registers its
//! own home as the native host and starts the worker, which then finds itself in a new profile. A browser whose reset
//! fails in any way is killed, so the next test starts another.

use std::{
    error::Error,
    fs,
    path::Path,
    process::{Child, Command, Stdio},
    sync::Mutex,
    time::Duration,
};

use serde_json::json;
use tabtrace::setup::browser::{Cdp, Page};
use tabtrace_schema::EXTENSION_ID;
use tokio::time::{sleep, timeout};

use super::{BrowserOptions, TestHome, block_on, browser::is_worker, chromium::Chromium};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A reset takes a fraction of a second. After this long, a new browser is the quicker way.
const RESET_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Runs in the worker, and undoes all that the extension can leave in the browser.
const CLEAR_EXTENSION_STATE: &str = "(async () => {
    // The worker is still running, and must not save its state again.
    for (const area of [chrome.storage.session, chrome.storage.local]) area.set = () => new Promise(() => {});
    const rules = await chrome.declarativeNetRequest.getSessionRules();
    const notifications = Object.keys(await chrome.notifications.getAll());
    await Promise.all([
        chrome.storage.session.clear(),
        chrome.storage.local.clear(),
        chrome.alarms.clearAll(),
        chrome.scripting.unregisterContentScripts(),
        chrome.declarativeNetRequest.updateSessionRules({ removeRuleIds: rules.map(({ id }) => id) }),
        chrome.offscreen.closeDocument().catch(() => {}),
        ...notifications.map((id) => chrome.notifications.clear(id)),
    ]);
})()";

static IDLE: Mutex<Vec<(Chromium, Lease)>> = Mutex::new(Vec::new());

/// What the pool keeps with each of its browsers.
pub struct Lease {
    options: BrowserOptions,
    /// Holds the profile and the unpacked extension. No daemon runs in it.
    _folders: TestHome,
    _cleaner: Child,
}

/// Whether a browser with these options can come from the pool.
pub fn can_serve(options: &BrowserOptions) -> bool {
    let is_special = options.windowed || options.without_extension || options.user_data_dir.is_some();
    !options.fresh && !is_special && options.flags.is_empty()
}

/// Gives an idle browser, or starts one. `register_host` is called with its user data folder before its worker runs.
#[track_caller]
pub fn take(options: &BrowserOptions, register_host: impl Fn(&Path)) -> (Chromium, Lease) {
    while let Some((chromium, lease)) = take_idle(options) {
        register_host(&chromium.user_data_dir);
        if succeeds("start the worker of", start_worker(&chromium.cdp)) {
            return (chromium, lease);
        }
    }
    let folders = TestHome::new();
    let user_data_dir = folders.scratch("browser");
    register_host(&user_data_dir);
    let chromium = Chromium::start(&folders, &user_data_dir, options);
    succeeds("keep the compiled module in", keep_module_compiled(&chromium.cdp));
    let cleaner = remove_on_exit(&folders.scratch(""));
    (chromium, Lease { options: options.clone(), _folders: folders, _cleaner: cleaner })
}

/// Resets the browser and keeps it for another test.
pub fn give_back(chromium: Chromium, lease: Lease) {
    if succeeds("reset", reset(&chromium)) {
        IDLE.lock().unwrap().push((chromium, lease));
    }
}

fn take_idle(wanted: &BrowserOptions) -> Option<(Chromium, Lease)> {
    let fits =
        |options: &BrowserOptions| options.own == wanted.own && options.full_resolution == wanted.full_resolution;
    let mut idle = IDLE.lock().unwrap();
    let index = idle.iter().rposition(|(_, lease)| fits(&lease.options))?;
    Some(idle.remove(index))
}

fn succeeds(verb: &str, work: impl Future<Output = Result<()>>) -> bool {
    let outcome = block_on(async { timeout(RESET_TIMEOUT, work).await? });
    outcome.inspect_err(|error| eprintln!("Could not {verb} a shared browser: {error}")).is_ok()
}

/// Statics are never dropped, so an idle browser ends only because its pipe closes with this process. The shell's
/// input closes at the same moment, and it then removes the browser's files.
fn remove_on_exit(folder: &Path) -> Child {
    let mut command = Command::new("sh");
    command.args(["-c", r#"read -r _; sleep 3; rm -rf "$0""#]).arg(folder);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Holds the extension's WebAssembly module in a hidden page, which shares its process with the worker. V8 then gives
/// each new worker the machine code that earlier ones have compiled. The page is in no window, and is not a tab.
async fn keep_module_compiled(cdp: &Cdp) -> Result<()> {
    while find_worker(cdp).await?.is_none() {
        sleep(POLL_INTERVAL).await;
    }
    let url = format!("chrome-extension://{EXTENSION_ID}/build.txt");
    let created = cdp.call("Target.createTarget", json!({ "url": url, "hidden": true, "background": true })).await?;
    let page = Page::attach(cdp, created["targetId"].as_str().ok_or("no hidden page was opened")?).await?;
    page.wait_for("location.protocol === 'chrome-extension:'").await?;
    let compile = "fetch('pkg/worker_bg.wasm').then((file) => file.arrayBuffer()).then(WebAssembly.compile)";
    page.eval(&format!("{compile}.then((module) => void (globalThis.kept = module))")).await?;
    cdp.call("Target.detachFromTarget", json!({ "sessionId": page.session() })).await?;
    Ok(())
}

async fn reset(chromium: &Chromium) -> Result<()> {
    let cdp = &chromium.cdp;
    remove_folder(&chromium.user_data_dir.join("NativeMessagingHosts"))?;
    let tab = replace_tabs(cdp).await?;
    let worker = Page::attach(cdp, &running_worker(&tab).await?).await?;
    worker.wait_for("globalThis.chrome?.runtime?.id").await?;
    worker.eval(CLEAR_EXTENSION_STATE).await?;
    cdp.call("Target.detachFromTarget", json!({ "sessionId": worker.session() })).await?;
    stop_worker(cdp).await?;

    let origin = format!("chrome-extension://{EXTENSION_ID}");
    tab.call("Storage.clearDataForOrigin", json!({ "origin": origin, "storageTypes": "indexeddb" })).await?;
    cdp.call("Storage.clearCookies", json!({})).await?;
    remove_folder(&chromium.downloads())?;
    fs::create_dir(chromium.downloads())?;
    cdp.call("Target.detachFromTarget", json!({ "sessionId": tab.session() })).await?;
    Ok(())
}

/// Opens a blank tab, and closes every other page.
async fn replace_tabs(cdp: &Cdp) -> Result<Page> {
    let created = cdp.call("Target.createTarget", json!({ "url": "about:blank" })).await?;
    let tab = Page::attach(cdp, created["targetId"].as_str().ok_or("no tab was opened")?).await?;
    let mut closing = Vec::new();
    loop {
        let mut others = cdp.targets().await?;
        others.retain(|target| target.kind == "page" && target.target_id != tab.target_id());
        if others.is_empty() {
            return Ok(tab);
        }
        for target in others {
            if !closing.contains(&target.target_id) {
                // This fails for a page that has closed by itself meanwhile.
                cdp.call("Target.closeTarget", json!({ "targetId": target.target_id })).await.ok();
                closing.push(target.target_id);
            }
        }
        sleep(POLL_INTERVAL).await;
    }
}

async fn find_worker(cdp: &Cdp) -> Result<Option<String>> {
    Ok(cdp.targets().await?.into_iter().find(is_worker).map(|target| target.target_id))
}

/// Gives the id of the worker's target, after starting the worker if it is stopped.
async fn running_worker(tab: &Page) -> Result<String> {
    if let Some(worker) = find_worker(tab.cdp()).await? {
        return Ok(worker);
    }
    tab.call("ServiceWorker.enable", json!({})).await?;
    tab.call("ServiceWorker.startWorker", json!({ "scopeURL": format!("chrome-extension://{EXTENSION_ID}/") })).await?;
    tab.call("ServiceWorker.disable", json!({})).await?;
    loop {
        if let Some(worker) = find_worker(tab.cdp()).await? {
            return Ok(worker);
        }
        sleep(POLL_INTERVAL).await;
    }
}

/// Returns once the worker that is running, if any, has ended.
async fn stop_worker(cdp: &Cdp) -> Result<()> {
    let Some(worker) = find_worker(cdp).await? else { return Ok(()) };
    cdp.call("Target.setDiscoverTargets", json!({ "discover": true })).await?;
    let mut events = cdp.events();
    cdp.call("Target.closeTarget", json!({ "targetId": worker })).await?;
    loop {
        let event = events.recv().await?;
        if event.method == "Target.targetDestroyed" && event.params["targetId"] == worker {
            return Ok(());
        }
    }
}

async fn start_worker(cdp: &Cdp) -> Result<()> {
    // If an event has woken the worker since the reset, it found no host, and would not look again for half a minute.
    stop_worker(cdp).await?;
    let targets = cdp.targets().await?;
    let tab = targets.iter().find(|target| target.kind == "page").ok_or("no tab is open")?;
    let tab = Page::attach(cdp, &tab.target_id).await?;
    running_worker(&tab).await?;
    cdp.call("Target.detachFromTarget", json!({ "sessionId": tab.session() })).await?;
    Ok(())
}

fn remove_folder(folder: &Path) -> std::io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}
