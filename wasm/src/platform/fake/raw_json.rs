//! Unparsed JSON as a `serde_json` value. `null` also stands for a missing value.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tabtrace_schema::{Result, buffered};

use crate::platform::failure;

#[derive(Clone)]
pub struct RawJson(pub(super) Value);

impl RawJson {
    pub fn from_value(value: &impl Serialize) -> Self {
        Self(json!(value))
    }

    pub fn from_json_text(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    pub fn to_json_text(&self) -> String {
        if self.is_missing() { "{}".into() } else { self.0.to_string() }
    }

    pub fn get(&self, path: &str) -> Self {
        Self(path.split('.').fold(&self.0, |value, key| &value[key]).clone())
    }

    pub fn set(&mut self, field: &str, value: Self) {
        self.0[field] = value.0;
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        buffered::from_text(&self.to_json_text()).map_err(failure)
    }

    pub fn parse_small<T: DeserializeOwned>(&self) -> Result<T> {
        buffered::from_value(&self.0).map_err(failure)
    }

    pub fn as_string(&self) -> Option<String> {
        self.0.as_str().map(String::from)
    }

    pub fn as_large_string(&self) -> Option<String> {
        self.as_string()
    }

    pub fn is_object(&self) -> bool {
        self.0.is_object() || self.0.is_array()
    }

    pub fn is_missing(&self) -> bool {
        self.0.is_null()
    }
}
