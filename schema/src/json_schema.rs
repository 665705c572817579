//! The JSON Schema of a trace line, generated from the types that write one.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};

use crate::{Event, FORMAT_VERSION, Payload};

/// Returns a schema that checks the common fields of every line, and the `data` of each known type. Unknown types and
/// fields are accepted.
pub fn json_schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let payloads = Payload::json_schema(&mut generator).to_value();
    let rule = |variant: &Value| {
        let (kind, data) = (&variant["properties"]["type"]["const"], &variant["properties"]["data"]);
        json!({
            "if": { "properties": { "type": { "const": kind } }, "required": ["type"] },
            "then": { "properties": { "data": data } },
        })
    };
    let mut schema = generator.into_root_schema_for::<Event>().to_value();
    schema["title"] = json!("Tabtrace event");
    schema["properties"]["v"] = json!({ "description": "The format version.", "const": FORMAT_VERSION });
    schema["allOf"] = payloads["oneOf"].as_array().into_iter().flatten().map(rule).collect();
    schema
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_schema_is_fresh() {
        let published: Value = serde_json::from_str(include_str!("../../docs/trace.schema.json")).unwrap();
        assert!(published == json_schema(), "stale: run `cargo run -- schema > docs/trace.schema.json`");
    }

    #[test]
    fn each_known_type_has_a_rule_that_resolves() {
        let schema = json_schema();
        let rules = schema["allOf"].as_array().unwrap();
        assert!(rules.iter().any(|rule| rule["if"]["properties"]["type"]["const"] == "click"));
        for rule in rules {
            let reference = rule["then"]["properties"]["data"]["$ref"].as_str().unwrap();
            assert_eq!(schema.pointer(&reference[1..]).unwrap()["type"], "object", "{rule}");
        }
    }
}
