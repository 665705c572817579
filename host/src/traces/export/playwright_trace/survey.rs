//! The first pass over a trace. It finds what has to be known about a step before the step is written.

use std::collections::{HashMap, HashSet};

use tabtrace_schema::{
    Event, Payload,
    payload::{SessionStart, WindowSize},
    run::AgentAction,
    shortened,
    traffic::Exchange,
};
use tokio::task::block_in_place;

use crate::{
    base::error::Result,
    store::database::{RequestIndex, SharedStore},
    traces::{
        export::{
            events::{EventReader, is_step},
            har::entry::request_id,
            stacks,
        },
        redact::screenshots,
    },
};

const FAILURES_PER_STEP: usize = 5;
const FAILURE_CHARS: usize = 4000;
const BODY_CHARS: usize = 500;
const DEFAULT_VIEWPORT: WindowSize = WindowSize { width: 1280, height: 720 };

#[derive(Default)]
pub struct Survey {
    pub start: SessionStart,
    pub steps: HashSet<String>,
    /// The exceptions and failed requests that each step caused.
    pub failures: HashMap<String, Vec<String>>,
    /// The model's tool call that made each step.
    pub tool_calls: HashMap<String, AgentAction>,
    pub has_result: bool,
    first_picture: Option<WindowSize>,
}

impl Survey {
    /// Also adds every request to `requests`.
    pub async fn of(store: &SharedStore, session_id: &str, requests: &mut RequestIndex) -> Result<Self> {
        let (mut survey, mut reader) = (Self::default(), EventReader::new(store, session_id));
        while let Some(events) = reader.next_piece().await? {
            let parts: Vec<_> = block_in_place(|| events.iter().filter_map(|event| survey.add(event)).collect());
            let requests = &mut *requests;
            store.with(move |_| parts.iter().try_for_each(|(id, seq)| requests.add(id, *seq))).await?;
        }
        Ok(survey)
    }

    pub fn viewport(&self) -> WindowSize {
        self.start.window.or(self.first_picture).unwrap_or(DEFAULT_VIEWPORT)
    }

    /// Returns the request's id and the event's `seq`, if the event is part of a request.
    fn add(&mut self, event: &Event) -> Option<(String, u64)> {
        if is_step(event) {
            self.steps.insert(event.id.clone());
        }
        if self.first_picture.is_none() {
            self.first_picture =
                screenshots(event).next().map(|shot| WindowSize { width: shot.width, height: shot.height });
        }
        let payload = event.payload()?;
        if let Some((step, failure)) = event.step.as_ref().filter(|_| event.is_error()).zip(failure(&payload)) {
            let (failures, failure) =
                (self.failures.entry(step.clone()).or_default(), shortened(&failure, FAILURE_CHARS));
            if failures.len() < FAILURES_PER_STEP && !failures.contains(&failure) {
                failures.push(failure);
            }
        }
        let part = request_id(&payload).map(|id| (id.to_owned(), event.seq));
        match payload {
            Payload::SessionStart(start) => self.start = start,
            Payload::AgentAction(action) => self.tool_calls.extend(event.step.clone().map(|step| (step, action))),
            Payload::RunResult(_) => self.has_result = true,
            _ => {}
        }
        part
    }
}

/// Describes an error that is serious enough to fail its step. A missing picture or a console line is not.
fn failure(payload: &Payload) -> Option<String> {
    let carries_data = |exchange: &Exchange| ["document", "xhr", "fetch"].contains(&exchange.resource_type.as_str());
    match payload {
        Payload::PageError(error) => Some(stacks::of_page_error(error)),
        Payload::NetworkResponse(response) if carries_data(&response.exchange) => {
            let Exchange { method, url, .. } = &response.exchange;
            let note = if response.status < 400 { ", with an error in its body" } else { "" };
            let body = response.body.as_ref().map_or("", |body| body.text.trim());
            let text = format!("{method} {url} answered {}{note}\n{}", response.status, shortened(body, BODY_CHARS));
            Some(text.trim_end().into())
        }
        Payload::NetworkFailed(failure) if carries_data(&failure.exchange) => {
            Some(format!("{} {} failed: {}", failure.exchange.method, failure.exchange.url, failure.error))
        }
        Payload::WebsocketMessage(message) | Payload::EventStreamMessage(message) => Some(format!(
            "A message of {} reports an error\n{}",
            message.url,
            shortened(&message.body.text, BODY_CHARS)
        )),
        _ => None,
    }
}
