//! Describes events in plain words, for the popup and the terminal.

use crate::{
    Actor, Event, Payload, Target,
    payload::{AntibotState, Button, Click, CommandNote, Nav, NavTrigger, PauseReason},
    run::Settled,
    traffic::Exchange,
};

const QUOTED_CHARS: usize = 60;
const URL_CHARS: usize = 90;
const MAX_ADDRESS_BYTES: usize = 2000;

type WriteAddress = fn(&str) -> String;

impl Event {
    /// Whether the event comes from the network or the console. Such events far outnumber steps.
    pub fn is_traffic(&self) -> bool {
        Self::is_type_of_traffic(&self.kind)
    }

    pub fn is_type_of_traffic(kind: &str) -> bool {
        ["network_", "websocket_", "event_stream_", "console", "page_error"].iter().any(|start| kind.starts_with(start))
    }

    /// Whether the event is a console error, an exception, a failed request or an answer that reports an error.
    pub fn is_error(&self) -> bool {
        let field = |name: &str| self.data.get(name).cloned().unwrap_or_default();
        match self.kind.as_str() {
            "page_error" => true,
            "console" => field("level") == "error",
            "network_failed" => field("cancelled") != true && field("resource_type") != "other",
            // The browser's own request for an icon is of the type `other`.
            "network_response" if field("status").as_u64() >= Some(400) => field("resource_type") != "other",
            "network_response" | "websocket_message" | "event_stream_message" => field("reports_error") == true,
            "websocket_close" => !field("error").is_null(),
            _ => false,
        }
    }

    /// Describes the event in one line. Control characters are removed, so page text cannot send escapes to a terminal.
    pub fn in_words(&self) -> String {
        self.in_words_with(short_address)
    }

    /// The same for a program or a model, which may go on to use an address and so needs all of it.
    pub fn in_words_with_whole_addresses(&self) -> String {
        self.in_words_with(|url| shortened(url, URL_CHARS))
    }

    fn in_words_with(&self, address: WriteAddress) -> String {
        let mut words =
            self.payload().map_or_else(|| self.kind.clone(), |payload| sentence(&payload, self.tab, address));
        if self.actor == Actor::Page && self.data.contains_key("target") {
            words.push_str(" (by the page)");
        }
        if let Some(outcome) =
            self.data.get("command").and_then(|note| note["outcome"].as_str()).filter(|&outcome| outcome != "ok")
        {
            words += &format!(" (failed: {})", outcome.replace('_', " "));
        }
        words.replace(char::is_control, " ")
    }
}

fn sentence(payload: &Payload, tab: Option<u32>, address: WriteAddress) -> String {
    let exchange = |exchange: &Exchange| format!("{} {}", exchange.method, address(&exchange.url));
    let tab = tab.map_or_else(|| "a tab".to_owned(), |number| format!("tab {number}"));
    match payload {
        Payload::SessionStart(start) if start.task.is_empty() => "Started recording".into(),
        Payload::SessionStart(start) => format!("Started recording {}", quoted(&start.task)),
        Payload::SessionEnd(end) => format!("Recording {} ({})", end.status, end.reason.in_words()),
        Payload::Pause(pause) if pause.reason == PauseReason::ScreenLocked => "Paused: the screen locked".into(),
        Payload::Pause(_) => "Paused".into(),
        Payload::Resume(_) => "Resumed".into(),
        Payload::Nav(nav) => navigation(nav, address),
        Payload::Click(step) if step.action.count > 3 => {
            format!("{} {} {} times", click_verb(&step.action), element(&step.target), step.action.count)
        }
        Payload::Click(step) => format!("{} {}", click_verb(&step.action), element(&step.target)),
        Payload::Type(step) if step.action.redacted => format!("Typed a secret into {}", element(&step.target)),
        Payload::Type(step) if step.action.value.is_empty() => format!("Cleared {}", element(&step.target)),
        Payload::Type(step) => format!("Typed {} into {}", quoted(&step.action.value), element(&step.target)),
        Payload::Select(step) => format!("Chose {} in {}", quoted(&step.action.text), element(&step.target)),
        Payload::Check(step) if step.action.checked => format!("Checked {}", element(&step.target)),
        Payload::Check(step) => format!("Unchecked {}", element(&step.target)),
        Payload::Submit(step) if step.target.name.is_empty() => "Submitted the form".into(),
        Payload::Submit(step) => format!("Submitted {}", element(&step.target)),
        Payload::Key(step) if step.action.count > 1 => {
            format!("Pressed {} {} times", step.action.key, step.action.count)
        }
        Payload::Key(step) => format!("Pressed {}", step.action.key),
        Payload::Upload(step) => format!("Attached {}", quoted(&step.action.files.join(", "))),
        Payload::Drag(step) => match &step.action.destination {
            Some(to) => format!("Dragged {} to {}", element(&step.target), element(to)),
            None => format!("Dragged {}", element(&step.target)),
        },
        Payload::Scroll(step) => format!("Scrolled {}", element(&step.target)),
        Payload::Hover(step) => format!("Hovered over {}", element(&step.target)),
        Payload::Command(step) => command(&step.command),
        Payload::Copy(copy) => format!("Copied from {}", element(&copy.target)),
        Payload::Table(mark) => {
            let list = match mark.list.name.as_str() {
                "" => format!("the list with {}", quoted(&mark.list.columns.join(", "))),
                name => format!("the list {}", quoted(name)),
            };
            format!("Marked {list} to be read{}", if mark.all_pages { ", with all its pages" } else { "" })
        }
        Payload::TabOpen(_) => format!("Opened {tab}"),
        Payload::TabSwitch(_) => format!("Switched to {tab}"),
        Payload::TabClose(_) => format!("Closed {tab}"),
        Payload::Download(download) => format!("Downloaded {}", quoted(&download.filename)),
        Payload::AntibotDetected(found) => format!("Bot check {}: {}", found.vendor, antibot(found.state)),
        Payload::Gap(gap) => format!("Gap: {}", gap.detail),
        Payload::NetworkRequest(request) => format!("Sent {}", exchange(&request.exchange)),
        Payload::NetworkResponse(response) if response.reports_error => {
            format!("Got {} with an error in its body for {}", response.status, exchange(&response.exchange))
        }
        Payload::NetworkResponse(response) => format!("Got {} for {}", response.status, exchange(&response.exchange)),
        Payload::NetworkFailed(failure) => format!("Failed: {} ({})", exchange(&failure.exchange), failure.error),
        Payload::WebsocketOpen(socket) => format!("Opened the WebSocket {}", address(&socket.url)),
        Payload::WebsocketClose(socket) => format!("Closed the WebSocket {}", address(&socket.url)),
        Payload::WebsocketMessage(message) | Payload::EventStreamMessage(message) => {
            let verb = match (message.is_sent, message.reports_error) {
                (true, _) => "Sent a message to",
                (_, true) => "Got an error from",
                _ => "Got a message from",
            };
            match message.url.as_str() {
                "" => format!("{verb} a connection that was already open"),
                url => format!("{verb} {}", address(url)),
            }
        }
        Payload::Console(line) => format!("Console {}: {}", line.level, shortened(&line.text, URL_CHARS)),
        Payload::PageError(error) => format!("Page error: {}", shortened(&error.message, URL_CHARS)),
        Payload::Dialog(dialog) => format!("The page showed the {} {}", dialog.kind, quoted(&dialog.message)),
        Payload::RunStart(start) => match (&start.source, &start.model) {
            (Some(source), _) => format!("Began to replay {source}"),
            (None, model) => format!("The {} began with {}", start.kind, model.as_deref().unwrap_or("no model")),
        },
        Payload::LlmCall(call) => match &call.error {
            Some(error) => format!("Asked {} in vain: {}", call.model, shortened(error, URL_CHARS)),
            None => format!("Asked {} ({} tokens)", call.model, call.tokens.total()),
        },
        Payload::AgentAction(action) if action.thought.is_empty() => format!("The model chose {}", action.name),
        Payload::AgentAction(action) => format!("The model chose {}: {}", action.name, quoted(&action.thought)),
        Payload::Question(question) => {
            let outcome = match question.outcome {
                Some(Settled::Yes) => "yes",
                Some(Settled::No) => "no",
                Some(Settled::Preapproved) => "approved beforehand",
                Some(Settled::Unanswered) | None => "no answer",
            };
            format!("Asked the person {}: {outcome}", quoted(&question.text))
        }
        Payload::FinalCheck(check) => {
            let outcome = check.passed.map_or("could not be made", |passed| if passed { "passed" } else { "failed" });
            format!("The {} check {} {outcome}", check.kind, quoted(&check.expected))
        }
        Payload::Label(label) => format!("Label: {}", shortened(&label.text, URL_CHARS)),
        Payload::RunResult(result) => {
            format!("The run is {}: {}", result.status, shortened(&result.summary, URL_CHARS))
        }
    }
}

fn command(note: &CommandNote) -> String {
    let subject =
        ["url", "selector", "text", "name", "code"].iter().find_map(|name| note.arguments.get(*name)?.as_str());
    let subject = subject.map(|subject| format!(" {}", quoted(subject))).unwrap_or_default();
    format!("Ran {}{subject}", note.name.replace('_', " "))
}

fn navigation(nav: &Nav, address: WriteAddress) -> String {
    let verb = match nav.trigger {
        _ if nav.error.is_some() => "Failed to load",
        NavTrigger::Start => "Began on",
        NavTrigger::Reload => "Reloaded",
        NavTrigger::BackForward => "Went back or forward to",
        NavTrigger::Redirect => "Was sent on to",
        _ => "Went to",
    };
    format!("{verb} {}", address(&nav.to))
}

fn short_address(url: &str) -> String {
    let bare = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://")).unwrap_or(url);
    bare.char_indices().nth(URL_CHARS).map_or_else(|| bare.to_owned(), |(end, _)| format!("{}…", &bare[..end]))
}

fn click_verb(click: &Click) -> String {
    let held: String = click.modifiers.iter().map(|modifier| format!("{modifier:?}-")).collect();
    let kind = match (click.button, click.count) {
        (Button::Right, _) => "Right-",
        (Button::Middle, _) => "Middle-",
        (Button::Left, 2) => "Double-",
        (Button::Left, 3) => "Triple-",
        (Button::Left, _) => "",
    };
    if held.is_empty() && kind.is_empty() { "Clicked".into() } else { format!("{held}{kind}clicked") }
}

fn element(target: &Target) -> String {
    if matches!(target.tag.as_str(), "html" | "body") && target.name.is_empty() {
        return "the page".into();
    }
    let reads = [Some(&target.name), target.label.as_ref(), target.text.as_ref()];
    let Some(reads) = reads.into_iter().flatten().find(|text| !text.is_empty()) else {
        return format!("the element {}", shortened(&target.selector, QUOTED_CHARS));
    };
    match target.role.as_str() {
        "button" | "link" | "option" | "tab" | "form" => format!("the {} {}", quoted(reads), target.role),
        _ => quoted(reads),
    }
}

fn antibot(state: AntibotState) -> &'static str {
    match state {
        AntibotState::Cleared => "cleared",
        AntibotState::Present => "present, not blocking",
        AntibotState::Widget => "waiting for an answer",
        AntibotState::Challenge => "blocking with a challenge",
        AntibotState::Denied => "access denied",
    }
}

fn quoted(text: &str) -> String {
    format!("“{}”", shortened(text, QUOTED_CHARS))
}

/// Cuts a text after `chars` characters, and marks that with an ellipsis. A part of an address would pass for the whole,
/// so an address that the cut would fall in is kept whole, or left out if it is very long.
pub fn shortened(text: &str, chars: usize) -> String {
    let Some((end, _)) = (text.len() > chars).then(|| text.char_indices().nth(chars)).flatten() else {
        return text.to_owned();
    };
    let is_in_address = |c: char| c.is_ascii_graphic() && !"\"<>`{}|\\".contains(c);
    let start = text[..end].trim_end_matches(is_in_address).len();
    let word = text[start..].split(|c| !is_in_address(c)).next().unwrap_or_default();
    let scheme = word.find("://").map(|at| start + word[..at].trim_end_matches(char::is_alphabetic).len());
    let end = match scheme.filter(|&scheme| scheme < end) {
        Some(scheme) if start + word.len() - scheme <= MAX_ADDRESS_BYTES => start + word.len(),
        Some(scheme) => scheme,
        None => return format!("{}…", &text[..end]),
    };
    if end == text.len() { text.to_owned() } else { format!("{} …", text[..end].trim_end()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_cut_anywhere_but_inside_an_address() {
        assert_eq!(shortened("Teapots", 3), "Tea…");
        assert_eq!(shortened("See https://a.test/teas?page=2", 10), "See https://a.test/teas?page=2");
        assert_eq!(shortened("See https://a.test/teas for more", 10), "See https://a.test/teas …");
        assert_eq!(shortened(&format!("See https://a.test/{}", "x".repeat(3000)), 10), "See …");
        assert_eq!(shortened(r#"{"a":"https://a.test/","tea":1}"#, 27), r#"{"a":"https://a.test/","tea…"#);
        assert_eq!(shortened("茶茶https://a.test/茶茶茶茶", 19), "茶茶https://a.test/茶茶…");
    }
}
