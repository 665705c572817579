//! Evaluates a plan's checks against the page and the server's responses.

use std::{ops::ControlFlow, time::Duration};

use serde_json::Value;
use tabtrace_schema::{Event, run::FinalCheck, wire::WorkerRequest};
use tokio::time::{Instant, sleep};
use url::Url;

use super::values::Values;
use crate::runs::{
    lifecycle::Run,
    skill::{distill::bind::decoded, plan::Check, template::is_same},
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Polls until every check passes, a request has been refused, or the time is up. `since` is when the step began.
pub async fn poll(run: &Run, checks: &[&Check], values: &Values, since: i64, timeout: Duration) -> Vec<FinalCheck> {
    let deadline = Instant::now() + timeout;
    loop {
        let (mut made, mut is_refused) = (Vec::new(), false);
        for check in checks {
            let (passed, actual) = match check {
                Check::Url(pattern) => match run.probe(Vec::new()).await {
                    Ok(page) => (is_at(pattern, &page.url, values), page.url),
                    Err(error) => (false, error.message),
                },
                Check::Shows(pattern) => {
                    let page = run.probe(fragments(pattern, values)).await;
                    let is_shown = page.is_ok_and(|page| {
                        !page.shown.is_empty() && page.shown.iter().all(|shown| *shown == Some(true))
                    });
                    (is_shown, if is_shown { "It is shown." } else { "It is not shown." }.into())
                }
                Check::Request(pattern) => {
                    let status = status_of(run, pattern, values, since).await;
                    is_refused |= status >= Some(400);
                    let told = status.map_or("No such request was answered.".into(), |status| {
                        format!("The server answered {status}.")
                    });
                    (status.is_some_and(|status| status < 400), told)
                }
            };
            let (kind, pattern) = check.parts();
            made.push(FinalCheck { kind, expected: values.fill(pattern), actual, passed: Some(passed), decides: true });
        }
        if made.iter().all(|check| check.passed == Some(true)) || is_refused || Instant::now() >= deadline {
            return made;
        }
        sleep(POLL_INTERVAL).await;
    }
}

/// A selector for each part of a pattern. The pattern is split before values are filled in, so a `*` in a value is
/// literal.
fn fragments(pattern: &str, values: &Values) -> Vec<String> {
    let filled = pattern.split('*').map(|part| values.fill(part)).filter(|part| part.contains(char::is_alphanumeric));
    // Leading quotes are trimmed, since a quoted selector has to match an element's whole text.
    filled.map(|part| format!("text={}", part.trim_start_matches([' ', '"', '\'']).trim_end())).collect()
}

fn is_at(pattern: &str, url: &str, values: &Values) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    let (path, query) = pattern.split_once('?').unwrap_or((pattern, ""));
    let [wanted, parts] =
        [path, url.path()].map(|path| path.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>());
    let fits = |wanted: &str, part: &str| wanted == "*" || is_same(&values.fill(wanted), part);
    let has_pair = |pair: &str| {
        let (key, value) = pair.split_once('=').unwrap_or((pair, "*"));
        url.query_pairs().any(|(own_key, own)| own_key == key && fits(value, &own))
    };
    wanted.len() == parts.len()
        && wanted.iter().zip(parts).all(|(wanted, part)| *wanted == part || fits(wanted, &decoded(part)))
        && query.split('&').filter(|pair| !pair.is_empty()).all(has_pair)
}

pub fn is_request(pattern: &str, method: &str, url: &str, values: &Values) -> bool {
    pattern.split_once(' ').is_some_and(|(wanted, path)| wanted == method && is_at(path, url, values))
}

/// The status code of the latest response that matches the pattern.
async fn status_of(run: &Run, pattern: &str, values: &Values, since: i64) -> Option<u64> {
    run.call::<Value>(WorkerRequest::Flush).await.ok()?;
    let mut status = None;
    let visit = |_, line: &str| {
        let event = serde_json::from_str::<Event>(line).ok().filter(|event| event.kind == "network_response");
        let is_it = |data: &Value| {
            let [method, url] = ["method", "url"].map(|key| data[key].as_str().unwrap_or_default());
            is_request(pattern, method, url, values)
        };
        status = event
            .map(|event| Value::Object(event.data))
            .filter(is_it)
            .and_then(|data| data["status"].as_u64())
            .or(status);
        ControlFlow::Continue(())
    };
    run.daemon.store.with(|store| store.scan(&run.id, Some((since, 0)), visit)).await.ok()?;
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_compared_whole_and_is_never_a_pattern() {
        let values = Values([("q".into(), "Tea & co".into()), ("any".into(), "*".into())].into());
        for (pattern, url, expected) in [
            ("/user/*/change/", "https://a.test/user/7/change?x=1", true),
            ("/user/*/change/", "https://a.test/user/add/", false),
            ("/?q={{q}}", "https://a.test/?page=1&q=tea+%26+co", true),
            ("/?q={{q}}", "https://a.test/?q=Tea+%26+co+lid", false),
            ("/{{any}}", "https://a.test/other", false),
        ] {
            assert_eq!(is_at(pattern, url, &values), expected, "{pattern} {url}");
        }
        assert_eq!(fragments("{{any}}b: * in \"cart\"", &values), ["text=*b:", "text=in \"cart\""]);
    }
}
