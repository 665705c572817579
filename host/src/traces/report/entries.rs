//! Groups a trace's events into entries: one for each thing that was done, with the events that belong to it.

use std::collections::{HashMap, HashSet};

use serde::de::DeserializeOwned;
use tabtrace_schema::{
    Event, PageState, Payload, Screenshot, SessionSummary, Target, Timestamp,
    payload::{CommandNote, NavTrigger, SessionStart},
    run::{AgentAction, FinalCheck, LlmCall, RunResult, RunStart, Settled, Verdict},
};
use tabtrace_wasm::driver::origin_of;

use super::{
    changes,
    effect::Effect,
    problems::{Problems, Severity},
    traffic::{EventContext, Log, Request, Traffic},
    units::{address, spaced},
};
use crate::traces::plan::{Planner, ReplayPlan, ReplayStep};

#[derive(Debug)]
pub struct ParsedTrace {
    pub session: SessionSummary,
    pub start: Option<SessionStart>,
    pub run: Option<RunStart>,
    pub entries: Vec<Entry>,
    /// The steps as `steps` numbers them. One may have several entries, or none.
    pub steps: Vec<ReplayStep>,
    pub calls: Vec<LlmCall>,
    pub checks: Vec<FinalCheck>,
    pub result: Option<RunResult>,
    pub traffic: Traffic,
    pub problems: Problems,
    /// The page at the end, if it had changed since the last step.
    pub last_page: Option<PageState>,
    /// From the start to the last event.
    pub duration_ms: u64,
}

/// One row of the report: an action, or something between actions, such as a URL that the user entered, a question, or
/// a tool call of the model that did not touch the page.
#[derive(Debug)]
pub struct Entry {
    /// Its place among the entries.
    pub index: usize,
    /// The number of the step that the entry is or continues. See [`StepNumbers`](crate::traces::plan::StepNumbers).
    pub number: Option<usize>,
    /// The same, or else the number of the last step before the entry.
    pub nearest_step: Option<usize>,
    /// The address of the tab when the entry began, or for a navigation its destination.
    pub page_url: Option<String>,
    /// Whether the entry is an input or a command. The report judges whether those ran and had their effect.
    pub is_action: bool,
    /// The URL fragment that links to the entry.
    pub anchor: String,
    pub words: String,
    pub event: Event,
    pub payload: Option<Payload>,
    pub target: Option<Target>,
    pub before: Option<PageState>,
    pub after: Option<PageState>,
    pub command: Option<CommandNote>,
    pub action: Option<AgentAction>,
    /// The index of the model call that asked for the action, and whether an earlier entry shares that call.
    pub call: Option<(usize, bool)>,
    pub notes: Vec<Note>,
    pub requests: Vec<usize>,
    pub logs: Vec<usize>,
    pub effect: Option<Effect>,
    /// When the tab arrived at the page shown before the entry, and at the page shown after it.
    pub arrivals: [Timestamp; 2],
}

/// A navigation, dialog, download or bot check.
#[derive(Debug)]
pub struct Note {
    pub ts: Timestamp,
    pub words: String,
    pub payload: Option<Payload>,
    /// True if the recorder named the entry as the cause. Otherwise the note merely came later.
    pub is_caused: bool,
}

/// What is wrong with an entry, from the least to the most serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// Errors that working pages often have too.
    SmallErrors,
    Errors,
    Hindered,
    NoEffect,
    Failed,
}

#[derive(Default)]
pub struct Reader {
    events: Vec<Event>,
    planner: Planner,
    traffic: Traffic,
    last: Timestamp,
}

impl Reader {
    /// Events must be added in chronological order.
    pub fn add(&mut self, event: Event) {
        self.last = event.ts;
        self.planner.add(&event);
        if event.is_traffic() { self.traffic.add(&event) } else { self.events.push(event) }
    }

    pub fn finish(mut self, session: SessionSummary) -> ParsedTrace {
        self.traffic.fit_bodies();
        let plan = self.planner.finish();
        let mut trace = ParsedTrace {
            duration_ms: since(session.started_at, self.last),
            session,
            start: None,
            run: None,
            entries: Vec::new(),
            steps: Vec::new(),
            calls: Vec::new(),
            checks: Vec::new(),
            result: None,
            traffic: self.traffic,
            problems: Problems::default(),
            last_page: None,
        };
        let action_ids: HashSet<_> =
            self.events.iter().filter(|event| is_action(event)).map(|event| event.id.clone()).collect();
        let (mut notes, mut actions) = (Vec::new(), HashMap::new());
        for event in self.events {
            let is_caused = event.step.as_ref().is_some_and(|step| action_ids.contains(step));
            match event.payload() {
                payload if is_action(&event) => trace.push(&plan, event, payload),
                Some(Payload::SessionStart(start)) => trace.start = Some(start),
                Some(Payload::SessionEnd(end)) => trace.last_page = end.page.map(|page| *page),
                Some(Payload::RunStart(run)) => trace.run = Some(run),
                Some(Payload::FinalCheck(check)) => trace.checks.push(check),
                Some(Payload::RunResult(result)) => trace.result = Some(result),
                Some(Payload::LlmCall(call)) => {
                    trace.calls.push(call.clone());
                    if call.error.is_some() {
                        trace.push(&plan, event, Some(Payload::LlmCall(call)));
                    }
                }
                Some(Payload::AgentAction(action)) if is_caused => drop(actions.insert(event.step, action)),
                payload if !trace.entries.is_empty() && is_note(payload.as_ref(), is_caused) => {
                    notes.push((
                        EventContext::of(&event),
                        Note { ts: event.ts, words: event.in_words(), payload, is_caused },
                    ));
                }
                payload => trace.push(&plan, event, payload),
            }
        }
        trace.steps = plan.steps;
        trace.attach(notes);
        trace.attach_model(actions);
        trace.date_pages();
        let effects: Vec<_> = trace.entries.iter().map(|entry| Effect::of(entry, &trace)).collect();
        trace.entries.iter_mut().zip(effects).for_each(|(entry, effect)| entry.effect = effect);
        trace.problems = Problems::of(&trace);
        trace.weigh_effects();
        trace
    }
}

fn is_action(event: &Event) -> bool {
    event.data.contains_key("target") || event.kind == "command"
}

fn is_note(payload: Option<&Payload>, is_caused: bool) -> bool {
    match payload {
        Some(Payload::Question(_) | Payload::Gap(_) | Payload::AgentAction(_)) => false,
        Some(Payload::AntibotDetected(_) | Payload::Dialog(_) | Payload::Download(_)) | None => true,
        Some(_) => is_caused,
    }
}

fn since(start: Timestamp, moment: Timestamp) -> u64 {
    u64::try_from(moment.0.saturating_sub(start.0)).unwrap_or(0)
}

/// Reads a single field of an event, so that a step of an unknown type still shows its target and screenshots.
fn field<T: DeserializeOwned>(event: &Event, name: &str) -> Option<T> {
    T::deserialize(event.data.get(name)?).ok()
}

impl ParsedTrace {
    fn push(&mut self, plan: &ReplayPlan, event: Event, payload: Option<Payload>) {
        let (action, words) = match &payload {
            Some(Payload::AgentAction(action)) => {
                (Some(action.clone()), format!("The model chose “{}”", spaced(&action.name)))
            }
            _ => (None, event.in_words()),
        };
        let number = plan.numbers.of(&event.id);
        // Several entries can belong to one step, and only the step's own event gets its anchor.
        let anchor = match plan.step_of(&event.id).filter(|step| step.event == event.id) {
            Some(step) => format!("step-{}", step.number),
            None => format!("event-{}", event.seq),
        };
        let before: Option<PageState> = field(&event, "before");
        let earlier_page = || self.entries.iter().rfind(|entry| entry.event.tab == event.tab)?.page_url.clone();
        let page_url = match &payload {
            Some(Payload::Nav(nav)) => Some(nav.to.clone()),
            _ => before.as_ref().map(|page| page.url.clone()).or_else(earlier_page),
        };
        self.entries.push(Entry {
            index: self.entries.len(),
            anchor,
            number,
            nearest_step: number.or_else(|| self.entries.last()?.nearest_step),
            page_url,
            is_action: is_action(&event),
            words,
            target: field(&event, "target"),
            before,
            after: field(&event, "after"),
            command: field(&event, "command"),
            event,
            payload,
            action,
            call: None,
            notes: Vec::new(),
            requests: Vec::new(),
            logs: Vec::new(),
            effect: None,
            arrivals: Default::default(),
        });
    }

    fn attach(&mut self, notes: Vec<(EventContext, Note)>) {
        let (mut by_id, mut by_tab) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (index, entry) in self.entries.iter().enumerate() {
            by_id.insert(entry.event.id.clone(), index);
            by_tab.entry(entry.event.tab).or_default().push((entry.event.ts, index));
        }
        let arrivals: Vec<_> = self.entries.iter().map(|entry| entry.loaded().map(String::from)).collect();
        let owner = |context: &EventContext, url: Option<&str>| {
            context.step.as_ref().and_then(|step| by_id.get(step).copied()).or_else(|| {
                let entries = by_tab.get(&context.tab)?;
                let (earlier, later) = entries.split_at(entries.partition_point(|(ts, _)| *ts <= context.ts));
                // The request for a page comes before the navigation to it.
                let led_to = later.first().filter(|(_, next)| url.is_some() && arrivals[*next].as_deref() == url);
                led_to.or(earlier.last()).or(later.first()).map(|(_, index)| *index)
            })
        };
        for (context, note) in notes {
            let latest = || self.entries.iter().rposition(|entry| entry.event.ts <= context.ts);
            let index = owner(&context, None).or_else(latest).unwrap_or(0);
            self.entries[index].notes.push(note);
        }
        for (place, request) in self.traffic.requests.iter_mut().enumerate() {
            request.context.entry = owner(&request.context, Some(&request.sent.exchange.url));
            if let Some(index) = request.context.entry {
                self.entries[index].requests.push(place);
            }
            request.messages.iter_mut().for_each(|message| message.context.entry = owner(&message.context, None));
        }
        for (place, log) in self.traffic.logs.iter_mut().enumerate() {
            log.context.entry = owner(&log.context, None);
            if let Some(index) = log.context.entry {
                self.entries[index].logs.push(place);
            }
        }
    }

    fn attach_model(&mut self, mut actions: HashMap<Option<String>, AgentAction>) {
        let cycles: HashMap<_, _> =
            self.calls.iter().enumerate().filter_map(|(at, call)| Some((call.cycle?, at))).collect();
        let mut previous = None;
        for entry in &mut self.entries {
            entry.action = entry.action.take().or_else(|| actions.remove(&Some(entry.event.id.clone())));
            if let Some(&call) = entry.action.as_ref().and_then(|action| cycles.get(&action.cycle)) {
                entry.call = Some((call, previous.replace(call) == Some(call)));
            }
        }
    }

    fn weigh_effects(&mut self) {
        let mut by_step = HashMap::<_, Vec<_>>::new();
        for entry in &self.entries {
            by_step.entry(entry.number).or_default().push(entry.index);
        }
        for entry in &mut self.entries {
            let entries = if entry.number.is_some() { &by_step[&entry.number][..] } else { &[entry.index] };
            entry.effect = entry.effect.take().map(|effect| effect.in_view_of(&self.problems, entries));
        }
    }

    fn date_pages(&mut self) {
        let is_arrival = |payload: &Option<Payload>| matches!(payload, Some(Payload::Nav(nav)) if !matches!(nav.trigger, NavTrigger::Start | NavTrigger::Fragment));
        let mut latest = HashMap::<_, Timestamp>::new();
        for entry in &mut self.entries {
            let arrival = latest.entry(entry.event.tab).or_default();
            entry.arrivals[0] = *arrival;
            let own = is_arrival(&entry.payload).then_some(entry.event.ts);
            let last = entry.notes.iter().filter(|note| is_arrival(&note.payload)).map(|note| note.ts).max();
            *arrival = last.or(own).unwrap_or(*arrival);
            entry.arrivals[1] = *arrival;
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.session.verdict()
    }

    /// The name that the recording was given.
    pub fn task(&self) -> Option<&str> {
        Some(self.session.task.trim()).filter(|task| !task.is_empty())
    }

    pub fn title(&self) -> &str {
        self.task().or(self.problems.worst().map(|worst| worst.words.as_str())).unwrap_or("Untitled recording")
    }

    /// For example, `Chromium 156.0.1 on Linux`.
    pub fn browser_in_words(&self) -> Option<String> {
        let SessionStart { browser, system, .. } = self.start.as_ref().filter(|start| !start.browser.is_empty())?;
        Some(if system.is_empty() { browser.clone() } else { format!("{browser} on {system}") })
    }

    pub fn window_in_words(&self) -> Option<String> {
        self.start.as_ref()?.window.map(|window| format!("{} × {}", window.width, window.height))
    }

    pub fn last_moment(&self) -> Timestamp {
        Timestamp(self.session.started_at.0.saturating_add_unsigned(self.duration_ms))
    }

    /// The entries that a step consists of, and those that came between it and the next step.
    pub fn entries_at_step(&self, number: usize) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.nearest_step == Some(number))
    }

    /// The address of the page on which an event took place.
    pub fn page_of(&self, context: &EventContext) -> Option<&String> {
        self.entries[context.entry?].page_url.as_ref()
    }

    /// The request's address, which is only a path if it is on its page's origin.
    pub fn address_in_words(&self, request: &Request) -> String {
        let url = &request.sent.exchange.url;
        let origin = self.page_of(&request.context).and_then(|page| origin_of(page));
        match origin.and_then(|origin| url.strip_prefix(&origin)).filter(|path| path.starts_with('/')) {
            _ if url.is_empty() => "A connection that was already open".into(),
            path => address(path.unwrap_or(url)),
        }
    }

    /// For example, `POST /order`.
    pub fn request_in_words(&self, request: &Request) -> String {
        format!("{} {}", request.sent.exchange.method, self.address_in_words(request))
    }

    pub fn actions(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_action)
    }

    /// Milliseconds from the start.
    pub fn offset(&self, moment: Timestamp) -> u64 {
        since(self.session.started_at, moment)
    }

    /// The tokens of all calls, and their cost if every price is known.
    pub fn spent(&self) -> (u64, Option<f64>) {
        let tokens = self.calls.iter().fold(0, |sum: u64, call| sum.saturating_add(call.tokens.total()));
        // `sum` would give negative zero for no calls, which prints as "-0".
        let mut paid = self.calls.iter().filter(|call| call.tokens.total() > 0);
        (tokens, paid.try_fold(0.0, |sum, call| Some(sum + call.cost_usd?)))
    }

    pub fn requests_of<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Request> {
        entry.requests.iter().map(|&place| &self.traffic.requests[place])
    }

    pub fn logs_of<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Log> {
        entry.logs.iter().map(|&place| &self.traffic.logs[place])
    }

    pub fn trouble(&self, entry: &Entry) -> Option<Trouble> {
        let worst = self.problems.errors_at(entry.index).map(|(error, _)| error.severity).max();
        let troubles = [
            (entry.failure().is_some(), Trouble::Failed),
            (matches!(entry.effect, Some(Effect::Missed(_))), Trouble::NoEffect),
            (entry.payloads().any(hinders), Trouble::Hindered),
            (worst >= Some(Severity::Major), Trouble::Errors),
            (worst.is_some(), Trouble::SmallErrors),
        ];
        troubles.into_iter().find_map(|(holds, trouble)| holds.then_some(trouble))
    }

    /// The page after a step, or else the nearest picture that there is.
    pub fn picture_of_step(&self, number: usize) -> Option<&Screenshot> {
        let next = || self.entries_at_step(number + 1).find_map(|entry| entry.screenshots()[0]);
        self.entries_at_step(number).rev().find_map(|entry| self.picture_of(entry)).or_else(next)
    }

    /// The entry's thumbnail: the page after it, or else the page before it, or else what the model saw.
    pub fn picture_of<'a>(&'a self, entry: &'a Entry) -> Option<&'a Screenshot> {
        let [before, after] = entry.screenshots();
        after.or(before).or_else(|| self.calls[entry.call?.0].screenshot.as_ref())
    }
}

pub fn hinders(payload: &Payload) -> bool {
    match payload {
        Payload::AntibotDetected(found) => found.state.is_blocking(),
        Payload::Question(question) => !matches!(question.outcome, Some(Settled::Yes | Settled::Preapproved)),
        Payload::Nav(nav) => nav.error.is_some(),
        Payload::Gap(_) => true,
        _ => false,
    }
}

impl Entry {
    /// Why the action did not run, if it did not.
    pub fn failure(&self) -> Option<String> {
        match (&self.command, &self.action, &self.payload) {
            (Some(note), ..) if note.outcome == "ok" => None,
            (Some(note), ..) => Some(note.error.clone().unwrap_or_else(|| spaced(&note.outcome))),
            (_, Some(action), _) if !action.ok => Some(action.result.clone()),
            (.., Some(Payload::LlmCall(call))) => call.error.clone(),
            _ => None,
        }
    }

    /// The payloads of the entry and of its notes.
    pub fn payloads(&self) -> impl DoubleEndedIterator<Item = &Payload> {
        self.payload.iter().chain(self.notes.iter().filter_map(|note| note.payload.as_ref()))
    }

    pub fn screenshots(&self) -> [Option<&Screenshot>; 2] {
        [&self.before, &self.after].map(|state| state.as_ref()?.screenshot.as_ref())
    }

    /// Whether the screenshots from before and after are older than the page that each should show. That happens when
    /// steps come faster than the browser produces frames.
    pub fn stale_screenshots(&self) -> [bool; 2] {
        let [before, after] = self.screenshots().map(|shot| shot.map(|shot| shot.ts));
        let states = self.before.as_ref().zip(self.after.as_ref());
        let has_changed = states.is_some_and(|(before, after)| !changes::between(before, after).is_empty());
        [
            before.is_some_and(|ts| ts < self.arrivals[0]),
            after.is_some_and(|ts| ts < self.arrivals[1] || (has_changed && ts < self.event.ts)),
        ]
    }

    pub fn duration_ms(&self) -> Option<u64> {
        self.command.as_ref().map(|note| note.duration_ms).or(self.action.as_ref().map(|action| action.duration_ms))
    }

    /// The description of a command ends with its error code, which is redundant beside the error itself.
    pub fn words_without_failure(&self) -> &str {
        let described = self.words.rsplit_once(" (failed: ").filter(|_| self.failure().is_some());
        described.map_or(&self.words, |(words, _)| words)
    }

    /// For example, `Step 3: Clicked …`.
    pub fn label(&self) -> String {
        self.number.map_or_else(|| self.words.clone(), |number| format!("Step {number}: {}", self.words))
    }

    fn loaded(&self) -> Option<&str> {
        if let Some(Payload::Nav(nav)) = &self.payload { Some(&nav.to) } else { None }
    }
}
