//! Recognises JSON that reports an error although its request succeeded.
//!
//! What counts is the *envelope*, the outermost object, in which a server says how the call went. The same fields in a
//! *record*, such as a job whose status is "failed", are only data.

use serde_json::{Map, Value};

/// A longer text is not parsed.
const MAX_BYTES: usize = 512 * 1024;
const ERROR_KEYS: &[&str] = &["error", "errors", "err", "errcode", "errorcode", "errormessage", "haserror", "iserror"];
const SUCCESS_KEYS: &[&str] = &["ok", "success", "succeeded", "successful", "issuccess"];
const OUTCOME_KEYS: &[&str] = &["status", "stat", "result", "type"];
const FAILURE_WORDS: &[&str] = &["error", "fail", "failed", "failure"];
const NO_ERROR_WORDS: &[&str] = &["", "0", "false", "null", "none", "ok", "success", "no error"];
const ID_KEYS: &[&str] = &["id", "uuid"];
/// What the answers in a batch are made of, in GraphQL, JSON-RPC, tRPC and their like.
const ANSWER_KEYS: &[&str] =
    &["data", "error", "errors", "extensions", "result", "ok", "success", "code", "message", "jsonrpc"];

pub fn reports_error(text: &str) -> bool {
    if text.len() > MAX_BYTES || !text.trim_start().starts_with(['{', '[']) {
        return false;
    }
    match serde_json::from_str(text) {
        Ok(Value::Object(object)) => Fields::of(&object).is_failed_envelope(),
        Ok(Value::Array(items)) => {
            let answer = |item| Value::as_object(item).map(Fields::of).filter(Fields::is_batched_answer);
            let answers: Option<Vec<_>> = items.iter().map(answer).collect();
            answers.is_some_and(|answers| answers.iter().any(Fields::says_failure))
        }
        _ => false,
    }
}

/// An object's fields, with names in lower case and without underscores.
struct Fields<'a>(Vec<(String, &'a Value)>);

impl<'a> Fields<'a> {
    fn of(object: &'a Map<String, Value>) -> Self {
        Self(object.iter().map(|(key, value)| (key.to_ascii_lowercase().replace('_', ""), value)).collect())
    }

    fn any(&self, keys: &[&str], holds: impl Fn(&Value) -> bool) -> bool {
        self.0.iter().any(|(key, value)| keys.contains(&key.as_str()) && holds(value))
    }

    fn has(&self, keys: &[&str]) -> bool {
        self.any(keys, |_| true)
    }

    fn has_only(&self, lists: &[&[&str]]) -> bool {
        self.0.iter().all(|(key, _)| lists.iter().any(|keys| keys.contains(&key.as_str())))
    }

    /// An id marks a record, unless it only pairs an answer with its call.
    fn is_failed_envelope(&self) -> bool {
        let is_envelope = !self.has(ID_KEYS)
            || self.has(&["jsonrpc"])
            || self.has_only(&[ANSWER_KEYS, ID_KEYS, &["type", "payload"]]);
        // GraphQL over a WebSocket wraps each answer.
        let has_errors = |payload: &Value| payload.get("errors").is_some_and(is_error_value);
        is_envelope && (self.says_failure() || self.any(&["payload"], has_errors))
    }

    fn is_batched_answer(&self) -> bool {
        self.has(&["jsonrpc"])
            || self.has_only(&[ANSWER_KEYS])
            || self.has_only(&[&["id", "result", "error"]]) && self.has(&["result"])
    }

    fn says_failure(&self) -> bool {
        if self.any(SUCCESS_KEYS, |value| *value == true) {
            return false;
        }
        let is_failure_word = |value: &Value| is_one_of(value, FAILURE_WORDS);
        let is_http_error = |value: &Value| value.as_u64().is_some_and(|code| (400..600).contains(&code));
        // A number of errors is a statistic.
        let counts_errors = self.any(&["errors"], Value::is_number);
        self.any(SUCCESS_KEYS, |value| *value == false)
            || (self.any(ERROR_KEYS, is_error_value) && !counts_errors)
            || self.any(OUTCOME_KEYS, is_failure_word)
            || (self.any(&["status", "statuscode", "code"], is_http_error) && self.has(&["message", "msg"]))
    }
}

fn is_error_value(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_error) => *is_error,
        Value::Number(code) => code.as_f64() != Some(0.0),
        Value::String(_) => !is_one_of(value, NO_ERROR_WORDS),
        Value::Array(items) => items.iter().any(is_error_value),
        Value::Object(fields) => {
            fields.get("code").is_none_or(|code| *code != 0) && fields.values().any(is_error_value)
        }
    }
}

fn is_one_of(value: &Value, words: &[&str]) -> bool {
    value.as_str().is_some_and(|text| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim())))
}

#[cfg(test)]
mod tests {
    use super::reports_error;

    #[test]
    fn an_envelope_that_says_failure_reports_an_error() {
        for body in [
            r#"{"data":null,"errors":[{"message":"No stock","path":["order"]}]}"#,
            r#"[{"data":{"a":1}},{"errors":[{"message":"No stock"}]}]"#,
            r#"{"jsonrpc":"2.0","id":4,"error":{"code":-32601,"message":"No such method"}}"#,
            r#"[{"jsonrpc":"2.0","id":1,"result":7},{"jsonrpc":"2.0","id":2,"error":{"code":-1}}]"#,
            r#"[{"id":1,"result":null,"error":"Locked"}]"#,
            r#"[{"result":{"data":1}},{"error":{"json":{"message":"No"}}}]"#,
            r#"{"id":"1","type":"next","payload":{"errors":[{"message":"No"}]}}"#,
            r#"{"id":"1","type":"error","payload":[]}"#,
            r#" {"ok":false}"#,
            r#"{"Success":false,"Reason":"Locked"}"#,
            r#"{"is_success":false}"#,
            r#"{"status":"ERROR","message":"Locked"}"#,
            r#"{"errors":{"email":["is taken"]}}"#,
            r#"{"code":500,"msg":"Locked"}"#,
        ] {
            assert!(reports_error(body), "{body}");
        }
    }

    #[test]
    fn empty_errors_and_records_do_not() {
        for body in [
            r#"{"data":{"a":1},"errors":[]}"#,
            r#"{"result":1,"error":null}"#,
            r#"{"error":false,"errors":{"email":[]},"err":"","error_code":0}"#,
            r#"{"error":{"code":0,"message":"Done"}}"#,
            r#"{"ok":true,"errors":["A row was skipped"]}"#,
            r#"{"passed":40,"errors":2}"#,
            r#"[{"id":1,"error":"Timed out"},{"id":2,"error":null}]"#,
            r#"[{"name":"build","success":false}]"#,
            r#"[{"status":"error","message":"Disk full"}]"#,
            r#"{"jobs":[{"error":"Timed out","ok":false}]}"#,
            r#"{"id":7,"name":"build","status":"failed","error":"Timed out"}"#,
            r#"{"data":{"job":{"errors":["Timed out"]}}}"#,
            r#"{"code":404,"name":"Atlanta"}"#,
            r#"{"error":"cut of"#,
            "[]",
            "error",
        ] {
            assert!(!reports_error(body), "{body}");
        }
    }
}
