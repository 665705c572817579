//! Reads what a run has sent from its own trace, and finds values in requests.

use std::ops::ControlFlow;

use serde_json::Value;
use tabtrace_schema::{Event, Payload, payload::Choice, wire::WorkerRequest};

use crate::{
    runs::{lifecycle::Run, template::words},
    traces::plan::SentRequest,
};

#[derive(Default)]
pub struct RunTraffic {
    pub requests: Vec<SentRequest>,
    /// The options that the run has chosen. A request has an option's value, and not its text.
    pub options: Vec<Choice>,
    /// The time from which the run was at each URL.
    pages: Vec<(i64, String)>,
}

impl RunTraffic {
    /// Reads the trace from the time `since`. A trace that cannot be read has no traffic, which fails its checks. All
    /// times are those of the daemon's clock.
    pub async fn read(run: &Run, since: i64) -> Self {
        run.call::<Value>(WorkerRequest::FlushRequests { session_id: run.id.clone() }).await.ok();
        let (mut events, since) = (Vec::new(), run.browser_clock.to_trace_time(since).0);
        let mut add = |line: &str| {
            let is_wanted = |event: &Event| {
                event.ts.0 >= since && ["network_request", "network_response", "select", "nav"].contains(&&*event.kind)
            };
            events.extend(serde_json::from_str::<Event>(line).ok().filter(is_wanted).map(|mut event| {
                event.data.shift_remove("headers");
                event.ts = run.browser_clock.to_own_time(event.ts);
                event
            }));
        };
        let drafts = run.daemon.store.with(|store| {
            store.scan(&run.id, Some((since, 0)), |_, line| {
                add(line);
                ControlFlow::Continue(())
            })?;
            store.drafts(&run.id)
        });
        drafts.await.unwrap_or_default().iter().for_each(|line| add(line));
        let mut traffic = Self { requests: SentRequest::all_in(&events), ..Self::default() };
        for event in events.iter().filter(|event| !event.is_traffic()) {
            match event.payload() {
                Some(Payload::Select(step)) => {
                    traffic.options.push(Choice { value: step.action.value, text: step.action.text })
                }
                Some(Payload::Nav(nav)) => traffic.pages.push((event.ts.0, nav.to)),
                _ => {}
            }
        }
        traffic
    }

    /// The requests that may have changed something on a server, whether or not a step caused them.
    pub fn writes(&self) -> impl Iterator<Item = &SentRequest> {
        self.requests.iter().filter(|request| {
            let page = self.pages.iter().rfind(|(since, _)| *since <= request.ts).map(|(_, url)| url);
            request.is_write(page.unwrap_or(&request.url), false)
        })
    }
}

/// Whether the request has the value, in its URL or its body, in whatever encoding. An editor may put markup between
/// the lines of a text, so each line is looked for by itself.
pub fn carries(request: &SentRequest, value: &str) -> bool {
    let path = request.url.splitn(4, '/').nth(3).unwrap_or_default();
    let texts = [
        super::decoded(path),
        request.body.clone(),
        unescaped(&request.body),
        unescaped(&super::decoded(&request.body)),
    ];
    let texts = texts.map(|text| words(&text));
    // A number may lose the zeros at the end of its fraction.
    let is_number = value.parse::<f64>().is_ok() && value.contains('.');
    let value = if is_number { value.trim_end_matches('0').trim_end_matches('.') } else { value };
    let mut lines = value.lines().map(words).filter(|line| !line.is_empty()).peekable();
    let is_there = |line: Vec<String>| {
        texts.iter().any(|text| {
            text.windows(line.len()).any(|window| {
                let last = line.len() - 1;
                window[..last] == line[..last]
                    && (window[last] == line[last] || (is_number && window[last].trim_end_matches('0') == line[last]))
            })
        })
    };
    lines.peek().is_some() && lines.all(is_there)
}

/// The texts of a JSON document, which may be nested in each other, with HTML's commonest entities resolved.
fn unescaped(body: &str) -> String {
    fn gather(value: &Value, text: &mut String) {
        match value {
            Value::String(own) => *text += &unescaped(own),
            Value::Array(items) => items.iter().for_each(|item| gather(item, text)),
            Value::Object(fields) => fields.iter().for_each(|(key, field)| {
                *text += key;
                text.push(' ');
                gather(field, text)
            }),
            other => *text += &other.to_string(),
        }
        text.push(' ');
    }
    let mut text = String::new();
    match serde_json::from_str::<Value>(body).ok().filter(|json| json.is_object() || json.is_array()) {
        Some(json) => gather(&json, &mut text),
        None => text = body.replace("\\n", " "),
    }
    ["&amp;", "&lt;", "&gt;", "&quot;", "&#39;", "&#039;", "&nbsp;"]
        .iter()
        .fold(text, |text, entity| text.replace(entity, " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_in_any_encoding_and_only_whole() {
        for (url, body, value, expected) in [
            ("/save", "title=Tea+%26+Caf%C3%A9&n=2", "Tea & Café", true),
            ("/save", r#"{"text":"<p>Tea &amp; caf\u00e9</p>\n<p>Two</p>"}"#, "Tea & café\nTwo", true),
            ("/save", r#"{"doc":"{\"a\":\"x\\nOslo\"}"}"#, "Oslo", true),
            (
                "/save",
                "--b\r\nContent-Disposition: form-data; name=\"t\"\r\n\r\n50% off + more\r\n--b",
                "50% off + more",
                true,
            ),
            ("/files/plum%20jam.txt", "", "plum jam.txt", true),
            ("/save", r#"{"hours":1.5}"#, "1.50", true),
            ("/save", "hours=1.50", "1.50", true),
            ("/save", "hours=15", "1.50", false),
            ("/save", "title=Oslofjord", "Oslo", false),
            ("/save", "text=One", "One\nTwo", false),
            ("/save", "", "shop", false),
        ] {
            let request =
                SentRequest { url: format!("https://shop.test{url}"), body: body.into(), ..SentRequest::default() };
            assert_eq!(carries(&request, value), expected, "{value} in {url} {body}");
        }
    }
}
