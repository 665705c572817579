//! A cache of one tab's targets, frames, script contexts and requests. The debugger announces each of them only once, and
//! a client that attaches later has to be told of them too. The access checks look up their URLs here.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::sessions::SessionKey;
use crate::platform::RawJson;

const MAX_URLS: usize = 5000;

#[derive(Default)]
pub struct TabTargets {
    /// The page's `TargetInfo`, which is null until the debugger is attached.
    page_info: Value,
    /// Oldest first, so a child comes after its parent.
    children: Vec<ChildTarget>,
    contexts: Vec<ScriptContext>,
    /// For each frame that has been seen to navigate, where it went.
    frame_urls: UrlsById,
    /// For each frame, the document that it last requested. A cross-process frame is announced before it has a URL.
    requested_frame_urls: UrlsById,
    /// Filled only while some site is inaccessible.
    request_urls: UrlsById,
}

/// A cross-process frame or a worker.
pub struct ChildTarget {
    /// The id of the debugger's session with this target.
    pub session: String,
    /// The parent's session, or `None` if the parent is the page.
    pub parent: Option<String>,
    pub info: Value,
    /// The client sessions that the target waits for before it starts. `None` once it is running.
    pub awaited_sessions: Option<BTreeSet<SessionKey>>,
}

/// What CDP calls an execution context.
pub struct ScriptContext {
    /// The session of the [`ChildTarget`] that the context is in, or `None` for the page.
    pub child: Option<String>,
    pub id: i64,
    pub unique_id: String,
    pub origin: String,
    pub frame: String,
    /// True for a frame's main world, and false for an isolated world.
    pub is_default: bool,
    /// The parameters of the context's `Runtime.executionContextCreated`.
    pub created_event_json: String,
}

/// A map that bounds its memory by starting over when it is full.
#[derive(Default)]
struct UrlsById(HashMap<String, String>);

impl UrlsById {
    fn insert(&mut self, id: String, url: String) {
        if self.0.len() >= MAX_URLS {
            self.0.clear();
        }
        self.0.insert(id, url);
    }

    fn get(&self, id: &str) -> Option<&str> {
        self.0.get(id).map(String::as_str)
    }
}

impl TabTargets {
    pub fn page_info(&self) -> &Value {
        &self.page_info
    }

    pub fn url(&self) -> &str {
        self.page_info["url"].as_str().unwrap_or_default()
    }

    /// The main frame has the same id as the page's target.
    pub fn is_main_frame(&self, frame: &str) -> bool {
        self.page_info["targetId"] == frame
    }

    pub fn frame_url(&self, frame: &str) -> Option<&str> {
        self.frame_urls.get(frame)
    }

    pub fn request_url(&self, request_id: &str) -> Option<&str> {
        self.request_urls.get(request_id)
    }

    pub fn children(&self) -> &[ChildTarget] {
        &self.children
    }

    pub fn child(&self, session: &str) -> Option<&ChildTarget> {
        self.children.iter().find(|child| child.session == session)
    }

    pub fn child_mut(&mut self, session: &str) -> Option<&mut ChildTarget> {
        self.children.iter_mut().find(|child| child.session == session)
    }

    /// The contexts of the page or of one child target, oldest first. An id is unique only among these.
    pub fn contexts(&self, child: Option<&str>) -> impl DoubleEndedIterator<Item = &ScriptContext> {
        self.contexts.iter().filter(move |context| context.child.as_deref() == child)
    }

    /// Takes the reply to `Target.getTargetInfo`, whose URL is stale if the page's first navigation has overtaken it.
    pub fn set_page_info(&mut self, mut info: Value) {
        if let Some(url) = info["targetId"].as_str().and_then(|frame| self.frame_url(frame)) {
            info["url"] = url.into();
        }
        self.page_info = info;
    }

    /// Adds what the recorder knows. The debugger reports no changes of the title, and no URL for a window that stays empty.
    pub fn complete_page_info(&mut self, url: String, title: String) {
        if !self.page_info.is_object() {
            return;
        }
        if self.url().is_empty() {
            self.page_info["url"] = url.into();
        }
        if !title.is_empty() {
            self.page_info["title"] = title.into();
        }
    }

    /// Takes a `Network` event, and remembers the URL of its request if it names one.
    pub fn note_request(&mut self, params: &RawJson) {
        let text = |path| params.get(path).as_string();
        let Some(request_id) = text("requestId") else { return };
        let Some(url) = text("request.url").or_else(|| text("url")) else { return };
        if params.text("type") == "Document" {
            self.requested_frame_urls.insert(params.text("frameId"), url.clone());
        }
        self.request_urls.insert(request_id, url);
    }

    /// Takes any event. Returns true if a target was added, removed or changed.
    pub fn update(&mut self, child: Option<&str>, method: &str, params: &RawJson) -> bool {
        match method {
            "Runtime.executionContextCreated" => self.add_context(child, params),
            "Runtime.executionContextDestroyed" => {
                let destroyed = params.text("executionContextUniqueId");
                self.contexts.retain(|context| context.unique_id != destroyed);
            }
            "Runtime.executionContextsCleared" => self.contexts.retain(|context| context.child.as_deref() != child),
            "Page.frameNavigated" => {
                let failed_url = Some(params.text("frame.unreachableUrl")).filter(|url| !url.is_empty());
                let url = failed_url.unwrap_or_else(|| params.text("frame.url") + &params.text("frame.urlFragment"));
                return self.set_frame_url(params.text("frame.id"), url);
            }
            "Page.navigatedWithinDocument" => return self.set_frame_url(params.text("frameId"), params.text("url")),
            "Target.attachedToTarget" if matches!(params.text("targetInfo.type").as_str(), "iframe" | "worker") => {
                self.add_child(child, params);
                return true;
            }
            "Target.detachedFromTarget" => {
                self.remove_child(&params.text("sessionId"));
                return true;
            }
            _ => {}
        }
        false
    }

    fn add_context(&mut self, child: Option<&str>, params: &RawJson) {
        let id = params.read("context.id").unwrap_or_default();
        self.contexts.retain(|context| context.id != id || context.child.as_deref() != child);
        self.contexts.push(ScriptContext {
            child: child.map(String::from),
            id,
            unique_id: params.text("context.uniqueId"),
            origin: params.text("context.origin"),
            frame: params.text("context.auxData.frameId"),
            is_default: params.is_true("context.auxData.isDefault"),
            created_event_json: params.to_json_text(),
        });
    }

    /// Returns true if the frame is a target.
    fn set_frame_url(&mut self, frame: String, url: String) -> bool {
        let mut infos = [&mut self.page_info].into_iter().chain(self.children.iter_mut().map(|child| &mut child.info));
        let info = infos.rfind(|info| info["targetId"] == *frame);
        let is_target = info.is_some();
        if let Some(info) = info {
            info["url"] = url.as_str().into();
        }
        self.frame_urls.insert(frame, url);
        is_target
    }

    fn add_child(&mut self, parent: Option<&str>, params: &RawJson) {
        let frame = params.text("targetInfo.targetId");
        let url = self.requested_frame_urls.0.remove(&frame).unwrap_or_else(|| params.text("targetInfo.url"));
        self.frame_urls.insert(frame, url);
        self.children.push(ChildTarget {
            session: params.text("sessionId"),
            parent: parent.map(String::from),
            info: params.get("targetInfo").parse().unwrap_or_default(),
            awaited_sessions: params.is_true("waitingForDebugger").then(BTreeSet::new),
        });
    }

    fn remove_child(&mut self, session: &str) {
        self.children.retain(|child| child.session != session);
        self.contexts.retain(|context| context.child.as_deref() != Some(session));
        while let Some(orphan) = self.children.iter().find(|child| child.parent.as_deref() == Some(session)) {
            self.remove_child(&orphan.session.clone());
        }
    }
}
