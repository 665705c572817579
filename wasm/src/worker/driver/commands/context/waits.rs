//! The things that a command can wait for, and the error that it gives when the time for one runs out.

use tabtrace_schema::{Error, ErrorCode};

/// An entry in a command's log. Entries hold no page text, so an error that is made from one needs no redaction.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// For the commands that are acting on the same page to end.
    Turn,
    Debugger,
    /// For the user to grant an origin or approve a step.
    User,
    BrowserReply,
    SensorAnswer,
    /// For the recorder to handle the messages that a sensor has posted.
    Recorder,
    /// For a main document that has a sensor.
    Document,
    /// For the server's response to a `navigate` command.
    NavigationResponse,
    NavigationCommit,
    ElementToAppear,
    ElementToBeVisible,
    ElementToBeEnabled,
    ElementToStopMoving,
    ElementToBeUncovered,
    /// For the element's document to see the pointer move onto it.
    PointerToArrive,
    /// For an image that the page requested when the pointer moved onto the element.
    HoverImage,
    /// For a checkbox or a scroll offset to show the effect of the input.
    InputEffect,
    ListOption,
    FileDialog,
    DownloadToBegin,
    DownloadToFinish,
    /// For a screenshot in which the position of every secret is certain.
    MaskableScreenshot,
    /// For the time or the condition that a `wait` command names.
    CallersCondition,
    Requests,
    QuietFrame,
    /// For the new tabs and the errors that an action has caused to be reported.
    SideEffects,
    TabToClose,
}

impl Wait {
    /// Returns `None` for a wait that has no error of its own, or whose error has to quote the page.
    pub(super) fn timeout_error(self, timeout_ms: i64) -> Option<Error> {
        let download = |problem: &str| {
            format!(
                "{problem} within {timeout_ms} ms. The browser may be asking where to save it, or whether to keep it."
            )
        };
        let (code, message): (_, &str) = match self {
            Self::Turn => (
                ErrorCode::Timeout,
                "Another command is still at work on this page, or waits for the person's answer. Try again, or use \
                 another page.",
            ),
            Self::Debugger => (
                ErrorCode::Timeout,
                "The page does not answer the debugger. It may show a dialog from before; answer that in the browser.",
            ),
            Self::NavigationResponse => (
                ErrorCode::Timeout,
                &format!(
                    "The page did not arrive within {timeout_ms} ms. Its server is slow, or the page before it hangs \
                     and has to be closed."
                ),
            ),
            Self::ElementToBeVisible => (
                ErrorCode::TargetNotVisible,
                "The element is in the page but not visible. Open what holds it first, such as its menu or tab.",
            ),
            Self::ElementToBeEnabled => (
                ErrorCode::TargetDisabled,
                "The element is disabled. Something else in the page may have to be done first.",
            ),
            Self::ElementToStopMoving => (
                ErrorCode::Timeout,
                "The element kept moving, or being drawn anew. Wait for the page, or click a point.",
            ),
            Self::PointerToArrive => (
                ErrorCode::TargetNotVisible,
                "The pointer did not arrive on the element, so nothing was pressed. Its frame may be rotated or \
                 mirrored, or the page pinch-zoomed. Take a screenshot, and give a point in place of the element.",
            ),
            Self::FileDialog => (
                ErrorCode::TargetNotEditable,
                "The element was clicked, and opened no file dialog. Name the file input, or its button.",
            ),
            Self::DownloadToBegin => (ErrorCode::Timeout, &download("No download began")),
            Self::DownloadToFinish => (ErrorCode::Timeout, &download("The download has not finished")),
            Self::MaskableScreenshot => (
                ErrorCode::Timeout,
                "No picture could be taken in which the place of every secret field is certain. Wait for the page to \
                 come to rest, and undo any pinch zoom.",
            ),
            _ => return None,
        };
        Some(Error::new(code, message))
    }
}
