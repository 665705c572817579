//! Converts one recorded event into the action that repeats it.

use serde_json::Value;
use tabtrace_schema::{
    Payload, Target,
    drive::Wait,
    evidence::Row,
    payload::{Choice, Click, CommandNote, Drag, Point, Step, Type, TypeSource},
};
use tabtrace_wasm::capture::has_browser_widget;
use tabtrace_wasm::snapshot::Refs;

use super::{
    Destination, Gesture, Place, ReplayAction, RowChoice, Text,
    command_words::is_command,
    secrets::{Secrets, is_same_element, is_whole},
    typing::TypingRun,
};

/// Tags in which the effect of a click depends on its position.
const SURFACES: &[&str] = &["canvas", "svg", "img", "video", "html", "body"];
/// The longest time from the start of a click or key press until a page's widget sets its field in response.
const WIDGET_MS: i64 = 1500;
/// A drag that goes less far sideways stays in its column, where its place among the other cards matters.
const MIN_COLUMN_PX: u32 = 120;

/// Returns `None` for an event that is not an input on an element. `run` is the typing that the event continues.
pub(super) fn on_element(
    payload: &Payload,
    rows: &[Row],
    run: &mut Option<TypingRun>,
    tab: u32,
    secrets: &mut Secrets,
) -> Option<ReplayAction> {
    let (target, gesture) = match payload {
        Payload::Click(step) => (&step.target, Ok(click(step))),
        Payload::Hover(step) => (&step.target, Ok(Gesture::Hover(place(step, None)))),
        Payload::Type(step) => (&step.target, typing(step, run, tab, secrets)),
        Payload::Select(step) => {
            let first = Choice { value: step.action.value.clone(), text: step.action.text.clone() };
            let chosen = step.action.chosen.clone().unwrap_or(vec![first]);
            let is_lost = chosen.iter().any(|choice| !is_whole(&choice.value) && !is_whole(&choice.text));
            let gesture = match step.action.redacted || is_lost {
                true => Gesture::SelectSecret(secrets.of_field(tab, &step.target)),
                false => Gesture::Select(chosen),
            };
            (&step.target, Ok(gesture))
        }
        Payload::Check(step) => {
            let was = step.before.as_ref().and_then(|before| before.checked);
            (
                &step.target,
                Ok(Gesture::Check { checked: step.action.checked, was, modifiers: step.action.modifiers.clone() }),
            )
        }
        Payload::Key(step) if !is_whole(&step.action.key) => (&step.target, Err("the key was part of a secret")),
        Payload::Key(step) => {
            (&step.target, Ok(Gesture::Press { key: step.action.key.clone(), count: step.action.count }))
        }
        Payload::Upload(step) => {
            let name = |file: &String| file.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
            // An input that the page made on the fly cannot be found again, but the button that opens its dialog can.
            let is_detached = step.target.selector.is_empty() || step.target.selector == ":root";
            let target = step.action.opened_by.as_deref().filter(|_| is_detached).unwrap_or(&step.target);
            (target, Ok(Gesture::Upload(step.action.files.iter().map(name).collect())))
        }
        Payload::Drag(step) => (&step.target, Ok(drag(step))),
        Payload::Scroll(step) => (&step.target, Ok(Gesture::Scroll(step.action.to))),
        _ => return None,
    };
    Some(
        gesture
            .map_or_else(ReplayAction::Unknown, |gesture| ReplayAction::On(Box::new(located(target, rows)), gesture)),
    )
}

/// Makes a target in a row one that is found by that row. A target that its own text identifies loses the text around
/// it, where a time or a count would defeat the match.
fn located(target: &Target, rows: &[Row]) -> Target {
    // The name of a card that is clicked as a whole holds its counts and dates too.
    let is_card = |row: &Row| {
        !row.counterparts.is_empty()
            && row.cells.iter().filter(|cell| cell.is_own && cell.role.as_deref() != Some("label")).count() > 3
    };
    // A search may leave a single row, whose title has no counterparts.
    let is_title =
        |row: &Row| target.role == "link" && row.within.as_deref() == Some("table") && !is_command(&target.name);
    // No other row has the field in which a row is being renamed, and the field has replaced the row's name.
    let is_only_one = |row: &Row| !row.counterparts.is_empty() && row.counterparts.iter().all(Option::is_none);
    let by_itself = || Target { context: None, item: None, ..target.clone() };
    match RowChoice::likeliest(target, rows) {
        Some(choice) if choice.needs_row || is_card(choice.row) => choice.apply(target),
        Some(choice) if !choice.row.counterparts.is_empty() || is_title(choice.row) => by_itself(),
        None if target.role == "textbox" && rows.first().is_some_and(is_only_one) => by_itself(),
        _ => target.clone(),
    }
}

pub(super) fn is_drawing(target: &Target) -> bool {
    SURFACES.contains(&target.tag.as_str()) && !super::is_page(target)
}

fn argument<'a, T>(step: &'a Step<T>, name: &str) -> Option<&'a Value> {
    step.command.as_ref()?.arguments.get(name)
}

fn point<T>(step: &Step<T>, names: [&str; 2]) -> Option<Point> {
    let [x, y] = names.map(|name| Some(argument(step, name)?.as_f64()?.round() as i32));
    Some(Point { x: x?, y: y? })
}

/// Chooses where the pointer goes. The `offset` of a user's click matters only on a surface such as a canvas.
fn place<T>(step: &Step<T>, offset: Option<Point>) -> Place {
    let target = &step.target;
    let is_blank = target.role == "generic" && target.name.is_empty() && target.text.is_none();
    let is_surface = is_blank || SURFACES.contains(&target.tag.as_str()) || target.role == "slider";
    match (point(step, ["x", "y"]), offset) {
        (Some(point), _) if argument(step, "selector").is_some() => Place::Offset(point),
        (Some(point), _) if is_surface && target.frames.is_empty() => Place::Viewport(point),
        (_, Some(offset)) if is_surface => Place::Offset(offset),
        _ => Place::Anywhere(offset),
    }
}

fn click(step: &Step<Click>) -> Gesture {
    let Click { button, count, modifiers, offset, part, is_in_editor, .. } = step.action.clone();
    let place = offset.filter(|_| is_in_editor).map_or_else(|| place(step, offset), Place::Offset);
    let part = part.filter(|_| !matches!(place, Place::Offset(_)) || !is_drawing(&step.target));
    Gesture::Click { button, count: count.clamp(1, u8::MAX.into()) as u8, modifiers, place, part, is_in_editor }
}

fn is_drawn_slider(target: &Target) -> bool {
    target.role == "slider" && target.tag != "input"
}

fn typing(
    step: &Step<Type>,
    run: &mut Option<TypingRun>,
    tab: u32,
    secrets: &mut Secrets,
) -> Result<Gesture, &'static str> {
    let Type { value, redacted, source, .. } = &step.action;
    if is_drawn_slider(&step.target) {
        let level = value.trim().parse::<f64>().ok().filter(|level| level.is_finite());
        return level.map(Gesture::Slide).ok_or("the slider's value was not recorded as a number");
    }
    if *redacted && *source == TypeSource::Picker && step.target.tag != "input" {
        return Err("the secret was entered on a keypad that the page draws");
    }
    if step.command.as_ref().is_some_and(|command| command.name == "keyboard") {
        let secret = || Text::Secret(secrets.of_field(tab, &step.target));
        return Ok(Gesture::Write(
            Some(value.clone()).filter(|value| is_whole(value)).map_or_else(secret, Text::Plain),
        ));
    }
    Ok(run.get_or_insert_with(|| TypingRun::beginning_with(step)).add(step, tab, secrets))
}

fn drag(step: &Step<Drag>) -> Gesture {
    let from = &step.target;
    // An element that moves with the pointer is still under it at the release, and so looks like the drop target.
    let is_itself =
        |to: &Target| is_same_element(to, from) || (&to.tag, &to.name, &to.text) == (&from.tag, &from.name, &from.text);
    let is_on_same_surface = |to: &Target| {
        SURFACES.contains(&to.tag.as_str()) && (step.action.drop.is_none() || super::is_page(to) || from.tag == to.tag)
    };
    let is_aimed_at = |to: &&Target| match &step.command {
        Some(_) => argument(step, "to").is_some(),
        None => !is_itself(to) && from.role != "slider" && !is_on_same_surface(to),
    };
    let is_sideways = step.action.delta.x.unsigned_abs() >= MIN_COLUMN_PX;
    let column = step.action.destination.as_deref().filter(|to| is_sideways && is_aimed_at(to));
    let column = column.and_then(|to| RowChoice::board_column(to, &step.action.drop_rows));
    let to = match step.action.destination.as_deref().filter(is_aimed_at) {
        Some(to) => {
            let place = point(step, ["toX", "toY"]).or(step.action.drop).map_or(Place::Anywhere(None), Place::Offset);
            // A script has only the selector, which a run does not need for a column.
            let place = if column.is_some() { Place::Anywhere(None) } else { place };
            let found = column.map_or_else(|| to.clone(), |column| Target { selector: to.selector.clone(), ..column });
            Destination::Element(Box::new(Target { frames: frames_of(to, from), ..found }), place)
        }
        None => Destination::By(step.action.delta),
    };
    Gesture::Drag { from: step.action.offset.map_or_else(|| place(step, None), Place::Offset), to }
}

/// The frames of a drop target. A caller's drag does not record them, so those of the dragged element are assumed.
fn frames_of(to: &Target, from: &Target) -> Vec<tabtrace_schema::FrameRef> {
    if to.frames.is_empty() { from.frames.clone() } else { to.frames.clone() }
}

/// Whether a widget of the page set this value in response to the `earlier` action, which began `gap_ms` before.
pub(super) fn follows_from(payload: &Payload, earlier: &ReplayAction, gap_ms: i64) -> bool {
    let ReplayAction::On(used, gesture) = earlier else { return false };
    let is_prompt = gap_ms < WIDGET_MS && matches!(gesture, Gesture::Click { .. } | Gesture::Press { .. });
    match payload {
        Payload::Type(step) if step.command.is_none() && step.action.source == TypeSource::Picker => {
            let has_own_picker = step.target.attributes.get("type").is_some_and(|kind| has_browser_widget(kind));
            let is_dragged = matches!(gesture, Gesture::Drag { .. });
            (is_prompt || is_dragged) && !has_own_picker && !is_drawn_slider(&step.target) && !step.action.redacted
        }
        Payload::Select(step) if step.command.is_none() && is_prompt && !is_same_element(used, &step.target) => {
            let reads = used.text.as_ref().unwrap_or(&used.name);
            let mut chosen = step.action.chosen.iter().flatten().map(|choice| &choice.text).chain([&step.action.text]);
            match gesture {
                Gesture::Press { key, .. } => key == "Enter",
                _ => chosen.any(|text| text == reads) || used.role == "option",
            }
        }
        _ => false,
    }
}

/// Returns `None` for a command that changes nothing in the page, or whose outcome is recorded as a separate event.
pub(super) fn of_command(note: &CommandNote, secrets: &mut Secrets) -> Option<ReplayAction> {
    let text = |name: &str| note.arguments.get(name).and_then(Value::as_str);
    let is_lasting = |selector: &str| Refs::parse(selector).is_none() && is_whole(selector);
    Some(match note.name.as_str() {
        "navigate" | "open_page" => ReplayAction::Navigate(address(text("url")?, secrets)),
        "back" => ReplayAction::Traverse { by: -1, to: None },
        "forward" => ReplayAction::Traverse { by: 1, to: None },
        "reload" => ReplayAction::Reload,
        "close_page" => ReplayAction::Close,
        "wait" => {
            let mut wait: Wait = serde_json::from_value(note.arguments.clone().into()).ok()?;
            wait.on.page = None;
            let is_known = wait.selector.as_deref().is_none_or(is_lasting)
                && [&wait.text, &wait.url].into_iter().flatten().all(|text| is_whole(text));
            ReplayAction::Wait(if is_known { wait } else { Wait::default() })
        }
        "click" | "download" | "hover" | "check" | "type" | "select" | "upload" | "drag" | "scroll" | "keyboard" => {
            match text("selector").filter(|selector| is_lasting(selector)) {
                Some(selector) => ReplayAction::Attempt { command: note.name.clone(), selector: selector.into() },
                None => ReplayAction::Unknown("the command failed before it had an element, and named none that lasts"),
            }
        }
        _ => return None,
    })
}

pub(super) fn address(url: &str, secrets: &mut Secrets) -> Text {
    secrets.text(url, "URL", &format!("the address {}", crate::base::text::clipped(url, 100)))
}
