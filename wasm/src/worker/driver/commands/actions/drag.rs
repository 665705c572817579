//! The `drag` command.

use tabtrace_schema::{
    Result,
    drive::{self, PointerTarget},
    payload::{self, Button, Point},
};

use crate::{
    capture::Capture,
    cdp::protocol::input::{CancelDragging, DispatchMouseEvent, MouseEventType},
    driver::queries::{TakeSpot, WatchFrame},
    platform::now,
    recorder::StepAction,
    worker::{
        driver::commands::{
            actionability::{RequiredStates, wait_until_ready},
            context::{CommandContext, TabCdp},
        },
        errors::invalid,
    },
};

/// A sortable list shifts by one row for each move of the pointer, so a move has to be shorter than a row.
const MOVE_LENGTH_PX: f64 = 10.0;
const MIN_MOVES: u32 = 5;
const MAX_MOVES: u32 = 50;

pub async fn drag(CommandContext { tab, step, .. }: &CommandContext<'_>, input: &drive::Drag) -> Result<()> {
    let to = PointerTarget { selector: input.to.clone(), x: input.to_x, y: input.to_y };
    if to.selector.is_none() && to.x.is_none() {
        return Err(invalid("Give the destination: `to`, or toX and toY."));
    }
    // The destination is looked for first, so that the button is not pressed if there is none.
    let destination = wait_until_ready(tab, &to, RequiredStates::VISIBLE).await?.handle;
    let source = wait_until_ready(tab, &input.aim, RequiredStates::CLICKABLE).await?;
    let capture = tab.sensors.query_element(&destination, TakeSpot {}).await?.spot.capture;
    let described = tab.state.read_recorder(|recorder| recorder.target_of(&destination.document, capture, now()));
    let drag = payload::Drag { destination: described.await?.map(Box::new), ..payload::Drag::default() };
    step.set_target_from(&source.handle, source.spot, Capture::subject, |_, _| StepAction::Drag(drag)).await?;

    let start = source.point;
    send_with_left_button(&tab.cdp, MouseEventType::Pressed, start).await?;
    let mut pointer = start;
    let moved = async {
        // Scrolling to the source, or pressing it, may have moved the destination.
        let end = wait_until_ready(tab, &to, RequiredStates::VISIBLE).await?.point;
        for point in path_between(start, end) {
            pointer = point;
            send_with_left_button(&tab.cdp, MouseEventType::Moved, pointer).await?;
        }
        tab.sensors.query_document(&source.handle.document, WatchFrame {}).await
    }
    .await;
    // Releasing the button after a cancellation would drop the element wherever it happens to be.
    if let Err(error) = tab.progress.check_cancelled() {
        tab.cdp.send(CancelDragging {});
        return Err(error);
    }
    send_with_left_button(&tab.cdp, MouseEventType::Released, pointer).await?;
    moved?;

    let delta = Point { x: (pointer[0] - start[0]).round() as i32, y: (pointer[1] - start[1]).round() as i32 };
    let set_delta = |action: &mut StepAction| {
        if let StepAction::Drag(drag) = action {
            drag.delta = delta;
        }
    };
    step.update_action(set_delta).await
}

/// The path ends with a tiny move, because drag libraries wait to see the pointer move over the drop target.
fn path_between(start: [f64; 2], end: [f64; 2]) -> impl Iterator<Item = [f64; 2]> {
    let distance = (end[0] - start[0]).hypot(end[1] - start[1]);
    let moves = ((distance / MOVE_LENGTH_PX) as u32).clamp(MIN_MOVES, MAX_MOVES);
    let fractions = (1..moves).map(move |index| f64::from(index) / f64::from(moves)).chain([0.99, 1.0]);
    fractions.map(move |fraction| [0, 1].map(|axis| start[axis] + (end[axis] - start[axis]) * fraction))
}

async fn send_with_left_button(cdp: &TabCdp, event_type: MouseEventType, point: [f64; 2]) -> Result<()> {
    let event = DispatchMouseEvent {
        button: Some(Button::Left),
        buttons: Some(1),
        click_count: Some(1),
        ..DispatchMouseEvent::at(event_type, point)
    };
    cdp.send_input([event]).await
}
