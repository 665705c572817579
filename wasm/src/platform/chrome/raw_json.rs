//! Unparsed JSON as a handle to a JavaScript value.

use js_sys::{JSON, Reflect};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tabtrace_chrome::{failure, from_js, long_text, property, to_js};
use tabtrace_schema::{Result, buffered};
use wasm_bindgen::JsValue;

#[derive(Clone)]
pub struct RawJson(pub(super) JsValue);

impl RawJson {
    pub fn from_value(value: &impl Serialize) -> Self {
        Self(to_js(value).unwrap_or_default())
    }

    pub fn from_json_text(text: &str) -> Option<Self> {
        JSON::parse(text).ok().map(Self)
    }

    /// A missing value becomes `{}`.
    pub fn to_json_text(&self) -> String {
        JSON::stringify(&self.0).ok().and_then(|text| long_text(&text)).unwrap_or_else(|| "{}".into())
    }

    pub fn get(&self, path: &str) -> Self {
        Self(property(&self.0, path))
    }

    pub fn set(&mut self, field: &str, value: Self) {
        Reflect::set(&self.0, &field.into(), &value.0).ok();
    }

    /// Parses by way of JSON text, which is much faster than reading a large value field by field.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        buffered::from_text(&self.to_well_formed_text()?).map_err(failure)
    }

    /// Reads only what `T` has, field by field. Use this for a number, or for a few fields of a large value.
    pub fn parse_small<T: DeserializeOwned>(&self) -> Result<T> {
        from_js(self.0.clone())
    }

    /// `JSON.stringify` escapes half of a surrogate pair, and serde_json refuses that. Here it becomes U+FFFD.
    fn to_well_formed_text(&self) -> Result<String> {
        let text = self.to_json_text();
        if text.contains(r"\ud") { Ok(from_js::<Value>(self.0.clone())?.to_string()) } else { Ok(text) }
    }

    pub fn as_string(&self) -> Option<String> {
        self.0.as_string()
    }

    /// The same as `as_string`, but faster for a long string.
    pub fn as_large_string(&self) -> Option<String> {
        long_text(&self.0)
    }

    pub fn is_object(&self) -> bool {
        self.0.is_object()
    }

    /// True for `undefined` and `null`.
    pub fn is_missing(&self) -> bool {
        self.0.is_undefined() || self.0.is_null()
    }
}
