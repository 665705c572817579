//! Builds a command's input from a request's path, query and body.

use std::time::Duration;

use axum::{
    RequestExt,
    body::Body,
    extract::{RawPathParams, Request},
};
use futures_util::StreamExt;
use serde_json::{Map, Value};
use tokio::time::timeout;
use url::form_urlencoded;

use crate::base::error::{Context, Error, ErrorCode, Result};

const BODY_BYTES: usize = 16 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// `fields` has the schema of each input field. The path overrides the body, and the body overrides the query.
pub async fn read(fields: &Map<String, Value>, mut request: Request) -> Result<Map<String, Value>> {
    let path: RawPathParams = request.extract_parts().await.context(ErrorCode::InvalidInput, "the path")?;
    let mut input = typed(fields, form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()));
    let body = timeout(BODY_TIMEOUT, bytes(request.into_body())).await;
    input.extend(object(&body.context(ErrorCode::Timeout, "the body did not arrive; check its Content-Length")??)?);
    input.extend(typed(fields, &path));
    Ok(input)
}

async fn bytes(body: Body) -> Result<Vec<u8>> {
    let (mut chunks, mut bytes, mut length) = (body.into_data_stream(), Vec::new(), 0);
    // Read to the end even if the body is too long. A client that is cut off while sending would see a broken pipe
    // instead of the error.
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.context(ErrorCode::InvalidInput, "the body broke off")?;
        length += chunk.len();
        if length <= BODY_BYTES {
            bytes.extend_from_slice(&chunk);
        }
    }
    if length > BODY_BYTES {
        let message = format!("the body is longer than the limit of {} MiB; send less at a time", BODY_BYTES >> 20);
        return Err(Error::new(ErrorCode::TooLarge, message));
    }
    Ok(bytes)
}

/// Parses the body as JSON whatever its `Content-Type`, because `curl -d` labels everything as a form.
fn object(body: &[u8]) -> Result<Map<String, Value>> {
    match body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii() {
        [] => Ok(Map::new()),
        json => serde_json::from_slice(json).context(ErrorCode::InvalidInput, "the body must be a JSON object"),
    }
}

fn typed<T: AsRef<str>>(fields: &Map<String, Value>, pairs: impl IntoIterator<Item = (T, T)>) -> Map<String, Value> {
    let mut input = Map::new();
    for (name, text) in pairs {
        let Some(value) = coerce(fields.get(name.as_ref()).unwrap_or(&Value::Null), text.as_ref()) else { continue };
        match (input.get_mut(name.as_ref()), value) {
            (Some(Value::Array(earlier)), Value::Array(more)) => earlier.extend(more),
            (_, value) => drop(input.insert(name.as_ref().into(), value)),
        }
    }
    input
}

/// Converts a text to the type in `schema`. A text that cannot be converted stays a string, so that the command's own
/// error names the field.
fn coerce(schema: &Value, text: &str) -> Option<Value> {
    let may_be = |kind| of_type(schema, kind).is_some();
    Some(match text {
        _ if schema.is_null() || may_be("string") => text.into(),
        "" | "1" if may_be("boolean") => true.into(),
        "0" if may_be("boolean") => false.into(),
        // An empty value, as from `?since=$UNSET`, counts as absent.
        "" => return None,
        _ => match of_type(schema, "array") {
            Some(list) => text.split(',').filter_map(|item| coerce(&list["items"], item.trim())).collect(),
            None => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        },
    })
}

/// Returns the schema, or the alternative within it, that allows this JSON type.
fn of_type<'a>(schema: &'a Value, kind: &str) -> Option<&'a Value> {
    let list = |key| schema[key].as_array().into_iter().flatten();
    if schema["type"] == kind || list("type").any(|own| own == kind) {
        return Some(schema);
    }
    list("anyOf").chain(list("oneOf")).find_map(|alternative| of_type(alternative, kind))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_query_takes_the_types_of_the_schema() {
        let fields = json!({
            "text": { "type": ["string", "null"] },
            "n": { "type": ["integer", "null"] },
            "full": { "type": "boolean" },
            "list": { "type": "array", "items": { "type": "integer" } },
            "size": { "anyOf": [{ "type": "object" }, { "type": "null" }] },
        });
        for (query, expected) in [
            ("text=12&n=12&ref=12", json!({ "text": "12", "n": 12, "ref": "12" })),
            ("text=&n=&full", json!({ "text": "", "full": true })),
            ("full=false&n=ten", json!({ "full": false, "n": "ten" })),
            ("list=1,+2&list=3", json!({ "list": [1, 2, 3] })),
            ("size={\"width\":9}&text=a%2Cb+c", json!({ "size": { "width": 9 }, "text": "a,b c" })),
        ] {
            let input = typed(fields.as_object().unwrap(), form_urlencoded::parse(query.as_bytes()));
            assert_eq!(Value::Object(input), expected, "{query}");
        }
    }
}
