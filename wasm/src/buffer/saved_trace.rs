//! Turns the events of the last minutes into one ordinary trace, as if it had been recorded from their beginning.
//!
//! The buffer can be too large to hold in memory, so its events pass through twice: `survey` learns how the trace
//! begins, and `convert` then gives each event its place in it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tabtrace_schema::{
    Actor, END_ID, EndReason, Event, PageState, Payload, Redacted, Timestamp,
    payload::{Gap, Nav, NavTrigger, SessionEnd, SessionStart},
};

use crate::secrets::Redactor;

/// A stretch's id, and a tab's number in that stretch.
pub type TabKey = (String, u32);

pub struct SavedTrace {
    session_id: String,
    /// Earlier events have fallen out of the buffer, although their file has not yet.
    from: i64,
    /// The times of the earliest and the latest event.
    span: Option<(i64, i64)>,
    first_page: Option<FirstPage>,
    stretches: Vec<String>,
    /// The events that have yet to be converted, by their ids in the saved trace.
    unconverted: HashSet<String>,
    surveyed: HashSet<String>,
    tab_numbers: HashMap<TabKey, u32>,
    last_seq: u64,
}

/// The page of the earliest event that tells which page a tab showed.
struct FirstPage {
    ts: i64,
    tab: TabKey,
    /// `None` if that event itself opens the page.
    url: Option<String>,
}

impl SavedTrace {
    pub fn new(session_id: String, from: i64) -> Self {
        Self {
            session_id,
            from,
            span: None,
            first_page: None,
            stretches: Vec::new(),
            unconverted: HashSet::new(),
            surveyed: HashSet::new(),
            tab_numbers: HashMap::new(),
            last_seq: 0,
        }
    }

    pub fn survey(&mut self, event: &Event) {
        let Timestamp(ts) = event.ts;
        if ts < self.from {
            return;
        }
        if !self.stretches.contains(&event.session_id) {
            self.stretches.push(event.session_id.clone());
        }
        let id = self.unique_id(&event.session_id, &event.id);
        self.unconverted.insert(id.clone());
        self.surveyed.insert(id);
        self.span = Some(self.span.map_or((ts, ts), |(first, last)| (first.min(ts), last.max(ts))));
        if let (Some(tab), Some(url)) = (event.tab, page_before(event))
            && self.first_page.as_ref().is_none_or(|first| ts < first.ts)
        {
            self.first_page = Some(FirstPage { ts, tab: (event.session_id.clone(), tab), url });
        }
    }

    /// Returns the events that begin the trace, or `None` if nothing has happened. `current_page` is where the trace
    /// begins if no event tells of a page.
    pub fn begin(
        &mut self,
        start: SessionStart,
        current_page: Option<(TabKey, String)>,
        gaps: Vec<Gap>,
        redactor: Redactor,
    ) -> Option<Vec<Redacted<Event>>> {
        let ts = Timestamp(self.span?.0 - 1);
        let session_id = self.session_id.clone();
        let mut events = vec![Event::new(&session_id, "start", ts, Actor::Human, &Payload::SessionStart(start))];
        let current_page = current_page.map(|(tab, url)| (tab, Some(url)));
        if let Some((tab, url)) = self.first_page.take().map(|first| (first.tab, first.url)).or(current_page) {
            let tab = Some(self.number_of(tab));
            let nav = |to| Nav { from: None, to, trigger: NavTrigger::Start, redirected_from: None, error: None };
            let nav = url.map(|url| Event::new(&session_id, "first-page", ts, Actor::Human, &Payload::Nav(nav(url))));
            events.extend(nav.map(|nav| Event { tab, ..nav }));
        }
        let gap_event = |gap: Gap| Event::new(&session_id, &gap.cause.clone(), ts, Actor::Page, &Payload::Gap(gap));
        events.extend(gaps.into_iter().map(gap_event));
        Some(events.into_iter().map(|event| redactor.event(Event { seq: self.next_seq(), ..event })).collect())
    }

    /// Returns `None` for an event that has fallen out, or that was buffered twice because the worker was killed.
    #[expect(clippy::disallowed_methods, reason = "changes only the ids and numbers of a redacted event")]
    pub fn convert(
        &mut self,
        event: Redacted<Event>,
        has_screenshot: impl Fn(&str) -> bool,
    ) -> Option<Redacted<Event>> {
        let mut event = event.into_inner();
        let stretch = std::mem::replace(&mut event.session_id, self.session_id.clone());
        event.id = self.unconverted.take(&self.unique_id(&stretch, &event.id))?;
        event.seq = self.next_seq();
        event.step = event.step.map(|id| self.unique_id(&stretch, &id)).filter(|id| self.surveyed.contains(id));
        event.tab = event.tab.map(|tab| self.number_of((stretch.clone(), tab)));
        if let Some(Value::String(id)) = event.data.get_mut("request_id") {
            *id = self.unique_id(&stretch, id);
        }
        // `tab_switch` and `tab_open` name another tab, which may have no event in the last minutes.
        for field in ["from", "opener"] {
            let Some(other) = event.data.get(field).and_then(Value::as_u64) else { continue };
            match self.tab_numbers.get(&(stretch.clone(), other as u32)) {
                Some(&number) => event.data.insert(field.into(), number.into()),
                None => event.data.shift_remove(field),
            };
        }
        for state in event.data.values_mut().filter_map(Value::as_object_mut) {
            let file = state.get("screenshot").and_then(|screenshot| screenshot["file"].as_str());
            if file.is_some_and(|file| !has_screenshot(file)) {
                state.shift_remove("screenshot");
            }
        }
        Some(Redacted::assume_redacted(event))
    }

    pub fn end(&mut self, now: i64, page: Option<Box<PageState>>, redactor: Redactor) -> Redacted<Event> {
        let ts = Timestamp(self.span.map_or(now, |(_, last)| last.max(now)));
        let end = Payload::SessionEnd(SessionEnd { page, ..SessionEnd::completed(EndReason::BufferSaved) });
        let end = Event::new(&self.session_id, END_ID, ts, Actor::Human, &end);
        redactor.event(Event { seq: self.next_seq(), ..end })
    }

    /// Each stretch counts its ids from 1, so those of later stretches get a suffix.
    fn unique_id(&self, stretch: &str, id: &str) -> String {
        match self.stretches.iter().position(|known| known == stretch) {
            Some(0) => id.into(),
            position => format!("{id}-{}", position.unwrap_or(self.stretches.len()) + 1),
        }
    }

    fn number_of(&mut self, tab: TabKey) -> u32 {
        let next = self.tab_numbers.len() as u32 + 1;
        *self.tab_numbers.entry(tab).or_insert(next)
    }

    fn next_seq(&mut self) -> u64 {
        self.last_seq += 1;
        self.last_seq
    }
}

/// What the event's tab showed just before it. The outer `None` means that the event does not tell.
fn page_before(event: &Event) -> Option<Option<String>> {
    let text = |value: Option<&Value>| value?.as_str().map(String::from);
    match event.kind.as_str() {
        "nav" => Some(text(event.data.get("from"))),
        "tab_open" => Some(None),
        "tab_switch" | "tab_close" | "resume" => text(event.data.get("url")).map(Some),
        _ => text(event.data.get("before").and_then(|state| state.get("url"))).map(Some),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tabtrace_schema::PrivacyRules;

    use super::*;
    use crate::secrets::KnownSecrets;

    fn event(stretch: &str, id: &str, ts: i64, kind: &str, tab: u32, step: Option<&str>, data: Value) -> Value {
        json!({ "v": 1, "session_id": stretch, "id": id, "seq": 1, "ts": Timestamp(ts), "type": kind, "actor": "human",
                "tab": tab, "step": step, "data": data })
    }

    fn saved(events: &[Value], from: i64) -> Option<Vec<Event>> {
        let events: Vec<Redacted<Event>> = serde_json::from_value(json!(events)).unwrap();
        let redactor = Redactor { known: &KnownSecrets::default(), rules: &PrivacyRules::default() };
        let mut trace = SavedTrace::new("saved".into(), from);
        events.iter().for_each(|event| trace.survey(event));
        let current_page = Some((("a".into(), 7), "https://shop.test/now".into()));
        let mut all = trace.begin(SessionStart::default(), current_page, Vec::new(), redactor)?;
        all.extend(events.into_iter().filter_map(|event| trace.convert(event, |file| file == "kept.jpg")));
        all.push(trace.end(9000, None, redactor));
        Some(all.into_iter().map(Redacted::into_inner).collect())
    }

    #[test]
    fn the_trace_begins_on_the_page_of_its_first_step_and_refers_to_nothing_that_fell_out() {
        let shown = |file: &str| json!({ "url": "https://shop.test/cart", "screenshot": { "file": file } });
        let click =
            event("a", "e9", 3000, "click", 7, None, json!({ "before": shown("old.jpg"), "after": shown("kept.jpg") }));
        let trace = saved(
            &[
                event("a", "e1", 1000, "click", 7, None, json!({ "before": { "url": "https://shop.test/" } })),
                event("a", "e2", 2500, "network_response", 4, Some("e1"), json!({ "request_id": "r1" })),
                click.clone(),
                click,
                event("a", "e10", 4000, "tab_switch", 4, None, json!({ "url": "https://shop.test/", "from": 7 })),
                event("b", "e9", 5000, "tab_switch", 1, None, json!({ "url": "https://shop.test/", "from": 3 })),
                event("b", "e10", 6000, "network_request", 1, Some("e9"), json!({ "request_id": "r1" })),
            ],
            2000,
        )
        .unwrap();
        let rows: Vec<_> = trace.iter().map(|it| (it.seq, &*it.id, it.tab, it.step.as_deref())).collect();
        let expected = [
            (1, "start", None, None),
            (2, "first-page", Some(1), None),
            (3, "e2", Some(2), None),
            (4, "e9", Some(1), None),
            (5, "e10", Some(2), None),
            (6, "e9-2", Some(3), None),
            (7, "e10-2", Some(3), Some("e9-2")),
            (8, "end", None, None),
        ];
        assert_eq!(rows, expected);
        assert!(trace.iter().all(|event| event.session_id == "saved") && trace.is_sorted_by_key(|event| event.ts));
        assert_eq!(trace[1].data["to"], "https://shop.test/cart");
        assert_eq!(trace[3].data["before"], json!({ "url": "https://shop.test/cart" }));
        assert_eq!(trace[3].data["after"]["screenshot"]["file"], "kept.jpg");
        assert_eq!((trace[4].data.get("from"), trace[5].data.get("from")), (Some(&json!(1)), None));
        assert_eq!(trace[6].data["request_id"], "r1-2");
    }

    #[test]
    fn a_trace_of_traffic_alone_begins_on_the_current_page_and_an_empty_one_does_not_begin() {
        let events = [event("a", "e2", 2500, "page_error", 7, None, json!({ "message": "Boom" }))];
        let trace = saved(&events, 2000).unwrap();
        assert_eq!((&trace[1].data["to"], trace[2].tab), (&json!("https://shop.test/now"), Some(1)));
        assert!(saved(&events, 3000).is_none());
    }
}
