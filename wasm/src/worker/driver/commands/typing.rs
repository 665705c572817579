//! Typing, and pressing keys.

use futures_util::future::join;
use serde::de::IgnoredAny;
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, REDACTED, Result,
    drive::{self, Entered},
    payload::{self, TypeSource},
};

use super::{
    act::aim_at,
    actionability::Demands,
    job::{Job, stale},
};
use crate::{
    capture::Capture,
    driver::{
        Chord,
        answers::{Focused, ReadBack},
        secrets,
    },
    recorder::StepAction,
    snapshot::Handle,
};
use crate::{
    platform::{now, platform},
    worker::errors::invalid,
};

const FIELDS: &str = "input:not([type=hidden]), textarea, [contenteditable]:not([contenteditable=false])";
const TEXT_KINDS: &[&str] = &["text", "search", "email", "url", "tel", "password", "number", "textarea", "editor"];
const PICKER_KINDS: &[&str] = &["date", "datetime-local", "month", "week", "time", "color", "range"];
/// Each key takes a round trip or two.
const MAX_KEYS: usize = 2000;
const MAX_BOX_CHARS: usize = 4;

fn typing(value: &str, is_secret: bool, source: TypeSource) -> StepAction {
    let value = if is_secret && !value.is_empty() { REDACTED } else { value };
    StepAction::Type(payload::Type { value: value.into(), redacted: is_secret, source })
}

impl Job {
    pub(super) async fn type_into(&self, input: &drive::Type) -> Result<Entered> {
        let demands = Demands { control: Some(FIELDS), pointed_at: false, ..Demands::POINTER };
        let aimed = self.aim(&aim_at(&input.selector), demands).await?;
        let (kind, is_readonly) = aimed.facts.map(|facts| (facts.kind, facts.readonly)).unwrap_or_default();
        let (field, is_picker) = (&aimed.handle, PICKER_KINDS.contains(&kind.as_str()));
        let remedy = match kind.as_str() {
            _ if is_readonly => "It is read-only; a click on it may open a picker.",
            "select" => "Use `select`.",
            "checkbox" | "radio" => "Use `check`.",
            "file" => "Use `upload`.",
            kind if is_picker || TEXT_KINDS.contains(&kind) => "",
            _ => "Name a text field, or click this and use `keyboard`.",
        };
        if !remedy.is_empty() {
            return Err(Error::new(ErrorCode::TargetNotEditable, format!("The element takes no text. {remedy}")));
        }
        let (filled, is_among_strangers) = self.fill_secrets(field, &input.text).await?;
        let is_pinned = filled.is_some() && is_among_strangers;
        let input = &filled.map_or_else(|| input.clone(), |text| drive::Type { text, secret: true, ..input.clone() });
        if input.secret {
            let (field, text) = (field.clone(), input.text.clone());
            self.with_recorder(move |recorder, _| recorder.declare_secret(&field.document, field.node, &text, now()))
                .await?;
        }
        let source = if is_picker { TypeSource::Picker } else { TypeSource::Keyboard };
        let noted = self.note_target(field, Capture::subject, move |_, is_secret| typing("", is_secret, source));
        let (noted, focused) = join(noted, self.focus(field, input.append)).await;
        let Focused { value: before, max_length, .. } = noted.and(focused)?;
        let wanted = if input.append { before.clone() + &input.text } else { input.text.clone() };
        // A code that has a box for each digit goes on from one to the next.
        let by_keys =
            input.keys || max_length.is_some_and(|most| most <= MAX_BOX_CHARS && input.text.chars().count() > most);
        if is_picker {
            self.has_acted.set(true);
            self.ask_of::<IgnoredAny>(field, "set_value", json!({ "value": input.text })).await?;
        } else if input.text.is_empty() && !input.append {
            self.press_chord(&Chord::parse("Delete", false)?).await?;
        } else if is_pinned {
            self.has_acted.set(true);
            self.ask_of::<IgnoredAny>(field, "insert", json!({ "text": input.text })).await?;
        } else if by_keys {
            self.press_each(&input.text).await?;
        } else {
            self.input("Input.insertText", vec![json!({ "text": input.text })]).await?;
        }
        let mut read = self.read_back(field, &input.selector).await?;
        let was_inserted = !is_picker && !is_pinned && !by_keys;
        if was_inserted && read.has_ignored(&before, &wanted) && input.text.chars().count() <= MAX_KEYS {
            self.focus(field, input.append).await?;
            self.press_each(&input.text).await?;
            read = self.read_back(field, &input.selector).await?;
        }

        let (is_rejected, differs) = (read.has_rejected(&before, &wanted), read.differs_from(&wanted));
        let value = self.note_value(field, before, read.value, source).await?;
        if is_rejected {
            let is_dated = is_picker && !matches!(kind.as_str(), "color" | "range");
            let form = if is_dated { " It takes the standard form, such as 2026-03-31 or 14:30." } else { "" };
            let error = Error::new(
                ErrorCode::ValueRejected,
                format!("The field did not take the text, and holds {value:?}.{form}"),
            );
            return Err(error.with_evidence(json!({ "value": value })));
        }
        if input.submit {
            self.press_typed('\n').await?;
        }
        Ok(Entered { value, differs })
    }

    /// The text with a run's secrets filled in, if it names any, and whether the page has a frame of another origin,
    /// which could take the focus just before the input.
    pub(super) async fn fill_secrets(&self, field: &Handle, text: &str) -> Result<(Option<String>, bool)> {
        if !self.is_runs {
            return Ok((None, false));
        }
        let (document, text) = (field.document.clone(), text.to_owned());
        self.with(move |worker, tab| {
            let shown = worker
                .recording
                .session
                .recorder
                .as_ref()
                .and_then(|recorder| recorder.shown_in(tab))
                .unwrap_or_default();
            let origin = &shown.iter().find(|shown| *shown.id == *document).ok_or_else(stale)?.origin;
            let known = worker.recording.session.driving.run.as_ref().map_or(&[][..], |run| &run.charter.secrets);
            Ok((secrets::fill(known, &text, origin)?, shown.iter().any(|other| other.origin != *origin)))
        })
        .await?
    }

    async fn focus(&self, field: &Handle, append: bool) -> Result<Focused> {
        let focused: Focused = self.ask_of(field, "focus", json!({ "append": append })).await?;
        let message = "The field does not take the focus. Click it, and use `keyboard`.";
        Some(focused).filter(|field| field.focused).ok_or_else(|| Error::new(ErrorCode::TargetNotEditable, message))
    }

    /// A field that the page has drawn anew is found again. One that has gone, as after a code's last digit, holds nothing.
    async fn read_back(&self, field: &Handle, selector: &str) -> Result<ReadBack> {
        let read = |field: Handle| async move {
            self.ask_and_catch_up(&field.document, "value", Some(field.node), json!({})).await
        };
        let is_stale = |read: &Result<ReadBack>| read.as_ref().is_err_and(|error| error.code == ErrorCode::StaleRef);
        let mut back = read(field.clone()).await;
        if is_stale(&back)
            && let Ok([(again, _)]) = self.matches(&self.documents().await?, selector).await.as_deref()
        {
            back = read(again.clone()).await;
        }
        if is_stale(&back) { Ok(ReadBack { value: String::new(), had_input: true, has_moved_on: true }) } else { back }
    }

    /// Puts the values in the step, and gives the new one as the caller may see it.
    async fn note_value(&self, field: &Handle, before: String, value: String, source: TypeSource) -> Result<String> {
        let (step, field) = (self.step.borrow().clone().unwrap_or_default(), field.clone());
        self.with_recorder(move |recorder, _| {
            let is_secret = recorder.is_concealed(&field.document, field.node);
            let shown = |text: &str| {
                if is_secret && !text.is_empty() { REDACTED.into() } else { recorder.redactor().text(text) }
            };
            let (before, shown) = (shown(&before), shown(&value));
            if let Some(step) = recorder.command_step(&step) {
                (step.action, step.before.value) = (typing(&value, is_secret, source), Some(before));
            }
            shown
        })
        .await
    }

    async fn press_chord(&self, chord: &Chord) -> Result<()> {
        self.input("Input.dispatchKeyEvent", chord.events(platform().is_mac())).await
    }

    /// A space or a line break presses whatever has the focus by then, which the page may have moved.
    async fn press_typed(&self, character: char) -> Result<()> {
        let chord = Chord::typing(character);
        if self.is_runs && [' ', '\n', '\r'].contains(&character) {
            let (focused, key) = (self.pick_out(None).await?, if character == ' ' { "Space" } else { "Enter" });
            while self.had_to_ask(&focused, Some(key)).await? {
                (self.pick_out(None).await? == focused).then_some(()).ok_or_else(stale)?;
            }
            self.approved.take();
        }
        self.press_chord(&chord).await
    }

    async fn press_each(&self, text: &str) -> Result<()> {
        if text.chars().count() > MAX_KEYS {
            return Err(Error::new(
                ErrorCode::TooLarge,
                format!("Up to {MAX_KEYS} characters can be pressed key by key. Use `type` without `keys`."),
            ));
        }
        for character in text.replace("\r\n", "\n").chars() {
            self.press_typed(character).await?;
        }
        Ok(())
    }

    pub(super) async fn keyboard(&self, input: &drive::Keyboard) -> Result<()> {
        match (&input.key, &input.text) {
            (Some(key), None) => {
                let chord = Chord::parse(key, platform().is_mac())?;
                if chord.pastes() && self.guards_clipboard() {
                    return Err(Error::new(
                        ErrorCode::NotPermitted,
                        "The person's clipboard is not open to callers. Use `type`.",
                    ));
                }
                let types = chord.types();
                loop {
                    let (focused, name) = (self.pick_out(None).await?, chord.name());
                    let step = move |_: &_, is_secret| {
                        StepAction::Key(payload::Key {
                            key: if is_secret && types { REDACTED.into() } else { name },
                            count: 1,
                        })
                    };
                    self.note_target(&focused, Capture::subject, step).await?;
                    if !self.had_to_ask(&focused, Some(&chord.name())).await? {
                        break;
                    }
                }
                self.press_chord(&chord).await
            }
            (None, Some(text)) => {
                // A tab would carry the rest into a field, or a frame, that has not been looked at.
                if text.contains('\t') {
                    return Err(invalid("The text holds a tab. Press Tab with a `key` of its own."));
                }
                let (focused, typed) = (self.pick_out(None).await?, text.clone());
                self.note_target(&focused, Capture::subject, move |_, is_secret| {
                    typing(&typed, is_secret, TypeSource::Keyboard)
                })
                .await?;
                self.press_each(text).await?;
                // The recorder then knows whether any of the keys went on into a secret field.
                self.ask_and_catch_up::<IgnoredAny>(&focused.document, "nothing", None, json!({})).await.ok();
                Ok(())
            }
            _ => Err(invalid("Give either `key`, such as Enter or Control+a, or `text`.")),
        }
    }
}
