//! What a client can leave changed in a page. All users of a tab have one debugger session between them, which does not
//! end with the client, so each change has to be taken back by name.

use serde_json::Value;

/// A method, the one that takes it back if that is another, and the parameters for that.
const UNDO: &[(&str, Option<&str>, &str)] = &[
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

/// The setting that a method belongs to, by the name of the method that sets it.
pub fn setting_of(method: &str) -> Option<&'static str> {
    UNDO.iter().find(|(set, clear, _)| *set == method || *clear == Some(method)).map(|(set, ..)| *set)
}

/// The command that takes a setting back.
pub fn undo(setting: &str) -> Option<(&'static str, Value)> {
    let (set, clear, params) = UNDO.iter().find(|(set, ..)| *set == setting)?;
    Some((clear.unwrap_or(set), serde_json::from_str(params).ok()?))
}

/// The setting that an event comes of, if it is not its domain's `enable`.
pub fn cause_of(event: &str) -> Option<&'static str> {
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
    fn every_setting_is_allowed_and_can_be_taken_back() {
        for (set, ..) in UNDO {
            let (clear, params) = undo(set).unwrap();
            assert!(kind_of(set).is_some() && kind_of(clear).is_some() && params.is_object(), "{set}");
            assert_eq!(setting_of(clear), Some(*set));
        }
    }
}
