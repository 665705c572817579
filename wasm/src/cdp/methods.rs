//! The allow-list of the methods that a client may send to a page. `special_methods.rs` has those that Tabtrace answers
//! itself.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MethodKind {
    /// The method neither reads a page's content nor sends input. Clients send these to every frame while they set it up,
    /// and refusing one makes the client give up or leaves the frame paused. So they are also allowed in an inaccessible
    /// frame, and during a pause.
    Setup,
    /// The method reads or changes a page.
    PageUse,
}

/// Each row has a domain, its `Setup` methods, and its `PageUse` methods.
const ALLOWED: &[(&str, &str, &str)] = &[
    (
        "Accessibility",
        "enable disable",
        "getAXNodeAndAncestors getChildAXNodes getFullAXTree getPartialAXTree getRootAXNode queryAXTree",
    ),
    ("Animation", "enable disable", "getCurrentTime getPlaybackRate seekAnimations setPaused setPlaybackRate"),
    ("Audits", "enable disable", ""),
    (
        "CSS",
        "enable disable",
        "forcePseudoState getBackgroundColors getComputedStyleForNode getInlineStylesForNode getMatchedStylesForNode \
         getMediaQueries getPlatformFontsForNode getStyleSheetText startRuleUsageTracking stopRuleUsageTracking \
         takeCoverageDelta",
    ),
    (
        "DOM",
        "enable disable",
        "describeNode discardSearchResults focus getAttributes getBoxModel getContentQuads getDocument \
         getFlattenedDocument getFrameOwner getNodeForLocation getOuterHTML getSearchResults getTopLayerElements \
         performSearch pushNodesByBackendIdsToFrontend querySelector querySelectorAll removeAttribute removeNode \
         requestChildNodes requestNode resolveNode scrollIntoViewIfNeeded setAttributeValue setFileInputFiles \
         setNodeValue setOuterHTML",
    ),
    ("DOMDebugger", "", "getEventListeners"),
    ("DOMSnapshot", "enable disable", "captureSnapshot"),
    ("DOMStorage", "enable disable", "clear getDOMStorageItems removeDOMStorageItem setDOMStorageItem"),
    (
        "Emulation",
        "clearDeviceMetricsOverride clearGeolocationOverride clearIdleOverride setAutoDarkModeOverride \
         setCPUThrottlingRate setDefaultBackgroundColorOverride setDeviceMetricsOverride setEmulatedMedia \
         setEmulatedVisionDeficiency setFocusEmulationEnabled setGeolocationOverride setIdleOverride setLocaleOverride \
         setScriptExecutionDisabled setScrollbarsHidden setTimezoneOverride setTouchEmulationEnabled setUserAgentOverride",
        "",
    ),
    (
        "Fetch",
        "enable disable continueRequest continueResponse continueWithAuth failRequest fulfillRequest",
        "getResponseBody takeResponseBodyAsStream",
    ),
    ("HeapProfiler", "enable disable collectGarbage", ""),
    ("IO", "close", "read"),
    (
        "Input",
        "setInterceptDrags",
        "cancelDragging dispatchDragEvent dispatchKeyEvent dispatchMouseEvent dispatchTouchEvent imeSetComposition \
         insertText synthesizePinchGesture synthesizeScrollGesture synthesizeTapGesture",
    ),
    ("Inspector", "enable disable", ""),
    ("Log", "enable disable clear", ""),
    (
        "Network",
        "enable disable emulateNetworkConditions emulateNetworkConditionsByRule overrideNetworkState setBlockedURLs \
         setBypassServiceWorker setCacheDisabled setExtraHTTPHeaders setUserAgentOverride",
        "getRequestPostData getResponseBody",
    ),
    (
        "Page",
        "enable disable addScriptToEvaluateOnNewDocument createIsolatedWorld getFrameTree \
         removeScriptToEvaluateOnNewDocument screencastFrameAck setFontFamilies setInterceptFileChooserDialog \
         setLifecycleEventsEnabled stopScreencast",
        "captureScreenshot captureSnapshot getLayoutMetrics getNavigationHistory getResourceTree handleJavaScriptDialog \
         navigate navigateToHistoryEntry printToPDF reload startScreencast stopLoading",
    ),
    ("Performance", "enable disable", "getMetrics"),
    (
        "Runtime",
        "enable disable addBinding releaseObject releaseObjectGroup removeBinding runIfWaitingForDebugger",
        "awaitPromise callFunctionOn evaluate getExceptionDetails getHeapUsage getProperties globalLexicalScopeNames \
         queryObjects",
    ),
];

/// Why some methods are not on the allow-list, by the prefixes of their names.
const REASONS: &[(&[&str], &str)] = &[
    (
        &["Target.createBrowserContext", "Target.disposeBrowserContext"],
        "there is one context, the profile itself. Use `browser.contexts()[0]` in Playwright, or `browser.newPage()` in \
         Puppeteer",
    ),
    (
        &["Browser.grantPermissions", "Browser.setPermission", "Browser.resetPermissions"],
        "only the person can give a site a permission, in the browser's settings",
    ),
    (&["Browser.setWindowBounds", "Browser.setContentsSize"], "the window is the person's. Set the page's viewport"),
    (&["Page.setBypassCSP", "Security."], "a page's protections are never weakened"),
    (
        &["Debugger.", "Profiler.", "HeapProfiler.", "Tracing."],
        "it would reach beyond the page, into extensions' scripts or other tabs",
    ),
];

/// Returns `None` for a method that is not on the allow-list.
pub fn kind_of(method: &str) -> Option<MethodKind> {
    let (domain, name) = method.split_once('.')?;
    let (_, setup, page_use) = ALLOWED.iter().find(|(known, ..)| *known == domain)?;
    let is_among = |names: &str| names.split_ascii_whitespace().any(|known| known == name);
    if is_among(page_use) {
        return Some(MethodKind::PageUse);
    }
    is_among(setup).then_some(MethodKind::Setup)
}

pub fn why_unsupported(method: &str) -> String {
    let reason = REASONS.iter().find(|(prefixes, _)| prefixes.iter().any(|prefix| method.starts_with(prefix)));
    let reason = reason.map_or("it is not among the methods that docs/cdp.md lists", |(_, reason)| reason);
    format!("{method:.80} is not supported through Tabtrace: {reason}.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cdp::special_methods::PageMethod;

    #[test]
    fn only_whole_listed_names_pass() {
        assert_eq!(kind_of("Runtime.evaluate"), Some(MethodKind::PageUse));
        assert_eq!(kind_of("Page.removeScriptToEvaluateOnNewDocument"), Some(MethodKind::Setup));
        for method in ["Runtime.eval", "Runtime.", "Audits.", "Runtime", "Debugger.enable", "Page.setBypassCSP", ""] {
            assert_eq!(kind_of(method), None, "{method}");
        }
    }

    #[test]
    fn the_manual_names_every_domain() {
        let manual = include_str!("../../../docs/cdp.md");
        for (domain, ..) in ALLOWED {
            assert!(manual.contains(&format!("`{domain}`")), "{domain}");
        }
    }

    /// A method that is on the allow-list but not in `FetchMethod` would bypass the checks of intercepted requests.
    #[test]
    fn every_fetch_method_goes_to_the_interceptor() {
        let (_, setup, page_use) = ALLOWED.iter().find(|(domain, ..)| *domain == "Fetch").unwrap();
        for name in setup.split_ascii_whitespace().chain(page_use.split_ascii_whitespace()) {
            assert!(matches!(PageMethod::of(&format!("Fetch.{name}")), Some(PageMethod::Fetch(_))), "{name}");
        }
    }
}
