//! Removing cookies and `Authorization` headers from the traffic of inaccessible sites.

use serde_json::{Value, json};

const CREDENTIAL_HEADERS: &[&str] = &["cookie", "set-cookie", "authorization"];

/// Takes the parameters of any `Network` or `Fetch` message.
pub fn strip(params: &mut Value) {
    let is_credential = |name: &str| CREDENTIAL_HEADERS.iter().any(|known| name.eq_ignore_ascii_case(known));
    for (name, value) in params.as_object_mut().into_iter().flatten() {
        match (name.as_str(), value) {
            ("associatedCookies" | "blockedCookies" | "exemptedCookies", value) => *value = json!([]),
            ("headersText" | "requestHeadersText" | "binaryResponseHeaders", value) => *value = json!(""),
            ("headers" | "requestHeaders", Value::Object(headers)) => headers.retain(|name, _| !is_credential(name)),
            ("responseHeaders", Value::Array(headers)) => {
                headers.retain(|header| !is_credential(header["name"].as_str().unwrap_or_default()));
            }
            (_, inner) => strip(inner),
        }
    }
}

/// Takes the parameters of a response that a client has made up, so that the response cannot set the site's cookies.
pub fn strip_from_response(mut params: Value) -> Value {
    if let Some(fields) = params.as_object_mut() {
        fields.remove("binaryResponseHeaders");
    }
    strip(&mut params);
    params
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_removed_from_every_shape_of_headers() {
        let mut params = json!({
            "request": { "headers": { "Cookie": "a=1", "Accept": "*/*" } },
            "responseHeaders": [{ "name": "Set-Cookie", "value": "a=1" }],
            "associatedCookies": [{ "cookie": { "value": "a=1" } }],
            "headersText": "Set-Cookie: a=1",
        });
        strip(&mut params);
        assert!(!params.to_string().contains("a=1") && params["request"]["headers"]["Accept"] == "*/*", "{params}");
    }
}
