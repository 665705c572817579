//! Generates the TypeScript declarations of the sensor's queries and answers from their Rust types, so that `tsc` fails
//! when `queries.js` and the worker disagree.

use std::{borrow::Cow, env, fs};

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema};
use serde_json::Value;

use super::{answers::AnswerEnvelope, queries::Query};
use crate::{
    capture::Capture,
    pixels::{Area, PositionReport},
    secrets::Field,
    sensor::InputSnapshot,
    view::RawView,
};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../extension/sensor/generated-queries.d.ts");
const HEADER: &str = "\
// Generated from wasm/src/driver/queries.rs and answers.rs. Do not edit. To regenerate:
// TABTRACE_UPDATE=1 cargo test -p tabtrace-wasm --lib driver::query_declarations
";

/// Gives a type that the recorder also receives a fixed TypeScript type. Its fields are not checked against Rust's.
macro_rules! declare_as {
    ($($type:ty => $typescript:literal,)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "object", "typescript": $typescript })
            }
        }
    )*};
}

declare_as! {
    Area => "[number, number, number, number]",
    Capture => "import(\"./capture.js\").Capture",
    Field => "object",
    PositionReport => "object",
    InputSnapshot => "object",
    RawView => "object",
}

/// How an array of a fixed length is declared.
#[derive(Clone, Copy, PartialEq)]
enum FixedArrays {
    AsTuples,
    /// For answers. TypeScript infers an array type for a literal that a function returns, and that fits no tuple.
    AsArrays,
}

#[derive(Default)]
pub struct Declarations {
    queries: String,
    answers: String,
}

impl Declarations {
    pub fn add<Q: Query<Answer: JsonSchema> + JsonSchema>(&mut self) {
        self.queries += &format!("  {}: {};\n", Q::KIND, declare::<Q>(FixedArrays::AsTuples));
        self.answers += &format!("  {}: {};\n", Q::KIND, declare::<Q::Answer>(FixedArrays::AsArrays));
    }
}

/// Uses the schema for serialising, in which an `Option` is a required field. A misspelt optional field is then an error.
fn declare<T: JsonSchema>(arrays: FixedArrays) -> String {
    let settings = SchemaSettings::draft2020_12().for_serialize().with(|settings| settings.inline_subschemas = true);
    to_typescript(settings.into_generator().into_root_schema_for::<T>().as_value(), arrays)
}

fn to_typescript(schema: &Value, arrays: FixedArrays) -> String {
    let alternatives: Vec<_> = if let Some(schemas) = schema["anyOf"].as_array() {
        schemas.iter().map(|schema| to_typescript(schema, arrays)).collect()
    } else if let Some(values) = schema["enum"].as_array() {
        values.iter().map(Value::to_string).collect()
    } else if let Some(types) = schema["type"].as_array() {
        types.iter().map(|name| one_type(name, schema, arrays)).collect()
    } else {
        vec![one_type(&schema["type"], schema, arrays)]
    };
    alternatives.join(" | ")
}

fn one_type(name: &Value, schema: &Value, arrays: FixedArrays) -> String {
    match name.as_str() {
        None => "unknown".into(),
        Some("integer") => "number".into(),
        Some("array") => array_type(schema, arrays),
        Some("object") => schema["typescript"].as_str().map_or_else(|| object_type(schema, arrays), String::from),
        Some(name) => name.into(),
    }
}

fn array_type(schema: &Value, arrays: FixedArrays) -> String {
    let mut items: Vec<_> = match schema["prefixItems"].as_array() {
        Some(items) => items.iter().map(|item| to_typescript(item, arrays)).collect(),
        None => vec![to_typescript(&schema["items"], arrays); schema["maxItems"].as_u64().unwrap_or(1) as usize],
    };
    if arrays == FixedArrays::AsTuples && schema["maxItems"].is_u64() {
        return format!("[{}]", items.join(", "));
    }
    items.dedup();
    format!("Array<{}>", items.join(" | "))
}

fn object_type(schema: &Value, arrays: FixedArrays) -> String {
    let Some(properties) = schema["properties"].as_object() else { return "{}".into() };
    let declare_field = |(name, field): (&String, &Value)| {
        let declared = to_typescript(field, arrays);
        if schema["required"].as_array().is_some_and(|required| required.iter().any(|it| it == name)) {
            format!("{name}: {declared}")
        } else {
            // A field that is left out when it is `None` is never null.
            format!("{name}?: {}", declared.trim_end_matches(" | null"))
        }
    };
    format!("{{ {} }}", properties.iter().map(declare_field).collect::<Vec<_>>().join("; "))
}

#[test]
fn the_sensors_declarations_are_current() {
    let mut declarations = Declarations::default();
    super::queries::declare_all(&mut declarations);
    let Declarations { queries, answers } = declarations;
    let envelope = declare::<AnswerEnvelope<Value>>(FixedArrays::AsTuples);
    let text = format!(
        "{HEADER}\nexport interface Queries {{\n{queries}}}\n\nexport interface Answers {{\n{answers}}}\n\n\
         export type AnswerEnvelope = Partial<{envelope}>;\n"
    );
    if env::var_os("TABTRACE_UPDATE").is_some() {
        fs::write(PATH, &text).unwrap();
    }
    assert!(fs::read_to_string(PATH).unwrap() == text, "stale: run this test with TABTRACE_UPDATE=1");
}
