//! Builds spans. Every text of a page, a user or a model goes through [`Builder::content`] or [`Trace::content`], which
//! leave it out unless it was asked for.

use opentelemetry_proto::tonic::{
    common::v1::{AnyValue, ArrayValue, KeyValue, any_value},
    trace::v1::{
        Span, Status,
        span::{Event, SpanKind},
        status::StatusCode,
    },
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tabtrace_schema::{SessionSummary, Timestamp, shortened};

const CONTENT_CHARS: usize = 4000;
const NAME_CHARS: usize = 200;
/// The W3C flag `sampled`.
const SAMPLED: u32 = 1;

/// The texts that the spans carry, besides names, codes, times and counts.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Texts {
    None,
    Task,
    All,
}

/// What all spans of a recording share. The ids depend only on the recording, so a span that is sent twice is the same
/// span to a backend.
pub struct Trace {
    id: Vec<u8>,
    pub session_id: String,
    pub texts: Texts,
}

impl Trace {
    pub fn new(session: &SessionSummary, texts: Texts) -> Self {
        let id = Sha256::digest(format!("{} {}", session.session_id, session.started_at.0))[..16].to_vec();
        Self { id, session_id: session.session_id.clone(), texts }
    }

    /// The id of an event's span, or with `None` of the root.
    fn span_id(&self, event_id: Option<&str>) -> Vec<u8> {
        Sha256::new().chain_update(&self.id).chain_update(json!(event_id).to_string()).finalize()[..8].to_vec()
    }

    /// Begins the span of an event, as a child of the root. With `None`, begins the root.
    pub fn span(&self, event_id: Option<&str>, name: &str, start: Timestamp, end: Timestamp) -> Builder<'_> {
        let span = Span {
            trace_id: self.id.clone(),
            span_id: self.span_id(event_id),
            parent_span_id: event_id.map(|_| self.span_id(None)).unwrap_or_default(),
            flags: SAMPLED,
            name: shortened(name, NAME_CHARS),
            kind: SpanKind::Internal.into(),
            start_time_unix_nano: nanoseconds(start),
            end_time_unix_nano: nanoseconds(end.max(start)),
            ..Span::default()
        };
        Builder { trace: self, span }.with("tabtrace.event.id", event_id)
    }

    pub fn content(&self, text: &str) -> Option<String> {
        (self.texts == Texts::All && !text.is_empty()).then(|| cut(text))
    }
}

pub fn cut(text: &str) -> String {
    shortened(text, CONTENT_CHARS)
}

#[must_use]
pub struct Builder<'a> {
    trace: &'a Trace,
    span: Span,
}

impl Builder<'_> {
    pub fn child_of(mut self, event_id: Option<&str>) -> Self {
        self.span.parent_span_id = self.trace.span_id(event_id);
        self
    }

    /// Marks the span as a call to another machine.
    pub fn client(mut self) -> Self {
        self.span.kind = SpanKind::Client.into();
        self
    }

    /// Adds a name, a code or a number, unless it is `None`.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.span.attributes.extend(Some(attribute(key, value)).filter(|attribute| attribute.value.is_some()));
        self
    }

    pub fn content(self, key: &str, text: &str) -> Self {
        let text = self.trace.content(text);
        self.with(key, text)
    }

    pub fn event<const N: usize>(mut self, name: &str, ts: Timestamp, attributes: [(&str, Value); N]) -> Self {
        let attributes = attributes.into_iter().map(|(key, value)| attribute(key, value));
        self.span.events.push(Event {
            time_unix_nano: nanoseconds(ts),
            name: name.into(),
            attributes: attributes.filter(|attribute| attribute.value.is_some()).collect(),
            dropped_attributes_count: 0,
        });
        self
    }

    pub fn dropped_events(mut self, count: u32) -> Self {
        self.span.dropped_events_count = count;
        self
    }

    /// `code` is always sent, and `message` only as content.
    pub fn failed(mut self, code: &str, message: &str) -> Self {
        let message = self.trace.content(message).unwrap_or_else(|| code.into());
        self.span.status = Some(Status { code: StatusCode::Error.into(), message });
        self.with("error.type", code)
    }

    pub fn passed(mut self) -> Self {
        self.span.status = Some(Status { code: StatusCode::Ok.into(), message: String::new() });
        self
    }

    pub fn finish(self) -> Span {
        self.span
    }
}

pub fn attribute(key: &str, value: impl Into<Value>) -> KeyValue {
    KeyValue { key: key.into(), value: any_value(value.into()), ..KeyValue::default() }
}

fn any_value(value: Value) -> Option<AnyValue> {
    let value = match value {
        Value::Null => return None,
        Value::Bool(flag) => any_value::Value::BoolValue(flag),
        Value::Number(number) if number.is_f64() => any_value::Value::DoubleValue(number.as_f64()?),
        Value::Number(number) => any_value::Value::IntValue(number.as_i64().unwrap_or(i64::MAX)),
        Value::String(text) => any_value::Value::StringValue(text),
        Value::Array(items) => {
            any_value::Value::ArrayValue(ArrayValue { values: items.into_iter().filter_map(any_value).collect() })
        }
        Value::Object(_) => any_value::Value::StringValue(value.to_string()),
    };
    Some(AnyValue { value: Some(value) })
}

fn nanoseconds(ts: Timestamp) -> u64 {
    u64::try_from(ts.0).unwrap_or(0).saturating_mul(1_000_000)
}

/// A list of one message with one text, in the conventions' JSON form.
pub fn message(role: &str, text: &str, finish_reason: Option<&str>) -> String {
    let mut message = json!({ "role": role, "parts": [{ "type": "text", "content": text }] });
    if let Some(reason) = finish_reason {
        message["finish_reason"] = reason.into();
    }
    json!([message]).to_string()
}

/// The conventions' name for the maker of a model. A trace has the model's name, but not its server.
pub fn provider(model: &str) -> Option<&'static str> {
    let makers = [("claude-", "anthropic"), ("gpt-", "openai"), ("gemini-", "gcp.gen_ai")];
    makers.into_iter().find(|(prefix, _)| model.starts_with(prefix)).map(|(_, provider)| provider)
}
