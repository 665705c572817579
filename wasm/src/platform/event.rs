//! The events that the browser sends to the worker.

use tabtrace_schema::payload::NavTrigger;

use super::{DownloadId, Port, RawJson, WindowId};
use crate::recorder::{DocumentId, Navigation, TabId};

pub enum PlatformEvent {
    Browser(BrowserEvent),
    /// The user pressed the keyboard shortcut that starts and stops a recording.
    Shortcut,
    /// The user pressed the keyboard shortcut that saves the last minutes.
    SaveShortcut,
    ScreenLock {
        is_locked: bool,
    },
    Alarm,
    NotificationClicked {
        id: String,
    },
    PortOpened(Port, PortSender),
    /// A relay has reached the worker over CDP, and offers this port as the way to the host.
    RelayOffered(Port),
    Cdp {
        tab: TabId,
        session: Option<String>,
        method: String,
        params: RawJson,
    },
    DebuggerDetached {
        tab: TabId,
        /// True if the user pressed Cancel on Chrome's debugging bar.
        by_user: bool,
    },
}

/// Who opened a port. All but `port_name` comes from Chrome, so a page cannot forge it.
#[derive(Clone, Default)]
pub struct PortSender {
    pub port_name: String,
    pub is_extension_page: bool,
    pub document: Option<DocumentId>,
    pub tab: Option<TabId>,
    pub frame: Option<i64>,
    pub url: String,
    pub origin: String,
    pub tab_url: String,
}

/// A change to a tab, a window or a download.
pub enum BrowserEvent {
    TabOpened {
        tab: TabId,
        opener: Option<TabId>,
        ts: i64,
    },
    /// A link or a script opened the tab, as opposed to the user through the browser's interface.
    PageOpenedTab {
        tab: TabId,
        opener: TabId,
        ts: i64,
    },
    TabActivated {
        tab: TabId,
        ts: i64,
    },
    WindowFocused {
        window: WindowId,
        ts: i64,
    },
    /// Another program has taken the focus from the browser's windows.
    FocusLost,
    TabRetitled {
        tab: TabId,
        title: String,
    },
    TabClosed {
        tab: TabId,
        ts: i64,
    },
    NavigationBegan(Navigation),
    NavigationCommitted(Navigation),
    NavigationFailed(Navigation),
    /// The URL changed without a new document.
    RouteChanged(Navigation, NavTrigger),
    /// A download got its file name, which is the first moment at which it can be described.
    DownloadNamed {
        download: DownloadId,
        ts: i64,
    },
}
