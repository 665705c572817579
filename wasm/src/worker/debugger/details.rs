//! Asks the browser for what its events lack: bodies, the content of a fetched event stream, and original stacks.

use base64::{Engine, prelude::BASE64_STANDARD};
use tabtrace_schema::traffic::ResolvedStack;

use super::{Debugger, DebuggerEvent, Session, requests::fetch_body};
use crate::{
    cdp::protocol::network,
    driver::Owner,
    platform::{cdp_call, now},
    recorder::{Recorder, TabId},
    traffic::cdp::{self, FetchedBody},
    worker::{
        events::Event,
        session_storage::{BURST_MS, SessionState},
    },
};

/// The pauses before each attempt to get the body of a response that has not ended.
const UNREAD_BODY_PAUSES_MS: [i64; 5] = [400, 1000, 3000, 10_000, 30_000];

pub enum Detail {
    /// The body for the held event with this id.
    Body(Owner, String, Option<FetchedBody>),
    /// The resolved stack for the held event with this id.
    Stack(Owner, String, Option<ResolvedStack>),
    /// It is time for the attempt, if the response has still not ended.
    UnreadBodyDue(UnreadBodyAttempt),
    UnreadBody(UnreadBodyAttempt, Option<FetchedBody>),
}

pub struct UnreadBodyAttempt {
    tab: TabId,
    request_id: String,
    number: usize,
}

impl From<Detail> for Event {
    fn from(detail: Detail) -> Self {
        Self::Debugger(DebuggerEvent::Detail(detail))
    }
}

impl Debugger {
    pub(super) fn handle_traffic(
        &self,
        recorder: &mut Recorder,
        tab: TabId,
        session: Session,
        event: cdp::Event,
        ts: i64,
    ) {
        let cdp::Event::Response { request_id, kind, .. } = &event else {
            return recorder.debugger_reported(tab, session, event, ts);
        };
        let (request_id, is_event_source) = (request_id.clone(), kind == "EventSource");
        recorder.debugger_reported(tab, session.clone(), event, ts);
        if recorder.unfinished_body(tab, &request_id).is_some() {
            self.schedule(UnreadBodyAttempt { tab, request_id, number: 0 });
        } else if !is_event_source && recorder.follows_event_stream(tab, &request_id) {
            self.follow_fetched_stream(tab, session, request_id);
        }
    }

    /// Sends for everything that the recorder's held events wait for.
    pub(super) fn fetch_details(&self, owner: Owner, recorder: &mut Recorder) {
        for (event_id, tab, body) in recorder.take_body_requests() {
            let body = fetch_body(tab, body);
            self.events.send_when_ready(async move { Detail::Body(owner, event_id, body.await.ok()).into() });
        }
        for (event_id, job) in recorder.take_stack_jobs() {
            let resolved = self.cdp_events.stacks.resolve(job);
            self.events.send_when_ready(async move { Detail::Stack(owner, event_id, resolved.await).into() });
        }
    }

    pub(super) fn handle_detail(&self, detail: Detail, session: &mut SessionState) {
        match detail {
            Detail::Body(owner, event_id, body) => {
                if let Some(recorder) = session.recorder_saved_within(owner, BURST_MS) {
                    recorder.body_fetched(&event_id, body);
                }
            }
            Detail::Stack(owner, event_id, resolved) => {
                if let Some(recorder) = session.recorder_saved_within(owner, BURST_MS) {
                    recorder.stack_resolved(&event_id, resolved);
                }
            }
            Detail::UnreadBodyDue(attempt) => {
                let recorder = session.recorder_in(attempt.tab);
                if let Some(body) = recorder.and_then(|it| it.unfinished_body(attempt.tab, &attempt.request_id)) {
                    let body = fetch_body(attempt.tab, body);
                    self.events.send_when_ready(async { Detail::UnreadBody(attempt, body.await.ok()).into() });
                }
            }
            Detail::UnreadBody(attempt, None) => {
                self.schedule(UnreadBodyAttempt { number: attempt.number + 1, ..attempt })
            }
            Detail::UnreadBody(attempt, Some(body)) => {
                if let Some(recorder) =
                    session.recorder_saved_within(session.partition_of(attempt.tab).owner(), BURST_MS)
                {
                    recorder.unread_body_fetched(attempt.tab, &attempt.request_id, body, now());
                }
            }
        }
    }

    fn schedule(&self, attempt: UnreadBodyAttempt) {
        if let Some(&pause_ms) = UNREAD_BODY_PAUSES_MS.get(attempt.number) {
            self.events.send_after(pause_ms, Detail::UnreadBodyDue(attempt).into());
        }
    }

    fn follow_fetched_stream(&self, tab: TabId, session: Session, request_id: String) {
        self.cdp_events.if_listening(tab, |listener| listener.messages.follow_stream(request_id.clone()));
        let streamed =
            cdp_call(tab, session.as_deref(), network::StreamResourceContent { request_id: request_id.clone() });
        let cdp_events = self.cdp_events.clone();
        self.events.send_when_ready(async move {
            let beginning = match streamed.await {
                Ok(content) => BASE64_STANDARD.decode(content.buffered_data).ok(),
                // The stream has ended already, so the browser has it as a body.
                Err(_) => {
                    let request = network::GetResponseBody { request_id: request_id.clone() };
                    cdp_call(tab, session.as_deref(), request).await.ok().and_then(bytes_of)
                }
            };
            let beginning = beginning.unwrap_or_default();
            let messages =
                cdp_events.if_listening(tab, |listener| listener.messages.begin_stream(&request_id, &beginning));
            Event::Debugger(DebuggerEvent::Messages {
                tab,
                request_id,
                messages: messages.unwrap_or_default(),
                ts: now(),
            })
        });
    }
}

fn bytes_of(fetched: FetchedBody) -> Option<Vec<u8>> {
    if fetched.base64_encoded {
        BASE64_STANDARD.decode(fetched.body?).ok()
    } else {
        fetched.body.map(String::into_bytes)
    }
}
