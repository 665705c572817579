//! Sends one request to a model, with the retry policy of Anthropic's SDKs, and describes each failure in plain words.

use std::{
    error::Error,
    time::{Duration, SystemTime},
};

use reqwest::{Client, Response, header::HeaderMap};
use serde_json::Value;
use tabtrace_schema::ModelFailure;
use tokio::time::{Instant, sleep};

use super::{Endpoint, Failure};
use crate::base::text::clipped;

const RETRIES: u32 = 2;
const FIRST_DELAY: Duration = Duration::from_millis(500);
const MAX_DELAY: Duration = Duration::from_secs(8);
const MAX_REPLY_BYTES: usize = 8 << 20;
const MAX_MESSAGE_CHARS: usize = 400;

/// A failure, with the response headers if the request should be retried.
type FailedAttempt = (Failure, Option<HeaderMap>);

pub async fn post(
    client: &Client,
    endpoint: &Endpoint,
    body: String,
    request_timeout: Duration,
    time_left: Duration,
    attempts: &mut u32,
) -> Result<Value, Failure> {
    if let Some(message) = endpoint.missing_key() {
        return Err(Failure { reason: ModelFailure::NoKey, message });
    }
    let began = Instant::now();
    loop {
        *attempts += 1;
        let (failure, headers) = match attempt(client, endpoint, body.clone(), request_timeout).await {
            Ok(reply) => return Ok(reply),
            Err((failure, Some(headers))) if *attempts <= RETRIES => (failure, headers),
            Err((failure, _)) => return Err(failure),
        };
        let backoff = (FIRST_DELAY * 2u32.pow(*attempts - 1)).min(MAX_DELAY).mul_f64(1.0 - fastrand::f64() / 4.0);
        let delay = asked_delay(&headers, SystemTime::now()).unwrap_or(backoff);
        if delay >= time_left.saturating_sub(began.elapsed()) {
            let message = format!(
                "{} A retry in {} s would not fit in the time budget.",
                failure.message,
                delay.as_secs().max(1)
            );
            return Err(Failure { message, ..failure });
        }
        sleep(delay).await;
    }
}

async fn attempt(client: &Client, endpoint: &Endpoint, body: String, limit: Duration) -> Result<Value, FailedAttempt> {
    let site = endpoint.site();
    let lost = |error: reqwest::Error| {
        let failure = if error.is_timeout() && !error.is_connect() {
            let message =
                format!("{site} did not answer within {} ms. Raise --api-timeout for a slow model.", limit.as_millis());
            Failure { reason: ModelFailure::Timeout, message }
        } else {
            let cause = std::iter::successors(error.source(), |&cause| cause.source()).last().map(ToString::to_string);
            Failure {
                reason: ModelFailure::Unreachable,
                message: format!("{site} cannot be reached: {}.", cause.unwrap_or_default()),
            }
        };
        (failure, Some(HeaderMap::new()))
    };
    let mut response = endpoint.request(client).timeout(limit).body(body).send().await.map_err(lost)?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(lost)? {
        bytes.extend(chunk);
        if bytes.len() > MAX_REPLY_BYTES {
            return Err((malformed(endpoint), None));
        }
    }
    let body = serde_json::from_slice::<Value>(&bytes);
    if response.status().is_success() {
        return body.map_err(|_| (malformed(endpoint), None));
    }
    Err(refusal(endpoint, &response, &body.unwrap_or_default()))
}

fn refusal(endpoint: &Endpoint, response: &Response, body: &Value) -> FailedAttempt {
    let status = response.status().as_u16();
    let is_spent = body["error"]["details"]["error_code"] == "enforced_spend_limit_reached"
        || body["error"]["code"] == "insufficient_quota";
    let (reason, what) = match status {
        401 | 403 => (ModelFailure::KeyRefused, "refused the key. Check it, or run `tabtrace login` again"),
        _ if is_spent || status == 402 => (ModelFailure::SpendLimit, "says that the account cannot spend any more"),
        429 => (ModelFailure::RateLimited, "is limiting the rate of requests. Try again later"),
        404 => (ModelFailure::NotFound, "has no such model or route. Check the model's name and the base URL"),
        300..=399 => {
            (ModelFailure::RequestRefused, "redirects, which is never followed. Give its final address as the base URL")
        }
        408 | 409 | 500.. => (ModelFailure::Unavailable, "failed or is overloaded. Try again later"),
        _ => (ModelFailure::RequestRefused, "refused the request"),
    };
    let said = body["error"]["message"].as_str().or(body["error"].as_str());
    let said = said.map(|said| format!(": {}", clipped(&endpoint.without_key(said), MAX_MESSAGE_CHARS)));
    let message = format!("{} {what} (HTTP {status}{}).", endpoint.site(), said.unwrap_or_default());
    let is_retried = match response.headers().get("x-should-retry").map(|value| value.as_bytes()) {
        Some(b"true") => true,
        Some(b"false") => false,
        _ => !is_spent && matches!(status, 408 | 409 | 429 | 500..),
    };
    (Failure { reason, message }, is_retried.then(|| response.headers().clone()))
}

pub fn malformed(endpoint: &Endpoint) -> Failure {
    let message =
        format!("{} sent something that is no reply of a model. Check the base URL and the provider.", endpoint.site());
    Failure { reason: ModelFailure::ReplyMalformed, message }
}

fn asked_delay(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds =
        |name: &str, unit: f64| Duration::try_from_secs_f64(header(name)?.trim().parse::<f64>().ok()? * unit).ok();
    let date = || httpdate::parse_http_date(header("retry-after")?).ok()?.duration_since(now).ok();
    seconds("retry-after-ms", 0.001)
        .or_else(|| seconds("retry-after", 1.0))
        .or_else(date)
        .filter(|delay| !delay.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_that_a_server_asks_for_is_read_in_each_form() {
        let now = httpdate::parse_http_date("Fri, 25 Dec 2026 12:00:00 GMT").unwrap();
        for (headers, expected) in [
            (vec![("retry-after-ms", "250"), ("retry-after", "9")], Some(250)),
            (vec![("retry-after", "1.5")], Some(1500)),
            (vec![("retry-after", "Fri, 25 Dec 2026 12:00:07 GMT")], Some(7000)),
            (vec![("retry-after", "Fri, 25 Dec 2026 11:00:00 GMT")], None),
            (vec![("retry-after", "-1")], None),
            (vec![("retry-after", "0")], None),
            (vec![("retry-after", "soon")], None),
        ] {
            let map = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            assert_eq!(asked_delay(&map, now), expected.map(Duration::from_millis), "{headers:?}");
        }
    }
}
