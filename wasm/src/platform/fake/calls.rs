//! The platform's methods as changes to the fake browser.

use std::{collections::BTreeSet, rc::Rc};

use futures_util::{
    FutureExt, TryFutureExt,
    future::{self, LocalBoxFuture},
};
use serde_json::{Value, json};
use tabtrace_schema::{Result, Timestamp};

use super::{
    CdpCall, FakeBrowser, FakePlatform, FakePort, RawJson, SensorCall, browser::call, database::FakeDatabase, emit,
    with_browser,
};
use crate::{
    platform::*,
    recorder::{DocumentId, DownloadItem, TabId, TabInfo},
};

const WINDOW: WindowId = 1;

impl FakeBrowser {
    fn tab_info(&self, id: TabId) -> Result<TabInfo> {
        let tab = self.tabs.get(&id).ok_or_else(|| failure(format!("No tab with id: {id}.")))?;
        let active = self.active_tab == Some(id);
        Ok(TabInfo {
            id,
            url: tab.url.clone(),
            title: tab.title.clone(),
            active,
            window_id: WINDOW,
            ..TabInfo::default()
        })
    }

    fn finished_download(&self, id: usize) -> Option<Download> {
        let (filename, url) = (self.downloads.get(id)?.0.clone(), self.download_url.clone());
        let item = DownloadItem { filename, url, ..DownloadItem::default() };
        Some(Download { id: id as i64, state: DownloadState::Complete, error: None, start_time: Timestamp(0), item })
    }
}

/// A call that only shows up in the log.
fn logged(name: &str) -> Pending<()> {
    call(name, |_| Ok(()))
}

fn emit_soon(event: BrowserEvent) {
    spawn(async { emit(PlatformEvent::Browser(event)) });
}

impl Cdp for FakePlatform {
    fn attach_debugger(&self, tab: TabId) -> Pending<()> {
        call("attach_debugger", |browser| {
            browser.tab_info(tab)?;
            if !browser.debugged_tabs.insert(tab) {
                return Err(failure(format!("Another debugger is already attached to the tab with id: {tab}.")));
            }
            Ok(())
        })
    }

    fn detach_debugger(&self, tab: TabId) -> Pending<()> {
        call("detach_debugger", |browser| {
            browser.remove_debugger(tab);
            Ok(())
        })
    }

    fn debugger_targets(&self) -> Pending<Vec<DebuggerTarget>> {
        call("debugger_targets", |browser| {
            let target = |&tab| DebuggerTarget {
                id: format!("frame-{tab}"),
                attached: browser.has_debugger(tab),
                tab_id: Some(tab),
            };
            Ok(browser.tabs.keys().map(target).collect())
        })
    }

    fn send_cdp(&self, tab: TabId, session: Option<&str>, method: &str, params: &RawJson) -> Pending<RawJson> {
        let request =
            CdpCall { tab, session: session.map(String::from), method: method.into(), params: params.0.clone() };
        let mut handlers = Vec::new();
        let default_reply = call(method, |browser| {
            if !browser.has_debugger(tab) {
                return Err(failure(format!("Debugger is not attached to the tab with id: {tab}.")));
            }
            browser.cdp_calls.push(request.clone());
            handlers.clone_from(&browser.cdp_handlers);
            let TabInfo { url, title, .. } = browser.tab_info(tab)?;
            let target = json!({ "targetId": format!("frame-{tab}"), "type": "page", "url": url, "title": title });
            Ok(if method == "Target.getTargetInfo" { json!({ "targetInfo": target }) } else { json!({}) })
        });
        let reply = handlers.iter().rev().find_map(|handler| handler(&request)).unwrap_or(default_reply);
        reply.map_ok(RawJson).boxed_local()
    }
}

impl Sensors for FakePlatform {
    fn register_sensor(&self) -> Pending<()> {
        call("register_sensor", |browser| {
            browser.has_sensor_everywhere = true;
            Ok(())
        })
    }

    fn register_sensor_for(&self, _: &BTreeSet<String>) -> Pending<()> {
        call("register_sensor", |browser| {
            browser.has_sensor_for_origins = true;
            Ok(())
        })
    }

    fn unregister_sensor_for_origins(&self) -> Pending<()> {
        call("unregister_sensor", |browser| {
            browser.has_sensor_for_origins = false;
            Ok(())
        })
    }

    fn inject_error_forwarder(&self, _: TabId) -> Pending<()> {
        logged("inject_error_forwarder")
    }

    fn unregister_sensor(&self) -> Pending<()> {
        call("unregister_sensor", |browser| {
            browser.has_sensor_everywhere = false;
            Ok(())
        })
    }

    fn inject_sensor(&self, _: TabId) -> Pending<()> {
        logged("inject_sensor")
    }

    fn query_sensor(&self, _: TabId, document: &str, query: &RawJson) -> Pending<Option<String>> {
        let request = SensorCall { document: document.into(), query: query.0.clone() };
        let mut handlers = Vec::new();
        let no_sensor = call("query_sensor", |browser| {
            browser.sensor_calls.push(request.clone());
            handlers.clone_from(&browser.sensor_handlers);
            Err(failure("Could not establish connection. Receiving end does not exist."))
        });
        let reply = handlers.iter().rev().find_map(|handler| handler(&request)).unwrap_or(no_sensor);
        reply.map_ok(|reply| Some(reply.to_string())).boxed_local()
    }

    fn parent_document(&self, document: &str) -> Pending<Option<DocumentId>> {
        call("parent_document", |browser| Ok(browser.parent_documents.get(document).cloned()))
    }
}

impl Tabs for FakePlatform {
    fn all_tabs(&self) -> Pending<Vec<TabInfo>> {
        call("all_tabs", |browser| browser.tabs.keys().map(|&tab| browser.tab_info(tab)).collect())
    }

    fn active_tab(&self, _: Option<WindowId>) -> Pending<Option<TabInfo>> {
        call("active_tab", |browser| Ok(browser.active_tab.and_then(|tab| browser.tab_info(tab).ok())))
    }

    fn tab_details(&self, tab: TabId) -> Pending<TabDetails> {
        call("tab_details", |browser| {
            browser.tab_info(tab).map(|_| TabDetails { window_id: WINDOW, ..TabDetails::default() })
        })
    }

    fn create_tab(&self, url: &str, placement: TabPlacement) -> Pending<TabInfo> {
        call("create_tab", |browser| {
            let tab = browser.add_tab(url);
            if placement == TabPlacement::Foreground {
                browser.active_tab = Some(tab);
            }
            emit_soon(BrowserEvent::TabOpened { tab, opener: None, ts: now() });
            browser.tab_info(tab)
        })
    }

    fn navigate_tab(&self, tab: TabId, url: &str) -> Pending<()> {
        call("navigate_tab", |browser| {
            browser.tab_info(tab)?;
            browser.tabs.entry(tab).or_default().url = url.into();
            Ok(())
        })
    }

    fn activate_tab(&self, tab: TabId) -> Pending<TabDetails> {
        call("activate_tab", |browser| {
            browser.active_tab = Some(browser.tab_info(tab)?.id);
            Ok(TabDetails { window_id: WINDOW, ..TabDetails::default() })
        })
    }

    fn close_tab(&self, tab: TabId) -> Pending<()> {
        call("close_tab", |browser| {
            browser.tab_info(tab)?;
            browser.tabs.remove(&tab);
            browser.remove_debugger(tab);
            emit_soon(BrowserEvent::TabClosed { tab, ts: now() });
            Ok(())
        })
    }

    fn group_tab(&self, _: TabId, group: Option<TabGroupId>) -> Pending<TabGroupId> {
        call("group_tab", |_| Ok(group.unwrap_or(1)))
    }

    fn label_tab_group(&self, _: TabGroupId, _: &str, _: &str) -> Pending<()> {
        logged("label_tab_group")
    }

    fn window(&self, id: WindowId) -> Pending<Window> {
        call("window", |browser| Ok(Window { id, focused: browser.has_focus, ..Window::default() }))
    }

    fn last_focused_window(&self) -> Pending<Window> {
        self.window(WINDOW)
    }

    fn focus_window(&self, _: WindowId) -> Pending<()> {
        call("focus_window", |browser| {
            browser.has_focus = true;
            Ok(())
        })
    }

    fn replace_request_rules(&self, removed_ids: &[usize], added: &[Value]) -> Pending<()> {
        call("replace_request_rules", |browser| {
            browser.request_rules.retain(|rule| removed_ids.iter().all(|id| rule["id"] != *id));
            browser.request_rules.extend_from_slice(added);
            Ok(())
        })
    }
}

impl Storage for FakePlatform {
    fn load_text(&self, area: StorageArea) -> Pending<Option<String>> {
        call("load_text", |browser| Ok(browser.storage.get(&area).cloned()))
    }

    fn save_text(&self, area: StorageArea, text: &str) -> Pending<()> {
        call(if area == StorageArea::Session { "save_session" } else { "save_settings" }, |browser| {
            browser.storage.insert(area, text.into());
            Ok(())
        })
    }

    fn open_outbox_database(&self) -> Pending<Box<dyn OutboxDatabase>> {
        call("open_outbox_database", |_| Ok(Box::new(FakeDatabase) as _))
    }
}

impl Downloads for FakePlatform {
    fn start_download(&self, _: &str, filename: &str) -> Pending<DownloadId> {
        call("start_download", |browser| {
            browser.downloads.push((filename.into(), std::mem::take(&mut browser.blob)));
            Ok(browser.downloads.len() as i64 - 1)
        })
    }

    fn download(&self, id: DownloadId) -> Pending<Option<Download>> {
        call("download", |browser| Ok(browser.finished_download(id as usize)))
    }

    fn recent_downloads(&self, limit: u32) -> Pending<Vec<Download>> {
        call("recent_downloads", |browser| {
            let newest_first = (0..browser.downloads.len()).rev().take(limit as usize);
            Ok(newest_first.filter_map(|id| browser.finished_download(id)).collect())
        })
    }
}

impl Desktop for FakePlatform {
    fn set_badge(&self, badge: Badge) {
        drop(call("set_badge", |browser| Ok(browser.badge.replace(badge))));
    }

    fn show_notification(&self, id: &str, message: &str) -> Pending<()> {
        // As in Chrome, a notification is there only once the call has returned.
        let (id, message) = (id.to_owned(), message.to_owned());
        let show = |()| drop(with_browser(|browser| browser.notifications.insert(id, message)));
        logged("show_notification").map_ok(show).boxed_local()
    }

    fn clear_notification(&self, id: &str) {
        drop(call("clear_notification", |browser| Ok(browser.notifications.remove(id))));
    }

    fn open_popup(&self) -> Pending<()> {
        call("open_popup", |browser| if browser.has_focus { Ok(()) } else { Err(failure("No window is active.")) })
    }

    fn open_popup_window(&self, _: u32, _: u32) -> Pending<()> {
        logged("open_popup_window")
    }

    fn open_side_panel(&self, _: WindowId) {
        drop(logged("open_side_panel"));
    }
}

impl Runtime for FakePlatform {
    fn listen(&self, listener: Rc<dyn Fn(PlatformEvent)>) {
        with_browser(|browser| browser.listener = Some(listener));
    }

    fn connect_to_host(&self) -> Option<Port> {
        let (tests_end, workers_end) = FakePort::open();
        drop(call("connect_to_host", |browser| {
            browser.host_ports.push(tests_end);
            Ok(())
        }));
        Some(workers_end)
    }

    fn keep_alive(&self) -> Pending<()> {
        logged("keep_alive")
    }

    fn start_alarm(&self, _: f64) -> Pending<()> {
        logged("start_alarm")
    }

    fn reload_extension(&self) -> Pending<()> {
        logged("reload_extension")
    }

    fn installed_build(&self) -> Pending<String> {
        call("installed_build", |_| Ok("a newer build".into()))
    }

    fn log_error(&self, message: &str) {
        panic!("the worker logged an error: {message}");
    }

    fn random_uuid(&self) -> Result<String> {
        Ok(with_browser(|browser| {
            browser.last_id += 1;
            format!("{:036x}", browser.last_id)
        }))
    }

    fn browser_brands(&self) -> Vec<Brand> {
        ["Not A Brand", "Chromium"].map(|brand| Brand { brand: brand.into(), version: "156".into() }).into()
    }

    fn browser_version(&self) -> LocalBoxFuture<'static, BrowserVersion> {
        future::ready(BrowserVersion::default()).boxed_local()
    }

    fn system_name(&self) -> String {
        "Linux".into()
    }

    fn open_offscreen_page(&self) -> Pending<Box<dyn OffscreenPage>> {
        call("open_offscreen_page", |_| Ok(Box::new(FakePlatform) as _))
    }

    /// The result is no image, but a text that says how many rectangles were masked.
    fn repaint<'a>(&self, _: &'a str, painting: &'a Painting<'a>) -> LocalBoxFuture<'a, Result<String>> {
        call("repaint", |_| Ok(format!("{} masks", painting.covers.len())))
    }
}

impl OffscreenPage for FakePlatform {
    fn append_to_blob(&self, text: &str) -> Pending<()> {
        call("append_to_blob", |browser| {
            browser.blob.push_str(text);
            Ok(())
        })
    }

    fn blob_url(&self) -> Pending<String> {
        call("blob_url", |_| Ok("blob:fake".into()))
    }

    /// Takes every selector to be valid.
    fn invalid_selectors(&self, _: &[String]) -> Pending<Vec<String>> {
        call("invalid_selectors", |_| Ok(Vec::new()))
    }
}
