//! Which frames, workers and script contexts of a visible page a client may use.

use tabtrace_schema::{Error, ErrorCode, Result};

use super::SiteAccess;
use crate::{
    driver::origin_of,
    worker::driver::cdp_clients::tab_targets::{ScriptContext, TabTargets},
};

/// The sensor's context has such an origin. Code in it could talk to the worker and read the extension's storage.
pub fn is_extension_origin(origin: &str) -> bool {
    origin.starts_with("chrome-extension:")
}

/// Fails for a cross-process frame or a worker that is inaccessible, or is inside one that is. `None` means the page.
pub fn require_target(child: Option<&str>, targets: &TabTargets, sites: &SiteAccess) -> Result<()> {
    let Some(child) = child.and_then(|session| targets.child(session)) else {
        return require_opener_if_blank(targets, sites);
    };
    let url = child.info["targetId"].as_str().and_then(|frame| targets.frame_url(frame));
    sites.require(url.or(child.info["url"].as_str()).unwrap_or_default())?;
    require_target(child.parent.as_deref(), targets, sites)
}

/// A blank pop-up has the origin of the frame that opened it, and can script that frame.
fn require_opener_if_blank(targets: &TabTargets, sites: &SiteAccess) -> Result<()> {
    if !targets.url().starts_with("about:") {
        return Ok(());
    }
    let main_world = targets.contexts(None).rfind(|it| it.is_default && targets.is_main_frame(&it.frame));
    main_world.map_or(Ok(()), |context| sites.require(&context.origin))
}

pub fn require_context(context: &ScriptContext, targets: &TabTargets, sites: &SiteAccess) -> Result<()> {
    if is_extension_origin(&context.origin) {
        return Err(Error::new(ErrorCode::NotPermitted, "An extension's scripts are out of a client's reach."));
    }
    if sites.is_unrestricted() {
        return Ok(());
    }
    if let Some(url) = targets.frame_url(&context.frame).filter(|url| !url.starts_with("about:")) {
        return sites.require(url);
    }
    // An isolated world has no origin of its own, so the origin is taken from the frame's main world.
    let main_world = targets.contexts(context.child.as_deref()).rfind(|it| it.is_default && it.frame == context.frame);
    let origin = main_world.map_or("", |context| &context.origin);
    if origin_of(origin) == origin_of(targets.url()) {
        return Ok(());
    }
    sites.require(origin)
}
