//! Reads a trace in order, and keeps the steps that someone took apart from all that followed from them.

use std::collections::HashMap;

use tabtrace_schema::{
    Actor, Event, Payload,
    payload::{CommandNote, Nav, NavTrigger},
    traffic::Dialog,
};
use tabtrace_wasm::driver::origin_of;

use super::{
    Act, Answer, Effects, Gesture, Plan, Step, Text, actions, risk,
    secrets::{Secrets, is_one},
    tabs::{Tab, is_web},
};
use crate::base::text::clipped;

const MAX_ERRORS: usize = 10;

#[derive(Default)]
pub struct Planner {
    plan: Plan,
    secrets: Secrets,
    tabs: HashMap<u32, Tab>,
    /// For each event that was done or is part of a step, the place of that step.
    places: HashMap<String, usize>,
    /// When the last step began.
    began: i64,
    /// The tab and the address on which the recording began.
    start: Option<(Event, String)>,
}

impl Planner {
    pub fn add(&mut self, event: &Event) {
        if event.is_traffic() {
            // A redirect's hops are only among the requests.
            if event.kind == "network_request" && event.data.get("resource_type").is_some_and(|kind| kind == "document")
            {
                let origin = event.data.get("url").and_then(|url| origin_of(url.as_str()?));
                self.cause_of(event).into_iter().for_each(|step| step.effects.origins.extend(origin.clone()));
            }
            let cause = self.cause_of(event).filter(|_| event.is_error());
            let errors = cause.map(|step| &mut step.effects.errors).filter(|errors| errors.len() < MAX_ERRORS);
            return errors.into_iter().for_each(|errors| errors.push(event.in_words()));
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
                let opener = open.opener.and_then(|opener| self.behind(event, opener));
                // One that a page opened unasked may not come again, and is opened by its address if it is needed.
                if let Some(step) = opener.filter(|_| event.actor != Actor::Page) {
                    step.effects.opens.push(tab);
                    self.tab(tab).is_open = true;
                }
            }
            Payload::TabClose(_) if self.tab(tab).is_open => {
                match self.cause_of(event) {
                    Some(step) => step.effects.closes |= step.tab == tab && !matches!(step.act, Act::Close),
                    None if event.actor == Actor::Page => {}
                    None => self.push(event, event.in_words(), Act::Close),
                }
                self.tabs.remove(&tab);
            }
            Payload::Dialog(dialog) => self.answered(event, dialog),
            Payload::Submit(submit) => {
                self.secrets.sent(tab);
                self.follow(event, tab);
                if let Some(step) = self.cause_of(event) {
                    step.risk = step.risk.or_else(|| risk::of_submission(&step.act, &submit));
                }
            }
            _ if event.actor == Actor::Page => {}
            // Its caller took it back, so no replay may do it.
            _ if event.data.get("command").is_some_and(|note| note["outcome"] == "cancelled") => {}
            Payload::Command(step) => self.commanded(event, &step.command),
            payload => self.acted(event, &payload),
        }
    }

    pub fn finish(mut self) -> Plan {
        if let Some((event, url)) = self.start.take().filter(|_| self.plan.steps.is_empty()) {
            self.open(&event, &url);
        }
        for step in &self.plan.steps {
            // Any other step's secret answers a dialog of the page that it leads to.
            let (frames, page) = match &step.act {
                Act::On(target, _) => (&target.frames[..], step.at.as_ref()),
                Act::Navigate(Text::Secret(_)) if step.effects.dialogs.is_empty() => continue,
                _ => (&[][..], step.effects.arrival.as_ref().or(step.at.as_ref())),
            };
            // A frame that a script fills has the origin of the page around it.
            let origin = frames.iter().rev().map(|frame| &frame.url).chain(page).find_map(|url| origin_of(url));
            let typed = self.secrets.all.iter_mut().filter(|secret| step.secrets().any(|name| name == secret.name));
            typed.for_each(|secret| secret.origin.clone_from(&origin));
        }
        Plan { secrets: self.secrets.all, ..self.plan }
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

    fn cause_of(&mut self, event: &Event) -> Option<&mut Step> {
        self.plan.steps.get_mut(*self.places.get(event.step.as_ref()?)?)
    }

    /// The event's cause, or else the last step that was done in a tab.
    fn behind(&mut self, event: &Event, tab: u32) -> Option<&mut Step> {
        let last = || self.plan.steps.iter().rposition(|step| step.tab == tab && step.effects.refusal.is_none());
        let place = event.step.as_ref().and_then(|id| self.places.get(id).copied()).or_else(last)?;
        self.plan.steps.get_mut(place)
    }

    /// The event is part of an earlier step, and so is all that it causes.
    fn follow(&mut self, event: &Event, tab: u32) {
        if let Some(place) = self.behind(event, tab).map(|step| step.number - 1) {
            self.places.insert(event.id.clone(), place);
        }
    }

    fn push(&mut self, event: &Event, words: String, act: Act) {
        let (tab, place) = (event.tab.unwrap_or(1), self.plan.steps.len());
        let (at, risk) = (self.tab(tab).url.clone(), risk::of_step(event, &act).filter(|_| place > 0));
        self.tab(tab).is_open |= matches!(act, Act::Navigate(_) | Act::Resize(_));
        self.plan.steps.push(Step {
            number: place + 1,
            event: event.id.clone(),
            tab,
            words,
            act,
            at,
            pause_ms: if place == 0 { 0 } else { (event.ts.0 - self.began).max(0).unsigned_abs() },
            risk,
            effects: Effects::default(),
        });
        self.places.insert(event.id.clone(), place);
        self.began = event.ts.0;
    }

    /// A step that someone took. Its tab is opened first, if no step has done that.
    fn take(&mut self, event: &Event, act: Act) {
        let tab = event.tab.unwrap_or(1);
        if !self.tab(tab).is_open && !matches!(act, Act::Navigate(_)) {
            let before = event.data.get("before").and_then(|before| before["url"].as_str()).map(String::from);
            match before.or(self.tab(tab).url.clone()).filter(|url| is_web(url)) {
                Some(url) if !matches!(act, Act::Close) => self.open(event, &url),
                _ => return,
            }
        }
        self.push(event, event.in_words(), act);
        let outcome = event.data.get("command").and_then(|note| note["outcome"].as_str());
        if let (Some(code), Some(step)) = (outcome.filter(|outcome| *outcome != "ok"), self.plan.steps.last_mut()) {
            step.effects.refusal = Some(code.into());
            // It has opened nothing that the steps after it could count on.
            let is_open =
                self.plan.steps.iter().any(|step| {
                    step.effects.refusal.is_none() && (step.tab == tab || step.effects.opens.contains(&tab))
                });
            self.tab(tab).is_open = is_open;
        }
    }

    fn open(&mut self, event: &Event, url: &str) {
        let start = self.start.as_ref().map(|(start, _)| start).filter(|start| start.tab == event.tab);
        let opening = Event { id: start.map_or_else(String::new, |start| start.id.clone()), ..event.clone() };
        let address = actions::address(url, &mut self.secrets);
        self.push(&opening, format!("Opened {}", clipped(url, 90)), Act::Navigate(address));
        self.plan
            .steps
            .last_mut()
            .into_iter()
            .for_each(|step| (step.effects.arrival, step.effects.loads) = (Some(url.into()), true));
        self.tab(event.tab.unwrap_or(1)).arrive(url, NavTrigger::Typed);
    }

    fn acted(&mut self, event: &Event, payload: &Payload) {
        let tab = event.tab.unwrap_or(1);
        let last = self.plan.steps.last().filter(|last| last.tab == tab);
        if last.is_some_and(|last| actions::follows_from(payload, &last.act, event.ts.0 - self.began)) {
            return self.follow(event, tab);
        }
        let Some(act) = actions::on_element(payload, tab, &mut self.secrets) else { return };
        // A person's typing is a step at each pause, and the last has the whole text.
        if let Some(last) = self.plan.steps.last_mut().filter(|last| last.tab == tab && event.actor == Actor::Human)
            && let (Act::On(was, Gesture::Fill { submit: false, .. }), Act::On(is, Gesture::Fill { .. })) =
                (&last.act, &act)
            && is_one(was, is)
            && !last.has_failed()
            && last.effects.dialogs.is_empty()
            && !last.effects.loads
            && let Act::On(_, gesture) = act
        {
            (last.act, last.words) = (Act::On(was.clone(), gesture), event.in_words());
            return self.follow(event, tab);
        }
        self.take(event, act);
    }

    fn commanded(&mut self, event: &Event, note: &CommandNote) {
        let viewport = note.arguments.get("viewport").and_then(|size| serde_json::from_value(size.clone()).ok());
        if let Some(viewport) = viewport.filter(|_| note.outcome == "ok") {
            self.push(event, "Set the size of the page".into(), Act::Resize(viewport));
        }
        match actions::of_command(note, &mut self.secrets) {
            Some(act) => self.take(event, act),
            None if note.name == "evaluate" => self.caveat("A caller ran code, which a replay does not do."),
            None if note.name == "dialog" => self.follow(event, event.tab.unwrap_or(1)),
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
                Some(by) => Act::Traverse { by, to: Some(nav.to.clone()) },
                None if nav.trigger == NavTrigger::Reload && self.tab(tab).is_open => Act::Reload,
                None => {
                    Act::Navigate(actions::address(nav.redirected_from.as_ref().unwrap_or(&nav.to), &mut self.secrets))
                }
            };
            self.push(event, event.in_words(), act);
            if let (Some(step), Some(_)) = (self.plan.steps.last_mut(), &nav.error) {
                step.effects.refusal = Some("navigation_failed".into());
            }
        }
        if let Some(step) = self.behind(event, tab).filter(|_| nav.trigger != NavTrigger::Start) {
            step.effects.origins.extend(nav.redirected_from.iter().chain([&nav.to]).filter_map(|url| origin_of(url)));
        }
        let place = self.places.get(event.step.as_ref().unwrap_or(&event.id)).copied();
        if let Some(step) = place.and_then(|place| self.plan.steps.get_mut(place)).filter(|step| step.tab == tab) {
            let is_route = matches!(nav.trigger, NavTrigger::History | NavTrigger::Fragment);
            (step.effects.arrival, step.effects.loads) = (Some(nav.to.clone()), step.effects.loads || !is_route);
            // A caller may leave out the scheme.
            if let Act::Navigate(Text::Plain(url)) = &mut step.act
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
        if let Some(step) = self.behind(event, event.tab.unwrap_or(1)) {
            let answer = Answer { kind, message, accept, text };
            step.risk = step.risk.or_else(|| risk::of_answer(&answer));
            step.effects.dialogs.push(answer);
        }
    }
}
