//! Builds a plan from a trace's events, separating the steps that someone took from the events that those caused.

use std::collections::{HashMap, HashSet};

use tabtrace_schema::{
    Actor, Event, PageState, Payload,
    evidence::Tone,
    payload::{CommandNote, Nav, NavTrigger},
    traffic::Dialog,
};
use tabtrace_wasm::driver::origin_of;

use super::{
    DialogAnswer, Effects, Gesture, Reading, ReplayAction, ReplayPlan, ReplayStep, SentRequest, StepNumbers, Text,
    actions, expectations, risk,
    secrets::Secrets,
    tabs::{Tab, is_web},
    typing::TypingRun,
};
use crate::base::text::clipped;

const MAX_ERRORS: usize = 10;
const MAX_REQUESTS: usize = 20;
const MAX_USUAL_MESSAGES: usize = 50;
/// A response may come after this many later steps.
const MAX_STEPS_AWAITING_RESPONSE: usize = 10;

#[derive(Default)]
pub struct Planner {
    plan: ReplayPlan,
    secrets: Secrets,
    tabs: HashMap<u32, Tab>,
    /// The typing that the last step is, if it is any.
    typing: Option<TypingRun>,
    /// The endpoints that a page called with no step before.
    routine: HashSet<String>,
    /// When the last step began.
    began: i64,
    /// The event and the URL of the page on which the recording began.
    start: Option<(Event, String)>,
}

impl Planner {
    pub fn add(&mut self, event: &Event) {
        self.add_to_steps(event);
        if !event.is_traffic() {
            self.note_states(event);
        }
    }

    fn add_to_steps(&mut self, event: &Event) {
        if event.is_traffic() {
            self.note_request(event);
            // The intermediate URLs of a redirect appear only in the network requests.
            if event.kind == "network_request" && event.data.get("resource_type").is_some_and(|kind| kind == "document")
            {
                let origin = event.data.get("url").and_then(|url| origin_of(url.as_str()?));
                if let Some(step) = self.cause_of(event) {
                    step.effects.origins.extend(origin);
                }
            }
            if event.is_error()
                && let Some(step) = self.cause_of(event)
                && step.effects.errors.len() < MAX_ERRORS
            {
                step.effects.errors.push(event.in_words());
            }
            return;
        }
        let (Some(payload), tab) = (event.payload(), event.tab.unwrap_or(1)) else { return };
        match payload {
            Payload::SessionStart(start) => self.plan.task = start.task,
            Payload::FinalCheck(check) => self.plan.checks.push(check),
            Payload::Gap(gap) if !gap.cause.starts_with("debugger") && gap.cause != "traffic_overflow" => {
                self.caveat(&gap.detail)
            }
            Payload::Resume(page) => {
                self.caveat("The recording was paused, and what was done meanwhile is missing.");
                if let Some(url) = page.url.filter(|url| self.tab(tab).url.as_ref() != Some(url)) {
                    self.navigated(
                        event,
                        Nav { from: None, to: url, trigger: NavTrigger::Typed, redirected_from: None, error: None },
                    );
                }
            }
            Payload::Nav(nav) => self.navigated(event, nav),
            Payload::TabOpen(open) => {
                let opener = open.opener.and_then(|opener| self.cause_or_last_step(event, opener));
                // A tab that the page opened by itself may not open in a replay, so it is opened by URL if a step needs
                // it.
                if let Some(step) = opener.filter(|_| event.actor != Actor::Page) {
                    step.effects.opens.push(tab);
                    self.tab(tab).is_open = true;
                }
            }
            Payload::TabClose(_) if self.tab(tab).is_open => {
                match self.cause_of(event) {
                    Some(step) => step.effects.closes |= step.tab == tab && !matches!(step.act, ReplayAction::Close),
                    None if event.actor == Actor::Page => {}
                    None => self.push(event, event.in_words(), ReplayAction::Close),
                }
                self.tabs.remove(&tab);
            }
            Payload::Dialog(dialog) => self.answered(event, dialog),
            Payload::Submit(submit) => {
                self.secrets.sent(tab);
                self.attach_to_earlier_step(event, tab);
                let method = submit.target.attributes.get("method");
                if let Some(step) = self.cause_of(event) {
                    step.effects.submits = true;
                    step.effects.posts_form |= method.is_some_and(|method| method.eq_ignore_ascii_case("post"));
                    step.risk = step.risk.or_else(|| risk::of_submission(&step.act, &submit));
                }
            }
            Payload::Copy(copy) => self.note_reading(event, &copy.before.url),
            Payload::Table(mark) => self.note_reading(event, &mark.url),
            _ if event.actor == Actor::Page => {}
            // The caller cancelled this command, so a replay must not perform it.
            _ if event.data.get("command").is_some_and(|note| note["outcome"] == "cancelled") => {}
            Payload::Command(step) => self.commanded(event, &step.command),
            payload => self.acted(event, &payload),
        }
    }

    pub(super) fn has_steps(&self) -> bool {
        !self.plan.steps.is_empty()
    }

    pub fn finish(mut self) -> ReplayPlan {
        if let Some((event, url)) = self.start.take().filter(|_| self.plan.steps.is_empty()) {
            self.open(&event, &url);
        }
        for step in &self.plan.steps {
            // In any other step, a secret is the answer to a dialog on the page that the step leads to.
            let (frames, page) = match &step.act {
                ReplayAction::On(target, _) => (&target.frames[..], step.at.as_ref()),
                ReplayAction::Navigate(Text::Secret(_)) if step.effects.dialogs.is_empty() => continue,
                _ => (&[][..], step.effects.arrival.as_ref().or(step.at.as_ref())),
            };
            // A frame that a script wrote inherits the origin of its parent.
            let origin = frames.iter().rev().map(|frame| &frame.url).chain(page).find_map(|url| origin_of(url));
            let typed = self.secrets.all.iter_mut().filter(|secret| step.secrets().any(|name| name == secret.name));
            typed.for_each(|secret| secret.origin.clone_from(&origin));
        }
        expectations::add_to(&mut self.plan.steps, &self.routine);
        ReplayPlan { secrets: self.secrets.all, ..self.plan }
    }

    fn note_request(&mut self, event: &Event) {
        if let Some((id, status)) = SentRequest::answer_in(event) {
            let latest = self.plan.steps.iter_mut().rev().take(MAX_STEPS_AWAITING_RESPONSE);
            let request = latest.flat_map(|step| &mut step.effects.requests).find(|request| request.id == id);
            request.into_iter().for_each(|request| request.status = Some(status));
        }
        let Some(request) = SentRequest::of(event).filter(SentRequest::may_write) else { return };
        // What a page sends after it has loaded is its own doing, although the step that opened it is the cause.
        let is_input = |step: &&mut ReplayStep| !step.has_opened_page() || request.is_document;
        match self.cause_of(event).filter(is_input) {
            Some(step) if step.effects.requests.len() < MAX_REQUESTS => step.effects.requests.push(request),
            Some(_) => {}
            None => drop(self.routine.insert(request.endpoint())),
        }
    }

    /// Keeps the page's states before and after the step that the event is or continues.
    fn note_states(&mut self, event: &Event) {
        let state = |key| event.data.get(key).and_then(|state| serde_json::from_value::<PageState>(state.clone()).ok());
        let (before, after) = (state("before"), state("after").or_else(|| state("page")));
        for message in before.iter().chain(&after).flat_map(|state| &state.messages) {
            if matches!(message.tone, Tone::Error | Tone::Warning)
                && self.plan.usual_messages.len() < MAX_USUAL_MESSAGES
            {
                self.plan.usual_messages.insert(message.text.clone());
            }
        }
        self.plan.has_evidence |= before.iter().chain(&after).any(|state| {
            state.effect.is_some() || !state.rows.is_empty() || !state.messages.is_empty() || !state.shown.is_empty()
        });
        let is_end = event.kind == "session_end";
        let at = if is_end { self.plan.steps.len().checked_sub(1) } else { self.plan.numbers.index_of(&event.id) };
        let Some(step) = at.and_then(|at| self.plan.steps.get_mut(at)) else { return };
        if step.event == event.id {
            step.effects.before = before.unwrap_or_default();
        }
        if !is_end && event.kind != "submit" {
            // A command may first have waited for its element.
            let waited = event.data.get("command").and_then(|note| note["duration_ms"].as_i64());
            step.effects.last_input = event.ts.0 + waited.unwrap_or(0);
        }
        if let Some(after) = after {
            let earlier = std::mem::take(&mut step.effects.after);
            step.effects.after = PageState {
                effect: after.effect.clone().or(earlier.effect),
                screenshot: after.screenshot.clone().or(earlier.screenshot),
                value: after.value.clone().or(earlier.value),
                checked: after.checked.or(earlier.checked),
                ..after
            };
            self.plan.end.clone_from(&step.effects.after);
        }
    }

    fn tab(&mut self, number: u32) -> &mut Tab {
        self.tabs.entry(number).or_default()
    }

    fn caveat(&mut self, words: &str) {
        let caveat = format!("After step {}: {}", self.plan.steps.len(), clipped(words, 300));
        if self.plan.caveats.last() != Some(&caveat) {
            self.plan.caveats.push(caveat);
        }
    }

    fn cause_of(&mut self, event: &Event) -> Option<&mut ReplayStep> {
        self.plan.steps.get_mut(self.plan.numbers.index_of(event.step.as_ref()?)?)
    }

    /// The step that caused the event, or else the last step that succeeded in the tab.
    fn cause_or_last_step(&mut self, event: &Event, tab: u32) -> Option<&mut ReplayStep> {
        let index = self.cause_index(event, tab)?;
        self.plan.steps.get_mut(index)
    }

    fn cause_index(&self, event: &Event, tab: u32) -> Option<usize> {
        let last = || self.plan.steps.iter().rposition(|step| step.tab == tab && step.effects.error_code.is_none());
        event.step.as_ref().and_then(|id| self.plan.numbers.index_of(id)).or_else(last)
    }

    /// Makes the event, and so everything that it causes, part of an earlier step.
    fn attach_to_earlier_step(&mut self, event: &Event, tab: u32) {
        if let Some(index) = self.cause_index(event, tab) {
            self.plan.numbers.insert(&event.id, index);
        }
    }

    fn push(&mut self, event: &Event, words: String, act: ReplayAction) {
        let (tab, place) = (event.tab.unwrap_or(1), self.plan.steps.len());
        let (at, risk) = (self.tab(tab).url.clone(), risk::of_step(event, &act).filter(|_| place > 0));
        self.tab(tab).is_open |= matches!(act, ReplayAction::Navigate(_) | ReplayAction::Resize(_));
        self.plan.steps.push(ReplayStep {
            number: StepNumbers::of_index(place),
            event: event.id.clone(),
            tab,
            words,
            act,
            at,
            pause_ms: if place == 0 { 0 } else { (event.ts.0 - self.began).max(0).unsigned_abs() },
            risk,
            effects: Effects { last_input: event.ts.0, ..Effects::default() },
            ..ReplayStep::default()
        });
        self.plan.numbers.insert(&event.id, place);
        self.began = event.ts.0;
    }

    /// Adds a step that someone took. If no step has opened its tab yet, a step that does is added first.
    fn take(&mut self, event: &Event, act: ReplayAction) {
        let tab = event.tab.unwrap_or(1);
        if !self.tab(tab).is_open && !matches!(act, ReplayAction::Navigate(_)) {
            let before = event.data.get("before").and_then(|before| before["url"].as_str()).map(String::from);
            match before.or(self.tab(tab).url.clone()).filter(|url| is_web(url)) {
                Some(url) if !matches!(act, ReplayAction::Close) => self.open(event, &url),
                _ => return,
            }
        }
        self.push(event, event.in_words(), act);
        let outcome = event.data.get("command").and_then(|note| note["outcome"].as_str());
        if let (Some(code), Some(step)) = (outcome.filter(|outcome| *outcome != "ok"), self.plan.steps.last_mut()) {
            step.effects.error_code = Some(code.into());
            // Later steps cannot rely on a failed command to have opened the tab.
            let is_open = self.plan.steps.iter().any(|step| {
                step.effects.error_code.is_none() && (step.tab == tab || step.effects.opens.contains(&tab))
            });
            self.tab(tab).is_open = is_open;
        }
    }

    fn note_reading(&mut self, event: &Event, url: &str) {
        if !self.tab(event.tab.unwrap_or(1)).is_open && is_web(url) {
            self.open(event, url);
        }
        self.plan.readings.push(Reading { steps_before: self.plan.steps.len(), event: event.clone() });
    }

    fn open(&mut self, event: &Event, url: &str) {
        let start = self.start.as_ref().map(|(start, _)| start).filter(|start| start.tab == event.tab);
        let opening = Event { id: start.map_or_else(String::new, |start| start.id.clone()), ..event.clone() };
        let address = actions::address(url, &mut self.secrets);
        self.push(&opening, format!("Opened {}", clipped(url, 90)), ReplayAction::Navigate(address));
        if let Some(step) = self.plan.steps.last_mut() {
            step.effects.arrival = Some(url.into());
            step.effects.loads = true;
        }
        self.tab(event.tab.unwrap_or(1)).arrive(url, NavTrigger::Typed);
    }

    fn acted(&mut self, event: &Event, payload: &Payload) {
        let tab = event.tab.unwrap_or(1);
        let last = self.plan.steps.last().filter(|last| last.tab == tab);
        if last.is_some_and(|last| actions::follows_from(payload, &last.act, event.ts.0 - self.began)) {
            return self.attach_to_earlier_step(event, tab);
        }
        // The recorder ends a user's `type` event at each pause, and those of one field become one step.
        let is_open = |last: &ReplayStep| {
            matches!(last.act, ReplayAction::On(_, Gesture::Fill { submit: false, .. }))
                && !last.has_failed()
                && last.effects.dialogs.is_empty()
                && !last.effects.loads
        };
        let continues = |run: &TypingRun| matches!(payload, Payload::Type(step) if run.is_continued_by(step));
        let may_continue = event.actor == Actor::Human && last.is_some_and(is_open);
        let mut typing = self.typing.take().filter(|run| may_continue && continues(run));
        let is_continued = typing.is_some();
        let rows =
            event.data.get("before").and_then(|before| serde_json::from_value::<Vec<_>>(before["rows"].clone()).ok());
        let act = actions::on_element(payload, &rows.unwrap_or_default(), &mut typing, tab, &mut self.secrets);
        self.typing = typing;
        let Some(act) = act else { return };
        if let Some(last) = self.plan.steps.last_mut().filter(|_| is_continued)
            && let (ReplayAction::On(_, gesture), ReplayAction::On(_, whole)) = (&mut last.act, &act)
        {
            gesture.clone_from(whole);
            last.words = event.in_words();
            return self.attach_to_earlier_step(event, tab);
        }
        self.take(event, act);
    }

    fn commanded(&mut self, event: &Event, note: &CommandNote) {
        let viewport = note.arguments.get("viewport").and_then(|size| serde_json::from_value(size.clone()).ok());
        if let Some(viewport) = viewport.filter(|_| note.outcome == "ok") {
            self.push(event, "Set the size of the page".into(), ReplayAction::Resize(viewport));
        }
        match actions::of_command(note, &mut self.secrets) {
            Some(act) => self.take(event, act),
            None if note.name == "evaluate" => self.caveat("A caller ran code, which a replay does not do."),
            None if note.name == "dialog" => self.attach_to_earlier_step(event, event.tab.unwrap_or(1)),
            None => {}
        }
    }

    fn navigated(&mut self, event: &Event, nav: Nav) {
        let tab = event.tab.unwrap_or(1);
        self.secrets.sent(tab);
        let is_by_hand = event.step.is_none() && event.actor != Actor::Page && is_web(&nav.to);
        if nav.trigger == NavTrigger::Start {
            self.start = self.start.take().or(is_by_hand.then(|| (event.clone(), nav.to.clone())));
        } else if is_by_hand {
            let way = self.tab(tab).way_to(&nav.to).filter(|_| nav.trigger == NavTrigger::BackForward);
            let act = match way {
                Some(by) => ReplayAction::Traverse { by, to: Some(nav.to.clone()) },
                None if nav.trigger == NavTrigger::Reload && self.tab(tab).is_open => ReplayAction::Reload,
                None => ReplayAction::Navigate(actions::address(
                    nav.redirected_from.as_ref().unwrap_or(&nav.to),
                    &mut self.secrets,
                )),
            };
            self.push(event, event.in_words(), act);
            if let (Some(step), Some(_)) = (self.plan.steps.last_mut(), &nav.error) {
                step.effects.error_code = Some("navigation_failed".into());
            }
        }
        if let Some(step) = self.cause_or_last_step(event, tab).filter(|_| nav.trigger != NavTrigger::Start) {
            step.effects.origins.extend(nav.redirected_from.iter().chain([&nav.to]).filter_map(|url| origin_of(url)));
        }
        let place = self.plan.numbers.index_of(event.step.as_ref().unwrap_or(&event.id));
        if let Some(step) = place.and_then(|place| self.plan.steps.get_mut(place)).filter(|step| step.tab == tab) {
            let is_route = matches!(nav.trigger, NavTrigger::History | NavTrigger::Fragment);
            step.effects.arrival = Some(nav.to.clone());
            step.effects.loads |= !is_route;
            // A caller may have left out the URL's scheme.
            if let ReplayAction::Navigate(Text::Plain(url)) = &mut step.act
                && !is_web(url)
            {
                url.clone_from(nav.redirected_from.as_ref().unwrap_or(&nav.to));
            }
        }
        self.tab(tab).arrive(&nav.to, nav.trigger);
    }

    fn answered(&mut self, event: &Event, Dialog { kind, message, accepted, response, .. }: Dialog) {
        let Some(accept) = accepted else { return };
        let purpose = format!("the prompt “{}”", clipped(&message, 60));
        let text = (kind == "prompt" && accept).then(|| self.secrets.text(&response, "ANSWER", &purpose));
        if let Some(step) = self.cause_or_last_step(event, event.tab.unwrap_or(1)) {
            let answer = DialogAnswer { kind, message, accept, text };
            step.risk = step.risk.or_else(|| risk::of_answer(&answer));
            step.effects.dialogs.push(answer);
        }
    }
}
