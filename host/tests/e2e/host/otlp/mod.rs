//! Recordings as OpenTelemetry spans: the file, and the endpoint in `config.toml`.

mod endpoint;
mod file;

use std::{
    collections::{BTreeMap, HashSet},
    io::{BufRead, BufReader, Read},
    net::{TcpListener, TcpStream},
};

use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{AnyValue, KeyValue, any_value},
    trace::v1::Span,
};
use prost::Message;

use super::*;

const AGENT_RUN: &str = include_str!("../../../fixtures/v1-run.jsonl");

fn plain(value: &AnyValue) -> Value {
    match value.value.as_ref().unwrap() {
        any_value::Value::StringValue(text) => json!(text),
        any_value::Value::BoolValue(flag) => json!(flag),
        any_value::Value::IntValue(number) => json!(number),
        any_value::Value::DoubleValue(number) => json!(number),
        any_value::Value::ArrayValue(array) => array.values.iter().map(plain).collect(),
        other => panic!("not every backend takes {other:?}"),
    }
}

pub fn attributes(pairs: &[KeyValue]) -> Value {
    let map: serde_json::Map<_, _> =
        pairs.iter().map(|pair| (pair.key.clone(), plain(pair.value.as_ref().unwrap()))).collect();
    assert_eq!(map.len(), pairs.len(), "a key is repeated in {pairs:?}");
    map.into()
}

/// Decodes one whole trace, and refuses what the protocol does not allow. The root comes last.
#[track_caller]
pub fn strict_spans(bytes: &[u8]) -> Vec<Span> {
    let request = ExportTraceServiceRequest::decode(bytes).unwrap();
    assert!(request.encode_to_vec() == bytes, "the request has unknown fields");
    let mut spans = Vec::new();
    for group in request.resource_spans {
        assert_eq!(attributes(&group.resource.unwrap().attributes)["service.name"], "tabtrace");
        spans.extend(group.scope_spans.into_iter().flat_map(|scope| scope.spans));
    }
    let ids: HashSet<_> = spans.iter().map(|span| &span.span_id).collect();
    assert_eq!(ids.len(), spans.len(), "a span's id is repeated");
    let (root, children) = spans.split_last().unwrap();
    assert!(root.parent_span_id.is_empty() && root.trace_id.len() == 16, "{root:?}");
    assert_eq!(children.iter().find(|span| !ids.contains(&span.parent_span_id)), None);
    for span in &spans {
        assert!(span.trace_id == root.trace_id && span.span_id.len() == 8 && !span.name.is_empty(), "{span:?}");
        assert!(0 < span.start_time_unix_nano && span.start_time_unix_nano <= span.end_time_unix_nano, "{span:?}");
        span.events.iter().map(|event| &event.attributes).chain([&span.attributes]).for_each(|a| drop(attributes(a)));
    }
    spans
}

pub fn root_attributes(spans: &[Span]) -> Value {
    attributes(&spans.last().unwrap().attributes)
}

pub fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

/// A request that the test has yet to answer.
pub struct Posted {
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
    connection: TcpStream,
}

impl Posted {
    /// `status` may go on with headers.
    fn answer_with(&mut self, status: &str, body: &[u8]) {
        let head = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
        self.connection.write_all(&[head.as_bytes(), body].concat()).unwrap();
    }

    pub fn accept(mut self) -> Self {
        self.answer_with("200 OK\r\ncontent-type: application/x-protobuf", b"");
        self
    }

    pub fn spans(&self) -> Vec<Span> {
        strict_spans(&self.body)
    }

    fn session_id(&self) -> Value {
        root_attributes(&self.spans())["gen_ai.conversation.id"].take()
    }
}

/// An OTLP/HTTP receiver on loopback.
pub struct Backend {
    pub url: String,
    requests: Receiver<Posted>,
}

impl Backend {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, (sender, requests)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
        thread::spawn(move || {
            for connection in listener.incoming() {
                let mut reader = BufReader::new(connection.unwrap());
                let mut head = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
                assert_eq!(head.next().unwrap(), "POST /v1/traces HTTP/1.1");
                let pair = |line: String| line.split_once(": ").map(|(name, value)| (name.into(), value.into()));
                let headers: BTreeMap<String, String> = head.filter_map(pair).collect();
                assert_eq!(headers["content-type"], "application/x-protobuf");
                let mut body = vec![0; headers["content-length"].parse().unwrap()];
                reader.read_exact(&mut body).unwrap();
                sender.send(Posted { headers, body, connection: reader.into_inner() }).ok();
            }
        });
        Self { url, requests }
    }

    /// Makes this the home's endpoint, with `more` lines under `[otlp]`.
    pub fn serve(&self, home: &TestHome, more: &str) {
        home.write_config(&format!("[otlp]\nendpoint = {:?}\n{more}", self.url));
    }

    #[track_caller]
    pub fn next(&self) -> Posted {
        self.requests.recv_timeout(DEADLINE).unwrap()
    }
}

fn by_client(mut event: Value) -> Value {
    event["actor"] = "client".into();
    event
}

/// A replay that passed.
fn run(session: &str) -> Vec<Value> {
    vec![
        by_client(start(session)),
        event(session, 2, "run_start", json!({ "kind": "replay", "source": "original" })),
        typed(session, 3, "lamp oil"),
        event(session, 4, "session_end", json!({ "status": "passed", "reason": "checks_passed" })),
    ]
}
