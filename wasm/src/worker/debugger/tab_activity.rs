//! What is going on in a tab, as the debugger tells it. It is kept by the listener, so a command sees it without delay.

use std::collections::HashMap;

use crate::platform::{RawJson, now};
use tabtrace_schema::{EXTENSION_ID, Error, drive::OpenDialog};

/// A navigation that a page has asked for has begun by then, or never will.
const REQUEST_WAIT_MS: i64 = 1000;
const MAX_UNDER_WAY: usize = 1000;
const MAX_CONTEXTS: usize = 200;
/// What a page may be waiting for before it shows the outcome of an action.
const AWAITED: &[&str] = &["Document", "XHR", "Fetch", "Script", "Stylesheet"];
/// Stands for the code of a request that set out before the debugger was there, as a pop-up's does.
pub const UNSEEN_FAILURE: &str = "net::ERR_FAILED";

/// A session of the debugger; the tab's own has no id.
pub type Session = Option<String>;

#[derive(Default)]
pub struct TabActivity {
    pub main_frame: String,
    requested: Option<i64>,
    document_request: Option<String>,
    is_parsing: bool,
    /// Requests and loading frames, each with when it began.
    under_way: HashMap<String, i64>,
    /// Rises whenever one of those begins or ends.
    pub activity: u64,
    /// Pictures on their way, each with its place among all that were asked for.
    pictures: HashMap<String, u64>,
    pub pictures_asked: u64,
    pub navigations: u64,
    pub status: Option<u16>,
    /// The browser's code for the main document's failure to load, while its error page is shown.
    pub failure: Option<String>,
    last_failure: Option<String>,
    pub dialog: Option<OpenDialog>,
    /// The address of the frame that opened it.
    pub dialog_url: String,
    /// The page's process has died, and nothing has been loaded in its place.
    pub has_crashed: bool,
    pub errors: u64,
    pub windows: u64,
    pub download: Option<String>,
    /// The file dialog that was intercepted, by its input, and whether that takes several files.
    pub chooser: Option<(Session, i64, bool)>,
    /// The sensors' script contexts.
    pub contexts: Vec<(Session, i64)>,
    /// How many navigations are held for the person's answer, and why the last one was refused.
    pub asking: u32,
    pub refusal: Option<Error>,
    /// The tab is the driver's own, and each page in it is an empty one that no server is asked for.
    pub is_scratch: bool,
}

impl TabActivity {
    /// Whether the main document is being replaced, or has not been parsed yet.
    pub fn is_leaving(&self) -> bool {
        self.document_request.is_some()
            || self.is_parsing
            || self.requested.is_some_and(|at| (0..REQUEST_WAIT_MS).contains(&(now() - at)))
    }

    pub fn is_busy_since(&self, ts: i64) -> bool {
        self.under_way.values().any(|&began| began >= ts)
    }

    /// Whether a picture is on its way that was asked for after `asked` others.
    pub fn awaits_picture_after(&self, asked: u64) -> bool {
        self.pictures.values().any(|&place| place >= asked)
    }

    pub fn question_opened(&mut self) {
        self.asking += 1;
    }

    pub fn question_closed(&mut self) {
        self.asking = self.asking.saturating_sub(1);
    }

    fn began(&mut self, id: String) {
        if self.under_way.len() >= MAX_UNDER_WAY {
            self.under_way.clear();
        }
        self.under_way.insert(id, now());
        self.activity += 1;
    }

    fn ended(&mut self, id: &str) {
        self.activity += u64::from(self.under_way.remove(id).is_some());
        self.document_request.take_if(|request| request == id);
        self.pictures.remove(id);
    }

    pub fn update(&mut self, session: &Session, method: &str, params: &RawJson) {
        let text = |path: &str| params.text(path);
        match method {
            "Network.requestWillBeSent" if AWAITED.contains(&text("type").as_str()) => {
                if text("type") == "Document" {
                    self.requested = None;
                    if text("frameId") == self.main_frame {
                        self.document_request = Some(text("requestId"));
                    }
                }
                self.began(text("requestId"));
            }
            "Network.requestWillBeSent" if text("type") == "Image" => {
                if self.pictures.len() >= MAX_UNDER_WAY {
                    self.pictures.clear();
                }
                self.pictures.insert(text("requestId"), self.pictures_asked);
                self.pictures_asked += 1;
            }
            "Network.responseReceived" if self.under_way.contains_key(&text("requestId")) => {
                let status = params.read("response.status");
                self.errors += u64::from(status >= Some(400));
                if self.document_request == Some(text("requestId")) {
                    self.status = status;
                }
            }
            // The document's own request ends only once it is parsed, or has turned into a download.
            "Network.loadingFinished" => self.ended(&text("requestId")),
            "Network.loadingFailed" => {
                self.errors += u64::from(!params.is_true("canceled"));
                if self.document_request == Some(text("requestId")) {
                    self.last_failure = Some(text("errorText"));
                }
                self.ended(&text("requestId"));
            }
            "Page.frameRequestedNavigation" if text("disposition") == "currentTab" => {
                self.requested = text("url").starts_with("http").then(now);
            }
            "Page.frameRequestedNavigation" if text("disposition") == "download" => {}
            "Page.frameRequestedNavigation" | "Page.windowOpen" => self.windows += 1,
            "Page.frameStartedLoading" => self.began(text("frameId")),
            "Page.frameStoppedLoading" | "Page.frameDetached" => {
                self.ended(&text("frameId"));
                if text("frameId") == self.main_frame {
                    (self.is_parsing, self.requested) = (false, None);
                }
            }
            "Page.frameNavigated" if text("frame.id") == self.main_frame => {
                let has_failed = !text("frame.unreachableUrl").is_empty();
                self.failure = has_failed.then(|| self.last_failure.take().unwrap_or_else(|| UNSEEN_FAILURE.into()));
                (self.is_parsing, self.requested, self.document_request) = (text("type") == "Navigation", None, None);
                self.under_way.retain(|id, _| *id == self.main_frame);
                self.navigations += 1;
            }
            "Page.navigatedWithinDocument" => {
                self.requested = None;
                self.navigations += u64::from(text("frameId") == self.main_frame);
            }
            "Inspector.targetCrashed" if session.is_none() => {
                (self.has_crashed, self.is_parsing, self.dialog) = (true, false, None);
                self.under_way.clear();
            }
            "Inspector.targetReloadedAfterCrash" if session.is_none() => self.has_crashed = false,
            "Page.domContentEventFired" => self.is_parsing = false,
            "Page.javascriptDialogOpening" => {
                self.dialog = Some(OpenDialog { kind: text("type"), message: text("message") });
                self.dialog_url = text("url");
            }
            "Page.javascriptDialogClosed" => self.dialog = None,
            "Page.downloadWillBegin" => (self.download, self.requested) = (Some(text("url")), None),
            "Page.fileChooserOpened" => {
                self.chooser =
                    params.read("backendNodeId").map(|node| (session.clone(), node, text("mode") == "selectMultiple"));
            }
            "Runtime.executionContextCreated" if text("context.origin").ends_with(EXTENSION_ID) => {
                self.contexts.drain(..self.contexts.len().saturating_sub(MAX_CONTEXTS));
                self.contexts.extend(params.read("context.id").map(|id| (session.clone(), id)));
            }
            "Runtime.exceptionThrown" => self.errors += 1,
            "Runtime.consoleAPICalled" => self.errors += u64::from(text("type") == "error"),
            _ => {}
        }
    }
}
