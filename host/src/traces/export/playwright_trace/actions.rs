//! Turns events into the lines of `trace.trace`: an action for each step and for what else happened, and the console.

use serde_json::{Map, Value, json};
use tabtrace_schema::{
    Event, PageState, Payload, Screenshot, SessionStatus, Target, Timestamp,
    payload::CommandNote,
    run::{AgentAction, Verdict},
    traffic::{Console, Location, PageError},
};

use super::{
    Clock, page_id,
    pictures::{Phase, Pictures},
    survey::Survey,
};
use crate::traces::export::{
    events::{field, is_step},
    har::entry::{request_id, set},
    stacks,
};

/// The fields of an event's `data` that are no parameters, because the viewer shows them in other places.
const SHOWN_ELSEWHERE: [&str; 7] = ["target", "before", "after", "command", "screenshot", "page", "duration_ms"];

pub struct Actions<'a> {
    survey: &'a Survey,
    pictures: Pictures<'a>,
    clock: Clock,
    /// The tab of the latest action that had one. An event of a run belongs to no tab, and is shown with this one.
    tab: u32,
    latest: Timestamp,
}

impl<'a> Actions<'a> {
    pub fn new(survey: &'a Survey, pictures: Pictures<'a>, clock: Clock) -> Self {
        Self { survey, pictures, clock, tab: 1, latest: Timestamp(i64::MIN) }
    }

    /// Call this with every event, in order.
    pub fn lines_of(&mut self, event: &Event) -> Vec<Value> {
        self.latest = self.latest.max(event.ts);
        let is_part_of_step = event.step.as_ref().is_some_and(|step| self.survey.steps.contains(step));
        match event.payload() {
            Some(Payload::Console(line)) => vec![self.console(event, &line)],
            Some(Payload::PageError(error)) => vec![self.page_error(event, &error)],
            Some(payload) if request_id(&payload).is_some() => Vec::new(),
            Some(Payload::SessionStart(_)) => Vec::new(),
            Some(Payload::SessionEnd(end)) if self.survey.has_result || end.status == SessionStatus::Completed => {
                Vec::new()
            }
            Some(Payload::AgentAction(_)) if is_part_of_step => Vec::new(),
            None if !is_step(event) => Vec::new(),
            payload => self.action(event, payload.as_ref(), is_part_of_step),
        }
    }

    pub fn last_lines(self) -> Vec<Value> {
        self.pictures.last_lines(self.latest)
    }

    fn action(&mut self, event: &Event, payload: Option<&Payload>, is_part_of_step: bool) -> Vec<Value> {
        self.tab = event.tab.unwrap_or(self.tab);
        let (id, tab) = (call_id(&event.id), self.tab);
        let (before, after) = (field::<PageState>(event, "before"), field::<PageState>(event, "after"));
        let (start, end) = self.times(event, payload, after.as_ref());

        let mut snapshots = Vec::new();
        let mut phases = vec![Phase::After];
        let mut point = None;
        if is_step(event) {
            snapshots.extend(self.pictures.of_step(tab, &id, event.ts, before.as_ref(), after.as_ref()));
            phases.extend([Phase::Before, Phase::Action]);
            let target_box = before.as_ref().and_then(|page| page.screenshot.as_ref()?.target_box);
            point = target_box.filter(|_| event.kind == "click").map(|rect| {
                let middle = |from: i32, length: u32| i64::from(from) + i64::from(length / 2);
                json!({ "x": middle(rect.x, rect.width), "y": middle(rect.y, rect.height) })
            });
        } else if let Some(Payload::Nav(nav)) = payload {
            snapshots.extend(self.pictures.of_navigation(tab, &id, event.ts, &nav.to, is_part_of_step));
        } else {
            let (url, shot) = (field::<String>(event, "url"), field::<Screenshot>(event, "screenshot"));
            snapshots.extend(self.pictures.of_other_event(tab, &id, event.ts, url.zip(shot)));
        }
        let snapshot = |phase: Phase| phases.contains(&phase).then(|| phase.snapshot_name(&id));

        let mut params = parameters(event);
        let mut title = event.in_words();
        // The viewer takes a title for a template, and would replace a page's `{url}` with a parameter.
        if title.contains('{') {
            params.insert("title".into(), title.into());
            title = "{title}".into();
        }
        let mut opening = json!({
            "type": "before", "callId": id, "startTime": start, "title": title, "class": "Tabtrace",
            "method": event.kind, "params": params, "pageId": page_id(tab),
        });
        set(&mut opening, "parentId", event.step.as_deref().filter(|_| is_part_of_step).map(call_id));
        set(&mut opening, "beforeSnapshot", snapshot(Phase::Before));
        let mut lines = vec![opening];
        if let Some(name) = snapshot(Phase::Action) {
            let mut input = json!({ "type": "input", "callId": id, "inputSnapshot": name });
            set(&mut input, "point", point);
            lines.push(input);
        }
        let log = log_lines(self.survey.tool_calls.get(&event.id), before.as_ref(), after.as_ref());
        lines.extend(log.into_iter().map(|text| json!({ "type": "log", "callId": id, "time": -1, "message": text })));

        let mut closing = json!({ "type": "after", "callId": id, "endTime": end });
        set(&mut closing, "afterSnapshot", snapshot(Phase::After));
        let caused = self.survey.failures.get(&event.id).into_iter().flatten().cloned();
        let errors: Vec<_> = own_error(event, payload).into_iter().chain(caused).collect();
        let error = json!({ "name": "Error", "message": errors.join("\n\n") });
        set(&mut closing, "error", (!errors.is_empty()).then_some(error));
        lines.push(closing);
        // A snapshot has to come after the line that names it.
        lines.extend(snapshots);
        lines
    }

    fn times(&self, event: &Event, payload: Option<&Payload>, after: Option<&PageState>) -> (i64, i64) {
        let at = self.clock.time(event.ts);
        let duration_ms = field::<CommandNote>(event, "command").map(|note| note.duration_ms);
        let duration_ms = duration_ms.or_else(|| field(event, "duration_ms")).unwrap_or(0);
        let duration_ms = i64::from(u32::try_from(duration_ms).unwrap_or(u32::MAX));
        if matches!(payload, Some(Payload::AgentAction(_))) {
            return ((at - duration_ms).max(1), at);
        }
        let settled = after.and_then(|page| page.screenshot.as_ref()).map_or(at, |shot| self.clock.time(shot.ts));
        (at, settled.max(at + duration_ms))
    }

    fn console(&self, event: &Event, line: &Console) -> Value {
        let Location { url, line: number, column } = line.location.clone().unwrap_or_default();
        json!({
            "type": "console", "messageType": line.level, "args": [],
            "text": stacks::with_stack(&line.text, "", line.resolved.as_ref()),
            "location": { "url": url, "lineNumber": number, "columnNumber": column },
            "time": self.clock.time(event.ts), "pageId": page_id(event.tab.unwrap_or(self.tab)),
        })
    }

    fn page_error(&self, event: &Event, error: &PageError) -> Value {
        let name = stacks::error_type(&error.message).map_or("Error", |(name, _)| name);
        let thrown = json!({ "name": name, "message": error.message, "stack": stacks::of_page_error(error) });
        json!({
            "type": "event", "class": "BrowserContext", "method": "pageError",
            "params": { "error": { "error": thrown }, "location": error.location.clone().unwrap_or_default() },
            "time": self.clock.time(event.ts), "pageId": page_id(event.tab.unwrap_or(self.tab)),
        })
    }
}

fn call_id(event_id: &str) -> String {
    // The viewer puts the id in an address and in a selector, and an imported trace can have any id.
    let escaped = percent_encoding::utf8_percent_encode(event_id, percent_encoding::NON_ALPHANUMERIC);
    format!("call@{}", escaped.to_string().replace('%', "_"))
}

fn parameters(event: &Event) -> Map<String, Value> {
    let mut params = field::<CommandNote>(event, "command").map(|note| note.arguments).unwrap_or_default();
    // The viewer shows `selector` as a Playwright locator, which a caller's own selector need not be.
    if let Some(selector) = params.shift_remove("selector") {
        params.insert("target".into(), selector);
    }
    if let Some(target) = field::<Target>(event, "target") {
        params.insert("selector".into(), selector(&target).into());
    }
    let own = event.data.iter().filter(|(name, value)| !SHOWN_ELSEWHERE.contains(&name.as_str()) && !value.is_null());
    params.extend(own.map(|(name, value)| (name.clone(), value.clone())));
    params
}

/// The target in Playwright's syntax, through its frames and shadow roots.
fn selector(target: &Target) -> String {
    let mut parts = Vec::new();
    for frame in &target.frames {
        parts.extend(frame.shadow_hosts.iter().map(String::as_str));
        parts.extend([frame.selector.as_deref().unwrap_or("iframe"), "internal:control=enter-frame"]);
    }
    parts.extend(target.shadow_hosts.iter().chain([&target.selector]).map(String::as_str));
    parts.join(" >> ")
}

fn log_lines(tool_call: Option<&AgentAction>, before: Option<&PageState>, after: Option<&PageState>) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(call) = tool_call {
        lines.extend((!call.thought.is_empty()).then(|| format!("The model's reason: {}", call.thought)));
        lines.push(format!("The model was told: {}", call.result));
    }
    let Some(after) = after else { return lines };
    let earlier = before.map_or(&[][..], |page| &page.messages);
    let messages: Vec<_> = after.messages.iter().filter(|message| !earlier.contains(message)).collect();
    lines.extend(messages.iter().map(|message| format!("The page said: {}", message.text)));
    if let Some(effect) = &after.effect {
        let appeared = effect.appeared.iter().filter(|text| messages.iter().all(|message| message.text != **text));
        lines.extend(appeared.map(|text| format!("Appeared: {text}")));
        lines.extend(effect.went.iter().map(|text| format!("Went: {text}")));
    }
    lines
}

/// Why the event itself is a failure, if it is one.
fn own_error(event: &Event, payload: Option<&Payload>) -> Option<String> {
    if let Some(note) = field::<CommandNote>(event, "command").filter(|note| note.outcome != "ok") {
        return Some(note.error.unwrap_or(note.outcome));
    }
    let is_bad = |verdict: Verdict| matches!(verdict, Verdict::Failed | Verdict::Errored);
    match payload? {
        Payload::Nav(nav) => nav.error.clone(),
        Payload::LlmCall(call) => call.error.clone(),
        Payload::AgentAction(action) if !action.ok => Some(action.result.clone()),
        Payload::FinalCheck(check) if check.decides && check.passed != Some(true) => {
            Some(format!("Expected: {}\nFound: {}", check.expected, check.actual))
        }
        Payload::RunResult(result) if is_bad(result.status) && !result.is_stopped() => {
            Some(format!("The run is {} ({}): {}", result.status, result.reason.in_words(), result.summary))
        }
        Payload::SessionEnd(end) if is_bad(end.status.verdict()) && !end.status.verdict().is_stop(&end.reason) => {
            Some(event.in_words())
        }
        _ => None,
    }
}
