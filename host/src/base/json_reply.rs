//! The JSON object that a program gets, the same from the command line and over HTTP.

use serde_json::{Map, Value, json};

use crate::base::error::Error;

/// The fields of `output` after `"success": true`, which a `success` of its own replaces.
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
