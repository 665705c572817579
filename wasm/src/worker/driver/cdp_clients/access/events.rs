//! Which of a visible page's events a client may see, and which of them lose their credentials first.

use serde_json::Value;

use super::{
    SiteAccess, cookies, credentials,
    frames::{is_extension_origin, require_context, require_target},
};
use crate::{platform::RawJson, worker::driver::cdp_clients::tab_targets::TabTargets};

/// Events with these prefixes are sent even from an inaccessible frame, or a client would wait for the frame for ever.
/// The ends of requests are among them, because the request for the frame's own document began in its parent.
const LIFECYCLE_EVENTS: &[&str] = &[
    "Inspector.",
    "Network.loadingFailed",
    "Network.loadingFinished",
    "Page.frame",
    "Page.lifecycleEvent",
    "Runtime.executionContext",
];

/// `targets` must not have been updated with the event yet.
pub fn is_visible(
    child: Option<&str>,
    method: &str,
    params: &RawJson,
    targets: &TabTargets,
    sites: &SiteAccess,
) -> bool {
    let context_at = |path| {
        let id = params.read::<i64>(path)?;
        targets.contexts(child).rfind(|context| context.id == id)
    };
    let is_accessible = |path| context_at(path).is_none_or(|it| require_context(it, targets, sites).is_ok());
    let is_allowed = match method {
        // Chrome announces every context again when the worker enables the domain again.
        "Runtime.executionContextCreated" => {
            let unique_id = params.read::<String>("context.uniqueId");
            let is_repeat = targets.contexts(child).any(|known| Some(&known.unique_id) == unique_id.as_ref());
            !is_repeat && !is_extension_origin(&params.text("context.origin"))
        }
        "Runtime.executionContextDestroyed" => {
            !context_at("executionContextId").is_some_and(|context| is_extension_origin(&context.origin))
        }
        "Runtime.consoleAPICalled" | "Runtime.bindingCalled" => is_accessible("executionContextId"),
        "Runtime.exceptionThrown" => is_accessible("exceptionDetails.executionContextId"),
        _ if method.starts_with("DOMStorage.") => sites.allows(&params.text("storageId.securityOrigin")),
        // Clients get their own `Target` events, which name their own sessions.
        _ => !method.starts_with("Target."),
    };
    is_allowed
        && (LIFECYCLE_EVENTS.iter().any(|prefix| method.starts_with(prefix))
            || sites.is_unrestricted()
            || require_target(child, targets, sites).is_ok())
}

/// Takes a `Network` event. Unless its request is known to be to an accessible site, returns its parameters as JSON
/// without credentials.
pub fn strip_if_inaccessible(
    method: &str,
    params: &RawJson,
    targets: &TabTargets,
    sites: &SiteAccess,
) -> Option<String> {
    let request_id = params.get("requestId").as_string()?;
    let parse = || params.parse::<Value>().unwrap_or_default();
    let is_accessible = match method {
        // These have no headers.
        "Network.dataReceived" | "Network.loadingFinished" => true,
        // This event can arrive before its request, so the host is taken from its own headers.
        "Network.requestWillBeSentExtraInfo" => cookies::allows_raw_headers(&parse(), sites),
        // For a redirect, this event names no host, and can arrive after the next request with the same id.
        "Network.responseReceivedExtraInfo" if matches!(params.read::<u16>("statusCode"), Some(300..400)) => false,
        _ => {
            params.get("redirectResponse.url").as_string().is_none_or(|url| sites.allows(&url))
                && targets.request_url(&request_id).is_some_and(|url| sites.allows(url))
        }
    };
    if is_accessible {
        return None;
    }
    let mut params = parse();
    credentials::strip(&mut params);
    Some(params.to_string())
}
