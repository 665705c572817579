//! Writes a request as a curl command for a POSIX shell, with a named placeholder wherever a secret was redacted.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use tabtrace_schema::traffic::Request;

/// The headers that curl sets itself, or that only describe the browser's own connection.
const LEFT_OUT_HEADERS: [&str; 5] = ["host", "content-length", "connection", "accept-encoding", "priority"];

/// `None` for a request that curl cannot repeat, such as a WebSocket's.
pub fn command(request: &Request) -> Option<String> {
    let (method, url) = (request.exchange.method.as_str(), &request.exchange.url);
    if !url.starts_with("http://") && !url.starts_with("https://") {
        return None;
    }
    let url = with_placeholders(url, "secret");
    let mut parts = vec![format!("curl {}", quoted(&url))];
    parts.extend(url.contains(['[', '{']).then(|| "--globoff".into()));
    match (method, &request.body) {
        ("GET", None) | ("POST", Some(_)) => {}
        ("HEAD", None) => parts.push("--head".into()),
        _ => parts.push(format!("-X {}", quoted(method))),
    }
    // An argument that starts with `@` would make curl read a file.
    let is_sent = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && !name.starts_with("sec-")
            && !LEFT_OUT_HEADERS.contains(&name)
    };
    for (name, values) in request.headers.iter().filter(|(name, _)| is_sent(name)) {
        let header = |value| format!("-H {}", quoted(&format!("{name}: {}", with_placeholders(value, name))));
        parts.extend(values.lines().map(header));
    }
    if let Some(body) = &request.body {
        let text = match with_placeholders(&body.text, "secret") {
            text if body.omitted.is_some() && text.is_empty() => "YOUR_BODY".into(),
            text if body.omitted.is_some() || body.truncated => text + "REST_OF_THE_BODY",
            text => text,
        };
        parts.push(format!("--data-raw {}", quoted(&text)));
    }
    Some(parts.join(" \\\n  "))
}

/// A placeholder is named after the parameter or key that precedes it, or else after `context`.
fn with_placeholders(text: &str, context: &str) -> String {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:([\w.-]+)("\s*:\s*"?|=))?(?:\[|%5B)(?:REDACTED|WITHHELD)(?:\]|%5D)"#).expect("a valid pattern")
    });
    let placeholder = |found: &Captures| {
        let [key, separator] = [1, 2].map(|group| found.get(group).map_or("", |part| part.as_str()));
        let name = if key.is_empty() { context } else { key };
        format!("{key}{separator}YOUR_{}", name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    };
    MARKER.replace_all(text, placeholder).into()
}

/// A control character is written as an escape, since a terminal would act on it when the command is pasted.
fn quoted(text: &str) -> String {
    if !text.contains(char::is_control) {
        return format!("'{}'", text.replace('\'', r"'\''"));
    }
    let escaped = |character: char| match character {
        '\n' => r"\n".into(),
        '\r' => r"\r".into(),
        '\\' => r"\\".into(),
        _ if character.is_control() || matches!(character, '\'' | '!') => {
            character.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect()
        }
        _ => character.to_string(),
    };
    format!("$'{}'", text.chars().map(escaped).collect::<String>())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn curl(method: &str, url: &str, headers: Value, body: Value) -> Option<String> {
        let request = json!({ "request_id": "1", "method": method, "url": url, "resource_type": "fetch",
            "headers": headers, "body": body });
        Some(command(&serde_json::from_value(request).unwrap())?.replace(" \\\n ", ""))
    }

    #[test]
    fn each_secret_gets_a_placeholder_with_its_name() {
        let headers = json!({ "authorization": "Bearer [REDACTED]", "cookie": "sid=[REDACTED]; a=1", "host": "a.test",
            ":path": "/", "@file": "x", "sec-fetch-mode": "cors" });
        let body = json!({ "text": r#"{"password":"[REDACTED]"}"# });
        assert_eq!(
            curl("PUT", "https://a.test/?api-key=%5BREDACTED%5D", headers, body).unwrap(),
            "curl 'https://a.test/?api-key=YOUR_API_KEY' -X 'PUT' -H 'authorization: Bearer YOUR_AUTHORIZATION' \
             -H 'cookie: sid=YOUR_SID; a=1' --data-raw '{\"password\":\"YOUR_PASSWORD\"}'"
        );
    }

    #[test]
    fn a_body_that_is_not_whole_says_so() {
        let sent = |body| curl("POST", "https://a.test/", json!({}), body).unwrap();
        assert!(sent(json!({ "omitted": "binary" })).ends_with("--data-raw 'YOUR_BODY'"));
        assert!(sent(json!({ "text": "a=", "truncated": true })).ends_with("'a=REST_OF_THE_BODY'"));
        assert_eq!(curl("GET", "-o/etc/passwd", json!({}), Value::Null), None);
    }

    #[cfg(unix)]
    #[test]
    fn the_shell_reads_any_text_as_one_argument() {
        for text in ["it's $(id) `id` \\ !! \"", "a\r\nb'; id #\u{1b}[0m\u{85}\\n1!", "茶"] {
            let script = format!("printf %s {}", quoted(text));
            let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), text);
            assert!(!script.contains(char::is_control));
        }
    }
}
