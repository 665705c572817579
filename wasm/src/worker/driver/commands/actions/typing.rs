//! The `type` command, which fills a field and reads back what the field made of the text.

use std::ops::Range;

use futures_util::future::join;
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, REDACTED, Result,
    drive::{self, Entered},
    evidence::{Edit, EditKind},
    payload::{self, TypeSource},
};

use super::keyboard::{MAX_KEYS, send_chord, type_character, type_key_by_key};
use crate::{
    capture::PICKER_INPUT_TYPES,
    cdp::protocol::input::InsertText,
    driver::{
        Chord,
        answers::{FocusedField, ReadBack},
        queries::{FocusField, InsertIntoField, ReadEditor, ReadField, SelectRange, SetValue, WatchFrame},
        secrets, text_edit,
    },
    platform::{now, platform},
    recorder::StepAction,
    snapshot::Handle,
    worker::driver::commands::{
        actionability::{RequiredStates, by_selector, wait_until_ready},
        context::{CommandContext, DrivenTab, SensorClient, StateAccess},
        documents::wait_for_documents,
        errors::{is_stale, not_editable, stale_ref},
        locate::find_matches,
    },
};

const FIELDS: &str =
    "input:not([type=hidden]), textarea, [role=textbox]:empty, [contenteditable]:not([contenteditable=false])";
const TEXT_KINDS: &[&str] =
    &["text", "search", "email", "url", "tel", "password", "number", "textarea", "editor", HIDDEN_INPUT];
/// The kind of field through which a code editor takes its keys.
const HIDDEN_INPUT: &str = "hidden_input";
/// A field that holds at most this many characters may be one of a row of boxes for a code.
const MAX_CODE_BOX_CHARS: usize = 4;
/// A code editor has drawn new text within this time.
const EDITOR_TIMEOUT_MS: i64 = 500;

/// How the text gets into the field.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// The sensor sets the value, because CDP input does not reach the browser's pickers.
    SetValue,
    /// The Delete key clears the field's selected text.
    Clear,
    /// The sensor inserts the text. CDP input goes to whichever frame has the focus, so a frame of another origin could
    /// get a secret by taking the focus at the last moment.
    InsertBySensor,
    KeyByKey,
    InsertAtOnce,
    /// A text that is too long to type still ends with a real key, for a field that listens to keys.
    InsertAndPressLast,
}

/// A text in which a run's secrets have replaced their placeholders.
pub struct FilledText {
    pub text: String,
    /// True if the page has a frame whose origin is not the field's.
    has_foreign_frame: bool,
}

pub async fn type_into_field(command: &CommandContext<'_>, input: &drive::Type) -> Result<Entered> {
    let CommandContext { tab, step, .. } = command;
    let element = wait_until_ready(tab, &by_selector(&input.selector), RequiredStates::editable(FIELDS)).await?;
    let field = &element.handle;
    let (kind, is_readonly) = element.inspection.map(|it| (it.kind, it.readonly)).unwrap_or_default();
    require_text_field(&kind, is_readonly)?;
    let is_picker = PICKER_INPUT_TYPES.contains(&kind.as_str());

    let filled = fill_secrets(tab, field, &input.text).await?;
    let text = filled.as_ref().map_or(&input.text, |filled| &filled.text);
    if input.secret || filled.is_some() {
        declare_secret(&tab.state, field, text).await?;
    }
    let source = if is_picker { TypeSource::Picker } else { TypeSource::Keyboard };
    let plain = Edit { kind: if input.append { EditKind::Append } else { EditKind::Replace }, ..Edit::default() };
    let edit = input.edit.as_ref().filter(|_| !is_picker).unwrap_or(&plain);
    let at_end = matches!(edit.kind, EditKind::Append | EditKind::AtCaret);
    let set_target = step.set_target(field, |_, is_secret| typing_action("", is_secret, source));
    let (target_set, focused) = join(set_target, focus(&tab.sensors, field, at_end)).await;
    let FocusedField { value: before, max_length, .. } = target_set.and(focused)?;
    let place = match kind == HIDDEN_INPUT {
        true => place_caret_in_editor(tab, edit.kind).await.map(|()| 0..before.len())?,
        false => place_caret(tab, field, edit, &before).await?,
    };
    let wanted = [&before[..place.start], text, &before[place.end..]].concat();

    let length = text.chars().count();
    // A row of code boxes moves the focus on after each key.
    let needs_keys = input.keys || max_length.is_some_and(|max| max <= MAX_CODE_BOX_CHARS && length > max);
    let method = if is_picker {
        Method::SetValue
    } else if text.is_empty() && (edit.kind == EditKind::Replace || !place.is_empty()) {
        Method::Clear
    } else if filled.as_ref().is_some_and(|filled| filled.has_foreign_frame) {
        Method::InsertBySensor
    } else if needs_keys {
        Method::KeyByKey
    } else if input.edit.is_some() && filled.is_none() {
        Method::InsertAndPressLast
    } else {
        Method::InsertAtOnce
    };
    enter_text(command, field, text, method).await?;
    let mut read = match kind == HIDDEN_INPUT {
        // An editor draws only a part of its text, so this relies on the input having had the focus.
        true => ReadBack { value: text.clone(), had_input: true, has_moved_on: true },
        false => read_back(tab, field, &input.selector).await?,
    };
    let may_retry = method == Method::InsertAtOnce || (method == Method::Clear && !needs_keys);
    if may_retry && read.has_ignored(&before, &wanted) && length <= MAX_KEYS {
        focus(&tab.sensors, field, at_end).await?;
        enter_text(command, field, text, Method::KeyByKey).await?;
        read = read_back(tab, field, &input.selector).await?;
    }

    let is_taken = read.has_moved_on && read.value.is_empty() && !text.is_empty() && !input.secret && filled.is_none();
    let is_typed_only = kind == HIDDEN_INPUT || is_taken;
    let typing = payload::Type {
        edit: Some(edit.kind).filter(|_| !before.is_empty() || kind == HIDDEN_INPUT),
        is_typed_only,
        ..payload::Type::new(if is_typed_only { text } else { &read.value }.clone(), false, source)
    };
    let value = record_values(command, field, &before, typing).await?;
    let value = if is_taken { String::new() } else { value };
    if read.has_rejected(&before, &wanted) {
        return Err(value_rejected(&kind, &value));
    }
    let is_secret = value == REDACTED;
    let drawn = if kind == HIDDEN_INPUT && !is_secret && input.edit.is_none() {
        read_editor(tab, field, text).await
    } else {
        None
    };
    if input.submit {
        type_character(command, '\n').await?;
    }
    Ok(drawn.unwrap_or(Entered { value, differs: read.differs_from(&wanted) }))
}

/// What a code editor shows after it has been given `text`. Of a long text, it draws only the lines in view.
async fn read_editor(tab: &DrivenTab, input: &Handle, text: &str) -> Option<Entered> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let (typed, deadline) = (squeezed(text), now() + EDITOR_TIMEOUT_MS);
    loop {
        tab.sensors.query_document(&input.document, WatchFrame {}).await.ok()?;
        let drawn = tab.sensors.query_element(input, ReadEditor {}).await.ok()?.text.unwrap_or_default();
        let shown = squeezed(&drawn);
        // An editor that draws on a canvas shows nothing here, so this is no sign of a failure.
        if shown.is_empty() && now() >= deadline {
            return None;
        }
        let differs = !shown.contains(&typed) && (shown.is_empty() || !typed.contains(&shown));
        if !differs || now() >= deadline {
            let value = tab.state.read_recorder(|recorder| recorder.redactor().shown(&drawn, "", now())).await.ok()?;
            return Some(Entered { value, differs });
        }
    }
}

pub fn typing_action(value: &str, is_secret: bool, source: TypeSource) -> StepAction {
    let value = if is_secret && !value.is_empty() { REDACTED } else { value };
    StepAction::Type(payload::Type::new(value.into(), is_secret, source))
}

/// Returns `None` unless the command is a run's and `text` has a placeholder. Fails if a secret belongs to another origin
/// than the field's.
pub async fn fill_secrets(tab: &DrivenTab, field: &Handle, text: &str) -> Result<Option<FilledText>> {
    if !tab.is_run {
        return Ok(None);
    }
    let filled = tab.state.read(|recording| {
        let session = &recording.session;
        let documents =
            session.recorder_in(tab.id).and_then(|recorder| recorder.documents_in(tab.id)).unwrap_or_default();
        let origin = &documents.iter().find(|document| *document.id == *field.document).ok_or_else(stale_ref)?.origin;
        let run_secrets = session.driving.run(tab.owner()).map_or(&[][..], |run| &run.run_policy.secrets);
        let has_foreign_frame = documents.iter().any(|document| document.origin != *origin);
        Ok(secrets::fill(run_secrets, text, origin)?.map(|text| FilledText { text, has_foreign_frame }))
    });
    filled.await?
}

/// Tells the recorder of a secret before the page gets it.
pub async fn declare_secret(state: &StateAccess, field: &Handle, text: &str) -> Result<()> {
    state.change_recorder(|recorder| recorder.declare_secret(&field.document, field.node, text, now())).await
}

fn require_text_field(kind: &str, is_readonly: bool) -> Result<()> {
    let remedy = match kind {
        _ if is_readonly => "It is read-only; a click on it may open a picker.",
        "select" => "Use `select`.",
        "checkbox" | "radio" => "Use `check`.",
        "file" => "Use `upload`.",
        _ if PICKER_INPUT_TYPES.contains(&kind) || TEXT_KINDS.contains(&kind) => return Ok(()),
        _ => "Name a text field, or click this and use `keyboard`.",
    };
    Err(not_editable(format!("The element takes no text. {remedy}")))
}

async fn focus(sensors: &SensorClient, field: &Handle, append: bool) -> Result<FocusedField> {
    let field = sensors.query_element(field, FocusField { append }).await?;
    if !field.focused {
        return Err(not_editable("The field does not take the focus. Click it, and use `keyboard`."));
    }
    Ok(field)
}

/// Puts the caret where the edit goes, and returns the range of the field's text that it takes the place of.
async fn place_caret(tab: &DrivenTab, field: &Handle, edit: &Edit, held: &str) -> Result<Range<usize>> {
    let message = "The text around the recorded edit is no longer in the field, or is there more than once.";
    let place = text_edit::place_in(edit, held).ok_or_else(|| Error::new(ErrorCode::ValueRejected, message))?;
    if matches!(edit.kind, EditKind::Prepend | EditKind::Insert) {
        let [start, end] = [place.start, place.end].map(|at| held[..at].encode_utf16().count());
        tab.sensors.query_element(field, SelectRange { start, end }).await?;
    }
    Ok(place)
}

/// A code editor keeps its own selection, which only keys move.
async fn place_caret_in_editor(tab: &DrivenTab, kind: EditKind) -> Result<()> {
    let is_mac = platform().is_mac();
    let [elsewhere, on_mac] = match kind {
        EditKind::Replace => ["Control+a", "Meta+a"],
        EditKind::Append => ["Control+End", "Meta+ArrowDown"],
        EditKind::Prepend => ["Control+Home", "Meta+ArrowUp"],
        EditKind::Insert | EditKind::AtCaret => return Ok(()),
    };
    send_chord(&tab.cdp, &Chord::parse(if is_mac { on_mac } else { elsewhere }, is_mac)?).await
}

async fn enter_text(command: &CommandContext<'_>, field: &Handle, text: &str, method: Method) -> Result<()> {
    let tab = command.tab;
    match method {
        Method::SetValue => {
            tab.progress.mark_acted();
            tab.sensors.query_element(field, SetValue { value: text.into() }).await.map(drop)
        }
        Method::InsertBySensor => {
            tab.progress.mark_acted();
            tab.sensors.query_element(field, InsertIntoField { text: text.into() }).await.map(drop)
        }
        Method::Clear => send_chord(&tab.cdp, &Chord::parse("Delete", false)?).await,
        Method::KeyByKey => type_key_by_key(command, text).await,
        Method::InsertAtOnce => tab.cdp.send_input([InsertText { text: text.into() }]).await,
        Method::InsertAndPressLast => {
            let last = text.char_indices().next_back().filter(|(_, last)| !last.is_whitespace());
            let (start, end) = text.split_at(last.map_or(text.len(), |(at, _)| at));
            tab.cdp.send_input((!start.is_empty()).then(|| InsertText { text: start.into() })).await?;
            type_key_by_key(command, end).await
        }
    }
}

/// If the page has replaced the field, the new one is read. A field that has gone, as after the last digit of a code,
/// counts as having taken the text.
async fn read_back(tab: &DrivenTab, field: &Handle, selector: &str) -> Result<ReadBack> {
    let mut read = tab.sensors.query_element(field, ReadField {}).await;
    if is_stale(&read)
        && let Ok([(replacement, _)]) = find_matches(tab, &wait_for_documents(tab).await?, selector).await.as_deref()
    {
        read = tab.sensors.query_element(replacement, ReadField {}).await;
    }
    if is_stale(&read) { Ok(ReadBack { value: String::new(), had_input: true, has_moved_on: true }) } else { read }
}

/// Puts the field's old and new values in the step. Returns the new value, redacted for the caller.
async fn record_values(
    CommandContext { tab, step, .. }: &CommandContext<'_>,
    field: &Handle,
    before: &str,
    typing: payload::Type,
) -> Result<String> {
    let recorded = tab.state.change_recorder(|recorder| {
        let is_secret = recorder.is_concealed(&field.document, field.node);
        let redact = |text: &str| {
            if is_secret && !text.is_empty() { REDACTED.into() } else { recorder.redactor().text(text) }
        };
        let [redacted_before, redacted_after] = [before, &typing.value].map(redact);
        if let Some(step) = recorder.command_step(step.id()) {
            let value = if is_secret { redacted_after.clone() } else { typing.value };
            step.action = StepAction::Type(payload::Type { value, redacted: is_secret, ..typing });
            step.before.value = Some(redacted_before);
        }
        redacted_after
    });
    recorded.await
}

fn value_rejected(kind: &str, value: &str) -> Error {
    let takes_date_or_time = PICKER_INPUT_TYPES.contains(&kind) && !matches!(kind, "color" | "range");
    let hint = if takes_date_or_time { " It takes the standard form, such as 2026-03-31 or 14:30." } else { "" };
    let message = format!("The field did not take the text, and holds {value:?}.{hint}");
    Error::new(ErrorCode::ValueRejected, message).with_evidence(json!({ "value": value }))
}
