//! The platform's methods as calls into the browser.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use futures_util::{TryFutureExt, future::LocalBoxFuture};
use js_sys::{Array, global};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tabtrace_chrome as chrome;
use tabtrace_chrome::{from_js, invoke, property, settled, to_js};
use tabtrace_schema::{HOST_NAME, Result};
use url::Url;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::{ChromePlatform, RawJson, events, indexed_db::Database, offscreen::Offscreen, paint};
use crate::{
    platform::*,
    recorder::{DocumentId, TabId, TabInfo},
};

/// The id of the content script for all origins. The others have their file's name as their id.
const EVERYWHERE_ID: &str = "sensor-everywhere";
const SENSOR_SCRIPT: &str = "sensor.js";
const ERROR_FORWARDER_SCRIPT: &str = "page-errors.js";
const STORAGE_KEY: &str = "tabtrace";

/// Calls a function below `chrome`, such as `tabs.query`. `arguments` is a tuple.
pub fn call<T: DeserializeOwned>(path: &str, arguments: impl Serialize) -> Pending<T> {
    let result = chrome::begin(path, arguments);
    Box::pin(async { from_js(result.await?) })
}

/// The same for a function whose result is of no interest.
pub fn run(path: &str, arguments: impl Serialize) -> Pending<()> {
    Box::pin(chrome::begin(path, arguments).map_ok(drop))
}

/// The same for arguments that are JavaScript values already.
fn call_raw(path: &str, arguments: &[&JsValue]) -> Pending<RawJson> {
    let result = chrome::invoke_with(&chrome::chrome(), path, &Array::from_iter(arguments)).map(settled);
    Box::pin(async { result?.await.map(RawJson) })
}

fn first<T: 'static>(list: Pending<Vec<T>>) -> Pending<Option<T>> {
    Box::pin(list.map_ok(|list| list.into_iter().next()))
}

impl Clock for ChromePlatform {
    fn system_time_ms(&self) -> i64 {
        chrome::system_time_ms()
    }

    fn monotonic_time_ms(&self) -> i64 {
        chrome::monotonic_time_ms()
    }

    fn start_timer(&self, ms: i64) -> LocalBoxFuture<'static, ()> {
        Box::pin(chrome::sleep(ms))
    }

    fn spawn_task(&self, task: LocalBoxFuture<'static, ()>) {
        spawn_local(task);
    }
}

impl Cdp for ChromePlatform {
    fn attach_debugger(&self, tab: TabId) -> Pending<()> {
        run("debugger.attach", (json!({ "tabId": tab }), "1.3"))
    }

    fn detach_debugger(&self, tab: TabId) -> Pending<()> {
        run("debugger.detach", (json!({ "tabId": tab }),))
    }

    fn debugger_targets(&self) -> Pending<Vec<DebuggerTarget>> {
        call("debugger.getTargets", ())
    }

    fn send_cdp(&self, tab: TabId, session: Option<&str>, method: &str, params: &RawJson) -> Pending<RawJson> {
        let target = match session {
            Some(session) => json!({ "tabId": tab, "sessionId": session }),
            None => json!({ "tabId": tab }),
        };
        call_raw("debugger.sendCommand", &[&to_js(&target).unwrap_or_default(), &method.into(), &params.0])
    }
}

impl Sensors for ChromePlatform {
    fn register_sensor(&self) -> Pending<()> {
        let script = content_script(EVERYWHERE_ID, SENSOR_SCRIPT, "ISOLATED", &["<all_urls>".into()]);
        run("scripting.registerContentScripts", ([script],))
    }

    fn register_sensor_for(&self, origins: &BTreeSet<String>) -> Pending<()> {
        // A pattern without a port would match every port.
        let pattern = |url: Url| Some(format!("{}://{}:{}/*", url.scheme(), url.host()?, url.port_or_known_default()?));
        let patterns: Vec<_> = origins.iter().filter_map(|origin| pattern(Url::parse(origin).ok()?)).collect();
        let scripts = [(SENSOR_SCRIPT, "ISOLATED"), (ERROR_FORWARDER_SCRIPT, "MAIN")];
        run(
            "scripting.registerContentScripts",
            (scripts.map(|(file, world)| content_script(file, file, world, &patterns)),),
        )
    }

    fn inject_error_forwarder(&self, tab: TabId) -> Pending<()> {
        let injection = json!({
            "target": { "tabId": tab }, "files": [ERROR_FORWARDER_SCRIPT], "world": "MAIN", "injectImmediately": true,
        });
        run("scripting.executeScript", (injection,))
    }

    fn unregister_sensor(&self) -> Pending<()> {
        run("scripting.unregisterContentScripts", (json!({ "ids": [EVERYWHERE_ID] }),))
    }

    fn unregister_sensor_for_origins(&self) -> Pending<()> {
        run("scripting.unregisterContentScripts", (json!({ "ids": [SENSOR_SCRIPT, ERROR_FORWARDER_SCRIPT] }),))
    }

    fn inject_sensor(&self, tab: TabId) -> Pending<()> {
        let target = json!({ "tabId": tab, "allFrames": true });
        let injection = json!({ "target": target, "files": [SENSOR_SCRIPT], "injectImmediately": true });
        run("scripting.executeScript", (injection,))
    }

    fn query_sensor(&self, tab: TabId, document: &str, query: &RawJson) -> Pending<Option<String>> {
        let options = to_js(&json!({ "documentId": document })).unwrap_or_default();
        let reply = call_raw("tabs.sendMessage", &[&(tab as f64).into(), &query.0, &options]);
        Box::pin(reply.map_ok(|reply| reply.as_large_string()))
    }

    fn parent_document(&self, document: &str) -> Pending<Option<DocumentId>> {
        let frame = chrome::begin("webNavigation.getFrame", (json!({ "documentId": document }),));
        Box::pin(frame.map_ok(|frame| property(&frame, "parentDocumentId").as_string()))
    }
}

fn content_script(id: &str, file: &str, world: &str, patterns: &[String]) -> Value {
    json!({
        "id": id, "js": [file], "world": world, "matches": patterns, "runAt": "document_start",
        "allFrames": true, "matchOriginAsFallback": true, "persistAcrossSessions": false,
    })
}

impl Tabs for ChromePlatform {
    fn all_tabs(&self) -> Pending<Vec<TabInfo>> {
        call("tabs.query", (json!({}),))
    }

    fn active_tab(&self, window: Option<WindowId>) -> Pending<Option<TabInfo>> {
        let query = match window {
            Some(window) => json!({ "active": true, "windowId": window }),
            None => json!({ "active": true, "lastFocusedWindow": true }),
        };
        first(call("tabs.query", (query,)))
    }

    fn tab_details(&self, tab: TabId) -> Pending<TabDetails> {
        call("tabs.get", (tab,))
    }

    fn create_tab(&self, url: &str, placement: TabPlacement) -> Pending<TabInfo> {
        call("tabs.create", (json!({ "url": url, "active": placement == TabPlacement::Foreground }),))
    }

    fn navigate_tab(&self, tab: TabId, url: &str) -> Pending<()> {
        run("tabs.update", (tab, json!({ "url": url })))
    }

    fn activate_tab(&self, tab: TabId) -> Pending<TabDetails> {
        call("tabs.update", (tab, json!({ "active": true })))
    }

    fn close_tab(&self, tab: TabId) -> Pending<()> {
        run("tabs.remove", (tab,))
    }

    fn group_tab(&self, tab: TabId, group: Option<TabGroupId>) -> Pending<TabGroupId> {
        let options = match group {
            Some(group) => json!({ "tabIds": [tab], "groupId": group }),
            None => json!({ "tabIds": [tab] }),
        };
        call("tabs.group", (options,))
    }

    fn label_tab_group(&self, group: TabGroupId, title: &str, color: &str) -> Pending<()> {
        run("tabGroups.update", (group, json!({ "title": title, "color": color })))
    }

    fn window(&self, window: WindowId) -> Pending<Window> {
        call("windows.get", (window,))
    }

    fn last_focused_window(&self) -> Pending<Window> {
        call("windows.getLastFocused", (json!({ "windowTypes": ["normal"] }),))
    }

    fn focus_window(&self, window: WindowId) -> Pending<()> {
        run("windows.update", (window, json!({ "focused": true })))
    }

    fn replace_request_rules(&self, removed_ids: &[usize], added: &[Value]) -> Pending<()> {
        let change = json!({ "removeRuleIds": removed_ids, "addRules": added });
        run("declarativeNetRequest.updateSessionRules", (change,))
    }
}

impl Storage for ChromePlatform {
    fn load_text(&self, area: StorageArea) -> Pending<Option<String>> {
        let stored = call::<HashMap<String, String>>(&format!("{}.get", path_of(area)), (STORAGE_KEY,));
        Box::pin(stored.map_ok(|mut stored| stored.remove(STORAGE_KEY)))
    }

    fn save_text(&self, area: StorageArea, text: &str) -> Pending<()> {
        run(&format!("{}.set", path_of(area)), (HashMap::from([(STORAGE_KEY, text)]),))
    }

    fn open_outbox_database(&self) -> Pending<Box<dyn OutboxDatabase>> {
        Box::pin(Database::open().map_ok(|database| Box::new(database) as _))
    }
}

fn path_of(area: StorageArea) -> &'static str {
    match area {
        StorageArea::Session => "storage.session",
        StorageArea::Local => "storage.local",
    }
}

impl Downloads for ChromePlatform {
    fn start_download(&self, url: &str, filename: &str) -> Pending<DownloadId> {
        let options = json!({ "url": url, "filename": filename, "conflictAction": "overwrite", "saveAs": false });
        call("downloads.download", (options,))
    }

    fn download(&self, id: DownloadId) -> Pending<Option<Download>> {
        first(call("downloads.search", (json!({ "id": id }),)))
    }

    fn recent_downloads(&self, limit: u32) -> Pending<Vec<Download>> {
        call("downloads.search", (json!({ "orderBy": ["-startTime"], "limit": limit }),))
    }
}

impl Desktop for ChromePlatform {
    fn set_badge(&self, Badge { text, color, tooltip }: Badge) {
        drop(run("action.setBadgeText", (json!({ "text": text }),)));
        drop(run("action.setBadgeBackgroundColor", (json!({ "color": color }),)));
        drop(run("action.setBadgeTextColor", (json!({ "color": "#ffffff" }),)));
        drop(run("action.setTitle", (json!({ "title": tooltip }),)));
    }

    fn show_notification(&self, id: &str, message: &str) -> Pending<()> {
        let options = json!({
            "type": "basic", "iconUrl": "icons/128.png", "title": "Tabtrace needs you", "message": message,
            "requireInteraction": true,
        });
        run("notifications.create", (id, options))
    }

    fn clear_notification(&self, id: &str) {
        drop(run("notifications.clear", (id,)));
    }

    fn open_popup(&self) -> Pending<()> {
        run("action.openPopup", [(); 0])
    }

    fn open_popup_window(&self, width: u32, height: u32) -> Pending<()> {
        run("windows.create", (json!({ "url": "popup.html", "type": "popup", "width": width, "height": height }),))
    }

    fn open_side_panel(&self, window: WindowId) {
        drop(run("sidePanel.open", (json!({ "windowId": window }),)));
    }
}

impl Runtime for ChromePlatform {
    fn listen(&self, listener: Rc<dyn Fn(PlatformEvent)>) {
        events::listen(&listener);
    }

    fn connect_to_host(&self) -> Option<Port> {
        let port = invoke(&chrome::chrome(), "runtime.connectNative", (HOST_NAME,)).ok()?;
        Some(Port::new(port.unchecked_into::<chrome::Port>()))
    }

    fn keep_alive(&self) -> Pending<()> {
        // Any call to an extension API resets the timer.
        run("runtime.getPlatformInfo", ())
    }

    fn start_alarm(&self, period_minutes: f64) -> Pending<()> {
        run("alarms.create", ("reconnect", json!({ "periodInMinutes": period_minutes })))
    }

    fn reload_extension(&self) -> Pending<()> {
        run("runtime.reload", ())
    }

    fn installed_build(&self) -> Pending<String> {
        let response = invoke(&global(), "fetch", ("build.txt",)).map(settled);
        Box::pin(async { from_js(settled(invoke(&response?.await?, "text", ())?).await?) })
    }

    fn log_error(&self, message: &str) {
        web_sys::console::error_1(&message.into());
    }

    fn random_uuid(&self) -> Result<String> {
        from_js(invoke(&global(), "crypto.randomUUID", ())?)
    }

    fn browser_brands(&self) -> Vec<Brand> {
        from_js(property(&global(), "navigator.userAgentData.brands")).unwrap_or_default()
    }

    fn browser_version(&self) -> LocalBoxFuture<'static, BrowserVersion> {
        let navigator = RawJson(property(&global(), "navigator"));
        let hints = invoke(&navigator.0, "userAgentData.getHighEntropyValues", (["uaFullVersion"],));
        Box::pin(async move {
            let hints = RawJson(settled(hints.unwrap_or_default()).await.unwrap_or_default());
            BrowserVersion { full_version: hints.text("uaFullVersion"), user_agent: navigator.text("userAgent") }
        })
    }

    fn system_name(&self) -> String {
        RawJson(global().into()).text("navigator.userAgentData.platform")
    }

    fn open_offscreen_page(&self) -> Pending<Box<dyn OffscreenPage>> {
        Box::pin(Offscreen::open().map_ok(|page| Box::new(page) as _))
    }

    fn repaint<'a>(&self, image: &'a str, painting: &'a Painting<'a>) -> LocalBoxFuture<'a, Result<String>> {
        Box::pin(paint::repaint(image, painting))
    }
}
