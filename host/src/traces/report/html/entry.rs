//! The details of one entry: its heading, screenshots and facts, which the viewer puts into three slots.

use maud::{Markup, html};
use serde_json::{Value, json};
use tabtrace_schema::{Actor, PageState, Payload, Screenshot, Target};

use super::{code_fact, fact, problems};
use crate::{
    base::text::count,
    traces::report::{
        Report, changes,
        effect::Effect,
        entries::{Entry, ParsedTrace, hinders},
        units::{address, clock, cost, spaced, span},
    },
};

/// The most notes that one entry lists.
const MAX_LINES: usize = 20;
/// The gap in screenshot pixels between a target and its outline, so that the outline does not hide a small target.
const MARGIN: i64 = 6;
/// The event fields that are shown elsewhere, and so are left out of the arguments.
const SHOWN_ELSEWHERE: [&str; 7] = ["target", "before", "after", "command", "arguments", "thought", "screenshot"];

pub fn render(report: &Report, entry: &Entry) -> Markup {
    let trace = &report.trace;
    html! {
        div { (head(trace, entry)) (problems::of_entry(trace, entry)) }
        div.shots { (shots(report, entry)) }
        div.facts {
            (happened(trace, entry))
            (changed(entry))
            @if let Some(target) = &entry.target { (target_card(target, entry)) }
            (arguments(entry))
            (model(trace, entry))
        }
    }
}

fn head(trace: &ParsedTrace, entry: &Entry) -> Markup {
    let event = &entry.event;
    let thought = entry.action.as_ref().map(|action| action.thought.as_str()).unwrap_or_default();
    html! {
        h2 {
            @if let Some(number) = entry.number { a href={ "#" (entry.anchor) } title="Link to this step" { "Step " (number) } " " }
            (entry.words)
        }
        ul.meta {
            li { "At " time datetime=(event.ts) title=(event.ts) { (clock(trace.offset(event.ts))) } }
            @if let Some(ms) = entry.duration_ms() { li { "Took " (span(ms)) } }
            li {
                @match event.actor {
                    Actor::Human => "By the person",
                    Actor::Agent => "By the agent",
                    Actor::Client => "By a caller",
                    Actor::Replay => "By a replay",
                    Actor::Page => "By the page",
                }
            }
            @if let Some(tab) = event.tab { li { "Tab " (tab) } }
            li { "Event " (event.id) }
        }
        @if !thought.is_empty() { blockquote { span.quiet { "The model's reason " } (thought) } }
        dl.levels {
            @if let Some(failure) = entry.failure() {
                div.bad { dt { span.sign {} "Did not run" } dd { (failure) } }
            } @else if entry.is_action && !matches!(entry.effect, Some(Effect::Error(_))) {
                div.good { dt { span.sign {} "Action" } dd { "Ran" } }
            }
            @if let Some(effect) = &entry.effect {
                @let tone = match effect {
                    Effect::Seen(_) => "good",
                    Effect::Missed(_) | Effect::Error(_) => "bad",
                    Effect::Unknown(_) => "open",
                };
                div.(tone) { dt { span.sign {} (effect.name()) } dd { (effect.words()) } }
            }
        }
    }
}

fn shots(report: &Report, entry: &Entry) -> Markup {
    let figure = |class: &str, name: &str, url: &str, shot: Option<&Screenshot>, is_stale: bool| {
        html! {
            figure class=(class) {
                figcaption {
                    b { (name) } span title=(url) { (address(url)) }
                    @if is_stale { em title="The page changed before the next picture was taken" { "Older picture" } }
                }
                @match shot.map(|shot| (shot, report.media.id_of(shot))) {
                    Some((shot, Some(id))) => (picture(shot, &id, name)),
                    Some((_, None)) => p.empty { "The screenshot is not in this file" },
                    None => p.empty { "No screenshot was kept" },
                }
            }
        }
    };
    let ([before, after], stale) = (entry.screenshots(), entry.stale_screenshots());
    let url = |state: &Option<PageState>| state.as_ref().map(|it| it.url.clone()).unwrap_or_default();
    let call = entry.call.map(|(call, _)| &report.trace.calls[call]).filter(|call| call.screenshot.is_some());
    html! {
        @if before.or(after).is_some() {
            (figure("before", "Before", &url(&entry.before), before, stale[0]))
            (figure("after", "After", &url(&entry.after), after, stale[1]))
        } @else if let Some(call) = call {
            (figure("only", "What the model saw", call.url.as_deref().unwrap_or_default(), call.screenshot.as_ref(), false))
        }
    }
}

fn picture(shot: &Screenshot, id: &str, name: &str) -> Markup {
    let marked = if shot.target_box.is_some() { ", with the target marked" } else { "" };
    html! {
        div.picture {
            img data-picture=(id) width=(shot.width) height=(shot.height) alt={ (name) ": the page" (marked) };
            @if let Some(mark) = shot.target_box {
                svg viewBox={ "0 0 " (shot.width) " " (shot.height) } preserveAspectRatio="none" aria-hidden="true" {
                    @for class in ["halo", "mark"] {
                        rect class=(class) x=(i64::from(mark.x) - MARGIN) y=(i64::from(mark.y) - MARGIN) rx="8"
                            width=(i64::from(mark.width) + 2 * MARGIN) height=(i64::from(mark.height) + 2 * MARGIN) {}
                    }
                }
            }
        }
    }
}

fn happened(trace: &ParsedTrace, entry: &Entry) -> Markup {
    let mut lines = Vec::new();
    for note in &entry.notes {
        let detail = match &note.payload {
            Some(Payload::AntibotDetected(found)) => format!(" ({})", found.evidence.join(", ")),
            Some(Payload::Nav(nav)) => nav.error.as_ref().map(|error| format!(" ({error})")).unwrap_or_default(),
            _ => String::new(),
        };
        let tone = if note.payload.as_ref().is_some_and(hinders) { "warn" } else { "open" };
        lines.push((note.ts, tone, note.words.clone() + &detail, note.is_caused));
    }
    lines.truncate(MAX_LINES);
    lines.sort_by_key(|line| line.0);
    let traffic = [("network", entry.requests.len(), "request"), ("console", entry.logs.len(), "console line")];
    html! {
        @if !lines.is_empty() || traffic.iter().any(|(_, number, _)| *number > 0) {
            section.card.wide {
                h3 { "What followed" }
                ul.lines {
                    @for (ts, tone, words, is_caused) in lines {
                        li.(tone) {
                            b { "Browser" }
                            span { (words) @if !is_caused && entry.is_action { span.quiet { " (later, cause not known)" } } }
                            time { (clock(trace.offset(ts))) }
                        }
                    }
                }
                p.links {
                    @for (view, number, noun) in traffic.into_iter().filter(|(_, number, _)| *number > 0) {
                        a href={ "#" (view) "/" (entry.anchor) } { (count(number as u64, noun)) }
                    }
                }
            }
        }
    }
}

fn changed(entry: &Entry) -> Markup {
    let Some((before, after)) = entry.before.as_ref().zip(entry.after.as_ref()) else { return html! {} };
    let changes = changes::between(before, after);
    html! {
        section.card.wide[!changes.is_empty()] {
            h3 { @if changes.is_empty() { "The page, unchanged" } @else { "What changed" } }
            dl {
                @for change in &changes {
                    dt { (change.what) }
                    dd.change {
                        @for text in &change.gone { del { (text) } }
                        @for text in &change.new { ins { (text) } }
                    }
                }
                @if changes.is_empty() {
                    (code_fact("Address", &after.url)) (fact("Title", &after.title))
                    (fact("Alerts", after.alerts.join("\n"))) (fact("Headings", after.headings.join(" · ")))
                }
            }
        }
    }
}

fn target_card(target: &Target, entry: &Entry) -> Markup {
    let attributes: Vec<_> = target.attributes.iter().map(|(name, value)| format!("{name}={}", json!(value))).collect();
    let frames: Vec<_> = target.frames.iter().map(|frame| frame.url.as_str()).collect();
    html! {
        section.card {
            h3 { "Target" }
            dl {
                (fact("Role", &target.role))
                (fact("Name", if target.name.is_empty() { "None, so it is harder to find again" } else { &target.name }))
                (fact("Label", target.label.as_deref().unwrap_or_default()))
                (fact("Text", target.text.as_deref().unwrap_or_default()))
                (code_fact("Selector", &target.selector))
                @if !target.tag.is_empty() { (code_fact("Element", format!("<{}>", [vec![target.tag.clone()], attributes].concat().join(" ")))) }
                (fact("Within", target.context.as_deref().unwrap_or_default()))
                (fact("Options", entry.before.as_ref().map(|page| page.options.join(" · ")).unwrap_or_default()))
                (code_fact("Shadow hosts", target.shadow_hosts.join("\n")))
                (code_fact("Frames", frames.join("\n")))
            }
        }
    }
}

fn arguments(entry: &Entry) -> Markup {
    let given = entry.command.as_ref().map(|note| &note.arguments).or(entry.action.as_ref().map(|it| &it.arguments));
    let is_models = matches!(entry.payload, Some(Payload::AgentAction(_)));
    let own = entry.event.data.iter().filter(|(name, _)| !is_models && !SHOWN_ELSEWHERE.contains(&name.as_str()));
    let is_new = |(name, _): &(&String, &Value)| given.is_none_or(|given| !given.contains_key(*name));
    let text = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) if !text.is_empty() => text.clone(),
        _ => value.to_string(),
    };
    let fields: Vec<_> = given.into_iter().flatten().chain(own.filter(is_new)).collect();
    html! {
        @if !fields.is_empty() || entry.command.is_some() {
            section.card {
                h3 { @if entry.is_action || is_models { "Arguments" } @else { "Details" } }
                dl {
                    @if let Some(note) = &entry.command { (fact("command", spaced(&note.name))) (fact("outcome", spaced(&note.outcome))) }
                    @for (name, value) in fields { (code_fact(&spaced(name), text(value))) }
                }
            }
        }
    }
}

fn model(trace: &ParsedTrace, entry: &Entry) -> Markup {
    let Some(action) = &entry.action else { return html! {} };
    html! {
        section.card {
            h3 { "Model" }
            dl {
                @if let Some((call, is_shared)) = entry.call.map(|(call, is_shared)| (&trace.calls[call], is_shared)) {
                    @let tokens = call.tokens;
                    (fact("Call", format!("{}, cycle {}, {}", call.model, u64::from(action.cycle) + 1, span(call.duration_ms))))
                    @if is_shared {
                        (fact("Cost", "Counted with the first action of this call"))
                    } @else {
                        (fact("Cost", cost(call.cost_usd)))
                        (fact("Tokens", format!("{} in ({} cached), {} out", tokens.prompt(), tokens.cache_read, tokens.output)))
                        @if call.attempts > 1 { (fact("Attempts", call.attempts.to_string())) }
                        (fact("It wrote", &call.text))
                    }
                }
                (code_fact("It was told", &action.result))
            }
        }
    }
}
