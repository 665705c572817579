//! Helpers that write facts as the sensor does, and read events as `vendor state`.

mod rules;
mod sequences;

use serde_json::{Value, json};
use tabtrace_schema::payload::AntibotDetected;

use super::{Facts, Response, Tracker};

const ANCHOR: &str = "https://www.google.com/recaptcha/api2/anchor?k=TOKEN&size=normal";
const BFRAME: &str = "https://www.google.com/recaptcha/api2/bframe?k=TOKEN";
const HCAPTCHA: &str = "https://newassets.hcaptcha.com/captcha/v1/abc/static/hcaptcha.html";
const TURNSTILE: &str = "https://challenges.cloudflare.com/cdn-cgi/challenge-platform/h/b/turnstile/if/ov2/TOKEN";
const ORCHESTRATE: &str = "https://shop.test/cdn-cgi/challenge-platform/h/b/orchestrate/chl_page/v1?ray=TOKEN";
const INCAPSULA: &str = "https://shop.test/_Incapsula_Resource?CWUDNSAI=TOKEN";

fn visible(key: &str) -> Value {
    json!({"key": key, "width": 300, "height": 70, "shown": true, "settled": true})
}

fn hidden(key: &str) -> Value {
    but(visible(key), "shown", false)
}

fn answered(key: &str) -> Value {
    but(visible(key), "filled", true)
}

fn but(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

fn facts(mut fields: Value) -> Facts {
    fields.as_object_mut().unwrap().entry("url").or_insert("https://shop.test/cart?t=TOKEN".into());
    serde_json::from_value(fields).unwrap()
}

fn response(main_document: bool, status: u16, headers: &[(&str, &str)]) -> Response {
    let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Response { url: "https://shop.test/cart?t=TOKEN".into(), status, headers, main_document }
}

fn summary(events: Vec<AntibotDetected>) -> String {
    let words = events.iter().map(|event| {
        assert!(!event.evidence.is_empty() && (0.0..=1.0).contains(&event.confidence), "{event:?}");
        assert!(!format!("{event:?}").contains("TOKEN"), "{event:?}");
        format!("{} {}", event.vendor, json!(event.state).as_str().unwrap())
    });
    words.collect::<Vec<_>>().join(", ")
}

/// Each observation also serialises and restores the tracker, as happens when the worker is killed.
fn see(tracker: &mut Tracker, frame: i64, fields: Value) -> String {
    let events = summary(tracker.observe(frame, &facts(fields)));
    let stored = serde_json::to_string(tracker).unwrap();
    assert!(!stored.contains("TOKEN"), "{stored}");
    *tracker = serde_json::from_str(&stored).unwrap();
    events
}
