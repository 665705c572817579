//! Matching requests against the patterns of `Fetch.enable`, and targets against the filters of the `Target` domain.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The parameters of `Fetch.enable`.
#[derive(Debug, Deserialize)]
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
    request_stage: RequestStage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
enum RequestStage {
    #[default]
    Request,
    Response,
}

fn every_request() -> Vec<RequestPattern> {
    vec![RequestPattern::default()]
}

impl Interception {
    /// Takes the parameters of `Fetch.requestPaused`.
    pub fn matches(&self, paused: &Value) -> bool {
        let stage = if Self::is_response(paused) { RequestStage::Response } else { RequestStage::Request };
        let [url, kind] = [&paused["request"]["url"], &paused["resourceType"]].map(|text| text.as_str().unwrap_or(""));
        // Chrome's interceptor treats these as one type.
        let is_scripted = |kind: &str| ["XHR", "Fetch", "EventSource"].contains(&kind);
        self.patterns.iter().any(|pattern| {
            pattern.request_stage == stage
                && pattern
                    .resource_type
                    .as_deref()
                    .is_none_or(|it| it == kind || (is_scripted(it) && is_scripted(kind)))
                && pattern.url_pattern.as_deref().is_none_or(|glob| glob.is_empty() || matches_glob(glob, url))
        })
    }

    pub fn is_response(paused: &Value) -> bool {
        !paused["responseStatusCode"].is_null() || !paused["responseErrorReason"].is_null()
    }
}

impl RequestPattern {
    /// The requests that the worker checks against the policy and the grants.
    pub fn documents() -> Self {
        Self { resource_type: Some("Document".into()), ..Self::default() }
    }
}

/// As in Chrome, `*` matches any text, `?` matches one character or none, and a backslash escapes.
fn matches_glob(glob: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // `reached[n]` is true if the glob so far matches the first `n` characters of the text.
    let mut reached: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    let mut symbols = glob.chars();
    while let Some(symbol) = symbols.next() {
        match symbol {
            '*' => (1..reached.len()).for_each(|at| reached[at] |= reached[at - 1]),
            '?' => (1..reached.len()).rev().for_each(|at| reached[at] |= reached[at - 1]),
            _ => {
                let wanted = if symbol == '\\' { symbols.next().unwrap_or(symbol) } else { symbol };
                (1..reached.len()).rev().for_each(|at| reached[at] = reached[at - 1] && text[at - 1] == wanted);
                reached[0] = false;
            }
        }
    }
    reached[text.len()]
}

/// The `filter` parameter of the `Target` domain. The first entry that matches a target's type decides.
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
    fn a_request_is_matched_by_url_type_and_stage() {
        let paused = json!({ "request": { "url": "https://a.test/api?q=1" }, "resourceType": "XHR" });
        for (enable, expected) in [
            (json!({}), true),
            (json!({ "patterns": [] }), false),
            (json!({ "patterns": [{ "urlPattern": "*/api\\?q=?", "resourceType": "Fetch" }] }), true),
            (json!({ "patterns": [{ "urlPattern": "*/api" }] }), false),
            (json!({ "patterns": [{ "resourceType": "Image" }, { "requestStage": "Response" }] }), false),
        ] {
            assert_eq!(from_value::<Interception>(enable.clone()).unwrap().matches(&paused), expected, "{enable}");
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
