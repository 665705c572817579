//! The `otlp` format: a recording as one OpenTelemetry trace, under the GenAI conventions. The daemon sends the same
//! spans to the endpoint in `config.toml`.
//!
//! A first pass over the trace makes an `overview`, from which `root` makes the span of the whole recording. In a second
//! pass, `children` makes a span of each step, model call and error. `span` has the builder, and the ids.

mod children;
mod overview;
mod root;
mod span;

use std::mem;

use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::InstrumentationScope,
    resource::v1::Resource,
    trace::v1::{ResourceSpans, ScopeSpans, Span},
};
use prost::Message;
use tabtrace_schema::SessionSummary;
use tokio::task::block_in_place;

pub use self::span::Texts;
use self::{
    children::Children,
    overview::Overview,
    span::{Trace, attribute},
};
use super::{Exporter, events::EventReader};
use crate::{
    base::{VERSION, error::Result},
    store::database::SharedStore,
};

/// A request ends once it has passed this size. Receivers and the proxies before them often refuse over 1 MiB.
const REQUEST_BYTES: usize = 256 << 10;

/// Protobuf messages that follow each other are read as one, with their lists joined. So the file is one valid request.
pub async fn write(session: &SessionSummary, exporter: &Exporter<'_>) -> Result<()> {
    let mut requests = Requests::of(exporter.store, session, Texts::All).await?;
    while let Some(request) = requests.next().await? {
        exporter.send(request).await?;
    }
    Ok(())
}

/// A recording's spans, as a series of encoded requests to `/v1/traces`.
pub struct Requests<'a> {
    reader: EventReader<'a>,
    trace: Trace,
    overview: Overview,
    children: Children,
    /// Goes last, since some backends take the root's arrival for the end of a trace.
    root: Option<Span>,
}

impl<'a> Requests<'a> {
    pub async fn of(store: &'a SharedStore, session: &'a SessionSummary, texts: Texts) -> Result<Self> {
        let (mut overview, mut reader) = (Overview::default(), EventReader::new(store, &session.session_id));
        while let Some(events) = reader.next_piece().await? {
            block_in_place(|| events.iter().for_each(|event| overview.add(event)));
        }
        let trace = Trace::new(session, texts);
        let root = Some(root::span(&trace, session, &overview));
        Ok(Self {
            reader: EventReader::new(store, &session.session_id),
            trace,
            overview,
            children: Children::default(),
            root,
        })
    }

    /// Whether the recording is the work of a program that was judged or that asked a model, and not a person's own.
    pub fn is_run(&self) -> bool {
        self.overview.is_run()
    }

    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let (mut spans, mut bytes) = (Vec::new(), 0);
        while bytes < REQUEST_BYTES {
            let Some(events) = self.reader.next_piece().await? else {
                spans.extend(mem::take(&mut self.root));
                break;
            };
            block_in_place(|| {
                for span in events.iter().filter_map(|event| self.children.span(&self.trace, &self.overview, event)) {
                    bytes += span.encoded_len();
                    spans.push(span);
                }
            });
        }
        Ok((!spans.is_empty()).then(|| request(spans).encode_to_vec()))
    }
}

fn request(spans: Vec<Span>) -> ExportTraceServiceRequest {
    let attributes = vec![attribute("service.name", "tabtrace"), attribute("service.version", VERSION)];
    let scope = InstrumentationScope { name: "tabtrace".into(), version: VERSION.into(), ..Default::default() };
    ExportTraceServiceRequest {
        resource_spans: vec![ResourceSpans {
            resource: Some(Resource { attributes, ..Resource::default() }),
            scope_spans: vec![ScopeSpans { scope: Some(scope), spans, ..ScopeSpans::default() }],
            ..ResourceSpans::default()
        }],
    }
}
