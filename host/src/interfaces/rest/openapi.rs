//! Generates the OpenAPI 3.1 document for the routes. In that version of OpenAPI, schemas are plain JSON Schema.

use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use crate::{
    base::{VERSION, error::ErrorCode},
    commands::{COMMANDS, Entry},
};

pub fn document(url: &str) -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut schemas =
        settings.with(|settings| settings.definitions_path = "/components/schemas".into()).into_generator();
    let mut paths = json!({ "/events": { "get": events() } });
    for entry in COMMANDS {
        if let Some((method, path)) = entry.spec.route {
            paths[path][method.to_lowercase()] = operation(entry, method, path, &mut schemas);
        }
    }
    let failure = json!({
        "type": "object",
        "required": ["success", "error", "code"],
        "properties": {
            "success": { "const": false },
            "error": { "type": "string", "description": "The cause and the remedy, for people" },
            "code": schemas.subschema_for::<ErrorCode>(),
            "evidence": { "description": "What was found instead" },
        },
    });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Tabtrace", "version": VERSION },
        "servers": [{ "url": url }],
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer", "description": "From `tabtrace token`" } },
            "responses": { "Failure": { "description": "Failed", "content": as_json(failure) } },
            "schemas": schemas.take_definitions(true),
        },
    })
}

fn operation(entry: &Entry, method: &str, path: &str, schemas: &mut SchemaGenerator) -> Value {
    let input = entry.input_schema().as_value();
    let mut fields = entry.fields_with(entry.adapt_rest);
    let mut required = input["required"].as_array().cloned().unwrap_or_default();
    if fields.contains_key("selector") {
        fields.entry("ref").or_insert(json!({ "type": "string", "description": "In place of `selector`" }));
        required.retain(|name| name != "selector");
    }
    let has_body = !matches!(method, "GET" | "DELETE");
    let (mut parameters, mut body) = (Vec::new(), Map::new());
    for (name, schema) in fields {
        if path.contains(&format!("{{{name}}}")) {
            parameters.push(parameter(&name, "path", true, schema));
        } else if has_body {
            body.insert(name, schema);
        } else {
            parameters.push(parameter(&name, "query", required.contains(&json!(name)), schema));
        }
    }
    let content = if entry.media.is_empty() {
        let success = json!({ "required": ["success"], "properties": { "success": { "type": "boolean" } } });
        as_json(json!({ "type": "object", "allOf": [success, (entry.output_schema)(schemas)] }))
    } else {
        entry.media.iter().map(|(mime, _)| (*mime, json!({}))).collect()
    };
    let mut operation = json!({
        "operationId": entry.spec.name.replace([' ', '-'], "_"),
        "description": input["description"],
        "parameters": parameters,
        "responses": responses(content),
    });
    if has_body {
        required.retain(|name| name.as_str().is_some_and(|name| body.contains_key(name)));
        let schema =
            json!({ "type": "object", "properties": body, "required": required, "additionalProperties": false });
        operation["requestBody"] = json!({ "required": !required.is_empty(), "content": as_json(schema) });
    }
    operation
}

fn events() -> Value {
    let since = json!({ "type": "integer", "minimum": 0, "description": "Begin after this id [default: now]" });
    let types = json!({ "type": "array", "items": { "type": "string" }, "description": "Only these trace types" });
    json!({
        "operationId": "events",
        "description": "Follow the events of all recordings as they are stored, each as a line of its trace",
        "parameters": [
            parameter("since", "query", false, since.clone()),
            parameter("Last-Event-ID", "header", false, since),
            parameter("types", "query", false, types),
        ],
        "responses": responses(json!({ "text/event-stream": {} })),
    })
}

fn parameter(name: &str, place: &str, required: bool, schema: Value) -> Value {
    let description = schema["description"].as_str().unwrap_or_default();
    json!({ "name": name, "in": place, "description": description, "required": required, "explode": false, "schema": schema })
}

fn responses(content: Value) -> Value {
    json!({
        "200": { "description": "Done", "content": content },
        "default": { "$ref": "#/components/responses/Failure" },
    })
}

fn as_json(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}
