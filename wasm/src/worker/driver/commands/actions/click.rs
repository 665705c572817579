//! The `click` command. How a click waits for its element is in `actionability.rs`.

use tabtrace_schema::{
    Error, ErrorCode, Result, Target,
    drive::{self, PointerTarget},
    payload::{self, Button, Modifier},
};

use crate::{
    capture::Capture,
    cdp::protocol::input::{DispatchMouseEvent, MouseEventType},
    driver::{Access, modifier_bits},
    recorder::StepAction,
    target,
    worker::{
        driver::{
            commands::{
                actionability::{ReadyElement, RequiredStates, wait_until_ready},
                approval::Clearance,
                context::{CommandContext, TabCdp, TraceStep},
                documents::require_access,
            },
            page_access::access_to,
        },
        errors::invalid,
    },
};

#[derive(Clone, Copy)]
pub struct ClickOptions<'a> {
    button: Button,
    count: u8,
    modifiers: &'a [Modifier],
}

pub const LEFT_CLICK: ClickOptions = ClickOptions { button: Button::Left, count: 1, modifiers: &[] };

pub async fn click(command: &CommandContext<'_>, input: &drive::Click) -> Result<()> {
    let options = ClickOptions {
        button: input.button.unwrap_or(Button::Left),
        count: input.count.unwrap_or(1),
        modifiers: &input.modifiers,
    };
    if !(1..=3).contains(&options.count) {
        return Err(invalid("A click's count goes from 1 to 3."));
    }
    let point = prepare_click(command, &input.aim, options).await?;
    send_click(&command.tab.cdp, point, options).await
}

/// Waits for the element, makes it the step's target, and gets any grant or approval that the click needs. Returns the
/// point to click. The page can change while the user is asked, so this starts over after each question.
pub async fn prepare_click(
    command: &CommandContext<'_>,
    aim: &PointerTarget,
    options: ClickOptions<'_>,
) -> Result<[f64; 2]> {
    let CommandContext { tab, step, approval } = command;
    // A right click only opens a menu.
    let activates = options.button != Button::Right;
    loop {
        let mut element = wait_until_ready(tab, aim, RequiredStates::CLICKABLE).await?;
        let (kind, href) = element.inspection.as_ref().map_or(("", ""), |it| (&it.kind, &it.href));
        if kind == "file" {
            return Err(invalid("That would open the system's file dialog. Use `upload` on this element."));
        }
        // On Linux, a middle click pastes the text that the user last selected.
        if options.button == Button::Middle && !tab.may_paste && href.is_empty() {
            let message = "Here a middle click is only for links, since it can paste.";
            return Err(Error::new(ErrorCode::NotPermitted, message));
        }
        // A link that opens a new tab sends its request before the debugger can hold it, so the URL is checked here.
        if activates && href.starts_with("http") {
            let access = tab.state.read(|recording| access_to(recording, tab.id, href)).await?;
            if access != Access::Open {
                require_access(tab, access).await?;
                continue;
            }
        }
        record_click(step, &mut element, options).await?;
        if !activates || approval.check_click(step, &element.handle).await? == Clearance::Proceed {
            return Ok(element.point);
        }
    }
}

pub async fn send_click(cdp: &TabCdp, point: [f64; 2], options: ClickOptions<'_>) -> Result<()> {
    let event = |event_type, count| DispatchMouseEvent {
        button: Some(options.button),
        click_count: Some(count),
        modifiers: Some(modifier_bits(options.modifiers)),
        ..DispatchMouseEvent::at(event_type, point)
    };
    let press_and_release = |count| [event(MouseEventType::Pressed, count), event(MouseEventType::Released, count)];
    cdp.send_input((1..=options.count).flat_map(press_and_release)).await
}

async fn record_click(step: &TraceStep<'_>, element: &mut ReadyElement, options: ClickOptions<'_>) -> Result<()> {
    // A point may hit an inner part of a control, such as a button's icon. The target is then the control.
    let pick = if element.inspection.is_some() { Capture::subject } else { target::acted_on };
    let action = |target: &Target, _| {
        let click = payload::Click::on(target, options.button, options.modifiers.to_vec());
        StepAction::Click(payload::Click { count: options.count.into(), ..click })
    };
    step.set_target_from(&element.handle, element.spot.take(), pick, action).await.map(drop)
}
