//! Which requests and which targets a client has asked for.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The parameters of `Fetch.enable`.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Interception {
    #[serde(default = "every_request")]
    pub patterns: Vec<RequestPattern>,
    #[serde(default)]
    pub handle_auth_requests: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestPattern {
    #[serde(skip_serializing_if = "Option::is_none")]
    url_pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_type: Option<String>,
    #[serde(default)]
    request_stage: Stage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
enum Stage {
    #[default]
    Request,
    Response,
}

fn every_request() -> Vec<RequestPattern> {
    vec![RequestPattern::default()]
}

impl Interception {
    /// `paused` is the parameters of `Fetch.requestPaused`.
    pub fn wants(&self, paused: &Value) -> bool {
        let stage = if Self::is_response(paused) { Stage::Response } else { Stage::Request };
        let [url, kind] = [&paused["request"]["url"], &paused["resourceType"]].map(|text| text.as_str().unwrap_or(""));
        // The browser's interceptor takes these for one type.
        let is_scripted = |kind: &str| ["XHR", "Fetch", "EventSource"].contains(&kind);
        self.patterns.iter().any(|pattern| {
            pattern.request_stage == stage
                && pattern
                    .resource_type
                    .as_deref()
                    .is_none_or(|it| it == kind || (is_scripted(it) && is_scripted(kind)))
                && pattern.url_pattern.as_deref().is_none_or(|glob| glob.is_empty() || matches(glob, url))
        })
    }

    pub fn is_response(paused: &Value) -> bool {
        !paused["responseStatusCode"].is_null() || !paused["responseErrorReason"].is_null()
    }
}

impl RequestPattern {
    /// What the URL policy has to see.
    pub fn documents() -> Self {
        Self { resource_type: Some("Document".into()), ..Self::default() }
    }
}

/// `*` is any text, `?` is one character or none, as in Chrome, and a backslash escapes.
fn matches(glob: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // For each length, whether the glob so far matches that much of the text.
    let mut reached: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    let mut signs = glob.chars();
    while let Some(sign) = signs.next() {
        match sign {
            '*' => (1..reached.len()).for_each(|at| reached[at] |= reached[at - 1]),
            '?' => (1..reached.len()).rev().for_each(|at| reached[at] |= reached[at - 1]),
            _ => {
                let wanted = if sign == '\\' { signs.next().unwrap_or(sign) } else { sign };
                (1..reached.len()).rev().for_each(|at| reached[at] = reached[at - 1] && text[at - 1] == wanted);
                reached[0] = false;
            }
        }
    }
    reached[text.len()]
}

/// The `filter` of the `Target` domain. Its first entry that fits a type decides.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct TargetFilter(Option<Vec<FilterEntry>>);

#[derive(Clone, Debug, Deserialize)]
struct FilterEntry {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    exclude: bool,
}

impl TargetFilter {
    pub fn admits(&self, kind: &str) -> bool {
        let Some(entries) = &self.0 else { return !["browser", "tab"].contains(&kind) };
        entries.iter().find(|entry| entry.kind.as_deref().is_none_or(|it| it == kind)).is_some_and(|it| !it.exclude)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_request_is_matched_by_address_type_and_stage() {
        let paused = json!({ "request": { "url": "https://a.test/api?q=1" }, "resourceType": "XHR" });
        for (enable, expected) in [
            (json!({}), true),
            (json!({ "patterns": [] }), false),
            (json!({ "patterns": [{ "urlPattern": "*/api\\?q=?", "resourceType": "Fetch" }] }), true),
            (json!({ "patterns": [{ "urlPattern": "*/api" }] }), false),
            (json!({ "patterns": [{ "resourceType": "Image" }, { "requestStage": "Response" }] }), false),
        ] {
            assert_eq!(from_value::<Interception>(enable.clone()).unwrap().wants(&paused), expected, "{enable}");
        }
    }

    #[test]
    fn the_first_entry_of_a_filter_decides() {
        let admitted = |filter| {
            ["tab", "page"].map(|kind| from_value::<TargetFilter>(Value::clone(&filter)).unwrap().admits(kind))
        };
        assert_eq!(admitted(Value::Null), [false, true]);
        assert_eq!(admitted(json!([{ "type": "page", "exclude": true }, {}])), [true, false]);
        assert_eq!(admitted(json!([{ "type": "iframe" }])), [false, false]);
    }
}
