//! The JSON object that wraps a command's result or error. It is the same for `--json` and for REST.

use serde_json::{Map, Value, json};

use crate::base::error::Error;

/// Returns `"success": true` followed by the fields of `output`. If `output` has its own `success` field, that value is
/// used.
pub fn success(output: Value) -> Value {
    let mut object = Map::from_iter([("success".to_owned(), Value::Bool(true))]);
    if let Value::Object(fields) = output {
        object.extend(fields);
    }
    Value::Object(object)
}

pub fn failure(error: &Error) -> Value {
    let mut object = json!({ "success": false, "error": error.message, "code": error.code });
    if let Some(evidence) = &error.evidence {
        object["evidence"] = json!(evidence);
    }
    object
}
