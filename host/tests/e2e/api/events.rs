//! The stream of server-sent events.

use std::collections::HashMap;

use reqwest::{RequestBuilder, Response};

use super::*;
use crate::support::block_on;

struct Follower {
    response: Response,
    unread: Vec<u8>,
}

impl Follower {
    fn of(request: RequestBuilder) -> Self {
        let response = block_on(async { request.send().await }).unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self { response, unread: Vec::new() }
    }

    /// The fields of the next event that has data.
    fn next(&mut self) -> HashMap<String, String> {
        loop {
            let Some(end) = str::from_utf8(&self.unread).ok().and_then(|text| text.find("\n\n")) else {
                self.unread.extend_from_slice(&block_on(self.response.chunk()).unwrap().unwrap());
                continue;
            };
            let rest = self.unread.split_off(end + 2);
            let block = String::from_utf8(std::mem::replace(&mut self.unread, rest)).unwrap();
            let fields = block.lines().filter_map(|line| line.split_once(": "));
            let fields: HashMap<String, String> = fields.map(|(name, value)| (name.into(), value.into())).collect();
            if fields.contains_key("data") {
                return fields;
            }
        }
    }
}

#[test]
fn events_arrive_live_and_a_reader_resumes_where_it_was() {
    let home = TestHome::new();
    let (mut port, rest) = (Port::open(&home, "p", None), Rest::of(&home));
    port.deliver(&[start("s")]);
    let mut live = Follower::of(rest.request("GET", "/events"));
    let mut ends = Follower::of(rest.request("GET", "/events?types=session_start,session_end"));
    let line = logged("s", 2, "log", "two\r\n\nlines");
    port.deliver(std::slice::from_ref(&line));
    assert_eq!(live.next(), HashMap::from([("id".into(), "2".into()), ("data".into(), line.to_string())]));
    port.deliver(&[end("s", 3)]);
    assert_eq!([&live.next()["id"], &ends.next()["id"]], ["3", "3"]);

    let from_start = || rest.request("GET", "/events?since=0");
    assert_eq!(Follower::of(from_start()).next()["id"], "1");
    assert_eq!(Follower::of(from_start().header("last-event-id", "2")).next()["id"], "3");
    assert_eq!(Follower::of(from_start().header("last-event-id", "900")).next()["id"], "1");
    assert_eq!(home.json(&["shutdown"])["was_running"], true);
}

#[test]
fn a_reader_that_stalls_delays_nothing_and_is_told_what_it_missed() {
    let home = TestHome::new();
    let (mut port, rest) = (Port::open(&home, "p", None), Rest::of(&home));
    let mut stalled = Follower::of(rest.request("GET", "/events"));
    port.deliver(&[start("s")]);
    flood(&mut port, "s");
    assert_eq!(rest.get("/activity/check?since=0")["dropped"], true);
    assert_eq!(rest.get("/activity/poll?since=300")["dropped"], false);

    let (mut read, mut missed) = (0, 0);
    while read + missed < 301 {
        let event = stalled.next();
        if event.get("event").is_some_and(|name| name == "dropped") {
            missed += serde_json::from_str::<Value>(&event["data"]).unwrap()["count"].as_u64().unwrap();
        } else {
            read += 1;
            assert_eq!(event["id"], (read + missed).to_string());
        }
    }
    assert!(missed > 0 && read >= 79, "{read} read, {missed} missed");
}
