//! Formats console calls and exceptions as text. Only the debugger's events are used, so no code runs in the page.

use serde_json::{Value, json};
use tabtrace_schema::traffic::{Console, Location, PageError};

use super::{
    cdp::{CallFrame, ConsoleCall, Exception, RemoteObject},
    stack::{FRAME_START, MAX_FRAMES},
};

/// Far more than is stored, so that truncation does not split a secret before the line is redacted.
const MAX_RAW_BYTES: usize = 16 * 1024;

pub fn line_of(call: &ConsoleCall) -> Option<Console> {
    let level = match call.kind.as_str() {
        "endGroup" | "clear" | "profile" | "profileEnd" => return None,
        "assert" => "error",
        level @ ("debug" | "info" | "warning" | "error") => level,
        _ => "log",
    };
    let frame = call.stack_trace.as_ref().and_then(|stack| stack.call_frames.first());
    let location = frame.and_then(|frame| location(&frame.url, frame.line_number, frame.column_number));
    Some(Console { level: level.into(), text: bounded(formatted(&call.args)), location, resolved: None })
}

/// The stack of the first Error that was logged, or else that of the call. It says more where the error was thrown than
/// where it was caught.
pub fn stack_of(call: &ConsoleCall) -> String {
    let own_stack = |argument: &RemoteObject| {
        let text = argument.description.as_deref().or(argument.value.as_ref().and_then(Value::as_str))?;
        let frames = text[text.find(FRAME_START)? + 1..].lines().take_while(|line| line.starts_with(&FRAME_START[1..]));
        Some(frames.take(MAX_FRAMES).collect::<Vec<_>>().join("\n"))
    };
    let frames = call.stack_trace.iter().flat_map(|stack| &stack.call_frames).take(MAX_FRAMES);
    let stack = call.args.iter().find_map(own_stack).unwrap_or_else(|| frames.map(stack_line).collect());
    bounded(stack.trim_start_matches('\n').to_owned())
}

pub fn error_of(thrown: &Exception) -> PageError {
    let display_text = thrown.exception.as_ref().map(display_text).unwrap_or_default();
    // An Error's description is its message followed by its stack.
    let (message, own_stack) = display_text.split_at(display_text.find(FRAME_START).unwrap_or(display_text.len()));
    let frames = thrown.stack_trace.iter().flat_map(|stack| &stack.call_frames).take(MAX_FRAMES);
    let stack = if own_stack.is_empty() { frames.map(stack_line).collect() } else { own_stack.to_owned() };
    PageError {
        resolved: None,
        message: bounded(if thrown.text.contains(message) {
            thrown.text.clone()
        } else {
            format!("{} {message}", thrown.text)
        }),
        stack: bounded(stack.trim_start_matches('\n').to_owned()),
        location: location(&thrown.url, thrown.line_number, thrown.column_number),
    }
}

pub fn bounded(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(MAX_RAW_BYTES));
    text
}

fn location(url: &str, line: i64, column: i64) -> Option<Location> {
    let from_one = |number: i64| u32::try_from(number + 1).unwrap_or(0);
    (!url.is_empty()).then(|| Location { url: bounded(url.into()), line: from_one(line), column: from_one(column) })
}

fn stack_line(frame: &CallFrame) -> String {
    let name = if frame.function_name.is_empty() { "<anonymous>" } else { &frame.function_name };
    format!("\n    at {name} ({}:{}:{})", frame.url, frame.line_number + 1, frame.column_number + 1)
}

/// Applies the console's format specifiers: <https://console.spec.whatwg.org/#formatter>
fn formatted(arguments: &[RemoteObject]) -> String {
    let mut rest = arguments.iter().skip(1);
    let mut text = match arguments.first() {
        Some(RemoteObject { value: Some(Value::String(format)), .. }) => {
            let mut pieces = format.split('%');
            let head = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(head, |text, piece| {
                match piece.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']).then(|| rest.next()).flatten() {
                    Some(_) if piece.starts_with('c') => text + &piece[1..],
                    Some(argument) => text + &display_text(argument) + &piece[1..],
                    None => text + "%" + piece,
                }
            })
        }
        first => first.map(display_text).unwrap_or_default(),
    };
    rest.for_each(|argument| text += &format!(" {}", display_text(argument)));
    text
}

fn display_text(object: &RemoteObject) -> String {
    match (&object.value, &object.preview, object.subtype.as_str()) {
        (Some(Value::String(text)), ..) => text.clone(),
        (_, _, "null") => "null".into(),
        (_, Some(preview), "" | "array") => {
            let is_array = object.subtype == "array";
            let items = preview.properties.iter().map(|property| {
                let value =
                    if property.kind == "string" { json!(property.value).to_string() } else { property.value.clone() };
                if is_array { value } else { format!("{}: {value}", property.name) }
            });
            let items = items.chain(preview.overflow.then(|| "…".into())).collect::<Vec<_>>().join(", ");
            if is_array { format!("[{items}]") } else { format!("{{{items}}}") }
        }
        (value, ..) => {
            (object.description.clone()).or(value.as_ref().map(Value::to_string)).unwrap_or(object.kind.clone())
        }
    }
}
