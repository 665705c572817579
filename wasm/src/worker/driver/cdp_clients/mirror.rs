//! What the debugger has told of a tab's targets and script contexts. It tells each once, and every client needs all.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use tabtrace_schema::{Error, ErrorCode, Result};

use super::{session::Key, text_of, value_of};
use crate::platform::RawJson;
use crate::{cdp::Reach, driver::origin_of};

const MAX_REMEMBERED: usize = 5000;

#[derive(Default)]
pub struct Mirror {
    /// The page's `TargetInfo`. Null until the debugger is attached.
    pub info: Value,
    /// Oldest first, so that one stands behind its parent.
    pub children: Vec<Child>,
    pub contexts: Vec<Context>,
    /// The address of each frame that has been seen to navigate.
    frames: HashMap<String, String>,
    /// The address that each frame last asked for. A cross-process one is announced before it has any.
    pub requested: HashMap<String, String>,
    /// The address of each request, while not every site is within reach.
    pub requests: HashMap<String, String>,
    /// The metrics that `pages open --viewport` gave the page.
    pub viewport: Option<Value>,
    /// The address and the start of each download that is under way.
    pub downloads: HashMap<String, (String, i64)>,
}

/// A cross-process frame or a worker.
pub struct Child {
    pub session: String,
    pub parent: Option<String>,
    pub info: Value,
    /// While it has not begun to run, the sessions that it waits for.
    pub awaits: Option<BTreeSet<Key>>,
}

pub struct Context {
    pub child: Option<String>,
    pub id: i64,
    pub unique_id: String,
    origin: String,
    frame: String,
    is_default: bool,
    /// The parameters of the event that announced it.
    pub announcement: String,
}

impl Context {
    /// The sensor's is one, and could speak to the worker and read its storage.
    pub fn is_extensions(&self) -> bool {
        self.origin.starts_with("chrome-extension:")
    }
}

pub fn remember(map: &mut HashMap<String, String>, key: String, value: String) {
    if map.len() >= MAX_REMEMBERED {
        map.clear();
    }
    map.insert(key, value);
}

impl Mirror {
    pub fn url(&self) -> &str {
        self.info["url"].as_str().unwrap_or_default()
    }

    /// The answer may have been overtaken by the page's first navigation.
    pub fn attached(&mut self, mut info: Value) {
        if let Some(url) = info["targetId"].as_str().and_then(|frame| self.frames.get(frame)) {
            info["url"] = url.as_str().into();
        }
        self.info = info;
    }

    /// What the recorder knows of the page. The debugger tells of no title, and of no address in a window that stays empty.
    pub fn seen_as(&mut self, url: String, title: String) {
        if self.info.is_object() && self.url().is_empty() {
            self.info["url"] = url.into();
        }
        if self.info.is_object() && !title.is_empty() {
            self.info["title"] = title.into();
        }
    }

    pub fn child(&self, session: &str) -> Option<&Child> {
        self.children.iter().find(|child| child.session == session)
    }

    pub fn context(&self, child: Option<&str>, is_it: impl Fn(&Context) -> bool) -> Option<&Context> {
        self.contexts.iter().rev().find(|context| context.child.as_deref() == child && is_it(context))
    }

    /// Gives whether a target has come, gone or changed.
    pub fn note(&mut self, child: Option<&str>, method: &str, params: &RawJson) -> bool {
        let text = |path: &str| params.text(path);
        match method {
            "Runtime.executionContextCreated" => {
                let id = params.read("context.id").unwrap_or_default();
                self.contexts.retain(|known| known.id != id || known.child.as_deref() != child);
                self.contexts.push(Context {
                    child: child.map(String::from),
                    id,
                    unique_id: text("context.uniqueId"),
                    origin: text("context.origin"),
                    frame: text("context.auxData.frameId"),
                    is_default: params.is_true("context.auxData.isDefault"),
                    announcement: text_of(params),
                });
            }
            "Runtime.executionContextDestroyed" => {
                let gone = text("executionContextUniqueId");
                self.contexts.retain(|known| known.unique_id != gone);
            }
            "Runtime.executionContextsCleared" => self.contexts.retain(|known| known.child.as_deref() != child),
            "Page.frameNavigated" => {
                let failed = Some(text("frame.unreachableUrl")).filter(|url| !url.is_empty());
                let url = failed.unwrap_or_else(|| text("frame.url") + &text("frame.urlFragment"));
                return self.navigated(text("frame.id"), url);
            }
            "Page.navigatedWithinDocument" => return self.navigated(text("frameId"), text("url")),
            "Target.attachedToTarget" if ["iframe", "worker"].contains(&text("targetInfo.type").as_str()) => {
                let (info, frame) = (value_of(&params.get("targetInfo")), text("targetInfo.targetId"));
                let url = self.requested.remove(&frame).unwrap_or_else(|| text("targetInfo.url"));
                remember(&mut self.frames, frame, url);
                let awaits = (params.is_true("waitingForDebugger")).then(BTreeSet::new);
                self.children.push(Child { session: text("sessionId"), parent: child.map(String::from), info, awaits });
                return true;
            }
            "Target.detachedFromTarget" => {
                self.forget(&text("sessionId"));
                return true;
            }
            _ => {}
        }
        false
    }

    fn navigated(&mut self, frame: String, url: String) -> bool {
        let mut infos = [&mut self.info].into_iter().chain(self.children.iter_mut().map(|child| &mut child.info));
        let is_target = infos.rfind(|info| info["targetId"] == *frame).map(|info| info["url"] = url.as_str().into());
        remember(&mut self.frames, frame, url);
        is_target.is_some()
    }

    fn forget(&mut self, session: &str) {
        self.children.retain(|child| child.session != session);
        self.contexts.retain(|context| context.child.as_deref() != Some(session));
        while let Some(orphan) = self.children.iter().find(|child| child.parent.as_deref() == Some(session)) {
            self.forget(&orphan.session.clone());
        }
    }

    /// A blank pop-up has the origin of the frame that opened it.
    fn require_maker(&self, reach: &Reach) -> Result<()> {
        let is_main = |context: &Context| context.is_default && self.info["targetId"] == *context.frame;
        let main = self.url().starts_with("about:").then(|| self.context(None, is_main)).flatten();
        main.map_or(Ok(()), |main| reach.require(&main.origin))
    }

    /// Fails for a frame that is out of reach, and for what lies in one.
    pub fn require_child(&self, child: Option<&str>, reach: &Reach) -> Result<()> {
        let Some(child) = child.and_then(|session| self.child(session)) else { return self.require_maker(reach) };
        let url = child.info["targetId"].as_str().and_then(|frame| self.frames.get(frame).map(String::as_str));
        reach.require(url.or(child.info["url"].as_str()).unwrap_or_default())?;
        self.require_child(child.parent.as_deref(), reach)
    }

    pub fn require_context(&self, context: &Context, reach: &Reach) -> Result<()> {
        if context.is_extensions() {
            return Err(Error::new(ErrorCode::NotPermitted, "An extension's scripts are out of a client's reach."));
        }
        if reach.is_unlimited() {
            return Ok(());
        }
        // An isolated world has no origin of its own.
        let main = self.context(context.child.as_deref(), |other| other.is_default && other.frame == context.frame);
        let origin = main.map_or("", |main| &main.origin);
        match self.frames.get(&context.frame).filter(|url| !url.starts_with("about:")) {
            Some(url) => reach.require(url),
            None if origin_of(origin) == origin_of(self.url()) => Ok(()),
            None => reach.require(origin),
        }
    }
}
