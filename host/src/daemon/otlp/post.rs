//! Posts one recording's spans over OTLP/HTTP. <https://opentelemetry.io/docs/specs/otlp/#otlphttp>
//!
//! A failure is logged and stored. So it never quotes the endpoint's answer, which may echo a key or a span, nor more of
//! the URL than its origin.

use std::{error::Error as _, iter, time::Duration};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;
use reqwest::{
    Client, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER},
};
use tabtrace_schema::{SessionStatus, drive::is_loopback};
use tokio::task::block_in_place;
use url::Url;

use super::queue::Waiting;
use crate::{
    base::{
        VERSION,
        config::{
            Config,
            otlp::{Selection, Settings},
        },
        error::Error,
        http_client,
        text::count,
    },
    daemon::Daemon,
    traces::export::otlp::{Requests, Texts},
};

const PROTOBUF: &str = "application/x-protobuf";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const POST_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: usize = 64 << 10;

pub enum Outcome {
    Sent,
    /// The recording is not to be sent, or no longer exists.
    Skipped,
}

pub enum Failure {
    /// Time, or a change of the settings, may mend it.
    Temporary { cause: String, retry_after: Option<Duration> },
    /// The endpoint has refused these very spans.
    Permanent { cause: String },
}

impl Failure {
    fn temporary(cause: impl Into<String>) -> Self {
        Self::Temporary { cause: cause.into(), retry_after: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::temporary(error.message)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::temporary("the endpoint did not answer in time");
        }
        let error = error.without_url();
        let root = iter::successors(error.source(), |&cause| cause.source()).last().unwrap_or(&error);
        Self::temporary(format!("the endpoint cannot be reached: {root}"))
    }
}

pub async fn send(daemon: &Daemon, waiting: &Waiting) -> Result<Outcome, Failure> {
    // The parser's error would quote a line of the file.
    let config = block_in_place(|| Config::load(&daemon.home));
    let settings = config.map_err(|_| Failure::temporary("config.toml is invalid"))?.otlp;
    let Some(url) = settings.url() else { return Ok(Outcome::Skipped) };
    let session = daemon.store.with(|store| store.summary(&waiting.session_id)).await?;
    // A recording that has been reopened is queued again at its next end.
    let Some(session) = session.filter(|session| session.ended_at.is_some()) else { return Ok(Outcome::Skipped) };
    // A browser that was lost may have been halfway through a purge.
    let texts = match (waiting.is_purged && session.status != SessionStatus::Interrupted, settings.content) {
        (false, _) => Texts::None,
        (true, false) => Texts::Task,
        (true, true) => Texts::All,
    };
    let mut requests = Requests::of(&daemon.store, &session, texts).await?;
    if settings.send == Selection::Runs && !requests.is_run() {
        return Ok(Outcome::Skipped);
    }
    let client = block_in_place(|| client(&settings, &url))?;
    while let Some(body) = requests.next().await? {
        check_answer(client.post(url.clone()).body(body).send().await?).await?;
    }
    Ok(Outcome::Sent)
}

fn client(settings: &Settings, url: &Url) -> Result<Client, Failure> {
    let builder = match (is_loopback(url), url.scheme()) {
        (true, "http") => http_client::loopback_client(),
        (true, _) => http_client::client().no_proxy(),
        (false, _) => http_client::client(),
    };
    let mut headers = settings.headers()?;
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(PROTOBUF));
    let builder = builder.user_agent(format!("tabtrace/{VERSION}")).default_headers(headers);
    Ok(builder.connect_timeout(CONNECT_TIMEOUT).timeout(POST_TIMEOUT).build()?)
}

async fn check_answer(mut response: Response) -> Result<(), Failure> {
    let header = |name| response.headers().get(name).and_then(|value: &HeaderValue| value.to_str().ok());
    let status = response.status();
    if !status.is_success() {
        let retry_after = header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
        return Err(refusal(status, retry_after));
    }
    if header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html")) {
        return Err(Failure::temporary("the endpoint answered with a web page; check the path of `endpoint`"));
    }
    let mut answer = Vec::new();
    while answer.len() < MAX_ANSWER_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        answer.extend(chunk);
    }
    // Some receivers answer with JSON, which reports no rejection here.
    let partial = ExportTraceServiceResponse::decode(answer.as_slice()).ok().and_then(|answer| answer.partial_success);
    match partial.and_then(|partial| u64::try_from(partial.rejected_spans).ok()) {
        None | Some(0) => Ok(()),
        Some(rejected) => {
            Err(Failure::Permanent { cause: format!("the endpoint rejected {}", count(rejected, "span")) })
        }
    }
}

fn refusal(status: StatusCode, retry_after: Option<Duration>) -> Failure {
    let cause = |remedy: &str| format!("the endpoint answered {status}{remedy}");
    let remedy = match status.as_u16() {
        400 | 413 | 422 => return Failure::Permanent { cause: cause("") },
        300..=399 => "; no redirect is followed, so give the final address as `endpoint`",
        401 | 403 => "; check the key in the headers",
        404 | 405 | 415 => "; `endpoint` must take OTLP over HTTP as protobuf, usually at /v1/traces",
        _ => "",
    };
    Failure::Temporary { cause: cause(remedy), retry_after }
}
