//! The methods that are passed on to a page. `Browser`, `Target` and cookies are answered by Tabtrace itself.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Gives nothing of a page's content and no input. Clients send these to every frame and give up a page in which one
    /// fails, or a page waits for them. So they also pass in a frame that is out of reach, and during a pause.
    Upkeep,
    Use,
}

/// A domain, its methods for upkeep, and those for use.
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

/// By the beginning of a method's name.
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

pub fn kind_of(method: &str) -> Option<Kind> {
    let (domain, name) = method.split_once('.')?;
    let (_, upkeep, uses) = ALLOWED.iter().find(|(known, ..)| *known == domain)?;
    let is_in = |names: &str| names.split_ascii_whitespace().any(|known| known == name);
    is_in(uses).then_some(Kind::Use).or_else(|| is_in(upkeep).then_some(Kind::Upkeep))
}

/// Why a client does not have this method.
pub fn refusal(method: &str) -> String {
    let reason = REASONS.iter().find(|(starts, _)| starts.iter().any(|start| method.starts_with(start)));
    let reason = reason.map_or("it is not among the methods that docs/cdp.md lists", |(_, reason)| reason);
    format!("{method:.80} is not supported through Tabtrace: {reason}.")
}

/// Whether the parameters of a key's or the mouse's event can paste. On Linux the middle button does.
pub fn pastes(key: &Value) -> bool {
    const CONTROL_OR_META: i64 = 2 | 4;
    const SHIFT: i64 = 8;
    let is = |name: &str, code: &str, number: u64| {
        key["key"].as_str().is_some_and(|key| key.eq_ignore_ascii_case(name))
            || key["code"] == code
            || key["windowsVirtualKeyCode"] == number
    };
    let (held, commands) = (key["modifiers"].as_i64().unwrap_or_default(), key["commands"].to_string());
    commands.to_lowercase().contains("paste")
        || key["button"] == "middle"
        || (is("v", "KeyV", 86) && held & CONTROL_OR_META != 0)
        || (is("Insert", "Insert", 45) && held & SHIFT != 0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_whole_listed_names_pass() {
        assert_eq!(kind_of("Runtime.evaluate"), Some(Kind::Use));
        assert_eq!(kind_of("Page.removeScriptToEvaluateOnNewDocument"), Some(Kind::Upkeep));
        for method in ["Runtime.eval", "Runtime.", "Audits.", "Runtime", "Debugger.enable", "Page.setBypassCSP", ""] {
            assert_eq!(kind_of(method), None, "{method}");
        }
    }

    #[test]
    fn the_manual_names_every_domain() {
        let manual = include_str!("../../../docs/cdp.md");
        ALLOWED.iter().for_each(|(domain, ..)| assert!(manual.contains(&format!("`{domain}`")), "{domain}"));
    }

    #[test]
    fn a_paste_is_known_by_any_of_its_names() {
        for (key, expected) in [
            (json!({ "key": "V", "modifiers": 10 }), true),
            (json!({ "windowsVirtualKeyCode": 45, "modifiers": 8 }), true),
            (json!({ "key": "a", "commands": ["PasteAndMatchStyle"] }), true),
            (json!({ "key": "v", "modifiers": -14 }), true),
            (json!({ "type": "mouseReleased", "button": "middle" }), true),
            (json!({ "type": "mouseReleased", "button": "left", "modifiers": 2 }), false),
            (json!({ "key": "V", "code": "KeyV", "modifiers": 8 }), false),
            (json!({ "key": "a", "modifiers": 2, "commands": ["selectAll"] }), false),
        ] {
            assert_eq!(pastes(&key), expected, "{key}");
        }
    }
}
