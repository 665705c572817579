//! The `keyboard` command, which presses keys in whatever has the focus. `type` uses its key presses too.

use tabtrace_schema::{
    Error, ErrorCode, REDACTED, Result, drive,
    payload::{self, TypeSource},
};

use super::typing::typing_action;
use crate::{
    driver::Chord,
    platform::platform,
    recorder::StepAction,
    worker::{
        driver::commands::{
            approval::Clearance,
            context::{CommandContext, TabCdp},
            errors::stale_ref,
            locate::focused_element,
        },
        errors::invalid,
    },
};

/// Each key takes one or two round trips to the page.
pub const MAX_KEYS: usize = 2000;

pub async fn keyboard(command: &CommandContext<'_>, input: &drive::Keyboard) -> Result<()> {
    match (&input.key, &input.text) {
        (Some(key), None) => press_key(command, key).await,
        (None, Some(text)) => type_into_focused_element(command, text).await,
        _ => Err(invalid("Give either `key`, such as Enter or Control+a, or `text`.")),
    }
}

async fn press_key(CommandContext { tab, step, approval }: &CommandContext<'_>, key: &str) -> Result<()> {
    let chord = Chord::parse(key, platform().is_mac())?;
    if chord.pastes() && !tab.may_paste {
        return Err(Error::new(ErrorCode::NotPermitted, "The person's clipboard is not open to callers. Use `type`."));
    }
    let action = |_: &_, is_secret| {
        let key = if is_secret && chord.types_character() { REDACTED.into() } else { chord.name() };
        StepAction::Key(payload::Key { key, count: 1 })
    };
    loop {
        let focused = focused_element(tab).await?;
        step.set_target(&focused, action).await?;
        if approval.check_key(step, &focused, &chord.name()).await? == Clearance::Proceed {
            return send_chord(&tab.cdp, &chord).await;
        }
    }
}

async fn type_into_focused_element(command: &CommandContext<'_>, text: &str) -> Result<()> {
    // A tab would send the rest of the text to a field or a frame that has not been checked.
    if text.contains('\t') {
        return Err(invalid("The text holds a tab. Press Tab with a `key` of its own."));
    }
    let focused = focused_element(command.tab).await?;
    command.step.set_target(&focused, |_, is_secret| typing_action(text, is_secret, TypeSource::Keyboard)).await?;
    type_key_by_key(command, text).await?;
    // The page may have moved the focus to a secret field meanwhile. The recorder has to know before the step ends.
    command.tab.sensors.wait_for_recorder(&focused.document).await.ok();
    Ok(())
}

pub async fn type_key_by_key(command: &CommandContext<'_>, text: &str) -> Result<()> {
    if text.chars().count() > MAX_KEYS {
        let message = format!("Up to {MAX_KEYS} characters can be pressed key by key. Use `type` without `keys`.");
        return Err(Error::new(ErrorCode::TooLarge, message));
    }
    for character in text.replace("\r\n", "\n").chars() {
        type_character(command, character).await?;
    }
    Ok(())
}

/// A space or a line break activates the focused element, and the page may have moved the focus to a button. In a run,
/// each one is therefore checked for approval.
pub async fn type_character(
    CommandContext { tab, step, approval }: &CommandContext<'_>,
    character: char,
) -> Result<()> {
    if tab.is_run && [' ', '\n', '\r'].contains(&character) {
        let key = if character == ' ' { "Space" } else { "Enter" };
        let focused = focused_element(tab).await?;
        while approval.check_key(step, &focused, key).await? == Clearance::CheckAgain {
            if focused_element(tab).await? != focused {
                return Err(stale_ref());
            }
        }
        approval.use_up_approval();
    }
    send_chord(&tab.cdp, &Chord::typing(character)).await
}

pub async fn send_chord(cdp: &TabCdp, chord: &Chord) -> Result<()> {
    cdp.send_input(chord.requests(platform().is_mac())).await
}
