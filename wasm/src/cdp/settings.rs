//! The settings that a client can change in a page, and how to reset each. A setting lasts as long as the tab's debugger
//! session, which does not end when a client leaves.

use serde_json::Value;

/// Each row has the method that sets a setting, the method that resets it if that is another, and the reset's parameters.
const SETTINGS: &[(&str, Option<&str>, &str)] = &[
    ("Animation.setPlaybackRate", None, r#"{"playbackRate":1}"#),
    ("Emulation.setAutoDarkModeOverride", None, "{}"),
    ("Emulation.setCPUThrottlingRate", None, r#"{"rate":1}"#),
    ("Emulation.setDefaultBackgroundColorOverride", None, "{}"),
    ("Emulation.setDeviceMetricsOverride", Some("Emulation.clearDeviceMetricsOverride"), "{}"),
    ("Emulation.setEmulatedMedia", None, "{}"),
    ("Emulation.setEmulatedVisionDeficiency", None, r#"{"type":"none"}"#),
    ("Emulation.setGeolocationOverride", Some("Emulation.clearGeolocationOverride"), "{}"),
    ("Emulation.setIdleOverride", Some("Emulation.clearIdleOverride"), "{}"),
    ("Emulation.setLocaleOverride", None, "{}"),
    ("Emulation.setScriptExecutionDisabled", None, r#"{"value":false}"#),
    ("Emulation.setScrollbarsHidden", None, r#"{"hidden":false}"#),
    ("Emulation.setTimezoneOverride", None, r#"{"timezoneId":""}"#),
    ("Emulation.setTouchEmulationEnabled", None, r#"{"enabled":false}"#),
    ("Emulation.setUserAgentOverride", None, r#"{"userAgent":""}"#),
    ("Input.setInterceptDrags", None, r#"{"enabled":false}"#),
    (
        "Network.emulateNetworkConditions",
        None,
        r#"{"offline":false,"latency":0,"downloadThroughput":-1,"uploadThroughput":-1}"#,
    ),
    ("Network.emulateNetworkConditionsByRule", None, r#"{"offline":false,"matchedNetworkConditions":[]}"#),
    (
        "Network.overrideNetworkState",
        None,
        r#"{"offline":false,"latency":0,"downloadThroughput":-1,"uploadThroughput":-1}"#,
    ),
    ("Network.setBlockedURLs", None, r#"{"urls":[]}"#),
    ("Network.setBypassServiceWorker", None, r#"{"bypass":false}"#),
    ("Network.setCacheDisabled", None, r#"{"cacheDisabled":false}"#),
    ("Network.setExtraHTTPHeaders", None, r#"{"headers":{}}"#),
    ("Network.setUserAgentOverride", None, r#"{"userAgent":""}"#),
    ("Page.setInterceptFileChooserDialog", None, r#"{"enabled":false}"#),
    ("Page.setLifecycleEventsEnabled", None, r#"{"enabled":false}"#),
];

/// Returns the setting that the method sets or resets. A setting is named by the method that sets it.
pub fn setting_of(method: &str) -> Option<&'static str> {
    SETTINGS.iter().find(|(set, clear, _)| *set == method || *clear == Some(method)).map(|(set, ..)| *set)
}

/// Returns the method and the parameters that restore the browser's default.
pub fn reset_command(setting: &str) -> Option<(&'static str, Value)> {
    let (set, clear, params) = SETTINGS.iter().find(|(set, ..)| *set == setting)?;
    Some((clear.unwrap_or(set), serde_json::from_str(params).ok()?))
}

/// Most events are switched on by their domain's `enable`. For the others, this returns the setting that does it.
pub fn setting_that_causes(event: &str) -> Option<&'static str> {
    match event {
        "Input.dragIntercepted" => Some("Input.setInterceptDrags"),
        "Page.fileChooserOpened" => Some("Page.setInterceptFileChooserDialog"),
        "Page.lifecycleEvent" => Some("Page.setLifecycleEventsEnabled"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{super::methods::kind_of, *};

    #[test]
    fn every_setting_is_allowed_and_can_be_reset() {
        for (set, ..) in SETTINGS {
            let (clear, params) = reset_command(set).unwrap();
            assert!(kind_of(set).is_some() && kind_of(clear).is_some() && params.is_object(), "{set}");
            assert_eq!(setting_of(clear), Some(*set));
        }
    }
}
