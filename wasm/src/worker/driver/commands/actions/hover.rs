//! The `hover` command.

use tabtrace_schema::{Result, drive::PointerTarget};

use crate::{
    capture::Capture,
    recorder::StepAction,
    worker::driver::commands::{
        actionability::{RequiredStates, wait_until_ready},
        context::CommandContext,
    },
};

pub async fn hover(CommandContext { tab, step, .. }: &CommandContext<'_>, aim: &PointerTarget) -> Result<()> {
    // Waiting for the element moves the pointer onto it, so no further input is needed.
    let element = wait_until_ready(tab, aim, RequiredStates { enabled: false, ..RequiredStates::CLICKABLE }).await?;
    tab.progress.mark_acted();
    step.set_target_from(&element.handle, element.spot, Capture::subject, |_, _| StepAction::Hover).await.map(drop)
}
