//! Recognising Chrome's errors for a debugger that has left its tab. They have no code, so only their text tells.

use tabtrace_schema::Error;

const DETACHED: &str = "Detached";
const DETACHED_IN_FLIGHT: &str = "Detached while";
const NOT_ATTACHED: &str = "not attached";
const NO_TAB: &str = "No tab with";
const NO_SESSION: &str = "Session with given id";
/// The tab shows a page or a frame that is closed to extensions.
const NO_ACCESS: &str = "Cannot access";

/// True if a request failed because the debugger is not on the tab, or left before the reply.
pub fn is_detached(error: &Error) -> bool {
    [DETACHED, NOT_ATTACHED, NO_ACCESS].iter().any(|text| error.message.contains(text))
}

/// True if the request had been sent when the debugger left, so that the page may have acted on it. Chrome says this,
/// for example, of a click that closes its own tab.
pub fn was_detached_in_flight(error: &Error) -> bool {
    error.message.contains(DETACHED_IN_FLIGHT)
}

/// True if a request failed because the tab, or the session of a frame or a worker, has gone.
pub fn is_target_gone(error: &Error) -> bool {
    [DETACHED_IN_FLIGHT, NOT_ATTACHED, NO_TAB, NO_SESSION].iter().any(|text| error.message.contains(text))
}
