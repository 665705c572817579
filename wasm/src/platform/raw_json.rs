//! JSON from the browser that has not been parsed yet.

use serde::de::DeserializeOwned;

#[cfg(target_arch = "wasm32")]
pub use super::chrome::RawJson;
#[cfg(not(target_arch = "wasm32"))]
pub use super::fake::RawJson;

// In the extension a `RawJson` is a handle to a JavaScript value, so reading one field does not copy the rest into WASM
// memory. That keeps it cheap to drop a flood of CDP events, and to forward a large reply to a CDP client. Each platform
// defines the type, with `from_value`, `from_json_text`, `to_json_text`, `get`, `set`, `parse`, `parse_small`,
// `as_string`, `as_large_string`, `is_object` and `is_missing`. Paths are dotted, such as `request.url`.
impl RawJson {
    /// Returns the number, string or boolean at `path`, or `None` if it is missing or has another type.
    pub fn read<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        self.get(path).parse_small().ok()
    }

    /// Returns the string at `path`, or an empty one.
    pub fn text(&self, path: &str) -> String {
        self.get(path).as_string().unwrap_or_default()
    }

    pub fn is_true(&self, path: &str) -> bool {
        self.read(path) == Some(true)
    }
}
