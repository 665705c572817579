//! The `check` command, for checkboxes, radio buttons and switches.

use tabtrace_schema::{Error, ErrorCode, Result, drive, payload};

use super::click::{LEFT_CLICK, send_click};
use crate::{
    capture::Capture,
    driver::queries::GetCheckedState,
    platform::now,
    recorder::StepAction,
    snapshot::Handle,
    worker::driver::commands::{
        actionability::{RequiredStates, by_selector, wait_until_ready},
        context::{CommandContext, DrivenTab, Wait},
        errors::{is_stale, not_editable},
    },
};

const TOGGLES: &str = "input[type=checkbox], input[type=radio], [aria-checked], [aria-pressed]";
/// Some checkboxes change only after their server has replied.
const CHANGE_TIMEOUT_MS: i64 = 2000;

pub async fn set_checked(CommandContext { tab, step, .. }: &CommandContext<'_>, input: &drive::Check) -> Result<()> {
    let checked = input.checked.unwrap_or(true);
    let required = RequiredStates { control: Some(TOGGLES), ..RequiredStates::CLICKABLE };
    let element = wait_until_ready(tab, &by_selector(&input.selector), required).await?;
    let Some(inspection) = element.inspection.filter(|inspection| inspection.checked.is_some()) else {
        return Err(not_editable("The element is no checkbox, radio button or switch. Click it instead."));
    };
    let action = |_: &_, _| StepAction::Check(payload::Check { checked, modifiers: Vec::new() });
    step.set_target_from(&element.handle, element.spot, Capture::subject, action).await?;
    if inspection.checked == Some(checked) {
        return Ok(());
    }
    send_click(&tab.cdp, element.point, LEFT_CLICK).await?;
    if has_taken_state(tab, &element.handle, checked).await? {
        return Ok(());
    }
    let hint =
        if inspection.kind == "radio" && !checked { " A radio button is cleared by choosing another." } else { "" };
    Err(Error::new(ErrorCode::ValueRejected, format!("It was clicked, and stayed as it was.{hint}")))
}

/// An element that has left the page after the click counts as changed.
async fn has_taken_state(tab: &DrivenTab, element: &Handle, checked: bool) -> Result<bool> {
    let deadline = now() + CHANGE_TIMEOUT_MS;
    loop {
        let state = tab.sensors.query_element(element, GetCheckedState {}).await;
        if is_stale(&state) || state?.checked == Some(checked) {
            return Ok(true);
        }
        if now() >= deadline {
            return Ok(false);
        }
        tab.progress.pause_for_frame(Wait::InputEffect).await?;
    }
}
