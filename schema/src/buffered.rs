//! Reads JSON by way of serde's buffer, to keep the extension's module small.
//!
//! serde compiles a type's reading code anew for each deserializer that it is read with. A type inside a tagged enum is
//! always read from serde's buffer. These functions put any type inside such an enum, so that one copy of its code is
//! enough. The price is that a map's keys must be strings.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

#[derive(Deserialize)]
#[serde(tag = "tag")]
enum Tagged<T> {
    Only { value: T },
}

pub fn from_text<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let Tagged::Only { value } = serde_json::from_str(&[r#"{"tag":"Only","value":"#, text, "}"].concat())?;
    Ok(value)
}

pub fn from_value<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    from_text(&value.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_json_is_read_as_it_would_be_directly() {
        let value = json!({ "tag": "Other", "value": [1, -2, 0.5, u64::MAX, null, "\"}"], "1": {} });
        assert_eq!(from_value::<Value>(&value).unwrap(), value);
        assert_eq!(from_text::<Option<(f64, String)>>(r#"[1, "a"]"#).unwrap(), Some((1.0, "a".into())));
        assert!(from_text::<u8>("\"a\"").unwrap_err().to_string().contains("expected u8"));
    }
}
