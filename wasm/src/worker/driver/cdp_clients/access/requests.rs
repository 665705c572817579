//! Which paused requests a client may intercept, and whether they may go on afterwards.

use tabtrace_schema::Result;
use url::Url;

use super::{SiteAccess, frames::require_target};
use crate::{
    cdp::Interception,
    driver::Access,
    worker::{
        driver::cdp_clients::{
            interception::PausedRequest, sessions::TargetRef, tab_targets::TabTargets, tabs::ClientTabs,
        },
        errors::invalid,
    },
};

/// What happens to a paused request before any client sees it.
pub enum FirstCheck {
    Pass,
    Abort,
    /// The worker's loop decides, because it can ask the user.
    LeaveToLoop,
}

pub fn first_check(request: &PausedRequest, sites: &SiteAccess) -> FirstCheck {
    if !request.is_navigation() {
        return FirstCheck::Pass;
    }
    let is_in_page_session = matches!(request.target, TargetRef::Page(_, None));
    match sites.access(request.url()) {
        Access::Open => FirstCheck::Pass,
        _ if is_in_page_session => FirstCheck::LeaveToLoop,
        Access::Refused(_, false) => FirstCheck::Abort,
        _ => FirstCheck::Pass,
    }
}

/// A client may intercept a request to an inaccessible site only where that cannot open the site to it. Whoever answers
/// for a document writes scripts for its origin, and CORS headers on a response or a preflight let the page read the site.
pub fn may_intercept(request: &PausedRequest, targets: &TabTargets, sites: &SiteAccess) -> bool {
    let TargetRef::Page(_, child) = &request.target else { return false };
    let could_open_site =
        request.is_for_document() || Interception::is_response(&request.event) || is_preflight(request);
    require_target(child.as_deref(), targets, sites).is_ok() && (!could_open_site || sites.allows(request.url()))
}

fn is_preflight(request: &PausedRequest) -> bool {
    let request = &request.event["request"];
    let mut headers = request["headers"].as_object().into_iter().flatten();
    request["method"] == "OPTIONS"
        && headers.any(|(name, _)| name.eq_ignore_ascii_case("access-control-request-method"))
}

/// Checks the `url` of `Fetch.continueRequest`. The URL is normalised first, as Chrome will normalise it.
pub fn require_rewritten_url(request: &PausedRequest, url: &str, sites: &SiteAccess) -> Result<()> {
    if url == request.url() {
        return Ok(());
    }
    sites.require(Url::parse(url).map_err(|_| invalid("Invalid url."))?.as_str())
}

/// Checks a request again before it goes on, because the policy and the grants may have changed while a client held it.
pub fn require_still_allowed(request: &PausedRequest, tabs: &ClientTabs, sites: &SiteAccess) -> Result<()> {
    if let Some(rewritten) = request.continue_params["url"].as_str().filter(|url| *url != request.url()) {
        sites.require(rewritten)?;
    }
    if request.is_auth_challenge || !request.is_for_document() {
        return Ok(());
    }
    let frame = request.event["frameId"].as_str().unwrap_or_default();
    if request.target.tab().and_then(|tab| tabs.get(tab)).is_none_or(|targets| targets.is_main_frame(frame)) {
        return sites.require(request.url());
    }
    // A frame may load from a site that merely has no grant or is missing from the allow-list. Clients cannot read it.
    match sites.access(request.url()) {
        Access::Refused(error, false) => Err(error),
        _ => Ok(()),
    }
}
