//! What is going on in a tab, according to its CDP events. The listener updates this as each event arrives, so a command
//! sees a change without waiting for the worker's loop.
//!
//! Every event of a flood passes through here before the rate limit. Events are therefore not parsed as a whole, and
//! each case reads only the fields that it needs.

use std::collections::HashMap;

use tabtrace_schema::{EXTENSION_ID, Error, drive::OpenDialog};

use crate::platform::{RawJson, now};

/// A navigation that a page has requested starts within this time, or never.
const NAVIGATION_START_TIMEOUT_MS: i64 = 1000;
const MAX_PENDING_LOADS: usize = 1000;
const MAX_CONTEXTS: usize = 200;
/// The types of resource that a page may need before it can show the outcome of an action.
const AWAITED_RESOURCE_TYPES: &[&str] = &["Document", "XHR", "Fetch", "Script", "Stylesheet"];
/// The error code that is assumed for a request that failed before the debugger attached, as a pop-up's can.
pub const UNSEEN_FAILURE: &str = "net::ERR_FAILED";

/// The id of a CDP session. The tab's own session has none.
pub type Session = Option<String>;

#[derive(Default)]
pub struct TabActivity {
    pub main_frame: String,
    /// When the page requested a navigation that has not started yet.
    navigation_requested_at: Option<i64>,
    /// The id of the main document's request, while that is in flight.
    document_request: Option<String>,
    is_parsing: bool,
    /// The ids of the requests and frames that are loading, each with its start time.
    pending_loads: HashMap<String, i64>,
    /// Counts each start and each end of a load.
    pub load_event_count: u64,
    /// The ids of the image requests in flight, each with the value that `image_request_count` had before it.
    pending_images: HashMap<String, u64>,
    pub image_request_count: u64,
    /// Counts the main frame's navigations, including those within a document.
    pub navigation_count: u64,
    /// The HTTP status of the main document.
    pub status: Option<u16>,
    /// Chrome's error code, while the tab shows the error page for a main document that failed to load.
    pub load_failure: Option<String>,
    /// The error code of the main document's request, until the error page commits.
    uncommitted_failure: Option<String>,
    pub dialog: Option<OpenDialog>,
    /// The URL of the frame that opened the dialog.
    pub dialog_url: String,
    /// True if the page's process has died and nothing has been loaded since.
    pub has_crashed: bool,
    /// Counts failed requests, uncaught exceptions and console errors.
    pub error_count: u64,
    /// Counts the page's attempts to open a tab or a window.
    pub new_window_count: u64,
    pub download_url: Option<String>,
    pub file_chooser: Option<FileChooser>,
    /// True while a command opens a file dialog in order to answer it.
    pub intercepts_file_dialogs: bool,
    /// The ids of the script contexts in which sensors run, oldest first.
    pub sensor_contexts: Vec<(Session, i64)>,
    /// How many navigations are held until the user answers.
    open_questions: u32,
    /// Why the last navigation was refused. The command that caused the navigation takes this and fails with it.
    pub refusal: Option<Error>,
    /// True for the driver's scratch tab, in which every request gets an empty page and never reaches a server.
    pub is_scratch: bool,
}

/// The file dialog that the page opened last.
pub struct FileChooser {
    pub session: Session,
    /// The `<input type=file>` that the dialog is for.
    pub backend_node_id: i64,
    pub is_multiple: bool,
}

impl TabActivity {
    /// True while the main document is being replaced, or has not been parsed yet.
    pub fn is_navigating(&self) -> bool {
        self.document_request.is_some()
            || self.is_parsing
            || self.navigation_requested_at.is_some_and(|at| (0..NAVIGATION_START_TIMEOUT_MS).contains(&(now() - at)))
    }

    /// True if a load that started at or after `ts` has not ended.
    pub fn has_pending_load_since(&self, ts: i64) -> bool {
        self.pending_loads.values().any(|&started_at| started_at >= ts)
    }

    /// True if an image is loading that was requested after `image_request_count` had the value `count`.
    pub fn has_pending_image_since(&self, count: u64) -> bool {
        self.pending_images.values().any(|&number| number >= count)
    }

    pub fn has_open_question(&self) -> bool {
        self.open_questions > 0
    }

    pub fn question_opened(&mut self) {
        self.open_questions += 1;
    }

    pub fn question_closed(&mut self) {
        self.open_questions = self.open_questions.saturating_sub(1);
    }

    pub fn update(&mut self, session: &Session, method: &str, params: &RawJson) {
        match method.split_once('.') {
            Some(("Network", event)) => self.handle_network_event(event, params),
            Some(("Page", event)) => self.handle_page_event(session, event, params),
            Some(("Inspector", "targetCrashed")) if session.is_none() => {
                self.has_crashed = true;
                self.is_parsing = false;
                self.dialog = None;
                self.pending_loads.clear();
            }
            Some(("Inspector", "targetReloadedAfterCrash")) if session.is_none() => self.has_crashed = false,
            Some(("Runtime", "executionContextCreated")) if params.text("context.origin").ends_with(EXTENSION_ID) => {
                self.sensor_contexts.drain(..self.sensor_contexts.len().saturating_sub(MAX_CONTEXTS));
                self.sensor_contexts.extend(params.read("context.id").map(|id| (session.clone(), id)));
            }
            Some(("Runtime", "exceptionThrown")) => self.error_count += 1,
            Some(("Runtime", "consoleAPICalled")) if params.text("type") == "error" => self.error_count += 1,
            _ => {}
        }
    }

    fn handle_network_event(&mut self, event: &str, params: &RawJson) {
        match event {
            "requestWillBeSent" => self.handle_request(params),
            "responseReceived" => {
                let id = params.text("requestId");
                if self.pending_loads.contains_key(&id) {
                    let status = params.read("response.status");
                    self.error_count += u64::from(status >= Some(400));
                    if self.document_request == Some(id) {
                        self.status = status;
                    }
                }
            }
            // A document's request finishes only once the document is parsed, or has turned into a download.
            "loadingFinished" => self.end_load(&params.text("requestId")),
            "loadingFailed" => {
                let id = params.text("requestId");
                self.error_count += u64::from(!params.is_true("canceled"));
                if self.document_request.as_ref() == Some(&id) {
                    self.uncommitted_failure = Some(params.text("errorText"));
                }
                self.end_load(&id);
            }
            _ => {}
        }
    }

    fn handle_request(&mut self, params: &RawJson) {
        let resource_type = params.text("type");
        if resource_type == "Document" {
            self.navigation_requested_at = None;
            if params.text("frameId") == self.main_frame {
                self.document_request = Some(params.text("requestId"));
            }
        }
        if AWAITED_RESOURCE_TYPES.contains(&resource_type.as_str()) {
            self.start_load(params.text("requestId"));
        } else if resource_type == "Image" {
            if self.pending_images.len() >= MAX_PENDING_LOADS {
                self.pending_images.clear();
            }
            self.pending_images.insert(params.text("requestId"), self.image_request_count);
            self.image_request_count += 1;
        }
    }

    fn handle_page_event(&mut self, session: &Session, event: &str, params: &RawJson) {
        match event {
            "frameRequestedNavigation" => match params.text("disposition").as_str() {
                "currentTab" => self.navigation_requested_at = params.text("url").starts_with("http").then(now),
                "download" => {}
                _ => self.new_window_count += 1,
            },
            "windowOpen" => self.new_window_count += 1,
            "frameStartedLoading" => self.start_load(params.text("frameId")),
            "frameStoppedLoading" | "frameDetached" => {
                let frame = params.text("frameId");
                self.end_load(&frame);
                if frame == self.main_frame {
                    self.is_parsing = false;
                    self.navigation_requested_at = None;
                }
            }
            "frameNavigated" if params.text("frame.id") == self.main_frame => self.handle_commit(params),
            "navigatedWithinDocument" => {
                self.navigation_requested_at = None;
                self.navigation_count += u64::from(params.text("frameId") == self.main_frame);
            }
            "domContentEventFired" => self.is_parsing = false,
            "javascriptDialogOpening" => {
                self.dialog = Some(OpenDialog { kind: params.text("type"), message: params.text("message") });
                self.dialog_url = params.text("url");
            }
            "javascriptDialogClosed" => self.dialog = None,
            "downloadWillBegin" => {
                self.download_url = Some(params.text("url"));
                self.navigation_requested_at = None;
            }
            "fileChooserOpened" => {
                let is_multiple = params.text("mode") == "selectMultiple";
                let chooser = |backend_node_id| FileChooser { session: session.clone(), backend_node_id, is_multiple };
                self.file_chooser = params.read("backendNodeId").map(chooser);
            }
            _ => {}
        }
    }

    /// The main frame has a new document.
    fn handle_commit(&mut self, params: &RawJson) {
        let has_failed = !params.text("frame.unreachableUrl").is_empty();
        self.load_failure =
            has_failed.then(|| self.uncommitted_failure.take().unwrap_or_else(|| UNSEEN_FAILURE.into()));
        // A page that is restored from the back-forward cache has another type, and is not parsed again.
        self.is_parsing = params.text("type") == "Navigation";
        self.navigation_requested_at = None;
        self.document_request = None;
        self.pending_loads.retain(|id, _| *id == self.main_frame);
        self.navigation_count += 1;
    }

    fn start_load(&mut self, id: String) {
        if self.pending_loads.len() >= MAX_PENDING_LOADS {
            self.pending_loads.clear();
        }
        self.pending_loads.insert(id, now());
        self.load_event_count += 1;
    }

    fn end_load(&mut self, id: &str) {
        self.load_event_count += u64::from(self.pending_loads.remove(id).is_some());
        self.document_request.take_if(|request| request == id);
        self.pending_images.remove(id);
    }
}
