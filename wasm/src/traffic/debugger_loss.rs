//! The reasons why a tab has no debugger, and their wording for the trace, the popup and callers.

#[derive(Clone, Debug, PartialEq)]
pub enum DebuggerLoss {
    /// The user pressed Cancel on Chrome's debugging bar.
    Cancelled,
    /// Another extension has a frame in the page, so Chrome does not allow the debugger.
    ForeignFrame,
    /// The browser refused to attach, for the given reason.
    Refused(String),
    /// The debugger was detached, and could be attached again at once.
    Interrupted,
}

impl DebuggerLoss {
    /// Classifies the error from a failed attempt to attach.
    pub fn of(error: String) -> Self {
        if error.contains("chrome-extension://") { Self::ForeignFrame } else { Self::Refused(error) }
    }

    pub fn cause(&self) -> &'static str {
        match self {
            Self::Cancelled => "debugger_cancelled",
            Self::ForeignFrame => "debugger_blocked",
            Self::Refused(_) => "debugger_unavailable",
            Self::Interrupted => "debugger_detached",
        }
    }

    pub fn for_caller(&self) -> String {
        let why = match self {
            Self::ForeignFrame => "another extension, such as a password manager, has a frame in it",
            Self::Refused(reason) => reason.trim_end_matches('.'),
            Self::Cancelled | Self::Interrupted => "it was detached",
        };
        format!("The debugger cannot be on this page: {why}. Try again once that has changed, or navigate elsewhere.")
    }

    pub fn detail(&self) -> String {
        let rest = "Steps go on, without network, console or pictures";
        match self {
            Self::Cancelled => {
                format!("Cancel was pressed on the debugging bar. {rest}. Pause and Resume brings those back.")
            }
            Self::ForeignFrame => {
                format!(
                    "Another extension, such as a password manager, has a frame in this page. {rest}, until it has gone."
                )
            }
            Self::Refused(reason) => {
                format!("The browser refused the debugger ({}). {rest}.", reason.trim_end_matches('.'))
            }
            Self::Interrupted => "The debugger was off for a moment. Requests or console lines may be missing.".into(),
        }
    }
}
